//! A model of CloudFormation driving one stack. It knows nothing of what serves the requests.

mod exchange;
mod forward;
mod provider;
mod removal;
mod response;
mod rollback;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use exchange::Exchange;
use indexmap::IndexMap;
use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::{DeployedResource, StackHistory, StackLayout, StackStatus};
pub use provider::{Provider, Reply, StackEvent};
use serde_json::{Map, Value};

use crate::{Environment, Node, Policy};

pub(crate) type Resources = IndexMap<String, Deployed>;
/// A template's logical ids, each with its `MovedFrom`.
type Declared = BTreeMap<String, Option<String>>;

/// CloudFormation takes at least this long to begin a phase, so times tell phases apart.
const BETWEEN_PHASES: Duration = Duration::from_secs(1);

pub struct Stack<P> {
    exchange: Exchange<P>,
    resources: Resources,
    /// What the stack held at the start of each attempt since it was last stable, oldest first.
    earlier: Vec<Resources>,
    /// What a rollback returns to. A stack that was never complete has nothing.
    stable: Option<(Resources, Declared)>,
    declared: Declared,
    outputs: Vec<(String, Node)>,
    status: &'static str,
    history: StackHistory,
}

/// A resource as the stack remembers it.
#[derive(Clone, Debug)]
pub struct Deployed {
    pub resource_type: String,
    pub physical_id: String,
    /// `None` for a type that the provider does not serve.
    pub data: Option<Outputs>,
    pub no_echo: bool,
    /// As last sent, even if that request failed.
    pub properties: Map<String, Value>,
    dependencies: BTreeSet<String>,
    policy: Policy,
    progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Progress {
    Complete,
    CreateFailed,
    UpdateFailed,
}

/// How a person runs a create or an update.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// A failure leaves the stack as it is, for another update or a later rollback.
    pub disable_rollback: bool,
    /// If it is still going then, the stack stops waiting and rolls back. Its provider is not told.
    pub cancel_after: Option<Duration>,
}

/// The status in which an operation leaves the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    RolledBack,
    /// It failed with rollback disabled, and can be updated, rolled back or deleted.
    Halted,
    /// A rollback or a delete failed, and the stack needs a person.
    Stuck,
}

impl<P: Provider> Stack<P> {
    pub fn new(provider: P, environment: Environment) -> Self {
        Self {
            exchange: Exchange::new(provider, environment),
            resources: Resources::new(),
            earlier: Vec::new(),
            stable: None,
            declared: Declared::new(),
            outputs: Vec::new(),
            status: "",
            history: StackHistory::default(),
        }
    }

    pub fn provider(&mut self) -> &mut P {
        &mut self.exchange.provider
    }

    pub fn resources(&self) -> &IndexMap<String, Deployed> {
        &self.resources
    }

    pub fn outputs(&self) -> &[(String, Node)] {
        &self.outputs
    }

    /// Such as `UPDATE_FAILED`. Empty until the stack is created.
    pub fn status(&self) -> &'static str {
        self.status
    }

    /// Lets a moment pass, so that what is sent next is later than all that was sent before.
    async fn pause(&mut self) {
        if !self.status.is_empty() {
            self.exchange.pause(BETWEEN_PHASES).await;
        }
    }

    fn enter(&mut self, status: &'static str, reason: &str) {
        self.status = status;
        self.history.statuses.push((self.exchange.provider.now(), StackStatus::of(status)));
        self.publish();
        self.exchange.report_stack(status, reason);
    }

    fn end(&mut self, status: &'static str, ending: Ending) -> Ending {
        self.enter(status, "");
        ending
    }

    /// From here on a rollback returns to what the stack holds now.
    fn end_stable(&mut self, status: &'static str, ending: Ending) -> Ending {
        self.earlier.clear();
        self.stable = Some((self.resources.clone(), self.declared.clone()));
        self.end(status, ending)
    }

    /// A logical id is listed until its clean-up, under its newest physical id.
    fn publish(&mut self) {
        let held = self.earlier.iter().chain([&self.resources]).flatten();
        let deployed = held.map(|(id, Deployed { resource_type, physical_id, .. })| {
            let (resource_type, physical_id) = (resource_type.clone(), physical_id.clone());
            (id.clone(), DeployedResource { resource_type, physical_id })
        });
        let layout = StackLayout { deployed: deployed.collect(), declared: self.declared.clone() };
        let stack_id = self.exchange.environment.stack_id();
        self.exchange.provider.publish(&stack_id, self.history.clone(), layout);
    }
}
