//! Attached disks, and the keys of all disks.
#![expect(deprecated, reason = "Google has deprecated customer-supplied keys; old disks have them")]

use google_cloud_compute_v1::model::attached_disk::Type;
use google_cloud_compute_v1::model::{
    AttachedDisk, CustomerEncryptionKey, Instance, attached_disk,
};
use longhaul_engine::{Applied, CloudError, Difference, Problem, Secret};
use longhaul_tfstate::key_sha256;
use serde_json::Value;

use super::api::{Addressee, send, spelt};
use super::live::{self, agrees, items};
use super::spec::{Attachment, Mode, Spec};
use crate::names::{last_segment, same_resource, without_key_version};

pub(super) fn are_as_wanted(wanted: &Value, actual: &Value) -> bool {
    let (wanted, actual) = (items(wanted), items(actual));
    let is_attached = |one: &Value| {
        actual.iter().any(|disk| fits(one, disk) && agrees(one, disk, "KmsKeySelfLink"))
    };
    wanted.len() == actual.len() && wanted.iter().all(is_attached)
}

/// Disks that something else attached, which a change to the list must not detach.
pub(super) fn strangers(list: &Difference, wanted: &Value, current: &Value) -> Vec<Problem> {
    let named = || list.earlier.iter().chain([wanted]).flat_map(items);
    let strangers =
        items(current).iter().filter(|disk| !named().any(|one| agrees(one, disk, "Source")));
    let refuse = |disk: &Value| {
        let name = last_segment(disk["Source"].as_str().unwrap_or_default());
        Problem::new(
            "AttachedDisk",
            format!("something else attached {name}; add it to the list, or detach it"),
        )
    };
    strangers.map(refuse).collect()
}

/// Makes the next call towards the wanted list. Detaching comes first, to free device names.
pub(super) async fn change(
    to: &Addressee<'_>,
    spec: &Spec,
    wanted: &Value,
    live: &Instance,
) -> Applied {
    let attached: Vec<_> = data_disks(live).map(|disk| (disk, live::disk(disk))).collect();
    for (disk, _) in &attached {
        check_key(spec, disk)?;
    }
    let wanted = items(wanted);
    if let Some((disk, _)) =
        attached.iter().find(|(_, shown)| !wanted.iter().any(|one| fits(one, shown)))
    {
        let detach = to.instances.detach_disk().set_instance(&to.place.name);
        return send!(to, detach.set_device_name(disk.device_name.clone().unwrap_or_default()));
    }
    let mut pairs = wanted.iter().zip(&spec.attached_disk);
    let Some((_, disk)) =
        pairs.find(|(one, _)| !attached.iter().any(|(_, shown)| fits(one, shown)))
    else {
        return Ok(None);
    };
    let body = attachment(&disk.attachment)?.set_source(to.zonal("disks", &disk.source));
    send!(to, to.instances.attach_disk().set_instance(&to.place.name).set_body(body))
}

pub(super) fn attachment(given: &Attachment) -> Result<AttachedDisk, CloudError> {
    Ok(AttachedDisk::new()
        .set_or_clear_device_name(given.device_name.as_ref())
        .set_or_clear_mode(given.mode.map(spelt::<attached_disk::Mode>))
        .set_or_clear_disk_encryption_key(key(given)?))
}

pub(super) fn key(given: &Attachment) -> Result<Option<CustomerEncryptionKey>, CloudError> {
    let revealed = |key: &Secret| {
        key.revealed().map(|text| text.trim().to_owned()).ok_or_else(|| {
            CloudError::rejected(
                "a literal disk key is erased when its stack operation ends; \
                 give it as a {{resolve:secretsmanager:...}} reference to use it later",
            )
        })
    };
    let key = CustomerEncryptionKey::new()
        .set_or_clear_raw_key(given.disk_encryption_key_raw.as_ref().map(revealed).transpose()?)
        .set_or_clear_rsa_encrypted_key(
            given.disk_encryption_key_rsa.as_ref().map(revealed).transpose()?,
        )
        .set_or_clear_kms_key_name(given.kms_key_self_link.as_ref())
        .set_or_clear_kms_key_service_account(given.disk_encryption_service_account.as_ref());
    Ok(Some(key).filter(|key| *key != CustomerEncryptionKey::new()))
}

/// A disk's key cannot change. Taking a wrong one would only show at the next start.
pub(super) fn check_key(spec: &Spec, disk: &AttachedDisk) -> Result<(), CloudError> {
    let Some(given) = described(spec, disk) else { return Ok(()) };
    let raw = given.disk_encryption_key_raw.as_ref().and_then(Secret::revealed);
    let kms = given.kms_key_self_link.as_deref();
    let is_wrong = raw.is_some_and(|key| key_sha256(key).as_deref() != shown_sha256(disk))
        || (given.disk_encryption_key_rsa.is_some() && shown_sha256(disk).is_none())
        || kms.is_some_and(|key| !kms_key(disk).is_some_and(|shown| same_resource(key, shown)));
    if is_wrong {
        return Err(CloudError::rejected(format!(
            "that is not the key of {}, and a disk's key cannot change",
            name(disk)
        )));
    }
    Ok(())
}

/// A disk that one instance may write to cannot be attached to another.
pub(super) fn collision(predecessor: &Instance, successor: &Spec) -> Option<Problem> {
    let boot = &successor.boot_disk;
    let boot = boot.source.iter().map(|source| ("BootDisk.Source", source, &boot.attachment));
    let attached =
        successor.attached_disk.iter().map(|disk| ("AttachedDisk", &disk.source, &disk.attachment));
    boot.chain(attached).find_map(|(field, source, wanted)| {
        let in_its_zone = format!("zones/{}/disks/{source}", successor.zone);
        let source = if source.contains('/') { source } else { &in_its_zone };
        let held = predecessor.disks.iter().find(|disk| is_from(disk, source))?;
        let shared =
            wanted.mode == Some(Mode::ReadOnly) && held.mode == Some(attached_disk::Mode::ReadOnly);
        let why = format!(
            "{} is in use by the instance that this replaces, which goes last; detach it first",
            name(held)
        );
        (!shared).then(|| Problem::new(field, why))
    })
}

/// The properties that are about this live disk.
pub(super) fn described<'a>(spec: &'a Spec, disk: &AttachedDisk) -> Option<&'a Attachment> {
    if disk.boot == Some(true) {
        return Some(&spec.boot_disk.attachment);
    }
    spec.attached_disk
        .iter()
        .find(|given| is_from(disk, &given.source))
        .map(|given| &given.attachment)
}

pub(super) fn data_disks(live: &Instance) -> impl Iterator<Item = &AttachedDisk> {
    live.disks.iter().filter(|disk| disk.boot != Some(true) && !is_scratch(disk))
}

pub(super) fn is_scratch(disk: &AttachedDisk) -> bool {
    disk.r#type == Some(Type::Scratch)
}

pub(super) fn name(disk: &AttachedDisk) -> &str {
    last_segment(disk.source.as_deref().unwrap_or_default())
}

pub(super) fn shown_sha256(disk: &AttachedDisk) -> Option<&str> {
    disk.disk_encryption_key.as_ref()?.sha256.as_deref()
}

/// Without the version that the API adds.
pub(super) fn kms_key(disk: &AttachedDisk) -> Option<&str> {
    disk.disk_encryption_key.as_ref()?.kms_key_name.as_deref().map(without_key_version)
}

fn is_from(disk: &AttachedDisk, source: &str) -> bool {
    disk.source.as_deref().is_some_and(|link| same_resource(source, link))
}

fn fits(wanted: &Value, actual: &Value) -> bool {
    let is_read_only = |disk: &Value| disk["Mode"] == "READ_ONLY";
    agrees(wanted, actual, "Source")
        && agrees(wanted, actual, "DeviceName")
        && is_read_only(wanted) == is_read_only(actual)
}
