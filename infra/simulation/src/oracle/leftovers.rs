//! What the cloud and the deployment's status may hold when all is over.

use longhaul_protocol::eventbridge::DetailType;
use longhaul_sim::Holding;

use super::{Check, Oracle};
use crate::model::Standing;

impl Oracle {
    /// `tracked` holds the ids that the deployment's status lists.
    pub fn leaks(&self, holdings: &[Holding], tracked: &[String]) -> Vec<String> {
        let exists =
            |id: &str| holdings.iter().any(|one| one.exists && one.id.eq_ignore_ascii_case(id));
        let was_lost =
            |id: &str| self.model.resources.iter().any(|one| one.id == id && one.loss.is_some());
        let left = holdings.iter().filter(|one| one.exists && !self.may_be_left(one, tracked));
        let left = left.map(|one| format!("{} is left, marked {:?}", one.id, one.mark));
        let ghosts = tracked.iter().filter(|id| !exists(id) && !was_lost(id));
        left.chain(ghosts.map(|id| format!("{id} is gone, and still tracked"))).collect()
    }

    pub fn check_what_is_left(&mut self, holdings: &[Holding], tracked: &[String]) {
        for leak in self.leaks(holdings, tracked) {
            self.require(Check::NoLeak, false, || leak);
        }
        for serial in std::mem::take(&mut self.calls.backed_up) {
            let is_safe = holdings.iter().any(|holding| {
                holding.serial == serial && (holding.exists || holding.has_final_backup)
            });
            self.require(Check::FinalBackup, is_safe, || {
                format!("{serial} is gone without a final backup")
            });
        }
        for id in std::mem::take(&mut self.drift_due) {
            let is_reported = self.drift_events(&id).any(|one| one == DetailType::DriftDetected);
            self.require(Check::Drift, is_reported, || {
                format!("a rollback left {id} changed, and no drift was reported")
            });
        }
    }

    fn may_be_left(&self, holding: &Holding, tracked: &[String]) -> bool {
        let is_tracked =
            holding.mark.is_some() && tracked.iter().any(|id| id.eq_ignore_ascii_case(&holding.id));
        let is_undeleted =
            holding.mark.as_ref().is_some_and(|mark| self.model.undeleted.contains(mark));
        let Some(of) = self.model.with_serial(&holding.serial) else {
            return is_tracked && is_undeleted;
        };
        let resource = &self.model.resources[of];
        let is_released = holding.mark.is_none() && resource.policy.most.retains;
        match resource.standing {
            _ if resource.loss.is_some() => true,
            Standing::Held | Standing::Left => is_tracked || is_released,
            Standing::ReleasedWithMark => !is_tracked,
            Standing::Released => holding.mark.is_none() || (is_tracked && is_undeleted),
            Standing::Unwanted => {
                let is_protected =
                    resource.policy.may_refuse_delete() && self.model.stack.failures > 0;
                is_released || (is_tracked && (is_undeleted || is_protected))
            }
        }
    }
}
