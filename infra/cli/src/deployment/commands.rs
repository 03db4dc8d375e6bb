//! `act`, `reconcile`, `cancel` and `release`: what each will do, and how it went.

use jiff::Timestamp;
use longhaul_engine::status::{Holdings, Purpose, Resource};
use longhaul_engine::{Action, Instruction, Kinds, Mark, OperationId, OperatorCommand};
use longhaul_protocol::cloudformation::Status;

use super::findings::{checked, operation};
use super::sending::Consent;
use super::stacks::Stacks;
use super::status::verdict;
use super::{Connection, Deployment, drift, find, owner};
use crate::failure::{Failure, Outcome};
use crate::output::{self, printable};

#[derive(clap::Args)]
pub struct Args {
    /// A physical id, a logical id, STACK/LOGICAL-ID or an event's key
    id: String,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    deployment: Deployment,
}

#[derive(clap::Args)]
pub struct ActArgs {
    #[command(flatten)]
    common: Args,
    /// One of the type's actions, which `longhaul schema TYPE` lists
    action: String,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    #[command(flatten)]
    common: Args,
    /// Stop only this operation, as `status` names it
    #[arg(long, value_name = "OPERATION")]
    operation: Option<String>,
}

/// A command, with printable text that says what it will do.
pub(super) struct Proposal {
    pub intent: String,
    pub command: (Mark, OperatorCommand),
}

pub async fn act(ActArgs { common, action }: ActArgs, kinds: &Kinds, json: bool) -> Outcome {
    let (connection, resource) = common.deployment.resource(&common.id).await?;
    let action = action_named(&action, &resource, kinds)?;
    let intent = format!("This sends {action:?} to {}.", name(&resource));
    Proposal::new(&resource, Instruction::Act(action), intent)
        .run(&connection, &common.consent, json)
        .await
}

pub async fn reconcile(args: Args, json: bool) -> Outcome {
    let (connection, resource) = args.deployment.resource(&args.id).await?;
    let known = if resource.drift.is_empty() { "No drift is known" } else { "This drift is known" };
    let differences =
        (!resource.drift.is_empty()).then(|| format!("\n{}", drift::differences(&resource.drift)));
    let intent = format!(
        "This changes {} back to its accepted properties, wherever it differs now. That may restart \
         or resize it, as far as those properties consent, and never replaces it.\n{known} ({}).{}",
        name(&resource),
        checked(&resource, Timestamp::now()),
        differences.unwrap_or_default()
    );
    Proposal::new(&resource, Instruction::Reconcile, intent)
        .run(&connection, &args.consent, json)
        .await
}

pub async fn release(args: Args, json: bool) -> Outcome {
    let (connection, resource) = args.deployment.resource(&args.id).await?;
    let stacks = Stacks::read(&connection.cloudformation, [&resource.owner].into_iter()).await;
    let is_in_a_stack =
        stacks.of(&resource.owner).is_some() && stacks.orphaned(&resource).is_none();
    let consequence = match (resource.unwanted || !resource.established, is_in_a_stack) {
        (true, _) => " Longhaul was going to delete it, and no longer will.",
        (false, true) => {
            " Its stack's updates of it will fail, and its stack's delete will leave it."
        }
        (false, false) => "",
    };
    let intent = format!(
        "This stops managing {}, and removes its tag {}. Nothing is deleted, so it goes on costing money.{consequence}",
        name(&resource),
        Mark::KEY
    );
    Proposal::new(&resource, Instruction::Release, intent)
        .run(&connection, &args.consent, json)
        .await
}

pub async fn cancel(CancelArgs { common, operation }: CancelArgs, json: bool) -> Outcome {
    let connection = common.deployment.connect().await?;
    let (found, _) = find::owners(&connection.inventory, &common.id).await?;
    let proposal = cancellation(&found.holdings, &common.id, operation.as_deref())?;
    proposal.run(&connection, &common.consent, json).await
}

/// Unless one is named, it means the request that the stack is waiting for, or else the running one.
pub(super) fn cancellation(holdings: &Holdings, id: &str, only: Option<&str>) -> Outcome<Proposal> {
    let mut candidates = candidates(holdings, id);
    candidates.retain(|candidate| only.is_none_or(|only| candidate.operation.0 == only));
    let chosen =
        candidates.iter().min_by_key(|candidate| !candidate.is_awaited).ok_or_else(|| {
            let such = if only.is_some() { "such " } else { "" };
            Failure::new(format!("no {such}operation is running for {id}"))
        })?;
    let intent = format!(
        "For {}, this stops {}. A call that the cloud has taken runs to its end.{}{}",
        owner(&holdings.owner),
        printable(&chosen.description),
        if chosen.is_awaited { " The stack is answered FAILED at once." } else { "" },
        chosen.purpose.map_or("", aftermath)
    );
    let command = holdings.cancellation(chosen.operation, chosen.physical_id);
    Ok(Proposal { intent, command: (holdings.mark.clone(), command) })
}

struct Cancellable<'a> {
    operation: &'a OperationId,
    physical_id: &'a str,
    description: String,
    /// A stack is waiting for its answer.
    is_awaited: bool,
    /// `None` if it has not begun.
    purpose: Option<Purpose>,
}

fn candidates<'a>(holdings: &'a Holdings, id: &str) -> Vec<Cancellable<'a>> {
    let mut candidates = Vec::new();
    let named = find::named(holdings, id);
    for resource in &holdings.resources {
        let physical_id = &resource.physical_id;
        let is_named = named.iter().any(|one| one.physical_id == *physical_id);
        let running = resource.running.iter().map(|running| (running, Some(running.purpose)));
        for (progress, purpose) in running.chain(resource.pending.iter().map(|one| (one, None))) {
            let is_awaited = progress.answer_by.is_some();
            // The work for a replacement is on the successor, whose id the stack has not shown yet.
            if is_named || is_awaited {
                let (description, operation) =
                    (operation(progress, physical_id), &progress.operation);
                candidates.push(Cancellable {
                    operation,
                    physical_id,
                    description,
                    is_awaited,
                    purpose,
                });
            }
        }
    }
    candidates.extend(holdings.unconfirmed.iter().map(|request| Cancellable {
        operation: &request.operation,
        physical_id: &request.physical_id,
        description: format!("the waiting {} (operation {})", request.request, request.operation),
        is_awaited: true,
        purpose: None,
    }));
    candidates
}

fn aftermath(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Create => " What it has created is deleted, unless it may already be in use.",
        Purpose::Change => " What it has changed stays so, unless a stack rolls back.",
        Purpose::Rollback => " The rollback stays unfinished until you continue it.",
        Purpose::Delete => " The resource stays.",
        Purpose::CleanUp => {
            " The clean-up is tried again in an hour; to keep the resource, release it."
        }
        Purpose::Release | Purpose::Settle | Purpose::DriftCheck => "",
    }
}

pub(super) fn action_named(word: &str, resource: &Resource, kinds: &Kinds) -> Outcome<Action> {
    let actions = kinds.get(&resource.resource_type).map_or(&[][..], |kind| kind.profile().actions);
    let names: Vec<_> = actions.iter().map(|action| format!("{action:?}")).collect();
    let index = names.iter().position(|name| name.eq_ignore_ascii_case(&word.replace('-', "")));
    index.and_then(|index| actions.get(index).copied()).ok_or_else(|| {
        let others = if names.is_empty() { "none at all".to_owned() } else { names.join(", ") };
        Failure::Usage(format!("{} has no action {word}; it has {others}", resource.resource_type))
    })
}

fn name(resource: &Resource) -> String {
    let Resource { physical_id, resource_type, .. } = resource;
    format!(
        "{} ({} of {})",
        printable(physical_id),
        printable(resource_type),
        owner(&resource.owner)
    )
}

impl Deployment {
    async fn resource(self, id: &str) -> Outcome<(Connection, Resource)> {
        let connection = self.connect().await?;
        let resource = find::resource(&connection.inventory, id).await?;
        Ok((connection, resource))
    }
}

impl Proposal {
    fn new(resource: &Resource, instruction: Instruction, intent: String) -> Self {
        Self { intent, command: (resource.mark.clone(), resource.command(instruction)) }
    }

    async fn run(self, connection: &Connection, consent: &Consent, json: bool) -> Outcome {
        for receipt in connection.carry_out(&self.intent, consent, &[self.command]).await? {
            let changed = (!receipt.fields.is_empty())
                .then(|| format!("Changed: {}", receipt.fields.join(", ")));
            let remark = (receipt.status == Status::Success && !receipt.reason.is_empty())
                .then(|| receipt.reason.clone());
            if json {
                output::json(&receipt)?;
            } else {
                let more: String = changed
                    .iter()
                    .chain(&remark)
                    .map(|line| format!("\n{}", printable(line)))
                    .collect();
                let what = printable(&format!("{} of {}", receipt.request, receipt.physical_id));
                output::result(format!("{what}: {}{more}", verdict(&receipt)))?;
            }
            if receipt.status == Status::Failed {
                return Err(Failure::new(receipt.reason));
            }
        }
        Ok(())
    }
}
