//! Sorts Google's errors by what the engine should do, and puts their details into words.

use std::time::Duration;

use google_cloud_gax::error::Error;
use google_cloud_gax::error::rpc::{Code, Status, StatusDetails};
use longhaul_engine::{CloudError, Failure};
use longhaul_protocol::{causes, explain};

/// For errors that usually pass, such as a resource that is busy, but may be the user's mistake.
const BRIEFLY: Failure = Failure::NotNow { patience: Some(Duration::from_mins(2)) };
const UNTIL_THE_DEADLINE: Failure = Failure::NotNow { patience: None };
const RATE_LIMITS: [&str; 4] = [
    "rateLimitExceeded",
    "userRateLimitExceeded",
    "RATE_LIMIT_EXCEEDED",
    "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED",
];

/// A 404 without Google's error body came from something else, and says nothing of the resource.
pub(crate) fn is_not_found(error: &Error) -> bool {
    error.http_status_code() == Some(404) && error.status().is_some()
}

pub(crate) fn classify(error: &Error) -> CloudError {
    if let Some(signing_in) = causes(error).find_map(|cause| cause.downcast_ref::<CloudError>()) {
        return signing_in.clone();
    }
    match (error.http_status_code(), error.status()) {
        (Some(http), Some(status)) => CloudError::new(failure(http, status), describe(status))
            .retry_after(retry_delay(status)),
        (Some(http), None) => CloudError::new(
            failure(http, &Status::default()),
            format!("Google answered HTTP {http}"),
        ),
        (None, _) if error.is_connect() => CloudError::not_now(explain(error)),
        (None, _) if error.is_binding() => CloudError::rejected(explain(error)),
        (None, _) => CloudError::uncertain(explain(error)),
    }
}

/// The code, the message, and each detail that tells a person what to mend.
pub(crate) fn describe(status: &Status) -> String {
    let headline = match status.code {
        Code::Unknown => status.message.clone(),
        code => format!("{}: {}", code.name(), status.message),
    };
    let details = status.details.iter().flat_map(|detail| match detail {
        StatusDetails::BadRequest(request) => (request.field_violations.iter())
            .map(|violation| format!("{}: {}", violation.field, violation.description))
            .collect(),
        StatusDetails::PreconditionFailure(failure) => (failure.violations.iter())
            .map(|violation| format!("{}: {}", violation.subject, violation.description))
            .collect(),
        StatusDetails::QuotaFailure(failure) => (failure.violations.iter())
            .map(|violation| format!("{}: {}", violation.subject, violation.description))
            .collect(),
        StatusDetails::ErrorInfo(info) => vec![info.reason.clone()],
        _ => Vec::new(),
    });
    let details: Vec<String> = details.filter(|detail| !headline.contains(detail)).collect();
    if details.is_empty() { headline } else { format!("{headline} ({})", details.join("; ")) }
}

// Compute gives no status code, so the HTTP code and the reason decide.
fn failure(http: u16, status: &Status) -> Failure {
    let because = |reasons: &[&str]| {
        status.details.iter().any(
            |detail| matches!(detail, StatusDetails::ErrorInfo(info) if reasons.contains(&info.reason.as_str())),
        )
    };
    match http {
        429 => Failure::Throttled,
        403 if because(&RATE_LIMITS) || status.message.contains(" per minute") => {
            Failure::Throttled
        }
        // If the next look does not find what has the name, no later one will.
        409 if status.code == Code::AlreadyExists => BRIEFLY,
        409 | 412 => UNTIL_THE_DEADLINE,
        400 if because(&["resourceNotReady"]) => UNTIL_THE_DEADLINE,
        400 if status.code == Code::FailedPrecondition => BRIEFLY,
        // A 404 can be about something the request refers to, which no later look settles.
        401 | 404 => BRIEFLY,
        408 | 499 => Failure::Uncertain,
        400..500 => Failure::Rejected,
        _ => Failure::Uncertain,
    }
}

fn retry_delay(status: &Status) -> Option<Duration> {
    status.details.iter().find_map(|detail| match detail {
        StatusDetails::RetryInfo(info) => Duration::try_from(info.retry_delay?).ok(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn answered(http: u16, error: Value) -> CloudError {
        let body: bytes::Bytes = json!({ "error": error }).to_string().into();
        let status = Status::try_from(&body).unwrap();
        classify(&Error::service_with_http_metadata(status, Some(http), None))
    }

    #[test]
    fn each_answer_is_sorted_by_whether_the_call_may_have_happened() {
        let reason = |reason: &str| json!({ "errors": [{ "reason": reason }] });
        let code = |name: &str| json!({ "status": name });
        for (http, error, expected) in [
            (400, code("INVALID_ARGUMENT"), Failure::Rejected),
            (400, code("FAILED_PRECONDITION"), BRIEFLY),
            (400, reason("resourceNotReady"), UNTIL_THE_DEADLINE),
            (403, code("PERMISSION_DENIED"), Failure::Rejected),
            (403, reason("rateLimitExceeded"), Failure::Throttled),
            (403, reason("CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"), Failure::Throttled),
            (403, json!({ "message": "Over the limit 'Reads per minute'" }), Failure::Throttled),
            (404, code("NOT_FOUND"), BRIEFLY),
            (409, code("ALREADY_EXISTS"), BRIEFLY),
            (409, code("ABORTED"), UNTIL_THE_DEADLINE),
            (412, reason("conditionNotMet"), UNTIL_THE_DEADLINE),
            (429, code("RESOURCE_EXHAUSTED"), Failure::Throttled),
            (499, code("CANCELLED"), Failure::Uncertain),
            (503, code("UNAVAILABLE"), Failure::Uncertain),
        ] {
            assert_eq!(answered(http, error.clone()).failure, expected, "{http} {error}");
        }
    }

    #[test]
    fn a_call_with_no_usable_answer_is_uncertain_unless_it_never_connected() {
        for error in [Error::timeout("slow"), Error::io("reset"), Error::deser("garbled")] {
            assert_eq!(classify(&error).failure, Failure::Uncertain);
        }
        assert_eq!(classify(&Error::connect("refused")).failure, UNTIL_THE_DEADLINE);
    }

    #[test]
    fn a_proxy_s_404_does_not_mean_that_the_resource_is_gone() {
        assert!(!is_not_found(&Error::http(404, Default::default(), "<html>".into())));
    }

    #[test]
    fn google_s_own_retry_delay_is_passed_on() {
        let delay =
            json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s" });
        let error = answered(429, json!({ "details": [delay] }));
        assert_eq!(error.retry_after, Some(Duration::from_secs(7)));
    }
}
