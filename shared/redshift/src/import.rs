//! What is particular to Redshift in turning a cluster, or Terraform's state of one, into
//! a template that adopts.

use longhaul_engine::Inventory;
use serde_json::{Map, Value, json};

use crate::implied::may_change_zone;
use crate::live::{Live, is_default_key, is_service_linked};

pub(crate) fn from_terraform(attributes: &mut Map<String, Value>) {
    // Adoption restores nothing, and the other two only steer Terraform.
    let history =
        ["snapshot_identifier", "snapshot_arn", "snapshot_cluster_identifier", "owner_account"];
    for name in
        history.into_iter().chain(["apply_immediately", "master_password_wo_version", "region"])
    {
        attributes.shift_remove(name);
    }
    // Terraform can leave this as it was before a resize, or record a paused cluster as one node.
    attributes.shift_remove("cluster_type");
    if attributes.get("kms_key_id").and_then(Value::as_str).is_some_and(is_default_key) {
        attributes.shift_remove("kms_key_id");
    }
    if let Some(Value::Array(roles)) = attributes.get_mut("iam_roles") {
        roles.retain(|role| !role.as_str().is_some_and(is_service_linked));
    }
    // Left unset, it would ask Redshift to take over a password that it does not manage.
    let secret = attributes.get("master_password_secret_arn").and_then(Value::as_str);
    let is_managed = secret.is_some_and(|arn| !arn.is_empty());
    let managed = attributes.entry("manage_master_password").or_insert(Value::Null);
    *managed = (is_managed || *managed == true).into();
}

pub(crate) fn tidy(properties: &mut Value) {
    let may_move = may_change_zone(properties);
    let Value::Object(properties) = properties else { return };
    properties.shift_remove("AquaConfigurationStatus");
    if may_move {
        properties.shift_remove("AvailabilityZone");
    }
}

/// The SDK keeps no member that it does not know, so this lists those that it knows, that someone
/// sets, and that the properties do not carry.
pub(crate) fn inventory(live: &Live) -> Inventory {
    let (cluster, properties) = (&live.cluster, live.properties());
    let logs = live.logging.as_ref().is_some_and(|logging| logging.logging_enabled == Some(true));
    let mut reply = json!({
        "AvailabilityZone": may_change_zone(&properties),
        "CatalogArn": cluster.catalog_arn,
        "CustomDomainCertificateArn": cluster.custom_domain_certificate_arn,
        "CustomDomainName": cluster.custom_domain_name,
        "DeferredMaintenanceWindows": live.deferral(),
        "ExtraComputeForAutomaticOptimization": (cluster.extra_compute_for_automatic_optimization())
            .is_some_and(|state| ["true", "enabled"].iter().any(|on| state.eq_ignore_ascii_case(on))),
        "IpAddressType": cluster.ip_address_type,
        "LoggingProperties": logs && properties["LoggingProperties"].is_null(),
        "LoggingPublishStatus": cluster.logging_publish_status().is_some_and(|status| status.s3_tables.is_some()),
        "SnapshotScheduleIdentifier": cluster.snapshot_schedule_identifier,
    });
    for (property, _) in &live.unread {
        reply[property] = true.into();
    }
    Inventory { reply, defaults: &[("IpAddressType", "ipv4")], ..Inventory::default() }
}
