//! From one look at the cloud to the one next thing to do.
//!
//! # Expected flow
//! 1. While a worker may still be making a call, wait.
//! 2. Say whose the resource is (`ownership`).
//! 3. If a call is in flight, wait until its result shows or plainly never will (`follow`).
//! 4. Work towards the goal: `create`, `update` and `undo`, or `remove`, an action or a drift check.
//!
//! # Assumptions
//! A read may show the resource as it was up to [`STALE_READS`](crate::timing::STALE_READS) ago. So a
//! conclusion such as "nothing is left to do" or "it is gone" waits until no read can predate the
//! last change. A call needs no such wait, because each is safe to repeat.

mod create;
mod follow;
mod inspect;
mod ownership;
mod patience;
mod power;
mod reconcile;
mod remove;
mod undo;
mod update;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

pub(super) use update::scope;

use super::Sample;
use super::verdict::Verdict;
use crate::message::Hop;
use crate::pacing::Schedule;
use crate::record::{ErrorClass, Goal, Lane, Operation, Record};
use crate::timing::between;
use crate::{
    Allowances, CloudError, Difference, Effect, Kind, Live, Mark, Observation, Owner, Seen, State,
    Verb,
};

const SOON: Duration = Duration::from_secs(2);
const PATIENCE_OF_DRIFT_CHECKS: Duration = Duration::from_mins(15);
const LONGEST_HINTED_WAIT: Duration = Duration::from_secs(30);
const TYPICAL_UNKNOWN_WORK: Duration = Duration::from_mins(2);

pub(crate) struct Look {
    /// When the read began. Nothing that happened later can be concluded from it.
    pub at: Timestamp,
    pub observation: Result<Observation<Live>, CloudError>,
    /// The id that the wanted properties spell, if the cloud shows the same resource under it.
    pub alias: Option<String>,
    /// The owner behind a mark that is not this one's, if the table knows it.
    pub marked_by: Option<Owner>,
    pub rival: Option<Rival>,
    /// For the call in flight.
    pub schedule: Schedule,
    pub hop: Option<Hop>,
    /// The cloud's notification asked for it, and no message.
    pub is_hinted: bool,
}

/// Another owner that has claimed the same id.
pub(crate) enum Rival {
    Working(Owner),
    /// It has finished so lately that a read may not show its mark yet.
    JustDone,
}

pub(super) enum Next {
    Wait(Duration),
    Call(PlannedVerb),
    /// With the drift, for a rollback or a drift check.
    Succeed(Vec<Difference>),
    Fail(Verdict),
    Replace,
}

pub(super) struct PlannedVerb {
    pub verb: Verb,
    /// The properties for the call.
    pub spec: Value,
    /// The differences that it is to settle.
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub kind: &'a Kind,
    pub allowances: &'a Allowances,
    /// Without the lane in question.
    pub record: &'a Record,
    /// The mark that the resource is to have.
    pub mark: &'a Mark,
    pub look: &'a Look,
}

pub(super) struct Decision<'a> {
    kind: &'a Kind,
    allowances: &'a Allowances,
    record: &'a Record,
    mark: &'a Mark,
    look: &'a Look,
    lane: &'a mut Lane,
    operation: &'a mut Operation,
    /// The cloud was at work.
    pub saw_busy: bool,
    /// A call that has just taken effect, and how long that took.
    pub sample: Option<Sample>,
    /// When a look last showed the cloud at work on the call, as nearly as is known.
    last_seen_busy: Option<Timestamp>,
}

/// What is there under the lane's id.
#[derive(Clone, Copy)]
enum Found<'a> {
    /// Nothing, or a later resource of the same name.
    Nothing,
    Ours(&'a Seen<Live>),
    Unmarked(&'a Seen<Live>),
    /// Another owner's, or another lane's.
    Theirs(&'a Seen<Live>),
}

impl<'a> Decision<'a> {
    pub fn new(
        Context { kind, allowances, record, mark, look }: Context<'a>,
        lane: &'a mut Lane,
        operation: &'a mut Operation,
    ) -> Self {
        let (saw_busy, sample, last_seen_busy) = (false, None, None);
        Self {
            kind,
            allowances,
            record,
            mark,
            look,
            lane,
            operation,
            saw_busy,
            sample,
            last_seen_busy,
        }
    }

    pub fn next(&mut self) -> Next {
        self.account_for_unwritten_looks();
        if self.lane.call.as_ref().is_some_and(|call| !call.lease_left(self.look.at).is_zero()) {
            return Next::Wait(SOON);
        }
        let observation = match &self.look.observation {
            Ok(observation) => observation,
            Err(error) => return self.after_failed_look(error),
        };
        if let Some(error) = self.needed_read_that_failed(observation) {
            return self.after_failed_look(&error);
        }
        self.operation.retries.retain(|retry| !retry.reading);
        let found = match observation {
            Observation::Working { status, look_again_in } => {
                self.lane.sighting.status = status.clone();
                return Next::Wait(self.busy_delay().max(look_again_in.unwrap_or_default()));
            }
            Observation::OperationFailed(error) => return self.after_failed_operation(error),
            Observation::Absent => {
                self.lane.sighting.status = "not found".to_owned();
                Found::Nothing
            }
            Observation::Present(seen) => self.identify(seen),
        };
        if let Some(next) = self.follow_call(found).or_else(|| self.mark_own_creation(found)) {
            return next;
        }
        match (&self.operation.goal, found) {
            (Goal::Converge(goal), _) => self.converge(found, &goal.clone()),
            (Goal::Remove(removal), _) => self.remove(found, *removal),
            (Goal::Inspect, _) => self.inspect(found),
            (&Goal::Act { action, done }, Found::Ours(seen)) => {
                self.while_busy(seen).unwrap_or_else(|| self.act(seen, action, done))
            }
            (Goal::Settle, Found::Ours(seen)) => {
                self.while_busy(seen).or_else(|| self.restore_power(seen)).unwrap_or(done())
            }
            (Goal::Act { .. } | Goal::Settle, lost) => self.once_quiet(Next::Fail(self.loss(lost))),
        }
    }

    /// Any look in the step's window may have found the cloud at work, and patience runs from the last.
    fn account_for_unwritten_looks(&mut self) {
        let window =
            self.lane.work.step().and_then(|step| step.window).filter(|window| window.busy);
        let Some(call) = &mut self.lane.call else { return };
        self.last_seen_busy = call.busy_at;
        if let Some(window) = window {
            self.last_seen_busy = self.look.hop.map(|hop| hop.looked_at).or(call.busy_at);
            call.busy_at = Some(self.look.at.min(window.until));
        }
    }

    /// A call that needs nothing but the properties.
    fn call(&self, verb: Verb) -> Next {
        let spec = match self.operation.converge() {
            Some(goal) => goal.wanted.values.clone(),
            None => self.lane.configuration.in_force().values,
        };
        Next::Call(PlannedVerb { verb, spec, differences: Vec::new() })
    }

    fn while_busy(&mut self, seen: &Seen<Live>) -> Option<Next> {
        match seen.state {
            State::Busy(left) => {
                // "Not now" has been explained, and is no lasting error.
                if self.lane.call.is_none() {
                    self.operation.retries.retain(|retry| retry.class != ErrorClass::NotNow);
                }
                // The cloud's estimate is rough, so only a part of it is skipped.
                let hinted = (left.unwrap_or_default() / 8).min(LONGEST_HINTED_WAIT);
                Some(Next::Wait(self.busy_delay().max(hinted)))
            }
            State::Deleting => Some(Next::Wait(self.busy_delay())),
            State::Settled(_) | State::Broken(_) => None,
        }
    }

    fn busy_delay(&mut self) -> Duration {
        self.saw_busy = true;
        if let Some(call) = &mut self.lane.call {
            call.busy_at = Some(self.look.at);
        }
        self.paced()
    }

    fn paced(&self) -> Duration {
        let (since, typical) = match &self.lane.call {
            Some(call) => (call.sent_at, self.kind.typical(&call.verb)),
            None => (self.operation.started_at, TYPICAL_UNKNOWN_WORK),
        };
        self.look.schedule.delay(between(since, self.look.at), typical)
    }

    /// Holds back a conclusion until no read can predate any call, or miss a resource just created.
    fn once_quiet(&self, next: Next) -> Next {
        self.not_before(self.lane.sighting.quiet_at.max(self.lane.sighting.doubt_until), next)
    }

    /// Holds back a conclusion until no read can predate an earlier operation's call.
    fn once_trusted(&self, next: Next) -> Next {
        self.not_before(self.operation.trust_from, next)
    }

    fn not_before(&self, time: Timestamp, next: Next) -> Next {
        if self.look.at < time {
            Next::Wait(between(self.look.at, time).min(self.paced()))
        } else {
            next
        }
    }
}

impl Kind {
    pub(crate) fn typical(&self, verb: &Verb) -> Duration {
        let call_named = |name: &str| {
            self.groups().iter().find_map(|group| match group.effect {
                Effect::Modify(call) if call.name == name => Some(call.typical),
                _ => None,
            })
        };
        match verb {
            Verb::Create => self.profile().typical_create,
            Verb::Delete => self.profile().typical_delete,
            Verb::Modify(name) => call_named(name).unwrap_or(TYPICAL_UNKNOWN_WORK),
            Verb::Act(_) => TYPICAL_UNKNOWN_WORK,
            Verb::Mark | Verb::Remark | Verb::Unmark => Duration::ZERO,
        }
    }
}

impl From<Result<Duration, Verdict>> for Next {
    fn from(retry: Result<Duration, Verdict>) -> Self {
        retry.map_or_else(Self::Fail, Self::Wait)
    }
}

fn done() -> Next {
    Next::Succeed(Vec::new())
}
