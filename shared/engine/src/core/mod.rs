//! The pure part: a record, one input and the time give the next record. No I/O happens here.
//!
//! A [`Turn`] is one such transition. The driver stores its record, and only then acts on its
//! [`Effects`].
//!
//! | Input | Method | In |
//! |---|---|---|
//! | A stack's request, and what CloudFormation says of the stack | [`Turn::receive`] | `stack_request` |
//! | An event | [`Turn::receive_event`] | `event_request` |
//! | An operator's command | [`Turn::receive_command`] | `command` |
//! | A look at the cloud | [`Turn::advance`] | `step`, `decision` |
//! | The reply to a changing call | [`Turn::record_outcome`] | `step` |
//! | Time | [`Turn::enforce_deadlines`], [`Turn::run_timers`] | `timers` |
//!
//! # Guarantees
//! Each request gets one verdict. A lane runs one operation, and has one call in flight at most.
//!
//! # Assumptions
//! A turn's record is stored only if nobody has written since it was read. The rest are the spans
//! in [`timing`](crate::timing).

mod allowance;
mod command;
mod decision;
mod ending;
mod event_request;
mod lanes;
mod moving;
mod outbox;
mod stack_request;
mod step;
#[cfg(test)]
mod tests;
mod timers;
mod verdict;

use std::time::Duration;

use jiff::Timestamp;

pub(crate) use command::CommandIntake;
pub(crate) use decision::{Look, Rival};
pub(crate) use event_request::{EventAsk, EventIntake};
pub(crate) use outbox::{Delivery, outcome_event};
pub(crate) use stack_request::{Awaited, StackRead, StackView};
pub(crate) use step::Intent;

use crate::journal::{Entry, Happening, Subject};
use crate::message::Hop;
use crate::record::{Lane, Receipt, Record};
use crate::{Allowances, Kinds, OperationId, Worker};

pub(crate) struct Turn<'a> {
    pub record: Record,
    pub effects: Effects,
    /// The other logical id in a move. Both records are stored together, or neither.
    pub partner: Option<Box<Turn<'a>>>,
    /// For a wait's request, unless the table failed.
    pub awaited: Option<Awaited>,
    now: Timestamp,
    kinds: &'a Kinds,
    allowances: &'a Allowances,
    drift_interval: Option<Duration>,
}

/// What follows from a turn, once its record is stored.
#[derive(Default)]
pub(crate) struct Effects {
    /// Stored together with the record.
    pub receipts: Vec<Receipt>,
    /// The ids of resources that were moved to this owner, whose claims are stored with the record.
    pub claimed: Vec<String>,
    pub wakeups: Vec<Wakeup>,
    pub entries: Vec<Entry>,
    pub samples: Vec<Sample>,
    /// The ids of resources that are no longer this owner's.
    pub released: Vec<String>,
}

/// A message to send.
pub(crate) struct Wakeup {
    pub worker: Worker,
    pub operation: OperationId,
    pub step: Option<u64>,
    pub hop: Option<Hop>,
    pub delay: Duration,
}

/// How long a call took to take effect.
pub(crate) struct Sample {
    pub resource_type: String,
    pub call: String,
    pub began: Timestamp,
    pub took: Duration,
}

impl<'a> Turn<'a> {
    pub fn new(
        record: Record,
        now: Timestamp,
        kinds: &'a Kinds,
        allowances: &'a Allowances,
        drift_interval: Option<Duration>,
    ) -> Self {
        Self {
            record,
            effects: Effects::default(),
            partner: None,
            awaited: None,
            now,
            kinds,
            allowances,
            drift_interval,
        }
    }

    fn note(&mut self, subject: Subject, happening: Happening) {
        self.effects.entries.push(Entry { at: self.now, subject, happening });
    }

    /// Has the record's deadlines, inbox and outbox looked at after this delay.
    fn remind(&mut self, operation: &OperationId, delay: Duration) {
        let (worker, operation) = (Worker::Poll, operation.clone());
        self.effects.wakeups.push(Wakeup { worker, operation, step: None, hop: None, delay });
    }
}

impl Record {
    pub fn subject(&self, lane: &Lane, operation: &OperationId) -> Subject {
        Subject {
            resource_type: lane.resource_type.clone(),
            physical_id: lane.id.clone(),
            ..self.about(operation)
        }
    }

    /// With the resource that the operation is at work on, or else the only one there has been.
    pub fn about(&self, operation: &OperationId) -> Subject {
        let is_only = self.lanes.len() == 1 && self.retired.is_empty();
        let has_it =
            |lane: &&Lane| is_only || lane.work.operations().any(|one| one.id == *operation);
        let lane = self.lanes.iter().find(has_it);
        Subject {
            operation: operation.clone(),
            name: self.owner.name().to_owned(),
            resource_type: lane.map(|lane| lane.resource_type.clone()).unwrap_or_default(),
            physical_id: lane.map(|lane| lane.id.clone()).unwrap_or_default(),
        }
    }
}
