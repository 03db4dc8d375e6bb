//! The manual snapshots that a Redshift cluster leaves, which would otherwise go on costing money.

use aws_config::SdkConfig;
use aws_sdk_redshift::Client;

use super::report::{StepFailure, Tried};
use crate::deployment::cause;

/// Deletes those of a cluster that this run made and deleted. Fails unless a final one was there.
pub async fn find_and_delete(aws: &SdkConfig, cluster: &str) -> Tried {
    let client = Client::new(aws);
    let left = |why: String| {
        let detail = format!("{why}; delete the manual snapshots of {cluster} yourself");
        StepFailure::new("snapshots may be left, and cost money", detail)
    };
    let request = client.describe_cluster_snapshots().cluster_identifier(cluster);
    let answer = request.cluster_exists(false).snapshot_type("manual").send().await;
    let answer = answer.map_err(|error| left(cause(&error)))?;
    let mut has_final = false;
    let own = answer.snapshots().iter().filter(|one| one.cluster_identifier() == Some(cluster));
    for snapshot in own {
        let name = snapshot.snapshot_identifier().unwrap_or_default();
        has_final |= name.starts_with(&format!("{cluster}-final-"))
            && matches!(snapshot.status(), Some("available" | "final snapshot"));
        let deletion = client.delete_cluster_snapshot().snapshot_identifier(name).send().await;
        deletion.map_err(|error| left(cause(&error)))?;
    }
    if has_final { Ok(None) } else { Err(StepFailure::new("there was no final snapshot", cluster)) }
}
