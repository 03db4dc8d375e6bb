//! Sorts Google's errors by what the engine should do, and puts their details into words.

use std::time::Duration;

use google_cloud_gax::error::Error;
use google_cloud_gax::error::rpc::{Code, Status, StatusDetails};
use longhaul_engine::{CloudError, Failure};
use longhaul_protocol::{causes, explain};

/// For errors that usually pass, such as a resource that is busy, but may be the user's mistake.
const BRIEFLY: Failure = Failure::NotNow { patience: Some(Duration::from_mins(2)) };
const ONCE_MORE: Failure = Failure::NotNow { patience: Some(Duration::from_secs(1)) };
/// For errors that pass by themselves, such as a race with another writer.
const PATIENTLY: Failure = Failure::NotNow { patience: None };
const RATE_LIMITS: [&str; 5] = [
    "rateLimitExceeded",
    "userRateLimitExceeded",
    "RATE_LIMIT_EXCEEDED",
    "RESOURCE_OPERATION_RATE_EXCEEDED",
    "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED",
];

/// No code tells these from passing errors: an organisation policy shares its 412 with a stale
/// fingerprint, a full zone its 503 with an outage, and a used-up quota its 429 with a rate limit.
const LASTING_WORDS: [&str; 4] =
    ["constraints/", "does not have enough resources", "quota '", "insufficient '"];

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

/// Sorts the error that an operation ended with. Its outcome is known, so it is never uncertain.
pub(crate) fn of_operation(status: &Status) -> CloudError {
    let failure = cause(status).unwrap_or(match status.code {
        Code::ResourceExhausted => Failure::Throttled,
        Code::Aborted | Code::Unavailable => PATIENTLY,
        Code::AlreadyExists => BRIEFLY,
        _ if says(status, "try again") => PATIENTLY,
        _ => Failure::Rejected,
    });
    CloudError::new(failure, describe(status))
}

/// The same for Compute, whose operations have codes of their own.
pub(crate) fn of_compute_operation(code: &str, message: String) -> CloudError {
    // A condition that held when the call was accepted, and not at its end, may have been changing.
    // So even a policy is asked about again; if it stands, the next reply can say so.
    let is_condition = code == "CONDITION_NOT_MET";
    let code = match code {
        "CONDITION_NOT_MET" | "RESOURCE_NOT_READY" => Code::Aborted,
        "INTERNAL_ERROR" => Code::Unavailable,
        "RESOURCE_ALREADY_EXISTS" => Code::AlreadyExists,
        _ if RATE_LIMITS.contains(&code) => Code::ResourceExhausted,
        _ if code.contains("RESOURCE_POOL_EXHAUSTED") => return CloudError::rejected(message),
        _ => Code::Unknown,
    };
    let sorted = of_operation(&Status::default().set_code(code).set_message(&message));
    let failure = if is_condition && sorted.failure == Failure::Rejected {
        ONCE_MORE
    } else {
        sorted.failure
    };
    CloudError::new(failure, message)
}

/// The code, the message, and each detail that tells a person what to mend.
fn describe(status: &Status) -> String {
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
        StatusDetails::LocalizedMessage(advice) => vec![advice.message.clone()],
        _ => Vec::new(),
    });
    let details: Vec<String> = details.filter(|detail| !headline.contains(detail)).collect();
    if details.is_empty() { headline } else { format!("{headline} ({})", details.join("; ")) }
}

/// What the cause settles, whichever status it came with.
fn cause(status: &Status) -> Option<Failure> {
    if because(status, &RATE_LIMITS) || says(status, " per minute") {
        Some(Failure::Throttled)
    } else if LASTING_WORDS.iter().any(|words| says(status, words)) {
        Some(Failure::Rejected)
    } else {
        (because(status, &["resourceNotReady"]) || says(status, "' is not ready"))
            .then_some(PATIENTLY)
    }
}

fn because(status: &Status, reasons: &[&str]) -> bool {
    status.details.iter().any(
        |detail| matches!(detail, StatusDetails::ErrorInfo(info) if reasons.contains(&info.reason.as_str())),
    )
}

fn says(status: &Status, words: &str) -> bool {
    status.message.to_ascii_lowercase().contains(words)
}

// Compute gives no status code, so the HTTP code and the reason decide.
fn failure(http: u16, status: &Status) -> Failure {
    if let Some(failure) = cause(status) {
        return failure;
    }
    match http {
        429 => Failure::Throttled,
        // If the next look does not find what has the name, no later one will.
        409 if status.code == Code::AlreadyExists || because(status, &["alreadyExists"]) => BRIEFLY,
        409 | 412 => PATIENTLY,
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
            (400, reason("resourceNotReady"), PATIENTLY),
            (403, code("PERMISSION_DENIED"), Failure::Rejected),
            (403, reason("rateLimitExceeded"), Failure::Throttled),
            (403, reason("CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"), Failure::Throttled),
            (403, json!({ "message": "Over the limit 'Reads per minute'" }), Failure::Throttled),
            (404, code("NOT_FOUND"), BRIEFLY),
            (409, code("ALREADY_EXISTS"), BRIEFLY),
            (409, code("ABORTED"), PATIENTLY),
            (412, reason("conditionNotMet"), PATIENTLY),
            (409, reason("alreadyExists"), BRIEFLY),
            (429, code("RESOURCE_EXHAUSTED"), Failure::Throttled),
            (499, code("CANCELLED"), Failure::Uncertain),
            (503, code("UNAVAILABLE"), Failure::Uncertain),
        ] {
            assert_eq!(answered(http, error.clone()).failure, expected, "{http} {error}");
        }
    }

    #[test]
    fn a_cause_means_the_same_in_a_reply_and_in_an_operation() {
        for (http, code, message, expected) in [
            (412, Code::Unknown, "Constraint constraints/gcp.x violated", Failure::Rejected),
            (429, Code::ResourceExhausted, "Quota 'CPUS' exceeded. Limit: 8", Failure::Rejected),
            (
                503,
                Code::Unavailable,
                "The zone does not have enough resources. Try again later.",
                Failure::Rejected,
            ),
            (403, Code::Unknown, "Over the quota 'Writes per minute'", Failure::Throttled),
            (400, Code::InvalidArgument, "The resource 'a/b' is not ready", PATIENTLY),
            (409, Code::Aborted, "Another update came first", PATIENTLY),
        ] {
            let status = Status::default().set_code(code).set_message(message);
            assert_eq!(failure(http, &status), expected, "{message}");
            assert_eq!(of_operation(&status).failure, expected, "{message}");
        }
    }

    #[test]
    fn an_operation_s_internal_error_is_tried_again_only_if_google_says_so() {
        let internal = |message| Status::default().set_code(Code::Internal).set_message(message);
        assert_eq!(of_operation(&internal("Oops. Please try again.")).failure, PATIENTLY);
        assert_eq!(of_operation(&internal("A health check failed.")).failure, Failure::Rejected);
    }

    #[test]
    fn a_compute_operation_is_sorted_by_its_code_unless_its_message_has_another_cause() {
        for (code, message, expected) in [
            ("CONDITION_NOT_MET", "The fingerprint is stale", PATIENTLY),
            ("CONDITION_NOT_MET", "Constraint constraints/compute.x violated", ONCE_MORE),
            ("INTERNAL_ERROR", "", PATIENTLY),
            ("RESOURCE_OPERATION_RATE_EXCEEDED", "", Failure::Throttled),
            ("RESOURCE_ALREADY_EXISTS", "", BRIEFLY),
            ("ZONE_RESOURCE_POOL_EXHAUSTED", "Try again later", Failure::Rejected),
            ("QUOTA_EXCEEDED", "", Failure::Rejected),
        ] {
            assert_eq!(of_compute_operation(code, message.into()).failure, expected, "{code}");
        }
    }

    #[test]
    fn a_call_with_no_usable_answer_is_uncertain_unless_it_never_connected() {
        for error in [Error::timeout("slow"), Error::io("reset"), Error::deser("garbled")] {
            assert_eq!(classify(&error).failure, Failure::Uncertain);
        }
        assert_eq!(classify(&Error::connect("refused")).failure, PATIENTLY);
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
