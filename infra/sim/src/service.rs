use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::Value;

use crate::{Mishap, Pace};

/// The tag, label or annotation in which Longhaul writes a resource's owner.
pub(crate) const MARK_KEY: &str = "longhaul-owner";

pub(crate) type Request = http::Request<Bytes>;
pub(crate) type Response = http::Response<String>;

/// One cloud API. Its resources move on when it is asked, by comparing times; nothing ticks.
pub(crate) trait Service: Send {
    /// What the request asks for, if it is for this service.
    fn route(&self, request: &Request) -> Option<Route>;
    fn handle(&mut self, route: &Route, request: &Request, context: &mut Context<'_>) -> Response;
    /// This API's way to say it.
    fn refuse(&self, refusal: Refusal) -> Response;
    /// Every resource that exists, or that left a backup.
    fn holdings(&mut self, now: Timestamp) -> Vec<Holding>;
    /// Does what a person with a console might. False if the resource is not this service's.
    fn tamper(&mut self, id: &str, tampering: &Tampering, now: Timestamp) -> bool;
}

pub(crate) struct Route {
    /// The API's own name for the call, such as `ModifyCluster` or `dataproc.clusters.patch`.
    pub operation: String,
    pub changing: bool,
}

pub(crate) enum Refusal {
    Throttled,
    ServerError,
    BadRequest,
    Forbidden,
}

pub(crate) struct Context<'a> {
    pub now: Timestamp,
    pub random: &'a mut fastrand::Rng,
    pub pace: Pace,
    /// A service acts on `UnknownStatus` and `FailsLater`; the others are done for it.
    pub mishap: Option<Mishap>,
}

/// A resource as the cloud itself knows it, for tests to check against.
#[derive(Clone, Debug, PartialEq)]
pub struct Holding {
    /// As Longhaul's physical id would be.
    pub id: String,
    /// Differs between two resources that had the same id.
    pub serial: String,
    pub mark: Option<String>,
    /// False for a deleted resource, which is listed only if it left a backup.
    pub exists: bool,
    pub has_final_backup: bool,
    /// Its fields under the API's names, with write-only ones such as passwords.
    pub facts: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Tampering {
    /// Removes it at once, with no backup.
    Delete,
    SetMark(Option<String>),
    /// Sets the fact at this JSON pointer.
    Set(String, Value),
}

impl Context<'_> {
    /// When work that typically takes this many seconds will end.
    pub fn finish_after(&mut self, typical_seconds: u64) -> Timestamp {
        if let Some(Mishap::Takes(duration)) = self.mishap {
            return self.now + duration;
        }
        let luck = 1.0 + self.pace.spread * (2.0 * self.random.f64() - 1.0);
        self.now + Duration::from_secs(typical_seconds).mul_f64(self.pace.scale * luck)
    }
}

pub(crate) fn uuid(random: &mut fastrand::Rng) -> String {
    uuid::Uuid::from_u128(random.u128(..)).to_string()
}

pub(crate) fn respond(status: u16, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() =
        http::StatusCode::from_u16(status).unwrap_or(http::StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static(content_type));
    response
}
