//! Someone on call, whose commands arrive late, repeated, and among the stack's requests.

use std::time::Duration;

use longhaul_embedded::World;
use longhaul_engine::status::{Inventory, Resource};
use longhaul_engine::{Action, Instruction, OperatorCommand, Owner};
use serde_json::{Value, json};

use super::Deployer;
use crate::actors::Stage;
use crate::model::fields::POWER;
use crate::model::{Loss, Standing};
use crate::oracle::{Check, SentCommand};

#[derive(Clone, Copy)]
enum Errand {
    Reconcile,
    ReconcileDuringUpdate,
    CheckDrift,
    Act,
}

impl Deployer<'_, '_> {
    pub(super) async fn operate(&mut self) {
        let errand = self.stage().draw(&[
            (Errand::Reconcile, "an operator's reconcile", 4),
            (Errand::ReconcileDuringUpdate, "a reconcile that meets an update", 3),
            (Errand::CheckDrift, "an operator's drift check", 2),
            (Errand::Act, "an operator's action", 1),
        ]);
        if self.stage().one_in(4) {
            self.come_to_rest().await;
        } else {
            self.change_in_console().await;
        }
        let Some((of, id)) = self.held() else { return };
        let Some(resource) = self.stage().tracked(of).await else { return };
        match errand {
            Errand::Reconcile => self.reconcile(of, &resource).await,
            Errand::ReconcileDuringUpdate => self.reconcile_during_update(of, &resource).await,
            Errand::CheckDrift => {
                let sent = self.stage().send_command_for(&resource, Instruction::CheckDrift);
                self.stage().scheduler.settle().await;
                self.stage().oracle(|oracle| oracle.judge_drift_check(&sent));
                self.judge_drift(of, &id).await;
            }
            Errand::Act => self.act_by_command(of, &resource).await,
        }
    }

    /// The stack goes on as if nothing had happened, and must not touch the resource again.
    pub(super) async fn release_from_under_stack(&mut self) {
        self.come_to_rest().await;
        let Some((of, _)) = self.held() else { return };
        // A move that stopped half way has left the resource with a logical id that the stack lacks.
        let owner = self.stage().tracked(of).await.map(|resource| resource.owner);
        if owner.is_none_or(|owner| owner.name() != self.design.logical_id) {
            return;
        }
        self.stage().oracle(|oracle| oracle.tally.cover("a release from under a stack"));
        if self.stage().release(of).await && self.stage().random.bool() {
            let (design, twist) = (self.edited(), self.twist());
            self.deploy(design, twist).await;
        }
    }

    async fn reconcile(&mut self, of: usize, resource: &Resource) {
        let stage = self.stage();
        let drifted = stage.oracle(|oracle| oracle.begin_reconcile(of));
        let sent = stage.send_command_for(resource, Instruction::Reconcile);
        stage.scheduler.settle().await;
        let look = stage.look(&resource.physical_id).await;
        stage.oracle(|oracle| oracle.judge_reconcile(&sent, of, &drifted, look));
    }

    /// Either may come first. The update's verdict is predicted as ever.
    async fn reconcile_during_update(&mut self, of: usize, resource: &Resource) {
        let stage = self.stage();
        stage.oracle(|oracle| {
            oracle.begin_reconcile(of);
            oracle.model.resources[of].fields.is_acted_on = true;
        });
        let sent = stage.send_command_for(resource, Instruction::Reconcile);
        let pause = stage.up_to(30);
        stage.scheduler.run_for(pause).await;
        let (design, twist) = (self.edited(), self.twist());
        self.deploy(design, twist).await;
        self.come_to_rest().await;
        self.stage().oracle(|oracle| drop(oracle.outcome_of(&sent)));
    }

    async fn act_by_command(&mut self, of: usize, resource: &Resource) {
        let stage = self.stage();
        let actions = stage.sampler.kind.profile().actions.iter().copied();
        let powers: Vec<_> =
            actions.filter(|one| matches!(one, Action::Pause | Action::Resume)).collect();
        let Some(action) = stage.random.choice(powers) else { return };
        stage.oracle(|oracle| oracle.model.resources[of].fields.is_acted_on = true);
        let sent = stage.send_command_for(resource, Instruction::Act(action));
        stage.scheduler.settle().await;
        let look = stage.look(&resource.physical_id).await;
        let is_paused = look.is_some_and(|look| look.shown[POWER] == "paused");
        stage.oracle(|oracle| oracle.judge_action(&sent, is_paused == (action == Action::Pause)));
        self.come_to_rest().await;
    }
}

impl Stage<'_> {
    /// Within a minute of a stack's request, so that it may come before it or after its verdict.
    pub(in crate::actors) fn cancel_soon(&mut self, number: usize, request: &Value) {
        let text = |name: &str| request[name].as_str().unwrap_or_default().to_owned();
        let owner =
            Owner::Stack { stack_id: text("StackId"), logical_id: text("LogicalResourceId") };
        let mark = owner.mark(World::DEPLOYMENT);
        let operation = Inventory::operation_of(&mark, &text("RequestId"));
        let command = OperatorCommand {
            instruction: Instruction::Cancel(operation.to_string()),
            owner: mark.to_string(),
            physical_resource_id: text("PhysicalResourceId"),
            origin: String::new(),
        };
        let longest = if self.random.bool() { 5 } else { 60 };
        let delay = self.up_to(longest);
        let id = self.send_operator_command(&command, delay);
        self.oracle(|oracle| oracle.cancel_was_sent(number, id));
    }

    /// Releases all that a stack has left behind, as before Longhaul's own removal.
    pub(in crate::actors) async fn release_what_is_left(&mut self) {
        self.scheduler.settle().await;
        for of in 0..self.oracle(|oracle| oracle.model.resources.len()) {
            if self.oracle(|oracle| oracle.model.resources[of].standing == Standing::Left) {
                self.oracle(|oracle| oracle.tally.cover("a release of what a stack left"));
                self.release(of).await;
            }
        }
    }

    /// False if `status` does not list it.
    async fn release(&mut self, of: usize) -> bool {
        let Some(resource) = self.tracked(of).await else { return false };
        self.oracle(|oracle| oracle.model.resources[of].may_be_deleted = false);
        let sent = self.send_command_for(&resource, Instruction::Release);
        self.scheduler.settle().await;
        let is_tracked = self.tracked(of).await.is_some();
        let holding = self.scheduler.gate.simulator.holding(&resource.physical_id);
        self.oracle(|oracle| {
            let known = &oracle.model.resources[of];
            let is_deleted = known.loss.is_some_and(|(loss, _)| loss == Loss::Deleted);
            let holding = holding.filter(|holding| holding.serial == known.serial);
            oracle.require(Check::Consent, holding.is_some() || is_deleted, || {
                "a release deleted".into()
            });
            let is_marked = holding.is_some_and(|one| one.mark.is_some());
            oracle.judge_release(&sent, (of, &resource.mark), is_tracked, is_marked);
        });
        true
    }

    /// What `status` shows the operator of this resource, unless another has taken its name.
    async fn tracked(&self, of: usize) -> Option<Resource> {
        let (id, serial) = self.oracle(|oracle| {
            let resource = &oracle.model.resources[of];
            (resource.id.clone(), resource.serial.clone())
        });
        let holding =
            self.scheduler.gate.simulator.holding(&id).filter(|one| one.serial == serial)?;
        let all = self.scheduler.world.inventory().resources().await.ok()?;
        let mut named: Vec<_> = all
            .into_iter()
            .filter(|one| one.physical_id == holding.id || one.physical_id == id)
            .collect();
        named.pop().filter(|one| named.is_empty() && one.established && !one.unwanted)
    }

    fn send_command_for(&mut self, resource: &Resource, instruction: Instruction) -> SentCommand {
        let at = self.scheduler.gate.now();
        SentCommand {
            id: self.send_operator_command(&resource.command(instruction), Duration::ZERO),
            at,
        }
    }

    fn send_operator_command(&mut self, command: &OperatorCommand, delay: Duration) -> String {
        self.send_event_after(delay, OperatorCommand::DETAIL_TYPE, &json!(command))
    }
}
