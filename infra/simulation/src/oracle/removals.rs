//! The verdicts of Deletes.

use longhaul_protocol::cloudformation::{RequestType, StackStatus};
use longhaul_sim::Simulator;

use super::verdicts::Heard;
use super::{Check, Excuse, Oracle};
use crate::model::fields::holds_up_data;
use crate::model::{Policy, Standing};

impl Oracle {
    pub(super) fn judge_removal(
        &mut self,
        heard: &Heard<'_>,
        of: usize,
        must_refuse: bool,
        may_refuse: bool,
    ) {
        self.model.resources[of].was_answered_well = heard.succeeded;
        let race = self.excuse_for_race(&self.asked[heard.number], of);
        if !heard.succeeded {
            let cause = must_refuse.then_some("a Delete of what is protected or unmarked");
            let excuse = may_refuse.then_some(Excuse::PolicyInDoubt).or(race);
            self.judge_failure(heard, cause.or(self.hindrance(heard)), excuse);
            if may_refuse || self.may_be_unheeded(heard.number) {
                self.model.resources[of].standing = Standing::Left;
            }
            return;
        }
        if must_refuse {
            let why = || "SUCCESS for a Delete of what is protected or unmarked".into();
            self.deviation(heard.number, Check::RightVerdict, race, why);
        }
        let (status, resource) = (self.model.stack.status, &self.model.resources[of]);
        let may_be_early = status.is_rollback() || resource.fields.accepted.goes_on_at_deadline();
        let is_early = may_be_early && self.lack_of_time(heard).is_some();
        let left =
            heard.simulator.holding(&resource.id).filter(|left| left.serial == resource.serial);
        let is_released = left.as_ref().is_some_and(|left| left.mark.is_none());
        let is_right = match left {
            Some(_) => is_released && resource.policy.most.retains,
            None => !resource.policy.least.retains,
        };
        if !(is_right || is_early || resource.loss.is_some()) {
            let why = format!("{} is not as its Delete's SUCCESS says", resource.id);
            self.deviation(heard.number, Check::Contents, None, || why);
        }
        self.tally.predict(match (is_early, is_released) {
            (true, _) => "SUCCESS: still deleting at the deadline",
            (false, true) => "SUCCESS: retained",
            (false, false) => "SUCCESS: deleted",
        });
        let resource = &mut self.model.resources[of];
        resource.standing = if is_released { Standing::Released } else { Standing::Unwanted };
        resource.holders.remove(&heard.request.mark);
        if status == StackStatus::CleaningUpRollback && !is_early {
            let predecessors = self.model.resources[..of].iter_mut();
            for one in predecessors
                .filter(|one| one.holders.contains(&heard.request.mark) && one.is_new_at.is_none())
            {
                one.policy = Policy::exactly(one.fields.accepted.safeguards(one.adopted));
            }
        }
    }

    /// What is left at the end shows whether one of the two did the work.
    pub(super) fn judge_shared_removal(&mut self, heard: &Heard<'_>, of: usize, may_refuse: bool) {
        let resource = &mut self.model.resources[of];
        resource.was_answered_well = false;
        if heard.succeeded {
            resource.holders.remove(&heard.request.mark);
            if resource.holders.is_empty() && resource.standing == Standing::Held {
                resource.standing = Standing::Unwanted;
            }
            return self.tally.predict("SUCCESS: deleted in the middle of a move");
        }
        resource.standing = Standing::Left;
        let cause = may_refuse.then_some("a Delete of what is protected or unmarked");
        self.judge_failure(heard, cause.or(self.hindrance(heard)), None);
    }

    pub(super) fn judge_handover(&mut self, heard: &Heard<'_>, of: usize) {
        if !heard.succeeded {
            return self.judge_failure(heard, self.lack_of_time(heard), None);
        }
        self.tally.predict("SUCCESS: left to the logical id that it has moved to");
        let resource = &mut self.model.resources[of];
        resource.holders.remove(&heard.request.mark);
        resource.moving_to = None;
    }

    pub(super) fn judge_withdrawal(&mut self, heard: &Heard<'_>, may_refuse: bool) {
        let (mark, wanted) = (&heard.request.mark, &heard.request.wanted);
        let is_rollback = self.model.stack.status.is_rollback();
        if !heard.succeeded {
            let leaves = self.sampler.kind.leaves(&wanted.values);
            let has_key = leaves.iter().any(|path| holds_up_data(&self.sampler, path));
            let too_late = self.lack_of_time(heard).filter(|_| has_key || !is_rollback);
            let excuse = may_refuse.then_some(Excuse::PolicyInDoubt);
            self.judge_failure(heard, self.refusal(heard).or(too_late), excuse);
            if may_refuse || !is_rollback || self.may_be_unheeded(heard.number) {
                self.model.undeleted.insert(mark.clone());
            }
            return;
        }
        self.tally.predict("SUCCESS: nothing is left of a Create that did not succeed");
        let is_create = |asked: &&super::Asked| {
            asked.request.verb == RequestType::Create && asked.request.mark == *mark
        };
        let Some(create) = self.asked.iter().rfind(is_create) else { return };
        let left = heard.simulator.holdings().into_iter().find(|holding| {
            let creator = self.calls.creators.get(&holding.serial);
            holding.exists
                && holding.mark.as_ref() == Some(mark)
                && creator.is_some_and(|(_, at)| *at >= create.signed_at)
        });
        if let Some(left) = left.filter(|_| self.lack_of_time(heard).is_none()) {
            let excuse = create.was_failed_by_intake.then_some(Excuse::Unrecorded);
            self.deviation(heard.number, Check::Contents, excuse, || {
                format!("{} is left", left.id)
            });
        }
    }

    /// The stack deletes its key, trusting the verdicts that it has heard.
    pub fn key_is_deleted(&mut self, key: &str, simulator: &Simulator) {
        let in_use = simulator.holdings().into_iter().find(|holding| {
            let resource =
                self.model.with_serial(&holding.serial).map(|of| &self.model.resources[of]);
            let is_trusted = resource.is_some_and(|one| {
                // One that was adopted may have had the key from the stack that made it.
                one.was_answered_well
                    && !one.adopted
                    && one.loss.is_none()
                    && (one.standing == Standing::Held
                        || one.standing == Standing::Unwanted && !one.policy.most.retains)
            });
            holding.exists && is_trusted && holding.facts.to_string().contains(key)
        });
        let id = in_use.map(|holding| holding.id);
        self.require(Check::KeyInUse, id.is_none(), || {
            format!("{id:?} still needs the stack's key")
        });
    }
}
