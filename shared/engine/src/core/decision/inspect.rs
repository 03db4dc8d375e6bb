//! Drift: every way in which the resource is not as it should be.

use std::time::Duration;

use serde_json::json;

use super::{Decision, Found, Next, PATIENCE_OF_DRIFT_CHECKS};
use crate::core::verdict::Verdict;
use crate::record::Code;
use crate::{Difference, Live, Path, Properties, Seen, State};

impl Decision<'_> {
    pub(super) fn inspect(&mut self, found: Found<'_>) -> Next {
        let drift = match found {
            // Mid-change it proves nothing. If that lasts, the last finding stands.
            Found::Ours(seen) if matches!(seen.state, State::Busy(_) | State::Deleting) => {
                if self.look.at < self.operation.started_at + PATIENCE_OF_DRIFT_CHECKS {
                    return Next::Wait(Duration::from_mins(1));
                }
                if self.operation.reply.is_some() {
                    let reason = format!(
                        "{} stayed {}, so it could not be checked",
                        self.lane.id, seen.status
                    );
                    return Next::Fail(Verdict::new(Code::Conflict, reason));
                }
                return Next::Succeed(self.lane.sighting.drift.to_vec());
            }
            Found::Ours(_) if self.look.at < self.operation.trust_from => Vec::new(),
            Found::Ours(seen) => {
                self.lane.sighting.outputs = seen.live.outputs().into();
                self.drift(seen, &self.lane.configuration.accepted.clone())
            }
            lost => vec![self.loss_as_drift(lost)],
        };
        let next = self.once_trusted(Next::Succeed(drift));
        if let Next::Succeed(_) = next {
            self.lane.sighting.checked_at = Some(self.look.at);
        }
        next
    }

    /// Also forgets what Longhaul had left wrong and someone has put right.
    pub(super) fn drift(&mut self, seen: &Seen<Live>, properties: &Properties) -> Vec<Difference> {
        let actual = seen.live.actual();
        let unread: Vec<Path> =
            seen.live.unread().into_iter().map(|(field, _)| field.into()).collect();
        let is_unread = |one: &Difference| unread.iter().any(|field| one.path.overlaps(field));
        let unrestored = &mut self.lane.configuration.unrestored.content;
        unrestored.retain(|known| {
            known.unreadable || is_unread(known) || !self.kind.shows(known, &actual)
        });
        let mut drift = self.kind.drift(properties, &actual);
        // Where a read has failed, the last finding stands.
        drift.retain(|found| !is_unread(found));
        drift.extend(self.lane.sighting.drift.iter().filter(|known| is_unread(known)).cloned());
        for known in unrestored.iter() {
            if drift.iter().all(|found| found.path != known.path) {
                drift
                    .push(Difference { actual: known.path.get(&actual).cloned(), ..known.clone() });
            }
        }
        self.lane.restore_power.take_if(|owed| seen.state == State::Settled(*owed));
        match (&seen.state, self.lane.restore_power) {
            (State::Broken(why), _) => {
                drift.push(Difference::new("Status", Some("working".into()), Some(json!(why))));
            }
            (State::Settled(power), Some(owed)) => {
                drift.push(Difference::new("Power", Some(json!(owed)), Some(json!(power))));
            }
            _ => {}
        }
        drift
    }
}
