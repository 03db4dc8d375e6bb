//! The I/O around the core: read the record, take a turn, write it, and only then act on it.

mod delivery;
mod intake;
mod learning;
mod secrets;
mod step;
mod sweep;

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use longhaul_protocol::cloudformation::{ResponseHosts, UnanswerableRequest};

use crate::core::{Effects, Turn};
use crate::journal::{Entry, Happening, Subject};
use crate::message::Message;
use crate::ports::{PortError, Ports, Write};
use crate::store::{Store, StoreError, Stored, format};
use crate::{Kinds, Mark};

/// Each conflict means that another writer made progress, so few are needed.
const WRITE_ATTEMPTS: usize = 8;

pub struct Engine {
    kinds: Kinds,
    ports: Ports,
    settings: Settings,
    store: Store,
    schedules: learning::Schedules,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Tells this deployment from others that reach the same clouds. It must never change: the
    /// marks of resources that events own derive from it.
    pub deployment: String,
    pub response_hosts: ResponseHosts,
    pub drift_interval: Option<Duration>,
}

/// Why an invocation should be tried again, or looked into. None holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the payload is neither a CloudFormation request nor an EventBridge event with an id and a time"
    )]
    UnknownPayload,
    #[error(transparent)]
    Unanswerable(#[from] UnanswerableRequest),
    #[error("the request was ignored, because its ResponseURL is not CloudFormation's")]
    ForeignResponseUrl,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("sealing the request failed: {0}")]
    Seal(PortError),
    #[error("the verdict was not delivered: {0}")]
    Delivery(PortError),
    #[error("sweep failed for {failed} of {due} records, first with: {first}")]
    Sweep { failed: usize, due: usize, first: Box<Error> },
}

impl Engine {
    pub fn new(kinds: Kinds, ports: Ports, settings: Settings) -> Self {
        let store = Store::new(ports.table.clone());
        Self { kinds, ports, settings, store, schedules: learning::Schedules::default() }
    }

    async fn transact(&self, stored: Stored, take: impl Fn(&mut Turn<'_>)) -> Result<(), Error> {
        let attempt =
            async |stored: &Stored| self.attempt(stored, |turn| (take(turn), Vec::new())).await;
        self.despite_conflicts(stored, attempt).await.map(drop)
    }

    /// Writes again, from the newer record, whenever another writer got there first.
    async fn despite_conflicts<T>(
        &self,
        mut stored: Stored,
        write: impl AsyncFn(&Stored) -> Result<T, Error>,
    ) -> Result<T, Error> {
        for _ in 1..WRITE_ATTEMPTS {
            match write(&stored).await {
                Err(error) if error.is_conflict() => stored = self.reload(stored).await?,
                result => return result,
            }
        }
        write(&stored).await
    }

    /// One try at a turn, which may add writes of its own to the record's.
    async fn attempt<T>(
        &self,
        before: &Stored,
        take: impl FnOnce(&mut Turn<'_>) -> (T, Vec<Write>),
    ) -> Result<(Stored, T), Error> {
        let mut turn = self.turn(before);
        turn.enforce_deadlines();
        let (result, writes) = take(&mut turn);
        let notices = turn.lease_notices();
        let (stored, effects) = self.commit(before, turn, writes).await?;
        let stored = self.deliver(stored, notices).await;
        self.tidy_up(&stored.record.mark, &effects).await;
        Ok((stored, result))
    }

    fn turn(&self, stored: &Stored) -> Turn<'_> {
        Turn::new(stored.record.clone(), self.now(), &self.kinds, self.settings.drift_interval)
    }

    async fn commit(
        &self,
        before: &Stored,
        turn: Turn<'_>,
        mut writes: Vec<Write>,
    ) -> Result<(Stored, Effects), Error> {
        let Turn { record, mut effects, .. } = turn;
        writes.extend(
            effects.receipts.iter().map(|receipt| Store::receipt_write(&record.mark, receipt)),
        );
        let stored = if writes.is_empty() && record == before.record {
            before.clone()
        } else {
            self.store.save(before, record, writes, self.now()).await?
        };
        for entry in effects.entries.drain(..) {
            self.ports.journal.note(entry);
        }
        let record = &stored.record;
        let current = effects
            .wakeups
            .iter()
            .filter(|wakeup| wakeup.step.is_none_or(|step| record.lane_at_step(step).is_some()));
        join_all(current.map(|wakeup| async {
            let message = Message {
                owner: record.mark.clone(),
                operation: wakeup.operation.clone(),
                step: wakeup.step,
            };
            // The record is stored, so sweep makes up for a message that is not sent.
            if let Err(error) = self
                .ports
                .queues
                .send(wakeup.worker, format::stamp(&message).to_string(), wakeup.delay)
                .await
            {
                self.trouble(
                    record.about(&wakeup.operation),
                    format!("sending to the queue failed: {error}"),
                );
            }
        }))
        .await;
        Ok((stored, effects))
    }

    /// Chores that nothing depends on, done after the verdict is out.
    async fn tidy_up(&self, mark: &Mark, effects: &Effects) {
        for sample in &effects.samples {
            self.learn(sample).await;
        }
        for id in &effects.released {
            // A claim that stays behind blocks nobody: it counts only while its owner is at work.
            let _ = self.store.release_claim(id, mark, self.now()).await;
        }
    }

    async fn reload(&self, stale: Stored) -> Result<Stored, Error> {
        let record = stale.record;
        Ok(self
            .store
            .load(&record.mark)
            .await?
            .unwrap_or_else(|| Stored::blank(record.owner, record.mark)))
    }

    fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    fn note(&self, subject: Subject, happening: Happening) {
        self.ports.journal.note(Entry { at: self.now(), subject, happening });
    }

    fn trouble(&self, subject: Subject, error: String) {
        self.note(subject, Happening::Trouble { error });
    }
}

impl Error {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(StoreError::Table(PortError::Conflict)))
    }
}
