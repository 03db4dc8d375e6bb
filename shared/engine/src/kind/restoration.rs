//! Which removed fields go back to the values that they had before Longhaul first set them.

use std::collections::BTreeMap;

use longhaul_protocol::properties::{Path, Problem};
use serde_json::Value;

use super::{Kind, Past};

type Earlier<'a> = BTreeMap<&'a Path, &'a Value>;

impl Kind {
    /// The earlier values that still fit. The cloud may since have taken a field over, or the wanted
    /// properties may rule its value out, as a slower type of disk does a provisioned speed.
    pub(super) fn restorable<'a>(
        &self,
        wanted: &Value,
        past: Past<'a>,
        actual: &Value,
    ) -> Earlier<'a> {
        let floats = self.floating_in(actual);
        // A field that only a failed update set was never the author's to remove.
        let is_removed_on_purpose =
            |path: &Path| !past.rollback && path.get(past.accepted).is_some();
        let is_hazardous = |path: &Path| self.field(path).is_some_and(|(field, _)| field.hazardous);
        let mut earlier: Earlier<'_> = (past.baselines.iter())
            .filter(|(path, _)| path.get(wanted).is_none() && !floats(path))
            .filter(|(path, _)| !(is_removed_on_purpose(path) && is_hazardous(path)))
            .collect();
        while let Some(misfit) = self.misfit(wanted, &earlier, actual) {
            earlier.remove(misfit);
        }
        earlier
    }

    /// A value without which fewer rules are broken, by preference one that a rule blames.
    fn misfit<'a>(
        &self,
        wanted: &Value,
        earlier: &Earlier<'a>,
        actual: &Value,
    ) -> Option<&'a Path> {
        if earlier.is_empty() {
            return None;
        }
        let broken = self.broken_rules(wanted, earlier, actual);
        if broken.is_empty() {
            return None;
        }
        let misfits = earlier.keys().copied().filter(|path| {
            let mut others = earlier.clone();
            others.remove(path);
            self.broken_rules(wanted, &others, actual).len() < broken.len()
        });
        misfits.max_by_key(|path| broken.iter().any(|problem| problem.path == **path))
    }

    /// A rule counts only if it stays broken when the cloud's values stand in for unset fields.
    fn broken_rules(&self, wanted: &Value, earlier: &Earlier<'_>, actual: &Value) -> Vec<Problem> {
        let (mut target, mut outcome) = (wanted.clone(), actual.clone());
        for (path, value) in earlier {
            path.set(&mut target, (*value).clone());
        }
        for path in self.leaves(&target) {
            path.set(&mut outcome, path.get(&target).cloned().unwrap_or_default());
        }
        let [mut broken, in_the_cloud] =
            [target, outcome].map(|values| self.rules.validate(&values).unwrap_or_default());
        broken.retain(|problem| in_the_cloud.contains(problem));
        broken
    }
}
