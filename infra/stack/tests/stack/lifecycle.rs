use std::collections::VecDeque;
use std::time::Duration;

use futures::executor::block_on;
use jiff::Timestamp;
use longhaul_protocol::cloudformation::{StackHistory, StackLayout, StackStatus};
use longhaul_stack::{Ending, Environment, Options, Provider, Reply, Stack, StackEvent, Template};
use serde_json::{Map, Value, json};

use crate::template;

/// Does what the properties say: `Name` is the id, and `Fail`, `Ignore` or `Spoil` name a verb.
#[derive(Default)]
struct Script {
    now: Timestamp,
    /// "VERB ID SIZE" for each request.
    requests: Vec<String>,
    replies: VecDeque<Reply>,
    events: Vec<StackEvent>,
    shown: (StackHistory, StackLayout),
    /// What was shown when each request was sent.
    shown_to_requests: Vec<(StackHistory, StackLayout)>,
}

impl Provider for Script {
    fn serves(&self, resource_type: &str) -> bool {
        resource_type.starts_with("Custom::")
    }

    fn now(&self) -> Timestamp {
        self.now
    }

    async fn send(&mut self, request: Map<String, Value>) {
        self.shown_to_requests.push(self.shown.clone());
        let request = Value::from(request);
        let (verb, properties) = (&request["RequestType"], &request["ResourceProperties"]);
        let id = request.get("PhysicalResourceId").unwrap_or(&properties["Name"]);
        let words = [verb, id, &request["OldResourceProperties"]["Size"], &properties["Size"]];
        self.requests
            .push(words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" "));
        let mut response = json!({
            "Status": if properties["Fail"] == *verb { "FAILED" } else { "SUCCESS" },
            "Reason": "as scripted",
            "PhysicalResourceId": if verb == "Delete" { id } else { &properties["Name"] },
            "StackId": request["StackId"],
            "RequestId": request["RequestId"],
            "LogicalResourceId": request["LogicalResourceId"],
            "Data": {"Endpoint.Port": 5439},
        });
        if let Some(spoiled) = properties["Spoil"].as_str().filter(|_| verb == "Create") {
            let (field, value): (String, Value) = serde_json::from_str(spoiled).unwrap();
            response[field] = value;
        }
        if properties["Ignore"] != *verb {
            let request_id = request["RequestId"].as_str().unwrap().to_owned();
            self.replies.push_back(Reply { request_id, body: response.to_string() });
        }
    }

    async fn receive(&mut self, deadline: Timestamp) -> Option<Reply> {
        if self.replies.is_empty() {
            self.now = deadline;
        }
        self.replies.pop_front()
    }

    fn report(&mut self, event: StackEvent) {
        self.events.push(event);
    }

    fn publish(&mut self, _: &str, history: StackHistory, layout: StackLayout) {
        self.shown = (history, layout);
    }
}

/// Each resource is "LogicalId; properties; other keys".
fn resources(lines: &[&str]) -> Template {
    let line = |line: &&str| {
        let parts: Vec<&str> = line.split("; ").chain([""]).collect();
        format!(
            "  {}: {{Type: 'Custom::T', Properties: {{ServiceToken: t, {}}}, {}}}\n",
            parts[0], parts[1], parts[2]
        )
    };
    template(&format!("Resources:\n{}", lines.iter().map(line).collect::<String>()))
}

fn created(lines: &[&str]) -> (Stack<Script>, Ending) {
    let mut stack = Stack::new(Script::default(), Environment::default());
    let ending = block_on(stack.create(&resources(lines), Options::default()));
    (stack, ending)
}

fn updated(before: &[&str], after: &[&str]) -> (Ending, Vec<String>) {
    let (mut stack, _) = created(before);
    stack.provider().requests.clear();
    let ending = block_on(stack.update(&resources(after), Options::default()));
    (ending, stack.provider().requests.clone())
}

#[test]
fn resources_are_created_after_their_dependencies_and_deleted_before_them() {
    let (mut stack, ending) = created(&[
        "B; Name: !Sub '${A}-${A.Endpoint.Port}'",
        "A; Name: a, Size: 2",
        "C; Name: c; DependsOn: B",
    ]);
    assert_eq!((ending, block_on(stack.delete())), (Ending::Complete, Ending::Complete));
    assert_eq!(
        stack.provider().requests,
        ["Create a 2", "Create a-5439", "Create c", "Delete c", "Delete a-5439", "Delete a 2"]
    );
}

#[test]
fn a_failed_create_cancels_its_sibling_which_is_deleted_under_an_invented_id() {
    let (mut stack, ending) = created(&[
        "A; Name: a, Fail: Create",
        "B; Name: b, Ignore: Create",
        "C; Name: c; DependsOn: A",
    ]);
    assert_eq!(ending, Ending::RolledBack);
    assert_eq!(
        stack.provider().requests,
        ["Create a", "Create b", "Delete a", "Delete rehearsal-B-000000000002"]
    );
}

#[test]
fn an_unanswered_request_fails_at_its_service_timeout() {
    let (mut stack, ending) = created(&["A; Name: a, Ignore: Create, ServiceTimeout: 90"]);
    let (rolled_back_at, _) = stack.provider().shown.0.statuses[1];
    assert_eq!((ending, rolled_back_at.as_second()), (Ending::RolledBack, 91));
}

#[test]
fn a_response_that_breaks_the_protocol_fails_the_resource() {
    let padding = format!(r#"["Reason", "{}"]"#, "x".repeat(4096));
    for spoiled in [
        r#"["Status", "OK"]"#,
        r#"["Reason", null]"#,
        r#"["PhysicalResourceId", ""]"#,
        r#"["RequestId", "another"]"#,
        &padding,
    ] {
        let (mut stack, ending) = created(&[&format!("A; Name: a, Spoil: '{spoiled}'")]);
        assert_eq!(ending, Ending::RolledBack, "{spoiled}");
        assert!(stack.provider().events[2].reason.starts_with("Invalid response"), "{spoiled}");
    }
}

#[test]
fn an_attribute_that_the_response_lacks_fails_the_stack() {
    let (mut stack, ending) = created(&["A; Name: a", "B; Name: !GetAtt A.Endpoint"]);
    assert_eq!(ending, Ending::RolledBack);
    assert_eq!(stack.provider().requests, ["Create a", "Delete a"]);
}

#[test]
fn an_update_touches_only_what_changed_and_cleans_up_last() {
    let (ending, requests) = updated(
        &["Same; Name: s", "Grown; Name: g, Size: 1", "Renamed; Name: old", "Gone; Name: x"],
        &["Same; Name: s", "Grown; Name: g, Size: 2", "Renamed; Name: new", "Added; Name: y"],
    );
    assert_eq!(ending, Ending::Complete);
    assert_eq!(requests, ["Update g 1 2", "Update old", "Create y", "Delete old", "Delete x"]);
}

#[test]
fn a_rollback_swaps_updates_back_and_deletes_only_what_is_new() {
    let (ending, requests) = updated(
        &[
            "Grown; Name: g, Size: 1",
            "Renamed; Name: old",
            "Broken; Name: b, Size: 1",
            "Gone; Name: x",
        ],
        &[
            "Grown; Name: g, Size: 2",
            "Renamed; Name: new",
            "Added; Name: y",
            "Broken; Name: b, Size: 3, Fail: Update; DependsOn: [Grown, Renamed, Added]",
        ],
    );
    assert_eq!(ending, Ending::RolledBack);
    assert_eq!(requests[4..], ["Update g 2 1", "Update b 3 1", "Delete new", "Delete y"]);
}

#[test]
fn a_rollback_that_fails_leaves_the_stack_stuck() {
    let failing = |size: u8| format!("A; Name: a, Fail: Update, Size: {size}");
    assert_eq!(updated(&[&failing(1)], &[&failing(2)]).0, Ending::Stuck);
}

#[test]
fn a_failed_delete_is_abandoned_in_clean_up_but_blocks_a_stack_delete() {
    let before = ["A; Name: a", "B; Name: b, Fail: Delete; DependsOn: A"];
    assert_eq!(updated(&before, &before[..1]), (Ending::Complete, vec!["Delete b".into(); 3]));
    let (mut stack, _) = created(&before);
    assert_eq!(block_on(stack.delete()), Ending::Stuck);
    assert_eq!(stack.provider().requests[2..], ["Delete b"]);
}

#[test]
fn retention_policies_hold_back_the_delete() {
    let (_, requests) = updated(
        &["A; Name: a", "B; Name: b; DeletionPolicy: Retain"],
        &["A; Name: a2; UpdateReplacePolicy: Retain"],
    );
    assert_eq!(requests, ["Update a"]);
    for (policy, requests) in [("Retain", 1), ("RetainExceptOnCreate", 2)] {
        let (mut stack, _) =
            created(&[&format!("A; Name: a, Fail: Create; DeletionPolicy: {policy}")]);
        assert_eq!(stack.provider().requests.len(), requests);
    }
}

#[test]
fn a_changed_service_token_is_refused_without_a_request() {
    let (mut stack, _) = created(&["A; Name: a"]);
    let moved =
        template("Resources: {A: {Type: 'Custom::T', Properties: {ServiceToken: u, Name: a}}}");
    assert_eq!(block_on(stack.update(&moved, Options::default())), Ending::RolledBack);
    assert_eq!(stack.provider().requests, ["Create a"]);
}

const NO_ROLLBACK: Options = Options { disable_rollback: true, cancel_after: None };

/// The ending, and the requests that it took.
fn update(stack: &mut Stack<Script>, lines: &[&str], options: Options) -> (Ending, String) {
    stack.provider().requests.clear();
    let ending = block_on(stack.update(&resources(lines), options));
    (ending, stack.provider().requests.join(", "))
}

fn roll_back(stack: &mut Stack<Script>) -> (Ending, String) {
    stack.provider().requests.clear();
    (block_on(stack.roll_back()), stack.provider().requests.join(", "))
}

#[test]
fn each_request_finds_the_status_and_the_template_that_explain_it() {
    let (mut stack, _) = created(&["A; Name: a, Size: 1", "Old; Name: x"]);
    let after = ["New; Name: y, MovedFrom: Old", "A; Name: a, Fail: Update; DependsOn: New"];
    update(&mut stack, &after, Options::default());
    let shown = stack.provider().shown_to_requests[2..].iter().map(|(history, layout)| {
        let (at, status) = history.statuses.last().unwrap();
        let deployed = Vec::from_iter(layout.deployed.keys().cloned()).join(" ");
        (at.as_second(), *status, deployed, layout.declared.get("New").cloned().flatten())
    });
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            (1, StackStatus::Updating, "A Old".into(), Some("Old".into())),
            (1, StackStatus::Updating, "A New Old".into(), Some("Old".into())),
            (2, StackStatus::RollingBackUpdate, "A New Old".into(), None),
            (3, StackStatus::CleaningUpRollback, "A New Old".into(), None),
        ]
    );
    assert_eq!(Vec::from_iter(stack.provider().shown.1.deployed.keys()), ["A", "Old"]);
}

#[test]
fn a_halted_stack_is_updated_from_where_it_failed_and_cleans_up_after_every_attempt() {
    let (mut stack, _) = created(&["A; Name: a", "B; Name: b, Size: 1"]);
    let failing = ["A; Name: a2", "B; Name: b, Size: 2, Fail: Update", "C; Name: c, Fail: Create"];
    assert_eq!(update(&mut stack, &failing, NO_ROLLBACK).0, Ending::Halted);
    assert_eq!(stack.status(), "UPDATE_FAILED");
    assert!(stack.provider().shown.0.rollback_disabled);
    let mended = ["A; Name: a3", "B; Name: b, Size: 3", "C; Name: c"];
    let requests = "Delete c, Update a2, Update b 2 3, Create c, Delete a2, Delete a";
    assert_eq!(update(&mut stack, &mended, NO_ROLLBACK), (Ending::Complete, requests.into()));
}

#[test]
fn a_later_rollback_undoes_every_attempt_since_the_stack_was_stable() {
    let (mut stack, _) = created(&["A; Name: a", "B; Name: b, Size: 1"]);
    update(&mut stack, &["A; Name: a2", "B; Name: b, Size: 2, Fail: Update"], NO_ROLLBACK);
    update(&mut stack, &["A; Name: a3", "B; Name: b, Size: 3, Fail: Update"], NO_ROLLBACK);
    let requests = "Update b 3 1, Delete a3, Delete a2";
    assert_eq!(roll_back(&mut stack), (Ending::RolledBack, requests.into()));
}

#[test]
fn a_halted_create_is_rolled_back_to_nothing() {
    let mut stack = Stack::new(Script::default(), Environment::default());
    let template = resources(&["A; Name: a, Fail: Create", "B; Name: b"]);
    assert_eq!(block_on(stack.create(&template, NO_ROLLBACK)), Ending::Halted);
    assert_eq!(roll_back(&mut stack), (Ending::RolledBack, "Delete a, Delete b".into()));
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
}

#[test]
fn a_continued_rollback_sends_only_what_failed() {
    let (mut stack, _) = created(&["A; Name: a, Size: 1", "B; Name: b, Size: 1, Fail: Update"]);
    let after = ["A; Name: a, Size: 2", "B; Name: b, Size: 2, Fail: Update"];
    assert_eq!(update(&mut stack, &after, Options::default()).0, Ending::Stuck);
    assert_eq!(roll_back(&mut stack), (Ending::Stuck, "Update b 2 1".into()));
}

#[test]
fn a_cancelled_update_is_rolled_back_without_waiting_for_its_response() {
    let (mut stack, _) = created(&["A; Name: a, Size: 1"]);
    let options = Options { cancel_after: Some(Duration::from_secs(20)), ..Options::default() };
    let result = update(&mut stack, &["A; Name: a, Size: 2, Ignore: Update"], options);
    assert_eq!(result, (Ending::RolledBack, "Update a 1 2, Update a 2 1".into()));
    assert_eq!(stack.provider().now.as_second(), 22);
}
