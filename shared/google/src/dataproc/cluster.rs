use google_cloud_dataproc_v1::model::{self, cluster_status};
use longhaul_engine::{Inventory, Observation, Outputs, Power, Seen, State};
use serde_json::{Value, json};

use super::API;
use crate::names::{Name, last_segment};
use crate::{labels, outputs};

pub const OUTPUTS: &[(&str, &str)] = &[
    ("Name", "The cluster's name, with its prefix."),
    ("Project", "Its project."),
    ("Region", "Its region."),
    ("ClusterUuid", "Dataproc's id for it, which a later cluster of the same name does not share."),
    ("State", "Such as `RUNNING` or `STOPPED`."),
    ("EffectiveLabels", "All its labels, as JSON."),
    ("ClusterConfig.Bucket", "The staging bucket in use, on either flavour of cluster."),
    ("ClusterConfig.TempBucket", "The temporary bucket in use."),
    ("ClusterConfig.GceClusterConfig.Zone", "The zone that it runs in."),
    ("ClusterConfig.SoftwareConfig.ImageVersion", "The image's full version."),
    ("ClusterConfig.MasterConfig.InstanceNames", "The masters' VM names, joined by commas."),
    (
        "ClusterConfig.WorkerConfig.InstanceNames",
        "The primary workers' VM names, joined by commas.",
    ),
    (
        "ClusterConfig.PreemptibleWorkerConfig.InstanceNames",
        "The secondary workers' VM names, joined by commas.",
    ),
    ("ClusterConfig.EndpointConfig.HttpPorts", "Each web interface's URL, as JSON."),
    ("ClusterConfig.LifecycleConfig.IdleStartTime", "When it last became idle."),
];

const OUTPUT_ONLY: &[&str] = &[
    "clusterUuid",
    "config.*.instanceFlexibilityPolicy.instanceMachineTypes",
    "config.*.instanceFlexibilityPolicy.instanceSelectionResults",
    "config.*.instanceNames",
    "config.*.instanceReferences",
    "config.*.isPreemptible",
    "config.*.managedGroupConfig",
    "config.auxiliaryNodeGroups.*.nodeGroup.name",
    "config.auxiliaryNodeGroups.*.nodeGroup.nodeGroupConfig.instanceNames",
    "config.endpointConfig.httpPorts",
    "config.lifecycleConfig.idleStartTime",
    "config.secondaryWorkerConfig.imageUri",
    "metrics",
    "status",
    "statusHistory",
];

/// The client writes enums as numbers, and 1 is `NON_PREEMPTIBLE`.
const DEFAULTS: &[(&str, &str)] = &[
    ("config.masterConfig.preemptibility", "1"),
    ("config.secondaryWorkerConfig.minCpuPlatform", "AUTOMATIC"),
    ("config.workerConfig.preemptibility", "1"),
];

pub struct Cluster {
    pub(super) name: Name,
    pub(super) message: model::Cluster,
}

impl Cluster {
    pub(super) fn seen(self) -> Observation<Self> {
        use cluster_status::State::{Deleting, Error, ErrorDueToUpdate, Running, Stopped};
        let status = self.message.status.clone().unwrap_or_default();
        let state = match status.state {
            Running => State::Settled(Power::Running),
            Stopped => State::Settled(Power::Paused),
            Deleting => State::Deleting,
            Error | ErrorDueToUpdate => {
                State::Broken(format!("the cluster is in {}. {}", status.state, status.detail))
            }
            _ => State::Busy(None),
        };
        Observation::Present(Seen {
            identity: Some(self.message.cluster_uuid.clone()).filter(|uuid| !uuid.is_empty()),
            mark: labels::mark(&self.message.labels),
            state,
            status: status.state.to_string(),
            live: self,
        })
    }

    pub(super) fn properties(&self) -> Value {
        let mut message = self.message.clone().set_labels(labels::visible(&self.message.labels));
        if message.virtual_cluster_config.is_some() {
            message.config = None;
        }
        let mut properties = API.properties(&message);
        properties["Name"] = json!(self.name.name);
        properties["Project"] = json!(self.name.project);
        properties["Region"] = json!(self.name.location);
        properties
    }

    pub(super) fn inventory(&self) -> Inventory {
        Inventory {
            reply: json!(self.message),
            imported: API.carried(),
            output_only: OUTPUT_ONLY,
            defaults: DEFAULTS,
            managed_by: (self.message.labels.contains_key("goog-dataproc-workflow-instance-id"))
                .then(|| "a Dataproc workflow".to_owned()),
        }
    }

    /// A patch that holds the live user mapping with these entries set or removed.
    pub(super) fn with_users<'a>(
        &self,
        entries: impl Iterator<Item = (String, Option<&'a str>)>,
    ) -> model::Cluster {
        let config = self.message.config.as_ref();
        let users = config.and_then(|config| config.security_config.clone()?.identity_config);
        let users =
            labels::merged(&users.unwrap_or_default().user_service_account_mapping, entries);
        let users = model::IdentityConfig::new().set_user_service_account_mapping(users);
        let security = model::SecurityConfig::new().set_identity_config(users);
        model::Cluster::new().set_config(model::ClusterConfig::new().set_security_config(security))
    }

    pub(super) fn outputs(&self) -> Outputs {
        let message = json!(self.message);
        let config = &message["config"];
        let virtual_bucket = message.pointer("/virtualClusterConfig/stagingBucket");
        let zone = config["gceClusterConfig"]["zoneUri"].as_str().map(last_segment);
        let state = self.message.status.as_ref().map(|status| status.state.to_string());
        let values = json!({
            "Name": self.name.name,
            "Project": self.name.project,
            "Region": self.name.location,
            "ClusterUuid": message["clusterUuid"],
            "State": state,
            "EffectiveLabels": message["labels"],
            "ClusterConfig.Bucket": virtual_bucket.unwrap_or(&config["configBucket"]),
            "ClusterConfig.TempBucket": config["tempBucket"],
            "ClusterConfig.GceClusterConfig.Zone": zone,
            "ClusterConfig.SoftwareConfig.ImageVersion": config["softwareConfig"]["imageVersion"],
            "ClusterConfig.MasterConfig.InstanceNames": config["masterConfig"]["instanceNames"],
            "ClusterConfig.WorkerConfig.InstanceNames": config["workerConfig"]["instanceNames"],
            "ClusterConfig.PreemptibleWorkerConfig.InstanceNames": config["secondaryWorkerConfig"]["instanceNames"],
            "ClusterConfig.EndpointConfig.HttpPorts": config["endpointConfig"]["httpPorts"],
            "ClusterConfig.LifecycleConfig.IdleStartTime": config["lifecycleConfig"]["idleStartTime"],
        });
        outputs::as_text(values)
    }
}
