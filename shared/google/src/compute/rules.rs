//! What the properties must not say, because Compute Engine is sure to refuse it.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use longhaul_engine::{Path, Problem};
use longhaul_tfstate::{ImageName, key_sha256};

use super::changes::BOOT_DISK_LABELS;
use super::spec::{
    Attachment, ConfidentialType, NetworkInterface, OnHostMaintenance, ProvisioningModel,
    ReservationType, Spec, StackType, TerminationAction,
};
use crate::names::{last_segment, part, region_of};
use crate::rules::{Rule, broken};
use crate::{labels, machine_type};

/// Of 256 bits in base64.
const RAW_KEY_LENGTH: usize = 44;
const MEMORY_STEP_IN_MB: u64 = 256;
const ADDRESS_RULE: &str = "must be an IPv4 address";
const ZONE_RULE: &str = "must be in the instance's zone";
const E2_RULE: &str = "cannot be set for an E2 machine type";
const PREEMPTION: &[&str] = &["Scheduling.Preemptible", "Scheduling.ProvisioningModel"];
const MAINTENANCE: &[&str] = &[
    PREEMPTION[0],
    PREEMPTION[1],
    "MachineType",
    "ConfidentialInstanceConfig.ConfidentialInstanceType",
];

pub(super) fn problems(spec: &Spec) -> Vec<Problem> {
    let mut problems = [machine(spec), scheduling(spec), boot_disk(spec)].concat();
    problems.extend(labels::problems("Labels", spec.labels.as_ref()));

    let is_key = |key: &str| {
        key.len() <= 128
            && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    let bad_keys = spec.metadata.keys().filter(|key| !is_key(key));
    let rule = "must have a key of up to 128 letters, digits, _ and -";
    problems.extend(bad_keys.map(|key| Problem::new(Path::from("Metadata").join(key), rule)));

    let mut sources = HashSet::new();
    let mut devices: HashSet<_> = spec.boot_disk.attachment.device_name.iter().collect();
    for (index, disk) in spec.attached_disk.iter().enumerate() {
        let path = Path::from("AttachedDisk").join(index);
        let device = disk.attachment.device_name.as_ref();
        let rules: &[Rule<'_>] = &[
            (!sources.insert(last_segment(&disk.source)), "Source", "is already in the list", &[]),
            (is_elsewhere(&disk.source, spec), "Source", ZONE_RULE, &["Zone"]),
            (
                device.is_some_and(|name| !devices.insert(name)),
                "DeviceName",
                "is another disk's",
                &[],
            ),
        ];
        problems.extend(broken(&path, rules));
        problems.extend(keys(&path, &disk.attachment));
    }
    for (index, given) in spec.network_interface.iter().enumerate() {
        problems.extend(interface(&Path::from("NetworkInterface").join(index), given));
    }
    problems
}

/// An interface never changes, so an instance that exists has already passed this.
pub(super) fn create_problems(spec: &Spec) -> Vec<Problem> {
    let each = spec.network_interface.iter().enumerate().flat_map(|(index, given)| {
        let region = given.subnetwork.as_ref().and_then(|link| part(link, "regions"));
        let is_elsewhere = region.is_some_and(|region| region != region_of(&spec.zone));
        let rule = "must be in the region of the instance's zone";
        broken(
            &Path::from("NetworkInterface").join(index),
            &[(is_elsewhere, "Subnetwork", rule, &["Zone"])],
        )
    });
    each.collect()
}

fn machine(spec: &Spec) -> Vec<Problem> {
    let is_e2 = machine_type::series(&spec.machine_type) == "e2";
    let memory = machine_type::size(&spec.machine_type).map_or(0, |(_, memory)| memory);
    let shielding = spec.shielded_instance_config.as_ref();
    let affinity = spec.reservation_affinity.as_ref();
    let rules: &[Rule<'_>] = &[
        (
            spec.metadata_startup_script.is_some(),
            "MetadataStartupScript",
            "is the same as the startup-script entry of Metadata; keep one",
            &[],
        ),
        (is_elsewhere(&spec.machine_type, spec), "MachineType", ZONE_RULE, &["Zone"]),
        (
            !memory.is_multiple_of(MEMORY_STEP_IN_MB),
            "MachineType",
            "must have a multiple of 256 MB",
            &[],
        ),
        (
            is_e2 && !spec.guest_accelerator.is_empty(),
            "GuestAccelerator",
            E2_RULE,
            &["MachineType"],
        ),
        (is_e2 && !spec.scratch_disk.is_empty(), "ScratchDisk", E2_RULE, &["MachineType"]),
        (
            spec.hostname.as_ref().is_some_and(|name| !name.contains('.')),
            "Hostname",
            "must be fully qualified, such as web.example.com",
            &[],
        ),
        (
            shielding.is_some_and(|it| {
                it.enable_vtpm == Some(false) && it.enable_integrity_monitoring == Some(true)
            }),
            "ShieldedInstanceConfig.EnableIntegrityMonitoring",
            "needs EnableVtpm",
            &["ShieldedInstanceConfig.EnableVtpm"],
        ),
        (
            affinity.is_some_and(|it| {
                it.specific_reservation.is_some() != (it.r#type == ReservationType::Specific)
            }),
            "ReservationAffinity.SpecificReservation",
            "must be given if Type is SPECIFIC_RESERVATION, and only then",
            &["ReservationAffinity.Type"],
        ),
    ];
    broken(&Path::default(), rules)
}

fn scheduling(spec: &Spec) -> Vec<Problem> {
    let given = &spec.scheduling;
    let is_spot = given.provisioning_model == Some(ProvisioningModel::Spot);
    let preemptible = is_spot || given.preemptible == Some(true);
    let has_limit = given.max_run_duration.is_some();
    let has_gpu =
        !spec.guest_accelerator.is_empty() || machine_type::brings_gpus(&spec.machine_type);
    let encryption = spec.confidential_instance_config.as_ref();
    let encryption = encryption.and_then(|it| it.confidential_instance_type);
    let is_pinned = encryption.is_some_and(|kind| kind != ConfidentialType::Sev);
    let migrates = given.on_host_maintenance != Some(OnHostMaintenance::Terminate);
    let is_e2 = machine_type::series(&spec.machine_type) == "e2";
    let stops_at_limit =
        has_limit && given.instance_termination_action != Some(TerminationAction::Delete);
    let discards = given.on_instance_stop_action.as_ref().and_then(|it| it.discard_local_ssd);
    let rules: &[Rule<'_>] = &[
        (
            is_spot && given.preemptible == Some(false),
            "Preemptible",
            "cannot be false for a Spot instance",
            PREEMPTION,
        ),
        (
            preemptible && given.automatic_restart == Some(true),
            "AutomaticRestart",
            "must be false for a preemptible or Spot instance",
            PREEMPTION,
        ),
        (
            migrates && (preemptible || has_gpu || is_pinned),
            "OnHostMaintenance",
            "must be TERMINATE for an instance that is preemptible, has accelerators, or uses SEV_SNP or TDX",
            MAINTENANCE,
        ),
        (
            is_e2 && !(migrates || preemptible || has_limit || has_gpu),
            "OnHostMaintenance",
            "must be MIGRATE for an E2 machine type, unless the instance is preemptible",
            MAINTENANCE,
        ),
        (
            given.instance_termination_action.is_some() && !(preemptible || has_limit),
            "InstanceTerminationAction",
            "needs ProvisioningModel SPOT, or a MaxRunDuration",
            PREEMPTION,
        ),
        (
            stops_at_limit && !spec.scratch_disk.is_empty() && discards != Some(true),
            "OnInstanceStopAction.DiscardLocalSsd",
            "must be true if MaxRunDuration stops an instance that has scratch disks",
            &["Scheduling.InstanceTerminationAction"],
        ),
    ];
    broken(&Path::from("Scheduling"), rules)
}

fn interface(path: &Path, given: &NetworkInterface) -> Vec<Problem> {
    // A name or link would never match the address that a read shows.
    let is_no_address = |text: &String| text.parse::<Ipv4Addr>().is_err();
    let mut external = given.access_config.iter().flat_map(|config| &config.nat_ip);
    let mut ipv6 = given.ipv6_access_config.iter().flat_map(|config| &config.external_ipv6);
    let stack = given.stack_type.unwrap_or(StackType::Ipv4Only);
    let stack_path = path.join("StackType").to_string();
    let rules: &[Rule<'_>] = &[
        (given.network_ip.iter().any(is_no_address), "NetworkIp", ADDRESS_RULE, &[]),
        (external.any(is_no_address), "AccessConfig.NatIp", ADDRESS_RULE, &[]),
        (
            ipv6.any(|text| text.parse::<Ipv6Addr>().is_err()),
            "Ipv6AccessConfig.ExternalIpv6",
            "must be an IPv6 address",
            &[],
        ),
        (
            given.ipv6_access_config.is_some() && stack == StackType::Ipv4Only,
            "Ipv6AccessConfig",
            "needs StackType IPV4_IPV6 or IPV6_ONLY",
            &[&stack_path],
        ),
        (
            given.access_config.is_some() && stack == StackType::Ipv6Only,
            "AccessConfig",
            "cannot be set with StackType IPV6_ONLY",
            &[&stack_path],
        ),
        (
            given.network.is_none() && given.subnetwork.is_none(),
            "Network",
            "is required, unless Subnetwork is given",
            &[],
        ),
        (
            given.subnetwork_project.is_some() && given.subnetwork.is_none(),
            "SubnetworkProject",
            "needs Subnetwork",
            &[],
        ),
    ];
    broken(path, rules)
}

fn is_elsewhere(link: &str, spec: &Spec) -> bool {
    part(link, "zones").is_some_and(|zone| zone != spec.zone)
}

fn boot_disk(spec: &Spec) -> Vec<Problem> {
    let disk = &spec.boot_disk;
    let params = disk.initialize_params.as_ref();
    let image = params.and_then(|params| params.image.as_deref());
    let makes_a_disk =
        params.is_some_and(|params| params.image.is_some() || params.r#type.is_some());
    let rules: &[Rule<'_>] = &[
        (
            disk.source.is_none() && image.is_none(),
            "InitializeParams.Image",
            "is required, unless Source is given",
            &[],
        ),
        (
            disk.source.is_some() && makes_a_disk,
            "Source",
            "is an existing disk, so it excludes Image and Type",
            &[],
        ),
        (
            image.is_some_and(|image| ImageName::readings(image, "any").is_empty()),
            "InitializeParams.Image",
            "must be an image or family: a link, PROJECT/NAME or a bare name",
            &[],
        ),
        (
            disk.source.iter().any(|source| is_elsewhere(source, spec)),
            "Source",
            ZONE_RULE,
            &["Zone"],
        ),
    ];
    let labels = params.and_then(|params| params.labels.as_ref());
    let labels = labels::problems(BOOT_DISK_LABELS, labels);
    let path = Path::from("BootDisk");
    [broken(&path, rules), keys(&path, &disk.attachment), labels].concat()
}

fn keys(path: &Path, disk: &Attachment) -> Vec<Problem> {
    let raw = disk.disk_encryption_key_raw.as_ref();
    let kms = disk.kms_key_self_link.is_some();
    let given = [raw.is_some(), disk.disk_encryption_key_rsa.is_some(), kms];
    let is_malformed = |key: &str| key.trim().len() != RAW_KEY_LENGTH || key_sha256(key).is_none();
    let rules: &[Rule<'_>] = &[
        (
            given.iter().filter(|given| **given).count() > 1,
            "",
            "takes only one of DiskEncryptionKeyRaw, DiskEncryptionKeyRsa and KmsKeySelfLink",
            &[],
        ),
        (
            raw.and_then(|key| key.revealed()).is_some_and(is_malformed),
            "DiskEncryptionKeyRaw",
            "must be 256 bits in base64",
            &[],
        ),
        (
            disk.disk_encryption_service_account.is_some() && !kms,
            "DiskEncryptionServiceAccount",
            "needs KmsKeySelfLink",
            &[],
        ),
    ];
    broken(path, rules)
}
