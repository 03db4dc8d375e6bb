use std::collections::BTreeMap;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::document;
use super::operation::Operation;
use super::reply::{Error, field, header, reply};
use super::spelling::{Names, respelt};
use crate::service::{Context, MARK_KEY, Refusal, Request, Response, Route, Service, uuid};
use crate::{Holding, Mishap, Tampering};

const PUT_SECONDS: u64 = 8;
const DELETE_SECONDS: u64 = 10;
const RESERVATION: Duration = Duration::from_secs(180);
const SUBNET_UPDATE: Duration = Duration::from_mins(1);

/// `Microsoft.Network/networkInterfaces`. Ids are keys in lower case, as Azure ignores theirs.
#[derive(Default)]
pub(crate) struct Interfaces {
    interfaces: BTreeMap<String, Interface>,
    operations: BTreeMap<String, Operation>,
    subnets_busy_until: BTreeMap<String, Timestamp>,
    names: Names,
}

struct Interface {
    document: Value,
    version: u64,
    running: Option<Operation>,
    reserved_until: Option<Timestamp>,
}

#[derive(Clone, Copy)]
enum Call {
    Get,
    Put,
    Patch,
    Delete,
    OperationStatus,
    OperationResult,
}

impl Service for Interfaces {
    fn route(&self, request: &Request) -> Option<Route> {
        let (operation, changing) = match Call::of(request)? {
            Call::Get => ("NetworkInterfaces_Get", false),
            Call::Put => ("NetworkInterfaces_CreateOrUpdate", true),
            Call::Patch => ("NetworkInterfaces_UpdateTags", true),
            Call::Delete => ("NetworkInterfaces_Delete", true),
            Call::OperationStatus | Call::OperationResult => ("NetworkOperations_Get", false),
        };
        Some(Route { operation: operation.to_owned(), changing })
    }

    fn handle(&mut self, _: &Route, request: &Request, context: &mut Context<'_>) -> Response {
        self.settle(context.now);
        self.answer(request, context).unwrap_or_else(Error::into_response)
    }

    fn refuse(&self, refusal: Refusal) -> Response {
        Error::from(refusal).into_response()
    }

    fn holdings(&mut self, now: Timestamp) -> Vec<Holding> {
        self.settle(now);
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let holding = |Interface { document, .. }: &Interface| Holding {
            id: text(&document["id"]).unwrap_or_default(),
            serial: text(&document["properties"]["resourceGuid"]).unwrap_or_default(),
            mark: text(&document["tags"][MARK_KEY]),
            exists: true,
            has_final_backup: false,
            facts: document.clone(),
        };
        self.interfaces.values().map(holding).collect()
    }

    fn tamper(&mut self, id: &str, tampering: &Tampering, now: Timestamp) -> bool {
        self.settle(now);
        let key = id.to_lowercase();
        if key.starts_with("/subscriptions/") && key.contains("/subnets/") {
            self.subnets_busy_until.insert(key, now + SUBNET_UPDATE);
            return true;
        }
        let Some(interface) = self.interfaces.get_mut(&key) else { return false };
        match tampering {
            Tampering::Delete => drop(self.interfaces.remove(&key)),
            Tampering::SetMark(mark) => interface.set(&format!("/tags/{MARK_KEY}"), &json!(mark)),
            Tampering::Set(pointer, value) => {
                if pointer == "/properties/virtualMachine" && value.is_null() {
                    interface.reserved_until = Some(now + RESERVATION);
                }
                interface.set(pointer, value);
            }
        }
        true
    }
}

impl Interfaces {
    fn answer(&mut self, request: &Request, context: &mut Context<'_>) -> Result<Response, Error> {
        if header(request, "authorization").is_none_or(|value| !value.starts_with("Bearer ")) {
            return Err(Error::new(401, "AuthenticationFailed", "There is no bearer token."));
        }
        if field(request.uri().query().unwrap_or_default().as_bytes(), "api-version").is_none() {
            return Err(Error::invalid("MissingApiVersionParameter", "There is no api-version."));
        }
        let id = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        let key = id.to_lowercase();
        match Call::of(request).ok_or_else(|| not_found(&id))? {
            Call::Get => {
                let interface = self.interfaces.get(&key).ok_or_else(|| not_found(&id))?;
                let mut document = respelt(&interface.document);
                if context.mishap == Some(Mishap::UnknownStatus) {
                    document["properties"]["provisioningState"] = "Reticulating".into();
                }
                Ok(reply(200, &document))
            }
            Call::Put => self.put(&id, request, context),
            Call::Patch => {
                self.interfaces.get_mut(&key).ok_or_else(|| not_found(&id))?.patch(request)
            }
            Call::Delete => self.delete(&key, request, context),
            Call::OperationStatus => Ok(self.operation(&key)?.status(context)),
            Call::OperationResult => Ok(self.operation(&key)?.result(context.now)),
        }
    }

    fn put(
        &mut self,
        id: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Result<Response, Error> {
        let key = id.to_lowercase();
        let previous = self.interfaces.get(&key);
        match previous {
            Some(previous) => previous.admit(request)?,
            None if header(request, "if-match").is_some() => return Err(precondition_failed()),
            None => {}
        }
        let others = self.interfaces.iter().filter(|(other, _)| **other != key);
        let neighbours: Vec<&Value> = others.map(|(_, other)| &other.document).collect();
        let before = previous.map_or(&Value::Null, |previous| &previous.document);
        let mut document = document::build(id, &body(request)?, before, &neighbours)?;
        self.names.normalise(&mut document, before);
        self.check_subnets(&document, context.now)?;

        let status = if previous.is_some() { 200 } else { 201 };
        if previous.is_none() {
            document["properties"]["resourceGuid"] = uuid(context.random).into();
        }
        let interface = self.interfaces.entry(key).or_insert(Interface {
            document: Value::Null,
            version: 0,
            running: None,
            reserved_until: None,
        });
        interface.document = document;
        let operation = interface.start("Updating", PUT_SECONDS, context);
        let accepted = reply(status, &respelt(&interface.document));
        let response = operation.announce(accepted, request, &interface.document);
        self.operations.insert(operation.id.clone(), operation);
        Ok(response)
    }

    fn delete(
        &mut self,
        key: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Result<Response, Error> {
        let Some(interface) = self.interfaces.get_mut(key) else {
            return Ok(reply(204, &Value::Null));
        };
        interface.admit(request)?;
        if !interface.document["properties"]["virtualMachine"].is_null() {
            return Err(Error::invalid("NicInUse", "The interface is used by another resource."));
        }
        if interface.reserved_until.is_some_and(|until| context.now < until) {
            let message = "The interface is reserved for 180 seconds for another machine.";
            return Err(Error::invalid("NicReservedForAnotherVm", message));
        }
        let operation = interface.start("Deleting", DELETE_SECONDS, context);
        let response = operation.announce(reply(202, &Value::Null), request, &interface.document);
        self.operations.insert(operation.id.clone(), operation);
        Ok(response)
    }

    fn operation(&self, path: &str) -> Result<&Operation, Error> {
        let operation = path.rsplit('/').next().and_then(|id| self.operations.get(id));
        operation.ok_or_else(|| Error::new(404, "NotFound", "There is no such operation."))
    }

    fn check_subnets(&self, interface: &Value, now: Timestamp) -> Result<(), Error> {
        let is_busy = |subnet: &&str| {
            self.subnets_busy_until.get(&subnet.to_lowercase()).is_some_and(|until| now < *until)
        };
        match document::configurations(interface).iter().map(document::subnet).find(is_busy) {
            Some(subnet) => Err(Error::new(429, "RetryableError", "A retryable error occurred.")
                .because("ReferencedResourceNotProvisioned", format!("{subnet} is updating."))),
            None => Ok(()),
        }
    }

    fn settle(&mut self, now: Timestamp) {
        self.interfaces.retain(|_, interface| {
            let Some(ended) = interface.running.take_if(|running| running.ends <= now) else {
                return true;
            };
            let was_deleting = interface.document["properties"]["provisioningState"] == "Deleting";
            interface.set_state(if ended.fails { "Failed" } else { "Succeeded" });
            ended.fails || !was_deleting
        });
    }
}

impl Interface {
    fn admit(&self, request: &Request) -> Result<(), Error> {
        let is_stale = |etag: &str| etag != "*" && self.document["etag"] != etag;
        if header(request, "if-none-match") == Some("*")
            || header(request, "if-match").is_some_and(is_stale)
        {
            return Err(precondition_failed());
        }
        if self.running.is_some() {
            return Err(Error::new(409, "AnotherOperationInProgress", "The resource is busy."));
        }
        Ok(())
    }

    /// The tags given replace all that were there.
    fn patch(&mut self, request: &Request) -> Result<Response, Error> {
        self.admit(request)?;
        let body = body(request)?;
        document::only(&body, &["tags"])?;
        document::check_tags(&body["tags"])?;
        self.set("/tags", &body["tags"]);
        Ok(reply(200, &respelt(&self.document)))
    }

    fn start(&mut self, state: &str, seconds: u64, context: &mut Context<'_>) -> Operation {
        self.set_state(state);
        self.running.insert(Operation::start(seconds, context)).clone()
    }

    fn set_state(&mut self, state: &str) {
        self.set("/properties/provisioningState", &state.into());
    }

    /// Sets the member at a JSON pointer, or with null removes it. Every change makes a new etag.
    fn set(&mut self, pointer: &str, value: &Value) {
        if pointer.starts_with("/tags/") && self.document["tags"].is_null() {
            self.document["tags"] = json!({});
        }
        let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(Value::Object(members)) = self.document.pointer_mut(parent) {
            match value {
                Value::Null => members.shift_remove(name),
                _ => members.insert(name.to_owned(), value.clone()),
            };
        }
        self.version += 1;
        let guid = self.document["properties"]["resourceGuid"].as_str().unwrap_or_default();
        self.document["etag"] = format!("W/\"{guid}-{}\"", self.version).into();
    }
}

impl Call {
    fn of(request: &Request) -> Option<Self> {
        let path = request.uri().path().strip_prefix("/subscriptions/")?.to_lowercase();
        let (scope, resource) = path.split_once("/providers/microsoft.network/")?;
        let in_group = matches!(scope.split('/').collect::<Vec<_>>()[..], [_, "resourcegroups", _]);
        match (request.method(), &resource.split('/').collect::<Vec<_>>()[..], in_group) {
            (&Method::GET, ["networkinterfaces", _], true) => Some(Self::Get),
            (&Method::PUT, ["networkinterfaces", _], true) => Some(Self::Put),
            (&Method::PATCH, ["networkinterfaces", _], true) => Some(Self::Patch),
            (&Method::DELETE, ["networkinterfaces", _], true) => Some(Self::Delete),
            (&Method::GET, ["locations", _, "operations", _], false) => Some(Self::OperationStatus),
            (&Method::GET, ["locations", _, "operationresults", _], false) => {
                Some(Self::OperationResult)
            }
            _ => None,
        }
    }
}

fn body(request: &Request) -> Result<Value, Error> {
    serde_json::from_slice(request.body())
        .map_err(|error| Error::invalid("InvalidRequestContent", error.to_string()))
}

fn not_found(id: &str) -> Error {
    Error::new(404, "ResourceNotFound", format!("The resource {id} was not found."))
}

fn precondition_failed() -> Error {
    Error::new(412, "PreconditionFailed", "Precondition failed.")
        .because("PreconditionFailedEtagMismatch", "The etag given is not the resource's.")
}
