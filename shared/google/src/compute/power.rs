//! Stopping, starting and resetting.

use google_cloud_compute_v1::model::instance::Status;
use google_cloud_compute_v1::model::{
    AttachedDisk, CustomerEncryptionKeyProtectedDisk, Instance,
    InstancesStartWithEncryptionKeyRequest,
};
use longhaul_engine::{Action, Applied, CloudError};

use super::api::{Addressee, send};
use super::disks;
use super::spec::{Attachment, Spec};

pub(super) async fn act(
    to: &Addressee<'_>,
    spec: &Spec,
    live: &Instance,
    action: Action,
) -> Applied {
    let name = &to.place.name;
    match action {
        Action::Pause => {
            if let Some(why) = obstacles(spec, live, false).first() {
                return Err(CloudError::rejected(format!("the instance cannot be stopped: {why}")));
            }
            let stop = to.instances.stop().set_instance(name);
            send!(to, stop.set_or_clear_discard_local_ssd(spec.discard_local_ssd))
        }
        Action::Resume if is_suspended(live) => send!(to, to.instances.resume().set_instance(name)),
        Action::Resume => start(to, spec, live).await,
        Action::Reboot => send!(to, to.instances.reset().set_instance(name)),
        Action::Snapshot | Action::RotateKey | Action::Failover => {
            Err(CloudError::rejected(format!("an instance has no {action:?} action")))
        }
    }
}

/// Why it should not be stopped, given whether it has to start again.
pub(super) fn obstacles(spec: &Spec, live: &Instance, starts_again: bool) -> Vec<String> {
    let keyless = locked(spec, live).filter(|(_, given)| starts_again && given.is_none());
    let keyless = keyless.map(|(disk, _)| {
        format!("it could not start again without the key of {}", disks::name(disk))
    });
    unchosen_discard(spec, live.disks.iter().any(disks::is_scratch))
        .into_iter()
        .chain(keyless)
        .collect()
}

pub(super) fn unchosen_discard(spec: &Spec, has_scratch_disks: bool) -> Option<String> {
    (has_scratch_disks && spec.discard_local_ssd.is_none()).then(|| {
        "DiscardLocalSsd does not say whether to erase or keep its scratch disks".to_owned()
    })
}

pub(super) fn is_stopped(live: &Instance) -> bool {
    matches!(live.status, Some(Status::Terminated | Status::Stopped))
}

pub(super) fn is_suspended(live: &Instance) -> bool {
    live.status == Some(Status::Suspended)
}

async fn start(to: &Addressee<'_>, spec: &Spec, live: &Instance) -> Applied {
    let mut offers = Vec::new();
    for (disk, given) in locked(spec, live) {
        let missing =
            || CloudError::rejected(format!("starting needs the key of {}", disks::name(disk)));
        let offer =
            CustomerEncryptionKeyProtectedDisk::new().set_or_clear_source(disk.source.as_ref());
        offers
            .push(offer.set_or_clear_disk_encryption_key(disks::key(given.ok_or_else(missing)?)?));
    }
    if offers.is_empty() {
        return send!(to, to.instances.start().set_instance(&to.place.name));
    }
    let body = InstancesStartWithEncryptionKeyRequest::new().set_disks(offers);
    send!(to, to.instances.start_with_encryption_key().set_instance(&to.place.name).set_body(body))
}

/// The disks that have a customer-supplied key, each with the properties that give it.
fn locked<'a>(
    spec: &'a Spec,
    live: &'a Instance,
) -> impl Iterator<Item = (&'a AttachedDisk, Option<&'a Attachment>)> {
    let gives_a_key = |given: &&Attachment| {
        given.disk_encryption_key_raw.is_some() || given.disk_encryption_key_rsa.is_some()
    };
    let locked = live.disks.iter().filter(|disk| disks::shown_sha256(disk).is_some());
    locked.map(move |disk| (disk, disks::described(spec, disk).filter(gives_a_key)))
}
