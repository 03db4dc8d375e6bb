use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Mark, OperationId};

/// The functions that have a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worker {
    Create,
    Update,
    Delete,
    Poll,
}

/// Points into the table. Nothing that a promise rests on is in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Message {
    pub owner: Mark,
    pub operation: OperationId,
    /// The step to take. Without one, the message asks for a look at the owner's deadlines, inbox and outbox.
    pub step: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hop: Option<Hop>,
}

/// The looks at this step that found nothing new, and so wrote nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hop {
    pub count: u32,
    /// When the last was, to learn how long the call took.
    pub looked_at: Timestamp,
}

impl Worker {
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Delete, Self::Poll];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Poll => "poll",
        }
    }
}
