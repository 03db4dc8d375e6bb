use longhaul_embedded::Fixture;
use longhaul_engine::Action;
use longhaul_protocol::eventbridge::DetailType;
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::support::*;

const MONTH_IN_HOURS: u64 = 30 * 24;

async fn calls_of_a_resume(fixture: &mut Fixture) -> Vec<String> {
    perform(fixture, Action::Resume).await;
    fixture.change_names()
}

#[tokio::test]
async fn a_rotation_that_was_missed_in_a_pause_is_made_once_after_the_resume() {
    // In the first case, the date that Secrets Manager shows has not passed yet.
    for hours in [MONTH_IN_HOURS + 1, MONTH_IN_HOURS + 48] {
        let mut fixture = paused(json!({})).await;
        wait(&mut fixture, hours).await;
        assert_eq!(calls_of_a_resume(&mut fixture).await, ["ResumeCluster", "RotateSecret"]);
        assert_eq!(calls_of_a_resume(&mut fixture).await, NO_CALLS);
    }
}

#[tokio::test]
async fn a_rotation_that_is_on_schedule_is_left_alone() {
    let mut fixture = running(json!({})).await;
    wait(&mut fixture, MONTH_IN_HOURS - 48).await;
    perform(&mut fixture, Action::Pause).await;
    assert_eq!(calls_of_a_resume(&mut fixture).await, ["PauseCluster", "ResumeCluster"]);
    wait(&mut fixture, 96).await;
    assert_eq!(calls_of_a_resume(&mut fixture).await, NO_CALLS);
}

#[tokio::test]
async fn a_resume_of_a_running_cluster_restarts_rotation_even_if_the_reply_is_lost() {
    let mut fixture = paused(json!({})).await;
    wait(&mut fixture, MONTH_IN_HOURS + 48).await;
    set_fact(&fixture, "/ClusterStatus", "available");
    fixture.simulator.inject(Fault::once(Mishap::LostReply, "RotateSecret"));
    assert_eq!(calls_of_a_resume(&mut fixture).await, ["RotateSecret"]);
}

#[tokio::test]
async fn a_rotation_that_someone_turned_off_stays_off() {
    let mut fixture = paused(json!({})).await;
    set_fact(&fixture, "/RotationEnabled", false);
    wait(&mut fixture, MONTH_IN_HOURS + 48).await;
    assert_eq!(calls_of_a_resume(&mut fixture).await, ["ResumeCluster"]);
}

#[tokio::test]
async fn a_password_that_redshift_does_not_manage_is_not_looked_at() {
    let mut fixture = paused(json!({ "MasterUserPassword": PASSWORD })).await;
    perform(&mut fixture, Action::Resume).await;
    assert!(fixture.simulator.take_calls().iter().all(|call| !call.operation.contains("Secret")));
}

#[tokio::test]
async fn a_rotation_that_cannot_be_restarted_fails_the_resume() {
    let mut fixture = paused(json!({})).await;
    wait(&mut fixture, MONTH_IN_HOURS + 48).await;
    set_fact(&fixture, "/RotationInProgress", true);
    let outcome = fixture.act(Action::Resume).await;
    assert_eq!(outcome.detail_type, DetailType::OperationFailed);
    let reason = outcome.detail.get("Reason").and_then(Value::as_str).unwrap();
    assert!(reason.starts_with("CheckPasswordRotation failed: InvalidRequest"), "{reason}");
    assert!(fixture.changes().len() > 2, "it waits a while for the other rotation to end");
    assert_eq!(fact(&fixture, "ClusterStatus"), "available");
}
