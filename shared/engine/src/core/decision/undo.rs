//! A rollback does what it can, and leaves the rest as drift.

use longhaul_protocol::properties::Problems;
use serde_json::Value;

use super::Decision;
use crate::record::{Configuration, Converge};
use crate::{Comparison, Difference, Live, Plan, PlannedCall, Seen, State};

impl Decision<'_> {
    /// The calls that nothing objects to. It gives up on the other fields once no call is left,
    /// since one of those may remove the objection.
    pub(super) fn possible_part(
        &mut self,
        comparison: &mut Comparison,
        seen: &Seen<Live>,
        actual: &Value,
    ) -> Plan {
        let mut impossible = std::mem::take(&mut comparison.unremovable);
        let mut why = "it was unset before, and cannot be unset again".to_owned();
        let mut set_aside = Vec::new();
        loop {
            comparison.differences.retain(|difference| !impossible.contains(difference));
            set_aside.extend((!impossible.is_empty()).then_some((impossible, why)));
            let plan = self.kind.assess(comparison, actual, Some(&seen.live));
            impossible = self.objected_to(&plan, comparison, seen, actual);
            if impossible.is_empty() {
                if let Some(goal) = self.operation.converge_mut().filter(|_| plan.calls.is_empty())
                {
                    for (differences, why) in set_aside {
                        goal.give_up_on(&mut self.lane.configuration, &differences, &why);
                    }
                }
                return Plan { refusals: Vec::new(), ..plan };
            }
            why = match (plan.refusals.is_empty(), plan.replacing.is_empty()) {
                (false, _) => Problems(plan.refusals).to_string(),
                (true, false) => "it would take a replacement".to_owned(),
                (true, true) => "it could not be started or stopped for that".to_owned(),
            };
        }
    }

    fn objected_to(
        &self,
        plan: &Plan,
        comparison: &Comparison,
        seen: &Seen<Live>,
        actual: &Value,
    ) -> Vec<Difference> {
        let is_named = |one: &&Difference| {
            plan.refusals.iter().any(|refusal| one.path.is_within(&refusal.path))
        };
        let named: Vec<_> = comparison
            .differences
            .iter()
            .filter(is_named)
            .chain(&plan.replacing)
            .cloned()
            .collect();
        if !named.is_empty() {
            return named;
        }
        let is_stuck = self.operation.converge().is_some_and(|goal| goal.power_is_stuck);
        // A refusal may name a missing consent and not the field that needs it.
        let is_impossible = |planned: &&PlannedCall| {
            let needs_other_power =
                planned.call.needs.is_some_and(|power| seen.state != State::Settled(power));
            let (target, live) = (&comparison.target, Some(&seen.live));
            is_stuck && needs_other_power
                || !self.kind.rules.refusals(actual, target, &planned.differences, live).is_empty()
        };
        plan.calls
            .iter()
            .filter(is_impossible)
            .flat_map(|planned| planned.differences.clone())
            .collect()
    }
}

impl Converge {
    pub(super) fn give_up_on(
        &mut self,
        configuration: &mut Configuration,
        differences: &[Difference],
        why: &str,
    ) {
        self.settled.content.extend(differences.iter().map(|difference| difference.path.clone()));
        self.shortfall.get_or_insert_with(|| longhaul_protocol::shorten(why, 500));
        // What a reconcile cannot mend is no later update's to mend.
        if self.mode.undoes() {
            configuration.give_up_on(differences.to_vec());
        }
    }
}
