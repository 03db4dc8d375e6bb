//! What each of Redshift's errors means for the engine.

use std::error::Error;
use std::time::Duration;

use aws_sdk_redshift::error::{ProvideErrorMetadata, SdkError};
use longhaul_engine::{Applied, CloudError, Failure, State};
use longhaul_protocol::explain;

use crate::live::Live;
use crate::observe::condition;

/// For work that Redshift is doing, such as a backup, while it reports the cluster as available.
const WHILE_BUSY: Failure = Failure::NotNow { patience: Some(Duration::from_mins(20)) };
/// For a look that was out of date, or a permission that has not spread yet.
const BRIEFLY: Failure = Failure::NotNow { patience: Some(Duration::from_mins(2)) };
/// A restored cluster is available while its data is still arriving, which can take hours.
const WHILE_RESTORING: Failure = Failure::NotNow { patience: Some(Duration::from_hours(6)) };

/// The outcome of a changing call. Redshift has no operations to follow.
pub(crate) fn accepted<T, E: ProvideErrorMetadata + Error + 'static>(
    outcome: Result<T, SdkError<E>>,
) -> Applied {
    match outcome {
        Err(error)
            if !error
                .message()
                .is_some_and(|text| text.starts_with("No modifications were requested")) =>
        {
            Err(classify(error))
        }
        _ => Ok(None),
    }
}

/// A broken cluster's state does not pass, so a call that it rules out is not worth a long wait.
pub(crate) fn given_state(live: &Live, outcome: Applied) -> Applied {
    outcome.map_err(|error| match condition(&live.cluster) {
        (State::Broken(why), _) if error.failure == WHILE_BUSY => {
            CloudError::new(BRIEFLY, format!("{error}; {why}"))
        }
        _ => error,
    })
}

/// The answer to a read, or `None` if it failed with one of these codes.
pub(crate) fn unless<T, E: ProvideErrorMetadata + Error + 'static>(
    codes: &[&str],
    outcome: Result<T, SdkError<E>>,
) -> Result<Option<T>, CloudError> {
    match outcome {
        Ok(answer) => Ok(Some(answer)),
        Err(error) if error.code().is_some_and(|code| codes.contains(&code)) => Ok(None),
        Err(error) => Err(classify(error)),
    }
}

pub(crate) fn classify<E: ProvideErrorMetadata + Error + 'static>(
    error: SdkError<E>,
) -> CloudError {
    let status = error.raw_response().map(|response| response.status().as_u16());
    let Some(code) = error.code() else {
        // The debug form would quote the response.
        return CloudError::uncertain(format!("no clear answer from AWS: {}", explain(&error)));
    };
    let message = error.message().unwrap_or("AWS gave no reason");
    let says = |words: &str| message.to_ascii_lowercase().contains(words);
    let failure = match code {
        "Throttling"
        | "ThrottlingException"
        | "RequestLimitExceeded"
        | "DependentServiceRequestThrottlingFault" => Failure::Throttled,
        _ if status == Some(429) => Failure::Throttled,
        // It says that nothing happened, whatever its status.
        "DependentServiceUnavailableFault" => WHILE_BUSY,
        _ if !matches!(status, Some(400..500)) => Failure::Uncertain,
        "InvalidClusterState" if says("restore is in progress") => WHILE_RESTORING,
        // It names the one state that would do, and the cluster is not on its way there.
        "InvalidClusterState" if says("you can only") => BRIEFLY,
        "InvalidClusterState"
        | "InvalidClusterSnapshotState"
        | "InvalidClusterSecurityGroupState"
        | "InvalidClusterSubnetGroupStateFault"
        | "InsufficientClusterCapacity" => WHILE_BUSY,
        "ClusterAlreadyExists"
        | "ClusterNotFound"
        | "ResourceNotFoundFault"
        | "SnapshotCopyAlreadyEnabledFault"
        | "SnapshotCopyAlreadyDisabledFault"
        | "SnapshotCopyDisabledFault"
        | "CopyToRegionDisabledFault"
        | "ConflictPolicyUpdateFault"
        | "InsufficientS3BucketPolicyFault"
        | "ExpiredToken"
        | "RequestExpired" => BRIEFLY,
        // From Secrets Manager, while a rotation is in progress.
        "InvalidRequestException" => BRIEFLY,
        // A role that the stack has just made takes a while to reach Redshift.
        "InvalidParameterValue" if says("role") && says("assume") => BRIEFLY,
        _ if says("try again") => BRIEFLY,
        _ => Failure::Rejected,
    };
    CloudError::new(failure, format!("{code}: {message}"))
}

#[cfg(test)]
mod tests {
    use aws_sdk_redshift::config::http::HttpResponse;
    use aws_sdk_redshift::error::ErrorMetadata;

    use super::*;

    fn failure(code: &str, message: &str) -> Failure {
        failure_with(400, code, message)
    }

    fn failure_with(status: u16, code: &str, message: &str) -> Failure {
        let error = ErrorMetadata::builder().code(code).message(message);
        let reply = HttpResponse::new(status.try_into().unwrap(), "".into());
        classify(SdkError::service_error(error.build(), reply)).failure
    }

    #[test]
    fn a_restore_is_waited_for_longer_than_other_work() {
        let busy = |message| failure("InvalidClusterState", message);
        assert_eq!(busy("There is an operation running on the Cluster."), WHILE_BUSY);
        let restoring = "Cluster cannot be resized when streaming restore is in progress";
        assert_eq!(busy(restoring), WHILE_RESTORING);
    }

    #[test]
    fn the_cause_decides_and_not_the_status_or_the_code_alone() {
        for (status, code, message, expected) in [
            (503, "DependentServiceUnavailableFault", "", WHILE_BUSY),
            (503, "ServiceUnavailable", "Please try again.", Failure::Uncertain),
            (400, "InvalidClusterState", "You can only resume a PAUSED Cluster", BRIEFLY),
            (400, "InvalidParameterValue", "The IAM role cannot be assumed.", BRIEFLY),
            (400, "InvalidParameterValue", "The IAM role is not a valid ARN.", Failure::Rejected),
            (400, "UnsupportedOperation", "Busy. Try again later.", BRIEFLY),
            (
                403,
                "AccessDenied",
                "an explicit deny in a service control policy",
                Failure::Rejected,
            ),
        ] {
            assert_eq!(failure_with(status, code, message), expected, "{code}: {message}");
        }
    }

    #[test]
    fn what_the_reference_says_to_try_again_is_tried_again() {
        for code in [
            "CopyToRegionDisabledFault",
            "SnapshotCopyDisabledFault",
            "DependentServiceUnavailableFault",
            "DependentServiceRequestThrottlingFault",
        ] {
            assert_ne!(failure(code, ""), Failure::Rejected, "{code}");
        }
    }
}
