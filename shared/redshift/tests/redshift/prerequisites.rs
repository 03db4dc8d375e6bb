//! The snapshots that Redshift wants before a pause or a classic resize.

use longhaul_engine::Action;
use longhaul_sim::{Fault, Mishap};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_cluster_without_a_backup_gets_one_that_expires_and_is_then_paused() {
    for reply_is_lost in [false, true] {
        let mut fixture = running(json!({})).await;
        let fault = Fault::once(Mishap::LostReply, "CreateClusterSnapshot");
        fixture.simulator.inject(Fault { times: reply_is_lost.into(), ..fault });
        perform(&mut fixture, Action::Pause).await;
        assert_eq!(fact(&fixture, "ClusterStatus"), "paused");
        let [_refused, snapshot, _] = &requests(&fixture)[..] else { panic!("three should do") };
        assert_eq!(snapshot["ManualSnapshotRetentionPeriod"], "7");
    }
}

#[tokio::test]
async fn each_classic_resize_to_managed_storage_follows_a_snapshot_of_its_own() {
    let mut fixture = running(json!({ "Classic": true })).await;
    perform(&mut fixture, Action::Snapshot).await;
    fixture.changes();
    for nodes in [12, 2] {
        fixture.simulator.inject("takes=25m:CreateClusterSnapshot".parse().unwrap());
        succeeded(fixture.patch(json!({ "NumberOfNodes": nodes })).await);
        assert_eq!(fixture.change_names(), ["CreateClusterSnapshot", "ResizeCluster"]);
    }
}

#[tokio::test]
async fn a_snapshot_from_a_resize_that_failed_serves_again_only_while_it_is_fresh() {
    for (hours, calls) in [(1, 1), (10, 2)] {
        let mut fixture = running(json!({ "Classic": true })).await;
        fixture.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
        failed_with(fixture.patch(json!({ "NumberOfNodes": 12 })).await, "InvalidParameterValue");
        wait(&mut fixture, hours).await;
        fixture.changes();
        succeeded(fixture.patch(json!({ "NumberOfNodes": 12 })).await);
        assert_eq!(fixture.changes().len(), calls);
    }
}

#[tokio::test]
async fn other_resizes_need_no_snapshot() {
    for (node_type, from, to, classic) in
        [("dc2.large", 1, 2, "true"), ("ra3.xlplus", 2, 1, "true"), ("ra3.xlplus", 1, 2, "false")]
    {
        let size = json!({ "NodeType": node_type, "NumberOfNodes": from, "Classic": classic });
        let mut fixture = running(size).await;
        succeeded(fixture.patch(json!({ "NumberOfNodes": to })).await);
        let [request] = &requests(&fixture)[..] else { panic!("one call should do") };
        assert_eq!(request["Classic"], classic);
    }
}

#[tokio::test]
async fn there_is_no_way_back_to_local_storage() {
    let mut fixture = running(json!({})).await;
    failed_with(fixture.patch(json!({ "NodeType": "dc2.large" })).await, "to an older type");
    assert_eq!(fixture.change_names(), NO_CALLS);
}
