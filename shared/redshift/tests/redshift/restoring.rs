use std::time::Duration;

use longhaul_embedded::StackResource;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_restore_replaces_the_mark_it_inherits_then_sets_tags_and_password() {
    let source = json!({ "DBName": "sales", "NumberOfNodes": 4, "FinalSnapshotIdentifier": "farewell", "Tags": { "team": "old" }, "MasterUserPassword": PASSWORD });
    let mut fixture = running(source).await;
    succeeded(fixture.delete().await);
    fixture.changes();

    fixture.resource = StackResource::new("heir", "Subject", "Custom::RedshiftCluster");
    let restored = json!({
        "SnapshotIdentifier": "farewell",
        "NumberOfNodes": null,
        "DBName": "unused",
        "MasterUserPassword": "Second-Passw0rd",
        "Tags": { "team": "data" },
    });
    let outputs = succeeded(fixture.create(warehouse(restored)).await);
    assert_eq!(
        fixture.change_names(),
        ["RestoreFromClusterSnapshot", "CreateTags", "CreateTags", "ModifyCluster"]
    );
    assert_eq!(fact(&fixture, "Tags"), json!({ "longhaul-owner": fixture.mark(), "team": "data" }));
    assert_eq!(fact(&fixture, "MasterUserPassword"), "Second-Passw0rd");
    assert_eq!((&*outputs["DBName"], fact(&fixture, "NumberOfNodes")), ("sales", json!(4)));
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn a_restore_whose_reply_is_lost_is_still_recognised() {
    let mut fixture = empty().await;
    fixture.simulator.inject(Fault::once(Mishap::LostReply, "RestoreFromClusterSnapshot"));
    succeeded(fixture.create(warehouse(json!({ "SnapshotIdentifier": "nightly" }))).await);
    assert_eq!(fixture.change_names(), ["RestoreFromClusterSnapshot", "CreateTags"]);
}

#[tokio::test]
async fn a_restore_that_fails_or_runs_out_of_time_leaks_nothing() {
    for (fault, words) in [("fails-later", "incompatible-restore"), ("takes=2h", "ServiceTimeout")]
    {
        let mut fixture = empty().await;
        fixture.simulator.inject(fault.parse().unwrap());
        failed_with(
            fixture.create(warehouse(json!({ "SnapshotIdentifier": "nightly" }))).await,
            words,
        );
        fixture.delete().await;
        fixture.settle().await;
        assert_eq!(fixture.holding(), None, "{fault}");
    }
}

#[tokio::test]
async fn forgetting_the_snapshot_afterwards_keeps_the_cluster() {
    let mut fixture =
        running(json!({ "SnapshotIdentifier": "nightly", "MasterUsername": "awsuser" })).await;
    succeeded(fixture.patch(json!({ "SnapshotIdentifier": null })).await);
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn a_cluster_that_someone_restored_under_our_name_is_kept_and_can_be_adopted() {
    let (mut fixture, console) = running_with_console().await;
    let id = fixture.id.clone();
    let deletion = console.delete_cluster().cluster_identifier(&id);
    deletion.final_cluster_snapshot_identifier("rescue").send().await.unwrap();
    fixture.world.run_for(Duration::from_mins(10)).await.unwrap();
    let restore = console.restore_from_cluster_snapshot().cluster_identifier(&id);
    restore.snapshot_identifier("rescue").manage_master_password(true).send().await.unwrap();
    fixture.world.run_for(Duration::from_mins(10)).await.unwrap();
    fixture.changes();

    failed_with(fixture.patch(json!({ "NumberOfNodes": 4 })).await, "remove its tag");
    failed_with(fixture.delete().await, "remove its tag");
    fixture.simulator.tamper(&id, &Tampering::SetMark(None));
    let heir = StackResource::new("shop", "Heir", "Custom::RedshiftCluster");
    let original = std::mem::replace(&mut fixture.resource, heir);
    succeeded(fixture.create(warehouse(json!({ "ClusterIdentifier": id, "Adopt": true }))).await);
    fixture.resource = original;
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), ["CreateTags"]);
}
