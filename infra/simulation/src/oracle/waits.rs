//! A chain of waits is judged as a whole, by how its stack ends.

use jiff::Timestamp;
use longhaul_engine::{Seen, State};
use longhaul_protocol::cloudformation::{RequestType, Status};
use serde_json::Value;

use super::{Check, Oracle};

/// One create or update of a stack with waits.
pub(crate) struct Chain {
    pub began: Timestamp,
    pub first_request: usize,
    /// Its waits hold the stack for much longer than the cloud was told to take.
    pub is_long_enough: bool,
    pub properties: Value,
    /// The resource when the stack came to rest.
    pub seen: Option<Seen<Value>>,
}

impl Oracle {
    pub fn requests_so_far(&self) -> usize {
        self.asked.len()
    }

    pub fn judge_chain(&mut self, chain: &Chain, is_complete: bool) {
        if is_complete {
            self.tally.predict("SUCCESS: the waits saw the work end");
            let is_done = chain.seen.as_ref().is_some_and(|seen| {
                matches!(seen.state, State::Settled(_))
                    && self.has_numbers_and_flags(seen, &chain.properties)
            });
            return self.require(Check::Contents, is_done, || {
                format!("the waits ended early: {:?}", chain.seen)
            });
        }
        let failed = (chain.first_request..self.asked.len()).find(|number| {
            let asked = &self.asked[*number];
            let answer = asked.answers.first().filter(|answer| answer.at <= asked.deadline());
            asked.request.verb != RequestType::Delete
                && answer.is_none_or(|answer| answer.response.status == Status::Failed)
        });
        let answered =
            failed.and_then(|number| Some((number, self.asked[number].answers.first()?.at)));
        match (failed, answered) {
            _ if self.refusals_since(chain.began).next().is_some() => {
                self.tally.predict("FAILED: the cloud was made to refuse its call");
            }
            (None, _) => {
                self.tally.predict("FAILED: the chain of waits was too short");
                self.require(Check::RightVerdict, !chain.is_long_enough, || {
                    "the waits ran out".into()
                });
            }
            // Lateness is judged when all is over.
            (Some(_), None) => {}
            (_, Some((number, at)))
                if self.asked[number].is_due(at) && number == chain.first_request =>
            {
                self.tally.predict("FAILED: its timeout was too short");
            }
            (_, Some((number, at))) if at > self.asked[number].deadline() => {}
            (_, Some((number, at))) => {
                let excuse = self.excuse_for_failure(&self.asked[number], at);
                self.deviation(number, Check::RightVerdict, excuse, || {
                    "FAILED with nothing in its way".into()
                });
            }
        }
    }

    /// Those are the values that no cloud respells.
    fn has_numbers_and_flags(&self, seen: &Seen<Value>, properties: &Value) -> bool {
        self.sampler.kind.leaves(properties).iter().all(|path| {
            let plain = |value: &&Value| value.is_number() || value.is_boolean();
            let shown = path.get(&seen.live).filter(plain);
            shown.is_none_or(|shown| Some(shown) == path.get(properties))
        })
    }
}
