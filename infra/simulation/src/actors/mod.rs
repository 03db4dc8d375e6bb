//! The parties that make requests, and the people who get in their way.

mod cloudformation;
mod design;
mod events;
mod stack_histories;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use longhaul_engine::{Path, Power, State};
pub(crate) use stack_histories::Deployer;

use crate::Sampler;
use crate::model::fields::POWER;
use crate::oracle::{Look, Oracle};
use crate::scheduler::Scheduler;
use serde_json::Value;

/// What every actor works with.
pub(crate) struct Stage<'a> {
    pub scheduler: Scheduler<'a>,
    pub sampler: Arc<Sampler>,
    /// Apart from the gate's, so that a change in the engine does not change the history.
    pub random: Rng,
    /// The properties that edits favour.
    pub focus: Vec<Path>,
    pub events_sent: u32,
}

impl Stage<'_> {
    fn oracle<T>(&self, ask: impl FnOnce(&mut Oracle) -> T) -> T {
        ask(&mut self.scheduler.gate.state().oracle)
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// One of these, by weight. It is counted, so that a run shows what it has covered.
    fn draw<T: Copy>(&mut self, choices: &[(T, &'static str, u32)]) -> T {
        let mut lot = self.random.u32(..choices.iter().map(|(.., weight)| weight).sum::<u32>());
        let mut index = 0;
        while let Some(rest) = lot.checked_sub(choices[index].2) {
            (lot, index) = (rest, index + 1);
        }
        let (drawn, name, _) = choices[index];
        self.oracle(|oracle| oracle.tally.cover(name));
        drawn
    }

    fn edited(&mut self, properties: &Value) -> Value {
        self.sampler.edited(properties, &self.focus, &mut self.random)
    }

    fn up_to(&mut self, seconds: u64) -> Duration {
        Duration::from_secs(self.random.u64(..=seconds))
    }

    /// Reads the cloud with no faults, and unknown to the engine.
    async fn look(&self, id: &str) -> Option<Look> {
        let holding = self.scheduler.gate.simulator.holding(id)?;
        let seen = self.sampler.kind.describe(id).await.ok()??;
        let mut shown = self.sampler.plainly_spelt(&seen.live);
        for (path, pointer) in &self.sampler.samples.write_only {
            if let Some(fact) = pointer.as_ref().and_then(|pointer| holding.facts.pointer(pointer))
            {
                Path::from(path.as_str()).set(&mut shown, fact.clone());
            }
        }
        shown[POWER] =
            if seen.state == State::Settled(Power::Paused) { "paused" } else { "on" }.into();
        Some(Look { holding, shown, is_broken: matches!(seen.state, State::Broken(_)) })
    }
}
