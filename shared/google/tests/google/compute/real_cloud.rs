//! What Compute Engine respells, adds and refuses.

use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use super::{calls, cloud, created, drifted, fact, fails, spec, succeeds, tamper};
use crate::support::{identity_by_number, inventory, plan, refusal};

#[tokio::test]
async fn a_custom_machine_type_that_comes_back_predefined_is_no_difference() {
    let mut fixture = created(json!({ "MachineType": "n2-custom-4-16384" })).await;
    assert!(fact(&fixture, "/machineType").to_string().contains("/n2-standard-4"));
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.patch(json!({ "MachineType": "n2-standard-4" })).await);
    assert_eq!(calls(&fixture), [""; 0]);
}

#[tokio::test]
async fn what_a_machine_type_brings_with_it_is_no_difference() {
    let mut fixture = cloud().await;
    let bare =
        json!({ "MachineType": "a2-ultragpu-1g", "GuestAccelerator": [], "ScratchDisk": [] });
    succeeds(fixture.create(spec(bare)).await);
    assert_eq!(fact(&fixture, "/guestAccelerators/0/acceleratorCount"), 1);
    assert_eq!(fact(&fixture, "/disks/1/type"), "SCRATCH");
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
    succeeds(fixture.update(spec(json!({ "MachineType": "a2-ultragpu-1g" }))).await);
    assert_eq!(calls(&fixture), ["insert"]);
}

#[tokio::test]
async fn a_spot_instance_is_preemptible_whether_or_not_the_template_says_so() {
    let spot =
        |said: Value| json!({ "Scheduling": { "ProvisioningModel": "SPOT", "Preemptible": said } });
    let mut fixture = created(spot(true.into())).await;
    succeeds(fixture.patch(spot(Value::Null)).await);
    assert_eq!(calls(&fixture), [""; 0]);
}

#[tokio::test]
async fn an_older_instance_that_shows_no_defaults_has_them() {
    let interface = json!({ "Network": "default", "StackType": "IPV4_ONLY" });
    let said = json!({ "Scheduling": { "ProvisioningModel": "STANDARD" }, "NetworkInterface": [interface] });
    let mut fixture = created(said).await;
    tamper(&fixture, "/scheduling/provisioningModel", Value::Null);
    tamper(&fixture, "/networkInterfaces/0/stackType", Value::Null);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
}

#[tokio::test]
async fn an_instance_is_the_same_under_its_project_s_number() {
    let fixture = created(json!({})).await;
    assert_eq!(identity_by_number(&fixture, "shop").await, Some(fixture.holding().unwrap().serial));
}

#[tokio::test]
async fn a_policy_is_swapped_by_removing_the_old_one_first() {
    let mut fixture = created(json!({ "ResourcePolicies": ["nightly"] })).await;
    succeeds(fixture.patch(json!({ "ResourcePolicies": ["weekly"] })).await);
    assert_eq!(calls(&fixture), ["removeResourcePolicies", "addResourcePolicies"]);
}

#[tokio::test]
async fn an_organisation_policy_fails_the_create_at_once() {
    let mut fixture = cloud().await;
    let public = json!([{ "Network": "default", "AccessConfig": {} }]);
    let properties = spec(json!({ "Project": "private-shop", "NetworkInterface": public }));
    fails(fixture.create(properties).await, "vmExternalIpAccess");
    assert_eq!(calls(&fixture), ["insert"]);
}

#[tokio::test]
async fn a_full_zone_s_reason_says_where_there_is_room() {
    let mut fixture = cloud().await;
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, "compute.instances.insert"));
    fails(fixture.create(spec(json!({}))).await, "Other zones of the region have capacity");
}

#[tokio::test]
async fn an_import_names_what_it_leaves_out_and_who_manages_the_instance() {
    let fixture = created(json!({ "ResourcePolicies": ["nightly"], "EnableDisplay": true })).await;
    tamper(&fixture, "/scheduling/availabilityDomain", 2);
    tamper(&fixture, "/metadata/items", json!([{ "key": "created-by", "value": "a/b/web" }]));
    let inventory = inventory(&fixture).await;
    assert_eq!(inventory.left_out(), ["scheduling.availabilityDomain".into()]);
    assert_eq!(inventory.managed_by.unwrap(), "the managed instance group web");
}

#[tokio::test]
async fn plan_knows_that_a_stop_needs_a_choice_about_bundled_scratch_disks() {
    let old = spec(json!({ "MachineType": "c3-standard-4-lssd", "AllowStoppingForUpdate": true }));
    let mut new = old.clone();
    new["EnableDisplay"] = true.into();
    assert!(plan(&cloud().await, &old, &new).refusals[0].message.contains("DiscardLocalSsd"));
}

#[tokio::test]
async fn what_compute_engine_is_sure_to_refuse_is_refused_offline() {
    let fixture = cloud().await;
    let scheduling = |block: Value| json!({ "Scheduling": block });
    let interface = |block: Value| json!({ "NetworkInterface": [block] });
    let scratch = json!([{ "Interface": "NVME" }]);
    for (patch, saying) in [
        (
            scheduling(json!({ "InstanceTerminationAction": "STOP" })),
            "needs ProvisioningModel SPOT",
        ),
        (
            scheduling(json!({ "ProvisioningModel": "SPOT", "Preemptible": false })),
            "cannot be false",
        ),
        (
            json!({ "MachineType": "g2-standard-4", "Scheduling": { "OnHostMaintenance": "MIGRATE" } }),
            "must be TERMINATE",
        ),
        (
            json!({ "MachineType": "e2-small", "Scheduling": { "OnHostMaintenance": "TERMINATE" } }),
            "must be MIGRATE",
        ),
        (json!({ "MachineType": "e2-small", "ScratchDisk": scratch }), "for an E2 machine type"),
        (
            json!({ "ScratchDisk": scratch, "Scheduling": { "MaxRunDuration": { "Seconds": 60 } } }),
            "DiscardLocalSsd: must be true",
        ),
        (json!({ "MachineType": "n2-custom-2-4000" }), "multiple of 256"),
        (json!({ "Hostname": "till" }), "fully qualified"),
        (
            json!({ "ShieldedInstanceConfig": { "EnableVtpm": false, "EnableIntegrityMonitoring": true } }),
            "needs EnableVtpm",
        ),
        (json!({ "ReservationAffinity": { "Type": "SPECIFIC_RESERVATION" } }), "must be given if"),
        (json!({ "AttachedDisk": [{ "Source": "zones/us-east1-b/disks/a" }] }), "instance's zone"),
        (interface(json!({ "Network": "default", "Ipv6AccessConfig": {} })), "needs StackType"),
    ] {
        let refusal = refusal(&fixture, &spec(patch));
        assert!(refusal.contains(saying), "{refusal}");
    }
}

#[tokio::test]
async fn a_subnetwork_in_another_region_is_refused_before_the_create() {
    let mut fixture = cloud().await;
    let interface = json!({ "Subnetwork": "regions/us-east1/subnetworks/a" });
    fails(
        fixture.create(spec(json!({ "NetworkInterface": [interface] }))).await,
        "in the region of",
    );
    assert_eq!(calls(&fixture), [""; 0]);
}

#[tokio::test]
async fn an_existing_boot_disk_gets_its_labels_after_the_create() {
    let labelled = |labels: Value| json!({ "BootDisk": { "Source": "kept", "InitializeParams": { "Image": null, "Labels": labels } } });
    let mut fixture = created(labelled(json!({ "tier": "gold" }))).await;
    assert_eq!(fact(&fixture, "/disks/0/initializeParams/labels"), json!({ "tier": "gold" }));
    succeeds(fixture.patch(labelled(json!({ "team": "web" }))).await);
    let both = json!({ "tier": "gold", "team": "web" });
    assert_eq!(fact(&fixture, "/disks/0/initializeParams/labels"), both);
}

#[tokio::test]
async fn another_spelling_of_the_image_or_disk_type_is_no_change() {
    let disk = |image: &str, kind: &str| json!({ "BootDisk": { "InitializeParams": { "Image": image, "Type": kind } } });
    let link = "https://www.googleapis.com/compute/v1/projects/debian-cloud/global/images/family/debian-12";
    let in_zone = "zones/europe-west4-a/diskTypes/pd-ssd";
    for (one, other) in [("debian-12", link), ("golden", "projects/shop/global/images/golden")] {
        let mut fixture = created(disk(one, "pd-ssd")).await;
        succeeds(fixture.patch(disk(other, in_zone)).await);
        assert_eq!(calls(&fixture), [""; 0]);
    }
    for (one, other) in [("debian-12", "depot/debian-12"), ("golden", "depot/golden")] {
        fails(created(disk(one, "pd-ssd")).await.patch(disk(other, "pd-ssd")).await, "replaces");
    }
}

#[tokio::test]
async fn a_disk_grows_only_after_every_change_that_could_be_refused() {
    let mut fixture = created(json!({})).await;
    fixture.simulator.inject(Fault::once(Mishap::Reject, "compute.instances.addResourcePolicies"));
    let both = json!({ "BootDisk": { "InitializeParams": { "Size": 50 } }, "ResourcePolicies": ["nightly"] });
    fails(fixture.patch(both).await, "refused");
    assert_eq!(fact(&fixture, "/disks/0/diskSizeGb"), "10");
}

#[tokio::test]
async fn an_instance_is_changed_under_its_project_s_number() {
    let mut fixture = created(json!({ "Name": "till" })).await;
    let number = longhaul_sim::project_number("shop");
    let larger = json!({ "InitializeParams": { "Size": 50 } });
    succeeds(fixture.patch(json!({ "Project": number, "BootDisk": larger })).await);
    assert_eq!(calls(&fixture), ["compute.disks.resize"]);
    assert_eq!(drifted(&mut fixture).await, [""; 0]);
}

#[tokio::test]
async fn a_rollback_puts_back_what_was_there_absent_included() {
    let external = json!([{ "Network": "default", "AccessConfig": {} }]);
    let mut fixture =
        created(json!({ "AllowStoppingForUpdate": true, "NetworkInterface": external })).await;
    tamper(&fixture, "/advancedMachineFeatures/threadsPerCore", 2);
    let update = json!({
        "AdvancedMachineFeatures": { "ThreadsPerCore": 1, "VisibleCoreCount": 1 },
        "Scheduling": { "MaxRunDuration": { "Seconds": 600 }, "InstanceTerminationAction": "DELETE" },
        "BootDisk": { "InitializeParams": { "Labels": { "tier": "gold" } } },
        "ResourcePolicies": ["nightly"],
        "NetworkInterface": [{ "Network": "default" }],
    });
    let scheduling = fact(&fixture, "/scheduling");
    succeeds(fixture.patch(update).await);
    assert_eq!(succeeds(fixture.roll_back_success().await).reason, "");
    assert_eq!(fact(&fixture, "/advancedMachineFeatures"), json!({ "threadsPerCore": 2 }));
    assert_eq!(fact(&fixture, "/scheduling"), scheduling);
    assert_eq!(fact(&fixture, "/disks/0/initializeParams/labels"), Value::Null);
    assert_eq!(fact(&fixture, "/resourcePolicies"), json!([]));
    assert!(fact(&fixture, "/networkInterfaces/0/accessConfigs/0/natIP").is_string());
}
