//! The Compute clients, and their zonal operations.

use google_cloud_compute_v1::client::{Disks, Images, Instances};
use google_cloud_compute_v1::model::operation::Status;
use google_cloud_compute_v1::model::{Disk, Image, Instance, Operation};
use longhaul_engine::{Applied, CloudError, Failure, Handle, Observation, Target};
use longhaul_tfstate::ImageName;

use super::INSTANCES;
use crate::names::{Name, part, region_of, relative};
use crate::{Clients, Google, error};

const HOST: &str = "compute.googleapis.com";

pub(super) struct Api {
    pub google: Google,
    instances: Clients<Instances>,
    disks: Clients<Disks>,
    images: Clients<Images>,
}

/// The instance that a changing call goes to.
pub(super) struct Addressee<'a> {
    pub api: &'a Api,
    pub instances: Instances,
    pub place: Name,
    pub target: &'a Target<'a>,
}

/// Addresses a request, sends it and returns its operation. Each call's builder has the same
/// setters, but they share no trait.
macro_rules! send {
    ($to:expr, $request:expr) => {{
        let request = $request.set_project(&$to.place.project).set_zone(&$to.place.location);
        let sent = request.set_request_id($to.target.request_id).send();
        $crate::compute::api::handle($to.api.google.call(sent).await?)
    }};
}
pub(super) use send;

impl Api {
    pub fn new(google: Google) -> Self {
        Self {
            google,
            instances: Clients::default(),
            disks: Clients::default(),
            images: Clients::default(),
        }
    }

    pub async fn to<'a>(&'a self, target: &'a Target<'a>) -> Result<Addressee<'a>, CloudError> {
        let place = INSTANCES.locate(target.id)?;
        Ok(Addressee { api: self, instances: self.instances().await?, place, target })
    }

    /// With the project spelt as the instance's own links spell it, though the id may have its number.
    pub async fn to_live<'a>(
        &'a self,
        target: &'a Target<'a>,
        live: &Instance,
    ) -> Result<Addressee<'a>, CloudError> {
        let mut to = self.to(target).await?;
        if let Some(project) = live.zone.as_deref().and_then(|zone| part(zone, "projects")) {
            project.clone_into(&mut to.place.project);
        }
        Ok(to)
    }

    pub async fn disks(&self) -> Result<Disks, CloudError> {
        self.google.client(&self.disks, HOST, Disks::builder, |builder| builder.build()).await
    }

    pub async fn instance(&self, place: &Name) -> Result<Option<Instance>, CloudError> {
        let get =
            self.instances().await?.get().set_project(&place.project).set_zone(&place.location);
        self.google.find(get.set_instance(&place.name).send()).await
    }

    /// The image, or the family's newest.
    pub async fn image(&self, image: &ImageName) -> Result<Option<Image>, CloudError> {
        let ImageName { project, name, is_family } = image;
        let images = self
            .google
            .client(&self.images, HOST, Images::builder, |builder| builder.build())
            .await?;
        if *is_family {
            self.google
                .find(images.get_from_family().set_project(project).set_family(name).send())
                .await
        } else {
            self.google.find(images.get().set_project(project).set_image(name).send()).await
        }
    }

    /// `None` once the operation has ended well, or so long ago that it is forgotten.
    pub async fn follow(
        &self,
        place: &Name,
        handle: &Handle,
    ) -> Result<Option<Observation<Instance>>, CloudError> {
        let get = self.instances().await?.get_operation().set_project(&place.project);
        let get = get.set_zone(&place.location).set_operation(&handle.0);
        let Some(operation) = self.google.find(get.send()).await? else { return Ok(None) };
        if operation.status == Some(Status::Done) {
            return Ok(failure(&operation).map(Observation::OperationFailed));
        }
        let status =
            format!("{} in progress", operation.operation_type.as_deref().unwrap_or("operation"));
        Ok(Some(Observation::Working { status, look_again_in: None }))
    }

    async fn instances(&self) -> Result<Instances, CloudError> {
        self.google
            .client(&self.instances, HOST, Instances::builder, |builder| builder.build())
            .await
    }
}

impl Addressee<'_> {
    /// The path of something in the instance's zone, unless it is given as a path or link.
    pub fn zonal(&self, collection: &str, name: &str) -> String {
        let Name { project, location, .. } = &self.place;
        path(project, &format!("zones/{location}/{collection}"), name)
    }

    /// The same, for something in its region.
    pub fn regional(&self, project: &str, collection: &str, name: &str) -> String {
        path(project, &format!("regions/{}/{collection}", region_of(&self.place.location)), name)
    }

    /// A disk in the instance's zone.
    pub async fn disk(&self, name: &str) -> Result<Option<Disk>, CloudError> {
        let get = self.api.disks().await?.get().set_project(&self.place.project);
        let get = get.set_zone(&self.place.location).set_disk(name);
        self.api.google.find(get.send()).await.map_err(CloudError::before_any_change)
    }

    pub async fn image(&self, image: &ImageName) -> Result<Option<Image>, CloudError> {
        self.api.image(image).await.map_err(CloudError::before_any_change)
    }
}

/// The API takes no bare names.
pub(super) fn path(project: &str, collection: &str, name: &str) -> String {
    match relative(name) {
        full if full.starts_with("projects/") => full.to_owned(),
        partial if partial.contains('/') => format!("projects/{project}/{partial}"),
        bare => format!("projects/{project}/{collection}/{bare}"),
    }
}

/// One of the spec's enums as the client's, which is made from its name.
pub(super) fn spelt<T: for<'a> From<&'a str>>(choice: impl serde::Serialize) -> T {
    serde_json::json!(choice).as_str().unwrap_or_default().into()
}

pub(super) fn handle(operation: Operation) -> Applied {
    let unnamed = || CloudError::uncertain("Compute Engine's reply names no operation");
    operation.name.map(|name| Some(Handle(name))).ok_or_else(unnamed)
}

fn failure(operation: &Operation) -> Option<CloudError> {
    let errors = operation.error.iter().flat_map(|error| &error.errors);
    let errors = errors.map(|one| {
        let code = one.code.as_deref().unwrap_or("ERROR");
        // The advice, such as the zones that have capacity, goes before a long message can cut it off.
        let advice = one.error_details.iter();
        let advice =
            advice.filter_map(|detail| detail.localized_message.as_ref()?.message.as_deref());
        let mut texts: Vec<&str> = advice.chain(one.message.as_deref()).collect();
        texts.dedup();
        error::of_compute_operation(code, format!("{code}: {}", texts.join(" ")))
    });
    let together = errors.reduce(|one, other| {
        let failure = if other.failure == Failure::Rejected { other.failure } else { one.failure };
        CloudError::new(failure, format!("{one}; {other}"))
    });
    together.or_else(|| {
        let status = operation.http_error_status_code.filter(|status| *status >= 400)?;
        Some(CloudError::rejected(format!("the operation ended with HTTP {status}")))
    })
}
