//! Everything that is stored about one owner. Changing these types changes the stored format.

mod call;
mod configuration;
mod document;
mod lane;
mod notice;
mod operation;
mod request;
mod verdict;
mod work;

use jiff::Timestamp;
use longhaul_protocol::Outputs;
use serde::{Deserialize, Serialize};

pub(crate) use call::{CallInFlight, Phase, Progress};
pub(crate) use configuration::Configuration;
pub(crate) use document::{DOCUMENT_KEY, Document};
pub(crate) use lane::{Evidence, Handover, Lane, Outcome, Presence, Source, Standing};
pub(crate) use notice::{Content, Notice};
pub(crate) use operation::{Converge, ErrorClass, Goal, Mode, Operation, Removal, Reply, Retry};
pub(crate) use request::{Hold, RequestedProperties, SealedRequest, Unconfirmed};
pub use verdict::{Code, Receipt};
pub(crate) use work::{Step, Window, Work};

use crate::timing::{LEASE, round_up};
use crate::{Mark, OperationId, Owner};

/// Rounding a lease's end spares most polls a write to the index.
const DUE_GRAIN_SECONDS: i64 = 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub owner: Owner,
    pub mark: Mark,
    /// Numbers steps and notices, so that no number is used twice.
    pub counter: u64,
    /// One for each resource: usually one, and two during a replacement. Sorted by id.
    pub lanes: Vec<Lane>,
    /// The latest ids that were given out and whose resources are gone or moved.
    pub retired: Vec<Retired>,
    /// What an operator has taken from a stack, which may send a request for it at any later time.
    #[serde(default)]
    pub released: Vec<Released>,
    /// The Creates that a Delete with an invented id could mean, oldest first.
    pub unquoted: Vec<UnquotedCreate>,
    /// When a Delete was signed that came before its Create.
    pub tombstone: Option<Timestamp>,
    pub newest: Newest,
    /// The resource that events for this key are about.
    pub current: Option<String>,
    pub inbox: Vec<Unconfirmed>,
    pub outbox: Vec<Notice>,
}

/// The newest requests that were accepted, which outdate older ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Newest {
    /// When a Create, Update, Apply or event Delete was made.
    pub request: Option<Timestamp>,
    pub action: Option<Timestamp>,
    pub version: Option<u64>,
    /// When an Apply or Delete without a version was made.
    pub unversioned: Option<Timestamp>,
    /// When the stack's status began under which it last sent an Update.
    pub update_status: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retired {
    pub id: String,
    /// Until then a read may still show the resource.
    pub quiet_at: Timestamp,
    /// The logical id that has its lane now, if it was moved.
    pub moved_to: Option<Owner>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Released {
    pub id: String,
    pub at: Timestamp,
    /// For the answer to a rollback, on which the stack's other resources may draw.
    pub outputs: Document<Outputs>,
}

/// A Create whose physical id CloudFormation has not repeated, and so may never have received.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UnquotedCreate {
    pub operation: OperationId,
    pub physical_id: String,
    pub signed_at: Timestamp,
}

impl Record {
    pub fn new(owner: Owner, mark: Mark) -> Self {
        Self {
            owner,
            mark,
            counter: 0,
            lanes: Vec::new(),
            retired: Vec::new(),
            released: Vec::new(),
            unquoted: Vec::new(),
            tombstone: None,
            newest: Newest::default(),
            current: None,
            inbox: Vec::new(),
            outbox: Vec::new(),
        }
    }

    pub fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    pub fn lane(&self, id: &str) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.is(id))
    }

    pub fn retired(&self, id: &str) -> Option<&Retired> {
        self.retired.iter().find(|retired| retired.id.eq_ignore_ascii_case(id))
    }

    /// Unless the id has been taken up again since.
    pub fn released(&self, id: &str) -> Option<&Released> {
        let mut all = self.released.iter();
        all.find(|released| released.id.eq_ignore_ascii_case(id) && self.lane(id).is_none())
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.lanes.iter().flat_map(|lane| lane.work.operations())
    }

    pub fn is_working_on(&self, operation: &OperationId) -> bool {
        self.operations().any(|other| other.id == *operation)
            || self.inbox.iter().any(|waiting| waiting.request.operation == *operation)
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty() && self.inbox.is_empty() && self.outbox.is_empty()
    }

    /// The lane that is waiting for this step. Any other step is stale.
    pub fn lane_at_step(&self, number: u64) -> Option<&Lane> {
        self.lanes.iter().find(|lane| lane.work.step().is_some_and(|step| step.number == number))
    }

    /// When sweep should next look at this record.
    pub fn due_at(&self) -> Option<Timestamp> {
        let revivals = self.lanes.iter().filter_map(|lane| match lane.work.step() {
            Some(step) => Some(round_up(step.overdue_at(), DUE_GRAIN_SECONDS)),
            None => lane.revisit_at,
        });
        let deadlines = self.lanes.iter().filter_map(|lane| lane.work.next_deadline());
        let requests = self.inbox.iter().map(|one| one.request.answer_by().min(one.ask_at + LEASE));
        let notices = self.outbox.iter().map(|notice| notice.due_at);
        revivals.chain(deadlines).chain(requests).chain(notices).min().map(|due| round_up(due, 1))
    }
}
