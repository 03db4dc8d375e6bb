//! A resource's properties in one of the two templates.

use std::collections::BTreeMap;

use longhaul_engine::{Effect, Given, Kind, Path};
use longhaul_protocol::properties::Shape;
use longhaul_stack::Node;
use serde_json::Value;

use crate::mask::{MASKED, Mask};
use crate::output;
use crate::source::{Filled, fill_placeholders};

pub const UNKNOWN: &str = "(known at deployment)";

pub struct Side<'a> {
    pub filled: Filled<'a>,
    pub given: Given,
}

impl<'a> Side<'a> {
    pub fn of(kind: &'a Kind, properties: &'a Node) -> Self {
        let filled = fill_placeholders(kind, properties);
        Self { given: filled.given(kind), filled }
    }

    pub fn value(&self, path: &Path) -> Option<&Value> {
        path.get(&self.given.properties.values)
    }

    pub fn show(&self, path: &Path, value: Option<&Value>, mask: &Mask) -> String {
        let places = &self.filled.places;
        let mut inside = places.0.iter().filter(|place| place.path.is_within(path));
        let is_secret = places
            .nearest(path)
            .is_some_and(|place| place.path == *path && matches!(place.shape, Some(Shape::Secret)));
        if is_secret || inside.any(|place| place.node.secret) {
            MASKED.to_owned()
        } else if places.holds_unknown(path) {
            UNKNOWN.to_owned()
        } else {
            mask.show(&output::value(value))
        }
    }

    /// The innermost places where a deployment may give the two sides different values.
    pub fn unsure_places(&self, other: &Self) -> Vec<Path> {
        let (ours, theirs) = (self.fingerprints(), other.fingerprints());
        let unknown = self.filled.places.unknown().chain(other.filled.places.unknown());
        let differing: Vec<&Path> = (unknown.map(|place| &place.path))
            .filter(|path| ours.get(path) != theirs.get(path))
            .collect();
        let is_innermost =
            |path: &Path| !differing.iter().any(|inner| *inner != path && inner.is_within(path));
        differing.iter().copied().filter(|path| is_innermost(path)).cloned().collect()
    }

    /// Without the fields at these places that no call can change. Two different placeholders may
    /// have been given one value, and this makes the engine see a change there all the same.
    pub fn given_without(&self, kind: &Kind, places: &[&Path]) -> Given {
        let mut given = self.given.clone();
        for leaf in kind.leaves(&self.given.properties.values) {
            let is_fixed =
                matches!(kind.field(&leaf), Some((_, Effect::Replace | Effect::Refuse(_))));
            if is_fixed && places.iter().any(|place| place.overlaps(&leaf)) {
                leaf.set(&mut given.properties.values, Value::Null);
            }
        }
        given
    }

    fn fingerprints(&self) -> BTreeMap<&Path, u64> {
        self.filled.places.0.iter().map(|place| (&place.path, place.node.fingerprint())).collect()
    }
}
