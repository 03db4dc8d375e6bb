//! What a rollback puts back, and the order that spares it what it cannot.

use longhaul_embedded::merged;
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_rollback_puts_back_every_value_that_was_overwritten() {
    let role = "arn:aws:iam::123456789012:role/loader";
    for patch in [
        json!({ "KmsKeyId": "data-key" }),
        json!({ "MasterPasswordSecretKmsKeyId": "secret-key" }),
        json!({ "IamRoles": [role], "DefaultIamRoleArn": role }),
        json!({ "LoggingProperties": { "BucketName": "audit", "S3KeyPrefix": "logs" } }),
        json!({ "DestinationRegion": "us-west-2", "SnapshotCopyGrantName": "copies" }),
        json!({ "NamespaceResourcePolicy": { "Statement": [] }, "DeferMaintenanceDuration": 7 }),
        json!({ "PubliclyAccessible": true, "ElasticIp": "203.0.113.7" }),
        json!({ "AvailabilityZoneRelocation": true, "AvailabilityZone": "us-east-1c" }),
        json!({ "MultiAZ": true, "Port": 5440, "EnhancedVpcRouting": true }),
        json!({ "VpcSecurityGroupIds": ["sg-1"], "PreferredMaintenanceWindow": "sun:05:00-sun:05:30" }),
        json!({ "MaintenanceTrackName": "trailing", "AutomatedSnapshotRetentionPeriod": 9 }),
    ] {
        let mut fixture = running(json!({})).await;
        let described = async |fixture: &longhaul_embedded::Fixture| {
            fixture.kind.describe(&fixture.id).await.unwrap().unwrap().live
        };
        let before = described(&fixture).await;
        succeeded(fixture.patch(patch.clone()).await);
        assert_ne!(described(&fixture).await, before, "{patch}");
        succeeded(fixture.roll_back_success().await);
        assert_eq!(described(&fixture).await, before, "{patch}");
        assert_eq!(fact(&fixture, "DeferredMaintenanceWindow"), Value::Null);
    }
}

#[tokio::test]
async fn nothing_irreversible_is_done_before_a_resize_that_is_refused() {
    let copying = json!({ "DestinationRegion": "us-west-2" });
    for (before, patch) in [
        (
            json!({ "AutomatedSnapshotRetentionPeriod": 35 }),
            json!({ "AutomatedSnapshotRetentionPeriod": null }),
        ),
        (copying.clone(), json!({ "DestinationRegion": null })),
        (copying, json!({ "SnapshotCopyRetentionPeriod": 2 })),
        (json!({ "MasterUserPassword": PASSWORD }), json!({ "MasterUserPassword": null })),
        (json!({}), json!({ "KmsKeyId": "data-key" })),
        (json!({}), json!({ "RevisionTarget": "100001" })),
    ] {
        let mut fixture = running(before).await;
        fixture.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
        failed_with(fixture.patch(merged(&patch, &json!({ "NumberOfNodes": 4 }))).await, "Resize");
        assert_eq!(fixture.change_names(), ["ResizeCluster"], "{patch}");
    }
}

#[tokio::test]
async fn a_rollback_leaves_the_new_key_and_then_restarts_the_copying_that_it_prevented() {
    let mut fixture = running(json!({ "DestinationRegion": "us-west-2" })).await;
    succeeded(fixture.patch(json!({ "DestinationRegion": null, "KmsKeyId": "data-key" })).await);
    fixture.changes();
    succeeded(fixture.roll_back_success().await);
    assert_eq!(fact(&fixture, "KmsKeyId"), Value::Null);
    assert_eq!(fixture.change_names(), ["ModifyCluster", "EnableSnapshotCopy"]);
    assert!(fixture.drift().await.is_empty());
}

#[tokio::test]
async fn a_rollback_never_gives_the_old_count_to_a_node_type_that_cannot_go_back() {
    let mut fixture = running(json!({ "NodeType": "dc2.large", "NumberOfNodes": 4 })).await;
    succeeded(fixture.patch(json!({ "NodeType": "ra3.4xlarge", "NumberOfNodes": 2 })).await);
    succeeded(fixture.roll_back_success().await);
    assert_eq!(fixture.change_names(), ["ResizeCluster"]);
    assert_eq!(fixture.drift().await.len(), 2);
}
