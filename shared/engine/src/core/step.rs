//! One step of an operation: a look goes in, and at most one changing call comes out.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Turn;
use super::decision::{Context, Decision, Look, Next, PlannedVerb, scope};
use super::verdict::Verdict;
use crate::journal::{Happening, Subject};
use crate::message::Hop;
use crate::ports::Sealed;
use crate::record::{CallInFlight, Code, Goal, Lane, Mode, Operation, Phase, Progress, Step};
use crate::{Applied, Failure, Mark, Observation, OperationId, Order, Path, State, Verb, Worker};

/// A call that has been recorded, and may now be made.
pub(crate) struct Intent {
    pub number: u64,
    pub recorded_at: Timestamp,
    pub subject: Subject,
    /// Its secrets are still references and placeholders.
    pub order: Order,
    pub secrets: Vec<Path>,
    pub literals: Option<Sealed>,
    /// The resource is not marked yet, so only a claim keeps other owners off it.
    pub needs_claim: bool,
}

impl Turn<'_> {
    pub fn advance(&mut self, step: u64, worker: Worker, look: &Look) -> Option<Intent> {
        let id = self.record.lane_at_step(step)?.id.clone();
        self.with_lane(&id, |turn, lane| turn.decide(lane, worker, look))?
    }

    /// Has a step taken again, if it is still the one that its lane is waiting for.
    pub fn repeat_step(&mut self, number: u64, worker: Worker) {
        self.with_lanes(
            |lane| lane.work.step().is_some_and(|step| step.number == number),
            |turn, lane| {
                if let Some(running) = lane.work.running().cloned() {
                    turn.carry_on(lane, running, worker, Duration::ZERO);
                }
            },
        );
    }

    /// Records how a call went, whichever operation is running by now.
    pub fn record_outcome(&mut self, intent: &Intent, applied: &Applied, first_look: Duration) {
        self.with_lane(&intent.order.id, |turn, lane| {
            let mut call = lane.call.take_if(|call| call.number == intent.number)?;
            let refusal =
                applied.as_ref().err().filter(|error| error.failure != Failure::Uncertain);
            if refusal.is_none() {
                call.advance(applied.clone().map_or(Progress::NoReply, Progress::Replied));
                lane.call = Some(call.clone());
            }
            let mut operation = lane.work.running()?.clone();
            let next = match applied {
                Ok(_) => Ok(first_look),
                Err(error) if operation.id == call.operation => {
                    operation.failures += u32::from(refusal.is_some());
                    operation.after_failed_call(&mut lane.configuration, &call, error, turn.now)
                }
                Err(_) => Ok(Duration::ZERO),
            };
            match next {
                Ok(delay) => turn.carry_on(lane, operation, Worker::Poll, delay),
                Err(verdict) => turn.fail(lane, operation, verdict),
            }
            Some(())
        });
    }

    /// An update that touches nothing in the cloud needs no look, so intake answers it.
    pub(super) fn assign_or_answer(&mut self, lane: &mut Lane, operation: Operation) {
        let is_idle = lane.work.operations().all(|other| other.goal == Goal::Inspect)
            && lane.call.is_none()
            && lane.restore_power.is_none();
        let changes_nothing = (operation.converge().zip(self.kinds.get(&lane.resource_type)))
            .is_some_and(|(goal, kind)| {
                (lane.is_certain() || goal.mode == Mode::Rollback)
                    && scope(kind, lane, goal, &Value::Null).paths().all(|path| kind.is_local(path))
            });
        // The update that is undone may have fetched it back from a move, and left the other mark on.
        let may_need_mark =
            operation.mode() == Some(Mode::Rollback) && lane.origin.former_mark.is_some();
        if is_idle && changes_nothing && !may_need_mark {
            self.dismiss(lane, &operation.request, &operation.id);
            self.succeed(lane, operation, Vec::new());
        } else {
            self.assign(lane, operation);
        }
    }

    fn decide(&mut self, lane: &mut Lane, worker: Worker, look: &Look) -> Option<Intent> {
        let mut operation = lane.work.running()?.clone();
        let kind = match self.kinds.find(&lane.resource_type) {
            Ok(kind) => kind,
            Err(problem) => {
                self.fail(lane, operation, Verdict::new(Code::Invalid, problem));
                return None;
            }
        };
        let before = lane.clone();
        let mark = self.mark_for(lane, &operation);
        let context =
            Context { kind, allowances: self.allowances, record: &self.record, mark: &mark, look };
        let mut decision = Decision::new(context, lane, &mut operation);
        let next = decision.next();
        let saw_busy = decision.saw_busy;
        self.effects.samples.extend(decision.sample);
        let looked = match &look.observation {
            Ok(_) => Happening::Looked { worker, status: lane.sighting.status.clone() },
            Err(error) => Happening::Trouble { error: format!("the read failed: {error}") },
        };
        self.note(self.record.subject(lane, &operation.id), looked);
        match next {
            Next::Call(planned) if planned.verb.worker() == worker => {
                return Some(self.record_intent(lane, operation, (look, mark), planned));
            }
            Next::Call(planned) => {
                self.carry_on(lane, operation, planned.verb.worker(), Duration::ZERO);
            }
            Next::Wait(delay) => {
                let delay = self.bounded(delay, before.work.next_deadline());
                if self.is_nothing_new((&before, lane), &operation, delay, saw_busy) {
                    *lane = before;
                    self.hop(lane, look, delay);
                } else {
                    self.keep_watch(lane, operation, delay, saw_busy);
                }
            }
            Next::Succeed(drift) => self.succeed(lane, operation, drift),
            Next::Fail(verdict) => self.fail(lane, operation, verdict),
            Next::Replace => self.replace(lane, operation),
        }
        None
    }

    /// Whether the look has found what the step's window expects, and the next falls inside it too.
    fn is_nothing_new(
        &self,
        (before, after): (&Lane, &Lane),
        operation: &Operation,
        delay: Duration,
        saw_busy: bool,
    ) -> bool {
        let window = before.work.step().and_then(|step| step.window);
        let fits = window.is_some_and(|one| one.busy == saw_busy && self.now + delay <= one.until);
        fits && !delay.is_zero() && before.work.running() == Some(operation) && {
            let mut after = after.clone();
            if let Some((call, earlier)) = after.call.as_mut().zip(before.call.as_ref()) {
                call.busy_at = earlier.busy_at;
            }
            after == *before
        }
    }

    /// A hint has no place in the chain of messages, so nothing follows it.
    fn hop(&mut self, lane: &Lane, look: &Look, delay: Duration) {
        if !look.is_hinted {
            let count = look.hop.map_or(0, |hop| hop.count) + 1;
            self.wake(lane, delay, Some(Hop { count, looked_at: look.at }));
        }
    }

    fn record_intent(
        &mut self,
        lane: &mut Lane,
        operation: Operation,
        (look, mark): (&Look, Mark),
        PlannedVerb { verb, spec, differences }: PlannedVerb,
    ) -> Intent {
        let seen =
            if let Ok(Observation::Present(seen)) = &look.observation { Some(seen) } else { None };
        let number = self.record.next_number();
        let goal = operation.converge();
        let intent = Intent {
            number,
            recorded_at: self.now,
            subject: self.record.subject(lane, &operation.id),
            secrets: goal.map_or(&lane.configuration.accepted, |goal| &goal.wanted).secrets.clone(),
            literals: goal.and_then(|goal| goal.literals.clone()).map(|sealed| sealed.content),
            needs_claim: lane.needs_claim(&operation),
            order: Order {
                id: lane.id.clone(),
                mark,
                request_id: request_id(&operation, &verb),
                now: self.now,
                verb: verb.clone(),
                spec,
                live: seen.map(|seen| seen.live.clone()),
                differences: differences.clone(),
                ever_ready: lane.sighting.ever_ready,
            },
        };
        lane.call = Some(CallInFlight {
            number,
            operation: operation.id.clone(),
            verb,
            differences: differences.into(),
            phase: Phase::Sending,
            sent_at: self.now,
            busy_at: None,
            corrective: seen.is_some_and(|seen| matches!(seen.state, State::Broken(_))),
        });
        // No message is sent for this step: if the worker dies, sweep sends one when the lease ends.
        let step = Step { number, worker: Worker::Poll, wake_at: self.now, window: None };
        lane.work.run(operation, step);
        intent
    }

    /// Moves the operation to the successor's lane. The predecessor stays until its own Delete.
    fn replace(&mut self, lane: &mut Lane, mut operation: Operation) {
        let refusal = match operation.converge() {
            Some(goal) if operation.reply.is_some() => self.retained_in_the_way(goal),
            // Nobody would learn the successor's id.
            _ => {
                Some(Verdict::new(Code::TimedOut, "a replacement was not begun after the deadline"))
            }
        };
        if let Some(verdict) = refusal {
            return self.fail(lane, operation, verdict);
        }
        if let Some(goal) = operation.converge_mut() {
            (goal.mode, goal.replaces) = (Mode::Create, Some(lane.id.clone()));
            goal.settled = Default::default();
        }
        self.release(lane);
        self.create_anew(&lane.resource_type, operation);
    }
}

impl Lane {
    pub(crate) fn needs_claim(&self, operation: &Operation) -> bool {
        operation.mode().is_some_and(Mode::may_create) && !self.is_certain()
    }
}

fn request_id(operation: &Operation, verb: &Verb) -> String {
    OperationId::request_id(&operation.id, &verb.name(), operation.changes, operation.failures)
}
