use std::time::Duration;

use longhaul_embedded::{Fixture, event};
use longhaul_engine::{Action, Code, Instruction};
use longhaul_protocol::cloudformation::RequestType;
use longhaul_sim::{Fault, Mishap, Pace, Tampering};
use serde_json::{Value, json};

use super::stacks::{Stack, Stacks};
use super::{commands, drift, everything, find, sending, status, watch};
use crate::cloud_url::CloudUrl;

async fn empty() -> Fixture {
    Fixture::at_pace(Pace { scale: 0.05, spread: 0.0 }, |url| {
        let kinds = longhaul_catalog::kinds(&url.parse::<CloudUrl>().unwrap().access());
        kinds.get("Custom::RedshiftCluster").unwrap().clone()
    })
    .await
}

fn depot() -> Value {
    json!({"ClusterIdentifier": "depot", "NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward"})
}

async fn deployed() -> Fixture {
    let mut fixture = empty().await;
    fixture.create(depot()).await;
    fixture
}

async fn details(fixture: &Fixture, id: &str, stacks: &Stacks) -> Vec<String> {
    let (found, _) = find::owners(&fixture.world.inventory(), id).await.unwrap();
    status::details(&found, stacks, fixture.world.now()).lines().map(str::to_owned).collect()
}

async fn listing(fixture: &Fixture, stacks: &Stacks) -> String {
    status::listing(
        &everything(&fixture.world.inventory()).await.unwrap(),
        stacks,
        fixture.world.now(),
    )
}

async fn resizing() -> Fixture {
    let mut fixture = deployed().await;
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(30)), "ResizeCluster"));
    let larger = longhaul_embedded::merged(&depot(), &json!({"NumberOfNodes": 4}));
    let update = fixture.request(RequestType::Update, Some("depot"), &larger, Some(&depot()));
    fixture.world.engine.intake(update).await.unwrap();
    fixture.world.run_for(Duration::from_mins(10)).await.unwrap();
    fixture
}

#[track_caller]
fn says(line: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| line.contains(part)), "{line:?} lacks one of {parts:?}");
}

#[tokio::test]
async fn a_resource_is_found_by_any_of_its_names_and_its_last_failure_comes_first() {
    let mut fixture = deployed().await;
    fixture.patch(json!({"DBName": "other"})).await;
    fixture.patch(json!({"NumberOfNodes": 4})).await;
    let lines = details(&fixture, "depot", &Stacks::default()).await;
    for name in ["Subject", "shop/Subject", "DEPOT"] {
        assert_eq!(details(&fixture, name, &Stacks::default()).await, lines);
    }
    assert!(find::owners(&fixture.world.inventory(), "other").await.is_err());
    says(&lines[1], &["Update failed", "(Refused)", "AllowReplacement"]);
    says(lines.last().unwrap(), &["Update", "stack", "SUCCESS", "NumberOfNodes"]);
}

#[tokio::test]
async fn a_failed_create_is_found_after_its_clean_up_and_counts_as_a_failure() {
    let mut fixture = empty().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "CreateCluster"));
    let apply =
        json!({"Key": "k\u{1b}[2J", "Type": "Custom::RedshiftCluster", "Properties": depot()});
    fixture.event("Longhaul Apply", &apply).await;
    for name in ["k\u{1b}[2J", "depot"] {
        let lines = details(&fixture, name, &Stacks::default()).await;
        assert_eq!(lines[0], "k\\u{1b}[2J");
        says(&lines[1], &["Apply failed"]);
        says(&lines.concat(), &["manages no resource", "event example", "Clean-up", "Longhaul  "]);
    }
    let inventory = fixture.world.inventory();
    let (found, _) = find::owners(&inventory, "depot").await.unwrap();
    assert_eq!(status::watched_failure(&found.history).unwrap().request, "Apply");
    assert!(find::resource(&inventory, "depot").await.is_err());
}

#[tokio::test]
async fn a_logical_id_means_the_stack_that_still_has_it_unless_two_do() {
    let mut fixture = deployed().await;
    fixture.delete().await;
    let inventory = fixture.world.inventory();
    for (stack, is_clear) in [("second", true), ("third", false)] {
        fixture.resource.stack_id =
            fixture.resource.stack_id.replace("shop", stack).replace("second", stack);
        fixture
            .create(longhaul_embedded::merged(&depot(), &json!({"ClusterIdentifier": stack})))
            .await;
        assert_eq!(find::resource(&inventory, "Subject").await.is_ok(), is_clear);
    }
    assert_eq!(find::resource(&inventory, "second/Subject").await.unwrap().physical_id, "second");
    says(details(&fixture, "shop/Subject", &Stacks::default()).await.last().unwrap(), &["Delete"]);
}

#[tokio::test]
async fn a_running_operation_comes_first_with_its_deadline() {
    let fixture = resizing().await;
    let lines = details(&fixture, "depot", &Stacks::default()).await;
    says(&lines[1], &["Update of depot", "running for 10m", "answer is due", "in 4", "Resize"]);
    says(&listing(&fixture, &Stacks::default()).await, &["shop/Subject", "Update in progress"]);
}

#[tokio::test]
async fn a_create_that_cloudformation_has_not_confirmed_is_shown() {
    let mut fixture = empty().await;
    fixture.world.stacks.enter(&fixture.resource.stack_id, fixture.world.now(), "CREATE_COMPLETE");
    let create = fixture.request(RequestType::Create, None, &depot(), None);
    fixture.world.engine.intake(create).await.unwrap();
    says(&details(&fixture, "depot", &Stacks::default()).await[1], &["CloudFormation to confirm"]);
    says(&listing(&fixture, &Stacks::default()).await, &["Create is not confirmed yet"]);
}

#[tokio::test]
async fn the_end_of_work_that_outlasted_its_verdict_has_a_row_of_its_own() {
    let mut fixture = deployed().await;
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(3)), "ResizeCluster"));
    fixture
        .patch(json!({"NumberOfNodes": 4, "OnDeadline": "Continue", "ServiceTimeout": 60}))
        .await;
    fixture.settle().await;
    let mut lines = details(&fixture, "depot", &Stacks::default()).await;
    says(&lines.pop().unwrap(), &["End of Update", "SUCCESS", "NumberOfNodes"]);
    says(&lines.pop().unwrap(), &["SUCCESS (Continuing)"]);
}

#[tokio::test]
async fn a_resource_is_an_orphan_only_if_its_stack_is_gone_or_at_rest_without_it() {
    let fixture = deployed().await;
    for (status, listed, said) in [
        (None, "depot", "stack of depot is gone"),
        (Some("UPDATE_COMPLETE"), "successor", "no longer lists depot"),
        (Some("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"), "successor", "Nothing is known to be wrong"),
        (Some("UPDATE_COMPLETE"), "depot", "Nothing is known to be wrong"),
        (Some("UPDATE_ROLLBACK_FAILED"), "depot", "is in UPDATE_ROLLBACK_FAILED"),
    ] {
        let listed = [("Subject".to_owned(), listed.to_owned())].into();
        let stack = Stack { status: status.map(str::to_owned), listed };
        let stacks = Stacks([(fixture.resource.stack_id.clone(), Ok(stack))].into());
        says(&details(&fixture, "depot", &stacks).await[1], &[said]);
    }
}

#[tokio::test]
async fn watching_ends_when_the_operation_does() {
    let fixture = deployed().await;
    let pause = json!({"PhysicalResourceId": "depot", "Action": "Pause"});
    let pause = event("Longhaul Action", "1", fixture.world.now(), &pause);
    fixture.world.engine.intake(pause).await.unwrap();
    let inventory = fixture.world.inventory();
    let watched = async {
        watch::until_idle(&inventory, vec![fixture.mark()]).await.unwrap();
        find::resource(&inventory, "depot").await.unwrap()
    };
    let (resource, settled) = tokio::join!(watched, fixture.world.settle());
    settled.unwrap();
    assert_eq!((resource.running.is_none(), resource.status.as_str()), (true, "paused"));
}

#[tokio::test]
async fn drift_shows_each_fields_wanted_and_actual_value_and_when_it_was_checked() {
    let fixture = deployed().await;
    let inventory = fixture.world.inventory();
    let report = async || drift::report(&inventory.resources().await.unwrap(), fixture.world.now());
    says(&report().await, &["0 of 1", "Never checked: 1"]);
    fixture.simulator.tamper("depot", &Tampering::Set("/NumberOfNodes".into(), 8.into()));
    fixture.world.run_for(Duration::from_hours(8)).await.unwrap();
    let report = report().await;
    let row = report.lines().find(|line| line.contains("NumberOfNodes")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>(), ["NumberOfNodes", "2", "8"]);
    assert!(report.ends_with("1 of 1 resource had drifted when last checked."));
    says(
        &details(&fixture, "depot", &Stacks::default()).await[1],
        &["drifted in NumberOfNodes (checked ", "h"],
    );
}

#[tokio::test]
async fn cancel_means_the_operation_that_was_shown_and_is_followed_to_its_receipt() {
    let fixture = resizing().await;
    let inventory = fixture.world.inventory();
    let (found, _) = find::owners(&inventory, "Subject").await.unwrap();
    assert!(commands::cancellation(&found.holdings, "Subject", Some("another")).is_err());
    let proposal = commands::cancellation(&found.holdings, "Subject", None).unwrap();
    says(&proposal.intent, &["Update of depot", "answered FAILED"]);
    assert!(matches!(proposal.command.1.instruction, Instruction::Cancel(_)));
    let send = async |mut envelope: Value| {
        envelope["time"] = json!(fixture.world.now());
        fixture.world.engine.intake(envelope).await.map_err(crate::failure::Failure::new)
    };
    let twice = [proposal.command.clone(), proposal.command];
    let receipts = sending::send_and_follow(&inventory, &twice, send).await.unwrap();
    assert_eq!(
        receipts.iter().map(|one| one.code).collect::<Vec<_>>(),
        [Code::Done, Code::Superseded]
    );
}

#[tokio::test]
async fn an_action_is_known_in_any_case_and_an_unknown_one_lists_the_types_own() {
    let resource = find::resource(&deployed().await.world.inventory(), "depot").await.unwrap();
    let named = |word| commands::action_named(word, &resource, &crate::offline_kinds().unwrap());
    assert_eq!(named("rotate-key").unwrap(), Action::RotateKey);
    says(&named("explode").unwrap_err().to_string(), &["has no action explode", "Pause, Resume"]);
}
