//! From one look at the cloud to the one next thing to do.

mod change;
mod converge;
mod ownership;
mod remove;
mod retry;

use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::eventbridge::Action;
use serde_json::Value;

pub(super) use converge::scope;
pub(super) use remove::protected;

use super::Sample;
use crate::pacing::Schedule;
use crate::record::{Goal, Lane, Operation};
use crate::timing::between;
use crate::{
    CloudError, Difference, Effect, Kind, Live, Mark, Observation, Owner, Power, Seen, State, Verb,
};

const SOON: Duration = Duration::from_secs(2);
const PATIENCE_OF_DRIFT_CHECKS: Duration = Duration::from_mins(15);
const LONGEST_HINTED_WAIT: Duration = Duration::from_secs(30);
const TYPICAL_UNKNOWN_WORK: Duration = Duration::from_mins(2);

pub(crate) struct Look {
    /// When the read began. Nothing that happened later can be concluded from it.
    pub at: Timestamp,
    pub observation: Result<Observation<Live>, CloudError>,
    /// The owner behind a mark that is not this one's, if the table knows it.
    pub marked_by: Option<Owner>,
    pub rival: Option<Rival>,
    /// For the call in flight.
    pub schedule: Schedule,
}

/// Another owner that has claimed the same id.
pub(crate) enum Rival {
    Working(Owner),
    /// It has finished so lately that a read may not show its mark yet.
    JustDone,
}

pub(super) enum Next {
    Wait(Duration),
    /// With the properties for the call, and the differences that it is to settle.
    Call(Verb, Value, Vec<Difference>),
    /// With the drift, for a rollback or a drift check.
    Succeed(Vec<Difference>),
    Fail(String),
    Replace,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub kind: &'a Kind,
    pub mark: &'a Mark,
    pub look: &'a Look,
}

pub(super) struct Decision<'a> {
    kind: &'a Kind,
    mark: &'a Mark,
    look: &'a Look,
    lane: &'a mut Lane,
    operation: &'a mut Operation,
    /// A call that has just taken effect, and how long that took.
    pub sample: Option<Sample>,
}

/// What is there under the lane's id.
#[derive(Clone, Copy)]
enum Found<'a> {
    /// Nothing, or a later resource of the same name.
    Nothing,
    Ours(&'a Seen<Live>),
    Unmarked(&'a Seen<Live>),
    Theirs(&'a Seen<Live>),
}

impl<'a> Decision<'a> {
    pub fn new(
        Context { kind, mark, look }: Context<'a>,
        lane: &'a mut Lane,
        operation: &'a mut Operation,
    ) -> Self {
        Self { kind, mark, look, lane, operation, sample: None }
    }

    pub fn next(&mut self) -> Next {
        if self
            .lane
            .change
            .as_ref()
            .is_some_and(|change| !change.lease_left(self.look.at).is_zero())
        {
            return Next::Wait(SOON);
        }
        let observation = match &self.look.observation {
            Ok(observation) => observation,
            Err(error) => return self.after_failed_look(error),
        };
        self.operation.retrying.take_if(|retrying| retrying.reading);
        let found = match observation {
            Observation::Working { status, look_again_in } => {
                self.lane.status = status.clone();
                return Next::Wait(self.busy_delay().max(look_again_in.unwrap_or_default()));
            }
            Observation::OperationFailed(error) => return self.after_failed_operation(error),
            Observation::Absent => {
                self.lane.status = "not found".to_owned();
                Found::Nothing
            }
            Observation::Present(seen) => self.identify(seen),
        };
        if let Some(next) = self.follow_change(found) {
            return next;
        }
        if let Some(next) = self.mark_own_creation(found) {
            return next;
        }
        match self.operation.goal {
            Goal::Converge(_) => self.converge(found),
            Goal::Remove { undoing } => self.remove(found, undoing),
            Goal::Act { action, done } => {
                self.once_settled(found, |decision, seen| decision.act(seen, action, done))
            }
            Goal::Settle => self.once_settled(found, |decision, seen| {
                decision.restore_power(seen).unwrap_or(done())
            }),
            Goal::Inspect => self.inspect(found),
        }
    }

    fn once_settled(
        &mut self,
        found: Found<'_>,
        then: impl FnOnce(&mut Self, &Seen<Live>) -> Next,
    ) -> Next {
        match found {
            Found::Ours(seen) => self.while_busy(seen).unwrap_or_else(|| then(self, seen)),
            lost => self.once_quiet(Next::Fail(self.describe_loss(lost))),
        }
    }

    fn act(&mut self, seen: &Seen<Live>, action: Action, is_done: bool) -> Next {
        let power = power_after(action);
        if power.is_some() {
            self.lane.restore_power = None;
        }
        if is_done || power.is_some_and(|power| seen.state == State::Settled(power)) {
            self.lane.outputs = seen.live.outputs().into();
            let sequel = (self.kind.rules.after_action(action, &seen.live))
                .filter(|call| !self.operation.calls.iter().any(|made| made == call));
            let next = sequel.map_or_else(done, |call| self.call(Verb::Modify(call.to_owned())));
            return if is_done { next } else { self.once_trusted(next) };
        }
        self.call(Verb::Act(action))
    }

    fn inspect(&mut self, found: Found<'_>) -> Next {
        let drift = match found {
            // Mid-change it proves nothing. If that lasts, the last finding stands.
            Found::Ours(seen) if matches!(seen.state, State::Busy(_) | State::Deleting) => {
                if self.look.at < self.operation.started_at + PATIENCE_OF_DRIFT_CHECKS {
                    return Next::Wait(Duration::from_mins(1));
                }
                self.lane.drift.to_vec()
            }
            Found::Ours(seen) => {
                self.lane.outputs = seen.live.outputs().into();
                let (actual, accepted) = (seen.live.actual(), &self.lane.accepted);
                // What a rollback could not remove is in no property, and is drift until it goes.
                let unremoved = self.lane.drift.iter().filter(|known| {
                    known.path.get(&accepted.values).is_none() && !self.kind.shows(known, &actual)
                });
                self.kind.drift(accepted, &actual).into_iter().chain(unremoved.cloned()).collect()
            }
            lost => vec![self.loss_as_drift(lost)],
        };
        self.once_trusted(Next::Succeed(drift))
    }

    /// A call that needs nothing but the properties.
    fn call(&self, verb: Verb) -> Next {
        let properties =
            self.operation.converge().map_or(&self.lane.accepted, |converge| &converge.wanted);
        Next::Call(verb, properties.values.clone(), Vec::new())
    }

    /// Pauses or resumes the resource if the next call needs that, and remembers to undo it.
    fn powered(&mut self, seen: &Seen<Live>, needs: Option<Power>, next: Next) -> Next {
        match (needs, &seen.state) {
            (Some(needed), State::Settled(power)) if needed != *power => {
                self.lane.restore_power.get_or_insert(*power);
                self.call(Verb::Act(action_for(needed)))
            }
            _ => next,
        }
    }

    fn restore_power(&mut self, seen: &Seen<Live>) -> Option<Next> {
        let before = self.lane.restore_power?;
        let asked = self
            .operation
            .converge()
            .and_then(|converge| self.kind.rules.wanted_power(&converge.wanted.values));
        match (asked.unwrap_or(before), &seen.state) {
            (wanted, State::Settled(power)) if wanted != *power => {
                Some(self.call(Verb::Act(action_for(wanted))))
            }
            _ => {
                self.lane.restore_power = None;
                None
            }
        }
    }

    fn while_busy(&mut self, seen: &Seen<Live>) -> Option<Next> {
        match seen.state {
            // The cloud's estimate is rough, so only a part of it is skipped.
            State::Busy(left) => Some(Next::Wait(
                self.busy_delay().max((left.unwrap_or_default() / 8).min(LONGEST_HINTED_WAIT)),
            )),
            State::Deleting => Some(Next::Wait(self.busy_delay())),
            State::Settled(_) | State::Broken(_) => None,
        }
    }

    fn busy_delay(&mut self) -> Duration {
        if let Some(change) = &mut self.lane.change {
            change.busy_at = Some(self.look.at);
        }
        self.paced()
    }

    fn paced(&self) -> Duration {
        let (since, typical) = match &self.lane.change {
            Some(change) => (change.sent_at, self.kind.typical(&change.verb)),
            None => (self.operation.started_at, TYPICAL_UNKNOWN_WORK),
        };
        self.look.schedule.delay(between(since, self.look.at), typical)
    }

    /// For a conclusion that a read from before the last change would also lead to.
    fn once_quiet(&self, next: Next) -> Next {
        self.not_before(self.lane.quiet_at.max(self.lane.doubt_until), next)
    }

    /// The same, where only the changes of earlier operations could mislead.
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
            Verb::Mark | Verb::Unmark => Duration::ZERO,
        }
    }
}

fn done() -> Next {
    Next::Succeed(Vec::new())
}

fn action_for(power: Power) -> Action {
    match power {
        Power::Running => Action::Resume,
        Power::Paused => Action::Pause,
    }
}

fn power_after(action: Action) -> Option<Power> {
    [Power::Running, Power::Paused].into_iter().find(|power| action_for(*power) == action)
}
