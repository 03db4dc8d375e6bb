//! `Custom::DataprocCluster`: `spec` is what users write, `rules` what it must obey, `changes` how
//! each field changes, `cluster` what Google's answer means, and this file the calls.

mod changes;
mod cluster;
mod rules;
mod spec;

use std::sync::LazyLock;
use std::time::Duration;

use google_cloud_dataproc_v1::client::ClusterController;
use google_cloud_dataproc_v1::model;
use google_cloud_wkt::FieldMask;
use longhaul_engine::{
    Action, Applied, CloudError, Delta, Failure, Group, Handle, Inventory, Observation, Outputs,
    Power, Problem, Profile, Resource, Review, Target,
};
use serde_json::Value;

use self::changes::Patch;
use self::cluster::Cluster;
use self::spec::Spec;
use crate::names::{Collection, Name};
use crate::translate::Translator;
use crate::{Clients, Google, labels, operation};

const CLUSTERS: Collection = Collection { scope: "regions", plural: "clusters" };
const NODE_GROUPS: [&str; 3] = ["MasterConfig", "WorkerConfig", "PreemptibleWorkerConfig"];
const GRANTS_SPREAD_IN: Duration = Duration::from_mins(7);

static API: LazyLock<Translator<Spec, model::Cluster>> = LazyLock::new(Translator::new);

pub struct DataprocCluster {
    google: Google,
    clients: Clients<ClusterController>,
}

impl DataprocCluster {
    pub fn new(google: Google) -> Self {
        Self { google, clients: Clients::default() }
    }

    async fn client(&self) -> Result<ClusterController, CloudError> {
        let host = "dataproc.googleapis.com";
        self.google.client(&self.clients, host, ClusterController::builder, |it| it.build()).await
    }

    async fn patch(
        &self,
        target: &Target<'_>,
        mut cluster: model::Cluster,
        mask: Vec<String>,
        grace: Option<google_cloud_wkt::Duration>,
    ) -> Applied {
        let Name { project, location, name } = CLUSTERS.locate(target.id)?;
        // Dataproc keeps its own labels whatever is sent.
        cluster.labels.retain(|key, _| !key.starts_with("goog-dataproc-"));
        let request = (self.client().await?.update_cluster())
            .set_cluster(cluster.set_project_id(&project).set_cluster_name(&name))
            .set_project_id(project)
            .set_region(location)
            .set_cluster_name(name)
            .set_update_mask(FieldMask::default().set_paths(mask))
            .set_or_clear_graceful_decommission_timeout(grace)
            .set_request_id(target.request_id);
        self.google.call(request.send()).await.map(operation::handle)
    }
}

/// A service account or grant that is minutes old looks like a missing one, and no code tells that
/// refusal from others. It comes in the reply, or later, when a VM is kept out of its buckets.
fn patient_with_grants(error: CloudError) -> CloudError {
    let message = error.message.to_ascii_lowercase();
    let signs = ["service account", "403 forbidden", "does not have storage."];
    if error.failure == Failure::Rejected
        && !message.contains("constraints/")
        && signs.iter().any(|sign| message.contains(sign))
    {
        return CloudError {
            failure: Failure::NotNow { patience: Some(GRANTS_SPREAD_IN) },
            ..error
        };
    }
    error
}

/// Addresses a stop, start or delete. The UUID keeps it from reaching a later cluster of that name.
macro_rules! addressed {
    ($request:expr, $target:expr, $live:expr) => {
        $request
            .set_project_id(&$live.name.project)
            .set_region(&$live.name.location)
            .set_cluster_name(&$live.name.name)
            .set_cluster_uuid(&$live.message.cluster_uuid)
            .set_request_id($target.request_id)
    };
}

impl Resource for DataprocCluster {
    type Spec = Spec;
    type Live = Cluster;
    type Call = Patch;

    const PROFILE: Profile = Profile {
        type_name: "Custom::DataprocCluster",
        terraform_type: "google_dataproc_cluster",
        name_property: "Name",
        longest_generated_name: rules::LONGEST_GENERATED_NAME,
        holds_data: true,
        actions: &[Action::Pause, Action::Resume],
        outputs: cluster::OUTPUTS,
        typical_create: Duration::from_secs(130),
        typical_delete: Duration::from_secs(90),
        notice: None,
    };

    const MARK_NEEDS: Option<Power> = Some(Power::Running);

    fn groups() -> Vec<Group<Patch>> {
        changes::groups()
    }

    fn complete(properties: &mut Value) {
        rules::complete(properties);
    }

    fn validate(spec: &Spec) -> Vec<Problem> {
        rules::problems(spec)
    }

    fn physical_id(&self, spec: &Spec, generated_name: &str) -> Result<String, Problem> {
        let project = self.google.project(spec.project.as_deref())?;
        let name = spec.name.as_deref().unwrap_or(generated_name);
        Ok(CLUSTERS.id(project, &spec.region, &rules::prefixed(spec.prefix.as_deref(), name)))
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        CLUSTERS.canonical(text, self.google.project(None).ok())
    }

    fn actual(live: &Cluster) -> Value {
        live.properties()
    }

    fn floating(actual: &Value) -> Vec<&'static str> {
        changes::floating(&actual["ClusterConfig"])
    }

    fn refusals(review: &Review<'_, Self>) -> Vec<Problem> {
        changes::refusals(review)
    }

    fn inventory(live: &Cluster) -> Inventory {
        live.inventory()
    }

    fn tidy_import(properties: &mut Value) {
        rules::unpin(properties);
    }

    fn outputs(live: &Cluster) -> Outputs {
        live.outputs()
    }

    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Cluster>, CloudError> {
        let (name, client) = (CLUSTERS.locate(id)?, self.client().await?);
        if let Some(Handle(handle)) = handle {
            let read = client.get_operation().set_name(handle).send();
            match operation::progress(self.google.find(read).await?) {
                Some(Observation::OperationFailed(error)) => {
                    return Ok(Observation::OperationFailed(patient_with_grants(error)));
                }
                Some(progress) => return Ok(progress),
                None => {}
            }
        }
        let read = (client.get_cluster())
            .set_project_id(&name.project)
            .set_region(&name.location)
            .set_cluster_name(&name.name);
        let found = self.google.find(read.send()).await?;
        Ok(found.map_or(Observation::Absent, |message| Cluster { name, message }.seen()))
    }

    async fn create(&self, target: &Target<'_>, spec: &Spec) -> Applied {
        let Name { project, location, name } = CLUSTERS.locate(target.id)?;
        let mut cluster = (API.message(spec)?.set_project_id(&project).set_cluster_name(name))
            .set_labels(labels::marked(spec.labels.as_ref(), target.mark));
        // Dataproc wants one config or the other, even an empty one.
        if cluster.virtual_cluster_config.is_none() {
            cluster.config.get_or_insert_default();
        }
        let request = (self.client().await?.create_cluster())
            .set_project_id(project)
            .set_region(location)
            .set_cluster(cluster)
            .set_request_id(target.request_id);
        self.google.call(request.send()).await.map(operation::handle).map_err(patient_with_grants)
    }

    async fn modify(&self, target: &Target<'_>, call: Patch, delta: &Delta<'_, Self>) -> Applied {
        let touched = call.properties().iter().filter(|property| delta.touches(property));
        let mask = touched.map(|property| API.mask_path(property)).collect();
        let cluster = match call {
            Patch::Labels => model::Cluster::new()
                .set_labels(labels::merged(&delta.live.message.labels, delta.entries("Labels"))),
            Patch::Users => delta.live.with_users(delta.entries(changes::USERS)),
            Patch::Schedule | Patch::Autoscaling | Patch::Scale => {
                model::Cluster::new().set_or_clear_config(API.message(delta.spec)?.config)
            }
        };
        let grace =
            delta.spec.graceful_decommission_timeout.as_deref().filter(|_| call == Patch::Scale);
        self.patch(target, cluster, mask, grace.and_then(rules::duration)).await
    }

    async fn set_mark(&self, target: &Target<'_>, live: &Cluster, present: bool) -> Applied {
        let labels = labels::with_mark(&live.message.labels, target.mark, present);
        self.patch(target, model::Cluster::new().set_labels(labels), vec!["labels".into()], None)
            .await
    }

    async fn act(&self, target: &Target<'_>, _: &Spec, live: &Cluster, action: Action) -> Applied {
        let client = self.client().await?;
        let started = match action {
            Action::Pause => {
                self.google.call(addressed!(client.stop_cluster(), target, live).send()).await
            }
            Action::Resume => {
                self.google.call(addressed!(client.start_cluster(), target, live).send()).await
            }
            other => {
                Err(CloudError::rejected(format!("a Dataproc cluster has no {other:?} action")))
            }
        };
        started.map(operation::handle)
    }

    async fn delete(&self, target: &Target<'_>, _: &Spec, live: &Cluster, _: bool) -> Applied {
        let request = addressed!(self.client().await?.delete_cluster(), target, live);
        self.google.call(request.send()).await.map(operation::handle)
    }
}
