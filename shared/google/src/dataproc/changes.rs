use std::collections::BTreeSet;
use std::time::Duration;

use longhaul_engine::{Call, Effect, Field, Group, Path, Power, Problem, Review};
use serde_json::{Map, Value};

use super::rules::{autoscales, duration, timestamp};
use super::{DataprocCluster, NODE_GROUPS};
use crate::machine_type;
use crate::names::same_resource;

pub const USERS: &str = "ClusterConfig.SecurityConfig.IdentityConfig.UserServiceAccountMapping";
const SCHEDULE: &str = "ClusterConfig.LifecycleConfig";
const DELETIONS: [&str; 2] =
    ["ClusterConfig.LifecycleConfig.IdleDeleteTtl", "ClusterConfig.LifecycleConfig.AutoDeleteTime"];
const WORKERS: &str = "ClusterConfig.WorkerConfig.NumInstances";
const SECONDARY_WORKERS: &str = "ClusterConfig.PreemptibleWorkerConfig.NumInstances";

/// Dataproc may add these to whatever scopes it is given.
const BASE_SCOPES: [&str; 3] = [
    "https://www.googleapis.com/auth/cloud.useraccounts.readonly",
    "https://www.googleapis.com/auth/devstorage.read_write",
    "https://www.googleapis.com/auth/logging.write",
];

/// What one PATCH may carry: a schedule cannot change together with anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patch {
    Schedule,
    Autoscaling,
    Users,
    Scale,
    Labels,
}

impl Patch {
    pub fn properties(self) -> &'static [&'static str] {
        match self {
            Self::Schedule => &[
                DELETIONS[0],
                DELETIONS[1],
                "ClusterConfig.LifecycleConfig.IdleStopTtl",
                "ClusterConfig.LifecycleConfig.AutoStopTime",
            ],
            Self::Autoscaling => &["ClusterConfig.AutoscalingConfig.PolicyUri"],
            Self::Users => &[USERS],
            Self::Scale => &[WORKERS, SECONDARY_WORKERS],
            Self::Labels => &["Labels"],
        }
    }

    fn call(self, name: &'static str, typical_seconds: u64) -> Call<Self> {
        Call::new(self, name, Duration::from_secs(typical_seconds)).needs(Power::Running)
    }

    fn fields(self) -> impl Iterator<Item = Field> {
        self.properties().iter().map(|&property| property.into())
    }
}

/// The schedule goes first, so that a cluster given longer to live does not expire during the rest.
pub fn groups() -> Vec<Group<Patch>> {
    let cleared = |patch: Patch| patch.fields().map(Field::cleared_when_unset);
    let schedule = cleared(Patch::Schedule).map(Field::judged_by_cloud).map(|field| {
        let deletes = DELETIONS.iter().any(|name| field.path == (*name).into());
        let field = field.text_compared_by(same_time);
        if deletes { field.irreversible_when(is_sooner) } else { field }
    });
    // The number of primary workers has no one default: it follows from the type of cluster.
    // A secondary group loses its settings with its last worker.
    let workers = [
        Field::from(WORKERS),
        Field::from(SECONDARY_WORKERS).defaults_to(0).irreversible_when(|wanted, _| wanted == 0),
    ];
    let policy = cleared(Patch::Autoscaling).map(|field| field.text_compared_by(same_resource));
    vec![
        Patch::Schedule.call("UpdateSchedule", 10).changes(schedule),
        Patch::Autoscaling.call("UpdateAutoscaling", 10).changes(policy),
        Patch::Users.call("UpdateUsers", 60).changes(cleared(Patch::Users)),
        Patch::Scale.call("ScaleWorkers", 120).disruptive().changes(workers),
        Patch::Labels.call("UpdateLabels", 20).changes(cleared(Patch::Labels)),
        Group::new(Effect::Local, ["GracefulDecommissionTimeout"]),
        Group::new(Effect::Replace, identity()),
        Group::new(Effect::Replace, on_compute_engine()),
        Group::new(Effect::Replace, on_gke()),
    ]
}

/// Dataproc changes a schedule or the users of a cluster that was made with them, but adds neither.
pub fn refusals(review: &Review<'_, DataprocCluster>) -> Vec<Problem> {
    let size = |block: &str| {
        Path::from(block).get(review.current).and_then(Value::as_object).map_or(0, Map::len)
    };
    // A live cluster keeps the block, with no properties in it, when its schedule is removed.
    let has_schedule = review.live.map_or(size(SCHEDULE) > 0, |live| {
        live.message.config.as_ref().is_some_and(|config| config.lifecycle_config.is_some())
    });
    let changed = review.differences.iter().filter(|one| one.path.is_within(&USERS.into()));
    let (set, removed): (Vec<_>, Vec<_>) = changed.partition(|one| one.wanted.is_some());
    let switches_tenancy = size(USERS) == 0 || set.is_empty() && removed.len() >= size(USERS);
    let refused = [
        (SCHEDULE, !has_schedule, "cannot be added to a cluster that was made without a schedule"),
        (USERS, switches_tenancy, "cannot turn multi-tenancy on or off"),
    ];
    let refused = refused.into_iter().filter(|(path, is_so, _)| *is_so && review.touches(path));
    refused
        .map(|(path, _, why)| {
            Problem::new(path, format!("{why}; also change Name, to replace the cluster"))
        })
        .collect()
}

/// The fields that Dataproc itself moves or forgets on this cluster.
pub fn floating(config: &Value) -> Vec<&'static str> {
    let mut fields = Vec::new();
    if config["PreemptibleWorkerConfig"].is_null() {
        // A secondary group with no VMs is dropped, with its settings.
        fields.extend([
            "ClusterConfig.PreemptibleWorkerConfig.MachineType",
            "ClusterConfig.PreemptibleWorkerConfig.Preemptibility",
            "ClusterConfig.PreemptibleWorkerConfig.DiskConfig",
            "ClusterConfig.PreemptibleWorkerConfig.InstanceFlexibilityPolicy",
        ]);
    }
    if autoscales(config) {
        fields.extend(Patch::Scale.properties());
    } else if config["WorkerConfig"]["MinNumInstances"].is_number() {
        // With a minimum, the create shrinks the primary group to the VMs that started.
        fields.push(WORKERS);
    }
    fields
}

fn identity() -> [Field; 4] {
    [
        "Name".into(),
        Field::from("Prefix").cleared_when_unset().unreadable(),
        "Project".into(),
        "Region".into(),
    ]
}

/// Removing a field replaces the cluster, unless Dataproc would have chosen a value for it.
fn on_compute_engine() -> Vec<Field> {
    let field = |path: &str| Field::from(format!("ClusterConfig.{path}").as_str());
    let cleared = |path: &str| field(path).cleared_when_unset();
    let mut fields = vec![
        "ClusterConfig".into(),
        field("GceClusterConfig.Zone").text_compared_by(same_resource),
        field("GceClusterConfig.Network").defaults_to("default").text_compared_by(same_resource),
        cleared("GceClusterConfig.Subnetwork").text_compared_by(same_resource),
        cleared("GceClusterConfig.ServiceAccount"),
        field("GceClusterConfig.ServiceAccountScopes").compared_by(same_scopes),
        cleared("GceClusterConfig.Tags").unordered(),
        cleared("GceClusterConfig.Metadata").confidential(),
        cleared("GceClusterConfig.ResourceManagerTags"),
        cleared("GceClusterConfig.ReservationAffinity").unordered().text_compared_by(same_resource),
        cleared("GceClusterConfig.NodeGroupAffinity").text_compared_by(same_resource),
        cleared("GceClusterConfig.ConfidentialInstanceConfig"),
        cleared("AuxiliaryNodeGroups").unordered().text_compared_by(machine_type::same),
        field("SoftwareConfig.ImageVersion")
            .text_compared_by(same_image_version)
            .resolved_by_cloud(is_release_channel),
        cleared("SoftwareConfig.OverrideProperties").confidential(),
        cleared("SoftwareConfig.OptionalComponents").unordered(),
        cleared("SecurityConfig"),
        cleared("SecurityConfig.KerberosConfig.KmsKeyUri").text_compared_by(same_resource),
        cleared("InitializationAction"),
        cleared("EncryptionConfig").text_compared_by(same_resource).holding_up_data(),
        cleared("DataprocMetricConfig").unordered(),
        cleared("EndpointConfig"),
        cleared("MetastoreConfig").text_compared_by(same_resource),
        field("MasterConfig.NumInstances").defaults_to(1),
        field("PreemptibleWorkerConfig.Preemptibility")
            .defaults_to("PREEMPTIBLE")
            .compared_by(|wanted, actual| is_shown_or_implied(wanted, actual, "PREEMPTIBLE")),
    ];
    for group in ["MasterConfig", "WorkerConfig"] {
        fields.extend([
            field(&format!("{group}.MinCpuPlatform"))
                .defaults_to("AUTOMATIC")
                .compared_by(|wanted, actual| is_shown_or_implied(wanted, actual, "AUTOMATIC")),
            field(&format!("{group}.ImageUri"))
                .text_compared_by(same_resource)
                .resolved_by_cloud(is_family_of),
            cleared(&format!("{group}.Accelerators")).unordered().text_compared_by(same_resource),
        ]);
    }
    for group in NODE_GROUPS {
        fields.extend([
            field(&format!("{group}.MachineType")).text_compared_by(machine_type::same),
            field(&format!("{group}.DiskConfig")).ignoring_case(),
            field(&format!("{group}.DiskConfig.NumLocalSsds")).defaults_to(0),
            field(&format!("{group}.DiskConfig.LocalSsdInterface"))
                .defaults_to("scsi")
                .compared_by(|wanted, actual| is_shown_or_implied(wanted, actual, "scsi")),
            cleared(&format!("{group}.InstanceFlexibilityPolicy"))
                .unordered()
                .text_compared_by(machine_type::same),
        ]);
    }
    fields
}

fn on_gke() -> [Field; 7] {
    let kubernetes = |path: &str| {
        Field::from(format!("VirtualClusterConfig.KubernetesClusterConfig.{path}").as_str())
    };
    let link = |field: Field| field.cleared_when_unset().text_compared_by(same_resource);
    [
        Field::from("VirtualClusterConfig").cleared_when_unset(),
        "VirtualClusterConfig.StagingBucket".into(),
        link("VirtualClusterConfig.AuxiliaryServicesConfig".into()),
        kubernetes("KubernetesNamespace"),
        kubernetes("KubernetesSoftwareConfig.Properties").cleared_when_unset().confidential(),
        link(kubernetes("GkeClusterConfig.GkeClusterTarget")),
        // Dataproc never returns a pool's NodePoolConfig.
        link(kubernetes("GkeClusterConfig.NodePoolTarget")).unreadable(),
    ]
}

/// Dataproc may leave out a word that has its default, and may change its case.
fn is_shown_or_implied(wanted: &Value, actual: &Value, default: &str) -> bool {
    let [wanted, actual] = [wanted, actual].map(|word| word.as_str().unwrap_or(default));
    wanted.eq_ignore_ascii_case(actual)
}

/// Whether a limit is new, or ends sooner than the present one.
fn is_sooner(wanted: &Value, actual: &Value) -> bool {
    let seconds = |limit: &Value| {
        let text = limit.as_str()?;
        duration(text).map(|span| span.seconds()).or_else(|| Some(timestamp(text)?.seconds()))
    };
    seconds(wanted).is_some_and(|wanted| seconds(actual).is_none_or(|actual| wanted < actual))
}

fn same_scopes(wanted: &Value, actual: &Value) -> bool {
    fn chosen(scopes: &Value) -> BTreeSet<&str> {
        let scopes = scopes.as_array().into_iter().flatten().filter_map(Value::as_str);
        scopes.filter(|scope| !BASE_SCOPES.contains(scope)).collect()
    }
    // An empty list asks for Dataproc's defaults.
    wanted.as_array().is_none_or(Vec::is_empty) || chosen(wanted) == chosen(actual)
}

/// `2.2` and `2.2-debian12` are both answered with a version such as `2.2.84-debian12`.
fn same_image_version(wanted: &str, actual: &str) -> bool {
    let (number, system) = wanted.split_once('-').unwrap_or((wanted, ""));
    let (actual_number, actual_system) = actual.split_once('-').unwrap_or((actual, ""));
    format!("{actual_number}.").starts_with(&format!("{number}.")) && actual_system.contains(system)
}

/// `preview` and `2.2.prodcurrent` are answered with the release that they stood for at the create.
fn is_release_channel(wanted: &str, actual: &str) -> bool {
    let series = wanted.replace(".prodcurrent", "").replace(".prodprevious", "");
    wanted.starts_with("preview") || same_image_version(&series, actual)
}

/// Dataproc may answer with the image that a family stood for.
fn is_family_of(wanted: &str, actual: &str) -> bool {
    let is_family = |image: &str| image.contains("/images/family/");
    is_family(wanted) && !is_family(actual)
}

fn same_time(wanted: &str, actual: &str) -> bool {
    (duration(wanted), timestamp(wanted)) == (duration(actual), timestamp(actual))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_version_matches_only_its_own_releases() {
        for wanted in ["2.2", "2.2-debian12", "2.2.84", "2.2.84-debian12"] {
            assert!(same_image_version(wanted, "2.2.84-debian12"), "{wanted}");
        }
        for wanted in ["2.1", "2.2-ubuntu22", "2.2.8", "2.2.85-debian12"] {
            assert!(!same_image_version(wanted, "2.2.84-debian12"), "{wanted}");
        }
    }
}
