//! What the zones hold, and the operations that change it.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::changes::{Call, Change};
use super::disks::{Disks, LABELS};
use super::error::{Error, require};
use super::{Place, body, features, instance, link};
use crate::Mishap;
use crate::google::projects::numbered;
use crate::google::wire::{put, query};
use crate::json::{items, text};
use crate::service::{Context, Request};

/// Everything is keyed by its path.
#[derive(Default)]
pub(super) struct Zones {
    pub instances: BTreeMap<String, Value>,
    pub disks: Disks,
    numbers: instance::Numbers,
    operations: HashMap<String, Value>,
    /// The operation for each request id.
    requests: HashMap<String, String>,
    /// By instance, which takes one change at a time.
    running: BTreeMap<String, Work>,
}

struct Work {
    operation: String,
    ends: Timestamp,
    change: Change,
    failure: Option<Error>,
    /// What a failure returns it to. `None` for an insert.
    status_before: Option<Value>,
}

impl Zones {
    pub fn instance(&self, path: &str) -> Result<&Value, Error> {
        self.instances.get(path).ok_or_else(|| Error::not_found(path))
    }

    pub fn operation(&self, path: &str) -> Result<Value, Error> {
        self.operations.get(path).cloned().ok_or_else(|| Error::not_found(path))
    }

    /// Takes a changing call on `path`, and returns its operation.
    pub fn start(
        &mut self,
        method: &str,
        place: &Place,
        path: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Result<Value, Error> {
        let request_id = query(request, "requestId");
        if let Some(id) = &request_id {
            let is_uuid = id.len() == 36 && id.chars().any(|digit| !"0-".contains(digit));
            require(is_uuid, "requestId must be a UUID other than zero.")?;
            if let Some(first) = self.requests.get(id) {
                return self.operation(first);
            }
        }
        let body = body(request)?;
        let (target, change) = match method {
            "insert" => self.insert(body, place, context)?,
            _ if path.contains("/disks/") => self.change_disk(method, path, &body)?,
            _ => {
                let call =
                    Call { method, request, body, place, instance: &self.idle(path)?.clone() };
                let change = call.change(&self.disks, &mut self.numbers)?;
                self.check_exclusive(path, &changed(call.instance.clone(), &change))?;
                (path.to_owned(), change)
            }
        };

        let name = format!("operation-{}", self.operations.len() + 1);
        let operation = numbered(&format!("{}/operations/{name}", place.path()));
        let mut reply = json!({
            "kind": "compute#operation", "name": name, "operationType": method, "status": "RUNNING",
            "zone": link(&place.path()), "targetLink": link(&target), "selfLink": link(&operation),
        });
        self.operations.insert(operation.clone(), reply.clone());
        self.requests.extend(request_id.map(|id| (id, operation.clone())));

        let failure = (context.mishap == Some(Mishap::FailsLater)).then(Error::zone_is_full);
        let status = self.instances.get_mut(&target).map(|instance| &mut instance["status"]);
        let status_before = status.as_deref().cloned().filter(|_| method != "insert");
        if let (Some(status), Some(meanwhile)) = (status, change.status_meanwhile) {
            *status = meanwhile.into();
        }
        let ends = context.finish_after(change.seconds);
        self.running.insert(target, Work { operation, ends, change, failure, status_before });
        reply["status"] = "PENDING".into();
        Ok(reply)
    }

    pub fn advance(&mut self, now: Timestamp) {
        let ended: Vec<_> = self.running.extract_if(.., |_, work| work.ends <= now).collect();
        for (target, work) in ended {
            let outcome = self.finish(&target, &work);
            self.conclude(&work, outcome);
        }
    }

    pub fn remove(&mut self, path: &str) {
        if let Some(instance) = self.instances.remove(path) {
            self.disks.delete_with(&instance);
        }
        if let Some(work) = self.running.remove(path) {
            self.conclude(
                &work,
                Err(Error::new(404, "resourceNotFound", "The instance was deleted.")),
            );
        }
    }

    fn conclude(&mut self, work: &Work, outcome: Result<(), Error>) {
        let Some(operation) = self.operations.get_mut(&work.operation) else { return };
        operation["status"] = "DONE".into();
        if let Err(error) = outcome {
            error.record_in(operation);
        }
    }

    fn finish(&mut self, target: &str, work: &Work) -> Result<(), Error> {
        let instance = self.instance(target)?.clone();
        let condition = work.change.condition.as_ref();
        let overtaken = condition
            .is_some_and(|(covered, was)| instance::fingerprint(&instance, covered) != *was);
        let failure = work.failure.clone().or_else(|| overtaken.then(Error::stale_fingerprint));
        let after = match (&failure, &work.status_before) {
            (None, _) => changed(instance, &work.change),
            (Some(_), Some(status)) => changed(instance, &Change::put("/status", status.clone())),
            (Some(_), None) => Value::Null,
        };
        if after.is_null() {
            self.remove(target);
        } else {
            self.disks.register(&after);
            self.instances.insert(target.to_owned(), after);
        }
        failure.map_or(Ok(()), Err)
    }

    fn idle(&self, path: &str) -> Result<&Value, Error> {
        if self.running.contains_key(path) {
            Err(Error::not_ready(path))
        } else {
            self.instance(path)
        }
    }

    fn insert(
        &mut self,
        body: Value,
        place: &Place,
        context: &mut Context<'_>,
    ) -> Result<(String, Change), Error> {
        let mut instance = instance::completed(body, place, &mut self.numbers)?;
        let name = text(&instance["name"]);
        let path = place.instance(name);
        if self.instances.keys().any(|known| numbered(known) == numbered(&path)) {
            return Err(Error::new(
                409,
                "alreadyExists",
                format!("The resource '{path}' already exists"),
            ));
        }
        let mut disks = Vec::new();
        for given in
            items(&instance["disks"]).iter().chain(&features::bundled_disk(&instance, place))
        {
            disks.push(self.disks.attachment(given.clone(), &disks, place, name)?);
        }
        require(!disks.is_empty(), "An instance needs a boot disk.")?;
        instance["disks"] = disks.into();
        instance["creationTimestamp"] = context.now.to_string().into();
        self.check_exclusive(&path, &instance)?;
        self.instances.insert(path.clone(), instance);
        Ok((path, Change::status("STAGING", "RUNNING", 25)))
    }

    /// Only a disk that is in use can change here, since its size and labels are kept with its instance.
    fn change_disk(
        &self,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<(String, Change), Error> {
        let source = link(path);
        let user = self.instances.iter().find_map(|(target, instance)| {
            Some((
                target,
                items(&instance["disks"]).iter().position(|disk| disk["source"] == source)?,
            ))
        });
        let (target, index) = user.ok_or_else(|| Error::not_found(path))?;
        if method == "setLabels" {
            self.idle(target)?;
            instance::check_labels(&body["labels"])?;
            if body["labelFingerprint"] != self.disks.shown(path)?["labelFingerprint"] {
                return Err(Error::stale_fingerprint());
            }
            let change = Change::put(format!("/disks/{index}{LABELS}"), body["labels"].clone());
            return Ok((target.clone(), change));
        }
        let size = |value: &Value| text(value).parse::<u64>().unwrap_or_default();
        let before = size(&self.idle(target)?["disks"][index]["diskSizeGb"]);
        require(size(&body["sizeGb"]) > before, "The new size must be larger than the disk's.")?;
        Ok((
            target.clone(),
            Change::put(format!("/disks/{index}/diskSizeGb"), body["sizeGb"].clone()),
        ))
    }

    /// Addresses and writable disks have one user.
    fn check_exclusive(&self, path: &str, instance: &Value) -> Result<(), Error> {
        let in_use = |what: &str| {
            Err(Error::new(
                400,
                "resourceInUseByAnotherResource",
                format!("'{what}' is already being used."),
            ))
        };
        for (_, other) in self.instances.iter().filter(|(other, _)| *other != path) {
            if let Some((address, _)) = instance::addresses(instance)
                .find(|one| instance::addresses(other).any(|theirs| theirs == *one))
            {
                return in_use(address);
            }
            for disk in items(&instance["disks"]).iter().filter(|disk| disk["source"].is_string()) {
                let clashes = |theirs: &Value| {
                    theirs["source"] == disk["source"]
                        && [theirs, disk].iter().any(|side| side["mode"] == "READ_WRITE")
                };
                if items(&other["disks"]).iter().any(clashes) {
                    return in_use(text(&disk["source"]));
                }
            }
        }
        Ok(())
    }
}

fn changed(mut instance: Value, change: &Change) -> Value {
    for (pointer, value) in &change.puts {
        put(&mut instance, pointer, value.clone());
    }
    instance
}
