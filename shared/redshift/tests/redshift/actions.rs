use longhaul_engine::Action;
use longhaul_protocol::eventbridge::DetailType;
use longhaul_sim::{Fault, Mishap};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_action_makes_one_call_and_waits_for_it_even_if_the_reply_is_lost() {
    for reply_is_lost in [false, true] {
        let mut fixture = running(json!({})).await;
        wait(&mut fixture, 2).await;
        for (action, call, status) in [
            (Action::Pause, "PauseCluster", "paused"),
            (Action::Resume, "ResumeCluster", "available"),
            (Action::Reboot, "RebootCluster", "available"),
            (Action::RotateKey, "RotateEncryptionKey", "available"),
            (Action::Snapshot, "CreateClusterSnapshot", "available"),
        ] {
            fixture.simulator.inject(Fault {
                times: reply_is_lost.into(),
                ..Fault::once(Mishap::LostReply, call)
            });
            perform(&mut fixture, action).await;
            assert_eq!(
                (fixture.change_names(), fact(&fixture, "ClusterStatus")),
                (vec![call.to_owned()], json!(status))
            );
        }
        assert!(fact(&fixture, "LatestSnapshot").as_str().unwrap().starts_with(&fixture.id));
    }
}

#[tokio::test]
async fn a_snapshot_is_kept_as_long_as_the_cluster_says() {
    let mut fixture = running(json!({ "ManualSnapshotRetentionPeriod": 30 })).await;
    perform(&mut fixture, Action::Snapshot).await;
    assert_eq!(requests(&fixture)[0]["ManualSnapshotRetentionPeriod"], "30");
}

#[tokio::test]
async fn a_snapshot_that_fails_is_reported() {
    let mut fixture = running(json!({})).await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "CreateClusterSnapshot"));
    let outcome = fixture.act(Action::Snapshot).await;
    assert_eq!(outcome.detail_type, DetailType::OperationFailed);
    assert!(outcome.detail.to_string().contains("is failed"), "{}", outcome.detail);
}

#[tokio::test]
async fn actions_that_the_cluster_cannot_take_fail_without_a_call() {
    let without_backups =
        running(json!({ "NodeType": "dc2.large", "AutomatedSnapshotRetentionPeriod": 0 })).await;
    let hsm = json!({ "HsmClientCertificateIdentifier": "client", "HsmConfigurationIdentifier": "vault" });
    for (mut fixture, action, words) in [
        (running(json!({ "MultiAZ": true })).await, Action::Pause, "MultiAZ"),
        (running(json!({})).await, Action::Failover, "only a MultiAZ"),
        (running(hsm).await, Action::Pause, "HSM"),
        (without_backups, Action::Pause, "AutomatedSnapshotRetentionPeriod"),
        (paused(json!({})).await, Action::Reboot, "send Resume first"),
    ] {
        let outcome = fixture.act(action).await;
        assert!(outcome.detail.to_string().contains(words), "{}", outcome.detail);
        assert_eq!(fixture.change_names(), NO_CALLS);
    }
}

#[tokio::test]
async fn an_update_wakes_a_paused_cluster_only_if_it_must_and_pauses_it_again() {
    let mut fixture = paused(json!({})).await;
    succeeded(fixture.patch(json!({ "Tags": { "team": "data" } })).await);
    assert_eq!(fixture.change_names(), ["CreateTags"]);
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(fixture.change_names(), ["ResumeCluster", "ResizeCluster", "PauseCluster"]);
}
