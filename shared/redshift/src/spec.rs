//! The properties: those of `AWS::Redshift::Cluster`, with Terraform's names as aliases.

use std::collections::BTreeMap;

use longhaul_engine::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const CLUSTER_NAME: &str = "^[a-z](-?[a-z0-9])*$";
pub(crate) const LONGEST_CLUSTER_NAME: usize = 63;
pub(crate) const LONGEST_SNAPSHOT_NAME: usize = 255;
const WINDOW: &str = "^([A-Za-z]{3}:[0-9]{2}:[0-9]{2})-([A-Za-z]{3}:[0-9]{2}:[0-9]{2})$";

/// A provisioned Amazon Redshift cluster.
#[derive(Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "ResourceAction": "is a command: send a Longhaul Action event with Action Pause, Resume or Failover",
    "RotateEncryptionKey": "is a command: send a Longhaul Action event with Action RotateKey",
    "ApplyImmediately": "is not needed: changes are made at once (to restart the cluster, send a Longhaul Action event with Action Reboot)",
    "MasterPasswordWoVersion": "is not needed: a change to MasterUserPassword is noticed by itself",
    "Region": "cannot be chosen: the cluster is in the same region as Longhaul",
    "Timeouts": "is not a property here; use ServiceTimeout and OnDeadline",
    "ClusterNodes": "is an output of Terraform's that Longhaul does not have",
}))]
pub struct Spec {
    /// The cluster's name, which `Ref` returns. Generated if unset.
    #[schemars(length(max = LONGEST_CLUSTER_NAME), regex(pattern = CLUSTER_NAME))]
    #[schemars(extend("x-rule" = "be lowercase letters, digits and single hyphens, start with a letter and not end with a hyphen"))]
    pub cluster_identifier: Option<String>,
    /// The kind of node, such as `ra3.xlplus`.
    // Required by the schema alone, so that its absence does not hide the other problems.
    #[serde(default)]
    #[schemars(!default)]
    #[schemars(extend("x-placeholder" = "ra3.NAME"))]
    pub node_type: String,
    /// Whether there is one node or several. Follows from `NumberOfNodes` if unset.
    pub cluster_type: Option<ClusterType>,
    /// How many compute nodes there are. Defaults to 1, or to the size of a restored snapshot.
    #[schemars(range(min = 1, max = 128))]
    pub number_of_nodes: Option<i32>,
    /// Consent to a classic resize, which can take hours, where an elastic one is impossible.
    pub classic: Option<bool>,

    /// The first database's name. Defaults to `dev`. A restored cluster keeps its snapshot's.
    #[serde(rename = "DBName")]
    #[schemars(length(max = 64), regex(pattern = "^[a-z0-9_$]+$"))]
    #[schemars(extend("x-aliases" = ["DatabaseName"], "x-rule" = "be lowercase letters, digits, _ and $"))]
    pub db_name: Option<String>,
    /// The admin user's name, or a Secrets Manager dynamic reference to it. Required, except that a restored cluster keeps its snapshot's.
    #[schemars(length(max = 128), regex(pattern = "^[A-Za-z][A-Za-z0-9_+.@-]*$"))]
    #[schemars(extend("x-rule" = "start with a letter, and be letters, digits and _ + . @ -", "x-may-be-reference" = true))]
    pub master_username: Option<String>,
    /// The admin user's password, best given as a Secrets Manager dynamic reference. Removing it hands the password to Redshift, unless `ManageMasterPassword` is false.
    #[schemars(extend("x-aliases" = ["MasterPassword", "MasterPasswordWo"]))]
    pub master_user_password: Option<Secret>,
    /// Whether Redshift keeps the password in Secrets Manager. Defaults to true if there is no `MasterUserPassword`.
    pub manage_master_password: Option<bool>,
    /// The id or ARN of the KMS key that encrypts the managed password. Defaults to Secrets Manager's own key.
    pub master_password_secret_kms_key_id: Option<String>,

    /// The subnet group that places the cluster in a VPC.
    #[schemars(length(max = 255))]
    pub cluster_subnet_group_name: Option<String>,
    /// The VPC security groups. Defaults to the VPC's default group.
    pub vpc_security_group_ids: Option<Vec<String>>,
    /// Redshift's own security groups, for a cluster outside a VPC.
    pub cluster_security_groups: Option<Vec<String>>,
    /// The port for connections. Defaults to 5439. RA3 and RG nodes take 5431-5455 and 8191-8215.
    #[schemars(range(min = 1150, max = 65535))]
    pub port: Option<i32>,
    /// Whether the cluster has a public address. Defaults to false.
    pub publicly_accessible: Option<bool>,
    /// The elastic IP address of a publicly accessible cluster.
    pub elastic_ip: Option<String>,
    /// Whether COPY and UNLOAD traffic goes through the VPC. Defaults to false.
    pub enhanced_vpc_routing: Option<bool>,
    /// The zone to run in. Changing it needs `AvailabilityZoneRelocation`.
    pub availability_zone: Option<String>,
    /// Whether the cluster may move to another zone.
    #[schemars(extend("x-aliases" = ["AvailabilityZoneRelocationEnabled"]))]
    pub availability_zone_relocation: Option<bool>,
    /// Another way to give `AvailabilityZoneRelocation`.
    pub availability_zone_relocation_status: Option<RelocationStatus>,
    /// Whether the cluster runs in two zones. Defaults to false.
    #[serde(rename = "MultiAZ")]
    pub multi_az: Option<bool>,

    /// Whether data is encrypted at rest. Defaults to true, and a new cluster always is.
    pub encrypted: Option<bool>,
    /// The id or ARN of the KMS key that encrypts the data. Defaults to a key that AWS owns.
    pub kms_key_id: Option<String>,
    /// The client certificate with which the cluster reaches a hardware security module.
    pub hsm_client_certificate_identifier: Option<String>,
    /// The configuration of the hardware security module that holds the cluster's keys.
    pub hsm_configuration_identifier: Option<String>,
    /// The ARNs of the roles with which the cluster reaches other services.
    #[schemars(length(max = 50))]
    #[schemars(extend("x-placeholder" = "arn:aws:iam::123456789012:role/NAME"))]
    pub iam_roles: Option<Vec<String>>,
    /// The role, one of `IamRoles`, that SQL commands mean by `IAM_ROLE default`.
    #[schemars(extend("x-placeholder" = "arn:aws:iam::123456789012:role/NAME"))]
    pub default_iam_role_arn: Option<String>,
    /// The policy document on the cluster's namespace, as an object or JSON text.
    pub namespace_resource_policy: Option<Value>,
    /// Where audit logs go. Logging is off if unset.
    pub logging_properties: Option<Logging>,

    /// The parameter group. A new one takes effect at the next reboot.
    #[schemars(length(max = 255))]
    pub cluster_parameter_group_name: Option<String>,
    /// The engine's version, which has only ever been `1.0`.
    #[schemars(extend("x-placeholder" = "1.0"))]
    pub cluster_version: Option<String>,
    /// Whether maintenance may upgrade the major version. Defaults to true.
    pub allow_version_upgrade: Option<bool>,
    /// The weekly time for maintenance, in UTC, such as `sun:05:00-sun:05:30`.
    #[schemars(regex(pattern = WINDOW), extend("x-rule" = "look like sun:05:00-sun:05:30"))]
    #[schemars(extend("x-placeholder" = ["sat:05:00-sat:05:30", "sun:05:00-sun:05:30"]))]
    pub preferred_maintenance_window: Option<String>,
    /// The release track, such as `current` (the default) or `trailing`. A new one starts at the next maintenance window.
    #[schemars(extend("x-placeholder" = ["current", "trailing"]))]
    pub maintenance_track_name: Option<String>,
    /// Whether maintenance is put off. Defaults to true if a time or duration is given.
    pub defer_maintenance: Option<bool>,
    /// When the deferral starts, such as `2027-11-20T00:00:00Z`. Defaults to when it is applied.
    #[schemars(extend("x-placeholder" = "2030-01-01T00:00:00Z"))]
    pub defer_maintenance_start_time: Option<String>,
    /// When the deferral ends. Give this or `DeferMaintenanceDuration`.
    #[schemars(extend("x-placeholder" = "2030-01-15T00:00:00Z"))]
    pub defer_maintenance_end_time: Option<String>,
    /// How many days the deferral lasts.
    #[schemars(range(min = 1, max = 60))]
    pub defer_maintenance_duration: Option<i32>,
    /// A database revision to move to when this changes. Maintenance moves the cluster on from it.
    pub revision_target: Option<String>,
    /// Retired by AWS, and accepted so that older templates work. It has no effect.
    pub aqua_configuration_status: Option<AquaStatus>,

    /// How many days automated snapshots are kept. Defaults to 1. Only DC2 nodes allow 0, for none.
    #[schemars(range(min = 0, max = 35))]
    pub automated_snapshot_retention_period: Option<i32>,
    /// How many days new manual snapshots are kept. Defaults to -1, for ever.
    #[schemars(range(min = -1, max = 3653))]
    pub manual_snapshot_retention_period: Option<i32>,
    /// The region to which snapshots are copied. Nothing is copied if unset.
    pub destination_region: Option<String>,
    /// How many days copies of automated snapshots are kept, from 1 to 35. Defaults to 7.
    #[schemars(range(min = -1, max = 3653))]
    pub snapshot_copy_retention_period: Option<i32>,
    /// How many days copies of manual snapshots are kept. Defaults to `ManualSnapshotRetentionPeriod`.
    #[schemars(range(min = -1, max = 3653))]
    pub snapshot_copy_manual_retention_period: Option<i32>,
    /// Makes `SnapshotCopyRetentionPeriod` stand for `SnapshotCopyManualRetentionPeriod`.
    pub snapshot_copy_manual: Option<bool>,
    /// The grant with which copies of snapshots are encrypted in the other region.
    pub snapshot_copy_grant_name: Option<String>,

    /// The name of a snapshot to restore, instead of starting empty.
    pub snapshot_identifier: Option<String>,
    /// The ARN of a snapshot to restore, in place of `SnapshotIdentifier`.
    #[schemars(extend("x-placeholder" = "arn:aws:redshift:us-east-1:123456789012:snapshot:source/NAME"))]
    pub snapshot_arn: Option<String>,
    /// The cluster from which the snapshot to restore was taken.
    pub snapshot_cluster_identifier: Option<String>,
    /// The account that owns the snapshot to restore, if it is another.
    pub owner_account: Option<String>,

    /// Deletes the cluster without a final snapshot. Defaults to false.
    #[schemars(extend("x-not-empty" = true))]
    pub skip_final_snapshot: Option<bool>,
    /// The final snapshot's name. Defaults to the cluster's name, `-final-` and a unique suffix. A name that is taken gets the suffix too.
    #[schemars(length(max = LONGEST_SNAPSHOT_NAME), regex(pattern = "^[A-Za-z](-?[A-Za-z0-9])*$"))]
    #[schemars(extend("x-rule" = "be letters, digits and single hyphens, start with a letter and not end with a hyphen"))]
    pub final_snapshot_identifier: Option<String>,

    /// Up to 49 tags. Longhaul's mark is the fiftieth.
    #[schemars(extend("maxProperties" = 49))]
    pub tags: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Logging {
    /// The service that receives the logs. Defaults to `s3`.
    pub log_destination_type: Option<LogDestination>,
    /// The bucket that receives the logs, for `s3`.
    pub bucket_name: Option<String>,
    /// What the log files' keys start with, for `s3`.
    #[serde(rename = "S3KeyPrefix")]
    pub s3_key_prefix: Option<String>,
    /// Which logs are sent: `connectionlog`, `userlog` and `useractivitylog`.
    #[schemars(length(max = 3))]
    #[schemars(extend("x-placeholder" = ["connectionlog", "userlog", "useractivitylog"]))]
    pub log_exports: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ClusterType {
    SingleNode,
    MultiNode,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogDestination {
    S3,
    CloudWatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RelocationStatus {
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AquaStatus {
    Enabled,
    Disabled,
    Auto,
}

impl Spec {
    pub(crate) fn restores(&self) -> bool {
        self.snapshot_identifier.is_some() || self.snapshot_arn.is_some()
    }

    /// RA3 and RG nodes, which have rules of their own.
    pub(crate) fn has_managed_storage(&self) -> bool {
        has_managed_storage(&self.node_type)
    }

    /// The older nodes, which keep the data on their own disks. A type may be neither, if it is new.
    pub(crate) fn has_local_storage(&self) -> bool {
        ["dc1.", "dc2.", "ds2."].iter().any(|family| self.node_type.starts_with(family))
    }

    pub(crate) fn has_half_an_hsm(&self) -> bool {
        self.hsm_client_certificate_identifier.is_some()
            != self.hsm_configuration_identifier.is_some()
    }

    pub(crate) fn password(&self) -> Option<&str> {
        self.master_user_password.as_ref().and_then(Secret::revealed)
    }
}

pub(crate) fn has_managed_storage(node_type: &str) -> bool {
    node_type.starts_with("ra3.") || node_type.starts_with("rg.")
}

impl ClusterType {
    pub(crate) fn of(nodes: impl Into<i64>) -> Self {
        if nodes.into() > 1 { Self::MultiNode } else { Self::SingleNode }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::SingleNode => "single-node",
            Self::MultiNode => "multi-node",
        }
    }
}
