use std::time::Duration;

use longhaul_embedded::merged;
use longhaul_protocol::cloudformation::RequestType;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use super::{calls, cloud, created, drifted, fact, fails, parameter, spec, succeeds, tamper};

fn disks(names: &[&str]) -> Value {
    json!({ "AttachedDisk": names.iter().map(|name| json!({ "Source": name })).collect::<Value>() })
}

fn external(config: Value) -> Value {
    json!({ "NetworkInterface": [{ "Network": "default", "AccessConfig": config }] })
}

#[tokio::test]
async fn an_instance_is_created_with_its_mark_and_outputs_and_deleted() {
    let mut fixture = cloud().await;
    let response =
        fixture.create(spec(merged(&external(json!({})), &json!({ "Name": "till" })))).await;
    assert_eq!(response.physical_resource_id, "projects/shop/zones/europe-west4-a/instances/till");
    assert_eq!(response.data["CurrentStatus"], "RUNNING");
    assert_eq!(response.data["InstanceId"], fact(&fixture, "/id"));
    assert_eq!(
        response.data["ExternalIp"],
        fact(&fixture, "/networkInterfaces/0/accessConfigs/0/natIP")
    );
    assert_eq!(fixture.holding().unwrap().mark.unwrap(), fixture.mark().as_str());
    succeeds(fixture.delete().await);
    assert_eq!(fixture.holding(), None);
}

#[tokio::test]
async fn a_stale_fingerprint_is_read_again_and_the_other_writer_s_label_survives() {
    let mut fixture = created(json!({})).await;
    tamper(&fixture, "/labels/theirs", "kept");
    fixture
        .simulator
        .inject(Fault { times: 2, ..Fault::once(Mishap::StaleRead, "compute.instances.get") });
    succeeds(fixture.patch(json!({ "Labels": { "ours": "set" } })).await);
    let statuses: Vec<_> = fixture.changes().iter().map(|call| call.status).collect();
    assert_eq!((statuses.first(), statuses.last()), (Some(&412), Some(&200)));
    assert_eq!([fact(&fixture, "/labels/theirs"), fact(&fixture, "/labels/ours")], ["kept", "set"]);
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn a_conflict_inside_a_finished_operation_is_retried_with_a_new_request_id() {
    let mut fixture = created(json!({})).await;
    fixture.simulator.inject(Fault::once(
        Mishap::Takes(Duration::from_mins(5)),
        "compute.instances.setMetadata",
    ));
    let (id, old) = (fixture.id.clone(), fixture.properties.clone());
    let new = merged(&old, &json!({ "Metadata": { "ours": "set" } }));
    let request = fixture.request(RequestType::Update, Some(&id), &new, Some(&old));
    fixture.world.engine.intake(request.clone()).await.unwrap();
    fixture.world.run_for(Duration::from_mins(1)).await.unwrap();
    let theirs = json!({ "key": "ssh-keys", "value": "kept" });
    tamper(&fixture, "/metadata/items", json!([theirs]));
    succeeds(fixture.world.request(request).await.unwrap());
    assert_eq!(
        fact(&fixture, "/metadata/items"),
        json!([theirs, { "key": "ours", "value": "set" }])
    );
    let ids: Vec<_> = fixture.changes().iter().map(|call| parameter(call, "requestId")).collect();
    assert!(ids.len() == 2 && ids[0] != ids[1], "{ids:?}");
}

#[tokio::test]
async fn a_lost_reply_a_strange_status_and_throttling_still_make_one_instance() {
    let mut fixture = cloud().await;
    fixture.simulator.inject(Fault::once(Mishap::ServerError, "compute.images.get"));
    fixture.simulator.inject(Fault::once(Mishap::Throttle, "compute.instances.insert"));
    fixture.simulator.inject(Fault::once(Mishap::LostReply, "compute.instances.insert"));
    fixture
        .simulator
        .inject(Fault { times: 8, ..Fault::once(Mishap::UnknownStatus, "compute.instances.get") });
    succeeds(fixture.create(spec(json!({}))).await);
    assert_eq!(fixture.simulator.holdings().len(), 1);
}

#[tokio::test]
async fn a_create_that_fails_says_why_and_leaves_nothing() {
    let mut fixture = cloud().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "compute.instances.insert"));
    fails(fixture.create(spec(json!({}))).await, "ZONE_RESOURCE_POOL_EXHAUSTED");
    succeeds(fixture.delete().await);
    assert_eq!(fixture.simulator.holdings(), []);

    let unknown = json!({ "BootDisk": { "InitializeParams": { "Image": "missing-os" } } });
    fails(cloud().await.create(spec(unknown)).await, "no image or family shop/missing-os");
}

#[tokio::test]
async fn protection_stops_a_delete_but_not_the_clean_up_of_a_failed_create() {
    let mut fixture = created(json!({})).await;
    tamper(&fixture, "/deletionProtection", true);
    fails(fixture.delete().await, "protection");

    let mut fixture = cloud().await;
    fixture
        .simulator
        .inject(Fault::once(Mishap::Takes(Duration::from_hours(2)), "compute.instances.insert"));
    fails(fixture.create(spec(json!({ "DeletionProtection": true }))).await, "");
    fixture.delete().await;
    fixture.settle().await;
    assert_eq!(fixture.simulator.holdings(), []);
}

#[tokio::test]
async fn only_the_disks_that_differ_are_detached_and_attached() {
    let mut fixture = created(disks(&["a", "b"])).await;
    succeeds(fixture.patch(disks(&["b", "projects/shop/zones/europe-west4-a/disks/a"])).await);
    assert_eq!(calls(&fixture), [""; 0]);
    succeeds(fixture.patch(disks(&["c", "b", "d"])).await);
    assert_eq!(calls(&fixture), ["detachDisk", "attachDisk", "attachDisk"]);
}

#[tokio::test]
async fn a_half_made_change_of_disks_is_rolled_back() {
    let mut fixture = created(disks(&["a"])).await;
    let broken = disks(&["b", "missing"]);
    fails(fixture.patch(broken.clone()).await, "missing");
    succeeds(fixture.roll_back(merged(&fixture.properties, &broken)).await);
    assert!(fact(&fixture, "/disks/1/source").to_string().contains("/disks/a"));
    assert_eq!(fact(&fixture, "/disks/2"), Value::Null);
}

#[tokio::test]
async fn a_disk_that_something_else_attached_is_never_detached() {
    let mut fixture = created(disks(&["a"])).await;
    let mut attached = fact(&fixture, "/disks").as_array().cloned().unwrap();
    attached.push(
        json!({ "source": "projects/shop/zones/europe-west4-a/disks/theirs", "deviceName": "x" }),
    );
    tamper(&fixture, "/disks", attached);
    fails(fixture.patch(disks(&["b"])).await, "something else attached theirs");
    succeeds(fixture.patch(json!({ "Tags": ["web"] })).await);
    assert_eq!(calls(&fixture), ["setTags"]);
}

#[tokio::test]
async fn a_reverse_name_changes_without_giving_up_the_address() {
    let mut fixture = created(external(json!({}))).await;
    succeeds(fixture.patch(external(json!({ "PublicPtrDomainName": "till.shop.test" }))).await);
    succeeds(fixture.patch(external(json!({ "NatIp": "203.0.113.7" }))).await);
    assert_eq!(calls(&fixture), ["updateAccessConfig", "deleteAccessConfig", "addAccessConfig"]);
}

#[tokio::test]
async fn a_successor_that_needs_its_predecessor_s_disk_or_address_is_refused() {
    for (held, reason) in [
        (disks(&["a"]), "a is in use"),
        (external(json!({ "NatIp": "203.0.113.7" })), "203.0.113.7 is held"),
    ] {
        let mut fixture = created(held).await;
        fails(fixture.patch(json!({ "Name": "next", "AllowReplacement": true })).await, reason);
        assert_eq!(calls(&fixture), [""; 0]);
    }
}

#[tokio::test]
async fn a_successor_in_another_zone_takes_that_zone_s_disk_of_the_same_name() {
    let mut fixture = created(disks(&["a"])).await;
    succeeds(fixture.patch(json!({ "Zone": "europe-west4-b", "AllowReplacement": true })).await);
    assert!(fact(&fixture, "/disks/1/source").to_string().contains("/europe-west4-b/disks/a"));
}

#[tokio::test]
async fn the_live_properties_adopt_the_instance_and_a_rollback_releases_it() {
    let rich = json!({ "Metadata": { "empty": "" }, "ScratchDisk": [{ "Interface": "NVME" }], "ServiceAccount": { "Scopes": ["sql"] } });
    let mut fixture = created(merged(&merged(&rich, &disks(&["a"])), &external(json!({})))).await;
    fixture.simulator.tamper(&fixture.id, &Tampering::SetMark(None));
    let before = fixture.holding();
    let live = fixture.kind.describe(&fixture.id).await.unwrap().unwrap().live;
    fixture.resource =
        longhaul_embedded::StackResource::new("other", "Adopted", "Custom::ComputeInstance");
    succeeds(fixture.create(merged(&live, &json!({ "Adopt": true }))).await);
    succeeds(fixture.delete().await);
    assert_eq!(calls(&fixture), ["setLabels", "setLabels"]);
    assert_eq!(fact(&fixture, "/disks"), before.unwrap().facts["disks"]);
}

#[tokio::test]
async fn a_change_behind_longhaul_s_back_is_drift() {
    let mut fixture = created(json!({ "Tags": ["web"] })).await;
    tamper(&fixture, "/tags/items", json!(["web", "ssh"]));
    tamper(&fixture, "/networkInterfaces/0/accessConfigs", json!([{ "natIP": "203.0.113.7" }]));
    assert_eq!(drifted(&mut fixture).await, ["NetworkInterface", "Tags"]);
}
