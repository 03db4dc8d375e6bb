use std::time::Duration;

use console::style;
use longhaul_engine::Power;

use super::changes::{CallPlan, FieldChange, ResourcePlan, Step};
use crate::output::{duration, table};

const TOTALS: [(Step, &str); 9] = [
    (Step::Create, "to create"),
    (Step::Adopt, "to adopt"),
    (Step::Move, "to move"),
    (Step::Update, "to update"),
    (Step::Replace, "to replace"),
    (Step::Delete, "to delete"),
    (Step::Retain, "to leave behind"),
    (Step::Refuse, "refused"),
    (Step::Keep, "unchanged"),
];

pub fn plans(plans: &[ResourcePlan]) -> String {
    let notable = plans.iter().filter(|plan| plan.step != Step::Keep || !plan.warnings.is_empty());
    let mut paragraphs: Vec<String> = notable.map(resource).collect();
    let totals: Vec<String> = (TOTALS.iter())
        .map(|(step, words)| (plans.iter().filter(|plan| plan.step == *step).count(), words))
        .filter(|(number, _)| *number > 0)
        .map(|(number, words)| format!("{number} {words}"))
        .collect();
    let totals =
        if totals.is_empty() { "no Longhaul resources".to_owned() } else { totals.join(", ") };
    paragraphs.push(style(format!("Plan: {totals}.")).bold().to_string());
    paragraphs.join("\n\n")
}

fn resource(plan: &ResourcePlan) -> String {
    let step = match plan.step {
        Step::Create => style("create").green(),
        Step::Adopt => style("adopt").green(),
        Step::Move => style("move").green(),
        Step::Update => style("update").yellow(),
        Step::Replace => style("replace: create a new one, then delete the old").red(),
        Step::Delete => style("delete").red(),
        Step::Retain => style("leave behind").yellow(),
        Step::Refuse => style("refused: nothing changes, and the stack rolls back").red(),
        Step::Keep => style("unchanged"),
    };
    let mut lines =
        vec![format!("{} ({}): {step}", style(&plan.logical_id).bold(), plan.resource_type)];
    if !plan.fields.is_empty() {
        lines.push(table("  ", &plan.fields.iter().map(field).collect::<Vec<_>>()));
    }
    let refused = plan.fields.iter().filter(|field| !field.reason.is_empty());
    lines
        .extend(refused.map(|field| {
            format!("  {} {}: {}", style("refused:").red(), field.path, field.reason)
        }));
    if !plan.calls.is_empty() {
        lines.push("  Calls, in order:".to_owned());
        lines.push(table("    ", &plan.calls.iter().enumerate().map(call).collect::<Vec<_>>()));
    }
    lines.extend(
        plan.warnings.iter().map(|warning| format!("  {} {warning}", style("warning:").yellow())),
    );
    lines.join("\n")
}

fn field(change: &FieldChange) -> [String; 3] {
    [change.effect.painted(), change.path.clone(), format!("{} -> {}", change.old, change.new)]
}

fn call((index, call): (usize, &CallPlan)) -> [String; 3] {
    let stopped = if call.needs == Some(Power::Paused) { ", while stopped" } else { "" };
    let typical = duration(Duration::from_secs(call.typical_seconds));
    [
        format!("{}. {}", index + 1, call.name),
        format!("about {typical}{stopped}"),
        call.fields.join(", "),
    ]
}
