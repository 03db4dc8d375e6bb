//! One kind's part of the run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use aws_sdk_cloudformation::types::Parameter;
use longhaul_engine::status::Resource;
use longhaul_engine::{Action, Instruction, Kind, Receipt};
use longhaul_protocol::cloudformation::Status;
use serde_json::Value;

use super::report::{StepFailure, Tried, Verdict};
use super::snapshots;
use super::stack::{GONE, Stack};
use super::trials::{Step, Trial, declares};
use crate::deployment::{Connection, Consent};
use crate::failure::{Failure, Outcome};
use crate::{output, schema};

const LONGEST_PAUSE: Duration = Duration::from_hours(1);
const NAMESPACE: &str = "ClusterNamespaceArn";

pub struct Life<'a> {
    pub type_name: &'static str,
    pub trial: &'static Trial,
    pub stack: Stack,
    steps: [Step; 4],
    pauses: bool,
    connection: &'a Connection,
}

impl<'a> Life<'a> {
    pub fn new(
        kind: &Kind,
        trial: &'static Trial,
        starter: &Value,
        given: &BTreeMap<String, String>,
        connection: &'a Connection,
    ) -> Self {
        let parameters = (given.iter().filter(|(key, _)| declares(starter, key)))
            .map(|(key, value)| Parameter::builder().parameter_key(key).parameter_value(value));
        let stack = Stack {
            client: connection.cloudformation.clone(),
            name: format!("acceptance-{:08x}-{}", fastrand::u32(..), schema::short_name(kind)),
            parameters: parameters.map(|parameter| parameter.build()).collect(),
        };
        Self {
            type_name: kind.profile().type_name,
            trial,
            stack,
            steps: trial.steps(starter, &connection.stack_name),
            pauses: kind.profile().actions.contains(&Action::Pause),
            connection,
        }
    }

    /// Whatever becomes of the other steps, the delete follows.
    pub async fn live(&self, stopping: &Cell<bool>) -> Vec<Verdict> {
        let goes_on = |verdicts: &[Verdict]| {
            !stopping.get() && verdicts.iter().all(|verdict| verdict.error.is_none())
        };
        let mut verdicts = Vec::new();
        for step in &self.steps {
            if goes_on(&verdicts) {
                verdicts.push(self.judge(step.name, self.take(step)).await);
            }
        }
        if self.pauses && goes_on(&verdicts) {
            verdicts.push(self.judge("pause", self.pause()).await);
        }
        let made = self.tracked().await;
        verdicts.push(self.judge("delete", self.clean_up()).await);
        if self.trial.leaves_snapshots && made.as_ref().map_or(true, |made| !made.is_empty()) {
            let sweep = async {
                let cluster = only(made?)?.physical_id;
                snapshots::find_and_delete(&self.connection.aws, &cluster).await
            };
            verdicts.push(self.judge("final snapshot", sweep).await);
        }
        verdicts
    }

    async fn take(&self, step: &Step) -> Tried {
        let before = self.tracked().await?.pop();
        let status = self.stack.apply(&step.template).await?;
        // A rollback is expected only of the saboteur's failure, which is not among these.
        let failures = self.stack.failures().await?;
        if status != step.expected || !failures.is_empty() {
            let detail = format!("{status}: {}", failures.join("; "));
            return Err(StepFailure::new("the stack failed", detail));
        }
        let now = only(self.tracked().await?)?;
        if let Some(difference) = now.drift.first() {
            return Err(StepFailure::new("a property was not put back", &difference.path));
        }
        let Some(before) = before else { return Ok(None) };
        if before.physical_id != now.physical_id {
            return Err(StepFailure::new("the resource was replaced", before.physical_id));
        }
        // Every step changes a label at least, and a revert that was misread would change nothing.
        if self.history(&now).await?.last().is_none_or(|receipt| receipt.calls.is_empty()) {
            return Err(StepFailure::new("no call was made", now.physical_id));
        }
        Ok(match (before.outputs.get(NAMESPACE), now.outputs.get(NAMESPACE)) {
            (Some(old), Some(new)) if old != new => Some("the namespace ARN changed"),
            (Some(_), Some(_)) if step.resizes => Some("the namespace ARN survived the resize"),
            _ => None,
        })
    }

    async fn pause(&self) -> Tried {
        let resource = only(self.tracked().await?)?;
        let command = (resource.mark.clone(), resource.command(Instruction::Act(Action::Pause)));
        let intent = format!("{}  sending Pause", self.stack.name);
        let commands = [command];
        let pausing = self.connection.carry_out(&intent, &Consent::GIVEN, &commands);
        let Ok(receipts) = tokio::time::timeout(LONGEST_PAUSE, pausing).await else {
            return Err(StepFailure::new(
                "the action had no outcome within an hour",
                resource.physical_id,
            ));
        };
        let failed = receipts?.into_iter().find(|receipt| receipt.status == Status::Failed);
        failed
            .map_or(Ok(None), |receipt| Err(StepFailure::new("the action failed", receipt.reason)))
    }

    async fn clean_up(&self) -> Tried {
        let problem = match self.stack.delete().await {
            Ok(status) if status == GONE => {
                // After a create that failed or ran out of time, Longhaul may still be deleting.
                let Some(left) = self.tracked().await?.pop() else { return Ok(None) };
                let detail = format!("see {} in `longhaul status`", left.physical_id);
                return Err(StepFailure::new("the resource is not gone yet", detail));
            }
            Ok(status) => {
                format!("{status}: {}", self.stack.failures().await.unwrap_or_default().join("; "))
            }
            Err(error) => error.to_string(),
        };
        let detail = format!("{}: {problem}", self.stack.name);
        Err(StepFailure::new("the stack is left, and may cost money", detail))
    }

    async fn tracked(&self) -> Outcome<Vec<Resource>> {
        let mut resources = self.connection.inventory.resources().await.map_err(Failure::new)?;
        resources.retain(|resource| resource.owner.stack_name() == Some(&self.stack.name));
        Ok(resources)
    }

    async fn history(&self, resource: &Resource) -> Outcome<Vec<Receipt>> {
        self.connection.inventory.history(&resource.mark).await.map_err(Failure::new)
    }

    /// The whole reason for a failure is shown as progress, and kept out of the report.
    async fn judge(&self, step: &'static str, work: impl Future<Output = Tried>) -> Verdict {
        let name = &self.stack.name;
        output::progress(format!("{name}  {step}..."));
        let start = Instant::now();
        let tried = work.await;
        output::progress(match &tried {
            Ok(_) => format!("{name}  {step} passed"),
            Err(failure) => format!("{name}  {step} failed: {failure}"),
        });
        Verdict::new(self.type_name, step, start.elapsed(), &tried)
    }
}

fn only(tracked: Vec<Resource>) -> Result<Resource, StepFailure> {
    let [resource] = tracked.try_into().map_err(|all: Vec<_>| {
        StepFailure::new("Longhaul does not track exactly one resource", all.len())
    })?;
    Ok(resource)
}
