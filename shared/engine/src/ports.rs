//! What the engine needs from the world around it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use longhaul_protocol::cloudformation::{StackHistory, StackLayout};
use longhaul_protocol::eventbridge::OutboundEvent;
use longhaul_protocol::properties::SecretReference;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::journal::Entry;
use crate::{OperationId, Worker};

/// The longest that SQS can delay a message.
pub const MAX_DELAY: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Ports {
    pub clock: Arc<dyn Clock>,
    pub table: Arc<dyn Table>,
    pub queues: Arc<dyn Queues>,
    pub vault: Arc<dyn Vault>,
    pub secrets: Arc<dyn Secrets>,
    pub stacks: Arc<dyn Stacks>,
    pub responder: Arc<dyn Responder>,
    pub bus: Arc<dyn Bus>,
    pub journal: Arc<dyn Journal>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

#[async_trait]
pub trait Table: Send + Sync {
    /// A strongly consistent read. An expired item may still be returned.
    async fn get(&self, key: &Key) -> Result<Option<Item>, PortError>;
    /// Makes all the writes or none, and fails with `Conflict` if a condition does not hold.
    async fn commit(&self, writes: Vec<Write>) -> Result<(), PortError>;
    /// Up to `limit` partitions with an item due by `now`, longest overdue first, from an index
    /// that may lag.
    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<String>, PortError>;
    /// A partition's items whose sort key has this prefix.
    async fn query(&self, partition: &str, sort_prefix: &str) -> Result<Vec<Item>, PortError>;
    /// Every item with this sort key. It reads the whole table, so only the command line uses it.
    async fn scan(&self, sort: &str) -> Result<Vec<Item>, PortError>;
}

#[async_trait]
pub trait Queues: Send + Sync {
    /// `delay` is whole seconds, at most [`MAX_DELAY`].
    async fn send(&self, worker: Worker, body: String, delay: Duration) -> Result<(), PortError>;
}

/// Encrypts text of any length, so that it opens only for the same operation and purpose.
#[async_trait]
pub trait Vault: Send + Sync {
    async fn seal(
        &self,
        operation: &OperationId,
        purpose: Purpose,
        text: &SecretString,
    ) -> Result<Sealed, PortError>;
    async fn open(
        &self,
        operation: &OperationId,
        purpose: Purpose,
        sealed: &Sealed,
    ) -> Result<SecretString, PortError>;
}

#[async_trait]
pub trait Secrets: Send + Sync {
    /// The secret's whole `SecretString`; the engine picks out the JSON key.
    async fn fetch(&self, reference: &SecretReference) -> Result<SecretString, PortError>;
}

/// CloudFormation's account of its stacks. Any read may be stale.
#[async_trait]
pub trait Stacks: Send + Sync {
    /// `None` if there is no such stack.
    async fn history(&self, stack_id: &str) -> Result<Option<StackHistory>, PortError>;
    async fn layout(&self, stack_id: &str) -> Result<StackLayout, PortError>;
}

#[async_trait]
pub trait Responder: Send + Sync {
    /// PUTs a response with an empty content type, following no redirect. Errors omit the URL.
    async fn put(&self, url: &SecretString, body: String) -> Result<(), PortError>;
}

#[async_trait]
pub trait Bus: Send + Sync {
    async fn publish(&self, event: &OutboundEvent) -> Result<(), PortError>;
}

/// Where the engine says what it does: logs and metrics, or a rehearsal's timeline.
pub trait Journal: Send + Sync {
    fn note(&self, entry: Entry);
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PortError {
    #[error("another writer got there first")]
    Conflict,
    /// Trying again may work, and a write may have happened.
    #[error("{0}")]
    Unavailable(String),
    /// Nothing happened, and trying again will not help.
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: u64,
    /// JSON.
    pub body: String,
    /// Both times are whole seconds.
    pub due_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    Put(Item),
    /// Only if the stored version is one less than the item's, or for version 1, there is no item.
    PutNext(Item),
    Delete(Key),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sealed(pub String);

/// Part of the encryption context, so that a role can be allowed to open one and not the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    ResponseUrl,
    Properties,
}

impl Purpose {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ResponseUrl => "response-url",
            Self::Properties => "properties",
        }
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}
