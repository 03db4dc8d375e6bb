use std::collections::BTreeMap;

use longhaul_protocol::properties::{Path, Problem};
use serde_json::Value;

use super::field::Unset;
use super::{Call, Comparison, Difference, Effect, Given, Kind, Live, Past, Policy, Scope};

/// What an update does. With a refusal it does nothing; with a replacement it makes no calls.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub local: Vec<Difference>,
    /// In the order in which they are made.
    pub calls: Vec<PlannedCall>,
    pub replacing: Vec<Difference>,
    pub refusals: Vec<Problem>,
    /// Removed properties whose value stays, because they have no fixed default.
    pub kept: Vec<Path>,
    /// Changed properties whose effect depends on the live resource, which may have the value already
    /// or refuse it.
    pub unknowable: Vec<Path>,
}

#[derive(Clone, Debug)]
pub struct PlannedCall {
    pub call: Call<usize>,
    pub differences: Vec<Difference>,
    /// No rollback can undo it, so it follows every call that one can.
    pub irreversible: bool,
}

impl Kind {
    /// The update from `old` to `new`, supposing that the resource is as `old` says.
    pub fn plan(&self, old: &Given, new: &Given) -> Plan {
        let (before, after) = (&old.properties, &new.properties);
        let mut scope = self.changes(before, after, &new.changed_literals(old));
        let mut current = before.values.clone();
        for path in &scope.fields {
            let default = self.field(path).and_then(|(field, _)| field.default());
            if let (None, Some(value)) = (path.get(&current), default) {
                path.set(&mut current, value.clone());
            }
        }
        let (floated, floats) = (self.floating_in(&current), self.floating_in(&after.values));
        let kept = self.kept(&scope, &after.values, |path| {
            if self.changes_in_place(path) { floats(path) } else { floated(path) }
        });
        scope.fields.retain(|path| !kept.contains(path));
        let comparison = self.compare(after, &scope, Past::only(&before.values), &current);
        let mut plan = self.assess(&comparison, &current, None);
        if !plan.replacing.is_empty() {
            let id =
                |given: &Given, name| self.rules.physical_id(&given.properties.values, name).ok();
            let same_id = matches!((id(old, "old"), id(new, "new")), (Some(old), Some(new)) if old.eq_ignore_ascii_case(&new));
            let is_protected = before.policy().deletion_protection;
            plan.refusals =
                self.replacement_refusals(&plan, is_protected, &after.policy(), same_id);
            plan.refusals.extend(self.create_problems(new));
            plan.refusals.extend(self.collisions(&before.values, &after.values));
        }
        plan.refusals.extend(after.policy().late_move(&before.policy()));
        plan.kept = kept;
        let unknowable = comparison.differences.iter().filter(|one| self.is_unknowable(one, after));
        plan.unknowable = unknowable.map(|difference| difference.path.clone()).collect();
        // What the cloud has been moving by itself may have any value by now.
        let is_adrift = |path: &&Path| {
            self.changes_in_place(path) && floated(path) && !plan.unknowable.contains(path)
        };
        let adrift: Vec<_> = scope.fields.iter().filter(is_adrift).cloned().collect();
        plan.unknowable.extend(adrift);
        plan
    }

    fn collisions(&self, predecessor: &Value, successor: &Value) -> Vec<Problem> {
        let paths =
            self.fields().filter(|(field, _)| field.exclusive).map(|(field, _)| &field.path);
        let shared = paths.filter(|path| {
            path.get(predecessor).is_some_and(|old| Some(old) == path.get(successor))
        });
        let why = "is in use by the resource being replaced, which is deleted last";
        shared.map(|path| Problem::new(path.clone(), why)).collect()
    }

    fn kept(&self, scope: &Scope, wanted: &Value, floats: impl Fn(&Path) -> bool) -> Vec<Path> {
        let stays = |path: &Path| {
            floats(path) || self.field(path).is_some_and(|(field, _)| field.unset == Unset::Keep)
        };
        let removed = scope.fields.iter().filter(|path| path.get(wanted).is_none());
        removed.filter(|path| !self.is_local(path) && stays(path)).cloned().collect()
    }

    fn is_unknowable(&self, difference: &Difference, wanted: &super::Properties) -> bool {
        let is_number = |value: &Option<Value>| {
            value.as_ref().and_then(Value::as_str).is_some_and(|text| text.parse::<u64>().is_ok())
        };
        let was_chosen_by_cloud = difference.actual.is_none()
            && !difference.unreadable
            && !self.is_local(&difference.path)
            && self.field(&difference.path).is_some_and(|(field, _)| field.unset == Unset::Keep);
        let may_be_respelt = is_number(&difference.wanted) != is_number(&difference.actual)
            && self.moves_id(difference, &wanted.values);
        let is_judged =
            self.field(&difference.path).is_some_and(|(field, _)| field.judged_by_cloud);
        was_chosen_by_cloud || may_be_respelt || is_judged
    }

    /// Sorts differences by their effect, and asks the kind for objections to the calls.
    pub(crate) fn assess(
        &self,
        comparison: &Comparison,
        current: &Value,
        live: Option<&Live>,
    ) -> Plan {
        let mut plan = Plan::default();
        let mut calls = BTreeMap::new();
        for difference in comparison.differences.iter().cloned() {
            match self.field(&difference.path) {
                None | Some((_, Effect::Local)) => plan.local.push(difference),
                Some((_, Effect::Replace)) => plan.replacing.push(difference),
                Some((_, Effect::Refuse(why))) => {
                    plan.refusals.push(Problem::new(difference.path, why));
                }
                Some((field, Effect::Modify(call))) => {
                    let [wanted, actual] = [&difference.wanted, &difference.actual]
                        .map(|value| value.as_ref().unwrap_or(&Value::Null));
                    let irreversible = (field.irreversible)(wanted, actual);
                    let planned = calls.entry((irreversible, call.id)).or_insert_with(|| {
                        PlannedCall { call, differences: Vec::new(), irreversible }
                    });
                    planned.differences.push(difference);
                }
            }
        }
        if !plan.replacing.is_empty() {
            return Plan { refusals: Vec::new(), ..plan };
        }
        plan.calls = calls.into_values().collect();
        let modified: Vec<_> =
            plan.calls.iter().flat_map(|planned| planned.differences.clone()).collect();
        if !modified.is_empty() {
            plan.refusals.extend(self.rules.refusals(current, &comparison.target, &modified, live));
        }
        plan
    }

    pub(crate) fn replacement_refusals(
        &self,
        plan: &Plan,
        is_protected: bool,
        new: &Policy,
        same_id: bool,
    ) -> Vec<Problem> {
        let name = self.profile().name_property;
        let obstacles = [
            is_protected.then(|| "DeletionProtection is on (turn it off in an update of its own)".to_owned()),
            (self.profile().holds_data && !new.allow_replacement)
                .then(|| "it holds data (set AllowReplacement to consent)".to_owned()),
            same_id.then(|| format!("the new one is made first and would have the same name (change or remove {name})")),
        ];
        let obstacles = obstacles.into_iter().flatten().collect::<Vec<_>>().join(", and ");
        if obstacles.is_empty() {
            return Vec::new();
        }
        let why = format!("changing it replaces the resource, but {obstacles}");
        plan.replacing
            .iter()
            .map(|difference| Problem::new(difference.path.clone(), &why))
            .collect()
    }
}
