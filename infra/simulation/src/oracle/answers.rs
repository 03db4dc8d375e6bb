//! One verdict for each request, on time, and valid by the protocol.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::{RequestType, StackResponse, Status};
use longhaul_sim::Simulator;

use super::commands::Cancel;
use super::{Check, Excuse, Oracle};
use crate::model::{Prediction, Request, Resource};

/// The verdict is due this long before the deadline, or a quarter of a shorter timeout.
const MARGIN: Duration = Duration::from_mins(3);

pub(crate) struct Asked {
    pub request: Arc<Request>,
    pub prediction: Prediction,
    pub stack_id: String,
    pub request_id: String,
    pub url: String,
    pub signed_at: Timestamp,
    pub timeout: Duration,
    /// How long Lambda held it before its first delivery.
    pub held_back: Duration,
    /// How late a message may be.
    pub backlog: Duration,
    pub answers: Vec<Answer>,
    /// Intake answered FAILED after an error, so the request may or may not be on record.
    pub was_failed_by_intake: bool,
    pub excuse: Option<Excuse>,
    pub cancel: Option<Cancel>,
}

pub(crate) struct Answer {
    pub at: Timestamp,
    pub body: String,
    pub response: StackResponse,
}

impl Asked {
    pub fn name(&self) -> String {
        let number = self.request_id.rsplit('-').next().unwrap_or_default().trim_start_matches('0');
        format!("{:?} {number} of {}", self.request.verb, self.request.logical_id)
    }

    pub fn deadline(&self) -> Timestamp {
        self.signed_at + self.timeout
    }

    /// A second early, since the URL gives the time of signing only to the second.
    pub fn due_at(&self) -> Timestamp {
        self.deadline() - MARGIN.min(self.timeout / 4) - Duration::from_secs(1)
    }

    pub fn is_due(&self, at: Timestamp) -> bool {
        at >= self.due_at()
    }

    fn is_validly_answered(&self, body: &str, response: &StackResponse) -> bool {
        let request = &self.request;
        let must_keep_id = request.verb == RequestType::Delete
            || (request.verb == RequestType::Update && response.status == Status::Failed);
        body.len() <= 4096
            && !response.physical_resource_id.is_empty()
            && self.request_id == response.request_id
            && self.stack_id == response.stack_id
            && request.logical_id == response.logical_resource_id
            && (!must_keep_id
                || request.physical_id.as_ref() == Some(&response.physical_resource_id))
            && (response.status == Status::Success || !response.reason.is_empty())
    }
}

impl Oracle {
    /// Returns the request's number.
    pub fn asked(&mut self, asked: Asked) -> usize {
        self.tally.requests += 1;
        self.tell(Some(asked.signed_at), || {
            let Request { physical_id, wanted, .. } = &*asked.request;
            let (name, timeout, prediction) = (asked.name(), asked.timeout, &asked.prediction);
            format!(
                "REQUEST {name} {physical_id:?} {timeout:?} {}\n{:12}{prediction:?}",
                wanted.values, ""
            )
        });
        self.asked.push(asked);
        self.asked.len() - 1
    }

    pub fn request(&self, number: usize) -> &Asked {
        &self.asked[number]
    }

    pub fn responded(&mut self, at: Timestamp, url: &str, body: &str, simulator: &Simulator) {
        self.search_for_secrets("a response", body);
        let response = serde_json::from_str::<StackResponse>(body).ok();
        let Some((response, number)) =
            response.zip(self.asked.iter().position(|one| one.url == url))
        else {
            return self.require(Check::Protocol, false, || format!("a stray response: {body}"));
        };
        let is_by_intake = response.status == Status::Failed && self.is_intake_failing(url);
        let asked = &mut self.asked[number];
        asked.was_failed_by_intake |= is_by_intake;
        let (name, is_valid) = (asked.name(), asked.is_validly_answered(body, &response));
        let agrees = asked.answers.iter().all(|earlier| earlier.response == response);
        // Intake cannot know of a verdict in a table that it cannot read.
        let excuse = asked.was_failed_by_intake.then_some(Excuse::Unrecorded);
        self.tell(Some(at), || {
            let StackResponse { status, physical_resource_id, reason, .. } = &response;
            format!("RESPONSE {name} {status:?} {physical_resource_id} {reason}")
        });
        self.require(Check::Protocol, is_valid, || format!("an invalid response: {body}"));
        if !agrees {
            self.deviation(number, Check::OneVerdict, excuse, || {
                format!("a second verdict: {body}")
            });
        }
        if response.status == Status::Success {
            self.take_note_of_resource(number, &response.physical_resource_id, simulator);
        }
        self.asked[number].answers.push(Answer { at, body: body.to_owned(), response });
    }

    pub fn check_all_answered(&mut self) {
        for number in 0..self.asked.len() {
            let asked = &self.asked[number];
            match asked.answers.first().map(|answer| answer.at) {
                None => self.deviation(number, Check::OneVerdict, None, || "never answered".into()),
                Some(at) if at > asked.deadline() => {
                    let excuse = self.excuse_for_lateness(asked);
                    self.deviation(number, Check::OnTime, excuse, || format!("answered at {at}"));
                }
                Some(_) => {}
            }
            if let Some(excuse) = self.asked[number].excuse {
                self.tally.excuse(excuse.name());
            }
        }
    }

    /// A SUCCESS makes a resource's policy count, whether or not the stack still listens.
    fn take_note_of_resource(&mut self, number: usize, id: &str, simulator: &Simulator) {
        let asked = &self.asked[number];
        if asked.request.verb != RequestType::Delete
            && asked.request.physical_id.as_deref() != Some(id)
            && let Some(holding) = simulator.holding(id)
            && self.model.with_serial(&holding.serial).is_none()
        {
            let wanted = asked.request.wanted.clone();
            self.model.resources.push(Resource::new(id.to_owned(), holding.serial, wanted));
        }
    }
}
