//! What CloudFormation says of the stacks that own resources.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_cloudformation::Client;
use futures::StreamExt;
use longhaul_engine::Owner;
use longhaul_engine::status::Resource;

use super::cause;

/// Few, because these calls share one small quota with the account's deployments.
const READS_AT_ONCE: usize = 2;

/// By stack id, with the error for one that could not be read.
#[derive(Default)]
pub struct Stacks(pub BTreeMap<String, Result<Stack, String>>);

#[derive(Default)]
pub struct Stack {
    /// `None` if it is gone.
    pub status: Option<String>,
    /// The physical id of each logical id that it holds.
    pub listed: BTreeMap<String, String>,
}

/// Why no stack will ever delete a resource.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Orphaned {
    StackGone,
    NotListed,
}

impl Stacks {
    pub async fn read<'a>(client: &Client, owners: impl Iterator<Item = &'a Owner>) -> Self {
        let ids: BTreeSet<_> = owners.filter_map(Owner::stack_id).collect();
        let reads = ids.into_iter().map(async |id| (id.to_owned(), read(client, id).await));
        Self(futures::stream::iter(reads).buffered(READS_AT_ONCE).collect().await)
    }

    pub fn of(&self, owner: &Owner) -> Option<&Result<Stack, String>> {
        self.0.get(owner.stack_id()?)
    }

    pub fn status(&self, owner: &Owner) -> Option<&str> {
        self.of(owner)?.as_ref().ok()?.status.as_deref()
    }

    pub fn orphaned(&self, resource: &Resource) -> Option<Orphaned> {
        let stack = self.of(&resource.owner)?.as_ref().ok()?;
        let listed = stack.listed.get(resource.owner.name());
        let is_listed = listed.is_some_and(|id| id.eq_ignore_ascii_case(&resource.physical_id));
        let is_on_its_way_out = resource.unwanted
            || !resource.established
            || resource.running.as_ref().is_some_and(|running| running.purpose.removes());
        match &stack.status {
            _ if is_on_its_way_out => None,
            None => Some(Orphaned::StackGone),
            // Until a replacement or its rollback has ended, the stack lists only one of the two.
            Some(status) => {
                (!is_listed && status.ends_with("_COMPLETE")).then_some(Orphaned::NotListed)
            }
        }
    }
}

async fn read(client: &Client, id: &str) -> Result<Stack, String> {
    let status =
        match client.describe_stacks().stack_name(id).send().await.map_err(|error| cause(&error)) {
            Ok(reply) => {
                reply.stacks().iter().find_map(|stack| Some(stack.stack_status()?.to_string()))
            }
            // The API has no code of its own for this.
            Err(error) if error.contains("does not exist") => None,
            Err(error) => return Err(error),
        };
    let Some(status) = status.filter(|status| status != "DELETE_COMPLETE") else {
        return Ok(Stack::default());
    };
    let summaries = client.list_stack_resources().stack_name(id).into_paginator().items().send();
    let summaries = summaries.try_collect().await.map_err(|error| cause(&error))?;
    let listed = summaries.into_iter().filter_map(|summary| {
        let is_held =
            !matches!(summary.resource_status()?.as_str(), "DELETE_COMPLETE" | "DELETE_SKIPPED");
        summary.logical_resource_id.zip(summary.physical_resource_id).filter(|_| is_held)
    });
    Ok(Stack { status: Some(status), listed: listed.collect() })
}
