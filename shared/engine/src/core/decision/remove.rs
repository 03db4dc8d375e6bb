//! Deleting a resource, or letting go of it.

use longhaul_protocol::properties::Path;
use serde_json::Value;

use super::{Decision, Found, Next, PlannedVerb, done};
use crate::core::verdict::Verdict;
use crate::record::{Code, Removal};
use crate::{BeforeDelete, Difference, Effect, Live, Power, Seen, Verb};

impl Decision<'_> {
    pub(super) fn remove(&mut self, found: Found<'_>, removal: Removal) -> Next {
        let retains = self.lane.retains();
        match found {
            Found::Ours(_) if self.lane.is_protected_from(removal) => {
                Next::Fail(Verdict::protected(&self.lane.id))
            }
            Found::Ours(seen) => self
                .while_busy(seen)
                .unwrap_or_else(|| if retains { self.unmark(seen) } else { self.delete(seen) }),
            Found::Unmarked(_) if self.lane.is_certain() && !retains => {
                self.once_quiet(Next::Fail(self.loss(found)))
            }
            Found::Nothing if self.sees_lookalike() && !retains => {
                self.once_quiet(Next::Fail(self.loss(found)))
            }
            // Only a resource that was started in order to change its mark has a state to go back to.
            Found::Unmarked(seen) if retains && self.lane.restore_power.is_some() => {
                self.while_busy(seen).or_else(|| self.restore_power(seen)).unwrap_or(done())
            }
            Found::Unmarked(_) if self.operation.calls.contains(&Verb::Unmark.name()) => done(),
            Found::Nothing | Found::Unmarked(_) | Found::Theirs(_) => {
                self.not_before(self.lane.sighting.doubt_until, done())
            }
        }
    }

    fn unmark(&mut self, seen: &Seen<Live>) -> Next {
        let needs = self.kind.rules.mark_needs();
        // Once the mark is off, nobody will restore a power state that an update left changed.
        let owed = needs.is_none().then(|| self.restore_power(seen)).flatten();
        owed.unwrap_or_else(|| self.powered(seen, needs, self.call(Verb::Unmark)))
    }

    fn delete(&mut self, seen: &Seen<Live>) -> Next {
        let values = self.lane.configuration.in_force().values;
        match self.kind.rules.before_delete(&values, &seen.live, self.lane.sighting.ever_ready) {
            BeforeDelete::Nothing => self.call(Verb::Delete),
            BeforeDelete::Resume => {
                self.powered(seen, Some(Power::Running), self.call(Verb::Delete))
            }
            BeforeDelete::Set(field, value) => self.set_first(field.into(), value, values, seen),
            BeforeDelete::Refuse(why) => Next::Fail(Verdict::new(
                Code::Refused,
                format!("{} was not deleted: {why}", self.lane.id),
            )),
        }
    }

    fn set_first(&self, path: Path, value: Value, mut spec: Value, seen: &Seen<Live>) -> Next {
        let Some((_, Effect::Modify(call))) = self.kind.field(&path) else {
            let reason = format!("{path} must change before the delete, and no call changes it");
            return Next::Fail(Verdict::new(Code::Refused, reason));
        };
        path.set(&mut spec, value.clone());
        let actual = path.get(&seen.live.actual()).cloned();
        let differences = vec![Difference::new(path, Some(value), actual)];
        Next::Call(PlannedVerb { verb: Verb::Modify(call.name.to_owned()), spec, differences })
    }
}
