//! Judges a history from outside the engine, by comparing what happens with the model.

mod answers;
mod calls;
mod changes;
mod commands;
mod excuses;
mod leftovers;
mod removals;
mod tally;
mod verdicts;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use answers::Asked;
pub(crate) use calls::Refused;
pub(crate) use commands::SentCommand;
pub(crate) use excuses::{Excuse, Injected};
use jiff::Timestamp;
use longhaul_engine::journal::Entry;
use longhaul_protocol::eventbridge::{DetailType, OutboundEvent};
use serde_json::Value;
pub use tally::Tally;
pub(crate) use verdicts::Look;
pub(crate) use waits::Chain;

use crate::Sampler;
use crate::model::Model;
use crate::samples::PLANTED;

/// The end of every response URL, which is as secret as a password.
const SIGNATURE: &str = "presigned";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// Every request gets a verdict, and never two that differ.
    OneVerdict,
    OnTime,
    Protocol,
    /// The verdict is the one that the model predicts.
    RightVerdict,
    /// The resource is the one that the model predicts: the same, or a new one.
    Identity,
    /// After a verdict the cloud holds what the model predicts.
    Contents,
    /// A rollback puts back all that can be put back.
    Undone,
    NoLeak,
    OnlyOurs,
    /// Nothing that its owner still holds, protects or retains is deleted.
    Consent,
    FinalBackup,
    /// No SUCCESS lets a stack delete a key that data still depends on.
    KeyInUse,
    /// Only one worker carries a step on to the next.
    OneChain,
    /// No two changing calls on one resource are in flight at once.
    OneCallAtATime,
    ChainsEnd,
    NoSecrets,
    Drift,
}

pub(crate) struct Oracle {
    pub sampler: Arc<Sampler>,
    pub model: Model,
    pub violations: Vec<(Check, String)>,
    /// Kept only when a history is run again to explain its failure.
    pub timeline: Option<Vec<String>>,
    pub events: Vec<OutboundEvent>,
    pub tally: Tally,
    /// The cloud has been told to take hours over a change.
    pub is_cloud_slow: bool,
    asked: Vec<Asked>,
    faults: Vec<excuses::Fault>,
    calls: calls::Ledger,
    /// The resources that a rollback could not restore, for which an alarm is due.
    drift_due: BTreeSet<String>,
    running: Invocation,
    /// The invocation that carried each operation's step on.
    followers: BTreeMap<Step, usize>,
}

/// An operation and a step's number.
type Step = (String, u64);

#[derive(Default)]
struct Invocation {
    number: usize,
    step: Option<Step>,
    /// The response URL of the request that intake was given.
    intake_of: Option<String>,
}

impl Oracle {
    pub fn new(sampler: Arc<Sampler>, timeline: Option<Vec<String>>) -> Self {
        Self {
            sampler,
            timeline,
            model: Model::default(),
            violations: Vec::new(),
            events: Vec::new(),
            tally: Tally::default(),
            is_cloud_slow: false,
            asked: Vec::new(),
            faults: Vec::new(),
            calls: calls::Ledger::default(),
            drift_due: BTreeSet::new(),
            running: Invocation::default(),
            followers: BTreeMap::new(),
        }
    }

    pub fn require(&mut self, check: Check, holds: bool, otherwise: impl FnOnce() -> String) {
        if !holds {
            let why = otherwise();
            self.tell(None, || format!("VIOLATION {check:?}: {why}"));
            self.violations.push((check, why));
        }
    }

    pub fn tell(&mut self, at: Option<Timestamp>, line: impl FnOnce() -> String) {
        if let Some(timeline) = &mut self.timeline {
            let time = at.map(|at| at.strftime("%d %H:%M:%S").to_string()).unwrap_or_default();
            timeline.push(format!("{time:11} {}", line()));
        }
    }

    pub fn search_for_secrets(&mut self, place: &str, text: &str) {
        let is_clean = !text.contains(PLANTED) && !text.contains(SIGNATURE);
        self.require(Check::NoSecrets, is_clean, || format!("a secret in {place}: {text}"));
    }

    pub fn running(&mut self, number: usize, message: Option<&str>, intake_of: Option<&str>) {
        let intake_of = intake_of.map(str::to_owned);
        self.running = Invocation { number, step: message.and_then(step_of), intake_of };
    }

    /// Copies of a step may each send that step again, but only one may go on to another.
    pub fn sent(&mut self, body: &str) {
        self.search_for_secrets("a message", body);
        let Some((got, sent)) = self.running.step.as_ref().zip(step_of(body)) else { return };
        if sent.0 == got.0 && sent.1 != got.1 {
            let number = self.running.number;
            let is_first = *self.followers.entry(got.clone()).or_insert(number) == number;
            self.require(Check::OneChain, is_first, || format!("a second worker sent {body}"));
        }
    }

    pub fn published(&mut self, at: Timestamp, event: &OutboundEvent) {
        let detail = &event.detail;
        self.search_for_secrets("an event", &detail.to_string());
        self.tell(Some(at), || {
            let (id, differences) = (&detail["RequestId"], &detail["Differences"]);
            format!("  event {:?} {id} {differences}", event.detail_type)
        });
        self.events.push(event.clone());
    }

    /// Whether the last word on this resource's drift was that it has some.
    pub fn has_drift(&self, id: &str) -> bool {
        self.drift_events(id).next_back() == Some(DetailType::DriftDetected)
    }

    pub fn logged(&mut self, entry: &Entry) {
        self.search_for_secrets("the log", &serde_json::to_string(entry).unwrap_or_default());
        let subject = &entry.subject;
        self.tell(Some(entry.at), || {
            let name = subject.physical_id.rsplit('/').next().unwrap_or_default();
            format!("  {:.6} {name} {:?}", subject.operation.0, entry.happening)
        });
    }

    fn drift_events(&self, id: &str) -> impl DoubleEndedIterator<Item = DetailType> {
        let about_it = self.events.iter().filter(move |one| one.detail["PhysicalResourceId"] == id);
        let types = about_it.map(|event| event.detail_type);
        types.filter(|one| matches!(one, DetailType::DriftDetected | DetailType::DriftCleared))
    }
}

fn step_of(message: &str) -> Option<Step> {
    let message: Value = serde_json::from_str(message).ok()?;
    Some((message["operation"].as_str()?.to_owned(), message["step"].as_u64()?))
}
