use std::process::Stdio;

use crate::{Folder, Run, cluster};

fn validate(text: &str) -> Run {
    Folder::new().with("t.yaml", text).run(&["validate", "t.yaml"])
}

#[test]
fn every_error_is_shown_at_its_line_without_the_value() {
    let template = cluster(&[
        "MasterUserPasword: Hunter2Hunter2",
        "number_of_nodes_: many",
        "NumberOfNodes: 2",
        "Port: 1",
    ]) + "    DeletionPolicy: Snapshot\nOutputs:\n  Host:\n    Value: !GetAtt Warehouse.Endpoint.Adress\n";
    let run = validate(&template).exits(1).hides("Hunter2");
    let expected = [
        "t.yaml:8:7: error: Warehouse.MasterUserPasword: is not a property here; did you mean MasterUserPassword?",
        "    8 |       MasterUserPasword: ...\n      |       ^^^^^^^^^^^^^^^^^\n",
        "t.yaml:11:7: error: Warehouse.Port: must be at least",
        "t.yaml:13:5: error: DeletionPolicy: Snapshot is not allowed on a custom resource",
        "final snapshot of a Redshift cluster by default",
        "t.yaml:16:",
        "did you mean Endpoint.Address?",
    ];
    let run = expected.into_iter().fold(run, Run::complains);
    assert_eq!(run.out, "");
}

#[test]
fn errors_can_be_had_as_json() {
    let folder = Folder::new().with("t.yaml", cluster(&["Tags:", "  - {Key: a, Value: [b]}"]));
    let report = folder.run(&["validate", "--json", "t.yaml", "missing.yaml"]).exits(1).json();
    assert_eq!(report["valid"], false);
    assert_eq!(report["errors"][0]["line"], 9);
    assert_eq!(report["errors"][1]["file"], "missing.yaml");
}

#[test]
fn placeholders_cause_no_errors_but_hide_no_misspelt_name() {
    let template = |last: &str| {
        let properties = [
            "NodeType: !Ref Size",
            "NumberOfNodes: !ImportValue nodes",
            "ClusterType: !Ref Size",
            "Encrypted: '{{resolve:ssm:/encrypted}}'",
            "KmsKeyId: !ImportValue key",
            "IamRoles: !Split [',', !ImportValue roles]",
            "MasterUserPassword: !Ref Size",
            "PreferredMaintenanceWindow: !Ref Size",
            last,
        ];
        format!("Parameters: {{Size: {{Type: String}}}}\n{}", cluster(&properties))
    };
    validate(&template("VpcSecurityGroupIds: !ImportValue groups")).exits(0);
    validate(&template("VpcSecurityGroupId: !ImportValue groups"))
        .exits(1)
        .complains("found 1 error");
    validate(&template("IamRole: [a]")).exits(1).complains("did you mean IamRoles?");
}

#[test]
fn a_rule_between_properties_is_an_error_only_if_no_real_value_could_keep_it() {
    let default_role = "DefaultIamRoleArn: !ImportValue role";
    validate(&cluster(&[default_role, "IamRoles: ['arn:aws:iam::123456789012:role/a']"])).exits(0);
    validate(&cluster(&[default_role])).exits(1).complains("must be one of IamRoles");
}

#[test]
fn a_slip_in_a_type_is_an_error_and_another_providers_type_is_not() {
    let typed = |name: &str| cluster(&[]).replace("Custom::RedshiftCluster", name);
    validate(&typed("Custom::RedshiftClustr"))
        .exits(1)
        .complains("did you mean Custom::RedshiftCluster?");
    validate(&typed("Custom::Certificate")).exits(0).shows(&["0 Longhaul resources"]);
    validate(&typed("Custom::Redshift").replace(": token", ": !ImportValue longhaul-ServiceToken"))
        .exits(1)
        .complains("did you mean Custom::RedshiftCluster?");
}

#[test]
fn an_event_is_checked_like_a_template_and_may_hold_no_literal_secret() {
    let event = r#"{"detail-type": "Longhaul Apply", "detail": {
  "Key": "a", "Type": "Custom::RedshiftCluster",
  "Properties": {"NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward",
    "MasterUserPassword": "Hunter2Hunter2"}}}"#;
    validate(event)
        .exits(1)
        .complains("t.yaml:4:5: error: a.MasterUserPassword: must be a")
        .hides("Hunter2");
    validate(r#"{"detail-type": "Longhaul Action", "detail": {"Key": "a", "Action": "Nap"}}"#)
        .exits(1)
        .complains("Action: must be one of Pause");
}

#[test]
fn the_event_that_a_schedule_sends_is_checked() {
    let schedule = "Resources:
  Nightly:
    Type: AWS::Scheduler::Schedule
    Properties:
      Target:
        EventBridgeParameters: {DetailType: Longhaul Action}
        Input: '{\"Key\": \"a\", \"Action\": \"Nap\"}'";
    validate(schedule).exits(1).complains("t.yaml:7:9: error: Action: must be one of");
    validate(&schedule.replace("Nap", "Pause")).exits(0);
    validate(&schedule.replace("Nap\"", "Pause\",")).exits(1).complains("the JSON is not valid");
}

#[test]
fn a_file_past_a_limit_or_of_another_sort_is_refused_by_name() {
    validate(&" ".repeat(2 << 20))
        .exits(1)
        .complains("t.yaml:1:1: error: the file passes the limit of 1 MiB");
    validate(&format!("[{}]", "{detail: {}},".repeat(1001)))
        .exits(1)
        .complains("the limit of 1000 events");
    validate("name: build").exits(1).complains("neither a template");
    Folder::new().with("t", [0xe9, b':']).run(&["validate", "t"]).exits(1).complains("not UTF-8");
}

#[test]
fn a_mistake_on_the_command_line_exits_with_2_and_repeats_no_value() {
    let folder = Folder::new().with("t.yaml", cluster(&[]));
    folder.run(&["validate"]).exits(2);
    folder.run(&["validate", "t.yaml", "--parameter", "Hunter2"]).exits(2).hides("Hunter2");
    folder
        .run(&["validate", "t.yaml", "-p", "Size=2", "Password=Hunter2"])
        .exits(2)
        .hides("Hunter2");
    folder
        .run(&["validate", "t.yaml", "--parameter", "Size=2"])
        .exits(1)
        .complains("Size is not a parameter");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let output = folder
        .command(&["schema", "redshift"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_last_of_a_repeated_key_counts_and_is_warned_of() {
    validate(&cluster(&["Port: 1", "Port: 5440"]))
        .exits(0)
        .complains("t.yaml:9:7: warning: this key replaces the one on line 8");
    validate(&cluster(&["Port: 5440", "Port: 1"])).exits(1).complains("Port: must be at least");
}

#[test]
fn a_refused_name_is_reported_though_its_reason_names_a_placeholders_property() {
    let template = "Resources:
  Spark:
    Type: Custom::DataprocCluster
    Properties:
      ServiceToken: token
      ClusterConfig: {Bucket: a, StagingBucket: !ImportValue bucket}";
    validate(template).exits(1).complains("ClusterConfig.Bucket: is an output");
}
