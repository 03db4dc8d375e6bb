//! What the end of an operation means for its lane.

use std::collections::BTreeSet;

use longhaul_protocol::cloudformation::Status;
use serde_json::Value;

use super::Turn;
use super::decision::scope;
use super::verdict::Verdict;
use crate::record::{Code, Converge, Goal, Lane, Mode, Operation, Outcome, Progress, Removal};
use crate::{Difference, Overwritten, Owner, Path};

impl Turn<'_> {
    /// `drift` is what a drift check has found, or what a rollback has left.
    pub(super) fn succeed(
        &mut self,
        lane: &mut Lane,
        mut operation: Operation,
        drift: Vec<Difference>,
    ) {
        let verdict = match &operation.goal {
            Goal::Converge(goal) if goal.mode == Mode::Reconcile => {
                self.finish_reconciling(lane, &operation, goal, drift)
            }
            Goal::Converge(goal) => self.finish_converging(lane, &operation, goal, drift),
            Goal::Inspect => {
                self.report_drift(lane, &operation.id, drift);
                Verdict::done()
            }
            Goal::Remove(_) | Goal::Act { .. } | Goal::Settle => Verdict::done(),
        };
        let is_success = verdict.code.status() == Status::Success;
        self.conclude(lane, &mut operation, verdict);
        match (&operation.goal, &self.record.owner) {
            (Goal::Remove(_), _) => self.retire(lane),
            (Goal::Converge(goal), _) if goal.mode == Mode::HandBack && is_success => {
                self.release(lane);
                self.hand_back(lane);
            }
            (Goal::Converge(goal), _) if goal.mode == Mode::Reconcile => self.release(lane),
            (Goal::Converge(_), owner)
                if owner.stack_id().is_none() || lane.origin.outlives_predecessor =>
            {
                self.take_over(lane, &operation);
                self.release(lane);
            }
            _ => self.release(lane),
        }
    }

    pub(super) fn fail(&mut self, lane: &mut Lane, mut operation: Operation, verdict: Verdict) {
        if lane.is_released {
            return self.release_with_mark_on(lane, operation, &verdict);
        }
        if let Some(call) = &mut lane.call {
            call.advance(Progress::HandleDropped);
        }
        if let Some(goal) = operation.converge_mut().filter(|goal| goal.mode.undoes()) {
            let unfinished = self.unfinished(lane, goal);
            lane.configuration.give_up_on(unfinished);
            goal.shortfall = Some(verdict.reason);
            let drift = lane.configuration.unrestored.to_vec();
            return self.succeed(lane, operation, drift);
        }
        self.end_unfinished(lane, operation, verdict);
    }

    /// Gives a FAILED verdict, and starts whatever must follow so that nothing is forgotten.
    pub(super) fn end_unfinished(
        &mut self,
        lane: &mut Lane,
        mut operation: Operation,
        verdict: Verdict,
    ) {
        let (code, was_told_success) = (verdict.code, operation.verdict == Some(Status::Success));
        self.conclude(lane, &mut operation, verdict);
        lane.undergo(Outcome::CreateStopped { may_hold_data: lane.sighting.ever_ready });
        if let Goal::Remove(removal) = operation.goal {
            let is_left_to_us = removal != Removal::Requested || was_told_success;
            if is_left_to_us && code != Code::Protected {
                lane.undergo(Outcome::CleanUpFailed(removal.max(Removal::CleanUp)));
            }
            self.turn_away_create(lane, removal);
        }
        let is_power_owed = lane.restore_power.is_some() && lane.work.pending().is_none();
        match operation.goal {
            Goal::Converge(_) if !lane.was_established() => {
                let clean_up = self.clean_up(lane, &operation.id, Removal::Undo);
                self.start(lane, clean_up);
            }
            // The power state stays owed, for a later operation to restore.
            Goal::Settle | Goal::Inspect => self.release(lane),
            _ if is_power_owed => {
                let settle = self.own_operation(lane, &operation.id, "Restore power", Goal::Settle);
                self.start(lane, settle);
            }
            _ => self.release(lane),
        }
    }

    /// From here on these are the resource's properties, and its policy.
    pub(super) fn accept(&self, lane: &mut Lane, goal: &Converge) {
        // An update that waited for this create has taken precautions of its own.
        let waiting = lane.work.pending().map(|_| lane.configuration.precautions.clone());
        lane.configuration.accept(&goal.wanted);
        lane.configuration.precautions = waiting.unwrap_or_default();
        lane.undergo(Outcome::Accepted);
        if let Some(handover) = &mut lane.origin.handover {
            handover.complete = goal.mode != Mode::HandBack;
        }
    }

    /// What the operation may still have to change, as far as can be said without a look.
    pub(super) fn unfinished(&self, lane: &Lane, goal: &Converge) -> Vec<Difference> {
        let Some(kind) = self.kinds.get(&lane.resource_type) else { return Vec::new() };
        let scope = scope(kind, lane, goal, &Value::Null);
        let paths: BTreeSet<_> = scope.paths().filter(|path| !kind.is_local(path)).collect();
        let describe = |path: &Path| {
            let wanted = match scope.put_back.get(path) {
                Some(Overwritten::Value(value)) => Some(value),
                Some(Overwritten::Absent) => None,
                Some(Overwritten::AsDeclared) | None => path.get(&goal.wanted.values),
            };
            let wanted = wanted.or(kind.field(path).and_then(|(field, _)| field.default()));
            let unreadable = !kind.can_read(path, &goal.wanted);
            Difference { unreadable, ..Difference::new(path.clone(), wanted.cloned(), None) }
        };
        paths.into_iter().map(describe).collect()
    }

    /// FAILED, if one of these fields names something that the stack may delete after a SUCCESS.
    pub(super) fn data_at_risk<'p>(
        &self,
        lane: &Lane,
        mut paths: impl Iterator<Item = &'p Path>,
        why: &str,
    ) -> Option<Verdict> {
        let kind = self.kinds.get(&lane.resource_type)?;
        let path = paths.find(|path| kind.holds_up_data(path))?;
        let reason = format!(
            "the data in {} may still depend on its {path}, which the stack could delete next: {why}",
            lane.id
        );
        Some(Verdict::new(Code::DataAtRisk, reason))
    }

    fn finish_converging(
        &mut self,
        lane: &mut Lane,
        operation: &Operation,
        goal: &Converge,
        left_over: Vec<Difference>,
    ) -> Verdict {
        let verdict = match &goal.shortfall {
            Some(why) => {
                self.report_drift(lane, &operation.id, left_over);
                let (unrestored, put_back) =
                    (&lane.configuration.unrestored, &lane.configuration.put_back);
                let paths = unrestored.iter().map(|difference| &difference.path);
                self.data_at_risk(lane, paths.filter(|path| put_back.contains_key(path)), why)
                    .unwrap_or_else(|| {
                        let reason = format!("rolled back except for what is now drift: {why}");
                        Verdict::new(Code::Drifted, reason)
                    })
            }
            None => {
                if !lane.sighting.drift.is_empty() {
                    self.report_drift(lane, &operation.id, drift_left_alone(lane, goal));
                    lane.revisit_at = Some(lane.sighting.quiet_at.max(self.now));
                }
                Verdict::done()
            }
        };
        // After FAILED the stack still holds the old properties, unless this was its rollback.
        let is_held_by_stack = operation.verdict != Some(Status::Failed) || goal.mode.undoes();
        if is_held_by_stack && verdict.code.status() == Status::Success {
            self.accept(lane, goal);
            lane.configuration.settle();
        }
        verdict
    }

    /// What waited for the id to be free must not take the old resource for its own.
    fn turn_away_create(&mut self, lane: &mut Lane, removal: Removal) {
        let needs_the_id = match lane.work.pending().and_then(Operation::mode) {
            Some(Mode::Create) => true,
            Some(Mode::Apply) => removal != Removal::Requested,
            _ => false,
        };
        if needs_the_id && let Some(mut waiting) = lane.work.take_pending() {
            let reason = format!("an earlier {} is in the way, and could not be deleted", lane.id);
            self.conclude(lane, &mut waiting, Verdict::new(Code::Conflict, reason));
        }
    }

    /// Removes the predecessor, for which no Delete is to come.
    fn take_over(&mut self, lane: &mut Lane, operation: &Operation) {
        if let Owner::Events { .. } = self.record.owner {
            self.record.current = Some(lane.id.clone());
        }
        if let Some(id) = lane.origin.predecessor.take() {
            self.with_lane(&id, |turn, old| turn.discard(old, &operation.id, Removal::CleanUp));
        }
    }
}

/// The known drift in fields that this operation has had nothing to do with.
fn drift_left_alone(lane: &Lane, goal: &Converge) -> Vec<Difference> {
    let configuration = &lane.configuration;
    let is_left_alone = |Difference { path, .. }: &&Difference| {
        !configuration.touched.contains_key(path)
            && !configuration.put_back.contains_key(path)
            && path.get(&configuration.accepted.values) == path.get(&goal.wanted.values)
    };
    lane.sighting.drift.iter().filter(is_left_alone).cloned().collect()
}
