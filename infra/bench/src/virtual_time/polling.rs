//! Lag and reads, one operation at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use longhaul_e2e::Result;
use serde::Serialize;

use super::Usage;
use super::replica::Durations;
use super::trial::Trial;

/// The peers' default intervals, in seconds.
const CDK_INTERVAL: f64 = 5.0;
pub const CRHELPER_INTERVAL: f64 = 120.0;
/// How long Redshift's notification is taken to need.
const PUSH_DELAY: Duration = Duration::from_millis(250);
/// Too few to learn from.
const FIRST_OPERATIONS: usize = 4;
const AFTER_A_SHIFT: usize = 20;

pub const TUNED: Durations = Durations { medians: &[600.0], sigma: 0.25 };
pub const MINUTE: Durations = Durations { medians: &[60.0], ..TUNED };
const UNTUNED: [(&str, Durations, usize); 5] = [
    ("5 s", Durations { medians: &[5.0], ..TUNED }, 200),
    ("60 s", MINUTE, 200),
    ("3 h", Durations { medians: &[10_800.0], ..TUNED }, 50),
    ("sigma 0.6", Durations { sigma: 0.6, ..TUNED }, 100),
    ("peaks at 120 and 900 s", Durations { medians: &[900.0, 120.0], sigma: 0.1 }, 100),
];
const SHIFTS: [(&str, &[f64]); 2] = [("shift to 150 s", &[150.0]), ("shift to 1200 s", &[1200.0])];

#[derive(Serialize)]
pub struct Polling {
    pub learnt: Outcome,
    others: BTreeMap<&'static str, Brief>,
}

/// Means for one operation, but for the last two.
#[derive(Serialize)]
pub struct Outcome {
    pub operations: usize,
    pub seconds: f64,
    pub lag_s: f64,
    pub reads: f64,
    pub throttled_reads: f64,
    pub cdk_model: FixedInterval,
    pub usage: Usage,
    pub largest_record_bytes: usize,
    pub records_swept: usize,
}

#[derive(Serialize)]
pub struct FixedInterval {
    lag_s: f64,
    pub reads: f64,
}

#[derive(Serialize)]
struct Brief {
    operations: usize,
    lag_s: f64,
    reads: f64,
    cdk_model: FixedInterval,
}

pub async fn measure() -> Result<Polling> {
    let mut trial = Trial::after_learning(TUNED).await?;
    let learnt = trial.one_by_one(1000).await?;
    let mut others = vec![("pushed events", pushed(&mut trial).await?)];
    let mut fresh = Trial::start(TUNED).await?;
    for _ in 0..20 {
        fresh.world.table.clear();
        for _ in 0..FIRST_OPERATIONS {
            fresh.begin().await?;
            fresh.finish().await?;
        }
    }
    others.push(("before learning", fresh.outcome()));
    for (name, durations, operations) in UNTUNED {
        others.push((name, Trial::after_learning(durations).await?.one_by_one(operations).await?));
    }
    for (name, medians) in SHIFTS {
        let mut trial = Trial::after_learning(TUNED).await?;
        trial.replica.state().durations.medians = medians;
        others.push((name, trial.one_by_one(AFTER_A_SHIFT).await?));
    }
    let brief = |(name, Outcome { operations, lag_s, reads, cdk_model, .. })| {
        (name, Brief { operations, lag_s, reads, cdk_model })
    };
    Ok(Polling { learnt, others: others.into_iter().map(brief).collect() })
}

async fn pushed(trial: &mut Trial) -> Result<Outcome> {
    for _ in 0..100 {
        trial.begin().await?;
        trial.world.run_for(Duration::ZERO).await?;
        let finish = trial.replica.state().finishes.pop_first();
        let (ready_at, id) = finish.ok_or("no cluster was created")?;
        let until_ready = Duration::try_from(ready_at.duration_since(trial.world.now()))?;
        trial.world.run_for(until_ready + PUSH_DELAY).await?;
        trial.world.engine.wake(&id).await?;
        trial.finish().await?;
    }
    Ok(trial.outcome())
}

impl Outcome {
    pub fn lag_ratio(&self) -> f64 {
        self.cdk_model.lag_s / self.lag_s
    }

    pub fn reads_ratio(&self) -> f64 {
        self.cdk_model.reads / self.reads
    }
}

impl FixedInterval {
    /// CDK looks at once, and then at each interval.
    pub fn of_cdk(durations: &[f64]) -> Self {
        let count = durations.len() as f64;
        let waits = durations.iter().map(|seconds| (seconds / CDK_INTERVAL).ceil()).sum::<f64>();
        let lag = waits * CDK_INTERVAL - durations.iter().sum::<f64>();
        Self { lag_s: lag / count, reads: waits / count + 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_ten_minute_create_uses_at_most_120_write_units() -> Result {
        let usage = Trial::start(TUNED).await?.one_by_one(20).await?.usage;
        let units = usage.write_units + usage.index_write_units;
        println!("{units} write units");
        assert!(units <= 120.0);
        Ok(())
    }
}
