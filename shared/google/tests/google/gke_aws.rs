use std::time::Duration;

use longhaul_embedded::{Fixture, merged};
use longhaul_google::GkeAwsCluster;
use longhaul_protocol::cloudformation::Status;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use crate::every_field;
use crate::support::{
    self, body, drifted, fact, fails, mask, only_change, parameter, refusal, succeeds, tamper,
};

const CREATE: &str = "gkemulticloud.awsClusters.create";
const PATCH: &str = "gkemulticloud.awsClusters.patch";
const ID: &str = "projects/acme/locations/europe-west1/awsClusters/apps";

fn maximal() -> Value {
    serde_json::from_str(include_str!("samples/gke_aws.json")).unwrap()
}

fn minimal() -> Value {
    let optional = json!({
        "Description": null, "Annotations": null, "BinaryAuthorization": null, "LoggingConfig": null,
        "MonitoringConfig": null, "Authorization": { "AdminGroups": null },
        "Networking": { "PerNodePoolSgRulesDisabled": null },
        "ControlPlane": {
            "InstanceType": null, "SecurityGroupIds": null, "RootVolume": null, "MainVolume": null,
            "ProxyConfig": null, "SshConfig": null, "InstancePlacement": null, "Tags": null,
        },
    });
    merged(&maximal(), &optional)
}

fn cluster(patch: Value) -> Value {
    merged(&minimal(), &patch)
}

pub fn control_plane(patch: Value) -> Value {
    cluster(json!({ "ControlPlane": patch }))
}

async fn fixture() -> Fixture {
    support::fixture(GkeAwsCluster::new).await
}

pub async fn created(properties: Value) -> Fixture {
    support::created(GkeAwsCluster::new, properties).await
}

#[tokio::test]
async fn no_property_is_ignored() {
    let others = json!({
        "Version": "1.33.5-gke.100",
        "PodAddressCidrBlocks": "10.6.0.0/16",
        "ServiceAddressCidrBlocks": "10.7.0.0/16",
    });
    let slow_disks =
        json!({ "RootVolume": { "VolumeType": "GP2" }, "MainVolume": { "VolumeType": "GP2" } });
    every_field::check(GkeAwsCluster::new, &[maximal(), control_plane(slow_disks)], &others).await;
}

#[tokio::test]
#[expect(deprecated)]
async fn google_s_client_knows_every_name_that_is_sent() {
    let mut fixture = fixture().await;
    succeeds(fixture.create(maximal()).await);
    let message: google_cloud_gkemulticloud_v1::model::AwsCluster =
        serde_json::from_value(body(&only_change(&fixture))).unwrap();
    assert!(!format!("{message:?}").contains("_unknown_fields"), "{message:#?}");
}

#[tokio::test]
async fn a_create_is_validated_first_and_gives_every_output() {
    let mut fixture = fixture().await;
    let response = succeeds(fixture.create(minimal()).await);
    let calls = fixture.simulator.take_calls();
    assert_eq!(
        [&*calls[1].operation, &calls[2].operation],
        ["gkemulticloud.awsClusters.validate", CREATE]
    );
    assert_eq!(body(&calls[2])["controlPlane"].get("instanceType"), None);
    assert_eq!(fixture.id, ID);
    let own = response.data.keys().filter(|name| *name != "OperationId");
    assert_eq!(own.count(), fixture.kind.profile().outputs.len());
    for (name, _) in fixture.kind.profile().outputs {
        assert_eq!(response.data[*name].is_empty(), *name == "Errors", "{name}");
    }
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
}

#[tokio::test]
async fn each_form_of_an_import_id_names_the_cluster() {
    let kind = fixture().await.kind;
    for text in [ID, "acme/europe-west1/apps", "europe-west1/apps"] {
        assert_eq!(kind.parse_id(text).as_deref(), Some(ID));
    }
    assert!(kind.profile().notice.unwrap().contains("17 March 2027"));
}

#[tokio::test]
async fn a_failed_update_is_reported_and_the_degraded_cluster_stays_tracked() {
    let mut fixture = created(minimal()).await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, PATCH));
    let larger = control_plane(json!({ "InstanceType": "m5.xlarge" }));
    let response = fixture.update(larger.clone()).await;
    assert_eq!(response.physical_resource_id, ID);
    fails(response, "ec2:ModifyNetworkInterfaceAttribute");
    assert_eq!(fact(&fixture, "/state"), "DEGRADED");
    succeeds(fixture.roll_back(larger.clone()).await);
    assert_eq!(succeeds(fixture.update(larger).await).data["State"], "RUNNING");
}

#[tokio::test]
async fn a_create_whose_reply_is_lost_is_found_again() {
    let mut fixture = fixture().await;
    fixture.simulator.inject(Fault::once(Mishap::LostReply, CREATE));
    succeeds(fixture.create(minimal()).await);
    assert_eq!(fixture.change_names(), [CREATE]);
}

#[tokio::test]
async fn a_cluster_that_ends_in_error_fails_with_google_s_reason_and_is_removed() {
    let mut fixture = fixture().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, CREATE));
    fails(fixture.create(minimal()).await, "iam:GetInstanceProfile");
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn a_create_that_outlasts_its_deadline_leaves_nothing_behind() {
    let mut fixture = fixture().await;
    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(70)), CREATE));
    let response = fixture.create(minimal()).await;
    assert_eq!((response.status, &*response.physical_resource_id), (Status::Failed, ID));
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn tenancy_is_patched_and_billed_to_the_cluster_s_project() {
    let mut fixture = created(minimal()).await;
    succeeds(
        fixture
            .update(control_plane(json!({ "InstancePlacement": { "Tenancy": "dedicated" } })))
            .await,
    );
    assert_eq!(mask(&only_change(&fixture)), "controlPlane.instancePlacement.tenancy");
    assert_eq!(fact(&fixture, "/unseen/billedTo"), "acme");
}

#[tokio::test]
async fn a_refused_tenancy_fails_at_once_naming_the_field() {
    let mut fixture = fixture().await;
    let dedicated =
        json!({ "InstanceType": "t2.large", "InstancePlacement": { "Tenancy": "DEDICATED" } });
    fails(
        fixture.create(control_plane(dedicated)).await,
        "aws_cluster.control_plane.instance_placement",
    );
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn a_fleet_s_id_and_number_name_the_same_project() {
    let mut fixture = created(minimal()).await;
    let number = fact(&fixture, "/fleet/project");
    assert_ne!(number, "projects/acme");
    succeeds(fixture.patch(json!({ "Fleet": { "Project": number } })).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn a_move_to_another_fleet_is_a_change_however_either_is_named() {
    let fleet = |project: &str| cluster(json!({ "Fleet": { "Project": project } }));
    for (from, to) in [("42", "other"), ("42", "43"), ("acme", "other"), ("acme", "43")] {
        fails(created(fleet(from)).await.update(fleet(to)).await, "Fleet.Project: changing it");
    }
}

#[tokio::test]
async fn groups_alone_can_administer_a_cluster() {
    let mut fixture = created(minimal()).await;
    let groups = json!({ "AdminUsers": null, "AdminGroups": [{ "Group": "ops@example.com" }] });
    succeeds(fixture.patch(json!({ "Authorization": groups })).await);
    assert_eq!(
        fact(&fixture, "/authorization"),
        json!({ "adminGroups": [{ "group": "ops@example.com" }] })
    );
}

#[tokio::test]
async fn an_annotation_that_is_missing_is_absent_not_empty() {
    let mut fixture = created(cluster(json!({ "Annotations": { "note": "" } }))).await;
    tamper(&fixture, "/annotations/note", Value::Null);
    let drift = fixture.drift().await;
    assert_eq!((drift[0].path.to_string(), &drift[0].actual), ("Annotations.note".into(), &None));
}

#[tokio::test]
async fn a_stale_etag_keeps_another_writer_s_annotation_from_being_lost() {
    let mut fixture = created(minimal()).await;
    tamper(&fixture, "/annotations/theirs", "kept");
    fixture.simulator.inject(Fault::once(Mishap::StaleRead, "gkemulticloud.awsClusters.get"));
    succeeds(fixture.patch(json!({ "Annotations": { "ours": "new" } })).await);
    assert!(fixture.simulator.take_calls().iter().any(|call| call.status == 409));
    assert_eq!(
        fact(&fixture, "/annotations"),
        json!({ "theirs": "kept", "ours": "new", "longhaul-owner": fixture.mark().as_str() })
    );
}

#[tokio::test]
async fn stated_limits_are_checked_before_any_call() {
    let fixture = fixture().await;
    let tags: serde_json::Map<_, _> = (0..51).map(|key| (format!("k{key}"), json!("v"))).collect();
    for (properties, saying) in [
        (
            cluster(
                json!({ "Authorization": { "AdminUsers": vec![json!({ "Username": "a" }); 11] } }),
            ),
            "the most is 10",
        ),
        (cluster(json!({ "Authorization": { "AdminUsers": [] } })), "AdminUsers or AdminGroups"),
        (control_plane(json!({ "SubnetIds": ["a", "b", "c", "d"] })), "the most is 3"),
        (control_plane(json!({ "Tags": tags })), "the most is 50"),
        (control_plane(json!({ "MainVolume": { "Iops": 3000 } })), "Iops: needs VolumeType GP3"),
        (
            cluster(
                json!({ "Networking": { "PodAddressCidrBlocks": ["10.0.0.0/8", "11.0.0.0/8"] } }),
            ),
            "the most is 1",
        ),
        (
            cluster(json!({ "Networking": { "PodAddressCidrBlocks": ["10.0.0.0"] } })),
            "an IPv4 range",
        ),
        (cluster(json!({ "Description": "é".repeat(128) })), "255 bytes"),
        (cluster(json!({ "Fleet": { "Project": null } })), "Fleet.Project: is required"),
        (cluster(json!({ "Location": "host.invalid/" })), "Location: must be"),
        (cluster(json!({ "Endpoint": "x" })), "is an output"),
    ] {
        let refusal = refusal(&fixture, &properties);
        assert!(refusal.contains(saying), "{refusal}");
    }
}

#[tokio::test]
async fn the_case_of_a_choice_is_no_difference() {
    let volume = |kind: &str| control_plane(json!({ "MainVolume": { "VolumeType": kind } }));
    let mut fixture = created(volume("gp3")).await;
    assert_eq!(fact(&fixture, "/controlPlane/mainVolume/volumeType"), "GP3");
    succeeds(fixture.update(volume("GP3")).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn removed_properties_are_cleared_in_one_call() {
    let mut fixture =
        created(merged(&maximal(), &json!({ "ControlPlane": { "MainVolume": null } }))).await;
    succeeds(fixture.update(control_plane(json!({ "RootVolume": { "VolumeType": "GP2" } }))).await);
    assert_eq!(only_change(&fixture).operation, PATCH);
    for pointer in [
        "/description",
        "/authorization/adminGroups",
        "/controlPlane/proxyConfig",
        "/controlPlane/sshConfig",
        "/controlPlane/securityGroupIds",
        "/controlPlane/tags",
        "/controlPlane/rootVolume/iops",
    ] {
        assert_eq!(fact(&fixture, pointer), Value::Null, "{pointer}");
    }
    assert_eq!(fact(&fixture, "/controlPlane/instancePlacement/tenancy"), "DEFAULT");
}

#[tokio::test]
async fn a_volume_s_earlier_speed_comes_back_only_while_it_is_gp3() {
    let root = |volume: Value| control_plane(json!({ "RootVolume": volume }));
    let (gp2, gp3) = (root(json!({ "VolumeType": "GP2" })), root(json!({ "VolumeType": "GP3" })));
    let fast = root(json!({ "VolumeType": "GP3", "Iops": 4000, "Throughput": 250 }));
    let as_gp2 = json!({ "sizeGib": 32, "volumeType": "GP2" });
    let as_gp3 = json!({ "sizeGib": 32, "volumeType": "GP3", "iops": 3000, "throughput": 125 });
    for (first, last, volume) in [
        (&gp3, &gp2, &as_gp2),
        (&minimal(), &minimal(), &as_gp2),
        (&gp3, &gp3, &as_gp3),
        (&gp3, &minimal(), &as_gp2),
    ] {
        let mut fixture = created(first.clone()).await;
        succeeds(fixture.update(gp3.clone()).await);
        succeeds(fixture.update(fast.clone()).await);
        fixture.changes();
        succeeds(fixture.update(last.clone()).await);
        assert_eq!(fixture.change_names(), [PATCH]);
        assert_eq!(&fact(&fixture, "/controlPlane/rootVolume"), volume);
    }
}

#[tokio::test]
async fn a_fleet_named_by_id_survives_adoption_other_updates_and_a_rollback() {
    let mut fixture = created(minimal()).await;
    fixture.simulator.tamper(ID, &Tampering::SetMark(None));
    fixture.resource.logical_id = "Adopter".into();
    succeeds(fixture.create(cluster(json!({ "Adopt": true }))).await);
    let by_id = cluster(json!({ "Description": "new", "AllowReplacement": true }));
    succeeds(fixture.update(by_id).await);
    let number = fact(&fixture, "/fleet/project");
    succeeds(fixture.patch(json!({ "Fleet": { "Project": number } })).await);
    succeeds(fixture.roll_back_success().await);
    assert_eq!(fixture.change_names(), [PATCH, PATCH]);
}

#[tokio::test]
async fn the_list_of_administrators_is_replaced_whole() {
    let mut fixture = created(minimal()).await;
    succeeds(
        fixture
            .patch(
                json!({ "Authorization": { "AdminUsers": [{ "Username": "new@example.com" }] } }),
            )
            .await,
    );
    assert_eq!(mask(&only_change(&fixture)), "authorization.adminUsers");
    assert_eq!(
        fact(&fixture, "/authorization/adminUsers"),
        json!([{ "username": "new@example.com" }])
    );
}

#[tokio::test]
async fn versions_go_up_one_minor_at_a_time_and_a_rollback_leaves_them() {
    let version = |version: &str| control_plane(json!({ "Version": version }));
    let mut fixture = created(minimal()).await;
    fails(fixture.update(version("1.35.0-gke.1")).await, "update to 1.34 first");
    fails(fixture.update(version("1.32.0-gke.1")).await, "cannot go back");
    assert_eq!(fixture.change_names(), [""; 0]);

    fixture.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(70)), PATCH));
    assert_eq!(fixture.update(version("1.34.0-gke.1")).await.status, Status::Failed);
    succeeds(fixture.roll_back(version("1.34.0-gke.1")).await);
    assert_eq!(drifted(&mut fixture).await, ["ControlPlane.Version"]);
}

#[tokio::test]
async fn a_version_past_its_end_of_life_is_not_created() {
    fails(
        fixture().await.create(control_plane(json!({ "Version": "1.21.5-gke.1" }))).await,
        "end of life",
    );
}

#[tokio::test]
async fn a_delete_says_what_is_in_the_way_and_forces_only_when_told_to() {
    let mut fixture = created(minimal()).await;
    tamper(&fixture, "/unseen/nodePools", json!(["web-pool"]));
    fails(fixture.delete().await, "web-pool");
    tamper(&fixture, "/unseen", json!({ "roleDeleted": true }));
    fails(fixture.delete().await, "role/api");
    assert!(
        fixture.changes().iter().all(|call| parameter(call, "ignoreErrors").unwrap() == "false")
    );
    tamper(&fixture, "/state", "DEGRADED");
    succeeds(fixture.patch(json!({ "ForceDelete": true })).await);
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn even_a_degraded_cluster_can_be_adopted_in_order_to_delete_it() {
    let mut fixture = created(maximal()).await;
    fixture.simulator.tamper(ID, &Tampering::SetMark(None));
    tamper(&fixture, "/state", "DEGRADED");
    fixture.resource.logical_id = "Adopter".into();
    succeeds(fixture.create(merged(&maximal(), &json!({ "Adopt": true }))).await);
    assert_eq!(mask(&only_change(&fixture)), "annotations");
    succeeds(fixture.patch(json!({ "OnDelete": "Delete" })).await);
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}
