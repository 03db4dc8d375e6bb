use std::collections::VecDeque;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use longhaul_protocol::cloudformation::{MAX_SERVICE_TIMEOUT, RequestType};
use serde_json::{Map, Value};

use super::response::Answer;
use super::{Deployed, Progress, Provider, Reply, StackEvent};
use crate::{Environment, placeholder};

const TIMED_OUT: &str =
    "CloudFormation did not receive a response from the custom resource in time";

/// The requests that a stack is waiting on.
pub(super) struct Exchange<P> {
    pub provider: P,
    pub environment: Environment,
    sent: u64,
    pending: IndexMap<String, Pending>,
    /// Those that have ended, until the stack takes note.
    answered: VecDeque<(Pending, Answer)>,
    cancel_at: Option<Timestamp>,
}

struct Pending {
    verb: RequestType,
    logical_id: String,
    resource: Deployed,
    request: Map<String, Value>,
    deadline: Timestamp,
}

/// A resource as its request left it.
pub(super) struct Settled {
    pub logical_id: String,
    pub resource: Deployed,
    pub succeeded: bool,
}

impl<P: Provider> Exchange<P> {
    pub fn new(provider: P, environment: Environment) -> Self {
        Self {
            provider,
            environment,
            sent: 0,
            pending: IndexMap::new(),
            answered: VecDeque::new(),
            cancel_at: None,
        }
    }

    /// `old` is for an Update, which keeps `resource`'s physical id unless the response has another.
    pub async fn send(
        &mut self,
        verb: RequestType,
        logical_id: &str,
        mut resource: Deployed,
        old: Option<&Deployed>,
    ) {
        self.report(logical_id, &resource, &status(verb, "IN_PROGRESS"), "");
        self.sent += 1;
        let request_id = format!("00000000-0000-4000-8000-{:012}", self.sent);
        let is_served = self.provider.serves(&resource.resource_type);
        let mut request: Map<String, Value> = [
            ("RequestType", format!("{verb:?}").into()),
            ("ServiceToken", resource.properties.get("ServiceToken").cloned().into()),
            ("StackId", self.environment.stack_id().into()),
            ("RequestId", request_id.as_str().into()),
            ("LogicalResourceId", logical_id.into()),
            ("ResourceType", resource.resource_type.as_str().into()),
            ("ResourceProperties", resource.properties.clone().into()),
        ]
        .into_iter()
        .chain(old.map(|old| ("OldResourceProperties", old.properties.clone().into())))
        .map(|(name, value): (&str, Value)| (name.to_owned(), value))
        .collect();
        if verb != RequestType::Create {
            request.insert("PhysicalResourceId".into(), resource.physical_id.as_str().into());
        } else if is_served {
            // What a rollback deletes if no response ever names the resource.
            let stack = &self.environment.stack_name;
            resource.physical_id = format!("{stack}-{logical_id}-{:012X}", self.sent);
        } else {
            resource.physical_id =
                placeholder::reference(&self.environment, &resource.resource_type, logical_id);
        }
        let deadline = self.provider.now() + timeout(&resource.properties);
        let pending = Pending { verb, logical_id: logical_id.into(), resource, request, deadline };
        if is_served {
            self.provider.send(pending.request.clone()).await;
            self.pending.insert(request_id, pending);
        } else {
            self.answered.push_back((pending, Answer::default()));
        }
    }

    /// Waits for a request to end. `None` if there is none to wait for.
    pub async fn next(&mut self) -> Option<Settled> {
        loop {
            if let Some((pending, answer)) = self.answered.pop_front() {
                return Some(self.settle(pending, answer));
            }
            let (first_id, first) = self.pending.iter().min_by_key(|(_, one)| one.deadline)?;
            let (first_id, deadline) = (first_id.clone(), first.deadline);
            let cancel_at = self.cancel_at.filter(|cancel_at| *cancel_at < deadline);
            match self.provider.receive(cancel_at.unwrap_or(deadline)).await {
                Some(reply) => self.accept(&reply),
                None if cancel_at.is_some() => self.cancel(|_| true),
                None => {
                    let pending = self.pending.shift_remove(&first_id)?;
                    self.answered.push_back((pending, Answer::missing(TIMED_OUT)));
                }
            }
        }
    }

    /// Lets time pass. Responses that come meanwhile are kept for `next`.
    pub async fn pause(&mut self, duration: Duration) {
        let until = self.provider.now() + duration;
        while let Some(reply) = self.provider.receive(until).await {
            self.accept(&reply);
        }
    }

    pub fn cancel_after(&mut self, delay: Option<Duration>) {
        self.cancel_at = delay.map(|delay| self.provider.now() + delay);
    }

    /// Stops waiting for these requests. Their provider is not told.
    pub fn cancel(&mut self, is_cancelled: impl Fn(RequestType) -> bool) {
        let (cancelled, others): (IndexMap<_, _>, _) = (std::mem::take(&mut self.pending)
            .into_iter())
        .partition(|(_, pending)| is_cancelled(pending.verb));
        self.pending = others;
        self.answered.extend(cancelled.into_values().map(|pending| {
            let work = if pending.verb == RequestType::Create { "creation" } else { "update" };
            (pending, Answer::missing(format!("Resource {work} cancelled")))
        }));
    }

    /// Nobody listens any more for a request that was cancelled or timed out.
    fn accept(&mut self, reply: &Reply) {
        if let Some(pending) = self.pending.shift_remove(&reply.request_id) {
            let answer = Answer::read(&pending.request, &reply.body);
            self.answered.push_back((pending, answer));
        }
    }

    pub fn report(&mut self, logical_id: &str, resource: &Deployed, status: &str, reason: &str) {
        self.provider.report(StackEvent {
            is_of_stack: false,
            logical_id: logical_id.to_owned(),
            resource_type: resource.resource_type.clone(),
            physical_id: resource.physical_id.clone(),
            status: status.to_owned(),
            reason: reason.to_owned(),
        });
    }

    pub fn report_stack(&mut self, status: &str, reason: &str) {
        self.provider.report(StackEvent {
            is_of_stack: true,
            logical_id: self.environment.stack_name.clone(),
            resource_type: "AWS::CloudFormation::Stack".to_owned(),
            physical_id: self.environment.stack_id(),
            status: status.to_owned(),
            reason: reason.to_owned(),
        });
    }

    fn settle(&mut self, pending: Pending, answer: Answer) -> Settled {
        let Pending { verb, logical_id, mut resource, .. } = pending;
        let mut reason = answer.failure.clone().unwrap_or_default();
        if let Some(physical_id) = answer.physical_id {
            if verb == RequestType::Update
                && physical_id != resource.physical_id
                && reason.is_empty()
            {
                reason = format!("replaces {}", resource.physical_id);
            }
            resource.physical_id = physical_id;
            resource.data = Some(answer.data);
            resource.no_echo = answer.no_echo;
        }
        let succeeded = answer.failure.is_none();
        resource.progress = match verb {
            RequestType::Create if !succeeded => Progress::CreateFailed,
            RequestType::Update if !succeeded => Progress::UpdateFailed,
            _ => Progress::Complete,
        };
        let status = status(verb, if succeeded { "COMPLETE" } else { "FAILED" });
        self.report(&logical_id, &resource, &status, &reason);
        Settled { logical_id, resource, succeeded }
    }
}

pub(super) fn status(verb: RequestType, stage: &str) -> String {
    format!("{verb:?}_{stage}").to_uppercase()
}

fn timeout(properties: &Map<String, Value>) -> Duration {
    let seconds =
        properties.get("ServiceTimeout").and_then(|one| one.as_str()?.trim().parse().ok());
    seconds.map_or(MAX_SERVICE_TIMEOUT, Duration::from_secs).min(MAX_SERVICE_TIMEOUT)
}
