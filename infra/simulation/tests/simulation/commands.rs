//! An operator's commands, one case at a time.

use std::time::Duration;

use longhaul_embedded::Fixture;
use longhaul_engine::status::{Holdings, Inventory, Resource};
use longhaul_engine::{Action, Code, Instruction, OperatorCommand, Receipt};
use longhaul_protocol::cloudformation::{RequestType, StackResponse};
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use crate::{REDSHIFT, created, fails, fixture, succeeds, warehouse};

const MINUTE: Duration = Duration::from_mins(1);

async fn holdings(stack: &Fixture) -> Holdings {
    stack.world.inventory().holdings(&stack.mark()).await.unwrap().unwrap()
}

async fn resource(stack: &Fixture) -> Resource {
    holdings(stack).await.resources.remove(0)
}

async fn history(stack: &Fixture) -> Vec<Receipt> {
    stack.world.inventory().history(&stack.mark()).await.unwrap()
}

async fn deliver(stack: &Fixture, command: &OperatorCommand, id: &str) {
    let mut envelope = command.envelope(id, stack.world.now());
    envelope["sender"] = "AROAEXAMPLE:ada".into();
    stack.world.engine.intake(envelope).await.unwrap();
}

async fn receipt(stack: &Fixture, id: &str) -> Option<Receipt> {
    let operation = Inventory::operation_of(&stack.mark(), id);
    stack.world.inventory().receipt(&stack.mark(), &operation).await.unwrap()
}

/// Runs until the command has its verdict, and no longer.
async fn send(stack: &Fixture, command: &OperatorCommand) -> Receipt {
    let id = format!("command-{}", history(stack).await.len());
    deliver(stack, command, &id).await;
    let give_up_at = stack.world.now() + 120 * MINUTE;
    loop {
        if let Some(receipt) = receipt(stack, &id).await {
            return receipt;
        }
        assert!(stack.world.tick(give_up_at).await.unwrap(), "no verdict came");
    }
}

async fn command(stack: &Fixture, instruction: Instruction) -> Receipt {
    send(stack, &resource(stack).await.command(instruction)).await
}

async fn cancellation(stack: &Fixture) -> OperatorCommand {
    let resource = resource(stack).await;
    holdings(stack).await.cancellation(&resource.running.unwrap().operation, &resource.physical_id)
}

async fn cancel(stack: &Fixture) -> Receipt {
    send(stack, &cancellation(stack).await).await
}

/// Sends the stack's request, and lets a minute pass.
async fn begin(stack: &mut Fixture, request_type: RequestType, patch: Value) {
    let id = (request_type != RequestType::Create).then_some("sales");
    let old = (request_type == RequestType::Update).then(|| stack.properties.clone());
    let request = stack.request(request_type, id, &warehouse(patch), old.as_ref());
    stack.world.engine.intake(request).await.unwrap();
    stack.world.run_for(MINUTE).await.unwrap();
}

fn response(stack: &Fixture) -> StackResponse {
    let responses = stack.world.recorder.take_responses();
    assert_eq!(responses.len(), 1, "{responses:?}");
    serde_json::from_str(&responses[0].1).unwrap()
}

fn slow(stack: &Fixture, call: &str) {
    stack.simulator.inject(Fault::once(Mishap::Takes(20 * MINUTE), call));
}

fn always(stack: &Fixture, mishap: Mishap, call: &str) {
    stack.simulator.inject(Fault { times: 10_000, ..Fault::once(mishap, call) });
}

fn tamper(stack: &Fixture, fact: &str, value: impl Into<Value>) {
    assert!(stack.simulator.tamper("sales", &Tampering::Set(format!("/{fact}"), value.into())));
}

fn fact(stack: &Fixture, name: &str) -> Value {
    stack.simulator.holding("sales").unwrap().facts[name].clone()
}

fn exists(stack: &Fixture, id: &str) -> bool {
    stack.simulator.holding(id).is_some_and(|holding| holding.exists)
}

#[track_caller]
fn ends(receipt: &Receipt, code: Code, saying: &str) {
    assert_eq!(receipt.code, code, "{}", receipt.reason);
    assert!(receipt.reason.contains(saying), "{:?} lacks {saying:?}", receipt.reason);
}

#[tokio::test]
async fn a_repeated_command_acts_once_and_its_outcome_says_who_asked_about_what() {
    let stack = created(json!({})).await;
    stack.world.recorder.take_events();
    let reboot = resource(&stack).await.command(Instruction::Act(Action::Reboot));
    for _ in 0..2 {
        deliver(&stack, &reboot, "once").await;
        deliver(&stack, &reboot, "once").await;
        stack.world.settle().await.unwrap();
    }
    assert_eq!(stack.change_names(), ["RebootCluster"]);
    let outcomes = stack.world.recorder.take_events();
    let [outcome] = outcomes.as_slice() else { panic!("{outcomes:?}") };
    let said = ["AskedBy", "Type", "PhysicalResourceId", "Code"].map(|name| &outcome.detail[name]);
    assert_eq!(said, ["operator AROAEXAMPLE:ada", REDSHIFT, "sales", "Done"]);
    for entry in stack.world.recorder.take_entries() {
        let subject = (entry.subject.resource_type.as_str(), entry.subject.physical_id.as_str());
        assert_eq!(subject, (REDSHIFT, "sales"), "{entry:?}");
    }
}

#[tokio::test]
async fn a_command_that_was_held_up_for_hours_does_nothing() {
    let stack = created(json!({})).await;
    let pause = resource(&stack).await.command(Instruction::Act(Action::Pause));
    let envelope = pause.envelope("late", stack.world.now());
    stack.world.run_for(180 * MINUTE).await.unwrap();
    stack.world.engine.intake(envelope).await.unwrap();
    ends(&receipt(&stack, "late").await.unwrap(), Code::TimedOut, "nothing was done");
}

#[tokio::test]
async fn a_drift_check_on_demand_finds_drift_and_is_dated() {
    let stack = created(json!({})).await;
    tamper(&stack, "NumberOfNodes", 4);
    let asked_at = stack.world.now();
    ends(&command(&stack, Instruction::CheckDrift).await, Code::Done, "");
    let checked = resource(&stack).await;
    assert_eq!(checked.drift[0].path.to_string(), "NumberOfNodes");
    assert!(checked.checked_at >= Some(asked_at));
    always(&stack, Mishap::UnknownStatus, "DescribeClusters");
    ends(&command(&stack, Instruction::CheckDrift).await, Code::Conflict, "could not be checked");
    assert_eq!(resource(&stack).await.checked_at, checked.checked_at);
}

#[tokio::test]
async fn a_drift_check_is_answered_though_an_update_that_calls_nothing_overtakes_it() {
    let mut stack = created(json!({})).await;
    deliver(&stack, &resource(&stack).await.command(Instruction::CheckDrift), "check").await;
    succeeds(&stack.patch(json!({ "DeletionProtection": true })).await);
    ends(&receipt(&stack, "check").await.unwrap(), Code::Superseded, "Update");
}

#[tokio::test]
async fn reconcile_corrects_drift_and_says_which_fields_it_changed() {
    let mut stack = created(json!({ "MasterUserPassword": "Literal-passw0rd" })).await;
    tamper(&stack, "NumberOfNodes", 4);
    assert_eq!(stack.drift().await.len(), 1);
    let receipt = command(&stack, Instruction::Reconcile).await;
    ends(&receipt, Code::Done, "");
    assert_eq!(receipt.fields, ["NumberOfNodes"]);
    assert_eq!(stack.change_names(), ["ResizeCluster"]);
    assert_eq!(resource(&stack).await.drift, []);
}

#[tokio::test]
async fn reconcile_corrects_what_it_can_and_fails_for_what_would_take_a_replacement() {
    let stack = created(json!({ "DBName": "orders", "AllowReplacement": true })).await;
    tamper(&stack, "DBName", "other");
    tamper(&stack, "NumberOfNodes", 4);
    ends(&command(&stack, Instruction::Reconcile).await, Code::Refused, "still differs in DBName:");
    assert_eq!(stack.change_names(), ["ResizeCluster"]);
    stack.simulator.tamper("sales", &Tampering::Delete);
    ends(&command(&stack, Instruction::Reconcile).await, Code::Lost, "no longer exists");
    assert_eq!(stack.change_names(), [""; 0]);
}

#[tokio::test]
async fn what_reconcile_cannot_mend_does_not_fail_the_next_update() {
    let mut stack = created(json!({})).await;
    tamper(&stack, "NumberOfNodes", 4);
    always(&stack, Mishap::Reject, "ResizeCluster");
    ends(&command(&stack, Instruction::Reconcile).await, Code::CloudError, "NumberOfNodes");
    succeeds(&stack.patch(json!({ "AutomatedSnapshotRetentionPeriod": 9 })).await);
}

#[tokio::test]
async fn reconcile_mends_what_a_rollback_left_also_in_a_field_that_no_property_names() {
    let mut stack = created(json!({})).await;
    let window = fact(&stack, "PreferredMaintenanceWindow");
    succeeds(&stack.patch(json!({ "PreferredMaintenanceWindow": "tue:01:00-tue:01:30" })).await);
    stack.simulator.inject(Fault::once(Mishap::Reject, "ModifyCluster"));
    succeeds(&stack.roll_back_success().await);
    assert_eq!(resource(&stack).await.drift.len(), 1);
    ends(&command(&stack, Instruction::Reconcile).await, Code::Done, "");
    assert_eq!(fact(&stack, "PreferredMaintenanceWindow"), window);
    assert_eq!(stack.drift().await, []);
}

#[tokio::test]
async fn reconcile_restores_a_power_state_that_is_owed() {
    let mut stack = created(json!({})).await;
    stack.act(Action::Pause).await;
    always(&stack, Mishap::Reject, "PauseCluster");
    stack.patch(json!({ "NumberOfNodes": 4 })).await;
    stack.settle().await;
    stack.simulator.take_faults();
    assert_eq!(fact(&stack, "ClusterStatus"), "available");
    ends(&command(&stack, Instruction::Reconcile).await, Code::Done, "");
    assert_eq!(
        [fact(&stack, "ClusterStatus"), fact(&stack, "NumberOfNodes")],
        [json!("paused"), json!(2)]
    );
}

#[tokio::test]
async fn reconcile_leaves_a_later_rollback_and_a_failed_updates_protection_intact() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    tamper(&stack, "NumberOfNodes", 6);
    ends(&command(&stack, Instruction::Reconcile).await, Code::Done, "");
    succeeds(&stack.roll_back_success().await);
    assert_eq!(fact(&stack, "NumberOfNodes"), 2);
    fails(&stack.patch(json!({ "DeletionProtection": true, "DBName": "other" })).await, "DBName");
    ends(&command(&stack, Instruction::Reconcile).await, Code::Done, "");
    fails(&stack.delete().await, "DeletionProtection");
}

#[tokio::test]
async fn reconcile_yields_to_the_stack_even_to_a_request_that_was_signed_before_it() {
    let mut stack = created(json!({})).await;
    tamper(&stack, "NumberOfNodes", 4);
    let delete = stack.request(RequestType::Delete, Some("sales"), &warehouse(json!({})), None);
    stack.world.run_for(MINUTE).await.unwrap();
    deliver(&stack, &resource(&stack).await.command(Instruction::Reconcile), "mend").await;
    succeeds(&stack.world.request(delete).await.unwrap());
    ends(&receipt(&stack, "mend").await.unwrap(), Code::Superseded, "Delete");
}

#[tokio::test]
async fn while_the_stack_waits_only_cancel_is_taken() {
    let mut stack = created(json!({})).await;
    slow(&stack, "ResizeCluster");
    begin(&mut stack, RequestType::Update, json!({ "NumberOfNodes": 4 })).await;
    let pause = Instruction::Act(Action::Pause);
    for instruction in
        [Instruction::Reconcile, Instruction::Release, Instruction::CheckDrift, pause]
    {
        ends(&command(&stack, instruction).await, Code::Conflict, "Update");
    }
    stack.settle().await;
    succeeds(&response(&stack));
}

#[tokio::test]
async fn a_cancelled_update_fails_at_once_makes_no_further_call_and_pauses_again() {
    let mut stack = created(json!({})).await;
    stack.act(Action::Pause).await;
    stack.changes();
    slow(&stack, "ResumeCluster");
    begin(&mut stack, RequestType::Update, json!({ "NumberOfNodes": 4 })).await;
    let cancellation = cancellation(&stack).await;
    ends(&send(&stack, &cancellation).await, Code::Done, "");
    fails(&response(&stack), "cancelled by operator AROAEXAMPLE:ada");
    ends(&cancel(&stack).await, Code::Refused, "puts the power state back");
    stack.settle().await;
    assert_eq!(stack.change_names(), ["ResumeCluster", "PauseCluster"]);

    slow(&stack, "ResumeCluster");
    begin(&mut stack, RequestType::Update, json!({ "NumberOfNodes": 4 })).await;
    ends(&send(&stack, &cancellation).await, Code::Superseded, "already ended");
    stack.settle().await;
    succeeds(&response(&stack));
}

#[tokio::test]
async fn the_rollback_of_a_cancelled_update_undoes_the_call_that_was_in_flight() {
    let mut stack = created(json!({})).await;
    slow(&stack, "ResizeCluster");
    begin(&mut stack, RequestType::Update, json!({ "NumberOfNodes": 4 })).await;
    cancel(&stack).await;
    fails(&response(&stack), "cancelled");
    succeeds(&stack.roll_back(warehouse(json!({ "NumberOfNodes": 4 }))).await);
    assert_eq!(stack.change_names(), ["ResizeCluster", "ResizeCluster"]);
    assert_eq!(fact(&stack, "NumberOfNodes"), 2);
}

#[tokio::test]
async fn a_cancelled_create_is_cleaned_up_even_if_its_clean_up_is_cancelled_too() {
    let mut stack = fixture(REDSHIFT).await;
    slow(&stack, "CreateCluster");
    begin(&mut stack, RequestType::Create, json!({ "DeletionProtection": true })).await;
    ends(&cancel(&stack).await, Code::Done, "");
    fails(&response(&stack), "cancelled");
    ends(&cancel(&stack).await, Code::Done, "");
    stack.world.run_for(30 * MINUTE).await.unwrap();
    assert!(exists(&stack, "sales") && resource(&stack).await.unwanted);
    stack.world.run_for(60 * MINUTE).await.unwrap();
    assert!(!exists(&stack, "sales") && holdings(&stack).await.resources.is_empty());
}

#[tokio::test]
async fn a_cancelled_rollback_fails_and_can_be_continued() {
    let mut stack = created(json!({})).await;
    let stack_id = stack.resource.stack_id.clone();
    stack.world.stacks.enter(&stack_id, stack.world.now(), "UPDATE_IN_PROGRESS");
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    stack.world.stacks.enter(&stack_id, stack.world.now(), "UPDATE_ROLLBACK_IN_PROGRESS");
    always(&stack, Mishap::Throttle, "ResizeCluster");
    begin(&mut stack, RequestType::Update, json!({})).await;
    cancel(&stack).await;
    fails(&response(&stack), "cancelled");
    stack.world.stacks.enter(&stack_id, stack.world.now(), "UPDATE_ROLLBACK_FAILED");
    ends(&command(&stack, Instruction::Reconcile).await, Code::Conflict, "continue the rollback");

    stack.simulator.take_faults();
    stack.world.run_for(MINUTE).await.unwrap();
    stack.world.stacks.enter(&stack_id, stack.world.now(), "UPDATE_ROLLBACK_IN_PROGRESS");
    succeeds(&stack.update(warehouse(json!({}))).await);
    assert_eq!(fact(&stack, "NumberOfNodes"), 2);
}

#[tokio::test]
async fn a_delete_whose_call_was_sent_can_be_neither_cancelled_nor_released() {
    let mut stack = created(json!({})).await;
    slow(&stack, "DeleteCluster");
    begin(&mut stack, RequestType::Delete, json!({})).await;
    ends(&cancel(&stack).await, Code::Refused, "cannot be taken back");
    ends(&command(&stack, Instruction::Release).await, Code::Conflict, "Delete");
    stack.settle().await;
    succeeds(&response(&stack));
}

#[tokio::test]
async fn a_request_that_cloudformation_has_not_confirmed_can_be_cancelled() {
    let mut stack = created(json!({})).await;
    stack.world.stacks.enter(&stack.resource.stack_id, stack.world.now(), "CREATE_COMPLETE");
    begin(&mut stack, RequestType::Update, json!({ "NumberOfNodes": 4 })).await;
    let holdings = holdings(&stack).await;
    let cancellation = holdings.cancellation(&holdings.unconfirmed[0].operation, "sales");
    ends(&send(&stack, &cancellation).await, Code::Done, "");
    fails(&response(&stack), "cancelled");
}

#[tokio::test]
async fn release_unmarks_a_protected_resource_and_the_stack_can_no_longer_touch_it() {
    let mut stack = created(json!({ "DeletionProtection": true })).await;
    ends(&command(&stack, Instruction::Release).await, Code::Done, "");
    assert_eq!(stack.change_names(), ["DeleteTags"]);
    assert!(stack.world.inventory().resources().await.unwrap().is_empty());
    stack.world.run_for(MINUTE).await.unwrap();
    fails(&stack.patch(json!({ "NumberOfNodes": 4 })).await, "an operator has released sales");
    let rollback = stack.roll_back(warehouse(json!({ "NumberOfNodes": 4 }))).await;
    succeeds(&rollback);
    assert!(rollback.data.contains_key("Endpoint.Address"));
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), [""; 0]);
}

#[tokio::test]
async fn release_works_on_a_resource_that_is_gone_unmarked_or_someone_elses() {
    for tampering in
        [Tampering::Delete, Tampering::SetMark(None), Tampering::SetMark(Some("v1-other".into()))]
    {
        let stack = created(json!({})).await;
        stack.simulator.tamper("sales", &tampering);
        ends(&command(&stack, Instruction::Release).await, Code::Done, "");
        assert!(holdings(&stack).await.resources.is_empty() && stack.changes().is_empty());
    }
}

#[tokio::test]
async fn a_mark_that_will_not_come_off_lets_no_delete_through_however_much_later() {
    for call in ["DescribeClusters", "DeleteTags"] {
        let mut stack = created(json!({})).await;
        always(&stack, Mishap::Deny, call);
        ends(&command(&stack, Instruction::Release).await, Code::MarkLeft, "remove that yourself");
        stack.simulator.take_faults();
        stack.world.run_for(Duration::from_hours(30 * 24)).await.unwrap();
        let record = stack.world.table.items().into_iter().find(|item| item.key.sort == "record");
        assert_eq!(record.unwrap().expires_at, None);
        succeeds(&stack.delete().await);
        assert!(exists(&stack, "sales"));
    }
}

#[tokio::test]
async fn a_delete_that_comes_during_a_release_waits_for_it_and_deletes_nothing() {
    let mut stack = created(json!({})).await;
    deliver(&stack, &resource(&stack).await.command(Instruction::Release), "let go").await;
    succeeds(&stack.delete().await);
    ends(&receipt(&stack, "let go").await.unwrap(), Code::Done, "");
    assert_eq!(stack.change_names(), ["DeleteTags"]);
}

#[tokio::test]
async fn release_frees_a_protected_predecessor_and_leaves_its_successor() {
    let mut stack = created(json!({})).await;
    let successor = json!({ "ClusterIdentifier": "trade", "AllowReplacement": true, "DeletionProtection": true });
    succeeds(&stack.patch(successor).await);
    fails(&stack.delete_id("sales").await, "DeletionProtection");
    ends(&command(&stack, Instruction::Release).await, Code::Done, "");
    assert_eq!(resource(&stack).await.physical_id, "trade");
    assert!(exists(&stack, "sales") && stack.simulator.holding("sales").unwrap().mark.is_none());
}

#[tokio::test]
async fn a_late_command_does_not_reach_a_later_resource_of_the_same_name() {
    let mut stack = created(json!({ "SkipFinalSnapshot": true })).await;
    let first = resource(&stack).await;
    succeeds(&stack.delete().await);
    succeeds(&stack.create(warehouse(json!({}))).await);
    stack.changes();
    for instruction in
        [Instruction::Release, Instruction::Reconcile, Instruction::Act(Action::Pause)]
    {
        ends(&send(&stack, &first.command(instruction)).await, Code::Lost, "a later resource");
    }
    assert_eq!(stack.change_names(), [""; 0]);
}
