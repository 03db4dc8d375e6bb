//! The rules between properties.

use longhaul_engine::Problem;

use crate::rules::port_range;
use crate::spec::{ClusterType, LogDestination, Logging, RelocationStatus, Spec};

pub(crate) const NEEDS_WHOLE_HSM: &str =
    "must be given together with HsmClientCertificateIdentifier";
const NEVER_ALONE: [&str; 5] =
    ["dc2.8xlarge", "ra3.4xlarge", "ra3.16xlarge", "rg.4xlarge", "rg.12xlarge"];

/// Whether the rule is broken, the property to blame, what to say of it, and the other properties
/// that the rule rests on.
type Conflict = (bool, &'static str, &'static str, &'static [&'static str]);

pub(crate) fn of_any_cluster(spec: &Spec) -> Vec<Problem> {
    let topics = [size, login, network, security, upkeep];
    let logging = spec.logging_properties.iter().flat_map(logging);
    problems(topics.iter().flat_map(|topic| topic(spec)).chain(logging))
}

/// The rules that an older cluster may break, and still be adopted and updated.
pub(crate) fn of_new_cluster(spec: &Spec) -> Vec<Problem> {
    let is_empty = !spec.restores();
    let (port_is_outside, port, allowed_ports) = port_range(spec);
    let conflicts: [Conflict; _] = [
        (
            is_empty && spec.encrypted == Some(false),
            "Encrypted",
            "must not be false: Redshift no longer creates unencrypted clusters",
            &["SnapshotIdentifier", "SnapshotArn"],
        ),
        (
            is_empty
                && spec.manage_master_password == Some(false)
                && spec.master_user_password.is_none(),
            "MasterUserPassword",
            "is required when ManageMasterPassword is false",
            &["ManageMasterPassword"],
        ),
        (port_is_outside, port, allowed_ports, &["NodeType"]),
        (
            spec.has_half_an_hsm(),
            "HsmConfigurationIdentifier",
            NEEDS_WHOLE_HSM,
            &["HsmClientCertificateIdentifier"],
        ),
    ];
    problems(conflicts)
}

fn problems(conflicts: impl IntoIterator<Item = Conflict>) -> Vec<Problem> {
    let problem = |(is_broken, property, message, others): Conflict| {
        is_broken.then(|| Problem::new(property, message).resting_on(others.iter().copied()))
    };
    conflicts.into_iter().filter_map(problem).collect()
}

fn size(spec: &Spec) -> Vec<Conflict> {
    let is_multi_node = spec.cluster_type == Some(ClusterType::MultiNode);
    let implied = spec.number_of_nodes.map(ClusterType::of);
    vec![
        (
            is_multi_node
                && implied.map_or(!spec.restores(), |implied| implied == ClusterType::SingleNode),
            "NumberOfNodes",
            "must be 2 or more when ClusterType is multi-node",
            &["ClusterType"],
        ),
        (
            !is_multi_node && implied == Some(ClusterType::MultiNode),
            "NumberOfNodes",
            "must be 1 when ClusterType is single-node",
            &["ClusterType"],
        ),
        (
            spec.multi_az == Some(true) && implied == Some(ClusterType::SingleNode),
            "MultiAZ",
            "needs NumberOfNodes to be 2 or more",
            &["NumberOfNodes"],
        ),
        (
            implied == Some(ClusterType::SingleNode) && NEVER_ALONE.contains(&&*spec.node_type),
            "NumberOfNodes",
            "must be 2 or more for this NodeType",
            &["NodeType"],
        ),
    ]
}

fn login(spec: &Spec) -> Vec<Conflict> {
    let managed = spec.manage_master_password == Some(true);
    vec![
        (
            managed && spec.master_user_password.is_some(),
            "MasterUserPassword",
            "must not be given when ManageMasterPassword is true",
            &["ManageMasterPassword"],
        ),
        (
            !managed && spec.master_password_secret_kms_key_id.is_some(),
            "MasterPasswordSecretKmsKeyId",
            "is only for a password that Redshift manages",
            &["ManageMasterPassword", "MasterUserPassword"],
        ),
    ]
}

fn network(spec: &Spec) -> Vec<Conflict> {
    let relocates = spec.availability_zone_relocation == Some(true);
    let status = spec.availability_zone_relocation_status;
    let needs_new_nodes = "needs an RA3 or RG NodeType";
    vec![
        (
            spec.elastic_ip.is_some() && spec.publicly_accessible != Some(true),
            "ElasticIp",
            "needs PubliclyAccessible to be true",
            &["PubliclyAccessible"],
        ),
        (
            spec.elastic_ip.is_some() && relocates,
            "ElasticIp",
            "cannot be used with AvailabilityZoneRelocation",
            &["AvailabilityZoneRelocation"],
        ),
        (
            spec.multi_az == Some(true) && relocates,
            "MultiAZ",
            "cannot be used with AvailabilityZoneRelocation",
            &["AvailabilityZoneRelocation"],
        ),
        (
            spec.multi_az == Some(true) && spec.has_local_storage(),
            "MultiAZ",
            needs_new_nodes,
            &["NodeType"],
        ),
        (
            relocates && spec.has_local_storage(),
            "AvailabilityZoneRelocation",
            needs_new_nodes,
            &["NodeType"],
        ),
        (
            spec.multi_az == Some(true) && spec.encrypted == Some(false),
            "MultiAZ",
            "needs Encrypted to be true",
            &["Encrypted"],
        ),
        (
            status.is_some_and(|status| (status == RelocationStatus::Enabled) != relocates),
            "AvailabilityZoneRelocationStatus",
            "contradicts AvailabilityZoneRelocation",
            &["AvailabilityZoneRelocation"],
        ),
    ]
}

fn security(spec: &Spec) -> Vec<Conflict> {
    let roles = spec.iam_roles.as_deref().unwrap_or_default();
    vec![
        (
            spec.kms_key_id.is_some() && spec.encrypted == Some(false),
            "KmsKeyId",
            "needs Encrypted to be true",
            &["Encrypted"],
        ),
        (
            spec.default_iam_role_arn.as_ref().is_some_and(|role| !roles.contains(role)),
            "DefaultIamRoleArn",
            "must be one of IamRoles",
            &["IamRoles"],
        ),
    ]
}

fn upkeep(spec: &Spec) -> Vec<Conflict> {
    let copying = |given: bool, property| -> Conflict {
        let is_broken = given && spec.destination_region.is_none();
        (is_broken, property, "needs DestinationRegion", &["DestinationRegion"])
    };
    vec![
        (
            spec.defer_maintenance == Some(true)
                && spec.defer_maintenance_end_time.is_some()
                    == spec.defer_maintenance_duration.is_some(),
            "DeferMaintenance",
            "needs exactly one of DeferMaintenanceEndTime and DeferMaintenanceDuration",
            &["DeferMaintenanceEndTime", "DeferMaintenanceDuration"],
        ),
        (
            spec.automated_snapshot_retention_period == Some(0) && spec.has_managed_storage(),
            "AutomatedSnapshotRetentionPeriod",
            "must be at least 1 for RA3 and RG nodes",
            &["NodeType"],
        ),
        (
            spec.snapshot_identifier.is_some() && spec.snapshot_arn.is_some(),
            "SnapshotArn",
            "must not be given with SnapshotIdentifier",
            &["SnapshotIdentifier"],
        ),
        copying(spec.snapshot_copy_retention_period.is_some(), "SnapshotCopyRetentionPeriod"),
        copying(
            spec.snapshot_copy_manual_retention_period.is_some(),
            "SnapshotCopyManualRetentionPeriod",
        ),
        copying(spec.snapshot_copy_grant_name.is_some(), "SnapshotCopyGrantName"),
    ]
}

fn logging(logging: &Logging) -> [Conflict; 3] {
    let to_s3 = logging.log_destination_type != Some(LogDestination::CloudWatch);
    let has_place = logging.bucket_name.is_some() || logging.s3_key_prefix.is_some();
    let has_exports = logging.log_exports.as_ref().is_some_and(|exports| !exports.is_empty());
    [
        (
            to_s3 && logging.bucket_name.is_none(),
            "LoggingProperties.BucketName",
            "is required for s3",
            &["LoggingProperties.LogDestinationType"],
        ),
        (
            !to_s3 && has_place,
            "LoggingProperties",
            "takes no BucketName or S3KeyPrefix for cloudwatch",
            &[
                "LoggingProperties.LogDestinationType",
                "LoggingProperties.BucketName",
                "LoggingProperties.S3KeyPrefix",
            ],
        ),
        (
            !to_s3 && !has_exports,
            "LoggingProperties.LogExports",
            "is required for cloudwatch",
            &["LoggingProperties.LogDestinationType"],
        ),
    ]
}
