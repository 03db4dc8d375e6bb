//! Looking at a deployed Longhaul, and asking it to act. Nothing here writes to its table.

pub mod commands;
pub mod drift;
mod find;
mod findings;
mod sending;
mod stacks;
pub mod status;
#[cfg(test)]
mod tests;
mod watch;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use jiff::Timestamp;
use longhaul_backend::DynamoTable;
use longhaul_engine::Owner;
use longhaul_engine::status::{Holdings, Inventory};
use longhaul_protocol::explain;

use crate::failure::{Failure, Outcome};
use crate::output::{duration, printable};

pub use sending::Consent;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Deployment {
    /// The name of the stack that Longhaul itself is deployed in
    #[arg(long, visible_alias = "stack", default_value = "longhaul", env = "LONGHAUL_STACK")]
    stack_name: String,
    /// The AWS profile to use
    #[arg(long)]
    profile: Option<String>,
    /// The AWS region of that stack
    #[arg(long)]
    region: Option<String>,
}

pub struct Connection {
    pub aws: SdkConfig,
    event_queue_url: Option<String>,
    pub cloudformation: Client,
    pub inventory: Inventory,
    pub stack_name: String,
    /// Its ARN, which shows the account and the region.
    pub stack_id: String,
}

impl Deployment {
    pub async fn connect(self) -> Outcome<Connection> {
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(CALL_TIMEOUT).build();
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).timeout_config(timeouts);
        if let Some(profile) = self.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = self.region {
            loader = loader.region(Region::new(region));
        }
        let aws = loader.load().await;
        let region =
            aws.region().ok_or_else(|| Failure::new("no AWS region is set; give --region"))?;
        let name = &self.stack_name;
        let cloudformation = Client::new(&aws);
        let request = cloudformation.describe_stacks().stack_name(name);
        let answer = request.send().await.map_err(|error| {
            Failure::new(format!("cannot read the stack {name} in {region}: {}", cause(&error)))
        })?;
        let output = |key: &str| {
            let mut outputs = answer.stacks().iter().flat_map(|stack| stack.outputs());
            outputs.find(|output| output.output_key() == Some(key))?.output_value()
        };
        let table = output("TableName").ok_or_else(|| {
            Failure::new(format!("the stack {name} has no TableName output; give --stack-name for Longhaul's own stack"))
        })?;
        Ok(Connection {
            cloudformation,
            inventory: Inventory::new(Arc::new(DynamoTable::new(&aws, table.to_owned()))),
            stack_id: answer.stacks().iter().filter_map(|stack| stack.stack_id()).collect(),
            stack_name: self.stack_name,
            event_queue_url: output("EventQueueUrl").map(str::to_owned),
            aws,
        })
    }
}

/// Sorted by owner.
async fn everything(inventory: &Inventory) -> Outcome<Vec<Holdings>> {
    let mut all = inventory.all().await.map_err(Failure::new)?;
    all.sort_by_cached_key(|holdings| owner(&holdings.owner));
    Ok(all)
}

/// `stack/LogicalId`, or an event's key.
fn owner(owner: &Owner) -> String {
    let stack = owner.stack_name().map(|stack| format!("{stack}/")).unwrap_or_default();
    printable(&format!("{stack}{}", owner.name()))
}

fn between(start: Timestamp, end: Timestamp) -> String {
    duration(end.duration_since(start).try_into().unwrap_or_default())
}

/// The service's own message, or else why it did not answer.
pub fn cause(error: &(impl Error + ProvideErrorMetadata + 'static)) -> String {
    error.message().map_or_else(|| explain(error), str::to_owned)
}
