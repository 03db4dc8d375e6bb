//! Creating, adopting and updating: all of them move a resource towards the wanted properties.

use longhaul_protocol::properties::Problems;
use serde_json::Value;

use super::{Decision, Found, Next, done};
use crate::record::{Converge, Existence, Goal, Lane};
use crate::{
    Comparison, Difference, Effect, Kind, Live, Observation, Plan, PlannedCall, Scope, Seen, State,
    Verb,
};

/// The fields that an operation still has to bring to their wanted values, if they lack them.
pub(in crate::core) fn scope(kind: &Kind, lane: &Lane, goal: &Converge, actual: &Value) -> Scope {
    let mut scope = kind.changes(&lane.accepted, &goal.wanted, &goal.changed_literals);
    scope.fields.extend(lane.touched.keys().cloned());
    scope.secrets.extend(lane.unset_secrets.iter().cloned());
    if goal.from_scratch && (lane.is_established() || !lane.adopted) {
        scope.fields.extend(
            kind.readable(&goal.wanted, actual, |effect| matches!(effect, Effect::Modify(_)))
                .fields,
        );
    }
    if !lane.is_established() && !lane.adopted {
        scope.fields.extend(
            kind.rules.unset_by_create(&goal.wanted.values).iter().map(|field| (*field).into()),
        );
    }
    scope.fields.retain(|path| !goal.settled.contains(path));
    scope.secrets.retain(|path| !goal.settled.iter().any(|settled| path.is_within(settled)));
    scope
}

impl Decision<'_> {
    pub(super) fn converge(&mut self, found: Found<'_>) -> Next {
        let Some(goal) = self.operation.converge().cloned() else { return done() };
        let is_new = self.lane.existence != Existence::Certain && !self.lane.is_established();
        let adopts = goal.wanted.policy().adopt;
        match found {
            Found::Nothing if is_new => self.create(&goal),
            Found::Ours(seen) if is_new && self.lane.is_untouched() => self.take_back(seen, &goal),
            Found::Ours(seen) => self.while_busy(seen).unwrap_or_else(|| self.update(seen, &goal)),
            Found::Unmarked(seen) if is_new && adopts => self.adopt(seen, &goal),
            Found::Unmarked(seen) | Found::Theirs(seen) if is_new => {
                self.once_trusted(Next::Fail(self.describe_clash(seen)))
            }
            lost => self.converge_on_lost(lost, &goal),
        }
    }

    fn create(&mut self, goal: &Converge) -> Next {
        // With Adopt left in a template, a replacement may still need a resource that is new.
        if goal.wanted.policy().adopt && self.lane.predecessor.is_none() {
            return self.once_trusted(Next::Fail(format!(
                "{} does not exist, so it cannot be adopted",
                self.lane.id
            )));
        }
        if let Err(problems) =
            Problems::none_or_all(self.kind.rules.create_problems(&goal.wanted.values))
        {
            return Next::Fail(problems.to_string());
        }
        self.start_from(goal, false);
        self.unless_claimed(self.call(Verb::Create))
    }

    fn adopt(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        if let Some(next) = self.while_busy(seen).or_else(|| self.refuse_adoption(seen, goal)) {
            return next;
        }
        self.start_from(goal, true);
        let mark = self.powered(seen, self.kind.rules.mark_needs(), self.call(Verb::Mark));
        self.unless_claimed(mark)
    }

    /// It bears this owner's mark though no call is on record: the table has lost it, or never knew.
    fn take_back(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        if seen.state == State::Deleting || self.look.at < self.operation.trust_from {
            return Next::Wait(self.paced());
        }
        let adopts = goal.wanted.policy().adopt;
        if let Some(next) = self
            .while_busy(seen)
            .or_else(|| adopts.then(|| self.refuse_adoption(seen, goal)).flatten())
        {
            return next;
        }
        self.start_from(goal, adopts);
        self.recognise(seen);
        self.lane.ever_ready = true;
        // It may hold data, so a failure must not clean it up.
        self.lane.established_at = (!adopts).then_some(self.look.at);
        self.update(seen, goal)
    }

    fn start_from(&mut self, goal: &Converge, adopted: bool) {
        (self.lane.accepted, self.lane.adopted) = (goal.wanted.clone(), adopted);
        // The create call sets every secret, and adoption none.
        self.lane.unset_secrets = Default::default();
        if let Goal::Converge(goal) = &mut self.operation.goal {
            goal.changed_literals = Default::default();
        }
    }

    fn refuse_adoption(&self, seen: &Seen<Live>, goal: &Converge) -> Option<Next> {
        if let Some(refusal) = goal.wanted.policy().adoption_refusal() {
            return Some(Next::Fail(refusal.to_string()));
        }
        let shown = |value: &Option<Value>| {
            value.as_ref().map_or_else(
                || "unset".to_owned(),
                |value| longhaul_protocol::shorten(&value.to_string(), 200),
            )
        };
        let describe = |one: &Difference| {
            format!("{} is {}, not {}", one.path, shown(&one.actual), shown(&one.wanted))
        };
        let differences: Vec<_> =
            self.kind.drift(&goal.wanted, &seen.live.actual()).iter().map(describe).collect();
        (!differences.is_empty()).then(|| {
            Next::Fail(format!(
                "{} was not adopted, because it differs: {}",
                self.lane.id,
                differences.join("; ")
            ))
        })
    }

    fn converge_on_lost(&mut self, lost: Found<'_>, goal: &Converge) -> Next {
        let reason = self.describe_loss(lost);
        if let wait @ Next::Wait(_) = self.once_quiet(done()) {
            return wait;
        }
        let is_absent = matches!(self.look.observation, Ok(Observation::Absent));
        match &mut self.operation.goal {
            Goal::Converge(goal) if goal.rollback => {
                goal.excuse = Some(reason);
                Next::Succeed(vec![self.loss_as_drift(lost)])
            }
            // An Apply asks for the resource to exist, also after it has deleted itself.
            _ if is_absent && goal.from_scratch && self.lane.is_established() => {
                let Lane { resource_type, id, .. } = &*self.lane;
                let fresh = Lane::new(
                    resource_type,
                    id,
                    &self.operation.id,
                    goal.wanted.content.clone(),
                    self.look.at,
                );
                *self.lane = Lane {
                    pending: self.lane.pending.take(),
                    drift: self.lane.drift.clone(),
                    ..fresh
                };
                if let Goal::Converge(goal) = &mut self.operation.goal {
                    goal.settled = Default::default();
                }
                // The claim was not read before this look.
                Next::Wait(std::time::Duration::ZERO)
            }
            _ => Next::Fail(reason),
        }
    }

    fn update(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        if let (State::Broken(why), false) =
            (&seen.state, self.lane.is_established() || self.lane.adopted)
        {
            return Next::Fail(format!("{} failed to come up: {why}", self.lane.id));
        }
        let (actual, lane) = (seen.live.actual(), &*self.lane);
        let scope = scope(self.kind, lane, self.operation.converge().unwrap_or(goal), &actual);
        let comparison = self.kind.compare(&goal.wanted, &scope, lane.past(goal.rollback), &actual);
        let mut plan = self.kind.assess(&comparison, &actual, Some(&seen.live));
        if goal.rollback {
            plan = self.possible_part(
                comparison.target.clone(),
                &comparison.differences,
                &actual,
                seen,
            );
        } else if !plan.replacing.is_empty() {
            return self.replace(&plan, seen, goal);
        }
        if !plan.refusals.is_empty() {
            return self.once_trusted(Next::Fail(Problems(plan.refusals).to_string()));
        }
        if let Some(PlannedCall { call, differences }) = plan.calls.into_iter().next() {
            let modify =
                Next::Call(Verb::Modify(call.name.to_owned()), comparison.target, differences);
            return self.powered(seen, call.needs, modify);
        }
        self.restore_power(seen).unwrap_or_else(|| self.finish(seen, &scope, &actual))
    }

    /// The calls of a rollback that nothing objects to. It gives up on the other fields.
    fn possible_part(
        &mut self,
        target: Value,
        differences: &[Difference],
        actual: &Value,
        seen: &Seen<Live>,
    ) -> Plan {
        let mut comparison = Comparison { target, differences: differences.to_vec() };
        loop {
            let plan = self.kind.assess(&comparison, actual, Some(&seen.live));
            let is_named = |one: &&Difference| {
                plan.refusals.iter().any(|refusal| one.path.is_within(&refusal.path))
            };
            let mut impossible: Vec<_> = comparison
                .differences
                .iter()
                .filter(is_named)
                .chain(&plan.replacing)
                .cloned()
                .collect();
            if impossible.is_empty() {
                // A refusal may name a missing consent and not the field that needs it.
                let is_refused = |planned: &&PlannedCall| {
                    !self
                        .kind
                        .rules
                        .refusals(
                            actual,
                            &comparison.target,
                            &planned.differences,
                            Some(&seen.live),
                        )
                        .is_empty()
                };
                impossible = plan
                    .calls
                    .iter()
                    .filter(is_refused)
                    .flat_map(|planned| planned.differences.clone())
                    .collect();
            }
            let (Goal::Converge(goal), false) = (&mut self.operation.goal, impossible.is_empty())
            else {
                return Plan { refusals: Vec::new(), ..plan };
            };
            let why = if plan.refusals.is_empty() {
                "it would take a replacement".to_owned()
            } else {
                Problems(plan.refusals).to_string()
            };
            goal.give_up_on(&impossible, &why);
            comparison.differences.retain(|difference| !impossible.contains(difference));
        }
    }

    fn replace(&self, plan: &Plan, seen: &Seen<Live>, goal: &Converge) -> Next {
        let (old, new) = (self.lane.accepted.policy(), goal.wanted.policy());
        let mut refusals =
            self.kind.replacement_refusals(plan, old, new, self.lane.is(&goal.fresh_id));
        refusals.extend(self.kind.rules.collision(&seen.live, &goal.wanted.values));
        if refusals.is_empty() { Next::Replace } else { Next::Fail(Problems(refusals).to_string()) }
    }

    /// The drift after a rollback that gave up on some fields, of which it may have had to remove some.
    fn left_over(&self, goal: &Converge, actual: &Value) -> Vec<Difference> {
        let mut scope = Scope { fields: goal.settled.content.clone(), ..Scope::default() };
        scope.fields.retain(|path| path.get(&goal.wanted.values).is_none());
        let past = self.lane.past(goal.rollback);
        let mut unremoved = self.kind.compare(&goal.wanted, &scope, past, actual).differences;
        unremoved.retain(|difference| !difference.unreadable);
        [self.kind.drift(&goal.wanted, actual), unremoved].concat()
    }

    fn finish(&mut self, seen: &Seen<Live>, scope: &Scope, actual: &Value) -> Next {
        let Some(goal) = self.operation.converge() else { return done() };
        self.lane.outputs = seen.live.outputs().into();
        let next = Next::Succeed(if goal.excuse.is_some() {
            self.left_over(goal, actual)
        } else {
            Vec::new()
        });
        // Fields that seem right without a call may have been read from before an earlier change.
        let is_local = |path| matches!(self.kind.field(path), Some((_, Effect::Local)));
        if self.lane.is_established() && !scope.fields.iter().all(is_local) {
            self.once_trusted(next)
        } else {
            next
        }
    }
}

impl Converge {
    pub(super) fn give_up_on(&mut self, differences: &[Difference], why: &str) {
        self.settled.content.extend(differences.iter().map(|difference| difference.path.clone()));
        self.excuse.get_or_insert_with(|| longhaul_protocol::shorten(why, 500));
    }
}
