//! Actions, and starting or stopping a resource for the sake of a call.

use longhaul_protocol::eventbridge::Action;

use super::{Decision, Next, done};
use crate::{Live, Power, Seen, State, Verb};

impl Decision<'_> {
    pub(super) fn act(&mut self, seen: &Seen<Live>, action: Action, is_done: bool) -> Next {
        let power = power_after(action);
        if power.is_some() {
            self.lane.restore_power = None;
        }
        if is_done || power.is_some_and(|power| seen.state == State::Settled(power)) {
            self.lane.sighting.outputs = seen.live.outputs().into();
            let sequel = (self.kind.rules.after_action(action, &seen.live))
                .filter(|call| !self.operation.calls.iter().any(|made| made == call));
            let next = sequel.map_or_else(done, |call| self.call(Verb::Modify(call.to_owned())));
            return if is_done { next } else { self.once_trusted(next) };
        }
        self.call(Verb::Act(action))
    }

    /// Pauses or resumes the resource if the next call needs that, and remembers to undo it.
    pub(super) fn powered(&mut self, seen: &Seen<Live>, needs: Option<Power>, next: Next) -> Next {
        match (needs, &seen.state) {
            (Some(needed), State::Settled(power)) if needed != *power => {
                self.lane.restore_power.get_or_insert(*power);
                self.call(Verb::Act(action_for(needed)))
            }
            _ => next,
        }
    }

    /// What puts back a power state that this operation, or an earlier one, has changed.
    pub(super) fn restore_power(&mut self, seen: &Seen<Live>) -> Option<Next> {
        let before = self.lane.restore_power?;
        let goal = self.operation.converge();
        let asked = goal.and_then(|goal| self.kind.rules.wanted_power(&goal.wanted.values));
        match (asked.unwrap_or(before), &seen.state) {
            (wanted, State::Settled(power)) if wanted != *power => {
                let is_stuck = goal.is_some_and(|goal| goal.power_is_stuck);
                (!is_stuck).then(|| self.call(Verb::Act(action_for(wanted))))
            }
            // Unless a call has just changed it back, this may be a read from before it was changed.
            _ if self.look.at < self.lane.sighting.quiet_at && !self.has_just_powered() => {
                Some(self.once_quiet(done()))
            }
            _ => {
                self.lane.restore_power = None;
                None
            }
        }
    }

    fn has_just_powered(&self) -> bool {
        let names = [Action::Pause, Action::Resume].map(|action| Verb::Act(action).name());
        self.operation.calls.last().is_some_and(|last| names.contains(last))
    }
}

fn action_for(power: Power) -> Action {
    match power {
        Power::Running => Action::Resume,
        Power::Paused => Action::Pause,
    }
}

pub(super) fn power_after(action: Action) -> Option<Power> {
    [Power::Running, Power::Paused].into_iter().find(|power| action_for(*power) == action)
}
