//! The request for each kind of change.

use aws_sdk_redshift::Client;
use aws_sdk_redshift::operation::modify_cluster::builders::ModifyClusterFluentBuilder as Modification;
use aws_sdk_redshift::types::LogDestinationType;
use longhaul_engine::{Applied, CloudError, Target};
use serde::Deserialize;
use serde_json::json;

use crate::changes::Change;
use crate::client::Clients;
use crate::errors::{accepted, unless};
use crate::live::DEFAULT_SECRET_KEY;
use crate::spec::{LogDestination, Spec};
use crate::{RedshiftCluster, resize, rotation, rules, tags};

type Delta<'a> = longhaul_engine::Delta<'a, RedshiftCluster>;

pub(crate) async fn modify(
    clients: &Clients,
    target: &Target<'_>,
    change: Change,
    delta: &Delta<'_>,
) -> Applied {
    let Delta { spec, live, .. } = delta;
    let (client, id) = (clients.redshift(), target.id);
    let request = client.modify_cluster().cluster_identifier(id);
    let request = match change {
        Change::Tags => return tags::change(client, live, delta.entries("Tags").collect()).await,
        Change::Policy => return policy(client, delta).await,
        Change::Roles => return roles(client, id, delta).await,
        Change::Logging => return logging(client, id, spec).await,
        Change::SnapshotCopy => return snapshot_copy(client, id, delta).await,
        Change::Deferral => return deferral(client, id, delta).await,
        Change::Size => return resize::resize(client, target, spec, live).await,
        Change::Revision => return revision(client, id, delta).await,
        Change::Rotation => {
            return rotation::restart_if_stopped(&clients.secrets(), target, live).await;
        }
        Change::Settings => settings(request, changed(delta)?),
        Change::Password => password(request, delta)?,
        Change::Placement => placement(request, changed(delta)?),
        Change::Routing => request.set_enhanced_vpc_routing(spec.enhanced_vpc_routing),
        Change::Port => request.set_port(spec.port),
        Change::PublicAccess => request
            .publicly_accessible(spec.publicly_accessible == Some(true))
            .set_elastic_ip(changed(delta)?.elastic_ip),
        Change::Encryption if spec.encrypted == Some(false) => request.encrypted(false),
        // With no key, Redshift moves the data to its default one.
        Change::Encryption => request.encrypted(true).set_kms_key_id(spec.kms_key_id.clone()),
    };
    accepted(request.send().await)
}

/// A spec in which only the properties that differ are set.
fn changed(delta: &Delta<'_>) -> Result<Spec, CloudError> {
    let mut properties = json!({});
    for difference in delta.differences {
        difference.path.set(&mut properties, difference.wanted.clone().unwrap_or_default());
    }
    Spec::deserialize(properties).map_err(|error| CloudError::rejected(error.to_string()))
}

fn settings(request: Modification, changed: Spec) -> Modification {
    request
        .set_vpc_security_group_ids(changed.vpc_security_group_ids)
        .set_cluster_security_groups(changed.cluster_security_groups)
        .set_cluster_parameter_group_name(changed.cluster_parameter_group_name)
        .set_automated_snapshot_retention_period(changed.automated_snapshot_retention_period)
        .set_manual_snapshot_retention_period(changed.manual_snapshot_retention_period)
        .set_preferred_maintenance_window(changed.preferred_maintenance_window)
        .set_maintenance_track_name(changed.maintenance_track_name)
        .set_cluster_version(changed.cluster_version)
        .set_allow_version_upgrade(changed.allow_version_upgrade)
        .set_hsm_client_certificate_identifier(changed.hsm_client_certificate_identifier)
        .set_hsm_configuration_identifier(changed.hsm_configuration_identifier)
}

fn password(request: Modification, delta: &Delta<'_>) -> Result<Modification, CloudError> {
    let Delta { spec, live, .. } = delta;
    if spec.manage_master_password == Some(true) {
        // Naming no key would leave the secret on the one that it has.
        let key = spec.master_password_secret_kms_key_id.clone().or_else(|| {
            delta.touches("MasterPasswordSecretKmsKeyId").then(|| DEFAULT_SECRET_KEY.to_owned())
        });
        return Ok(request.manage_master_password(true).set_master_password_secret_kms_key_id(key));
    }
    let password = spec.password().ok_or_else(|| {
        CloudError::rejected(
            "Redshift manages the password now; give a new MasterUserPassword to take it back",
        )
    })?;
    let is_managed = live.cluster.master_password_secret_arn.is_some();
    Ok(request
        .master_user_password(password)
        .set_manage_master_password(is_managed.then_some(false)))
}

/// The next step only. A move needs relocation to be on, and that excludes Multi-AZ.
fn placement(request: Modification, changed: Spec) -> Modification {
    match (changed.multi_az, changed.availability_zone_relocation, changed.availability_zone) {
        (Some(false), ..) => request.multi_az(false),
        (_, Some(true), _) => request.availability_zone_relocation(true),
        (_, _, Some(zone)) => request.availability_zone(zone),
        (_, Some(false), None) => request.availability_zone_relocation(false),
        (multi_az, None, None) => request.set_multi_az(multi_az),
    }
}

async fn roles(client: &Client, id: &str, delta: &Delta<'_>) -> Applied {
    let (wanted, actual) = (delta.spec.iam_roles.clone(), delta.live.spec().iam_roles);
    let only_in = |these: &Option<Vec<String>>, those: &Option<Vec<String>>| {
        let roles = these
            .iter()
            .flatten()
            .filter(|role| !those.iter().flatten().any(|other| other == *role));
        Some(roles.cloned().collect::<Vec<_>>())
            .filter(|roles| delta.touches("IamRoles") && !roles.is_empty())
    };
    // The empty string is how the API is told to have no default role.
    let default = delta
        .touches("DefaultIamRoleArn")
        .then(|| delta.spec.default_iam_role_arn.clone().unwrap_or_default());
    let request = (client.modify_cluster_iam_roles().cluster_identifier(id))
        .set_add_iam_roles(only_in(&wanted, &actual))
        .set_remove_iam_roles(only_in(&actual, &wanted))
        .set_default_iam_role_arn(default);
    accepted(request.send().await)
}

async fn logging(client: &Client, id: &str, spec: &Spec) -> Applied {
    let Some(logging) = &spec.logging_properties else {
        return accepted(client.disable_logging().cluster_identifier(id).send().await);
    };
    let destination = match logging.log_destination_type {
        Some(LogDestination::CloudWatch) => LogDestinationType::Cloudwatch,
        Some(LogDestination::S3) | None => LogDestinationType::S3,
    };
    let request = (client.enable_logging().cluster_identifier(id))
        .log_destination_type(destination)
        .set_bucket_name(logging.bucket_name.clone())
        .set_s3_key_prefix(logging.s3_key_prefix.clone())
        .set_log_exports(logging.log_exports.clone().filter(|exports| !exports.is_empty()));
    accepted(request.send().await)
}

/// The next step only. The region and the grant change by turning copying off and on again.
async fn snapshot_copy(client: &Client, id: &str, delta: &Delta<'_>) -> Applied {
    let spec = delta.spec;
    if delta.live.cluster.cluster_snapshot_copy_status.is_none() {
        let request = (client.enable_snapshot_copy().cluster_identifier(id))
            .set_destination_region(spec.destination_region.clone())
            .set_retention_period(spec.snapshot_copy_retention_period)
            .set_manual_snapshot_retention_period(spec.snapshot_copy_manual_retention_period)
            .set_snapshot_copy_grant_name(spec.snapshot_copy_grant_name.clone());
        return accepted(request.send().await);
    }
    if delta.touches("DestinationRegion") || delta.touches("SnapshotCopyGrantName") {
        return accepted(client.disable_snapshot_copy().cluster_identifier(id).send().await);
    }
    let manual = !delta.touches("SnapshotCopyRetentionPeriod");
    let days = if manual {
        spec.snapshot_copy_manual_retention_period
    } else {
        spec.snapshot_copy_retention_period
    };
    let request = client.modify_snapshot_copy_retention_period().cluster_identifier(id);
    accepted(request.manual(manual).set_retention_period(days).send().await)
}

async fn deferral(client: &Client, id: &str, Delta { spec, live, .. }: &Delta<'_>) -> Applied {
    let request = (client.modify_cluster_maintenance().cluster_identifier(id))
        .set_defer_maintenance_identifier(live.deferral().map(str::to_owned));
    let request = match (spec.defer_maintenance, live.deferral()) {
        (Some(true), _) => request
            .defer_maintenance(true)
            .set_defer_maintenance_start_time(
                spec.defer_maintenance_start_time.as_deref().and_then(rules::time),
            )
            .set_defer_maintenance_end_time(
                spec.defer_maintenance_end_time.as_deref().and_then(rules::time),
            )
            .set_defer_maintenance_duration(spec.defer_maintenance_duration),
        (_, Some(_)) => request.defer_maintenance(false),
        (_, None) => return Ok(None),
    };
    accepted(request.send().await)
}

async fn revision(client: &Client, id: &str, Delta { spec, live, .. }: &Delta<'_>) -> Applied {
    if spec.revision_target == live.cluster.cluster_revision_number {
        return Ok(None);
    }
    let request = client.modify_cluster_db_revision().cluster_identifier(id);
    accepted(request.set_revision_target(spec.revision_target.clone()).send().await)
}

async fn policy(client: &Client, Delta { spec, live, .. }: &Delta<'_>) -> Applied {
    let namespace = live.cluster.cluster_namespace_arn();
    let namespace =
        namespace.ok_or_else(|| CloudError::not_now("the cluster has no namespace yet"))?;
    let Some(policy) = &spec.namespace_resource_policy else {
        let removal = client.delete_resource_policy().resource_arn(namespace).send().await;
        return unless(&["ResourceNotFoundFault"], removal).map(|_| None);
    };
    accepted(
        client
            .put_resource_policy()
            .resource_arn(namespace)
            .policy(policy.to_string())
            .send()
            .await,
    )
}
