use serde_json::Value;

use super::create::{DELETION_TIME, check_deletion_time, check_labels, size_groups};
use super::{Change, in_state, require_state, seconds};
use crate::google::error::{ApiError, Code};
use crate::google::mask::Mask;
use crate::google::operations::Work;
use crate::google::wire::{at, put, query};
use crate::service::{Context, Request};

const SCHEDULE: &str = "/config/lifecycleConfig";
const USERS: &str = "/config/securityConfig/identityConfig/userServiceAccountMapping";
const UPDATABLE: [&str; 9] = [
    "labels",
    "config.workerConfig.numInstances",
    "config.secondaryWorkerConfig.numInstances",
    "config.autoscalingConfig.policyUri",
    "config.securityConfig.identityConfig.userServiceAccountMapping",
    "config.lifecycleConfig.idleDeleteTtl",
    "config.lifecycleConfig.autoDeleteTime",
    "config.lifecycleConfig.idleStopTtl",
    "config.lifecycleConfig.autoStopTime",
];

pub(super) fn patch(
    cluster: &Value,
    sent: &Value,
    request: &Request,
    context: &mut Context<'_>,
) -> Result<Change, ApiError> {
    let mask = Mask::of(request, &UPDATABLE)?;
    require_state(cluster, &["RUNNING"])?;
    if mask.pointers().any(|pointer| pointer.starts_with(SCHEDULE)) {
        if !mask.pointers().all(|pointer| pointer.starts_with(SCHEDULE)) {
            return Err(
                Code::InvalidArgument.because("A schedule cannot change with other fields.")
            );
        }
        if at(cluster, SCHEDULE).is_null() {
            return Err(
                Code::InvalidArgument.because("The cluster was created without a schedule.")
            );
        }
    }
    if mask.pointers().any(|pointer| pointer == USERS)
        && (at(cluster, USERS).is_null() || at(sent, USERS).is_null())
    {
        return Err(Code::InvalidArgument.because("Multi-tenancy cannot be turned on or off."));
    }
    if mask.pointers().any(|pointer| pointer == DELETION_TIME) {
        check_deletion_time(sent, context.now)?;
    }
    let mut patched = mask.applied(cluster, sent);
    check_labels(&patched["labels"])?;
    for (key, value) in cluster["labels"].as_object().into_iter().flatten() {
        if key.starts_with("goog-dataproc-") {
            put(&mut patched, &format!("/labels/{key}"), value.clone());
        }
    }
    let scales = mask.pointers().any(|pointer| pointer.ends_with("/numInstances"));
    if scales {
        size_groups(&mut patched)?;
    }
    // As if a job held every departing worker for the whole grace period.
    let grace = seconds(&query(request, "gracefulDecommissionTimeout").into()).unwrap_or_default();
    let grace =
        if workers(&patched) < workers(cluster) { grace.as_secs().unsigned_abs() } else { 0 };
    if grace > 86_400 {
        return Err(Code::InvalidArgument.because("Decommissioning may last a day at most."));
    }
    let failure = Code::Internal.because("The update failed, and was undone.");
    let work = Work::lasting(if scales { 120 + grace } else { 10 }, failure, context);
    let done = Some(in_state(patched, "RUNNING", work.ends));
    Ok(Change { state: "UPDATING", during: cluster.clone(), work, done, failed: cluster.clone() })
}

fn workers(cluster: &Value) -> u64 {
    let groups = ["workerConfig", "secondaryWorkerConfig"].iter();
    groups.filter_map(|group| cluster["config"][group]["numInstances"].as_u64()).sum()
}
