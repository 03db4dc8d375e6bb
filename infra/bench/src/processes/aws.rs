//! Answers the AWS calls that functions make, at once and with no checks, so that the time measured
//! is the caller's. Whatever is for a cloud goes to the simulator.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::{Request, StatusCode};
use jiff::Timestamp;
use longhaul_sim::Simulator;
use serde_json::{Value, json};

use super::function::Function;

/// 32 bytes, in Base64.
const DATA_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
const WRAPPED_KEY_CHARACTERS: usize = 248;

pub struct Aws {
    pub simulator: Simulator,
    /// The user's function that CDK's framework invokes.
    pub callee: tokio::sync::Mutex<Option<Function>>,
    account: Mutex<Account>,
}

#[derive(Default)]
pub struct Account {
    /// What queues, state machines and schedules would deliver: to which function, and the payload.
    pub deliveries: VecDeque<(String, Value)>,
    /// To CloudFormation.
    pub responses: Vec<Value>,
    pub calls: Vec<String>,
    /// The stack that sent the last request: its id, its status, and when that began.
    pub stack: (String, &'static str, Timestamp),
    items: BTreeMap<(String, String), Value>,
}

impl Aws {
    pub fn new(simulator: Simulator) -> Self {
        Self { simulator, callee: None.into(), account: Mutex::default() }
    }

    pub fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn answer(&self, service: &str, request: Request<Bytes>) -> Response {
        let body = || serde_json::from_slice(request.body()).unwrap_or_default();
        let target = request.headers().get("x-amz-target").and_then(|value| value.to_str().ok());
        match (service, target.and_then(|target| target.rsplit('.').next())) {
            (_, Some(call)) => self.account().call(call, &body()).to_string().into_response(),
            ("RESPONSES", _) => {
                self.account().responses.push(body());
                StatusCode::OK.into_response()
            }
            ("CLOUDFORMATION", _) => self.account().describe_stack().into_response(),
            ("LAMBDA", _) if request.uri().path().ends_with("/invocations") => {
                self.invoke(&body()).await
            }
            // crhelper adds and removes its schedule's permission.
            ("LAMBDA", _) => "{}".into_response(),
            _ => self.simulator.handle(&request).into_response(),
        }
    }

    async fn invoke(&self, payload: &Value) -> Response {
        let Some(callee) = &mut *self.callee.lock().await else {
            return StatusCode::NOT_FOUND.into_response();
        };
        match callee.answer(payload.to_string()).await {
            Ok(Ok(result)) => result.into_response(),
            Ok(Err(error)) => ([("x-amz-function-error", "Unhandled")], error).into_response(),
            Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
        }
    }
}

impl Account {
    /// It stands for Longhaul's own stack too.
    fn describe_stack(&self) -> String {
        let (id, status, began) = &self.stack;
        format!(
            "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><StackId>{id}</StackId>\
             <StackStatus>{status}</StackStatus><LastUpdatedTime>{began}</LastUpdatedTime><Outputs>\
             <member><OutputKey>TableName</OutputKey><OutputValue>longhaul</OutputValue></member>\
             </Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>"
        )
    }

    fn call(&mut self, call: &str, sent: &Value) -> Value {
        self.calls.push(call.to_owned());
        match call {
            "GetItem" => json!({ "Item": self.items.get(&key(&sent["Key"])) }),
            "PutItem" => self.write(&json!([{ "Put": sent }])),
            "TransactWriteItems" => self.write(&sent["TransactItems"]),
            "Scan" => {
                let sort = &sent["ExpressionAttributeValues"][":sort"];
                let items = self.items.values().filter(|item| item["sk"] == *sort);
                json!({ "Items": Vec::from_iter(items) })
            }
            "SendMessage" => {
                let queue = text(&sent["QueueUrl"]).rsplit('/').next().unwrap_or_default();
                let batch =
                    json!({ "Records": [{ "messageId": "1", "body": sent["MessageBody"] }] });
                self.deliveries.push_back((queue.to_owned(), batch));
                json!({})
            }
            "StartExecution" => self.schedule(&sent["input"]),
            "PutTargets" => self.schedule(&sent["Targets"][0]["Input"]),
            "PutRule" => json!({ "RuleArn": "arn:aws:events:us-east-1:123456789012:rule/poll" }),
            "GenerateDataKey" | "Decrypt" => {
                json!({ "Plaintext": DATA_KEY, "CiphertextBlob": "A".repeat(WRAPPED_KEY_CHARACTERS) })
            }
            _ => json!({}),
        }
    }

    fn write(&mut self, actions: &Value) -> Value {
        for action in actions.as_array().into_iter().flatten() {
            match action.pointer("/Put/Item") {
                Some(item) => self.items.insert(key(item), item.clone()),
                None => self.items.remove(&key(&action["Delete"]["Key"])),
            };
        }
        json!({})
    }

    fn schedule(&mut self, input: &Value) -> Value {
        let payload = serde_json::from_str(text(input)).unwrap_or_default();
        self.deliveries.push_back(("poll".to_owned(), payload));
        json!({})
    }
}

fn key(item: &Value) -> (String, String) {
    (text(&item["pk"]["S"]).to_owned(), text(&item["sk"]["S"]).to_owned())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
