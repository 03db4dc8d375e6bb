use google_cloud_dataproc_v1::model::{instance_group_config, node_group};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::translate::Choice;

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Nodes {
    /// How many VMs.
    #[schemars(range(min = 0))]
    pub num_instances: Option<i32>,
    /// Their machine type, such as `n2-standard-4`.
    #[schemars(extend("x-api" = "machineTypeUri"))]
    pub machine_type: Option<String>,
    /// The oldest CPU that they may run on, such as `Intel Ice Lake`.
    pub min_cpu_platform: Option<String>,
    /// Their disks.
    pub disk_config: Option<DiskConfig>,
    /// The GPUs on each.
    pub accelerators: Option<Vec<Accelerator>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceNames": "is an output",
}))]
pub struct PrimaryNodes {
    #[serde(flatten)]
    pub nodes: Nodes,
    /// A custom image or image family, instead of `ImageVersion`.
    pub image_uri: Option<String>,
    /// Machine types to fall back on when capacity is short.
    pub instance_flexibility_policy: Option<Flexibility>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceNames": "is an output",
}))]
pub struct Workers {
    #[serde(flatten)]
    pub primary: PrimaryNodes,
    /// The create succeeds if at least this many start. With it, the number of workers is not drift.
    #[schemars(range(min = 1))]
    pub min_num_instances: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceNames": "is an output",
}))]
pub struct SecondaryWorkers {
    /// How many VMs.
    #[schemars(range(min = 0))]
    pub num_instances: Option<i32>,
    /// Their machine type. Defaults to that of the primary workers.
    #[schemars(extend("x-api" = "machineTypeUri"))]
    pub machine_type: Option<String>,
    /// Whether Google may take them back. Defaults to `PREEMPTIBLE`.
    pub preemptibility: Option<Choice<instance_group_config::Preemptibility>>,
    /// Their disks.
    pub disk_config: Option<DiskConfig>,
    /// Machine types to fall back on, and the share of Spot VMs.
    pub instance_flexibility_policy: Option<SecondaryFlexibility>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct AuxiliaryNodeGroup {
    /// The group's id. Generated if unset.
    pub node_group_id: Option<String>,
    /// The group.
    pub node_group: NodeGroup,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Name": "is an output",
}))]
pub struct NodeGroup {
    /// What its VMs do.
    #[schemars(length(min = 1))]
    pub roles: Vec<Choice<node_group::Role>>,
    /// Its VMs.
    pub node_group_config: Option<Nodes>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct DiskConfig {
    /// The boot disk's type, such as `pd-ssd` or `hyperdisk-balanced`.
    pub boot_disk_type: Option<String>,
    /// The boot disk's size in GB.
    #[schemars(range(min = 10))]
    pub boot_disk_size_gb: Option<i32>,
    /// A Hyperdisk's I/O operations a second.
    #[schemars(range(min = 1))]
    pub boot_disk_provisioned_iops: Option<i64>,
    /// A Hyperdisk's throughput in MB a second.
    #[schemars(range(min = 1))]
    pub boot_disk_provisioned_throughput: Option<i64>,
    /// How many local SSDs each VM has.
    #[schemars(range(min = 0))]
    pub num_local_ssds: Option<i32>,
    /// How they attach: `scsi` or `nvme`.
    pub local_ssd_interface: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Accelerator {
    /// The type, such as `nvidia-tesla-t4`.
    #[schemars(extend("x-api" = "acceleratorTypeUri"))]
    pub accelerator_type: String,
    /// How many.
    #[schemars(range(min = 1))]
    pub accelerator_count: i32,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceSelectionResults": "is an output",
}))]
pub struct Flexibility {
    /// Sets of machine types, by preference.
    pub instance_selection_list: Option<Vec<InstanceSelection>>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceSelectionResults": "is an output",
}))]
pub struct SecondaryFlexibility {
    #[serde(flatten)]
    pub machine_types: Flexibility,
    /// How standard and Spot VMs are mixed.
    pub provisioning_model_mix: Option<ProvisioningModelMix>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct InstanceSelection {
    /// Machine types that are equally good.
    pub machine_types: Option<Vec<String>>,
    /// A lower rank is tried first.
    #[schemars(range(min = 0))]
    pub rank: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct ProvisioningModelMix {
    /// This many VMs are always standard ones.
    #[schemars(range(min = 0))]
    pub standard_capacity_base: Option<i32>,
    /// The percentage of the rest that are.
    #[schemars(range(min = 0, max = 100))]
    pub standard_capacity_percent_above_base: Option<i32>,
}
