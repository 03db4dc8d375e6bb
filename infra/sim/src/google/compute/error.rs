use serde_json::{Value, json};

use crate::google::wire::json_response;
use crate::service::{Refusal, Response};

/// Compute predates `google.rpc.Status`: its errors have a reason and no code.
#[derive(Clone, Debug)]
pub(super) struct Error {
    http: u16,
    reason: &'static str,
    message: String,
    /// Shown only in an operation's details.
    advice: Option<&'static str>,
}

impl Error {
    pub fn new(http: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { http, reason, message: message.into(), advice: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "invalid", message)
    }

    pub fn not_found(path: &str) -> Self {
        Self::new(404, "notFound", format!("The resource '{path}' was not found"))
    }

    pub fn not_ready(path: &str) -> Self {
        Self::new(400, "resourceNotReady", format!("The resource '{path}' is not ready"))
    }

    pub fn stale_fingerprint() -> Self {
        Self::new(412, "conditionNotMet", "The fingerprint is missing or out of date.")
    }

    pub fn zone_is_full() -> Self {
        let advice = Some("Other zones of the region have capacity.");
        Self {
            advice,
            ..Self::new(
                503,
                "zoneResourcePoolExhausted",
                "The zone does not have enough resources.",
            )
        }
    }

    pub fn response(&self) -> Response {
        let Self { http, reason, message, .. } = self;
        let errors = [json!({ "domain": "global", "reason": reason, "message": message })];
        json_response(
            *http,
            &json!({ "error": { "code": http, "message": message, "errors": errors } }),
        )
    }

    /// As it appears inside a finished operation, where `conditionNotMet` is `CONDITION_NOT_MET`.
    pub fn record_in(&self, operation: &mut Value) {
        let words = self.reason.chars().flat_map(|letter| {
            letter
                .is_ascii_uppercase()
                .then_some('_')
                .into_iter()
                .chain([letter.to_ascii_uppercase()])
        });
        let details =
            self.advice.map(|advice| json!({ "localizedMessage": { "message": advice } }));
        let (code, details) = (words.collect::<String>(), Vec::from_iter(details));
        let error = json!({ "code": code, "message": self.message, "errorDetails": details });
        operation["error"] = json!({ "errors": [error] });
        operation["httpErrorStatusCode"] = self.http.into();
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Throttled => Self::new(403, "rateLimitExceeded", "Rate Limit Exceeded"),
            Refusal::ServerError => Self::new(503, "backendError", "The service is unavailable."),
            Refusal::BadRequest => Self::invalid("The request was refused."),
            Refusal::Forbidden => Self::new(403, "forbidden", "The caller lacks permission."),
        }
    }
}

/// Fails with `invalid` unless the rule holds.
pub(super) fn require(holds: bool, rule: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::invalid(rule)) }
}
