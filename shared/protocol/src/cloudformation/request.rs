use std::time::Duration;

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::MAX_PHYSICAL_ID_BYTES;

pub const MAX_SERVICE_TIMEOUT: Duration = Duration::from_hours(1);
const MAX_NAME_BYTES: usize = 512;
const MAX_URL_BYTES: usize = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RequestType {
    Create,
    Update,
    Delete,
}

/// A request from CloudFormation. It has no `Debug`, because its properties can hold secrets.
pub struct StackRequest {
    pub request_type: RequestType,
    pub request_id: String,
    pub stack_id: String,
    pub logical_id: String,
    pub resource_type: String,
    pub physical_id: Option<String>,
    pub response_url: SecretString,
    /// Without `ServiceToken` and `ServiceTimeout`, which are not the resource's.
    pub properties: Map<String, Value>,
    pub old_properties: Map<String, Value>,
    pub timeout: Duration,
}

/// The request lacks something that a response must repeat.
#[derive(Debug, thiserror::Error)]
#[error("the request cannot be answered: {field} must be {expected}")]
pub struct UnanswerableRequest {
    field: &'static str,
    expected: String,
}

impl RequestType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "Create",
            Self::Update => "Update",
            Self::Delete => "Delete",
        }
    }
}

impl StackRequest {
    pub fn parse(mut payload: Map<String, Value>) -> Result<Self, UnanswerableRequest> {
        let (properties, timeout) = take_properties(&mut payload, "ResourceProperties");
        let (old_properties, _) = take_properties(&mut payload, "OldResourceProperties");
        let request_type =
            payload.get("RequestType").and_then(|value| RequestType::deserialize(value).ok());
        let request_type = request_type.ok_or_else(|| UnanswerableRequest {
            field: "RequestType",
            expected: "Create, Update or Delete".into(),
        })?;
        let physical_id = match request_type {
            RequestType::Create => None,
            RequestType::Update | RequestType::Delete => {
                Some(text(&payload, "PhysicalResourceId", MAX_PHYSICAL_ID_BYTES)?)
            }
        };
        Ok(Self {
            request_type,
            request_id: text(&payload, "RequestId", MAX_NAME_BYTES)?,
            stack_id: text(&payload, "StackId", MAX_NAME_BYTES)?,
            logical_id: text(&payload, "LogicalResourceId", MAX_NAME_BYTES)?,
            resource_type: text(&payload, "ResourceType", MAX_NAME_BYTES).unwrap_or_default(),
            response_url: text(&payload, "ResponseURL", MAX_URL_BYTES)?.into(),
            timeout: timeout
                .or_else(|| payload.get("ServiceTimeout").and_then(seconds))
                .unwrap_or(MAX_SERVICE_TIMEOUT),
            physical_id,
            properties,
            old_properties,
        })
    }

    /// When CloudFormation's clock started: Lambda may have held the request for hours since.
    pub fn signed_at(&self) -> Option<Timestamp> {
        let url = Url::parse(self.response_url.expose_secret()).ok()?;
        let (_, date) = url.query_pairs().find(|(name, _)| name == "X-Amz-Date")?;
        date.parse().ok()
    }
}

fn text(
    payload: &Map<String, Value>,
    field: &'static str,
    max_bytes: usize,
) -> Result<String, UnanswerableRequest> {
    match payload.get(field) {
        Some(Value::String(text)) if (1..=max_bytes).contains(&text.len()) => Ok(text.clone()),
        _ => {
            Err(UnanswerableRequest { field, expected: format!("text of 1 to {max_bytes} bytes") })
        }
    }
}

fn take_properties(
    payload: &mut Map<String, Value>,
    field: &str,
) -> (Map<String, Value>, Option<Duration>) {
    let Some(Value::Object(mut properties)) = payload.remove(field) else {
        return (Map::new(), None);
    };
    properties.shift_remove("ServiceToken");
    let timeout = properties.shift_remove("ServiceTimeout");
    (properties, timeout.as_ref().and_then(seconds))
}

fn seconds(value: &Value) -> Option<Duration> {
    let seconds = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())?;
    Some(Duration::from_secs(seconds.max(1)).min(MAX_SERVICE_TIMEOUT))
}
