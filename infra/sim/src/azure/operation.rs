use jiff::Timestamp;
use serde_json::{Value, json};

use super::reply::{Error, header, reply, with_header};
use crate::Mishap;
use crate::service::{Context, Request, Response, uuid};

const RETRY_AFTER_SECONDS: &str = "10";

/// The work that follows an accepted PUT or DELETE.
#[derive(Clone)]
pub(super) struct Operation {
    pub id: String,
    pub ends: Timestamp,
    pub fails: bool,
}

impl Operation {
    pub fn start(typical_seconds: u64, context: &mut Context<'_>) -> Self {
        Self {
            id: uuid(context.random),
            ends: context.finish_after(typical_seconds),
            fails: context.mishap == Some(Mishap::FailsLater),
        }
    }

    /// Adds the headers that say where and when to ask how the work on `interface` is going.
    pub fn announce(&self, response: Response, request: &Request, interface: &Value) -> Response {
        let subscription = request.uri().path().split('/').nth(2).unwrap_or_default();
        let url = |collection: &str| {
            format!(
                "http://{}/subscriptions/{subscription}/providers/Microsoft.Network/locations/{}/{collection}/{}?{}",
                header(request, "host").unwrap_or_default(),
                interface["location"].as_str().unwrap_or_default(),
                self.id,
                request.uri().query().unwrap_or_default(),
            )
        };
        let response = with_header(response, "azure-asyncoperation", &url("operations"));
        let response = with_header(response, "retry-after", RETRY_AFTER_SECONDS);
        match response.status().as_u16() {
            202 => with_header(response, "location", &url("operationResults")),
            _ => response,
        }
    }

    /// The answer at the `Azure-AsyncOperation` URL.
    pub fn status(&self, context: &Context<'_>) -> Response {
        let waiting = |status: &str| wait(reply(200, &json!({ "status": status })));
        if context.mishap == Some(Mishap::UnknownStatus) {
            waiting("Reticulating")
        } else if context.now < self.ends {
            waiting("InProgress")
        } else if self.fails {
            reply(200, &json!({ "status": "Failed", "error": failure().body }))
        } else {
            reply(200, &json!({ "status": "Succeeded" }))
        }
    }

    /// The answer at the `Location` URL.
    pub fn result(&self, now: Timestamp) -> Response {
        if now < self.ends {
            wait(reply(202, &Value::Null))
        } else if self.fails {
            failure().into_response()
        } else {
            reply(204, &Value::Null)
        }
    }
}

fn wait(response: Response) -> Response {
    with_header(response, "retry-after", RETRY_AFTER_SECONDS)
}

fn failure() -> Error {
    Error::invalid("InternalExecutionError", "The network interface could not be provisioned.")
        .because("AllocationFailed", "The host refused the interface's settings.")
}
