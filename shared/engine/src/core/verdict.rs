//! How operations end, and how each request gets its one verdict.

use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::{Outputs, shorten};

use super::Turn;
use super::outbox::outcome_event;
use crate::journal::{Happening, Subject};
use crate::record::{Content, Converge, Goal, Lane, Operation, Receipt, Replaced, Reply};
use crate::{Difference, Owner};

pub(super) struct Verdict {
    pub status: Status,
    pub reason: String,
    pub outputs: Outputs,
}

impl Verdict {
    pub fn success() -> Self {
        Self { status: Status::Success, reason: String::new(), outputs: Outputs::new() }
    }

    pub fn failure(reason: impl ToString) -> Self {
        Self { status: Status::Failed, reason: reason.to_string(), outputs: Outputs::new() }
    }
}

impl Turn<'_> {
    pub(super) fn succeed(
        &mut self,
        mut lane: Lane,
        mut operation: Operation,
        left_over: Vec<Difference>,
    ) {
        let mut verdict = Verdict::success();
        match &operation.goal {
            Goal::Converge(converge) => {
                let left_alone = drift_left_alone(&lane, converge);
                // After FAILED the stack still holds the old properties, unless this was its rollback.
                if operation.verdict != Some(Status::Failed) || converge.rollback {
                    self.accept(&mut lane, converge);
                    (lane.touched, lane.unset_secrets) = Default::default();
                    lane.baselines
                        .content
                        .retain(|path, _| path.get(&converge.wanted.values).is_some());
                }
                if let Some(excuse) = &converge.excuse {
                    verdict.reason = format!("rolled back except for what is now drift: {excuse}");
                    self.report_drift(&mut lane, &operation.id, left_over);
                } else if !lane.drift.is_empty() {
                    if !left_alone.is_empty() && !converge.from_scratch {
                        let fields: Vec<_> =
                            left_alone.iter().map(|one| one.path.to_string()).collect();
                        verdict.reason = format!("drift remains in {}", fields.join(", "));
                    }
                    self.report_drift(&mut lane, &operation.id, left_alone);
                    lane.inspect_at = Some(lane.quiet_at.max(self.now));
                }
                verdict.outputs = lane.outputs.content.clone();
            }
            Goal::Remove { .. } => {
                self.conclude(&mut lane, &mut operation, verdict);
                return self.retire(lane);
            }
            Goal::Inspect => self.report_drift(&mut lane, &operation.id, left_over),
            Goal::Act { .. } | Goal::Settle => verdict.outputs = lane.outputs.content.clone(),
        }
        self.conclude(&mut lane, &mut operation, verdict);
        if matches!(
            (&self.record.owner, &operation.goal),
            (Owner::Events { .. }, Goal::Converge(_))
        ) {
            self.take_over(&mut lane, &operation);
        }
        self.release(lane);
    }

    pub(super) fn fail(&mut self, mut lane: Lane, mut operation: Operation, reason: String) {
        let is_unasked = operation.reply.is_none() && operation.verdict.is_none();
        lane.unwanted |= match operation.goal {
            Goal::Remove { .. } => is_unasked || !lane.is_established(),
            _ => false,
        };
        self.conclude(&mut lane, &mut operation, Verdict::failure(reason));
        // Whoever comes next looks at the resource itself, in case it is the handle that is at fault.
        if let Some(change) = &mut lane.change {
            change.handle = None;
        }
        match operation.goal {
            Goal::Converge(_) if !lane.is_established() => {
                let cleanup = self.clean_up(&lane, &operation.id, true);
                self.start(lane, cleanup);
            }
            Goal::Settle => {
                lane.restore_power = None;
                self.release(lane);
            }
            _ if lane.restore_power.is_some() && lane.pending.is_none() => {
                let settle =
                    self.own_operation(&lane, &operation.id, "Restore power", Goal::Settle);
                self.start(lane, settle);
            }
            _ => self.release(lane),
        }
    }

    /// From here on these are the resource's properties, and its policy.
    pub(super) fn accept(&mut self, lane: &mut Lane, converge: &Converge) {
        if lane.is_established() && lane.accepted != converge.wanted {
            lane.replaced = (!converge.rollback)
                .then(|| Replaced { fingerprint: lane.accepted.fingerprint(), at: self.now });
        }
        lane.accepted = converge.wanted.clone();
        lane.established_at.get_or_insert(self.now);
        lane.update_failed = false;
    }

    /// Gives the verdict. If it has been given, this tells how the work that went on has ended.
    pub(super) fn conclude(
        &mut self,
        lane: &mut Lane,
        operation: &mut Operation,
        verdict: Verdict,
    ) {
        if verdict.status == Status::Failed
            && operation.reply.is_some()
            && operation.converge().is_some()
        {
            lane.update_failed = true;
        }
        let subject = self.record.subject(lane, &operation.id);
        self.answer(subject, operation, verdict);
    }

    pub(super) fn answer(&mut self, subject: Subject, operation: &mut Operation, verdict: Verdict) {
        let Verdict { status, reason, outputs } = verdict;
        let mut receipt = Receipt {
            operation: operation.id.clone(),
            request: operation.request.clone(),
            request_id: String::new(),
            resource_type: subject.resource_type.clone(),
            physical_id: subject.physical_id.clone(),
            status,
            reason: shorten(&reason, Receipt::LONGEST_REASON),
            outputs,
            calls: operation.calls.clone(),
            received_at: operation.started_at,
            answered_at: self.now,
        };
        match operation.reply.take() {
            Some(Reply::Stack { request_id, url, id_if_failed, .. }) => {
                receipt.request_id = request_id;
                if status == Status::Failed || matches!(operation.goal, Goal::Remove { .. }) {
                    receipt.physical_id = id_if_failed;
                }
                self.respond(&receipt, url.content);
            }
            Some(Reply::Event { event_id }) => receipt.request_id = event_id,
            None if operation.goal == Goal::Inspect => {
                if status == Status::Failed {
                    self.note(
                        subject,
                        Happening::Trouble { error: format!("the drift check failed: {reason}") },
                    );
                }
                return;
            }
            None if status == Status::Failed => {
                self.note(subject.clone(), Happening::Abandoned { reason: receipt.reason.clone() });
            }
            None if operation.calls.is_empty() && operation.verdict.is_none() => return,
            None => {}
        }
        self.post(&operation.id, Content::Event(outcome_event(Some(&self.record.owner), &receipt)));
        if operation.verdict.is_none() {
            operation.verdict = Some(status);
            if !receipt.request_id.is_empty() {
                self.note(
                    Subject { physical_id: receipt.physical_id.clone(), ..subject },
                    receipt.happening(),
                );
            }
            self.effects.receipts.push(receipt);
        }
    }

    /// No stack will send a Delete for what an event has replaced.
    fn take_over(&mut self, lane: &mut Lane, operation: &Operation) {
        self.record.current = Some(lane.id.clone());
        if let Some(predecessor) = lane.predecessor.take().and_then(|id| self.take_lane(&id)) {
            let removal = self.clean_up(&predecessor, &operation.id, false);
            self.assign(predecessor, removal);
        }
    }
}

/// The known drift in fields that this operation has had nothing to do with.
fn drift_left_alone(lane: &Lane, converge: &Converge) -> Vec<Difference> {
    let is_left_alone = |Difference { path, .. }: &&Difference| {
        !converge.settled.contains(path)
            && path.get(&lane.accepted.values) == path.get(&converge.wanted.values)
    };
    lane.drift.iter().filter(is_left_alone).cloned().collect()
}

impl Receipt {
    pub(crate) fn happening(&self) -> Happening {
        Happening::Answered {
            request: self.request.clone(),
            status: self.status,
            reason: self.reason.clone(),
            took: crate::timing::between(self.received_at, self.answered_at),
        }
    }
}
