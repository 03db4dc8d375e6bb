use aws_lambda_events::sns::SnsRecord;
use aws_lambda_events::sqs::{SqsBatchResponse, SqsMessage};
use futures::future::join_all;
use lambda_runtime::Error;
use longhaul_engine::Worker;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Invocation;

#[derive(Deserialize)]
struct Batch {
    #[serde(rename = "Records")]
    records: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Record {
    Hint(Box<SnsRecord>),
    Queued(Box<SqsMessage>),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RedshiftEvent {
    /// The cluster's identifier.
    resource: String,
}

/// Takes a batch from the worker's queue, or Redshift's notifications, all at once. Only the
/// messages that failed are delivered again.
pub async fn work(
    worker: Worker,
    invocation: &Invocation<'_>,
    payload: &RawValue,
) -> Result<Value, Error> {
    // The parser's own message could quote the payload.
    let batch = serde_json::from_str::<Batch>(payload.get())
        .map_err(|_| invocation.report("the payload is not a batch from SQS or SNS".into()))?;
    Ok(report_failures(batch.records.iter().map(|record| fails(worker, invocation, record))).await)
}

/// Runs a batch's work at once. Each piece gives its message's id if that is to be delivered again.
pub(crate) async fn report_failures<'a>(
    work: impl Iterator<Item = impl Future<Output = Option<&'a str>>>,
) -> Value {
    let mut response = SqsBatchResponse::default();
    join_all(work).await.into_iter().flatten().for_each(|id| response.add_failure(id));
    json!(response)
}

/// The message's id, if it is to be delivered again.
async fn fails<'a>(
    worker: Worker,
    invocation: &Invocation<'_>,
    record: &'a Record,
) -> Option<&'a str> {
    let engine = &invocation.function.engine;
    match record {
        Record::Queued(message) => {
            let step = engine.step(worker, message.body.as_deref().unwrap_or_default());
            invocation.attempt(step).await.err().and(message.message_id.as_deref())
        }
        // Losing a hint costs only time, and Redshift also sends text that is about no cluster.
        Record::Hint(hint) => {
            let event = serde_json::from_str::<RedshiftEvent>(&hint.sns.message).ok()?;
            let _ = invocation.attempt(engine.wake(&event.resource)).await;
            None
        }
    }
}
