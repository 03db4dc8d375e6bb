use longhaul_embedded::merged;
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::support::*;

const LOADER: &str = "arn:aws:iam::123456789012:role/loader";
const READER: &str = "arn:aws:iam::123456789012:role/reader";
const NEW_PASSWORD: &str = "Second-Passw0rd";

#[tokio::test]
async fn no_property_is_ignored() {
    let mut fixture = running(
        json!({ "AllowReplacement": true, "Classic": true, "MasterUserPassword": PASSWORD }),
    )
    .await;
    let in_place = [
        json!({ "Tags": { "team": "data" } }),
        json!({ "NamespaceResourcePolicy": { "Statement": [{ "Effect": "Allow" }] } }),
        json!({ "VpcSecurityGroupIds": ["sg-1"] }),
        json!({ "ClusterSecurityGroups": ["legacy"] }),
        json!({ "ClusterParameterGroupName": "Tuned" }),
        json!({ "AutomatedSnapshotRetentionPeriod": 7, "ClusterVersion": "1.0" }),
        json!({ "ManualSnapshotRetentionPeriod": 30 }),
        json!({ "PreferredMaintenanceWindow": "Sun:05:00-Sun:05:30" }),
        json!({ "MaintenanceTrackName": "trailing" }),
        json!({ "AllowVersionUpgrade": false }),
        json!({ "HsmClientCertificateIdentifier": "client", "HsmConfigurationIdentifier": "vault" }),
        json!({ "MasterUserPassword": NEW_PASSWORD }),
        json!({ "MasterUserPassword": null, "ManageMasterPassword": true }),
        json!({ "MasterPasswordSecretKmsKeyId": "secret-key" }),
        json!({ "IamRoles": [LOADER] }),
        json!({ "DefaultIamRoleArn": LOADER }),
        json!({ "LoggingProperties": { "BucketName": "audit" } }),
        json!({ "LoggingProperties": { "S3KeyPrefix": "warehouse/" } }),
        json!({ "DestinationRegion": "us-west-2" }),
        json!({ "SnapshotCopyGrantName": "copies" }),
        json!({ "SnapshotCopyRetentionPeriod": 14 }),
        json!({ "SnapshotCopyManualRetentionPeriod": 90 }),
        json!({ "DeferMaintenanceStartTime": "2030-11-20T00:00:00Z", "DeferMaintenanceDuration": 10 }),
        json!({ "DeferMaintenanceDuration": null, "DeferMaintenanceEndTime": "2030-12-24T00:00:00+01:00" }),
        json!({ "DeferMaintenance": false }),
        json!({ "PubliclyAccessible": true }),
        json!({ "ElasticIp": "203.0.113.7" }),
        json!({ "PubliclyAccessible": null, "ElasticIp": null }),
        json!({ "EnhancedVpcRouting": true }),
        json!({ "Encrypted": false, "DestinationRegion": null, "SnapshotCopyGrantName": null, "SnapshotCopyRetentionPeriod": null, "SnapshotCopyManualRetentionPeriod": null }),
        json!({ "Encrypted": true }),
        json!({ "KmsKeyId": "data-key" }),
        json!({ "NumberOfNodes": 4 }),
        json!({ "NodeType": "ra3.4xlarge" }),
        json!({ "NodeType": "ra3.xlplus", "ClusterType": "single-node", "NumberOfNodes": null }),
        json!({ "Port": 8191 }),
        json!({ "AvailabilityZoneRelocation": true }),
        json!({ "AvailabilityZone": "us-east-1b" }),
        json!({ "ClusterType": null, "NumberOfNodes": 2 }),
        json!({ "AvailabilityZoneRelocation": false, "MultiAZ": true }),
        json!({ "RevisionTarget": "100001" }),
    ];
    let replacing = [
        json!({ "DBName": "sales" }),
        json!({ "MasterUsername": "keeper" }),
        json!({ "ClusterSubnetGroupName": "private" }),
        json!({ "SnapshotIdentifier": "nightly" }),
        json!({ "SnapshotClusterIdentifier": "source" }),
        json!({ "OwnerAccount": "210987654321" }),
        json!({ "SnapshotIdentifier": null, "SnapshotArn": "arn:aws:redshift:us-east-1:210987654321:snapshot:source/weekly" }),
        json!({ "ClusterIdentifier": "renamed" }),
    ];
    let clusters = 1 + replacing.len();
    assert_eq!(fixture.ignored_changes(in_place.into_iter().chain(replacing)).await, [""; 0]);
    assert_eq!(fixture.simulator.holdings().len(), clusters);
}

#[tokio::test]
async fn size_public_access_and_password_are_three_calls_with_a_wait_between() {
    let mut fixture = running(json!({ "MasterUserPassword": PASSWORD })).await;
    let id = fixture.id.clone();
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4, "PubliclyAccessible": true, "MasterUserPassword": NEW_PASSWORD })).await);
    let expected = [
        json!({ "Action": "ModifyCluster", "MasterUserPassword": NEW_PASSWORD }),
        json!({ "Action": "ModifyCluster", "PubliclyAccessible": "true" }),
        json!({ "Action": "ResizeCluster", "ClusterType": "multi-node", "NodeType": "ra3.xlplus", "NumberOfNodes": "4", "Classic": "false" }),
    ];
    assert_eq!(requests(&fixture), expected);
    assert_eq!(fixture.id, id);
}

#[tokio::test]
async fn settings_share_one_call_that_holds_only_what_changed() {
    let mut fixture = running(json!({ "ManualSnapshotRetentionPeriod": 30 })).await;
    succeeded(
        fixture
            .patch(json!({ "AllowVersionUpgrade": false, "VpcSecurityGroupIds": ["sg-1"] }))
            .await,
    );
    let expected = json!({ "Action": "ModifyCluster", "AllowVersionUpgrade": "false", "VpcSecurityGroupIds.VpcSecurityGroupId.1": "sg-1" });
    assert_eq!(requests(&fixture), [expected]);
}

#[tokio::test]
async fn changes_made_while_the_cluster_stays_available_are_waited_for() {
    let mut fixture = running(json!({ "MasterUserPassword": PASSWORD })).await;
    for (name, value) in [
        ("MasterUserPassword", json!(NEW_PASSWORD)),
        ("VpcSecurityGroupIds", json!(["sg-0default", "sg-1"])),
    ] {
        fixture.simulator.inject("takes=10m:ModifyCluster".parse().unwrap());
        succeeded(fixture.patch(json!({ name: value })).await);
        assert_eq!(fact(&fixture, name), value);
    }
}

#[tokio::test]
async fn changing_only_the_snapshot_policy_or_a_spelling_calls_nothing() {
    let before = json!({ "VpcSecurityGroupIds": ["sg-1", "sg-2"], "PreferredMaintenanceWindow": "sun:05:00-sun:05:30" });
    let mut fixture = running(before).await;
    let after = json!({
        "SkipFinalSnapshot": true,
        "ClusterType": "multi-node",
        "VpcSecurityGroupIds": ["sg-2", "sg-1"],
        "PreferredMaintenanceWindow": "Sun:05:00-Sun:05:30",
    });
    succeeded(fixture.patch(after).await);
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn a_new_parameter_group_reports_that_it_awaits_a_reboot() {
    let mut fixture = running(json!({})).await;
    let outputs = succeeded(
        fixture.patch(json!({ "ClusterParameterGroupName": "tuned", "NumberOfNodes": 4 })).await,
    );
    assert_eq!(outputs["ParameterApplyStatus"], "pending-reboot");
    assert_eq!(fixture.change_names(), ["ModifyCluster", "ResizeCluster"]);
}

#[tokio::test]
async fn the_password_passes_to_redshift_and_back_and_is_never_shown() {
    let mut fixture = running(json!({ "MasterUserPassword": PASSWORD })).await;
    let outputs = succeeded(fixture.patch(json!({ "MasterUserPassword": null })).await);
    assert_ne!(outputs["MasterPasswordSecretArn"], "");
    failed_with(
        fixture.patch(json!({ "ManageMasterPassword": false })).await,
        "MasterUserPassword: is required",
    );

    fixture.world.secrets.put("warehouse", NEW_PASSWORD);
    let outputs = succeeded(
        fixture
            .patch(json!({ "MasterUserPassword": "{{resolve:secretsmanager:warehouse}}" }))
            .await,
    );
    assert_eq!(outputs["MasterPasswordSecretArn"], "");
    assert_eq!(fact(&fixture, "MasterUserPassword"), NEW_PASSWORD);

    let recorder = &fixture.world.recorder;
    let shown = format!("{:?} {:?}", recorder.take_entries(), recorder.take_events());
    assert!(shown.contains("ChangePassword") && !shown.contains("Passw0rd"));
}

#[tokio::test]
async fn removed_properties_are_undone() {
    let extras = json!({
        "Tags": { "team": "data" },
        "IamRoles": [LOADER, READER],
        "DefaultIamRoleArn": LOADER,
        "LoggingProperties": { "LogDestinationType": "cloudwatch", "LogExports": ["userlog"] },
        "DestinationRegion": "us-west-2",
        "SnapshotCopyRetentionPeriod": 14,
        "DeferMaintenanceDuration": 14,
        "NamespaceResourcePolicy": { "Statement": [] },
        "PubliclyAccessible": true,
        "Port": 5440,
    });
    let mut fixture = running(extras).await;
    succeeded(fixture.update(warehouse(json!({}))).await);
    for name in [
        "DefaultIamRoleArn",
        "Logging",
        "ClusterSnapshotCopyStatus",
        "DeferredMaintenanceWindow",
        "ResourcePolicy",
    ] {
        assert_eq!(fact(&fixture, name), Value::Null, "{name}");
    }
    let left = ["Tags", "IamRoles", "PubliclyAccessible", "Port"].map(|name| fact(&fixture, name));
    assert_eq!(json!(left), json!([{ "longhaul-owner": fixture.mark() }, [], false, 5439]));
}

#[tokio::test]
async fn a_removed_property_does_not_bring_back_public_access_or_the_expiry_of_snapshots() {
    let names = ["PubliclyAccessible", "ManualSnapshotRetentionPeriod"];
    let mut fixture = running(json!({})).await;
    set_fact(&fixture, "/PubliclyAccessible", true);
    set_fact(&fixture, "/ManualSnapshotRetentionPeriod", 3);
    let safe = json!({ "PubliclyAccessible": false, "ManualSnapshotRetentionPeriod": 365 });
    succeeded(fixture.patch(safe).await);
    wait(&mut fixture, 25).await;
    succeeded(fixture.update(warehouse(json!({}))).await);
    assert_eq!(json!(names.map(|name| fact(&fixture, name))), json!([false, -1]));
}

#[tokio::test]
async fn tags_are_swapped_at_the_limit_and_other_writers_tags_survive() {
    let tags = |prefix: &str| {
        (0..48).map(|number| (format!("{prefix} {number}"), "<é&>")).collect::<Value>()
    };
    let mut fixture = running(json!({ "Tags": tags("old") })).await;
    set_fact(&fixture, "/Tags/audited", "yes");
    succeeded(fixture.update(warehouse(json!({ "Tags": tags("new") }))).await);
    assert_eq!(fixture.change_names(), ["DeleteTags", "CreateTags"]);
    assert_eq!(
        fact(&fixture, "Tags"),
        merged(&tags("new"), &json!({ "audited": "yes", "longhaul-owner": fixture.mark() }))
    );
}

#[tokio::test]
async fn snapshots_are_copied_to_a_new_region_by_turning_copying_off_and_on() {
    let mut fixture = running(json!({ "DestinationRegion": "us-west-2" })).await;
    succeeded(fixture.patch(json!({ "DestinationRegion": "eu-west-1", "SnapshotCopyManual": true, "SnapshotCopyRetentionPeriod": 90 })).await);
    assert_eq!(fixture.change_names(), ["DisableSnapshotCopy", "EnableSnapshotCopy"]);
    let expected = json!({ "DestinationRegion": "eu-west-1", "RetentionPeriod": 7, "ManualSnapshotRetentionPeriod": 90 });
    assert_eq!(fact(&fixture, "ClusterSnapshotCopyStatus"), expected);
}

#[tokio::test]
async fn a_move_to_another_zone_turns_relocation_on_first() {
    let mut fixture = running(json!({ "AvailabilityZone": "us-east-1a" })).await;
    succeeded(
        fixture
            .patch(json!({ "AvailabilityZone": "us-east-1c", "AvailabilityZoneRelocation": true }))
            .await,
    );
    let expected = [
        json!({ "Action": "ModifyCluster", "AvailabilityZoneRelocation": "true" }),
        json!({ "Action": "ModifyCluster", "AvailabilityZone": "us-east-1c" }),
    ];
    assert_eq!(requests(&fixture), expected);
}

#[tokio::test]
async fn impossible_changes_are_refused_before_any_call() {
    let before = warehouse(json!({ "PubliclyAccessible": true, "ElasticIp": "203.0.113.7" }));
    let mut fixture = running(before.clone()).await;
    for (patch, words) in [
        (json!({ "DBName": "sales" }), "AllowReplacement"),
        (json!({ "MasterUsername": "keeper" }), "AllowReplacement"),
        (json!({ "DBName": "sales", "AllowReplacement": true }), "ElasticIp: is in use"),
        (json!({ "AvailabilityZone": "us-east-1c" }), "AvailabilityZoneRelocation"),
        (json!({ "ElasticIp": null }), "ElasticIp: can be removed only"),
        (json!({ "MultiAZ": true }), "MultiAZ: cannot be turned on"),
        (json!({ "Port": 5000 }), "Port: must be in"),
        (json!({ "HsmClientCertificateIdentifier": "client" }), "must be given together"),
    ] {
        let wanted = merged(&merged(&before, &patch), &json!({ "Tags": { "team": "data" } }));
        failed_with(fixture.update(wanted.clone()).await, words);
        succeeded(fixture.roll_back(wanted).await);
    }
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn removed_relocation_stays_because_its_default_depends_on_the_cluster() {
    let mut fixture = running(json!({ "ClusterSubnetGroupName": "three-zones" })).await;
    succeeded(fixture.patch(json!({ "AvailabilityZoneRelocation": false })).await);
    succeeded(fixture.patch(json!({ "AvailabilityZoneRelocation": null })).await);
    assert_eq!(fact(&fixture, "AvailabilityZoneRelocation"), false);
}

#[tokio::test]
async fn an_elastic_ip_is_refused_while_relocation_or_multi_az_is_on() {
    let address = json!({ "PubliclyAccessible": true, "ElasticIp": "203.0.113.7" });
    for (before, words) in [
        (json!({ "ClusterSubnetGroupName": "three-zones" }), "relocation is on"),
        (json!({ "MultiAZ": true }), "Multi-AZ cluster"),
    ] {
        let mut fixture = running(before).await;
        failed_with(fixture.patch(address.clone()).await, words);
        assert_eq!(fixture.change_names(), NO_CALLS);
    }
}

#[tokio::test]
async fn encryption_changes_only_once_snapshots_are_no_longer_copied() {
    let mut fixture = running(json!({ "DestinationRegion": "us-west-2" })).await;
    let wanted = warehouse(json!({ "DestinationRegion": "us-west-2", "KmsKeyId": "data-key" }));
    failed_with(fixture.update(wanted.clone()).await, "remove DestinationRegion");
    succeeded(fixture.roll_back(wanted).await);
    assert_eq!(fixture.change_names(), NO_CALLS);
    succeeded(fixture.update(warehouse(json!({ "KmsKeyId": "data-key" }))).await);
    assert_eq!(fixture.change_names(), ["DisableSnapshotCopy", "ModifyCluster"]);
}

#[tokio::test]
async fn a_rollback_undoes_the_calls_that_came_before_the_failure() {
    let mut fixture = running(json!({ "MasterUserPassword": PASSWORD })).await;
    let before = fixture.holding();
    fixture.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    let wanted = warehouse(
        json!({ "MasterUserPassword": NEW_PASSWORD, "Tags": { "team": "data" }, "VpcSecurityGroupIds": ["sg-1"], "NumberOfNodes": 4 }),
    );
    failed_with(fixture.update(wanted.clone()).await, "InvalidParameterValue");
    assert_eq!(fact(&fixture, "MasterUserPassword"), NEW_PASSWORD);
    succeeded(fixture.roll_back(wanted).await);
    assert_eq!(fixture.holding(), before);
}
