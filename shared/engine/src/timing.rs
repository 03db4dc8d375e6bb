//! The spans of time that the promises rest on.

use std::time::Duration;

use jiff::Timestamp;

/// A worker that has said nothing for this long is dead: it is twice the functions' timeout.
pub const LEASE: Duration = Duration::from_secs(60);
/// A changing call that has not begun this long after its intent was recorded is not made.
pub const CALL_WITHIN: Duration = Duration::from_secs(30);
/// How far a cloud's reads may lag behind its writes.
pub const STALE_READS: Duration = Duration::from_secs(30);
/// How long after a create call "not found" is distrusted.
pub const CREATE_GRACE: Duration = Duration::from_mins(3);
/// How long an accepted change may take to show on a resource that says it is idle.
pub const SHOW_WITHIN: Duration = Duration::from_mins(5);
/// The longest gap between two looks at a change that is being followed: over SQS's longest delay.
pub const UNBROKEN_WATCH: Duration = Duration::from_mins(20);
/// How long before CloudFormation's deadline the verdict is due: room for sweep to run twice.
pub const DEADLINE_MARGIN: Duration = Duration::from_mins(3);
/// How long a request waits for CloudFormation to show a status that could have sent it.
pub const CONFIRM_WITHIN: Duration = Duration::from_mins(5);
/// How long polls that find nothing new go on without a write.
pub const POLL_WINDOW: Duration = Duration::from_mins(2);
/// How long Lambda may hold a request before it delivers it.
pub const LATEST_DELIVERY: Duration = Duration::from_hours(6);
/// An operator's command that is older when it arrives is no longer what anyone is waiting for.
pub const COMMAND_LIFETIME: Duration = Duration::from_hours(1);
/// Work ends here, answered or not.
pub const GIVE_UP_AFTER: Duration = Duration::from_hours(72);
/// How long a repeated request gets its stored verdict.
pub const KEEP_RECEIPTS: Duration = Duration::from_hours(7 * 24);

/// Zero if `later` is not later.
pub(crate) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    Duration::try_from(later.duration_since(earlier)).unwrap_or_default()
}

/// The first multiple of `seconds` that is not before `time`.
pub(crate) fn round_up(time: Timestamp, seconds: i64) -> Timestamp {
    let whole = time.as_second() + i64::from(time.subsec_nanosecond() > 0);
    Timestamp::from_second(whole + (-whole).rem_euclid(seconds)).unwrap_or(time)
}
