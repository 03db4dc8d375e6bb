//! The one comparison behind updates, rollbacks, adoption, drift and `plan`.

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

/// What a call found in a field, for a rollback to put back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Overwritten {
    /// What the properties said, or something that the cloud does not show.
    AsDeclared,
    Absent,
    Value(Value),
}

/// The fields worth comparing. The rest are left alone, whatever has become of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub fields: BTreeSet<Path>,
    /// Secrets with a new value, which no comparison would find.
    pub secrets: BTreeSet<Path>,
    /// Values that count in place of the properties'.
    pub put_back: BTreeMap<Path, Overwritten>,
}

/// What was asked for before the wanted properties.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    pub accepted: &'a Value,
    /// What calls have asked for since.
    pub touched: &'a BTreeMap<Path, Value>,
}

#[derive(Default)]
pub(crate) struct Comparison {
    /// The wanted properties, with defaults for removed fields and the values to put back.
    pub target: Value,
    pub differences: Vec<Difference>,
    /// Fields that were absent, and that no call can remove.
    pub unremovable: Vec<Difference>,
}

impl Difference {
    pub(crate) fn new(path: impl Into<Path>, wanted: Option<Value>, actual: Option<Value>) -> Self {
        Self { path: path.into(), wanted, actual, earlier: Vec::new(), unreadable: false }
    }
}

impl<'a> Past<'a> {
    pub fn only(accepted: &'a Value) -> Self {
        static NOTHING: BTreeMap<Path, Value> = BTreeMap::new();
        Self { accepted, touched: &NOTHING }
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

impl Scope {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.fields.iter().chain(&self.secrets)
    }
}

impl Kind {
    /// The rule for a place in the properties, and its group's effect.
    pub fn field(&self, path: &Path) -> Option<(&Field, Effect<usize>)> {
        // Of equal paths the last wins, so reversed, a kind's own rule beats the common one.
        self.fields()
            .rev()
            .filter(|(field, _)| path.is_within(&field.path))
            .max_by_key(|(field, _)| &field.path)
    }

    pub(crate) fn fields(&self) -> impl DoubleEndedIterator<Item = (&Field, Effect<usize>)> {
        (self.groups().iter())
            .flat_map(|group| group.fields.iter().map(|field| (field, group.effect)))
    }

    pub(crate) fn is_local(&self, path: &Path) -> bool {
        matches!(self.field(path), Some((_, Effect::Local)))
    }

    pub(crate) fn changes_in_place(&self, path: &Path) -> bool {
        matches!(self.field(path), Some((_, Effect::Modify(_))))
    }

    /// Whether the cloud can show this place of these properties.
    pub(crate) fn can_read(&self, path: &Path, properties: &Properties) -> bool {
        !properties.secrets.contains(path)
            && self.field(path).is_some_and(|(field, _)| field.readable)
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
            ..Scope::default()
        }
    }

    /// Every field that is set, that calls or a replacement change, and that the cloud can show.
    pub(crate) fn readable(&self, properties: &Properties, actual: &Value) -> BTreeSet<Path> {
        let floats = self.floating_in(actual);
        let mut fields = self.leaves(&properties.values);
        fields.retain(|path| {
            self.can_read(path, properties) && !floats(path) && !self.is_local(path)
        });
        fields
    }

    /// Tells whether the cloud is at present moving a field of this resource by itself.
    pub(super) fn floating_in(&self, actual: &Value) -> impl Fn(&Path) -> bool + use<> {
        let floating: Vec<Path> = self.rules.floating(actual).into_iter().map(Path::from).collect();
        move |path| floating.iter().any(|field| path.is_within(field))
    }

    /// How the cloud differs from these properties, in every field that it can show.
    pub(crate) fn drift(&self, properties: &Properties, actual: &Value) -> Vec<Difference> {
        let scope = Scope { fields: self.readable(properties, actual), ..Scope::default() };
        let mut drift =
            self.compare(properties, &scope, Past::only(&Value::Null), actual).differences;
        // The resource was found by its id, so the id's parts can only be spelt otherwise.
        drift.retain(|difference| !self.moves_id(difference, &properties.values));
        drift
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
        let mut comparison = Comparison { target: wanted.values.clone(), ..Comparison::default() };
        let floats = self.floating_in(actual);
        for path in paths {
            let Some((field, effect)) = self.field(&path) else { continue };
            let (actual, overwritten) = (path.get(actual), scope.put_back.get(&path));
            let was_absent = overwritten == Some(&Overwritten::Absent);
            let given = match overwritten {
                Some(Overwritten::Value(value)) => Some(value),
                Some(Overwritten::Absent) => None,
                Some(Overwritten::AsDeclared) | None => path.get(&wanted.values),
            };
            let value = match (given, &field.unset) {
                (None, _) if floats(&path) && !was_absent => continue,
                (Some(value), _) | (None, Unset::Default(value)) => Some(value),
                (None, Unset::Clear) => None,
                (None, Unset::Keep) if !was_absent || field.is_satisfied(None, actual) => continue,
                // Clouds leave out what is false.
                (None, Unset::Keep) if actual.is_some_and(Value::is_boolean) => {
                    Some(&Value::Bool(false))
                }
                (None, Unset::Keep) => {
                    comparison.unremovable.push(Difference::new(path, None, actual.cloned()));
                    continue;
                }
            };
            match value {
                Some(value) => path.set(&mut comparison.target, value.clone()),
                None => path.remove(&mut comparison.target),
            }
            let (mut wanted, earlier) = (value.cloned(), past.lists(&path));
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
            let is_secret = wanted_secrets.contains(&path);
            // Two spellings of one thing are no change, even where the cloud shows neither.
            let is_fixed = !matches!(effect, Effect::Modify(_));
            let is_respelt = || !was_other() && field.is_satisfied(path.get(past.accepted), value);
            if is_fixed && !field.readable && !holds_new_secret(&path) && is_respelt() {
                continue;
            }
            let unreadable = !field.readable || is_secret || differs_unseen;
            if unreadable || !(is_satisfied || is_alias) {
                let actual = actual.cloned();
                comparison.differences.push(Difference {
                    path,
                    wanted,
                    actual,
                    earlier,
                    unreadable,
                });
            }
        }
        comparison
    }

    /// What a call for this difference overwrites, on a resource that had these properties.
    pub(crate) fn overwritten(&self, difference: &Difference, declared: &Value) -> Overwritten {
        let Difference { path, actual, .. } = difference;
        // An item of a keyed list can have entries that the properties never named.
        let is_as_declared =
            self.field(path).zip(path.get(declared)).is_some_and(|((field, _), value)| {
                !field.is_keyed() && field.is_satisfied(Some(value), actual.as_ref())
            });
        match actual {
            _ if difference.unreadable || is_as_declared => Overwritten::AsDeclared,
            Some(value) => Overwritten::Value(value.clone()),
            None => Overwritten::Absent,
        }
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
