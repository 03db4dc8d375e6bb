//! The secret in which Redshift keeps a password, as Secrets Manager's JSON API shows it.
//!
//! An injected refusal comes in Redshift's XML, so to this API's client it is a garbled reply.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Redshift;
use super::cluster::{ACCOUNT, Cluster, REGION};
use crate::service::{Request, Response, Route, respond};

const BETWEEN_ROTATIONS: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Secrets Manager shows the end of the day in which it will try, not the time.
const REST_OF_THE_DAY: SignedDuration = SignedDuration::from_hours(20);

pub(super) struct Rotation {
    due: Timestamp,
    /// It fell due while the cluster was paused, and is not tried again.
    missed: bool,
    last_token: Value,
}

impl Rotation {
    pub fn after(now: Timestamp) -> Self {
        Self { due: now + BETWEEN_ROTATIONS, missed: false, last_token: Value::Null }
    }
}

pub(super) fn route(request: &Request) -> Option<Route> {
    let target = request.headers().get("x-amz-target")?.to_str().ok()?;
    let operation = target.strip_prefix("secretsmanager.")?;
    Some(Route { operation: operation.to_owned(), changing: operation == "RotateSecret" })
}

impl Redshift {
    pub(super) fn answer_for_secret(
        &mut self,
        operation: &str,
        body: &[u8],
        now: Timestamp,
    ) -> Response {
        let sent: Value = serde_json::from_slice(body).unwrap_or_default();
        let is_named = |cluster: &&mut Cluster| {
            cluster.secret_arn().is_some_and(|arn| sent["SecretId"] == arn)
        };
        let answer = match (operation, self.existing().find(is_named)) {
            (_, None) => Err(("ResourceNotFoundException", "There is no such secret.")),
            ("DescribeSecret", Some(cluster)) => Ok(cluster.describe_secret()),
            ("RotateSecret", Some(cluster)) => cluster.rotate_secret(&sent, now),
            _ => Err(("UnknownOperationException", "This call is not simulated.")),
        };
        let (status, body) = match answer {
            Ok(body) => (200, body),
            Err((code, message)) => (400, json!({ "__type": code, "Message": message })),
        };
        respond(status, "application/x-amz-json-1.1", body.to_string())
    }
}

impl Cluster {
    pub fn secret_arn(&self) -> Option<String> {
        let name = format!("redshift!{}-{}", self.id, self.text("MasterUsername"));
        (self.facts["ManageMasterPassword"] == true)
            .then(|| format!("arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:{name}-AbCdEf"))
    }

    /// Makes or misses each rotation that has fallen due, by the status at its time.
    pub fn advance_rotation(&mut self, now: Timestamp) {
        while !self.rotation.missed && self.rotation.due <= now {
            self.advance_work(self.rotation.due);
            if self.status() == "paused" && self.secret_arn().is_some() {
                self.rotation.missed = true;
            } else {
                self.rotation.due += BETWEEN_ROTATIONS;
            }
        }
    }

    fn describe_secret(&self) -> Value {
        let enabled = self.facts["RotationEnabled"] != false;
        let latest = self.rotation.due + REST_OF_THE_DAY;
        json!({
            "ARN": self.secret_arn(),
            "OwningService": "redshift",
            "RotationEnabled": enabled,
            "NextRotationDate": enabled.then_some(latest.as_second()),
        })
    }

    fn rotate_secret(
        &mut self,
        sent: &Value,
        now: Timestamp,
    ) -> Result<Value, (&'static str, &'static str)> {
        let token = &sent["ClientRequestToken"];
        if !token.as_str().is_some_and(|token| (32..=64).contains(&token.len())) {
            return Err(("InvalidParameterException", "ClientRequestToken has the wrong length."));
        }
        if self.facts["RotationInProgress"] == true {
            return Err(("InvalidRequestException", "A previous rotation isn't complete."));
        }
        if *token != self.rotation.last_token {
            self.rotation = Rotation { last_token: token.clone(), ..Rotation::after(now) };
            self.facts["RotationEnabled"] = true.into();
        }
        Ok(json!({ "ARN": self.secret_arn(), "VersionId": token }))
    }
}
