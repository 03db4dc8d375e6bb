//! A sender of events, whose bursts arrive repeated and out of order.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_embedded::{event, merged};
use longhaul_engine::Path;
use longhaul_protocol::eventbridge::DetailType;
use serde_json::{Value, json};

use super::Stage;
use crate::model::fields::{as_if_new, collides, is_power_property, is_visible, kind_refuses};
use crate::model::{Resource, Wanted};
use crate::oracle::Check;

const KEY: &str = "nightly/report";
const LAST_DELETES: usize = 4;

#[derive(Clone, Copy)]
enum Command {
    Apply,
    Replace,
    Delete,
    Act,
}

struct Sender {
    properties: Value,
    version: Option<u64>,
    /// The place in the model of the resource that the last SUCCESS named.
    current: Option<usize>,
    burst_began: Timestamp,
    /// The last one that succeeded, and those since.
    applied: Vec<Arc<Wanted>>,
}

/// An Apply or a Delete.
struct Sent {
    id: String,
    wanted: Option<Arc<Wanted>>,
}

impl Stage<'_> {
    pub async fn event_history(&mut self) {
        let mut sender = Sender {
            properties: merged(&self.sampler.samples.plain(), &json!({ "AllowReplacement": true })),
            version: self.random.bool().then_some(0),
            current: None,
            applied: Vec::new(),
            burst_began: self.scheduler.gate.now(),
        };
        for _ in 0..self.random.usize(1..=3) {
            self.burst(&mut sender).await;
        }
        if self.one_in(5) && self.protect_in_a_failed_apply(&mut sender).await {
            return self.oracle(|oracle| oracle.model.give_up_on_key(KEY));
        }
        for _ in 0..LAST_DELETES {
            let sent = self.send_delete(&mut sender);
            if self.judge_last_word(&mut sender, &sent).await {
                return;
            }
        }
        self.oracle(|oracle| oracle.model.give_up_on_key(KEY));
    }

    /// Returns the event's id.
    pub(super) fn send_event(&mut self, detail_type: &str, detail: &Value) -> String {
        self.send_event_after(Duration::ZERO, detail_type, detail)
    }

    pub(super) fn send_event_after(
        &mut self,
        wait: Duration,
        detail_type: &str,
        detail: &Value,
    ) -> String {
        self.events_sent += 1;
        let (id, now) = (format!("event-{}", self.events_sent), self.scheduler.gate.now());
        self.oracle(|oracle| {
            oracle.tally.requests += 1;
            oracle.tell(Some(now), || format!("EVENT {detail_type} {id} {detail}"));
        });
        for _ in 0..=u8::from(self.one_in(4)) {
            let delay = if self.one_in(3) { self.up_to(120) } else { Duration::ZERO };
            self.scheduler.deliver(event(detail_type, &id, now, detail), wait + delay);
        }
        id
    }

    async fn burst(&mut self, sender: &mut Sender) {
        let mut newest = None;
        for _ in 0..self.random.usize(1..=3) {
            let command = self.draw(&[
                (Command::Apply, "an Apply", 6),
                (Command::Replace, "an Apply that replaces", 2),
                (Command::Delete, "an event's Delete", 1),
                (Command::Act, "an event's action", 2),
            ]);
            newest = self.send_command(sender, command).or(newest);
            let gap = Duration::from_secs(1) + self.up_to(40);
            self.scheduler.run_for(gap).await;
        }
        match newest {
            Some(sent) => drop(self.judge_last_word(sender, &sent).await),
            None => self.scheduler.settle().await,
        }
    }

    fn send_command(&mut self, sender: &mut Sender, command: Command) -> Option<Sent> {
        let sampler = self.sampler.clone();
        let mut properties = match command {
            Command::Delete => return Some(self.send_delete(sender)),
            Command::Act => {
                let action = self.random.choice(sampler.kind.profile().actions)?;
                self.send_event("Longhaul Action", &json!({ "Key": KEY, "Action": action }));
                return None;
            }
            Command::Apply | Command::Replace => self.edited(&sender.properties),
        };
        if matches!(command, Command::Replace) {
            properties = sampler.with_fixed_field_edited(&properties, &mut self.random);
        }
        if !sampler.has_literal_secret(&properties) {
            sender.properties = properties;
        }
        Some(self.send_apply(sender, &sender.properties.clone()))
    }

    fn send_apply(&mut self, sender: &mut Sender, properties: &Value) -> Sent {
        let wanted = Arc::new(Wanted::read(&self.sampler, properties));
        self.oracle(|oracle| {
            let Some(resource) = sender.current.map(|of| &mut oracle.model.resources[of]) else {
                return;
            };
            resource.policy = resource.policy.or_perhaps(wanted.safeguards(false));
            resource.may_be_deleted |= resource.fields.needs_replacement(&self.sampler, &wanted);
        });
        sender.applied.push(wanted.clone());
        let resource_type = &self.sampler.samples.resource_type;
        let detail = json!({ "Key": KEY, "Version": sender.next_version(), "Type": resource_type, "Properties": properties });
        Sent { id: self.send_event("Longhaul Apply", &detail), wanted: Some(wanted) }
    }

    fn send_delete(&mut self, sender: &mut Sender) -> Sent {
        if let Some(of) = sender.current {
            self.oracle(|oracle| oracle.model.resources[of].may_be_deleted = true);
        }
        let detail = json!({ "Key": KEY, "Version": sender.next_version() });
        Sent { id: self.send_event("Longhaul Delete", &detail), wanted: None }
    }

    /// The protection holds although the Apply fails. True if there was a resource to protect.
    async fn protect_in_a_failed_apply(&mut self, sender: &mut Sender) -> bool {
        let is_held =
            |of: &usize| self.oracle(|oracle| !oracle.model.resources[*of].may_be_deleted);
        let Some(of) = sender.current.filter(is_held) else { return false };
        self.oracle(|oracle| oracle.tally.cover("an invalid Apply that asks for protection"));
        let invalid =
            merged(&sender.properties, &json!({ "DeletionProtection": true, "Colour": "red" }));
        let apply = self.send_apply(sender, &invalid);
        let applied = self.outcome(&apply).await;
        let delete = self.send_delete(sender);
        self.oracle(|oracle| oracle.model.resources[of].may_be_deleted = false);
        let deleted = self.outcome(&delete).await;
        self.oracle(|oracle| {
            oracle.tally.predict("a Delete of what is protected or unmarked");
            let is_right = applied.is_err() && deleted.is_err();
            oracle.require(Check::RightVerdict, is_right, || {
                format!("{applied:?}, then {deleted:?}")
            });
        });
        true
    }

    /// Waits for all work to end. Gives the physical id in the event's one outcome, or its reason.
    async fn outcome(&mut self, sent: &Sent) -> Result<String, String> {
        self.scheduler.run_for(Duration::from_secs(1)).await;
        self.scheduler.settle().await;
        self.oracle(|oracle| {
            let outcome = oracle.one_outcome(&sent.id).ok_or_else(String::new)?;
            let text = |name: &str| outcome.detail[name].as_str().unwrap_or_default().to_owned();
            match outcome.detail_type {
                DetailType::OperationSucceeded => Ok(text("PhysicalResourceId")),
                _ => Err(text("Reason")),
            }
        })
    }

    /// The newest Apply or Delete must have had the last word. True if it succeeded.
    async fn judge_last_word(&mut self, sender: &mut Sender, sent: &Sent) -> bool {
        let outcome = self.outcome(sent).await;
        let began = std::mem::replace(&mut sender.burst_began, self.scheduler.gate.now());
        match (&outcome, &sent.wanted) {
            (Ok(id), Some(wanted)) => sender.current = self.judge_apply(sent, id, wanted).await,
            (Ok(_), None) => self.oracle(|oracle| {
                oracle.tally.predict("SUCCESS: deleted by an event");
                sender.current = None;
            }),
            (Err(reason), wanted) => {
                let was_refused =
                    self.oracle(|oracle| oracle.refusals_since(began).next().is_some());
                let is_predicted =
                    was_refused || self.is_refused_by_kind(sender, wanted.as_ref()).await;
                self.oracle(|oracle| {
                    oracle.tally.predict("FAILED: an event that the cloud or the kind refused");
                    oracle.require(Check::RightVerdict, is_predicted, || {
                        format!("{}: {reason}", sent.id)
                    });
                });
            }
        }
        if outcome.is_ok() {
            sender.applied = sent.wanted.iter().cloned().collect();
        }
        outcome.is_ok()
    }

    /// An Apply corrects drift, and nobody else has touched the resource, so it is as if new.
    async fn judge_apply(&mut self, sent: &Sent, id: &str, wanted: &Arc<Wanted>) -> Option<usize> {
        let look = self.look(id).await;
        self.oracle(|oracle| {
            oracle.tally.predict("SUCCESS: applied");
            oracle.require(Check::Contents, look.is_some(), || format!("{id} does not exist"));
            let look = look?;
            let mut expected = as_if_new(&self.sampler, wanted);
            // A later action may have started or stopped it.
            expected.retain(|one| !is_power_property(&self.sampler, &one.path));
            for wrong in oracle.unmet(&expected, &look.shown) {
                let excuse =
                    oracle.excuse_for_field(&wrong).inspect(|one| oracle.tally.excuse(one.name()));
                let why = || format!("{}: {}", sent.id, wrong.describe(&look.shown));
                oracle.require(Check::Contents, excuse.is_some(), why);
            }
            let resources = &mut oracle.model.resources;
            resources.retain(|one| one.serial != look.holding.serial);
            resources.iter_mut().for_each(|one| one.may_be_deleted = true);
            let mut resource = Resource::new(id.to_owned(), look.holding.serial, wanted.clone());
            (resource.fields.held, resource.may_be_deleted) = (look.shown, false);
            resources.push(resource);
            Some(resources.len() - 1)
        })
    }

    /// Which of a burst's Applies were carried out is open, so this goes by each, and by what the cloud holds.
    async fn is_refused_by_kind(&self, sender: &Sender, wanted: Option<&Arc<Wanted>>) -> bool {
        let Some(wanted) = wanted else { return false };
        let mut paths: BTreeSet<Path> =
            self.sampler.in_place.iter().map(|one| one.path.clone()).collect();
        paths.retain(|path| is_visible(&self.sampler, path));
        let refuses = |held: &Value| {
            kind_refuses(&self.sampler, &wanted.values, &paths, held)
                || collides(&self.sampler, held, &wanted.values)
        };
        for holding in self.scheduler.gate.simulator.holdings() {
            if self.look(&holding.id).await.is_some_and(|look| refuses(&look.shown)) {
                return true;
            }
        }
        !wanted.can_be_created
            || sender
                .applied
                .iter()
                .any(|earlier| !Arc::ptr_eq(earlier, wanted) && refuses(&earlier.values))
    }
}

impl Sender {
    fn next_version(&mut self) -> Option<u64> {
        self.version = self.version.map(|version| version + 1);
        self.version
    }
}
