//! A Delete, whose id may be a resource's, a placeholder, or one that CloudFormation invented.

use jiff::Timestamp;
use longhaul_protocol::cloudformation::RequestType;

use super::{Choice, Confirmation, Direction, StackRead, StackView};
use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::identity::is_placeholder;
use crate::record::{Code, Converge, Goal, Lane, Mode, Removal, SealedRequest, Standing};

impl Direction {
    /// How a Delete in this direction removes the resource. A rollback leaves what it did not make.
    pub(super) fn removal_of(self, lane: &Lane) -> Option<Removal> {
        match self {
            _ if !lane.was_established() => Some(Removal::Undo),
            Self::Forward => Some(Removal::Requested),
            Self::CleanUp => Some(Removal::CleanUp),
            Self::Rollback { automatic_since: Some(since), .. } if lane.origin.at >= since => {
                Some(Removal::Undo)
            }
            Self::Rollback { since, .. } => {
                let may_be_its_own = lane.origin.at >= since || lane.is_recovered();
                (may_be_its_own || !lane.is_held()).then_some(Removal::CleanUp)
            }
        }
    }
}

impl Turn<'_> {
    /// SUCCESS for an id that is known to name nothing.
    pub(super) fn delete_of_nothing(
        &mut self,
        request: &SealedRequest,
        read: &StackRead,
    ) -> Option<Verdict> {
        let id = request.physical_id.as_ref()?;
        // Quoting a Create changes what a later Delete means, so an idle stack must confirm it.
        let is_idle = read.as_ref().is_ok_and(|view| view.as_ref().is_some_and(StackView::is_idle));
        if is_idle && self.record.unquoted.iter().any(|create| create.physical_id == *id) {
            return None;
        }
        let is_gone = self.record.retired(id).is_some_and(|retired| retired.moved_to.is_none());
        (is_gone || is_placeholder(id) || self.record.released(id).is_some()).then(|| {
            self.quote(id);
            Verdict::done()
        })
    }

    /// A rollback seldom deletes what it did not make, so the status is more likely a stale one.
    pub(super) fn is_unlikely_delete(&self, request: &SealedRequest, direction: Direction) -> bool {
        let lane = request.physical_id.as_ref().and_then(|id| self.record.lane(id));
        let Direction::Rollback { since, .. } = direction else { return false };
        request.request_type == RequestType::Delete
            && lane.is_some_and(|lane| {
                lane.arrived_at() < since && direction.removal_of(lane).is_none()
            })
    }

    pub(super) fn choose_delete(
        &mut self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        id: &str,
    ) -> Choice {
        self.quote(id);
        let Some(id) = self.lane_to_delete(request, confirmation, id) else {
            return Choice::Answer(Verdict::done());
        };
        let choice = self.with_lane(&id, |turn, lane| {
            let newest = lane.work.operations().filter_map(|one| Some(one.converge()?.asked_at));
            let newest = newest.chain([lane.origin.at]).max().unwrap_or(Timestamp::MIN);
            if request.sent_at() < lane.newest_request || request.sent_by() < newest {
                return Choice::Answer(Verdict::superseded());
            }
            match turn.goal_to_hand_back(lane, request, confirmation) {
                Some(goal) => Choice::Assign(id.clone(), goal.into()),
                None => turn.choose_removal_of(lane, request, confirmation),
            }
        });
        choice.unwrap_or(Choice::Answer(Verdict::done()))
    }

    fn choose_removal_of(
        &mut self,
        lane: &mut Lane,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) -> Choice {
        let Some(removal) = confirmation.direction.removal_of(lane) else {
            return Choice::Answer(Verdict::done());
        };
        let is_unready = |other: &&mut Lane| {
            other.standing == Standing::Promised
                && other.origin.predecessor.as_ref() == Some(&lane.id)
        };
        if confirmation.direction == Direction::CleanUp
            && let Some(successor) = self.record.lanes.iter_mut().find(is_unready)
        {
            successor.origin.outlives_predecessor = true;
            let reason = format!(
                "{} is not ready yet; {} will be deleted once it is",
                successor.id, lane.id
            );
            return Choice::Answer(Verdict::new(Code::DataAtRisk, reason));
        }
        let removal = lane.strongest(removal);
        lane.take_precautions(&request.properties);
        lane.origin.predecessor = None;
        // If the stack still lists this id, it never heard of a successor.
        let listed =
            confirmation.layout.and_then(|layout| layout.deployed.get(self.record.owner.name()));
        let is_listed = confirmation.direction != Direction::CleanUp
            && listed.is_some_and(|one| lane.is(&one.physical_id));
        self.discard_successors(&lane.id, request.cause(), |_| {
            is_listed.then_some(Removal::CleanUp)
        });
        self.forget_predecessor(&lane.id);
        // A look could only show that it is gone, which is not worth ending other work for.
        let is_busy = lane.work.running().is_some_and(|running| running.goal != Goal::Inspect);
        if is_busy && lane.is_protected_from(removal) {
            return Choice::Answer(Verdict::protected(&lane.id));
        }
        Choice::Assign(lane.id.clone(), Goal::Remove(removal))
    }

    /// The id of the lane that the request means, if there is anything to delete.
    fn lane_to_delete(
        &mut self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        id: &str,
    ) -> Option<String> {
        if self.record.lane(id).is_some() {
            return Some(id.to_owned());
        }
        if self.record.retired(id).is_some() {
            self.was_move_undone(id, confirmation)
                .then(|| self.take_from_partner(id, request.cause()))?;
            return Some(id.to_owned());
        }
        if let Some(index) = self.cancelled_create(request) {
            let create = self.record.unquoted.remove(index);
            let is_its_own = |lane: &&Lane| {
                lane.came_by(&create.operation)
                    || lane.work.pending().is_some_and(|pending| pending.id == create.operation)
            };
            let lane_id = self.record.lane(&create.physical_id).filter(is_its_own)?.id.clone();
            // If this Delete fails, the next comes with the same invented id.
            self.with_lane(&lane_id, |_, lane| lane.aliases.push(id.to_owned()));
            return Some(lane_id);
        }
        self.record.tombstone = self.record.tombstone.max(Some(request.sent_at()));
        self.recover_lane(request, id, &request.properties.readable);
        Some(id.to_owned())
    }

    /// Whether the stack still holds, under this logical id, a resource that was moved away.
    fn was_move_undone(&self, id: &str, confirmation: &Confirmation<'_>) -> bool {
        let lane = self.partner_lane(id).filter(|lane| lane.is_held());
        let handover = lane.and_then(|lane| lane.origin.handover.as_ref());
        let Some((handover, heir)) = handover.zip(self.partner.as_ref()) else { return false };
        let heir = heir.record.owner.name();
        // DeletionPolicy: Retain on the new logical id keeps a rollback from sending its Delete.
        let is_heir_gone = confirmation.status_began.is_some_and(|began| began > handover.at)
            && confirmation.layout.is_some_and(|layout| {
                !layout.deployed.contains_key(heir) && !layout.declared.contains_key(heir)
            });
        let is_rollback = matches!(confirmation.direction, Direction::Rollback { .. });
        handover.from == self.record.owner && !is_rollback && (!handover.complete || is_heir_gone)
    }

    /// A Delete of a moved resource undoes the move, if the stack still holds it under its old id.
    fn goal_to_hand_back(
        &self,
        lane: &mut Lane,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) -> Option<Converge> {
        let handover = lane.origin.handover.as_ref()?;
        let from = handover.from.name();
        let is_undone = match confirmation.direction {
            Direction::Rollback { since, .. } => handover.at >= since,
            // With an invented id the stack has not heard of the move, and is about to try again.
            Direction::CleanUp if request.physical_id.as_ref() != Some(&lane.id) => true,
            Direction::CleanUp => confirmation.layout.is_some_and(|layout| {
                layout.declared.contains_key(from)
                    && layout.deployed.get(from).is_some_and(|old| lane.is(&old.physical_id))
            }),
            Direction::Forward => false,
        };
        let (kind, since) = (self.kinds.get(&lane.resource_type)?, handover.at);
        let mut goal = (is_undone || !handover.complete)
            .then(|| Converge::new(Mode::HandBack, &handover.properties, confirmation.at))?;
        lane.begin_rollback(kind, &mut goal, since);
        lane.origin.handover.iter_mut().for_each(|handover| handover.complete = false);
        Some(goal)
    }

    /// The Create that a Delete with an invented id means: one for the resource that its properties
    /// name, else one still unanswered, else the oldest.
    fn cancelled_create(&self, delete: &SealedRequest) -> Option<usize> {
        let is_unanswered = |operation: &crate::OperationId| {
            self.record.operations().any(|one| one.id == *operation && one.reply.is_some())
        };
        let creates = self.record.unquoted.iter().enumerate();
        let earlier = creates.filter(|(_, create)| create.signed_at <= delete.sent_at());
        let likeliest = earlier.min_by_key(|(_, create)| {
            let is_named = delete.properties.fresh_id.as_ref() == Ok(&create.physical_id);
            (!is_named, !is_unanswered(&create.operation))
        });
        likeliest.map(|(index, _)| index)
    }
}
