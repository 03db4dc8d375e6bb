//! The properties of `Custom::GkeAwsCluster`.

use google_cloud_gkemulticloud_v1::model::{
    aws_instance_placement, aws_volume_template, binary_authorization, logging_component_config,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::labels::Labels;
use crate::names::{PROJECT, PROJECT_RULE, WORD, WORD_RULE};
use crate::translate::Choice;

const KEY: &str = "^arn:[a-z-]+:kms:";
const KEY_RULE: &str = "be a KMS key's ARN";
const SOME_KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/NAME";
const SOME_SECRET: &str = "arn:aws:secretsmanager:us-east-1:123456789012:secret:NAME";
const VERSION: &str = r"^[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}-gke\.[0-9]{1,6}$";

/// A GKE cluster's control plane on AWS. Node pools are separate resources.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "DeletionPolicy": "is Terraform's: use OnDelete or DeletionProtection",
    "Timeouts": "is Terraform's: use ServiceTimeout and OnDeadline",
    "CreateTime": "is an output",
    "EffectiveAnnotations": "is an output",
    "Endpoint": "is an output",
    "Etag": "is an output",
    "Reconciling": "is an output",
    "State": "is an output",
    "Uid": "is an output",
    "UpdateTime": "is an output",
    "WorkloadIdentityConfig": "is an output",
}))]
pub struct Spec {
    /// The cluster's name. Generated if unset.
    #[schemars(pattern(WORD), extend("x-api" = false, "x-not-empty" = true, "x-rule" = WORD_RULE))]
    pub name: Option<String>,
    /// The project. Defaults to the deployment's.
    #[schemars(pattern(PROJECT), extend("x-api" = false, "x-rule" = PROJECT_RULE))]
    pub project: Option<String>,
    /// The Google Cloud region that manages the cluster, such as `us-east4`.
    #[schemars(pattern(WORD), extend("x-api" = false, "x-rule" = WORD_RULE))]
    pub location: String,
    /// The AWS region that it runs in.
    pub aws_region: String,
    /// Up to 255 bytes of text for people.
    pub description: Option<String>,
    /// Annotations on the cluster. Other writers' keys are left alone.
    pub annotations: Option<Labels>,
    /// Who administers it: at least one user or group.
    pub authorization: Authorization,
    /// The control plane's instances.
    pub control_plane: ControlPlane,
    /// Its VPC and address ranges.
    pub networking: Networking,
    /// The fleet that it joins.
    pub fleet: Fleet,
    /// Which images may run.
    pub binary_authorization: Option<BinaryAuthorization>,
    /// What goes to Cloud Logging.
    pub logging_config: Option<LoggingConfig>,
    /// What goes to Cloud Monitoring.
    pub monitoring_config: Option<MonitoringConfig>,
    /// Deletes the cluster even if Google cannot remove its AWS resources, which then stay and cost money.
    #[schemars(extend("x-api" = false))]
    pub force_delete: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Authorization {
    /// Users with the cluster-admin role.
    #[schemars(length(max = 10))]
    pub admin_users: Option<Vec<AdminUser>>,
    /// Groups with the cluster-admin role.
    #[schemars(length(max = 10))]
    pub admin_groups: Option<Vec<AdminGroup>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AdminUser {
    /// The user's email address.
    #[schemars(extend("x-placeholder" = "NAME@example.com"))]
    pub username: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AdminGroup {
    /// The group's email address.
    pub group: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ControlPlane {
    /// The Kubernetes version. An update can go up by one minor version.
    #[schemars(pattern(VERSION), extend("x-rule" = "be a full version, such as 1.33.4-gke.900"))]
    #[schemars(extend("x-placeholder" = "1.33.4-gke.NUMBER"))]
    pub version: String,
    /// The EC2 instance type. The default depends on the version.
    pub instance_type: Option<String>,
    /// The subnets that the three replicas are spread over.
    #[schemars(length(min = 1, max = 3))]
    pub subnet_ids: Vec<String>,
    /// Security groups besides those that Google makes.
    pub security_group_ids: Option<Vec<String>>,
    /// The name or ARN of the instances' profile.
    pub iam_instance_profile: String,
    /// How Google's service reaches your AWS account.
    pub aws_services_authentication: ServicesAuthentication,
    /// The key for the instances' configuration.
    pub config_encryption: Encryption,
    /// The key for the cluster's secrets.
    pub database_encryption: Encryption,
    /// Each instance's root volume.
    pub root_volume: Option<Volume>,
    /// Each instance's etcd volume.
    pub main_volume: Option<Volume>,
    /// A proxy for outbound traffic.
    pub proxy_config: Option<ProxyConfig>,
    /// SSH access to the instances.
    pub ssh_config: Option<SshConfig>,
    /// The hardware that the instances run on.
    pub instance_placement: Option<InstancePlacement>,
    /// Tags for the AWS resources.
    #[schemars(extend("maxProperties" = 50))]
    pub tags: Option<Labels>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ServicesAuthentication {
    /// The role that the service assumes.
    #[schemars(extend("x-placeholder" = "arn:aws:iam::123456789012:role/NAME"))]
    #[schemars(pattern("^arn:[a-z-]+:iam::[^:]*:role/"), extend("x-rule" = "be a role's ARN"))]
    pub role_arn: String,
    /// The name of its sessions.
    pub role_session_name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Encryption {
    /// The AWS KMS key's ARN.
    #[schemars(pattern(KEY), extend("x-rule" = KEY_RULE, "x-placeholder" = SOME_KEY))]
    pub kms_key_arn: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Volume {
    /// The size in GiB.
    #[schemars(range(min = 1))]
    pub size_gib: Option<i32>,
    /// The EBS type. Defaults to `GP2`.
    pub volume_type: Option<Choice<aws_volume_template::VolumeType>>,
    /// I/O operations a second, for `GP3` only.
    #[schemars(range(min = 1))]
    pub iops: Option<i32>,
    /// MiB a second, for `GP3` only.
    #[schemars(range(min = 125, max = 1000))]
    pub throughput: Option<i32>,
    /// The key that encrypts it. Defaults to the account's key for EBS.
    #[schemars(pattern(KEY), extend("x-rule" = KEY_RULE, "x-placeholder" = SOME_KEY))]
    pub kms_key_arn: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ProxyConfig {
    /// The Secrets Manager secret that holds the proxy's settings.
    #[schemars(pattern("^arn:[a-z-]+:secretsmanager:"), extend("x-rule" = "be a secret's ARN", "x-placeholder" = SOME_SECRET))]
    pub secret_arn: String,
    /// That secret's version id.
    pub secret_version: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct SshConfig {
    /// The EC2 key pair's name.
    pub ec2_key_pair: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct InstancePlacement {
    /// Shared hardware, dedicated instances or dedicated hosts.
    pub tenancy: Option<Choice<aws_instance_placement::Tenancy>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Networking {
    /// The VPC.
    #[schemars(extend("x-placeholder" = "vpc-NAME"))]
    pub vpc_id: String,
    /// The one IPv4 range for pods.
    #[schemars(length(min = 1, max = 1))]
    pub pod_address_cidr_blocks: Vec<String>,
    /// The one IPv4 range for services.
    #[schemars(length(min = 1, max = 1))]
    pub service_address_cidr_blocks: Vec<String>,
    /// Stops Google adding security group rules for each node pool.
    pub per_node_pool_sg_rules_disabled: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Membership": "is an output",
}))]
pub struct Fleet {
    /// The number of the fleet's host project. An id is passed on, but Google documents only numbers.
    #[schemars(pattern(r"^(projects/)?[a-z0-9][a-z0-9.:-]*$"), extend("x-rule" = PROJECT_RULE))]
    pub project: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct BinaryAuthorization {
    /// Whether the project's policy is enforced.
    pub evaluation_mode: Option<Choice<binary_authorization::EvaluationMode>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct LoggingConfig {
    /// The sources of logs.
    pub component_config: Option<ComponentConfig>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ComponentConfig {
    /// The sources that are on.
    pub enable_components: Option<Vec<Choice<logging_component_config::Component>>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct MonitoringConfig {
    /// Managed Service for Prometheus.
    pub managed_prometheus_config: Option<ManagedPrometheusConfig>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ManagedPrometheusConfig {
    /// Turns on managed collection.
    pub enabled: Option<bool>,
}
