//! The properties. Whatever else Terraform's `google_compute_instance` has is refused by name.

mod disks;
mod machine;
mod network;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::disks::*;
pub use self::machine::*;
pub use self::network::*;
use crate::labels::Labels;
use crate::names::{PROJECT, PROJECT_RULE, WORD};

const UNSUPPORTED: &str = "is not supported by Longhaul";
const OUTPUT: &str = "is an output of Compute Engine, and cannot be set";
const WORD_RULE: &str = "be up to 63 lowercase letters, digits and hyphens, starting with a letter";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "InstanceEncryptionKey": UNSUPPORTED, "KeyRevocationActionType": UNSUPPORTED, "Params": UNSUPPORTED,
    "DeletionPolicy": "is Terraform's; use OnDelete or DeletionProtection",
    "Timeouts": "is Terraform's; use ServiceTimeout and OnDeadline",
    "Id": OUTPUT, "CreationTimestamp": OUTPUT, "EffectiveLabels": OUTPUT, "TerraformLabels": OUTPUT,
    "LabelFingerprint": OUTPUT, "MetadataFingerprint": OUTPUT, "TagsFingerprint": OUTPUT,
}))]
pub struct Spec {
    /// The instance's name. One is generated if it is left out.
    #[schemars(pattern(WORD), extend("x-rule" = WORD_RULE))]
    pub name: Option<String>,
    /// The project that holds it. The default is the deployment's GoogleProject.
    #[schemars(pattern(PROJECT), extend("x-rule" = PROJECT_RULE))]
    pub project: Option<String>,
    /// Where it runs, such as `europe-west4-a`.
    #[schemars(pattern(WORD), extend("x-rule" = "be a zone, such as europe-west4-a"))]
    pub zone: String,
    /// Its size, such as `e2-medium` or `n2-custom-4-8192`.
    pub machine_type: String,
    /// The oldest CPU generation that it may run on, such as `Intel Ice Lake`.
    pub min_cpu_platform: Option<String>,
    /// Free text about the instance.
    pub description: Option<String>,
    /// A fully qualified name to use in place of the internal DNS name.
    #[schemars(extend("x-placeholder" = "NAME.example.com"))]
    pub hostname: Option<String>,
    /// Let it send and receive packets that are addressed to others, as a router does.
    pub can_ip_forward: Option<bool>,
    /// The disk that it starts from.
    pub boot_disk: BootDisk,
    /// Existing disks to attach, in any order. They outlive the instance.
    #[serde(default)]
    pub attached_disk: Vec<AttachedDisk>,
    /// Local SSDs, whose contents do not outlive the instance.
    #[serde(default)]
    pub scratch_disk: Vec<ScratchDisk>,
    /// Its network interfaces, starting with `nic0`.
    #[schemars(length(min = 1, max = 16))]
    pub network_interface: Vec<NetworkInterface>,
    /// Entries for the metadata server. Entries that others add, such as SSH keys, are left alone.
    #[serde(default)]
    pub metadata: BTreeMap<String, String>,
    /// A script to run at every boot; the same as the `startup-script` entry of Metadata.
    pub metadata_startup_script: Option<String>,
    /// Labels. Those that others add are left alone.
    #[schemars(extend("maxProperties" = 63))]
    pub labels: Option<Labels>,
    /// Network tags, by which firewall rules and routes select it.
    #[serde(default)]
    #[schemars(length(max = 64), inner(pattern(WORD)))]
    pub tags: Vec<String>,
    /// Who it is to Google's APIs. Without this it has no identity.
    pub service_account: Option<ServiceAccount>,
    /// What happens at maintenance, failure and preemption.
    #[serde(default)]
    pub scheduling: Scheduling,
    /// GPUs to attach.
    #[serde(default)]
    pub guest_accelerator: Vec<GuestAccelerator>,
    /// Shielded VM protections.
    pub shielded_instance_config: Option<Shielding>,
    /// Confidential VM, which encrypts its memory.
    pub confidential_instance_config: Option<Confidentiality>,
    /// Settings of its CPUs and firmware.
    #[serde(default)]
    pub advanced_machine_features: MachineFeatures,
    /// Its outbound bandwidth.
    pub network_performance_config: Option<NetworkPerformance>,
    /// Which reservations it draws on.
    pub reservation_affinity: Option<ReservationAffinity>,
    /// Give it a virtual display. The default is false.
    pub enable_display: Option<bool>,
    /// Schedules and placement policies, each by its name in the zone's region or by link.
    #[serde(default)]
    pub resource_policies: Vec<String>,
    /// Refuse a delete, here and in Compute Engine itself.
    pub deletion_protection: Option<bool>,
    /// Whether it should be running or stopped. Leave it unset if events pause and resume it.
    pub desired_status: Option<DesiredStatus>,
    /// Consent to stopping a running instance, and starting it again, for a change that needs it.
    #[serde(default)]
    pub allow_stopping_for_update: bool,
    /// Whether a stop erases the scratch disks. Required to stop an instance that has any.
    pub discard_local_ssd: Option<bool>,
}

/// Declares enums whose variants are spelt as the API spells them.
macro_rules! choices {
    ($($name:ident: $($(#[$spelling:meta])? $variant:ident),+;)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        pub enum $name { $($(#[$spelling])? $variant),+ }
    )+};
}

choices! {
    DesiredStatus: Running, Terminated;
    Interface: Scsi, Nvme;
    Mode: ReadWrite, ReadOnly;
    NicType: Gvnic, VirtioNet, Idpf, Mrdma, Irdma;
    StackType: Ipv4Only, Ipv4Ipv6, Ipv6Only;
    NetworkTier: Premium, Standard, FixedStandard;
    OnHostMaintenance: Migrate, Terminate;
    ProvisioningModel: Standard, Spot;
    TerminationAction: Stop, Delete;
    Operator: In, NotIn;
    ConfidentialType: Sev, SevSnp, Tdx;
    MonitoringUnit: Architectural, Standard, Enhanced;
    TurboMode: AllCoreMax;
    BandwidthTier: Default, #[serde(rename = "TIER_1")] Tier1;
    ReservationType:
        #[serde(rename = "ANY_RESERVATION")] Any,
        #[serde(rename = "NO_RESERVATION")] None,
        #[serde(rename = "SPECIFIC_RESERVATION")] Specific;
}
