use google_cloud_gkemulticloud_v1::model::{AwsCluster, aws_cluster};
use longhaul_engine::{Inventory, Observation, Outputs, Path, Power, Seen, State};
use serde_json::{Value, json};

use super::API;
use crate::names::Name;
use crate::{labels, outputs};

pub const OUTPUTS: &[(&str, &str)] = &[
    ("Name", "The cluster's name."),
    ("Project", "Its project."),
    ("Location", "The Google Cloud region that manages it."),
    ("Uid", "Google's id for it, which a later cluster of the same name does not share."),
    ("Endpoint", "The address of its API server."),
    ("ClusterCaCertificate", "The certificate of its authority, as PEM."),
    ("State", "Such as `RUNNING` or `DEGRADED`."),
    ("Reconciling", "Whether a change is in progress."),
    ("Errors", "What Google has found wrong with it."),
    ("CreateTime", "When it was created."),
    ("UpdateTime", "When it last changed."),
    ("Etag", "Changes whenever it does."),
    ("EffectiveAnnotations", "All its annotations, as JSON."),
    ("Fleet.Membership", "The full name of its fleet membership."),
    ("WorkloadIdentityConfig.IssuerUri", "Its OIDC issuer."),
    ("WorkloadIdentityConfig.WorkloadPool", "Its workload identity pool."),
    ("WorkloadIdentityConfig.IdentityProvider", "Its identity provider in that pool."),
];

const OUTPUT_ONLY: &[&str] = &[
    "clusterCaCertificate",
    "createTime",
    "endpoint",
    "errors",
    "etag",
    "fleet.membership",
    "name",
    "reconciling",
    "state",
    "uid",
    "updateTime",
    "workloadIdentityConfig",
];

pub struct Cluster {
    /// As in the physical id. The message's own name has the project's number.
    pub(super) name: Name,
    pub(super) message: AwsCluster,
}

impl Cluster {
    pub(super) fn seen(self) -> Observation<Self> {
        use aws_cluster::State::{Degraded, Error, Running, Stopping};
        let status = self.message.state.to_string();
        let state = match self.message.state {
            Stopping => State::Deleting,
            _ if self.message.reconciling => State::Busy(None),
            Running => State::Settled(Power::Running),
            Error | Degraded => {
                State::Broken(format!("the cluster is in {status}. {}", self.errors()))
            }
            _ => State::Busy(None),
        };
        Observation::Present(Seen {
            identity: Some(self.message.uid.clone()).filter(|uid| !uid.is_empty()),
            mark: labels::mark(&self.message.annotations),
            state,
            status,
            live: self,
        })
    }

    pub(super) fn properties(&self) -> Value {
        let annotations = labels::visible(&self.message.annotations);
        let mut properties = API.properties(&self.message.clone().set_annotations(annotations));
        properties["Name"] = json!(self.name.name);
        properties["Project"] = json!(self.name.project);
        properties["Location"] = json!(self.name.location);
        // Google leaves out a false, and a rollback needs a value to put back.
        let prometheus = Path::from("MonitoringConfig.ManagedPrometheusConfig.Enabled");
        if prometheus.get(&properties).is_none() {
            prometheus.set(&mut properties, false.into());
        }
        properties
    }

    pub(super) fn inventory(&self) -> Inventory {
        let reply = json!(self.message);
        Inventory {
            reply,
            imported: API.carried(),
            output_only: OUTPUT_ONLY,
            ..Inventory::default()
        }
    }

    pub(super) fn outputs(&self) -> Outputs {
        let message = json!(self.message);
        let identity = &message["workloadIdentityConfig"];
        outputs::as_text(json!({
            "Name": self.name.name,
            "Project": self.name.project,
            "Location": self.name.location,
            "Uid": message["uid"],
            "Endpoint": message["endpoint"],
            "ClusterCaCertificate": message["clusterCaCertificate"],
            "State": self.message.state.to_string(),
            "Reconciling": self.message.reconciling,
            "Errors": self.errors(),
            "CreateTime": message["createTime"],
            "UpdateTime": message["updateTime"],
            "Etag": message["etag"],
            "EffectiveAnnotations": message["annotations"],
            "Fleet.Membership": message["fleet"]["membership"],
            "WorkloadIdentityConfig.IssuerUri": identity["issuerUri"],
            "WorkloadIdentityConfig.WorkloadPool": identity["workloadPool"],
            "WorkloadIdentityConfig.IdentityProvider": identity["identityProvider"],
        }))
    }

    fn errors(&self) -> String {
        let messages = self.message.errors.iter().map(|error| error.message.as_str());
        messages.collect::<Vec<_>>().join("; ")
    }
}
