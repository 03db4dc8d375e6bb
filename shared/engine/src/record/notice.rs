use jiff::Timestamp;
use longhaul_protocol::eventbridge::OutboundEvent;
use serde::{Deserialize, Serialize};

use super::{Document, Receipt};
use crate::OperationId;
use crate::ports::Sealed;

/// Something to tell the world, kept until it has been accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub number: u64,
    pub operation: OperationId,
    pub content: Document<Content>,
    /// The verdict that counts as given once this is delivered, without its outputs and calls.
    pub verdict: Option<Document<Receipt>>,
    pub created_at: Timestamp,
    pub due_at: Timestamp,
    pub attempts: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    Response { url: Sealed, body: String },
    Event(OutboundEvent),
}
