//! Decides which resource a CloudFormation request is about, and what to do to it.

mod create;
mod delete;
mod direction;
mod update;
mod wait;

use std::time::Duration;

use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::RequestType;

pub(super) use direction::{Confirmation, Direction, Doubt};
pub(crate) use direction::{StackRead, StackView};
pub(crate) use wait::Awaited;

use super::Turn;
use super::verdict::Verdict;
use crate::journal::{Happening, Subject};
use crate::ports::MAX_DELAY;
use crate::record::{
    Code, Evidence, Goal, Lane, Operation, Outcome, Receipt, Reply, SealedRequest, Source,
    Unconfirmed,
};
use crate::timing::{CONFIRM_WITHIN, between};
use crate::{OperationId, Properties, Wait};

/// Few, because a stack waits for each request, and each makes the record larger.
const MOST_UNCONFIRMED: usize = 4;
/// With the delays between them, they take about half a minute.
const READS_OF_THE_UNLIKELY: u32 = 5;
const LONGEST_WAIT_TO_ASK: Duration = Duration::from_secs(20);

/// What to do about a request.
enum Choice {
    /// It needs no work.
    Answer(Verdict),
    /// Give it a lane of its own.
    Create(Goal),
    /// Put it on the lane of this id.
    Assign(String, Goal),
    /// The same, unless it changes nothing in the cloud.
    Update(String, Goal),
}

impl SealedRequest {
    pub(crate) fn name(&self) -> &'static str {
        self.request_type.as_str()
    }

    /// The id in a FAILED response, if nothing is done.
    pub(crate) fn untouched_id(&self) -> String {
        self.physical_id.clone().unwrap_or_else(|| self.operation.placeholder())
    }

    /// The id of the resource that it is about, or would create. Empty if it has none.
    pub(crate) fn named_id(&self) -> String {
        let id = self.physical_id.as_ref().or(self.properties.fresh_id.as_ref().ok());
        id.cloned().unwrap_or_default()
    }

    fn cause(&self) -> (&str, &OperationId) {
        (self.name(), &self.operation)
    }

    fn work(&self, goal: Goal, id_if_failed: String) -> Operation {
        let (request_id, url, answer_by) =
            (self.request_id.clone(), self.url.clone(), self.answer_by());
        let reply = Some(Reply::Stack { request_id, url, answer_by, id_if_failed });
        let operation =
            Operation::new(self.operation.clone(), self.name(), goal, reply, self.received_at);
        Operation { asked_by: "stack".to_owned(), ..operation }
    }
}

impl Turn<'_> {
    /// `read` was made after the request came. `receipt` is its verdict, if it has had one.
    pub fn receive(
        &mut self,
        request: &SealedRequest,
        receipt: Option<&Receipt>,
        read: &StackRead,
    ) {
        if self.join_repeat(request, receipt) {
            return;
        }
        let subject = self.about_request(request, request.named_id());
        self.note(subject, Happening::Received { request: request.name().to_owned() });
        self.consider(request, read, 0);
        // Sweep comes too seldom for a short timeout, should the chain lose a message.
        let left = between(self.now, request.answer_by());
        if left <= MAX_DELAY && self.record.is_working_on(&request.operation) {
            self.remind(&request.operation, Duration::from_secs(left.as_secs() + 1).min(MAX_DELAY));
        }
    }

    /// Takes a later read for a request in the inbox, unless another worker has since `tries`.
    pub fn reconsider(&mut self, operation: &OperationId, tries: u32, read: &StackRead) {
        let is_it = |one: &Unconfirmed| one.request.operation == *operation && one.tries == tries;
        if let Some(index) = self.record.inbox.iter().position(is_it) {
            match self.record.inbox.remove(index) {
                Unconfirmed { request, hold: Some(hold), .. } => {
                    self.look_at_awaited(&request, hold, tries)
                }
                Unconfirmed { request, .. } => self.consider(&request, read, tries),
            }
        }
    }

    pub(super) fn expire_unconfirmed(&mut self) {
        let now = self.now;
        let late = self.record.inbox.extract_if(.., |one| one.request.answer_by() <= now);
        for Unconfirmed { request, doubt, hold, .. } in late.collect::<Vec<_>>() {
            match hold {
                Some(_) => self.pass_wait_on(&request),
                None => self.turn_down(&request, unconfirmed(&doubt)),
            }
        }
    }

    fn consider(&mut self, request: &SealedRequest, read: &StackRead, tries: u32) {
        if let Some(verdict) = self.verdict_in_any_direction(request, read) {
            return self.turn_down(request, verdict);
        }
        match self.record.confirm(request, read) {
            Ok(confirmation)
                if tries < READS_OF_THE_UNLIKELY
                    && self.is_unlikely_delete(request, confirmation.direction) =>
            {
                let doubt = "the stack shows a rollback that did not create this resource";
                self.ask_again(request, doubt.into(), tries + 1);
            }
            Ok(confirmation) if Wait::is_type(&request.resource_type) => {
                self.take_up_wait(request, &confirmation)
            }
            Ok(confirmation) => {
                self.take_up(&self.with_stack_tags(request, &confirmation), &confirmation)
            }
            Err(Doubt::Outdated) => {
                self.turn_down(request, unconfirmed("the stack has moved on since it was sent"));
            }
            Err(Doubt::MayPass(doubt)) => self.ask_again(request, doubt, tries + 1),
        }
        self.enforce_deadlines();
    }

    fn with_stack_tags(
        &self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) -> SealedRequest {
        let mut request = request.clone();
        if let Some((kind, tags)) = self.kinds.get(&request.resource_type).zip(confirmation.tags) {
            let properties = &mut request.properties.readable;
            *properties = properties.inheriting(&kind.inherited(tags)).into();
        }
        request
    }

    fn take_up(&mut self, request: &SealedRequest, confirmation: &Confirmation<'_>) {
        let subject = self.about_request(request, request.physical_id.clone().unwrap_or_default());
        if let Some(refusal) = self.request_refusal(subject, request, confirmation) {
            return self.turn_down(request, refusal);
        }
        if let Direction::Rollback { since, .. } = confirmation.direction {
            // A predecessor gets no request of its own.
            for lane in &mut self.record.lanes {
                lane.configuration.withdraw_precautions(since);
            }
        }
        let mut id = request.untouched_id();
        let choice = match request.request_type {
            RequestType::Create => self.choose_create(request, confirmation, &mut id),
            RequestType::Update => self.choose_update(request, confirmation, &id),
            RequestType::Delete => self.choose_delete(request, confirmation, &id),
        };
        let sent_at = request.sent_at();
        match choice {
            Choice::Answer(verdict) => self.answer_at_once(request, id, verdict),
            Choice::Create(goal) => {
                self.create_anew(&request.resource_type, request.work(goal, id))
            }
            Choice::Assign(lane_id, goal) => drop(self.with_lane(&lane_id, |turn, lane| {
                lane.newest_request = sent_at;
                turn.assign(lane, request.work(goal, id));
            })),
            Choice::Update(lane_id, goal) => drop(self.with_lane(&lane_id, |turn, lane| {
                lane.newest_request = sent_at;
                turn.assign_or_answer(lane, request.work(goal, id));
            })),
        }
    }

    /// For a request that changes nothing, whichever way its stack is going.
    fn verdict_in_any_direction(
        &mut self,
        request: &SealedRequest,
        read: &StackRead,
    ) -> Option<Verdict> {
        let is_old = self.record.newest.request.is_some_and(|newest| request.sent_at() < newest);
        match request.request_type {
            RequestType::Create => None,
            RequestType::Update => {
                // It may have waited for its stack to be read while a Delete overtook it.
                let lane = request.physical_id.as_ref().and_then(|id| self.record.lane(id));
                let is_overtaken = lane.is_some_and(|lane| request.sent_at() < lane.newest_request);
                (is_old || is_overtaken).then(Verdict::superseded)
            }
            RequestType::Delete => self.delete_of_nothing(request, read),
        }
    }

    fn ask_again(&mut self, request: &SealedRequest, doubt: String, tries: u32) {
        if self.now >= request.received_at + CONFIRM_WITHIN {
            return self.turn_down(request, unconfirmed(&doubt));
        }
        // The oldest makes room, so that requests which no stack sent cannot crowd out a later one.
        if self.record.inbox.len() >= MOST_UNCONFIRMED {
            self.record.inbox.sort_by_key(|one| (one.hold.is_some(), one.request.received_at));
            let oldest = self.record.inbox.remove(0);
            self.turn_down(&oldest.request, unconfirmed(&oldest.doubt));
        }
        let backoff = Duration::from_secs(1 << tries.min(6)).min(LONGEST_WAIT_TO_ASK);
        let jitter =
            0.5 + crate::identity::scatter(&[&request.operation.0, &tries.to_string()]) / 2.0;
        let delay = self.bounded(backoff.mul_f64(jitter), Some(request.answer_by()));
        let subject = self.about_request(request, request.named_id());
        self.note(subject, Happening::Unconfirmed { doubt: doubt.clone() });
        let (request, ask_at) = (request.clone(), self.now + delay);
        self.remind(&request.operation, delay);
        self.record.inbox.push(Unconfirmed { request, tries, ask_at, doubt, hold: None });
    }

    /// Answers a request that was never taken up.
    pub(super) fn turn_down(&mut self, request: &SealedRequest, verdict: Verdict) {
        self.answer_at_once(request, request.untouched_id(), verdict);
    }

    fn answer_at_once(&mut self, request: &SealedRequest, id: String, verdict: Verdict) {
        let mut operation = request.work(Goal::Settle, id.clone());
        let gives_outputs =
            request.request_type == RequestType::Update && verdict.code == Code::Done;
        let released = self.record.released(&id).filter(|_| gives_outputs);
        let outputs = released.map_or_else(Outputs::new, |one| one.attributes(&request.operation));
        self.answer(self.about_request(request, id), &mut operation, verdict, outputs);
    }

    /// A repeat moves the answer to its URL, and does nothing else.
    fn join_repeat(&mut self, request: &SealedRequest, receipt: Option<&Receipt>) -> bool {
        let is_it = |id: &OperationId| *id == request.operation;
        let operations = self.record.lanes.iter_mut().flat_map(|lane| lane.work.operations_mut());
        let of_running =
            operations.filter(|one| is_it(&one.id)).find_map(|one| match &mut one.reply {
                Some(Reply::Stack { url, .. }) => Some(url),
                _ => None,
            });
        let mut inbox = self.record.inbox.iter_mut().map(|one| &mut one.request);
        let url = of_running.or(inbox.find(|one| is_it(&one.operation)).map(|one| &mut one.url));
        let just_answered = self.effects.receipts.iter().find(|one| is_it(&one.operation)).cloned();
        match (url, just_answered.as_ref().or(receipt)) {
            (Some(url), _) => *url = request.url.clone(),
            (None, Some(receipt)) => self.respond(receipt, request.url.content.clone(), None),
            (None, None) => return false,
        }
        let subject = self.about_request(request, request.named_id());
        self.note(subject, Happening::Ignored { why: "a repeated request".into() });
        true
    }

    /// Adds a lane for an id that the table does not know, so that the cloud can say whose it is.
    fn recover_lane(&mut self, request: &SealedRequest, id: &str, properties: &Properties) {
        let parsed = self.kinds.get(&request.resource_type).and_then(|kind| kind.parse_id(id));
        if !parsed.is_some_and(|parsed| parsed.eq_ignore_ascii_case(id)) {
            return;
        }
        let place = (request.resource_type.as_str(), id);
        let mut lane =
            Lane::new(place, &request.operation, jiff::Timestamp::UNIX_EPOCH, properties);
        lane.origin.source = Source::Recovered { adopted: properties.policy().adopt };
        lane.learn(Evidence::Attempted);
        lane.undergo(Outcome::Accepted);
        lane.sighting.ever_ready = true;
        self.add_lane(lane);
    }

    fn quote(&mut self, id: &str) {
        self.record.unquoted.retain(|create| create.physical_id != id);
    }

    fn about_request(&self, request: &SealedRequest, physical_id: String) -> Subject {
        let resource_type = request.resource_type.clone();
        Subject { resource_type, physical_id, ..self.record.about(&request.operation) }
    }
}

fn unconfirmed(doubt: &str) -> Verdict {
    let reason =
        format!("CloudFormation did not confirm this request, so nothing was done: {doubt}");
    Verdict::new(Code::Unconfirmed, reason)
}
