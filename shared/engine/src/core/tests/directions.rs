use std::time::Duration;

use longhaul_protocol::cloudformation::RequestType::{Create, Delete, Update};
use longhaul_protocol::cloudformation::StackStatus::{
    CleaningUp, CleaningUpRollback, Creating, Deleting, Failed, RollingBackCreate,
    RollingBackUpdate, Stable, Updating,
};
use longhaul_protocol::cloudformation::{DeployedResource, StackHistory, StackLayout};
use serde_json::json;

use super::{Bench, Outcome};
use crate::core::StackView;
use crate::core::stack_request::{Direction, Doubt};
use crate::record::Code;

fn describe(confirmed: Result<Direction, Doubt>) -> &'static str {
    match confirmed {
        Ok(Direction::Forward) => "forward",
        Ok(Direction::CleanUp) => "clean-up",
        Ok(Direction::Rollback { automatic_since: Some(_), .. }) => "automatic rollback",
        Ok(Direction::Rollback { automatic_since: None, .. }) => "a person's rollback",
        Err(Doubt::MayPass(_)) => "ask again",
        Err(Doubt::Outdated) => "outdated",
    }
}

#[test]
fn the_stacks_statuses_give_the_direction() {
    for (request, statuses, expected) in [
        (Create, &[Creating][..], "forward"),
        (Create, &[Stable, Updating], "forward"),
        (Create, &[Stable], "ask again"),
        (Update, &[Stable, Updating], "forward"),
        (Update, &[Stable, Updating, RollingBackUpdate], "automatic rollback"),
        (Update, &[Stable, Updating, Failed, RollingBackUpdate], "a person's rollback"),
        (Update, &[Updating, RollingBackUpdate, Failed, RollingBackUpdate], "a person's rollback"),
        (Update, &[Updating, Failed, Updating, RollingBackUpdate], "automatic rollback"),
        (Update, &[Updating, CleaningUp], "ask again"),
        (Update, &[Updating, Failed], "ask again"),
        (Delete, &[Creating, RollingBackCreate], "automatic rollback"),
        (Delete, &[Creating, Failed, RollingBackCreate], "a person's rollback"),
        (Delete, &[Updating, RollingBackUpdate, CleaningUpRollback], "automatic rollback"),
        (Delete, &[Updating, CleaningUp], "clean-up"),
        (Delete, &[Updating], "clean-up"),
        (Delete, &[Stable, Deleting], "forward"),
        (Delete, &[Creating], "ask again"),
        (Delete, &[Stable], "ask again"),
    ] {
        let mut bench = Bench::new();
        statuses.iter().for_each(|status| bench.enter(*status));
        let (sent, read) = (bench.request(request, &json!({})), bench.read());
        let direction = bench.record.confirm(&sent, &read).map(|confirmed| confirmed.direction);
        assert_eq!(describe(direction), expected, "{request:?} after {statuses:?}");
    }
}

#[test]
fn a_nested_stacks_deletion_goes_the_way_of_its_root() {
    for (statuses, expected) in [
        (&[Updating, RollingBackUpdate, CleaningUpRollback][..], "automatic rollback"),
        (&[Updating, CleaningUp], "clean-up"),
        (&[Deleting], "forward"),
    ] {
        let mut bench = Bench::new();
        statuses.iter().for_each(|status| bench.enter(*status));
        let root = Some(std::mem::take(&mut bench.history));
        bench.enter(Deleting);
        let read = Ok(Some(StackView { history: bench.history.clone(), root, layout: None }));
        let sent = bench.request(Delete, &json!({}));
        assert_eq!(describe(bench.record.confirm(&sent, &read).map(|one| one.direction)), expected);
    }
}

#[test]
fn a_late_request_counts_by_the_status_that_sent_it() {
    let mut bench = Bench::new();
    bench.enter(Updating);
    let sent = bench.request(Update, &json!({}));
    bench.enter(RollingBackUpdate);
    let direction = |bench: &Bench| {
        describe(bench.record.confirm(&sent, &bench.read()).map(|one| one.direction))
    };
    assert_eq!(direction(&bench), "forward");
    bench.history = StackHistory::default();
    bench.enter(Updating);
    assert_eq!(direction(&bench), "outdated");
}

#[test]
fn a_stale_read_is_never_taken_for_the_direction() {
    let mut bench = Bench::holding(&json!({}));
    bench.enter(Updating);
    bench.send(Update, &json!({ "Colour": "red" }));
    bench.now += Duration::from_secs(5);
    let before = bench.record.lanes.clone();
    assert_eq!(bench.send(Update, &json!({})), Outcome::Waits);
    assert_eq!((&bench.record.lanes, bench.record.inbox.len()), (&before, 1));

    let waiting = bench.record.inbox[0].clone();
    bench.history.statuses.push((bench.now, RollingBackUpdate));
    let read = bench.read();
    bench.turn(|turn| turn.reconsider(&waiting.request.operation, waiting.tries, &read));
    assert!(bench.lane().work.running().unwrap().mode().unwrap().undoes());
}

#[test]
fn an_update_does_not_clean_up_what_it_has_just_created() {
    let mut bench = Bench::holding(&json!({}));
    bench.history.statuses.truncate(1);
    bench.history.statuses[0].1 = Updating;
    assert_eq!(bench.send(Delete, &json!({})), Outcome::Waits);
    assert!(bench.lane().work.running().is_none());
}

#[test]
fn a_request_that_is_never_confirmed_fails_and_changes_nothing() {
    let mut bench = Bench::holding(&json!({}));
    let before = bench.record.lanes.clone();
    bench.send(Delete, &json!({}));
    let mut codes = Vec::new();
    while let Some(waiting) = bench.record.inbox.first().cloned() {
        bench.now = waiting.ask_at;
        let read = Err("throttled".to_owned());
        let ((), effects) =
            bench.turn(|turn| turn.reconsider(&waiting.request.operation, waiting.tries, &read));
        codes.extend(effects.receipts.iter().map(|receipt| receipt.code));
        assert!(waiting.tries < 40);
    }
    assert_eq!((codes, bench.record.lanes), (vec![Code::Unconfirmed], before));
}

#[test]
fn an_invented_id_cancels_the_create_with_the_same_name() {
    let mut bench = Bench::new();
    let mut send = |status, request_type, name: &str| {
        bench.enter(status);
        let (mut request, read) = (bench.request(request_type, &json!({})), bench.read());
        request.properties.fresh_id = Ok(name.into());
        request.physical_id = request.physical_id.map(|_| "invented".into());
        bench.turn(|turn| turn.receive(&request, None, &read));
    };
    // A Retain policy keeps the stack from ever deleting the first.
    send(Creating, Create, "first");
    send(Updating, Create, "second");
    send(Updating, Delete, "second");
    let left: Vec<_> = bench.record.unquoted.iter().map(|create| &create.physical_id).collect();
    assert_eq!(left, ["first"]);
}

#[test]
fn a_clean_up_doubts_a_layout_that_declares_its_logical_id_with_no_successor() {
    for (deployed, is_believed) in
        [(None, false), (Some(""), false), (Some("box"), false), (Some("successor"), true)]
    {
        let mut bench = Bench::holding(&json!({}));
        bench.enter(Updating);
        bench.enter(CleaningUp);
        let deployed = deployed.map(|id| {
            (
                "Box".into(),
                DeployedResource { resource_type: String::new(), physical_id: id.into() },
            )
        });
        let layout = StackLayout {
            deployed: deployed.into_iter().collect(),
            declared: [("Box".into(), None)].into(),
        };
        let view = StackView { history: bench.history.clone(), root: None, layout: Some(layout) };
        let (request, read) = (bench.request(Delete, &json!({})), Ok(Some(view)));
        assert_eq!(bench.record.confirm(&request, &read).is_ok(), is_believed, "{read:?}");
    }
}
