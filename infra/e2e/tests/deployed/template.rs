//! The template's settings that ministack ignores, and that the promises rest on.

use std::collections::BTreeSet;

use longhaul_e2e::{FUNCTIONS, Result, run, sam};
use longhaul_engine::Allowances;
use longhaul_engine::timing::LEASE;
use longhaul_protocol::eventbridge::{DetailType, SOURCE};
use serde_json::{Value, json};

use crate::support::{load, read};

pub const MAIN: &str = "template.yaml";
pub const PERMISSIONS: &str = "nested/permissions.yaml";
const REQUESTS: [&str; 3] = ["Longhaul Apply", "Longhaul Delete", "Longhaul Action"];
const MONITORING: &str = "nested/monitoring.yaml";

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn the_templates_pass_the_linter() -> Result {
    for file in [
        MAIN,
        PERMISSIONS,
        MONITORING,
        "examples/nightly-pause.yaml",
        "examples/working-hours.yaml",
    ] {
        run(sam(None)?.args(["validate", "--lint", "--template", file])).await?;
    }
    Ok(())
}

#[test]
fn no_function_is_cut_off_in_a_chain_or_outlives_its_lease() -> Result {
    let template = load(MAIN)?;
    let globals = &template["Globals"]["Function"];
    assert_eq!(globals["RecursiveLoop"], "Allow");
    assert_eq!(number(&globals["Timeout"])? * 2, LEASE.as_secs());
    let functions = of_type(&template, "AWS::Serverless::Function");
    assert_eq!(functions.len(), FUNCTIONS.len());
    for (name, function) in functions {
        for overridden in ["RecursiveLoop", "Timeout", "LoggingConfig"] {
            assert_eq!(function["Properties"].get(overridden), None, "{name}");
        }
    }
    Ok(())
}

#[test]
fn each_worker_reports_partial_batches_from_a_queue_with_dead_letters() -> Result {
    let template = load(MAIN)?;
    let timeout = number(&template["Globals"]["Function"]["Timeout"])?;
    for worker in ["Create", "Update", "Delete", "Poll"] {
        let properties = |sort| &template["Resources"][format!("{worker}{sort}")]["Properties"];
        let source = &properties("Function")["Events"]["Queue"]["Properties"];
        assert!(source["Queue"].to_string().contains(&format!("{worker}Queue")));
        assert_eq!(source["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]));
        let queue = properties("Queue");
        assert!(number(&queue["VisibilityTimeout"])? >= 6 * timeout);
        assert!(number(&queue["RedrivePolicy"]["maxReceiveCount"])? >= 5);
    }
    Ok(())
}

#[test]
fn events_reach_intakes_alias_only_from_the_rule_through_encrypted_queues() -> Result {
    let resources = load(MAIN)?["Resources"].take();
    let of = |name: &str| &resources[name]["Properties"];
    let names = |value: &Value, name: &str| value.to_string().contains(&format!("\"{name}"));
    assert!(names(&of("IntakeFunctionRequests")["Targets"], "EventQueue"));
    let requests = json!({"detail-type": REQUESTS});
    assert_eq!(of("IntakeFunctionRequests")["EventPattern"], requests, "never a command");
    let senders = &of("EventQueuePolicy")["PolicyDocument"]["Statement"];
    assert_eq!(senders.get(1), None);
    let source = senders[0]["Condition"]["ArnEquals"]["aws:SourceArn"].to_string();
    assert!(source.contains(":rule/${AWS::StackName}/${AWS::StackName}-requests"), "{source}");

    for queue in ["EventQueue", "DeadEventQueue"] {
        assert_eq!(of(queue)["SqsManagedSseEnabled"], "true");
    }
    assert!(names(&of("EventQueue")["RedrivePolicy"], "DeadEventQueue"));
    assert_eq!(of("EventMapping")["FunctionName"], json!({"Ref": "EventAlias"}));
    assert_eq!(of("EventMapping")["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]));
    assert_eq!(of("EventAlias")["Name"], "events");
    assert_eq!(of("IntakeFunction").get("Events"), None);
    Ok(())
}

#[test]
fn the_bus_denies_strangers_everything_and_senders_all_but_requests() -> Result {
    let bus = load(MAIN)?["Resources"]["Bus"]["Properties"].take();
    let statements = bus["Policy"]["Statement"].as_array().ok_or("no policy")?;
    let mut denied = Vec::new();
    for statement in statements {
        let head = ["Effect", "Principal", "Action"].map(|part| &statement[part]);
        assert_eq!(head, ["Deny", "*", "events:PutEvents"]);
        let mut condition = statement["Condition"].as_object().ok_or("no condition")?.clone();
        let spared = condition.remove("ArnNotLike").ok_or("nobody is spared")?;
        let spared = spared["aws:PrincipalArn"].to_string();
        assert!(spared.contains("RoleArns"), "{spared}");
        denied.push(json!([spared.contains("EventSenders"), condition]));
    }
    let expected = json!([
        [true, {}],
        [false, {"ForAnyValue:StringNotEquals": {"events:detail-type": REQUESTS}}],
        [false, {"Null": {"events:detail-type": "true"}}],
    ]);
    assert_eq!(json!(denied), expected);
    let own = load(PERMISSIONS)?["Outputs"]["RoleArns"].to_string().to_lowercase();
    assert!(FUNCTIONS.iter().all(|name| own.contains(&format!("{name}role"))), "{own}");
    Ok(())
}

#[test]
fn each_list_is_empty_by_default_and_each_role_takes_the_boundary() -> Result {
    let template = load(MAIN)?;
    for list in Allowances::everything().patterns.keys() {
        assert_eq!(template["Parameters"][list.name()]["Default"], "", "{list:?}");
        assert!(template["Globals"].to_string().contains(list.name()), "{list:?}");
    }
    for (name, role) in of_type(&load(PERMISSIONS)?, "AWS::IAM::Role") {
        let boundary = &role["Properties"]["PermissionsBoundary"]["Fn::If"][1];
        assert_eq!(*boundary, json!({"Ref": "PermissionsBoundary"}), "{name}");
    }
    Ok(())
}

#[test]
fn the_table_is_retained_recoverable_and_expires_old_items() -> Result {
    let template = load(MAIN)?;
    let table = &template["Resources"]["Table"];
    assert_eq!(table["DeletionPolicy"], "RetainExceptOnCreate");
    assert_eq!(table["UpdateReplacePolicy"], "Retain");
    let properties = &table["Properties"];
    assert_eq!(
        properties["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"],
        "true"
    );
    let expiry = json!({"AttributeName": "expires_at", "Enabled": "true"});
    assert_eq!(properties["TimeToLiveSpecification"], expiry);
    Ok(())
}

#[test]
fn nothing_keeps_a_stacks_raw_request_and_loopback_is_off() -> Result {
    let template = load(MAIN)?;
    let intake = json!([template["Globals"], template["Resources"]["IntakeFunction"]]).to_string();
    assert!(!intake.contains("DeadLetter") && !intake.contains("Destination"));
    assert_eq!(template["Parameters"]["AllowLoopbackResponses"]["Default"], "false");
    Ok(())
}

#[test]
fn the_removal_guard_is_deleted_before_anything_else() -> Result {
    let template = load(MAIN)?;
    // SAM makes a resource for each event, and for some a permission, which depends on the event's.
    let mut definitions = Vec::new();
    for (name, resource) in members(&template["Resources"]) {
        definitions.push((name.clone(), resource.to_string()));
        for (event, source) in members(&resource["Properties"]["Events"]) {
            let made = format!("{name}{event}");
            if source["Type"] != "SQS" {
                let rule = if source["Type"] == "SNS" { "" } else { &made };
                definitions.push((format!("{made}Permission"), json!([name, rule]).to_string()));
            }
            definitions.push((made, json!([name, source]).to_string()));
        }
    }
    let mut needed = BTreeSet::from(["RemovalGuard"]);
    for _ in 0..definitions.len() {
        let texts = definitions.iter().filter(|(name, _)| needed.contains(name.as_str()));
        let words =
            texts.flat_map(|(_, text)| text.split(|letter: char| !letter.is_alphanumeric()));
        needed.extend(words.collect::<Vec<_>>());
    }
    let free: Vec<_> =
        definitions.iter().map(|(name, _)| name).filter(|n| !needed.contains(n.as_str())).collect();
    assert_eq!(free, ["RedshiftEventSubscription"], "only hints may be lost");
    Ok(())
}

#[test]
fn the_runbook_has_an_entry_for_each_alarm() -> Result {
    let (runbook, monitoring) = (read("docs/runbook.md")?, load(MONITORING)?);
    let alarms = of_type(&monitoring, "AWS::CloudWatch::Alarm");
    assert!(!alarms.is_empty());
    for (name, _) in alarms {
        assert!(runbook.contains(&format!("### {}\n", name.trim_end_matches("Alarm"))), "{name}");
    }
    let dashboard = &monitoring["Resources"]["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"];
    serde_json::from_str::<Value>(dashboard.as_str().ok_or("no dashboard")?)?;
    Ok(())
}

#[test]
fn the_rule_in_the_manual_matches_the_outcomes_that_need_a_person() -> Result {
    let [failed, drifted] =
        [DetailType::OperationFailed, DetailType::DriftDetected].map(|one| one.as_str());
    let pattern =
        format!("EventPattern:\n  source: [{SOURCE}]\n  detail-type: [{failed}, {drifted}]\n");
    assert!(read("docs/events.md")?.contains(&pattern));
    Ok(())
}

#[test]
fn the_env_file_sets_only_variables_that_sam_local_passes_on() -> Result {
    let declared = load(MAIN)?["Globals"]["Function"]["Environment"]["Variables"].take();
    let file: Value = serde_json::from_str(&read("events/env.json")?)?;
    let undeclared: Vec<_> =
        members(&file["Parameters"]).filter(|(name, _)| declared.get(name).is_none()).collect();
    assert_eq!(undeclared, []);
    Ok(())
}

pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn of_type<'a>(template: &'a Value, resource_type: &str) -> Vec<(&'a String, &'a Value)> {
    members(&template["Resources"]).filter(|(_, one)| one["Type"] == resource_type).collect()
}

pub fn number(value: &Value) -> Result<u64> {
    Ok(value.as_str().unwrap_or_default().parse()?)
}
