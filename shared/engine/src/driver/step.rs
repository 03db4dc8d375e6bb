use std::time::Duration;

use super::{Engine, Error};
use crate::core::{Intent, Look, Rival};
use crate::journal::{Happening, Subject};
use crate::message::{Hop, Message};
use crate::record::{Lane, Record};
use crate::store::{Claim, Store, Stored, Versioned, format};
use crate::timing::CALL_WITHIN;
use crate::{Applied, CloudError, Failure, Kind, Live, Mark, Observation, Seen, State, Worker};

/// What asks for a look.
#[derive(Clone, Copy)]
enum Trigger {
    Message(Worker, Option<Hop>),
    Hint,
}

impl Engine {
    /// Handles one queue message, as the function `worker`. An error asks for its redelivery.
    pub async fn step(&self, worker: Worker, body: &str) -> Result<(), Error> {
        let message: Message = format::parse("message", body)?;
        let stored = self.store.load(&message.owner).await?;
        match (stored, message.step) {
            (Some(stored), None) => self.ask_again(stored, &message.operation).await,
            (Some(stored), Some(step)) if is_awaited(&stored.record, &message, step) => {
                self.advance(stored, step, Trigger::Message(worker, message.hop)).await
            }
            (stored, _) => {
                let subject = match stored {
                    Some(stored) => stored.record.about(&message.operation),
                    None => Subject { operation: message.operation, ..Subject::default() },
                };
                self.note(subject, Happening::Ignored { why: "a stale message".into() });
                Ok(())
            }
        }
    }

    /// Looks at once at a resource that its cloud says has changed, if an operation is waiting on it.
    pub async fn wake(&self, physical_id: &str) -> Result<(), Error> {
        let Some(stored) = self.holder(physical_id).await? else { return Ok(()) };
        let step = stored.record.lane(physical_id).and_then(|lane| lane.work.step());
        match step.filter(|step| step.worker == Worker::Poll).map(|step| step.number) {
            Some(step) => self.advance(stored, step, Trigger::Hint).await,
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

    async fn advance(&self, stored: Stored, step: u64, trigger: Trigger) -> Result<(), Error> {
        let Some(lane) = stored.record.lane_at_step(step) else { return Ok(()) };
        let worker = if let Trigger::Message(worker, _) = trigger { worker } else { Worker::Poll };
        let mark = &stored.record.mark;
        // Read before the look, so that a rival who acts after the look fails this claim's write.
        let may_claim = worker != Worker::Poll
            && lane.work.running().is_some_and(|running| lane.needs_claim(running));
        let claim = if may_claim { self.store.claim(&lane.id).await? } else { Versioned::ABSENT };
        let rival = self.rival(claim.value.as_ref(), mark, &lane.id).await?;
        let look = self.look(lane, mark, rival, trigger).await;
        let stepped = self.attempt(&stored, None, |turn| {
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
                self.transact(stored, |turn| turn.repeat_step(step, worker)).await
            }
            Err(error) => Err(error),
        }
    }

    async fn look(&self, lane: &Lane, mark: &Mark, rival: Option<Rival>, trigger: Trigger) -> Look {
        let at = self.now();
        let verb = lane.call.as_ref().map(|call| &call.verb);
        let schedule = self.schedule(&lane.resource_type, &lane.id, verb);
        let (observed, schedule) = futures::join!(self.observe(lane), schedule);
        let (mut observation, alias) = match observed {
            Ok((observation, alias)) => (Ok(observation), alias),
            Err(error) => (Err(error), None),
        };
        self.brake_if_throttled(&lane.resource_type, &observation);
        if let Err(CloudError { message, .. })
        | Ok(
            Observation::OperationFailed(CloudError { message, .. })
            | Observation::Present(Seen { state: State::Broken(message), .. }),
        ) = &mut observation
            && let Some(kind) = self.kinds.get(&lane.resource_type)
        {
            let wanted = lane.work.running().and_then(|running| Some(&running.converge()?.wanted));
            for properties in wanted.into_iter().chain([&lane.configuration.accepted]) {
                kind.hide_confidential(message, &properties.values);
            }
        }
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
        let hop = if let Trigger::Message(_, hop) = trigger { hop } else { None };
        let is_hinted = matches!(trigger, Trigger::Hint);
        Look { at, observation, alias, marked_by, rival, schedule, hop, is_hinted }
    }

    /// Reads the resource. If the wanted properties spell its id otherwise, it reads that id too,
    /// and returns it if the cloud shows the same resource there.
    async fn observe(
        &self,
        lane: &Lane,
    ) -> Result<(Observation<Live>, Option<String>), CloudError> {
        let kind = self.kind(&lane.resource_type)?;
        let handle = lane.call.as_ref().and_then(|call| call.handle());
        let observation = kind.cloud.observe(&lane.id, handle).await?;
        // Once an operation has made a call, it has settled the question.
        let undecided = (lane.work.running())
            .filter(|running| lane.call.as_ref().is_none_or(|call| call.operation != running.id));
        let (Observation::Present(seen), Some(goal)) =
            (&observation, undecided.and_then(|one| one.converge()))
        else {
            return Ok((observation, None));
        };
        let id = kind.id_in_place(&goal.wanted.values, &seen.live.actual());
        let Some(id) = id.filter(|id| !lane.is(id) && seen.identity.is_some()) else {
            return Ok((observation, None));
        };
        let is_same = match kind.cloud.observe(&id, None).await {
            Ok(Observation::Present(other)) => other.identity == seen.identity,
            Err(error) if error.failure != Failure::Rejected => return Err(error),
            Ok(_) | Err(_) => false,
        };
        Ok((observation, is_same.then_some(id)))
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
        self.brake_if_throttled(&intent.subject.resource_type, &applied);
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
        kind.cloud.apply(&order).await.map_err(|error| {
            let mut error = revealed.scrub(error);
            kind.hide_confidential(&mut error.message, &intent.order.spec);
            error
        })
    }

    fn kind(&self, resource_type: &str) -> Result<&Kind, CloudError> {
        self.kinds.find(resource_type).map_err(|problem| CloudError::rejected(problem.to_string()))
    }
}

fn is_awaited(record: &Record, message: &Message, step: u64) -> bool {
    record
        .lane_at_step(step)
        .and_then(|lane| lane.work.running())
        .is_some_and(|running| running.id == message.operation)
}
