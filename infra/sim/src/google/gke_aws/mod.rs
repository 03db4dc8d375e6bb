//! GKE on AWS. Two facts that tests can set stand for the world around a cluster:
//! `/unseen/nodePools`, a list of names, and `/unseen/roleDeleted`.

mod cluster;

use serde_json::{Value, json};

use super::control_plane::{Api, Cloud, UNSEEN};
use super::error::{ApiError, Code};
use super::mask::Mask;
use super::operations::{Work, empty, packed};
use super::projects::{as_known, digest, numbered};
use super::wire::{Enums, Reply, at, body, put, query, segments};
use crate::json::{items, text};
use crate::service::{Context, Request, Route};

pub(super) struct GkeAws;

/// What a changing call does to a cluster.
struct Change {
    during: Value,
    work: Work,
    after: Option<Value>,
}

impl Api for GkeAws {
    const ENUMS: &'static Enums = &[
        (
            "state",
            &[
                (1, "PROVISIONING"),
                (2, "RUNNING"),
                (3, "RECONCILING"),
                (4, "STOPPING"),
                (5, "ERROR"),
                (6, "DEGRADED"),
            ],
        ),
        ("volumeType", &[(1, "GP2"), (2, "GP3")]),
        ("tenancy", &[(1, "DEFAULT"), (2, "DEDICATED"), (3, "HOST")]),
        ("evaluationMode", &[(1, "DISABLED"), (2, "PROJECT_SINGLETON_POLICY_ENFORCE")]),
        ("enableComponents", &[(1, "SYSTEM_COMPONENTS"), (2, "WORKLOADS")]),
    ];
    const MARKS: &'static str = "/annotations";
    const SERIAL: &'static str = "/uid";
    const STATE: &'static str = "/state";

    fn route(request: &Request) -> Option<Route> {
        let ["v1", "projects", _, "locations", _, ref rest @ ..] = segments(request)[..] else {
            return None;
        };
        let (call, changing) = match (request.method().as_str(), rest) {
            ("GET", ["operations", _]) => ("operations.get", false),
            ("GET", ["awsClusters", _]) => ("awsClusters.get", false),
            (_, ["awsClusters", ..]) if flag(request, "validateOnly") => {
                ("awsClusters.validate", false)
            }
            ("POST", ["awsClusters"]) => ("awsClusters.create", true),
            ("PATCH", ["awsClusters", _]) => ("awsClusters.patch", true),
            ("DELETE", ["awsClusters", _]) => ("awsClusters.delete", true),
            _ => return None,
        };
        Some(Route { operation: format!("gkemulticloud.{call}"), changing })
    }

    fn call(
        cloud: &mut Cloud,
        operation: &str,
        request: &Request,
        context: &mut Context<'_>,
    ) -> Reply {
        let mut path = request.uri().path().trim_start_matches("/v1/").to_owned();
        if operation == "gkemulticloud.operations.get" {
            return cloud.operations.get(&numbered(&path), context.now);
        }
        if request.method() == "POST" {
            path = format!("{path}/{}", query(request, "awsClusterId").unwrap_or_default());
        }
        let name = numbered(&path);
        let id = as_known(&path, cloud.ids());
        let parent = name.split_once("/awsClusters").map_or("", |(parent, _)| parent);
        let nothing_to_do = json!({ "name": format!("{parent}/operations/none"), "done": true, "response": empty() });
        let mut change = match (request.method().as_str(), cloud.get(&id)) {
            ("GET", cluster) => return cluster.cloned(),
            ("POST", Ok(_)) => {
                return Err(Code::AlreadyExists.because(format!("{name} already exists")));
            }
            ("POST", Err(_)) => create(&name, body(request, Self::ENUMS)?, context)?,
            ("PATCH", cluster) => patch(cluster?, request, context)?,
            (_, Err(_)) if flag(request, "allowMissing") => return Ok(nothing_to_do),
            (_, cluster) => delete(cluster?, request, context)?,
        };
        if flag(request, "validateOnly") {
            return Ok(nothing_to_do);
        }
        let billed =
            request.headers().get("x-goog-user-project").and_then(|header| header.to_str().ok());
        for (cluster, time) in
            [(Some(&mut change.during), context.now), (change.after.as_mut(), change.work.ends)]
        {
            let Some(cluster) = cluster else { continue };
            put(cluster, "/unseen/billedTo", billed.into());
            cluster["updateTime"] = json!(time);
            Self::touch(cluster);
        }
        let response = change.after.clone().map_or_else(empty, |mut cluster| {
            put(&mut cluster, UNSEEN, Value::Null);
            packed("google.cloud.gkemulticloud.v1.AwsCluster", cluster)
        });
        cloud.change(&id, change.during, change.work.ends, change.after);
        Ok(cloud.operations.start(parent, change.work, response, None, context))
    }

    fn touch(cluster: &mut Value) {
        cluster["etag"] = format!("{:x}", digest(&cluster.to_string())).into();
    }
}

fn create(name: &str, mut cluster: Value, context: &mut Context<'_>) -> Result<Change, ApiError> {
    cluster::check_new(name, &cluster)?;
    cluster::add_identity(&mut cluster, name, context);
    cluster::fill_defaults(&mut cluster);
    let failure = Code::FailedPrecondition
        .because("The API role is not authorized to perform iam:GetInstanceProfile.");
    let work = Work::lasting(720, failure, context);
    let after = Some(ended(cluster.clone(), &work, "ERROR"));
    Ok(Change { during: in_progress(cluster, "PROVISIONING"), work, after })
}

fn patch(
    cluster: &Value,
    request: &Request,
    context: &mut Context<'_>,
) -> Result<Change, ApiError> {
    let (mask, sent) = (Mask::of(request, &cluster::UPDATABLE)?, body(request, GkeAws::ENUMS)?);
    check_ready(cluster, sent["etag"].as_str(), &["RUNNING", "DEGRADED"])?;
    let mut patched = mask.applied(cluster, &sent);
    cluster::check_update(cluster, &patched)?;
    cluster::fill_defaults(&mut patched);
    let rolls = mask.pointers().any(|pointer| !matches!(pointer, "/annotations" | "/description"));
    let (seconds, failure) = if rolls {
        (
            600,
            "A replica failed its health check: the API role may not ec2:ModifyNetworkInterfaceAttribute.",
        )
    } else {
        (10, "The change could not be stored.")
    };
    let work = Work::lasting(seconds, Code::Internal.because(failure), context);
    let after = if work.error.is_some() { cluster.clone() } else { patched };
    let after = Some(if rolls { ended(after, &work, "DEGRADED") } else { after });
    Ok(Change { during: in_progress(cluster.clone(), "RECONCILING"), work, after })
}

fn delete(
    cluster: &Value,
    request: &Request,
    context: &mut Context<'_>,
) -> Result<Change, ApiError> {
    check_ready(cluster, query(request, "etag").as_deref(), &["RUNNING", "DEGRADED", "ERROR"])?;
    let pools = at(cluster, "/unseen/nodePools");
    if !items(pools).is_empty() {
        return Err(
            Code::FailedPrecondition.because(format!("The cluster still has node pools: {pools}"))
        );
    }
    if at(cluster, "/unseen/roleDeleted") == true && !flag(request, "ignoreErrors") {
        let role = text(at(cluster, "/controlPlane/awsServicesAuthentication/roleArn"));
        return Err(Code::FailedPrecondition.because(format!("Could not assume the role {role}")));
    }
    let work = Work::lasting(
        480,
        Code::Internal.because("A load balancer could not be deleted."),
        context,
    );
    let after = work.error.is_some().then(|| cluster.clone());
    Ok(Change { during: in_progress(cluster.clone(), "STOPPING"), work, after })
}

fn check_ready(cluster: &Value, etag: Option<&str>, states: &[&str]) -> Result<(), ApiError> {
    let state = text(&cluster["state"]);
    if etag.is_some_and(|etag| !etag.is_empty() && cluster["etag"] != etag) {
        Err(Code::Aborted.because("The etag is out of date."))
    } else if states.contains(&state) {
        Ok(())
    } else {
        Err(Code::FailedPrecondition.because(format!("The cluster is in the state {state}.")))
    }
}

fn in_progress(mut cluster: Value, state: &str) -> Value {
    cluster["state"] = state.into();
    cluster["reconciling"] = true.into();
    cluster
}

fn ended(mut cluster: Value, work: &Work, state_on_failure: &str) -> Value {
    cluster["state"] = if work.error.is_some() { state_on_failure } else { "RUNNING" }.into();
    let errors = work.error.as_ref().map(|error| json!([{ "message": error.message() }]));
    put(&mut cluster, "/errors", errors.into());
    cluster
}

fn flag(request: &Request, name: &str) -> bool {
    query(request, name).is_some_and(|value| value == "true")
}
