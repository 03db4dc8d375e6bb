//! Stops managing a resource. From the moment that the command is taken nothing deletes it, later
//! requests wait, and the lane goes whether or not the mark will come off.

use crate::core::Turn;
use crate::core::stack_request::Direction;
use crate::core::verdict::Verdict;
use crate::record::{Code, Goal, Lane, Operation, Released, Removal};
use crate::{Mark, OPERATION_ID, OperationId, Outputs};

impl Turn<'_> {
    /// It takes the place of Longhaul's own chores, such as a clean-up, and of nothing else.
    pub(super) fn goal_to_release(&self, lane: &Lane) -> Result<Goal, Verdict> {
        self.unless_stack_waits()?;
        self.unless_busy(lane, |other| match other.goal {
            Goal::Converge(_) | Goal::Act { .. } => true,
            Goal::Remove(_) => other.reply.is_some(),
            Goal::Settle | Goal::Inspect => false,
        })?;
        lane.unless_going()?;
        Ok(Goal::Remove(Removal::CleanUp))
    }

    pub(super) fn begin_release(&mut self, lane: &mut Lane, operation: Operation) {
        self.dismiss(lane, &operation.request, &operation.id);
        lane.is_released = true;
        self.start(lane, operation);
    }

    pub(in crate::core) fn release_with_mark_on(
        &mut self,
        lane: &mut Lane,
        mut operation: Operation,
        failure: &Verdict,
    ) {
        let reason = format!(
            "{} is released, but may still have the tag {}={}, so remove that yourself: {}",
            lane.id,
            Mark::KEY,
            self.record.mark,
            failure.reason
        );
        self.conclude(lane, &mut operation, Verdict::new(Code::MarkLeft, reason));
        self.retire(lane);
    }

    /// Called as a lane leaves. Without this, a stack's request would recover it by a mark left on.
    pub(in crate::core) fn remember_release(&mut self, lane: &Lane) {
        // A failed attempt to take the id up again has changed nothing.
        if lane.is_released || lane.was_established() {
            self.record.released.retain(|earlier| !lane.is(&earlier.id));
        }
        if lane.is_released && self.record.owner.stack_name().is_some() {
            let (id, outputs) = (lane.id.clone(), lane.sighting.outputs.clone());
            self.record.released.push(Released { id, at: self.now, outputs });
        }
    }
}

impl Released {
    pub(in crate::core) fn attributes(&self, operation: &OperationId) -> Outputs {
        let mut outputs = self.outputs.content.clone();
        outputs.insert(OPERATION_ID.0.into(), operation.to_string());
        outputs
    }

    /// The rollback of an update that came after the release has nothing to undo.
    pub(in crate::core) fn verdict_on_update(&self, direction: Direction) -> Verdict {
        match direction {
            Direction::Rollback { since, .. } if self.at <= since => Verdict::done(),
            _ => Verdict::released(&self.id),
        }
    }
}

impl Verdict {
    pub fn released(id: &str) -> Self {
        let reason = format!(
            "an operator has released {id}, so Longhaul no longer changes it; remove it from the \
             template, or adopt it under a new logical id"
        );
        Self::new(Code::Lost, reason)
    }
}
