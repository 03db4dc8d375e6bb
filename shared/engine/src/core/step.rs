//! One step of an operation: a look goes in, and at most one changing call comes out.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Turn;
use super::decision::{Context, Decision, Look, Next, scope};
use crate::journal::{Happening, Subject};
use crate::ports::Sealed;
use crate::record::{Change, Existence, Goal, Lane, Operation, Phase};
use crate::timing::{CREATE_GRACE, LEASE, between};
use crate::{
    Applied, Difference, Effect, Failure, Observation, OperationId, Order, Path, State, Verb,
    Worker,
};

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
        let mut lane = self.take_lane(&id)?;
        let mut operation = lane.running.take()?;
        let kind = match self.kinds.find(&lane.resource_type) {
            Ok(kind) => kind,
            Err(problem) => {
                self.fail(lane, operation, problem.to_string());
                return None;
            }
        };
        let context = Context { kind, mark: &self.record.mark, look };
        let mut decision = Decision::new(context, &mut lane, &mut operation);
        let next = decision.next();
        self.effects.samples.extend(decision.sample);
        let looked = match &look.observation {
            Ok(_) => Happening::Looked { worker, status: lane.status.clone() },
            Err(error) => Happening::Trouble { error: format!("the read failed: {error}") },
        };
        self.note(self.record.subject(&lane, &operation.id), looked);
        match next {
            Next::Call(verb, spec, differences) if verb.worker() == worker => {
                return Some(self.record_intent(lane, operation, look, (verb, spec, differences)));
            }
            Next::Call(verb, ..) => self.carry_on(lane, operation, verb.worker(), Duration::ZERO),
            Next::Wait(delay) => self.carry_on(lane, operation, Worker::Poll, delay),
            Next::Succeed(drift) => self.succeed(lane, operation, drift),
            Next::Fail(reason) => self.fail(lane, operation, reason),
            Next::Replace => self.replace(lane, operation),
        }
        None
    }

    /// Has a step taken again, if it is still the one that its lane is waiting for.
    pub fn retake(&mut self, step: u64, worker: Worker) {
        let id = self.record.lane_at_step(step).map(|lane| lane.id.clone());
        if let Some(mut lane) = id.and_then(|id| self.take_lane(&id)) {
            self.schedule(&mut lane, worker, Duration::ZERO);
            self.put_lane(lane);
        }
    }

    /// Records how a call went, whichever operation is running by now.
    pub fn record_outcome(&mut self, intent: &Intent, applied: &Applied, first_look: Duration) {
        let Some(mut lane) = self.take_lane(&intent.order.id) else { return };
        let Some(mut change) = lane.change.take_if(|change| change.number == intent.number) else {
            return self.put_lane(lane);
        };
        let refusal = applied.as_ref().err().filter(|error| error.failure != Failure::Uncertain);
        if refusal.is_none() {
            change.phase = if applied.is_ok() { Phase::Accepted } else { Phase::Unsure };
            change.handle = applied.clone().ok().flatten();
            lane.change = Some(change.clone());
        }
        let Some(mut operation) = lane.running.take() else { return self.put_lane(lane) };
        let next = match applied {
            Ok(_) => {
                operation.retrying = None;
                Next::Wait(first_look)
            }
            Err(error) if operation.id == change.operation => {
                operation.failures += u32::from(refusal.is_some());
                operation.after_failed_call(&change, error, self.now)
            }
            Err(_) => Next::Wait(Duration::ZERO),
        };
        match next {
            Next::Fail(reason) => self.fail(lane, operation, reason),
            Next::Wait(delay) => self.carry_on(lane, operation, Worker::Poll, delay),
            Next::Call(..) | Next::Succeed(_) | Next::Replace => {
                self.carry_on(lane, operation, Worker::Poll, Duration::ZERO)
            }
        }
    }

    /// An update that touches nothing in the cloud needs no look, so intake answers it.
    pub(super) fn assign_or_answer(&mut self, lane: Lane, operation: Operation) {
        let is_idle =
            lane.operations().all(|other| other.goal == Goal::Inspect) && lane.change.is_none();
        let changes_nothing = operation
            .converge()
            .zip(self.kinds.get(&lane.resource_type))
            .is_some_and(|(goal, kind)| {
                let scope = scope(kind, &lane, goal, &Value::Null);
                let is_local = |path| matches!(kind.field(path), Some((_, Effect::Local)));
                !goal.from_scratch
                    && (lane.existence == Existence::Certain || goal.rollback)
                    && scope.fields.iter().chain(&scope.secrets).all(is_local)
            });
        if is_idle && changes_nothing {
            self.succeed(Lane { running: None, ..lane }, operation, Vec::new());
        } else {
            self.assign(lane, operation);
        }
    }

    fn carry_on(&mut self, mut lane: Lane, operation: Operation, worker: Worker, delay: Duration) {
        lane.running = Some(operation);
        self.schedule(&mut lane, worker, delay);
        self.put_lane(lane);
    }

    fn record_intent(
        &mut self,
        mut lane: Lane,
        operation: Operation,
        look: &Look,
        (verb, spec, differences): (Verb, Value, Vec<Difference>),
    ) -> Intent {
        let seen =
            if let Ok(Observation::Present(seen)) = &look.observation { Some(seen) } else { None };
        let number = self.record.next_number();
        let properties = operation.converge().map_or(&lane.accepted, |converge| &converge.wanted);
        let intent = Intent {
            number,
            recorded_at: self.now,
            subject: self.record.subject(&lane, &operation.id),
            secrets: properties.secrets.clone(),
            literals: operation
                .converge()
                .and_then(|converge| converge.literals.clone())
                .map(|sealed| sealed.content),
            needs_claim: lane.needs_claim(&operation),
            order: Order {
                id: lane.id.clone(),
                mark: self.record.mark.clone(),
                request_id: request_id(&operation, &verb),
                now: self.now,
                verb: verb.clone(),
                spec,
                live: seen.map(|seen| seen.live.clone()),
                differences: differences.clone(),
                ever_ready: lane.ever_ready,
            },
        };
        lane.change = Some(Change {
            number,
            operation: operation.id.clone(),
            verb,
            differences: differences.into(),
            phase: Phase::Sending,
            handle: None,
            sent_at: self.now,
            busy_at: None,
            corrective: seen.is_some_and(|seen| matches!(seen.state, State::Broken(_))),
        });
        // No message is sent for this step: if the worker dies, sweep sends one when the lease ends.
        (lane.running, lane.step, lane.worker, lane.wake_at) =
            (Some(operation), number, Worker::Poll, self.now);
        self.put_lane(lane);
        intent
    }

    /// Moves the operation to the successor's lane. The predecessor stays until its own Delete.
    fn replace(&mut self, lane: Lane, mut operation: Operation) {
        // Nobody would learn the successor's id.
        let (Goal::Converge(converge), Some(_)) = (&mut operation.goal, &operation.reply) else {
            return self.fail(
                lane,
                operation,
                "a replacement was not begun after the deadline".to_owned(),
            );
        };
        converge.from_scratch = true;
        let mut successor =
            self.lane_for(&lane.resource_type, &converge.fresh_id, &operation.id, &converge.wanted);
        if !successor.is_established() || self.record.owner.stack_name().is_none() {
            (successor.predecessor, successor.quoted) = (Some(lane.id.clone()), false);
        }
        successor.newest_request = lane.newest_request;
        self.release(Lane { update_failed: true, ..lane });
        self.assign(successor, operation);
    }
}

impl Lane {
    pub(crate) fn needs_claim(&self, operation: &Operation) -> bool {
        operation.converge().is_some_and(|converge| converge.from_scratch)
            && self.existence != Existence::Certain
    }

    /// Ends the call in flight, which may have taken effect.
    pub(super) fn close_change(&mut self) -> Option<Change> {
        let change = self.change.take()?;
        if matches!(change.verb, Verb::Create | Verb::Mark) && self.existence != Existence::Certain
        {
            self.existence =
                if change.was_accepted() { Existence::Certain } else { Existence::Possible };
            self.doubt_until = change.sent_at + CREATE_GRACE;
        }
        for Difference { path, wanted, actual, unreadable, .. } in change.differences.iter() {
            let is_first_set =
                path.get(&self.accepted.values).is_none() && !self.touched.contains_key(path);
            if let Some(actual) =
                actual.as_ref().filter(|_| is_first_set && !unreadable && wanted.is_some())
            {
                self.baselines.content.entry(path.clone()).or_insert_with(|| actual.clone());
            }
            // Only a list's value is needed later, and others can be long.
            self.touched
                .content
                .insert(path.clone(), wanted.clone().filter(Value::is_array).unwrap_or_default());
        }
        Some(change)
    }
}

impl Change {
    /// How much longer its worker may be making the call.
    pub(super) fn lease_left(&self, now: Timestamp) -> Duration {
        if self.phase == Phase::Sending {
            between(now, self.sent_at + LEASE)
        } else {
            Duration::ZERO
        }
    }
}

fn request_id(operation: &Operation, verb: &Verb) -> String {
    OperationId::request_id(&operation.id, &verb.name(), operation.changes, operation.failures)
}
