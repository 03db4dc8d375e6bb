use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{ResourceStatus, Stack, StackResourceSummary, TemplateStage};
use aws_smithy_types::DateTime;
use jiff::Timestamp;
use longhaul_engine::ports::{PortError, Stacks};
use longhaul_protocol::cloudformation::{DeployedResource, StackHistory, StackLayout, StackStatus};
use longhaul_stack::{Environment, Inputs, Node, Template};

use crate::aws::{LazyClient, failure};

/// What DescribeStacks gives in place of a `NoEcho` parameter's value.
const HIDDEN_VALUE: &str = "****";

pub struct CloudFormation(LazyClient<Client>);

impl CloudFormation {
    pub fn new(config: &SdkConfig) -> Self {
        Self(LazyClient::new(config, Client::new))
    }

    async fn describe(&self, stack_id: &str) -> Result<Option<Stack>, PortError> {
        match self.0.get().describe_stacks().stack_name(stack_id).send().await {
            // The API also takes a stack's name, which would give one stack a second identity.
            Ok(reply) => Ok(reply
                .stacks
                .into_iter()
                .flatten()
                .find(|stack| stack.stack_id() == Some(stack_id))),
            // The API has no code of its own for this.
            Err(error) if error.message().is_some_and(|text| text.contains("does not exist")) => {
                Ok(None)
            }
            Err(error) => Err(failure("cloudformation:DescribeStacks", &error)),
        }
    }

    /// From the stack's own events, which come newest first among those of its resources.
    async fn statuses_since_stable(
        &self,
        stack_id: &str,
    ) -> Result<Vec<(Timestamp, StackStatus)>, PortError> {
        let request = self.0.get().describe_stack_events().stack_name(stack_id);
        let mut events = request.into_paginator().items().send();
        let mut statuses = Vec::new();
        while let Some(event) = events.next().await {
            let event =
                event.map_err(|error| failure("cloudformation:DescribeStackEvents", &error))?;
            let is_own = event.physical_resource_id() == Some(stack_id);
            let Some(word) = event.resource_status().filter(|_| is_own) else { continue };
            let status = StackStatus::of(word.as_str());
            statuses.push((timestamp(event.timestamp()), status));
            if status == StackStatus::Stable && statuses.len() > 1 {
                break;
            }
        }
        statuses.reverse();
        Ok(statuses)
    }

    async fn deployed(&self, stack_id: &str) -> Result<Vec<(String, DeployedResource)>, PortError> {
        let request = self.0.get().list_stack_resources().stack_name(stack_id);
        let summaries = request.into_paginator().items().send().try_collect().await;
        let summaries =
            summaries.map_err(|error| failure("cloudformation:ListStackResources", &error))?;
        let deployed = summaries.into_iter().filter(exists).filter_map(|summary| {
            let resource = DeployedResource {
                resource_type: summary.resource_type?,
                physical_id: summary.physical_resource_id?,
            };
            Some((summary.logical_resource_id?, resource))
        });
        Ok(deployed.collect())
    }

    async fn template(&self, stack_id: &str) -> Result<Node, PortError> {
        let request = self.0.get().get_template().stack_name(stack_id);
        let reply = request.template_stage(TemplateStage::Processed).send().await;
        let reply = reply.map_err(|error| failure("cloudformation:GetTemplate", &error))?;
        Node::parse(reply.template_body().unwrap_or_default()).map_err(|flaw| {
            PortError::Refused(format!("the stack's template cannot be read: {flaw}"))
        })
    }
}

#[async_trait]
impl Stacks for CloudFormation {
    async fn history(&self, stack_id: &str) -> Result<Option<StackHistory>, PortError> {
        let Some(stack) = self.describe(stack_id).await? else { return Ok(None) };
        let status = StackStatus::of(stack.stack_status().map_or("", |word| word.as_str()));
        let statuses = if status.is_rollback() {
            self.statuses_since_stable(stack_id).await?
        } else {
            let began = stack.deletion_time().or(stack.last_updated_time());
            vec![(timestamp(began.or(stack.creation_time())), status)]
        };
        let rollback_disabled = stack.disable_rollback == Some(true);
        let tags =
            stack.tags.into_iter().flatten().filter_map(|tag| tag.key.zip(tag.value)).collect();
        Ok(Some(StackHistory { statuses, root_id: stack.root_id, rollback_disabled, tags }))
    }

    async fn layout(&self, stack_id: &str) -> Result<StackLayout, PortError> {
        let (stack, deployed, root) = tokio::try_join!(
            self.describe(stack_id),
            self.deployed(stack_id),
            self.template(stack_id)
        )?;
        let parameters = stack.and_then(|stack| stack.parameters).into_iter().flatten();
        let parameters = parameters
            .filter_map(|parameter| parameter.parameter_key.zip(parameter.parameter_value))
            .filter(|(_, value)| value != HIDDEN_VALUE)
            .collect();
        let inputs =
            Inputs { environment: Environment::default(), parameters, require_parameters: false };
        // CloudFormation has accepted the template, so what this reader dislikes in it is no matter.
        let (template, _) = Template::read(root, &inputs);
        Ok(StackLayout { deployed: deployed.into_iter().collect(), declared: template.declared() })
    }
}

fn exists(summary: &StackResourceSummary) -> bool {
    !matches!(
        summary.resource_status,
        Some(ResourceStatus::CreateFailed | ResourceStatus::DeleteComplete)
    )
}

fn timestamp(time: Option<&DateTime>) -> Timestamp {
    time.and_then(|time| Timestamp::from_nanosecond(time.as_nanos()).ok()).unwrap_or_default()
}
