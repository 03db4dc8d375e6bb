//! The changing calls: which may be made, and which the cloud has refused.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_engine::{Action, Order, Path, Verb};
use longhaul_sim::{Holding, Mishap};

use super::{Check, Oracle};
use crate::gate::LONGEST_STALL_IN_A_CALL;

/// A person's change can slip in between a look and the call that follows it, however they stall.
const LOOK_TO_CALL: Duration = Duration::from_mins(15);

#[derive(Default)]
pub(super) struct Ledger {
    made: Vec<Call>,
    stale_reads: Vec<Timestamp>,
    /// When the call in flight began, by physical id.
    in_flight: BTreeMap<String, Timestamp>,
    /// The mark that each resource was created for, and when, by serial.
    pub creators: BTreeMap<String, (String, Timestamp)>,
    /// A resource that was started to remove its mark is stopped again without it.
    released_by: BTreeMap<String, String>,
    /// The serials of those that were deleted, and that must have left a backup.
    pub backed_up: Vec<String>,
}

pub(crate) struct Call {
    at: Timestamp,
    id: String,
    pub verb: Verb,
    pub fields: Vec<Path>,
    pub refused: Option<Refused>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refused {
    /// By an injected fault.
    AtOnce,
    /// By an injected fault, after the call was taken.
    Later,
    /// By the simulated cloud's own rules, which the kind does not check beforehand.
    ByRule,
}

impl Ledger {
    pub fn was_read_stale(&self, from: Timestamp, until: Timestamp) -> bool {
        self.stale_reads.iter().any(|at| (from..=until).contains(at))
    }
}

impl Oracle {
    pub fn cloud_fault(&mut self, at: Timestamp, mishap: Mishap) {
        self.tally.cover("faults in clouds");
        self.calls.stale_reads.extend((mishap == Mishap::StaleRead).then_some(at));
        self.tell(Some(at), || format!("    cloud fault: {mishap:?}"));
    }

    /// The refused calls that a request signed at this time waits on: its own, and one that was
    /// still under way when it came.
    pub fn refusals_since(&self, signed_at: Timestamp) -> impl Iterator<Item = &Call> {
        let made = &self.calls.made;
        let is_inherited = move |index: usize, call: &Call| {
            let mut later = made[index + 1..].iter().take_while(|next| next.at < signed_at);
            call.refused == Some(Refused::Later)
                && signed_at < call.at + LOOK_TO_CALL
                && later.all(|next| next.id != call.id)
        };
        let waited_on = made.iter().enumerate().filter(move |(index, call)| {
            call.refused.is_some() && (call.at >= signed_at || is_inherited(*index, call))
        });
        waited_on.map(|(_, call)| call)
    }

    /// Whether the last call that set this field was taken and never carried out.
    pub fn was_dropped(&self, path: &Path) -> bool {
        let mut calls = self.calls.made.iter().rev().filter(|call| call.fields.contains(path));
        calls.next().is_some_and(|call| call.refused == Some(Refused::Later))
    }

    pub fn call_began(&mut self, at: Timestamp, order: &Order) {
        let other = self.calls.in_flight.insert(order.id.clone(), at);
        let is_alone = other.is_none_or(|began| at >= began + LONGEST_STALL_IN_A_CALL);
        self.require(Check::OneCallAtATime, is_alone, || {
            format!("{:?} overlaps another call on {}", order.verb, order.id)
        });
    }

    /// `touched` is the resource as it was, or as a create made it, if the call took effect.
    pub fn call_ended(
        &mut self,
        at: Timestamp,
        order: &Order,
        refused: Option<Refused>,
        touched: Option<&Holding>,
    ) {
        self.tally.cover("changing calls");
        self.calls.in_flight.remove(&order.id);
        let fields = order.differences.iter().map(|one| one.path.clone()).collect();
        let (id, verb) = (order.id.clone(), order.verb.clone());
        self.calls.made.push(Call { at, id, verb, fields, refused });
        let Some(holding) = touched else { return };
        let (serial, mark) = (holding.serial.clone(), order.mark.to_string());
        match order.verb {
            Verb::Create => drop(self.calls.creators.entry(serial).or_insert((mark, at))),
            Verb::Unmark => drop(self.calls.released_by.insert(serial, mark)),
            Verb::Delete => self.check_consent(holding),
            _ => {}
        }
        self.require(Check::OnlyOurs, self.may_touch(at, order, holding), || {
            format!("{:?} on {}, marked {:?}", order.verb, holding.id, holding.mark)
        });
    }

    fn may_touch(&self, at: Timestamp, order: &Order, holding: &Holding) -> bool {
        let (mark, calls) = (order.mark.as_str(), &self.calls);
        let resource = self.model.with_serial(&holding.serial).map(|of| &self.model.resources[of]);
        let is_taker = self.model.takers.contains(mark);
        let is_owner = |mark: &str| resource.is_some_and(|one| one.marks.contains(mark));
        let is_race =
            resource.and_then(|one| one.loss).is_some_and(|(_, lost)| at < lost + LOOK_TO_CALL);
        let is_creator = calls.creators.get(&holding.serial).is_some_and(|(by, _)| by == mark);
        let was_releaser = calls.released_by.get(&holding.serial).is_some_and(|by| by == mark);
        match (holding.mark.as_deref(), &order.verb) {
            _ if resource.is_some_and(|one| {
                self.model.released.contains(&(mark.into(), one.id.clone()))
            }) =>
            {
                false
            }
            (Some(own), _) if own == mark => true,
            (_, Verb::Create) => is_creator,
            (Some(other), _) if is_owner(other) && is_owner(mark) => true,
            (Some(_), verb) => *verb == Verb::Mark && is_creator && resource.is_none(),
            (None, Verb::Act(Action::Pause)) if was_releaser => true,
            (None, Verb::Mark | Verb::Act(_)) if is_taker || (is_creator && resource.is_none()) => {
                true
            }
            (None, _) => is_race,
        }
    }

    fn check_consent(&mut self, holding: &Holding) {
        let Some(of) = self.model.with_serial(&holding.serial) else { return };
        let resource = &self.model.resources[of];
        if resource.policy.least.backs_up && resource.loss.is_none() {
            self.calls.backed_up.push(holding.serial.clone());
        }
        self.require(Check::Consent, resource.may_be_deleted, || {
            format!("{} was deleted without its owner's consent", holding.id)
        });
    }
}
