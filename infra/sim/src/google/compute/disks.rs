//! Disks and images. Nothing here creates them ahead of an instance, so any that a request names is
//! taken to exist, unless its name starts with `missing`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::error::{Error, require};
use super::{Place, instance, link, path_of};
use crate::google::wire::{at, fill, put};
use crate::json::{items, text};

const PAGE_SIZE: usize = 500;
/// Where an attached disk keeps its labels, which a read of the instance does not show.
pub(super) const LABELS: &str = "/initializeParams/labels";

/// By path.
#[derive(Default)]
pub(super) struct Disks(BTreeMap<String, Value>);

impl Disks {
    pub fn shown(&self, path: &str) -> Result<Value, Error> {
        let mut disk = self.0.get(path).ok_or_else(|| Error::not_found(path))?.clone();
        disk["labelFingerprint"] = instance::fingerprint(&disk, "/labels").into();
        Ok(disk)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The page that starts at the disk named by `token`.
    pub fn page(&self, place: &Place, token: &str) -> Value {
        let prefix = format!("{}/disks/", place.path());
        let from_token = self.0.range(format!("{prefix}{token}")..);
        let mut disks =
            from_token.take_while(|(path, _)| path.starts_with(&prefix)).map(|(_, disk)| disk);
        let mut page = json!({ "items": disks.by_ref().take(PAGE_SIZE).collect::<Vec<_>>() });
        put(
            &mut page,
            "/nextPageToken",
            disks.next().map_or(Value::Null, |next| next["name"].clone()),
        );
        page
    }

    /// Checks that `given` can join `attached` on this instance, and completes it.
    pub fn attachment(
        &self,
        mut given: Value,
        attached: &[Value],
        place: &Place,
        instance: &str,
    ) -> Result<Value, Error> {
        let is_taken = |name: &str| attached.iter().any(|disk| disk["deviceName"] == name);
        let scratch = given["type"] == "SCRATCH";
        let stem = if scratch { "local-ssd" } else { "persistent-disk" };
        let free_name = (0..).map(|index| format!("{stem}-{index}")).find(|name| !is_taken(name));
        fill(&mut given, "/deviceName", free_name);
        require(!is_taken(text(&given["deviceName"])), "That device name is already in use.")?;
        require(
            (given["boot"] == true) == attached.is_empty(),
            "The first disk, and no other, must boot.",
        )?;
        for (field, default) in
            [("/type", "PERSISTENT"), ("/mode", "READ_WRITE"), ("/interface", "SCSI")]
        {
            fill(&mut given, field, default);
        }
        fill(&mut given, "/autoDelete", false);
        fill(&mut given, "/boot", false);
        let size = at(&given, "/initializeParams/diskSizeGb").clone();
        put(&mut given, "/diskSizeGb", size);
        if scratch {
            require(
                given["autoDelete"] == true,
                "A scratch disk must be deleted with its instance.",
            )?;
            place.link_to("diskTypes", at(&given, "/initializeParams/diskType"))?;
            fill(&mut given, "/diskSizeGb", "375");
            return Ok(given);
        }

        let is_new = text(&given["source"]).is_empty();
        require(
            is_new != given["initializeParams"].is_null(),
            "Give either source or initializeParams.",
        )?;
        if is_new {
            let image = place.expand(text(at(&given, "/initializeParams/sourceImage")))?;
            given["initializeParams"]["sourceImage"] =
                self::image(path_of(&image))?["selfLink"].take();
            fill(
                &mut given,
                "/initializeParams/diskType",
                format!("zones/{}/diskTypes/pd-standard", place.zone),
            );
            let disk_type = place.link_to("diskTypes", at(&given, "/initializeParams/diskType"))?;
            given["initializeParams"]["diskType"] = disk_type.into();
            // A disk that has this name already is attached, and no new one is made.
            given["source"] = format!("{}/disks/{instance}", place.path()).into();
        }
        let source = place.expand(text(&given["source"]))?;
        exists(path_of(&source))?;
        require(
            attached.iter().all(|disk| disk["source"] != source),
            "That disk is already attached.",
        )?;
        if let Some(sha256) = key_sha256(&given["diskEncryptionKey"])? {
            given["diskEncryptionKey"]["sha256"] = sha256.into();
        }
        if let Some(key) = at(&given, "/diskEncryptionKey/kmsKeyName").as_str() {
            given["diskEncryptionKey"]["kmsKeyName"] = format!("{key}/cryptoKeyVersions/1").into();
        }
        if let Some(known) = self.0.get(path_of(&source)) {
            let sha256 = "/diskEncryptionKey/sha256";
            require(
                at(known, sha256) == at(&given, sha256),
                "That is not the disk's encryption key.",
            )?;
            given["diskSizeGb"] = known["sizeGb"].clone();
            put(&mut given, LABELS, known["labels"].clone());
        }
        fill(&mut given, "/diskSizeGb", "10");
        given["source"] = source.into();
        Ok(given)
    }

    /// Records an instance's disks, new or resized.
    pub fn register(&mut self, instance: &Value) {
        for disk in items(&instance["disks"]) {
            let Some(source) = disk["source"].as_str() else { continue };
            let known = self.0.entry(path_of(source).to_owned()).or_insert_with(|| {
                let name = source.rsplit('/').next();
                let mut made = json!({ "name": name, "selfLink": source, "status": "READY" });
                for (to, from) in [
                    ("/type", "/initializeParams/diskType"),
                    ("/sourceImage", "/initializeParams/sourceImage"),
                    ("/diskEncryptionKey/sha256", "/diskEncryptionKey/sha256"),
                ] {
                    put(&mut made, to, at(disk, from).clone());
                }
                made
            });
            known["sizeGb"] = disk["diskSizeGb"].clone();
            put(known, "/labels", at(disk, LABELS).clone());
        }
    }

    pub fn delete_with(&mut self, instance: &Value) {
        for disk in items(&instance["disks"]).iter().filter(|disk| disk["autoDelete"] == true) {
            self.0.remove(path_of(text(&disk["source"])));
        }
    }
}

/// The image at a path, or the newest of the family there. Publishers date their images' names.
pub(super) fn image(path: &str) -> Result<Value, Error> {
    exists(path)?;
    let is_dated =
        |name: &str| name.rsplit_once("-v").is_some_and(|(_, date)| date.parse::<u64>().is_ok());
    let (project, name, family) = match path.split('/').collect::<Vec<_>>()[..] {
        ["projects", project, "global", "images", "family", family] => {
            (project, format!("{family}-v20260101"), Some(family))
        }
        ["projects", project, "global", "images", name]
            if is_dated(name) || !project.ends_with("-cloud") =>
        {
            (project, name.to_owned(), name.rsplit_once("-v").map(|(family, _)| family))
        }
        _ => return Err(Error::not_found(path)),
    };
    let self_link = link(&format!("projects/{project}/global/images/{name}"));
    let mut image = json!({ "name": name, "selfLink": self_link, "status": "READY" });
    put(&mut image, "/family", family.into());
    Ok(image)
}

/// The hash of the customer-supplied key in a `diskEncryptionKey`, if there is one.
pub(super) fn key_sha256(key: &Value) -> Result<Option<String>, Error> {
    let forms = [("rawKey", 32), ("rsaEncryptedKey", 256)];
    let Some((field, length)) = forms.into_iter().find(|(field, _)| !text(&key[field]).is_empty())
    else {
        return Ok(None);
    };
    let bytes = STANDARD.decode(text(&key[field])).unwrap_or_default();
    require(bytes.len() == length, "The encryption key has the wrong length or encoding.")?;
    Ok(Some(STANDARD.encode(Sha256::digest(bytes))))
}

fn exists(path: &str) -> Result<(), Error> {
    let missing = path.rsplit('/').next().is_some_and(|name| name.starts_with("missing"));
    if missing { Err(Error::not_found(path)) } else { Ok(()) }
}
