use jiff::Timestamp;
use longhaul_engine::status::{Inventory, Resource};
use longhaul_engine::{Difference, Instruction};
use longhaul_protocol::cloudformation::Status;

use super::findings::checked;
use super::sending::Consent;
use super::{Connection, Deployment, everything, find, owner};
use crate::failure::{Failure, Outcome};
use crate::output::{self, count, headings, printable, table};

#[derive(clap::Args)]
pub struct Args {
    /// A physical id, a logical id, STACK/LOGICAL-ID or an event's key. Without it, every resource counts
    id: Option<String>,
    /// Have Longhaul check at once, and wait for that
    #[arg(long)]
    now: bool,
    /// Exit with 1 if anything has drifted
    #[arg(long)]
    fail: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    deployment: Deployment,
}

pub async fn run(args: Args, json: bool) -> Outcome {
    let connection = args.deployment.connect().await?;
    let mut all = chosen(&connection.inventory, args.id.as_deref()).await?;
    let mut unchecked = 0;
    if args.now && !all.is_empty() {
        unchecked = check(&connection, &all, &args.consent).await?;
        all = chosen(&connection.inventory, args.id.as_deref()).await?;
    }
    let drifted: Vec<_> = all.iter().filter(|resource| !resource.drift.is_empty()).collect();
    if json {
        output::json(&drifted)?;
    } else {
        output::result(report(&all, Timestamp::now()))?;
    }
    if unchecked > 0 {
        return Err(Failure::new(format!("{} could not be checked", count(unchecked, "resource"))));
    }
    if args.fail && !drifted.is_empty() {
        return Err(Failure::new(format!(
            "there is drift in {}",
            count(drifted.len(), "resource")
        )));
    }
    Ok(())
}

async fn chosen(inventory: &Inventory, id: Option<&str>) -> Outcome<Vec<Resource>> {
    if let Some(id) = id {
        return Ok(vec![find::resource(inventory, id).await?]);
    }
    let all = everything(inventory).await?.into_iter().flat_map(|holdings| holdings.resources);
    Ok(all.filter(|resource| resource.established && !resource.unwanted).collect())
}

/// Returns how many could not be checked.
async fn check(connection: &Connection, all: &[Resource], consent: &Consent) -> Outcome<usize> {
    let command =
        |resource: &Resource| (resource.mark.clone(), resource.command(Instruction::CheckDrift));
    let intent = format!(
        "This reads {} from the cloud, and changes nothing there.",
        count(all.len(), "resource")
    );
    let commands: Vec<_> = all.iter().map(command).collect();
    let mut receipts = connection.carry_out(&intent, consent, &commands).await?;
    receipts.retain(|receipt| receipt.status == Status::Failed);
    for failure in &receipts {
        output::progress(printable(&format!(
            "{} was not checked: {}",
            failure.physical_id, failure.reason
        )));
    }
    Ok(receipts.len())
}

pub(super) fn report(all: &[Resource], now: Timestamp) -> String {
    let drifted = all.iter().filter(|resource| !resource.drift.is_empty());
    let mut paragraphs: Vec<String> = drifted
        .map(|resource| {
            let (id, checked) = (printable(&resource.physical_id), checked(resource, now));
            format!(
                "{}  {id}  ({checked})\n{}",
                owner(&resource.owner),
                differences(&resource.drift)
            )
        })
        .collect();
    let mut summary = format!(
        "{} of {} had drifted when last checked.",
        paragraphs.len(),
        count(all.len(), "resource")
    );
    let unchecked = all.iter().filter(|resource| resource.checked_at.is_none()).count();
    if unchecked > 0 {
        summary += &format!(" Never checked: {unchecked}; --now checks at once.");
    }
    paragraphs.push(summary);
    paragraphs.join("\n\n")
}

pub(super) fn differences(drift: &[Difference]) -> String {
    let mut rows = vec![headings(["Field", "Wanted", "Actual"])];
    rows.extend(drift.iter().map(|Difference { path, wanted, actual, .. }| {
        [path.to_string(), output::value(wanted.as_ref()), output::value(actual.as_ref())]
            .map(|cell| printable(&cell))
    }));
    table("  ", &rows)
}
