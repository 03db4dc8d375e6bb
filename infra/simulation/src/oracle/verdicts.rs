//! Compares a verdict that the stack has heard with its prediction, and moves the model on.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::{MAX_SERVICE_TIMEOUT, Status};
use longhaul_sim::{Holding, Simulator};
use serde_json::Value;

use super::{Check, Excuse, Oracle, Refused};
use crate::model::{Expected, Policy, Prediction, Request};

/// A resource as the cloud has it now.
pub(crate) struct Look {
    pub holding: Holding,
    /// As properties, with its write-only values and its power state.
    pub shown: Value,
    pub is_broken: bool,
}

/// A verdict, with all that it is judged by.
pub(super) struct Heard<'a> {
    pub number: usize,
    pub request: Arc<Request>,
    pub signed_at: Timestamp,
    pub at: Timestamp,
    pub succeeded: bool,
    pub physical_id: String,
    /// It was given because the time was up, so work may go on.
    pub is_at_deadline: bool,
    pub look: Option<Look>,
    pub simulator: &'a Simulator,
}

impl Oracle {
    /// The resource whose fields the verdict of this request is judged by.
    pub fn id_to_look_at(&self, number: usize) -> Option<String> {
        let asked = &self.asked[number];
        let response = &asked.answers.first()?.response;
        match &asked.prediction {
            Prediction::Change { .. } if response.status == Status::Success => {
                Some(response.physical_resource_id.clone())
            }
            Prediction::Change { of: (of, _) } | Prediction::Undo { of, .. } => {
                Some(self.model.resources[*of].id.clone())
            }
            Prediction::Creation { .. } | Prediction::Refusal { .. }
                if response.status == Status::Success =>
            {
                Some(response.physical_resource_id.clone())
            }
            Prediction::Creation { predecessor: of, .. } | Prediction::Refusal { of, .. } => {
                of.map(|(of, _)| self.model.resources[of].id.clone())
            }
            _ => None,
        }
    }

    pub fn judge(&mut self, number: usize, look: Option<Look>, simulator: &Simulator) {
        let asked = &self.asked[number];
        let Some(answer) = asked.answers.first() else { return };
        let heard = Heard {
            number,
            request: asked.request.clone(),
            signed_at: asked.signed_at,
            at: answer.at,
            succeeded: answer.response.status == Status::Success,
            physical_id: answer.response.physical_resource_id.clone(),
            is_at_deadline: asked.is_due(answer.at),
            look,
            simulator,
        };
        match asked.prediction.clone() {
            Prediction::Refusal { why, of } => self.judge_refusal(&heard, why, of),
            Prediction::Creation { predecessor, name } => {
                self.judge_creation(&heard, predecessor, name);
            }
            Prediction::Change { of } => self.judge_change(&heard, of),
            Prediction::Undo { of, mark } => self.judge_undo(&heard, of, &mark),
            Prediction::Removal { of, must_refuse, may_refuse } => {
                self.judge_removal(&heard, of, must_refuse, may_refuse);
            }
            Prediction::SharedRemoval { of, may_refuse } => {
                self.judge_shared_removal(&heard, of, may_refuse)
            }
            Prediction::Untouched { succeeds } => self.judge_untouched(&heard, succeeds),
            Prediction::Handover { of } => self.judge_handover(&heard, of),
            Prediction::Withdrawal { may_refuse } => self.judge_withdrawal(&heard, may_refuse),
        }
    }

    /// What hindered this request's own work, from which FAILED or an early SUCCESS follows.
    pub(super) fn hindrance(&self, heard: &Heard<'_>) -> Option<&'static str> {
        self.refusal(heard).or_else(|| self.lack_of_time(heard))
    }

    pub(super) fn refusal(&self, heard: &Heard<'_>) -> Option<&'static str> {
        Some(match self.refusals_since(heard.signed_at).next()?.refused? {
            Refused::AtOnce | Refused::Later => "FAILED: the cloud was made to refuse its call",
            Refused::ByRule => "FAILED: a rule of the cloud refused its call",
        })
    }

    /// A refused call that shows no sign of its failure can use up even a long timeout.
    pub(super) fn lack_of_time(&self, heard: &Heard<'_>) -> Option<&'static str> {
        let timeout: Duration = self.asked[heard.number].timeout;
        let is_short =
            timeout < MAX_SERVICE_TIMEOUT || self.is_cloud_slow || self.refusal(heard).is_some();
        (heard.is_at_deadline && is_short).then_some("FAILED: its timeout was too short")
    }

    /// The request would have succeeded with nothing in its way.
    pub(super) fn judge_failure(
        &mut self,
        heard: &Heard<'_>,
        predicted_by: Option<&'static str>,
        excuse: Option<Excuse>,
    ) {
        match predicted_by {
            Some(cause) => self.tally.predict(cause),
            None => {
                let asked = &self.asked[heard.number];
                let excuse = self.excuse_for_failure(asked, heard.at).or(excuse);
                let reason = asked.answers[0].response.reason.clone();
                if excuse.is_none() && self.blame_cancel(heard.number) {
                    return;
                }
                self.deviation(heard.number, Check::RightVerdict, excuse, || {
                    format!("FAILED with nothing in its way: {reason}")
                });
            }
        }
    }

    /// The request named this resource, which keeps its properties and gets the safer policy.
    pub(super) fn leave_as_it_is(&mut self, heard: &Heard<'_>, (of, before): (usize, Policy)) {
        let was_taken = !self.may_be_unheeded(heard.number) && !heard.is_at_deadline;
        let resource = &mut self.model.resources[of];
        resource.was_answered_well = heard.succeeded;
        if was_taken || heard.succeeded {
            resource.policy = before.tightened(heard.request.wanted.safeguards(resource.adopted));
        }
        // A cloud that is still at work does not show every field.
        if !heard.succeeded && resource.loss.is_none() && !heard.is_at_deadline {
            let expected = resource.fields.after_failure(&self.sampler);
            self.check_fields(heard, Check::Contents, &expected);
        }
    }

    pub(super) fn check_fields(&mut self, heard: &Heard<'_>, check: Check, expected: &[Expected]) {
        let Some(Look { shown, .. }) = &heard.look else {
            return self.deviation(heard.number, check, None, || "the resource is gone".into());
        };
        for wrong in self.unmet(expected, shown) {
            let excuse = self.excuse_for_field(&wrong);
            self.deviation(heard.number, check, excuse, || wrong.describe(shown));
        }
    }

    pub fn unmet(&self, expected: &[Expected], shown: &Value) -> Vec<Expected> {
        expected.iter().filter(|one| !one.is_met(&self.sampler, shown)).cloned().collect()
    }

    pub fn excuse_for_field(&self, wrong: &Expected) -> Option<Excuse> {
        let is_unseen = crate::model::fields::is_write_only(&self.sampler, &wrong.path);
        (is_unseen && self.was_dropped(&wrong.path)).then_some(Excuse::WriteOnlyDropped)
    }

    /// The verdict must name this very resource, and it must bear this mark, or else one of its owners'.
    pub(super) fn check_identity(&mut self, heard: &Heard<'_>, of: usize, mark: Option<&str>) {
        let resource = &self.model.resources[of];
        let holding = heard.look.as_ref().map(|look| &look.holding);
        let is_it = holding.is_some_and(|holding| {
            holding.serial == resource.serial
                && holding.mark.as_ref().is_some_and(|own| {
                    mark.map_or(resource.marks.contains(own), |mark| mark == own)
                })
        });
        if !is_it {
            let found = holding.map(|holding| (&holding.serial, &holding.mark));
            let why = format!("{} should be marked {mark:?}, and is {found:?}", resource.serial);
            self.deviation(heard.number, Check::Identity, None, || why);
        }
    }
}
