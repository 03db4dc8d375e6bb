use longhaul_embedded::Fixture;
use serde_json::{Value, json};

use crate::support::*;

/// The node type, the count and whether it was classic, of each resize.
fn resizes(fixture: &Fixture) -> Vec<Value> {
    let size = |request: &Value| {
        json!([request["NodeType"], request["NumberOfNodes"], request["Classic"]])
    };
    requests(fixture)
        .iter()
        .filter(|request| request["Action"] == "ResizeCluster")
        .map(size)
        .collect()
}

#[tokio::test]
async fn a_resize_is_elastic_where_it_can_be_even_with_consent_to_a_classic_one() {
    let mut fixture = running(json!({ "Classic": true })).await;
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(
        (fact(&fixture, "ClusterStatus"), fact(&fixture, "NumberOfNodes")),
        (json!("available"), json!(4))
    );
    succeeded(fixture.patch(json!({ "NodeType": "ra3.4xlarge" })).await);
    assert_eq!(
        resizes(&fixture),
        [json!(["ra3.xlplus", "4", "false"]), json!(["ra3.4xlarge", "4", "false"])]
    );
}

#[tokio::test]
async fn a_classic_resize_needs_consent() {
    for (from, to) in [(1, 4), (2, 1), (2, 12)] {
        let mut fixture = running(json!({ "NumberOfNodes": from })).await;
        failed_with(fixture.patch(json!({ "NumberOfNodes": to })).await, "set Classic to true");
        assert_eq!(fixture.change_names(), NO_CALLS);
        succeeded(fixture.patch(json!({ "NumberOfNodes": to, "Classic": true })).await);
        assert_eq!(resizes(&fixture), [json!(["ra3.xlplus", to.to_string(), "true"])]);
    }
}

#[tokio::test]
async fn redshift_is_asked_whether_a_new_node_type_is_within_elastic_reach() {
    let mut fixture = running(json!({})).await;
    let far = json!({ "NodeType": "ra3.4xlarge", "NumberOfNodes": 20 });
    failed_with(fixture.patch(far.clone()).await, "set Classic to true");
    fixture.properties["Classic"] = true.into();
    succeeded(fixture.patch(far).await);
    assert_eq!(
        resizes(&fixture),
        [json!(["ra3.4xlarge", "20", "false"]), json!(["ra3.4xlarge", "20", "true"])]
    );
}

#[tokio::test]
async fn a_resize_can_outlast_the_stacks_hour() {
    let mut fixture = running(json!({ "Classic": true, "OnDeadline": "Continue" })).await;
    fixture.simulator.inject("takes=3h:ResizeCluster".parse().unwrap());
    let outputs = succeeded(fixture.patch(json!({ "NumberOfNodes": 12 })).await);
    assert_eq!(
        (fact(&fixture, "ClusterStatus"), &*outputs["Endpoint.Port"]),
        (json!("resizing"), "5439")
    );
    fixture.settle().await;
    assert_eq!(fact(&fixture, "NumberOfNodes"), 12);
}

#[tokio::test]
async fn a_full_cluster_can_be_mended_by_a_resize() {
    let mut fixture = running(json!({})).await;
    set_fact(&fixture, "/ClusterStatus", "storage-full");
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(fact(&fixture, "ClusterStatus"), "available");
}

#[tokio::test]
async fn a_rollback_without_consent_to_a_classic_resize_keeps_the_size_as_drift() {
    let mut fixture = running(json!({})).await;
    succeeded(fixture.patch(json!({ "NumberOfNodes": 12, "Classic": true })).await);
    succeeded(fixture.roll_back_success().await);
    assert_eq!(resizes(&fixture).len(), 1);
    let drift = fixture.drift().await;
    assert_eq!(drift.iter().map(|one| one.path.to_string()).collect::<Vec<_>>(), ["NumberOfNodes"]);
}
