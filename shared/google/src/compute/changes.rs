//! How each field changes.

use std::time::Duration;

use longhaul_engine::{Call, Effect, Field, Group, Path, Power, Problem, Review};
use longhaul_tfstate::canonical_scope;
use serde_json::Value;

use super::spec::{DesiredStatus, Spec};
use super::{ComputeInstance, boot_disk, disks, network, power};
use crate::machine_type;
use crate::names::{is_project_number, same_resource};

pub(super) const ANY_CPU: &str = "Automatic";
pub(super) const BOOT_DISK_LABELS: &str = "BootDisk.InitializeParams.Labels";
const BOOT_DISK_SIZE: &str = "BootDisk.InitializeParams.Size";

#[derive(Clone, Copy, Debug)]
pub enum Change {
    BootDiskKey,
    Labels,
    Metadata,
    Tags,
    DeletionProtection,
    Settings,
    BootDiskAutoDelete,
    BootDiskSize,
    BootDiskLabels,
    Policies,
    AttachedDisks,
    ExternalAddresses,
    MachineType,
    MinCpuPlatform,
    Scheduling,
    ServiceAccount,
    Shielding,
    Features,
    Display,
    Status,
}

/// The calls that need a stop come last, so that one stop serves them all.
pub(super) fn groups() -> Vec<Group<Change>> {
    let field = Field::from;
    let cleared = |name| field(name).cleared_when_unset();
    let running = |change, name| Call::new(change, name, Duration::from_secs(4));
    let stopped = |change, name| running(change, name).disruptive().needs(Power::Paused);
    vec![
        Group::new(Effect::Local, ["AllowStoppingForUpdate", "DiscardLocalSsd"]),
        Group::new(
            Effect::Replace,
            [
                field("Name"),
                field("Project").resolved_by_cloud(|wanted, _| is_project_number(wanted)),
                field("Zone"),
                cleared("Hostname").ignoring_case(),
                field("BootDisk.Source").text_compared_by(same_resource),
                field("BootDisk.InitializeParams.Image")
                    .unreadable()
                    .text_compared_by(boot_disk::same_image),
                field("BootDisk.InitializeParams.Type")
                    .unreadable()
                    .text_compared_by(same_resource),
                field("BootDisk.DeviceName"),
                field("BootDisk.Mode").defaults_to("READ_WRITE"),
                field("BootDisk.Interface"),
                cleared("BootDisk.KmsKeySelfLink")
                    .text_compared_by(same_resource)
                    .holding_up_data(),
                cleared("BootDisk.DiskEncryptionServiceAccount").unreadable(),
                cleared("ScratchDisk"),
                field("Scheduling.Preemptible").defaults_to(false),
                field("Scheduling.ProvisioningModel").defaults_to("STANDARD"),
                field("AdvancedMachineFeatures.EnableUefiNetworking").defaults_to(false),
                cleared("ConfidentialInstanceConfig"),
                cleared("ReservationAffinity.SpecificReservation")
                    .unordered()
                    .text_compared_by(same_resource),
            ],
        ),
        network::fixed_fields(),
        running(Change::BootDiskKey, "check the key")
            .changes(["BootDisk.DiskEncryptionKeyRaw", "BootDisk.DiskEncryptionKeyRsa"]),
        running(Change::Labels, "setLabels").changes([cleared("Labels")]),
        running(Change::Metadata, "setMetadata").changes([
            cleared("Metadata").confidential(),
            cleared("MetadataStartupScript").confidential(),
        ]),
        running(Change::Tags, "setTags").changes([cleared("Tags").unordered()]),
        running(Change::DeletionProtection, "setDeletionProtection")
            .changes([field("DeletionProtection").defaults_to(false)]),
        running(Change::Settings, "update")
            .changes([cleared("Description"), field("CanIpForward").defaults_to(false)]),
        running(Change::BootDiskAutoDelete, "setDiskAutoDelete").changes([field(
            "BootDisk.AutoDelete",
        )
        .defaults_to(true)
        .safest(false)]),
        running(Change::BootDiskLabels, "disks.setLabels")
            .changes([cleared(BOOT_DISK_LABELS).unreadable()]),
        running(Change::BootDiskSize, "disks.resize").changes([field(BOOT_DISK_SIZE)
            .irreversible_when(|wanted, actual| wanted.as_i64() > actual.as_i64())]),
        running(Change::Policies, "addResourcePolicies/removeResourcePolicies").changes([cleared(
            "ResourcePolicies",
        )
        .unordered()
        .text_compared_by(same_resource)]),
        running(Change::AttachedDisks, "attachDisk/detachDisk")
            .disruptive()
            .changes([cleared("AttachedDisk").compared_by(disks::are_as_wanted)]),
        running(Change::ExternalAddresses, "addAccessConfig/deleteAccessConfig")
            .disruptive()
            .changes([field("NetworkInterface")
                .compared_by(network::is_as_wanted)
                .irreversible_when(network::releases_an_address)]),
        stopped(Change::MachineType, "setMachineType")
            .changes([field("MachineType").text_compared_by(machine_type::same)]),
        stopped(Change::MinCpuPlatform, "setMinCpuPlatform")
            .changes([field("MinCpuPlatform").defaults_to(ANY_CPU).ignoring_case()]),
        stopped(Change::Scheduling, "setScheduling/setMachineResources").changes([
            cleared("GuestAccelerator").unordered().text_compared_by(same_resource),
            field("Scheduling.AutomaticRestart").defaults_to(true),
            field("Scheduling.OnHostMaintenance").defaults_to("MIGRATE"),
            field("Scheduling.InstanceTerminationAction")
                .defaults_to("STOP")
                .compared_by(same_action),
            cleared("Scheduling.MaxRunDuration").compared_by(same_duration),
            field("Scheduling.OnInstanceStopAction.DiscardLocalSsd").defaults_to(false),
            cleared("Scheduling.MinNodeCpus"),
            cleared("Scheduling.NodeAffinities").unordered(),
        ]),
        stopped(Change::ServiceAccount, "setServiceAccount").changes([cleared("ServiceAccount")
            .whole()
            .unordered()
            .text_compared_by(same_account_or_scope)]),
        stopped(Change::Shielding, "updateShieldedInstanceConfig").changes([
            field("ShieldedInstanceConfig.EnableSecureBoot").defaults_to(false),
            field("ShieldedInstanceConfig.EnableVtpm").defaults_to(true),
            field("ShieldedInstanceConfig.EnableIntegrityMonitoring").defaults_to(true),
        ]),
        stopped(Change::Features, "update (machine features)").changes([
            cleared("AdvancedMachineFeatures"),
            field("AdvancedMachineFeatures.EnableNestedVirtualization").defaults_to(false),
            field("NetworkPerformanceConfig.TotalEgressBandwidthTier").defaults_to("DEFAULT"),
            field("ReservationAffinity.Type").defaults_to("ANY_RESERVATION"),
        ]),
        stopped(Change::Display, "updateDisplayDevice")
            .changes([field("EnableDisplay").defaults_to(false)]),
        Call::new(Change::Status, "start/stop", Duration::from_secs(30))
            .disruptive()
            .changes(["DesiredStatus"]),
    ]
}

/// What the machine type brings with it is not the template's to set.
pub(super) fn floating(actual: &Value) -> Vec<&'static str> {
    let name = actual["MachineType"].as_str().unwrap_or_default();
    let gpus = machine_type::brings_gpus(name).then_some("GuestAccelerator");
    gpus.into_iter()
        .chain(machine_type::brings_scratch_disks(name).then_some("ScratchDisk"))
        .collect()
}

/// An instance is always made running, and on an existing disk as that disk is.
pub(super) fn unset_by_create(spec: &Spec) -> &'static [&'static str] {
    let labels = spec.boot_disk.initialize_params.as_ref().and_then(|it| it.labels.as_ref());
    match (&spec.boot_disk.source, labels) {
        (Some(_), Some(_)) => &["DesiredStatus", BOOT_DISK_LABELS],
        _ => &["DesiredStatus"],
    }
}

pub(super) fn refusals(review: &Review<'_, ComputeInstance>) -> Vec<Problem> {
    let mut refusals = Vec::new();
    for difference in review.differences {
        let wanted = difference.wanted.as_ref().unwrap_or(&Value::Null);
        let current = difference.path.get(review.current).unwrap_or(&Value::Null);
        if difference.path == "NetworkInterface".into() {
            refusals.extend(network::refusals(wanted, current, review.live.is_some()));
        }
        if difference.path == "DesiredStatus".into() && wanted == "TERMINATED" {
            let has_scratch_disks = has_scratch_disks(review.current);
            let choice = power::unchosen_discard(review.wanted, has_scratch_disks);
            refusals.extend(choice.map(|why| Problem::new("DesiredStatus", why)));
        }
        if difference.path == "AttachedDisk".into() {
            refusals.extend(disks::strangers(difference, wanted, current));
        }
        if difference.path == BOOT_DISK_SIZE.into() && wanted.as_i64() < current.as_i64() {
            refusals.push(Problem::new(
                BOOT_DISK_SIZE,
                format!("a disk cannot shrink; give at least {current}"),
            ));
        }
    }
    let needs_a_stop = groups().into_iter().flat_map(|group| match group.effect {
        Effect::Modify(call) if call.needs.is_some() => group.fields,
        Effect::Modify(_) | Effect::Local | Effect::Replace | Effect::Refuse(_) => Vec::new(),
    });
    let needs_a_stop: Vec<Path> = needs_a_stop.map(|field| field.path).collect();
    let mut changed = review.differences.iter().map(|difference| &difference.path);
    if let Some(path) = changed.find(|path| needs_a_stop.iter().any(|field| path.is_within(field)))
    {
        let obstacles = obstacles_to_stopping(review).into_iter();
        refusals.extend(obstacles.map(|why| {
            Problem::new(
                path.clone(),
                format!("changes only while the instance is stopped, but {why}"),
            )
        }));
    }
    refusals
}

fn obstacles_to_stopping(review: &Review<'_, ComputeInstance>) -> Vec<String> {
    let spec = review.wanted;
    let stays_stopped = spec.desired_status == Some(DesiredStatus::Terminated);
    let (is_stopped, mut obstacles) = match review.live {
        Some(live) if power::is_suspended(live) => {
            return vec!["it is suspended; resume it first".into()];
        }
        Some(live) => (power::is_stopped(live), power::obstacles(spec, live, !stays_stopped)),
        None => {
            let choice = power::unchosen_discard(spec, has_scratch_disks(review.current));
            (review.current["DesiredStatus"] == "TERMINATED", Vec::from_iter(choice))
        }
    };
    if is_stopped {
        return Vec::new();
    }
    if !(spec.allow_stopping_for_update || (stays_stopped && review.touches("DesiredStatus"))) {
        obstacles.insert(0, "AllowStoppingForUpdate is not set".into());
    }
    obstacles
}

fn has_scratch_disks(current: &Value) -> bool {
    current["ScratchDisk"].get(0).is_some() || floating(current).contains(&"ScratchDisk")
}

fn same_duration(wanted: &Value, actual: &Value) -> bool {
    let parts = |span: &Value| (span["Seconds"].as_i64(), span["Nanos"].as_i64().unwrap_or(0));
    parts(wanted) == parts(actual)
}

// An instance that cannot be preempted shows no action.
fn same_action(wanted: &Value, actual: &Value) -> bool {
    wanted == actual || (wanted == "STOP" && actual.is_null())
}

fn same_account_or_scope(wanted: &str, actual: &str) -> bool {
    canonical_scope(wanted) == canonical_scope(actual)
        || (wanted == "default" && actual.ends_with("-compute@developer.gserviceaccount.com"))
}
