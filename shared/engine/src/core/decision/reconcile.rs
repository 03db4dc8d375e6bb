//! What a reconcile does beyond an update.

use super::{Decision, Next};
use crate::record::Configuration;
use crate::{Difference, Live, Overwritten, Scope, Seen};

/// Takes up what a rollback gave up on. Where the properties name a value, theirs counts.
pub(super) fn add_unrestored(scope: &mut Scope, configuration: &Configuration) {
    for Difference { path, wanted, unreadable, .. } in configuration.unrestored.iter() {
        scope.fields.insert(path.clone());
        if !unreadable && path.get(&configuration.accepted.values).is_none() {
            let before = wanted.clone().map_or(Overwritten::Absent, Overwritten::Value);
            scope.put_back.insert(path.clone(), before);
        }
    }
}

impl Decision<'_> {
    /// No call is left to make. It ends with the drift that remains.
    pub(super) fn finish_reconciling(&mut self, seen: &Seen<Live>) -> Next {
        let accepted = self.lane.configuration.accepted.clone();
        let is_complete = self.operation.converge().is_some_and(|goal| goal.shortfall.is_none());
        // The comparison below judges each declared field that it can read, and the rest were sent.
        self.lane.configuration.unrestored.content.retain(|known| {
            let is_declared = known.path.get(&accepted.values).is_some();
            !if known.unreadable { is_complete } else { is_declared }
        });
        let drift = self.drift(seen, &accepted);
        let next = if drift.is_empty() {
            Next::Succeed(drift)
        } else {
            self.once_quiet(Next::Succeed(drift))
        };
        if let Next::Succeed(_) = next {
            self.lane.sighting.checked_at = Some(self.look.at);
        }
        next
    }
}
