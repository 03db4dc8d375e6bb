use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Operation;
use crate::Worker;
use crate::timing::LEASE;

/// A lane runs one operation at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Idle,
    Busy {
        running: Box<Operation>,
        step: Step,
        /// The one operation that waits for the running one to end.
        pending: Option<Box<Operation>>,
    },
}

/// What the running operation is waiting for. A message with any other number is stale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub number: u64,
    pub worker: Worker,
    pub wake_at: Timestamp,
    pub window: Option<Window>,
}

/// A time in which a look that finds nothing new writes nothing, and sends the same step again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window {
    pub until: Timestamp,
    /// What those looks find: the cloud at work, or nothing to show yet.
    pub busy: bool,
}

impl Work {
    /// Makes this the running operation, in place of any other. What is pending stays so.
    pub fn run(&mut self, operation: Operation, step: Step) {
        let pending = self.take_pending().map(Box::new);
        *self = Self::Busy { running: Box::new(operation), step, pending };
    }

    /// Has the operation wait for the running one. With none running, it is handed back.
    pub fn defer(&mut self, operation: Operation) -> Option<Operation> {
        match self {
            Self::Idle => Some(operation),
            Self::Busy { pending, .. } => pending.replace(Box::new(operation)).map(|old| *old),
        }
    }

    /// Goes idle. Returns the running operation, and the one that was pending.
    pub fn stop(&mut self) -> (Option<Operation>, Option<Operation>) {
        match std::mem::replace(self, Self::Idle) {
            Self::Idle => (None, None),
            Self::Busy { running, pending, .. } => (Some(*running), pending.map(|one| *one)),
        }
    }

    pub fn take_pending(&mut self) -> Option<Operation> {
        if let Self::Busy { pending, .. } = self { pending.take().map(|one| *one) } else { None }
    }

    pub fn running(&self) -> Option<&Operation> {
        if let Self::Busy { running, .. } = self { Some(running) } else { None }
    }

    pub fn pending(&self) -> Option<&Operation> {
        if let Self::Busy { pending, .. } = self { pending.as_deref() } else { None }
    }

    pub fn step(&self) -> Option<&Step> {
        if let Self::Busy { step, .. } = self { Some(step) } else { None }
    }

    /// The running operation first.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.running().into_iter().chain(self.pending())
    }

    pub fn operations_mut(&mut self) -> impl Iterator<Item = &mut Operation> {
        let (running, pending) = match self {
            Self::Idle => (None, None),
            Self::Busy { running, pending, .. } => (Some(&mut **running), pending.as_deref_mut()),
        };
        running.into_iter().chain(pending)
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.operations().map(Operation::next_deadline).min()
    }
}

impl Step {
    /// When its message must have been lost, or its worker have died.
    pub fn overdue_at(&self) -> Timestamp {
        self.window.map_or(self.wake_at, |window| window.until.max(self.wake_at)) + LEASE
    }
}
