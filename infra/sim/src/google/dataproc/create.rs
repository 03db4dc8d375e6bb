//! A new cluster, with all that Dataproc adds to what it was sent.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Change, in_state, time};
use crate::google::error::{ApiError, Code};
use crate::google::machine_types;
use crate::google::operations::Work;
use crate::google::wire::{at, fill, put};
use crate::json::{items, text};
use crate::service::{Context, uuid};

const COMPUTE: &str = "https://www.googleapis.com/compute/v1";
const SCOPE: &str = "https://www.googleapis.com/auth/";
const BASE_SCOPES: [&str; 3] =
    ["cloud.useraccounts.readonly", "devstorage.read_write", "logging.write"];
const NODE_POOLS: &str =
    "/virtualClusterConfig/kubernetesClusterConfig/gkeClusterConfig/nodePoolTarget";
const GROUPS: [(&str, &str); 3] =
    [("masterConfig", "m"), ("workerConfig", "w"), ("secondaryWorkerConfig", "sw")];
const MOST_LABELS: usize = 32;
const MOST_VMS: u64 = 1000;
const SOONEST_DELETION: SignedDuration = SignedDuration::from_mins(10);
pub(super) const DELETION_TIME: &str = "/config/lifecycleConfig/autoDeleteTime";

pub(super) fn create(
    path: &[&str],
    mut cluster: Value,
    doomed_by: Option<ApiError>,
    context: &mut Context<'_>,
) -> Result<Change, ApiError> {
    let (project, region) = (path[2], path[4]);
    check(&cluster)?;
    check_properties(&cluster)?;
    check_deletion_time(&cluster, context.now)?;
    let (name, uuid) = (text(&cluster["clusterName"]).to_owned(), uuid(context.random));
    let bucket = |purpose: &str| format!("dataproc-{purpose}-{region}-{}", &uuid[..8]);
    for (label, value) in [("cluster-name", &*name), ("cluster-uuid", &uuid), ("location", region)]
    {
        put(&mut cluster, &format!("/labels/goog-dataproc-{label}"), value.into());
    }
    if cluster["virtualClusterConfig"].is_object() {
        fill(&mut cluster, "/virtualClusterConfig/stagingBucket", bucket("staging"));
        fill(
            &mut cluster,
            "/virtualClusterConfig/kubernetesClusterConfig/kubernetesNamespace",
            name,
        );
        for pool in 0..items(at(&cluster, NODE_POOLS)).len() {
            put(&mut cluster, &format!("{NODE_POOLS}/{pool}/nodePoolConfig"), Value::Null);
        }
    } else {
        fill(&mut cluster, "/config/configBucket", bucket("staging"));
        fill(&mut cluster, "/config/tempBucket", bucket("temp"));
        complete_config(&mut cluster["config"], project, region, &uuid);
        size_groups(&mut cluster)?;
    }
    cluster["clusterUuid"] = uuid.into();
    let script = at(&cluster, "/config/initializationActions/0/executableFile");
    let failure = match script.as_str() {
        Some(script) => Code::InvalidArgument.because(format!("The script {script} failed.")),
        None => {
            Code::Unavailable.because("The zone does not have enough resources. Try again later.")
        }
    };
    let mut work = Work::lasting(130, failure, context);
    // With a minimum, the mishap costs only the workers above it.
    if let Some(fewest) = at(&cluster, "/config/workerConfig/minNumInstances").as_u64()
        && work.error.take().is_some()
    {
        cluster["config"]["workerConfig"]["numInstances"] = fewest.into();
        size_groups(&mut cluster)?;
    }
    work.error = doomed_by.or(work.error);
    let mut failed = in_state(cluster.clone(), "ERROR", work.ends);
    failed["status"]["detail"] = work.error.as_ref().map(ApiError::message).into();
    let done = Some(in_state(cluster.clone(), "RUNNING", work.ends));
    Ok(Change { state: "CREATING", during: cluster, work, done, failed })
}

/// Checks the numbers of VMs, and names them. A secondary group with none is forgotten.
pub(super) fn size_groups(cluster: &mut Value) -> Result<(), ApiError> {
    let name = text(&cluster["clusterName"]).to_owned();
    for (group, letter) in GROUPS {
        let count = cluster["config"][group]["numInstances"].as_u64().unwrap_or(0);
        let allowed = match letter {
            "m" => count == 1 || count == 3,
            "w" => count >= 2 || count == 0 && allows_no_workers(&cluster["config"]),
            _ => true,
        };
        if !allowed || count > MOST_VMS {
            return Err(
                Code::InvalidArgument.because(format!("{group} cannot have {count} instances."))
            );
        }
        let names: Vec<String> = match (letter, count) {
            ("m", 1) => vec![format!("{name}-m")],
            _ => (0..count).map(|index| format!("{name}-{letter}-{index}")).collect(),
        };
        let group = format!("/config/{group}");
        put(cluster, &format!("{group}/instanceNames"), json!((count > 0).then_some(names)));
        if (letter, count) == ("sw", 0) {
            put(cluster, &group, Value::Null);
        }
    }
    Ok(())
}

pub(super) fn check_labels(labels: &Value) -> Result<(), ApiError> {
    let valid = |text: &str| {
        text.chars().count() <= 63
            && text.chars().all(|letter| {
                letter.is_alphanumeric() && !letter.is_uppercase() || "_-".contains(letter)
            })
    };
    let labels = labels
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !key.starts_with("goog-dataproc-"));
    if labels.clone().count() <= MOST_LABELS
        && labels.into_iter().all(|(key, value)| valid(key) && value.as_str().is_some_and(valid))
    {
        return Ok(());
    }
    Err(Code::InvalidArgument.because("The labels are too many, or malformed."))
}

pub(super) fn check_deletion_time(cluster: &Value, now: Timestamp) -> Result<(), ApiError> {
    match time(at(cluster, DELETION_TIME)) {
        Some(time) if time.duration_since(now) < SOONEST_DELETION => {
            Err(Code::InvalidArgument.because("A deletion must be at least 10 minutes away."))
        }
        _ => Ok(()),
    }
}

fn check(cluster: &Value) -> Result<(), ApiError> {
    let name = text(&cluster["clusterName"]);
    let gce = &cluster["config"]["gceClusterConfig"];
    let configs = [&cluster["config"], &cluster["virtualClusterConfig"]];
    let is_full_name = |pool: &Value| text(&pool["nodePool"]).contains("/nodePools/");
    let complaint = if name.len() > 51
        || !name.starts_with(|first: char| first.is_ascii_lowercase())
        || name.ends_with('-')
    {
        "The cluster's name is malformed."
    } else if !matches!(configs, [Value::Object(_), Value::Null] | [Value::Null, Value::Object(_)])
    {
        "Exactly one of config and virtualClusterConfig must be set."
    } else if gce["networkUri"].is_string() && gce["subnetworkUri"].is_string() {
        "Only one of network and subnetwork may be set."
    } else if !items(&gce["serviceAccountScopes"])
        .iter()
        .all(|scope| text(scope).starts_with("https://"))
    {
        "A scope must be a URL."
    } else if !items(at(cluster, NODE_POOLS)).iter().all(is_full_name) {
        "A node pool must be given by its full name."
    } else {
        return check_labels(&cluster["labels"]);
    };
    Err(Code::InvalidArgument.because(complaint))
}

/// The refusal quotes the value.
fn check_properties(cluster: &Value) -> Result<(), ApiError> {
    let properties = at(cluster, "/config/softwareConfig/properties").as_object();
    match properties.into_iter().flatten().find(|(key, _)| !key.contains(':')) {
        Some((key, value)) => Err(Code::InvalidArgument
            .because(format!("The property {key}={} has no file prefix.", text(value)))),
        None => Ok(()),
    }
}

fn allows_no_workers(config: &Value) -> bool {
    config["softwareConfig"]["properties"]["dataproc:dataproc.allow.zero.workers"] == "true"
        || matches!(text(&config["clusterType"]), "SINGLE_NODE" | "ZERO_SCALE")
}

fn complete_config(config: &mut Value, project: &str, region: &str, uuid: &str) {
    let link = |config: &mut Value, pointer: &str, collection: &str| {
        let Some(Value::String(name)) = config.pointer_mut(pointer) else { return };
        if name.starts_with("projects/") {
            *name = format!("{COMPUTE}/{name}");
        } else if !name.contains('/') {
            *name = format!("{COMPUTE}/projects/{project}/{collection}/{name}");
        }
    };
    fill(config, "/gceClusterConfig/zoneUri", format!("{region}-b"));
    if at(config, "/gceClusterConfig/subnetworkUri").is_null() {
        fill(config, "/gceClusterConfig/networkUri", "default");
    }
    let zone = text(at(config, "/gceClusterConfig/zoneUri"))
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .to_owned();
    link(config, "/gceClusterConfig/zoneUri", "zones");
    link(config, "/gceClusterConfig/networkUri", "global/networks");
    link(config, "/gceClusterConfig/subnetworkUri", &format!("regions/{region}/subnetworks"));
    link(
        config,
        "/gceClusterConfig/nodeGroupAffinity/nodeGroupUri",
        &format!("zones/{zone}/nodeGroups"),
    );
    fill(config, "/gceClusterConfig/internalIpOnly", true);
    for feature in ["enableSecureBoot", "enableVtpm", "enableIntegrityMonitoring"] {
        fill(config, &format!("/gceClusterConfig/shieldedInstanceConfig/{feature}"), true);
    }
    add_scopes(config);
    complete_software(config);
    fill(config, "/masterConfig/numInstances", 1);
    if !allows_no_workers(config) {
        fill(config, "/workerConfig/numInstances", 2);
    }
    let of_workers = at(config, "/workerConfig/machineTypeUri").as_str().map(str::to_owned);
    for (group, letter) in GROUPS {
        let Some(group @ Value::Object(_)) = config.get_mut(group) else { continue };
        let inherited = of_workers.as_deref().filter(|_| letter == "sw");
        fill(group, "/machineTypeUri", inherited.unwrap_or("n2-standard-4"));
        group["machineTypeUri"] = machine_types::respelt(text(&group["machineTypeUri"])).into();
        fill(group, "/imageUri", "projects/cloud-dataproc/global/images/dataproc-2-2-deb12");
        fill(group, "/minCpuPlatform", "AUTOMATIC");
        fill(
            group,
            "/preemptibility",
            if letter == "sw" { "PREEMPTIBLE" } else { "NON_PREEMPTIBLE" },
        );
        fill(group, "/diskConfig/bootDiskType", "pd-standard");
        fill(group, "/diskConfig/bootDiskSizeGb", 1000);
        link(group, "/machineTypeUri", &format!("zones/{zone}/machineTypes"));
        group["imageUri"] = text(&group["imageUri"]).replace("/family/", "/latest-").into();
        link(group, "/imageUri", "global/images");
        for index in 0..items(&group["accelerators"]).len() {
            link(
                group,
                &format!("/accelerators/{index}/acceleratorTypeUri"),
                &format!("zones/{zone}/acceleratorTypes"),
            );
        }
    }
    if at(config, "/endpointConfig/enableHttpPortAccess") == true {
        let url =
            format!("https://{}-dot-{region}.dataproc.googleusercontent.com/yarn/", &uuid[..8]);
        put(config, "/endpointConfig/httpPorts/YARN ResourceManager", url.into());
    }
    fill(config, "/endpointConfig", json!({}));
}

/// Dataproc adds its base scopes only to a list that was given.
fn add_scopes(config: &mut Value) {
    const SCOPES: &str = "/gceClusterConfig/serviceAccountScopes";
    let mut scopes = items(at(config, SCOPES)).to_vec();
    let added = if scopes.is_empty() { &["cloud-platform"][..] } else { &BASE_SCOPES };
    scopes.extend(added.iter().map(|scope| json!(format!("{SCOPE}{scope}"))));
    scopes.sort_by(|one, other| text(one).cmp(text(other)));
    scopes.dedup();
    put(config, SCOPES, scopes.into());
}

fn complete_software(config: &mut Value) {
    fill(config, "/softwareConfig/imageVersion", "2.2");
    let version = text(at(config, "/softwareConfig/imageVersion"));
    let (number, system) = version.split_once('-').unwrap_or((version, "debian12"));
    let number = number.trim_end_matches(".prodcurrent").replace("preview", "3.0");
    let release = if number.matches('.').count() == 1 { ".84" } else { "" };
    let version = format!("{number}{release}-{system}");
    put(config, "/softwareConfig/imageVersion", version.into());
    for (key, value) in [
        ("spark:spark.executor.memory", "2893m"),
        ("yarn:yarn.nodemanager.resource.cpu-vcores", "4"),
    ] {
        fill(config, &format!("/softwareConfig/properties/{key}"), value);
    }
    for index in 0..items(&config["initializationActions"]).len() {
        fill(config, &format!("/initializationActions/{index}/executionTimeout"), "600s");
    }
}
