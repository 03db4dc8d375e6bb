mod real_cloud;
mod schedule;

use std::time::Duration;

use longhaul_embedded::{Fixture, merged};
use longhaul_engine::Action;
use longhaul_google::DataprocCluster;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use crate::every_field;
use crate::support::{
    self, body, drifted, fact, fails, mask, only_change, parameter, refusal, succeeds, tamper,
};

const CREATE: &str = "dataproc.clusters.create";
const PATCH: &str = "dataproc.clusters.patch";
const DELETE: &str = "dataproc.clusters.delete";
const STOP: &str = "dataproc.clusters.stop";
const START: &str = "dataproc.clusters.start";
const POLICY: &str = "projects/acme/regions/us-east1/autoscalingPolicies/gentle";
const SCOPES: &str = "/config/gceClusterConfig/serviceAccountScopes";

pub fn cluster(patch: Value) -> Value {
    merged(&json!({ "Name": "etl", "Region": "us-east1" }), &patch)
}

fn config(config: Value) -> Value {
    cluster(json!({ "ClusterConfig": config }))
}

fn workers(count: u32) -> Value {
    config(json!({ "WorkerConfig": { "NumInstances": count } }))
}

fn on_compute_engine() -> Value {
    serde_json::from_str(include_str!("../samples/dataproc_on_compute_engine.json")).unwrap()
}

pub fn on_gke() -> Value {
    serde_json::from_str(include_str!("../samples/dataproc_on_gke.json")).unwrap()
}

async fn fixture() -> Fixture {
    support::fixture(DataprocCluster::new).await
}

async fn created(properties: Value) -> Fixture {
    support::created(DataprocCluster::new, properties).await
}

async fn create_request(properties: Value) -> Value {
    let mut fixture = fixture().await;
    succeeds(fixture.create(properties).await);
    body(&only_change(&fixture))
}

#[tokio::test]
async fn no_property_is_ignored() {
    let on_a_network =
        config(json!({ "ClusterType": "STANDARD", "GceClusterConfig": { "Network": "main" } }));
    let others = json!({
        "ClusterConfig.MasterConfig.NumInstances": 1,
        "GracefulDecommissionTimeout": "1s",
        "IdleDeleteTtl": "700000s",
        "IdleStopTtl": "300000s",
        "AutoDeleteTime": "2091-01-01T00:00:00Z",
        "AutoStopTime": "2088-01-01T00:00:00Z",
    });
    every_field::check(
        DataprocCluster::new,
        &[on_compute_engine(), on_gke(), on_a_network],
        &others,
    )
    .await;
}

#[tokio::test]
async fn google_s_client_knows_every_name_that_is_sent() {
    for sample in [on_compute_engine(), on_gke()] {
        let sent = create_request(sample).await;
        let message: google_cloud_dataproc_v1::model::Cluster =
            serde_json::from_value(sent).unwrap();
        assert!(!format!("{message:?}").contains("_unknown_fields"), "{message:#?}");
    }
}

#[tokio::test]
async fn a_cluster_is_created_with_its_mark_and_deleted_by_its_uuid() {
    let mut fixture = fixture().await;
    let response = succeeds(fixture.create(cluster(json!({ "Prefix": "prod" }))).await);
    assert_eq!(fixture.id, "projects/acme/regions/us-east1/clusters/prod-etl");
    assert_eq!(body(&only_change(&fixture))["labels"]["longhaul-owner"], fixture.mark().as_str());
    assert_eq!(
        response.data["ClusterConfig.WorkerConfig.InstanceNames"],
        "prod-etl-w-0,prod-etl-w-1"
    );
    assert_eq!(response.data["ClusterConfig.GceClusterConfig.Zone"], "us-east1-b");
    let own = fixture.kind.profile().outputs.iter().map(|(name, _)| *name);
    let mut described: Vec<_> = own.chain(["OperationId"]).collect();
    described.sort_unstable();
    assert_eq!(response.data.keys().collect::<Vec<_>>(), described);

    succeeds(fixture.delete().await);
    assert_eq!(
        parameter(&only_change(&fixture), "clusterUuid").unwrap(),
        response.data["ClusterUuid"]
    );
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn a_generated_name_takes_the_prefix_and_still_fits() {
    let mut fixture = fixture().await;
    fixture.resource.logical_id = "Long".repeat(20);
    let response = succeeds(
        fixture.create(cluster(json!({ "Name": null, "Prefix": "sixteen-letters1" }))).await,
    );
    assert!(response.data["Name"].starts_with("sixteen-letters1-"));
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
}

#[tokio::test]
async fn nested_blocks_and_whole_lists_reach_their_place_in_the_request() {
    let sent = create_request(on_compute_engine()).await;
    for (pointer, expected) in [
        ("/gceClusterConfig/reservationAffinity/values", json!(["night", "day"])),
        ("/gceClusterConfig/nodeGroupAffinity/nodeGroupUri", json!("sole")),
        ("/secondaryWorkerConfig/diskConfig/numLocalSsds", json!(2)),
        ("/securityConfig/kerberosConfig/crossRealmTrustKdc", json!("kdc.example.com")),
        ("/initializationActions/0/executionTimeout", json!("90s")),
        ("/initializationActions/1", json!({ "executableFile": "gs://scripts/second.sh" })),
        ("/lifecycleConfig/autoDeleteTime", json!("2090-01-01T00:00:00Z")),
    ] {
        assert_eq!(sent["config"].pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn a_cluster_on_gke_sends_its_bucket_versions_and_every_pool_by_full_name() {
    let sent = &create_request(on_gke()).await["virtualClusterConfig"];
    let kubernetes = &sent["kubernetesClusterConfig"];
    assert_eq!(sent["stagingBucket"], "staging");
    assert_eq!(
        kubernetes["kubernetesSoftwareConfig"]["componentVersion"],
        json!({ "spark": "3.5-dataproc-17" })
    );
    assert_eq!(
        kubernetes["gkeClusterConfig"]["nodePoolTarget"][1]["nodePool"],
        "projects/acme/locations/europe-west1/clusters/host/nodePools/executors"
    );
}

#[tokio::test]
async fn mistakes_are_refused_before_any_call() {
    let fixture = fixture().await;
    for (properties, saying) in [
        (merged(&on_gke(), &workers(2)), "cannot be set with ClusterConfig"),
        (
            config(json!({ "GceClusterConfig": { "Network": "a", "Subnetwork": "b" } })),
            "cannot be set with Network",
        ),
        (cluster(json!({ "Prefix": "" })), "Prefix: must not be empty"),
        (cluster(json!({ "Prefix": "p".repeat(48) })), "Name: must be at most 51"),
        (cluster(json!({ "Prefix": "p".repeat(17), "Name": null })), "Prefix: must be at most 16"),
        (cluster(json!({ "Region": "us-east1/../x" })), "Region: must be"),
        (
            cluster(json!({ "encryption_config": { "kms_key_name": "k" } })),
            "belongs inside ClusterConfig",
        ),
        (cluster(json!({ "Labels": { "longhaul-owner": "me" } })), "is reserved"),
        (cluster(json!({ "Labels": { "Team": "data" } })), "Labels.Team: must have a key"),
        (cluster(json!({ "GracefulDecommissionTimeout": "86401s" })), "at most a day"),
        (config(json!({ "LifecycleConfig": { "IdleDeleteTtl": "60s" } })), "from 300s"),
        (config(json!({ "LifecycleConfig": { "AutoStopTime": "tomorrow" } })), "must be a time"),
        (workers(0), "can be 0 only if"),
    ] {
        let refusal = refusal(&fixture, &properties);
        assert!(refusal.contains(saying), "{refusal}");
    }
}

#[tokio::test]
async fn added_scopes_are_no_difference_but_a_reduction_is() {
    let scopes =
        |scopes: Value| config(json!({ "GceClusterConfig": { "ServiceAccountScopes": scopes } }));
    let mut fixture = created(scopes(json!(["cloud-platform"]))).await;
    assert_eq!(fact(&fixture, SCOPES).as_array().unwrap().len(), 4);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    let url = json!(["https://www.googleapis.com/auth/cloud-platform"]);
    tamper(&fixture, SCOPES, url.clone());
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.update(scopes(url)).await);
    fails(
        fixture.update(scopes(json!(["storage-rw"]))).await,
        "ServiceAccountScopes: changing it replaces",
    );
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn a_label_update_keeps_the_mark_and_other_writers_labels() {
    let mut fixture = created(cluster(json!({ "Labels": { "team": "data", "old": "" } }))).await;
    tamper(&fixture, "/labels/audit", "yes");
    tamper(&fixture, "/labels/goog-new-feature", "on");
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.patch(json!({ "Labels": { "team": "ml", "old": null } })).await);
    let call = only_change(&fixture);
    assert_eq!(mask(&call), "labels");
    assert_eq!(
        body(&call)["labels"],
        json!({ "team": "ml", "audit": "yes", "goog-new-feature": "on", "longhaul-owner": fixture.mark().as_str() })
    );
}

#[tokio::test]
async fn false_is_sent_and_unset_is_not() {
    let internal = |only: Value| config(json!({ "GceClusterConfig": { "InternalIpOnly": only } }));
    assert_eq!(
        create_request(internal(json!(false))).await["config"]["gceClusterConfig"]["internalIpOnly"],
        false
    );
    assert!(!create_request(internal(json!(null))).await.to_string().contains("internalIpOnly"));
}

#[tokio::test]
async fn a_failed_create_says_why_and_its_rollback_removes_the_cluster() {
    let script = config(json!({ "InitializationAction": { "Script": "gs://scripts/broken.sh" } }));
    for (properties, saying) in
        [(script, "gs://scripts/broken.sh"), (cluster(json!({})), "does not have enough resources")]
    {
        let mut fixture = fixture().await;
        fixture.simulator.inject(Fault::once(Mishap::FailsLater, CREATE));
        fails(fixture.create(properties).await, saying);
        succeeds(fixture.delete().await);
        assert_eq!(fixture.change_names(), [CREATE, DELETE]);
        assert_eq!(fixture.holding(), None);
    }
}

#[tokio::test]
async fn a_create_waits_for_a_new_grant_to_spread_but_not_for_ever() {
    let running_as = |account: &str| {
        let account = format!("{account}@acme.iam.gserviceaccount.com");
        config(json!({ "GceClusterConfig": { "ServiceAccount": account } }))
    };
    let mut patient = fixture().await;
    succeeds(patient.create(running_as("just-granted")).await);
    assert_eq!(patient.changes()[0].status, 400);

    let response = fixture().await.create(running_as("never-granted")).await;
    assert!(response.reason.starts_with("Create failed"), "{}", response.reason);
    fails(response, "lacks dataproc.agents.create");
}

#[tokio::test]
async fn a_create_that_reaches_its_minimum_of_workers_is_left_at_that_size() {
    let mut fixture = fixture().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, CREATE));
    let modest = config(json!({ "WorkerConfig": { "NumInstances": 5, "MinNumInstances": 3 } }));
    succeeds(fixture.create(modest).await);
    assert_eq!(fixture.change_names(), [CREATE]);
    assert_eq!(fact(&fixture, "/config/workerConfig/numInstances"), 3);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.patch(workers(4)).await);
    assert_eq!(fact(&fixture, "/config/workerConfig/numInstances"), 4);
}

#[tokio::test]
async fn a_scale_down_sends_the_grace_period() {
    let mut fixture =
        created(merged(&workers(4), &json!({ "GracefulDecommissionTimeout": "600s" }))).await;
    succeeds(fixture.patch(workers(2)).await);
    let call = only_change(&fixture);
    assert_eq!(mask(&call), "config.workerConfig.numInstances");
    assert_eq!(parameter(&call, "gracefulDecommissionTimeout").unwrap(), "600s");
}

#[tokio::test]
async fn decommissioning_that_outlasts_the_deadline_can_carry_on() {
    let patient = json!({ "GracefulDecommissionTimeout": "7200s", "OnDeadline": "Continue" });
    let mut fixture = created(merged(&workers(4), &patient)).await;
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_hours(2)), PATCH));
    succeeds(fixture.patch(workers(2)).await);
    assert_eq!(fact(&fixture, "/status/state"), "UPDATING");
    fixture.settle().await;
    assert_eq!(fact(&fixture, "/config/workerConfig/numInstances"), 2);
}

#[tokio::test]
async fn secondary_workers_scale_to_zero_and_their_forgotten_settings_are_not_drift() {
    let spot = |count: u32| {
        let disk = json!({ "BootDiskSizeGb": 50 });
        let group = json!({ "NumInstances": count, "Preemptibility": "SPOT", "DiskConfig": disk });
        config(json!({ "PreemptibleWorkerConfig": group }))
    };
    let mut fixture = created(spot(3)).await;
    tamper(&fixture, "/config/secondaryWorkerConfig", Value::Null);
    assert_eq!(drifted(&mut fixture).await, ["ClusterConfig.PreemptibleWorkerConfig.NumInstances"]);

    let mut fixture = created(spot(3)).await;
    succeeds(fixture.update(spot(0)).await);
    assert_eq!(mask(&only_change(&fixture)), "config.secondaryWorkerConfig.numInstances");
    assert_eq!(fact(&fixture, "/config/secondaryWorkerConfig"), Value::Null);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
}

#[tokio::test]
async fn an_image_named_by_an_alias_is_not_drift_but_a_change_to_one_is_a_change() {
    let version = |name: &str| config(json!({ "SoftwareConfig": { "ImageVersion": name } }));
    let image = |name: &str| {
        config(
            json!({ "MasterConfig": { "ImageUri": format!("projects/acme/global/images/{name}") } }),
        )
    };
    for (exact, alias, resolved) in [
        (version("2.1"), version("preview"), version("3.0")),
        (version("2.2.7"), version("2.2.prodcurrent"), version("2.2.84")),
        (image("own"), image("family/spark"), image("latest-spark")),
        (cluster(json!({})), image("family/spark"), image("latest-spark")),
    ] {
        fails(created(exact).await.update(alias.clone()).await, "replaces");
        let mut fixture = created(alias).await;
        assert_eq!(drifted(&mut fixture).await, [""; 0]);
        succeeds(fixture.update(resolved).await);
        assert_eq!(fixture.change_names(), [""; 0]);
    }
}

#[tokio::test]
async fn removing_what_cannot_be_taken_off_a_cluster_replaces_it() {
    let mut fixture = created(on_compute_engine()).await;
    for block in ["EncryptionConfig", "SecurityConfig", "InitializationAction", "MetastoreConfig"] {
        fails(fixture.patch(json!({ "ClusterConfig": { block: null } })).await, "replaces");
    }
}

#[tokio::test]
async fn an_update_starts_a_stopped_cluster_and_stops_it_again() {
    let mut fixture = created(workers(2)).await;
    fixture.act(Action::Pause).await;
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.update(workers(3)).await);
    assert_eq!(fact(&fixture, "/status/state"), "STOPPED");
    fixture.act(Action::Resume).await;
    assert_eq!(fixture.change_names(), [STOP, START, PATCH, STOP, START]);
    assert_eq!(fact(&fixture, "/status/state"), "RUNNING");
}

#[tokio::test]
async fn a_stopped_cluster_can_be_adopted_and_released() {
    let mut fixture = created(workers(2)).await;
    fixture.act(Action::Pause).await;
    succeeds(fixture.patch(json!({ "OnDelete": "Retain" })).await);
    succeeds(fixture.delete().await);
    assert_eq!(
        (fixture.holding().unwrap().mark, fact(&fixture, "/status/state")),
        (None, json!("STOPPED"))
    );
    fixture.resource.logical_id = "Adopter".into();
    succeeds(fixture.create(merged(&workers(2), &json!({ "Adopt": true }))).await);
    assert_eq!(fixture.holding().unwrap().mark.unwrap(), fixture.mark().as_str());
    assert_eq!(fact(&fixture, "/status/state"), "STOPPED");
}

#[tokio::test]
async fn a_cluster_that_takes_no_more_updates_says_so_and_can_be_deleted() {
    let mut fixture = created(workers(2)).await;
    tamper(&fixture, "/status/state", "ERROR_DUE_TO_UPDATE");
    fails(fixture.update(workers(3)).await, "ERROR_DUE_TO_UPDATE");
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn lost_replies_and_unheard_of_states_do_no_harm() {
    let mut fixture = fixture().await;
    fixture.simulator.inject(Fault::once(Mishap::LostReply, CREATE));
    fixture
        .simulator
        .inject(Fault { times: 3, ..Fault::once(Mishap::UnknownStatus, "dataproc.clusters.get") });
    succeeds(fixture.create(workers(2)).await);
    assert_eq!(fixture.change_names(), [CREATE]);

    fixture.simulator.inject(Fault::once(Mishap::ServerError, PATCH));
    succeeds(fixture.update(workers(3)).await);
    let ids: Vec<_> =
        fixture.changes().iter().map(|call| parameter(call, "requestId").unwrap()).collect();
    assert!(ids.len() == 2 && ids[0] == ids[1], "{ids:?}");
}

#[tokio::test]
async fn a_change_behind_its_back_is_drift() {
    let mut fixture = created(workers(2)).await;
    tamper(&fixture, "/config/workerConfig/numInstances", 5);
    assert_eq!(drifted(&mut fixture).await, ["ClusterConfig.WorkerConfig.NumInstances"]);
    fixture.simulator.tamper(&fixture.id, &Tampering::SetMark(None));
    fails(fixture.delete().await, "longhaul-owner");
}

#[tokio::test]
async fn an_import_pins_nothing_that_dataproc_chose_or_keeps_changing() {
    let policy = json!({ "PolicyUri": POLICY });
    let image = "projects/cloud-dataproc/global/images/dataproc-2-2";
    let mut properties = config(json!({
        "AutoscalingConfig": policy,
        "GceClusterConfig": { "Network": "main", "Subnetwork": "spark" },
        "MasterConfig": { "NumInstances": 1, "ImageUri": image, "MinCpuPlatform": "AUTOMATIC" },
        "WorkerConfig": { "NumInstances": 7, "ImageUri": "projects/acme/global/images/own" },
    }));
    fixture().await.kind.tidy_import(&mut properties);
    let expected = config(json!({
        "AutoscalingConfig": policy,
        "GceClusterConfig": { "Subnetwork": "spark" },
        "MasterConfig": { "NumInstances": 1 },
        "WorkerConfig": { "ImageUri": "projects/acme/global/images/own" },
    }));
    assert_eq!(properties, expected);
}

#[tokio::test]
async fn a_removed_number_of_workers_stays() {
    let mut fixture = created(cluster(json!({}))).await;
    succeeds(fixture.update(workers(9)).await);
    succeeds(fixture.update(cluster(json!({ "Labels": { "team": "data" } }))).await);
    assert_eq!(fact(&fixture, "/config/workerConfig/numInstances"), 9);
}

#[tokio::test]
async fn an_unchanged_alias_replaces_nothing_in_an_update_or_an_apply() {
    let aliased = |team: &str| {
        let images = config(json!({
            "SoftwareConfig": { "ImageVersion": "preview" },
            "MasterConfig": { "ImageUri": "projects/acme/global/images/family/spark" },
        }));
        merged(&images, &json!({ "Labels": { "team": team }, "AllowReplacement": true }))
    };
    let mut stack = created(aliased("one")).await;
    succeeds(stack.update(aliased("two")).await);
    assert_eq!(stack.change_names(), [PATCH]);

    let mut events = fixture().await;
    for team in ["one", "one", "two"] {
        let detail =
            json!({ "Type": "Custom::DataprocCluster", "Key": "etl", "Properties": aliased(team) });
        events.event("Longhaul Apply", &detail).await;
    }
    assert_eq!(events.change_names(), [CREATE, PATCH]);
}

#[tokio::test]
async fn the_autoscaler_s_work_is_neither_drift_nor_undone() {
    let policy = config(json!({ "AutoscalingConfig": { "PolicyUri": POLICY } }));
    let mut fixture = created(merged(&workers(2), &policy)).await;
    tamper(&fixture, "/config/workerConfig/numInstances", 9);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.patch(json!({ "Labels": { "team": "ml" } })).await);
    assert_eq!(mask(&only_change(&fixture)), "labels");
}
