//! The I/O around the core: read the record, take a turn, write it, and only then act on it.

mod delivery;
mod event_intake;
mod intake;
mod learning;
mod secrets;
mod stack_intake;
mod step;
mod sweep;
mod wait;

use std::time::Duration;

use futures::future::{OptionFuture, join_all};
use jiff::Timestamp;
use longhaul_protocol::cloudformation::{ResponseHosts, UnanswerableRequest};

use crate::core::{Effects, Turn};
use crate::journal::{Entry, Happening, Subject};
use crate::message::Message;
use crate::ports::{PortError, Ports, Write};
use crate::record::{Record, SealedRequest};
use crate::store::{Store, StoreError, Stored, format};
use crate::{Allowances, Kinds, Mark, Owner};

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
    pub allowances: Allowances,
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

    /// Changing these is like a redeploy with other parameters.
    pub fn settings_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }

    async fn transact(&self, stored: Stored, take: impl Fn(&mut Turn<'_>)) -> Result<(), Error> {
        let attempt = async |stored: &Stored| {
            self.attempt(stored, None, |turn| (take(turn), Vec::new())).await
        };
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
        request: Option<&SealedRequest>,
        take: impl FnOnce(&mut Turn<'_>) -> (T, Vec<Write>),
    ) -> Result<(Stored, T), Error> {
        let partner = match before.record.partner(request) {
            Some(owner) => Some(self.load_or_blank(&owner).await?),
            None => None,
        };
        let awaited = OptionFuture::from(request.map(|request| self.awaited(request))).await;
        let mut turn = self.turn(before);
        turn.awaited = awaited.flatten();
        turn.partner = partner.as_ref().map(|partner| Box::new(self.turn(partner)));
        turn.enforce_deadlines();
        let (result, writes) = take(&mut turn);
        let notices = turn.lease_notices();
        let (stored, effects) = self.commit((before, partner.as_ref()), turn, writes).await?;
        let stored = self.deliver(stored, notices).await;
        self.tidy_up(&stored.record.mark, &effects).await;
        Ok((stored, result))
    }

    fn turn(&self, stored: &Stored) -> Turn<'_> {
        let Settings { allowances, drift_interval, .. } = &self.settings;
        Turn::new(stored.record.clone(), self.now(), &self.kinds, allowances, *drift_interval)
    }

    /// Stores a turn, with its partner's if that has changed, and only then logs and sends.
    async fn commit(
        &self,
        (before, partner_before): (&Stored, Option<&Stored>),
        mut turn: Turn<'_>,
        mut writes: Vec<Write>,
    ) -> Result<(Stored, Effects), Error> {
        let mut entries = Vec::new();
        if let Some((partner, before)) = turn.partner.take().zip(partner_before) {
            // Sweep delivers what the partner has to say.
            let (_, effects) = self.prepare(before, *partner, &mut writes).await?;
            entries = effects.entries;
        }
        let (stored, mut effects) = self.prepare(before, turn, &mut writes).await?;
        self.store.commit(writes).await?;
        for entry in entries.into_iter().chain(effects.entries.drain(..)) {
            self.ports.journal.note(entry);
        }
        self.send_wakeups(&stored.record, &effects).await;
        Ok((stored, effects))
    }

    /// Adds a turn's writes, if it has any.
    async fn prepare(
        &self,
        before: &Stored,
        Turn { record, effects, .. }: Turn<'_>,
        writes: &mut Vec<Write>,
    ) -> Result<(Stored, Effects), Error> {
        let mark = &record.mark;
        writes.extend(effects.receipts.iter().map(|receipt| Store::receipt_write(mark, receipt)));
        for id in &effects.claimed {
            writes.push(Store::claim_write(id, &self.store.claim(id).await?, mark));
        }
        let is_unchanged = effects.receipts.is_empty() && record == before.record;
        let stored = if is_unchanged {
            before.clone()
        } else {
            self.store.next(before, record, writes, self.now())
        };
        Ok((stored, effects))
    }

    async fn send_wakeups(&self, record: &Record, effects: &Effects) {
        let current = (effects.wakeups.iter())
            .filter(|wakeup| wakeup.step.is_none_or(|step| record.lane_at_step(step).is_some()));
        join_all(current.map(|wakeup| async {
            let (owner, operation) = (record.mark.clone(), wakeup.operation.clone());
            let message = Message { owner, operation, step: wakeup.step, hop: wakeup.hop };
            let body = format::stamp(&message).to_string();
            // The record is stored, so sweep makes up for a message that is not sent.
            if let Err(error) = self.ports.queues.send(wakeup.worker, body, wakeup.delay).await {
                let error = format!("sending to the queue failed: {error}");
                self.trouble(record.about(&wakeup.operation), error);
            }
        }))
        .await;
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
        let Record { owner, mark, .. } = stale.record;
        Ok(self.store.load(&mark).await?.unwrap_or_else(|| Stored::blank(owner, mark)))
    }

    async fn load_or_blank(&self, owner: &Owner) -> Result<Stored, Error> {
        self.reload(Stored::blank(owner.clone(), owner.mark(&self.settings.deployment))).await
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
