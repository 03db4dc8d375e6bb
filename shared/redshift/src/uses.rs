//! The snapshots, keys and roles that a cluster's properties name.

use longhaul_engine::{Allowance, Use};

use crate::spec::Spec;

pub(crate) fn of(spec: &Spec) -> Vec<Use> {
    let keys = [
        ("KmsKeyId", &spec.kms_key_id),
        ("MasterPasswordSecretKmsKeyId", &spec.master_password_secret_kms_key_id),
    ];
    let keys = keys.into_iter().filter_map(|(property, key)| {
        let key = key.as_ref()?;
        let by_id = || Use::local_arn("kms", None, &format!("key/{key}"));
        let arn = if key.starts_with("arn:") { key.clone() } else { by_id() };
        Some(Use::new(Allowance::KmsKeyArns, property, arn))
    });
    // DefaultIamRoleArn is one of these.
    let roles = spec.iam_roles.iter().flatten();
    let roles = roles.map(|role| Use::new(Allowance::RedshiftRoleArns, "IamRoles", role));
    snapshot(spec).into_iter().chain(keys).chain(roles).collect()
}

/// Without its cluster's name, an identifier may mean a snapshot of any cluster.
fn snapshot(spec: &Spec) -> Option<Use> {
    if let Some(arn) = &spec.snapshot_arn {
        return Some(Use::new(Allowance::SnapshotArns, "SnapshotArn", arn));
    }
    let cluster = spec.snapshot_cluster_identifier.as_deref().unwrap_or("*");
    let name = format!("snapshot:{cluster}/{}", spec.snapshot_identifier.as_ref()?);
    let arn = Use::local_arn("redshift", spec.owner_account.as_deref(), &name.to_ascii_lowercase());
    Some(Use::new(Allowance::SnapshotArns, "SnapshotIdentifier", arn))
}
