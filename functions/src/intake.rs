//! Intake's two ways in. Every deployer may invoke the function, so that takes only a stack's
//! request. Events and commands come from the events queue, through an alias.

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use lambda_runtime::Error;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::queue::report_failures;
use crate::{Invocation, payload};

const EVENT_ALIAS: &str = "events";
/// In `arn:aws:lambda:REGION:ACCOUNT:function:NAME:ALIAS`.
const ALIAS_PART: usize = 7;

/// Takes a CloudFormation request, a batch from the events queue, or on an emulator a bare event.
pub async fn intake(invocation: &Invocation<'_>, payload: &RawValue) -> Result<Value, Error> {
    let function = invocation.function;
    let payload = payload::read(payload.get());
    // An emulator need not say which alias was invoked.
    let may_bring_events = function.response_hosts.allow_loopback
        || invocation.invoked_arn.split(':').nth(ALIAS_PART) == Some(EVENT_ALIAS);
    let is_request = payload.get("RequestType").is_some();
    if !is_request && !may_bring_events {
        let why = "the payload is not a CloudFormation request; to send an event, put it on \
                   the bus with a role in EventSenders";
        return Err(invocation.report(why.into()));
    }
    if is_request || payload.get("Records").is_none() {
        invocation.attempt(function.engine.intake(payload)).await?;
        return Ok(Value::Null);
    }
    let is_ours =
        |message: &SqsMessage| message.event_source_arn.as_ref() == Some(&function.event_queue_arn);
    // The parser's own message could quote the payload.
    let batch = SqsEvent::deserialize(payload).ok().filter(|all| all.records.iter().all(is_ours));
    let batch = batch.ok_or_else(|| {
        invocation.report("the payload is not a batch from the events queue".into())
    })?;
    Ok(report_failures(batch.records.iter().map(|message| fails(invocation, message))).await)
}

/// The message's id, if it is to be delivered again.
async fn fails<'a>(invocation: &Invocation<'_>, message: &'a SqsMessage) -> Option<&'a str> {
    let mut event = payload::read(message.body.as_deref().unwrap_or_default());
    if let Value::Object(event) = &mut event {
        // Permission to send commands is no permission to speak for a stack.
        event.shift_remove("RequestType");
        let sender = message.attributes.get("SenderId").cloned().unwrap_or_default();
        event.insert("sender".to_owned(), sender.into());
    }
    let taken = invocation.attempt(invocation.function.engine.intake(event)).await;
    taken.err().and(message.message_id.as_deref())
}
