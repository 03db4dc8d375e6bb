//! A deployment that allows only what its parameters name.

use std::time::Duration;

use longhaul_embedded::{Fixture, StackResource};
use longhaul_engine::{Action, Allowance, Allowances};
use longhaul_protocol::cloudformation::{DeployedResource, RequestType};
use longhaul_sim::Tampering;
use serde_json::{Value, json};

use crate::support::*;

const TYPE: &str = "Custom::RedshiftCluster";
const ROLE: &str = "arn:aws:iam::123456789012:role/loader";
const SNAPSHOT: &str = "arn:aws:redshift:us-east-1:123456789012:snapshot:payroll/nightly";

fn allow_only(fixture: &mut Fixture, lists: &[(Allowance, &str)]) {
    let home = "arn:aws:sqs:us-east-1:123456789012:events".to_owned();
    let mut allowances = Allowances { home, ..Allowances::default() };
    lists.iter().for_each(|(parameter, list)| allowances.set(*parameter, list));
    fixture.world.engine.settings_mut().allowances = allowances;
    fixture.simulator.take_calls();
}

#[track_caller]
fn assert_no_call(fixture: &Fixture) {
    assert_eq!(fixture.simulator.take_calls().len(), 0);
}

async fn apply(fixture: &mut Fixture, patch: Value) -> Value {
    let detail = json!({ "Key": "mine", "Type": TYPE, "Properties": warehouse(patch) });
    fixture.event("Longhaul Apply", &detail).await.remove(0).detail
}

/// A cluster named `payroll` that has no owner. The fixture then speaks for another stack.
async fn stranger(patch: Value) -> Fixture {
    let named = longhaul_embedded::merged(&patch, &json!({ "ClusterIdentifier": "payroll" }));
    let mut fixture = running(named).await;
    assert!(fixture.simulator.tamper("payroll", &Tampering::SetMark(None)));
    fixture.resource = StackResource::new("other", "Subject", TYPE);
    wait(&mut fixture, 1).await;
    fixture
}

#[tokio::test]
async fn each_use_is_refused_with_no_call_until_its_parameter_lists_it() {
    let key = "arn:aws:kms:us-east-1:123456789012:key/own-key";
    let secret = "arn:aws:secretsmanager:us-east-1:123456789012:secret:login-AbC123";
    let by_name =
        json!({ "SnapshotIdentifier": "nightly", "SnapshotClusterIdentifier": "payroll" });
    for (patch, parameter, pattern) in [
        (json!({ "SnapshotArn": SNAPSHOT }), Allowance::SnapshotArns, SNAPSHOT),
        (by_name, Allowance::SnapshotArns, SNAPSHOT),
        (
            json!({ "SnapshotIdentifier": "nightly" }),
            Allowance::SnapshotArns,
            "*:snapshot:*/night*",
        ),
        (json!({ "KmsKeyId": "own-key" }), Allowance::KmsKeyArns, key),
        (json!({ "MasterPasswordSecretKmsKeyId": key }), Allowance::KmsKeyArns, key),
        (json!({ "IamRoles": [ROLE] }), Allowance::RedshiftRoleArns, ROLE),
        (
            json!({ "MasterUserPassword": "{{resolve:secretsmanager:login}}" }),
            Allowance::SecretArns,
            secret,
        ),
    ] {
        let mut fixture = empty().await;
        fixture.world.secrets.put("login", PASSWORD);
        let senders = (Allowance::EventSenders, "*");
        allow_only(&mut fixture, &[senders, (parameter, "arn:aws:other")]);
        failed_with(fixture.create(warehouse(patch.clone())).await, parameter.name());
        succeeded(fixture.roll_back_success().await);
        assert_eq!(apply(&mut fixture, patch.clone()).await["Code"], "NotAllowed", "{patch}");
        assert_no_call(&fixture);

        allow_only(&mut fixture, &[senders, (parameter, pattern)]);
        succeeded(fixture.create(warehouse(patch)).await);
    }
}

#[tokio::test]
async fn a_snapshot_of_an_unnamed_cluster_or_of_another_account_is_not_the_listed_one() {
    let mut fixture = empty().await;
    allow_only(&mut fixture, &[(Allowance::SnapshotArns, SNAPSHOT)]);
    for patch in [
        json!({ "SnapshotIdentifier": "nightly" }),
        json!({ "SnapshotIdentifier": "nightly", "SnapshotClusterIdentifier": "payroll", "OwnerAccount": "111122223333" }),
    ] {
        failed_with(fixture.create(warehouse(patch)).await, "SnapshotArns");
    }
    assert_no_call(&fixture);
}

#[tokio::test]
async fn an_adoption_needs_its_id_listed_once_and_not_the_roles_that_the_cluster_has() {
    let adopting = json!({ "ClusterIdentifier": "payroll", "Adopt": true, "IamRoles": [ROLE] });
    let mut fixture = stranger(json!({ "IamRoles": [ROLE] })).await;
    allow_only(&mut fixture, &[(Allowance::EventSenders, "*"), (Allowance::AdoptableIds, "pay")]);
    failed_with(fixture.create(warehouse(adopting.clone())).await, "AdoptableIds");
    assert_eq!(apply(&mut fixture, adopting.clone()).await["Code"], "NotAllowed");
    assert_no_call(&fixture);

    allow_only(&mut fixture, &[(Allowance::AdoptableIds, "pay*")]);
    succeeded(fixture.create(warehouse(adopting)).await);
    allow_only(&mut fixture, &[]);
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    succeeded(fixture.delete().await);
}

#[tokio::test]
async fn a_successor_may_not_adopt_or_restore_by_what_its_predecessor_was_allowed() {
    let mut fixture = stranger(json!({})).await;
    let restored =
        json!({ "ClusterIdentifier": "mine", "SnapshotArn": SNAPSHOT, "AllowReplacement": true });
    succeeded(fixture.create(warehouse(restored)).await);
    allow_only(&mut fixture, &[]);
    failed_with(fixture.patch(json!({ "ClusterIdentifier": "copy" })).await, "SnapshotArns");
    let adopting = json!({ "ClusterIdentifier": "payroll", "Adopt": true, "SnapshotArn": null });
    failed_with(fixture.patch(adopting).await, "AdoptableIds");
    assert_no_call(&fixture);
    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
}

#[tokio::test]
async fn an_apply_does_not_restore_a_deleted_cluster_again_once_the_list_is_closed() {
    let mut fixture = empty().await;
    let restored = json!({ "ClusterIdentifier": "mine", "SnapshotArn": SNAPSHOT });
    assert_eq!(apply(&mut fixture, restored.clone()).await["Code"], "Done");
    allow_only(&mut fixture, &[(Allowance::EventSenders, "*")]);
    assert_eq!(apply(&mut fixture, restored.clone()).await["Code"], "Done");
    assert!(fixture.simulator.tamper("mine", &Tampering::Delete));
    assert_eq!(apply(&mut fixture, restored).await["Code"], "NotAllowed");
    assert_eq!(fixture.change_names(), NO_CALLS);
}

#[tokio::test]
async fn a_move_keeps_what_the_cluster_has_and_gains_nothing() {
    let mut fixture = running(json!({ "IamRoles": [ROLE] })).await;
    allow_only(&mut fixture, &[]);
    let old = DeployedResource { resource_type: TYPE.into(), physical_id: fixture.id.clone() };
    fixture.resource.logical_id = "Renamed".into();
    let (stacks, stack_id) = (&fixture.world.stacks, &fixture.resource.stack_id);
    stacks.enter(stack_id, fixture.world.now(), "UPDATE_IN_PROGRESS");
    stacks.edit(stack_id, |_, layout| {
        layout.deployed.insert("Subject".into(), old);
        layout.declared.insert("Renamed".into(), Some("Subject".into()));
    });
    let moved = |roles| warehouse(json!({ "MovedFrom": "Subject", "IamRoles": roles }));
    let more = json!([ROLE, format!("{ROLE}-admin")]);
    failed_with(fixture.create(moved(more)).await, "loader-admin is not allowed");
    assert_no_call(&fixture);
    succeeded(fixture.create(moved(json!([ROLE]))).await);
}

#[tokio::test]
async fn a_rollback_may_use_what_the_cluster_had_and_nothing_else() {
    let mut fixture = running(json!({ "IamRoles": [ROLE] })).await;
    allow_only(&mut fixture, &[]);
    succeeded(fixture.patch(json!({ "IamRoles": null })).await);
    succeeded(fixture.roll_back_success().await);
    assert_eq!(fixture.change_names(), ["ModifyClusterIamRoles"; 2]);

    succeeded(fixture.patch(json!({ "NumberOfNodes": 4 })).await);
    let undone = fixture.properties.clone();
    fixture.properties = warehouse(json!({ "IamRoles": [format!("{ROLE}-admin")] }));
    failed_with(fixture.roll_back(undone).await, "RedshiftRoleArns");
}

#[tokio::test]
async fn a_refused_request_neither_protects_nor_supersedes_and_is_rolled_back() {
    let mut fixture = running(json!({})).await;
    allow_only(&mut fixture, &[]);
    let (id, old) = (fixture.id.clone(), fixture.properties.clone());
    let grown = warehouse(json!({ "NumberOfNodes": 4 }));
    let earlier = fixture.request(RequestType::Update, Some(&id), &grown, Some(&old));
    fixture.world.run_for(Duration::from_secs(5)).await.unwrap();
    let refused = warehouse(json!({ "IamRoles": [ROLE], "DeletionProtection": true }));
    failed_with(fixture.update(refused.clone()).await, "RedshiftRoleArns");
    succeeded(fixture.world.request(earlier).await.unwrap());

    fixture.properties = grown;
    failed_with(fixture.update(refused.clone()).await, "RedshiftRoleArns");
    succeeded(fixture.roll_back(refused.clone()).await);
    failed_with(fixture.update(refused).await, "RedshiftRoleArns");
    succeeded(fixture.delete().await);
    assert_eq!(fixture.change_names(), ["ResizeCluster", "DeleteCluster"]);
}

#[tokio::test]
async fn with_no_senders_every_event_is_refused() {
    let mut fixture = running(json!({})).await;
    allow_only(&mut fixture, &[]);
    for outcome in
        [fixture.act(Action::Snapshot).await.detail, apply(&mut fixture, json!({})).await]
    {
        assert_eq!(outcome["Code"], "NotAllowed");
        assert!(outcome["Reason"].to_string().contains("EventSenders"), "{outcome}");
    }
    assert_no_call(&fixture);
}

#[tokio::test]
async fn outside_an_emulator_a_request_needs_a_stack() {
    let mut fixture = empty().await;
    fixture.world.engine.settings_mut().response_hosts.allow_loopback = false;
    failed_with(fixture.create(warehouse(json!({}))).await, "no stack with that id");
    assert_no_call(&fixture);
}

#[tokio::test]
async fn requests_for_an_idle_stack_do_nothing_and_crowd_out_no_later_one() {
    let mut fixture = running(json!({})).await;
    let (id, old) = (fixture.id.clone(), fixture.properties.clone());
    let stack_id = fixture.resource.stack_id.clone();
    fixture.world.stacks.enter(&stack_id, fixture.world.now(), "CREATE_COMPLETE");
    allow_only(&mut fixture, &[]);
    for _ in 0..8 {
        let unsent = fixture.request(RequestType::Delete, Some(&id), &old, None);
        fixture.world.engine.intake(unsent).await.unwrap();
    }
    fixture.world.run_for(Duration::from_secs(10)).await.unwrap();
    assert_no_call(&fixture);

    // The first read is stale, so this one has to wait in the inbox too.
    let grown = warehouse(json!({ "NumberOfNodes": 4 }));
    let update = fixture.request(RequestType::Update, Some(&id), &grown, Some(&old));
    fixture.world.engine.intake(update.clone()).await.unwrap();
    fixture.world.stacks.enter(&stack_id, fixture.world.now(), "UPDATE_IN_PROGRESS");
    succeeded(fixture.world.request(update).await.unwrap());
    fixture.settle().await;
    assert_eq!(fixture.change_names(), ["ResizeCluster"]);
}
