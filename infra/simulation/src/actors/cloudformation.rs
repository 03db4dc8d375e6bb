//! Carries a stack's requests to intake and the answers back, showing both to the oracle.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_embedded::response_url;
use longhaul_protocol::cloudformation::{
    MAX_SERVICE_TIMEOUT, RequestType, StackHistory, StackLayout,
};
use longhaul_stack::{Provider, Reply, StackEvent};
use serde_json::{Map, Value, json};

use super::Stage;
use super::design::{KEY_TYPE, SIBLING_TYPE};
use crate::gate::Gate;
use crate::model::{Prediction, Request, Wanted};
use crate::oracle::Asked;

pub(super) struct Courier<'s, 'a> {
    pub stage: &'s mut Stage<'a>,
    /// How long Lambda holds the next request.
    pub hold_back: Duration,
    /// Whether a request may be delivered twice, or be cancelled by an operator.
    pub repeats: bool,
    /// Without predictions, only the protocol and the deadlines are checked for each request.
    predicts: bool,
    /// The logical id and the oracle's number of each request that the stack is waiting on.
    awaited: Vec<(String, usize)>,
    siblings_replies: VecDeque<Reply>,
}

impl<'s, 'a> Courier<'s, 'a> {
    pub fn new(stage: &'s mut Stage<'a>) -> Self {
        let (awaited, siblings_replies) = Default::default();
        Self {
            stage,
            hold_back: Duration::ZERO,
            repeats: true,
            predicts: true,
            awaited,
            siblings_replies,
        }
    }

    pub fn without_predictions(stage: &'s mut Stage<'a>) -> Self {
        Self { predicts: false, ..Self::new(stage) }
    }

    fn answer_as_sibling(&mut self, request: &Value) {
        let mut response = request.clone();
        let status = if request["RequestType"] == "Delete" { "SUCCESS" } else { "FAILED" };
        response["Status"] = json!(status);
        response["Reason"] = json!("a sibling never comes up");
        response["PhysicalResourceId"] =
            json!(request["PhysicalResourceId"].as_str().unwrap_or("sibling"));
        let request_id = text(&request["RequestId"]);
        self.siblings_replies.push_back(Reply { request_id, body: response.to_string() });
    }

    /// Has the model predict what the request leads to.
    fn announce(&mut self, payload: &Value, held_back: Duration) -> usize {
        let (gate, sampler) = (self.stage.scheduler.gate, &self.stage.sampler);
        let properties = &payload["ResourceProperties"];
        let verb = match payload["RequestType"].as_str() {
            Some("Create") => RequestType::Create,
            Some("Update") => RequestType::Update,
            _ => RequestType::Delete,
        };
        let wanted = Arc::new(Wanted::read(sampler, properties));
        let namesake = wanted.id.as_ref().and_then(|id| gate.simulator.holding(id));
        let timeout = properties["ServiceTimeout"].as_str().and_then(|text| text.parse().ok());
        let state = &mut *gate.state();
        let model = &mut state.oracle.model;
        let logical_id = text(&payload["LogicalResourceId"]);
        let physical_id = payload["PhysicalResourceId"].as_str().map(str::to_owned);
        let mark = model.stack.mark_of(&logical_id);
        let request = Arc::new(Request { verb, mark, logical_id, physical_id, wanted });
        let prediction = if self.predicts {
            model.predict(sampler, &request, namesake.as_ref())
        } else {
            Prediction::Withdrawal { may_refuse: false }
        };
        state.oracle.asked(Asked {
            request,
            prediction,
            stack_id: text(&payload["StackId"]),
            request_id: text(&payload["RequestId"]),
            url: text(&payload["ResponseURL"]),
            signed_at: gate.now(),
            timeout: timeout.map_or(MAX_SERVICE_TIMEOUT, Duration::from_secs),
            held_back,
            backlog: state.rates.backlog,
            answers: Vec::new(),
            was_failed_by_intake: false,
            excuse: None,
            cancel: None,
        })
    }
}

impl Provider for Courier<'_, '_> {
    fn serves(&self, resource_type: &str) -> bool {
        resource_type != KEY_TYPE
    }

    fn now(&self) -> Timestamp {
        self.stage.scheduler.gate.now()
    }

    async fn send(&mut self, request: Map<String, Value>) {
        let mut payload = Value::from(request);
        if payload["ResourceType"] == SIBLING_TYPE {
            return self.answer_as_sibling(&payload);
        }
        payload["ResponseURL"] = response_url(&text(&payload["RequestId"]), self.now()).into();
        let delay = std::mem::take(&mut self.hold_back);
        let number = self.announce(&payload, delay);
        self.awaited.push((text(&payload["LogicalResourceId"]), number));
        // Under a short timeout it could stop work that goes on after the verdict instead.
        let has_full_hour = payload["ResourceProperties"]["ServiceTimeout"].is_null();
        if self.repeats && has_full_hour && self.stage.one_in(25) {
            self.stage.cancel_soon(number, &payload);
        }
        if self.repeats && self.stage.one_in(6) {
            let again = delay + self.stage.up_to(400);
            self.stage.scheduler.deliver(payload.clone(), again);
        }
        self.stage.scheduler.deliver(payload, delay);
    }

    async fn receive(&mut self, deadline: Timestamp) -> Option<Reply> {
        if let Some(reply) = self.siblings_replies.pop_front() {
            return Some(reply);
        }
        let (gate, awaited) = (self.stage.scheduler.gate, &self.awaited);
        let answered = |gate: &Gate| {
            let oracle = &gate.state().oracle;
            awaited.iter().position(|(_, number)| !oracle.request(*number).answers.is_empty())
        };
        self.stage.scheduler.run_until(deadline, |gate| answered(gate).is_some()).await;
        let (_, number) = self.awaited.remove(answered(gate)?);
        let look = match self.stage.oracle(|oracle| oracle.id_to_look_at(number)) {
            Some(id) => self.stage.look(&id).await,
            None => None,
        };
        self.stage.oracle(|oracle| {
            if self.predicts {
                oracle.judge(number, look, &gate.simulator);
            }
            let asked = oracle.request(number);
            Some(Reply {
                request_id: asked.request_id.clone(),
                body: asked.answers.first()?.body.clone(),
            })
        })
    }

    fn report(&mut self, event: StackEvent) {
        let StackEvent { logical_id, physical_id, status, .. } = &event;
        if status.ends_with("_FAILED") {
            self.awaited.retain(|(awaited, _)| awaited != logical_id);
        }
        let (gate, key) = (self.stage.scheduler.gate, &self.stage.sampler.samples.stack_key);
        self.stage.oracle(|oracle| {
            if event.is_of_stack || !status.ends_with("IN_PROGRESS") {
                oracle.tell(Some(gate.now()), || format!("STACK {logical_id} {status}"));
            }
            match (status.as_str(), key) {
                ("DELETE_SKIPPED", _) => oracle.model.delete_was_skipped(logical_id, physical_id),
                ("DELETE_COMPLETE", Some(key)) if event.resource_type == KEY_TYPE => {
                    oracle.key_is_deleted(key, &gate.simulator);
                }
                _ => {}
            }
        });
    }

    fn publish(&mut self, stack_id: &str, history: StackHistory, layout: StackLayout) {
        let gate = self.stage.scheduler.gate;
        let state = &mut *gate.state();
        state.oracle.model.stack_shows(stack_id, &history, &layout);
        state.stacks.entry(stack_id.to_owned()).or_default().push((gate.now(), history, layout));
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
