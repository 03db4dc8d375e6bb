//! A read-only view of a deployment's table, for the command line.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use longhaul_protocol::Outputs;
use serde::Serialize;

use crate::ports::Table;
use crate::record::{Goal, Lane, Mode, Operation, Record, Removal, Standing, Unconfirmed};
use crate::store::{Store, StoreError};
use crate::timing::GIVE_UP_AFTER;
use crate::{Difference, Instruction, Mark, OperationId, OperatorCommand, Owner, Receipt};

const READS_AT_ONCE: usize = 16;

pub struct Inventory(Store);

/// What the table has on one logical id or key. It outlasts its last resource by a week.
#[derive(Clone, Debug, Serialize)]
pub struct Holdings {
    pub owner: Owner,
    pub mark: Mark,
    /// Usually one, and two during a replacement.
    pub resources: Vec<Resource>,
    pub unconfirmed: Vec<UnconfirmedRequest>,
    /// The latest ids that it had, or tried to create.
    pub former_ids: Vec<String>,
}

/// A stack's request that is not taken up until CloudFormation confirms it.
#[derive(Clone, Debug, Serialize)]
pub struct UnconfirmedRequest {
    pub operation: OperationId,
    pub request: String,
    pub physical_id: String,
    pub received_at: Timestamp,
    pub answer_by: Timestamp,
    pub doubt: String,
    /// It is confirmed, and is a `Custom::LonghaulWait` that holds its stack.
    pub is_wait: bool,
}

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
    /// The operation that created or adopted it.
    pub origin: OperationId,
    pub protected: bool,
    /// Nobody wants it any more, and Longhaul keeps trying to remove it.
    pub unwanted: bool,
    pub outputs: Outputs,
    /// As of the last drift check.
    pub drift: Vec<Difference>,
    pub checked_at: Option<Timestamp>,
    pub running: Option<Progress>,
    /// The operation that waits for the running one.
    pub pending: Option<Progress>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Progress {
    pub operation: OperationId,
    pub request: String,
    pub asked_by: String,
    pub purpose: Purpose,
    pub started_at: Timestamp,
    /// When the verdict is due, if CloudFormation is still waiting for it.
    pub answer_by: Option<Timestamp>,
    /// When Longhaul gives up on it, answered or not.
    pub give_up_at: Timestamp,
    pub calls_done: Vec<String>,
    pub call_in_flight: Option<String>,
    /// The error that is being retried.
    pub error: Option<String>,
}

/// What an operation is for, as far as that decides what follows if it is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Create,
    Change,
    Rollback,
    Delete,
    CleanUp,
    Release,
    /// Waiting for a call that was sent, and putting the power state back.
    Settle,
    DriftCheck,
}

impl Purpose {
    pub fn removes(self) -> bool {
        matches!(self, Self::Delete | Self::CleanUp | Self::Release)
    }
}

impl Resource {
    /// A command that can only ever reach this very resource.
    pub fn command(&self, instruction: Instruction) -> OperatorCommand {
        OperatorCommand {
            instruction,
            owner: self.mark.to_string(),
            physical_resource_id: self.physical_id.clone(),
            origin: self.origin.to_string(),
        }
    }
}

impl Holdings {
    /// The command that stops one of its operations or unconfirmed requests.
    pub fn cancellation(&self, operation: &OperationId, physical_id: &str) -> OperatorCommand {
        OperatorCommand {
            instruction: Instruction::Cancel(operation.to_string()),
            owner: self.mark.to_string(),
            physical_resource_id: physical_id.to_owned(),
            origin: String::new(),
        }
    }
}

impl Inventory {
    pub fn new(table: Arc<dyn Table>) -> Self {
        Self(Store::new(table))
    }

    /// Every owner on record. This reads the whole table.
    pub async fn all(&self) -> Result<Vec<Holdings>, StoreError> {
        let owners = futures::stream::iter(self.0.owners().await?);
        let of_each =
            owners.map(|mark| async move { self.holdings(&mark).await }).buffered(READS_AT_ONCE);
        Ok(of_each.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    pub async fn holdings(&self, mark: &Mark) -> Result<Option<Holdings>, StoreError> {
        Ok(self.0.load(mark).await?.map(|stored| holdings(&stored.record)))
    }

    /// Every resource that is tracked. This reads the whole table.
    pub async fn resources(&self) -> Result<Vec<Resource>, StoreError> {
        Ok(self.all().await?.into_iter().flat_map(|holdings| holdings.resources).collect())
    }

    pub async fn resources_of(&self, mark: &Mark) -> Result<Vec<Resource>, StoreError> {
        Ok(self.holdings(mark).await?.map(|holdings| holdings.resources).unwrap_or_default())
    }

    /// The operation that a command or event of this id becomes.
    pub fn operation_of(mark: &Mark, event_id: &str) -> OperationId {
        OperationId::new(mark, event_id)
    }

    pub async fn receipt(
        &self,
        mark: &Mark,
        operation: &OperationId,
    ) -> Result<Option<Receipt>, StoreError> {
        self.0.receipt(mark, operation).await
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

fn holdings(record: &Record) -> Holdings {
    let unconfirmed = |Unconfirmed { request, doubt, hold, .. }: &Unconfirmed| UnconfirmedRequest {
        operation: request.operation.clone(),
        request: request.name().to_owned(),
        physical_id: request.named_id(),
        received_at: request.received_at,
        answer_by: request.answer_by(),
        doubt: doubt.clone(),
        is_wait: hold.is_some(),
    };
    Holdings {
        owner: record.owner.clone(),
        mark: record.mark.clone(),
        resources: record.lanes.iter().map(|lane| describe(record, lane)).collect(),
        unconfirmed: record.inbox.iter().map(unconfirmed).collect(),
        former_ids: record.retired.iter().map(|retired| retired.id.clone()).collect(),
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
        origin: lane.origin.operation.clone(),
        protected: lane.configuration.in_force().policy().deletion_protection,
        unwanted: matches!(lane.standing, Standing::Unwanted(_))
            || !lane.was_established() && lane.work.running().is_none(),
        outputs: lane.sighting.outputs.content.clone(),
        drift: lane.sighting.drift.to_vec(),
        checked_at: lane.sighting.checked_at,
        running: lane.work.running().map(|running| Progress {
            call_in_flight: lane.call.as_ref().map(|call| call.verb.name()),
            ..progress(lane, running)
        }),
        pending: lane.work.pending().map(|pending| progress(lane, pending)),
    }
}

fn progress(lane: &Lane, operation: &Operation) -> Progress {
    let purpose = match &operation.goal {
        Goal::Converge(goal) if goal.mode.undoes() => Purpose::Rollback,
        Goal::Converge(goal)
            if goal.mode == Mode::Create || goal.mode == Mode::Apply && lane.is_being_made() =>
        {
            Purpose::Create
        }
        Goal::Converge(_) | Goal::Act { .. } => Purpose::Change,
        Goal::Remove(_) if lane.is_released => Purpose::Release,
        Goal::Remove(Removal::Requested) => Purpose::Delete,
        Goal::Remove(Removal::CleanUp | Removal::Undo) => Purpose::CleanUp,
        Goal::Settle => Purpose::Settle,
        Goal::Inspect => Purpose::DriftCheck,
    };
    Progress {
        operation: operation.id.clone(),
        request: operation.request.clone(),
        asked_by: operation.asked_by.clone(),
        purpose,
        started_at: operation.started_at,
        answer_by: operation.answer_by(),
        give_up_at: operation.started_at + GIVE_UP_AFTER,
        calls_done: operation.calls.clone(),
        call_in_flight: None,
        error: operation.last_error().cloned(),
    }
}
