//! A wait has no lane. Its request stays in the inbox, and looks at another owner's record.

use std::time::Duration;

use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::{RequestType, Status};
use serde::Deserialize;

use super::{Confirmation, Direction};
use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::record::{Code, Goal, Hold, Receipt, Record, SealedRequest, Unconfirmed};
use crate::{OPERATION_ID, OperationId, Owner, Wait};

/// The work takes hours, and each look is a write.
const LOOK_EVERY: Duration = Duration::from_secs(15);

/// What the table says of the operation that a wait is for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Awaited {
    /// The record of the resource's last owner, read before the receipts.
    pub record: Option<Record>,
    pub verdict: Option<Receipt>,
    /// How the work ended that went on after the verdict.
    pub ending: Option<Receipt>,
}

impl SealedRequest {
    pub(crate) fn wait(&self) -> Option<Wait> {
        let is_wait =
            Wait::is_type(&self.resource_type) && self.request_type != RequestType::Delete;
        is_wait.then(|| Wait::deserialize(&self.properties.readable.values).ok()).flatten()
    }
}

impl Turn<'_> {
    pub(super) fn take_up_wait(
        &mut self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) {
        let is_earlier = |one: &mut Unconfirmed| {
            one.hold.is_some() && one.request.sent_at() <= request.sent_at()
        };
        for earlier in self.record.inbox.extract_if(.., is_earlier).collect::<Vec<_>>() {
            self.turn_down(&earlier.request, Verdict::superseded());
        }
        if request.request_type == RequestType::Update {
            self.record.newest.request = Some(request.sent_at());
            self.record.newest.update_status = confirmation.status_began;
        }
        match (&request.properties.fresh_id, request.request_type, confirmation.direction) {
            (_, RequestType::Delete, _) => self.turn_down(request, Verdict::done()),
            (Err(problems), ..) => self.turn_down(request, Verdict::new(Code::Invalid, problems)),
            (Ok(_), _, Direction::Rollback { .. }) => {
                self.look_at_awaited(request, Hold::UntilRead, 0)
            }
            (Ok(_), ..) => self.look_at_awaited(request, Hold::UntilEnded, 0),
        }
    }

    pub(super) fn look_at_awaited(&mut self, request: &SealedRequest, hold: Hold, tries: u32) {
        let ended = request.wait().zip(self.awaited.as_ref()).and_then(|(wait, awaited)| {
            let outputs = awaited.outputs(&wait, &self.record.owner);
            match hold {
                Hold::UntilRead => Some((Verdict::done(), outputs.unwrap_or_default())),
                Hold::UntilEnded => awaited.end(&wait, outputs),
            }
        });
        if let Some((verdict, outputs)) = ended {
            return self.answer_wait(request, verdict, outputs);
        }
        let delay = self.bounded(LOOK_EVERY, Some(request.answer_by()));
        self.remind(&request.operation, delay);
        self.record.inbox.push(Unconfirmed {
            request: request.clone(),
            tries: tries + 1,
            ask_at: self.now + delay,
            doubt: "the operation that it waits for is still running".into(),
            hold: Some(hold),
        });
    }

    /// It gives none of the resource's attributes, so nothing can take them from a wait that ran out.
    pub(super) fn pass_wait_on(&mut self, request: &SealedRequest) {
        let reason = "the operation is still running; the next wait takes over, if there is one";
        self.answer_wait(request, Verdict::new(Code::Continuing, reason), Outputs::new());
    }

    fn answer_wait(&mut self, request: &SealedRequest, verdict: Verdict, mut outputs: Outputs) {
        let Some(wait) = request.wait() else { return self.turn_down(request, verdict) };
        if verdict.code.status() == Status::Success {
            outputs.insert(OPERATION_ID.0.into(), wait.operation_id);
        }
        let mut operation = request.work(Goal::Settle, request.untouched_id());
        self.answer(self.about_request(request, wait.resource), &mut operation, verdict, outputs);
    }
}

impl Awaited {
    /// The resource's attributes, for its own stack or for one that knows the operation's id.
    fn outputs(&self, wait: &Wait, asker: &Owner) -> Option<Outputs> {
        let record = self.record.as_ref()?;
        let is_entitled = self.verdict.is_some() || record.owner.stack_id() == asker.stack_id();
        let lane = record.lane(&wait.resource).filter(|_| is_entitled)?;
        Some(lane.sighting.outputs.content.clone())
    }

    /// `None` while the operation runs.
    fn end(&self, wait: &Wait, outputs: Option<Outputs>) -> Option<(Verdict, Outputs)> {
        let Wait { resource, operation_id } = wait;
        let id = OperationId(operation_id.clone());
        let lane = self.record.as_ref().and_then(|record| record.lane(resource));
        if lane.is_some_and(|lane| lane.work.operations().any(|operation| operation.id == id)) {
            return None;
        }
        let last = self.ending.as_ref().or(self.verdict.as_ref());
        let (code, reason) = match (last, outputs) {
            (Some(last), _) if last.status == Status::Failed => (last.code, last.reason.clone()),
            (Some(last), _) if last.code == Code::Continuing => {
                (Code::Superseded, format!("a later request for {resource} took its place"))
            }
            // Receipts are kept for a week, and the resource outlives them.
            (_, Some(outputs))
                if lane.is_some_and(|lane| lane.is_held() && !lane.is_being_made()) =>
            {
                return Some((Verdict::done(), outputs));
            }
            _ => (Code::Lost, format!("Longhaul has no resource {resource} with that operation")),
        };
        let reason = format!("operation {operation_id} did not succeed: {reason}");
        Some((Verdict::new(code, reason), Outputs::new()))
    }
}
