//! What a GKE on AWS cluster returns to, and what counts as no change.

use serde_json::{Value, json};

use crate::gke_aws::{control_plane, created};
use crate::support::{fact, identity_by_number, inventory, refusal, succeeds, tamper};

#[tokio::test]
async fn a_removed_root_volume_returns_to_google_s_defaults() {
    let fast = json!({ "SizeGib": 64, "VolumeType": "GP3", "Iops": 5000, "Throughput": 300 });
    let mut fixture = created(control_plane(json!({ "RootVolume": fast }))).await;
    succeeds(fixture.update(control_plane(json!({}))).await);
    let default = json!({ "sizeGib": 32, "volumeType": "GP2" });
    assert_eq!(fact(&fixture, "/controlPlane/rootVolume"), default);
}

#[tokio::test]
async fn an_instance_profile_s_name_and_arn_are_one_profile() {
    let mut fixture = created(control_plane(json!({ "IamInstanceProfile": "plane" }))).await;
    let arn = "arn:aws:iam::111122223333:instance-profile/plane";
    succeeds(fixture.update(control_plane(json!({ "IamInstanceProfile": arn }))).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn a_cluster_is_the_same_under_its_project_s_number_and_is_imported_whole() {
    let fixture = created(control_plane(json!({}))).await;
    assert_eq!(identity_by_number(&fixture, "acme").await, Some(fixture.holding().unwrap().serial));
    assert_eq!(inventory(&fixture).await.left_out(), []);
}

#[tokio::test]
async fn ranges_for_pods_and_services_must_not_overlap() {
    let mut properties: Value = control_plane(json!({}));
    let fixture = created(properties.clone()).await;
    properties["Networking"]["ServiceAddressCidrBlocks"] = json!(["10.8.4.0/24"]);
    assert!(refusal(&fixture, &properties).contains("must not overlap"));
}

#[tokio::test]
async fn a_name_is_refused_offline_where_google_needs_an_arn() {
    let fixture = created(control_plane(json!({}))).await;
    for patch in [
        json!({ "AwsServicesAuthentication": { "RoleArn": "api" } }),
        json!({ "DatabaseEncryption": { "KmsKeyArn": "alias/secrets" } }),
        json!({ "ProxyConfig": { "SecretArn": "proxy", "SecretVersion": "one" } }),
    ] {
        assert!(refusal(&fixture, &control_plane(patch)).contains("'s ARN"));
    }
}

#[tokio::test]
async fn a_rollback_puts_back_a_proxy_that_the_template_never_named() {
    let mut fixture = created(control_plane(json!({}))).await;
    let arn = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:proxy";
    let theirs = json!({ "secretArn": arn, "secretVersion": "one" });
    tamper(&fixture, "/controlPlane/proxyConfig", theirs.clone());
    let ours = json!({ "ProxyConfig": { "SecretArn": arn, "SecretVersion": "two" } });
    succeeds(fixture.update(control_plane(ours)).await);
    succeeds(fixture.roll_back_success().await);
    assert_eq!(fact(&fixture, "/controlPlane/proxyConfig"), theirs);
}
