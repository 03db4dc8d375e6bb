use std::time::Duration;

use longhaul_embedded::Fixture;
use longhaul_engine::Action;
use longhaul_protocol::cloudformation::RequestType;
use longhaul_protocol::eventbridge::{DetailType, OutboundEvent};
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use crate::{REDSHIFT, created, fails, fixture, succeeds, warehouse};

async fn apply(stack: &mut Fixture, version: u64, patch: Value) -> Vec<OutboundEvent> {
    let detail =
        json!({ "Key": "k", "Type": REDSHIFT, "Version": version, "Properties": warehouse(patch) });
    stack.event("Longhaul Apply", &detail).await
}

fn types(events: &[OutboundEvent]) -> Vec<DetailType> {
    events.iter().map(|event| event.detail_type).collect()
}

#[tokio::test]
async fn an_apply_makes_the_resource_so_whatever_has_become_of_it() {
    let mut stack = fixture(REDSHIFT).await;
    let outcome = apply(&mut stack, 1, json!({})).await.remove(0);
    assert_eq!(
        (&outcome.detail["Key"], &outcome.detail["PhysicalResourceId"]),
        (&json!("k"), &json!("sales"))
    );
    stack.simulator.tamper("sales", &Tampering::Set("/NumberOfNodes".into(), 4.into()));
    apply(&mut stack, 2, json!({})).await;
    stack.simulator.tamper("sales", &Tampering::Delete);
    apply(&mut stack, 3, json!({})).await;
    assert_eq!(stack.change_names(), ["CreateCluster", "ResizeCluster", "CreateCluster"]);
}

#[tokio::test]
async fn an_older_version_is_dropped_even_after_a_delete() {
    let mut stack = fixture(REDSHIFT).await;
    let deleted = stack.event("Longhaul Delete", &json!({ "Key": "k", "Version": 2 })).await;
    assert_eq!(types(&deleted), [DetailType::OperationSucceeded]);
    assert_eq!(apply(&mut stack, 1, json!({})).await, []);
    assert_eq!(stack.change_names(), [""; 0]);
}

#[tokio::test]
async fn an_event_cannot_apply_to_a_stacks_resource() {
    let mut stack = created(json!({})).await;
    assert_eq!(
        types(&apply(&mut stack, 1, json!({ "NumberOfNodes": 4 })).await),
        [DetailType::OperationFailed]
    );
    stack.event("Longhaul Delete", &json!({ "Key": "k" })).await;
    assert_eq!(stack.change_names(), [""; 0]);
}

#[tokio::test]
async fn an_action_is_refused_while_the_stack_is_at_work() {
    let mut stack = created(json!({})).await;
    let (old, new) = (warehouse(json!({})), warehouse(json!({ "NumberOfNodes": 4 })));
    let update = stack.request(RequestType::Update, Some("sales"), &new, Some(&old));
    stack.world.engine.intake(update).await.unwrap();
    assert!(
        stack.act(Action::Pause).await.detail["Reason"]
            .as_str()
            .unwrap()
            .contains("busy with Update")
    );
    assert_eq!(stack.change_names(), ["ResizeCluster"]);
}

#[tokio::test]
async fn an_update_wakes_a_paused_cluster_only_if_it_must_and_pauses_it_again_even_on_failure() {
    let mut stack = created(json!({})).await;
    stack.act(Action::Pause).await;
    stack.changes();
    succeeds(&stack.patch(json!({ "SkipFinalSnapshot": true })).await);
    assert_eq!(stack.change_names(), [""; 0]);
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(stack.change_names(), ["ResumeCluster", "ResizeCluster", "PauseCluster"]);
    stack.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    fails(&stack.patch(json!({ "NumberOfNodes": 6 })).await, "NumberOfNodes");
    stack.settle().await;
    assert_eq!(stack.holding().unwrap().facts["ClusterStatus"], "paused");
}

#[tokio::test]
async fn drift_is_told_once_when_it_appears_and_once_when_it_clears() {
    let mut stack = created(json!({})).await;
    stack.world.recorder.take_events();
    for (nodes, told) in
        [(4, vec![DetailType::DriftDetected]), (4, vec![]), (2, vec![DetailType::DriftCleared])]
    {
        stack.simulator.tamper("sales", &Tampering::Set("/NumberOfNodes".into(), nodes.into()));
        stack.drift().await;
        assert_eq!(types(&stack.world.recorder.take_events()), told);
    }
    stack.simulator.tamper("sales", &Tampering::Set("/NumberOfNodes".into(), 4.into()));
    stack.simulator.inject(Fault::once(Mishap::UnknownStatus, "DescribeClusters"));
    assert_eq!(stack.drift().await.len(), 1, "a check waits for a busy resource");
    stack.simulator.tamper("sales", &Tampering::Delete);
    assert_eq!(stack.drift().await[0].path.to_string(), "Exists");
    assert_eq!(stack.change_names(), [""; 0]);
}

#[tokio::test]
async fn drift_ends_when_its_property_is_removed() {
    let mut stack = created(json!({ "PreferredMaintenanceWindow": "tue:01:00-tue:01:30" })).await;
    let moved = Tampering::Set("/PreferredMaintenanceWindow".into(), "wed:01:00-wed:01:30".into());
    stack.simulator.tamper("sales", &moved);
    assert_eq!(stack.drift().await.len(), 1);
    succeeds(&stack.patch(json!({ "PreferredMaintenanceWindow": null })).await);
    assert_eq!(stack.drift().await, []);
}

#[tokio::test]
async fn with_continue_a_slow_update_succeeds_at_its_deadline_and_its_end_is_an_event() {
    let mut stack = created(json!({})).await;
    stack.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(3)), "ResizeCluster"));
    let answer = stack
        .patch(json!({ "NumberOfNodes": 4, "OnDeadline": "Continue", "ServiceTimeout": 60 }))
        .await;
    succeeds(&answer);
    assert!(
        answer.reason.contains("still in progress") && answer.data.contains_key("Endpoint.Address")
    );
    stack.world.recorder.take_events();
    stack.settle().await;
    assert_eq!(types(&stack.world.recorder.take_events()), [DetailType::OperationSucceeded]);
    assert_eq!(stack.holding().unwrap().facts["NumberOfNodes"], 4);
}

#[tokio::test]
async fn with_continue_an_update_that_makes_no_progress_still_fails() {
    let mut stack = created(json!({})).await;
    stack.simulator.inject(Fault { times: 50, ..Fault::once(Mishap::Throttle, "ResizeCluster") });
    fails(
        &stack
            .patch(json!({ "NumberOfNodes": 4, "OnDeadline": "Continue", "ServiceTimeout": 60 }))
            .await,
        "last error",
    );
}

#[tokio::test]
async fn a_hint_makes_poll_look_at_once_and_does_not_fork_the_chain() {
    let mut stack = fixture(REDSHIFT).await;
    let create = stack.request(RequestType::Create, None, &warehouse(json!({})), None);
    stack.world.engine.intake(create).await.unwrap();
    stack.world.run_for(Duration::from_secs(1)).await.unwrap();
    stack.world.clock.advance_to(stack.world.now() + Duration::from_mins(1));
    stack.world.engine.wake("sales").await.unwrap();
    assert_eq!(stack.world.recorder.take_responses().len(), 1);
    stack.simulator.take_calls();
    stack.settle().await;
    assert!(
        stack.simulator.take_calls().is_empty() && stack.world.recorder.take_responses().is_empty()
    );
}
