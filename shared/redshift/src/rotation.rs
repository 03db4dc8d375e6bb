//! Redshift stops rotating a password for good if a rotation falls due while the cluster is paused.

use aws_sdk_secretsmanager::Client;
use longhaul_engine::{Applied, CloudError, Target};

use crate::errors::{accepted, unless};
use crate::live::Live;

pub(crate) const CALL: &str = "CheckPasswordRotation";

/// The date shown is the end of a window of up to a day, in which the attempt may have failed already.
const LONGEST_WINDOW_SECONDS: i64 = 24 * 60 * 60;

/// Rotates the password, which restarts the schedule, unless the next rotation is still to come
/// or someone has turned rotation off.
pub(crate) async fn restart_if_stopped(
    client: &Client,
    target: &Target<'_>,
    live: &Live,
) -> Applied {
    let Some(arn) = live.cluster.master_password_secret_arn() else { return Ok(None) };
    let secret = client.describe_secret().secret_id(arn).send().await;
    let secret =
        unless(&["ResourceNotFoundException"], secret).map_err(CloudError::before_any_change)?;
    let Some(secret) = secret.filter(|secret| secret.rotation_enabled == Some(true)) else {
        return Ok(None);
    };
    let soon = target.now.as_second() + LONGEST_WINDOW_SECONDS;
    if secret.next_rotation_date().is_some_and(|due| due.secs() > soon) {
        return Ok(None);
    }
    let request = client.rotate_secret().secret_id(arn).client_request_token(target.request_id);
    accepted(request.send().await)
}
