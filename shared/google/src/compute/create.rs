//! The insert call, and the parts of it that later calls send again.

use google_cloud_compute_v1::model::{
    AcceleratorConfig, AdvancedMachineFeatures, AttachedDisk, AttachedDiskInitializeParams,
    DisplayDevice, Duration, Instance, Metadata, Scheduling, SchedulingNodeAffinity,
    SchedulingOnInstanceStopAction, ServiceAccount, ShieldedInstanceConfig, Tags, attached_disk,
    metadata, scheduling, scheduling_node_affinity,
};
use longhaul_engine::Applied;
use longhaul_tfstate::canonical_scope;

use super::api::{Addressee, send, spelt};
use super::spec::{self, Spec};
use super::{boot_disk, disks, features, network, policies};
use crate::labels;

pub(super) async fn insert(to: &Addressee<'_>, spec: &Spec) -> Applied {
    let mut all_disks = vec![boot_disk::request(to, &spec.boot_disk).await?];
    all_disks.extend(spec.scratch_disk.iter().map(|disk| scratch_disk(to, disk)));
    for disk in &spec.attached_disk {
        all_disks
            .push(disks::attachment(&disk.attachment)?.set_source(to.zonal("disks", &disk.source)));
    }
    let entries = spec.metadata.iter().map(|(key, value)| metadata_entry(key, value));
    let instance = Instance::new()
        .set_name(&to.place.name)
        .set_machine_type(to.zonal("machineTypes", &spec.machine_type))
        .set_or_clear_min_cpu_platform(spec.min_cpu_platform.as_ref())
        .set_or_clear_description(spec.description.as_ref())
        .set_or_clear_hostname(spec.hostname.as_ref())
        .set_or_clear_can_ip_forward(spec.can_ip_forward)
        .set_or_clear_deletion_protection(spec.deletion_protection)
        .set_disks(all_disks)
        .set_network_interfaces(
            spec.network_interface.iter().map(|given| network::interface(to, given)),
        )
        .set_metadata(Metadata::new().set_items(entries))
        .set_labels(labels::marked(spec.labels.as_ref(), to.target.mark))
        .set_tags(Tags::new().set_items(&spec.tags))
        .set_service_accounts(service_account(spec))
        .set_scheduling(with_fitting_action(scheduling(&spec.scheduling)))
        .set_or_clear_advanced_machine_features(
            Some(features::machine(spec)).filter(|given| *given != AdvancedMachineFeatures::new()),
        )
        .set_or_clear_confidential_instance_config(features::confidentiality(spec))
        .set_or_clear_network_performance_config(features::bandwidth(spec))
        .set_or_clear_reservation_affinity(features::reservations(spec))
        .set_or_clear_display_device(display(spec))
        .set_resource_policies(policies::wanted(to, spec))
        .set_guest_accelerators(accelerators(to, spec))
        .set_or_clear_shielded_instance_config(shielding(spec));
    send!(to, to.instances.insert().set_body(instance))
}

pub(super) fn metadata_entry(key: &str, value: &str) -> metadata::Items {
    metadata::Items::new().set_key(key).set_value(value)
}

pub(super) fn service_account(spec: &Spec) -> Option<ServiceAccount> {
    let given = spec.service_account.as_ref()?;
    let scopes = given.scopes.iter().map(|scope| canonical_scope(scope));
    Some(ServiceAccount::new().set_or_clear_email(given.email.as_ref()).set_scopes(scopes))
}

pub(super) fn scheduling(given: &spec::Scheduling) -> Scheduling {
    let affinity = |rule: &spec::NodeAffinity| {
        let operator = spelt::<scheduling_node_affinity::Operator>(rule.operator);
        SchedulingNodeAffinity::new()
            .set_key(&rule.key)
            .set_operator(operator)
            .set_values(&rule.values)
    };
    let action =
        given.instance_termination_action.map(spelt::<scheduling::InstanceTerminationAction>);
    let limit = given.max_run_duration.as_ref();
    let limit =
        limit.map(|it| Duration::new().set_seconds(it.seconds).set_or_clear_nanos(it.nanos));
    let discard = given.on_instance_stop_action.as_ref().and_then(|it| it.discard_local_ssd);
    let on_stop = (discard == Some(true))
        .then(|| SchedulingOnInstanceStopAction::new().set_discard_local_ssd(true));
    Scheduling::new()
        .set_or_clear_automatic_restart(given.automatic_restart)
        .set_or_clear_on_host_maintenance(
            given.on_host_maintenance.map(spelt::<scheduling::OnHostMaintenance>),
        )
        .set_or_clear_preemptible(given.preemptible)
        .set_or_clear_provisioning_model(
            given.provisioning_model.map(spelt::<scheduling::ProvisioningModel>),
        )
        .set_or_clear_instance_termination_action(action)
        .set_or_clear_max_run_duration(limit)
        .set_or_clear_on_instance_stop_action(on_stop)
        .set_or_clear_min_node_cpus(given.min_node_cpus)
        .set_node_affinities(given.node_affinities.iter().flatten().map(affinity))
}

/// A time limit must come with a termination action, and an instance that never ends without one.
pub(super) fn with_fitting_action(mut all: Scheduling) -> Scheduling {
    let is_standard = all.preemptible != Some(true)
        && all.provisioning_model.iter().all(|it| *it == scheduling::ProvisioningModel::Standard);
    if all.max_run_duration.is_some() || all.termination_time.is_some() {
        all.instance_termination_action.get_or_insert(scheduling::InstanceTerminationAction::Stop);
    } else if is_standard {
        all.instance_termination_action = None;
    }
    all
}

pub(super) fn display(spec: &Spec) -> Option<DisplayDevice> {
    spec.enable_display.map(|enabled| DisplayDevice::new().set_enable_display(enabled))
}

pub(super) fn accelerators(to: &Addressee<'_>, spec: &Spec) -> Vec<AcceleratorConfig> {
    let accelerator = |given: &spec::GuestAccelerator| {
        let model = to.zonal("acceleratorTypes", &given.r#type);
        AcceleratorConfig::new().set_accelerator_type(model).set_accelerator_count(given.count)
    };
    spec.guest_accelerator.iter().map(accelerator).collect()
}

pub(super) fn shielding(spec: &Spec) -> Option<ShieldedInstanceConfig> {
    spec.shielded_instance_config.as_ref().map(|given| {
        ShieldedInstanceConfig::new()
            .set_or_clear_enable_secure_boot(given.enable_secure_boot)
            .set_or_clear_enable_vtpm(given.enable_vtpm)
            .set_or_clear_enable_integrity_monitoring(given.enable_integrity_monitoring)
    })
}

fn scratch_disk(to: &Addressee<'_>, given: &spec::ScratchDisk) -> AttachedDisk {
    let params =
        AttachedDiskInitializeParams::new().set_disk_type(to.zonal("diskTypes", "local-ssd"));
    AttachedDisk::new()
        .set_type(attached_disk::Type::Scratch)
        .set_auto_delete(true)
        .set_interface(spelt::<attached_disk::Interface>(given.interface))
        .set_or_clear_device_name(given.device_name.as_ref())
        .set_initialize_params(params.set_or_clear_disk_size_gb(given.size))
}
