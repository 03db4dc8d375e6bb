//! `Custom::GkeAwsCluster`: `spec` is what users write, `rules` what it must obey, `changes` how
//! each field changes, `cluster` what Google's answer means, and this file the calls.
#![expect(deprecated, reason = "Google is ending this API; nothing outside this folder uses it")]

mod changes;
mod cluster;
mod rules;
mod spec;

use std::sync::LazyLock;
use std::time::Duration;

use google_cloud_gax::options::RequestOptionsBuilder;
use google_cloud_gkemulticloud_v1::client::AwsClusters;
use google_cloud_gkemulticloud_v1::model::AwsCluster;
use google_cloud_longrunning::model::Operation;
use google_cloud_wkt::FieldMask;
use longhaul_engine::{
    Applied, CloudError, Delta, Failure, Group, Handle, Inventory, Observation, Outputs, Problem,
    Profile, Resource, Review, Target,
};
use serde_json::Value;

use self::cluster::Cluster;
use self::spec::Spec;
use crate::names::{Collection, Name};
use crate::translate::Translator;
use crate::{Clients, Google, labels, operation};

const CLUSTERS: Collection = Collection { scope: "locations", plural: "awsClusters" };

static API: LazyLock<Translator<Spec, AwsCluster>> = LazyLock::new(Translator::new);

/// Every call is billed to the cluster's own project, whichever project the caller belongs to.
pub struct GkeAwsCluster {
    google: Google,
    clients: Clients<AwsClusters>,
}

impl GkeAwsCluster {
    pub fn new(google: Google) -> Self {
        Self { google, clients: Clients::default() }
    }

    async fn client(&self, name: &Name) -> Result<AwsClusters, CloudError> {
        let host = format!("{}-gkemulticloud.googleapis.com", name.location);
        self.google.client(&self.clients, &host, AwsClusters::builder, |it| it.build()).await
    }

    /// Sends a request for validation only, and then in earnest.
    async fn validate_and_send<Sent: Future<Output = google_cloud_gax::Result<Operation>>>(
        &self,
        send: impl Fn(bool) -> Sent,
    ) -> Applied {
        self.google.call(send(true)).await.map_err(|error| match error.failure {
            Failure::Uncertain => CloudError::not_now(error.message),
            _ => error,
        })?;
        self.google.call(send(false)).await.map(operation::handle)
    }

    /// The etag keeps a map that was merged with an old reading from undoing another writer's change.
    async fn patch(
        &self,
        target: &Target<'_>,
        live: &Cluster,
        cluster: AwsCluster,
        mask: Vec<String>,
    ) -> Applied {
        let request = (self.client(&live.name).await?.update_aws_cluster())
            .set_aws_cluster(cluster.set_name(target.id).set_etag(&live.message.etag))
            .set_update_mask(FieldMask::default().set_paths(mask))
            .with_quota_project(&live.name.project);
        self.validate_and_send(|only| request.clone().set_validate_only(only).send()).await
    }
}

impl Resource for GkeAwsCluster {
    type Spec = Spec;
    type Live = Cluster;
    type Call = ();

    const PROFILE: Profile = Profile {
        type_name: "Custom::GkeAwsCluster",
        terraform_type: "google_container_aws_cluster",
        name_property: "Name",
        longest_generated_name: 40,
        holds_data: true,
        actions: &[],
        outputs: cluster::OUTPUTS,
        typical_create: Duration::from_mins(12),
        typical_delete: Duration::from_mins(8),
        notice: Some(
            "Google turns off the GKE on AWS API on 17 March 2027. After that Longhaul cannot \
             change or delete these clusters: move their workloads and delete them first.",
        ),
    };

    fn groups() -> Vec<Group<()>> {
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
        Ok(CLUSTERS.id(project, &spec.location, spec.name.as_deref().unwrap_or(generated_name)))
    }

    fn parse_id(&self, text: &str) -> Option<String> {
        CLUSTERS.canonical(text, self.google.project(None).ok())
    }

    fn actual(live: &Cluster) -> Value {
        live.properties()
    }

    fn outputs(live: &Cluster) -> Outputs {
        live.outputs()
    }

    fn inventory(live: &Cluster) -> Inventory {
        live.inventory()
    }

    fn refusals(review: &Review<'_, Self>) -> Vec<Problem> {
        changes::refused_upgrade(review).into_iter().collect()
    }

    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Cluster>, CloudError> {
        let name = CLUSTERS.locate(id)?;
        let client = self.client(&name).await?;
        if let Some(Handle(handle)) = handle {
            let read = client.get_operation().set_name(handle).with_quota_project(&name.project);
            if let Some(progress) = operation::progress(self.google.find(read.send()).await?) {
                return Ok(progress);
            }
        }
        let read = client.get_aws_cluster().set_name(id).with_quota_project(&name.project);
        let found = self.google.find(read.send()).await?;
        Ok(found.map_or(Observation::Absent, |message| Cluster { name, message }.seen()))
    }

    async fn create(&self, target: &Target<'_>, spec: &Spec) -> Applied {
        let name = CLUSTERS.locate(target.id)?;
        let annotations = labels::marked(spec.annotations.as_ref(), target.mark);
        let request = (self.client(&name).await?.create_aws_cluster())
            .set_parent(format!("projects/{}/locations/{}", name.project, name.location))
            .set_aws_cluster_id(name.name)
            .set_aws_cluster(API.message(spec)?.set_annotations(annotations))
            .with_quota_project(name.project);
        self.validate_and_send(|only| request.clone().set_validate_only(only).send()).await
    }

    async fn modify(&self, target: &Target<'_>, (): (), delta: &Delta<'_, Self>) -> Applied {
        let live = &delta.live.message;
        let mut cluster = API.message(delta.spec)?;
        cluster.annotations = labels::merged(&live.annotations, delta.entries("Annotations"));
        if let (Some(wanted), Some(live)) = (&mut cluster.control_plane, &live.control_plane) {
            wanted.tags = labels::merged(&live.tags, delta.entries("ControlPlane.Tags"));
            if let Some(volume) = wanted.root_volume.as_mut().filter(|_| changes::leaves_gp3(delta))
            {
                (volume.iops, volume.throughput) = (0, 0);
            }
        }
        self.patch(target, delta.live, cluster, changes::mask(delta)).await
    }

    async fn set_mark(&self, target: &Target<'_>, live: &Cluster, present: bool) -> Applied {
        let annotations = labels::with_mark(&live.message.annotations, target.mark, present);
        let cluster = AwsCluster::new().set_annotations(annotations);
        self.patch(target, live, cluster, vec!["annotations".into()]).await
    }

    async fn delete(&self, target: &Target<'_>, spec: &Spec, live: &Cluster, _: bool) -> Applied {
        let request = (self.client(&live.name).await?.delete_aws_cluster())
            .set_name(target.id)
            .set_etag(&live.message.etag)
            .set_allow_missing(true)
            .set_ignore_errors(spec.force_delete == Some(true))
            .with_quota_project(&live.name.project);
        self.google.call(request.send()).await.map(operation::handle)
    }
}
