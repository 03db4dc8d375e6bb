//! Stops an operation. It ends as if it had failed, so whatever a failure would set right still is.

use longhaul_protocol::cloudformation::Status;

use crate::OperationId;
use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::record::{Code, Goal, Lane, Mode, Operation};

impl Turn<'_> {
    /// Returns the verdict for the command itself.
    pub(super) fn cancel(&mut self, id: &OperationId, asked_by: &str) -> Verdict {
        let cancelled = Verdict::new(Code::Cancelled, format!("cancelled by {asked_by}"));
        if let Some(index) = self.record.inbox.iter().position(|one| one.request.operation == *id) {
            let request = self.record.inbox.remove(index).request;
            self.turn_down(&request, cancelled);
            return Verdict::done();
        }
        let mut lanes = self.record.lanes.iter();
        let lane = lanes.find(|lane| lane.work.operations().any(|one| one.id == *id));
        let result = lane.map(|lane| lane.id.clone()).and_then(|lane| {
            self.with_lane(&lane, |turn, lane| turn.cancel_on(lane, id, cancelled))
        });
        match result {
            Some(result) => result.err().unwrap_or_else(Verdict::done),
            None => Verdict::new(Code::Superseded, "the operation had already ended"),
        }
    }

    fn cancel_on(
        &mut self,
        lane: &mut Lane,
        id: &OperationId,
        cancelled: Verdict,
    ) -> Result<(), Verdict> {
        let Some(running) = lane.work.running().filter(|running| running.id == *id).cloned() else {
            if let Some(mut pending) = lane.work.take_pending() {
                self.conclude(lane, &mut pending, cancelled);
            }
            return Ok(());
        };
        lane.unless_going()?;
        refuse_to_stop(lane, &running)?;
        let was_told_success = running.verdict == Some(Status::Success);
        if was_told_success {
            // Its owner believes in properties that the resource will not have.
            lane.revisit_at = Some(self.now);
        }
        // Any other failure of a rollback is a SUCCESS with drift, which only an earlier one excuses.
        if was_told_success && running.mode().is_some_and(Mode::undoes) {
            self.fail(lane, running, cancelled);
        } else {
            self.end_unfinished(lane, running, cancelled);
        }
        let is_unattended = lane.call.is_some() || lane.restore_power.is_some();
        if is_unattended && lane.is_held() && lane.work.running().is_none() {
            let settle = self.own_operation(lane, id, "Wind-down", Goal::Settle);
            self.start(lane, settle);
        }
        Ok(())
    }
}

fn refuse_to_stop(lane: &Lane, running: &Operation) -> Result<(), Verdict> {
    let reason = match running.goal {
        _ if lane.is_released => {
            "a release cannot be taken back; adopt the resource when it has ended"
        }
        Goal::Settle => "it only waits for a call that was sent, and puts the power state back",
        Goal::Converge(_) | Goal::Remove(_) | Goal::Act { .. } | Goal::Inspect => return Ok(()),
    };
    Err(Verdict::new(Code::Refused, format!("{} was not cancelled: {reason}", running.request)))
}
