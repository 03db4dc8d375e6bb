//! What someone on call needs to know first about one owner, as sentences in order of urgency.

use jiff::Timestamp;
use longhaul_engine::status::{Progress, Resource, UnconfirmedRequest};
use longhaul_engine::{Code, Receipt};
use longhaul_protocol::cloudformation::Status;

use super::between;
use super::find::Found;
use super::stacks::{Orphaned, Stacks};

/// They may hold users' text, which is not yet made printable.
pub fn findings(
    Found { holdings, history }: &Found,
    stacks: &Stacks,
    now: Timestamp,
) -> Vec<String> {
    let resources = || holdings.resources.iter();
    let mut findings: Vec<_> = resources().flat_map(|resource| work(resource, now)).collect();
    findings.extend(holdings.unconfirmed.iter().map(|request| waiting(request, now)));
    findings.extend(last_failure(history, now));
    findings.extend(resources().filter_map(|resource| drift(resource, now)));
    findings.extend(resources().filter_map(|resource| left_behind(resource, stacks)));
    match (stacks.of(&holdings.owner), stacks.status(&holdings.owner)) {
        (Some(Err(error)), _) => findings.push(format!("Its stack could not be read: {error}")),
        (_, Some(status)) if status.ends_with("_FAILED") => {
            findings.push(format!("Its stack is in {status}."));
        }
        _ => {}
    }
    findings
}

pub fn checked(resource: &Resource, now: Timestamp) -> String {
    resource.checked_at.map_or_else(
        || "never checked".to_owned(),
        |at| format!("checked {} ago", between(at, now)),
    )
}

pub fn operation(progress: &Progress, id: &str) -> String {
    format!(
        "{} of {id} (operation {}, asked by {})",
        progress.request,
        progress.operation,
        asker(&progress.asked_by)
    )
}

pub fn asker(asked_by: &str) -> &str {
    if asked_by.is_empty() { "Longhaul" } else { asked_by }
}

fn work(resource: &Resource, now: Timestamp) -> impl Iterator<Item = String> {
    let id = &resource.physical_id;
    let running = resource.running.iter().map(move |running| {
        let call = running
            .call_in_flight
            .as_ref()
            .map(|call| format!(" It is waiting for the call {call}."));
        let error = running.error.as_ref().map(|error| format!(" It is retrying after: {error}"));
        format!(
            "{} has been running for {}. {}{}{}",
            operation(running, id),
            between(running.started_at, now),
            deadline(running, now),
            call.unwrap_or_default(),
            error.unwrap_or_default()
        )
    });
    let pending = resource.pending.iter().map(move |pending| {
        format!("{} is waiting for that to end. {}", operation(pending, id), deadline(pending, now))
    });
    running.chain(pending)
}

fn deadline(progress: &Progress, now: Timestamp) -> String {
    match progress.answer_by {
        Some(answer_by) => answer_due(answer_by, now),
        None => format!("Longhaul gives up on it {}.", due(progress.give_up_at, now)),
    }
}

fn answer_due(answer_by: Timestamp, now: Timestamp) -> String {
    format!("The stack's answer is due {}.", due(answer_by, now))
}

fn due(at: Timestamp, now: Timestamp) -> String {
    let left = if at < now {
        format!("{} ago", between(at, now))
    } else {
        format!("in {}", between(now, at))
    };
    format!("at {} UTC, {left}", at.strftime("%F %T"))
}

fn waiting(request: &UnconfirmedRequest, now: Timestamp) -> String {
    let awaited =
        if request.is_wait { &request.physical_id } else { "CloudFormation to confirm it" };
    format!(
        "{} (operation {}) has waited {} for {awaited}: {}. {}",
        request.request,
        request.operation,
        between(request.received_at, now),
        request.doubt,
        answer_due(request.answer_by, now)
    )
}

/// A rollback or a clean-up that has succeeded since does not make it less worth knowing.
fn last_failure(history: &[Receipt], now: Timestamp) -> Option<String> {
    let went_wrong = |receipt: &&Receipt| {
        receipt.status == Status::Failed || matches!(receipt.code, Code::Drifted | Code::MarkLeft)
    };
    let failure = history.iter().rfind(went_wrong)?;
    let ended = if failure.status == Status::Failed { "failed" } else { "fell short" };
    let Receipt { request, code, reason, answered_at, .. } = failure;
    Some(format!("{request} {ended} {} ago ({code:?}): {reason}", between(*answered_at, now)))
}

fn drift(resource: &Resource, now: Timestamp) -> Option<String> {
    let fields: Vec<_> =
        resource.drift.iter().map(|difference| difference.path.to_string()).collect();
    (!fields.is_empty()).then(|| {
        format!(
            "{} has drifted in {} ({}).",
            resource.physical_id,
            fields.join(", "),
            checked(resource, now)
        )
    })
}

fn left_behind(resource: &Resource, stacks: &Stacks) -> Option<String> {
    let id = &resource.physical_id;
    let why = match stacks.orphaned(resource) {
        Some(Orphaned::StackGone) => format!("The stack of {id} is gone"),
        Some(Orphaned::NotListed) => format!("Its stack no longer lists {id}"),
        None => {
            let is_retried = resource.unwanted && resource.running.is_none();
            return is_retried.then(|| {
                format!("{id} is no longer wanted, and its clean-up is tried again every hour.")
            });
        }
    };
    Some(format!("{why}, so nothing will delete it. `longhaul release` stops managing it."))
}
