//! Payloads as CloudFormation and EventBridge send them.

use jiff::Timestamp;
use longhaul_engine::Owner;
use longhaul_protocol::cloudformation::RequestType;
use serde_json::{Value, json};

use crate::{ACCOUNT, REGION};

/// One logical id in one stack.
#[derive(Clone, Debug)]
pub struct StackResource {
    pub stack_id: String,
    pub logical_id: String,
    pub resource_type: String,
}

impl StackResource {
    pub fn new(stack_name: &str, logical_id: &str, resource_type: &str) -> Self {
        let stack_id = format!(
            "arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{stack_name}/5f0c9a10-0000-4000-8000-000000000001"
        );
        Self {
            stack_id,
            logical_id: logical_id.to_owned(),
            resource_type: resource_type.to_owned(),
        }
    }

    pub fn owner(&self) -> Owner {
        Owner::Stack { stack_id: self.stack_id.clone(), logical_id: self.logical_id.clone() }
    }

    /// A request with a response URL of its own, signed at `now`. `old` is for an Update.
    pub fn request(
        &self,
        request_type: RequestType,
        request_id: &str,
        now: Timestamp,
        physical_id: Option<&str>,
        (properties, old): (&Value, Option<&Value>),
    ) -> Value {
        let mut request = json!({
            "RequestType": request_type,
            "RequestId": request_id,
            "StackId": self.stack_id,
            "LogicalResourceId": self.logical_id,
            "ResourceType": self.resource_type,
            "ResponseURL": response_url(request_id, now),
            "ResourceProperties": stringified(properties),
        });
        if let Some(physical_id) = physical_id {
            request["PhysicalResourceId"] = physical_id.into();
        }
        if let Some(old) = old {
            request["OldResourceProperties"] = stringified(old);
        }
        request
    }
}

/// As CloudFormation would sign it at `now`.
pub fn response_url(request_id: &str, now: Timestamp) -> String {
    let bucket = format!("cloudformation-custom-resource-response-{}", REGION.replace('-', ""));
    let signed = now.strftime("%Y%m%dT%H%M%SZ");
    format!(
        "https://{bucket}.s3.amazonaws.com/{request_id}?X-Amz-Date={signed}&X-Amz-Signature=presigned"
    )
}

pub fn event(detail_type: &str, id: &str, time: Timestamp, detail: &Value) -> Value {
    json!({ "id": id, "time": time, "source": "example", "detail-type": detail_type, "detail": detail })
}

fn stringified(value: &Value) -> Value {
    match value {
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::Array(items) => items.iter().map(stringified).collect(),
        Value::Object(block) => {
            block.iter().map(|(name, value)| (name.clone(), stringified(value))).collect()
        }
        Value::Null | Value::String(_) => value.clone(),
    }
}
