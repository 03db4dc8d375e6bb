//! How records lie in the table.
//!
//! | Partition | Sort key | Holds |
//! |---|---|---|
//! | `owner#MARK` | `record` | The owner's [`Record`] |
//! | `owner#MARK` | `document#DIGEST` | A large part of it |
//! | `owner#MARK` | `receipt#OPERATION` | A verdict, for a week |
//! | `owner#MARK` | `receipt#OPERATION#end` | How work ended that went on after it |
//! | `resource#ID` | `claim` | The owner that last set out to create or adopt it |
//! | `durations#TYPE` | `call#NAME` | How long the call has lately taken |

mod documents;
pub(crate) mod format;
mod format_1;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::pacing::Durations;
use crate::ports::{Item, Key, PortError, Table, Write};
use crate::record::{Receipt, Record};
use crate::timing::{KEEP_RECEIPTS, round_up};
use crate::{Mark, OperationId, Owner};

const OWNER: &str = "owner#";
const RECORD: &str = "record";
const RECEIPT: &str = "receipt#";
const ENDING: &str = "#end";
const READ_ATTEMPTS: usize = 3;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the table failed: {0}")]
    Table(#[from] PortError),
    #[error(
        "a {what} has format {format}, which is newer than this version of Longhaul; it was left alone"
    )]
    TooNew { what: &'static str, format: u64 },
    #[error("a {what} cannot be read: {cause}")]
    Unreadable { what: &'static str, cause: String },
}

pub(crate) struct Store {
    table: Arc<dyn Table>,
    cache: documents::Cache,
}

/// A record as it was read, which the next write must follow directly.
#[derive(Clone)]
pub(crate) struct Stored {
    pub record: Record,
    version: u64,
    documents: BTreeSet<String>,
}

/// Version 0 is an item that does not exist.
pub(crate) struct Versioned<T> {
    pub value: Option<T>,
    version: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub owner: Mark,
}

impl<T> Versioned<T> {
    pub const ABSENT: Self = Self { value: None, version: 0 };
}

impl Stored {
    pub fn blank(owner: Owner, mark: Mark) -> Self {
        Self { record: Record::new(owner, mark), version: 0, documents: BTreeSet::new() }
    }
}

impl Store {
    pub fn new(table: Arc<dyn Table>) -> Self {
        Self { table, cache: documents::Cache::default() }
    }

    pub async fn load(&self, mark: &Mark) -> Result<Option<Stored>, StoreError> {
        for _ in 0..READ_ATTEMPTS {
            let Some(item) = self.table.get(&owner_key(mark, RECORD)).await? else {
                return Ok(None);
            };
            // A document goes missing when the record moves on between the two reads.
            if let Some(stored) = self.assemble(item).await? {
                return Ok(Some(stored));
            }
        }
        Err(StoreError::Unreadable {
            what: RECORD,
            cause: "one of its documents is missing".into(),
        })
    }

    /// Adds the writes for the record that follows `before`, with its documents.
    pub fn next(
        &self,
        before: &Stored,
        record: Record,
        writes: &mut Vec<Write>,
        now: Timestamp,
    ) -> Stored {
        let mut body = format::stamp(&record);
        let documents = documents::extract(&mut body);
        let key = |name: &str| owner_key(&record.mark, &format!("document#{name}"));
        for (name, text) in documents.iter().filter(|(name, _)| !before.documents.contains(*name)) {
            self.cache.keep(name, text);
            writes.push(Write::Put(item(key(name), 1, text.to_string())));
        }
        let dropped = before.documents.iter().filter(|name| !documents.contains_key(*name));
        writes.extend(dropped.map(|name| Write::Delete(key(name))));
        let version = before.version + 1;
        writes.push(Write::PutNext(Item {
            due_at: record.due_at(),
            expires_at: (record.is_empty() && record.released.is_empty()).then(|| expiry(now)),
            ..item(owner_key(&record.mark, RECORD), version, body.to_string())
        }));
        Stored { record, version, documents: documents.into_keys().collect() }
    }

    /// Makes all the writes or none.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        if !writes.is_empty() {
            self.table.commit(writes).await?;
        }
        Ok(())
    }

    pub async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Mark>, StoreError> {
        Ok(self
            .table
            .due(now, limit)
            .await?
            .iter()
            .filter_map(|partition| mark_of(partition))
            .collect())
    }

    pub async fn owners(&self) -> Result<Vec<Mark>, StoreError> {
        Ok(self
            .table
            .scan(RECORD)
            .await?
            .iter()
            .filter_map(|item| mark_of(&item.key.partition))
            .collect())
    }

    pub async fn receipt(
        &self,
        mark: &Mark,
        operation: &OperationId,
    ) -> Result<Option<Receipt>, StoreError> {
        Ok(self.get("receipt", &owner_key(mark, &format!("{RECEIPT}{operation}"))).await?.value)
    }

    /// How the work ended that went on after the operation's verdict.
    pub async fn ending(
        &self,
        mark: &Mark,
        operation: &OperationId,
    ) -> Result<Option<Receipt>, StoreError> {
        self.receipt(mark, &OperationId(format!("{operation}{ENDING}"))).await
    }

    pub async fn receipts(&self, mark: &Mark) -> Result<Vec<Receipt>, StoreError> {
        let items = self.table.query(&owner_key(mark, RECEIPT).partition, RECEIPT).await?;
        items.iter().map(|item| format::parse("receipt", &item.body)).collect()
    }

    pub fn receipt_write(mark: &Mark, receipt: &Receipt) -> Write {
        let key = owner_key(
            mark,
            &format!(
                "{RECEIPT}{}{}",
                receipt.operation,
                if receipt.is_ending { ENDING } else { "" }
            ),
        );
        let expires_at = Some(expiry(receipt.answered_at));
        Write::Put(Item { expires_at, ..item(key, 1, format::stamp(receipt).to_string()) })
    }

    pub async fn claim(&self, id: &str) -> Result<Versioned<Claim>, StoreError> {
        self.get("claim", &claim_key(id)).await
    }

    pub fn claim_write(id: &str, before: &Versioned<Claim>, owner: &Mark) -> Write {
        Write::PutNext(next_item(claim_key(id), before, &Claim { owner: owner.clone() }))
    }

    /// Lets the claim on a resource that is gone expire, unless anyone has taken it since.
    pub async fn release_claim(
        &self,
        id: &str,
        owner: &Mark,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let before = self.claim(id).await?;
        let Some(claim) = before.value.as_ref().filter(|claim| claim.owner == *owner) else {
            return Ok(());
        };
        // Read after the claim, so that a claim which this owner renews later fails the write below.
        if self.load(owner).await?.is_some_and(|stored| stored.record.lane(id).is_some()) {
            return Ok(());
        }
        let item =
            Item { expires_at: Some(expiry(now)), ..next_item(claim_key(id), &before, claim) };
        Ok(self.table.commit(vec![Write::PutNext(item)]).await?)
    }

    pub async fn durations(
        &self,
        resource_type: &str,
        call: &str,
    ) -> Result<Versioned<Durations>, StoreError> {
        self.get("durations", &durations_key(resource_type, call)).await
    }

    pub async fn save_durations(
        &self,
        (resource_type, call): (&str, &str),
        before: &Versioned<Durations>,
        durations: &Durations,
    ) -> Result<(), StoreError> {
        let item = next_item(durations_key(resource_type, call), before, durations);
        Ok(self.table.commit(vec![Write::PutNext(item)]).await?)
    }

    async fn get<T: DeserializeOwned>(
        &self,
        what: &'static str,
        key: &Key,
    ) -> Result<Versioned<T>, StoreError> {
        Ok(match self.table.get(key).await? {
            Some(item) => {
                Versioned { value: Some(format::parse(what, &item.body)?), version: item.version }
            }
            None => Versioned::ABSENT,
        })
    }

    async fn assemble(&self, item: Item) -> Result<Option<Stored>, StoreError> {
        let mut body = format::json(RECORD, &item.body)?;
        let references = documents::references(&mut body);
        let documents: BTreeSet<String> = references.iter().map(|(name, _)| name.clone()).collect();
        let texts = try_join_all(
            references.iter().map(|(name, _)| self.document(&item.key.partition, name)),
        )
        .await?;
        for ((_, place), text) in references.into_iter().zip(texts) {
            let Some(text) = text else { return Ok(None) };
            *place = format::json(RECORD, &text)?;
        }
        Ok(Some(Stored { record: format::open(RECORD, body)?, version: item.version, documents }))
    }

    async fn document(&self, partition: &str, name: &str) -> Result<Option<Arc<str>>, StoreError> {
        if let Some(text) = self.cache.get(name) {
            return Ok(Some(text));
        }
        let key = Key { partition: partition.to_owned(), sort: format!("document#{name}") };
        let text = self.table.get(&key).await?.map(|item| Arc::from(item.body));
        Ok(text.inspect(|text| self.cache.keep(name, text)))
    }
}

fn owner_key(mark: &Mark, sort: &str) -> Key {
    Key { partition: format!("{OWNER}{mark}"), sort: sort.to_owned() }
}

fn mark_of(partition: &str) -> Option<Mark> {
    partition.strip_prefix(OWNER).map(|mark| Mark(mark.to_owned()))
}

fn claim_key(id: &str) -> Key {
    Key { partition: format!("resource#{}", id.to_ascii_lowercase()), sort: "claim".to_owned() }
}

fn durations_key(resource_type: &str, call: &str) -> Key {
    Key { partition: format!("durations#{resource_type}"), sort: format!("call#{call}") }
}

fn item(key: Key, version: u64, body: String) -> Item {
    Item { key, version, body, due_at: None, expires_at: None }
}

fn next_item<T: Serialize>(key: Key, before: &Versioned<T>, value: &T) -> Item {
    item(key, before.version + 1, format::stamp(value).to_string())
}

fn expiry(from: Timestamp) -> Timestamp {
    round_up(from + KEEP_RECEIPTS, 1)
}
