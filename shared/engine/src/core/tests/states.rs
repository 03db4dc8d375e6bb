use crate::Handle;
use crate::record::{Evidence, Outcome, Phase, Presence, Progress, Removal, Standing};

#[test]
fn a_standing_follows_its_table() {
    use Standing::{Established, Gone, Promised, Tentative, Unwanted};
    let stopped = |may_hold_data| Outcome::CreateStopped { may_hold_data };
    let (clean_up, undo) = (Removal::CleanUp, Removal::Undo);
    for (before, outcome, after) in [
        (Tentative, Outcome::Accepted, Established),
        (Tentative, Outcome::Promised, Promised),
        (Tentative, Outcome::CleanUpFailed(undo), Tentative),
        (Promised, stopped(true), Established),
        (Promised, stopped(false), Tentative),
        (Established, stopped(false), Established),
        (Established, Outcome::CleanUpFailed(clean_up), Unwanted(clean_up)),
        (Unwanted(undo), Outcome::CleanUpFailed(clean_up), Unwanted(undo)),
        (Unwanted(clean_up), Outcome::Accepted, Established),
        (Established, Outcome::Removed, Gone),
        (Gone, Outcome::Accepted, Gone),
    ] {
        assert_eq!(before.after(outcome), after, "{before:?} after {outcome:?}");
    }
}

#[test]
fn an_immutable_id_changes_only_when_the_cloud_has_rebuilt_the_resource() {
    let id = |text: &str| Some(text.to_owned());
    let certain = |identity| Presence::Certain { identity };
    for (before, evidence, after) in [
        (Presence::Untouched, Evidence::Attempted, Presence::Possible),
        (Presence::Possible, Evidence::Accepted, certain(None)),
        (certain(None), Evidence::Seen { identity: id("a") }, certain(id("a"))),
        (certain(id("a")), Evidence::Attempted, certain(id("a"))),
        (certain(id("a")), Evidence::Seen { identity: id("b") }, certain(id("a"))),
        (certain(id("a")), Evidence::Rebuilt { identity: id("b") }, certain(id("b"))),
        (certain(id("a")), Evidence::Cleared, Presence::Untouched),
    ] {
        assert_eq!(before.after(evidence.clone()), after, "{before:?} after {evidence:?}");
    }
}

#[test]
fn a_call_is_finished_only_by_reading_past_its_handle() {
    let handle = || Some(Handle("operation".into()));
    for (before, progress, after) in [
        (Phase::Sending, Progress::Replied(handle()), Phase::Accepted { handle: handle() }),
        (Phase::Sending, Progress::NoReply, Phase::Unsure),
        (Phase::Accepted { handle: handle() }, Progress::ResourceRead, Phase::Finished),
        (
            Phase::Accepted { handle: handle() },
            Progress::HandleDropped,
            Phase::Accepted { handle: None },
        ),
        (
            Phase::Accepted { handle: None },
            Progress::ResourceRead,
            Phase::Accepted { handle: None },
        ),
        (Phase::Unsure, Progress::ResourceRead, Phase::Unsure),
    ] {
        assert_eq!(before.after(progress), after, "{before:?}");
    }
}
