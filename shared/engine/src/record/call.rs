use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Document;
use crate::timing::{LEASE, between};
use crate::{Difference, Handle, OperationId, Verb};

/// A changing call, from when it is recorded until the cloud shows its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallInFlight {
    /// The step that recorded it.
    pub number: u64,
    pub operation: OperationId,
    pub verb: Verb,
    pub differences: Document<Vec<Difference>>,
    pub phase: Phase,
    pub sent_at: Timestamp,
    /// When the cloud last showed that it was working on it.
    pub busy_at: Option<Timestamp>,
    /// The resource was already broken, so being broken now does not mean that the call failed.
    pub corrective: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// A worker holds the lease and is making the call, unless it has died.
    Sending,
    /// It may or may not have arrived.
    Unsure,
    /// With the cloud's operation to follow, if there is one.
    Accepted { handle: Option<Handle> },
    /// The cloud's operation ended well.
    Finished,
}

/// What can happen to a call's [`Phase`]. A refusal, or a result that shows, ends the call.
pub(crate) enum Progress {
    Replied(Option<Handle>),
    NoReply,
    /// A look got past the cloud's operation to the resource.
    ResourceRead,
    /// Whoever comes next is to read the resource, in case it is the handle that is at fault.
    HandleDropped,
}

impl Phase {
    pub fn after(&self, progress: Progress) -> Self {
        match (self, progress) {
            (_, Progress::Replied(handle)) => Self::Accepted { handle },
            (_, Progress::NoReply) => Self::Unsure,
            (Self::Accepted { handle: Some(_) }, Progress::ResourceRead) => Self::Finished,
            (Self::Accepted { .. }, Progress::HandleDropped) => Self::Accepted { handle: None },
            (_, Progress::ResourceRead | Progress::HandleDropped) => self.clone(),
        }
    }
}

impl CallInFlight {
    pub fn advance(&mut self, progress: Progress) {
        self.phase = self.phase.after(progress);
    }

    pub fn handle(&self) -> Option<&Handle> {
        if let Phase::Accepted { handle } = &self.phase { handle.as_ref() } else { None }
    }

    pub fn was_accepted(&self) -> bool {
        matches!(self.phase, Phase::Accepted { .. } | Phase::Finished)
    }

    pub fn last_sign_of_work(&self) -> Timestamp {
        self.busy_at.unwrap_or(self.sent_at)
    }

    /// How much longer its worker may be making the call.
    pub fn lease_left(&self, now: Timestamp) -> Duration {
        if self.phase == Phase::Sending {
            between(now, self.sent_at + LEASE)
        } else {
            Duration::ZERO
        }
    }
}
