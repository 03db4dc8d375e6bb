use std::time::Duration;

use super::{Engine, Error};
use crate::core::{Intent, Look, Rival};
use crate::journal::{Happening, Subject};
use crate::message::Message;
use crate::record::{Lane, Record};
use crate::store::{Claim, Store, Stored, Versioned, format};
use crate::timing::CALL_WITHIN;
use crate::{Applied, CloudError, Kind, Mark, Observation, Worker};

impl Engine {
    /// Handles one queue message, as the function `worker`. An error asks for its redelivery.
    pub async fn step(&self, worker: Worker, body: &str) -> Result<(), Error> {
        let message: Message = format::parse("message", body)?;
        let stored = self.store.load(&message.owner).await?;
        match (stored, message.step) {
            (Some(stored), None) => self.transact(stored, |_| ()).await,
            (Some(stored), Some(step)) if is_awaited(&stored.record, &message, step) => {
                self.advance(stored, step, worker).await
            }
            _ => {
                let subject = Subject { operation: message.operation, ..Subject::default() };
                self.note(subject, Happening::Ignored { why: "a stale message".into() });
                Ok(())
            }
        }
    }

    /// Looks at once at a resource that its cloud says has changed, if an operation is waiting on it.
    pub async fn wake(&self, physical_id: &str) -> Result<(), Error> {
        let Some(stored) = self.holder(physical_id).await? else { return Ok(()) };
        let waiting = stored
            .record
            .lane(physical_id)
            .filter(|lane| lane.running.is_some() && lane.worker == Worker::Poll);
        match waiting.map(|lane| lane.step) {
            Some(step) => self.advance(stored, step, Worker::Poll).await,
            None => Ok(()),
        }
    }

    /// The record of the owner that has this resource.
    pub(super) async fn holder(&self, physical_id: &str) -> Result<Option<Stored>, Error> {
        let Some(claim) = self.store.claim(physical_id).await?.value else { return Ok(None) };
        Ok(self
            .store
            .load(&claim.owner)
            .await?
            .filter(|stored| stored.record.lane(physical_id).is_some()))
    }

    async fn advance(&self, stored: Stored, step: u64, worker: Worker) -> Result<(), Error> {
        let Some(lane) = stored.record.lane_at_step(step) else { return Ok(()) };
        let mark = &stored.record.mark;
        // Read before the look, so that a rival who acts after the look fails this claim's write.
        let may_claim = worker != Worker::Poll
            && lane.running.as_ref().is_some_and(|running| lane.needs_claim(running));
        let claim = if may_claim { self.store.claim(&lane.id).await? } else { Versioned::ABSENT };
        let rival = self.rival(claim.value.as_ref(), mark, &lane.id).await?;
        let look = self.look(lane, mark, rival).await?;
        let stepped = self.attempt(&stored, |turn| {
            let intent = turn.advance(step, worker, &look);
            let claiming = intent.as_ref().filter(|intent| intent.needs_claim);
            let writes =
                claiming.map(|_| Store::claim_write(&lane.id, &claim, mark)).into_iter().collect();
            (intent, writes)
        });
        match stepped.await {
            Ok((stored, Some(intent))) => self.carry_out(stored, &intent, worker).await,
            Ok((_, None)) => Ok(()),
            // Another writer changed the record or the claim. If the step is still open, it looks anew.
            Err(error) if error.is_conflict() => {
                let stored = self.reload(stored).await?;
                self.transact(stored, |turn| turn.retake(step, worker)).await
            }
            Err(error) => Err(error),
        }
    }

    async fn look(&self, lane: &Lane, mark: &Mark, rival: Option<Rival>) -> Result<Look, Error> {
        let at = self.now();
        let observe = async {
            let handle = lane.change.as_ref().and_then(|change| change.handle.as_ref());
            self.kind(&lane.resource_type)?.cloud.observe(&lane.id, handle).await
        };
        let verb = lane.change.as_ref().map(|change| &change.verb);
        let schedule = self.schedule(&lane.resource_type, &lane.id, verb);
        let (observation, schedule) = futures::join!(observe, schedule);
        self.heed(&lane.resource_type, &observation);
        let other_mark = match &observation {
            Ok(Observation::Present(seen)) => {
                seen.mark.clone().map(Mark).filter(|other| other != mark)
            }
            _ => None,
        };
        // Only to name the owner in a refusal, which is better given without the name than not at all.
        let marked_by = match other_mark {
            Some(other) => {
                self.store.load(&other).await.ok().flatten().map(|stored| stored.record.owner)
            }
            None => None,
        };
        Ok(Look { at, observation, marked_by, rival, schedule })
    }

    async fn rival(
        &self,
        claim: Option<&Claim>,
        mark: &Mark,
        id: &str,
    ) -> Result<Option<Rival>, Error> {
        let Some(claim) = claim.filter(|claim| claim.owner != *mark) else { return Ok(None) };
        Ok(self
            .store
            .load(&claim.owner)
            .await?
            .and_then(|stored| stored.record.as_rival(id, self.now())))
    }

    async fn carry_out(
        &self,
        stored: Stored,
        intent: &Intent,
        worker: Worker,
    ) -> Result<(), Error> {
        let order = &intent.order;
        let (applied, schedule) = futures::join!(
            self.call(intent),
            self.schedule(&intent.subject.resource_type, &order.id, Some(&order.verb))
        );
        self.heed(&intent.subject.resource_type, &applied);
        let fields =
            order.differences.iter().map(|difference| difference.path.to_string()).collect();
        let error = applied.as_ref().err().map(ToString::to_string);
        self.note(
            intent.subject.clone(),
            Happening::Called { worker, call: order.verb.name(), fields, error },
        );
        let first_look =
            self.kinds.get(&intent.subject.resource_type).map_or(Duration::ZERO, |kind| {
                let asked = applied
                    .as_ref()
                    .ok()
                    .and_then(|handle| kind.rules.first_look(handle.as_ref()?));
                schedule
                    .delay(Duration::ZERO, kind.typical(&order.verb))
                    .max(asked.unwrap_or_default())
            });
        self.transact(stored, |turn| turn.record_outcome(intent, &applied, first_look)).await
    }

    async fn call(&self, intent: &Intent) -> Applied {
        let kind = self.kind(&intent.subject.resource_type)?;
        let (order, revealed) = self.reveal(kind, intent).await?;
        // Past this, the lease could run out with the call in flight, and another worker take over.
        if self.now() > intent.recorded_at + CALL_WITHIN {
            return Err(CloudError::not_now("the worker stalled before making the call"));
        }
        kind.cloud.apply(&order).await.map_err(|error| revealed.scrub(error))
    }

    fn kind(&self, resource_type: &str) -> Result<&Kind, CloudError> {
        self.kinds.find(resource_type).map_err(|problem| CloudError::rejected(problem.to_string()))
    }
}

fn is_awaited(record: &Record, message: &Message, step: u64) -> bool {
    record
        .lane_at_step(step)
        .and_then(|lane| lane.running.as_ref())
        .is_some_and(|running| running.id == message.operation)
}
