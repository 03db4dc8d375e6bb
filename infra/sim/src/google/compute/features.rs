//! What Compute Engine makes of an instance's machine type and optional features.

use serde_json::{Value, json};

use super::error::{Error, require};
use super::{Place, link};
use crate::google::machine_types;
use crate::google::wire::{at, fill, put};
use crate::json::{items, text};

pub(super) fn machine_type(given: &Value, place: &Place) -> Result<String, Error> {
    Ok(machine_types::respelt(&place.link_to("machineTypes", given)?))
}

/// The accelerators that are part of this machine type, whatever a request says.
pub(super) fn bundled_gpus(machine_type: &str, place: &Place) -> Option<Value> {
    let (model, count) = machine_types::gpus(machine_type)?;
    let model = link(&format!("{}/acceleratorTypes/{model}", place.path()));
    Some(json!([{ "acceleratorType": model, "acceleratorCount": count }]))
}

/// A request for the scratch disk that is part of the machine type, unless one was made.
pub(super) fn bundled_disk(instance: &Value, place: &Place) -> Option<Value> {
    let has_one = items(&instance["disks"]).iter().any(|disk| disk["type"] == "SCRATCH");
    let params = json!({ "diskType": format!("{}/diskTypes/local-ssd", place.path()) });
    (machine_types::has_local_ssd(text(&instance["machineType"])) && !has_one).then(|| {
        json!({ "type": "SCRATCH", "autoDelete": true, "interface": "NVME", "initializeParams": params })
    })
}

/// Checks the policies of a request, and spells them as links.
pub(super) fn policies(given: &Value, place: &Place) -> Result<Vec<Value>, Error> {
    let linked = items(&given["resourcePolicies"]).iter().map(|policy| {
        let link = place.expand(text(policy))?;
        require(link.contains("/resourcePolicies/"), "That is not a resource policy.")?;
        Ok(link.into())
    });
    linked.collect()
}

/// The flag and the type each imply the other.
pub(super) fn complete_confidentiality(instance: &mut Value) -> Result<(), Error> {
    const FLAG: &str = "/confidentialInstanceConfig/enableConfidentialCompute";
    const KIND: &str = "/confidentialInstanceConfig/confidentialInstanceType";
    if at(instance, FLAG) == true {
        fill(instance, KIND, "SEV");
    }
    let Some(is_sev) = at(instance, KIND).as_str().map(|kind| kind == "SEV") else { return Ok(()) };
    put(instance, FLAG, is_sev.into());
    let migrates = instance["scheduling"]["onHostMaintenance"] == "MIGRATE";
    require(is_sev || !migrates, "This sort of Confidential VM does not support live migration.")
}
