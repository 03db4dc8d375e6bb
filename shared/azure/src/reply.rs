//! Resource Manager's answers, and what each error means for a retry.

use std::time::Duration;

use longhaul_engine::{CloudError, Failure};
use longhaul_protocol::explain;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Codes that pass by themselves whatever the HTTP status, and for how many minutes to hope so if
/// that is not the engine's usual patience.
const PASSING: [(&str, Option<u64>); 15] = [
    // A machine that is being deleted lets go soon; one that is not never will.
    (IN_USE, Some(2)),
    // The hold lasts 180 seconds, and may follow the wait above.
    ("NicReservedForAnotherVm", Some(6)),
    ("ReferencedResourceNotProvisioned", Some(20)),
    // Either the next look finds the interface gone, or it refers to something that is very new or
    // does not exist.
    ("ResourceNotFound", Some(2)),
    ("NotFound", Some(2)),
    ("ExpiredAuthenticationToken", Some(2)),
    ("RetryableError", None),
    ("RetryableErrorDueToAnotherOperation", None),
    ("AnotherOperationInProgress", None),
    ("ConflictingConcurrentWriteNotAllowed", None),
    ("CanceledAndSupersededDueToAnotherOperation", None),
    // Someone else wrote first.
    ("PreconditionFailed", None),
    ("PreconditionFailedEtagMismatch", None),
    // As an operation's error, these have no status to say that Azure itself was at fault.
    ("InternalServerError", None),
    ("InternalOperationError", None),
];
const THROTTLED: [&str; 2] = ["TooManyRequests", "SubscriptionRequestsThrottled"];
/// A 404 for a subscription is not among them: it also means that access was lost.
const ABSENT: [&str; 3] = ["ResourceNotFound", "NotFound", "ResourceGroupNotFound"];
pub(crate) const IN_USE: &str = "NicInUse";

pub(crate) struct Reply {
    pub status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

#[derive(Default, Deserialize)]
pub(crate) struct ErrorBody {
    code: Option<String>,
    message: Option<String>,
    details: Option<Vec<ErrorBody>>,
}

impl Reply {
    pub async fn read(mut response: reqwest::Response) -> Result<Self, CloudError> {
        let (status, headers) =
            (response.status().as_u16(), std::mem::take(response.headers_mut()));
        Ok(Self { status, headers, body: response.bytes().await.map_err(unanswered)?.into() })
    }

    pub fn accepted(self) -> Result<Self, CloudError> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(self.error()) }
    }

    pub fn is_absent(&self) -> bool {
        self.status == 404 && ABSENT.iter().any(|code| self.has_code(code))
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.error_body().code.is_some_and(|own| own == code)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, CloudError> {
        serde_json::from_slice(&self.body)
            .map_err(|error| CloudError::uncertain(format!("cannot read Azure's reply: {error}")))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let seconds: u16 = self.header("retry-after")?.parse().ok()?;
        Some(Duration::from_secs(seconds.into()))
    }

    pub fn error(&self) -> CloudError {
        let body = self.error_body();
        let failure = match (self.status, body.passing()) {
            (408 | 500.., _) => Failure::Uncertain,
            (_, Some(passing)) => passing,
            (412, None) if body.code.is_none() => Failure::NotNow { patience: None },
            (429, None) => Failure::Throttled,
            _ => Failure::Rejected,
        };
        let message = body.describe(format!("Azure answered {}", self.status));
        CloudError::new(failure, message).retry_after(self.retry_after())
    }

    fn error_body(&self) -> ErrorBody {
        #[derive(Deserialize)]
        struct Envelope {
            error: ErrorBody,
        }
        self.json().map(|Envelope { error }| error).unwrap_or_default()
    }
}

impl ErrorBody {
    /// As the error of an operation that ended with this status.
    pub fn ended(&self, status: &str) -> CloudError {
        let message = self.describe(format!("Azure's operation ended as {status}"));
        CloudError::new(self.passing().unwrap_or(Failure::Rejected), message)
    }

    /// This error and its details, at every depth.
    fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.details.iter().flatten().flat_map(Self::all)).collect()
    }

    fn passing(&self) -> Option<Failure> {
        // Details decide only for the two codes that say nothing themselves.
        let is_wrapper = matches!(self.code.as_deref(), Some("RetryableError" | "Canceled"));
        let errors = if is_wrapper { self.all() } else { vec![self] };
        let occurs = |code: &str| errors.iter().any(|error| error.code.as_deref() == Some(code));
        if THROTTLED.into_iter().any(occurs) {
            return Some(Failure::Throttled);
        }
        let (_, minutes) = PASSING.into_iter().find(|(code, _)| occurs(code))?;
        Some(Failure::NotNow { patience: minutes.map(Duration::from_mins) })
    }

    fn describe(&self, lead: String) -> String {
        let errors = self.all();
        let parts = errors.iter().flat_map(|error| error.code.iter().chain(&error.message));
        parts.fold(lead, |text, part| format!("{}: {part}", text.trim_end_matches('.')))
    }
}

pub(crate) fn unanswered(error: reqwest::Error) -> CloudError {
    let never_sent = error.is_connect() || error.is_builder();
    let message = format!("no answer from Azure: {}", explain(&error.without_url()));
    if never_sent { CloudError::not_now(message) } else { CloudError::uncertain(message) }
}
