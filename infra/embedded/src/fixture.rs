//! For tests of a kind: one logical id in one stack, on the real engine, against the simulator.
#![expect(clippy::expect_used, reason = "a broken fixture should stop its test")]

use std::time::Duration;

use jiff::Timestamp;
use longhaul_engine::{Action, Difference, Kind, Kinds, Mark, Path};
use longhaul_protocol::cloudformation::{RequestType, StackResponse, Status};
use longhaul_protocol::eventbridge::OutboundEvent;
use longhaul_protocol::properties::{Block, Shape};
use longhaul_sim::{Call, Holding, Pace, Server, Simulator};
use serde_json::{Value, json};

use crate::{StackResource, VirtualClock, World, event};

const DRIFT_INTERVAL: Duration = Duration::from_hours(6);

pub struct Fixture {
    pub world: World,
    pub simulator: Simulator,
    pub kind: Kind,
    /// Change it to speak as another stack.
    pub resource: StackResource,
    /// The id and properties that the stack holds.
    pub id: String,
    pub properties: Value,
    /// When the last create or update was sent, and the id and properties before it.
    last_change: (Timestamp, String, Value),
    requests: u32,
    _server: Server,
}

impl Fixture {
    /// `kind` is given the simulator's URL. Work takes as long as in the real cloud.
    pub async fn start(kind: impl FnOnce(&str) -> Kind) -> Self {
        Self::at_pace(Pace::REAL, kind).await
    }

    /// A faster pace means fewer polls, and so a quicker test.
    pub async fn at_pace(pace: Pace, kind: impl FnOnce(&str) -> Kind) -> Self {
        let clock = VirtualClock::default();
        let simulator = clock.simulator(pace);
        let server = Server::start(simulator.clone()).await.expect("a loopback port");
        let kind = kind(&server.url());
        Self {
            world: World::with(Kinds(vec![kind.clone()]), clock, Some(DRIFT_INTERVAL), |ports| {
                ports
            }),
            resource: StackResource::new("shop", "Subject", kind.profile().type_name),
            id: String::new(),
            properties: Value::Null,
            last_change: Default::default(),
            requests: 0,
            _server: server,
            simulator,
            kind,
        }
    }

    pub async fn create(&mut self, properties: Value) -> StackResponse {
        self.last_change = (self.world.now(), String::new(), Value::Null);
        let response = self.send(RequestType::Create, None, &properties, None).await;
        (self.id, self.properties) = (response.physical_resource_id.clone(), properties);
        response
    }

    /// After SUCCESS the stack holds the new properties and id. No Delete follows a replacement.
    pub async fn update(&mut self, properties: Value) -> StackResponse {
        let (id, old) = (self.id.clone(), self.properties.clone());
        self.last_change = (self.world.now(), id.clone(), old.clone());
        let response = self.send(RequestType::Update, Some(&id), &properties, Some(&old)).await;
        if response.status == Status::Success {
            (self.id, self.properties) = (response.physical_resource_id.clone(), properties);
        }
        response
    }

    /// Updates with a JSON merge patch of the current properties, in which null removes one.
    pub async fn patch(&mut self, patch: Value) -> StackResponse {
        self.update(merged(&self.properties, &patch)).await
    }

    /// What CloudFormation sends after the update to `failed` has failed.
    pub async fn roll_back(&mut self, failed: Value) -> StackResponse {
        let (id, properties) = (self.id.clone(), self.properties.clone());
        let request = self.request(RequestType::Update, Some(&id), &properties, Some(&failed));
        self.send_in_rollback(request).await
    }

    /// What it sends when another resource fails after the last create or update has succeeded: an
    /// Update back to the old properties, or a Delete of what was made.
    pub async fn roll_back_success(&mut self) -> StackResponse {
        let (_, old_id, old) = self.last_change.clone();
        let id = std::mem::replace(&mut self.id, old_id);
        let undone = std::mem::replace(&mut self.properties, old);
        if id == self.id {
            return self.roll_back(undone).await;
        }
        let request = self.request(RequestType::Delete, Some(&id), &undone, None);
        self.send_in_rollback(request).await
    }

    /// Only here is there a stack to ask, so every other request counts as forward.
    async fn send_in_rollback(&mut self, request: Value) -> StackResponse {
        let (stacks, stack_id) = (&self.world.stacks, &self.resource.stack_id);
        stacks.enter(stack_id, self.last_change.0, "UPDATE_IN_PROGRESS");
        stacks.enter(stack_id, self.world.now(), "UPDATE_ROLLBACK_IN_PROGRESS");
        let response = self.world.request(request).await.expect("a response");
        stacks.remove(stack_id);
        response
    }

    pub async fn delete(&mut self) -> StackResponse {
        self.delete_id(&self.id.clone()).await
    }

    pub async fn delete_id(&mut self, id: &str) -> StackResponse {
        self.send(RequestType::Delete, Some(id), &self.properties.clone(), None).await
    }

    /// Sends the action as an event, and returns its outcome.
    pub async fn act(&mut self, action: Action) -> OutboundEvent {
        let detail = json!({ "PhysicalResourceId": self.id, "Action": action });
        self.event("Longhaul Action", &detail).await.into_iter().next().expect("an outcome")
    }

    /// Sends an event, runs until all work has ended, and returns the events that came out.
    pub async fn event(&mut self, detail_type: &str, detail: &Value) -> Vec<OutboundEvent> {
        self.world.recorder.take_events();
        let payload = event(detail_type, &self.next_request_id(), self.world.now(), detail);
        self.world.engine.intake(payload).await.expect("intake to take the event");
        self.settle().await;
        self.world.recorder.take_events()
    }

    /// Waits for the next drift check, and returns what it found.
    pub async fn drift(&mut self) -> Vec<Difference> {
        self.world.run_for(DRIFT_INTERVAL.mul_f64(1.2)).await.expect("the world to run");
        let resources = self.world.inventory().resources().await.expect("a readable table");
        resources.into_iter().flat_map(|resource| resource.drift).collect()
    }

    /// Runs until the work that goes on after a verdict has ended too.
    pub async fn settle(&mut self) {
        self.world.settle().await.expect("the world to run");
    }

    /// The changing calls that the cloud has had since this was last asked.
    pub fn changes(&self) -> Vec<Call> {
        self.simulator.take_calls().into_iter().filter(|call| call.changing).collect()
    }

    /// The same, by name only.
    pub fn change_names(&self) -> Vec<String> {
        self.changes().into_iter().map(|call| call.operation).collect()
    }

    pub fn holding(&self) -> Option<Holding> {
        self.simulator.holding(&self.id)
    }

    pub fn mark(&self) -> Mark {
        self.resource.owner().mark(World::DEPLOYMENT)
    }

    /// The next request, for a test to alter or to send by itself.
    pub fn request(
        &mut self,
        request_type: RequestType,
        id: Option<&str>,
        properties: &Value,
        old: Option<&Value>,
    ) -> Value {
        let request_id = self.next_request_id();
        self.resource.request(request_type, &request_id, self.world.now(), id, (properties, old))
    }

    async fn send(
        &mut self,
        request_type: RequestType,
        id: Option<&str>,
        properties: &Value,
        old: Option<&Value>,
    ) -> StackResponse {
        let request = self.request(request_type, id, properties, old);
        self.world.request(request).await.expect("a response")
    }

    fn next_request_id(&mut self) -> String {
        self.requests += 1;
        format!("request-{}", self.requests)
    }
}

/// Applies a JSON merge patch.
pub fn merged(base: &Value, patch: &Value) -> Value {
    let Value::Object(patch) = patch else { return patch.clone() };
    let mut result = base.as_object().cloned().unwrap_or_default();
    for (name, value) in patch {
        match value {
            Value::Null => drop(result.shift_remove(name)),
            _ => drop(result.insert(name.clone(), merged(&base[name], value))),
        }
    }
    result.into()
}

/// The properties for which a kind does not say how they change, and rules that name no property.
pub fn fields_without_a_rule(kind: &Kind) -> Vec<String> {
    fn walk(block: &Block, path: &Path, places: &mut Vec<(Path, bool)>) {
        for property in &block.properties {
            let path = path.join(&property.name);
            if let Some(inner) = property.shape.inner_block() {
                walk(inner, &path, places);
            }
            places.push((path, !matches!(property.shape, Shape::Block(_))));
        }
    }
    let mut places = Vec::new();
    walk(&kind.schema().root, &Path::default(), &mut places);
    let uncovered = places
        .iter()
        .filter(|(path, is_leaf)| *is_leaf && kind.field(path).is_none())
        .map(|(path, _)| path);
    let ruled = kind.groups().iter().flat_map(|group| &group.fields).map(|field| &field.path);
    let stray = ruled.filter(|path| !places.iter().any(|(place, _)| place == *path));
    uncovered.chain(stray).map(ToString::to_string).collect()
}
