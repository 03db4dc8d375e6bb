//! One cloud resource, and the work on it.
//!
//! A lane's state is four small parts that change independently:
//!
//! | Part | Says | Changed by |
//! |---|---|---|
//! | [`Standing`] | Whether its owner counts on the resource | [`Standing::after`] |
//! | [`Presence`] | Whether anything of ours is in the cloud | [`Presence::after`] |
//! | [`Work`] | Which operation runs, and which waits | [`Work`]'s methods |
//! | [`CallInFlight`] | How far the one changing call has got | [`Phase::after`](super::Phase::after) |

use jiff::Timestamp;
use longhaul_protocol::Outputs;
use serde::{Deserialize, Serialize};

use super::{
    CallInFlight, Configuration, Document, Goal, Operation, Removal, RequestedProperties, Work,
};
use crate::{Difference, Mark, ON_DELETE, OperationId, Owner, Power, Properties};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub resource_type: String,
    pub id: String,
    /// Other ids under which the cloud has shown this very resource.
    pub aliases: Vec<String>,
    pub origin: Origin,
    pub newest_request: Timestamp,
    pub standing: Standing,
    pub presence: Presence,
    pub configuration: Configuration,
    pub sighting: Sighting,
    pub work: Work,
    /// It outlives an operation that is superseded, and the next one waits for it.
    pub call: Option<CallInFlight>,
    /// The power state to put back, after a call needed the other one.
    pub restore_power: Option<Power>,
    /// When an idle lane gets its next drift check, or its clean-up is tried again.
    pub revisit_at: Option<Timestamp>,
    /// An operator has released it, so whatever removes the lane deletes nothing.
    #[serde(default)]
    pub is_released: bool,
}

/// How the resource came to this owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub operation: OperationId,
    /// When that was asked for, to tell which of a stack's operations it belongs to.
    pub at: Timestamp,
    pub source: Source,
    /// The resource that this one replaces, until its owner has taken this one up.
    pub predecessor: Option<String>,
    /// The stack has asked to delete the predecessor, which waits for this one to be ready.
    #[serde(default)]
    pub outlives_predecessor: bool,
    pub handover: Option<Handover>,
    /// The mark of the logical id that last had it, which the cloud may still show.
    pub former_mark: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Created,
    Adopted,
    /// It bore this owner's mark, and the table knew nothing of it.
    Recovered {
        adopted: bool,
    },
}

/// What it takes to hand a moved resource back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub from: Owner,
    pub operation: OperationId,
    pub at: Timestamp,
    pub properties: Document<Properties>,
    /// The move was answered SUCCESS, and is not being undone.
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    /// Its create has not succeeded, so nobody knows of it, and a failure removes it.
    Tentative,
    /// Its create was answered SUCCESS at the deadline, and goes on.
    Promised,
    Established,
    /// Its clean-up has failed and nobody will ask for another, so sweep tries again.
    Unwanted(Removal),
    /// Deleted, released or moved. The lane leaves the record at the end of the turn.
    Gone,
}

/// What can happen to a lane's [`Standing`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Outcome {
    Promised,
    Accepted,
    /// Its create will not be finished.
    CreateStopped {
        may_hold_data: bool,
    },
    CleanUpFailed(Removal),
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    /// No call that could have made or marked it has taken effect.
    Untouched,
    Possible,
    /// With the cloud's immutable id, once a read has shown it.
    Certain {
        identity: Option<String>,
    },
}

/// What can be learnt of a lane's [`Presence`].
#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    /// A call to create or mark it ended with no clear result.
    Attempted,
    /// The cloud took such a call.
    Accepted,
    Seen {
        identity: Option<String>,
    },
    /// A read during our own change showed it under a new immutable id.
    Rebuilt {
        identity: Option<String>,
    },
    /// What a failed create left has been deleted, so that it can be tried again.
    Cleared,
}

/// What the reads have shown, and how far to trust the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub status: String,
    /// It has been settled, so it may hold data.
    pub ever_ready: bool,
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub outputs: Document<Outputs>,
    /// As last reported.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub drift: Document<Vec<Difference>>,
    /// When it was last compared with all of its properties.
    #[serde(default)]
    pub checked_at: Option<Timestamp>,
    /// Until then a read may still show the resource as it was before the last change.
    pub quiet_at: Timestamp,
    /// Until then "not found" proves nothing.
    pub doubt_until: Timestamp,
}

impl Standing {
    pub fn after(self, outcome: Outcome) -> Self {
        match (self, outcome) {
            (Self::Gone, _) | (_, Outcome::Removed) => Self::Gone,
            (_, Outcome::Accepted) => Self::Established,
            (Self::Tentative, Outcome::Promised) => Self::Promised,
            (Self::Promised, Outcome::CreateStopped { may_hold_data: true }) => Self::Established,
            (Self::Promised, Outcome::CreateStopped { may_hold_data: false }) => Self::Tentative,
            (_, Outcome::Promised | Outcome::CreateStopped { .. }) => self,
            // It was never wanted, and an idle lane in this standing is cleaned up as it is.
            (Self::Tentative, Outcome::CleanUpFailed(_)) => Self::Tentative,
            (Self::Promised | Self::Established, Outcome::CleanUpFailed(removal)) => {
                Self::Unwanted(removal)
            }
            (Self::Unwanted(earlier), Outcome::CleanUpFailed(removal)) => {
                Self::Unwanted(earlier.max(removal))
            }
        }
    }
}

impl Presence {
    pub fn after(&self, evidence: Evidence) -> Self {
        match (self, evidence) {
            (_, Evidence::Cleared) => Self::Untouched,
            (_, Evidence::Rebuilt { identity }) => Self::Certain { identity },
            (Self::Certain { identity: known }, Evidence::Seen { identity }) => {
                Self::Certain { identity: known.clone().or(identity) }
            }
            (Self::Certain { .. }, Evidence::Attempted | Evidence::Accepted) => self.clone(),
            (Self::Untouched | Self::Possible, Evidence::Attempted) => Self::Possible,
            (Self::Untouched | Self::Possible, Evidence::Accepted) => {
                Self::Certain { identity: None }
            }
            (Self::Untouched | Self::Possible, Evidence::Seen { identity }) => {
                Self::Certain { identity }
            }
        }
    }

    pub fn identity(&self) -> Option<&String> {
        if let Self::Certain { identity } = self { identity.as_ref() } else { None }
    }
}

impl Lane {
    /// For a resource that `operation`, asked for at `at`, is to create with these properties.
    pub fn new(
        (resource_type, id): (&str, &str),
        operation: &OperationId,
        at: Timestamp,
        properties: &Properties,
    ) -> Self {
        Self {
            resource_type: resource_type.to_owned(),
            id: id.to_owned(),
            aliases: Vec::new(),
            origin: Origin {
                operation: operation.clone(),
                at,
                source: Source::Created,
                predecessor: None,
                outlives_predecessor: false,
                handover: None,
                former_mark: None,
            },
            newest_request: Timestamp::UNIX_EPOCH,
            standing: Standing::Tentative,
            presence: Presence::Untouched,
            configuration: Configuration::of(properties),
            sighting: Sighting::default(),
            work: Work::Idle,
            call: None,
            restore_power: None,
            revisit_at: None,
            is_released: false,
        }
    }

    /// Azure's ids ignore case, and no cloud has two that differ only in it.
    pub fn is(&self, id: &str) -> bool {
        std::iter::once(&self.id).chain(&self.aliases).any(|own| own.eq_ignore_ascii_case(id))
    }

    pub fn undergo(&mut self, outcome: Outcome) {
        self.standing = self.standing.after(outcome);
    }

    pub fn learn(&mut self, evidence: Evidence) {
        self.presence = self.presence.after(evidence);
    }

    pub fn is_being_made(&self) -> bool {
        matches!(self.standing, Standing::Tentative | Standing::Promised)
    }

    /// Whether its create was answered SUCCESS, so that it may hold someone's data.
    pub fn was_established(&self) -> bool {
        self.standing != Standing::Tentative
    }

    pub fn is_adopted(&self) -> bool {
        matches!(self.origin.source, Source::Adopted | Source::Recovered { adopted: true })
    }

    pub fn is_recovered(&self) -> bool {
        matches!(self.origin.source, Source::Recovered { .. })
    }

    pub fn is_certain(&self) -> bool {
        matches!(self.presence, Presence::Certain { .. })
    }

    /// Nothing that Longhaul did can have left anything in the cloud.
    pub fn is_untouched(&self) -> bool {
        self.presence == Presence::Untouched && self.call.is_none()
    }

    /// How it is being removed, unless another operation waits to have it.
    pub fn removal(&self) -> Option<Removal> {
        match (self.work.running().map(|running| &running.goal), self.work.pending()) {
            (Some(Goal::Remove(removal)), None) => Some(*removal),
            _ => None,
        }
    }

    /// Whether its owner counts on it, and has not asked for it to go.
    pub fn is_held(&self) -> bool {
        matches!(self.standing, Standing::Promised | Standing::Established)
            && !matches!(self.work.running(), Some(Operation { goal: Goal::Remove(_), .. }))
    }

    /// Whether a delete only removes the mark. A create that never succeeded is always undone.
    pub fn retains(&self) -> bool {
        if self.is_released {
            true
        } else if self.was_established() {
            self.configuration.in_force().policy().retains(self.is_adopted())
        } else {
            self.is_adopted()
        }
    }

    /// The safer parts of a request's policy apply at once, whatever becomes of the request.
    pub fn take_precautions(&mut self, properties: &RequestedProperties) {
        let (policy, is_adopted) = (properties.readable.policy(), self.is_adopted());
        let precautions = &mut self.configuration.precautions;
        precautions.extend(properties.precautions.clone());
        if is_adopted && policy.retains(true) {
            precautions.insert(ON_DELETE.into(), "Retain".into());
        }
    }

    pub fn is_protected_from(&self, removal: Removal) -> bool {
        removal != Removal::Undo
            && self.was_established()
            && !self.retains()
            && self.configuration.in_force().policy().deletion_protection
    }
}
