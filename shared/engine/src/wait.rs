//! `Custom::LonghaulWait`, which holds a stack while another resource's operation goes on.

use longhaul_protocol::properties::{Problem, Problems, Schema};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// The attribute that every kind has, and that a wait takes.
pub const OPERATION_ID: (&str, &str) =
    ("OperationId", "The last create or update, for a `Custom::LonghaulWait` to wait for.");

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Wait {
    /// The resource's physical id.
    #[schemars(length(max = 1024))]
    pub resource: String,
    /// Its `OperationId` attribute, or that of the wait before this one.
    #[schemars(length(max = 256))]
    pub operation_id: String,
}

impl Wait {
    pub const TYPE: &str = "Custom::LonghaulWait";

    pub fn is_type(resource_type: &str) -> bool {
        resource_type.eq_ignore_ascii_case(Self::TYPE)
    }

    /// The properties under their proper names, and as a wait.
    pub fn read(properties: &Map<String, Value>) -> Result<(Value, Self), Problems> {
        let values = Schema::of::<Self>().read(properties)?.values;
        let wait =
            Self::deserialize(&values).map_err(|error| Problem::new("", error.to_string()))?;
        Ok((values, wait))
    }
}
