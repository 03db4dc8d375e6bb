//! Dataproc's clusters. Three names of VM service account stand for the state of IAM. The roles of
//! `just-granted@` show two minutes after its first use, and those of `never-granted@` never do.
//! `buckets-just-granted@` passes the create's own check, but for those two minutes its VMs fail.

mod create;
mod patch;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::control_plane::{Api, Cloud};
use super::error::{ApiError, Code};
use super::operations::{Work, empty, packed};
use super::projects::{as_known, numbered};
use super::wire::{Enums, Reply, at, body, query, segments};
use crate::json::text;
use crate::service::{Context, Request, Route};

const LONGEST_REQUEST_ID: usize = 40;
const GRANTS_SPREAD_IN: SignedDuration = SignedDuration::from_mins(2);

pub(super) struct Dataproc;

/// What a changing call does to a cluster. If its work fails, the cluster is left as `failed`.
struct Change {
    state: &'static str,
    during: Value,
    work: Work,
    done: Option<Value>,
    failed: Value,
}

impl Api for Dataproc {
    const ENUMS: &'static Enums = &[
        (
            "state",
            &[
                (1, "CREATING"),
                (2, "RUNNING"),
                (3, "ERROR"),
                (4, "DELETING"),
                (5, "UPDATING"),
                (6, "STOPPING"),
                (7, "STOPPED"),
                (8, "STARTING"),
                (9, "ERROR_DUE_TO_UPDATE"),
                (10, "REPAIRING"),
            ],
        ),
        ("clusterType", &[(1, "STANDARD"), (2, "SINGLE_NODE"), (3, "ZERO_SCALE")]),
        ("preemptibility", &[(1, "NON_PREEMPTIBLE"), (2, "PREEMPTIBLE"), (3, "SPOT")]),
    ];
    const MARKS: &'static str = "/labels";
    const SERIAL: &'static str = "/clusterUuid";
    const STATE: &'static str = "/status/state";

    fn route(request: &Request) -> Option<Route> {
        let ["v1", "projects", _, "regions", _, ref rest @ ..] = segments(request)[..] else {
            return None;
        };
        let call = match (request.method().as_str(), rest) {
            ("GET", ["operations", _]) => "operations.get",
            ("GET", ["clusters", _]) => "clusters.get",
            ("POST", ["clusters"]) => "clusters.create",
            ("POST", ["clusters", name]) if name.ends_with(":stop") => "clusters.stop",
            ("POST", ["clusters", name]) if name.ends_with(":start") => "clusters.start",
            ("PATCH", ["clusters", _]) => "clusters.patch",
            ("DELETE", ["clusters", _]) => "clusters.delete",
            _ => return None,
        };
        Some(Route { operation: format!("dataproc.{call}"), changing: request.method() != "GET" })
    }

    fn call(
        cloud: &mut Cloud,
        operation: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Reply {
        let path = request.uri().path().trim_start_matches("/v1/");
        let path = path.trim_end_matches(":stop").trim_end_matches(":start");
        let path = &as_known(path, cloud.ids());
        let verb = match operation.trim_start_matches("dataproc.") {
            "operations.get" => return cloud.operations.get(&numbered(path), context.now),
            "clusters.get" => return cloud.get(path).cloned(),
            changing => changing.trim_start_matches("clusters."),
        };
        let sent = if verb == "delete" { Value::Null } else { body(request, Self::ENUMS)? };
        let parameter =
            |name| query(request, name).or_else(|| Some(sent[name].as_str()?.to_owned()));
        let request_id = parameter("requestId");
        if request_id.as_ref().is_some_and(|id| id.len() > LONGEST_REQUEST_ID) {
            return Err(Code::InvalidArgument.because("A request id has at most 40 characters."));
        }
        let request_id = request_id.map(|id| format!("{verb} {id}"));
        if let Some(first) = cloud.operations.repeated(request_id.as_deref(), context.now) {
            return first;
        }
        let (id, change) = if verb == "create" {
            let id = as_known(&format!("{path}/{}", text(&sent["clusterName"])), cloud.ids());
            if cloud.get(&id).is_ok() {
                return Err(Code::AlreadyExists.because(format!("Already exists: cluster {id}")));
            }
            let later = check_grants(cloud, &sent, context.now)?;
            (id, create::create(&segments(request), sent, later, context)?)
        } else {
            let cluster = cloud.get(path)?;
            if parameter("clusterUuid").is_some_and(|uuid| cluster["clusterUuid"] != uuid) {
                return Err(Code::NotFound.because("Not found: no cluster has that name and UUID."));
            }
            let change = match verb {
                "patch" => patch::patch(cluster, &sent, request, context),
                "stop" => switch(cluster, ["RUNNING", "STOPPING", "STOPPED"], context),
                "start" => switch(cluster, ["STOPPED", "STARTING", "RUNNING"], context),
                _ => delete(cluster, context),
            };
            (path.to_owned(), change?)
        };
        Ok(begin(cloud, &id, change, request_id, context))
    }

    /// No job ever runs here, so a cluster has been idle since its state last changed.
    fn age(cluster: &mut Value, now: Timestamp) -> bool {
        let Some(since) = time(&cluster["status"]["stateStartTime"]) else { return true };
        let schedule = at(cluster, "/config/lifecycleConfig");
        let idle_until = |ttl: &str| since.checked_add(seconds(&schedule[ttl])?).ok();
        let passed =
            |times: [Option<Timestamp>; 2]| times.into_iter().flatten().any(|time| time <= now);
        let deleted = passed([idle_until("idleDeleteTtl"), time(&schedule["autoDeleteTime"])]);
        let stop_time = time(&schedule["autoStopTime"]).filter(|time| since < *time);
        if state(cluster) == "RUNNING" && passed([idle_until("idleStopTtl"), stop_time]) {
            *cluster = in_state(cluster.take(), "STOPPED", now);
        }
        !deleted
    }
}

/// The error that the create will end with, if it is accepted though a grant has not spread.
fn check_grants(
    cloud: &mut Cloud,
    cluster: &Value,
    now: Timestamp,
) -> Result<Option<ApiError>, ApiError> {
    let account = text(at(cluster, "/config/gceClusterConfig/serviceAccount"));
    let first_used = *cloud.accounts.entry(account.to_owned()).or_insert(now);
    let is_new = |name: &str| account.starts_with(name) && now < first_used + GRANTS_SPREAD_IN;
    if is_new("just-granted@") || account.starts_with("never-granted@") {
        let why = format!("The service account '{account}' lacks dataproc.agents.create.");
        return Err(Code::InvalidArgument.because(why));
    }
    let kept_out = Code::Internal.because("A VM got 403 Forbidden from the staging bucket.");
    Ok(is_new("buckets-just-granted@").then_some(kept_out))
}

fn begin(
    cloud: &mut Cloud,
    id: &str,
    change: Change,
    request_id: Option<String>,
    context: &mut Context<'_>,
) -> Value {
    let Change { state, during, work, done, failed } = change;
    let response =
        done.clone().map_or_else(empty, |done| packed("google.cloud.dataproc.v1.Cluster", done));
    let after = if work.error.is_some() { Some(failed) } else { done };
    cloud.change(id, in_state(during, state, context.now), work.ends, after);
    let region = id.split_once("/clusters/").map_or(id, |(region, _)| region);
    cloud.operations.start(&numbered(region), work, response, request_id, context)
}

fn switch(
    cluster: &Value,
    [from, state, to]: [&'static str; 3],
    context: &mut Context<'_>,
) -> Result<Change, ApiError> {
    if cluster["virtualClusterConfig"].is_object() {
        return Err(Code::InvalidArgument.because("A cluster on GKE cannot be stopped or started."));
    }
    require_state(cluster, &[from])?;
    let work = Work::lasting(60, Code::Internal.because("A VM did not respond."), context);
    let done = Some(in_state(cluster.clone(), to, work.ends));
    Ok(Change { state, during: cluster.clone(), work, done, failed: cluster.clone() })
}

fn delete(cluster: &Value, context: &mut Context<'_>) -> Result<Change, ApiError> {
    require_state(cluster, &["CREATING", "RUNNING", "STOPPED", "ERROR", "ERROR_DUE_TO_UPDATE"])?;
    let work = Work::lasting(90, Code::Internal.because("A VM could not be deleted."), context);
    let failed = match state(cluster) {
        "CREATING" => in_state(cluster.clone(), "ERROR", work.ends),
        _ => cluster.clone(),
    };
    Ok(Change { state: "DELETING", during: cluster.clone(), work, done: None, failed })
}

fn require_state(cluster: &Value, allowed: &[&str]) -> Result<(), ApiError> {
    if allowed.contains(&state(cluster)) {
        return Ok(());
    }
    Err(Code::FailedPrecondition
        .because(format!("The cluster is in the state {}.", state(cluster))))
}

fn state(cluster: &Value) -> &str {
    text(&cluster["status"]["state"])
}

fn in_state(mut cluster: Value, state: &str, since: Timestamp) -> Value {
    cluster["status"] = json!({ "state": state, "stateStartTime": since });
    cluster
}

fn time(moment: &Value) -> Option<Timestamp> {
    text(moment).parse().ok()
}

fn seconds(duration: &Value) -> Option<SignedDuration> {
    text(duration).parse().ok()
}
