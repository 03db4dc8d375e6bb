use longhaul_embedded::fields_without_a_rule;
use longhaul_engine::Kind;
use serde_json::{Value, json};

use crate::support::{PASSWORD, kind, warehouse};

fn offline() -> Kind {
    kind("http://127.0.0.1:9")
}

/// What is wrong with these properties for a new cluster.
fn problems(kind: &Kind, patch: Value) -> Vec<String> {
    let properties = warehouse(patch).as_object().cloned().unwrap_or_default();
    let problems =
        kind.read(&properties).map_or_else(|all| all.0, |given| kind.create_problems(&given));
    problems.iter().map(ToString::to_string).collect()
}

#[test]
fn every_property_has_a_rule_for_how_it_changes() {
    assert_eq!(fields_without_a_rule(&offline()), [""; 0]);
}

#[test]
fn what_redshift_accepts_is_accepted() {
    let kind = offline();
    for patch in [
        json!({ "MasterUsername": "data_ops+etl.1@example-co" }),
        json!({ "DBName": "sales_2027" }),
        json!({ "ClusterIdentifier": "a".repeat(63) }),
        json!({ "NodeType": "zz9.plural", "Port": 1150 }),
        json!({ "NodeType": "dc2.large", "AutomatedSnapshotRetentionPeriod": 0, "Port": 65535 }),
        json!({ "Port": 8215, "ManualSnapshotRetentionPeriod": -1 }),
        json!({ "PreferredMaintenanceWindow": "Sat:23:45-Sun:00:15" }),
        json!({ "MasterUserPassword": "{{resolve:secretsmanager:warehouse:SecretString:password}}" }),
        json!({ "SnapshotIdentifier": "nightly", "MasterUsername": null, "Encrypted": false }),
        json!({ "DestinationRegion": "us-west-2", "SnapshotCopyManual": true, "SnapshotCopyRetentionPeriod": 400 }),
        json!({ "LoggingProperties": {}, "Tags": [{ "Key": "équipe", "Value": "" }] }),
    ] {
        assert_eq!(problems(&kind, patch.clone()), [""; 0], "{patch}");
    }
}

#[test]
fn what_redshift_would_refuse_is_refused_naming_the_property() {
    let kind = offline();
    let fifty_tags: Value = (0..50).map(|number| (format!("key{number}"), "value")).collect();
    for (patch, blamed) in [
        (json!({ "ClusterIdentifier": "a".repeat(64) }), "ClusterIdentifier"),
        (json!({ "ClusterIdentifier": "1st" }), "ClusterIdentifier"),
        (json!({ "ClusterIdentifier": "two--hyphens" }), "ClusterIdentifier"),
        (json!({ "ClusterIdentifier": "trailing-" }), "ClusterIdentifier"),
        (json!({ "ClusterIdentifier": "Upper" }), "ClusterIdentifier"),
        (json!({ "DBName": "Sales" }), "DBName"),
        (json!({ "FinalSnapshotIdentifier": "1st" }), "FinalSnapshotIdentifier"),
        (json!({ "SkipFinalSnapshot": "" }), "SkipFinalSnapshot"),
        (json!({ "MasterUsername": "Public" }), "MasterUsername"),
        (json!({ "MasterUsername": "a:b" }), "MasterUsername"),
        (json!({ "MasterUsername": null }), "MasterUsername"),
        (json!({ "MasterUserPassword": "Sh0rt" }), "MasterUserPassword"),
        (json!({ "MasterUserPassword": "no-upper-case-1" }), "MasterUserPassword"),
        (json!({ "MasterUserPassword": "Has-An-@-Sign-1" }), "MasterUserPassword"),
        (
            json!({ "MasterUserPassword": PASSWORD, "ManageMasterPassword": true }),
            "MasterUserPassword",
        ),
        (json!({ "ManageMasterPassword": false }), "MasterUserPassword"),
        (json!({ "AutomatedSnapshotRetentionPeriod": -1 }), "AutomatedSnapshotRetentionPeriod"),
        (json!({ "AutomatedSnapshotRetentionPeriod": 0 }), "AutomatedSnapshotRetentionPeriod"),
        (json!({ "AutomatedSnapshotRetentionPeriod": 36 }), "AutomatedSnapshotRetentionPeriod"),
        (json!({ "ManualSnapshotRetentionPeriod": 0 }), "ManualSnapshotRetentionPeriod"),
        (json!({ "Port": 5000 }), "Port"),
        (json!({ "NodeType": "dc2.large", "Port": 1149 }), "Port"),
        (json!({ "ClusterType": "single-node" }), "NumberOfNodes"),
        (json!({ "ClusterType": "multi-node", "NumberOfNodes": null }), "NumberOfNodes"),
        (json!({ "Encrypted": false }), "Encrypted"),
        (json!({ "KmsKeyId": "alias/warehouse" }), "KmsKeyId"),
        (
            json!({ "PreferredMaintenanceWindow": "sun:05:00-sun:05:29" }),
            "PreferredMaintenanceWindow",
        ),
        (
            json!({ "PreferredMaintenanceWindow": "sun:25:00-mon:05:00" }),
            "PreferredMaintenanceWindow",
        ),
        (json!({ "ElasticIp": "203.0.113.7" }), "ElasticIp"),
        (json!({ "MultiAZ": true, "NumberOfNodes": null }), "MultiAZ"),
        (json!({ "MultiAZ": true, "AvailabilityZoneRelocationStatus": "enabled" }), "MultiAZ"),
        (json!({ "DefaultIamRoleArn": "arn:aws:iam::123456789012:role/a" }), "DefaultIamRoleArn"),
        (json!({ "DeferMaintenance": true }), "DeferMaintenance"),
        (json!({ "DeferMaintenanceEndTime": "next week" }), "DeferMaintenanceEndTime"),
        (json!({ "SnapshotCopyGrantName": "copies" }), "SnapshotCopyGrantName"),
        (
            json!({ "DestinationRegion": "us-west-2", "SnapshotCopyRetentionPeriod": 36 }),
            "SnapshotCopyRetentionPeriod",
        ),
        (
            json!({ "LoggingProperties": { "S3KeyPrefix": "audit" } }),
            "LoggingProperties.BucketName",
        ),
        (json!({ "NamespaceResourcePolicy": "not json" }), "NamespaceResourcePolicy"),
        (json!({ "Tags": { "longhaul-owner": "me" } }), "Tags.longhaul-owner"),
        (json!({ "Tags": { "aws:team": "data" } }), "Tags.aws:team"),
        (json!({ "Tags": { "team": "data\r" } }), "Tags.team"),
        (json!({ "IamRoles": ["loader"] }), "IamRoles.0"),
        (json!({ "IamRoles": ["arn:aws:iam::123456789012:instance-profile/a"] }), "IamRoles.0"),
        (json!({ "VpcSecurityGroupIds": ["warehouse"] }), "VpcSecurityGroupIds.0"),
        (json!({ "ElasticIp": "eipalloc-1", "PubliclyAccessible": true }), "ElasticIp"),
        (json!({ "KmsKeyId": "arn:aws:iam::123456789012:role/a" }), "KmsKeyId"),
        (json!({ "HsmClientCertificateIdentifier": "client" }), "HsmConfigurationIdentifier"),
        (json!({ "SnapshotArn": "nightly" }), "SnapshotArn"),
        (json!({ "SnapshotIdentifier": "nightly", "OwnerAccount": "me" }), "OwnerAccount"),
        (json!({ "NodeType": "ra3.4xlarge", "NumberOfNodes": null }), "NumberOfNodes"),
        (json!({ "NodeType": "dc2.large", "MultiAZ": true }), "MultiAZ"),
        (json!({ "MasterUsername": "a{{resolve:secretsmanager:login}}" }), "MasterUsername"),
        (json!({ "MasterUsername": "{{resolve:ssm:login}}" }), "MasterUsername"),
        (
            json!({ "LoggingProperties": { "BucketName": "arn:aws:s3:::audit" } }),
            "LoggingProperties.BucketName",
        ),
        (
            json!({ "LoggingProperties": { "BucketName": "audit", "LogExports": ["querylog"] } }),
            "LoggingProperties.LogExports",
        ),
        (json!({ "Tags": fifty_tags }), "Tags"),
    ] {
        let found = problems(&kind, patch.clone());
        assert!(
            found.len() == 1 && found[0].starts_with(&format!("{blamed}: ")),
            "{patch}: {found:?}"
        );
    }
}

#[test]
fn outputs_are_not_inputs_and_commands_name_their_action() {
    let kind = offline();
    for (property, words) in [
        ("endpoint", "is an output"),
        ("cluster_public_key", "is an output"),
        ("cluster_revision_number", "is an output"),
        ("DeferMaintenanceIdentifier", "is an output"),
        ("ResourceAction", "Action Pause, Resume or Failover"),
        ("RotateEncryptionKey", "Action RotateKey"),
    ] {
        let found = problems(&kind, json!({ property: "true" }));
        assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
    }
}

#[test]
fn terraforms_names_mean_the_same_as_the_native_ones() {
    let read = |patch| offline().read(warehouse(patch).as_object().unwrap()).unwrap().properties;
    assert_eq!(
        read(
            json!({ "database_name": "sales", "master_password": PASSWORD, "availability_zone_relocation_enabled": "true", "multi_az": false })
        ),
        read(
            json!({ "DBName": "sales", "MasterUserPassword": PASSWORD, "AvailabilityZoneRelocation": true, "MultiAZ": false })
        ),
    );
}

#[test]
fn an_import_neither_restores_nor_hands_over_the_password() {
    let state = json!({
        "snapshot_identifier": "nightly",
        "kms_key_id": "AWS_OWNED_KMS_KEY",
        "manage_master_password": null,
        "master_password_secret_arn": "",
    });
    let mut attributes = state.as_object().unwrap().clone();
    offline().adjust_terraform(&mut attributes);
    assert_eq!(
        Value::from(attributes),
        json!({ "manage_master_password": false, "master_password_secret_arn": "" })
    );
}

#[test]
fn every_missing_property_is_named_at_once() {
    let found = problems(&offline(), json!({ "NodeType": null, "MasterUsername": null }));
    assert_eq!(found, ["NodeType: is required", "MasterUsername: is required"]);
}
