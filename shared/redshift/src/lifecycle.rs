//! The calls that create, restore and delete a cluster.

use aws_sdk_redshift::Client;
use aws_sdk_redshift::error::ProvideErrorMetadata;
use longhaul_engine::{Applied, CloudError, Mark, Target};

use crate::errors::accepted;
use crate::snapshots;
use crate::spec::{ClusterType, Spec};
use crate::tags::tag;

/// Sets what CreateCluster and RestoreFromClusterSnapshot share. Their builders have no common trait.
macro_rules! configured {
    ($request:expr, $id:expr, $spec:expr) => {
        $request
            .cluster_identifier($id)
            .node_type(&$spec.node_type)
            .set_manage_master_password($spec.manage_master_password.filter(|managed| *managed))
            .set_master_password_secret_kms_key_id($spec.master_password_secret_kms_key_id.clone())
            .set_cluster_subnet_group_name($spec.cluster_subnet_group_name.clone())
            .set_vpc_security_group_ids($spec.vpc_security_group_ids.clone())
            .set_cluster_security_groups($spec.cluster_security_groups.clone())
            .set_port($spec.port)
            .set_publicly_accessible($spec.publicly_accessible)
            .set_elastic_ip($spec.elastic_ip.clone())
            .set_enhanced_vpc_routing($spec.enhanced_vpc_routing)
            .set_availability_zone($spec.availability_zone.clone())
            .set_availability_zone_relocation(relocation($spec))
            .set_multi_az($spec.multi_az)
            .set_encrypted($spec.encrypted)
            .set_kms_key_id($spec.kms_key_id.clone())
            .set_hsm_client_certificate_identifier($spec.hsm_client_certificate_identifier.clone())
            .set_hsm_configuration_identifier($spec.hsm_configuration_identifier.clone())
            .set_iam_roles($spec.iam_roles.clone().filter(|roles| !roles.is_empty()))
            .set_default_iam_role_arn($spec.default_iam_role_arn.clone())
            .set_cluster_parameter_group_name($spec.cluster_parameter_group_name.clone())
            .set_allow_version_upgrade($spec.allow_version_upgrade)
            .set_preferred_maintenance_window($spec.preferred_maintenance_window.clone())
            .set_maintenance_track_name($spec.maintenance_track_name.clone())
            .set_automated_snapshot_retention_period($spec.automated_snapshot_retention_period)
            .set_manual_snapshot_retention_period($spec.manual_snapshot_retention_period)
    };
}

pub(crate) async fn create(client: &Client, target: &Target<'_>, spec: &Spec) -> Applied {
    let tags = spec.tags.iter().flatten().map(|(key, value)| tag(key, value));
    let request = configured!(client.create_cluster(), target.id, spec)
        .set_cluster_type(spec.cluster_type.map(|chosen| chosen.as_str().to_owned()))
        .set_number_of_nodes(
            spec.number_of_nodes.filter(|_| spec.cluster_type == Some(ClusterType::MultiNode)),
        )
        .set_db_name(spec.db_name.clone())
        .set_master_username(spec.master_username.clone())
        .set_master_user_password(spec.password().map(str::to_owned))
        .set_cluster_version(spec.cluster_version.clone())
        .set_tags(Some(tags.chain([tag(Mark::KEY, target.mark.as_str())]).collect()));
    accepted(request.send().await)
}

/// The call takes neither tags nor a password, so the mark and both of those follow it.
pub(crate) async fn restore(client: &Client, id: &str, spec: &Spec) -> Applied {
    let request = configured!(client.restore_from_cluster_snapshot(), id, spec)
        .set_number_of_nodes(spec.number_of_nodes)
        .set_snapshot_identifier(spec.snapshot_identifier.clone())
        .set_snapshot_arn(spec.snapshot_arn.clone())
        .set_snapshot_cluster_identifier(spec.snapshot_cluster_identifier.clone())
        .set_owner_account(spec.owner_account.clone());
    accepted(request.send().await)
}

pub(crate) fn unset_by_create(spec: &Spec) -> &'static [&'static str] {
    const SET_ONLY_BY_CREATE: usize = 3;
    const UNSET_BY_RESTORE: [&str; 10] = [
        "MasterUserPassword",
        "Tags",
        "ClusterVersion",
        // Neither call takes these.
        "DeferMaintenance",
        "LoggingProperties",
        "NamespaceResourcePolicy",
        "DestinationRegion",
        "SnapshotCopyGrantName",
        "SnapshotCopyRetentionPeriod",
        "SnapshotCopyManualRetentionPeriod",
    ];
    if spec.restores() { &UNSET_BY_RESTORE } else { &UNSET_BY_RESTORE[SET_ONLY_BY_CREATE..] }
}

pub(crate) async fn delete(
    client: &Client,
    target: &Target<'_>,
    spec: &Spec,
    ever_ready: bool,
) -> Applied {
    let request = client.delete_cluster().cluster_identifier(target.id);
    if spec.skip_final_snapshot == Some(true) || !ever_ready {
        return accepted(request.skip_final_cluster_snapshot(true).send().await);
    }
    let chosen = spec.final_snapshot_identifier.as_deref();
    let name = snapshots::final_name(client, target, chosen).await?;
    let request =
        request.skip_final_cluster_snapshot(false).final_cluster_snapshot_identifier(name);
    let outcome = request.send().await;
    let code = outcome.as_ref().err().and_then(|error| error.code()).map(str::to_owned);
    accepted(outcome).map_err(|error| match code.as_deref() {
        // The name has just been taken, and the next attempt picks another.
        Some("ClusterSnapshotAlreadyExists") => CloudError::not_now(error.message),
        Some("InvalidClusterState") => {
            let advice = "If it is too broken for a final snapshot, set SkipFinalSnapshot to \
                delete it without one.";
            CloudError { message: format!("{error} ({advice})"), ..error }
        }
        _ => error,
    })
}

/// Redshift turns relocation on by default where it can, and that excludes an elastic IP.
fn relocation(spec: &Spec) -> Option<bool> {
    spec.availability_zone_relocation.or(spec.elastic_ip.as_ref().map(|_| false))
}
