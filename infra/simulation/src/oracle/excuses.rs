//! The limits that docs/guarantees.md names. Each needs a fault that really struck the request.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_engine::timing::{LEASE, STALE_READS};

use super::{Asked, Check, Oracle};

/// With at least this timeout, sweep has room to answer in a dead worker's place.
const AMPLE_TIMEOUT: Duration = Duration::from_mins(12);
/// How long a request waits for its stack to be read.
const STACK_PATIENCE: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Injected {
    Crash,
    Stall(Duration),
    PortError,
    LostMessage,
    /// A read of the stack failed, or gave an earlier state.
    StackMisread,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Excuse {
    Unrecorded,
    StackUnread,
    RenameUnseen,
    WriteOnlyDropped,
    PersonRaced,
    HeldBack,
    LateIntake,
    LateQueue,
    FaultAtShortDeadline,
    FaultsAtDeadline,
    /// No fault, but the order of two requests that no rule fixes.
    ContestedName,
    /// No fault, but a request that was cancelled, and may or may not have set its policy.
    PolicyInDoubt,
}

pub(super) struct Fault {
    what: Injected,
    at: Timestamp,
    intake_of: Option<String>,
}

impl Excuse {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unrecorded => "FAILED by intake, whose table or key failed",
            Self::StackUnread => "FAILED, since reads of the stack failed or were stale",
            Self::RenameUnseen => {
                "a rename passed, since a stale read showed the stack being created"
            }
            Self::WriteOnlyDropped => "the cloud took a write-only value and dropped it",
            Self::PersonRaced => "a person's change was newer than a stale read",
            Self::HeldBack => "late, since Lambda held the request back",
            Self::LateIntake => "late, since intake failed under a short timeout",
            Self::LateQueue => "late, since the queue lagged more than a short timeout's margin",
            Self::FaultAtShortDeadline => "late, from a fault at a short timeout's deadline",
            Self::FaultsAtDeadline => "late, from two faults or a hung function at the deadline",
            Self::ContestedName => "FAILED, since the name was still being cleaned up",
            Self::PolicyInDoubt => "FAILED, by the protection of a request that went unanswered",
        }
    }
}

impl Fault {
    fn overlaps(&self, from: Timestamp, until: Timestamp) -> bool {
        let length = if let Injected::Stall(stall) = self.what { stall } else { Duration::ZERO };
        self.at + length >= from && self.at <= until
    }
}

impl Oracle {
    pub fn fault(&mut self, at: Timestamp, what: Injected, place: &str) {
        self.tally.cover("faults in functions and ports");
        self.faults.push(Fault { what, at, intake_of: self.running.intake_of.clone() });
        self.tell(Some(at), || format!("    fault: {what:?} at {place}"));
    }

    /// Something is not as predicted, which is a violation unless there is an excuse.
    pub(super) fn deviation(
        &mut self,
        request: usize,
        check: Check,
        excuse: Option<Excuse>,
        why: impl FnOnce() -> String,
    ) {
        let name = self.asked[request].name();
        self.require(check, excuse.is_some(), || format!("{name}: {}", why()));
        if let Some(excuse) = excuse {
            self.tell(None, || format!("EXCUSED {name}: {}", excuse.name()));
            self.asked[request].excuse.get_or_insert(excuse);
        }
    }

    /// Whether the running invocation is this request's intake, and has met a port's error or stalled.
    pub(super) fn is_intake_failing(&self, url: &str) -> bool {
        self.running.intake_of.as_deref() == Some(url)
            && self
                .faults_in_intake(url)
                .any(|fault| matches!(fault.what, Injected::PortError | Injected::Stall(_)))
    }

    /// For a FAILED that the model did not predict.
    pub(super) fn excuse_for_failure(&self, asked: &Asked, at: Timestamp) -> Option<Excuse> {
        let has_waited = asked.is_due(at) || at >= asked.signed_at + STACK_PATIENCE;
        let was_misread = self.was_stack_misread(asked.signed_at, at);
        let unrecorded = asked.was_failed_by_intake.then_some(Excuse::Unrecorded);
        unrecorded.or((has_waited && was_misread).then_some(Excuse::StackUnread))
    }

    pub(super) fn was_stack_misread(&self, from: Timestamp, until: Timestamp) -> bool {
        let mut faults = self.faults.iter();
        faults.any(|fault| fault.what == Injected::StackMisread && fault.overlaps(from, until))
    }

    /// For a verdict on a resource that a person had just deleted or unmarked.
    pub(super) fn excuse_for_race(&self, asked: &Asked, of: usize) -> Option<Excuse> {
        let (_, lost_at) = self.model.resources[of].loss?;
        self.calls
            .was_read_stale(lost_at, lost_at + STALE_READS)
            .then_some(Excuse::PersonRaced)
            .filter(|_| asked.signed_at <= lost_at + STALE_READS)
    }

    pub(super) fn excuse_for_lateness(&self, asked: &Asked) -> Option<Excuse> {
        let (due_at, deadline) = (asked.due_at(), asked.deadline());
        let between = |from| self.faults.iter().filter(move |fault| fault.overlaps(from, deadline));
        let hangs =
            |fault: &Fault| matches!(fault.what, Injected::Stall(stall) if stall > LEASE / 2);
        if asked.signed_at + asked.held_back >= due_at {
            return Some(Excuse::HeldBack);
        }
        if asked.timeout >= AMPLE_TIMEOUT {
            let is_struck = between(due_at).count() > 1 || between(due_at).any(hangs);
            return is_struck.then_some(Excuse::FaultsAtDeadline);
        }
        // A message that is sent for the deadline covers for one that was lost, or a dead worker.
        let is_lost = |fault: &&Fault| fault.what == Injected::LostMessage;
        let is_struck = between(due_at).any(|fault| !is_lost(&fault))
            || (between(asked.signed_at).count() > 1
                && between(asked.signed_at).any(|fault| is_lost(&fault)));
        let excuses = [
            (self.faults_in_intake(&asked.url).any(|fault| !is_lost(&fault)), Excuse::LateIntake),
            (due_at + asked.backlog + Duration::from_secs(2) > deadline, Excuse::LateQueue),
            (is_struck, Excuse::FaultAtShortDeadline),
        ];
        excuses.into_iter().find_map(|(applies, excuse)| applies.then_some(excuse))
    }

    fn faults_in_intake(&self, url: &str) -> impl Iterator<Item = &Fault> {
        self.faults.iter().filter(move |fault| fault.intake_of.as_deref() == Some(url))
    }
}
