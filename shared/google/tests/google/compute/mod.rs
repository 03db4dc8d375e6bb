mod boot_disk;
mod fields;
mod lifecycle;
mod locked_disks;
mod real_cloud;
mod stopping;

use longhaul_embedded::{Fixture, merged};
use longhaul_google::ComputeInstance;
use serde_json::{Value, json};

use crate::support::{self, drifted, fact, fails, parameter, succeeds, tamper};

/// Thirty-two bytes of 0, and of 1.
const KEYS: [&str; 2] = [
    "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=",
];

/// The smallest instance, with this merged in.
pub fn spec(patch: Value) -> Value {
    let minimal = json!({
        "Project": "shop", "Zone": "europe-west4-a", "MachineType": "n2-standard-2",
        "BootDisk": { "InitializeParams": { "Image": "debian-cloud/debian-12" } },
        "NetworkInterface": [{ "Network": "default" }],
    });
    merged(&minimal, &patch)
}

async fn cloud() -> Fixture {
    support::fixture(ComputeInstance::new).await
}

async fn created(patch: Value) -> Fixture {
    support::created(ComputeInstance::new, spec(patch)).await
}

/// The changing calls since this was last asked, by their methods.
fn calls(fixture: &Fixture) -> Vec<String> {
    fixture.change_names().iter().map(|name| name.replace("compute.instances.", "")).collect()
}
