use std::ops::RangeInclusive;

use google_cloud_dataproc_v1::model::cluster_config::ClusterType;
use google_cloud_wkt::{Duration, Timestamp};
use longhaul_engine::{Path, Problem};
use longhaul_tfstate::canonical_scope;
use serde_json::Value;

use super::NODE_GROUPS;
use super::spec::{ClusterConfig, Spec};
use crate::labels;
use crate::names::{last_segment, region_of};
use crate::rules::{Rule, broken};

const LONGEST_NAME: usize = 51;
/// Leaves room for a prefix.
pub const LONGEST_GENERATED_NAME: usize = 34;
const DAY: i64 = 86_400;
const IDLE_SECONDS: RangeInclusive<i64> = 300..=14 * DAY;
const ZERO_WORKERS: &str = "dataproc:dataproc.allow.zero.workers";

/// Spells names, scopes and node pools as Dataproc does.
pub fn complete(properties: &mut Value) {
    if let Some(block) = properties.as_object_mut()
        && let Some(Value::String(name)) = block.get("Name").cloned()
        && let Some(prefix) = block.shift_remove("Prefix")
    {
        block.insert("Name".into(), prefixed(prefix.as_str(), &name).into());
    }
    for scope in items(properties, "/ClusterConfig/GceClusterConfig/ServiceAccountScopes") {
        if let Value::String(scope) = scope {
            *scope = canonical_scope(scope).into_owned();
        }
    }
    let gke =
        properties.pointer_mut("/VirtualClusterConfig/KubernetesClusterConfig/GkeClusterConfig");
    if let Some(gke) = gke
        && let Some(cluster) = gke["GkeClusterTarget"].as_str().map(str::to_owned)
    {
        for target in items(gke, "/NodePoolTarget") {
            if let Some(Value::String(pool)) = target.get_mut("NodePool")
                && !pool.contains('/')
            {
                *pool = format!("{cluster}/nodePools/{pool}");
            }
        }
    }
}

pub fn problems(spec: &Spec) -> Vec<Problem> {
    let mut problems = labels::problems("Labels", spec.labels.as_ref());
    let prefix = spec.prefix.as_ref().map_or(0, |prefix| prefix.len() + 1);
    match &spec.name {
        Some(name) if prefix + name.len() > LONGEST_NAME => {
            let message = format!("must be at most {LONGEST_NAME} characters, with any Prefix");
            problems.push(Problem::new("Name", message).resting_on(["Prefix"]));
        }
        None if prefix + LONGEST_GENERATED_NAME > LONGEST_NAME => {
            let room = LONGEST_NAME - LONGEST_GENERATED_NAME - 1;
            let message = format!("must be at most {room} characters when the name is generated");
            problems.push(Problem::new("Prefix", message));
        }
        _ => {}
    }
    if is_outside(spec.graceful_decommission_timeout.as_deref(), 0..=DAY) {
        problems
            .push(Problem::new("GracefulDecommissionTimeout", "must be at most a day (86400s)"));
    }
    if spec.cluster_config.is_some() && spec.virtual_cluster_config.is_some() {
        problems.push(Problem::new("VirtualClusterConfig", "cannot be set with ClusterConfig"));
    }
    if let Some(config) = &spec.cluster_config {
        problems.extend(
            [config_problems(config), sizes(config), places(config, &spec.region)].concat(),
        );
    }
    problems
}

/// Drops what Dataproc chose or keeps changing, and what cannot be given together.
pub fn unpin(properties: &mut Value) {
    labels::drop_reserved(properties);
    if properties["VirtualClusterConfig"].is_object() {
        return remove(properties, "ClusterConfig");
    }
    let Some(config) = properties.get_mut("ClusterConfig") else { return };
    if let Some(gce) =
        config.get_mut("GceClusterConfig").filter(|gce| gce["Subnetwork"].is_string())
    {
        remove(gce, "Network");
    }
    let autoscales = autoscales(config);
    for name in NODE_GROUPS {
        let Some(group) = config.get_mut(name) else { continue };
        if group["ImageUri"]
            .as_str()
            .is_some_and(|image| image.contains("projects/cloud-dataproc/"))
        {
            remove(group, "ImageUri");
        }
        if group["MinCpuPlatform"] == "AUTOMATIC" {
            remove(group, "MinCpuPlatform");
        }
        if group["NumInstances"] == 0 || autoscales && name != "MasterConfig" {
            remove(group, "NumInstances");
        }
    }
}

pub fn autoscales(config: &Value) -> bool {
    config["AutoscalingConfig"]["PolicyUri"].is_string()
}

pub fn prefixed(prefix: Option<&str>, name: &str) -> String {
    prefix.map_or_else(|| name.to_owned(), |prefix| format!("{prefix}-{name}"))
}

pub fn duration(text: &str) -> Option<Duration> {
    Duration::try_from(text).ok()
}

pub fn timestamp(text: &str) -> Option<Timestamp> {
    Timestamp::try_from(text).ok()
}

fn config_problems(config: &ClusterConfig) -> Vec<Problem> {
    let gce = config.gce_cluster_config.as_ref();
    let mut problems = Vec::new();
    let mut report = |path: &str, message: &str| {
        problems.push(Problem::new(Path::from(format!("ClusterConfig.{path}").as_str()), message));
    };
    if gce.is_some_and(|gce| gce.network.is_some() && gce.subnetwork.is_some()) {
        report("GceClusterConfig.Subnetwork", "cannot be set with Network, which it implies");
    }
    if let Some(schedule) = &config.lifecycle_config {
        for (name, ttl) in
            [("IdleDeleteTtl", &schedule.idle_delete_ttl), ("IdleStopTtl", &schedule.idle_stop_ttl)]
        {
            if is_outside(ttl.as_deref(), IDLE_SECONDS) {
                report(
                    &format!("LifecycleConfig.{name}"),
                    "must be from 300s to 14 days (1209600s)",
                );
            }
        }
        for (name, time) in [
            ("AutoDeleteTime", &schedule.auto_delete_time),
            ("AutoStopTime", &schedule.auto_stop_time),
        ] {
            if time.as_deref().is_some_and(|time| timestamp(time).is_none()) {
                report(
                    &format!("LifecycleConfig.{name}"),
                    "must be a time such as 2030-01-31T18:00:00Z",
                );
            }
        }
    }
    problems
}

fn sizes(config: &ClusterConfig) -> Vec<Problem> {
    let masters = config.master_config.as_ref().and_then(|group| group.nodes.num_instances);
    let group = config.worker_config.as_ref();
    let workers = group.and_then(|group| group.primary.nodes.num_instances);
    let fewest = group.and_then(|group| group.min_num_instances);
    let secondary = config.preemptible_worker_config.as_ref().and_then(|group| group.num_instances);
    let is_single =
        config.cluster_type.as_ref().is_some_and(|kind| *kind == ClusterType::SingleNode);
    let single_rule = "must be 0 if ClusterType is SINGLE_NODE";
    let rules: &[Rule<'_>] = &[
        (
            masters.is_some_and(|count| count == 2 || count > 3),
            "MasterConfig.NumInstances",
            "must be 1 or 3",
            &[],
        ),
        (
            workers == Some(1),
            "WorkerConfig.NumInstances",
            "cannot be 1: Dataproc needs two workers or none",
            &[],
        ),
        // Zero is not sent, so Dataproc would start its default of two workers.
        (
            workers == Some(0) && !allows_zero_workers(config),
            "WorkerConfig.NumInstances",
            "can be 0 only if ClusterType is SINGLE_NODE or ZERO_SCALE",
            &["ClusterConfig.ClusterType", "ClusterConfig.SoftwareConfig.OverrideProperties"],
        ),
        (
            is_single && workers > Some(1),
            "WorkerConfig.NumInstances",
            single_rule,
            &["ClusterConfig.ClusterType"],
        ),
        (
            is_single && secondary > Some(0),
            "PreemptibleWorkerConfig.NumInstances",
            single_rule,
            &["ClusterConfig.ClusterType"],
        ),
        (
            workers.is_some() && fewest > workers,
            "WorkerConfig.MinNumInstances",
            "cannot be more than NumInstances",
            &["ClusterConfig.WorkerConfig.NumInstances"],
        ),
    ];
    broken(&"ClusterConfig".into(), rules)
}

fn places(config: &ClusterConfig, region: &str) -> Vec<Problem> {
    let zone = config.gce_cluster_config.as_ref().and_then(|gce| gce.zone.as_deref());
    // `global` takes any zone, and what is no region's name is left for Dataproc to refuse.
    let is_region = |name: &str| name.contains('-') && name.ends_with(char::is_numeric);
    let its_region = zone.map(|zone| region_of(last_segment(zone)));
    let is_elsewhere =
        its_region.is_some_and(|its| its != region && is_region(its) && is_region(region));
    let is_address = |bucket: &Option<String>| bucket.iter().any(|name| name.starts_with("gs://"));
    let bucket_rule = "must be a bucket's name, without gs://";
    let rules: &[Rule<'_>] = &[
        (is_elsewhere, "GceClusterConfig.Zone", "must be a zone of Region", &["Region"]),
        (is_address(&config.staging_bucket), "StagingBucket", bucket_rule, &[]),
        (is_address(&config.temp_bucket), "TempBucket", bucket_rule, &[]),
    ];
    broken(&"ClusterConfig".into(), rules)
}

fn allows_zero_workers(config: &ClusterConfig) -> bool {
    let settings =
        config.software_config.as_ref().and_then(|software| software.override_properties.as_ref());
    settings
        .and_then(|settings| settings.get(ZERO_WORKERS))
        .is_some_and(|allowed| allowed.eq_ignore_ascii_case("true"))
        || config.cluster_type.as_ref().is_some_and(|kind| *kind != ClusterType::Standard)
}

fn is_outside(span: Option<&str>, seconds: RangeInclusive<i64>) -> bool {
    span.is_some_and(|span| duration(span).is_none_or(|span| !seconds.contains(&span.seconds())))
}

fn remove(block: &mut Value, name: &str) {
    if let Value::Object(block) = block {
        block.shift_remove(name);
    }
}

fn items<'a>(root: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    root.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}
