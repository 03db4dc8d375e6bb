//! The rules of ownership and rollback that random histories reach seldom or never.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use longhaul_embedded::{Fixture, StackResource};
use longhaul_engine::ports::{Item, Table, Write};
use longhaul_engine::{Applied, Cloud, CloudError, Handle, Live, Observation, Order, Verb};
use longhaul_protocol::cloudformation::RequestType;
use longhaul_sim::{Fault, Mishap, Tampering};
use serde_json::{Value, json};

use crate::{QUICK, REDSHIFT, created, fails, fixture, kind, succeeds, warehouse};

const NOTHING: [&str; 0] = [];

fn replacement() -> Value {
    json!({ "ClusterIdentifier": "ledger", "AllowReplacement": true })
}

#[tokio::test]
async fn a_repeated_request_gets_the_stored_verdict_at_its_new_url() {
    let mut stack = fixture(REDSHIFT).await;
    let mut request = stack.request(RequestType::Create, None, &warehouse(json!({})), None);
    let first = stack.world.request(request.clone()).await.unwrap();
    stack.world.clock.advance_to(stack.world.now() + Duration::from_hours(6 * 24));
    request["ResponseURL"] = "http://127.0.0.1/again".into();
    assert_eq!(stack.world.request(request).await.unwrap(), first);
    assert_eq!(stack.change_names(), ["CreateCluster"]);
}

#[tokio::test]
async fn a_request_with_a_foreign_url_is_not_acted_on() {
    let mut stack = fixture(REDSHIFT).await;
    let mut request = stack.request(RequestType::Create, None, &warehouse(json!({})), None);
    request["ResponseURL"] = "https://example.com/".into();
    assert!(stack.world.engine.intake(request).await.is_err());
    assert_eq!(
        (stack.world.table.items(), stack.world.recorder.take_responses()),
        (vec![], vec![])
    );
}

#[tokio::test]
async fn the_delete_after_an_unreadable_create_succeeds_without_a_look() {
    let mut stack = fixture(REDSHIFT).await;
    fails(&stack.create(warehouse(json!({ "NodeCount": 2 }))).await, "NodeCount");
    succeeds(&stack.delete().await);
    assert!(stack.simulator.take_calls().is_empty());
}

#[tokio::test]
async fn a_create_that_times_out_is_removed_although_no_delete_comes() {
    let mut stack = fixture(REDSHIFT).await;
    stack.simulator.inject(Fault::once(Mishap::Takes(Duration::from_secs(90)), "CreateCluster"));
    let asked_at = stack.world.now();
    fails(
        &stack.create(warehouse(json!({ "ServiceTimeout": 60, "DeletionProtection": true }))).await,
        "ServiceTimeout",
    );
    assert!(stack.id == "sales" && stack.world.now() < asked_at + Duration::from_secs(60));
    stack.settle().await;
    assert_eq!(stack.holding(), None);
}

#[tokio::test]
async fn a_clean_up_that_fails_is_tried_again() {
    let mut stack = created(json!({})).await;
    stack.simulator.inject(Fault::once(Mishap::FailsLater, "CreateCluster"));
    stack.simulator.inject(Fault::once(Mishap::Deny, "DeleteCluster"));
    fails(&stack.patch(replacement()).await, "failed to come up");
    stack.settle().await;
    assert!(stack.simulator.holding("ledger").is_some());
    stack.world.run_for(Duration::from_hours(2)).await.unwrap();
    assert!(stack.simulator.holding("ledger").is_none() && stack.holding().is_some());
}

#[tokio::test]
async fn an_update_that_comes_after_the_delete_leaves_nothing_tracked() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.delete().await);
    fails(&stack.patch(json!({ "NumberOfNodes": 4 })).await, "has been deleted");
    assert!(stack.world.inventory().resources().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_refusal_names_the_owner_and_removing_its_tag_is_enough() {
    let mut stack = created(json!({})).await;
    let first_mark = stack.mark();
    stack.resource = StackResource::new("other", "Copy", REDSHIFT);
    let adopting = warehouse(json!({ "Adopt": true }));
    let refusal = stack.create(adopting.clone()).await;
    fails(
        &refusal,
        &format!(
            "Subject in stack shop; to adopt it, first remove its tag longhaul-owner={first_mark}"
        ),
    );
    succeeds(&stack.delete().await);

    stack.simulator.tamper("sales", &Tampering::SetMark(None));
    fails(
        &stack.create(warehouse(json!({ "Adopt": true, "OnDelete": "Delete" }))).await,
        "later update",
    );
    fails(
        &stack.create(warehouse(json!({ "Adopt": true, "NumberOfNodes": 4 }))).await,
        "NumberOfNodes is 2, not 4",
    );
    assert_eq!(stack.change_names(), NOTHING);
    succeeds(&stack.create(adopting).await);
    succeeds(&stack.patch(json!({ "Adopt": null })).await);
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), ["CreateTags", "DeleteTags"]);
    assert_eq!(stack.holding().unwrap().mark, None);
}

#[tokio::test]
async fn a_resource_that_cloudformation_retained_is_not_lost_to_a_new_creates_rollback() {
    let mut stack = created(json!({})).await;
    stack.world.run_for(Duration::from_secs(5)).await.unwrap();
    fails(&stack.create(warehouse(json!({}))).await, "set Adopt");
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), NOTHING);
    succeeds(&stack.create(warehouse(json!({ "Adopt": true }))).await);
}

#[tokio::test]
async fn a_delete_takes_its_policy_from_the_record() {
    let mut stack = created(json!({ "DeletionProtection": true })).await;
    stack.properties = warehouse(json!({}));
    fails(&stack.delete().await, "DeletionProtection");
    fails(&stack.patch(replacement()).await, "DeletionProtection");
    assert_eq!(stack.change_names(), NOTHING);
}

#[tokio::test]
async fn a_lost_mark_stops_a_delete_and_is_named() {
    let mut stack = created(json!({})).await;
    stack.simulator.tamper("sales", &Tampering::SetMark(None));
    let restore = format!("restore the tag longhaul-owner={}", stack.mark());
    fails(&stack.delete().await, &restore);
    stack.simulator.tamper("sales", &Tampering::SetMark(Some(stack.mark().to_string())));
    succeeds(&stack.delete().await);
}

#[tokio::test]
async fn a_later_resource_of_the_same_name_is_not_ours_even_with_our_mark() {
    let mut stack = created(json!({})).await;
    let (ours, mark) = (stack.resource.clone(), stack.mark().to_string());
    stack.simulator.tamper("sales", &Tampering::Delete);
    stack.world.run_for(Duration::from_mins(1)).await.unwrap();
    stack.resource = StackResource::new("other", "Copy", REDSHIFT);
    succeeds(&stack.create(warehouse(json!({}))).await);
    stack.simulator.tamper("sales", &Tampering::SetMark(Some(mark)));
    stack.resource = ours;
    fails(&stack.delete().await, "not the immutable id on record");
    stack.simulator.tamper("sales", &Tampering::SetMark(None));
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), ["CreateCluster"]);
}

/// A cloud that gives a resource a new immutable id with every change of a field.
struct Rebuilding {
    cloud: Arc<dyn Cloud>,
    rebuilds: AtomicU32,
}

#[async_trait]
impl Cloud for Rebuilding {
    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError> {
        let mut observation = self.cloud.observe(id, handle).await?;
        if let Observation::Present(seen) = &mut observation {
            seen.identity = Some(self.rebuilds.load(Relaxed).to_string());
        }
        Ok(observation)
    }

    async fn apply(&self, order: &Order) -> Applied {
        self.rebuilds.fetch_add(matches!(order.verb, Verb::Modify(_)).into(), Relaxed);
        self.cloud.apply(order).await
    }
}

#[tokio::test]
async fn a_resource_that_our_own_change_rebuilds_is_still_ours() {
    let rebuilding = |cloud| Arc::new(Rebuilding { cloud, rebuilds: 0.into() }) as Arc<dyn Cloud>;
    let mut stack =
        Fixture::at_pace(QUICK, |url| kind(REDSHIFT, url).intercepted(rebuilding)).await;
    succeeds(&stack.create(warehouse(json!({}))).await);
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    assert_eq!(stack.drift().await, []);
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), ["CreateCluster", "ResizeCluster", "DeleteCluster"]);
}

#[tokio::test]
async fn without_its_table_longhaul_goes_by_the_mark() {
    let mut stack = created(json!({})).await;
    stack.world.table.clear();
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    stack.world.table.clear();
    succeeds(&stack.delete().await);
    assert_eq!(stack.change_names(), ["ResizeCluster", "DeleteCluster"]);
    assert!(stack.simulator.holdings()[0].has_final_backup);
}

#[tokio::test]
async fn a_replacement_needs_consent_and_another_name() {
    let mut stack = created(json!({})).await;
    let failed = warehouse(json!({ "DBName": "other" }));
    let refusal = stack.update(failed.clone()).await;
    fails(&refusal, "set AllowReplacement");
    fails(&refusal, "change or remove ClusterIdentifier");
    stack.simulator.take_calls();
    let rollback = stack.roll_back(failed).await;
    assert_eq!(
        (rollback.physical_resource_id.as_str(), stack.simulator.take_calls().len()),
        ("sales", 0)
    );
    assert!(rollback.data["Endpoint.Address"].starts_with("sales."));
}

#[tokio::test]
async fn a_protected_successor_yields_only_to_the_rollback_of_its_own_update() {
    for is_rollback in [false, true] {
        let mut stack = created(json!({})).await;
        let protected =
            longhaul_embedded::merged(&replacement(), &json!({ "DeletionProtection": true }));
        succeeds(&stack.patch(protected).await);
        if is_rollback {
            succeeds(&stack.roll_back_success().await);
        } else {
            fails(&stack.delete().await, "DeletionProtection");
        }
        assert_eq!(stack.simulator.holding("ledger").is_none(), is_rollback);
        // The new policy covers the predecessor too, until the rollback takes it back.
        assert_eq!(stack.delete_id("sales").await.reason.is_empty(), is_rollback);
    }
}

#[tokio::test]
async fn a_rollback_that_names_the_successor_leads_back_to_the_old_resource() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.patch(replacement()).await);
    let undone = std::mem::replace(&mut stack.properties, warehouse(json!({})));
    assert_eq!(stack.roll_back(undone).await.physical_resource_id, "sales");
    succeeds(&stack.delete_id("ledger").await);
    assert_eq!(stack.change_names(), ["CreateCluster", "DeleteCluster"]);
}

#[tokio::test]
async fn an_invented_id_never_matches_a_successor() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.patch(replacement()).await);
    succeeds(&stack.delete_id("shop-Subject-1ABCDEFGHIJKL").await);
    assert_eq!(stack.change_names(), ["CreateCluster"]);
}

#[tokio::test]
async fn a_rollback_puts_back_what_the_properties_never_named() {
    let mut stack = created(json!({})).await;
    let window =
        |stack: &Fixture| stack.holding().unwrap().facts["PreferredMaintenanceWindow"].clone();
    let before = window(&stack);
    let failed = warehouse(
        json!({ "PreferredMaintenanceWindow": "tue:01:00-tue:01:30", "NumberOfNodes": 4 }),
    );
    stack.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    fails(&stack.update(failed.clone()).await, "NumberOfNodes");
    assert_ne!(window(&stack), before);
    succeeds(&stack.roll_back(failed).await);
    assert_eq!(window(&stack), before);
}

#[tokio::test]
async fn a_rollback_that_cannot_undo_a_field_succeeds_and_reports_drift() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.patch(json!({ "NumberOfNodes": 4 })).await);
    stack.simulator.inject(Fault::once(Mishap::Reject, "ResizeCluster"));
    let rollback = stack.roll_back_success().await;
    succeeds(&rollback);
    assert!(rollback.reason.contains("drift"));
    let events = stack.world.recorder.take_events();
    let drift = events.iter().find_map(|event| event.detail.get("Differences")).unwrap();
    assert_eq!(*drift, json!([{ "Field": "NumberOfNodes", "Wanted": 2, "Actual": 4 }]));

    stack.changes();
    succeeds(&stack.patch(json!({ "SkipFinalSnapshot": true })).await);
    assert_eq!(stack.change_names(), [""; 0], "a change of policy depends on nothing else");
    succeeds(&stack.patch(json!({ "Tags": { "team": "data" } })).await);
    assert_eq!(stack.holding().unwrap().facts["NumberOfNodes"], 2);
}

#[tokio::test]
async fn what_a_rollback_cannot_remove_is_drift_until_it_goes() {
    let mut stack = created(json!({})).await;
    succeeds(&stack.patch(json!({ "Tags": { "team": "data" } })).await);
    stack.simulator.inject(Fault::once(Mishap::Reject, "DeleteTags"));
    succeeds(&stack.roll_back_success().await);
    assert_eq!(stack.drift().await[0].path.to_string(), "Tags.team");
    let only_the_mark = json!({ "longhaul-owner": stack.mark() });
    stack.simulator.tamper("sales", &Tampering::Set("/Tags".into(), only_the_mark));
    assert_eq!(stack.drift().await, []);
}

#[tokio::test]
async fn a_record_from_a_newer_version_is_left_alone() {
    let mut stack = created(json!({})).await;
    let record = stack.world.table.scan("record").await.unwrap().remove(0);
    let newer = Item { body: record.body.replace(r#""format":2"#, r#""format":99"#), ..record };
    stack.world.table.commit(vec![Write::Put(newer)]).await.unwrap();
    let before = stack.world.table.items();
    fails(&stack.delete().await, "newer than this version");
    assert_eq!((stack.world.table.items(), stack.change_names()), (before, vec![]));
}

#[tokio::test]
async fn an_id_cannot_steer_a_call() {
    for resource_type in
        longhaul_simulation::Samples::all().unwrap().iter().map(|subject| &subject.resource_type)
    {
        let mut stack = fixture(resource_type).await;
        let ids = [
            "sales&Action=DeleteCluster",
            "projects/p/regions/us-central1/clusters/../../x",
            "projects/p/locations/example.com#/awsClusters/c",
            "projects/p/zones/us-central1-a/instances/i?alt=media",
            "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/../providers/Microsoft.Network/networkInterfaces/n",
        ];
        stack.properties = json!({});
        for id in ids {
            succeeds(&stack.delete_id(id).await);
        }
        assert!(stack.simulator.take_calls().is_empty(), "{resource_type}");
    }
}

#[tokio::test]
async fn the_largest_properties_fit_the_table_through_a_failed_update() {
    let mut stack = fixture("Custom::ComputeInstance").await;
    let instance = |letter: &str| {
        json!({
            "Zone": "europe-west4-a", "MachineType": "e2-small", "NetworkInterface": [{ "Network": "default" }],
            "BootDisk": { "InitializeParams": { "Image": "debian-cloud/debian-12" } },
            "MetadataStartupScript": letter.repeat(204_000),
        })
    };
    succeeds(&stack.create(instance("a")).await);
    succeeds(&stack.update(instance("b")).await);
    stack.simulator.inject(Fault::once(Mishap::Reject, "compute.instances.setMetadata"));
    fails(&stack.update(instance("c")).await, "setMetadata");
    succeeds(&stack.roll_back(instance("c")).await);
}
