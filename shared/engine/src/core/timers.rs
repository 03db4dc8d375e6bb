//! What happens because time has passed: deadlines, lost messages and drift checks.

use std::time::Duration;

use super::Turn;
use super::verdict::Verdict;
use crate::journal::Happening;
use crate::record::{
    CallInFlight, Code, Converge, Goal, Lane, Mode, Operation, Outcome, Removal, Standing, Step,
    Work,
};
use crate::timing::{GIVE_UP_AFTER, LEASE};
use crate::{OnDeadline, OperationId};

impl Turn<'_> {
    /// Every turn starts with this, so whichever function is first past a deadline answers.
    pub fn enforce_deadlines(&mut self) {
        let now = self.now;
        let is_late = move |operation: &&Operation| operation.next_deadline() <= now;
        self.expire_unconfirmed();
        self.with_lanes(
            |lane| lane.work.operations().any(|operation| is_late(&operation)),
            |turn, lane| {
                if lane.work.pending().filter(is_late).is_some()
                    && let Some(mut pending) = lane.work.take_pending()
                {
                    let reason = format!("timed out behind an earlier operation on {}", lane.id);
                    // It undoes an update that never began either, so all is as it should be.
                    let is_rollback =
                        pending.mode() == Some(Mode::Rollback) && lane.is_being_made();
                    let code = if is_rollback { Code::Done } else { Code::TimedOut };
                    turn.conclude(lane, &mut pending, Verdict::new(code, reason));
                }
                if let Some(running) = lane.work.running().filter(is_late).cloned() {
                    turn.expire(lane, running);
                }
            },
        );
    }

    /// Sends the message of a stalled step again, and starts drift checks and clean-ups that are due.
    ///
    /// The step keeps its number. Only one copy of a message can advance it, and under a long
    /// backlog a new number would make every message stale before it was read.
    pub fn run_timers(&mut self) {
        let now = self.now;
        for index in 0..self.record.inbox.len() {
            let waiting = &mut self.record.inbox[index];
            if waiting.ask_at + LEASE <= now {
                waiting.ask_at = now;
                let operation = waiting.request.operation.clone();
                self.remind(&operation, Duration::ZERO);
            }
        }
        self.with_lanes(
            |_| true,
            |turn, lane| match &mut lane.work {
                Work::Busy { running, step, .. } if step.overdue_at() <= now => {
                    let id = running.id.clone();
                    *step = Step { wake_at: now, ..step.clone() };
                    turn.note(turn.record.subject(lane, &id), Happening::Revived);
                    turn.wake(lane, Duration::ZERO, None);
                }
                Work::Idle if lane.revisit_at.is_some_and(|due| due <= now) => turn.revisit(lane),
                Work::Busy { .. } | Work::Idle => {}
            },
        );
    }

    fn revisit(&mut self, lane: &mut Lane) {
        let cause = OperationId(self.now.to_string());
        lane.revisit_at = None;
        match lane.standing {
            Standing::Tentative | Standing::Unwanted(_) => {
                self.discard(lane, &cause, Removal::CleanUp);
            }
            Standing::Established if self.drift_interval.is_some() => {
                let check = self.own_operation(lane, &cause, "Drift check", Goal::Inspect);
                self.start(lane, check);
            }
            Standing::Promised | Standing::Established | Standing::Gone => self.release(lane),
        }
    }

    fn expire(&mut self, lane: &mut Lane, operation: Operation) {
        let progress = match operation.last_error() {
            Some(error) => format!("the last error was {error}"),
            None if lane.sighting.status.is_empty() => "it had not been looked at yet".to_owned(),
            None => format!("its status was {}", lane.sighting.status),
        };
        if operation.answer_by().is_none() {
            let reason =
                format!("gave up after {} hours; {progress}", GIVE_UP_AFTER.as_secs() / 3600);
            return self.fail(lane, operation, Verdict::new(Code::TimedOut, reason));
        }
        let is_create = operation.converge().is_some() && !lane.was_established();
        if is_create && may_answer_early(lane, &operation) && self.promise(lane, &operation) {
            let verdict = continuing(&progress);
            return self.answer_and_go_on(lane, operation, verdict);
        }
        let id = &lane.id;
        if is_create {
            let reason = format!(
                "{id} was not ready before ServiceTimeout, so it is being removed; {progress}"
            );
            return self.fail(lane, operation, Verdict::new(Code::TimedOut, reason));
        }
        let verdict = if may_answer_early(lane, &operation) {
            self.answer_early(lane, &operation, &progress)
        } else {
            let reason = format!(
                "{id} was not finished before ServiceTimeout, and work goes on; {progress}"
            );
            Verdict::new(Code::TimedOut, reason)
        };
        self.answer_and_go_on(lane, operation, verdict);
    }

    /// Lets a create go on past its SUCCESS, unless the stack could then delete a key, or the like,
    /// that only the predecessor's data depends on.
    fn promise(&self, lane: &mut Lane, operation: &Operation) -> bool {
        let predecessor = lane.origin.predecessor.as_ref().and_then(|id| self.record.lane(id));
        let parts = predecessor.zip(operation.converge()).zip(self.kinds.get(&lane.resource_type));
        let is_safe = parts.is_none_or(|((old, goal), kind)| {
            let changes =
                kind.changes(&old.configuration.accepted, &goal.wanted, &Default::default());
            let mut had = changes
                .fields
                .iter()
                .filter(|path| path.get(&old.configuration.accepted.values).is_some());
            !had.any(|path| kind.holds_up_data(path))
        });
        if is_safe {
            lane.undergo(Outcome::Promised);
        }
        is_safe
    }

    fn answer_and_go_on(&mut self, lane: &mut Lane, mut operation: Operation, verdict: Verdict) {
        self.conclude(lane, &mut operation, verdict);
        if let Some(running) = lane.work.operations_mut().next() {
            *running = operation;
        }
    }

    /// SUCCESS with the work going on, unless the stack could then delete what the data needs.
    fn answer_early(&mut self, lane: &mut Lane, operation: &Operation, progress: &str) -> Verdict {
        let why =
            format!("it was not finished before ServiceTimeout, and work goes on; {progress}");
        if let Some(goal) = operation.converge() {
            let unfinished = self.unfinished(lane, goal);
            let paths = unfinished.iter().map(|difference| &difference.path);
            if let Some(verdict) = self.data_at_risk(lane, paths, &why) {
                return verdict;
            }
            self.accept_unfinished(lane, goal);
            if goal.mode.undoes() {
                self.report_drift(lane, &operation.id, unfinished);
            }
        } else if lane.sighting.ever_ready && !lane.retains() {
            let kind = self.kinds.get(&lane.resource_type);
            let needed =
                kind.and_then(|kind| kind.data_dependency(&lane.configuration.accepted.values));
            let paths = needed.into_iter().chain(lane.configuration.touched.keys());
            if let Some(verdict) = self.data_at_risk(lane, paths, &why) {
                return verdict;
            }
        }
        continuing(progress)
    }

    /// Accepts properties that the resource does not have yet, without forgetting what is left to do.
    fn accept_unfinished(&mut self, lane: &mut Lane, goal: &Converge) {
        if let Some(kind) = self.kinds.get(&lane.resource_type) {
            let configuration = &mut lane.configuration;
            let scope = kind.changes(&configuration.accepted, &goal.wanted, &goal.changed_literals);
            let is_open = |path: &crate::Path| !goal.settled.contains(path) && !kind.is_local(path);
            for path in scope.fields.into_iter().filter(is_open) {
                let list =
                    path.get(&configuration.accepted.values).filter(|value| value.is_array());
                let list = list.cloned().unwrap_or_default();
                configuration.touched.content.entry(path).or_insert(list);
            }
            configuration.unset_secrets.content.extend(scope.secrets.into_iter().filter(is_open));
        }
        self.accept(lane, goal);
    }
}

fn continuing(progress: &str) -> Verdict {
    let reason =
        format!("still in progress at ServiceTimeout; its end will be an event; {progress}");
    Verdict::new(Code::Continuing, reason)
}

/// A stack must not be stuck for the sake of an undoing that goes on without it.
fn may_answer_early(lane: &Lane, operation: &Operation) -> bool {
    let properties = match &operation.goal {
        Goal::Converge(goal) if goal.mode.undoes() => return true,
        Goal::Remove(Removal::Undo) => return true,
        Goal::Converge(goal) => &goal.wanted,
        _ => &lane.configuration.accepted,
    };
    let is_progressing = operation.retries.iter().all(|retry| retry.reading)
        && (operation.changes > 0 || lane.call.as_ref().is_some_and(CallInFlight::was_accepted));
    let is_refused =
        matches!(operation.goal, Goal::Remove(removal) if lane.is_protected_from(removal));
    properties.policy().on_deadline == OnDeadline::Continue && is_progressing && !is_refused
}
