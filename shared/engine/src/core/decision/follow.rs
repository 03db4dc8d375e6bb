//! Follows the call in flight until the cloud shows its result, or plainly never will.

use std::time::Duration;

use super::power::power_after;
use super::{Decision, Found, Next};
use crate::core::Sample;
use crate::record::{CallInFlight, Evidence, Goal, Phase, Presence, Progress};
use crate::timing::{CREATE_GRACE, LEASE, SHOW_WITHIN, STALE_READS, between};
use crate::{CloudError, Difference, Live, Seen, State, Verb};

const MOST_FRUITLESS_CALLS: u32 = 3;
const CALLS_KEPT: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    Shown,
    /// Some of it shows, and the rest may need another call.
    PartlyShown,
    /// The cloud has no way to show it.
    Invisible,
    NotShown,
}

impl Decision<'_> {
    /// `None` once no call is in flight.
    pub(super) fn follow_call(&mut self, found: Found<'_>) -> Option<Next> {
        let call = self.lane.call.as_mut()?;
        call.advance(Progress::ResourceRead);
        let call = call.clone();
        let sign = match (found, &call.verb) {
            (Found::Nothing, Verb::Create) | (Found::Unmarked(_), Verb::Mark) => Sign::NotShown,
            (Found::Unmarked(seen) | Found::Theirs(seen), Verb::Create)
                if self.is_own_unmarked_creation(seen) =>
            {
                self.recognise(seen);
                return self.while_busy(seen).or_else(|| self.close(Sign::Shown, None));
            }
            (Found::Theirs(seen), Verb::Mark) if self.is_own_unmarked_creation(seen) => {
                Sign::NotShown
            }
            // Started or stopped for the sake of its mark, which is not on it yet or any more.
            (Found::Unmarked(seen), Verb::Act(_))
                if self.lane.restore_power.is_some() && self.lane.retains() =>
            {
                match self.while_busy(seen) {
                    Some(wait) => return Some(wait),
                    None => self.sign(&call, seen),
                }
            }
            (Found::Ours(seen), _) => match self.while_busy(seen) {
                Some(wait) => return Some(wait),
                None => self.sign(&call, seen),
            },
            (Found::Nothing, Verb::Delete) | (Found::Unmarked(_), Verb::Unmark) => Sign::Shown,
            // The resource is lost to this owner. What that means depends on the goal.
            _ => {
                self.end_call();
                let quiet_at = &mut self.lane.sighting.quiet_at;
                *quiet_at = (call.sent_at + STALE_READS).max(*quiet_at);
                return None;
            }
        };
        let seen = if let Found::Ours(seen) = found { Some(seen) } else { None };
        let broke = seen.filter(|_| !call.corrective).and_then(|seen| match &seen.state {
            State::Broken(why) => Some(why),
            _ => None,
        });
        let patience = if broke.is_some() { Duration::ZERO } else { patience(&call, sign) };
        if self.look.at < call.last_sign_of_work() + patience {
            return Some(Next::Wait(self.paced()));
        }
        let sign = match sign {
            Sign::Invisible if call.was_accepted() => Sign::Shown,
            // Being busy after a call of unknown outcome is the best evidence that an action ran.
            Sign::Invisible if call.busy_at.is_some() && matches!(call.verb, Verb::Act(_)) => {
                Sign::Shown
            }
            Sign::Invisible => Sign::NotShown,
            sign => sign,
        };
        let is_own = call.operation == self.operation.id;
        let next = self.close(sign, seen);
        match broke {
            Some(why) if is_own && call.was_accepted() && call.verb != Verb::Create => {
                Some(self.after_failure_of(&call, &CloudError::rejected(why)))
            }
            _ => next,
        }
    }

    pub(super) fn after_failed_operation(&mut self, error: &CloudError) -> Next {
        let before = self.lane.presence.clone();
        let Some(call) = self.end_call() else { return Next::Wait(super::SOON) };
        self.lane.sighting.quiet_at = self.look.at + STALE_READS;
        if call.verb == Verb::Create && !matches!(before, Presence::Certain { .. }) {
            // It may or may not have left something behind, and a read will soon tell.
            self.lane.presence = before.after(Evidence::Attempted);
            self.lane.sighting.doubt_until = call.sent_at + STALE_READS;
        }
        if call.operation != self.operation.id {
            self.operation.trust_from = self.lane.sighting.quiet_at;
            return Next::Wait(Duration::ZERO);
        }
        self.operation.failures += 1;
        self.after_failure_of(&call, error)
    }

    fn after_failure_of(&mut self, call: &CallInFlight, error: &CloudError) -> Next {
        self.operation
            .after_failed_call(&mut self.lane.configuration, call, error, self.look.at)
            .into()
    }

    fn sign(&self, call: &CallInFlight, seen: &Seen<Live>) -> Sign {
        let shown_if = |condition| if condition { Sign::Shown } else { Sign::NotShown };
        match call.verb {
            Verb::Create | Verb::Mark => Sign::Shown,
            // Another operation's was for the other mark, and only time tells that it has landed.
            Verb::Remark if call.operation != self.operation.id => Sign::Invisible,
            Verb::Remark => shown_if(seen.mark.as_deref() == Some(self.mark.as_str())),
            Verb::Delete | Verb::Unmark => Sign::NotShown,
            Verb::Act(action) => power_after(action)
                .map_or(Sign::Invisible, |power| shown_if(seen.state == State::Settled(power))),
            Verb::Modify(_) => {
                let actual = seen.live.actual();
                let readable = || call.differences.iter().filter(|one| !one.unreadable);
                let has_moved = |one: &Difference| one.path.get(&actual) != one.actual.as_ref();
                if !readable().all(|difference| self.kind.shows(difference, &actual)) {
                    if readable().any(has_moved) { Sign::PartlyShown } else { Sign::NotShown }
                } else if readable().next().is_some() {
                    Sign::Shown
                } else {
                    Sign::Invisible
                }
            }
        }
    }

    /// Ends the call in flight, which may have taken effect.
    fn end_call(&mut self) -> Option<CallInFlight> {
        let call = self.lane.call.take()?;
        if matches!(call.verb, Verb::Create | Verb::Mark) && !self.lane.is_certain() {
            self.lane.learn(if call.was_accepted() {
                Evidence::Accepted
            } else {
                Evidence::Attempted
            });
            self.lane.sighting.doubt_until = call.sent_at + CREATE_GRACE;
        }
        self.lane.configuration.note_call(self.kind, &call.operation, &call.differences);
        Some(call)
    }

    fn close(&mut self, sign: Sign, seen: Option<&Seen<Live>>) -> Option<Next> {
        let call = self.end_call()?;
        let took_effect = sign != Sign::NotShown;
        if took_effect || call.verb == Verb::Remark {
            self.lane.sighting.quiet_at = self.look.at + STALE_READS;
        }
        if sign == Sign::Shown && call.was_accepted() {
            let last_busy = self.last_seen_busy.unwrap_or(call.sent_at);
            let took = between(call.sent_at, last_busy) + between(last_busy, self.look.at) / 2;
            let (resource_type, name) = (self.lane.resource_type.clone(), call.verb.name());
            self.sample = Some(Sample { resource_type, call: name, began: call.sent_at, took });
        }
        let has_deleted = took_effect && call.verb == Verb::Delete;
        if has_deleted {
            self.lane.sighting.doubt_until = self.look.at;
        }
        let makes_way =
            has_deleted && self.lane.is_being_made() && self.operation.converge().is_some();
        if makes_way {
            self.lane.learn(Evidence::Cleared);
        }
        if makes_way || call.operation != self.operation.id {
            self.operation.trust_from = self.lane.sighting.quiet_at;
            self.operation.changes += u32::from(makes_way);
            // The claim was not read before this look.
            return makes_way.then_some(Next::Wait(Duration::ZERO));
        }
        self.count_call(&call, sign, seen)
    }

    /// Credits the operation with its own call, and gives up on one that never changes anything.
    fn count_call(
        &mut self,
        call: &CallInFlight,
        sign: Sign,
        seen: Option<&Seen<Live>>,
    ) -> Option<Next> {
        let (operation, took_effect) = (&mut *self.operation, sign != Sign::NotShown);
        if took_effect || call.was_accepted() {
            operation.changes += 1;
            operation.retries.clear();
            operation.calls.push(call.verb.name());
            operation.note_fields(if took_effect { &call.differences } else { &[] });
            operation.calls.drain(..operation.calls.len().saturating_sub(CALLS_KEPT));
            operation.fruitless = if took_effect { 0 } else { operation.fruitless + 1 };
        }
        let actual = seen.map(|seen| seen.live.actual()).unwrap_or_default();
        match &mut operation.goal {
            Goal::Converge(goal) if took_effect => {
                let is_set = |one: &&Difference| {
                    if one.unreadable { sign == Sign::Shown } else { self.kind.shows(one, &actual) }
                };
                let set = call.differences.iter().filter(is_set);
                goal.settled.content.extend(set.map(|one| one.path.clone()));
            }
            Goal::Act { action, done } if took_effect && call.verb == Verb::Act(*action) => {
                *done = true
            }
            _ => {}
        }
        if operation.fruitless < MOST_FRUITLESS_CALLS {
            return None;
        }
        operation.fruitless = 0;
        let why = format!("it was accepted {MOST_FRUITLESS_CALLS} times, and nothing changed");
        Some(self.after_failure_of(call, &CloudError::rejected(why)))
    }
}

/// How long after the last sign of work to keep waiting before going by this sign.
fn patience(call: &CallInFlight, sign: Sign) -> Duration {
    match (sign, &call.phase) {
        (Sign::Shown, _) | (Sign::PartlyShown | Sign::Invisible, Phase::Finished) => Duration::ZERO,
        (Sign::Invisible, _) if call.busy_at.is_some() => Duration::ZERO,
        (Sign::NotShown, Phase::Accepted { .. } | Phase::Finished) if call.verb == Verb::Create => {
            CREATE_GRACE
        }
        (Sign::NotShown, Phase::Accepted { .. }) => SHOW_WITHIN,
        (Sign::NotShown, Phase::Sending) => LEASE + STALE_READS,
        (Sign::NotShown | Sign::PartlyShown | Sign::Invisible, _) => STALE_READS,
    }
}
