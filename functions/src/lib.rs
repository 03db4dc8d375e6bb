//! What the six binaries share. No tracing subscriber is installed, so no library can log a payload.

mod guard;
mod intake;
mod payload;
mod queue;
mod runtime;

use lambda_runtime::Error;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use crate::intake::intake;
pub use crate::queue::work;
pub use crate::runtime::{Invocation, serve};

/// Takes a request for the stack's removal guard, or else the schedule's event, whatever it says.
pub async fn sweep(invocation: &Invocation<'_>, payload: &RawValue) -> Result<Value, Error> {
    match payload::read(payload.get()) {
        Value::Object(request) if request.contains_key("RequestType") => {
            invocation.attempt(guard::answer(invocation.function, request)).await?;
            Ok(Value::Null)
        }
        _ => Ok(json!({"due": invocation.attempt(invocation.function.engine.sweep()).await?})),
    }
}
