//! The events that Longhaul takes and publishes.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::properties::{Problem, Problems, Schema};

/// The `source` of every event that Longhaul publishes.
pub const SOURCE: &str = "longhaul";

/// EventBridge's envelope. It has no `Debug`, because a mistaken caller may put a secret in it.
#[derive(Deserialize)]
pub struct InboundEvent {
    pub id: String,
    pub time: Timestamp,
    #[serde(default)]
    pub source: String,
    /// Who put it in the queue, as SQS says.
    #[serde(default)]
    pub sender: Option<String>,
    #[serde(rename = "detail-type")]
    pub detail_type: String,
    #[serde(default)]
    pub detail: Map<String, Value>,
}

pub enum Command {
    Apply(Apply),
    Delete(Delete),
    Act(Act),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Apply {
    /// The caller's name for the resource.
    #[schemars(length(max = 256), extend("x-not-empty" = true))]
    pub key: String,
    #[serde(rename = "Type")]
    #[schemars(length(max = 60))]
    pub resource_type: String,
    pub properties: Map<String, Value>,
    /// An event with a lower version than the last accepted one is dropped.
    pub version: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Delete {
    #[schemars(length(max = 256), extend("x-not-empty" = true))]
    pub key: String,
    pub version: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Act {
    #[schemars(length(max = 256))]
    pub key: Option<String>,
    #[schemars(length(max = 1024))]
    pub physical_resource_id: Option<String>,
    pub action: Action,
}

/// What an operator sends straight to the queue. It names one resource for all time, so that a late
/// copy cannot reach a later one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct OperatorCommand {
    pub instruction: Instruction,
    /// The owner's mark.
    pub owner: String,
    pub physical_resource_id: String,
    /// The operation that created or adopted the resource.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    Act(Action),
    Reconcile,
    /// With the id of the operation to stop.
    Cancel(String),
    Release,
    CheckDrift,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Action {
    Pause,
    Resume,
    Reboot,
    Snapshot,
    RotateKey,
    Failover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DetailType {
    OperationSucceeded,
    OperationFailed,
    DriftDetected,
    DriftCleared,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutboundEvent {
    pub detail_type: DetailType,
    pub detail: Value,
}

impl InboundEvent {
    pub fn command(&self) -> Result<Command, Problems> {
        match self.detail_type.as_str() {
            "Longhaul Apply" => self.read().map(Command::Apply),
            "Longhaul Delete" => self.read().map(Command::Delete),
            "Longhaul Action" => self.read().map(Command::Act),
            _ => Err(Problem::new(
                "detail-type",
                "must be Longhaul Apply, Longhaul Delete or Longhaul Action",
            )
            .into()),
        }
    }

    /// `None` for any other type of event.
    pub fn operator_command(&self) -> Option<Result<OperatorCommand, Problems>> {
        // The parser's own message could quote a secret.
        let unreadable =
            |_| Problem::new("detail", "is not a command that this version knows").into();
        (self.detail_type == OperatorCommand::DETAIL_TYPE)
            .then(|| OperatorCommand::deserialize(&self.detail).map_err(unreadable))
    }

    /// The key of an event that is invalid in some other way, so that its outcome can name it.
    pub fn key(&self) -> Option<String> {
        let (reading, _) = Schema::of::<Delete>().read_leniently(&self.detail);
        reading.values["Key"].as_str().map(str::to_owned)
    }

    fn read<T: JsonSchema + DeserializeOwned>(&self) -> Result<T, Problems> {
        T::deserialize(Schema::of::<T>().read_envelope(&self.detail)?)
            .map_err(|error| Problem::new("detail", error.to_string()).into())
    }
}

impl OperatorCommand {
    pub const DETAIL_TYPE: &str = "Longhaul Command";

    /// The message for the queue. Copies with the same `id` count once.
    pub fn envelope(&self, id: &str, time: Timestamp) -> Value {
        json!({ "id": id, "time": time, "detail-type": Self::DETAIL_TYPE, "detail": self })
    }
}

impl Instruction {
    /// The request's name in receipts and outcome events.
    pub fn name(&self) -> String {
        match self {
            Self::Act(action) => format!("{action:?}"),
            Self::Reconcile => "Reconcile".to_owned(),
            Self::Cancel(_) => "Cancel".to_owned(),
            Self::Release => "Release".to_owned(),
            Self::CheckDrift => "Drift check".to_owned(),
        }
    }
}

impl DetailType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OperationSucceeded => "Longhaul Operation Succeeded",
            Self::OperationFailed => "Longhaul Operation Failed",
            Self::DriftDetected => "Longhaul Drift Detected",
            Self::DriftCleared => "Longhaul Drift Cleared",
        }
    }
}
