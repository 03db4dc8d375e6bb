use std::time::Duration;

use longhaul_embedded::merged;
use longhaul_engine::Action;
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use super::{calls, created, fact, fails, succeeds, tamper};

fn resize() -> Value {
    json!({ "MachineType": "n2-standard-8", "AllowStoppingForUpdate": true })
}

#[tokio::test]
async fn resizing_a_running_instance_needs_consent_and_then_stops_sets_and_starts() {
    let mut fixture = created(json!({})).await;
    let unconsented = json!({ "MachineType": "n2-standard-8", "Labels": { "a": "b" } });
    fails(fixture.patch(unconsented).await, "AllowStoppingForUpdate");
    assert_eq!(calls(&fixture), [""; 0]);
    succeeds(fixture.patch(resize()).await);
    assert_eq!(calls(&fixture), ["stop", "setMachineType", "start"]);
    assert_eq!(fact(&fixture, "/status"), "RUNNING");
}

#[tokio::test]
async fn a_stopped_instance_needs_no_consent_and_stays_stopped() {
    let mut fixture =
        created(json!({ "NetworkInterface": [{ "Network": "default", "AccessConfig": {} }] }))
            .await;
    fixture.act(Action::Pause).await;
    succeeds(fixture.patch(json!({ "MachineType": "n2-standard-8" })).await);
    assert_eq!(calls(&fixture), ["stop", "setMachineType"]);
    assert_eq!(fact(&fixture, "/status"), "TERMINATED");
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn one_stop_serves_every_change_that_needs_it() {
    let mut fixture = created(json!({})).await;
    let more =
        json!({ "Tags": ["web"], "GuestAccelerator": [{ "Type": "nvidia-l4", "Count": 1 }] });
    succeeds(fixture.patch(merged(&resize(), &more)).await);
    let expected =
        ["setTags", "stop", "setMachineType", "setScheduling", "setMachineResources", "start"];
    assert_eq!(calls(&fixture), expected);
}

#[tokio::test]
async fn a_change_that_fails_while_stopped_still_leaves_it_running() {
    let mut fixture = created(json!({})).await;
    fixture.simulator.inject(Fault::once(Mishap::Reject, "compute.instances.setMachineType"));
    fails(fixture.patch(resize()).await, "refused");
    succeeds(fixture.roll_back(merged(&fixture.properties, &resize())).await);
    fixture.settle().await;
    assert_eq!(fact(&fixture, "/status"), "RUNNING");
}

#[tokio::test]
async fn scratch_disks_need_an_explicit_choice_before_any_stop() {
    let mut fixture = created(json!({ "ScratchDisk": [{ "Interface": "NVME" }] })).await;
    fails(fixture.patch(resize()).await, "DiscardLocalSsd");
    assert!(fixture.act(Action::Pause).await.detail.to_string().contains("DiscardLocalSsd"));
    assert_eq!(calls(&fixture), [""; 0]);
    succeeds(fixture.patch(merged(&resize(), &json!({ "DiscardLocalSsd": false }))).await);
    assert!(fixture.changes()[0].uri.contains("discardLocalSsd=false"));
}

#[tokio::test]
async fn the_desired_status_is_reached_alone_or_after_other_changes() {
    let mut fixture = created(json!({ "DesiredStatus": "RUNNING" })).await;
    succeeds(
        fixture.patch(json!({ "DesiredStatus": "TERMINATED", "MachineType": "e2-micro" })).await,
    );
    assert_eq!(calls(&fixture), ["stop", "setMachineType"]);
    succeeds(fixture.patch(json!({ "DesiredStatus": "RUNNING" })).await);
    assert_eq!(calls(&fixture), ["start"]);
}

#[tokio::test]
async fn an_update_that_does_not_change_the_desired_status_leaves_a_pause_alone() {
    let mut fixture = created(json!({ "DesiredStatus": "RUNNING" })).await;
    fixture.act(Action::Pause).await;
    succeeds(fixture.patch(json!({ "Labels": { "a": "b" } })).await);
    assert_eq!(calls(&fixture), ["stop", "setLabels"]);
}

#[tokio::test]
async fn events_pause_resume_and_reboot() {
    let mut fixture = created(json!({})).await;
    for action in [Action::Pause, Action::Pause, Action::Resume, Action::Reboot] {
        fixture.act(action).await;
    }
    assert_eq!(calls(&fixture), ["stop", "start", "reset"]);
}

#[tokio::test]
async fn a_suspended_instance_is_resumed_and_not_changed_as_if_stopped() {
    let mut fixture = created(json!({})).await;
    tamper(&fixture, "/status", "SUSPENDED");
    fails(fixture.patch(resize()).await, "suspended");
    fixture.act(Action::Resume).await;
    assert_eq!(calls(&fixture), ["resume"]);
}

#[tokio::test]
async fn a_removed_termination_action_does_not_bring_back_deletion() {
    let action = |action: Value| json!({ "Scheduling": { "InstanceTerminationAction": action } });
    let spot =
        json!({ "AllowStoppingForUpdate": true, "Scheduling": { "ProvisioningModel": "SPOT" } });
    let mut fixture = created(spot).await;
    tamper(&fixture, "/scheduling/instanceTerminationAction", "DELETE");
    succeeds(fixture.patch(action("STOP".into())).await);
    fixture.world.run_for(Duration::from_hours(25)).await.unwrap();
    succeeds(fixture.patch(action(Value::Null)).await);
    assert_eq!(fact(&fixture, "/scheduling/instanceTerminationAction"), "STOP");
}
