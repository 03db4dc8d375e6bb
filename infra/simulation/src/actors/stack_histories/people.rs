//! What people do to a stack's resource without deploying.

use std::time::Duration;

use longhaul_engine::timing::STALE_READS;
use longhaul_sim::Tampering;
use serde_json::json;

use super::Deployer;
use crate::model::Loss;
use crate::model::fields::{as_given, floats, is_write_only};
use crate::oracle::Check;
use crate::runner::DRIFT_INTERVAL;

impl Deployer<'_, '_> {
    /// Half of the time the stack's next request meets the action.
    pub(super) async fn act(&mut self) {
        let Some((of, id)) = self.held() else { return };
        let stage = self.stage();
        let Some(action) = stage.random.choice(stage.sampler.kind.profile().actions) else {
            return;
        };
        stage.oracle(|oracle| oracle.model.resources[of].fields.is_acted_on = true);
        stage.send_event("Longhaul Action", &json!({ "PhysicalResourceId": id, "Action": action }));
        if stage.random.bool() {
            let pause = stage.up_to(60);
            stage.scheduler.run_for(pause).await;
        } else {
            self.come_to_rest().await;
        }
    }

    pub(super) async fn change_in_console(&mut self) {
        self.come_to_rest().await;
        let stage = self.stage();
        let Some((property, (pointer, value))) =
            stage.random.choice(&stage.sampler.samples.outside)
        else {
            return;
        };
        let tampering = Tampering::Set(pointer.clone(), value.clone());
        stage.focus = vec![property.as_str().into()];
        self.tamper(&tampering);
        self.stage().scheduler.run_for(STALE_READS).await;
        self.come_to_rest().await;
    }

    pub(super) async fn wait_for_drift_check(&mut self) {
        if self.stage().random.bool() {
            self.change_in_console().await;
        }
        self.come_to_rest().await;
        self.stage().scheduler.run_for(DRIFT_INTERVAL.mul_f64(2.5)).await;
        let Some((of, id)) = self.held() else { return };
        self.judge_drift(of, &id).await;
    }

    /// The last word on its drift must be true.
    pub(super) async fn judge_drift(&mut self, of: usize, id: &str) {
        let Some(look) = self.stage().look(id).await else { return };
        self.stage().oracle(|oracle| {
            let resource = &oracle.model.resources[of];
            if resource.fields.unsettled.is_empty()
                && resource.fields.unrestored.is_empty()
                && resource.moving_to.is_none()
            {
                let given = as_given(&oracle.sampler, &resource.fields.accepted);
                let mut drifted = oracle.unmet(&given, &look.shown);
                drifted.retain(|one| !is_write_only(&oracle.sampler, &one.path));
                drifted.retain(|one| !floats(&oracle.sampler, &one.path, &look.shown));
                let is_right = oracle.has_drift(id) == (look.is_broken || !drifted.is_empty());
                oracle.require(Check::Drift, is_right, || format!("the drift is {drifted:?}"));
            }
        });
    }

    /// Half of the time a stale read can still hide it from the stack's next request.
    pub(super) async fn delete_or_unmark(&mut self) {
        self.come_to_rest().await;
        let Some((of, _)) = self.held() else { return };
        let (loss, tampering) = if self.stage().random.bool() {
            (Loss::Deleted, Tampering::Delete)
        } else {
            (Loss::Unmarked, Tampering::SetMark(None))
        };
        self.tamper(&tampering);
        let stage = self.stage();
        let now = stage.scheduler.gate.now();
        stage.oracle(|oracle| oracle.model.resources[of].loss = Some((loss, now)));
        if stage.random.bool() {
            stage.scheduler.run_for(Duration::from_mins(20)).await;
        }
    }

    /// Waits for all work to end, and shows the oracle what it has left.
    pub(super) async fn come_to_rest(&mut self) {
        self.stage().scheduler.settle().await;
        let Some((of, id)) = self.held() else { return };
        if let Some(look) = self.stage().look(&id).await {
            self.stage().oracle(|oracle| oracle.judge_at_rest(of, look));
        }
    }

    fn tamper(&mut self, tampering: &Tampering) {
        let Some((_, id)) = self.held() else { return };
        let gate = self.stage().scheduler.gate;
        gate.state().oracle.tell(Some(gate.now()), || format!("A PERSON does {tampering:?}"));
        gate.simulator.tamper(&id, tampering);
    }

    /// The resource's place in the model and its id, unless it has been lost.
    pub(super) fn held(&mut self) -> Option<(usize, String)> {
        let logical_id = self.design.logical_id.clone();
        let id = self.stack.resources().get(&logical_id)?.physical_id.clone();
        self.stage().oracle(|oracle| {
            let model = &oracle.model;
            let of = model.held_by(&model.stack.mark_of(&logical_id), &id)?;
            model.resources[of].loss.is_none().then_some((of, id))
        })
    }
}
