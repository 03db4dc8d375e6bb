//! The properties. Whatever else Terraform's `google_compute_instance` has is refused by name.

use std::collections::BTreeMap;

use longhaul_engine::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::labels::Labels;
use crate::names::{PROJECT, WORD};

const UNSUPPORTED: &str = "is not supported by Longhaul";
const OUTPUT: &str = "is an output of Compute Engine, and cannot be set";
const WORD_RULE: &str = "be up to 63 lowercase letters, digits and hyphens, starting with a letter";

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "AdvancedMachineFeatures": UNSUPPORTED, "ConfidentialInstanceConfig": UNSUPPORTED,
    "EnableDisplay": UNSUPPORTED, "InstanceEncryptionKey": UNSUPPORTED,
    "KeyRevocationActionType": UNSUPPORTED, "NetworkPerformanceConfig": UNSUPPORTED,
    "Params": UNSUPPORTED, "ReservationAffinity": UNSUPPORTED, "ResourcePolicies": UNSUPPORTED,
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
    #[schemars(pattern(PROJECT), extend("x-rule" = "be a project id"))]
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

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "ForceAttach": UNSUPPORTED, "GuestOsFeatures": UNSUPPORTED, "DiskEncryptionKeySha256": OUTPUT,
}))]
pub struct BootDisk {
    /// An existing disk to boot from, by name or link. Give this or InitializeParams.
    pub source: Option<String>,
    /// How to make a new disk, which takes the instance's name.
    pub initialize_params: Option<InitializeParams>,
    /// Delete the disk with the instance. The default is true for a new disk, and false for a Source.
    pub auto_delete: Option<bool>,
    /// How the disk is connected.
    pub interface: Option<Interface>,
    #[serde(flatten)]
    pub attachment: Attachment,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Architecture": UNSUPPORTED, "EnableConfidentialCompute": UNSUPPORTED, "Labels": UNSUPPORTED,
    "ProvisionedIops": UNSUPPORTED, "ProvisionedThroughput": UNSUPPORTED, "ReplicaZones": UNSUPPORTED,
    "ResourceManagerTags": UNSUPPORTED, "ResourcePolicies": UNSUPPORTED, "Snapshot": UNSUPPORTED,
    "SourceImageEncryptionKey": UNSUPPORTED, "SourceSnapshotEncryptionKey": UNSUPPORTED,
    "StoragePool": UNSUPPORTED,
}))]
pub struct InitializeParams {
    /// An image or family, as a link, `PROJECT/NAME` or a bare name, such as `debian-cloud/debian-12`.
    pub image: Option<String>,
    /// The size in GB, which can grow but not shrink. The default is the image's.
    #[schemars(range(min = 1, max = 65536))]
    pub size: Option<i64>,
    /// The kind of disk, such as `pd-balanced` or `pd-ssd`.
    pub r#type: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = { "ForceAttach": UNSUPPORTED, "DiskEncryptionKeySha256": OUTPUT }))]
pub struct AttachedDisk {
    /// The disk, by its name in the instance's zone or by link.
    pub source: String,
    #[serde(flatten)]
    pub attachment: Attachment,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Attachment {
    /// The name under `/dev/disk/by-id/google-*`.
    pub device_name: Option<String>,
    /// Whether the instance may write to it. The default is `READ_WRITE`.
    pub mode: Option<Mode>,
    /// Your own 256-bit key for the disk, in base64. It is needed again at every start.
    pub disk_encryption_key_raw: Option<Secret>,
    /// Your own key, wrapped with Google's RSA certificate. It is needed again at every start.
    #[schemars(extend("x-placeholder" = format!("{}==", "A".repeat(342))))]
    pub disk_encryption_key_rsa: Option<Secret>,
    /// The Cloud KMS key that encrypts the disk.
    #[schemars(extend("x-placeholder" = "projects/example/locations/global/keyRings/ring/cryptoKeys/NAME"))]
    pub kms_key_self_link: Option<String>,
    /// The service account that uses the KMS key, if not Compute Engine's own.
    #[schemars(extend("x-placeholder" = "NAME@example.iam.gserviceaccount.com"))]
    pub disk_encryption_service_account: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ScratchDisk {
    /// How the disk is connected.
    pub interface: Interface,
    /// The name under `/dev/disk/by-id/google-*`.
    pub device_name: Option<String>,
    /// The size in GB, which is 375 on most machine types.
    #[schemars(range(min = 375))]
    pub size: Option<i64>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "IgmpQuery": UNSUPPORTED, "InternalIpv6PrefixLength": UNSUPPORTED, "Ipv6AccessConfig": UNSUPPORTED,
    "Ipv6Address": UNSUPPORTED, "NetworkAttachment": UNSUPPORTED, "Vlan": UNSUPPORTED,
    "Name": OUTPUT, "Ipv6AccessType": OUTPUT, "ParentNicName": OUTPUT,
}))]
pub struct NetworkInterface {
    /// The VPC network, by name or link. Give this, Subnetwork or both.
    pub network: Option<String>,
    /// The subnetwork, by its name in the zone's region or by link.
    pub subnetwork: Option<String>,
    /// The project of a Subnetwork that is given by name, for a Shared VPC.
    #[schemars(pattern(PROJECT), extend("x-rule" = "be a project id"))]
    pub subnetwork_project: Option<String>,
    /// The internal IPv4 address. One is chosen if it is left out.
    #[schemars(extend("x-aliases" = ["Address"]))]
    pub network_ip: Option<String>,
    /// Gives the interface an external address. An empty block asks for an ephemeral one.
    pub access_config: Option<AccessConfig>,
    /// Further ranges that are routed to the interface.
    #[serde(default)]
    pub alias_ip_range: Vec<AliasIpRange>,
    /// The virtual network card, such as `GVNIC` or `VIRTIO_NET`.
    pub nic_type: Option<NicType>,
    /// The IP versions that it speaks.
    pub stack_type: Option<StackType>,
    /// The number of receive and of transmit queues.
    #[schemars(range(min = 1))]
    pub queue_count: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = { "AssignedNatIp": OUTPUT }))]
pub struct AccessConfig {
    /// A static external address that you have reserved.
    pub nat_ip: Option<String>,
    /// The network service tier of the address.
    pub network_tier: Option<NetworkTier>,
    /// The name for the address's reverse DNS record.
    pub public_ptr_domain_name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct AliasIpRange {
    /// A range, an address, or only a length such as `/24`.
    #[schemars(extend("x-placeholder" = "10.NUMBER.0.0/24"))]
    pub ip_cidr_range: String,
    /// The subnetwork's secondary range to take it from.
    pub subnetwork_range_name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct ServiceAccount {
    /// The account's address. The default is the project's default Compute Engine account.
    #[schemars(extend("x-placeholder" = "NAME@example.iam.gserviceaccount.com"))]
    pub email: Option<String>,
    /// OAuth scopes, as URLs or short names such as `cloud-platform`.
    #[schemars(extend("x-placeholder" = "https://www.googleapis.com/auth/NAME"))]
    pub scopes: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "AvailabilityDomain": UNSUPPORTED, "LocalSsdRecoveryTimeout": UNSUPPORTED,
    "MaxRunDuration": UNSUPPORTED, "OnInstanceStopAction": UNSUPPORTED, "TerminationTime": UNSUPPORTED,
}))]
pub struct Scheduling {
    /// Start it again when Compute Engine has ended it.
    pub automatic_restart: Option<bool>,
    /// Whether host maintenance moves it or stops it.
    pub on_host_maintenance: Option<OnHostMaintenance>,
    /// Let Compute Engine end it at any time, for a lower price.
    pub preemptible: Option<bool>,
    /// Whether it is an ordinary or a Spot VM.
    pub provisioning_model: Option<ProvisioningModel>,
    /// What preemption does to a Spot VM.
    pub instance_termination_action: Option<TerminationAction>,
    /// The fewest CPUs that it takes on a sole-tenant node.
    #[schemars(range(min = 1))]
    pub min_node_cpus: Option<i32>,
    /// Rules that choose its sole-tenant node.
    pub node_affinities: Option<Vec<NodeAffinity>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct NodeAffinity {
    /// The node label to test.
    pub key: String,
    /// Whether the label must or must not have one of the values.
    pub operator: Operator,
    /// The values to test it against.
    pub values: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct GuestAccelerator {
    /// The model, such as `nvidia-tesla-t4`.
    pub r#type: String,
    /// How many to attach.
    #[schemars(range(min = 1))]
    pub count: i32,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Shielding {
    /// Boot only signed software. The default is false.
    pub enable_secure_boot: Option<bool>,
    /// Give it a virtual TPM. The default is true.
    pub enable_vtpm: Option<bool>,
    /// Compare each boot with a baseline. The default is true.
    pub enable_integrity_monitoring: Option<bool>,
}

/// Declares enums whose variants are spelt as the API spells them.
macro_rules! choices {
    ($($name:ident: $($variant:ident),+;)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        pub enum $name { $($variant),+ }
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
}
