use serde_json::json;

use crate::{Folder, Run, cluster};

fn plan(old: &str, new: &str, flags: &[&str]) -> Run {
    Folder::new().with("old", old).with("new", new).run(&[&["plan", "old", "new"], flags].concat())
}

#[test]
fn a_plan_lists_the_calls_that_the_update_then_makes() {
    let (old, new) = (
        cluster(&[]),
        cluster(&["NumberOfNodes: 4", "Tags: {team: data}", "PubliclyAccessible: true"]),
    );
    let planned = plan(&old, &new, &["--json"]).exits(0).json();
    let planned: Vec<_> = planned["resources"][0]["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|call| &call["name"])
        .collect();
    let rehearsed = Folder::new()
        .with("old", &old)
        .with("new", &new)
        .run(&["rehearse", "old", "new", "--json"])
        .json();
    let timeline = rehearsed["steps"][1]["timeline"].as_array().unwrap();
    let made: Vec<_> = timeline.iter().filter_map(|line| line.get("call")).collect();
    assert_eq!((planned.len(), planned), (3, made));
    plan(&old, &new, &[]).shows(&[
        "Warehouse",
        "update",
        "disruptive",
        "NumberOfNodes",
        "2 -> 4",
        "1 to update",
    ]);
}

#[test]
fn a_replacement_is_refused_without_consent() {
    let (old, new) = (cluster(&["DBName: one"]), cluster(&["DBName: two"]));
    plan(&old, &new, &[]).exits(1).shows(&["refused", "DBName", "one -> two", "AllowReplacement"]);
    let consenting = cluster(&["DBName: two", "AllowReplacement: true"]);
    plan(&old, &consenting, &[]).exits(0).shows(&["replace", "DBName", "1 to replace"]);
}

#[test]
fn a_renamed_logical_id_is_refused_unless_it_is_moved_or_the_swap_is_meant() {
    let (old, renamed) =
        (cluster(&[]), |lines: &[&str]| cluster(lines).replace("  Warehouse:", "  Depot:"));
    plan(&old, &renamed(&[]), &[]).exits(1).shows(&["Depot", "refused", "MovedFrom: Warehouse"]);
    plan(&old, &renamed(&["AllowReplacement: true"]), &[])
        .exits(0)
        .shows(&["If Depot is this resource renamed", "1 to create, 1 to delete"]);
    plan(&old, &renamed(&["MovedFrom: Warehouse", "NumberOfNodes: 4"]), &[]).exits(0).shows(&[
        "Depot",
        "move",
        "2 -> 4",
        "Resize",
        "Plan: 1 to move.",
    ]);
    let replacing = renamed(&["MovedFrom: Warehouse", "DBName: two", "AllowReplacement: true"]);
    plan(&old, &replacing, &[]).exits(1).shows(&["move it first"]);
    plan(&old, &renamed(&["MovedFrom: Shed"]), &[]).exits(1).shows(&["no resource Shed"]);
    plan(&old, &cluster(&["MovedFrom: Shed"]), &[]).exits(1).shows(&["new to the stack"]);
}

#[test]
fn a_removed_property_is_shown_as_its_default_or_as_kept() {
    let old = cluster(&["Port: 5440", "PreferredMaintenanceWindow: tue:01:00-tue:01:30"]);
    plan(&old, &cluster(&[]), &[]).exits(0).shows(&["5440 -> 5439", "tue:01:30 -> (kept)"]);
}

#[test]
fn another_spelling_is_no_change() {
    let old = cluster(&["Tags: {a: b}"]);
    let new = cluster(&["tags: [{Key: a, Value: b}]"])
        .replace("NumberOfNodes: 2", "number_of_nodes: '2'");
    plan(&old, &new, &[]).exits(0).shows(&["Plan: 1 unchanged."]);
}

#[test]
fn a_changed_secret_is_listed_but_not_shown() {
    let with = |password: &str| cluster(&[&format!("MasterUserPassword: {password}")]);
    plan(&with("Hunter2Old"), &with("Hunter2New"), &[])
        .exits(0)
        .shows(&["MasterUserPassword", "**** -> ****"])
        .hides("Hunter2");
    plan(&with("Hunter2Old"), &cluster(&[]), &[])
        .shows(&["ManageMasterPassword", "**** -> (unset)"])
        .hides("Hunter2");
}

#[test]
fn a_changed_import_counts_as_a_change_and_the_same_import_does_not() {
    let with = |name: &str| cluster(&[&format!("NodeType: !ImportValue {name}")]);
    let fields = |old, new| {
        plan(&with(old), &with(new), &["--json"]).exits(0).json()["resources"][0]["fields"].take()
    };
    assert_eq!(fields("small", "small"), json!([]));
    assert_eq!(fields("small", "large")[0]["new"], "(known at deployment)");
}

#[test]
fn a_replacement_changes_what_is_taken_from_it_as_it_does_in_a_rehearsal() {
    let stack = |user: &str, consent: bool| {
        let spark = format!(
            "Resources:
  Spark:
    Type: Custom::DataprocCluster
    Properties:
      ServiceToken: token
      Region: europe-west4
      AllowReplacement: {consent}
      ClusterConfig: {{GceClusterConfig: {{Metadata: {{host: !Sub '${{Warehouse.Endpoint}}/x'}}}}}}
"
        );
        cluster(&[&format!("MasterUsername: {user}"), "AllowReplacement: true"])
            .replace("Resources:\n", &spark)
    };
    let folder = Folder::new().with("old", stack("one", false)).with("new", stack("two", false));
    folder.run(&["rehearse", "old", "new"]).exits(1).complains("Spark: ClusterConfig");
    folder.run(&["plan", "old", "new"]).exits(1).shows(&[
        "Spark (Custom::DataprocCluster): refused",
        "Metadata.host",
        "AllowReplacement",
        "1 to replace, 1 refused",
    ]);
    plan(&stack("one", true), &stack("two", true), &[]).exits(0).shows(&["2 to replace"]);
}

#[test]
fn a_change_behind_a_parameter_without_a_value_is_not_missed() {
    let staged = |mapping: &str, line: &str| {
        format!(
            "Parameters: {{Stage: {{Type: String}}}}
Conditions: {{IsProd: !Equals [!Ref Stage, prod]}}
Mappings: {{Stages: {{prod: {mapping}}}}}
{}",
            cluster(&[line])
        )
    };
    let chosen = |name: &str| staged("{}", &format!("DBName: !If [IsProd, {name}, dev]"));
    plan(&chosen("one"), &chosen("one"), &[]).exits(0).shows(&["1 unchanged"]);
    plan(&chosen("one"), &chosen("two"), &[]).exits(1).shows(&["DBName", "AllowReplacement"]);
    plan(&chosen("one"), &chosen("two"), &["-p", "Stage=test"]).exits(0).shows(&["1 unchanged"]);

    let mapped = |mapping| staged(mapping, "DBName: !FindInMap [Stages, !Ref Stage, Name]");
    let old = mapped("{Name: one, Other: a}");
    plan(&old, &mapped("{Name: one, Other: b}"), &[]).exits(0).shows(&["1 unchanged"]);
    plan(&old, &mapped("{Name: two, Other: a}"), &[]).exits(1).shows(&["refused", "DBName"]);

    plan(&old, &format!("{old}    Condition: IsProd\n"), &[]).shows(&["Its Condition changes"]);
    let maybe_kept = format!("{old}    DeletionPolicy: !If [IsProd, Delete, Retain]\n");
    plan(&maybe_kept, "Resources: {A: {Type: T}}", &[]).shows(&["1 to delete"]);
}

#[test]
fn a_removed_property_is_listed_even_if_it_keeps_its_value() {
    plan(&cluster(&["DBName: one", "OnDelete: Retain"]), &cluster(&[]), &[]).exits(0).shows(&[
        "no call",
        "DBName",
        "one -> (kept)",
        "OnDelete",
        "Retain -> (unset)",
    ]);
}

#[test]
fn a_retained_predecessor_and_another_service_token_are_warned_of() {
    let old = cluster(&["DBName: one"]);
    let new = cluster(&["DBName: two", "AllowReplacement: true"]);
    plan(&old, &format!("{new}    UpdateReplacePolicy: Retain\n"), &[])
        .shows(&["keeps the old one"]);
    plan(&old, &old.replace(": token", ": other"), &[]).exits(1).shows(&["ServiceToken to change"]);
    plan(&old, &old.replace(": token", ": !ImportValue token"), &[])
        .exits(0)
        .shows(&["unless the new ServiceToken"]);
}
