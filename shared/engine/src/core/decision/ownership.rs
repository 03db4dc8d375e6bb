//! Whose resource it is, and how one becomes this owner's.

use jiff::Timestamp;

use super::{Decision, Found, Next, Rival, SOON};
use crate::record::{Existence, Goal, Record};
use crate::timing::{STALE_READS, UNBROKEN_WATCH};
use crate::{Difference, Live, Mark, Observation, Seen, State, Verb};

impl Record {
    /// What this owner's claim on an id means to another owner who wants it.
    pub fn as_rival(&self, id: &str, now: Timestamp) -> Option<Rival> {
        let lane = self.lane(id)?;
        if lane.operations().any(|operation| operation.goal != Goal::Inspect) {
            Some(Rival::Working(self.owner.clone()))
        } else {
            (now < lane.quiet_at).then_some(Rival::JustDone)
        }
    }
}

impl<'a> Decision<'a> {
    pub(super) fn identify(&mut self, seen: &'a Seen<Live>) -> Found<'a> {
        self.lane.status = seen.status.clone();
        let found = match &seen.mark {
            Some(_) if self.is_marked(seen) => Found::Ours(seen),
            Some(_) => Found::Theirs(seen),
            None => Found::Unmarked(seen),
        };
        let identities = self.lane.identity.as_ref().zip(seen.identity.as_ref());
        if identities.is_some_and(|(ours, this)| ours != this) {
            if !(self.is_marked(seen) && self.is_watching_own_change()) {
                return Found::Nothing;
            }
            self.lane.identity = seen.identity.clone();
        }
        // A read may still show an earlier resource of this name and owner.
        let is_current = self.look.at >= self.operation.trust_from && seen.state != State::Deleting;
        if matches!(found, Found::Ours(_)) && !self.lane.is_untouched() {
            if is_current || self.lane.existence == Existence::Certain {
                self.recognise(seen);
            }
            self.lane.ever_ready |= matches!(seen.state, State::Settled(_));
        }
        found
    }

    fn is_marked(&self, seen: &Seen<Live>) -> bool {
        seen.mark.as_deref() == Some(self.mark.as_str())
    }

    /// A cloud may rebuild a resource under a new immutable id in order to change it. A person who
    /// deleted and restored it meanwhile would have been seen to.
    fn is_watching_own_change(&self) -> bool {
        self.lane.change.as_ref().is_some_and(|change| {
            matches!(change.verb, Verb::Modify(_))
                && self.look.at < change.busy_at.unwrap_or(change.sent_at) + UNBROKEN_WATCH
        })
    }

    /// Where ours was not found: whether its mark is on a resource with another immutable id. That
    /// is a copy, as from a backup, or ours rebuilt by the cloud, and only a person can tell which.
    pub(super) fn sees_lookalike(&self) -> bool {
        matches!(&self.look.observation, Ok(Observation::Present(seen)) if self.is_marked(seen))
    }

    pub(super) fn recognise(&mut self, seen: &Seen<Live>) {
        if self.lane.existence != Existence::Certain {
            self.lane.doubt_until = self.look.at + STALE_READS;
        }
        self.lane.existence = Existence::Certain;
        if self.lane.identity.is_none() {
            self.lane.identity = seen.identity.clone();
        }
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
        !(lane.is_untouched() || lane.is_established() || lane.adopted)
            && matches!(self.operation.goal, Goal::Converge(_) | Goal::Remove { .. })
            && self.kind.rules.made_unmarked(&lane.accepted.values, &seen.live)
    }

    /// Holds back a call that would take a name which another owner is taking.
    pub(super) fn unless_claimed(&self, next: Next) -> Next {
        match &self.look.rival {
            Some(Rival::Working(owner)) => {
                Next::Fail(format!("{} is being created or changed by {owner}", self.lane.id))
            }
            Some(Rival::JustDone) => Next::Wait(SOON),
            None => next,
        }
    }

    pub(super) fn describe_clash(&self, seen: &Seen<Live>) -> String {
        let (id, key) = (&self.lane.id, Mark::KEY);
        match (&seen.mark, &self.look.marked_by) {
            (None, _) => format!(
                "{id} already exists and is not Longhaul's; choose another name, or set Adopt to take it over"
            ),
            (Some(mark), owner) => {
                let owner =
                    owner.as_ref().map_or_else(|| "another owner".to_owned(), ToString::to_string);
                format!(
                    "{id} already exists and belongs to {owner}; to adopt it, first remove its tag {key}={mark}"
                )
            }
        }
    }

    pub(super) fn describe_loss(&self, lost: Found<'_>) -> String {
        let id = &self.lane.id;
        match (lost, &self.look.observation) {
            (Found::Unmarked(_), _) => {
                format!(
                    "{id} has lost its ownership mark, so it was left alone; restore the tag {}={}",
                    Mark::KEY,
                    self.mark
                )
            }
            (Found::Theirs(seen), _) => self.describe_clash(seen),
            _ if self.sees_lookalike() => format!(
                "{id} has this owner's mark but not the immutable id on record, so it was left \
                 alone; if it is to stay, remove its tag {}, and otherwise delete it yourself",
                Mark::KEY
            ),
            (_, Ok(Observation::Present(_))) => {
                format!("{id} was deleted, and what has its name now is another resource")
            }
            _ => format!("{id} no longer exists"),
        }
    }

    pub(super) fn loss_as_drift(&self, lost: Found<'_>) -> Difference {
        let (path, wanted, actual) = match lost {
            Found::Unmarked(seen) | Found::Theirs(seen) => {
                (Mark::KEY, self.mark.as_str().into(), seen.mark.clone().map(Into::into))
            }
            Found::Nothing | Found::Ours(_) => ("Exists", true.into(), Some(false.into())),
        };
        Difference {
            path: path.into(),
            wanted: Some(wanted),
            actual,
            earlier: Vec::new(),
            unreadable: false,
        }
    }
}
