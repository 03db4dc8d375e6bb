//! The commands that an event can give a cluster.

use aws_sdk_redshift::Client;
use longhaul_engine::{Action, Applied, CloudError, Target};

use crate::errors::accepted;
use crate::live::Live;
use crate::snapshots;
use crate::spec::Spec;

pub(crate) async fn act(
    client: &Client,
    target: &Target<'_>,
    live: &Live,
    action: Action,
) -> Applied {
    let id = target.id;
    match action {
        Action::Pause => pause(client, target, live).await,
        Action::Resume => accepted(client.resume_cluster().cluster_identifier(id).send().await),
        Action::Failover if live.spec().multi_az != Some(true) => {
            Err(CloudError::rejected("only a MultiAZ cluster can fail over"))
        }
        _ if live.is_paused() => {
            Err(CloudError::rejected("the cluster is paused: send Resume first"))
        }
        Action::Reboot => accepted(client.reboot_cluster().cluster_identifier(id).send().await),
        Action::RotateKey => {
            accepted(client.rotate_encryption_key().cluster_identifier(id).send().await)
        }
        Action::Failover => {
            accepted(client.failover_primary_compute().cluster_identifier(id).send().await)
        }
        Action::Snapshot => {
            let days = live.cluster.manual_snapshot_retention_period;
            snapshots::take(client, target, "manual", days).await
        }
    }
}

async fn pause(client: &Client, target: &Target<'_>, live: &Live) -> Applied {
    if let Some(why) = obstacle_to_pausing(&live.spec()) {
        return Err(CloudError::rejected(format!("Redshift cannot pause a cluster {why}")));
    }
    // Redshift does not say how recent the backup must be, so only its refusal tells.
    match accepted(client.pause_cluster().cluster_identifier(target.id).send().await) {
        Err(error) if error.message.contains("no recently available backup") => {
            snapshots::take_before(client, target, "pause").await
        }
        outcome => outcome,
    }
}

/// Redshift's own refusal could be taken for the cluster being busy, and retried.
fn obstacle_to_pausing(actual: &Spec) -> Option<&'static str> {
    if actual.automated_snapshot_retention_period == Some(0) {
        Some("whose AutomatedSnapshotRetentionPeriod is 0")
    } else if actual.multi_az == Some(true) {
        Some("that is MultiAZ")
    } else {
        actual.hsm_configuration_identifier.as_ref().map(|_| "that uses an HSM")
    }
}
