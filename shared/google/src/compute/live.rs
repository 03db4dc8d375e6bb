//! A live instance as a state, as properties and as outputs.

use google_cloud_compute_v1::model::instance::Status;
use google_cloud_compute_v1::model::{AccessConfig, AttachedDisk, Instance, NetworkInterface};
use longhaul_engine::{Outputs, Power, Seen, State};
use serde_json::{Map, Value, json};

use super::changes::ANY_CPU;
use super::{boot_disk, disks, features};
use crate::labels;
use crate::names::{last_segment, part, relative, same_resource};
use crate::outputs::as_text;

pub(super) const OUTPUTS: &[(&str, &str)] = &[
    ("Name", "The instance's name."),
    ("SelfLink", "Its URL in the Compute API."),
    ("InstanceId", "The number that Compute Engine gave it."),
    ("CurrentStatus", "Its status when the operation ended, such as RUNNING or TERMINATED."),
    ("CpuPlatform", "The CPU generation that it runs on."),
    ("InternalIp", "The internal address of its first interface."),
    ("ExternalIp", "The external address of its first interface, if it has one."),
];

pub(super) fn seen(instance: Instance) -> Seen<Instance> {
    Seen {
        identity: instance.id.map(|id| id.to_string()),
        mark: labels::mark(&instance.labels),
        state: power(&instance).map_or(State::Busy(None), State::Settled),
        status: instance.status.as_ref().map(Status::to_string).unwrap_or_default(),
        live: instance,
    }
}

pub(super) fn outputs(live: &Instance) -> Outputs {
    let first = live.network_interfaces.first();
    as_text(json!({
        "Name": live.name,
        "SelfLink": live.self_link,
        "InstanceId": live.id,
        "CurrentStatus": live.status,
        "CpuPlatform": live.cpu_platform,
        "InternalIp": first.map(|interface| &interface.network_ip),
        "ExternalIp": first.and_then(|interface| interface.access_configs.first()).map(|config| &config.nat_ip),
    }))
}

pub(super) fn properties(live: &Instance) -> Value {
    let boot_disk = boot_disk::of(live).ok().map(|boot| {
        let mut properties = disk(boot);
        properties["AutoDelete"] = json!(boot.auto_delete);
        properties["Interface"] = json!(boot.interface);
        properties["InitializeParams"] = json!({ "Size": boot.disk_size_gb });
        properties
    });
    let scratch_disks = live.disks.iter().filter(|disk| disks::is_scratch(disk)).map(|disk| {
        json!({ "Interface": disk.interface, "DeviceName": disk.device_name, "Size": disk.disk_size_gb })
    });
    let accelerators = live.guest_accelerators.iter().map(|accelerator| {
        json!({ "Type": name(&accelerator.accelerator_type), "Count": accelerator.accelerator_count })
    });
    let scheduling = live.scheduling.as_ref().map(|scheduling| {
        let affinities = scheduling.node_affinities.iter().map(
            |rule| json!({ "Key": rule.key, "Operator": rule.operator, "Values": rule.values }),
        );
        json!({
            "AutomaticRestart": scheduling.automatic_restart.unwrap_or(scheduling.preemptible != Some(true)),
            "OnHostMaintenance": scheduling.on_host_maintenance,
            "Preemptible": scheduling.preemptible,
            "ProvisioningModel": scheduling.provisioning_model.as_ref().map_or("STANDARD".into(), ToString::to_string),
            "InstanceTerminationAction": scheduling.instance_termination_action,
            "MaxRunDuration": scheduling.max_run_duration.as_ref().map(|limit| {
                json!({ "Seconds": limit.seconds, "Nanos": limit.nanos.filter(|nanos| *nanos > 0) })
            }),
            "OnInstanceStopAction": scheduling.on_instance_stop_action.as_ref().map(|action| {
                json!({ "DiscardLocalSsd": action.discard_local_ssd })
            }),
            "MinNodeCpus": scheduling.min_node_cpus.filter(|cpus| *cpus > 0),
            "NodeAffinities": affinities.collect::<Value>(),
        })
    });
    let shielding = live.shielded_instance_config.as_ref().map(|shielding| {
        json!({
            "EnableSecureBoot": shielding.enable_secure_boot,
            "EnableVtpm": shielding.enable_vtpm,
            "EnableIntegrityMonitoring": shielding.enable_integrity_monitoring,
        })
    });
    let account = live.service_accounts.first();
    let mut properties = json!({
        "Name": live.name,
        "Project": project(&live.zone),
        "Zone": name(&live.zone),
        "MachineType": name(&live.machine_type),
        "MinCpuPlatform": live.min_cpu_platform.as_deref().filter(|name| !name.is_empty()).unwrap_or(ANY_CPU),
        "Description": live.description,
        "Hostname": live.hostname,
        "CanIpForward": live.can_ip_forward,
        "BootDisk": boot_disk,
        "AttachedDisk": disks::data_disks(live).map(disk).collect::<Value>(),
        "ScratchDisk": scratch_disks.collect::<Value>(),
        "NetworkInterface": live.network_interfaces.iter().map(interface).collect::<Value>(),
        "Tags": live.tags.iter().flat_map(|tags| tags.items.clone()).collect::<Value>(),
        "ServiceAccount": account.map(|account| json!({ "Email": account.email, "Scopes": account.scopes })),
        "Scheduling": scheduling,
        "GuestAccelerator": accelerators.collect::<Value>(),
        "ShieldedInstanceConfig": shielding,
        "ResourcePolicies": live.resource_policies.iter().map(|link| relative(link)).collect::<Value>(),
        "DeletionProtection": live.deletion_protection,
        "DesiredStatus": power(live).map(|power| if power == Power::Running { "RUNNING" } else { "TERMINATED" }),
    });
    for (name, feature) in features::properties(live) {
        properties[name] = feature;
    }
    let mut properties = without_unset(properties);
    features::respell_confidentiality(&mut properties);
    // In these, an empty string is a value.
    let entries = live.metadata.iter().flat_map(|metadata| &metadata.items);
    let metadata = entries
        .filter_map(|item| Some((item.key.clone()?, item.value.clone().unwrap_or_default())));
    properties["Metadata"] = metadata.collect();
    properties["Labels"] = json!(labels::visible(&live.labels));
    properties
}

pub(super) fn disk(disk: &AttachedDisk) -> Value {
    json!({
        "Source": disk.source.as_deref().map(relative),
        "DeviceName": disk.device_name,
        "Mode": disk.mode,
        "KmsKeySelfLink": disks::kms_key(disk),
    })
}

pub(super) fn interface(interface: &NetworkInterface) -> Value {
    let access_config = interface.access_configs.first().map(|config| {
        json!({
            "NatIp": config.nat_ip,
            "NetworkTier": tier(config),
            "PublicPtrDomainName": config.public_ptr_domain_name,
        })
    });
    let ipv6_access_config = interface.ipv_6_access_configs.first().map(|config| {
        json!({
            "ExternalIpv6": config.external_ipv_6,
            "ExternalIpv6PrefixLength": config.external_ipv_6_prefix_length,
            "Name": config.name,
            "NetworkTier": tier(config),
            "PublicPtrDomainName": config.public_ptr_domain_name,
        })
    });
    let aliases = interface.alias_ip_ranges.iter().map(|range| {
        json!({ "IpCidrRange": range.ip_cidr_range, "SubnetworkRangeName": range.subnetwork_range_name })
    });
    json!({
        "Network": interface.network.as_deref().map(relative),
        "Subnetwork": interface.subnetwork.as_deref().map(relative),
        "SubnetworkProject": project(&interface.subnetwork),
        "NetworkIp": interface.network_ip,
        "AccessConfig": access_config,
        "Ipv6AccessConfig": ipv6_access_config,
        "AliasIpRange": aliases.collect::<Value>(),
        "NicType": interface.nic_type,
        "StackType": interface.stack_type.as_ref().map_or("IPV4_ONLY".into(), ToString::to_string),
        "QueueCount": interface.queue_count.filter(|count| *count > 0),
    })
}

/// Whether two blocks of properties agree on a field, which they do if it is not wanted.
pub(super) fn agrees(wanted: &Value, actual: &Value, field: &str) -> bool {
    match (&wanted[field], &actual[field]) {
        (Value::String(wanted), Value::String(actual)) => same_resource(wanted, actual),
        (wanted, actual) => wanted.is_null() || wanted == actual,
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Older instances show none.
fn tier(config: &AccessConfig) -> String {
    config.network_tier.as_ref().map_or("PREMIUM".into(), ToString::to_string)
}

fn power(live: &Instance) -> Option<Power> {
    match live.status {
        Some(Status::Running) => Some(Power::Running),
        Some(Status::Terminated | Status::Stopped | Status::Suspended) => Some(Power::Paused),
        _ => None,
    }
}

fn name(link: &Option<String>) -> Option<&str> {
    link.as_deref().map(last_segment)
}

fn project(link: &Option<String>) -> Option<&str> {
    part(link.as_deref()?, "projects")
}

fn without_unset(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_unset).collect(),
        Value::Object(fields) => {
            let set = fields.into_iter().filter(|(_, value)| !value.is_null() && value != "");
            set.map(|(name, value)| (name, without_unset(value))).collect::<Map<_, _>>().into()
        }
        scalar => scalar,
    }
}
