use longhaul_engine::Secret;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Interface, Mode, OUTPUT, UNSUPPORTED};
use crate::labels::Labels;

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
    "Architecture": UNSUPPORTED, "EnableConfidentialCompute": UNSUPPORTED,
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
    /// Labels for the disk. Those that others add are left alone.
    #[schemars(extend("maxProperties" = 64))]
    pub labels: Option<Labels>,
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
