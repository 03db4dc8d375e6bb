//! A read-only view of a deployment's table, for the command line.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use longhaul_protocol::Outputs;
use serde::Serialize;

use crate::ports::Table;
use crate::record::{Lane, Record};
use crate::store::{Store, StoreError};
use crate::{Difference, Mark, OperationId, Owner, Receipt};

const READS_AT_ONCE: usize = 16;

pub struct Inventory(Store);

#[derive(Clone, Debug, Serialize)]
pub struct Resource {
    pub owner: Owner,
    pub mark: Mark,
    pub resource_type: String,
    pub physical_id: String,
    /// The cloud's word for its state, when last looked at.
    pub status: String,
    /// False until its create has succeeded.
    pub established: bool,
    pub adopted: bool,
    pub outputs: Outputs,
    /// As of the last drift check.
    pub drift: Vec<Difference>,
    pub running: Option<Progress>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Progress {
    pub operation: OperationId,
    pub request: String,
    pub started_at: Timestamp,
    /// When the verdict is due, if CloudFormation is still waiting for it.
    pub answer_by: Option<Timestamp>,
    pub calls_done: Vec<String>,
    pub call_in_flight: Option<String>,
    /// The error that is being retried.
    pub error: Option<String>,
}

impl Inventory {
    pub fn new(table: Arc<dyn Table>) -> Self {
        Self(Store::new(table))
    }

    /// Every resource that is tracked. This reads the whole table.
    pub async fn resources(&self) -> Result<Vec<Resource>, StoreError> {
        let owners = futures::stream::iter(self.0.owners().await?);
        let of_each = owners
            .map(|mark| async move { self.resources_of(&mark).await })
            .buffered(READS_AT_ONCE);
        of_each.try_concat().await
    }

    pub async fn resources_of(&self, mark: &Mark) -> Result<Vec<Resource>, StoreError> {
        let record = self.0.load(mark).await?.map(|stored| stored.record);
        Ok(record
            .iter()
            .flat_map(|record| record.lanes.iter().map(|lane| describe(record, lane)))
            .collect())
    }

    /// The owner that last created or adopted this resource. It is kept for a week after a delete.
    pub async fn mark_of(&self, physical_id: &str) -> Result<Option<Mark>, StoreError> {
        Ok(self.0.claim(physical_id).await?.value.map(|claim| claim.owner))
    }

    /// The verdicts of the last week, oldest first.
    pub async fn history(&self, mark: &Mark) -> Result<Vec<Receipt>, StoreError> {
        let mut receipts = self.0.receipts(mark).await?;
        receipts.sort_by_key(|receipt| (receipt.answered_at, receipt.received_at));
        Ok(receipts)
    }
}

fn describe(record: &Record, lane: &Lane) -> Resource {
    Resource {
        owner: record.owner.clone(),
        mark: record.mark.clone(),
        resource_type: lane.resource_type.clone(),
        physical_id: lane.id.clone(),
        status: lane.sighting.status.clone(),
        established: lane.was_established(),
        adopted: lane.is_adopted(),
        outputs: lane.sighting.outputs.content.clone(),
        drift: lane.sighting.drift.to_vec(),
        running: lane.work.running().map(|running| Progress {
            operation: running.id.clone(),
            request: running.request.clone(),
            started_at: running.started_at,
            answer_by: running.answer_by(),
            calls_done: running.calls.clone(),
            call_in_flight: lane.call.as_ref().map(|call| call.verb.name()),
            error: running.last_error().cloned(),
        }),
    }
}
