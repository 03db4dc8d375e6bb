//! Responses and events: stored first, then delivered until they are accepted.

use std::time::Duration;

use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::eventbridge::{DetailType, OutboundEvent};
use longhaul_protocol::shorten;
use serde_json::{Value, json};

use super::Turn;
use crate::journal::{Happening, Subject};
use crate::ports::{PortError, Sealed};
use crate::record::{Content, Lane, Notice, Receipt};
use crate::{Difference, OperationId, Owner};

/// Short, because delivering twice is harmless and a deadline may be near.
const DELIVERY_LEASE: Duration = Duration::from_secs(15);
/// Keeps the write that clears them within one transaction.
const DELIVERIES_AT_ONCE: usize = 20;
const URL_LIFETIME: Duration = Duration::from_hours(2);
const EVENT_LIFETIME: Duration = Duration::from_hours(24);
const DRIFT_FIELDS_REPORTED: usize = 50;
const LONGEST_DRIFT_VALUE: usize = 1000;

pub(crate) struct Delivery {
    pub number: u64,
    pub result: Result<(), PortError>,
}

impl Turn<'_> {
    /// The notices to deliver now, which nobody else will for a while.
    pub fn lease_notices(&mut self) -> Vec<Notice> {
        let due = self
            .record
            .outbox
            .iter_mut()
            .filter(|notice| notice.due_at <= self.now)
            .take(DELIVERIES_AT_ONCE);
        let lease = |notice: &mut Notice| {
            (notice.due_at, notice.attempts) = (self.now + DELIVERY_LEASE, notice.attempts + 1);
            notice.clone()
        };
        due.map(lease).collect()
    }

    /// Ends the lease on an operation's notices, whose worker may have died with a deadline near.
    pub fn hasten_notices(&mut self, operation: &OperationId) {
        for notice in self.record.outbox.iter_mut().filter(|one| one.operation == *operation) {
            notice.due_at = notice.due_at.min(self.now);
        }
    }

    pub fn settle_delivery(&mut self, delivery: &Delivery) {
        let Some(index) =
            self.record.outbox.iter().position(|notice| notice.number == delivery.number)
        else {
            return;
        };
        let mut notice = self.record.outbox.remove(index);
        let Err(error) = &delivery.result else {
            if let Some(receipt) = &notice.verdict {
                let (subject, answered) = receipt.delivered(self.record.owner.name(), self.now);
                self.note(subject, answered);
            }
            return;
        };
        let (what, keep_trying) = match (&notice.content.content, error) {
            // The URL has expired or is malformed, and nothing on this side can mend that.
            (Content::Response { .. }, PortError::Refused(_)) => ("response", false),
            (Content::Response { .. }, _) => {
                ("response", self.now < notice.created_at + URL_LIFETIME)
            }
            (Content::Event(_), _) => ("event", self.now < notice.created_at + EVENT_LIFETIME),
        };
        let error = format!("the {what} was not delivered: {error}");
        let subject = notice.subject(self.record.about(&notice.operation));
        if !keep_trying {
            return self.note(subject, Happening::Abandoned { reason: error });
        }
        self.note(subject, Happening::Trouble { error });
        let delay = Duration::from_secs(u64::from(notice.attempts).min(300));
        notice.due_at = self.now + delay;
        self.remind(&notice.operation, delay);
        self.record.outbox.insert(index, notice);
    }

    /// Sends a verdict to this URL, and no longer to an older one. `first` is the verdict for the
    /// log, unless this is a repeat.
    pub(super) fn respond(&mut self, receipt: &Receipt, url: Sealed, first: Option<Receipt>) {
        let Some(body) = receipt.response_body(&self.record.owner) else { return };
        let older = self.record.outbox.iter().position(|notice| {
            notice.operation == receipt.operation
                && matches!(notice.content.content, Content::Response { .. })
        });
        let undelivered = older.and_then(|index| self.record.outbox.remove(index).verdict);
        let verdict = first.or(undelivered.map(|verdict| verdict.content));
        self.post(&receipt.operation, Content::Response { url, body }, verdict);
    }

    pub(super) fn post(
        &mut self,
        operation: &OperationId,
        content: Content,
        verdict: Option<Receipt>,
    ) {
        let (number, now) = (self.record.next_number(), self.now);
        let operation = operation.clone();
        self.record.outbox.push(Notice {
            number,
            operation,
            content: content.into(),
            verdict: verdict.map(Into::into),
            created_at: now,
            due_at: now,
            attempts: 0,
        });
    }

    /// Publishes an event if the drift is not what was last reported.
    pub(super) fn report_drift(
        &mut self,
        lane: &mut Lane,
        operation: &OperationId,
        drift: Vec<Difference>,
    ) {
        let Some(kind) = self.kinds.get(&lane.resource_type) else { return };
        let shown = |difference| abridged(kind.without_confidential(difference));
        let drift: Vec<_> = drift.into_iter().take(DRIFT_FIELDS_REPORTED).map(shown).collect();
        if *lane.sighting.drift == drift {
            return;
        }
        let field = |one: &Difference| json!({ "Field": one.path.to_string(), "Wanted": one.wanted, "Actual": one.actual });
        let mut detail = detail_about(Some(&self.record.owner), &lane.resource_type, &lane.id);
        detail["Differences"] = drift.iter().map(field).collect();
        let detail_type =
            if drift.is_empty() { DetailType::DriftCleared } else { DetailType::DriftDetected };
        self.post(operation, Content::Event(OutboundEvent { detail_type, detail }), None);
        let fields = drift.iter().map(|difference| difference.path.to_string()).collect();
        self.note(self.record.subject(lane, operation), Happening::Drift { fields });
        lane.sighting.drift = drift.into();
    }
}

impl Notice {
    /// It may outlive its lane, and so has to say itself which resource it is about.
    fn subject(&self, known: Subject) -> Subject {
        let (resource_type, physical_id) = match (&self.verdict, &self.content.content) {
            (Some(verdict), _) => (verdict.resource_type.clone(), verdict.physical_id.clone()),
            (None, Content::Event(event)) => {
                let text = |name: &str| event.detail[name].as_str().unwrap_or_default().to_owned();
                (text("Type"), text("PhysicalResourceId"))
            }
            (None, Content::Response { .. }) => return known,
        };
        Subject { resource_type, physical_id, ..known }
    }
}

pub(crate) fn outcome_event(owner: Option<&Owner>, receipt: &Receipt) -> OutboundEvent {
    let mut detail = detail_about(owner, &receipt.resource_type, &receipt.physical_id);
    let texts = [
        ("OperationId", &receipt.operation.0),
        ("Request", &receipt.request),
        ("RequestId", &receipt.request_id),
        ("AskedBy", &receipt.asked_by),
        ("Reason", &receipt.reason),
    ];
    set_texts(&mut detail, texts.map(|(name, text)| (name, text.as_str())));
    detail["Code"] = json!(receipt.code);
    if !receipt.fields.is_empty() {
        detail["Fields"] = json!(receipt.fields);
    }
    if !receipt.outputs.is_empty() {
        detail["Outputs"] = json!(receipt.outputs);
    }
    let detail_type = match receipt.status {
        Status::Success => DetailType::OperationSucceeded,
        Status::Failed => DetailType::OperationFailed,
    };
    OutboundEvent { detail_type, detail }
}

fn detail_about(owner: Option<&Owner>, resource_type: &str, physical_id: &str) -> Value {
    let mut detail = match owner {
        Some(Owner::Stack { stack_id, logical_id }) => {
            json!({ "StackId": stack_id, "LogicalResourceId": logical_id })
        }
        Some(Owner::Events { key }) => json!({ "Key": key }),
        None => json!({}),
    };
    set_texts(&mut detail, [("Type", resource_type), ("PhysicalResourceId", physical_id)]);
    detail
}

fn set_texts<'a>(detail: &mut Value, texts: impl IntoIterator<Item = (&'a str, &'a str)>) {
    for (name, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
        detail[name] = text.into();
    }
}

// A list or a policy can be larger than an event may be.
fn abridged(difference: Difference) -> Difference {
    let abridge = |value: Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if text.len() > LONGEST_DRIFT_VALUE {
            shorten(&text, LONGEST_DRIFT_VALUE).into()
        } else {
            value
        }
    };
    let (wanted, actual) = (difference.wanted.map(abridge), difference.actual.map(abridge));
    Difference { wanted, actual, ..difference }
}
