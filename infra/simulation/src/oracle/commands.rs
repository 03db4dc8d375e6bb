//! The outcomes of an operator's commands, and the verdicts of the requests that they affect.

use std::collections::BTreeSet;

use jiff::Timestamp;
use longhaul_engine::{Mark, Path};
use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::eventbridge::{DetailType, OutboundEvent};

use super::verdicts::Heard;
use super::{Check, Look, Oracle};
use crate::model::Standing;
use crate::model::fields::{POWER, as_given, floats, is_write_only, kind_refuses};

pub(crate) struct SentCommand {
    pub id: String,
    pub at: Timestamp,
}

/// An operator's attempt to stop a stack's request.
pub(crate) struct Cancel {
    id: String,
    must_have_won: bool,
}

impl Oracle {
    /// Its one outcome: the reason if that is a failure.
    pub fn outcome_of(&mut self, sent: &SentCommand) -> Result<(), String> {
        let outcome = self.one_outcome(&sent.id).ok_or_else(String::new)?;
        if is_success(&outcome) { Ok(()) } else { Err(outcome.detail["Reason"].to_string()) }
    }

    pub fn judge_drift_check(&mut self, sent: &SentCommand) {
        let outcome = self.outcome_of(sent);
        self.tally.predict("SUCCESS: checked for drift");
        self.require(Check::RightVerdict, outcome.is_ok(), || format!("{}: {outcome:?}", sent.id));
    }

    pub fn judge_action(&mut self, sent: &SentCommand, has_taken_effect: bool) {
        let outcome = self.outcome_of(sent);
        let is_right = if outcome.is_ok() { has_taken_effect } else { self.was_refused(sent) };
        self.tally.predict("an action, done unless the cloud refused it");
        self.require(Check::RightVerdict, is_right, || format!("{}: {outcome:?}", sent.id));
    }

    /// Returns the fields that it may change, which are in doubt from now on.
    pub fn begin_reconcile(&mut self, of: usize) -> BTreeSet<Path> {
        let fields = &self.model.resources[of].fields;
        let drifted = self.unmet(&as_given(&self.sampler, &fields.accepted), &fields.held);
        let fields = &mut self.model.resources[of].fields;
        fields.unsettled.extend(drifted.into_iter().map(|one| one.path));
        fields.unsettled.union(&fields.unrestored).cloned().collect()
    }

    /// After SUCCESS every property that can be read holds. Whatever the outcome, nothing else moves.
    pub fn judge_reconcile(
        &mut self,
        sent: &SentCommand,
        of: usize,
        in_play: &BTreeSet<Path>,
        look: Option<Look>,
    ) {
        let (outcome, sampler) = (self.outcome_of(sent), self.sampler.clone());
        let look = look.filter(|look| look.holding.serial == self.model.resources[of].serial);
        let Some(Look { shown, .. }) = look else {
            return self
                .require(Check::Identity, false, || format!("{} lost the resource", sent.id));
        };
        let fields = self.model.resources[of].fields.clone();
        let mut expected = fields.after_failure(&sampler);
        if let Err(reason) = &outcome {
            let is_predicted = self.was_refused(sent)
                || !fields.unrestored.is_empty()
                || in_play.iter().any(|path| is_write_only(&sampler, path))
                || kind_refuses(&sampler, &fields.accepted.values, in_play, &shown);
            self.tally.predict("FAILED: a reconcile that the cloud or the kind refused");
            self.require(Check::RightVerdict, is_predicted, || format!("{}: {reason}", sent.id));
        } else {
            self.tally.predict("SUCCESS: reconciled");
            let given = as_given(&sampler, &fields.accepted).into_iter();
            let readable = given.filter(|one| !is_write_only(&sampler, &one.path));
            expected.extend(readable.filter(|one| !floats(&sampler, &one.path, &shown)));
        }
        for wrong in self.unmet(&expected, &shown) {
            self.require(Check::Contents, false, || {
                format!("{}: {}", sent.id, wrong.describe(&shown))
            });
        }
        let fields = &mut self.model.resources[of].fields;
        let mut in_doubt = fields.unsettled.clone();
        if outcome.is_ok() {
            in_doubt.retain(|path| is_write_only(&sampler, path));
        } else {
            in_doubt.insert(POWER.into());
        }
        fields.settle(shown, in_doubt);
    }

    /// It always succeeds. The mark stays only if the cloud refused a call, and the outcome says so.
    pub fn judge_release(
        &mut self,
        sent: &SentCommand,
        (of, mark): (usize, &Mark),
        is_tracked: bool,
        is_marked: bool,
    ) {
        let code = self.one_outcome(&sent.id).map(|outcome| outcome.detail["Code"].clone());
        let is_right = match code.as_ref().and_then(|code| code.as_str()) {
            Some("Done") => !is_marked,
            Some("MarkLeft") => self.was_refused(sent),
            _ => false,
        };
        self.tally.predict("SUCCESS: released");
        self.require(Check::RightVerdict, is_right && !is_tracked, || {
            format!("{} ended with {code:?}; marked: {is_marked}, tracked: {is_tracked}", sent.id)
        });
        let resource = &mut self.model.resources[of];
        resource.standing = if is_marked { Standing::ReleasedWithMark } else { Standing::Released };
        resource.holders.clear();
        self.model.released.insert((mark.to_string(), resource.id.clone()));
    }

    /// A request for what an operator has released. That it touches nothing is checked call by call.
    pub(super) fn judge_untouched(&mut self, heard: &Heard<'_>, succeeds: bool) {
        match (succeeds, heard.succeeded) {
            (true, false) => self.judge_failure(heard, self.hindrance(heard), None),
            (false, true) => self.deviation(heard.number, Check::RightVerdict, None, || {
                "SUCCESS for an Update of what was released".into()
            }),
            _ => self.tally.predict("a request for what an operator has released"),
        }
    }

    pub fn cancel_was_sent(&mut self, request: usize, id: String) {
        self.tally.cover("an operator's cancel");
        self.asked[request].cancel = Some(Cancel { id, must_have_won: false });
    }

    /// Puts a FAILED that nothing else explains down to a cancel, if one was sent. Only once all is
    /// over does the cancel's own outcome show whether that is true.
    pub(super) fn blame_cancel(&mut self, request: usize) -> bool {
        let Some(cancel) = &mut self.asked[request].cancel else { return false };
        cancel.must_have_won = true;
        self.tally.predict("FAILED: an operator cancelled it");
        true
    }

    /// Whether a request that was answered FAILED may never have been taken up.
    pub(super) fn may_be_unheeded(&self, request: usize) -> bool {
        let asked = &self.asked[request];
        asked.was_failed_by_intake
            || asked.cancel.is_some() && self.was_stack_misread(asked.signed_at, Timestamp::MAX)
    }

    /// A cancel that succeeded has made its request fail, and no other has.
    pub fn check_cancellations(&mut self) {
        for number in 0..self.asked.len() {
            let asked = &self.asked[number];
            let Some((Cancel { id, must_have_won }, answer)) =
                asked.cancel.as_ref().zip(asked.answers.first())
            else {
                continue;
            };
            let outcomes = || self.events.iter().filter(|one| one.detail["RequestId"] == *id);
            let was_in_time = outcomes().any(is_success);
            let is_cancelled = self.events.iter().any(|one| {
                let said = ["StackId", "RequestId", "Code"].map(|name| &one.detail[name]);
                said == [asked.stack_id.as_str(), &asked.request_id, "Cancelled"]
            });
            let is_right = outcomes().next().is_some()
                && is_cancelled == was_in_time
                && (is_cancelled || !must_have_won)
                && !(was_in_time && answer.response.status == Status::Success);
            let why = format!(
                "{}: cancelled {is_cancelled}, and its cancel succeeded {was_in_time}",
                asked.name()
            );
            self.require(Check::RightVerdict, is_right, || why);
        }
    }

    /// The outcome of an event or a command, which must have exactly one.
    pub fn one_outcome(&mut self, id: &str) -> Option<OutboundEvent> {
        let mut outcomes = self.events.iter().filter(|one| one.detail["RequestId"] == id);
        let outcome =
            outcomes.next().filter(|first| outcomes.all(|other| other == *first)).cloned();
        self.require(Check::OneVerdict, outcome.is_some(), || {
            format!("{id} has no outcome, or two that differ")
        });
        outcome
    }

    fn was_refused(&self, sent: &SentCommand) -> bool {
        self.refusals_since(sent.at).next().is_some()
    }
}

fn is_success(outcome: &OutboundEvent) -> bool {
    outcome.detail_type == DetailType::OperationSucceeded
}
