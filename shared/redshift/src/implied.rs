//! The properties that follow from others.

use serde_json::{Map, Value, json};

use crate::live::{is_default_key, is_service_linked};
use crate::spec::ClusterType;

type Properties = Map<String, Value>;

const DEFERRAL_TIMES: [&str; 3] =
    ["DeferMaintenanceStartTime", "DeferMaintenanceEndTime", "DeferMaintenanceDuration"];

pub(crate) fn complete(properties: &mut Properties) {
    // Redshift reads these as "use the default", never as "have none".
    for name in [
        "VpcSecurityGroupIds",
        "ClusterSecurityGroups",
        "LoggingProperties",
        "NamespaceResourcePolicy",
    ] {
        if properties.get(name).is_some_and(|value| *value == json!([]) || *value == json!({})) {
            properties.shift_remove(name);
        }
    }
    origin_and_size(properties);
    keys_and_roles(properties);
    snapshot_copy(properties);
    let has_password = properties.contains_key("MasterUserPassword");
    default(properties, "ManageMasterPassword", !has_password);
    if DEFERRAL_TIMES.iter().any(|name| properties.contains_key(*name)) {
        default(properties, "DeferMaintenance", true);
    }
    if let Some(status) = properties.get("AvailabilityZoneRelocationStatus") {
        let enabled = status == "enabled";
        default(properties, "AvailabilityZoneRelocation", enabled);
    }
    if let Some(Value::Object(logging)) = properties.get_mut("LoggingProperties") {
        default(logging, "LogDestinationType", "s3");
    }
    if let Some(policy) = properties.get_mut("NamespaceResourcePolicy")
        && let Some(Ok(document)) = policy.as_str().map(serde_json::from_str)
    {
        *policy = document;
    }
}

/// Whether Redshift may move the cluster to another zone by itself, at any time.
pub(crate) fn may_change_zone(properties: &Value) -> bool {
    properties["AvailabilityZoneRelocation"] == true || properties["MultiAZ"] == true
}

fn origin_and_size(properties: &mut Properties) {
    if let Some(Value::String(node_type)) = properties.get_mut("NodeType") {
        node_type.make_ascii_lowercase();
    }
    let restores =
        properties.contains_key("SnapshotIdentifier") || properties.contains_key("SnapshotArn");
    if restores {
        // The native type demands these even of a restore, which cannot set them. If they were
        // compared, one that differs from the snapshot's would ask for a replacement for ever.
        properties.shift_remove("DBName");
        properties.shift_remove("MasterUsername");
    }
    if properties.get("ClusterType").map_or(!restores, |chosen| chosen == "single-node") {
        default(properties, "NumberOfNodes", 1);
    }
    if let Some(nodes) = properties.get("NumberOfNodes").and_then(Value::as_i64) {
        default(properties, "ClusterType", ClusterType::of(nodes).as_str());
    }
}

fn keys_and_roles(properties: &mut Properties) {
    if properties.contains_key("KmsKeyId") {
        default(properties, "Encrypted", true);
    }
    for name in ["KmsKeyId", "MasterPasswordSecretKmsKeyId"] {
        if properties.get(name).and_then(Value::as_str).is_some_and(is_default_key) {
            properties.shift_remove(name);
        }
    }
    if let Some(Value::Array(roles)) = properties.get_mut("IamRoles") {
        roles.retain(|role| !role.as_str().is_some_and(is_service_linked));
    }
}

fn snapshot_copy(properties: &mut Properties) {
    const AUTOMATED: &str = "SnapshotCopyRetentionPeriod";
    const MANUAL: &str = "SnapshotCopyManualRetentionPeriod";
    if properties.get("SnapshotCopyManual") == Some(&Value::Bool(true))
        && !properties.contains_key(MANUAL)
        && let Some(days) = properties.shift_remove(AUTOMATED)
    {
        default(properties, MANUAL, days);
    }
    if properties.contains_key("DestinationRegion") {
        default(properties, AUTOMATED, 7);
        // The native type applies the cluster's own setting to the copies too.
        let manual = properties.get("ManualSnapshotRetentionPeriod").cloned();
        default(properties, MANUAL, manual.unwrap_or(json!(-1)));
    }
}

fn default(properties: &mut Properties, name: &str, value: impl Into<Value>) {
    properties.entry(name).or_insert_with(|| value.into());
}
