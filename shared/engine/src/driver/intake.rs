//! What taking a stack's request and taking an event have in common.

use std::time::Duration;

use longhaul_protocol::cloudformation::{StackRequest, Status};
use longhaul_protocol::properties::Problems;
use longhaul_protocol::{Outputs, shorten};
use serde_json::{Map, Value};

use super::{Engine, Error, WRITE_ATTEMPTS};
use crate::ports::PortError;
use crate::record::{Code, Receipt, RequestedProperties};
use crate::store::{StoreError, Stored};
use crate::{Given, Kind, Mark, OperationId, Owner, Problem};

/// How long to keep trying the table, leaving time within the function's timeout to answer FAILED.
const RECORD_WITHIN: Duration = Duration::from_secs(8);

impl Engine {
    /// Takes a CloudFormation request or an EventBridge event.
    pub async fn intake(&self, payload: Value) -> Result<(), Error> {
        match payload {
            Value::Object(payload) if payload.contains_key("RequestType") => {
                self.take_request(StackRequest::parse(payload)?).await
            }
            // The parser's own message could quote a secret.
            payload => {
                self.take_event(serde_json::from_value(payload).map_err(|_| Error::UnknownPayload)?)
                    .await
            }
        }
    }

    /// Gives `write` the record and the operation's receipt. The receipt is read after the record,
    /// so a request cannot slip from one to the other unseen.
    pub(super) async fn record(
        &self,
        owner: &Owner,
        operation: &OperationId,
        write: impl AsyncFn(&Stored, Option<&Receipt>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mark = owner.mark(&self.settings.deployment);
        self.persistently(async || match self.store.load(&mark).await? {
            Some(stored) => {
                write(&stored, self.store.receipt(&mark, operation).await?.as_ref()).await
            }
            None => write(&Stored::blank(owner.clone(), mark.clone()), None).await,
        })
        .await
    }

    /// Tries again at once while the table or the key fails, since nothing is on record to retry from.
    pub(super) async fn persistently<T>(
        &self,
        work: impl AsyncFn() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let give_up_at = self.now() + RECORD_WITHIN;
        for _ in 1..WRITE_ATTEMPTS {
            match work().await {
                // A lost race was quick, and means that the table is working.
                Err(error) if error.is_conflict() => {}
                Err(
                    Error::Store(StoreError::Table(_)) | Error::Seal(PortError::Unavailable(_)),
                ) if self.now() < give_up_at => {}
                result => return result,
            }
        }
        work().await
    }

    pub(super) async fn is_on_record(
        &self,
        mark: &Mark,
        operation: &OperationId,
    ) -> Result<bool, StoreError> {
        let Some(stored) = self.store.load(mark).await? else { return Ok(false) };
        Ok(stored.record.is_working_on(operation)
            || self.store.receipt(mark, operation).await?.is_some())
    }

    /// The verdict for something that is not on record.
    pub(super) fn refusal(
        &self,
        operation: OperationId,
        (request, request_id): (&str, &str),
        code: Code,
        reason: &str,
    ) -> Receipt {
        Receipt {
            operation,
            request: shorten(request, 128),
            request_id: shorten(request_id, 512),
            resource_type: String::new(),
            physical_id: String::new(),
            status: Status::Failed,
            code,
            is_ending: false,
            reason: shorten(reason, Receipt::LONGEST_REASON),
            outputs: Outputs::new(),
            calls: Vec::new(),
            fields: Vec::new(),
            asked_by: String::new(),
            received_at: self.now(),
            answered_at: self.now(),
        }
    }

    pub(super) fn note_delivery(&self, receipt: &Receipt, name: &str) {
        let (subject, answered) = receipt.delivered(name, self.now());
        self.note(subject, answered);
    }
}

/// Reads what it can, since even an invalid request's policy counts. `more` adds problems.
pub(super) fn read_properties(
    kind: Result<&Kind, Problem>,
    properties: &Map<String, Value>,
    (owner, operation): (&Owner, &OperationId),
    more: fn(&Given) -> Vec<Problem>,
) -> (Given, RequestedProperties) {
    let (given, mut problems) = match &kind {
        Ok(kind) => kind.read_leniently(properties),
        Err(problem) => (Given::default(), vec![problem.clone()]),
    };
    let precautions = kind.as_ref().map(|kind| kind.precautions(&given.properties, &problems));
    let precautions = precautions.unwrap_or_default();
    problems.extend(more(&given));
    let fresh_id = Problems::none_or_all(problems).and_then(|()| {
        let kind = kind?;
        let name = owner.generated_name(operation, kind.profile().longest_generated_name);
        Ok(kind.physical_id(&given, &name)?)
    });
    let requested = RequestedProperties {
        readable: given.properties.clone().into(),
        literals: None,
        precautions,
        fresh_id: fresh_id
            .map_err(|problems| shorten(&problems.to_string(), Receipt::LONGEST_REASON)),
    };
    (given, requested)
}
