//! Moves a resource that is ours towards the wanted properties, one call at a time.

use longhaul_protocol::properties::{Path, Problems};
use serde_json::Value;

use super::reconcile::add_unrestored;
use super::{Decision, Next, PlannedVerb, done};
use crate::core::verdict::Verdict;
use crate::record::{Code, Converge, Lane, Mode};
use crate::{
    Difference, Effect, Kind, Live, PROTECTION, Plan, PlannedCall, Scope, Seen, State, Verb,
    replacing_move,
};

/// The fields that an operation still has to bring to their wanted values, if they lack them.
pub(in crate::core) fn scope(kind: &Kind, lane: &Lane, goal: &Converge, actual: &Value) -> Scope {
    let configuration = &lane.configuration;
    let mut scope = kind.changes(&configuration.accepted, &goal.wanted, &goal.changed_literals);
    scope.fields.extend(configuration.touched.keys().chain(configuration.put_back.keys()).cloned());
    scope.secrets.extend(configuration.unset_secrets.iter().cloned());
    scope.put_back = configuration.put_back.content.clone();
    if goal.mode == Mode::Reconcile {
        add_unrestored(&mut scope, configuration);
    }
    if goal.mode.may_create() || goal.mode == Mode::Reconcile {
        let more = unasked_fields(kind, lane, goal, actual);
        scope.fields.extend(more.into_iter().filter(|path| kind.changes_in_place(path)));
    }
    scope.fields.retain(|path| !goal.settled.contains(path));
    scope.secrets.retain(|path| !goal.settled.iter().any(|settled| path.is_within(settled)));
    scope
}

/// What may be wrong on a resource although its properties have not changed.
fn unasked_fields(kind: &Kind, lane: &Lane, goal: &Converge, actual: &Value) -> Vec<Path> {
    let wanted = &goal.wanted.values;
    let readable = kind.readable(&goal.wanted, actual);
    if !lane.is_being_made() {
        return readable.into_iter().collect();
    }
    let leaves = kind.leaves(wanted).into_iter();
    if lane.is_adopted() {
        return leaves
            .filter(|path| {
                !kind.can_read(path, &goal.wanted) || goal.wanted.inherited.contains_key(path)
            })
            .collect();
    }
    // The cloud took the create call, so other text that it shows differently is only respelt.
    let unset: Vec<Path> =
        kind.rules.unset_by_create(wanted).iter().map(|name| (*name).into()).collect();
    let is_plain =
        |path: &Path| path.get(actual).is_none_or(|value| value.is_boolean() || value.is_number());
    let is_open = |path: &Path| {
        unset.iter().any(|field| path.is_within(field)) || readable.contains(path) && is_plain(path)
    };
    leaves.filter(is_open).collect()
}

impl Decision<'_> {
    pub(super) fn update(&mut self, seen: &Seen<Live>, goal: &Converge) -> Next {
        let actual = seen.live.actual();
        let goal = &self.operation.converge().unwrap_or(goal).clone();
        let scope = scope(self.kind, self.lane, goal, &actual);
        let mut comparison =
            self.kind.compare(&goal.wanted, &scope, self.lane.configuration.past(), &actual);
        let id = self.kind.id_in_place(&goal.wanted.values, &actual);
        if id.is_some_and(|id| self.lane.is(&id)) {
            comparison.differences.retain(|one| !self.kind.moves_id(one, &goal.wanted.values));
        }
        let plan = if goal.mode.undoes() || goal.mode == Mode::Reconcile {
            self.possible_part(&mut comparison, seen, &actual)
        } else {
            self.kind.assess(&comparison, &actual, Some(&seen.live))
        };
        if !plan.replacing.is_empty() {
            return self.replace(&plan, seen, goal);
        }
        if !plan.refusals.is_empty() {
            return self
                .once_trusted(Next::Fail(Verdict::new(Code::Refused, Problems(plan.refusals))));
        }
        // A move takes the resource before it changes it, and its rollback returns it last.
        let is_due = goal.mode != Mode::HandBack || plan.calls.is_empty();
        if seen.mark.as_deref() != Some(self.mark.as_str()) && is_due && !goal.power_is_stuck {
            return self.powered(seen, self.kind.rules.mark_needs(), self.call(Verb::Remark));
        }
        self.watch_power(&plan, goal);
        let Some(PlannedCall { call, differences, irreversible }) = plan.calls.into_iter().next()
        else {
            return self.restore_power(seen).unwrap_or_else(|| self.finish(seen, &scope));
        };
        // A start can fail, so it comes before what cannot be undone.
        if irreversible
            && call.needs.is_none()
            && let Some(next) = self.restore_power(seen)
        {
            return next;
        }
        self.watch_bystanders(call.id, goal, &actual);
        let verb = Verb::Modify(call.name.to_owned());
        let modify = Next::Call(PlannedVerb { verb, spec: comparison.target, differences });
        self.powered(seen, call.needs, modify)
    }

    /// A stop for the sake of another call can give the properties their own power state, so what
    /// a rollback must put back is noted before any call is made for it.
    fn watch_power(&mut self, plan: &Plan, goal: &Converge) {
        let needs_power = plan.calls.first().is_some_and(|first| first.call.needs.is_some());
        if needs_power && self.kind.rules.wanted_power(&goal.wanted.values).is_some() {
            let differences = plan.calls.iter().flat_map(|planned| &planned.differences);
            let readable: Vec<_> = differences.filter(|one| !one.unreadable).cloned().collect();
            self.lane.configuration.note_call(self.kind, &self.operation.id, &readable);
        }
    }

    /// A call can unsettle the other fields of its group, so those that are right stay in scope.
    fn watch_bystanders(&mut self, call: usize, goal: &Converge, actual: &Value) {
        let in_group = |path: &Path| matches!(self.kind.field(path), Some((_, Effect::Modify(other))) if other.id == call);
        let values = |path: Path| {
            let (wanted, actual) =
                (path.get(&goal.wanted.values).cloned(), path.get(actual).cloned());
            Difference::new(path, wanted, actual)
        };
        let fields =
            self.kind.readable(&goal.wanted, actual).into_iter().filter(in_group).map(values);
        // A field that data depends on would count as at risk for as long as it is in scope.
        let is_right = |field: &Difference| {
            self.kind.shows(field, actual) && !self.kind.holds_up_data(&field.path)
        };
        let right: Vec<_> = fields.filter(is_right).collect();
        self.lane.configuration.note_call(self.kind, &self.operation.id, &right);
    }

    fn replace(&self, plan: &Plan, seen: &Seen<Live>, goal: &Converge) -> Next {
        let (configuration, new) = (&self.lane.configuration, goal.wanted.policy());
        // Protection that this very request brings holds back the predecessor's delete, not this.
        let is_protected = configuration.accepted.policy().deletion_protection
            || configuration.precautions.contains_key(&PROTECTION.into())
                && !new.deletion_protection;
        let is_moving = self
            .lane
            .origin
            .handover
            .as_ref()
            .is_some_and(|one| one.operation == self.operation.id);
        let mut refusals = if is_moving {
            replacing_move(&plan.replacing)
        } else {
            self.kind.replacement_refusals(plan, is_protected, &new, self.lane.is(&goal.fresh_id))
        };
        refusals.extend(self.kind.rules.collision(&seen.live, &goal.wanted.values));
        let code = if is_protected && !is_moving { Code::Protected } else { Code::Refused };
        if refusals.is_empty() {
            Next::Replace
        } else {
            Next::Fail(Verdict::new(code, Problems(refusals)))
        }
    }

    /// An operation that leaves the resource broken has not done what it was asked.
    fn mend(&mut self, why: &str) -> Option<Next> {
        let has_tried = |call: &&str| self.operation.calls.iter().any(|made| made == call);
        let has_given_up = self.operation.converge().is_some_and(|goal| goal.shortfall.is_some());
        if let Some(call) =
            self.kind.rules.repair().filter(|call| !has_tried(call) && !has_given_up)
        {
            return Some(self.call(Verb::Modify(call.to_owned())));
        }
        let reason = format!("{} is broken: {why}", self.lane.id);
        let next = self.once_quiet(Next::Fail(Verdict::new(Code::CloudError, &reason)));
        match self.operation.converge_mut() {
            Some(goal) if goal.mode.undoes() && matches!(next, Next::Fail(_)) => {
                goal.shortfall.get_or_insert(reason);
                None
            }
            _ => Some(next),
        }
    }

    fn finish(&mut self, seen: &Seen<Live>, scope: &Scope) -> Next {
        self.lane.sighting.outputs = seen.live.outputs().into();
        let touches_cloud = !scope.fields.iter().all(|path| self.kind.is_local(path));
        let only_sets_policy = scope.fields.iter().all(|path| self.kind.is_policy(path))
            && self.lane.configuration.touched.keys().all(|path| self.kind.is_policy(path));
        if let (State::Broken(why), false) = (&seen.state, only_sets_policy)
            && let Some(next) = self.mend(why)
        {
            return next;
        }
        let Some(goal) = self.operation.converge() else { return done() };
        let short = goal.shortfall.is_some().then(|| goal.wanted.clone());
        // Fields that seem right without a call may have been read from before an earlier change.
        let may_be_stale = touches_cloud || self.lane.origin.former_mark.is_some();
        if self.lane.was_established() && may_be_stale && self.look.at < self.operation.trust_from {
            return self.once_trusted(done());
        }
        if goal.mode == Mode::Reconcile {
            return self.finish_reconciling(seen);
        }
        Next::Succeed(short.map(|wanted| self.drift(seen, &wanted)).unwrap_or_default())
    }
}
