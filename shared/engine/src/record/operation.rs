use std::collections::BTreeSet;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::eventbridge::Action;
use longhaul_protocol::properties::Path;
use longhaul_protocol::shorten;
use serde::{Deserialize, Serialize};

use super::Document;
use crate::ports::Sealed;
use crate::timing::GIVE_UP_AFTER;
use crate::{Difference, OperationId, Properties, Worker};

const FIELDS_KEPT: usize = 20;
const LONGEST_FIELD: usize = 80;

/// The work for one request, or work that Longhaul set itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: OperationId,
    /// What was asked, for people.
    pub request: String,
    pub goal: Goal,
    pub started_at: Timestamp,
    /// Who is still waiting for the verdict.
    pub reply: Option<Reply>,
    pub verdict: Option<Status>,
    /// Until then a read may predate an earlier operation's change.
    pub trust_from: Timestamp,
    /// The latest calls that took effect, and how many did in all.
    pub calls: Vec<String>,
    pub changes: u32,
    /// The first fields that they changed, for people.
    #[serde(default)]
    pub fields: Vec<String>,
    /// `stack`, an event's source, or the operator.
    #[serde(default)]
    pub asked_by: String,
    pub failures: u32,
    /// Accepted calls in a row after which nothing showed.
    pub fruitless: u32,
    /// The errors that are being retried, the latest last.
    pub retries: Vec<Retry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Goal {
    Converge(Box<Converge>),
    Remove(Removal),
    Act {
        action: Action,
        done: bool,
    },
    /// Only put the power state back.
    Settle,
    Inspect,
}

/// Why a resource is removed. Each allows all that the one before it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Removal {
    /// Someone deletes its stack or its key, and will see a failure.
    Requested,
    /// It was replaced or dropped. Nobody will ask again, so a failure is retried.
    CleanUp,
    /// Its creation is taken back at once, so protection does not apply.
    Undo,
}

/// Make the resource match these properties.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Converge {
    pub mode: Mode,
    pub wanted: Document<Properties>,
    pub literals: Option<Document<Sealed>>,
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub changed_literals: Document<BTreeSet<Path>>,
    /// The id that a new resource would get.
    pub fresh_id: String,
    /// The resource that the new one replaces.
    pub replaces: Option<String>,
    pub asked_at: Timestamp,
    /// Fields that need no more work: they are set, given up on, or to be left alone.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub settled: Document<BTreeSet<Path>>,
    /// Why a rollback has given up on something.
    pub shortfall: Option<String>,
    /// A rollback has given up on starting or stopping the resource.
    pub power_is_stuck: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mode {
    /// Create or adopt a resource that this owner does not have.
    Create,
    /// Create it if it is missing, and correct every field.
    Apply,
    /// Change what the request changes, or fail.
    Update,
    /// Put back what was overwritten. What cannot be is drift.
    Rollback,
    /// A rollback, after which the resource returns to the logical id that it was moved from.
    HandBack,
    /// Correct what differs from the accepted properties, as far as that can be done in place.
    Reconcile,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Stack { request_id: String, url: Document<Sealed>, answer_by: Timestamp, id_if_failed: String },
    Event { event_id: String },
}

/// A run of failed calls or reads of one class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retry {
    pub class: ErrorClass,
    /// Whether it is reads that fail, so that a good read ends the run.
    pub reading: bool,
    pub since: Timestamp,
    pub count: u32,
    pub error: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorClass {
    Rejected,
    NotNow,
    Throttled,
    Uncertain,
}

impl Mode {
    pub fn may_create(self) -> bool {
        matches!(self, Self::Create | Self::Apply)
    }

    pub fn undoes(self) -> bool {
        matches!(self, Self::Rollback | Self::HandBack)
    }
}

impl Converge {
    /// With no secrets to send, and nothing to create.
    pub fn new(mode: Mode, wanted: &Properties, asked_at: Timestamp) -> Self {
        Self {
            mode,
            wanted: wanted.clone().into(),
            literals: None,
            changed_literals: Document::default(),
            fresh_id: String::new(),
            replaces: None,
            asked_at,
            settled: Document::default(),
            shortfall: None,
            power_is_stuck: false,
        }
    }
}

impl From<Converge> for Goal {
    fn from(converge: Converge) -> Self {
        Self::Converge(Box::new(converge))
    }
}

impl Operation {
    pub fn new(
        id: OperationId,
        request: &str,
        goal: Goal,
        reply: Option<Reply>,
        now: Timestamp,
    ) -> Self {
        Self {
            id,
            request: request.to_owned(),
            goal,
            started_at: now,
            reply,
            verdict: None,
            trust_from: Timestamp::UNIX_EPOCH,
            calls: Vec::new(),
            changes: 0,
            fields: Vec::new(),
            asked_by: String::new(),
            failures: 0,
            fruitless: 0,
            retries: Vec::new(),
        }
    }

    pub fn converge(&self) -> Option<&Converge> {
        if let Goal::Converge(converge) = &self.goal { Some(converge) } else { None }
    }

    pub fn converge_mut(&mut self) -> Option<&mut Converge> {
        if let Goal::Converge(converge) = &mut self.goal { Some(converge) } else { None }
    }

    pub fn mode(&self) -> Option<Mode> {
        self.converge().map(|converge| converge.mode)
    }

    pub fn answer_by(&self) -> Option<Timestamp> {
        if let Some(Reply::Stack { answer_by, .. }) = &self.reply { Some(*answer_by) } else { None }
    }

    pub fn next_deadline(&self) -> Timestamp {
        self.answer_by().unwrap_or(self.started_at + GIVE_UP_AFTER)
    }

    pub fn note_fields(&mut self, differences: &[Difference]) {
        for difference in differences {
            let field = shorten(&difference.path.to_string(), LONGEST_FIELD);
            if self.fields.len() < FIELDS_KEPT && !self.fields.contains(&field) {
                self.fields.push(field);
            }
        }
    }

    pub fn last_error(&self) -> Option<&String> {
        self.retries.last().map(|retry| &retry.error)
    }

    /// The function most likely to make its first call.
    pub fn first_worker(&self, exists: bool) -> Worker {
        match self.goal {
            Goal::Converge(_) if !exists => Worker::Create,
            Goal::Converge(_) | Goal::Act { .. } | Goal::Settle => Worker::Update,
            Goal::Remove(_) => Worker::Delete,
            Goal::Inspect => Worker::Poll,
        }
    }
}
