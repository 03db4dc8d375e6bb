//! What follows from the properties.

use longhaul_engine::Path;
use serde_json::Value;

use super::{boot_disk, features};
use crate::machine_type;

pub(super) const STARTUP_SCRIPT: &str = "startup-script";

pub(super) fn complete(properties: &mut Value) {
    features::respell_confidentiality(properties);
    let machine = properties["MachineType"].as_str().unwrap_or_default().to_owned();
    let is_spot = properties["Scheduling"]["ProvisioningModel"] == "SPOT";
    let preemptible = is_spot || properties["Scheduling"]["Preemptible"] == true;
    let has_gpu =
        properties["GuestAccelerator"].get(0).is_some() || machine_type::brings_gpus(&machine);
    let cannot_migrate = preemptible || has_gpu || is_confidential(properties);
    let has_account = properties["ServiceAccount"].is_object();
    let has_source = properties["BootDisk"]["Source"].is_string();
    let implied = [
        // Or the rollback of a create would destroy a disk that was there before.
        (has_source, "BootDisk.AutoDelete", false.into()),
        (is_spot, "Scheduling.Preemptible", true.into()),
        (preemptible, "Scheduling.AutomaticRestart", false.into()),
        (cannot_migrate, "Scheduling.OnHostMaintenance", "TERMINATE".into()),
        (has_account, "ServiceAccount.Email", "default".into()),
    ];
    for (applies, field, value) in implied {
        if applies && Path::from(field).get(properties).is_none() {
            Path::from(field).set(properties, value);
        }
    }
    if let Some(project) = properties["Project"].as_str().map(str::to_owned)
        && let Some(Value::String(image)) =
            properties.pointer_mut("/BootDisk/InitializeParams/Image")
        && let Some(spelt_out) = boot_disk::in_project(image, &project)
    {
        *image = spelt_out;
    }
    let Some(all) = properties.as_object_mut() else { return };
    // An empty list asks for nothing beyond what the machine type brings.
    all.retain(|name, value| match name.as_str() {
        "GuestAccelerator" => value.get(0).is_some() || !machine_type::brings_gpus(&machine),
        "ScratchDisk" => value.get(0).is_some() || !machine_type::brings_scratch_disks(&machine),
        _ => true,
    });
    if all.get("Metadata").is_none_or(|metadata| metadata.get(STARTUP_SCRIPT).is_none())
        && let Some(script) = all.shift_remove("MetadataStartupScript")
    {
        Path::from("Metadata").join(STARTUP_SCRIPT).set(properties, script);
    }
}

pub(super) fn is_confidential(properties: &Value) -> bool {
    properties["ConfidentialInstanceConfig"]["ConfidentialInstanceType"].is_string()
}
