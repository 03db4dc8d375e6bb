//! Tables of inputs and what the core makes of them, on a kind that talks to nothing.

mod decisions;
mod directions;
mod states;
mod toy;

use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::{RequestType, StackHistory, StackStatus};
use serde_json::Value;

use super::{Effects, Intent, Look, StackRead, StackView, Turn};
use crate::ports::Sealed;
use crate::record::{Code, Lane, Record, RequestedProperties, SealedRequest};
use crate::{Allowances, CloudError, Kinds, Live, Observation, OperationId, Owner, Verb, Worker};

const ID: &str = "box";

/// One owner's record, and the time.
struct Bench {
    kinds: Kinds,
    allowances: Allowances,
    record: Record,
    now: Timestamp,
    history: StackHistory,
    requests: u32,
}

/// What a turn has led to.
#[derive(Debug, PartialEq)]
enum Outcome {
    Waits,
    Calls(Verb, Vec<(String, Option<Value>)>),
    Answers(Code),
}

impl Bench {
    fn new() -> Self {
        let owner = Owner::Stack { stack_id: "stack".into(), logical_id: "Box".into() };
        let record = Record::new(owner.clone(), owner.mark(""));
        let now = Timestamp::constant(1_800_000_000, 0);
        Self {
            kinds: Kinds(vec![toy::kind()]),
            allowances: Allowances::everything(),
            record,
            now,
            history: StackHistory::default(),
            requests: 0,
        }
    }

    /// With a box whose create has succeeded long ago.
    fn holding(properties: &Value) -> Self {
        let mut bench = Self::new();
        bench.enter(StackStatus::Creating);
        bench.send(RequestType::Create, properties);
        assert_eq!(bench.sees_and_calls(Observation::Absent), Outcome::Calls(Verb::Create, vec![]));
        assert_eq!(bench.sees(bench.ours(properties)), Outcome::Answers(Code::Done));
        bench.enter(StackStatus::Stable);
        bench.now += Duration::from_hours(1);
        bench
    }

    fn enter(&mut self, status: StackStatus) {
        self.now += Duration::from_secs(10);
        self.history.statuses.push((self.now, status));
        self.now += Duration::from_secs(1);
    }

    fn turn<T>(&mut self, take: impl FnOnce(&mut Turn<'_>) -> T) -> (T, Effects) {
        let mut turn =
            Turn::new(self.record.clone(), self.now, &self.kinds, &self.allowances, None);
        turn.enforce_deadlines();
        let result = take(&mut turn);
        self.record = Record { outbox: Vec::new(), ..turn.record };
        (result, turn.effects)
    }

    fn request(&mut self, request_type: RequestType, properties: &Value) -> SealedRequest {
        self.requests += 1;
        let kind = &self.kinds.0[0];
        let readable = kind.read(properties.as_object().unwrap()).unwrap().properties;
        SealedRequest {
            operation: OperationId(format!("operation-{}", self.requests)),
            request_type,
            request_id: self.requests.to_string(),
            resource_type: kind.profile().type_name.into(),
            physical_id: (request_type != RequestType::Create).then(|| ID.into()),
            url: Sealed(String::new()).into(),
            signed_at: Some(self.now),
            received_at: self.now,
            timeout: Duration::from_hours(1),
            properties: RequestedProperties {
                precautions: kind.precautions(&readable, &[]),
                readable: readable.into(),
                literals: None,
                fresh_id: Ok(ID.into()),
            },
            old_properties: self
                .record
                .lane(ID)
                .map(|lane| lane.configuration.accepted.clone())
                .unwrap_or_default(),
            changed_literals: Default::default(),
        }
    }

    fn read(&self) -> StackRead {
        Ok(Some(StackView { history: self.history.clone(), ..StackView::default() }))
    }

    fn send(&mut self, request_type: RequestType, properties: &Value) -> Outcome {
        let (request, read) = (self.request(request_type, properties), self.read());
        outcome(None, &self.turn(|turn| turn.receive(&request, None, &read)).1)
    }

    fn lane(&self) -> &Lane {
        self.record.lane(ID).unwrap()
    }

    fn ours(&self, properties: &Value) -> Observation<Live> {
        toy::seen(properties, Some(self.record.mark.as_str()), toy::RUNNING)
    }

    fn look(
        &mut self,
        worker: Worker,
        observation: Result<Observation<Live>, CloudError>,
    ) -> (Option<Intent>, Effects) {
        let step = self.lane().work.step().unwrap().clone();
        self.now = self.now.max(step.wake_at);
        let look = Look {
            at: self.now,
            observation,
            alias: None,
            marked_by: None,
            rival: None,
            schedule: Default::default(),
            hop: None,
            is_hinted: false,
        };
        self.turn(|turn| turn.advance(step.number, worker, &look))
    }

    /// One look by the function that the step is for.
    fn sees(&mut self, observation: Observation<Live>) -> Outcome {
        let (intent, effects) = self.look(self.lane().work.step().unwrap().worker, Ok(observation));
        outcome(intent.as_ref(), &effects)
    }

    /// The same, and the cloud takes the call if one is made.
    fn sees_and_calls(&mut self, observation: Observation<Live>) -> Outcome {
        let (intent, effects) = self.look(self.lane().work.step().unwrap().worker, Ok(observation));
        if let Some(intent) = &intent {
            self.turn(|turn| turn.record_outcome(intent, &Ok(None), Duration::from_secs(1)));
        }
        outcome(intent.as_ref(), &effects)
    }

    /// Looks at an unchanging cloud until something other than waiting follows.
    fn settles_on(&mut self, observe: impl Fn(&Self) -> Observation<Live>) -> Outcome {
        let mut outcomes = std::iter::repeat_with(|| self.sees_and_calls(observe(self))).take(100);
        outcomes.find(|outcome| *outcome != Outcome::Waits).unwrap_or(Outcome::Waits)
    }
}

fn outcome(intent: Option<&Intent>, effects: &Effects) -> Outcome {
    match (intent, effects.receipts.last()) {
        (Some(Intent { order, .. }), _) => {
            let fields =
                order.differences.iter().map(|one| (one.path.to_string(), one.wanted.clone()));
            Outcome::Calls(order.verb.clone(), fields.collect())
        }
        (None, Some(receipt)) => Outcome::Answers(receipt.code),
        (None, None) => Outcome::Waits,
    }
}
