//! Workload identity federation: the Security Token Service, and acting as a service account.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::error::{ApiError, Code};
use super::wire::{Reply, answer, form_field, json_response, segments};
use crate::json::{items, text};
use crate::service::{Context, Refusal, Request, Response, Route, Service};
use crate::{Holding, Tampering};

const EXCHANGE: &str = "sts.token";
const IMPERSONATE: &str = "iamcredentials.generateAccessToken";
const FEDERATED_TOKEN: &str = "simulated-federated-token";
const LIFETIME: Duration = Duration::from_hours(1);

pub(super) struct Tokens;

impl Service for Tokens {
    fn route(&self, request: &Request) -> Option<Route> {
        let operation = match segments(request)[..] {
            ["v1", "token"] => EXCHANGE,
            ["v1", "projects", "-", "serviceAccounts", account]
                if account.ends_with(":generateAccessToken") =>
            {
                IMPERSONATE
            }
            _ => return None,
        };
        (request.method() == "POST").then(|| Route { operation: operation.into(), changing: false })
    }

    fn handle(&mut self, route: &Route, request: &Request, context: &mut Context<'_>) -> Response {
        if route.operation == IMPERSONATE {
            return answer(request, &[], impersonate(request, context.now));
        }
        match check_exchange(request.body()) {
            Ok(()) => json_response(
                200,
                &json!({
                    "access_token": FEDERATED_TOKEN,
                    "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
                    "token_type": "Bearer",
                    "expires_in": LIFETIME.as_secs(),
                }),
            ),
            Err(why) => {
                json_response(400, &json!({ "error": "invalid_request", "error_description": why }))
            }
        }
    }

    fn refuse(&self, refusal: Refusal) -> Response {
        ApiError::from(refusal).response()
    }

    fn holdings(&mut self, _: Timestamp) -> Vec<Holding> {
        Vec::new()
    }

    fn tamper(&mut self, _: &str, _: &Tampering, _: Timestamp) -> bool {
        false
    }
}

/// The subject token is a signed GetCallerIdentity request. Its form is checked, not its signature.
fn check_exchange(form: &[u8]) -> Result<(), &'static str> {
    let field = |name| form_field(form, name).unwrap_or_default();
    if field("grant_type") != "urn:ietf:params:oauth:grant-type:token-exchange"
        || field("subject_token_type") != "urn:ietf:params:aws:token-type:aws4_request"
    {
        return Err("Only AWS credentials can be exchanged here.");
    }
    let audience = field("audience");
    let provider = audience.strip_prefix("//iam.googleapis.com/projects/").unwrap_or_default();
    if !matches!(
        provider.split('/').collect::<Vec<_>>()[..],
        [number, "locations", "global", "workloadIdentityPools", _, "providers", _] if number.parse::<u64>().is_ok()
    ) {
        return Err("The audience must be a provider's full name, with the project's number.");
    }
    let signed: Value = form_field(format!("token={}", field("subject_token")).as_bytes(), "token")
        .and_then(|token| serde_json::from_str(&token).ok())
        .ok_or("The subject token is not a serialized request.")?;
    let header = |name: &str| {
        let mut headers = items(&signed["headers"]).iter();
        let found = headers.find(|header| text(&header["key"]).eq_ignore_ascii_case(name));
        found.map_or("", |header| text(&header["value"]))
    };
    let valid = text(&signed["url"]).contains("Action=GetCallerIdentity")
        && header("authorization").starts_with("AWS4-HMAC-SHA256 ")
        && header("x-goog-cloud-target-resource") == audience;
    if valid { Ok(()) } else { Err("The subject token was not signed for this audience.") }
}

fn impersonate(request: &Request, now: Timestamp) -> Reply {
    let bearer = request.headers().get(http::header::AUTHORIZATION);
    if bearer.is_none_or(|bearer| *bearer != format!("Bearer {FEDERATED_TOKEN}")) {
        return Err(Code::Unauthenticated.because("The request has no federated token."));
    }
    Ok(json!({ "accessToken": "simulated-service-account-token", "expireTime": now + LIFETIME }))
}
