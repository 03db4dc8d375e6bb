use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One look at the cloud.
#[derive(Debug)]
pub enum Observation<L> {
    /// The operation behind the handle is still running.
    Working {
        status: String,
        look_again_in: Option<Duration>,
    },
    /// The operation behind the handle ended badly.
    OperationFailed(CloudError),
    Absent,
    Present(Seen<L>),
}

#[derive(Debug)]
pub struct Seen<L> {
    /// The cloud's immutable id, which tells a resource from a later one of the same name.
    pub identity: Option<String>,
    /// The value under [`Mark::KEY`](crate::Mark::KEY), whoever put it there.
    pub mark: Option<String>,
    pub state: State,
    /// The cloud's own word for the state, for people.
    pub status: String,
    pub live: L,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Settled(Power),
    /// Changing, or in a state that the kind has never heard of. Holds the cloud's own estimate.
    Busy(Option<Duration>),
    Deleting,
    /// Will not recover by itself, for this reason. It can still be changed or deleted.
    Broken(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Power {
    Running,
    Paused,
}

/// A failed cloud call, sorted by what the engine should do about it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct CloudError {
    pub failure: Failure,
    /// Shown to users, so it names the cloud's code and message. The engine removes secrets.
    pub message: String,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Nothing happened, and the same call would fail again.
    Rejected,
    /// Nothing happened; look again and retry, for `patience` or else ten minutes. This is
    /// also the answer to "already exists" and "not found", which the next look settles.
    NotNow { patience: Option<Duration> },
    /// Nothing happened, because the caller is over a rate limit.
    Throttled,
    /// The call may have taken effect: a timeout, a broken connection, a 5xx.
    Uncertain,
}

impl<L> Observation<L> {
    pub fn map<M>(self, convert: impl FnOnce(L) -> M) -> Observation<M> {
        match self {
            Self::Working { status, look_again_in } => {
                Observation::Working { status, look_again_in }
            }
            Self::OperationFailed(error) => Observation::OperationFailed(error),
            Self::Absent => Observation::Absent,
            Self::Present(Seen { identity, mark, state, status, live }) => {
                Observation::Present(Seen { identity, mark, state, status, live: convert(live) })
            }
        }
    }
}

impl CloudError {
    pub fn new(failure: Failure, message: impl Into<String>) -> Self {
        Self { failure, message: message.into(), retry_after: None }
    }

    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(Failure::Rejected, message)
    }

    pub fn not_now(message: impl Into<String>) -> Self {
        Self::new(Failure::NotNow { patience: None }, message)
    }

    pub fn uncertain(message: impl Into<String>) -> Self {
        Self::new(Failure::Uncertain, message)
    }

    /// For a read on the way to a changing call, which therefore was certainly not made.
    pub fn before_any_change(self) -> Self {
        if self.failure == Failure::Uncertain { Self::not_now(self.message) } else { self }
    }

    pub fn retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }
}
