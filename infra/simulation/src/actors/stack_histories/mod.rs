//! The things that happen to a stack, drawn at random.

mod beginnings;
mod episodes;
mod operator;
mod people;

use std::time::Duration;

use longhaul_embedded::merged;
use longhaul_stack::{Ending, Environment, Options, Stack};
use serde_json::{Value, json};

use super::Stage;
use super::cloudformation::Courier;
use super::design::Design;

/// How often a person tries a rollback or a delete that has failed.
const TRIES: usize = 4;
const TIMEOUTS: [u64; 4] = [20, 60, 300, 720];

/// The person who deploys one stack.
pub(crate) struct Deployer<'s, 'a> {
    stack: Stack<Courier<'s, 'a>>,
    /// The template that was last deployed, or tried and not rolled back.
    design: Design,
    /// The templates that have been deployed whole, oldest first.
    deployed: Vec<Design>,
}

/// What becomes of a create or an update besides being run.
#[derive(Clone, Copy, Default)]
struct Twist {
    sibling_fails: bool,
    options: Options,
}

#[derive(Clone, Copy)]
enum Interruption {
    None,
    SiblingFails,
    Cancellation,
}

#[derive(Clone, Copy)]
enum AfterHalt {
    GoOn,
    RollBack,
    RollBackDaysLater,
    Revert,
}

impl<'s, 'a> Deployer<'s, 'a> {
    pub fn new(stage: &'s mut Stage<'a>, stack_name: &str) -> Self {
        let environment = Environment { stack_name: stack_name.into(), ..Environment::default() };
        let stack = Stack::new(Courier::new(stage), environment);
        Self { stack, design: Design::default(), deployed: Vec::new() }
    }

    /// Create, an update of several steps, a replacement and delete, with nothing drawn but faults.
    pub async fn plain_life(&mut self) {
        self.stack.provider().repeats = false;
        let sampler = self.stage().sampler.clone();
        let first = merged(&sampler.samples.plain(), &json!({ "AllowReplacement": true }));
        let first = sampler.named(&first, "first");
        let changed = merged(&first, &sampler.samples.plain_update);
        for properties in [first, changed.clone(), sampler.named(&changed, "second")] {
            self.deploy(Design::new(properties), Twist::default()).await;
        }
        self.stack.delete().await;
    }

    pub async fn history(stage: &'s mut Stage<'a>) {
        let first = stage.beginning().await;
        let mut deployer = Self::new(stage, "shop");
        deployer.begin(first).await;
        for _ in 0..deployer.stage().random.usize(1..=3) {
            if deployer.can_be_updated() {
                deployer.episode().await;
            }
        }
        if deployer.can_be_updated() && !deployer.is_halted() && deployer.stage().one_in(25) {
            deployer.release_from_under_stack().await;
        }
        deployer.end().await;
        if deployer.stage().random.bool() {
            deployer.stage().release_what_is_left().await;
        }
    }

    fn stage(&mut self) -> &mut Stage<'a> {
        self.stack.provider().stage
    }

    fn is_halted(&self) -> bool {
        matches!(self.stack.status(), "CREATE_FAILED" | "UPDATE_FAILED")
    }

    fn can_be_updated(&self) -> bool {
        let status = self.stack.status();
        let is_stable = status.ends_with("_COMPLETE") && status != "ROLLBACK_COMPLETE";
        (is_stable || self.is_halted()) && !self.design.has_twin
    }

    fn twist(&mut self) -> Twist {
        let is_halted = self.is_halted();
        let stage = self.stage();
        let interruption = stage.draw(&[
            (Interruption::None, "a deployment left to run", 6),
            (Interruption::SiblingFails, "a sibling's failure", 2),
            (Interruption::Cancellation, "a cancellation", 2),
        ]);
        let cancel_after =
            matches!(interruption, Interruption::Cancellation).then(|| stage.up_to(60));
        let options = Options { disable_rollback: is_halted || stage.one_in(5), cancel_after };
        Twist { sibling_fails: matches!(interruption, Interruption::SiblingFails), options }
    }

    /// Deploys, and does what a person would if that halts or gets stuck.
    async fn deploy(&mut self, design: Design, twist: Twist) {
        let mut ending = self.run(design, twist).await;
        if ending == Ending::Halted {
            ending = self.after_halt().await;
        }
        for _ in 1..TRIES {
            if ending == Ending::Stuck && self.stack.status() == "UPDATE_ROLLBACK_FAILED" {
                self.stage().scheduler.settle().await;
                self.stage().oracle(|oracle| oracle.tally.cover("a continued rollback"));
                ending = self.stack.roll_back().await;
            }
        }
        match (ending, self.deployed.last()) {
            (Ending::Complete, _) => self.deployed.push(self.design.clone()),
            (Ending::RolledBack, Some(stable)) => self.design = stable.clone(),
            _ => {}
        }
    }

    async fn run(&mut self, design: Design, Twist { sibling_fails, options }: Twist) -> Ending {
        let sampler = self.stage().sampler.clone();
        // The model does not follow a create that goes on after its SUCCESS.
        let may_create = self.is_halted()
            || design.logical_id != self.design.logical_id
            || sampler.differ_in_fixed_field(&design.properties, &self.design.properties);
        let patch = if may_create { json!({ "OnDeadline": null }) } else { json!({}) };
        self.design = design.with(merged(&design.properties, &patch));
        let template = self.design.template(&sampler.samples, sibling_fails);
        if self.stack.status().is_empty() {
            self.stack.create(&template, options).await
        } else {
            self.stack.update(&template, options).await
        }
    }

    async fn after_halt(&mut self) -> Ending {
        let choice = self.stage().draw(&[
            (AfterHalt::GoOn, "a halted stack that is updated or deleted", 6),
            (AfterHalt::RollBack, "a halted stack that is rolled back", 2),
            (AfterHalt::RollBackDaysLater, "a halted stack that is rolled back days later", 1),
            (AfterHalt::Revert, "a halted stack that gets its last good template", 2),
        ]);
        match (choice, self.deployed.last().cloned()) {
            (AfterHalt::Revert, Some(stable)) => {
                let options = Options { disable_rollback: true, cancel_after: None };
                let design = Design { has_key: self.design.has_key, ..stable };
                self.run(design, Twist { sibling_fails: false, options }).await
            }
            (AfterHalt::GoOn | AfterHalt::Revert, _) => Ending::Halted,
            (AfterHalt::RollBack, _) => self.stack.roll_back().await,
            (AfterHalt::RollBackDaysLater, _) => {
                let wait = Duration::from_hours(self.stage().random.u64(25..=60));
                self.stage().scheduler.run_for(wait).await;
                self.stack.roll_back().await
            }
        }
    }

    async fn end(&mut self) {
        let is_protected = self.design.properties["DeletionProtection"] == true;
        if is_protected && self.can_be_updated() && !self.stage().one_in(3) {
            let patch = json!({ "DeletionProtection": null, "ServiceTimeout": null });
            let options = Options { disable_rollback: self.is_halted(), cancel_after: None };
            let unprotected = self.design.with(merged(&self.design.properties, &patch));
            self.deploy(unprotected, Twist { sibling_fails: false, options }).await;
        }
        let tries = if self.design.properties["DeletionProtection"] == true { 2 } else { TRIES };
        for _ in 0..tries {
            if self.stack.delete().await == Ending::Complete {
                return;
            }
            self.stage().scheduler.settle().await;
        }
    }
}

impl Stage<'_> {
    /// With Longhaul's policy, CloudFormation's and the timeout all drawn anew.
    fn with_policies(&mut self, design: &Design) -> Design {
        let on_delete = self.one_in(6).then(|| if self.one_in(4) { "Delete" } else { "Retain" });
        let patch = json!({
            "OnDelete": on_delete,
            "DeletionProtection": self.one_in(8).then_some(true),
            "OnDeadline": self.one_in(10).then_some("Continue"),
            "ServiceTimeout": self.timeout(),
        });
        Design {
            retains_on_delete: self.one_in(12),
            retains_on_replace: self.one_in(6),
            ..design.with(merged(&design.properties, &patch))
        }
    }

    /// A timeout whose margin is less than the queue's lag shows little but that the answer is
    /// late, so it is drawn seldom.
    fn timeout(&mut self) -> Option<Value> {
        let backlog = self.scheduler.gate.state().rates.backlog.as_secs();
        let is_any_allowed = self.one_in(16);
        let timeouts: Vec<_> = TIMEOUTS
            .into_iter()
            .filter(|timeout| is_any_allowed || timeout / 4 > backlog)
            .collect();
        self.random.choice(timeouts).filter(|_| self.one_in(5)).map(Value::from)
    }
}
