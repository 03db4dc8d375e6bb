//! What a kind's schema cannot say: values that its cloud accepts, and how they hang together.

mod sampler;

use std::collections::BTreeMap;

use longhaul_embedded::MemorySecrets;
pub use sampler::Sampler;
use serde::Deserialize;
use serde_json::Value;

/// Each kind joins the histories with one line here.
const FILES: &[&str] = &[
    include_str!("../../samples/redshift-cluster.json"),
    include_str!("../../samples/dataproc-cluster.json"),
    include_str!("../../samples/gke-aws-cluster.json"),
    include_str!("../../samples/azure-network-interface.json"),
    include_str!("../../samples/compute-instance.json"),
];

/// Every secret in the samples holds this, so that one search finds any of them.
pub(crate) const PLANTED: &str = "Planted";
/// The secrets that a sample may refer to.
const SECRET_IDS: [&str; 2] = ["first", "second"];

/// One file of `samples/`. Its maps are by a property's dotted path, unless they say otherwise.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Samples {
    #[serde(rename = "type")]
    pub resource_type: String,
    /// Enough to create a resource, without its name.
    base: Value,
    /// A merge patch that takes several calls, for tests that need one update.
    pub plain_update: Value,
    /// Booleans, choices and maps of text that change in place need no entry.
    values: BTreeMap<String, Vec<Value>>,
    /// What is left out on purpose, and why.
    undrawn: BTreeMap<String, String>,
    /// A merge patch that goes with any value of the property.
    needs: BTreeMap<String, Value>,
    /// Texts that mean the same. The first is the plain one.
    spellings: BTreeMap<String, Vec<String>>,
    /// Unless it is given, the cloud may move it when one of these changes.
    pub(crate) follows: BTreeMap<String, Vec<String>>,
    /// It is not drift while the resource has this other property.
    pub(crate) floats: BTreeMap<String, String>,
    /// For what the API never returns: a JSON pointer to it in the simulator, or null.
    pub(crate) write_only: BTreeMap<String, Option<String>>,
    /// What a person may set in the console: a JSON pointer in the simulator, and a value.
    pub(crate) outside: BTreeMap<String, (String, Value)>,
    /// A value that stands for a key which the stack itself creates and deletes.
    pub(crate) stack_key: Option<String>,
    /// The property that says whether it runs.
    pub(crate) power: Option<String>,
    /// Unless this property is true, the live resource may refuse what only it can judge.
    pub(crate) consent: Option<String>,
    /// Set if a delete leaves a backup, unless this property is true.
    pub(crate) backup_unless: Option<String>,
}

impl Samples {
    pub fn all() -> Result<Vec<Self>, serde_json::Error> {
        let number = longhaul_sim::project_number("my-project");
        FILES
            .iter()
            .map(|text| serde_json::from_str(&text.replace("PROJECT_NUMBER", &number)))
            .collect()
    }

    pub fn plain(&self) -> Value {
        self.base.clone()
    }
}

/// Stores the secrets that the samples refer to.
pub fn put_secrets(secrets: &MemorySecrets) {
    SECRET_IDS.iter().for_each(|id| secrets.put(id, &secret_value(id)));
}

pub(crate) fn secret_value(secret_id: &str) -> String {
    format!("{PLANTED}-in-{secret_id}-1")
}
