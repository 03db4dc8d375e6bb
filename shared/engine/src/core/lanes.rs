//! Puts operations on lanes, one at a time.

use std::time::Duration;

use super::verdict::Verdict;
use super::{Turn, Wakeup};
use crate::identity::scatter;
use crate::ports::MAX_DELAY;
use crate::record::{
    Code, Converge, Goal, Lane, Mode, Operation, Outcome, Removal, Retired, Standing, Step, Window,
};
use crate::timing::{POLL_WINDOW, between};
use crate::{OperationId, Verb, Worker};

const RETIRED_KEPT: usize = 8;
/// With drift checks off, how often a lane asks whether they still are.
const DRIFT_OFF_RECHECK: Duration = Duration::from_hours(24);
const CLEAN_UP_AGAIN: Duration = Duration::from_hours(1);

impl Turn<'_> {
    /// The one way to change a lane. It is out of the record meanwhile, and stays out if it is gone.
    pub(super) fn with_lane<T>(
        &mut self,
        id: &str,
        change: impl FnOnce(&mut Self, &mut Lane) -> T,
    ) -> Option<T> {
        let index = self.record.lanes.iter().position(|lane| lane.is(id))?;
        let mut lane = self.record.lanes.remove(index);
        let result = change(self, &mut lane);
        if lane.standing != Standing::Gone {
            self.add_lane(lane);
        }
        Some(result)
    }

    pub(super) fn with_lanes(
        &mut self,
        matching: impl Fn(&Lane) -> bool,
        mut change: impl FnMut(&mut Self, &mut Lane),
    ) {
        let chosen = self.record.lanes.iter().filter(|lane| matching(lane));
        for id in chosen.map(|lane| lane.id.clone()).collect::<Vec<_>>() {
            self.with_lane(&id, &mut change);
        }
    }

    pub(super) fn add_lane(&mut self, mut lane: Lane) {
        self.revive_id(&mut lane);
        let index = self.record.lanes.partition_point(|other| other.id < lane.id);
        self.record.lanes.insert(index, lane);
    }

    /// A read may still show the last resource that had this id.
    fn revive_id(&mut self, lane: &mut Lane) {
        if let Some(index) = self.record.retired.iter().position(|retired| lane.is(&retired.id)) {
            let quiet_at = self.record.retired.remove(index).quiet_at;
            lane.sighting.quiet_at = lane.sighting.quiet_at.max(quiet_at);
        }
    }

    /// Why a new resource cannot have the goal's id: what was retained is a stranger until adopted.
    pub(super) fn retained_in_the_way(&self, goal: &Converge) -> Option<Verdict> {
        let lane = self.record.lane(&goal.fresh_id).filter(|lane| lane.is_held())?;
        (!goal.wanted.policy().adopt).then(|| Verdict::left_from_earlier(&lane.id))
    }

    /// Starts an operation that is to make its own resource, once anything under its id has gone.
    pub(super) fn create_anew(&mut self, resource_type: &str, operation: Operation) {
        let Some(goal) = operation.converge() else { return };
        let id = goal.fresh_id.clone();
        let adopts = goal.wanted.policy().adopt;
        self.with_lane(&id, |turn, old| {
            if old.was_established() && adopts && (old.is_held() || old.work.running().is_none()) {
                turn.dismiss(old, &operation.request, &operation.id);
                turn.let_go(old, None);
            } else if !is_being_removed(old) {
                turn.discard(old, &operation.id, Removal::CleanUp);
            }
        });
        if self.record.lane(&id).is_none() {
            self.add_lane(fresh_lane((resource_type, &id), &operation.id, goal));
        }
        self.with_lane(&id, |turn, lane| {
            let must_wait = lane.work.running().is_some();
            turn.enqueue(lane, operation, must_wait);
        });
    }

    /// Makes this the lane's work, in place of what it was doing.
    pub(super) fn assign(&mut self, lane: &mut Lane, operation: Operation) {
        let must_wait = must_finish_first(lane, &operation);
        self.enqueue(lane, operation, must_wait);
    }

    fn enqueue(&mut self, lane: &mut Lane, operation: Operation, must_wait: bool) {
        if !must_wait {
            self.dismiss(lane, &operation.request, &operation.id);
            return self.start(lane, operation);
        }
        let (request, id) = (operation.request.clone(), operation.id.clone());
        if let Some(earlier) = lane.work.defer(operation) {
            self.supersede(lane, earlier, &request, &id);
        }
        // The waiting operation's deadline may come before the next look.
        if let Some(running) = lane.work.running().cloned() {
            self.carry_on(lane, running, Worker::Poll, Duration::ZERO);
        }
    }

    /// Ends all work on the lane, for the sake of a later request.
    pub(super) fn dismiss(&mut self, lane: &mut Lane, request: &str, by: &OperationId) {
        let (running, pending) = lane.work.stop();
        for operation in pending.into_iter().chain(running) {
            self.supersede(lane, operation, request, by);
        }
    }

    /// Removes a resource that nobody will ask to have removed.
    pub(super) fn discard(&mut self, lane: &mut Lane, cause: &OperationId, removal: Removal) {
        let operation = self.clean_up(lane, cause, removal);
        self.assign(lane, operation);
    }

    pub(super) fn clean_up(&self, lane: &Lane, cause: &OperationId, removal: Removal) -> Operation {
        self.own_operation(lane, cause, "Clean-up", Goal::Remove(lane.strongest(removal)))
    }

    /// Takes back the replacements of this resource that are under way. `finished` says how to
    /// remove one that is complete, or to leave it.
    pub(super) fn discard_successors(
        &mut self,
        of: &str,
        (request, cause): (&str, &OperationId),
        finished: impl Fn(&Lane) -> Option<Removal>,
    ) {
        let replaces_it = |goal: &Converge| goal.replaces.as_deref() == Some(of);
        self.with_lanes(
            |lane| lane.work.pending().and_then(Operation::converge).is_some_and(replaces_it),
            |turn, lane| {
                if let Some(waiting) = lane.work.take_pending() {
                    turn.supersede(lane, waiting, request, cause);
                }
            },
        );
        self.with_lanes(
            |lane| lane.origin.predecessor.as_deref() == Some(of) && !is_being_removed(lane),
            |turn, lane| {
                let removal =
                    if lane.was_established() { finished(lane) } else { Some(Removal::Undo) };
                if let Some(removal) = removal {
                    turn.dismiss(lane, request, cause);
                    turn.discard(lane, cause, removal);
                }
            },
        );
    }

    pub(super) fn forget_predecessor(&mut self, id: &str) {
        for lane in &mut self.record.lanes {
            lane.origin.predecessor.take_if(|predecessor| predecessor == id);
        }
    }

    pub(super) fn own_operation(
        &self,
        lane: &Lane,
        cause: &OperationId,
        request: &str,
        goal: Goal,
    ) -> Operation {
        let id = OperationId::new(&self.record.mark, &format!("{request} {} {cause}", lane.id));
        Operation::new(id, request, goal, None, self.now)
    }

    pub(super) fn start(&mut self, lane: &mut Lane, mut operation: Operation) {
        let is_as_found = lane.is_untouched() && lane.restore_power.is_none();
        if matches!(operation.goal, Goal::Remove(_)) && is_as_found {
            self.conclude(lane, &mut operation, Verdict::done());
            return self.retire(lane);
        }
        operation.trust_from = lane.sighting.quiet_at;
        let worker = operation.first_worker(!lane.is_untouched());
        self.carry_on(lane, operation, worker, Duration::ZERO);
    }

    /// The running operation has ended and the resource stays.
    pub(super) fn release(&mut self, lane: &mut Lane) {
        if let (_, Some(pending)) = lane.work.stop() {
            return self.start(lane, pending);
        }
        if lane.standing != Standing::Established {
            lane.revisit_at = Some(self.now + CLEAN_UP_AGAIN);
        } else if lane.revisit_at.is_none() && lane.is_certain() {
            let interval = self.drift_interval.unwrap_or(DRIFT_OFF_RECHECK);
            let spread = 0.9 + 0.2 * scatter(&[&lane.id, &self.record.counter.to_string()]);
            lane.revisit_at = Some(self.now + interval.mul_f64(spread));
        }
    }

    /// The resource is gone, or no longer this owner's. An operation that waited for that begins.
    pub(super) fn retire(&mut self, lane: &mut Lane) {
        self.forget_predecessor(&lane.id);
        let (_, mut pending) = lane.work.stop();
        if let Some(waiting) = &mut pending
            && let Some(goal) = waiting.converge().filter(|goal| goal.mode.may_create())
        {
            let mut fresh = fresh_lane((&lane.resource_type, &lane.id), &waiting.id, goal);
            fresh.sighting.quiet_at = lane.sighting.quiet_at;
            *lane = fresh;
            return self.start(lane, waiting.clone());
        }
        if let Some(waiting) = &mut pending {
            let verdict = match waiting.goal {
                Goal::Remove(_) => Verdict::done(),
                _ if lane.is_released => Verdict::released(&lane.id),
                _ => Verdict::new(Code::Lost, format!("{} has been deleted", lane.id)),
            };
            self.conclude(lane, waiting, verdict);
        }
        self.remember_release(lane);
        self.record.current.take_if(|current| lane.is(current));
        self.effects.released.push(lane.id.clone());
        self.let_go(lane, None);
    }

    /// Takes an idle lane out of the record.
    pub(super) fn let_go(&mut self, lane: &mut Lane, moved_to: Option<crate::Owner>) {
        let (id, quiet_at) = (lane.id.clone(), lane.sighting.quiet_at);
        self.remember_retired(Retired { id, quiet_at, moved_to });
        lane.undergo(Outcome::Removed);
    }

    pub(super) fn remember_retired(&mut self, retired: Retired) {
        let all = &mut self.record.retired;
        all.retain(|other| other.id != retired.id);
        all.push(retired);
        all.drain(..all.len().saturating_sub(RETIRED_KEPT));
    }

    /// Begins a new step, which makes every earlier message for the lane stale.
    pub(super) fn carry_on(
        &mut self,
        lane: &mut Lane,
        operation: Operation,
        worker: Worker,
        delay: Duration,
    ) {
        self.schedule(lane, operation, (worker, delay), None);
    }

    /// Begins a step whose looks write nothing for a while, if they find the cloud as `busy` says.
    pub(super) fn keep_watch(
        &mut self,
        lane: &mut Lane,
        operation: Operation,
        delay: Duration,
        busy: bool,
    ) {
        let window = (delay < POLL_WINDOW).then(|| Window { until: self.now + POLL_WINDOW, busy });
        self.schedule(lane, operation, (Worker::Poll, delay), window);
    }

    fn schedule(
        &mut self,
        lane: &mut Lane,
        operation: Operation,
        (worker, delay): (Worker, Duration),
        window: Option<Window>,
    ) {
        let deadlines = lane.work.pending().into_iter().chain([&operation]);
        let delay = self.bounded(delay, deadlines.map(Operation::next_deadline).min());
        let (number, wake_at) = (self.record.next_number(), self.now + delay);
        lane.work.run(operation, Step { number, worker, wake_at, window });
        self.wake(lane, delay, None);
    }

    /// In whole seconds that SQS can wait, and no later than the deadline.
    pub(super) fn bounded(&self, delay: Duration, deadline: Option<jiff::Timestamp>) -> Duration {
        let left = deadline.map_or(MAX_DELAY, |deadline| between(self.now, deadline));
        Duration::from_secs(delay.min(left).min(MAX_DELAY).as_secs_f64().ceil() as u64)
    }

    /// Sends the message for the lane's present step.
    pub(super) fn wake(&mut self, lane: &Lane, delay: Duration, hop: Option<crate::message::Hop>) {
        if let Some((running, step)) = lane.work.running().zip(lane.work.step()) {
            let (worker, operation) = (step.worker, running.id.clone());
            let step = Some(step.number);
            self.effects.wakeups.push(Wakeup { worker, operation, step, hop, delay });
        }
    }

    fn supersede(&mut self, lane: &mut Lane, mut old: Operation, request: &str, by: &OperationId) {
        // The newer operation does the same work, so only someone who is waiting needs telling.
        if old.reply.is_some() && old.mode() == Some(Mode::HandBack) {
            // The old logical id has come for it, which is all that was asked.
            self.conclude(lane, &mut old, Verdict::done());
        } else if old.reply.is_some() {
            let reason = format!("superseded by a later {request} (operation {by})");
            self.conclude(lane, &mut old, Verdict::new(Code::Superseded, reason));
        }
    }
}

impl Lane {
    /// A removal takes over what an earlier one was allowed.
    pub(super) fn strongest(&self, removal: Removal) -> Removal {
        let earlier = match self.standing {
            Standing::Tentative => Some(Removal::Undo),
            Standing::Unwanted(earlier) => Some(earlier),
            Standing::Promised | Standing::Established | Standing::Gone => self.removal(),
        };
        earlier.map_or(removal, |earlier| earlier.max(removal))
    }
}

pub(super) fn fresh_lane(place: (&str, &str), by: &OperationId, goal: &Converge) -> Lane {
    let mut lane = Lane::new(place, by, goal.asked_at, &goal.wanted);
    lane.origin.predecessor = goal.replaces.clone();
    lane
}

fn is_being_removed(lane: &Lane) -> bool {
    lane.work.running().is_some_and(|running| matches!(running.goal, Goal::Remove(_)))
}

fn must_finish_first(lane: &Lane, new: &Operation) -> bool {
    let Some(running) = lane.work.running() else { return false };
    let is_going =
        lane.call.as_ref().is_some_and(|call| matches!(call.verb, Verb::Delete | Verb::Unmark));
    match (&running.goal, &new.goal) {
        _ if lane.is_released => true,
        (Goal::Inspect, _) | (_, Goal::Remove(_)) => false,
        (_, Goal::Act { .. }) => true,
        (Goal::Remove(removal), _) => *removal != Removal::Requested || is_going,
        _ => lane.standing == Standing::Promised,
    }
}
