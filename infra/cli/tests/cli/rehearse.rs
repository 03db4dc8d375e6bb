use longhaul_sim::{Pace, Server, Simulator};

use crate::{Folder, Run, cluster, repository};

fn rehearse(templates: &[&str], flags: &[&str]) -> Run {
    let names = &["first", "second"][..templates.len()];
    let folder = names
        .iter()
        .zip(templates)
        .fold(Folder::new(), |folder, (name, text)| folder.with(name, text));
    folder.run(&[&["rehearse"], names, flags].concat())
}

#[test]
fn the_example_warehouse_is_created_resized_and_deleted_in_one_screen() {
    let files = ["warehouse", "warehouse-resized"]
        .map(|name| repository(&format!("infra/examples/{name}.yaml")));
    let run = Folder::new()
        .run(&["rehearse", files[0].to_str().unwrap(), files[1].to_str().unwrap()])
        .exits(0);
    let run = run.shows(&[
        "called CreateCluster",
        " times in ",
        "CREATE_COMPLETE",
        ".redshift.amazonaws.com",
        "called ResizeCluster for NumberOfNodes",
        "UPDATE_COMPLETE",
        "called DeleteCluster",
        "DELETE_COMPLETE",
        "The rehearsal succeeded",
    ]);
    assert!(run.out.lines().count() < 70, "{}", run.out);
}

#[test]
fn a_rejected_call_rolls_the_update_back_and_the_stack_is_still_deleted() {
    let grown = cluster(&["NumberOfNodes: 4", "Tags: {size: large}"]);
    rehearse(&[&cluster(&[]), &grown], &["--fault", "reject:ResizeCluster"])
        .exits(1)
        .shows(&[
            "ResizeCluster",
            "which failed",
            "UPDATE_FAILED",
            "UPDATE_ROLLBACK_COMPLETE",
            "DELETE_COMPLETE",
        ])
        .complains("error: Warehouse: ");
}

#[test]
fn with_rollback_disabled_the_next_template_is_deployed_on_top_of_the_failure() {
    let flags = ["--disable-rollback", "--fault", "reject:CreateCluster"];
    rehearse(&[&cluster(&[]), &cluster(&[])], &flags)
        .exits(1)
        .shows(&["CREATE_FAILED", "UPDATE_COMPLETE", "called DeleteCluster"])
        .hides("ROLLBACK");
}

#[test]
fn a_clean_up_that_was_given_up_fails_the_rehearsal_until_a_retry_succeeds() {
    let apply = |name: &str| {
        let properties = serde_json::json!({
            "ClusterIdentifier": name, "NodeType": "ra3.large", "NumberOfNodes": 2,
            "MasterUsername": "keeper", "AllowReplacement": true,
        });
        let detail = serde_json::json!({
            "Key": "depot", "Type": "Custom::RedshiftCluster", "Properties": properties,
        });
        serde_json::json!({"detail-type": "Longhaul Apply", "detail": detail})
    };
    let events = serde_json::json!([apply("north"), apply("south")]).to_string();
    let refusal = ["--fault", "deny:DeleteCluster"];
    rehearse(&[&events], &refusal).exits(1).complains("north is left running");

    let pause = r#"{"detail-type": "Longhaul Action", "detail": {"PhysicalResourceId": "south", "Action": "Pause"}}"#;
    rehearse(&[&events, pause], &[refusal, ["--fault", "takes=2h:CreateClusterSnapshot"]].concat())
        .exits(0);
}

#[test]
fn a_create_that_outlasts_its_deadline_is_still_cleaned_up() {
    let run = rehearse(&[&cluster(&["ServiceTimeout: 60"])], &[]).exits(1);
    run.shows(&["CREATE_FAILED", "ROLLBACK_IN_PROGRESS", "called DeleteCluster"]);
}

#[test]
fn retries_are_folded_and_a_fault_that_never_struck_is_pointed_out() {
    let faults = ["--fault", "throttle:CreateCluster:5", "--fault", "reject:Resise", "--json"];
    let run = rehearse(&[&cluster(&[])], &faults)
        .exits(0)
        .complains("the fault on Resise was not used up");
    let report = run.json();
    let calls = report["steps"][0]["timeline"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|line| line["event"] == "called");
    assert_eq!(calls.map(|line| line["times"].as_u64().unwrap()).collect::<Vec<_>>(), [5, 1]);
}

#[test]
fn invalid_properties_are_pointed_at_and_then_refused_without_a_call() {
    let run = rehearse(&[&cluster(&["Port: soon"])], &[])
        .exits(1)
        .complains("first:8:7: error: Warehouse.Port");
    run.shows(&["CREATE_FAILED", "ROLLBACK_COMPLETE"]).hides("called");
}

#[test]
fn a_parameter_without_a_value_stops_the_rehearsal_before_it_starts() {
    let template = format!(
        "Parameters: {{Nodes: {{Type: Number}}}}\n{}",
        cluster(&["NumberOfNodes: !Ref Nodes"])
    );
    rehearse(&[&template], &[]).exits(1).complains("--parameter Nodes=VALUE").hides("CREATE");
    rehearse(&[&template], &["--parameter", "Nodes=3"]).exits(0);
}

#[test]
fn other_resources_and_imports_get_placeholders_that_the_cloud_accepts() {
    let template = cluster(&[
        "NodeType: !ImportValue size",
        "ClusterIdentifier: !Sub depot-${Ids.Outputs.Unique}",
        "MasterUserPassword: !Sub '{{resolve:secretsmanager:${Login}:SecretString:password}}'",
        "KmsKeyId: !Ref Key",
        "Port: !GetAtt Ids.Outputs.Port",
        "IamRoles: [!GetAtt Role.Arn, !ImportValue role]",
        "VpcSecurityGroupIds: [!Ref Group]",
    ]) + "  Ids: {Type: 'AWS::CloudFormation::Stack'}
  Login: {Type: 'AWS::SecretsManager::Secret'}
  Key: {Type: 'AWS::KMS::Key'}
  Role: {Type: 'AWS::IAM::Role'}
  Group: {Type: 'AWS::EC2::SecurityGroup'}";
    rehearse(&[&template], &[])
        .exits(0)
        .shows(&["AWS::IAM::Role (placeholder)", "called CreateCluster"]);
}

#[test]
fn no_secret_or_control_character_is_ever_shown() {
    let template = format!(
        "Parameters: {{Name: {{Type: String, NoEcho: true}}}}\n{}Outputs:
  Encoded: {{Value: {{'Fn::Base64': !Ref Name}}}}
  Host: {{Value: !GetAtt Warehouse.Endpoint.Address}}
  Password: {{Value: 'it is Hunter2Hunter2'}}
  \"Fn::ForEach::\\a\": {{Value: a}}
  Bell: {{Value: \"\\a\\e[2Jcleared\"}}",
        cluster(&["ClusterIdentifier: !Ref Name", "MasterUserPassword: Hunter2Hunter2"])
    );
    for format in [&[][..], &["--json"]] {
        let run =
            rehearse(&[&template], &[&["--parameter", "Name=hush-hush"], format].concat()).exits(0);
        let hidden = ["Hunter2", "hush-hush", "aHVzaC1odXNo", "\u{1b}", "\u{7}"];
        hidden.into_iter().fold(run.shows(&["it is ****"]), Run::hides);
    }
}

#[test]
fn an_event_can_act_on_the_resource_of_a_stack_given_before_it() {
    let pause = r#"{"detail-type": "Longhaul Action", "detail": {"PhysicalResourceId": "depot", "Action": "Pause"}}"#;
    rehearse(&[&cluster(&["ClusterIdentifier: depot"]), pause], &[]).exits(0).shows(&[
        "CREATE_COMPLETE",
        "called PauseCluster",
        "DELETE_COMPLETE",
    ]);
    rehearse(&[pause], &[]).exits(1).shows(&["FAILED"]);
}

#[test]
fn sample_requests_from_cloudformation_are_delivered_in_order() {
    let files = ["create", "update", "delete"]
        .map(|verb| repository(&format!("events/intake/redshift-{verb}.json")));
    let [create, update, delete] = files.each_ref().map(|file| file.to_str().unwrap());
    Folder::new().run(&["rehearse", create, update, delete]).exits(0).shows(&[
        "CreateCluster",
        "received Update",
        "DeleteCluster",
    ]);
}

#[test]
fn a_template_with_nothing_of_longhauls_says_so() {
    rehearse(&["Resources: {A: {Type: 'AWS::Redshift::Cluster'}}"], &[])
        .shows(&["nothing is tested"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn with_a_cloud_url_the_calls_go_there() {
    let simulator = Simulator::new(jiff::Timestamp::now, Pace { scale: 0.0, spread: 0.0 });
    let server = Server::start(simulator.clone()).await.unwrap();
    rehearse(&[&cluster(&[])], &["--cloud-url", &server.url()]).exits(0);
    let changes = simulator.take_calls().into_iter().filter(|call| call.changing);
    assert_eq!(
        changes.map(|call| call.operation).collect::<Vec<_>>(),
        ["CreateCluster", "DeleteCluster"]
    );
}
