//! Hands a lane from one logical id to another of the same stack.
//!
//! The lane itself moves between the two records, in one transaction, so only one of them can ever
//! act on the resource. The cloud's mark follows afterwards, and until then either mark counts.

use longhaul_protocol::cloudformation::RequestType;

use super::Turn;
use crate::record::{Handover, Lane, Mode, Operation, Record, SealedRequest, Standing};
use crate::{Mark, OperationId, Owner};

impl Record {
    /// The other owner whose record this request, or else the work in progress, may need.
    pub fn partner(&self, request: Option<&SealedRequest>) -> Option<Owner> {
        let of_request = request.and_then(|request| match (&self.owner, request.request_type) {
            (Owner::Stack { stack_id, logical_id }, RequestType::Create) => {
                let from = request.properties.readable.policy().moved_from;
                let from = from.filter(|from| from != logical_id)?;
                Some(Owner::Stack { stack_id: stack_id.clone(), logical_id: from })
            }
            _ => self.retired(request.physical_id.as_ref()?)?.moved_to.clone(),
        });
        let is_returning = |lane: &&Lane| {
            lane.work.operations().any(|operation| operation.mode() == Some(Mode::HandBack))
        };
        let returning = self.lanes.iter().filter(is_returning);
        of_request.or_else(|| {
            returning
                .filter_map(|lane| lane.origin.handover.as_ref())
                .map(|one| one.from.clone())
                .next()
        })
    }
}

impl Turn<'_> {
    /// The mark that the operation is to leave on the resource.
    pub(super) fn mark_for(&self, lane: &Lane, operation: &Operation) -> Mark {
        let is_returning = operation.mode() == Some(Mode::HandBack);
        let former = lane.origin.former_mark.as_ref().filter(|_| is_returning);
        former.unwrap_or(&self.record.mark).clone()
    }

    pub(super) fn partner_lane(&self, id: &str) -> Option<&Lane> {
        self.partner.as_ref()?.record.lane(id)
    }

    /// Takes the partner's lane of this id, ending any work on it there.
    pub(super) fn take_from_partner(&mut self, id: &str, (request, by): (&str, &OperationId)) {
        let Some(mut partner) = self.partner.take() else { return };
        partner.with_lane(id, |partner, lane| {
            partner.dismiss(lane, request, by);
            partner.transfer(lane, self);
        });
        self.partner = Some(partner);
    }

    /// Remembers how to hand back a lane that has just been taken from the partner.
    pub(super) fn note_handover(
        &self,
        lane: &mut Lane,
        operation: &OperationId,
        at: jiff::Timestamp,
    ) {
        let earlier = lane.origin.handover.take().map(|earlier| earlier.properties);
        lane.origin.handover = self.partner.as_ref().map(|partner| Handover {
            from: partner.record.owner.clone(),
            operation: operation.clone(),
            at,
            properties: earlier.unwrap_or_else(|| lane.configuration.accepted.clone()),
            complete: false,
        });
    }

    /// Returns a lane whose move has been undone. If it stays, the old id's next request fetches it.
    pub(super) fn hand_back(&mut self, lane: &mut Lane) {
        let from = lane.origin.handover.as_ref().map(|handover| &handover.from);
        let is_due = |partner: &mut Box<Self>| {
            Some(&partner.record.owner) == from && lane.work.running().is_none()
        };
        if let Some(mut partner) = self.partner.take_if(is_due) {
            self.transfer(lane, &mut partner);
            self.partner = Some(partner);
        }
    }

    fn transfer(&mut self, lane: &mut Lane, to: &mut Self) {
        let mut moved = Lane { standing: Standing::Established, ..lane.clone() };
        moved.origin.former_mark = Some(self.record.mark.clone());
        (moved.origin.handover, moved.origin.predecessor) = (None, None);
        moved.revisit_at.get_or_insert(self.now);
        // Its call in flight has a number from this record.
        to.record.counter = to.record.counter.max(self.record.counter);
        to.effects.claimed.push(moved.id.clone());
        to.add_lane(moved);
        self.forget_predecessor(&lane.id);
        self.let_go(lane, Some(to.record.owner.clone()));
    }
}
