use super::*;

const IDLE_TTL: &str = "/config/lifecycleConfig/idleDeleteTtl";

fn schedule(name: &str, value: &str) -> Value {
    config(json!({ "LifecycleConfig": { name: value } }))
}

/// A cluster whose schedule is not in its properties, as after an adoption.
async fn with_a_schedule_of_its_own() -> Fixture {
    let fixture = created(cluster(json!({}))).await;
    tamper(&fixture, "/config/lifecycleConfig", json!({ "idleDeleteTtl": "3600s" }));
    fixture
}

#[tokio::test]
async fn a_schedule_and_a_size_change_in_two_calls() {
    let ttl = |ttl| schedule("IdleDeleteTtl", ttl);
    let mut fixture = created(merged(&workers(2), &ttl("3600s"))).await;
    succeeds(fixture.update(merged(&workers(3), &ttl("7200s"))).await);
    let masks: Vec<_> = fixture.changes().iter().map(mask).collect();
    assert_eq!(masks, ["config.lifecycleConfig.idleDeleteTtl", "config.workerConfig.numInstances"]);
    succeeds(fixture.update(workers(3)).await);
    assert_eq!(fact(&fixture, IDLE_TTL), Value::Null);
}

#[tokio::test]
async fn a_cluster_that_deleted_itself_counts_as_deleted() {
    let mut fixture = created(schedule("IdleDeleteTtl", "600s")).await;
    fixture.world.run_for(Duration::from_mins(11)).await.unwrap();
    assert_eq!(fixture.holding(), None);
    succeeds(fixture.delete().await);
    assert_eq!(fixture.change_names(), [""; 0]);
}

#[tokio::test]
async fn removing_a_schedule_does_not_bring_back_the_one_before_it() {
    let mut fixture = with_a_schedule_of_its_own().await;
    succeeds(fixture.update(schedule("IdleDeleteTtl", "1209600s")).await);
    succeeds(fixture.update(cluster(json!({}))).await);
    fixture.world.run_for(Duration::from_hours(2)).await.unwrap();
    assert_eq!(fact(&fixture, IDLE_TTL), Value::Null);
}

#[tokio::test]
async fn a_rollback_brings_back_the_schedule_before_it() {
    let mut fixture = with_a_schedule_of_its_own().await;
    succeeds(fixture.update(schedule("IdleDeleteTtl", "7200s")).await);
    succeeds(fixture.roll_back_success().await);
    assert_eq!(fact(&fixture, IDLE_TTL), "3600s");
}

#[tokio::test]
async fn a_schedule_that_only_a_failed_update_set_is_removed_by_the_next_update() {
    let mut fixture = with_a_schedule_of_its_own().await;
    let too_many = merged(&workers(5000), &schedule("IdleDeleteTtl", "7200s"));
    fails(fixture.update(too_many).await, "cannot have 5000 instances");
    assert_eq!(fact(&fixture, IDLE_TTL), "7200s");
    succeeds(fixture.update(workers(3)).await);
    assert_eq!(fact(&fixture, IDLE_TTL), Value::Null);
}

#[tokio::test]
async fn a_rollback_to_a_deletion_time_that_has_passed_keeps_the_cluster() {
    let mut fixture = fixture().await;
    let [soon, late] = [1, 100].map(|hours| {
        let time = fixture.world.now() + Duration::from_hours(hours);
        schedule("AutoDeleteTime", &time.to_string())
    });
    succeeds(fixture.create(soon).await);
    succeeds(fixture.update(late).await);
    fixture.world.run_for(Duration::from_hours(2)).await.unwrap();
    let reason = succeeds(fixture.roll_back_success().await).reason;
    assert!(reason.contains("now drift"), "{reason}");
    assert_eq!(drifted(&mut fixture).await, ["ClusterConfig.LifecycleConfig.AutoDeleteTime"]);
}
