use std::fs;

use serde_json::Value;

use crate::{Folder, repository};

fn restore() -> String {
    fs::read_to_string(repository("infra/examples/long-restore.yaml")).unwrap()
}

fn rehearse(faults: &[&str]) -> Value {
    let faults = faults.iter().flat_map(|fault| ["--fault", fault]);
    let arguments: Vec<_> = ["rehearse", "stack", "--json"].into_iter().chain(faults).collect();
    Folder::new().with("stack", restore()).run(&arguments).json()
}

fn lines<'a>(step: &'a Value, event: &'a str) -> impl Iterator<Item = &'a Value> {
    step["timeline"].as_array().unwrap().iter().filter(move |line| line["event"] == event)
}

#[test]
fn a_five_hour_restore_behind_five_waits_gives_its_endpoint_to_what_depends_on_it() {
    let rehearsal = rehearse(&["takes=5h:RestoreFromClusterSnapshot"]);
    let create = &rehearsal["steps"][0];
    let end = lines(create, "status").last().unwrap();
    assert_eq!(
        (&end["status"], &rehearsal["succeeded"]),
        (&"CREATE_COMPLETE".into(), &true.into())
    );
    assert!(end["seconds"].as_u64().unwrap() >= 5 * 3600);
    assert!(create["outputs"]["Address"].as_str().unwrap().ends_with(".redshift.amazonaws.com"));
}

#[test]
fn a_failure_in_the_third_hour_rolls_back_and_leaks_nothing() {
    let rehearsal = rehearse(&["takes=150m:RestoreFromClusterSnapshot", "reject:CreateTags"]);
    let create = &rehearsal["steps"][0];
    let failed: Vec<_> =
        lines(create, "answered").filter(|line| line["status"] == "FAILED").collect();
    assert_eq!(failed.iter().map(|line| &line["name"]).collect::<Vec<_>>(), ["Wait2"]);
    assert_eq!(lines(create, "status").last().unwrap()["status"], "ROLLBACK_COMPLETE");
    let last = lines(create, "called").last().unwrap();
    assert_eq!((&last["call"], &last["error"]), (&"Delete".into(), &Value::Null));
    assert_eq!(lines(create, "looked").last().unwrap()["status"], "not found");
}

#[test]
fn a_wait_is_checked_offline_like_a_kind() {
    let check = |from, to| {
        Folder::new().with("stack", restore().replacen(from, to, 1)).run(&["validate", "stack"])
    };
    check("Resource: ", "Resorce: ").exits(1).complains("Wait1.Resorce");
    check("Wait5.Endpoint.Address", "Wait5.Endpoint.Adress").exits(1).complains("Endpoint.Address");
}
