//! A request as intake has read it, with its secrets sealed.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::RequestType;
use longhaul_protocol::properties::Path;
use serde::{Deserialize, Serialize};

use super::{Converge, Document, Mode};
use crate::ports::Sealed;
use crate::timing::DEADLINE_MARGIN;
use crate::{OperationId, Precautions, Properties};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SealedRequest {
    pub operation: OperationId,
    pub request_type: RequestType,
    pub request_id: String,
    pub resource_type: String,
    pub physical_id: Option<String>,
    pub url: Document<Sealed>,
    /// In whole seconds. An emulator's URL has no such time.
    pub signed_at: Option<Timestamp>,
    pub received_at: Timestamp,
    pub timeout: Duration,
    pub properties: RequestedProperties,
    /// An Update's old properties, as far as they could be read.
    pub old_properties: Document<Properties>,
    pub changed_literals: Document<BTreeSet<Path>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RequestedProperties {
    /// As far as they could be read.
    pub readable: Document<Properties>,
    pub literals: Option<Document<Sealed>>,
    pub precautions: Precautions,
    /// The id that a new resource with them would get, or what is wrong with them.
    pub fresh_id: Result<String, String>,
}

/// A request that has no lane yet, because CloudFormation has not confirmed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unconfirmed {
    pub request: SealedRequest,
    pub tries: u32,
    pub ask_at: Timestamp,
    /// Why the last read did not do.
    pub doubt: String,
    /// It is confirmed after all, and is a wait.
    #[serde(default)]
    pub hold: Option<Hold>,
}

/// How long a wait holds its stack.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Hold {
    UntilEnded,
    /// A rollback only needs the resource's attributes.
    UntilRead,
}

impl SealedRequest {
    /// Orders it among the owner's other requests.
    pub fn sent_at(&self) -> Timestamp {
        self.signed_at.map_or(self.received_at, |signed_at| signed_at.min(self.received_at))
    }

    /// The latest that it can have been sent.
    pub fn sent_by(&self) -> Timestamp {
        (self.sent_at() + Duration::from_millis(999)).min(self.received_at)
    }

    pub fn answer_by(&self) -> Timestamp {
        self.sent_at() + (self.timeout - DEADLINE_MARGIN.min(self.timeout / 4))
    }
}

impl RequestedProperties {
    pub fn goal(&self, mode: Mode, asked_at: Timestamp) -> Converge {
        Converge {
            literals: self.literals.clone(),
            fresh_id: self.fresh_id.clone().unwrap_or_default(),
            ..Converge::new(mode, &self.readable, asked_at)
        }
    }
}
