//! The embedded engine behind a stack's service token, with everything it does written down.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use longhaul_embedded::World;
use longhaul_engine::journal::Happening;
use longhaul_engine::{Kinds, Outputs};
use longhaul_protocol::cloudformation::{StackHistory, StackLayout};
use longhaul_sim::Simulator;
use longhaul_stack::{Node, Provider, Reply, StackEvent};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::adoption::Adoptions;
use super::must_allow::MustAllow;
use super::timeline::{Timeline, What};
use crate::mask::Mask;
use crate::source::{Event, PLACEHOLDER_PASSWORD, fill_placeholders};

/// The embedded responder keeps what is sent here, and connects to nothing.
const RESPONSE_URL: &str = "http://127.0.0.1/responses/";
/// An operation that cannot end would be polled for three virtual days, which takes real minutes.
const STEPS_FOR_A_REQUEST: usize = 3000;

pub struct Stage {
    pub timeline: Timeline,
    pub mask: Mask,
    pub must_allow: MustAllow,
    world: World,
    kinds: Kinds,
    simulator: Option<Simulator>,
    adoptions: Adoptions,
    started_at: Timestamp,
    replies: VecDeque<Reply>,
    /// By physical id: the work on it that Longhaul last gave up.
    abandoned: BTreeMap<String, String>,
    requests: usize,
    serial: u32,
}

impl Stage {
    pub fn new(
        world: World,
        kinds: Kinds,
        simulator: Option<Simulator>,
        mask: Mask,
        serial: u32,
    ) -> Self {
        world.secrets.stand_in(PLACEHOLDER_PASSWORD);
        Self {
            timeline: Timeline::default(),
            must_allow: MustAllow::default(),
            adoptions: Adoptions::default(),
            started_at: world.now(),
            replies: VecDeque::new(),
            abandoned: BTreeMap::new(),
            requests: 0,
            serial,
            mask,
            world,
            kinds,
            simulator,
        }
    }

    pub fn seconds(&self) -> u64 {
        self.now().duration_since(self.started_at).unsigned_abs().as_secs()
    }

    /// Runs an event's operation to its end, and gives the attributes in its outcome event.
    pub async fn deliver(&mut self, event: &Event) -> Outputs {
        self.world.recorder.take_events();
        match event {
            Event::Bus(event) => {
                self.must_allow.add_event();
                self.intake(
                    event.payload(&format!("{}-{}", self.serial, self.requests), self.now()),
                )
                .await
            }
            Event::Request(request) => self.send(request.to_json_map()).await,
        }
        self.finish_work().await;
        let outcome = self.world.recorder.take_events().pop();
        outcome
            .and_then(|outcome| Outputs::deserialize(outcome.detail.get("Outputs")?).ok())
            .unwrap_or_default()
    }

    /// Rollbacks and clean-ups go on after their verdict.
    pub async fn finish_work(&mut self) {
        for _ in 0..=STEPS_FOR_A_REQUEST * self.requests {
            match self.world.queues.next_visible_at() {
                Some(next) if self.tick(next).await => {}
                _ => return,
            }
        }
        self.timeline.add(self.seconds(), String::new(), What::Unfinished);
    }

    /// Names a resource that is still there after Longhaul gave up work on it, such as its clean-up.
    pub async fn left_behind(&self) -> Option<String> {
        let tracked = self.world.inventory().resources().await.ok()?;
        tracked.iter().map(|resource| &resource.physical_id).find_map(|id| {
            let reason = self.abandoned.get(id)?;
            Some(self.mask.show(&format!("{id} is left running: {reason}")))
        })
    }

    async fn intake(&mut self, payload: Value) {
        self.requests += 1;
        if let Some(simulator) = &self.simulator {
            let now = self.now();
            let prepared = self.adoptions.prepare(&payload, &self.kinds, simulator, now).await;
            self.record(prepared.err());
        }
        let result = self.world.engine.intake(payload).await;
        self.record(result.err().map(|error| error.to_string()));
    }

    /// False if nothing is due by `until`.
    async fn tick(&mut self, until: Timestamp) -> bool {
        let result = self.world.tick(until).await;
        let ran = matches!(result, Ok(true));
        self.record(result.err().map(|error| error.to_string()));
        ran
    }

    fn record(&mut self, error: Option<String>) {
        let calls = self.simulator.iter().flat_map(Simulator::take_calls);
        let mut api = calls.filter(|call| call.changing).map(|call| call.operation).collect();
        let seconds = self.seconds();
        for entry in self.world.recorder.take_entries() {
            // A stale message belongs to no resource, and dropping it changes nothing.
            if entry.subject.name.is_empty() && matches!(entry.happening, Happening::Ignored { .. })
            {
                continue;
            }
            if let Happening::Allowed { uses } = &entry.happening {
                self.must_allow.add(uses, &self.mask);
                continue;
            }
            if let Happening::Abandoned { reason } = &entry.happening {
                self.abandoned.insert(entry.subject.physical_id.clone(), reason.clone());
            }
            let what = What::of_engine(entry.happening, &mut api, &self.mask);
            self.timeline.add(seconds, self.mask.show(&entry.subject.name), what);
        }
        if let Some(error) = error {
            self.timeline.add(
                seconds,
                String::new(),
                What::Trouble { error: self.mask.show(&error) },
            );
        }
        let responses = self.world.recorder.take_responses().into_iter();
        self.replies.extend(
            responses.map(|(url, body)| Reply { request_id: url.replace(RESPONSE_URL, ""), body }),
        );
    }
}

impl Provider for Stage {
    fn serves(&self, resource_type: &str) -> bool {
        self.kinds.get(resource_type).is_some() || longhaul_engine::Wait::is_type(resource_type)
    }

    fn properties(&mut self, resource_type: &str, evaluated: &Node) -> Map<String, Value> {
        self.mask.add_no_echo(evaluated);
        match self.kinds.get(resource_type) {
            Some(kind) => fill_placeholders(kind, evaluated).properties,
            None => evaluated.to_json_map(),
        }
    }

    fn now(&self) -> Timestamp {
        self.world.now()
    }

    async fn send(&mut self, mut request: Map<String, Value>) {
        let request_id = request.get("RequestId").and_then(Value::as_str).unwrap_or_default();
        request.insert("ResponseURL".into(), format!("{RESPONSE_URL}{request_id}").into());
        self.intake(request.into()).await;
    }

    async fn receive(&mut self, deadline: Timestamp) -> Option<Reply> {
        while self.replies.is_empty() && self.tick(deadline).await {}
        if self.replies.is_empty() {
            self.world.clock.advance_to(deadline);
        }
        self.replies.pop_front()
    }

    fn publish(&mut self, stack_id: &str, history: StackHistory, layout: StackLayout) {
        self.world.stacks.put(stack_id, history, layout);
    }

    fn report(&mut self, event: StackEvent) {
        let placeholder = !event.is_of_stack && !self.serves(&event.resource_type);
        if !(placeholder && event.status.ends_with("IN_PROGRESS")) {
            let what = What::of_stack(&event, placeholder, &self.mask);
            self.timeline.add(self.seconds(), event.logical_id, what);
        }
    }
}
