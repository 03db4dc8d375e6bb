//! Optional features of the machine, to the API and back.

use google_cloud_compute_v1::model::{
    AdvancedMachineFeatures, ConfidentialInstanceConfig, Instance, NetworkPerformanceConfig,
    ReservationAffinity, advanced_machine_features, confidential_instance_config,
    network_performance_config, reservation_affinity,
};
use serde_json::{Value, json};

use super::api::spelt;
use super::spec::{ConfidentialType, Spec};

pub(super) fn machine(spec: &Spec) -> AdvancedMachineFeatures {
    let given = &spec.advanced_machine_features;
    let unit = given.performance_monitoring_unit;
    AdvancedMachineFeatures::new()
        .set_or_clear_enable_nested_virtualization(given.enable_nested_virtualization)
        .set_or_clear_enable_uefi_networking(given.enable_uefi_networking)
        .set_or_clear_performance_monitoring_unit(
            unit.map(spelt::<advanced_machine_features::PerformanceMonitoringUnit>),
        )
        .set_or_clear_threads_per_core(given.threads_per_core)
        .set_or_clear_turbo_mode(given.turbo_mode.map(spelt::<String>))
        .set_or_clear_visible_core_count(given.visible_core_count)
}

pub(super) fn bandwidth(spec: &Spec) -> Option<NetworkPerformanceConfig> {
    let tier = spec.network_performance_config.as_ref()?.total_egress_bandwidth_tier;
    let tier = spelt::<network_performance_config::TotalEgressBandwidthTier>(tier);
    Some(NetworkPerformanceConfig::new().set_total_egress_bandwidth_tier(tier))
}

pub(super) fn reservations(spec: &Spec) -> Option<ReservationAffinity> {
    let given = spec.reservation_affinity.as_ref()?;
    let named = given.specific_reservation.as_ref();
    let kind = spelt::<reservation_affinity::ConsumeReservationType>(given.r#type);
    let affinity = ReservationAffinity::new()
        .set_consume_reservation_type(kind)
        .set_or_clear_key(named.map(|named| &named.key));
    Some(affinity.set_values(named.into_iter().flat_map(|named| &named.values)))
}

pub(super) fn confidentiality(spec: &Spec) -> Option<ConfidentialInstanceConfig> {
    let kind = spec.confidential_instance_config.as_ref()?.confidential_instance_type?;
    let config = ConfidentialInstanceConfig::new()
        .set_or_clear_enable_confidential_compute((kind == ConfidentialType::Sev).then_some(true));
    let kind = spelt::<confidential_instance_config::ConfidentialInstanceType>(kind);
    Some(config.set_confidential_instance_type(kind))
}

/// Leaves only the type, which is the one way to say it that covers every kind of encryption.
pub(super) fn respell_confidentiality(properties: &mut Value) {
    let Some(Value::Object(config)) = properties.get_mut("ConfidentialInstanceConfig") else {
        return;
    };
    if config.shift_remove("EnableConfidentialCompute") == Some(true.into()) {
        config.entry("ConfidentialInstanceType").or_insert("SEV".into());
    }
}

/// As properties, with nulls for what is unset.
pub(super) fn properties(live: &Instance) -> [(&'static str, Value); 5] {
    let machine = live.advanced_machine_features.clone().unwrap_or_default();
    let machine = json!({
        "EnableNestedVirtualization": machine.enable_nested_virtualization,
        "EnableUefiNetworking": machine.enable_uefi_networking,
        "PerformanceMonitoringUnit": specified(json!(machine.performance_monitoring_unit)),
        "ThreadsPerCore": machine.threads_per_core.filter(|threads| *threads > 0),
        "TurboMode": machine.turbo_mode,
        "VisibleCoreCount": machine.visible_core_count.filter(|cores| *cores > 0),
    });
    let confidential = live.confidential_instance_config.clone().unwrap_or_default();
    let confidential = json!({
        "ConfidentialInstanceType": specified(json!(confidential.confidential_instance_type)),
        "EnableConfidentialCompute": confidential.enable_confidential_compute,
    });
    let tier = live.network_performance_config.clone().unwrap_or_default();
    let tier = specified(json!(tier.total_egress_bandwidth_tier)).unwrap_or("DEFAULT".into());
    let affinity = live.reservation_affinity.clone().unwrap_or_default();
    let kind = specified(json!(affinity.consume_reservation_type));
    let named = affinity.key.filter(|key| !key.is_empty());
    let affinity = json!({
        "Type": kind.unwrap_or("ANY_RESERVATION".into()),
        "SpecificReservation": named.map(|key| json!({ "Key": key, "Values": affinity.values })),
    });
    let display = live.display_device.as_ref().and_then(|device| device.enable_display);
    [
        ("AdvancedMachineFeatures", machine),
        ("ConfidentialInstanceConfig", confidential),
        ("NetworkPerformanceConfig", json!({ "TotalEgressBandwidthTier": tier })),
        ("ReservationAffinity", affinity),
        ("EnableDisplay", json!(display)),
    ]
}

fn specified(choice: Value) -> Option<Value> {
    choice.as_str().is_some_and(|name| !name.ends_with("UNSPECIFIED")).then_some(choice)
}
