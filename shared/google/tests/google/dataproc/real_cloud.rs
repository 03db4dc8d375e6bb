//! What Dataproc respells, defaults to and refuses.

use super::*;
use crate::support::{identity_by_number, inventory, plan};

const USERS: &str = "/config/securityConfig/identityConfig/userServiceAccountMapping";

fn users(mapping: Value) -> Value {
    config(
        json!({ "SecurityConfig": { "IdentityConfig": { "UserServiceAccountMapping": mapping } } }),
    )
}

#[tokio::test]
async fn secondary_workers_that_are_no_longer_asked_for_go() {
    let mut fixture =
        created(config(json!({ "PreemptibleWorkerConfig": { "NumInstances": 5 } }))).await;
    succeeds(fixture.update(cluster(json!({}))).await);
    assert_eq!(fact(&fixture, "/config/secondaryWorkerConfig"), Value::Null);
}

#[tokio::test]
async fn users_change_in_place_and_those_that_others_added_stay() {
    let mut fixture = created(users(json!({ "ann@acme.test": "a@acme.test" }))).await;
    tamper(&fixture, &format!("{USERS}/cy@acme.test"), "c@acme.test");
    succeeds(fixture.update(users(json!({ "bo@acme.test": "b@acme.test" }))).await);
    assert_eq!(only_change(&fixture).operation, PATCH);
    let expected = json!({ "bo@acme.test": "b@acme.test", "cy@acme.test": "c@acme.test" });
    assert_eq!(fact(&fixture, USERS), expected);
}

#[tokio::test]
async fn what_only_a_create_can_turn_on_is_refused_by_plan_and_by_an_update() {
    let plain = cluster(json!({}));
    for (new, saying) in [
        (config(json!({ "LifecycleConfig": { "IdleDeleteTtl": "3600s" } })), "without a schedule"),
        (users(json!({ "ann@acme.test": "a@acme.test" })), "multi-tenancy"),
    ] {
        let mut fixture = created(plain.clone()).await;
        assert!(plan(&fixture, &plain, &new).refusals[0].message.contains(saying));
        fails(fixture.update(new).await, saying);
        assert_eq!(fixture.change_names(), [""; 0]);
    }
}

#[tokio::test]
async fn other_spellings_and_stated_defaults_replace_nothing() {
    let key = "projects/acme/locations/us-east1/keyRings/r/cryptoKeys/k";
    let mut fixture = created(config(json!({
        "MasterConfig": { "MachineType": "n2-custom-4-16384", "NumInstances": 1 },
        "EncryptionConfig": { "KmsKeyName": key },
    })))
    .await;
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    let respelt = config(json!({
        "MasterConfig": { "MachineType": "n2-standard-4", "DiskConfig": { "LocalSsdInterface": "SCSI" } },
        "EncryptionConfig": { "KmsKeyName": format!("//cloudkms.googleapis.com/{key}") },
    }));
    succeeds(fixture.update(respelt).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn removing_a_value_that_is_not_its_fixed_default_is_a_replacement() {
    for master in [json!({ "NumInstances": 3 }), json!({ "DiskConfig": { "NumLocalSsds": 1 } })] {
        let mut fixture = created(config(json!({ "MasterConfig": master }))).await;
        fails(fixture.update(cluster(json!({}))).await, "replaces");
    }
}

#[tokio::test]
async fn a_cluster_is_the_same_under_its_project_s_number() {
    let fixture = created(cluster(json!({}))).await;
    assert_eq!(identity_by_number(&fixture, "acme").await, Some(fixture.holding().unwrap().serial));
}

#[tokio::test]
async fn an_import_names_only_what_has_no_property() {
    let fixture = created(on_compute_engine()).await;
    tamper(&fixture, "/config/encryptionConfig/kmsKey", "for-job-arguments");
    assert_eq!(inventory(&fixture).await.left_out(), ["config.encryptionConfig.kmsKey".into()]);
}

#[tokio::test]
async fn what_dataproc_is_sure_to_refuse_is_refused_offline() {
    let fixture = fixture().await;
    for (block, saying) in [
        (json!({ "MasterConfig": { "NumInstances": 2 } }), "must be 1 or 3"),
        (json!({ "WorkerConfig": { "NumInstances": 1 } }), "cannot be 1"),
        (json!({ "WorkerConfig": { "NumInstances": 2, "MinNumInstances": 3 } }), "cannot be more"),
        (
            json!({ "ClusterType": "SINGLE_NODE", "WorkerConfig": { "NumInstances": 2 } }),
            "must be 0",
        ),
        (json!({ "GceClusterConfig": { "Zone": "us-west1-a" } }), "must be a zone of Region"),
        (json!({ "StagingBucket": "gs://staging" }), "without gs://"),
    ] {
        let refusal = refusal(&fixture, &config(block));
        assert!(refusal.contains(saying), "{refusal}");
    }
}

#[tokio::test]
async fn a_create_whose_vms_fail_on_a_fresh_grant_is_made_again() {
    let mut fixture = fixture().await;
    let account = json!({ "ServiceAccount": "buckets-just-granted@acme.iam.gserviceaccount.com" });
    succeeds(fixture.create(config(json!({ "GceClusterConfig": account }))).await);
    assert_eq!(fixture.change_names()[..3], [CREATE, DELETE, CREATE]);
}

#[tokio::test]
async fn a_schedule_that_deletes_sooner_is_set_last() {
    let both = |ttl: &str, count: u32| {
        merged(&workers(count), &config(json!({ "LifecycleConfig": { "IdleDeleteTtl": ttl } })))
    };
    let mut fixture = created(both("7200s", 2)).await;
    succeeds(fixture.update(both("3600s", 3)).await);
    let masks: Vec<_> = fixture.changes().iter().map(mask).collect();
    assert_eq!(masks, ["config.workerConfig.numInstances", "config.lifecycleConfig.idleDeleteTtl"]);
}

#[tokio::test]
async fn a_node_pool_s_link_is_the_same_pool() {
    let mut fixture = created(on_gke()).await;
    let mut respelt = on_gke();
    let gke = &mut respelt["VirtualClusterConfig"]["KubernetesClusterConfig"]["GkeClusterConfig"];
    gke["GkeClusterTarget"] = format!(
        "https://container.googleapis.com/v1/{}",
        gke["GkeClusterTarget"].as_str().unwrap()
    )
    .into();
    succeeds(fixture.update(respelt).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn a_rollback_takes_back_a_user_that_it_added_beside_those_of_others() {
    let mut fixture = created(cluster(json!({}))).await;
    let theirs = json!({ "cy@acme.test": "c@acme.test" });
    tamper(&fixture, USERS, theirs.clone());
    succeeds(fixture.update(users(json!({ "bo@acme.test": "b@acme.test" }))).await);
    succeeds(fixture.roll_back_success().await);
    assert_eq!(fact(&fixture, USERS), theirs);
}
