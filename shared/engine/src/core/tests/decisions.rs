use std::time::Duration;

use longhaul_protocol::cloudformation::RequestType::{Create, Delete, Update};
use longhaul_protocol::cloudformation::StackStatus::{
    CleaningUp, Creating, Deleting, Failed, RollingBackCreate, RollingBackUpdate, Updating,
};
use serde_json::{Value, json};

use super::Outcome::{Answers, Calls};
use super::toy::{RUNNING, seen};
use super::{Bench, Outcome};
use crate::record::{Code, Removal, Standing};
use crate::{CloudError, Failure, Observation, State, Verb, Worker};

fn modifies(call: &str, field: &str, value: Value) -> Outcome {
    Calls(
        Verb::Modify(call.into()),
        vec![(field.into(), Some(value).filter(|value| !value.is_null()))],
    )
}

fn updating(from: &Value, to: &Value) -> Bench {
    let mut bench = Bench::holding(from);
    bench.enter(Updating);
    bench.send(Update, to);
    bench
}

#[test]
fn a_create_takes_only_what_is_free_or_adopted() {
    let (plain, adopting) = (json!({ "Name": "box" }), json!({ "Name": "box", "Adopt": true }));
    let own = Bench::new().record.mark;
    for (properties, mark, expected) in [
        (&plain, None, Answers(Code::Conflict)),
        (&plain, Some("another"), Answers(Code::Conflict)),
        (&plain, Some(own.as_str()), Answers(Code::Conflict)),
        (&adopting, None, Calls(Verb::Mark, vec![])),
        (&adopting, Some("another"), Answers(Code::Conflict)),
        (&adopting, Some(own.as_str()), Answers(Code::Done)),
    ] {
        let mut bench = Bench::new();
        bench.enter(Creating);
        bench.send(Create, properties);
        assert_eq!(
            bench.settles_on(|_| seen(&plain, mark, RUNNING)),
            expected,
            "{properties} {mark:?}"
        );
    }
}

#[test]
fn text_that_the_cloud_respells_does_not_fail_a_create() {
    let mut bench = Bench::new();
    bench.enter(Creating);
    bench.send(Create, &json!({ "Colour": "RED" }));
    bench.sees_and_calls(Observation::Absent);
    assert_eq!(bench.sees(bench.ours(&json!({ "Colour": "red" }))), Answers(Code::Done));
}

#[test]
fn a_forward_update_does_what_it_asks_or_fails() {
    for (from, to, expected) in [
        (json!({ "Colour": "red" }), json!({}), modifies("Paint", "Colour", json!("white"))),
        (json!({ "Label": "tools" }), json!({}), modifies("Paint", "Label", Value::Null)),
        (json!({ "Window": "round" }), json!({}), Answers(Code::Done)),
        (json!({ "Wood": "oak" }), json!({ "Wood": "ash" }), Answers(Code::Refused)),
        // Resize is the earlier call, unless it cannot be undone.
        (
            json!({ "Size": 2 }),
            json!({ "Size": 1, "Key": "k" }),
            modifies("Resize", "Size", json!(1)),
        ),
        (
            json!({ "Size": 2 }),
            json!({ "Size": 3, "Key": "k" }),
            modifies("Lock", "Key", json!("k")),
        ),
    ] {
        assert_eq!(
            updating(&from, &to).settles_on(|bench| bench.ours(&from)),
            expected,
            "{from} to {to}"
        );
    }
}

#[test]
fn a_rollback_puts_back_what_was_overwritten() {
    let nothing = json!({});
    for (declared, found, asked, expected) in [
        (
            &nothing,
            json!({ "Colour": "blue" }),
            json!({ "Colour": "red" }),
            modifies("Paint", "Colour", json!("blue")),
        ),
        (
            &json!({ "Colour": "green" }),
            json!({ "Colour": "blue" }),
            json!({ "Colour": "red" }),
            modifies("Paint", "Colour", json!("blue")),
        ),
        (&nothing, json!({}), json!({ "Label": "tools" }), modifies("Paint", "Label", Value::Null)),
        // The update had nothing to change, so the default must not come of its rollback.
        (&nothing, json!({ "Colour": "red" }), json!({ "Colour": "red" }), Answers(Code::Done)),
        (&nothing, json!({}), json!({ "Window": "round" }), Answers(Code::Drifted)),
        (&nothing, json!({}), json!({ "Key": "new" }), Answers(Code::DataAtRisk)),
    ] {
        let mut bench = updating(declared, &asked);
        if bench.settles_on(|bench| bench.ours(&found)) != Answers(Code::Done) {
            assert_eq!(bench.settles_on(|bench| bench.ours(&asked)), Answers(Code::Done));
        }
        bench.enter(RollingBackUpdate);
        let outcome = match bench.send(Update, declared) {
            Outcome::Waits => bench.settles_on(|bench| bench.ours(&asked)),
            at_once => at_once,
        };
        assert_eq!(outcome, expected, "{declared}, found {found}, asked {asked}");
    }
}

#[test]
fn at_its_deadline_a_rollback_succeeds_unless_data_is_at_stake() {
    for (field, expected) in [("Label", Code::Continuing), ("Key", Code::DataAtRisk)] {
        let (from, to) = (json!({ field: "old" }), json!({ field: "new" }));
        let mut bench = updating(&from, &to);
        bench.sees_and_calls(bench.ours(&from));
        bench.enter(RollingBackUpdate);
        bench.send(Update, &from);
        bench.now += Duration::from_mins(58);
        assert_eq!(bench.turn(|_| ()).1.receipts[0].code, expected);
        assert!(bench.lane().work.running().is_some(), "the work goes on");
    }
}

#[test]
fn protection_yields_only_to_the_automatic_rollback_of_its_own_create() {
    let protected = json!({ "DeletionProtection": true });
    for (statuses, expected) in [
        (&[RollingBackCreate][..], Calls(Verb::Delete, vec![])),
        (&[Failed, RollingBackCreate], Answers(Code::Protected)),
        (&[Deleting], Answers(Code::Protected)),
        (&[Updating, CleaningUp], Answers(Code::Protected)),
    ] {
        let mut bench = Bench::holding(&protected);
        bench.history.statuses.truncate(1);
        statuses.iter().for_each(|status| bench.enter(*status));
        bench.send(Delete, &protected);
        assert_eq!(bench.settles_on(|bench| bench.ours(&json!({}))), expected, "{statuses:?}");
    }
}

#[test]
fn a_failed_update_protects_until_a_rollback_takes_that_back() {
    for (is_rolled_back, expected) in
        [(false, Answers(Code::Protected)), (true, Calls(Verb::Delete, vec![]))]
    {
        let oak = json!({ "Wood": "oak" });
        let mut bench = updating(&oak, &json!({ "Wood": "ash", "DeletionProtection": true }));
        assert_eq!(bench.settles_on(|bench| bench.ours(&oak)), Answers(Code::Refused));
        if is_rolled_back {
            bench.enter(RollingBackUpdate);
            assert_eq!(bench.send(Update, &oak), Answers(Code::Done));
        }
        bench.enter(Deleting);
        bench.send(Delete, &oak);
        assert_eq!(bench.settles_on(|bench| bench.ours(&oak)), expected);
    }
}

#[test]
fn a_refused_delete_is_retried_only_if_nobody_will_ask_again() {
    for (status, standing) in
        [(CleaningUp, Standing::Unwanted(Removal::CleanUp)), (Deleting, Standing::Established)]
    {
        let mut bench = Bench::holding(&json!({}));
        bench.enter(status);
        bench.send(Delete, &json!({}));
        let intent = bench.look(Worker::Delete, Ok(bench.ours(&json!({})))).0.unwrap();
        bench.turn(|turn| {
            turn.record_outcome(&intent, &Err(CloudError::rejected("no")), Duration::ZERO)
        });
        assert_eq!(bench.lane().standing, standing);
    }
}

#[test]
fn patience_ends_whether_the_error_is_in_the_reply_or_in_the_operation() {
    let classes = [
        (Failure::Rejected, 0..1),
        (Failure::NotNow { patience: None }, 10..12),
        (Failure::Throttled, 30..33),
    ];
    for ((failure, minutes), in_reply) in
        classes.iter().flat_map(|class| [(class, true), (class, false)])
    {
        let (mut bench, error) =
            (updating(&json!({}), &json!({ "Label": "a" })), CloudError::new(*failure, "no"));
        let (began, mut calls) = (bench.now, 0);
        while let Some(step) = bench.lane().work.step().cloned() {
            let Some(intent) = bench.look(step.worker, Ok(bench.ours(&json!({})))).0 else {
                continue;
            };
            calls += 1;
            let reply = if in_reply { Err(error.clone()) } else { Ok(None) };
            bench.turn(|turn| turn.record_outcome(&intent, &reply, Duration::ZERO));
            if !in_reply {
                bench.sees(Observation::OperationFailed(error.clone()));
            }
        }
        let took = bench.now.duration_since(began).as_mins();
        assert!(
            minutes.contains(&took) && calls <= 40,
            "{failure:?}: {calls} calls in {took} minutes"
        );
    }
}

#[test]
fn polls_that_find_nothing_new_change_the_record_once_in_two_minutes() {
    let mut bench = updating(&json!({}), &json!({ "Label": "a" }));
    bench.sees_and_calls(bench.ours(&json!({})));
    let (end, mut looks, mut writes) = (bench.now + Duration::from_mins(10), 0, 0);
    while bench.now < end {
        let before = bench.record.clone();
        let busy = seen(&json!({}), Some(before.mark.as_str()), State::Busy(None));
        let wakeups = bench.look(Worker::Poll, Ok(busy)).1.wakeups;
        assert_eq!(wakeups.len(), 1);
        bench.now += wakeups[0].delay;
        (looks, writes) = (looks + 1, writes + u32::from(bench.record != before));
    }
    assert!(looks > 100 && (5..=6).contains(&writes), "{writes} writes in {looks} looks");
}
