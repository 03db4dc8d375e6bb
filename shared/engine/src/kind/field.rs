use std::time::Duration;

use longhaul_protocol::properties::{Path, SEALED, SecretReference};
use serde_json::Value;

use super::Power;

/// Fields that change in the same way.
#[derive(Clone, Debug)]
pub struct Group<C> {
    pub effect: Effect<C>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug)]
pub enum Effect<C> {
    /// Only tells Longhaul what to do, or is only read at create. Changing it calls nothing.
    Local,
    Modify(Call<C>),
    Replace,
    /// Cannot change, for this reason.
    Refuse(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Call<C> {
    pub id: C,
    /// What users see in plans and timelines. Unique within a kind, and stored in records.
    pub name: &'static str,
    /// Interrupts the resource's work.
    pub disruptive: bool,
    /// The engine pauses or resumes the resource for the call, and puts it back afterwards.
    pub needs: Option<Power>,
    pub typical: Duration,
}

/// A property, or everything inside a block or user map. The longest matching path applies.
///
/// Blocks and maps are compared entry by entry, so entries that Longhaul never set are ignored.
/// A list is one value, in which a block matches if every entry that is wanted does.
#[derive(Clone, Debug)]
pub struct Field {
    pub path: Path,
    pub unset: Unset,
    pub(super) readable: bool,
    pub whole: bool,
    /// The resource's data is lost or stuck without the thing that this names.
    pub holds_up_data: bool,
    /// For a field that says what a delete keeps, the value that keeps the most.
    pub safest: Option<Value>,
    /// Its values may hold secrets, so they are never shown.
    pub confidential: bool,
    pub(super) takes_stack_tags: bool,
    /// Two resources cannot have the same value at once.
    pub exclusive: bool,
    /// Only the live resource can tell whether a change to it is allowed.
    pub judged_by_cloud: bool,
    pub(super) irreversible: fn(&Value, &Value) -> bool,
    key: Option<&'static str>,
    ordered: bool,
    same: Option<fn(&Value, &Value) -> bool>,
    same_text: fn(&str, &str) -> bool,
    alias: fn(&str, &str) -> bool,
}

/// What becomes of a field that is removed from the properties. `Keep` is for one with no fixed default.
#[derive(Clone, Debug, PartialEq)]
pub enum Unset {
    Keep,
    Clear,
    Default(Value),
}

impl<C> Group<C> {
    pub fn new(effect: Effect<C>, fields: impl IntoIterator<Item = impl Into<Field>>) -> Self {
        Self { effect, fields: fields.into_iter().map(Into::into).collect() }
    }
}

impl<C> Call<C> {
    pub fn new(id: C, name: &'static str, typical: Duration) -> Self {
        Self { id, name, disruptive: false, needs: None, typical }
    }

    pub fn disruptive(self) -> Self {
        Self { disruptive: true, ..self }
    }

    pub fn needs(self, power: Power) -> Self {
        Self { needs: Some(power), ..self }
    }

    pub fn changes(self, fields: impl IntoIterator<Item = impl Into<Field>>) -> Group<C> {
        Group::new(Effect::Modify(self), fields)
    }
}

/// A field that is compared exactly, and left as it is when removed from the properties.
impl From<&str> for Field {
    fn from(dotted: &str) -> Self {
        Self {
            path: dotted.into(),
            unset: Unset::Keep,
            readable: true,
            whole: false,
            holds_up_data: false,
            safest: None,
            takes_stack_tags: false,
            confidential: false,
            exclusive: false,
            judged_by_cloud: false,
            irreversible: |_, _| false,
            key: None,
            ordered: true,
            same: None,
            same_text: |wanted, actual| wanted == actual,
            alias: |_, _| false,
        }
    }
}

impl Field {
    /// Removing it from the properties removes it from the resource.
    pub fn cleared_when_unset(self) -> Self {
        Self { unset: Unset::Clear, ..self }
    }

    /// Removing it from the properties sets this value.
    pub fn defaults_to(self, value: impl Into<Value>) -> Self {
        Self { unset: Unset::Default(value.into()), ..self }
    }

    /// Some changes to it cannot be undone, such as those that delete backups or grow a disk.
    /// `is_so` tells which, as `(wanted, actual)` with null for unset. They are made last, in calls
    /// of their own.
    pub fn irreversible_when(self, is_so: fn(&Value, &Value) -> bool) -> Self {
        Self { irreversible: is_so, ..self }
    }

    /// It names something that a stack may delete and that the resource's data depends on, such as
    /// an encryption key. No early or partial SUCCESS is given while that could be deleted too soon.
    pub fn holding_up_data(self) -> Self {
        Self { holds_up_data: true, ..self }
    }

    /// It says what a delete keeps, and this value keeps the most. A request that gives it, or
    /// leaves the field to default to it, has it apply at once.
    pub fn safest(self, value: impl Into<Value>) -> Self {
        Self { safest: Some(value.into()), ..self }
    }

    /// It is free text in which people put secrets, such as a script. Its values never appear in an
    /// event, a log or a reason.
    pub fn confidential(self) -> Self {
        Self { confidential: true, ..self }
    }

    /// It is a map of tags, to which the stack's own tags are added.
    pub fn taking_stack_tags(self) -> Self {
        Self { takes_stack_tags: true, ..self }
    }

    /// A successor cannot have its predecessor's value, such as an address. `plan` goes by this.
    pub fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Only the live resource can tell whether a change to it is allowed, so `plan` cannot.
    pub fn judged_by_cloud(self) -> Self {
        Self { judged_by_cloud: true, ..self }
    }

    /// The cloud never returns it, so only a change in the properties counts, and it cannot drift.
    pub fn unreadable(self) -> Self {
        Self { readable: false, ..self }
    }

    /// The cloud returns what the text stands for, such as a family's image. `alias` says whether
    /// `wanted` could stand for `actual`: that is not drift, but a change to it in the properties counts.
    pub fn resolved_by_cloud(self, alias: fn(&str, &str) -> bool) -> Self {
        Self { alias, ..self }
    }

    /// A block that is one value, not compared entry by entry.
    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }

    /// A list of blocks that this entry tells apart. An entry that is removed from one of them
    /// becomes a null in the wanted value, so that it is cleared.
    pub fn keyed_by(self, key: &'static str) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Lists in it are sets.
    pub fn unordered(self) -> Self {
        Self { ordered: false, ..self }
    }

    pub fn ignoring_case(self) -> Self {
        self.text_compared_by(str::eq_ignore_ascii_case)
    }

    /// Compares each piece of text in it, as `(wanted, actual)`.
    pub fn text_compared_by(self, same_text: fn(&str, &str) -> bool) -> Self {
        Self { same_text, ..self }
    }

    /// Compares its whole value, as `(wanted, actual)`, with null for unset.
    pub fn compared_by(self, same: fn(&Value, &Value) -> bool) -> Self {
        Self { same: Some(same), whole: true, ..self }
    }

    pub fn default(&self) -> Option<&Value> {
        if let Unset::Default(value) = &self.unset { Some(value) } else { None }
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.key.is_some()
    }

    pub(super) fn is_satisfied(&self, wanted: Option<&Value>, actual: Option<&Value>) -> bool {
        let (wanted, actual) = (wanted.unwrap_or(&Value::Null), actual.unwrap_or(&Value::Null));
        self.same.map_or_else(|| self.matches(wanted, actual), |same| same(wanted, actual))
    }

    pub(super) fn could_stand_for(&self, wanted: Option<&Value>, actual: Option<&Value>) -> bool {
        let texts = wanted.and_then(Value::as_str).zip(actual.and_then(Value::as_str));
        texts.is_some_and(|(wanted, actual)| (self.alias)(wanted, actual))
    }

    pub(super) fn clear_removed_entries(&self, items: &mut [Value], earlier: &[Value]) {
        let Some(key) = self.key else { return };
        for old in earlier.iter().filter_map(Value::as_array).flatten() {
            let same_items = items.iter_mut().filter(|item| self.matches(&item[key], &old[key]));
            for item in same_items.filter_map(Value::as_object_mut) {
                for name in old.as_object().into_iter().flat_map(|old| old.keys()) {
                    item.entry(name).or_insert(Value::Null);
                }
            }
        }
    }

    fn matches(&self, wanted: &Value, actual: &Value) -> bool {
        match (wanted, actual) {
            (Value::String(wanted), Value::String(actual)) => (self.same_text)(wanted, actual),
            (Value::Number(wanted), Value::Number(actual)) => {
                wanted == actual || wanted.as_f64() == actual.as_f64()
            }
            (Value::Array(wanted), Value::Array(actual)) if self.ordered => {
                wanted.len() == actual.len()
                    && wanted.iter().zip(actual).all(|(one, other)| self.matches(one, other))
            }
            (Value::Array(wanted), Value::Array(actual)) => {
                wanted.iter().all(|one| actual.iter().any(|other| self.matches(one, other)))
                    && actual.iter().all(|other| wanted.iter().any(|one| self.matches(one, other)))
            }
            (Value::Object(wanted), Value::Object(_) | Value::Null) => wanted
                .iter()
                .all(|(name, value)| is_secret(value) || self.matches(value, &actual[name])),
            // Clouds leave out zero values. An empty string is a value only in a user map.
            (Value::Null, other) => is_zero(other),
            (other, Value::Null) => is_zero(other) && !other.is_string(),
            _ => wanted == actual,
        }
    }
}

fn is_secret(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text == SEALED || SecretReference::parse(text).is_some())
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(_) => false,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.values().all(is_zero),
    }
}
