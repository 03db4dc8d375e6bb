//! How each property changes, and the changes that are refused.

use std::time::Duration;

use longhaul_engine::{Call, Effect, Field, Group, Power, Problem, Review};
use serde_json::Value;

use crate::resize::{Method, method};
use crate::rules::{broken, port_range};
use crate::{RedshiftCluster, rotation};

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

/// What is quick and easy to undo comes first, so that a failure costs the least.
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
                "SkipFinalSnapshot",
                "FinalSnapshotIdentifier",
                "SnapshotCopyManual",
                "AvailabilityZoneRelocationStatus",
                "AquaConfigurationStatus",
            ],
        ),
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
    vec![
        at_once(Change::Tags, "ChangeTags").changes([cleared("Tags")]),
        at_once(Change::Policy, "ChangeResourcePolicy").changes([cleared(
            "NamespaceResourcePolicy",
        )
        .whole()
        .compared_by(same_policy)]),
        soon(Change::Settings, "ModifySettings").changes([
            field("VpcSecurityGroupIds").unordered(),
            any_case("ClusterSecurityGroups").unordered(),
            any_case("ClusterParameterGroupName").defaults_to("default.redshift-2.0"),
            field("AutomatedSnapshotRetentionPeriod").defaults_to(1),
            field("ManualSnapshotRetentionPeriod").defaults_to(-1).hazardous(),
            any_case("PreferredMaintenanceWindow"),
            any_case("MaintenanceTrackName").defaults_to("current"),
            field("ClusterVersion"),
            field("AllowVersionUpgrade").defaults_to(true),
            any_case("HsmClientCertificateIdentifier"),
            any_case("HsmConfigurationIdentifier"),
        ]),
        soon(Change::Password, "ChangePassword").changes([
            field("MasterUserPassword").unreadable(),
            field("ManageMasterPassword"),
            field("MasterPasswordSecretKmsKeyId").text_compared_by(same_key),
        ]),
        // It follows a Resume action, and is no part of an update.
        soon(Change::Rotation, rotation::CALL).changes([""; 0]),
        soon(Change::Roles, "ChangeIamRoles")
            .changes([cleared("IamRoles").unordered(), cleared("DefaultIamRoleArn")]),
        at_once(Change::Logging, "ChangeLogging").needs(Power::Running).changes([
            cleared("LoggingProperties").unordered(),
            cleared("LoggingProperties.S3KeyPrefix").text_compared_by(same_prefix),
        ]),
        at_once(Change::SnapshotCopy, "ChangeSnapshotCopy").needs(Power::Running).changes([
            cleared("DestinationRegion"),
            cleared("SnapshotCopyGrantName").ignoring_case(),
            cleared("SnapshotCopyRetentionPeriod"),
            cleared("SnapshotCopyManualRetentionPeriod"),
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
            field("PubliclyAccessible").defaults_to(false).hazardous(),
            cleared("ElasticIp"),
        ]),
        call(Change::Routing, "ChangeVpcRouting", 4)
            .changes([field("EnhancedVpcRouting").defaults_to(false)]),
        call(Change::Encryption, "ChangeEncryption", 15)
            .changes([field("Encrypted"), field("KmsKeyId").text_compared_by(same_key)]),
        call(Change::Size, "Resize", 5).changes(["NodeType", "ClusterType", "NumberOfNodes"]),
        // The node type decides which ports and placements are allowed.
        call(Change::Port, "ChangePort", 2).changes([field("Port").defaults_to(5439)]),
        call(Change::Placement, "ChangePlacement", 10).changes([
            field("AvailabilityZoneRelocation"),
            field("AvailabilityZone"),
            field("MultiAZ").defaults_to(false),
        ]),
        call(Change::Revision, "ChangeRevision", 10)
            .changes([field("RevisionTarget").unreadable()]),
    ]
}

pub(crate) fn refusals(review: &Review<'_, RedshiftCluster>) -> Vec<Problem> {
    let Review { current, wanted, .. } = review;
    let resizes = review.touches("NodeType") || review.touches("NumberOfNodes");
    let may_relocate = wanted.availability_zone_relocation == Some(true)
        || current["AvailabilityZoneRelocation"] == true;
    let (port_is_outside, port, allowed_ports) = port_range(wanted);
    let gains_address = review.touches("ElasticIp") && wanted.elastic_ip.is_some();
    let copies = wanted.destination_region.is_some();
    let while_copying = "cannot change while snapshots are copied to another region \
        (remove DestinationRegion, and put it back in a later update)";
    broken([
        (review.touches("Encrypted") && copies, "Encrypted", while_copying),
        (review.touches("KmsKeyId") && copies, "KmsKeyId", while_copying),
        (
            resizes
                && wanted.classic != Some(true)
                && method(current, wanted, review.live) == Some(Method::Classic),
            "NumberOfNodes",
            "needs a classic resize, during which the cluster is read-only, perhaps for hours \
             (set Classic to true to consent)",
        ),
        (review.touches("Port") && port_is_outside, port, allowed_ports),
        (
            review.touches("AvailabilityZone")
                && current["AvailabilityZone"].is_string()
                && !may_relocate,
            "AvailabilityZone",
            "can change only if AvailabilityZoneRelocation is true",
        ),
        (
            review.touches("ElasticIp")
                && wanted.elastic_ip.is_none()
                && wanted.publicly_accessible == Some(true),
            "ElasticIp",
            "can be removed only by setting PubliclyAccessible to false",
        ),
        (
            gains_address && current["AvailabilityZoneRelocation"] == true,
            "ElasticIp",
            "cannot be attached while relocation is on, as it often is by default \
             (set AvailabilityZoneRelocation to false in an earlier update)",
        ),
        (
            gains_address && current["MultiAZ"] == true,
            "ElasticIp",
            "cannot be attached to a Multi-AZ cluster",
        ),
        (
            review.touches("MultiAZ")
                && wanted.multi_az == Some(true)
                && wanted.elastic_ip.is_some(),
            "MultiAZ",
            "cannot be turned on for a cluster with an ElasticIp",
        ),
        (
            review.touches("ManageMasterPassword")
                && wanted.manage_master_password == Some(false)
                && wanted.master_user_password.is_none(),
            "MasterUserPassword",
            "is required to take the password back from Redshift",
        ),
    ])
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

// A key may be given by its id, and is reported by its ARN.
fn same_key(wanted: &str, actual: &str) -> bool {
    wanted.rsplit('/').next() == actual.rsplit('/').next()
}

// IAM reads a list of one as that one, and CloudFormation turns every scalar into text.
fn same_policy(wanted: &Value, actual: &Value) -> bool {
    fn plain(value: &Value) -> Value {
        match value {
            Value::Array(items) if items.len() == 1 => plain(&items[0]),
            Value::Array(items) => items.iter().map(plain).collect(),
            Value::Object(members) => {
                members.iter().map(|(name, value)| (name, plain(value))).collect()
            }
            Value::Bool(_) | Value::Number(_) => value.to_string().into(),
            Value::Null | Value::String(_) => value.clone(),
        }
    }
    plain(wanted) == plain(actual)
}
