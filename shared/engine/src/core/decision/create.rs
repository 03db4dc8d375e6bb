//! Creating and adopting: how a lane comes to have a resource.

use std::time::Duration;

use longhaul_protocol::properties::Problems;
use longhaul_protocol::shorten;
use serde_json::Value;

use super::{Decision, Found, Next, done};
use crate::core::lanes::fresh_lane;
use crate::core::verdict::Verdict;
use crate::record::{Code, Configuration, Converge, ErrorClass, Lane, Mode, Outcome, Source};
use crate::{Difference, Live, Observation, Seen, State, Use, Verb};

impl Decision<'_> {
    pub(super) fn converge(&mut self, found: Found<'_>, goal: &Converge) -> Next {
        let is_new = !self.lane.is_certain() && self.lane.is_being_made();
        match found {
            Found::Nothing if is_new => self.create(goal),
            Found::Ours(seen) if is_new && self.lane.is_untouched() => self.take_back(seen, goal),
            Found::Ours(seen) => (self.while_busy(seen).or_else(|| self.if_stillborn(seen)))
                .unwrap_or_else(|| self.update(seen, goal)),
            Found::Unmarked(seen) if is_new && goal.wanted.policy().adopt => self.adopt(seen, goal),
            Found::Unmarked(seen) | Found::Theirs(seen) if is_new => {
                self.once_trusted(Next::Fail(self.clash(seen)))
            }
            lost => self.converge_on_lost(lost, goal),
        }
    }

    fn create(&mut self, goal: &Converge) -> Next {
        // With Adopt left in a template, a replacement may still need a resource that is new.
        if goal.wanted.policy().adopt && goal.replaces.is_none() {
            let reason = format!("{} does not exist, so it cannot be adopted", self.lane.id);
            return self.once_trusted(Next::Fail(Verdict::new(Code::Lost, reason)));
        }
        let problems = self.kind.rules.create_problems(&goal.wanted.values);
        if let Err(problems) = Problems::none_or_all(problems) {
            return Next::Fail(Verdict::new(Code::Invalid, problems));
        }
        if let Some(refusal) = self.allowances.refusal(&self.kind.uses(&goal.wanted)) {
            return Next::Fail(refusal);
        }
        self.start_from(goal, Source::Created);
        self.unless_claimed(self.call(Verb::Create))
    }

    /// A create that ends broken has failed. If its error may pass, it is deleted and made again.
    fn if_stillborn(&self, seen: &Seen<Live>) -> Option<Next> {
        let State::Broken(why) = &seen.state else { return None };
        if !self.lane.is_being_made() || self.lane.is_adopted() {
            return None;
        }
        let may_pass =
            (self.operation.retries.iter()).any(|retry| retry.class == ErrorClass::NotNow);
        let reason = format!("{} failed to come up: {why}", self.lane.id);
        Some(if may_pass && !self.lane.sighting.ever_ready {
            self.call(Verb::Delete)
        } else {
            Next::Fail(Verdict::new(Code::CloudError, reason))
        })
    }

    fn adopt(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        if let Some(next) = self.while_busy(seen).or_else(|| self.refuse_adoption(seen, goal)) {
            return next;
        }
        self.start_from(goal, Source::Adopted);
        let mark = self.powered(seen, self.kind.rules.mark_needs(), self.call(Verb::Mark));
        self.unless_claimed(mark)
    }

    /// It bears this owner's mark though no call is on record: it was retained, or the table lost it.
    fn take_back(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        if seen.state == State::Deleting || self.look.at < self.operation.trust_from {
            return Next::Wait(self.paced());
        }
        if let Some(wait) = self.while_busy(seen) {
            return wait;
        }
        // A generated name derives from the request, so only this request can have made it.
        let is_named = goal.wanted.values.get(self.kind.profile().name_property).is_some();
        let source = match goal.mode {
            _ if goal.wanted.policy().adopt => Source::Adopted,
            _ if !is_named => Source::Created,
            Mode::Apply => Source::Recovered { adopted: false },
            _ => return Next::Fail(Verdict::left_from_earlier(&self.lane.id)),
        };
        self.start_from(goal, source);
        self.recognise(seen);
        self.lane.sighting.ever_ready = true;
        // It may hold data, so a failure must not clean it up.
        if self.lane.is_recovered() {
            self.lane.undergo(Outcome::Accepted);
        }
        let refusal = self.lane.is_adopted().then(|| self.refuse_adoption(seen, goal));
        refusal.flatten().unwrap_or_else(|| self.update(seen, goal))
    }

    fn start_from(&mut self, goal: &Converge, source: Source) {
        self.lane.origin.source = source;
        // A stack that was told SUCCESS may have sent an update since.
        if !self.lane.was_established() {
            self.lane.configuration = Configuration::of(&goal.wanted);
        }
        if let Some(goal) = self.operation.converge_mut() {
            goal.changed_literals = Default::default();
        }
    }

    fn refuse_adoption(&self, seen: &Seen<Live>, goal: &Converge) -> Option<Next> {
        if let Some(refusal) = goal.wanted.policy().adoption_refusal() {
            return Some(Next::Fail(Verdict::new(Code::Refused, refusal)));
        }
        if let Some(refusal) = self.allowances.refusal(&[Use::adoption(&self.lane.id)]) {
            return Some(Next::Fail(refusal));
        }
        let shown = |value: Option<Value>| {
            value.map_or_else(|| "unset".to_owned(), |value| shorten(&value.to_string(), 200))
        };
        let describe = |difference| {
            let Difference { path, actual, wanted, .. } =
                self.kind.without_confidential(difference);
            format!("{path} is {}, not {}", shown(actual), shown(wanted))
        };
        let drift =
            self.kind.drift(&goal.wanted.inheriting(&Default::default()), &seen.live.actual());
        let differences: Vec<_> = drift.into_iter().map(describe).collect();
        let reason = format!(
            "{} was not adopted, because it differs: {}",
            self.lane.id,
            differences.join("; ")
        );
        (!differences.is_empty()).then(|| Next::Fail(Verdict::new(Code::Refused, reason)))
    }

    fn converge_on_lost(&mut self, lost: Found<'_>, goal: &Converge) -> Next {
        if let wait @ Next::Wait(_) = self.once_quiet(done()) {
            return wait;
        }
        let (verdict, drift) = (self.loss(lost), self.loss_as_drift(lost));
        let is_absent = matches!(self.look.observation, Ok(Observation::Absent));
        let Some(stored) = self.operation.converge_mut() else { return done() };
        match goal.mode {
            Mode::Rollback | Mode::HandBack => {
                stored.shortfall = Some(verdict.reason);
                Next::Succeed(vec![drift])
            }
            // An Apply asks for the resource to exist, also after it has deleted itself.
            Mode::Apply if is_absent && self.lane.was_established() => {
                stored.settled = Default::default();
                let Lane { resource_type, id, work, sighting, .. } = self.lane.clone();
                *self.lane =
                    Lane { work, ..fresh_lane((&resource_type, &id), &self.operation.id, goal) };
                self.lane.sighting.drift = sighting.drift;
                // The claim was not read before this look.
                Next::Wait(Duration::ZERO)
            }
            Mode::Apply | Mode::Create | Mode::Update | Mode::Reconcile => Next::Fail(verdict),
        }
    }
}
