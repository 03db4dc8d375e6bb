use longhaul_embedded::{Fixture, StackResource, merged};
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use super::{calls, cloud, created, fact, fails, spec, succeeds, tamper};

fn made(parameters: Value) -> Value {
    json!({ "BootDisk": { "InitializeParams": parameters } })
}

fn existing(name: &str) -> Value {
    json!({ "BootDisk": { "Source": name, "InitializeParams": null } })
}

fn as_stack(fixture: &mut Fixture, name: &str) {
    fixture.resource = StackResource::new(name, "Subject", "Custom::ComputeInstance");
}

/// Whether a disk called `till` is there, as a create of that name finds out.
async fn disk_is_left(fixture: &mut Fixture) -> bool {
    as_stack(fixture, "later");
    let response = fixture.create(spec(json!({ "Name": "till" }))).await;
    response.reason.contains("a disk called till already exists")
}

#[tokio::test]
async fn a_disk_with_the_instance_s_name_is_not_taken_for_a_new_one() {
    let mut fixture = created(json!({ "Name": "till", "BootDisk": { "AutoDelete": false } })).await;
    succeeds(fixture.delete().await);
    assert!(disk_is_left(&mut fixture).await);
    succeeds(fixture.delete().await);
    assert_eq!(calls(&fixture), ["delete"]);

    as_stack(&mut fixture, "on purpose");
    succeeds(fixture.create(spec(merged(&existing("till"), &json!({ "Name": "till" })))).await);
}

#[tokio::test]
async fn a_disk_goes_with_the_instance_by_default_only_if_it_came_with_it() {
    let consenting = merged(&existing("till"), &json!({ "BootDisk": { "AutoDelete": true } }));
    for (patch, stays) in
        [(json!({ "Name": "till" }), false), (existing("till"), true), (consenting, false)]
    {
        let mut fixture = created(patch.clone()).await;
        succeeds(fixture.delete().await);
        assert_eq!(disk_is_left(&mut fixture).await, stays, "{patch}");
    }
}

#[tokio::test]
async fn a_disk_that_is_to_stay_does_so_though_someone_turned_auto_delete_on() {
    let mut fixture = created(json!({ "Name": "till", "BootDisk": { "AutoDelete": false } })).await;
    tamper(&fixture, "/disks/0/autoDelete", true);
    succeeds(fixture.delete().await);
    assert_eq!(calls(&fixture), ["setDiskAutoDelete", "delete"]);
    assert!(disk_is_left(&mut fixture).await);
}

#[tokio::test]
async fn a_boot_disk_does_not_shrink() {
    let size = |size: u32| made(json!({ "Size": size }));
    fails(created(size(50)).await.patch(size(20)).await, "cannot shrink");
}

#[tokio::test]
async fn a_disk_from_elsewhere_is_not_resized_by_its_name_alone() {
    for source in ["projects/depot/zones/europe-west4-a/disks/a", "regions/europe-west4/disks/a"] {
        let mut fixture = created(existing(source)).await;
        fails(fixture.patch(made(json!({ "Size": 50 }))).await, "resized outside Longhaul");
        assert_eq!(calls(&fixture), [""; 0]);
    }
}

#[tokio::test]
async fn an_instance_on_a_hyperdisk_takes_a_description() {
    let mut fixture = created(made(json!({ "Type": "hyperdisk-balanced" }))).await;
    succeeds(fixture.patch(json!({ "Description": "till" })).await);
    assert_eq!(fact(&fixture, "/description"), "till");
}

/// An instance from the family `debian-12`, on a `pd-ssd`, that nobody owns.
async fn released() -> Fixture {
    let retained = json!({ "Name": "till", "OnDelete": "Retain" });
    let mut fixture = created(merged(&retained, &made(json!({ "Type": "pd-ssd" })))).await;
    succeeds(fixture.delete().await);
    fixture.changes();
    fixture
}

fn adopting(parameters: Value) -> Value {
    spec(merged(&json!({ "Name": "till", "Adopt": true }), &made(parameters)))
}

#[tokio::test]
async fn adoption_takes_the_disk_s_image_or_its_family_however_spelt() {
    for image in [
        "debian-12",
        "debian-cloud/debian-12-v20260101",
        "projects/debian-cloud/global/images/family/debian-12",
    ] {
        let mut fixture = released().await;
        as_stack(&mut fixture, "adopter");
        fixture.simulator.inject(Fault::once(Mishap::ServerError, "compute.disks.get"));
        succeeds(fixture.create(adopting(json!({ "Image": image, "Type": "pd-ssd" }))).await);
    }
}

#[tokio::test]
async fn adoption_refuses_another_image_or_type_and_touches_nothing() {
    let image = "Image is projects/debian-cloud/global/images/debian-12-v20260101, not";
    for (parameters, reason) in [
        (json!({ "Image": "debian-cloud/debian-1" }), image),
        (json!({ "Image": "depot/debian-12" }), image),
        (json!({ "Image": "debian-cloud/debian-12-v20250101" }), image),
        (json!({ "Type": "pd-balanced" }), "Type is pd-ssd, not pd-balanced"),
    ] {
        let mut fixture = released().await;
        as_stack(&mut fixture, "adopter");
        fails(fixture.create(adopting(parameters)).await, reason);
        succeeds(fixture.delete().await);
        assert_eq!(calls(&fixture), [""; 0]);
    }
}

#[tokio::test]
async fn an_image_that_cannot_be_read_does_not_stand_in_the_way_of_adoption() {
    let mut fixture = released().await;
    as_stack(&mut fixture, "adopter");
    fixture.simulator.inject(Fault::once(Mishap::Reject, "compute.images.get"));
    succeeds(fixture.create(adopting(json!({}))).await);
    assert_eq!(fixture.simulator.take_faults(), []);
}

#[tokio::test]
async fn an_import_says_whether_a_disk_goes_only_where_that_is_not_the_default() {
    let kind = cloud().await.kind;
    for (source, goes, expected) in [
        ("till", true, Value::Null),
        ("till", false, false.into()),
        ("other", true, true.into()),
        ("other", false, Value::Null),
    ] {
        let disk = json!({ "Source": source, "AutoDelete": goes });
        let mut properties = spec(json!({ "Name": "till", "BootDisk": disk }));
        kind.tidy_import(&mut properties);
        assert_eq!(properties["BootDisk"]["AutoDelete"], expected, "{source} {goes}");
    }
}
