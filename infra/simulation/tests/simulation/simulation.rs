//! `LONGHAUL_SIM_SEED` is the first seed and `LONGHAUL_SIM_RUNS` the number of histories, which take
//! turns among the kinds whose type contains `LONGHAUL_SIM_KIND`. A kind's run stops after
//! `LONGHAUL_SIM_FAILURES` failures.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use longhaul_simulation::{Runner, Sampler, Samples, Script, Tally};

const DEFAULT_RUNS: u64 = 1000;
const DEFAULT_FAILURES: u64 = 20;
const MOST_PERCENT_EXCUSED: f64 = 0.5;
/// In fewer requests than this, the share that is excused is mostly chance.
const FEWEST_FOR_A_SHARE: u64 = 3000;

pub fn number(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.replace([',', '_'], "").parse().expect("a whole number"))
}

pub fn chosen_samples() -> Vec<Samples> {
    let wanted = std::env::var("LONGHAUL_SIM_KIND").unwrap_or_default().to_lowercase();
    let mut all = Samples::all().unwrap();
    all.retain(|samples| samples.resource_type.to_lowercase().contains(&wanted));
    assert!(!all.is_empty(), "LONGHAUL_SIM_KIND matches no kind");
    all
}

fn with_runner<T>(samples: &Samples, work: impl AsyncFnOnce(&Runner) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { work(&Runner::start(samples.clone()).await.unwrap()).await })
}

/// Runs the scripts on every core. Returns the first failure's timeline and a line for each.
fn run_all(samples: &Samples, scripts: &[Script]) -> (Tally, Vec<String>) {
    let most_failures = number("LONGHAUL_SIM_FAILURES", DEFAULT_FAILURES) as usize;
    let (next, results) = (AtomicUsize::new(0), Mutex::new((Tally::default(), Vec::new())));
    let work = async |runner: &Runner| {
        while let Some(script) = scripts.get(next.fetch_add(1, Ordering::Relaxed)) {
            let outcome = runner.run(*script, false).await;
            let (tally, failed) = &mut *results.lock().unwrap();
            tally.add(&outcome.tally);
            failed.extend(outcome.violations.into_iter().next().map(|first| (*script, first)));
            if failed.len() >= most_failures {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| with_runner(samples, work));
        }
    });
    let (tally, failed) = results.into_inner().unwrap();
    let timeline = failed.first().map(|(script, _)| {
        with_runner(samples, async |runner| runner.run(*script, true).await.timeline.join("\n"))
    });
    let name = &samples.resource_type;
    let lines = failed
        .iter()
        .map(|(script, (check, why))| format!("FAILED {name} {script:?} {check:?}: {why}"));
    (tally, timeline.into_iter().chain(lines).collect())
}

#[test]
fn seeded_histories_keep_the_promises() {
    let (first, runs) = (number("LONGHAUL_SIM_SEED", 0), number("LONGHAUL_SIM_RUNS", DEFAULT_RUNS));
    let (kinds, mut total, mut failures) = (chosen_samples(), Tally::default(), Vec::new());
    for (turn, samples) in kinds.iter().enumerate() {
        let seeds = (0..runs).map(|run| first.wrapping_add(run));
        let seeds = seeds.filter(|seed| *seed as usize % kinds.len() == turn);
        let scripts: Vec<_> = seeds.map(Script::Seeded).collect();
        let (tally, failed) = run_all(samples, &scripts);
        let (name, excused) = (&samples.resource_type, tally.percent_excused());
        println!(
            "{name}: {} histories, {} requests, {excused:.3}% excused",
            scripts.len(),
            tally.requests
        );
        total.add(&tally);
        failures.extend(failed);
    }
    println!("{total}");
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    assert!(total.percent_excused() < MOST_PERCENT_EXCUSED || total.requests < FEWEST_FOR_A_SHARE);
}

#[test]
fn a_crash_at_any_call_of_a_whole_life_changes_no_outcome() {
    for samples in chosen_samples() {
        let clean =
            with_runner(&samples, async |runner| runner.run(Script::CrashAt(None), true).await);
        assert!(clean.violations.is_empty(), "\n{}", clean.timeline.join("\n"));
        let scripts: Vec<_> =
            (0..clean.gates_passed).map(|gate| Script::CrashAt(Some(gate))).collect();
        let (tally, failures) = run_all(&samples, &scripts);
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
        let lives = scripts.len() as u64;
        let verdicts = [("changed in place", 1), ("created", 1), ("deleted", 2), ("replaced", 1)];
        let verdicts = verdicts.map(|(what, times)| (format!("SUCCESS: {what}"), times * lives));
        let predicted = tally.predicted.iter().map(|(what, times)| (what.to_string(), *times));
        assert_eq!(predicted.collect::<Vec<_>>(), verdicts, "{}", samples.resource_type);
        assert_eq!(tally.percent_excused(), 0.0, "{tally}");
    }
}

#[test]
fn a_seed_always_takes_the_same_course() {
    for samples in chosen_samples() {
        let timelines = async |runner: &Runner, seeds: std::ops::Range<u64>| {
            let mut timelines = Vec::new();
            for seed in seeds {
                timelines.push(runner.run(Script::Seeded(seed), true).await.timeline);
            }
            timelines
        };
        let used = with_runner(&samples, async |runner| timelines(runner, 0..4).await);
        let fresh = with_runner(&samples, async |runner| timelines(runner, 1..4).await);
        assert_eq!(used[1..], fresh);
    }
}

#[test]
fn every_field_of_every_kind_that_changes_in_place_is_drawn() {
    let access = longhaul_catalog::Access::Loopback("http://127.0.0.1:9".parse().unwrap());
    let (all, mut never_drawn) = (Samples::all().unwrap(), Vec::new());
    for kind in longhaul_catalog::kinds(&access).0 {
        let name = kind.profile().type_name;
        let samples = all.iter().find(|samples| samples.resource_type == name);
        let sampler = Sampler::new(kind, samples.expect("a file in samples/").clone());
        never_drawn.extend(sampler.never_drawn.iter().map(|path| format!("{name} {path}")));
    }
    assert_eq!(never_drawn, [""; 0], "give these values in samples/");
}
