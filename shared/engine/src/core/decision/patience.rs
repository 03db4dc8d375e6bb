//! What a failed call or read leads to. Each class of error is retried ever more slowly, for a time.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{Decision, Next, PATIENCE_OF_DRIFT_CHECKS, scope};
use crate::core::verdict::Verdict;
use crate::identity::scatter;
use crate::record::{CallInFlight, Code, Configuration, ErrorClass, Goal, Operation, Retry};
use crate::timing::between;
use crate::{CloudError, Failure, Live, Observation, State, Verb};

const LONGEST_BACKOFF: Duration = Duration::from_secs(40);
const LONGEST_THROTTLED_BACKOFF: Duration = Duration::from_mins(2);
/// A refused read must not at once abandon work that is under way: credentials and grants flicker.
const PATIENCE_MID_CHANGE: Duration = Duration::from_mins(5);
/// However slowly they fail, so that one long try does not use up all the patience.
const FEWEST_TRIES: u32 = 3;

/// How long a run of errors may last, and how many it must have had by then.
#[derive(Clone, Copy)]
struct Patience {
    span: Duration,
    tries: u32,
}

impl Patience {
    fn lasting(span: Duration) -> Self {
        Self { span, tries: FEWEST_TRIES }
    }

    fn with(failure: Failure) -> Self {
        match failure {
            Failure::Rejected => Self { span: Duration::ZERO, tries: 1 },
            Failure::NotNow { patience } => {
                Self::lasting(patience.unwrap_or(Duration::from_mins(10)))
            }
            Failure::Uncertain => Self::lasting(Duration::from_mins(15)),
            Failure::Throttled => Self::lasting(Duration::from_mins(30)),
        }
    }
}

impl From<Failure> for ErrorClass {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Rejected => Self::Rejected,
            Failure::NotNow { .. } => Self::NotNow,
            Failure::Throttled => Self::Throttled,
            Failure::Uncertain => Self::Uncertain,
        }
    }
}

impl Decision<'_> {
    /// Some fields take a read of their own. Its failure matters only to work on those fields.
    pub(super) fn needed_read_that_failed(
        &self,
        observation: &Observation<Live>,
    ) -> Option<CloudError> {
        let (Observation::Present(seen), Some(goal)) = (observation, self.operation.converge())
        else {
            return None;
        };
        let unread = seen.live.unread();
        if unread.is_empty() || matches!(seen.state, State::Busy(_) | State::Deleting) {
            return None;
        }
        let mut needed = scope(self.kind, self.lane, goal, &Value::Null).fields;
        if goal.mode.may_create() {
            needed.extend(self.kind.leaves(&goal.wanted.values));
        }
        let is_needed = |field: &str| needed.iter().any(|path| path.overlaps(&field.into()));
        unread.into_iter().find(|(field, _)| is_needed(field)).map(|(_, error)| error)
    }

    pub(super) fn after_failed_look(&mut self, error: &CloudError) -> Next {
        let lane = &self.lane;
        let is_under_way = lane.call.is_some() || lane.is_being_made() && !lane.is_untouched();
        let patience = match (error.failure, &self.operation.goal) {
            (Failure::Rejected, _) if is_under_way => Patience::lasting(PATIENCE_MID_CHANGE),
            (Failure::Throttled, Goal::Inspect) => Patience::lasting(PATIENCE_OF_DRIFT_CHECKS),
            (failure, _) => Patience::with(failure),
        };
        let reason = format!("reading {} failed: {error}", lane.id);
        self.operation.retry(error, reason, patience, true, self.look.at).into()
    }
}

impl Operation {
    /// The delay before the next look, or the verdict.
    pub(in crate::core) fn after_failed_call(
        &mut self,
        configuration: &mut Configuration,
        call: &CallInFlight,
        error: &CloudError,
        now: Timestamp,
    ) -> Result<Duration, Verdict> {
        let fields: Vec<_> = call.differences.iter().map(|one| one.path.to_string()).collect();
        let of_fields =
            if fields.is_empty() { String::new() } else { format!(" of {}", fields.join(", ")) };
        let reason = format!("{}{of_fields} failed: {error}", call.verb.name());
        let undoes = self.mode().is_some_and(|mode| mode.undoes());
        let mut patience = Patience::with(error.failure);
        // A start is refused for want of capacity, which comes and goes.
        if undoes && matches!(call.verb, Verb::Act(_)) {
            patience.tries = FEWEST_TRIES;
        }
        let verdict = match self.retry(error, reason, patience, false, now) {
            Err(verdict) if undoes => verdict,
            outcome => return outcome,
        };
        match (self.converge_mut(), &call.verb) {
            (Some(goal), Verb::Modify(_) | Verb::Act(_)) => {
                goal.power_is_stuck |= matches!(call.verb, Verb::Act(_));
                goal.give_up_on(configuration, &call.differences, &verdict.reason);
                self.retries.clear();
                Ok(Duration::ZERO)
            }
            _ => Err(verdict),
        }
    }

    fn retry(
        &mut self,
        error: &CloudError,
        reason: String,
        patience: Patience,
        reading: bool,
        now: Timestamp,
    ) -> Result<Duration, Verdict> {
        let class = error.failure.into();
        let is_same = |retry: &mut Retry| (retry.class, retry.reading) == (class, reading);
        let earlier = self.retries.extract_if(.., is_same).next();
        let (since, count) = earlier.map_or((now, 1), |retry| (retry.since, retry.count + 1));
        let error_text = longhaul_protocol::shorten(&reason, 500);
        self.retries.push(Retry { class, reading, since, count, error: error_text });
        if count >= patience.tries && between(since, now) >= patience.span {
            return Err(Verdict::new(Code::CloudError, reason));
        }
        let longest = if class == ErrorClass::Throttled {
            LONGEST_THROTTLED_BACKOFF
        } else {
            LONGEST_BACKOFF
        };
        let backoff = Duration::from_secs(1 << count.min(10)).min(longest);
        let jitter = 0.5 + scatter(&[&self.id.0, &count.to_string()]) / 2.0;
        Ok(backoff.mul_f64(jitter).max(error.retry_after.unwrap_or_default()))
    }
}
