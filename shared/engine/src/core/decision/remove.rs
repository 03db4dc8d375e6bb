//! Deleting a resource, or letting go of it.

use longhaul_protocol::eventbridge::Action;
use longhaul_protocol::properties::Path;
use serde_json::Value;

use super::{Decision, Found, Next, done};
use crate::record::{Existence, Lane};
use crate::{BeforeDelete, Difference, Effect, Live, Power, Seen, Verb};

pub(in crate::core) fn protected(lane: &Lane) -> String {
    format!("{} has DeletionProtection; turn that off in an update first", lane.id)
}

impl Decision<'_> {
    pub(super) fn remove(&mut self, found: Found<'_>, undoing: bool) -> Next {
        let (retains, is_known) = (self.lane.retains(), self.lane.existence == Existence::Certain);
        match found {
            Found::Ours(_) if self.lane.is_protected() && !undoing => {
                Next::Fail(protected(self.lane))
            }
            Found::Ours(seen) => self
                .while_busy(seen)
                .unwrap_or_else(|| if retains { self.unmark(seen) } else { self.delete(seen) }),
            Found::Unmarked(_) if is_known && !retains => {
                self.once_quiet(Next::Fail(self.describe_loss(found)))
            }
            Found::Nothing if self.sees_lookalike() && !retains => {
                self.once_quiet(Next::Fail(self.describe_loss(found)))
            }
            // Only a resource that was started in order to change its mark has a state to go back to.
            Found::Unmarked(seen) if retains && self.lane.restore_power.is_some() => {
                self.while_busy(seen).or_else(|| self.restore_power(seen)).unwrap_or(done())
            }
            Found::Unmarked(_) if self.operation.calls.contains(&Verb::Unmark.name()) => done(),
            Found::Nothing | Found::Unmarked(_) | Found::Theirs(_) => {
                self.not_before(self.lane.doubt_until, done())
            }
        }
    }

    fn unmark(&mut self, seen: &Seen<Live>) -> Next {
        self.powered(seen, self.kind.rules.mark_needs(), self.call(Verb::Unmark))
    }

    fn delete(&mut self, seen: &Seen<Live>) -> Next {
        match self.kind.rules.before_delete(
            &self.lane.accepted.values,
            &seen.live,
            self.lane.ever_ready,
        ) {
            BeforeDelete::Nothing => self.call(Verb::Delete),
            BeforeDelete::Resume => {
                self.lane.restore_power.get_or_insert(Power::Paused);
                self.call(Verb::Act(Action::Resume))
            }
            BeforeDelete::Set(field, value) => self.set_first(field.into(), value, seen),
            BeforeDelete::Refuse(why) => {
                Next::Fail(format!("{} was not deleted: {why}", self.lane.id))
            }
        }
    }

    fn set_first(&self, path: Path, value: Value, seen: &Seen<Live>) -> Next {
        let Some((_, Effect::Modify(call))) = self.kind.field(&path) else {
            return Next::Fail(format!(
                "{path} must change before the delete, and no call changes it"
            ));
        };
        let mut target = self.lane.accepted.values.clone();
        path.set(&mut target, value.clone());
        let actual = path.get(&seen.live.actual()).cloned();
        let difference = Difference {
            path,
            wanted: Some(value),
            actual,
            earlier: Vec::new(),
            unreadable: false,
        };
        Next::Call(Verb::Modify(call.name.to_owned()), target, vec![difference])
    }
}
