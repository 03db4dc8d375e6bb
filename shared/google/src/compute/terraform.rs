//! Terraform's state also holds what the provider and Compute Engine filled in. An imported template
//! should say only what somebody chose.

use serde_json::{Map, Value};

use super::changes::ANY_CPU;
use super::implied::{STARTUP_SCRIPT, is_confidential};
use super::{INSTANCES, features};
use crate::labels;
use crate::names::{last_segment, relative};

pub(super) fn adjust(attributes: &mut Map<String, Value>) {
    let link = attributes.get("self_link").and_then(Value::as_str);
    if let Some(place) = link.and_then(|link| INSTANCES.parse(link, None)) {
        attributes.extend([
            ("project".into(), place.project.into()),
            ("zone".into(), place.location.into()),
        ]);
    }
    // Under their names as outputs, other resources' uses of them become references.
    let first = attributes.get("network_interface").map_or(&Value::Null, |all| &all[0]);
    let addresses = [
        ("internal_ip".into(), first["network_ip"].clone()),
        ("external_ip".into(), first["access_config"][0]["nat_ip"].clone()),
    ];
    attributes.extend(addresses);
    let has_script =
        attributes.get("metadata").is_some_and(|metadata| metadata.get(STARTUP_SCRIPT).is_some());
    attributes.retain(|name, value| match name.as_str() {
        "create_timeout" => false,
        "key_revocation_action_type" => value != "NONE",
        "metadata_startup_script" => !has_script,
        _ => true,
    });
    // A count of zero is how a module says "none".
    if let Some(Value::Array(accelerators)) = attributes.get_mut("guest_accelerator") {
        accelerators.retain(|accelerator| accelerator["count"] != 0 && accelerator["count"] != "0");
    }
}

pub(super) fn tidy(properties: &mut Value) {
    // The provider shows a source and an image for every boot disk. One that the instance made has its name.
    let source = properties["BootDisk"]["Source"].as_str().map(last_segment);
    let has_image = properties["BootDisk"]["InitializeParams"]["Image"].is_string();
    let made_its_disk = has_image && source.is_none_or(|source| properties["Name"] == source);
    let unchosen: &[&str] = if made_its_disk {
        &["BootDisk.Source"]
    } else {
        &["BootDisk.InitializeParams.Image", "BootDisk.InitializeParams.Type"]
    };
    for field in unchosen.iter().chain(&CHOSEN_AT_START) {
        edit(properties, field, &|_| None);
    }
    // Such an action belongs to a time limit that has no property, and is left out with it.
    let scheduling = &properties["Scheduling"];
    let is_preemptible =
        scheduling["Preemptible"] == true || scheduling["ProvisioningModel"] == "SPOT";
    if !is_preemptible && scheduling["MaxRunDuration"].is_null() {
        edit(properties, "Scheduling.InstanceTerminationAction", &|_| None);
    }
    features::respell_confidentiality(properties);
    // A confidential instance is the one sort that may migrate though it does not by default.
    let maintenance = if is_confidential(properties) { "TERMINATE" } else { "MIGRATE" };
    for (field, default) in defaults(made_its_disk, maintenance) {
        edit(properties, field, &|value| (value != default).then_some(value));
    }
    for field in ["BootDisk.DeviceName", "AttachedDisk.DeviceName", "ScratchDisk.DeviceName"] {
        let is_generated =
            |name: &str| name.starts_with("persistent-disk-") || name.starts_with("local-ssd-");
        edit(properties, field, &|name| (!name.as_str().is_some_and(is_generated)).then_some(name));
    }
    for field in LINKS {
        edit(properties, field, &|link| link.as_str().map(|link| relative(link).into()));
    }
    for interface in
        properties.get_mut("NetworkInterface").and_then(Value::as_array_mut).into_iter().flatten()
    {
        if interface["Subnetwork"].as_str().is_none_or(|subnetwork| subnetwork.contains('/')) {
            edit(interface, "SubnetworkProject", &|_| None);
        }
    }
    if let Some(params) = properties.pointer_mut("/BootDisk/InitializeParams") {
        labels::drop_reserved(params);
    }
    labels::drop_reserved(properties);
}

/// An ephemeral address looks like a reserved one, and may change at the next start.
const CHOSEN_AT_START: [&str; 4] = [
    "NetworkInterface.AccessConfig.NatIp",
    "NetworkInterface.Ipv6AccessConfig.ExternalIpv6",
    "NetworkInterface.Ipv6AccessConfig.ExternalIpv6PrefixLength",
    "NetworkInterface.Ipv6AccessConfig.Name",
];

const LINKS: [&str; 6] = [
    "BootDisk.Source",
    "BootDisk.InitializeParams.Image",
    "AttachedDisk.Source",
    "NetworkInterface.Network",
    "NetworkInterface.Subnetwork",
    "GuestAccelerator.Type",
];

fn defaults(made_its_disk: bool, maintenance: &str) -> [(&'static str, Value); 25] {
    [
        ("AdvancedMachineFeatures.EnableNestedVirtualization", false.into()),
        ("AdvancedMachineFeatures.EnableUefiNetworking", false.into()),
        ("EnableDisplay", false.into()),
        ("NetworkPerformanceConfig.TotalEgressBandwidthTier", "DEFAULT".into()),
        ("ReservationAffinity.Type", "ANY_RESERVATION".into()),
        ("Scheduling.MaxRunDuration.Nanos", 0.into()),
        ("Scheduling.OnInstanceStopAction.DiscardLocalSsd", false.into()),
        ("AllowStoppingForUpdate", false.into()),
        ("AttachedDisk.Mode", "READ_WRITE".into()),
        ("BootDisk.AutoDelete", made_its_disk.into()),
        ("BootDisk.Interface", "SCSI".into()),
        ("BootDisk.Mode", "READ_WRITE".into()),
        ("CanIpForward", false.into()),
        ("DeletionProtection", false.into()),
        ("DesiredStatus", "RUNNING".into()),
        ("MinCpuPlatform", ANY_CPU.into()),
        ("NetworkInterface.StackType", "IPV4_ONLY".into()),
        ("Scheduling.AutomaticRestart", true.into()),
        ("Scheduling.OnHostMaintenance", maintenance.into()),
        ("Scheduling.Preemptible", false.into()),
        ("Scheduling.ProvisioningModel", "STANDARD".into()),
        ("ScratchDisk.Size", 375.into()),
        ("ShieldedInstanceConfig.EnableIntegrityMonitoring", true.into()),
        ("ShieldedInstanceConfig.EnableSecureBoot", false.into()),
        ("ShieldedInstanceConfig.EnableVtpm", true.into()),
    ]
}

/// Replaces or removes the field with this dotted name, in every item of the lists on the way.
fn edit(place: &mut Value, field: &str, change: &dyn Fn(Value) -> Option<Value>) {
    match (place, field.split_once('.')) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| edit(item, field, change)),
        (Value::Object(block), Some((outer, rest))) => {
            block.get_mut(outer).into_iter().for_each(|inner| edit(inner, rest, change));
        }
        (Value::Object(block), None) => {
            match block.get_mut(field).and_then(|value| change(value.take())) {
                Some(value) => drop(block.insert(field.to_owned(), value)),
                None => drop(block.shift_remove(field)),
            }
        }
        _ => {}
    }
}
