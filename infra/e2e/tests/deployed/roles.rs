//! The roles, where ministack cannot enforce them: on Redshift, and on keys that it lacks.

use std::collections::BTreeSet;
use std::fs;

use longhaul_e2e::{FUNCTIONS, Result, root};
use serde_json::{Value, json};

use crate::support::load;
use crate::template::{MAIN, PERMISSIONS, members};

#[test]
fn each_power_belongs_only_to_the_functions_that_need_it() -> Result {
    let holders = |text: &str| -> Result<Vec<&str>> {
        let mut holders = Vec::new();
        for function in FUNCTIONS {
            if statements(function)?.iter().any(|one| one.to_string().contains(text)) {
                holders.push(function);
            }
        }
        Ok(holders)
    };
    for (power, expected) in [
        (r#"purpose":"response-url""#, &FUNCTIONS[..]),
        (r#"purpose":"properties""#, &["create", "update"]),
        (r#"{"Ref":"SecretArns"}"#, &["create", "update"]),
        ("iam:PassRole", &["create", "update"]),
        (r#""Action":"kms:GenerateDataKey""#, &["intake"]),
        (r#""redshift:CreateCluster""#, &["create"]),
        ("redshift:ModifyCluster", &["update"]),
        ("redshift:DeleteCluster", &["delete"]),
        ("redshift:", &["create", "update", "delete", "poll"]),
        ("dynamodb:Scan", &["sweep"]),
        (r#"{"Ref":"SnapshotArns"}"#, &["create"]),
        (r#"{"Ref":"AdoptableIds"}"#, &["update"]),
        ("EventQueueArn", &["intake"]),
    ] {
        assert_eq!(holders(power)?, expected, "{power}");
    }
    Ok(())
}

#[test]
fn with_no_parameters_no_role_restores_a_snapshot_or_marks_a_strangers_cluster() -> Result {
    for statement in [written("create")?, written("update")?].concat() {
        let (actions, text) = (statement["Action"].to_string(), statement.to_string());
        assert!(!(actions.contains("Restore") && text.contains(":snapshot:")), "{text}");
        if actions.contains("redshift:CreateTags") && !actions.contains("redshift:CreateCluster\"")
        {
            assert_eq!(statement["Condition"]["Null"]["aws:ResourceTag/longhaul-owner"], "false");
        }
    }
    Ok(())
}

#[test]
fn a_deployer_may_only_invoke_intake_and_an_operator_writes_only_to_the_event_queues() -> Result {
    let resources = load(PERMISSIONS)?["Resources"].take();
    let policy = |name: &str| &resources[name]["Properties"]["PolicyDocument"]["Statement"];
    let intake = "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Deployment}-intake";
    let invoke = json!({"Effect": "Allow", "Action": "lambda:InvokeFunction", "Resource": {"Fn::Sub": intake}});
    assert_eq!(*policy("DeployerPolicy"), json!([invoke]));

    let statements = policy("OperatorPolicy").as_array().ok_or("no policy")?;
    let on = |queue: &str| {
        let own = statements.iter().filter(|one| one["Resource"]["Ref"] == queue);
        own.flat_map(actions_in).collect::<Vec<_>>()
    };
    let (sending, redriving) = (on("EventQueueArn"), on("DeadEventQueueArn"));
    assert!(sending.iter().any(|action| action == "sqs:SendMessage"));
    for needed in ["StartMessageMoveTask", "ReceiveMessage", "DeleteMessage", "GetQueueAttributes"]
    {
        assert!(redriving.contains(&format!("sqs:{needed}")), "{needed}");
    }
    let elsewhere =
        statements.iter().filter(|one| !one["Resource"].to_string().contains("EventQueue"));
    for action in elsewhere.flat_map(actions_in) {
        let reads = [":Describe", ":Filter", ":Get", ":List", ":Query", ":Scan"];
        assert!(reads.iter().any(|verb| action.contains(verb)), "{action}");
    }
    Ok(())
}

#[test]
fn no_action_is_a_wildcard_and_a_cluster_changes_only_if_it_is_marked() -> Result {
    for statement in all_statements()? {
        let (actions, text) = (statement["Action"].to_string(), statement.to_string());
        assert!(!actions.contains('*'), "{text}");
        if text.contains(":cluster:*") && !actions.contains("Restore") {
            assert!(statement["Condition"].to_string().contains("longhaul-owner"), "{text}");
        }
        if actions.contains("kms:Decrypt") {
            assert!(statement["Condition"].is_object(), "{text}");
        }
    }
    Ok(())
}

#[test]
fn the_roles_allow_exactly_the_calls_that_the_redshift_kind_makes() -> Result {
    let mut called = BTreeSet::new();
    for file in fs::read_dir(root().join("shared/redshift/src"))? {
        let source: String = fs::read_to_string(file?.path())?.split_whitespace().collect();
        let methods = source.split("client.").skip(1).filter_map(|rest| rest.split_once("()"));
        let methods = methods.map(|(method, _)| method.replace('_', ""));
        called.extend(methods.filter(|method| method.chars().all(char::is_alphabetic)));
    }
    let mut allowed = BTreeSet::from(["describesecret".to_owned(), "rotatesecret".to_owned()]);
    for function in FUNCTIONS {
        let actions = actions(function)?;
        let own = actions.iter().filter_map(|action| action.strip_prefix("redshift:"));
        allowed.extend(own.map(str::to_lowercase));
    }
    assert_eq!(called, allowed);
    Ok(())
}

#[test]
fn with_no_parameters_a_role_has_what_its_redshift_calls_depend_on() -> Result {
    let managed_password = ["Create", "Delete", "Describe", "Rotate", "Update"]
        .map(|verb| format!("secretsmanager:{verb}Secret"));
    let others =
        ["secretsmanager:GetRandomPassword", "secretsmanager:TagResource", "kms:DescribeKey"];
    for (function, own) in
        [("create", "iam:CreateServiceLinkedRole"), ("update", "acm:DescribeCertificate")]
    {
        let allowed = actions(function)?;
        for needed in managed_password.iter().map(String::as_str).chain(others).chain([own]) {
            assert!(allowed.contains(needed), "{function} lacks {needed}");
        }
    }
    Ok(())
}

#[test]
fn exactly_the_keys_with_many_values_are_tested_as_sets() -> Result {
    let many_valued = ["aws:TagKeys", "events:detail-type", "sts:IdentityTokenAudience"];
    for statement in all_statements()? {
        for (operator, keys) in members(&statement["Condition"]) {
            for (key, _) in members(keys) {
                let is_a_set = operator.starts_with("ForAllValues:");
                assert_eq!(is_a_set, many_valued.contains(&key.as_str()), "{operator} {key}");
            }
        }
    }
    Ok(())
}

/// The actions that a function may take whatever the template's parameters are.
fn actions(function: &str) -> Result<BTreeSet<String>> {
    Ok(written(function)?.iter().flat_map(actions_in).collect())
}

fn actions_in(statement: &Value) -> Vec<String> {
    let action = &statement["Action"];
    let actions = action.as_array().map_or(std::slice::from_ref(action), Vec::as_slice);
    actions.iter().filter_map(|action| Some(action.as_str()?.to_owned())).collect()
}

fn all_statements() -> Result<Vec<Value>> {
    Ok(FUNCTIONS.map(statements).into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// All that a function's role may be granted, with every condition of the template true.
fn statements(function: &str) -> Result<Vec<Value>> {
    Ok(written(function)?.iter().map(|one| one["Fn::If"].get(1).unwrap_or(one).clone()).collect())
}

fn written(function: &str) -> Result<Vec<Value>> {
    let (main, resources) = (load(MAIN)?, load(PERMISSIONS)?["Resources"].take());
    let (name, definition) = members(&main["Resources"])
        .find(|(_, one)| one["Metadata"]["BuildProperties"]["Binary"] == function)
        .ok_or("no such function")?;
    let role = name.replace("Function", "Role");
    assert!(definition["Properties"]["Role"].to_string().contains(&role));
    let role = &resources[role]["Properties"];
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let managed = list(&role["ManagedPolicyArns"]).into_iter().map(|reference| {
        resources[reference["Ref"].as_str().unwrap_or_default()]["Properties"].clone()
    });
    let policies = managed.chain(list(&role["Policies"]));
    Ok(policies.flat_map(|policy| list(&policy["PolicyDocument"]["Statement"])).collect())
}
