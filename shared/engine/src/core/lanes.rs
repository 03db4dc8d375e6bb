//! Puts operations on lanes, one at a time. A lane is taken out of the record while it is worked on.

use std::time::Duration;

use super::verdict::Verdict;
use super::{Turn, Wakeup};
use crate::identity::scatter;
use crate::ports::MAX_DELAY;
use crate::record::{Existence, Goal, Lane, Operation, Retired};
use crate::timing::between;
use crate::{OperationId, Properties, Verb, Worker};

const CLEAN_UP: &str = "Clean-up";
const RETIRED_KEPT: usize = 8;
/// With drift checks off, how often a lane asks whether they still are.
const DRIFT_OFF_RECHECK: Duration = Duration::from_hours(24);
const CLEAN_UP_AGAIN: Duration = Duration::from_hours(1);

impl Turn<'_> {
    pub(super) fn take_lane(&mut self, id: &str) -> Option<Lane> {
        let index = self.record.lanes.iter().position(|lane| lane.is(id))?;
        Some(self.record.lanes.remove(index))
    }

    /// Sorted, so that taking a lane out and putting it back is not a change.
    pub(super) fn put_lane(&mut self, lane: Lane) {
        let index = self.record.lanes.partition_point(|other| other.id < lane.id);
        self.record.lanes.insert(index, lane);
    }

    pub(super) fn lane_ids(&self, matching: impl Fn(&Lane) -> bool) -> Vec<String> {
        self.record.lanes.iter().filter(|lane| matching(lane)).map(|lane| lane.id.clone()).collect()
    }

    /// The lane of this id, or a new one for the operation to create it in.
    pub(super) fn lane_for(
        &mut self,
        resource_type: &str,
        id: &str,
        by: &OperationId,
        wanted: &Properties,
    ) -> Lane {
        self.take_lane(id).unwrap_or_else(|| {
            let mut lane = Lane::new(resource_type, id, by, wanted.clone(), self.now);
            if let Some(index) = self.record.retired.iter().position(|retired| lane.is(&retired.id))
            {
                lane.quiet_at = self.record.retired.remove(index).quiet_at;
            }
            lane
        })
    }

    /// Makes this the lane's work, in place of what it was doing, and puts the lane back.
    pub(super) fn assign(&mut self, mut lane: Lane, operation: Operation) {
        if let Some(pending) = lane.pending.take() {
            self.supersede(&mut lane, pending, &operation);
        }
        if must_finish_first(&lane, &operation) {
            lane.pending = Some(operation);
            // The waiting operation's deadline may come before the next look.
            self.schedule(&mut lane, Worker::Poll, Duration::ZERO);
            return self.put_lane(lane);
        }
        if let Some(running) = lane.running.take() {
            self.supersede(&mut lane, running, &operation);
        }
        self.start(lane, operation);
    }

    /// Removes a resource that nobody will ask to have removed.
    pub(super) fn discard(&mut self, lane: Lane, cause: &OperationId) {
        let operation = self.clean_up(&lane, cause, true);
        self.assign(lane, operation);
    }

    pub(super) fn clean_up(&self, lane: &Lane, cause: &OperationId, undoing: bool) -> Operation {
        self.own_operation(lane, cause, CLEAN_UP, Goal::Remove { undoing })
    }

    /// Takes back the replacements of this resource that their owner has not taken up.
    pub(super) fn discard_successors(
        &mut self,
        of: &str,
        cause: &OperationId,
        even_answered: bool,
    ) {
        let is_unwanted = |lane: &Lane| {
            lane.predecessor.as_deref() == Some(of)
                && !lane.quoted
                && (even_answered || !lane.is_established())
                && !is_removing(lane)
        };
        for id in self.lane_ids(is_unwanted) {
            if let Some(lane) = self.take_lane(&id) {
                self.discard(lane, cause);
            }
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

    pub(super) fn start(&mut self, mut lane: Lane, mut operation: Operation) {
        lane.unwanted &= operation.converge().is_none();
        let is_as_found = lane.is_untouched() && lane.restore_power.is_none();
        if matches!(operation.goal, Goal::Remove { .. }) && is_as_found {
            self.conclude(&mut lane, &mut operation, Verdict::success());
            return self.retire(lane);
        }
        operation.trust_from = lane.quiet_at;
        let worker = operation.first_worker(!lane.is_untouched());
        lane.running = Some(operation);
        self.schedule(&mut lane, worker, Duration::ZERO);
        self.put_lane(lane);
    }

    /// The running operation has ended and the resource stays.
    pub(super) fn release(&mut self, mut lane: Lane) {
        if let Some(pending) = lane.pending.take() {
            return self.start(lane, pending);
        }
        if lane.unwanted {
            lane.inspect_at = Some(self.now + CLEAN_UP_AGAIN);
        } else if lane.inspect_at.is_none() && lane.existence == Existence::Certain {
            let interval = self.drift_interval.unwrap_or(DRIFT_OFF_RECHECK);
            let spread = 0.9 + 0.2 * scatter(&[&lane.id, &self.record.counter.to_string()]);
            lane.inspect_at = Some(self.now + interval.mul_f64(spread));
        }
        self.put_lane(lane);
    }

    /// The resource is gone, or no longer this owner's.
    pub(super) fn retire(&mut self, mut lane: Lane) {
        self.remember_retired(Retired { id: lane.id.clone(), quiet_at: lane.quiet_at });
        self.effects.released.push(lane.id.clone());
        for successor in self
            .record
            .lanes
            .iter_mut()
            .filter(|other| other.predecessor.as_ref() == Some(&lane.id))
        {
            successor.predecessor = None;
        }
        let Some(mut pending) = lane.pending.take() else {
            self.record.current.take_if(|current| lane.is(current));
            return;
        };
        match pending.converge().filter(|converge| converge.from_scratch) {
            Some(converge) => {
                let mut fresh =
                    self.lane_for(&lane.resource_type, &lane.id, &pending.id, &converge.wanted);
                (fresh.predecessor, fresh.newest_request) = (lane.predecessor, lane.newest_request);
                self.start(fresh, pending);
            }
            None => {
                let verdict = Verdict::failure(format!("{} has been deleted", lane.id));
                self.conclude(&mut lane, &mut pending, verdict);
                self.record.current.take_if(|current| lane.is(current));
            }
        }
    }

    pub(super) fn remember_retired(&mut self, retired: Retired) {
        let all = &mut self.record.retired;
        all.retain(|other| other.id != retired.id);
        all.push(retired);
        all.drain(..all.len().saturating_sub(RETIRED_KEPT));
    }

    /// Begins a new step, which makes every earlier message for the lane stale.
    pub(super) fn schedule(&mut self, lane: &mut Lane, worker: Worker, delay: Duration) {
        let until_deadline =
            lane.next_deadline().map_or(MAX_DELAY, |deadline| between(self.now, deadline));
        let delay = Duration::from_secs(
            delay.min(until_deadline).min(MAX_DELAY).as_secs_f64().ceil() as u64,
        );
        (lane.step, lane.worker, lane.wake_at) =
            (self.record.next_number(), worker, self.now + delay);
        self.wake(lane, delay);
    }

    pub(super) fn wake(&mut self, lane: &Lane, delay: Duration) {
        if let Some(running) = &lane.running {
            let wakeup = Wakeup {
                worker: lane.worker,
                operation: running.id.clone(),
                step: Some(lane.step),
                delay,
            };
            self.effects.wakeups.push(wakeup);
        }
    }

    fn supersede(&mut self, lane: &mut Lane, mut old: Operation, new: &Operation) {
        // The newer operation does the same work, so only someone who is waiting needs telling.
        if old.reply.is_some() {
            let reason = match new.request.as_str() {
                CLEAN_UP => {
                    format!("a later request has no use for {}, so it is being removed", lane.id)
                }
                request => format!("superseded by a later {request} (operation {})", new.id),
            };
            self.conclude(lane, &mut old, Verdict::failure(reason));
        }
    }
}

pub(super) fn is_removing(lane: &Lane) -> bool {
    lane.pending.is_none()
        && lane.running.as_ref().is_some_and(|running| matches!(running.goal, Goal::Remove { .. }))
}

fn must_finish_first(lane: &Lane, new: &Operation) -> bool {
    let Some(running) = &lane.running else { return false };
    let is_going = lane
        .change
        .as_ref()
        .is_some_and(|change| matches!(change.verb, Verb::Delete | Verb::Unmark));
    match (&running.goal, &new.goal) {
        (Goal::Inspect, _) | (_, Goal::Remove { .. }) => false,
        (_, Goal::Act { .. }) => true,
        (Goal::Remove { undoing }, _) => *undoing || is_going,
        _ => false,
    }
}
