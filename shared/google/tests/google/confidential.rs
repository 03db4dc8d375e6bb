//! Metadata, scripts and Dataproc's properties may hold secrets, so their values are never shown.

use longhaul_embedded::{Fixture, merged};
use longhaul_engine::Resource;
use longhaul_google::{ComputeInstance, DataprocCluster, Google};
use serde_json::{Value, json};

use crate::compute::spec;
use crate::dataproc::{cluster, on_gke};
use crate::support::{created, fails, fixture, succeeds, tamper};

const OURS: &str = "hunter2-ours";
const THEIRS: &str = "hunter2-theirs";

#[track_caller]
fn hides(shown: &str, key: &str) {
    assert!(shown.contains(key) && !shown.contains("hunter2"), "{shown}");
}

fn events(fixture: &Fixture) -> String {
    format!("{:?}", fixture.world.recorder.take_events())
}

/// Someone else changes the value under `key`, which shows as drift and then stops an adoption.
async fn check<R: Resource>(
    kind: fn(Google) -> R,
    properties: Value,
    key: &str,
    theirs: (&str, Value),
) {
    let properties = merged(&properties, &json!({ "Name": "kept", "OnDelete": "Retain" }));
    let mut fixture = created(kind, properties.clone()).await;
    tamper(&fixture, theirs.0, theirs.1);
    let drift = fixture.drift().await;
    hides(&format!("{drift:?}"), key);
    hides(&events(&fixture), key);

    succeeds(fixture.delete().await);
    fixture.resource.logical_id = "Adopter".into();
    let reason = fixture.create(merged(&properties, &json!({ "Adopt": true }))).await.reason;
    hides(&(reason + &events(&fixture)), key);
}

#[tokio::test]
async fn an_instance_s_metadata_and_script_are_named_but_not_shown() {
    for (key, patch) in [
        ("token", json!({ "Metadata": { "token": OURS } })),
        ("startup-script", json!({ "MetadataStartupScript": OURS })),
    ] {
        let theirs = ("/metadata/items", json!([{ "key": key, "value": THEIRS }]));
        check(ComputeInstance::new, spec(patch), key, theirs).await;
    }
}

#[tokio::test]
async fn a_cluster_s_metadata_and_properties_are_named_but_not_shown() {
    let entry = json!({ "hive:token": OURS });
    let config = |block: Value| cluster(json!({ "ClusterConfig": block }));
    let software = json!({ "KubernetesSoftwareConfig": { "Properties": entry } });
    for (properties, map) in [
        (
            config(json!({ "GceClusterConfig": { "Metadata": entry } })),
            "/config/gceClusterConfig/metadata",
        ),
        (
            config(json!({ "SoftwareConfig": { "OverrideProperties": entry } })),
            "/config/softwareConfig/properties",
        ),
        (
            merged(
                &on_gke(),
                &json!({ "VirtualClusterConfig": { "KubernetesClusterConfig": software } }),
            ),
            "/virtualClusterConfig/kubernetesClusterConfig/kubernetesSoftwareConfig/properties",
        ),
    ] {
        let pointer = format!("{map}/hive:token");
        check(DataprocCluster::new, properties, "hive:token", (&pointer, THEIRS.into())).await;
    }
}

#[tokio::test]
async fn a_property_that_dataproc_quotes_in_a_refusal_is_not_shown() {
    let mut fixture = fixture(DataprocCluster::new).await;
    let software = json!({ "SoftwareConfig": { "OverrideProperties": { "token": OURS } } });
    let response = fixture.create(cluster(json!({ "ClusterConfig": software }))).await;
    hides(&format!("{} {}", response.reason, events(&fixture)), "token=");
    fails(response, "has no file prefix");
}
