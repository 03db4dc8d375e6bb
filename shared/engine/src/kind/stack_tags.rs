//! A stack's tags reach the kinds that ask for them, under the resource's own.

use std::collections::BTreeMap;

use longhaul_protocol::properties::Path;
use serde_json::Value;

use super::{Kind, Properties};
use crate::Mark;

/// Values that the stack gives, by the place that each takes in the properties.
pub(crate) type Inherited = BTreeMap<Path, Value>;

impl Kind {
    pub(crate) fn inherited(&self, stack_tags: &BTreeMap<String, String>) -> Inherited {
        let maps = self.fields().filter(|(field, _)| field.takes_stack_tags);
        let tags =
            stack_tags.iter().filter(|(key, _)| *key != Mark::KEY && !key.starts_with("aws:"));
        maps.flat_map(|(map, _)| {
            tags.clone().map(|(key, value)| (map.path.join(key), value.as_str().into()))
        })
        .collect()
    }
}

impl Properties {
    /// With these in place of any that it had inherited. Its own values win.
    pub(crate) fn inheriting(&self, inherited: &Inherited) -> Self {
        let mut properties = self.clone();
        for path in std::mem::take(&mut properties.inherited).into_keys() {
            path.remove(&mut properties.values);
        }
        for (path, value) in inherited {
            if path.get(&properties.values).is_none() {
                path.set(&mut properties.values, value.clone());
                properties.inherited.insert(path.clone(), value.clone());
            }
        }
        properties
    }
}
