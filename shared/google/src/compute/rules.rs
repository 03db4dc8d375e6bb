//! What follows from the properties, and what they must not say.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use longhaul_engine::{Path, Problem};
use longhaul_tfstate::{ImageName, key_sha256};
use serde_json::Value;

use super::spec::{Attachment, BootDisk, OnHostMaintenance, ProvisioningModel, Spec};
use crate::labels;
use crate::names::last_segment;

pub(super) const STARTUP_SCRIPT: &str = "startup-script";
/// Of 256 bits in base64.
const RAW_KEY_LENGTH: usize = 44;
const ADDRESS_RULE: &str = "must be an IPv4 address";

pub(super) fn complete(properties: &mut Value) {
    let scheduling = &properties["Scheduling"];
    let preemptible =
        scheduling["Preemptible"] == true || scheduling["ProvisioningModel"] == "SPOT";
    let has_gpu = properties["GuestAccelerator"].get(0).is_some();
    let has_account = properties["ServiceAccount"].is_object();
    let has_source = properties["BootDisk"]["Source"].is_string();
    let implied = [
        // Or the rollback of a create would destroy a disk that was there before.
        (has_source, "BootDisk.AutoDelete", false.into()),
        (preemptible, "Scheduling.AutomaticRestart", false.into()),
        (preemptible || has_gpu, "Scheduling.OnHostMaintenance", "TERMINATE".into()),
        (has_account, "ServiceAccount.Email", "default".into()),
    ];
    for (applies, field, value) in implied {
        if applies && Path::from(field).get(properties).is_none() {
            Path::from(field).set(properties, value);
        }
    }
    if properties["Metadata"].get(STARTUP_SCRIPT).is_none()
        && let Some(script) =
            properties.as_object_mut().and_then(|all| all.shift_remove("MetadataStartupScript"))
    {
        Path::from("Metadata").join(STARTUP_SCRIPT).set(properties, script);
    }
}

pub(super) fn problems(spec: &Spec) -> Vec<Problem> {
    let scheduling = &spec.scheduling;
    let preemptible = scheduling.preemptible == Some(true)
        || scheduling.provisioning_model == Some(ProvisioningModel::Spot);
    let migrates = scheduling.on_host_maintenance == Some(OnHostMaintenance::Migrate);
    let rules = [
        (
            spec.project.as_ref().is_some_and(|project| project.parse::<u64>().is_ok()),
            "Project",
            "must be the project's id, not its number",
        ),
        (
            spec.metadata_startup_script.is_some(),
            "MetadataStartupScript",
            "is the same as the startup-script entry of Metadata; keep one",
        ),
        (
            preemptible && scheduling.automatic_restart == Some(true),
            "Scheduling.AutomaticRestart",
            "must be false for a preemptible or Spot instance",
        ),
        (
            migrates && (preemptible || !spec.guest_accelerator.is_empty()),
            "Scheduling.OnHostMaintenance",
            "must be TERMINATE for an instance that is preemptible or has accelerators",
        ),
    ];
    let mut problems = broken(&Path::default(), rules);
    problems.extend(labels::problems("Labels", spec.labels.as_ref()));
    problems.extend(boot_disk(&spec.boot_disk));

    let is_key = |key: &str| {
        key.len() <= 128
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    let bad_keys = spec.metadata.keys().filter(|key| !is_key(key));
    let rule = "must have a key of up to 128 letters, digits, _ and -";
    problems.extend(bad_keys.map(|key| Problem::new(Path::from("Metadata").join(key), rule)));

    let mut sources = HashSet::new();
    for (index, disk) in spec.attached_disk.iter().enumerate() {
        let path = Path::from("AttachedDisk").join(index);
        let repeated = !sources.insert(last_segment(&disk.source));
        problems.extend(broken(&path, [(repeated, "Source", "is already in the list")]));
        problems.extend(keys(&path, &disk.attachment));
    }
    for (index, interface) in spec.network_interface.iter().enumerate() {
        let nowhere = interface.network.is_none() && interface.subnetwork.is_none();
        let stray_project =
            interface.subnetwork_project.is_some() && interface.subnetwork.is_none();
        // A name or link would never match the address that a read shows.
        let is_no_address = |text: &String| text.parse::<Ipv4Addr>().is_err();
        let mut external = interface.access_config.iter().flat_map(|config| &config.nat_ip);
        let rules = [
            (interface.network_ip.iter().any(is_no_address), "NetworkIp", ADDRESS_RULE),
            (external.any(is_no_address), "AccessConfig.NatIp", ADDRESS_RULE),
            (nowhere, "Network", "is required, unless Subnetwork is given"),
            (stray_project, "SubnetworkProject", "needs Subnetwork"),
        ];
        problems.extend(broken(&Path::from("NetworkInterface").join(index), rules));
    }
    problems
}

fn boot_disk(disk: &BootDisk) -> Vec<Problem> {
    let params = disk.initialize_params.as_ref();
    let image = params.and_then(|params| params.image.as_deref());
    let makes_a_disk =
        params.is_some_and(|params| params.image.is_some() || params.r#type.is_some());
    let rules = [
        (
            disk.source.is_none() && image.is_none(),
            "InitializeParams.Image",
            "is required, unless Source is given",
        ),
        (
            disk.source.is_some() && makes_a_disk,
            "Source",
            "is an existing disk, so it excludes Image and Type",
        ),
        (
            image.is_some_and(|image| ImageName::readings(image, "any").is_empty()),
            "InitializeParams.Image",
            "must be an image or family: a link, PROJECT/NAME or a bare name",
        ),
    ];
    let path = Path::from("BootDisk");
    [broken(&path, rules), keys(&path, &disk.attachment)].concat()
}

fn keys(path: &Path, disk: &Attachment) -> Vec<Problem> {
    let raw = disk.disk_encryption_key_raw.as_ref();
    let kms = disk.kms_key_self_link.is_some();
    let given = [raw.is_some(), disk.disk_encryption_key_rsa.is_some(), kms];
    let is_malformed = |key: &str| key.trim().len() != RAW_KEY_LENGTH || key_sha256(key).is_none();
    let rules = [
        (
            given.iter().filter(|given| **given).count() > 1,
            "",
            "takes only one of DiskEncryptionKeyRaw, DiskEncryptionKeyRsa and KmsKeySelfLink",
        ),
        (
            raw.and_then(|key| key.revealed()).is_some_and(is_malformed),
            "DiskEncryptionKeyRaw",
            "must be 256 bits in base64",
        ),
        (
            disk.disk_encryption_service_account.is_some() && !kms,
            "DiskEncryptionServiceAccount",
            "needs KmsKeySelfLink",
        ),
    ];
    broken(path, rules)
}

/// Each rule is whether it is broken, the field below `path`, and the message.
fn broken<const N: usize>(path: &Path, rules: [(bool, &str, &str); N]) -> Vec<Problem> {
    let below =
        |field: &str| field.split_terminator('.').fold(path.clone(), |path, name| path.join(name));
    let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken.map(|(_, field, message)| Problem::new(below(field), message)).collect()
}
