//! Takes what was stored in format 1 to format 2.

use serde_json::{Map, Value, json};

use crate::record::DOCUMENT_KEY;

pub(super) fn upgrade(what: &str, stored: &mut Value) {
    match what {
        "record" => record(stored),
        "receipt" => receipt(stored),
        _ => {}
    }
}

fn receipt(receipt: &mut Value) {
    let code = if receipt["status"] == "SUCCESS" { "Done" } else { "Unclassified" };
    extend(receipt, json!({ "code": code }));
}

fn record(record: &mut Value) {
    let (owner, old) = (record["owner"].clone(), record.clone());
    let newest = json!({
        "request": old["newest_request"], "action": old["newest_action"], "version": old["newest_version"],
    });
    let lanes: Value =
        items(&old["lanes"]).map(|old| lane(old, owner.get("events").is_some())).collect();
    extend(record, json!({ "newest": newest, "lanes": lanes, "inbox": [] }));
}

fn lane(old: &Value, is_of_events: bool) -> Value {
    let source =
        match (old["adopted"] == true, old["existence"] == "possible" && old["ever_ready"] == true)
        {
            (adopted, true) if !old["established_at"].is_null() => {
                json!({ "recovered": { "adopted": adopted } })
            }
            (true, _) => json!("adopted"),
            (false, _) => json!("created"),
        };
    // Format 1 dates a resource by its create's success, which is within the same stack operation.
    let opened_at = [&old["established_at"], &old["running"]["started_at"], &old["newest_request"]];
    let predecessor = if old["quoted"] == true { &Value::Null } else { &old["predecessor"] };
    json!({
        "resource_type": old["resource_type"],
        "id": old["id"],
        "aliases": [],
        "origin": {
            "operation": old["opened_by"],
            "at": opened_at.into_iter().find(|time| !time.is_null()),
            "source": source,
            "predecessor": predecessor,
        },
        "newest_request": old["newest_request"],
        "standing": match (old["established_at"].is_null(), old["unwanted"] == true) {
            (true, _) => json!("tentative"),
            (false, true) => json!({ "unwanted": "clean_up" }),
            (false, false) => json!("established"),
        },
        "presence": match old["existence"].as_str() {
            Some("never") => json!("untouched"),
            Some("certain") => json!({ "certain": { "identity": old["identity"] } }),
            _ => json!("possible"),
        },
        "configuration": configuration(old),
        "sighting": {
            "status": old["status"], "ever_ready": old["ever_ready"], "outputs": old["outputs"],
            "drift": old["drift"], "quiet_at": old["quiet_at"], "doubt_until": old["doubt_until"],
        },
        "work": if old["running"].is_null() { json!("idle") } else { json!({ "busy": {
            "running": operation(&old["running"], old, is_of_events),
            "pending": operation(&old["pending"], old, is_of_events),
            "step": { "number": old["step"], "worker": old["worker"], "wake_at": old["wake_at"] },
        }}) },
        "call": call(&old["change"]),
        "restore_power": old["restore_power"],
        "revisit_at": old["inspect_at"],
    })
}

/// Format 1 kept each field's value from before Longhaul first set it. For a field that the last
/// update added, that is what its rollback must put back, and no other is wanted any more.
fn configuration(old: &Value) -> Value {
    let (accepted, touched) = (&content(&old["accepted"])["values"], content(&old["touched"]));
    let goal = &old["running"]["goal"]["converge"];
    let is_rollback = goal["rollback"] == true;
    let wanted = &content(&goal["wanted"])["values"];
    let baselines = content(&old["baselines"]).as_object().into_iter().flatten();
    let added = baselines.filter(|(path, _)| {
        if is_rollback { wanted.pointer(path).is_none() } else { accepted.pointer(path).is_none() }
    });
    let mut overwritten: Map<_, _> = touched
        .as_object()
        .into_iter()
        .flatten()
        .map(|(path, _)| (path.clone(), json!("as_declared")))
        .collect();
    overwritten.extend(added.map(|(path, value)| (path.clone(), json!({ "value": value }))));
    let checkpoint = json!({
        "operation": old["running"]["id"].as_str().unwrap_or_default(),
        "at": old["newest_request"],
        "may_halt": false,
        "precautions": {},
        "fields": document(json!(overwritten)),
    });
    json!({
        "accepted": old["accepted"],
        "precautions": {},
        "touched": old["touched"],
        "unset_secrets": old["unset_secrets"],
        "checkpoints": [checkpoint],
        "put_back": document(if is_rollback { json!(overwritten) } else { json!({}) }),
        "unrestored": document(json!([])),
    })
}

fn call(old: &Value) -> Value {
    let mut call = old.clone();
    if old["phase"] == "accepted" {
        extend(&mut call, json!({ "phase": { "accepted": { "handle": old["handle"] } } }));
    }
    call
}

fn operation(old: &Value, lane: &Value, is_of_events: bool) -> Value {
    let mut operation = old.clone();
    let retry = old.get("retrying").filter(|retrying| !retrying.is_null()).map(|retrying| {
        let mut retry = retrying.clone();
        extend(&mut retry, json!({ "class": "not_now" }));
        retry
    });
    let goal = match (old["goal"].get("converge"), old["goal"].get("remove")) {
        (Some(goal), _) => json!({ "converge": converge(goal, old, lane, is_of_events) }),
        (_, Some(goal)) if goal["undoing"] == true => json!({ "remove": "undo" }),
        (_, Some(_)) if old["request"] == "Clean-up" => json!({ "remove": "clean_up" }),
        (_, Some(_)) => json!({ "remove": "requested" }),
        (None, None) => old["goal"].clone(),
    };
    extend(&mut operation, json!({ "goal": goal, "retries": Vec::from_iter(retry) }));
    operation
}

fn converge(old: &Value, operation: &Value, lane: &Value, is_of_events: bool) -> Value {
    let mode = match (old["rollback"] == true, old["from_scratch"] == true) {
        (true, _) => "rollback",
        (false, false) => "update",
        (false, true) if is_of_events && lane["predecessor"].is_null() => "apply",
        (false, true) => "create",
    };
    let mut goal = old.clone();
    let added = json!({
        "mode": mode, "replaces": if mode == "create" { &lane["predecessor"] } else { &Value::Null },
        "asked_at": operation["started_at"], "shortfall": old["excuse"], "power_is_stuck": false,
    });
    extend(&mut goal, added);
    goal
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn content(document: &Value) -> &Value {
    &document[DOCUMENT_KEY]
}

fn document(content: Value) -> Value {
    json!({ DOCUMENT_KEY: content })
}

/// Leaves anything but an object as it is, which for an absent part is null.
fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
