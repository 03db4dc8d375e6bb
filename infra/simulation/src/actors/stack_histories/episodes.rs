//! The updates that a stack goes through.

use std::time::Duration;

use longhaul_embedded::merged;
use longhaul_sim::Mishap;
use serde_json::json;

use super::{Deployer, Design, Twist};
use crate::faults::FaultRates;

const LONGEST_RESIZE: Duration = Duration::from_hours(15);

#[derive(Clone, Copy)]
enum Episode {
    Update,
    Revert,
    Respelling,
    Replacement,
    InvalidUpdate,
    SlowUpdate,
    Rename,
    Move,
    Action,
    ConsoleChange,
    DriftCheck,
    Loss,
    Command,
}

impl Deployer<'_, '_> {
    pub(super) async fn episode(&mut self) {
        // People leave a halted stack's resource alone, and do not rename it.
        let at_rest = u32::from(!self.is_halted());
        let returns = if self.deployed.len() > 1 { 25 } else { 0 };
        let episode = self.stage().draw(&[
            (Episode::Update, "an update", 20),
            (Episode::Revert, "a return to an earlier template", returns),
            (Episode::Respelling, "a respelt id or value", 2),
            (Episode::Replacement, "a replacement", 10),
            (Episode::InvalidUpdate, "an invalid update", 2),
            (Episode::SlowUpdate, "a change that takes 15 hours", 1),
            (Episode::Rename, "a renamed logical id", 2 * at_rest),
            (Episode::Move, "a logical id with MovedFrom", 4 * at_rest),
            (Episode::Action, "an action", 3 * at_rest),
            (Episode::ConsoleChange, "a person's change of a field", 4 * at_rest),
            (Episode::DriftCheck, "a drift check", 2 * at_rest),
            (Episode::Loss, "a person who deletes or unmarks", 2 * at_rest),
            (Episode::Command, "an operator's command", 5 * at_rest),
        ]);
        let design = match episode {
            Episode::Update => self.edited(),
            Episode::Revert => self.reverted(),
            Episode::Respelling => {
                let (sampler, design) = (self.stage().sampler.clone(), self.design.clone());
                let respelt = sampler.respelt(&design.properties, &mut self.stage().random);
                design.with(merged(&respelt, &json!({ "AllowReplacement": true })))
            }
            Episode::Replacement => self.replaced(),
            Episode::InvalidUpdate => patched(&self.edited(), &json!({ "Colour": "red" })),
            Episode::Rename => self.renamed(None),
            Episode::Move => {
                let source =
                    if self.stage().one_in(10) { "Nowhere" } else { &self.design.logical_id };
                self.renamed(Some(source.to_owned()))
            }
            Episode::SlowUpdate => return self.slow_update().await,
            Episode::Action => return self.act().await,
            Episode::ConsoleChange => {
                self.change_in_console().await;
                self.edited()
            }
            Episode::DriftCheck => return self.wait_for_drift_check().await,
            Episode::Command => return self.operate().await,
            Episode::Loss => return self.delete_or_unmark().await,
        };
        let twist = self.twist();
        self.deploy(design, twist).await;
    }

    pub(super) fn edited(&mut self) -> Design {
        let design = patched(&self.design, &json!({ "Colour": null }));
        let stage = self.stage();
        let design = design.with(stage.edited(&design.properties));
        if stage.one_in(3) { stage.with_policies(&design) } else { design }
    }

    /// The properties of an earlier template, mostly of the last but one.
    fn reverted(&mut self) -> Design {
        let back = 1 + usize::from(self.stage().one_in(3));
        let Some(index) = self.deployed.len().checked_sub(back + 1) else { return self.edited() };
        let kept = json!({ "MovedFrom": self.design.properties["MovedFrom"] });
        self.design.with(merged(&self.deployed[index].properties, &kept))
    }

    fn replaced(&mut self) -> Design {
        let design = self.edited();
        let stage = self.stage();
        let sampler = stage.sampler.clone();
        let consent = json!({ "AllowReplacement": (!stage.one_in(6)).then_some(true) });
        let mut properties = merged(&design.properties, &consent);
        let is_named = sampler.name(&properties).is_some();
        if !is_named || stage.random.bool() {
            properties = sampler.with_fixed_field_edited(&properties, &mut stage.random);
        }
        if is_named && !stage.one_in(8) {
            properties = sampler.renamed(&properties, &mut stage.random);
        }
        Design { retains_on_replace: stage.one_in(3), ..design.with(properties) }
    }

    fn renamed(&mut self, moved_from: Option<String>) -> Design {
        let mut design = match self.stage().random.u8(..8) {
            0 => self.replaced(),
            1..4 => self.edited(),
            _ => self.design.clone(),
        };
        design.logical_id = format!("Renamed{}", self.stage().random.u16(..));
        let consent = self.stage().random.bool().then_some(true);
        patched(
            &design,
            &json!({ "MovedFrom": moved_from, "Adopt": null, "AllowReplacement": consent }),
        )
    }

    async fn slow_update(&mut self) {
        let on_deadline = self.stage().random.bool().then_some("Continue");
        let design =
            patched(&self.edited(), &json!({ "OnDeadline": on_deadline, "ServiceTimeout": null }));
        let gate = self.stage().scheduler.gate;
        let rates = {
            let state = &mut *gate.state();
            state.ordained = Some(Mishap::Takes(LONGEST_RESIZE));
            state.oracle.is_cloud_slow = true;
            // Late messages keep hours of polling cheap, and sweep has to meet the deadline. Three
            // failed reads that far apart would be a lasting outage.
            let slow = FaultRates {
                backlog: Duration::from_mins(30),
                cloud_error: 0.0,
                ..state.rates.clone()
            };
            std::mem::replace(&mut state.rates, slow)
        };
        let mut twist = Twist::default();
        twist.options.disable_rollback = self.is_halted();
        self.deploy(design, twist).await;
        self.come_to_rest().await;
        let state = &mut *gate.state();
        (state.rates, state.ordained, state.oracle.is_cloud_slow) = (rates, None, false);
    }
}

fn patched(design: &Design, patch: &serde_json::Value) -> Design {
    design.with(merged(&design.properties, patch))
}
