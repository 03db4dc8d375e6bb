//! Whose resource it is, and how one becomes this owner's.

use jiff::Timestamp;

use super::{Decision, Found, Next, Rival, SOON};
use crate::core::verdict::Verdict;
use crate::record::{Code, Evidence, Goal, Lane, Record};
use crate::timing::{STALE_READS, UNBROKEN_WATCH};
use crate::{Difference, Live, Mark, Observation, Seen, State, Verb};

impl Record {
    /// What this owner's claim on an id means to another owner who wants it.
    pub fn as_rival(&self, id: &str, now: Timestamp) -> Option<Rival> {
        let lane = self.lane(id)?;
        if lane.work.operations().any(|operation| operation.goal != Goal::Inspect) {
            Some(Rival::Working(self.owner.clone()))
        } else {
            (now < lane.sighting.quiet_at).then_some(Rival::JustDone)
        }
    }
}

impl<'a> Decision<'a> {
    pub(super) fn identify(&mut self, seen: &'a Seen<Live>) -> Found<'a> {
        self.lane.sighting.status = seen.status.clone();
        let identities = self.lane.presence.identity().zip(seen.identity.as_ref());
        if identities.is_some_and(|(ours, this)| ours != this) {
            if !(self.is_marked(seen) && self.is_watching_own_change()) {
                return Found::Nothing;
            }
            self.lane.learn(Evidence::Rebuilt { identity: seen.identity.clone() });
        }
        let may_not_share = self.lane.presence.identity().is_none()
            || matches!(self.operation.goal, Goal::Remove(_));
        let found = match &seen.mark {
            _ if may_not_share && self.other_holder(seen).is_some() => Found::Theirs(seen),
            Some(_) if self.is_marked(seen) => Found::Ours(seen),
            Some(_) => Found::Theirs(seen),
            None => Found::Unmarked(seen),
        };
        // A read may still show an earlier resource of this name and owner.
        let is_current = self.look.at >= self.operation.trust_from && seen.state != State::Deleting;
        if matches!(found, Found::Ours(_)) && !self.lane.is_untouched() {
            if is_current || self.lane.is_certain() {
                self.recognise(seen);
            }
            self.lane.sighting.ever_ready |= matches!(seen.state, State::Settled(_));
            self.lane.aliases.extend(self.look.alias.clone());
        }
        found
    }

    fn is_marked(&self, seen: &Seen<Live>) -> bool {
        let mut marks = std::iter::once(&self.record.mark).chain(&self.lane.origin.former_mark);
        marks.any(|mark| seen.mark.as_deref() == Some(mark.as_str()))
    }

    /// The lane that has this very resource, under another spelling of its id.
    fn other_holder(&self, seen: &Seen<Live>) -> Option<&Lane> {
        let identity = seen.identity.as_ref()?;
        self.record.lanes.iter().find(|other| other.presence.identity() == Some(identity))
    }

    /// A cloud may rebuild a resource under a new immutable id in order to change it. A person who
    /// deleted and restored it meanwhile would have been seen to.
    fn is_watching_own_change(&self) -> bool {
        self.lane.call.as_ref().is_some_and(|call| {
            matches!(call.verb, Verb::Modify(_))
                && self.look.at < call.last_sign_of_work() + UNBROKEN_WATCH
        })
    }

    /// Where ours was not found: whether its mark is on a resource with another immutable id. That
    /// is a copy, as from a backup, or ours rebuilt by the cloud, and only a person can tell which.
    pub(super) fn sees_lookalike(&self) -> bool {
        matches!(&self.look.observation, Ok(Observation::Present(seen)) if self.is_marked(seen))
    }

    pub(super) fn recognise(&mut self, seen: &Seen<Live>) {
        if !self.lane.is_certain() {
            self.lane.sighting.doubt_until = self.look.at + STALE_READS;
        }
        self.lane.learn(Evidence::Seen { identity: seen.identity.clone() });
    }

    /// Some create calls cannot carry the mark. What they made is stamped before anything else.
    pub(super) fn mark_own_creation(&mut self, found: Found<'_>) -> Option<Next> {
        let (Found::Unmarked(seen) | Found::Theirs(seen)) = found else { return None };
        if !self.is_own_unmarked_creation(seen) {
            return None;
        }
        self.recognise(seen);
        Some(self.while_busy(seen).unwrap_or_else(|| self.call(Verb::Mark)))
    }

    pub(super) fn is_own_unmarked_creation(&self, seen: &Seen<Live>) -> bool {
        let lane = &self.lane;
        !(lane.is_untouched() || !lane.is_being_made() || lane.is_adopted())
            && matches!(self.operation.goal, Goal::Converge(_) | Goal::Remove(_))
            && self.other_holder(seen).is_none()
            && self.kind.rules.made_unmarked(&lane.configuration.accepted.values, &seen.live)
    }

    /// Holds back a call that would take a name which another owner is taking.
    pub(super) fn unless_claimed(&self, next: Next) -> Next {
        match &self.look.rival {
            Some(Rival::Working(owner)) => {
                let reason = format!("{} is being created or changed by {owner}", self.lane.id);
                Next::Fail(Verdict::new(Code::Conflict, reason))
            }
            Some(Rival::JustDone) => Next::Wait(SOON),
            None => next,
        }
    }

    pub(super) fn clash(&self, seen: &Seen<Live>) -> Verdict {
        let (id, key) = (&self.lane.id, Mark::KEY);
        let reason = match (self.other_holder(seen), &seen.mark, &self.look.marked_by) {
            (Some(other), ..) => format!("{id} is another spelling of {}, which exists", other.id),
            (_, None, _) => format!(
                "{id} already exists and is not Longhaul's; choose another name, or set Adopt to take it over"
            ),
            (_, Some(mark), owner) => {
                let owner =
                    owner.as_ref().map_or_else(|| "another owner".to_owned(), ToString::to_string);
                format!(
                    "{id} already exists and belongs to {owner}; to adopt it, first remove its tag {key}={mark}"
                )
            }
        };
        Verdict::new(Code::Conflict, reason)
    }

    pub(super) fn loss(&self, lost: Found<'_>) -> Verdict {
        let (id, key) = (&self.lane.id, Mark::KEY);
        let reason = match (lost, &self.look.observation) {
            (Found::Unmarked(_), _) => format!(
                "{id} has lost its ownership mark, so it was left alone; restore the tag {key}={}",
                self.mark
            ),
            (Found::Theirs(seen), _) => self.clash(seen).reason,
            _ if self.sees_lookalike() => format!(
                "{id} has this owner's mark but not the immutable id on record, so it was left \
                 alone; if it is to stay, remove its tag {key}, and otherwise delete it yourself"
            ),
            (_, Ok(Observation::Present(_))) => {
                format!("{id} was deleted, and what has its name now is another resource")
            }
            _ => format!("{id} no longer exists"),
        };
        Verdict::new(Code::Lost, reason)
    }

    pub(super) fn loss_as_drift(&self, lost: Found<'_>) -> Difference {
        match lost {
            Found::Unmarked(seen) | Found::Theirs(seen) => Difference::new(
                Mark::KEY,
                Some(self.mark.as_str().into()),
                seen.mark.clone().map(Into::into),
            ),
            Found::Nothing | Found::Ours(_) => {
                Difference::new("Exists", Some(true.into()), Some(false.into()))
            }
        }
    }
}
