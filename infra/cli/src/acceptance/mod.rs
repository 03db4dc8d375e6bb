//! Takes kinds through their lives on real clouds, through a deployed Longhaul.

mod life;
mod report;
mod snapshots;
mod stack;
mod trials;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use futures::future::join_all;
use longhaul_engine::Kinds;
use serde_json::Value;

use self::life::Life;
use self::trials::{Trial, declares};
use crate::deployment::{Connection, Deployment};
use crate::failure::{Failure, Outcome};
use crate::output::{self, printable};
use crate::schema;
use crate::source::Parameters;

#[derive(clap::Args)]
pub struct Args {
    /// The types to try, or parts of their names, such as redshift
    #[arg(value_name = "TYPE", required = true)]
    types: Vec<String>,
    #[command(flatten)]
    parameters: Parameters,
    /// Accept the cost without being asked
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    deployment: Deployment,
}

pub async fn run(args: Args, kinds: &Kinds, json: bool) -> Outcome {
    let mut chosen = BTreeMap::new();
    for text in &args.types {
        let kind = schema::find(kinds, text)?;
        chosen.insert(kind.profile().type_name, (kind, Trial::of(kind)?));
    }
    let given = args.parameters.values()?;
    check_parameters(&given, &chosen.values().map(|(_, trial)| trial).collect::<Vec<_>>())?;
    let connection = args.deployment.connect().await?;
    let lives: Vec<_> = (chosen.values())
        .map(|(kind, (trial, starter))| Life::new(kind, trial, starter, &given, &connection))
        .collect();

    output::progress(quote(&lives, &connection));
    if !args.yes {
        confirm()?;
    }
    let stopping = Cell::new(false);
    let verdicts = tokio::select! {
        // The signal handlers must be in place before the first stack is made.
        biased;
        outcome = twice_interrupted(&stopping) => {
            outcome.map_err(Failure::new)?;
            let names: Vec<_> = lives.iter().map(|life| life.stack.name.as_str()).collect();
            let names = names.join(", ");
            return Err(Failure::new(format!("did not clean up; delete the stacks {names}")));
        }
        verdicts = join_all(lives.iter().map(|life| life.live(&stopping))) => verdicts,
    };
    let verdicts: Vec<_> = verdicts.into_iter().flatten().collect();
    report::print(&verdicts, json)?;
    match verdicts.iter().filter(|verdict| verdict.error.is_some()).count() {
        0 if stopping.get() => Err(Failure::new("interrupted; nothing is left")),
        0 => Ok(()),
        failed => Err(Failure::new(format!("{} failed", output::count(failed, "step")))),
    }
}

fn check_parameters(given: &BTreeMap<String, String>, trials: &[&(&Trial, Value)]) -> Outcome {
    let is_known = |key: &&String| trials.iter().any(|(_, starter)| declares(starter, key));
    if let Some(key) = given.keys().find(|key| !is_known(key)) {
        return Err(Failure::Usage(format!("{key} is not a parameter of the chosen types")));
    }
    let required = trials.iter().flat_map(|(trial, _)| trial.required);
    let missing: BTreeSet<_> = required.filter(|key| !given.contains_key(**key)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let flags: Vec<_> = missing.iter().map(|key| format!("-p {key}=...")).collect();
    Err(Failure::Usage(format!("give {}", flags.join(" "))))
}

fn quote(lives: &[Life<'_>], connection: &Connection) -> String {
    let parts = lives.iter().map(|Life { type_name, trial, stack, .. }| {
        let Trial { makes, dollars_an_hour, needs, .. } = trial;
        format!(
            "{type_name}, in the stack {}\n  makes  {makes}\n  needs  {needs}\n  \
             costs  about ${dollars_an_hour:.2} an hour\n",
            stack.name
        )
    });
    let total: f64 = lives.iter().map(|life| life.trial.dollars_an_hour).sum();
    format!(
        "This creates, updates, reverts, rolls back, pauses and deletes real resources, through\n{}\n\n{}\n\
         Allow an hour, and so about ${total:.2}. These are rough US list prices.",
        printable(&connection.stack_id),
        parts.collect::<Vec<_>>().join("\n"),
    )
}

fn confirm() -> Outcome {
    output::progress("Type yes to go on.");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(Failure::new)?;
    if answer.trim().eq_ignore_ascii_case("yes") {
        return Ok(());
    }
    Err(Failure::new("not confirmed; nothing was made"))
}

async fn twice_interrupted(stopping: &Cell<bool>) -> io::Result<()> {
    tokio::select! {
        outcome = tokio::signal::ctrl_c() => outcome?,
        outcome = terminated() => outcome?,
    }
    stopping.set(true);
    output::progress(
        "Cleaning up after the current step. Another Ctrl-C leaves the stacks behind.",
    );
    tokio::signal::ctrl_c().await
}

/// A cancelled job, or a terminal that was closed.
#[cfg(unix)]
async fn terminated() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut ended, mut hung_up) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        _ = ended.recv() => Ok(()),
        _ = hung_up.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn terminated() -> io::Result<()> {
    std::future::pending().await
}
