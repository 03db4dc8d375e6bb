//! The properties of `Custom::DataprocCluster`.

mod cluster;
mod nodes;
mod security;
mod virtual_cluster;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::cluster::ClusterConfig;
use self::virtual_cluster::VirtualClusterConfig;
use crate::labels::Labels;
use crate::names::{PROJECT, PROJECT_RULE, WORD, WORD_RULE};

const NAME_RULE: &str =
    "be up to 51 lowercase letters, digits and inner hyphens, starting with a letter";
const SECONDS: &str = r"^[0-9]{1,9}(\.[0-9]{1,9})?s$";
const SECONDS_RULE: &str = "be a number of seconds, such as 600s";

/// A Dataproc cluster, on Compute Engine or on GKE.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "DataprocConfig": "is not needed: put its contents at the top level",
    "DeletionPolicy": "is Terraform's: use OnDelete or DeletionProtection",
    "Timeouts": "is Terraform's: use ServiceTimeout and OnDeadline",
    "EffectiveLabels": "is an output",
}))]
pub struct Spec {
    /// The cluster's name. Generated if unset.
    #[schemars(pattern(WORD), extend("x-api" = "clusterName", "x-not-empty" = true, "x-rule" = NAME_RULE))]
    pub name: Option<String>,
    /// Goes before the name, with a hyphen between, and counts towards its length.
    #[schemars(pattern(WORD), extend("x-api" = false, "x-not-empty" = true, "x-rule" = NAME_RULE))]
    pub prefix: Option<String>,
    /// The project. Defaults to the deployment's.
    #[schemars(pattern(PROJECT), extend("x-api" = "projectId", "x-aliases" = ["ProjectId"], "x-rule" = PROJECT_RULE))]
    pub project: Option<String>,
    /// The region, such as `us-central1`.
    #[schemars(pattern(WORD), extend("x-api" = false, "x-rule" = WORD_RULE))]
    pub region: String,
    /// Labels for the cluster and its VMs.
    #[schemars(extend("maxProperties" = 31))]
    pub labels: Option<Labels>,
    /// How long a scale-down waits for running jobs, such as `600s`, up to a day. By default it does not.
    #[schemars(pattern(SECONDS), extend("x-api" = false, "x-rule" = SECONDS_RULE))]
    #[schemars(extend("x-placeholder" = "NUMBERs"))]
    pub graceful_decommission_timeout: Option<String>,
    /// A cluster on Compute Engine, which is the default.
    #[schemars(extend("x-api" = "config"))]
    pub cluster_config: Option<ClusterConfig>,
    /// A cluster on an existing GKE cluster.
    pub virtual_cluster_config: Option<VirtualClusterConfig>,
}
