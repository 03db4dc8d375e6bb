//! The `longhaul` command.

mod acceptance;
mod cloud_url;
mod deployment;
mod failure;
mod import;
mod init;
mod input;
mod manner;
mod mask;
mod migrate;
mod output;
mod plan;
mod rehearse;
mod schema;
mod source;
mod starters;
mod state_file;
mod validate;

use std::process::ExitCode;

use clap::Parser;
use console::style;
use deployment::commands;
use failure::{Failure, Outcome};
use longhaul_catalog::Access;
use longhaul_engine::Kinds;

/// What a deployment under the usual name exports.
const SERVICE_TOKEN_EXPORT: &str = "longhaul-ServiceToken";

/// Rehearse, check, inspect and operate the cloud resources that Longhaul manages.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run templates or events through the real engine, on virtual time, with no account
    Rehearse(rehearse::Args),
    /// Check templates and event files offline
    Validate(validate::Args),
    /// Show what an update from one template to another would do
    Plan(plan::Args),
    /// Show a type's properties, how each one changes, and its attributes
    Schema(schema::Args),
    /// Write a starter template and sample events
    Init(init::Args),
    /// Show a deployment's resources, or what is wrong with one and its history
    Status(deployment::status::Args),
    /// Show the resources that differ from their properties
    Drift(deployment::drift::Args),
    /// Have a resource do an action, such as Pause or Resume
    Act(commands::ActArgs),
    /// Bring a resource that has drifted back to its properties
    Reconcile(commands::Args),
    /// Stop the operation that is running on a resource
    Cancel(commands::CancelArgs),
    /// Stop managing a resource, and leave it as it is
    Release(commands::Args),
    /// Print a Terraform state with its old Compute Engine instances upgraded
    Migrate(migrate::Args),
    /// Print a template that adopts the resources in a Terraform state, or a live one
    Import(import::Args),
    /// Try a deployment on real clouds: create, update, revert, roll back, pause and delete. This costs money.
    Acceptance(acceptance::Args),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(failure) = run(Cli::parse()).await else { return ExitCode::SUCCESS };
    let label = style("error:").for_stderr().red().bold();
    output::progress(format!("{label} {}", output::printable(&failure.to_string())));
    failure.exit_code()
}

async fn run(Cli { json, command }: Cli) -> Outcome {
    match command {
        Command::Rehearse(args) => rehearse::run(args, json).await,
        Command::Validate(args) => validate::run(&args, &offline_kinds()?, json),
        Command::Plan(args) => plan::run(args, &offline_kinds()?, json),
        Command::Schema(args) => schema::run(&args, &offline_kinds()?, json),
        Command::Init(args) => init::run(&args, &offline_kinds()?, json),
        Command::Status(args) => deployment::status::run(args, json).await,
        Command::Drift(args) => deployment::drift::run(args, json).await,
        Command::Act(args) => commands::act(args, &offline_kinds()?, json).await,
        Command::Reconcile(args) => commands::reconcile(args, json).await,
        Command::Cancel(args) => commands::cancel(args, json).await,
        Command::Release(args) => commands::release(args, json).await,
        Command::Migrate(args) => migrate::run(args).await,
        Command::Import(args) => import::run(args, json).await,
        Command::Acceptance(args) => acceptance::run(args, &offline_kinds()?, json).await,
    }
}

/// For commands that make no call: nothing can listen on port 0.
fn offline_kinds() -> Outcome<Kinds> {
    let nowhere = "http://127.0.0.1:0".parse().map_err(Failure::new)?;
    Ok(longhaul_catalog::kinds(&Access::Loopback(nowhere)))
}
