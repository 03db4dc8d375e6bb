use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{ApiError, Code};
use super::wire::Reply;
use crate::Mishap;
use crate::service::{Context, uuid};

/// One API's `google.longrunning` operations.
#[derive(Default)]
pub(super) struct Operations {
    by_name: HashMap<String, Operation>,
    by_request: HashMap<String, String>,
}

/// How an operation will end, which is settled when it starts.
#[derive(Clone)]
pub(super) struct Work {
    pub ends: Timestamp,
    pub error: Option<ApiError>,
}

struct Operation {
    work: Work,
    response: Value,
}

impl Work {
    /// Work that ends with `failure` if the call was to fail later.
    pub fn lasting(typical_seconds: u64, failure: ApiError, context: &mut Context<'_>) -> Self {
        let error = (context.mishap == Some(Mishap::FailsLater)).then_some(failure);
        Self { ends: context.finish_after(typical_seconds), error }
    }
}

impl Operations {
    /// `request` is what makes a later call a repeat of this one.
    pub fn start(
        &mut self,
        parent: &str,
        work: Work,
        response: Value,
        request: Option<String>,
        context: &mut Context<'_>,
    ) -> Value {
        let name = format!("{parent}/operations/{}", uuid(context.random));
        self.by_request.extend(request.map(|request| (request, name.clone())));
        self.by_name.insert(name.clone(), Operation { work, response });
        json!({ "name": name })
    }

    /// The operation that an earlier copy of this request started.
    pub fn repeated(&self, request: Option<&str>, now: Timestamp) -> Option<Reply> {
        Some(self.get(self.by_request.get(request?)?, now))
    }

    pub fn get(&self, name: &str, now: Timestamp) -> Reply {
        let Operation { work, response } = (self.by_name.get(name))
            .ok_or_else(|| Code::NotFound.because(format!("Not found: operation {name}")))?;
        Ok(match &work.error {
            _ if now < work.ends => json!({ "name": name }),
            Some(error) => json!({ "name": name, "done": true, "error": error.status() }),
            None => json!({ "name": name, "done": true, "response": response }),
        })
    }
}

/// A message as an operation's response holds it.
pub(super) fn packed(type_name: &str, mut message: Value) -> Value {
    message["@type"] = format!("type.googleapis.com/{type_name}").into();
    message
}

pub(super) fn empty() -> Value {
    packed("google.protobuf.Empty", json!({}))
}
