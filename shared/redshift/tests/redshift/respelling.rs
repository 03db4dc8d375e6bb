//! What Redshift adds, moves or spells in its own way.

use longhaul_engine::Action;
use serde_json::json;

use crate::support::*;

fn role(name: &str) -> String {
    format!("arn:aws:iam::123456789012:role/{name}")
}

#[tokio::test]
async fn the_service_linked_role_is_never_named_even_if_the_template_does() {
    let linked = role("aws-service-role/redshift.amazonaws.com/AWSServiceRoleForRedshift");
    let mut fixture = running(json!({ "IamRoles": [linked, role("loader")] })).await;
    succeeded(fixture.patch(json!({ "IamRoles": [role("reader"), role("writer")] })).await);
    assert_eq!(fixture.drift().await, []);
    succeeded(fixture.patch(json!({ "IamRoles": null })).await);
    assert_eq!(fact(&fixture, "IamRoles"), json!([]));
}

#[tokio::test]
async fn no_respelling_is_drift_or_costs_a_second_call() {
    let statement = |account: &str| json!({ "Principal": { "AWS": [account] }, "Action": ["redshift:A", "redshift:B"] });
    let mut fixture = running(json!({ "MasterUsername": "Steward" })).await;
    let given = json!({
        "NamespaceResourcePolicy": { "Statement": [statement("111111111111"), statement("222222222222")] },
        "VpcSecurityGroupIds": ["sg-1", "sg-2"],
        "ClusterSecurityGroups": ["Legacy"],
        "LoggingProperties": { "BucketName": "audit", "S3KeyPrefix": "logs", "LogExports": ["userlog", "connectionlog"] },
        "DestinationRegion": "us-west-2",
        "SnapshotCopyGrantName": "Copies",
    });
    succeeded(fixture.patch(given).await);
    assert_eq!(
        fixture.change_names(),
        ["PutResourcePolicy", "ModifyCluster", "EnableLogging", "EnableSnapshotCopy"]
    );
    assert_eq!(fixture.drift().await, []);

    let other = json!({ "Statement": [statement("111111111111"), statement("333333333333")] });
    set_fact(&fixture, "/ResourcePolicy", other.to_string());
    assert_eq!(fixture.drift().await.len(), 1);
}

#[tokio::test]
async fn a_failover_moves_the_cluster_and_that_is_not_drift() {
    let mut fixture = running(json!({ "MultiAZ": true, "AvailabilityZone": "us-east-1a" })).await;
    perform(&mut fixture, Action::Failover).await;
    assert_eq!(fixture.change_names(), ["FailoverPrimaryCompute"]);
    assert_eq!(fact(&fixture, "AvailabilityZone"), "us-east-1b");
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn an_import_names_the_settings_that_it_cannot_carry() {
    let mut fixture = running(json!({})).await;
    let left_out = async |fixture: &longhaul_embedded::Fixture| {
        let (_, inventory) = fixture.kind.describe_fully(&fixture.id).await.unwrap().unwrap().live;
        inventory.left_out().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(left_out(&fixture).await, [""; 0]);
    succeeded(fixture.patch(json!({ "DeferMaintenanceDuration": 14 })).await);
    set_fact(&fixture, "/Logging", json!({ "LogDestinationType": "s3table" }));
    assert_eq!(left_out(&fixture).await, ["DeferredMaintenanceWindows", "LoggingProperties"]);
}
