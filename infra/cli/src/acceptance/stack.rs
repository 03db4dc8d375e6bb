//! A CloudFormation stack that the run makes, changes and deletes.

use std::time::Duration;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{Parameter, StackEvent};
use serde_json::Value;

use super::trials::SABOTEUR;
use crate::deployment::cause;
use crate::failure::{Failure, Outcome};

pub const BETWEEN_LOOKS: Duration = Duration::from_secs(3);
/// About five minutes: giving up on a dropped connection would leave the resource running.
const FAILED_LOOKS_ALLOWED: u32 = 100;
/// Stands for the status of a stack that does not exist.
pub const GONE: &str = "DELETE_COMPLETE";

pub struct Stack {
    pub client: Client,
    pub name: String,
    pub parameters: Vec<Parameter>,
}

impl Stack {
    /// Creates the stack, or updates it if it exists. Returns the status that it ends in.
    pub async fn apply(&self, template: &Value) -> Outcome<String> {
        let (body, parameters) = (template.to_string(), Some(self.parameters.clone()));
        let started = if self.settled().await? == GONE {
            let request = self.client.create_stack().stack_name(&self.name).template_body(body);
            request.set_parameters(parameters).send().await.map(drop).map_err(|error| cause(&error))
        } else {
            let request = self.client.update_stack().stack_name(&self.name).template_body(body);
            request.set_parameters(parameters).send().await.map(drop).map_err(|error| cause(&error))
        };
        started.map_err(Failure::new)?;
        self.settled().await
    }

    /// CloudFormation refuses to delete a stack that it is updating, so this waits first.
    pub async fn delete(&self) -> Outcome<String> {
        self.settled().await?;
        let request = self.client.delete_stack().stack_name(&self.name);
        request.send().await.map_err(|error| Failure::new(cause(&error)))?;
        self.settled().await
    }

    /// Why resources have failed, oldest first. One page is plenty for one resource's events.
    pub async fn failures(&self) -> Outcome<Vec<String>> {
        let request = self.client.describe_stack_events().stack_name(&self.name);
        let answer = request.send().await.map_err(|error| Failure::new(cause(&error)))?;
        let is_failure = |event: &&StackEvent| {
            event.resource_status().is_some_and(|status| status.as_str().ends_with("_FAILED"))
                && event.logical_resource_id() != Some(SABOTEUR)
        };
        let failures = answer.stack_events().iter().rev().filter(is_failure);
        Ok(failures.filter_map(|event| event.resource_status_reason.clone()).collect())
    }

    async fn settled(&self) -> Outcome<String> {
        let mut failed_looks = 0;
        loop {
            match self.status().await {
                Ok(status) if status.ends_with("_IN_PROGRESS") => failed_looks = 0,
                Err(_) if failed_looks < FAILED_LOOKS_ALLOWED => failed_looks += 1,
                outcome => return outcome,
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
    }

    async fn status(&self) -> Outcome<String> {
        match self.client.describe_stacks().stack_name(&self.name).send().await {
            Ok(answer) => (answer.stacks().first().and_then(|stack| stack.stack_status()))
                .map(ToString::to_string)
                .ok_or_else(|| Failure::new("CloudFormation gave no status")),
            // A missing stack has no error code of its own.
            Err(error) if error.message().is_some_and(|text| text.ends_with("does not exist")) => {
                Ok(GONE.to_owned())
            }
            Err(error) => Err(Failure::new(cause(&error))),
        }
    }
}
