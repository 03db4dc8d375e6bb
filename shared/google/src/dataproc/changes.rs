use std::collections::BTreeSet;
use std::time::Duration;

use longhaul_engine::{Call, Effect, Field, Group, Power};
use serde_json::Value;

use super::NODE_GROUPS;
use super::rules::{autoscales, duration, timestamp};
use crate::names::same_resource;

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
    Scale,
    Labels,
}

impl Patch {
    pub fn properties(self) -> &'static [&'static str] {
        match self {
            Self::Schedule => &[
                "ClusterConfig.LifecycleConfig.IdleDeleteTtl",
                "ClusterConfig.LifecycleConfig.AutoDeleteTime",
                "ClusterConfig.LifecycleConfig.IdleStopTtl",
                "ClusterConfig.LifecycleConfig.AutoStopTime",
            ],
            Self::Autoscaling => &["ClusterConfig.AutoscalingConfig.PolicyUri"],
            Self::Scale => &[
                "ClusterConfig.WorkerConfig.NumInstances",
                "ClusterConfig.PreemptibleWorkerConfig.NumInstances",
            ],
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
    let schedule =
        cleared(Patch::Schedule).map(|field| field.hazardous().text_compared_by(same_time));
    let policy = cleared(Patch::Autoscaling).map(|field| field.text_compared_by(same_resource));
    vec![
        Patch::Schedule.call("UpdateSchedule", 10).changes(schedule),
        Patch::Autoscaling.call("UpdateAutoscaling", 10).changes(policy),
        Patch::Scale.call("ScaleWorkers", 120).disruptive().changes(Patch::Scale.fields()),
        Patch::Labels.call("UpdateLabels", 20).changes(cleared(Patch::Labels)),
        Group::new(Effect::Local, ["GracefulDecommissionTimeout"]),
        Group::new(Effect::Replace, identity()),
        Group::new(Effect::Replace, on_compute_engine()),
        Group::new(Effect::Replace, on_gke()),
    ]
}

/// The fields that Dataproc itself moves or forgets on this cluster.
pub fn floating(config: &Value) -> Vec<&'static str> {
    let mut fields = Vec::new();
    if config["PreemptibleWorkerConfig"].is_null() {
        // A secondary group with no VMs is dropped, with its settings.
        fields.extend([
            "ClusterConfig.PreemptibleWorkerConfig.Preemptibility",
            "ClusterConfig.PreemptibleWorkerConfig.DiskConfig",
            "ClusterConfig.PreemptibleWorkerConfig.InstanceFlexibilityPolicy",
        ]);
    }
    if autoscales(config) {
        fields.extend(Patch::Scale.properties());
    } else if config["WorkerConfig"]["MinNumInstances"].is_number() {
        // With a minimum, the create shrinks the primary group to the VMs that started.
        fields.push("ClusterConfig.WorkerConfig.NumInstances");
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
        field("GceClusterConfig.Network").text_compared_by(same_resource),
        cleared("GceClusterConfig.Subnetwork").text_compared_by(same_resource),
        cleared("GceClusterConfig.ServiceAccount"),
        field("GceClusterConfig.ServiceAccountScopes").compared_by(same_scopes),
        cleared("GceClusterConfig.Tags").unordered(),
        cleared("GceClusterConfig.Metadata"),
        cleared("GceClusterConfig.ResourceManagerTags"),
        cleared("GceClusterConfig.ReservationAffinity").unordered(),
        cleared("GceClusterConfig.NodeGroupAffinity").text_compared_by(same_resource),
        cleared("GceClusterConfig.ConfidentialInstanceConfig"),
        cleared("AuxiliaryNodeGroups").unordered().text_compared_by(same_resource),
        field("SoftwareConfig.ImageVersion")
            .text_compared_by(same_image_version)
            .resolved_by_cloud(is_release_channel),
        cleared("SoftwareConfig.OverrideProperties"),
        cleared("SoftwareConfig.OptionalComponents").unordered(),
        cleared("SecurityConfig"),
        cleared("InitializationAction"),
        cleared("EncryptionConfig"),
        cleared("DataprocMetricConfig").unordered(),
        cleared("EndpointConfig"),
        cleared("MetastoreConfig"),
        cleared("PreemptibleWorkerConfig.InstanceFlexibilityPolicy").unordered(),
    ];
    for group in ["MasterConfig", "WorkerConfig"] {
        fields.extend([
            field(&format!("{group}.MachineType")).text_compared_by(same_resource),
            field(&format!("{group}.ImageUri"))
                .text_compared_by(same_resource)
                .resolved_by_cloud(is_family_of),
            cleared(&format!("{group}.Accelerators")).unordered().text_compared_by(same_resource),
            cleared(&format!("{group}.InstanceFlexibilityPolicy")).unordered(),
        ]);
    }
    fields.extend(NODE_GROUPS.map(|group| field(&format!("{group}.DiskConfig")).ignoring_case()));
    fields
}

fn on_gke() -> [Field; 4] {
    let kubernetes = |path: &str| {
        Field::from(format!("VirtualClusterConfig.KubernetesClusterConfig.{path}").as_str())
    };
    [
        Field::from("VirtualClusterConfig").cleared_when_unset(),
        "VirtualClusterConfig.StagingBucket".into(),
        kubernetes("KubernetesNamespace"),
        // Dataproc never returns a pool's NodePoolConfig.
        kubernetes("GkeClusterConfig.NodePoolTarget").cleared_when_unset().unreadable(),
    ]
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
