//! A stack whose resource outlasts its timeout, behind a chain of waits.

use std::time::Duration;

use longhaul_embedded::merged;
use longhaul_engine::Wait;
use longhaul_sim::Mishap;
use longhaul_stack::{Ending, Environment, Inputs, Options, Stack, Template};
use serde_json::{Value, json};

use super::Stage;
use super::cloudformation::Courier;
use super::design::node;
use crate::oracle::Chain;

const TIMEOUT: Duration = Duration::from_mins(12);
/// Each request holds the stack until its verdict is due.
const HELD_BY_EACH: Duration = Duration::from_mins(9);
/// For the calls that follow the slow one, and for faults.
const SLACK: Duration = Duration::from_mins(20);
const DELETE_TRIES: usize = 6;

impl Stage<'_> {
    pub async fn wait_history(&mut self) {
        self.oracle(|oracle| oracle.tally.cover("a chain of waits"));
        let samples = self.sampler.samples.clone();
        let waits = self.random.u32(1..=4);
        let created = merged(&samples.plain(), &json!({ "OnDeadline": "Continue" }));
        let updated = merged(&created, &samples.plain_update);
        let mut stack = Stack::new(Courier::without_predictions(self), Environment::default());
        for properties in [created, updated] {
            let stage = &mut stack.provider().stage;
            let (gate, takes) = (stage.scheduler.gate, stage.up_to(25 * 60));
            let attribute = stage.sampler.kind.profile().outputs[0].0;
            gate.state().ordained = Some(Mishap::Takes(takes));
            let (began, first_request) =
                (gate.now(), stage.oracle(|oracle| oracle.requests_so_far()));
            let template = template(&samples.resource_type, &properties, waits, attribute);
            let ending = match stack.status() {
                "" => stack.create(&template, Options::default()).await,
                _ => stack.update(&template, Options::default()).await,
            };
            gate.state().ordained = None;
            let id = stack.resources().get("Main").map(|main| main.physical_id.clone());
            let stage = &stack.provider().stage;
            let seen = stage.sampler.kind.describe(&id.unwrap_or_default()).await.ok().flatten();
            let is_long_enough = HELD_BY_EACH * (waits + 1) >= takes + SLACK;
            let chain = Chain { began, first_request, is_long_enough, properties, seen };
            stage.oracle(|oracle| oracle.judge_chain(&chain, ending == Ending::Complete));
            if ending != Ending::Complete || stack.provider().stage.random.bool() {
                break;
            }
        }
        for _ in 0..DELETE_TRIES {
            if stack.delete().await == Ending::Complete {
                return;
            }
            stack.provider().stage.scheduler.settle().await;
        }
        // A stack in DELETE_FAILED still has its resource.
        stack.provider().stage.oracle(|oracle| oracle.model.delete_was_skipped("Main", ""));
    }
}

/// Its output fails the stack unless the last wait has the resource's attributes.
fn template(resource_type: &str, properties: &Value, waits: u32, attribute: &str) -> Template {
    let service = json!({ "ServiceToken": "token", "ServiceTimeout": TIMEOUT.as_secs() });
    let mut resources =
        json!({ "Main": { "Type": resource_type, "Properties": merged(properties, &service) } });
    let mut last = "Main".to_owned();
    for number in 1..=waits {
        let awaited = json!({ "Resource": { "Ref": "Main" }, "OperationId": { "Fn::GetAtt": [last, "OperationId"] } });
        last = format!("Wait{number}");
        resources[&last] = json!({ "Type": Wait::TYPE, "Properties": merged(&awaited, &service) });
    }
    let outputs = json!({ "Ready": { "Value": { "Fn::GetAtt": [last, attribute] } } });
    Template::read(node(json!({ "Resources": resources, "Outputs": outputs })), &Inputs::default())
        .0
}
