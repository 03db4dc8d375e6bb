//! A model of CloudFormation driving one stack. It knows nothing of what serves the requests.

mod exchange;
mod provider;
mod response;

use std::collections::BTreeSet;

use exchange::{Exchange, Settled, status};
use indexmap::IndexMap;
use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::RequestType;
pub use provider::{Provider, Reply, StackEvent};
use serde_json::{Map, Value};

use crate::evaluate::Evaluator;
use crate::order::Order;
use crate::{Environment, Node, Policy, Template};

pub(crate) type Resources = IndexMap<String, Deployed>;

pub struct Stack<P> {
    exchange: Exchange<P>,
    resources: Resources,
    outputs: Vec<(String, Node)>,
}

/// A resource as the stack remembers it.
#[derive(Clone, Debug)]
pub struct Deployed {
    pub resource_type: String,
    pub physical_id: String,
    /// `None` for a type that the provider does not serve.
    pub data: Option<Outputs>,
    pub no_echo: bool,
    properties: Map<String, Value>,
    dependencies: BTreeSet<String>,
    policy: Policy,
}

/// The status in which an operation leaves the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    RolledBack,
    /// A rollback or a delete failed, and the stack needs a person.
    Stuck,
}

impl<P: Provider> Stack<P> {
    pub fn new(provider: P, environment: Environment) -> Self {
        let exchange = Exchange::new(provider, environment);
        Self { exchange, resources: Resources::new(), outputs: Vec::new() }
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

    pub async fn create(&mut self, template: &Template) -> Ending {
        self.exchange.report_stack("CREATE_IN_PROGRESS", "");
        let Err(reason) = self.converge(template).await else {
            return self.end("CREATE_COMPLETE", Ending::Complete);
        };
        self.exchange.report_stack("ROLLBACK_IN_PROGRESS", &reason);
        let mut made = std::mem::take(&mut self.resources);
        made.values_mut().for_each(|made| made.policy = made.policy.in_rollback());
        self.resources = self.remove(made).await;
        if self.resources.is_empty() {
            self.end("ROLLBACK_COMPLETE", Ending::RolledBack)
        } else {
            self.end("ROLLBACK_FAILED", Ending::Stuck)
        }
    }

    pub async fn update(&mut self, template: &Template) -> Ending {
        self.exchange.report_stack("UPDATE_IN_PROGRESS", "");
        let before = self.resources.clone();
        if let Err(reason) = self.converge(template).await {
            self.exchange.report_stack("UPDATE_ROLLBACK_IN_PROGRESS", &reason);
            return self.roll_back(before).await;
        }
        self.resources.retain(|id, _| template.resources.contains_key(id));
        let mut obsolete = superseded(before, &self.resources);
        for (id, old) in &mut obsolete {
            old.policy =
                template.resources.get(id).map_or(old.policy, |new| new.update_replace_policy);
        }
        self.clean_up("UPDATE_COMPLETE", obsolete).await;
        self.end("UPDATE_COMPLETE", Ending::Complete)
    }

    pub async fn delete(&mut self) -> Ending {
        self.exchange.report_stack("DELETE_IN_PROGRESS", "");
        self.outputs.clear();
        let all = std::mem::take(&mut self.resources);
        self.resources = self.remove(all).await;
        if self.resources.is_empty() {
            self.end("DELETE_COMPLETE", Ending::Complete)
        } else {
            self.end("DELETE_FAILED", Ending::Stuck)
        }
    }

    /// Creates and updates resources until they match the template or one fails.
    async fn converge(&mut self, template: &Template) -> Result<(), String> {
        let mut order = template.order();
        let mut failed = Vec::new();
        loop {
            while let Some(id) = order.next_ready().filter(|_| failed.is_empty()) {
                match self.start(template, &id).await {
                    Ok(true) => {}
                    Ok(false) => order.finish(&id),
                    Err(()) => failed.push(id),
                }
            }
            if !failed.is_empty() {
                self.exchange.cancel_creates();
            }
            let Some(Settled { logical_id, resource, succeeded }) = self.exchange.next().await
            else {
                break;
            };
            self.resources.insert(logical_id.clone(), resource);
            if succeeded { order.finish(&logical_id) } else { failed.push(logical_id) }
        }
        if !failed.is_empty() {
            return Err(format!("{} failed", failed.join(", ")));
        }
        let mut evaluator = Evaluator::new(&template.scope, Some(&self.resources));
        let outputs = evaluator.outputs();
        if let Some(flaw) = evaluator.flaws.first() {
            return Err(flaw.to_string());
        }
        self.outputs = outputs;
        Ok(())
    }

    /// Whether a request was needed. A failure has been reported.
    async fn start(&mut self, template: &Template, id: &str) -> Result<bool, ()> {
        let declared = template.resources.get(id).ok_or(())?;
        let mut evaluator = Evaluator::new(&template.scope, Some(&self.resources));
        let evaluated = evaluator.properties(id);
        let flaw = evaluator.flaws.first().map(ToString::to_string);
        let old = self.resources.get(id).cloned();
        let new = Deployed {
            resource_type: declared.resource_type.clone(),
            physical_id: old.as_ref().map(|old| old.physical_id.clone()).unwrap_or_default(),
            data: old.as_ref().and_then(|old| old.data.clone()),
            no_echo: old.as_ref().is_some_and(|old| old.no_echo),
            properties: self.provider().properties(&declared.resource_type, &evaluated),
            dependencies: declared.dependencies.clone(),
            policy: declared.deletion_policy,
        };
        let verb = if old.is_some() { RequestType::Update } else { RequestType::Create };
        if let Some(reason) = flaw.as_deref().or_else(|| forbidden_change(old.as_ref()?, &new)) {
            self.exchange.report(id, &new, &status(verb, "FAILED"), reason);
            return Err(());
        }
        if old.as_ref().is_some_and(|old| old.properties == new.properties) {
            self.resources.insert(id.to_owned(), new);
            return Ok(false);
        }
        self.exchange.send(verb, id, new, old.as_ref()).await;
        Ok(true)
    }

    /// What was updated in place is updated back. What was made or replaced is only deleted.
    async fn roll_back(&mut self, before: Resources) -> Ending {
        let attempted = std::mem::replace(&mut self.resources, before);
        let mut order =
            Order::forwards(self.resources.iter().map(|(id, one)| (id, &one.dependencies)));
        let mut obsolete = superseded(attempted.clone(), &self.resources);
        let mut stuck = false;
        loop {
            while let Some(id) = order.next_ready() {
                let changed =
                    self.resources.get(&id).zip(attempted.get(&id)).filter(|(old, new)| {
                        old.physical_id == new.physical_id && old.properties != new.properties
                    });
                match changed {
                    Some((old, new)) => {
                        self.exchange.send(RequestType::Update, &id, old.clone(), Some(new)).await;
                    }
                    None => order.finish(&id),
                }
            }
            let Some(settled) = self.exchange.next().await else { break };
            stuck |= !settled.succeeded;
            if settled.succeeded {
                order.finish(&settled.logical_id);
                self.resources.insert(settled.logical_id, settled.resource);
            }
        }
        if stuck {
            return self.end("UPDATE_ROLLBACK_FAILED", Ending::Stuck);
        }
        for (id, made) in &mut obsolete {
            let is_successor = self.resources.contains_key(id);
            made.policy = if is_successor { Policy::Delete } else { made.policy.in_rollback() };
        }
        self.clean_up("UPDATE_ROLLBACK_COMPLETE", obsolete).await;
        self.end("UPDATE_ROLLBACK_COMPLETE", Ending::RolledBack)
    }

    /// A resource that cannot be deleted now is abandoned, and the stack still succeeds.
    async fn clean_up(&mut self, stage: &str, obsolete: Resources) {
        if !obsolete.is_empty() {
            self.exchange.report_stack(&format!("{stage}_CLEANUP_IN_PROGRESS"), "");
            self.remove(obsolete).await;
        }
    }

    /// Deletes dependents first. Returns those that failed, and those that they depend on.
    async fn remove(&mut self, mut doomed: Resources) -> Resources {
        let mut order = Order::backwards(doomed.iter().map(|(id, one)| (id, &one.dependencies)));
        loop {
            while let Some(id) = order.next_ready() {
                let Some(resource) = doomed.get(&id).cloned() else { continue };
                if resource.policy == Policy::Delete {
                    self.exchange.send(RequestType::Delete, &id, resource, None).await;
                } else {
                    self.exchange.report(&id, &resource, "DELETE_SKIPPED", "its policy retains it");
                    doomed.shift_remove(&id);
                    order.finish(&id);
                }
            }
            let Some(settled) = self.exchange.next().await else { return doomed };
            if settled.succeeded {
                doomed.shift_remove(&settled.logical_id);
                order.finish(&settled.logical_id);
            }
        }
    }

    fn end(&mut self, status: &str, ending: Ending) -> Ending {
        self.exchange.report_stack(status, "");
        ending
    }
}

/// Those of `resources` that `kept` lacks, or holds under another physical id.
fn superseded(mut resources: Resources, kept: &Resources) -> Resources {
    resources.retain(|id, one| kept.get(id).is_none_or(|kept| kept.physical_id != one.physical_id));
    resources
}

fn forbidden_change(old: &Deployed, new: &Deployed) -> Option<&'static str> {
    if old.resource_type != new.resource_type {
        Some("CloudFormation does not allow a resource's Type to change")
    } else if old.properties.get("ServiceToken") != new.properties.get("ServiceToken") {
        Some("CloudFormation does not allow a resource's ServiceToken to change")
    } else {
        None
    }
}
