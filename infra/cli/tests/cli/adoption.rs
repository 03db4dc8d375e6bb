//! Rehearsing the adoption of what the simulator has never heard of.

use serde_json::{Value, json};

use crate::{Folder, cluster};

const ADOPTED: [&str; 2] = ["ClusterIdentifier: old", "Adopt: true"];

fn calls(step: &Value) -> Vec<&str> {
    let lines = step["timeline"].as_array().unwrap().iter();
    lines.filter_map(|line| line["api"].as_array()).flatten().filter_map(Value::as_str).collect()
}

#[test]
fn a_resource_is_there_to_be_adopted_even_if_it_could_not_be_created_so() {
    for setting in ["Encrypted: true", "Encrypted: false", "ManageMasterPassword: false"] {
        let folder = Folder::new().with("t.yaml", cluster(&[ADOPTED[0], ADOPTED[1], setting]));
        let run = folder.run(&["rehearse", "--json", "t.yaml", "--fault", "reject:CreateCluster"]);
        let report = run.exits(0).complains("was not used up").json();
        assert_eq!(calls(&report["steps"][0]), ["CreateTags"]);
        assert_eq!(calls(&report["steps"][1]), ["DeleteTags"]);
    }
}

#[test]
fn an_event_can_adopt_too() {
    let properties = json!({
        "Adopt": true,
        "ClusterIdentifier": "old",
        "NodeType": "ra3.xlplus",
        "NumberOfNodes": 2,
        "MasterUsername": "steward",
    });
    let detail = json!({ "Key": "a", "Type": "Custom::RedshiftCluster", "Properties": properties });
    let event = json!({ "detail-type": "Longhaul Apply", "detail": detail }).to_string();
    let run = Folder::new().with("e.json", event).run(&["rehearse", "--json", "e.json"]);
    assert_eq!(calls(&run.exits(0).json()["steps"][0]), ["CreateTags"]);
}

#[test]
fn what_an_earlier_step_deleted_is_not_there_to_be_adopted() {
    let folder = Folder::new()
        .with("made.yaml", cluster(&[ADOPTED[0]]))
        .with("gone.yaml", "Resources: {Topic: {Type: 'AWS::SNS::Topic'}}")
        .with("again.yaml", cluster(&ADOPTED));
    folder
        .run(&["rehearse", "made.yaml", "gone.yaml", "again.yaml"])
        .exits(1)
        .complains("does not exist, so it cannot be adopted");
}

#[test]
fn a_rehearsal_ends_with_what_the_deployment_must_allow() {
    let folder = Folder::new()
        .with("plain.yaml", cluster(&[]))
        .with("adopted.yaml", cluster(&ADOPTED))
        .with("restored.yaml", cluster(&["SnapshotIdentifier: nightly"]));
    let needs =
        |file| folder.run(&["rehearse", "--json", file]).exits(0).json()["must_allow"].take();
    assert_eq!(needs("plain.yaml"), json!({}));
    assert_eq!(needs("adopted.yaml"), json!({ "AdoptableIds": ["old"] }));
    let snapshot = "arn:PARTITION:redshift:REGION:ACCOUNT:snapshot:*/nightly";
    assert_eq!(needs("restored.yaml"), json!({ "SnapshotArns": [snapshot] }));
    folder.run(&["rehearse", "adopted.yaml"]).exits(0).shows(&[
        "must allow",
        "AdoptableIds",
        "old",
    ]);
}
