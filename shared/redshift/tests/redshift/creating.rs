use std::time::Duration;

use longhaul_embedded::StackResource;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_create_carries_the_mark_and_nothing_that_was_not_asked_for() {
    let mut fixture = empty().await;
    let outputs = succeeded(fixture.create(warehouse(json!({ "NumberOfNodes": null }))).await);
    let expected = json!({
        "Action": "CreateCluster",
        "ClusterType": "single-node",
        "NodeType": "ra3.xlplus",
        "MasterUsername": "steward",
        "ManageMasterPassword": "true",
        "Tags.Tag.1.Key": "longhaul-owner",
        "Tags.Tag.1.Value": fixture.mark(),
    });
    assert_eq!(requests(&fixture), [expected]);
    assert!(
        fixture.id.starts_with("shop-subject-")
            && outputs["Endpoint.Address"].starts_with(&fixture.id)
    );
    assert_eq!(outputs["Endpoint"], format!("{}:5439", outputs["Endpoint.Address"]));
    assert_eq!(
        outputs["Arn"],
        format!("arn:aws:redshift:us-east-1:123456789012:cluster:{}", fixture.id)
    );
    assert_eq!(outputs["DBName"], "dev");
    assert!(outputs["MasterPasswordSecretArn"].contains(":secret:redshift!"));
}

#[tokio::test]
async fn zero_and_false_are_sent() {
    let mut fixture = empty().await;
    let zeroes = json!({ "NodeType": "dc2.large", "AutomatedSnapshotRetentionPeriod": 0, "PubliclyAccessible": false, "AllowVersionUpgrade": false });
    succeeded(fixture.create(warehouse(zeroes)).await);
    let [request] = &requests(&fixture)[..] else { panic!("one call should do") };
    let sent = ["AutomatedSnapshotRetentionPeriod", "PubliclyAccessible", "AllowVersionUpgrade"];
    assert_eq!(sent.map(|name| &request[name]), ["0", "false", "false"]);
}

#[tokio::test]
async fn an_elastic_ip_turns_off_the_relocation_that_would_be_the_default() {
    let public = json!({ "ClusterSubnetGroupName": "three-zones", "PubliclyAccessible": true, "ElasticIp": "203.0.113.7" });
    assert_eq!(fact(&running(public).await, "AvailabilityZoneRelocation"), false);
}

#[tokio::test]
async fn what_the_create_call_cannot_set_follows_it() {
    let mut fixture = empty().await;
    let extras = json!({
        "LoggingProperties": { "BucketName": "audit" },
        "DestinationRegion": "us-west-2",
        "ManualSnapshotRetentionPeriod": 30,
        "DeferMaintenanceDuration": 14,
        "NamespaceResourcePolicy": r#"{"Statement": []}"#,
    });
    succeeded(fixture.create(warehouse(extras)).await);
    assert_eq!(
        fixture.change_names(),
        [
            "CreateCluster",
            "PutResourcePolicy",
            "EnableLogging",
            "ModifyClusterMaintenance",
            "EnableSnapshotCopy"
        ]
    );
    assert_eq!(fact(&fixture, "ClusterSnapshotCopyStatus")["ManualSnapshotRetentionPeriod"], 30);
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn an_unencrypted_cluster_is_refused_without_a_call() {
    let mut fixture = empty().await;
    failed_with(
        fixture.create(warehouse(json!({ "Encrypted": false }))).await,
        "Encrypted: must not be false",
    );
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn a_slow_create_costs_one_call_for_each_look_until_it_is_ready() {
    let mut fixture = empty().await;
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(40)), "CreateCluster"));
    let ready_at = fixture.world.now() + Duration::from_mins(40);
    succeeded(fixture.create(warehouse(json!({}))).await);
    let calls = fixture.simulator.take_calls();
    let mut early = calls.iter().filter(|call| !call.changing && call.at < ready_at);
    assert!(early.clone().count() > 10 && early.all(|call| call.operation == "DescribeClusters"));
}

#[tokio::test]
async fn not_found_just_after_the_create_is_waited_out() {
    let mut fixture = empty().await;
    fixture
        .simulator
        .inject(Fault { times: 6, ..Fault::once(Mishap::StaleRead, "DescribeClusters") });
    succeeded(fixture.create(warehouse(json!({}))).await);
    let calls = fixture.simulator.take_calls();
    assert!(calls.iter().skip_while(|call| !call.changing).any(|call| call.status == 404));
    assert_eq!(calls.iter().filter(|call| call.changing).count(), 1);
}

#[tokio::test]
async fn an_unheard_of_status_means_wait_even_if_it_starts_with_available() {
    let mut fixture = empty().await;
    fixture
        .simulator
        .inject(Fault { times: 5, ..Fault::once(Mishap::UnknownStatus, "DescribeClusters") });
    succeeded(fixture.create(warehouse(json!({}))).await);
    assert_eq!(fixture.simulator.take_faults(), []);
    assert_eq!(fact(&fixture, "ClusterStatus"), "available");
}

#[tokio::test]
async fn a_lost_reply_makes_one_cluster() {
    let mut fixture = empty().await;
    fixture.simulator.inject(Fault::once(Mishap::LostReply, "CreateCluster"));
    succeeded(fixture.create(warehouse(json!({}))).await);
    assert_eq!(fixture.change_names(), ["CreateCluster"]);
}

#[tokio::test]
async fn a_cluster_that_never_came_up_says_why_and_goes_without_a_snapshot() {
    let mut fixture = empty().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "CreateCluster"));
    failed_with(fixture.create(warehouse(json!({}))).await, "incompatible-network");
    succeeded(fixture.delete().await);
    assert_eq!(final_snapshot(&fixture), None);
}

#[tokio::test]
async fn a_name_that_is_taken_fails_and_the_rollback_leaves_its_cluster_alone() {
    let named = json!({ "ClusterIdentifier": "shared" });
    let mut fixture = running(named.clone()).await;
    fixture.resource = StackResource::new("rival", "Subject", "Custom::RedshiftCluster");
    failed_with(fixture.create(warehouse(named)).await, "shared");
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn an_old_cluster_that_could_not_be_created_today_can_be_adopted() {
    let mut fixture =
        running(json!({ "ClusterIdentifier": "old", "MasterUserPassword": PASSWORD })).await;
    fixture.simulator.tamper("old", &Tampering::SetMark(None));
    set_fact(&fixture, "/Encrypted", false);
    set_fact(&fixture, "/Port", 5000);
    fixture.resource = StackResource::new("heir", "Subject", "Custom::RedshiftCluster");
    let old = json!({ "ClusterIdentifier": "old", "Adopt": true, "Encrypted": false, "Port": 5000, "ManageMasterPassword": false });
    succeeded(fixture.create(warehouse(old)).await);
    assert_eq!(fixture.change_names(), ["CreateTags"]);

    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), ["DeleteTags"]);
    assert_eq!(fact(&fixture, "MasterUserPassword"), PASSWORD);
}
