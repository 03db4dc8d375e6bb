//! Manual snapshots: those that are asked for, and those that another call needs first.
//!
//! Taking one gives its name as a handle. The engine follows that, finds that the call that it asked
//! for has not happened yet, and asks for it again.

use std::time::Duration;

use aws_sdk_redshift::Client;
use aws_sdk_redshift::primitives::DateTime;
use aws_sdk_redshift::types::Snapshot;
use longhaul_engine::{Applied, CloudError, Failure, Handle, Target};

use crate::errors::{classify, unless};
use crate::live::Live;
use crate::spec::LONGEST_SNAPSHOT_NAME;

/// Nobody asked for such a snapshot, so it expires. A classic resize can need it for days.
const DAYS_TO_KEEP_A_PREREQUISITE: i32 = 7;
/// Redshift wants one of at most ten hours when the resize begins.
const FRESH_FOR_A_RESIZE: Duration = Duration::from_hours(9);

pub(crate) async fn take(
    client: &Client,
    target: &Target<'_>,
    purpose: &str,
    days: Option<i32>,
) -> Applied {
    let name = unique(&format!("{}-{purpose}", target.id), target);
    let request = (client.create_cluster_snapshot().cluster_identifier(target.id))
        .snapshot_identifier(&name)
        .set_manual_snapshot_retention_period(days);
    // The name is this request's own, so if it is taken, an earlier attempt got through.
    unless(&["ClusterSnapshotAlreadyExists"], request.send().await)?;
    Ok(Some(Handle(name)))
}

pub(crate) async fn take_before(client: &Client, target: &Target<'_>, call: &str) -> Applied {
    take(client, target, call, Some(DAYS_TO_KEEP_A_PREREQUISITE)).await
}

/// Takes or follows the snapshot that keeps a classic resize writable. `None` once it is there.
/// The user's own snapshots are passed over, because the resize spoils the one that it uses.
pub(crate) async fn ready_for_resize(client: &Client, target: &Target<'_>, live: &Live) -> Applied {
    let since = DateTime::from_secs((target.now - FRESH_FOR_A_RESIZE).as_second());
    let request = client.describe_cluster_snapshots().cluster_identifier(target.id);
    let recent = request.snapshot_type("manual").start_time(since).send().await;
    let recent = recent.map_err(|error| classify(error).before_any_change())?;
    let (cluster, prefix) = (&live.cluster, format!("{}-resize-", target.id));
    let serves = |snapshot: &&Snapshot| {
        snapshot.snapshot_identifier().is_some_and(|name| name.starts_with(&prefix))
            && matches!(snapshot.status(), Some("available" | "creating"))
            && snapshot.snapshot_create_time().map(DateTime::secs)
                >= cluster.cluster_create_time().map(DateTime::secs)
            && (snapshot.node_type(), snapshot.number_of_nodes)
                == (cluster.node_type(), cluster.number_of_nodes)
    };
    match recent.snapshots().iter().find(serves) {
        Some(snapshot) if snapshot.status() == Some("available") => Ok(None),
        Some(snapshot) => Ok(snapshot.snapshot_identifier.clone().map(Handle)),
        None => take_before(client, target, "resize").await,
    }
}

/// The chosen name if it is known to be free, or else one that is this request's own.
pub(crate) async fn final_name(
    client: &Client,
    target: &Target<'_>,
    chosen: Option<&str>,
) -> Result<String, CloudError> {
    let Some(chosen) = chosen else { return Ok(unique(&format!("{}-final", target.id), target)) };
    let holder = client.describe_cluster_snapshots().snapshot_identifier(chosen).send().await;
    let is_free = match unless(&["ClusterSnapshotNotFound"], holder) {
        Ok(answer) => answer.is_none_or(|answer| answer.snapshots().is_empty()),
        Err(error) if error.failure == Failure::Rejected => false,
        Err(error) => return Err(error.before_any_change()),
    };
    Ok(if is_free { chosen.to_owned() } else { unique(chosen, target) })
}

fn unique(stem: &str, target: &Target<'_>) -> String {
    let suffix = target.request_id.rsplit('-').next().unwrap_or_default();
    let room = LONGEST_SNAPSHOT_NAME.saturating_sub(suffix.len() + 1);
    format!("{}-{suffix}", stem.get(..room).unwrap_or(stem).trim_end_matches('-'))
}
