//! Work past the hour, and the stack's tags.

use std::time::Duration;

use longhaul_embedded::{Fixture, StackResource};
use longhaul_engine::Wait;
use longhaul_protocol::cloudformation::{RequestType, StackResponse};
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::{REDSHIFT, created, fails, fixture, succeeds, warehouse};

fn takes(stack: &Fixture, call: &str, minutes: u64) {
    stack.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(minutes)), call));
}

/// A create of this many minutes, which has been answered at its deadline.
async fn promised(minutes: u64, patch: Value) -> (Fixture, StackResponse) {
    let mut stack = fixture(REDSHIFT).await;
    takes(&stack, "CreateCluster", minutes);
    let properties =
        longhaul_embedded::merged(&warehouse(patch), &json!({ "OnDeadline": "Continue" }));
    let early = stack.create(properties).await;
    succeeds(&early);
    (stack, early)
}

async fn wait(stack: &Fixture, name: &str, after: &StackResponse) -> StackResponse {
    let properties =
        json!({ "Resource": after.physical_resource_id, "OperationId": after.data["OperationId"] });
    let resource = StackResource::new("shop", name, Wait::TYPE);
    let request =
        resource.request(RequestType::Create, name, stack.world.now(), None, (&properties, None));
    stack.world.request(request).await.unwrap()
}

#[tokio::test]
async fn only_a_wait_that_sees_the_end_has_the_resources_attributes() {
    let (stack, early) = promised(130, json!({})).await;
    let first = wait(&stack, "First", &early).await;
    let second = wait(&stack, "Second", &first).await;
    let third = wait(&stack, "Third", &second).await;
    let endpoints =
        [&early, &first, &second, &third].map(|one| one.data.contains_key("Endpoint.Address"));
    assert_eq!(endpoints, [false, false, true, true]);
    assert_eq!(third.physical_resource_id, "sales");
}

#[tokio::test]
async fn a_wait_fails_if_its_operation_is_superseded_or_unknown() {
    let mut stack = created(json!({ "OnDeadline": "Continue" })).await;
    takes(&stack, "ResizeCluster", 100);
    let mut early = stack.patch(json!({ "NumberOfNodes": 4 })).await;
    succeeds(&stack.patch(json!({ "Tags": { "team": "data" } })).await);
    fails(&wait(&stack, "First", &early).await, "a later request");
    early.physical_resource_id = "other".into();
    fails(&wait(&stack, "Second", &early).await, "no resource other");
}

#[tokio::test]
async fn an_update_waits_for_the_create_that_was_answered_early() {
    let (mut stack, _) =
        promised(80, json!({ "LoggingProperties": { "BucketName": "audit" } })).await;
    succeeds(&stack.patch(json!({ "Tags": { "team": "data" } })).await);
    assert_eq!(stack.change_names(), ["CreateCluster", "EnableLogging", "CreateTags"]);
}

#[tokio::test]
async fn a_create_that_was_answered_early_is_protected_like_any_other() {
    let (mut stack, _) = promised(80, json!({ "DeletionProtection": true })).await;
    fails(&stack.delete().await, "DeletionProtection");
    stack.settle().await;
    assert!(stack.holding().is_some());
}

#[tokio::test]
async fn a_predecessor_outlasts_its_delete_until_the_successor_is_ready() {
    let mut stack = created(json!({ "OnDeadline": "Continue" })).await;
    takes(&stack, "CreateCluster", 80);
    succeeds(
        &stack.patch(json!({ "ClusterIdentifier": "ledger", "AllowReplacement": true })).await,
    );
    let (stacks, stack_id) = (stack.world.stacks.clone(), stack.resource.stack_id.clone());
    stacks.enter(&stack_id, stack.world.now(), "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS");
    fails(&stack.delete_id("sales").await, "ledger is not ready");
    assert!(stack.simulator.holding("sales").is_some());
    stack.settle().await;
    assert_eq!(stack.change_names(), ["CreateCluster", "DeleteCluster"]);
    assert!(stack.simulator.holding("sales").is_none() && stack.holding().is_some());
}

#[tokio::test]
async fn a_stacks_tags_reach_the_cluster_under_its_own_and_follow_a_rollback() {
    let mut stack = fixture(REDSHIFT).await;
    let enter = |stack: &Fixture, status: &str, tags: Value| {
        stack.world.clock.advance_to(stack.world.now() + Duration::from_secs(1));
        let (stacks, id) = (&stack.world.stacks, &stack.resource.stack_id);
        stacks.enter(id, stack.world.now(), status);
        stacks.edit(id, |history, _| history.tags = serde_json::from_value(tags).unwrap());
    };
    let tags = |stack: &Fixture| {
        let tags = stack.holding().unwrap().facts["Tags"].take();
        json!([
            tags["team"],
            tags["cost"],
            tags["stage"],
            tags["longhaul-owner"] == json!(stack.mark())
        ])
    };
    enter(
        &stack,
        "CREATE_IN_PROGRESS",
        json!({ "team": "all", "cost": "7", "longhaul-owner": "me" }),
    );
    succeeds(&stack.create(warehouse(json!({ "Tags": { "team": "data" } }))).await);
    assert_eq!(tags(&stack), json!(["data", "7", null, true]));

    enter(&stack, "CREATE_COMPLETE", json!({}));
    enter(&stack, "UPDATE_IN_PROGRESS", json!({ "team": "all", "stage": "live" }));
    succeeds(&stack.patch(json!({ "Tags": null })).await);
    assert_eq!(tags(&stack), json!(["all", null, "live", true]));

    succeeds(&stack.roll_back_success().await);
    assert_eq!(tags(&stack), json!(["data", "7", null, true]));
    assert_eq!(stack.drift().await, []);
}
