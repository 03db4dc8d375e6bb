//! A Create, which may be late, cancelled already, a move, or meet what an earlier one left.

use jiff::Timestamp;

use super::{Choice, Confirmation};
use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::identity::is_placeholder;
use crate::record::{Code, Lane, Mode, Retired, SealedRequest, UnquotedCreate};
use crate::timing::LATEST_DELIVERY;
use crate::{Kind, Problem};

const UNQUOTED_KEPT: usize = 8;

impl Turn<'_> {
    /// Sets `id` to the one that a rollback is to delete.
    pub(super) fn choose_create(
        &mut self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        id: &mut String,
    ) -> Choice {
        let was_cancelled = self.was_cancelled(request.signed_at);
        let choice = match (&request.properties.fresh_id, self.kinds.get(&request.resource_type)) {
            (Err(problems), _) => Choice::Answer(Verdict::new(Code::Invalid, problems)),
            _ if was_cancelled => Choice::Answer(Verdict::new(
                Code::Superseded,
                "this Create came after its own Delete",
            )),
            _ if request.answer_by() <= self.now => {
                let reason = "this Create arrived too late to meet ServiceTimeout";
                Choice::Answer(Verdict::new(Code::TimedOut, reason))
            }
            (Ok(_), Some(kind)) => {
                self.create_or_move(kind, request, confirmation).unwrap_or_else(Choice::Answer)
            }
            (Ok(_), None) => Choice::Answer(Verdict::new(Code::Invalid, "its type is unknown")),
        };
        match (&choice, &request.properties.fresh_id) {
            (Choice::Assign(moved, _), _) => id.clone_from(moved),
            (Choice::Create(_), Ok(fresh_id)) => id.clone_from(fresh_id),
            // The rollback will delete the id in the answer, so it must not be another resource's.
            (_, Ok(fresh_id)) if self.is_unused(request, fresh_id) => {
                id.clone_from(fresh_id);
                let (quiet_at, moved_to) = (Timestamp::UNIX_EPOCH, None);
                self.remember_retired(Retired { id: id.clone(), quiet_at, moved_to });
            }
            _ => {}
        }
        if !was_cancelled {
            self.await_quote(request, id);
        }
        choice
    }

    fn is_unused(&self, request: &SealedRequest, id: &str) -> bool {
        self.record.lane(id).is_none()
            && self.record.retired(id).is_none()
            && request.properties.readable.policy().moved_from.is_none()
    }

    fn await_quote(&mut self, request: &SealedRequest, id: &str) {
        // After a second Create, no Delete can mean that the first, which succeeded, was cancelled.
        let (lanes, unquoted) = (&self.record.lanes, &mut self.record.unquoted);
        unquoted.retain(|old| {
            !lanes.iter().any(|lane| lane.came_by(&old.operation) && lane.was_established())
        });
        let (operation, signed_at) = (request.operation.clone(), request.sent_at());
        unquoted.push(UnquotedCreate { operation, physical_id: id.to_owned(), signed_at });
        unquoted.drain(..unquoted.len().saturating_sub(UNQUOTED_KEPT));
    }

    /// A URL without a signing time cannot be dated, so there a tombstone stops one Create.
    fn was_cancelled(&mut self, signed_at: Option<Timestamp>) -> bool {
        let tombstone = &mut self.record.tombstone;
        match signed_at {
            Some(signed_at) => tombstone.is_some_and(|tombstone| signed_at <= tombstone),
            None => {
                tombstone.take().is_some_and(|tombstone| self.now < tombstone + LATEST_DELIVERY)
            }
        }
    }

    fn create_or_move(
        &mut self,
        kind: &Kind,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) -> Result<Choice, Verdict> {
        let refused = |problem: Problem| Verdict::new(Code::Refused, problem);
        let policy = request.properties.readable.policy();
        if self.record.newest.request.is_some_and(|newest| request.sent_at() < newest) {
            return Err(Verdict::superseded());
        }
        let moved = match confirmation.layout {
            Some(layout) => {
                let mut layout = layout.clone();
                layout.deployed.retain(|_, resource| !is_placeholder(&resource.physical_id));
                let moved = kind.moved_resource(self.record.owner.name(), &policy, &layout);
                moved.map_err(refused)?.map(|resource| resource.physical_id.clone())
            }
            None if policy.moved_from.is_some() => {
                return Err(refused(Problem::new(
                    "MovedFrom",
                    "there is no stack to ask about it",
                )));
            }
            None => None,
        };
        let choice = match moved {
            Some(id) => self.move_here(kind, request, confirmation, id)?,
            None => {
                let goal = request.properties.goal(Mode::Create, confirmation.at);
                let refusal = policy.adoption_refusal().map(refused);
                refusal.or_else(|| self.retained_in_the_way(&goal)).map_or(Ok(()), Err)?;
                Choice::Create(goal.into())
            }
        };
        self.record.newest.request = Some(request.sent_at());
        Ok(choice)
    }

    /// A move is an update of the old logical id's resource, whose rollback also hands it back.
    fn move_here(
        &mut self,
        kind: &Kind,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        id: String,
    ) -> Result<Choice, Verdict> {
        if self.record.lane(&id).is_none()
            && self.partner_lane(&id).is_some_and(|lane| lane.is_held() && !lane.is_being_made())
        {
            self.take_from_partner(&id, request.cause());
        }
        // It is here already if an earlier try at the move stopped half way.
        let partner = self.partner.as_ref().map(|partner| partner.record.mark.clone());
        let is_from_partner = |lane: &Lane| lane.is_held() && lane.origin.former_mark == partner;
        if !self.record.lane(&id).is_some_and(is_from_partner) {
            let why = format!(
                "{id} is not on record as finished; update it under its old logical id first"
            );
            return Err(Verdict::new(Code::Lost, Problem::new("MovedFrom", why)));
        }
        // A Create has no old properties to show whether a literal secret is the same.
        let mut literals = request.properties.readable.literals();
        literals.retain(|path| kind.changes_in_place(path));
        let goal = self.with_lane(&id, |turn, lane| {
            turn.note_handover(lane, &request.operation, confirmation.at);
            lane.begin_update(kind, request, confirmation, literals)
        });
        goal.map(|goal| Choice::Assign(id, goal.into())).ok_or_else(Verdict::superseded)
    }
}

impl Lane {
    /// Whether this operation created it, adopted it or moved it here.
    pub(super) fn came_by(&self, operation: &crate::OperationId) -> bool {
        let handover = self.origin.handover.as_ref();
        handover.map_or(&self.origin.operation, |handover| &handover.operation) == operation
    }
}
