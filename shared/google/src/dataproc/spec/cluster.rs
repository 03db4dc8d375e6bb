use google_cloud_dataproc_v1::model::{
    Component, cluster_config, confidential_instance_config, dataproc_metric_config,
    reservation_affinity,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::nodes::{AuxiliaryNodeGroup, PrimaryNodes, SecondaryWorkers, Workers};
use super::security::SecurityConfig;
use super::{SECONDS, SECONDS_RULE};
use crate::labels::Labels;
use crate::translate::Choice;

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Bucket": "is an output; to choose the bucket, set StagingBucket",
}))]
pub struct ClusterConfig {
    /// Whether it has workers, one node only, or can scale to no workers.
    pub cluster_type: Option<Choice<cluster_config::ClusterType>>,
    /// The pricing and feature tier.
    pub cluster_tier: Option<Choice<cluster_config::ClusterTier>>,
    /// The Spark engine.
    pub engine: Option<Choice<cluster_config::Engine>>,
    /// The bucket for job dependencies and driver output. Dataproc makes one if unset.
    #[schemars(extend("x-api" = "configBucket"))]
    pub staging_bucket: Option<String>,
    /// The bucket for short-lived job data. Dataproc makes one if unset.
    pub temp_bucket: Option<String>,
    /// Settings that all the VMs share.
    pub gce_cluster_config: Option<GceClusterConfig>,
    /// The master VMs.
    pub master_config: Option<PrimaryNodes>,
    /// The primary workers.
    pub worker_config: Option<Workers>,
    /// The secondary workers, which hold no HDFS data.
    #[schemars(extend("x-api" = "secondaryWorkerConfig"))]
    pub preemptible_worker_config: Option<SecondaryWorkers>,
    /// Further groups of VMs, such as those that run job drivers.
    pub auxiliary_node_groups: Option<Vec<AuxiliaryNodeGroup>>,
    /// The image and what runs on it.
    pub software_config: Option<SoftwareConfig>,
    /// Kerberos, or a service account for each user.
    pub security_config: Option<SecurityConfig>,
    /// Lets Dataproc choose the numbers of workers.
    pub autoscaling_config: Option<AutoscalingConfig>,
    /// Scripts that each new VM runs, in this order.
    #[schemars(extend("x-api" = "initializationActions"))]
    pub initialization_action: Option<Vec<InitializationAction>>,
    /// Your own key for the disks.
    pub encryption_config: Option<EncryptionConfig>,
    /// Metrics to send to Cloud Monitoring.
    pub dataproc_metric_config: Option<MetricConfig>,
    /// When the cluster stops or deletes itself.
    pub lifecycle_config: Option<LifecycleConfig>,
    /// Access to the web interfaces.
    pub endpoint_config: Option<EndpointConfig>,
    /// An external Hive metastore.
    pub metastore_config: Option<MetastoreConfig>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct GceClusterConfig {
    /// The zone. Dataproc picks one in the region if unset.
    #[schemars(extend("x-api" = "zoneUri"))]
    pub zone: Option<String>,
    /// The VPC network's name or link. Excludes `Subnetwork`.
    #[schemars(extend("x-api" = "networkUri"))]
    pub network: Option<String>,
    /// The subnetwork's name or link. Excludes `Network`.
    #[schemars(extend("x-api" = "subnetworkUri"))]
    pub subnetwork: Option<String>,
    /// The account that the VMs run as. Defaults to Compute Engine's.
    #[schemars(extend("x-placeholder" = "NAME@example.iam.gserviceaccount.com"))]
    pub service_account: Option<String>,
    /// That account's scopes, as URLs or short names such as `cloud-platform`.
    #[schemars(extend("x-placeholder" = "https://www.googleapis.com/auth/NAME"))]
    pub service_account_scopes: Option<Vec<String>>,
    /// Network tags for the VMs.
    pub tags: Option<Vec<String>>,
    /// Gives the VMs no external addresses. The default depends on the image.
    pub internal_ip_only: Option<bool>,
    /// Metadata for the VMs.
    pub metadata: Option<Labels>,
    /// Secure tags for the VMs, from `tagKeys/ID` to `tagValues/ID`.
    pub resource_manager_tags: Option<Labels>,
    /// Which reservations the VMs draw on.
    pub reservation_affinity: Option<ReservationAffinity>,
    /// Places the VMs on sole-tenant nodes.
    pub node_group_affinity: Option<NodeGroupAffinity>,
    /// Shielded VM features. Their defaults depend on the image.
    pub shielded_instance_config: Option<ShieldedInstanceConfig>,
    /// Confidential VM features.
    pub confidential_instance_config: Option<ConfidentialInstanceConfig>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReservationAffinity {
    /// Whether to use no reservation, any, or those named.
    pub consume_reservation_type: Option<Choice<reservation_affinity::Type>>,
    /// The label that picks reservations, such as `compute.googleapis.com/reservation-name`.
    pub key: Option<String>,
    /// The values of that label.
    pub values: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct NodeGroupAffinity {
    /// The sole-tenant node group's name or link.
    pub node_group_uri: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ShieldedInstanceConfig {
    /// Boots only signed software.
    pub enable_secure_boot: Option<bool>,
    /// Gives each VM a virtual TPM.
    pub enable_vtpm: Option<bool>,
    /// Compares each boot with a baseline.
    pub enable_integrity_monitoring: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ConfidentialInstanceConfig {
    /// How the VMs' memory is encrypted.
    pub confidential_instance_type:
        Option<Choice<confidential_instance_config::ConfidentialInstanceType>>,
    /// Encrypts the VMs' memory. Google has deprecated it for `ConfidentialInstanceType`.
    pub enable_confidential_compute: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Properties": "is an output of Terraform's; set OverrideProperties",
}))]
pub struct SoftwareConfig {
    /// The image, such as `2.2-debian12`. Defaults to the latest.
    pub image_version: Option<String>,
    /// Settings of Spark, Hadoop and the rest, with keys such as `spark:spark.executor.memory`.
    #[schemars(extend("x-api" = "properties"))]
    pub override_properties: Option<Labels>,
    /// Extra software to install.
    pub optional_components: Option<Vec<Choice<Component>>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AutoscalingConfig {
    /// The autoscaling policy's full name or link. Removing it turns autoscaling off.
    pub policy_uri: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct InitializationAction {
    /// The script's `gs://` address.
    #[schemars(extend("x-api" = "executableFile"))]
    pub script: String,
    /// How many seconds it may run. Dataproc's default is 600.
    #[schemars(range(min = 1), extend("x-api" = "executionTimeout", "x-api-unit" = "s"))]
    pub timeout_sec: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct EncryptionConfig {
    /// The Cloud KMS key's full name.
    #[schemars(extend("x-api" = "gcePdKmsKeyName"))]
    #[schemars(extend("x-placeholder" = "projects/example/locations/global/keyRings/ring/cryptoKeys/NAME"))]
    pub kms_key_name: String,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct MetricConfig {
    /// The sources to collect from.
    #[schemars(length(min = 1))]
    pub metrics: Vec<Metric>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Metric {
    /// The source.
    pub metric_source: Choice<dataproc_metric_config::MetricSource>,
    /// The metrics to collect instead of the source's usual ones.
    pub metric_overrides: Option<Vec<String>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "IdleStartTime": "is an output",
}))]
pub struct LifecycleConfig {
    /// Deletes the cluster after this long with no job, from `300s` to 14 days.
    #[schemars(pattern(SECONDS), extend("x-rule" = SECONDS_RULE))]
    #[schemars(extend("x-placeholder" = "NUMBER00s"))]
    pub idle_delete_ttl: Option<String>,
    /// Deletes the cluster at this time, such as `2030-01-31T18:00:00Z`.
    #[schemars(extend("x-placeholder" = "2NUMBER-01-01T00:00:00Z"))]
    pub auto_delete_time: Option<String>,
    /// Stops the cluster after this long with no job, from `300s` to 14 days.
    #[schemars(pattern(SECONDS), extend("x-rule" = SECONDS_RULE))]
    #[schemars(extend("x-placeholder" = "NUMBER00s"))]
    pub idle_stop_ttl: Option<String>,
    /// Stops the cluster at this time.
    #[schemars(extend("x-placeholder" = "2NUMBER-01-01T00:00:00Z"))]
    pub auto_stop_time: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "HttpPorts": "is an output",
}))]
pub struct EndpointConfig {
    /// Publishes the web interfaces through Component Gateway.
    pub enable_http_port_access: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct MetastoreConfig {
    /// The Dataproc Metastore service's full name.
    pub dataproc_metastore_service: Option<String>,
}
