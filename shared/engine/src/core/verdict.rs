//! How each request gets its one verdict.

use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::{Outputs, shorten};

use super::Turn;
use super::outbox::outcome_event;
use crate::journal::{Happening, Subject};
use crate::record::{Code, Content, Goal, Lane, Mode, Operation, Receipt, Reply};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Verdict {
    pub code: Code,
    pub reason: String,
}

impl Verdict {
    pub fn new(code: Code, reason: impl ToString) -> Self {
        Self { code, reason: reason.to_string() }
    }

    pub fn done() -> Self {
        Self::new(Code::Done, "")
    }

    pub fn superseded() -> Self {
        Self::new(Code::Superseded, "a later request has superseded this one")
    }

    pub fn protected(id: &str) -> Self {
        let reason = format!("{id} has DeletionProtection; turn that off in an update first");
        Self::new(Code::Protected, reason)
    }

    pub fn left_from_earlier(id: &str) -> Self {
        let reason = format!(
            "{id} is left from an earlier resource of this owner; choose another name, or set Adopt \
             to take it back"
        );
        Self::new(Code::Conflict, reason)
    }
}

impl Turn<'_> {
    /// Gives the verdict. If it has been given, this tells how the work that went on has ended.
    pub(super) fn conclude(&mut self, lane: &Lane, operation: &mut Operation, verdict: Verdict) {
        let has_outputs = verdict.code.status() == Status::Success && !is_delete(operation);
        let mut outputs =
            if has_outputs { lane.sighting.outputs.content.clone() } else { Outputs::new() };
        if has_outputs && operation.converge().is_some() {
            outputs.insert(crate::OPERATION_ID.0.into(), operation.id.to_string());
        }
        self.answer(self.record.subject(lane, &operation.id), operation, verdict, outputs);
    }

    pub(super) fn answer(
        &mut self,
        subject: Subject,
        operation: &mut Operation,
        Verdict { code, reason }: Verdict,
        outputs: Outputs,
    ) {
        let status = code.status();
        let mut receipt = Receipt {
            operation: operation.id.clone(),
            request: operation.request.clone(),
            request_id: String::new(),
            resource_type: subject.resource_type.clone(),
            physical_id: subject.physical_id.clone(),
            status,
            code,
            is_ending: operation.verdict.is_some(),
            reason: shorten(&reason, Receipt::LONGEST_REASON),
            outputs,
            calls: operation.calls.clone(),
            fields: operation.fields.clone(),
            asked_by: operation.asked_by.clone(),
            received_at: operation.started_at,
            answered_at: self.now,
        };
        let mut announced = None;
        match operation.reply.take() {
            Some(Reply::Stack { request_id, url, id_if_failed, .. }) => {
                receipt.request_id = request_id;
                if status == Status::Failed || is_delete(operation) {
                    receipt.physical_id = id_if_failed;
                }
                self.respond(&receipt, url.content, Some(receipt.summary()));
            }
            Some(Reply::Event { event_id }) => {
                receipt.request_id = event_id;
                announced = Some(receipt.summary());
            }
            None if operation.goal == Goal::Inspect => {
                if status == Status::Failed {
                    let error = format!("the drift check failed: {reason}");
                    self.note(subject, Happening::Trouble { error });
                }
                return;
            }
            None if status == Status::Failed => {
                self.note(subject, Happening::Abandoned { reason: receipt.reason.clone() });
            }
            None if operation.calls.is_empty() && operation.verdict.is_none() => return,
            None => {}
        }
        let event = outcome_event(Some(&self.record.owner), &receipt);
        self.post(&operation.id, Content::Event(event), announced);
        operation.verdict.get_or_insert(status);
        self.effects.receipts.push(receipt);
    }
}

fn is_delete(operation: &Operation) -> bool {
    matches!(operation.goal, Goal::Remove(_)) || operation.mode() == Some(Mode::HandBack)
}

impl Receipt {
    fn summary(&self) -> Self {
        Self { outputs: Outputs::new(), calls: Vec::new(), fields: Vec::new(), ..self.clone() }
    }

    /// The log's entry for its delivery at this time.
    pub(crate) fn delivered(&self, name: &str, at: jiff::Timestamp) -> (Subject, Happening) {
        let Self { operation, resource_type, physical_id, request, status, code, reason, .. } =
            self.clone();
        let took = crate::timing::between(self.received_at, at);
        (
            Subject { operation, resource_type, name: name.to_owned(), physical_id },
            Happening::Answered { request, status, code, reason, took },
        )
    }
}
