//! What an import of a live instance carries over, and what only Compute Engine sets.

use google_cloud_compute_v1::model::Instance;
use longhaul_engine::Inventory;
use serde_json::json;

use crate::names::last_segment;

const IMPORTED: &[&str] = &[
    "advancedMachineFeatures.enableNestedVirtualization",
    "advancedMachineFeatures.enableUefiNetworking",
    "advancedMachineFeatures.performanceMonitoringUnit",
    "advancedMachineFeatures.threadsPerCore",
    "advancedMachineFeatures.turboMode",
    "advancedMachineFeatures.visibleCoreCount",
    "canIpForward",
    "confidentialInstanceConfig.confidentialInstanceType",
    "confidentialInstanceConfig.enableConfidentialCompute",
    "deletionProtection",
    "description",
    "disks.0.autoDelete",
    "disks.*.deviceName",
    "disks.*.diskEncryptionKey.kmsKeyName",
    "disks.*.mode",
    "disks.*.source",
    "displayDevice.enableDisplay",
    "guestAccelerators.*.acceleratorCount",
    "guestAccelerators.*.acceleratorType",
    "hostname",
    "labels",
    "machineType",
    "metadata.items",
    "minCpuPlatform",
    "name",
    "networkInterfaces.*.accessConfigs.0.networkTier",
    "networkInterfaces.*.accessConfigs.0.publicPtrDomainName",
    "networkInterfaces.*.accessConfigs.0.setPublicPtr",
    "networkInterfaces.*.aliasIpRanges.*.ipCidrRange",
    "networkInterfaces.*.aliasIpRanges.*.subnetworkRangeName",
    "networkInterfaces.*.ipv6AccessConfigs.0.networkTier",
    "networkInterfaces.*.ipv6AccessConfigs.0.publicPtrDomainName",
    "networkInterfaces.*.network",
    "networkInterfaces.*.networkIP",
    "networkInterfaces.*.nicType",
    "networkInterfaces.*.queueCount",
    "networkInterfaces.*.stackType",
    "networkInterfaces.*.subnetwork",
    "networkPerformanceConfig.totalEgressBandwidthTier",
    "reservationAffinity.consumeReservationType",
    "reservationAffinity.key",
    "reservationAffinity.values",
    "resourcePolicies",
    "scheduling.automaticRestart",
    "scheduling.instanceTerminationAction",
    "scheduling.maxRunDuration",
    "scheduling.minNodeCpus",
    "scheduling.nodeAffinities",
    "scheduling.onHostMaintenance",
    "scheduling.onInstanceStopAction.discardLocalSsd",
    "scheduling.preemptible",
    "scheduling.provisioningModel",
    "serviceAccounts.0.email",
    "serviceAccounts.0.scopes",
    "shieldedInstanceConfig.enableIntegrityMonitoring",
    "shieldedInstanceConfig.enableSecureBoot",
    "shieldedInstanceConfig.enableVtpm",
    "status",
    "tags.items",
    "zone",
];

/// With what an instance only shows of its disks and their images.
const OUTPUT_ONLY: &[&str] = &[
    "cpuPlatform",
    "creationTimestamp",
    "disks.*.architecture",
    "disks.*.boot",
    "disks.*.diskSizeGb",
    "disks.*.guestOsFeatures",
    "disks.*.index",
    "disks.*.interface",
    "disks.*.kind",
    "disks.*.licenses",
    "disks.*.savedState",
    "disks.*.shieldedInstanceInitialState",
    "disks.*.type",
    "fingerprint",
    "id",
    "kind",
    "labelFingerprint",
    "lastStartTimestamp",
    "lastStopTimestamp",
    "lastSuspendedTimestamp",
    "metadata.fingerprint",
    "metadata.kind",
    "networkInterfaces.*.accessConfigs.*.kind",
    "networkInterfaces.*.accessConfigs.*.type",
    "networkInterfaces.*.fingerprint",
    "networkInterfaces.*.ipv6AccessConfigs.*.externalIpv6PrefixLength",
    "networkInterfaces.*.ipv6AccessConfigs.*.kind",
    "networkInterfaces.*.ipv6AccessConfigs.*.type",
    "networkInterfaces.*.ipv6AccessType",
    "networkInterfaces.*.kind",
    "networkInterfaces.*.name",
    "resourceStatus",
    "satisfiesPzi",
    "satisfiesPzs",
    "selfLink",
    "startRestricted",
    "statusMessage",
    "tags.fingerprint",
];

const DEFAULTS: &[(&str, &str)] = &[
    ("keyRevocationActionType", "NONE"),
    ("networkInterfaces.*.accessConfigs.*.name", "External NAT"),
    ("networkInterfaces.*.accessConfigs.*.name", "external-nat"),
    ("networkInterfaces.*.ipv6AccessConfigs.*.name", "External IPv6"),
    ("networkInterfaces.*.ipv6AccessConfigs.*.name", "external-ipv6"),
    ("privateIpv6GoogleAccess", "INHERIT_FROM_SUBNETWORK"),
    ("shieldedInstanceIntegrityPolicy.updateAutoLearnPolicy", "true"),
];

pub(super) fn of(live: &Instance) -> Inventory {
    let mut shown = live.clone();
    // Every scratch disk goes with its instance, so that is no setting.
    for disk in shown.disks.iter_mut().filter(|disk| super::disks::is_scratch(disk)) {
        disk.auto_delete = None;
    }
    Inventory {
        reply: json!(shown),
        imported: IMPORTED,
        output_only: OUTPUT_ONLY,
        defaults: DEFAULTS,
        managed_by: manager(live),
    }
}

/// Dataproc and GKE make their VMs through managed groups, so they are asked about first.
fn manager(live: &Instance) -> Option<String> {
    let entry = |key: &str| {
        let mut entries = live.metadata.iter().flat_map(|metadata| &metadata.items);
        entries.find(|item| item.key.as_deref() == Some(key))?.value.as_deref()
    };
    if let Some(cluster) = live.labels.get("goog-dataproc-cluster-name") {
        Some(format!("the Dataproc cluster {cluster}"))
    } else if live.labels.contains_key("goog-gke-node") {
        Some("a GKE node pool".to_owned())
    } else {
        entry("created-by")
            .map(|group| format!("the managed instance group {}", last_segment(group)))
    }
}
