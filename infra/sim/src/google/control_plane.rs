//! What the APIs built on `google.longrunning` have in common: resources that are JSON messages,
//! and changes that take effect when their operation ends.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use jiff::Timestamp;
use serde_json::Value;

use super::error::{ApiError, Code};
use super::operations::Operations;
use super::wire::{Enums, Reply, answer, at, authenticate, put};
use crate::json::text;
use crate::service::{Context, MARK_KEY, Refusal, Request, Response, Route, Service};
use crate::{Holding, Mishap, Tampering};

/// Where a resource keeps facts that its API does not show.
pub(super) const UNSEEN: &str = "/unseen";
const UNLISTED_STATE: u8 = 87;

pub(super) trait Api: Send {
    const ENUMS: &'static Enums;
    /// JSON pointers to the map that holds the mark, the immutable id and the state.
    const MARKS: &'static str;
    const SERIAL: &'static str;
    const STATE: &'static str;

    fn route(request: &Request) -> Option<Route>;
    fn call(
        cloud: &mut Cloud,
        operation: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Reply;
    /// Lets a resource at rest act on its own. False if it has deleted itself.
    fn age(_resource: &mut Value, _now: Timestamp) -> bool {
        true
    }
    /// Notes a change made from outside the API.
    fn touch(_resource: &mut Value) {}
}

pub(super) struct ControlPlane<A>(Cloud, PhantomData<A>);

#[derive(Default)]
pub(super) struct Cloud {
    pub operations: Operations,
    /// When a create first named each service account.
    pub accounts: BTreeMap<String, Timestamp>,
    resources: BTreeMap<String, Resource>,
}

struct Resource {
    message: Value,
    /// When the change in progress ends, and what is left then.
    outcome: Option<(Timestamp, Option<Value>)>,
}

impl Cloud {
    pub fn get(&self, id: &str) -> Result<&Value, ApiError> {
        let resource = self.resources.get(id).map(|resource| &resource.message);
        resource.ok_or_else(|| Code::NotFound.because(format!("Not found: Cluster {id}")))
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.resources.keys().map(String::as_str)
    }

    pub fn change(&mut self, id: &str, during: Value, ends: Timestamp, after: Option<Value>) {
        let resource = Resource { message: during, outcome: Some((ends, after)) };
        self.resources.insert(id.to_owned(), resource);
    }
}

impl<A: Api> ControlPlane<A> {
    pub fn new() -> Self {
        Self(Cloud::default(), PhantomData)
    }

    fn settle(&mut self, now: Timestamp) {
        self.0.resources.retain(|_, resource| {
            match resource.outcome.take_if(|(ends, _)| *ends <= now) {
                Some((_, None)) => return false,
                Some((_, Some(after))) => resource.message = after,
                None => {}
            }
            resource.outcome.is_some() || A::age(&mut resource.message, now)
        });
    }
}

impl<A: Api> Service for ControlPlane<A> {
    fn route(&self, request: &Request) -> Option<Route> {
        A::route(request)
    }

    fn handle(&mut self, route: &Route, request: &Request, context: &mut Context<'_>) -> Response {
        self.settle(context.now);
        let mut reply = authenticate(request)
            .and_then(|()| A::call(&mut self.0, &route.operation, request, context));
        if let Ok(message) = &mut reply {
            put(message, UNSEEN, Value::Null);
            if context.mishap == Some(Mishap::UnknownStatus) && message.pointer(A::STATE).is_some()
            {
                put(message, A::STATE, UNLISTED_STATE.into());
            }
        }
        answer(request, A::ENUMS, reply)
    }

    fn refuse(&self, refusal: Refusal) -> Response {
        ApiError::from(refusal).response()
    }

    fn holdings(&mut self, now: Timestamp) -> Vec<Holding> {
        self.settle(now);
        let holdings = self.0.resources.iter().map(|(id, Resource { message, .. })| Holding {
            id: id.clone(),
            serial: text(at(message, A::SERIAL)).to_owned(),
            mark: at(message, A::MARKS)[MARK_KEY].as_str().map(str::to_owned),
            exists: true,
            has_final_backup: false,
            facts: message.clone(),
        });
        holdings.collect()
    }

    fn tamper(&mut self, id: &str, tampering: &Tampering, now: Timestamp) -> bool {
        self.settle(now);
        let (pointer, value) = match tampering {
            Tampering::Delete => return self.0.resources.remove(id).is_some(),
            Tampering::SetMark(mark) => (format!("{}/{MARK_KEY}", A::MARKS), mark.clone().into()),
            Tampering::Set(pointer, value) => (pointer.clone(), value.clone()),
        };
        let Some(Resource { message, outcome }) = self.0.resources.get_mut(id) else {
            return false;
        };
        for message in outcome.iter_mut().filter_map(|(_, after)| after.as_mut()).chain([message]) {
            put(message, &pointer, value.clone());
            A::touch(message);
        }
        true
    }
}
