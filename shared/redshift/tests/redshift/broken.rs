//! A cluster that has lost its key, and an account that denies some reads.

use std::time::Duration;

use longhaul_embedded::Fixture;
use longhaul_engine::Action;
use longhaul_sim::{Fault, Mishap};
use serde_json::json;

use crate::support::*;

fn fail_for_good(fixture: &Fixture, mishap: Mishap) {
    for read in ["GetResourcePolicy", "DescribeLoggingStatus"] {
        fixture.simulator.inject(Fault { times: 100_000, ..Fault::once(mishap, read) });
    }
}

#[tokio::test]
async fn a_cluster_without_its_key_is_not_waited_for_and_its_delete_is_tried() {
    let mut fixture = running(json!({ "KmsKeyId": "data-key" })).await;
    set_fact(&fixture, "/ClusterStatus", "inaccessible-kms-key");
    let start = fixture.world.now();
    failed_with(fixture.delete().await, "within 14 days");
    assert!(fixture.world.now() < start + Duration::from_mins(10));
    assert!(fixture.change_names().contains(&"DeleteCluster".to_owned()));

    let mut fixture = running(json!({ "KmsKeyId": "data-key", "SkipFinalSnapshot": true })).await;
    set_fact(&fixture, "/ClusterStatus", "inaccessible-kms-key");
    succeeded(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn a_read_that_keeps_failing_stops_nothing_that_has_no_use_for_it() {
    for mishap in [Mishap::Deny, Mishap::ServerError] {
        let mut fixture = empty().await;
        fail_for_good(&fixture, mishap);
        succeeded(fixture.create(warehouse(json!({}))).await);
        succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
        perform(&mut fixture, Action::Reboot).await;
        succeeded(fixture.delete().await);
        assert!(final_snapshot(&fixture).is_some());
    }
}

#[tokio::test]
async fn what_cannot_be_read_is_not_drift_and_is_never_said_to_have_changed() {
    let used = json!({ "LoggingProperties": { "BucketName": "audit" }, "NamespaceResourcePolicy": { "Statement": [] } });
    for name in ["LoggingProperties", "NamespaceResourcePolicy"] {
        let mut fixture = running(used.clone()).await;
        fail_for_good(&fixture, Mishap::Deny);
        assert_eq!(fixture.drift().await, []);
        succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
        failed_with(fixture.patch(json!({ name: null })).await, "AccessDenied");
    }
}

#[tokio::test]
async fn a_cluster_without_its_key_has_drifted() {
    let mut fixture = running(json!({ "KmsKeyId": "data-key" })).await;
    set_fact(&fixture, "/ClusterStatus", "inaccessible-kms-key");
    let drift = format!("{:?}", fixture.drift().await);
    assert!(drift.contains("inaccessible-kms-key"), "{drift}");
}
