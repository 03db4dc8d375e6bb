//! The boot disk, which is the one disk that Longhaul can make, grow and delete.

use std::time::Duration;

use google_cloud_compute_v1::model::{
    AttachedDisk, AttachedDiskInitializeParams, DisksResizeRequest, Instance, ZoneSetLabelsRequest,
    attached_disk,
};
use longhaul_engine::{Applied, CloudError, Failure};
use longhaul_tfstate::ImageName;

use super::api::{Addressee, send, spelt};
use super::disks;
use super::spec::{BootDisk, InitializeParams};
use crate::labels;
use crate::names::{last_segment, may_be_one_project, relative, same_resource};

/// Time for the disk of an instance that has just gone, or failed to come, to go too.
const WHILE_A_DISK_GOES: Failure = Failure::NotNow { patience: Some(Duration::from_mins(2)) };
/// Stands for the project of an image that names none. No project has so short a name.
const OWN_PROJECT: &str = "own";

pub(super) fn of(live: &Instance) -> Result<&AttachedDisk, CloudError> {
    let boot = live.disks.iter().find(|disk| disk.boot == Some(true));
    boot.ok_or_else(|| CloudError::rejected("the instance has no boot disk"))
}

/// As the insert call takes it.
pub(super) async fn request(
    to: &Addressee<'_>,
    given: &BootDisk,
) -> Result<AttachedDisk, CloudError> {
    let disk = disks::attachment(&given.attachment)?
        .set_boot(true)
        .set_auto_delete(given.auto_delete.unwrap_or(true))
        .set_or_clear_interface(given.interface.map(spelt::<attached_disk::Interface>))
        .set_or_clear_source(given.source.as_ref().map(|source| to.zonal("disks", source)));
    let Some(InitializeParams { image: Some(image), size, r#type, labels }) =
        &given.initialize_params
    else {
        return Ok(disk);
    };
    // Compute Engine would boot from that disk in place of a new one, and later delete it.
    let name = &to.place.name;
    if to.disk(name).await?.is_some() {
        let why = format!(
            "a disk called {name} already exists; give it as BootDisk.Source, delete it, or choose another Name"
        );
        return Err(CloudError::new(WHILE_A_DISK_GOES, why));
    }
    let params = AttachedDiskInitializeParams::new()
        .set_source_image(resolve(to, image).await?.to_string())
        .set_or_clear_disk_size_gb(*size)
        .set_labels(labels.iter().flatten())
        .set_or_clear_disk_type(r#type.as_ref().map(|name| to.zonal("diskTypes", name)));
    Ok(disk.set_initialize_params(params))
}

/// Refuses an image or type that the disk shows not to be its own. The instance shows neither.
pub(super) async fn check_origin(
    to: &Addressee<'_>,
    given: &BootDisk,
    live: &Instance,
) -> Result<(), CloudError> {
    let Some(InitializeParams { image: Some(image), r#type, .. }) = &given.initialize_params else {
        return Ok(());
    };
    let Some(name) = name_in_zone(to, of(live)?) else { return Ok(()) };
    let Some(disk) = to.disk(name).await? else { return Ok(()) };
    let differs = |field: &str, actual: &str, wanted: &str| {
        Err(CloudError::rejected(format!(
            "BootDisk.InitializeParams.{field} is {actual}, not {wanted}"
        )))
    };
    if let Some((wanted, actual)) = r#type.as_ref().zip(disk.r#type.as_ref())
        && !same_resource(wanted, actual)
    {
        return differs("Type", last_segment(actual), wanted);
    }
    if let Some(actual) = disk.source_image.as_deref().and_then(ImageName::from_link)
        && !may_stand_for(to, image, &actual).await?
    {
        return differs("Image", &actual.to_string(), image);
    }
    Ok(())
}

pub(super) async fn resize(to: &Addressee<'_>, given: &BootDisk, live: &Instance) -> Applied {
    let name = changeable(to, live, "resized")?;
    let size = given.initialize_params.as_ref().and_then(|params| params.size);
    let resize = to.api.disks().await?.resize().set_disk(name);
    send!(to, resize.set_body(DisksResizeRequest::new().set_or_clear_size_gb(size)))
}

/// The instance does not show its disk's labels, so they are read here.
pub(super) async fn relabel(
    to: &Addressee<'_>,
    live: &Instance,
    entries: Vec<(String, Option<&str>)>,
) -> Applied {
    let name = changeable(to, live, "labelled")?;
    let gone = || CloudError::not_now(format!("the disk {name} was not found"));
    let disk = to.disk(name).await?.ok_or_else(gone)?;
    let wanted = labels::merged(&disk.labels, entries);
    if wanted == disk.labels {
        return Ok(None);
    }
    let body = ZoneSetLabelsRequest::new().set_labels(wanted);
    let body = body.set_or_clear_label_fingerprint(disk.label_fingerprint);
    send!(to, to.api.disks().await?.set_labels().set_resource(name).set_body(body))
}

/// Whether two spellings can mean one image, or one family.
pub(super) fn same_image(one: &str, other: &str) -> bool {
    let others = meanings(other);
    meanings(one).iter().any(|one| {
        others.iter().any(|other| {
            let is_own = [one, other].iter().any(|image| image.project == OWN_PROJECT);
            (&one.name, one.is_family) == (&other.name, other.is_family)
                && (is_own || may_be_one_project(&one.project, &other.project))
        })
    })
}

/// Spells out an image of the instance's own project, so that it differs from another project's.
pub(super) fn in_project(image: &str, project: &str) -> Option<String> {
    let mut meanings = meanings(image);
    meanings.retain(|one| one.project == OWN_PROJECT);
    match &meanings[..] {
        [] => None,
        [only] => Some(ImageName { project: project.to_owned(), ..only.clone() }.to_string()),
        [either, ..] => Some(format!("{project}/{}", either.name)),
    }
}

/// A bare name that has a publisher is taken for the publisher's.
fn meanings(image: &str) -> Vec<ImageName> {
    let readings = ImageName::readings(image, OWN_PROJECT).into_iter();
    let (own, named): (Vec<_>, Vec<_>) = readings.partition(|one| one.project == OWN_PROJECT);
    if named.is_empty() { own } else { named }
}

fn changeable<'a>(
    to: &Addressee<'_>,
    live: &'a Instance,
    how: &str,
) -> Result<&'a str, CloudError> {
    name_in_zone(to, of(live)?).ok_or_else(|| {
        CloudError::rejected(format!(
            "a boot disk that is regional or in another project must be {how} outside Longhaul"
        ))
    })
}

/// `None` for a disk from elsewhere, whose name may be another disk's in the instance's zone.
fn name_in_zone<'a>(to: &Addressee<'_>, disk: &'a AttachedDisk) -> Option<&'a str> {
    let name = disks::name(disk);
    (relative(disk.source.as_deref()?) == to.zonal("disks", name)).then_some(name)
}

/// A short name can mean an image or a family, here or with its publisher.
async fn resolve(to: &Addressee<'_>, image: &str) -> Result<ImageName, CloudError> {
    let readings = ImageName::readings(image, &to.place.project);
    if let [only] = &readings[..] {
        return Ok(only.clone());
    }
    for reading in readings {
        if to.image(&reading).await?.is_some() {
            return Ok(reading);
        }
    }
    Err(CloudError::rejected(format!(
        "BootDisk.InitializeParams.Image: there is no image or family {image}"
    )))
}

/// An image that is gone, or that Longhaul may not read, can be of any family in its project.
async fn may_stand_for(
    to: &Addressee<'_>,
    wanted: &str,
    actual: &ImageName,
) -> Result<bool, CloudError> {
    let readings = ImageName::readings(wanted, &to.place.project);
    if readings.contains(actual) {
        return Ok(true);
    }
    let family = readings.iter().find(|one| one.is_family && one.project == actual.project);
    let Some(family) = family else { return Ok(false) };
    match to.image(actual).await {
        Err(error) if error.failure == Failure::Rejected => Ok(true),
        image => Ok(image?.is_none_or(|image| image.family.as_ref() == Some(&family.name))),
    }
}
