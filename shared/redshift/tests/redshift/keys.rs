use longhaul_embedded::StackResource;
use longhaul_sim::Tampering;
use serde_json::{Value, json};

use crate::support::*;

const LOGIN: &str = "{{resolve:secretsmanager:login:SecretString:username::}}";

#[tokio::test]
async fn a_removed_key_is_left_for_the_default_one() {
    for name in ["KmsKeyId", "MasterPasswordSecretKmsKeyId"] {
        let mut fixture = running(json!({ name: "own-key" })).await;
        succeeded(fixture.patch(json!({ name: null })).await);
        assert_eq!(fixture.change_names(), ["ModifyCluster"]);
        assert_eq!(json!([fact(&fixture, name), fact(&fixture, "Encrypted")]), json!([null, true]));
    }
}

#[tokio::test]
async fn the_default_keys_may_be_given_by_their_names() {
    let defaults = json!({ "KmsKeyId": "AWS_OWNED_KMS_KEY", "MasterPasswordSecretKmsKeyId": "alias/aws/secretsmanager" });
    let mut fixture = running(defaults).await;
    assert_eq!(fact(&fixture, "KmsKeyId"), Value::Null);
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn the_user_name_may_come_from_a_secret() {
    let mut fixture = empty().await;
    fixture.world.secrets.put("login", r#"{"username": "keeper"}"#);
    succeeded(fixture.create(warehouse(json!({ "MasterUsername": LOGIN }))).await);
    assert_eq!(fact(&fixture, "MasterUsername"), "keeper");
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(fixture.drift().await, []);
    succeeded(fixture.patch(json!({ "MasterUsername": "keeper" })).await);
    assert_eq!(fixture.change_names(), ["CreateCluster", "ResizeCluster"]);
}

#[tokio::test]
async fn a_restore_does_not_read_the_user_name_that_it_cannot_set() {
    let fixture =
        running(json!({ "MasterUsername": LOGIN, "SnapshotIdentifier": "nightly" })).await;
    assert_eq!(fact(&fixture, "MasterUsername"), "awsuser");
}

#[tokio::test]
async fn a_cluster_is_adopted_and_not_replaced_when_its_user_name_is_a_reference() {
    let mut fixture = running(json!({ "ClusterIdentifier": "old" })).await;
    fixture.simulator.tamper("old", &Tampering::SetMark(None));
    fixture.resource = StackResource::new("heir", "Subject", "Custom::RedshiftCluster");
    let adoption = json!({ "ClusterIdentifier": "old", "Adopt": true, "MasterUsername": LOGIN });
    succeeded(fixture.create(warehouse(adoption)).await);
    assert_eq!(fixture.change_names(), ["CreateTags"]);
}
