use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use longhaul_protocol::Outputs;
use longhaul_protocol::properties::Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Document, Operation};
use crate::{Difference, Handle, OperationId, Past, Power, Properties, Verb, Worker};

/// One cloud resource, and the work on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub resource_type: String,
    pub id: String,
    pub opened_by: OperationId,
    pub existence: Existence,
    pub identity: Option<String>,
    pub adopted: bool,
    pub ever_ready: bool,
    /// When its create succeeded. Until then nobody knows of it, and a failure removes it.
    pub established_at: Option<Timestamp>,
    /// The resource that this one replaces, for as long as the replacement can be rolled back.
    pub predecessor: Option<String>,
    /// Its clean-up has failed and nobody will ask for another, so sweep tries again.
    pub unwanted: bool,
    /// Whether CloudFormation has named it in a request.
    pub quoted: bool,
    pub newest_request: Timestamp,

    /// The properties of the last operation that succeeded, or that created it.
    pub accepted: Document<Properties>,
    pub replaced: Option<Replaced>,
    /// An update has failed since, so a return to the accepted properties is its rollback.
    pub update_failed: bool,
    /// Fields that a call may have changed since, and to what.
    pub touched: Document<BTreeMap<Path, Value>>,
    /// Secrets whose new value was asked for, but perhaps never set.
    pub unset_secrets: Document<BTreeSet<Path>>,
    /// The values that fields had before Longhaul first set them.
    pub baselines: Document<BTreeMap<Path, Value>>,
    pub outputs: Document<Outputs>,
    pub drift: Document<Vec<Difference>>,
    pub inspect_at: Option<Timestamp>,
    pub status: String,

    /// The call in flight. It outlives an operation that is superseded, and the next waits for it.
    pub change: Option<Change>,
    /// Until then a read may still show the resource as it was before the last change.
    pub quiet_at: Timestamp,
    /// Until then "not found" proves nothing.
    pub doubt_until: Timestamp,
    /// The power state to put back, after a call needed the other one.
    pub restore_power: Option<Power>,

    pub running: Option<Operation>,
    pub pending: Option<Operation>,
    pub step: u64,
    pub worker: Worker,
    pub wake_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Existence {
    /// No call that could have made or marked it has been sent.
    Never,
    Possible,
    Certain,
}

/// The properties that the accepted ones replaced, in case the stack rolls back to them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Replaced {
    pub fingerprint: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// The step that recorded it.
    pub number: u64,
    pub operation: OperationId,
    pub verb: Verb,
    pub differences: Document<Vec<Difference>>,
    pub phase: Phase,
    pub handle: Option<Handle>,
    pub sent_at: Timestamp,
    /// When the cloud last showed that it was working on it.
    pub busy_at: Option<Timestamp>,
    /// The resource was already broken, so being broken now does not mean that the call failed.
    pub corrective: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    /// A worker holds the lease and is making the call, unless it has died.
    Sending,
    Unsure,
    Accepted,
    /// The cloud's operation ended well.
    Finished,
}

impl Lane {
    pub fn new(
        resource_type: &str,
        id: &str,
        opened_by: &OperationId,
        accepted: Properties,
        at: Timestamp,
    ) -> Self {
        Self {
            resource_type: resource_type.to_owned(),
            id: id.to_owned(),
            opened_by: opened_by.clone(),
            existence: Existence::Never,
            identity: None,
            adopted: false,
            ever_ready: false,
            established_at: None,
            predecessor: None,
            unwanted: false,
            quoted: false,
            newest_request: at,
            accepted: accepted.into(),
            replaced: None,
            update_failed: false,
            touched: Document::default(),
            unset_secrets: Document::default(),
            baselines: Document::default(),
            outputs: Document::default(),
            drift: Document::default(),
            inspect_at: None,
            status: String::new(),
            change: None,
            quiet_at: Timestamp::UNIX_EPOCH,
            doubt_until: Timestamp::UNIX_EPOCH,
            restore_power: None,
            running: None,
            pending: None,
            step: 0,
            worker: Worker::Poll,
            wake_at: at,
        }
    }

    /// Azure's ids ignore case, and no cloud has two that differ only in it.
    pub fn is(&self, id: &str) -> bool {
        self.id.eq_ignore_ascii_case(id)
    }

    pub fn is_established(&self) -> bool {
        self.established_at.is_some()
    }

    /// Nothing that Longhaul did can have left anything in the cloud.
    pub fn is_untouched(&self) -> bool {
        self.existence == Existence::Never && self.change.is_none()
    }

    /// Whether a delete only removes the mark. A create that never succeeded is always undone.
    pub fn retains(&self) -> bool {
        if self.is_established() {
            self.accepted.policy().retains(self.adopted)
        } else {
            self.adopted
        }
    }

    pub fn is_protected(&self) -> bool {
        self.is_established() && !self.retains() && self.accepted.policy().deletion_protection
    }

    pub fn past(&self, rollback: bool) -> Past<'_> {
        let Self { accepted, touched, baselines, .. } = self;
        Past { accepted: &accepted.values, touched, baselines, rollback }
    }

    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.running.iter().chain(&self.pending)
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.operations().map(Operation::next_deadline).min()
    }
}

impl Change {
    pub fn was_accepted(&self) -> bool {
        matches!(self.phase, Phase::Accepted | Phase::Finished)
    }
}
