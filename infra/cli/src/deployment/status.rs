use console::style;
use jiff::Timestamp;
use longhaul_engine::status::{Holdings, Inventory, Resource};
use longhaul_engine::{Code, Instruction, Mark, Receipt};
use longhaul_protocol::cloudformation::Status;
use serde_json::{Value, json};

use super::find::{self, Found};
use super::findings::{asker, checked, findings};
use super::stacks::{Orphaned, Stacks};
use super::watch::{activity, until_idle};
use super::{Connection, Deployment, between, drift, everything, owner};
use crate::failure::{Failure, Outcome};
use crate::output::{self, count, headings, printable, table};

const IDLE: &str = "idle";

#[derive(clap::Args)]
pub struct Args {
    /// A physical id, a logical id, STACK/LOGICAL-ID or an event's key. Without it, every resource is listed
    id: Option<String>,
    /// First follow the running operations until they end
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    deployment: Deployment,
}

pub async fn run(args: Args, json: bool) -> Outcome {
    let connection = args.deployment.connect().await?;
    match args.id {
        Some(id) => show_one(&connection, &id, args.watch, json).await,
        None => show_all(&connection, args.watch, json).await,
    }
}

async fn show_all(connection: &Connection, watch: bool, json: bool) -> Outcome {
    let inventory = &connection.inventory;
    let mut all = everything(inventory).await?;
    if watch {
        until_idle(inventory, all.iter().map(|holdings| holdings.mark.clone()).collect()).await?;
        all = everything(inventory).await?;
    }
    let resources = || all.iter().flat_map(|holdings| &holdings.resources);
    let stacks = Stacks::read(&connection.cloudformation, resources().map(|one| &one.owner)).await;
    if let Some(error) = stacks.0.values().find_map(|stack| stack.as_ref().err()) {
        output::progress(format!("Not every resource's stack could be read: {}", printable(error)));
    }
    if json {
        output::json(&resources().map(|resource| as_json(resource, &stacks)).collect::<Vec<_>>())
    } else {
        output::result(listing(&all, &stacks, Timestamp::now()))
    }
}

async fn show_one(connection: &Connection, id: &str, watch: bool, json: bool) -> Outcome {
    let inventory = &connection.inventory;
    let (mut found, earlier) = find::owners(inventory, id).await?;
    if watch {
        found = once_idle(inventory, found).await?;
    }
    let stacks =
        Stacks::read(&connection.cloudformation, [&found.holdings.owner].into_iter()).await;
    let now = Timestamp::now();
    if json {
        let mut report = owner_as_json(&found, &stacks, now);
        report["earlier"] = earlier.iter().map(|one| owner_as_json(one, &stacks, now)).collect();
        output::json(&report)?;
    } else {
        let all = [&found].into_iter().chain(&earlier);
        output::result(all.map(|one| details(one, &stacks, now)).collect::<Vec<_>>().join("\n\n"))?;
    }
    match watched_failure(&found.history).filter(|_| watch) {
        Some(last) => {
            Err(Failure::new(format!("the last {} failed: {}", last.request, last.reason)))
        }
        None => Ok(()),
    }
}

async fn once_idle(inventory: &Inventory, Found { holdings, .. }: Found) -> Outcome<Found> {
    let mark = holdings.mark.clone();
    until_idle(inventory, vec![mark.clone()]).await?;
    Ok(Found {
        holdings: inventory.holdings(&mark).await.map_err(Failure::new)?.unwrap_or(holdings),
        history: inventory.history(&mark).await.map_err(Failure::new)?,
    })
}

/// A cancel or a clean-up that has succeeded does not make up for the failure that goes with it.
pub(super) fn watched_failure(history: &[Receipt]) -> Option<&Receipt> {
    let is_sequel = |receipt: &Receipt| {
        let is_own_work = receipt.request_id.is_empty() && !receipt.is_ending;
        is_own_work || receipt.request == Instruction::Cancel(String::new()).name()
    };
    let last = history.iter().rfind(|one| one.status == Status::Failed || !is_sequel(one));
    last.filter(|last| last.status == Status::Failed)
}

fn as_json(resource: &Resource, stacks: &Stacks) -> Value {
    let mut shown = json!(resource);
    shown["orphaned"] = json!(stacks.orphaned(resource));
    shown
}

fn owner_as_json(found: &Found, stacks: &Stacks, now: Timestamp) -> Value {
    let holdings = &found.holdings;
    json!({
        "owner": holdings.owner,
        "findings": findings(found, stacks, now),
        "stack_status": stacks.status(&holdings.owner),
        "resources": holdings.resources.iter().map(|one| as_json(one, stacks)).collect::<Vec<_>>(),
        "unconfirmed": holdings.unconfirmed,
        "history": found.history,
    })
}

/// Whatever is not simply idle comes first.
pub(super) fn listing(all: &[Holdings], stacks: &Stacks, now: Timestamp) -> String {
    let mut rows = Vec::new();
    for holdings in all {
        let name = owner(&holdings.owner);
        rows.extend(holdings.resources.iter().map(|resource| {
            let [type_name, id, seen] =
                [&resource.resource_type, &resource.physical_id, &resource.status]
                    .map(|cell| printable(cell));
            [name.clone(), type_name, id, seen, condition(resource, stacks, now)]
        }));
        rows.extend(holdings.unconfirmed.iter().map(|request| {
            let state = if request.is_wait { "holds its stack" } else { "is not confirmed yet" };
            let state =
                format!("{} {state} (for {})", request.request, between(request.received_at, now));
            [name.clone(), String::new(), printable(&request.physical_id), String::new(), state]
        }));
    }
    if rows.is_empty() {
        return "This deployment has no resources.".to_owned();
    }
    rows.sort_by_key(|[.., state]| state == IDLE);
    rows.insert(0, headings(["Owner", "Type", "Physical id", "Last seen", "Now"]));
    table("", &rows)
}

pub(super) fn details(found: &Found, stacks: &Stacks, now: Timestamp) -> String {
    let Found { holdings, history } = found;
    let mut lead = findings(found, stacks, now);
    if holdings.resources.is_empty() && holdings.unconfirmed.is_empty() {
        lead.push("Longhaul manages no resource for it now.".to_owned());
    } else if lead.is_empty() {
        lead.push("Nothing is known to be wrong.".to_owned());
    }
    let lead: String = lead.iter().map(|finding| format!("\n  {}", printable(finding))).collect();
    let mut paragraphs = vec![format!("{}{lead}", style(owner(&holdings.owner)).bold())];
    paragraphs.extend(holdings.resources.iter().map(|resource| describe(resource, stacks, now)));
    let mut rows = vec![headings([
        "Ended (UTC)",
        "Request",
        "Asked by",
        "Verdict",
        "Took",
        "Calls",
        "Changed",
        "Reason",
    ])];
    rows.extend(history.iter().map(history_row));
    paragraphs.push(if history.is_empty() {
        "No request has ended in the last week.".to_owned()
    } else {
        table("", &rows)
    });
    paragraphs.join("\n\n")
}

/// SUCCESS or FAILED, with the code unless that is plain success.
pub(super) fn verdict(receipt: &Receipt) -> String {
    let word = match receipt.status {
        Status::Success => style("SUCCESS").green(),
        Status::Failed => style("FAILED").red(),
    };
    if receipt.code == Code::Done {
        word.to_string()
    } else {
        format!("{word} ({:?})", receipt.code)
    }
}

fn history_row(receipt: &Receipt) -> [String; 8] {
    let ending = if receipt.is_ending { "End of " } else { "" };
    // A receipt of format 1 does not say who asked.
    let is_unknown =
        receipt.asked_by.is_empty() && (receipt.is_ending || !receipt.request_id.is_empty());
    [
        receipt.answered_at.strftime("%F %T").to_string(),
        printable(&format!("{ending}{}", receipt.request)),
        printable(if is_unknown { "" } else { asker(&receipt.asked_by) }),
        verdict(receipt),
        between(receipt.received_at, receipt.answered_at),
        printable(&receipt.calls.join(", ")),
        printable(&receipt.fields.join(", ")),
        printable(&receipt.reason),
    ]
}

fn describe(resource: &Resource, stacks: &Stacks, now: Timestamp) -> String {
    let drift = if resource.drift.is_empty() {
        "none found".to_owned()
    } else {
        count(resource.drift.len(), "field")
    };
    let facts = [
        ("Type", resource.resource_type.clone()),
        ("Physical id", resource.physical_id.clone()),
        ("Ownership mark", format!("{}={}", Mark::KEY, resource.mark)),
        ("Stack", stacks.status(&resource.owner).unwrap_or_default().to_owned()),
        ("Last seen", resource.status.clone()),
        ("Drift", format!("{drift} ({})", checked(resource, now))),
    ];
    let attributes = resource.outputs.iter().map(|(name, value)| (name.as_str(), value.clone()));
    let set = facts.into_iter().chain(attributes).filter(|(_, value)| !value.is_empty());
    let rows: Vec<_> = set.map(|(name, value)| [printable(name), printable(&value)]).collect();
    let differences = (!resource.drift.is_empty())
        .then(|| format!("\n\n{}", drift::differences(&resource.drift)));
    format!("{}{}", table("  ", &rows), differences.unwrap_or_default())
}

fn condition(resource: &Resource, stacks: &Stacks, now: Timestamp) -> String {
    let running = resource.running.as_ref();
    let parts = [
        running.map(|running| {
            format!("{} (for {})", activity(running), between(running.started_at, now))
        }),
        (resource.unwanted && running.is_none())
            .then(|| "its clean-up failed, and is retried".to_owned()),
        (!resource.drift.is_empty())
            .then(|| format!("drift in {}", count(resource.drift.len(), "field"))),
        stacks.orphaned(resource).map(|orphaned| match orphaned {
            Orphaned::StackGone => "its stack is gone".to_owned(),
            Orphaned::NotListed => "its stack no longer lists it".to_owned(),
        }),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() { IDLE.to_owned() } else { parts.join("; ") }
}
