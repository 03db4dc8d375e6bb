use std::time::Duration;

use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_life_of_a_name_leaves_a_final_snapshot_of_its_own() {
    let mut fixture = empty().await;
    let mut snapshots = Vec::new();
    for _ in 0..2 {
        succeeded(fixture.create(warehouse(json!({ "ClusterIdentifier": "sales" }))).await);
        succeeded(fixture.delete().await);
        snapshots.push(final_snapshot(&fixture).unwrap());
    }
    assert!(snapshots.iter().all(|name| name.starts_with("sales-final-")));
    assert_ne!(snapshots[0], snapshots[1]);
}

#[tokio::test]
async fn a_snapshot_name_alone_is_honoured_and_gets_a_suffix_once_it_is_taken() {
    for name in ["Farewell".to_owned(), "a-".repeat(127) + "z"] {
        let named = json!({ "FinalSnapshotIdentifier": name });
        let mut fixture = running(named.clone()).await;
        succeeded(fixture.delete().await);
        assert_eq!(final_snapshot(&fixture).unwrap(), name);

        succeeded(fixture.create(warehouse(named)).await);
        fixture.changes();
        succeeded(fixture.delete().await);
        assert_eq!(fixture.change_names(), ["DeleteCluster"]);
        let second = final_snapshot(&fixture).unwrap();
        assert!(second != name && second.starts_with(&name[..8]), "{second}");
    }
}

#[tokio::test]
async fn the_snapshot_is_skipped_on_request() {
    let mut fixture =
        running(json!({ "SkipFinalSnapshot": true, "FinalSnapshotIdentifier": "unused" })).await;
    succeeded(fixture.delete().await);
    assert_eq!(
        requests(&fixture),
        [json!({ "Action": "DeleteCluster", "SkipFinalClusterSnapshot": "true" })]
    );
    assert_eq!(final_snapshot(&fixture), None);
}

#[tokio::test]
async fn a_cluster_that_is_already_gone_is_deleted() {
    let mut fixture = running(json!({})).await;
    fixture.simulator.tamper(&fixture.id, &Tampering::Delete);
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn a_delete_that_meets_hidden_work_is_retried_until_that_ends() {
    let (mut fixture, console) = running_with_console().await;
    // Someone else starts work that a look at the cluster does not show.
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(6)), "ModifyCluster"));
    let request = console.modify_cluster().cluster_identifier(&fixture.id);
    request.hsm_client_certificate_identifier("client").send().await.unwrap();
    fixture.changes();

    succeeded(fixture.delete().await);
    let statuses: Vec<_> = fixture.changes().iter().map(|call| call.status).collect();
    assert!(matches!(statuses[..], [400, .., 200]), "{statuses:?}");
    assert!(final_snapshot(&fixture).is_some());
}

#[tokio::test]
async fn a_final_snapshot_that_fails_is_taken_again() {
    let mut fixture = running(json!({})).await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "DeleteCluster"));
    succeeded(fixture.delete().await);
    assert!(final_snapshot(&fixture).is_some());
}

#[tokio::test]
async fn a_paused_cluster_is_resumed_for_its_final_snapshot() {
    let mut fixture = paused(json!({})).await;
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), ["ResumeCluster", "DeleteCluster"]);
    assert!(final_snapshot(&fixture).is_some());
}

#[tokio::test]
async fn a_broken_cluster_is_kept_until_its_snapshot_is_waived() {
    let mut fixture = running(json!({})).await;
    set_fact(&fixture, "/ClusterStatus", "hardware-failure");
    failed_with(fixture.delete().await, "SkipFinalSnapshot");
    succeeded(fixture.patch(json!({ "SkipFinalSnapshot": true })).await);
    succeeded(fixture.delete().await);
    assert_eq!(final_snapshot(&fixture), None);
}

#[tokio::test]
async fn a_stack_that_does_not_say_when_its_deletion_began_is_still_deleted_after_a_rollback() {
    let mut fixture = running(json!({})).await;
    let last_updated = fixture.world.now();
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    succeeded(fixture.roll_back_success().await);
    fixture.world.stacks.enter(&fixture.resource.stack_id, last_updated, "DELETE_IN_PROGRESS");
    succeeded(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}
