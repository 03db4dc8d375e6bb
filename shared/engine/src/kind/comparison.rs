//! The one comparison behind updates, adoption, drift and `plan`.

use std::collections::{BTreeMap, BTreeSet};

use longhaul_protocol::properties::Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::field::Unset;
use super::{Effect, Field, Kind, Properties};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub path: Path,
    /// `None` asks for the field to be cleared.
    pub wanted: Option<Value>,
    pub actual: Option<Value>,
    /// For a list, what earlier properties asked for: the accepted ones, and a failed update's.
    pub earlier: Vec<Value>,
    /// The cloud cannot show whether it has the wanted value.
    pub unreadable: bool,
}

/// The fields worth comparing. The rest are left alone, whatever has become of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub fields: BTreeSet<Path>,
    /// Secrets with a new value, which no comparison would find.
    pub secrets: BTreeSet<Path>,
}

/// What is known of the time before the wanted properties.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub accepted: &'a Value,
    /// What calls have asked for since.
    pub touched: &'a BTreeMap<Path, Value>,
    /// The values that fields had before Longhaul first set them.
    pub baselines: &'a BTreeMap<Path, Value>,
    /// The wanted properties undo the last update.
    pub rollback: bool,
}

pub(crate) struct Comparison {
    /// The wanted properties, with removed fields set to what they return to.
    pub target: Value,
    pub differences: Vec<Difference>,
}

impl<'a> Past<'a> {
    pub fn only(accepted: &'a Value) -> Self {
        static NOTHING: BTreeMap<Path, Value> = BTreeMap::new();
        Self { accepted, touched: &NOTHING, baselines: &NOTHING, rollback: false }
    }

    fn lists(self, path: &Path) -> Vec<Value> {
        path.get(self.accepted)
            .into_iter()
            .chain(self.touched.get(path))
            .filter(|value| value.is_array())
            .cloned()
            .collect()
    }
}

impl Kind {
    /// The rule for a place in the properties, and its group's effect.
    pub fn field(&self, path: &Path) -> Option<(&Field, Effect<usize>)> {
        let fields = self
            .groups()
            .iter()
            .flat_map(|group| group.fields.iter().map(|field| (field, group.effect)));
        // Of equal paths the last wins, so reversed, a kind's own rule beats the common one.
        fields
            .rev()
            .filter(|(field, _)| path.is_within(&field.path))
            .max_by_key(|(field, _)| &field.path)
    }

    /// What differs between two sets of properties, given which literal secrets do.
    pub(crate) fn changes(
        &self,
        old: &Properties,
        new: &Properties,
        literals: &BTreeSet<Path>,
    ) -> Scope {
        let differs = |path: &Path| path.get(&old.values) != path.get(&new.values);
        let leaves = self.leaves(&old.values).into_iter().chain(self.leaves(&new.values));
        let references =
            new.secrets.iter().filter(|path| old.secrets.contains(path) && differs(path));
        Scope {
            fields: leaves.filter(differs).collect(),
            secrets: references.chain(literals).cloned().collect(),
        }
    }

    /// Every field that is set and that the cloud can show, among those with an effect that passes.
    pub(crate) fn readable(
        &self,
        properties: &Properties,
        actual: &Value,
        passes: fn(Effect<usize>) -> bool,
    ) -> Scope {
        let floats = self.floating_in(actual);
        let mut fields = self.leaves(&properties.values);
        fields.retain(|path| {
            !properties.secrets.contains(path)
                && !floats(path)
                && self.field(path).is_some_and(|(field, effect)| field.readable && passes(effect))
        });
        Scope { fields, secrets: BTreeSet::new() }
    }

    /// Tells whether the cloud is at present moving a field of this resource by itself.
    pub(super) fn floating_in(&self, actual: &Value) -> impl Fn(&Path) -> bool {
        let floating: Vec<Path> = self.rules.floating(actual).into_iter().map(Path::from).collect();
        move |path| floating.iter().any(|field| path.is_within(field))
    }

    /// How the cloud differs from these properties, in every field that it can show.
    pub(crate) fn drift(&self, properties: &Properties, actual: &Value) -> Vec<Difference> {
        let scope = self.readable(properties, actual, |effect| !matches!(effect, Effect::Local));
        self.compare(properties, &scope, Past::only(&Value::Null), actual).differences
    }

    pub(crate) fn compare(
        &self,
        wanted: &Properties,
        scope: &Scope,
        past: Past<'_>,
        actual: &Value,
    ) -> Comparison {
        let holds_new_secret =
            |leaf: &Path| scope.secrets.iter().any(|secret| secret.is_within(leaf));
        let (mut paths, wanted_secrets) = (scope.fields.clone(), &wanted.secrets);
        paths.extend(self.leaves(&wanted.values).into_iter().filter(holds_new_secret));
        let mut comparison = Comparison { target: wanted.values.clone(), differences: Vec::new() };
        let restorable = self.restorable(&wanted.values, past, actual);
        for path in paths {
            let Some((field, _)) = self.field(&path) else { continue };
            let value = match (
                path.get(&wanted.values).or_else(|| restorable.get(&path).copied()),
                &field.unset,
            ) {
                (Some(value), _) | (None, Unset::Default(value)) => Some(value),
                (None, Unset::Clear) => None,
                (None, Unset::Keep) => continue,
            };
            if let Some(value) = value {
                path.set(&mut comparison.target, value.clone());
            }
            let (mut wanted, actual, earlier) =
                (value.cloned(), path.get(actual), past.lists(&path));
            if let Some(Value::Array(items)) = &mut wanted {
                field.clear_removed_entries(items, &earlier);
            }
            let is_satisfied = field.is_satisfied(wanted.as_ref(), actual);
            let is_alias = !is_satisfied && field.could_stand_for(wanted.as_ref(), actual);
            let was_other = || {
                past.touched.contains_key(&path)
                    || !(past.accepted.is_null()
                        || field.is_satisfied(value, path.get(past.accepted)))
            };
            let differs_unseen = is_satisfied && holds_new_secret(&path) || is_alias && was_other();
            let unreadable = !field.readable || wanted_secrets.contains(&path) || differs_unseen;
            if unreadable || !(is_satisfied || is_alias) {
                comparison.differences.push(Difference {
                    path,
                    wanted,
                    actual: actual.cloned(),
                    earlier,
                    unreadable,
                });
            }
        }
        comparison
    }

    /// Whether the cloud now shows the wanted value of a readable difference.
    pub(crate) fn shows(&self, difference: &Difference, actual: &Value) -> bool {
        let Difference { path, wanted, .. } = difference;
        self.field(path)
            .is_none_or(|(field, _)| field.is_satisfied(wanted.as_ref(), path.get(actual)))
    }

    /// The places that are compared as one value: scalars, lists and blocks marked whole.
    pub fn leaves(&self, values: &Value) -> BTreeSet<Path> {
        let mut leaves = BTreeSet::new();
        let mut places = vec![(Path::default(), values)];
        while let Some((path, value)) = places.pop() {
            match value {
                Value::Object(block)
                    if !self.field(&path).is_some_and(|(field, _)| field.whole) =>
                {
                    places.extend(block.iter().map(|(name, value)| (path.join(name), value)));
                }
                Value::Null => {}
                _ => drop(leaves.insert(path)),
            }
        }
        leaves
    }
}
