//! How each property changes.

use std::time::Duration;

use longhaul_engine::{Call, Effect, Field, Group, Power};
use serde_json::Value;

use crate::{policy, rotation};

pub(crate) const SIZE: [&str; 3] = ["NodeType", "ClusterType", "NumberOfNodes"];

/// Redshift refuses many combinations, so each of these is a request of its own.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Tags,
    Policy,
    Settings,
    Password,
    Roles,
    Logging,
    SnapshotCopy,
    Deferral,
    PublicAccess,
    Routing,
    Encryption,
    Size,
    Port,
    Placement,
    Revision,
    Rotation,
}

/// What is quick and easy to undo comes first, so that a failure costs the least. The engine holds
/// back what is irreversible, and then takes that in this order too.
pub(crate) fn groups() -> Vec<Group<Change>> {
    [without_a_call(), harmless(), disruptive()].concat()
}

fn without_a_call() -> Vec<Group<Change>> {
    let source = ["SnapshotIdentifier", "SnapshotArn", "SnapshotClusterIdentifier", "OwnerAccount"];
    vec![
        Group::new(
            Effect::Local,
            [
                "Classic",
                "FinalSnapshotIdentifier",
                "SnapshotCopyManual",
                "AvailabilityZoneRelocationStatus",
                "AquaConfigurationStatus",
            ],
        ),
        Group::new(Effect::Local, [field("SkipFinalSnapshot").defaults_to(false).safest(false)]),
        Group::new(Effect::Replace, ["ClusterIdentifier", "DBName"]),
        Group::new(Effect::Replace, ["MasterUsername", "ClusterSubnetGroupName"].map(any_case)),
        Group::new(Effect::Replace, source.map(|name| field(name).unreadable())),
    ]
}

fn harmless() -> Vec<Group<Change>> {
    let at_once = |change, name| Call::new(change, name, Duration::from_secs(1));
    let soon =
        |change, name| Call::new(change, name, Duration::from_secs(30)).needs(Power::Running);
    let same_prefix =
        |wanted: &str, actual: &str| wanted.trim_end_matches('/') == actual.trim_end_matches('/');
    // No call takes a cluster off its hardware security module.
    let hsm = |name| any_case(name).holding_up_data().irreversible_when(is_added);
    vec![
        at_once(Change::Tags, "ChangeTags").changes([cleared("Tags").taking_stack_tags()]),
        at_once(Change::Policy, "ChangeResourcePolicy")
            .changes([cleared("NamespaceResourcePolicy").compared_by(policy::same)]),
        soon(Change::Settings, "ModifySettings").changes([
            field("VpcSecurityGroupIds").unordered(),
            any_case("ClusterSecurityGroups").unordered(),
            any_case("ClusterParameterGroupName").defaults_to("default.redshift-2.0"),
            field("AutomatedSnapshotRetentionPeriod").defaults_to(1).irreversible_when(is_cut),
            field("ManualSnapshotRetentionPeriod").defaults_to(-1),
            any_case("PreferredMaintenanceWindow"),
            any_case("MaintenanceTrackName").defaults_to("current"),
            field("ClusterVersion").irreversible_when(always),
            field("AllowVersionUpgrade").defaults_to(true),
            hsm("HsmClientCertificateIdentifier"),
            hsm("HsmConfigurationIdentifier"),
        ]),
        soon(Change::Password, "ChangePassword").changes([
            field("MasterUserPassword").unreadable(),
            // Redshift replaces the password, which may be written down nowhere. The secret's first
            // key can only be sent in the same call.
            field("ManageMasterPassword").irreversible_when(|wanted, _| *wanted == true),
            key("MasterPasswordSecretKmsKeyId").irreversible_when(is_added),
        ]),
        // It follows a Resume action, and is no part of an update.
        soon(Change::Rotation, rotation::CALL).changes([""; 0]),
        soon(Change::Roles, "ChangeIamRoles")
            .changes([cleared("IamRoles").unordered(), cleared("DefaultIamRoleArn")]),
        at_once(Change::Logging, "ChangeLogging").needs(Power::Running).changes([
            cleared("LoggingProperties").unordered(),
            cleared("LoggingProperties.S3KeyPrefix").text_compared_by(same_prefix),
        ]),
        // Ending the copying deletes automated copies, and starting it leaves data in another region.
        at_once(Change::SnapshotCopy, "ChangeSnapshotCopy").needs(Power::Running).changes([
            cleared("DestinationRegion").irreversible_when(always),
            cleared("SnapshotCopyGrantName").ignoring_case().irreversible_when(always),
            cleared("SnapshotCopyRetentionPeriod").irreversible_when(copies_are_at_stake),
            cleared("SnapshotCopyManualRetentionPeriod").irreversible_when(copies_are_at_stake),
        ]),
        // A deferral runs out by itself, which is not drift.
        at_once(Change::Deferral, "DeferMaintenance").needs(Power::Running).changes(
            [
                "DeferMaintenance",
                "DeferMaintenanceStartTime",
                "DeferMaintenanceEndTime",
                "DeferMaintenanceDuration",
            ]
            .map(|name| cleared(name).unreadable()),
        ),
    ]
}

fn disruptive() -> Vec<Group<Change>> {
    let call = |change, name, minutes| {
        Call::new(change, name, Duration::from_mins(minutes)).needs(Power::Running).disruptive()
    };
    vec![
        call(Change::PublicAccess, "ChangePublicAccess", 2).changes([
            field("PubliclyAccessible").defaults_to(false),
            // It comes off only if the cluster stops being public.
            cleared("ElasticIp").exclusive().irreversible_when(is_added),
        ]),
        call(Change::Routing, "ChangeVpcRouting", 4)
            .changes([field("EnhancedVpcRouting").defaults_to(false)]),
        // The data moves by a backup and a restore, which loses the tables that backups leave out.
        call(Change::Encryption, "ChangeEncryption", 15).changes([
            field("Encrypted").defaults_to(true).irreversible_when(always),
            key("KmsKeyId").irreversible_when(always),
        ]),
        call(Change::Size, "Resize", 5).changes(SIZE.map(|name| field(name).judged_by_cloud())),
        // The node type decides which ports and placements are allowed.
        call(Change::Port, "ChangePort", 2).changes([field("Port").defaults_to(5439)]),
        call(Change::Placement, "ChangePlacement", 10).changes([
            field("AvailabilityZoneRelocation"),
            field("AvailabilityZone"),
            field("MultiAZ").defaults_to(false),
        ]),
        call(Change::Revision, "ChangeRevision", 10)
            .changes([field("RevisionTarget").unreadable().irreversible_when(always)]),
    ]
}

fn field(name: &str) -> Field {
    name.into()
}

fn cleared(name: &str) -> Field {
    field(name).cleared_when_unset()
}

fn any_case(name: &str) -> Field {
    field(name).ignoring_case()
}

/// Unset, it means the service's default key. It may be given by its id, and is reported by its ARN.
fn key(name: &str) -> Field {
    let same_id =
        |wanted: &str, actual: &str| wanted.rsplit('/').next() == actual.rsplit('/').next();
    cleared(name).text_compared_by(same_id).holding_up_data()
}

fn always(_: &Value, _: &Value) -> bool {
    true
}

fn is_added(_: &Value, actual: &Value) -> bool {
    actual.is_null()
}

/// Whether a retention period gets shorter. -1 is for ever.
fn is_cut(wanted: &Value, actual: &Value) -> bool {
    let days = |period: &Value| period.as_u64().unwrap_or(u64::MAX);
    days(wanted) < days(actual)
}

/// A period comes and goes with the copying itself, in the same call.
fn copies_are_at_stake(wanted: &Value, actual: &Value) -> bool {
    wanted.is_null() || actual.is_null() || is_cut(wanted, actual)
}
