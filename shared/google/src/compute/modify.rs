//! The calls that change an instance in place. Those that replace a whole map or block start from
//! the live one and carry its fingerprint, so another writer's change is never overwritten.

use google_cloud_compute_v1::model::instances::update_request::MostDisruptiveAllowedAction;
use google_cloud_compute_v1::model::{
    Instance, InstancesSetLabelsRequest, InstancesSetMachineResourcesRequest,
    InstancesSetMachineTypeRequest, InstancesSetMinCpuPlatformRequest,
    InstancesSetServiceAccountRequest, Metadata, Scheduling, ShieldedInstanceConfig,
};
use longhaul_engine::{Action, Applied, Delta};
use serde_json::Value;

use super::api::{Addressee, send};
use super::changes::{BOOT_DISK_LABELS, Change};
use super::spec::DesiredStatus;
use super::{ComputeInstance, boot_disk, create, disks, features, network, policies, power};
use crate::labels;

type InstanceDelta<'a> = Delta<'a, ComputeInstance>;

/// Copies, from one message to another, each field whose property in `$block` differs.
macro_rules! copy_differing {
    ($delta:expr, $block:literal, $from:expr => $to:expr, { $($property:literal: $field:ident),+ $(,)? }) => {$(
        if $delta.touches(concat!($block, ".", $property)) {
            $to.$field = $from.$field;
        }
    )+};
}

pub(super) async fn apply(
    to: &Addressee<'_>,
    change: Change,
    delta: &InstanceDelta<'_>,
) -> Applied {
    let Delta { spec, live, differences } = *delta;
    let (instances, name) = (&to.instances, &to.place.name);
    let list = || differences.first().and_then(|list| list.wanted.as_ref()).unwrap_or(&Value::Null);
    match change {
        Change::BootDiskKey => disks::check_key(spec, boot_disk::of(live)?).map(|()| None),
        Change::Labels => {
            set_labels(to, live, labels::merged(&live.labels, delta.entries("Labels"))).await
        }
        Change::Metadata => {
            send!(to, instances.set_metadata().set_instance(name).set_body(metadata(delta)))
        }
        Change::Tags => {
            let body = live.tags.clone().unwrap_or_default().set_items(&spec.tags);
            send!(to, instances.set_tags().set_instance(name).set_body(body))
        }
        Change::DeletionProtection => {
            let protect = spec.deletion_protection.unwrap_or(false);
            send!(
                to,
                instances
                    .set_deletion_protection()
                    .set_resource(name)
                    .set_deletion_protection(protect)
            )
        }
        Change::Settings => {
            let update = instances.update().set_instance(name).set_body(settings(delta));
            send!(
                to,
                update.set_most_disruptive_allowed_action(MostDisruptiveAllowedAction::Refresh)
            )
        }
        Change::BootDiskAutoDelete => {
            let device = boot_disk::of(live)?.device_name.clone().unwrap_or_default();
            let set = instances.set_disk_auto_delete().set_instance(name).set_device_name(device);
            send!(to, set.set_auto_delete(spec.boot_disk.auto_delete.unwrap_or(true)))
        }
        Change::BootDiskSize => boot_disk::resize(to, &spec.boot_disk, live).await,
        Change::BootDiskLabels => {
            boot_disk::relabel(to, live, delta.entries(BOOT_DISK_LABELS).collect()).await
        }
        Change::Policies => policies::change(to, spec, live).await,
        Change::Features => {
            send!(to, instances.update().set_instance(name).set_body(settings(delta)))
        }
        Change::Display => {
            let update = instances.update_display_device().set_instance(name);
            send!(to, update.set_or_clear_body(create::display(spec)))
        }
        Change::AttachedDisks => disks::change(to, spec, list(), live).await,
        Change::ExternalAddresses => network::change(to, spec, list(), live).await,
        Change::MachineType => {
            let body = InstancesSetMachineTypeRequest::new()
                .set_machine_type(to.zonal("machineTypes", &spec.machine_type));
            send!(to, instances.set_machine_type().set_instance(name).set_body(body))
        }
        Change::MinCpuPlatform => {
            let body = InstancesSetMinCpuPlatformRequest::new()
                .set_or_clear_min_cpu_platform(spec.min_cpu_platform.as_ref());
            send!(to, instances.set_min_cpu_platform().set_instance(name).set_body(body))
        }
        Change::Scheduling => schedule(to, delta).await,
        Change::ServiceAccount => {
            let account = create::service_account(spec).unwrap_or_default();
            let body = InstancesSetServiceAccountRequest::new()
                .set_or_clear_email(account.email)
                .set_scopes(account.scopes);
            send!(to, instances.set_service_account().set_instance(name).set_body(body))
        }
        Change::Status => {
            let stops = spec.desired_status == Some(DesiredStatus::Terminated);
            power::act(to, spec, live, if stops { Action::Pause } else { Action::Resume }).await
        }
        Change::Shielding => {
            let update = instances.update_shielded_instance_config().set_instance(name);
            send!(to, update.set_body(shielding(delta)))
        }
    }
}

pub(super) async fn set_labels(
    to: &Addressee<'_>,
    live: &Instance,
    labels: labels::Live,
) -> Applied {
    let body = InstancesSetLabelsRequest::new().set_labels(labels);
    let body = body.set_or_clear_label_fingerprint(live.label_fingerprint.clone());
    send!(to, to.instances.set_labels().set_instance(&to.place.name).set_body(body))
}

/// An instance with accelerators cannot migrate, so they come after scheduling and go before it.
async fn schedule(to: &Addressee<'_>, delta: &InstanceDelta<'_>) -> Applied {
    let accelerators = create::accelerators(to, delta.spec);
    let removes_accelerators = delta.touches("GuestAccelerator") && accelerators.is_empty();
    if delta.touches("Scheduling") && !removes_accelerators {
        return send!(
            to,
            to.instances.set_scheduling().set_instance(&to.place.name).set_body(scheduling(delta))
        );
    }
    let body = InstancesSetMachineResourcesRequest::new().set_guest_accelerators(accelerators);
    send!(to, to.instances.set_machine_resources().set_instance(&to.place.name).set_body(body))
}

fn metadata(delta: &InstanceDelta<'_>) -> Metadata {
    let mut metadata = delta.live.metadata.clone().unwrap_or_default();
    for (key, value) in delta.entries("Metadata") {
        metadata.items.retain(|item| item.key.as_ref() != Some(&key));
        metadata.items.extend(value.map(|value| create::metadata_entry(&key, value)));
    }
    metadata
}

fn settings(delta: &InstanceDelta<'_>) -> Instance {
    let mut instance = delta.live.clone();
    // A read can show these, and an update takes them as an order for a new disk.
    instance.disks.iter_mut().for_each(|disk| disk.initialize_params = None);
    if delta.touches("Description") {
        instance.description = Some(delta.spec.description.clone().unwrap_or_default());
    }
    if delta.touches("CanIpForward") {
        instance.can_ip_forward = delta.spec.can_ip_forward;
    }
    if delta.touches("NetworkPerformanceConfig") {
        instance.network_performance_config = features::bandwidth(delta.spec);
    }
    if delta.touches("ReservationAffinity") {
        instance.reservation_affinity = features::reservations(delta.spec);
    }
    if delta.touches("AdvancedMachineFeatures") {
        let wanted = features::machine(delta.spec);
        let merged = instance.advanced_machine_features.get_or_insert_default();
        copy_differing!(delta, "AdvancedMachineFeatures", wanted => merged, {
            "EnableNestedVirtualization": enable_nested_virtualization,
            "PerformanceMonitoringUnit": performance_monitoring_unit,
            "ThreadsPerCore": threads_per_core,
            "TurboMode": turbo_mode,
            "VisibleCoreCount": visible_core_count,
        });
    }
    instance
}

fn scheduling(delta: &InstanceDelta<'_>) -> Scheduling {
    let wanted = create::scheduling(&delta.spec.scheduling);
    let mut merged = delta.live.scheduling.clone().unwrap_or_default();
    copy_differing!(delta, "Scheduling", wanted => merged, {
        "AutomaticRestart": automatic_restart,
        "OnHostMaintenance": on_host_maintenance,
        "InstanceTerminationAction": instance_termination_action,
        "MaxRunDuration": max_run_duration,
        "OnInstanceStopAction": on_instance_stop_action,
        "MinNodeCpus": min_node_cpus,
        "NodeAffinities": node_affinities,
    });
    create::with_fitting_action(merged)
}

fn shielding(delta: &InstanceDelta<'_>) -> ShieldedInstanceConfig {
    let wanted = create::shielding(delta.spec).unwrap_or_default();
    let mut merged = delta.live.shielded_instance_config.clone().unwrap_or_default();
    copy_differing!(delta, "ShieldedInstanceConfig", wanted => merged, {
        "EnableSecureBoot": enable_secure_boot,
        "EnableVtpm": enable_vtpm,
        "EnableIntegrityMonitoring": enable_integrity_monitoring,
    });
    merged
}
