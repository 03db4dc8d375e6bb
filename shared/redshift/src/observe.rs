//! Looking at a cluster, and deciding whether it has settled.

use std::time::Duration;

use aws_sdk_redshift::Client;
use aws_sdk_redshift::types::{Cluster, PendingModifiedValues};
use longhaul_engine::{CloudError, Handle, Observation, Power, Seen, State};

use crate::errors::unless;
use crate::live::Live;

type Look = Result<Observation<Live>, CloudError>;

/// The only handle is the name of a snapshot that is being taken.
pub(crate) async fn observe(client: &Client, id: &str, snapshot: Option<&Handle>) -> Look {
    if let Some(Handle(snapshot)) = snapshot
        && let Some(unfinished) = unfinished_snapshot(client, id, snapshot).await?
    {
        return Ok(unfinished);
    }
    let answer = unless(
        &["ClusterNotFound"],
        client.describe_clusters().cluster_identifier(id).send().await,
    )?;
    let Some(answer) = answer else { return Ok(Observation::Absent) };
    // Only ClusterNotFound means gone: mistaking an odd reply for that would lose track of a cluster.
    let cluster = answer
        .clusters
        .into_iter()
        .flatten()
        .find(|cluster| cluster.cluster_identifier() == Some(id));
    let cluster = cluster
        .ok_or_else(|| CloudError::uncertain("Redshift's answer does not list the cluster"))?;
    let (state, status) = condition(&cluster);
    let mut live = Live { cluster, logging: None, policy: None, unread: Vec::new() };
    if matches!(state, State::Settled(_) | State::Broken(_)) {
        read_attachments(client, id, &mut live).await;
    }
    let identity = live.cluster.cluster_namespace_arn.clone();
    Ok(Observation::Present(Seen { identity, mark: live.mark(), state, status, live }))
}

async fn unfinished_snapshot(
    client: &Client,
    id: &str,
    name: &str,
) -> Result<Option<Observation<Live>>, CloudError> {
    let request =
        client.describe_cluster_snapshots().cluster_identifier(id).snapshot_identifier(name);
    let answer = unless(&["ClusterSnapshotNotFound", "ClusterNotFound"], request.send().await)?;
    let snapshot = answer.as_ref().and_then(|answer| answer.snapshots().first());
    Ok(match snapshot.map_or("gone", |snapshot| snapshot.status().unwrap_or_default()) {
        "available" => None,
        status @ ("failed" | "cancelled" | "deleted" | "gone") => {
            Some(Observation::OperationFailed(CloudError::rejected(format!(
                "the snapshot {name} is {status}"
            ))))
        }
        status => Some(Observation::Working {
            status: format!("snapshot {name} {status}"),
            look_again_in: estimate(
                snapshot.and_then(|snapshot| snapshot.estimated_seconds_to_completion),
            ),
        }),
    })
}

/// An organisation may deny these reads, and most operations have no need of them.
async fn read_attachments(client: &Client, id: &str, live: &mut Live) {
    let logging = client.describe_logging_status().cluster_identifier(id).send().await;
    match unless(&["ClusterNotFound", "UnsupportedOperation"], logging) {
        Ok(logging) => live.logging = logging,
        Err(error) => live.unread.push(("LoggingProperties", error)),
    }
    let Some(namespace) = live.cluster.cluster_namespace_arn() else { return };
    let policy = client.get_resource_policy().resource_arn(namespace).send().await;
    match unless(&["ResourceNotFoundFault", "UnsupportedOperation", "InvalidPolicyFault"], policy) {
        Ok(answer) => live.policy = answer.and_then(|answer| answer.resource_policy?.policy),
        Err(error) => live.unread.push(("NamespaceResourcePolicy", error)),
    }
}

pub(crate) fn condition(cluster: &Cluster) -> (State, String) {
    let status = cluster.cluster_status().unwrap_or("unknown");
    let state = match status {
        "available" if cluster.cluster_availability_status() == Some("Failed") => {
            State::Broken("Redshift reports the cluster's availability as Failed".to_owned())
        }
        "available" => match unfinished_business(cluster) {
            Some(business) => return (State::Busy(None), format!("available ({business})")),
            None => State::Settled(Power::Running),
        },
        "paused" => State::Settled(Power::Paused),
        "deleting" | "final-snapshot" => State::Deleting,
        _ => match fault(status) {
            Some(meaning) => State::Broken(format!("the cluster's status is {status}: {meaning}")),
            None => State::Busy(estimate(
                cluster
                    .restore_status()
                    .and_then(|restore| restore.estimated_time_to_completion_in_seconds),
            )),
        },
    };
    (state, status.to_owned())
}

fn fault(status: &str) -> Option<&'static str> {
    Some(match status {
        "hardware-failure" => "a node has failed",
        "inaccessible-kms-key" => {
            "enable its KMS key again within 14 days, or AWS deletes the cluster"
        }
        "incompatible-hsm" => "it cannot reach its hardware security module",
        "incompatible-network" => "check that its VPC and subnets exist and have free addresses",
        "incompatible-parameters" => "its parameter group has a value that cannot be applied",
        "incompatible-restore" => "the snapshot could not be restored",
        "insufficient-capacity" => "the zone has no nodes of this type to spare",
        "storage-full" => "add nodes or delete data",
        _ => return None,
    })
}

/// Redshift calls a cluster available before a change has begun, and while it applies some.
fn unfinished_business(cluster: &Cluster) -> Option<&'static str> {
    let vpc_groups = cluster.vpc_security_groups().iter().map(|group| group.status());
    let classic_groups = cluster.cluster_security_groups().iter().map(|group| group.status());
    let roles = cluster.iam_roles().iter().map(|role| role.apply_status());
    let parameters =
        cluster.cluster_parameter_groups().iter().map(|group| group.parameter_apply_status());
    let others = [
        cluster.hsm_status().and_then(|hsm| hsm.status()),
        cluster.availability_zone_relocation_status(),
    ];
    let mut parts =
        vpc_groups.chain(classic_groups).chain(roles).chain(parameters).chain(others).flatten();
    let applying = parts.any(|status| {
        matches!(
            status,
            "adding" | "removing" | "applying" | "pending_enabling" | "pending_disabling"
        )
    });
    if applying || cluster.pending_modified_values().is_some_and(is_imminent) {
        return Some("applying changes");
    }
    cluster
        .cluster_availability_status()
        .filter(|status| *status != "Available")
        .map(|_| "not ready for queries")
}

// A pending track or version waits for the maintenance window, which can be a week away.
fn is_imminent(pending: &PendingModifiedValues) -> bool {
    let mut imminent = pending.clone();
    (imminent.maintenance_track_name, imminent.cluster_version) = (None, None);
    imminent != PendingModifiedValues::builder().build()
}

fn estimate(seconds: Option<i64>) -> Option<Duration> {
    seconds
        .and_then(|seconds| u64::try_from(seconds).ok())
        .filter(|seconds| *seconds > 0)
        .map(Duration::from_secs)
}
