//! The parts of a request's policy that make a delete safer, which apply before it has succeeded.

use std::collections::BTreeMap;

use longhaul_protocol::properties::{Path, Problem};
use serde_json::Value;

use super::{Kind, OnDelete, Properties};

/// Values that count in place of the accepted properties' when a resource is deleted.
pub(crate) type Precautions = BTreeMap<Path, Value>;

pub(crate) const PROTECTION: &str = "DeletionProtection";
pub(crate) const ON_DELETE: &str = "OnDelete";

impl Kind {
    /// `problems` are those of the properties. A policy that cannot be read protects.
    pub(crate) fn precautions(&self, properties: &Properties, problems: &[Problem]) -> Precautions {
        let policy = properties.policy();
        let is_unreadable = problems.iter().any(|problem| {
            [PROTECTION, ON_DELETE].iter().any(|name| Path::from(*name).is_within(&problem.path))
        });
        let mut precautions = Precautions::new();
        if policy.deletion_protection || is_unreadable {
            precautions.insert(PROTECTION.into(), true.into());
        }
        if policy.on_delete == Some(OnDelete::Retain) {
            precautions.insert(ON_DELETE.into(), "Retain".into());
        }
        for (field, _) in self.fields() {
            let Some(safest) = &field.safest else { continue };
            let given = field.path.get(&properties.values).or(field.default());
            if field.is_satisfied(Some(safest), given)
                || problems.iter().any(|problem| problem.path == field.path)
            {
                precautions.insert(field.path.clone(), safest.clone());
            }
        }
        precautions
    }

    /// Whether this place says what a delete may do, or calls nothing.
    pub(crate) fn is_policy(&self, path: &Path) -> bool {
        self.is_local(path)
            || *path == PROTECTION.into()
            || self.field(path).is_some_and(|(field, _)| field.safest.is_some())
    }

    /// Whether this place names something that the resource's data depends on.
    pub(crate) fn holds_up_data(&self, path: &Path) -> bool {
        self.fields().any(|(field, _)| field.holds_up_data && field.path.overlaps(path))
    }

    /// The first such place that these properties set.
    pub(crate) fn data_dependency(&self, values: &Value) -> Option<&Path> {
        let paths = self.fields().filter(|(field, _)| field.holds_up_data);
        paths.map(|(field, _)| &field.path).find(|path| path.get(values).is_some())
    }
}
