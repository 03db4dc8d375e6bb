//! What a release has stored must open in every later one.
//!
//! `formats/N-update.json` and `N-rollback.json` are each a table and a queue, caught in mid-operation
//! when N was the current format. Those files never change. After raising the format,
//! `LONGHAUL_WRITE_FORMAT=1` writes the new ones.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use longhaul_catalog::Access;
use longhaul_embedded::{Fixture, Queued, StackResource, VirtualClock, World, event};
use longhaul_engine::ports::{
    Bus, Clock, Item, Key, PortError, Ports, Purpose, Responder, Sealed, Table, Vault, Write,
};
use longhaul_engine::{Kinds, OperationId, Owner};
use longhaul_protocol::cloudformation::{RequestType, StackResponse};
use longhaul_protocol::eventbridge::OutboundEvent;
use longhaul_sim::{Fault, Mishap, Tampering};
use longhaul_simulation::Samples;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{REDSHIFT, created, fixture, succeeds, warehouse};

/// Seals nothing, so that a file can hold what it sealed, and can keep notices in the outbox.
struct Outside {
    ports: Ports,
    is_down: Arc<AtomicBool>,
}

#[async_trait]
impl Vault for Outside {
    async fn seal(
        &self,
        _: &OperationId,
        _: Purpose,
        text: &SecretString,
    ) -> Result<Sealed, PortError> {
        Ok(Sealed(text.expose_secret().to_owned()))
    }

    async fn open(
        &self,
        _: &OperationId,
        _: Purpose,
        sealed: &Sealed,
    ) -> Result<SecretString, PortError> {
        Ok(sealed.0.as_str().into())
    }
}

#[async_trait]
impl Responder for Outside {
    async fn put(&self, url: &SecretString, body: String) -> Result<(), PortError> {
        self.check()?;
        self.ports.responder.put(url, body).await
    }
}

#[async_trait]
impl Bus for Outside {
    async fn publish(&self, event: &OutboundEvent) -> Result<(), PortError> {
        self.check()?;
        self.ports.bus.publish(event).await
    }
}

impl Outside {
    fn check(&self) -> Result<(), PortError> {
        if self.is_down.load(Ordering::Relaxed) {
            Err(PortError::Unavailable("down".into()))
        } else {
            Ok(())
        }
    }
}

fn redeploy(stack: &mut Fixture) -> Arc<AtomicBool> {
    let is_down = Arc::new(AtomicBool::new(false));
    let kinds = Kinds(vec![stack.kind.clone()]);
    stack.world =
        World::with(kinds, stack.world.clock.clone(), Some(Duration::from_hours(6)), |ports| {
            let outside = Arc::new(Outside { ports: ports.clone(), is_down: is_down.clone() });
            Ports { vault: outside.clone(), responder: outside.clone(), bus: outside, ..ports }
        });
    is_down
}

fn updated() -> Value {
    warehouse(
        json!({ "MasterUserPassword": "Example-pass-2", "NumberOfNodes": 4, "Tags": { "team": "data" } }),
    )
}

/// Brings the cloud and the table to the moment that the files hold, with every stored type in use.
async fn mid_update() -> Fixture {
    let mut stack = fixture(REDSHIFT).await;
    let is_down = redeploy(&mut stack);
    succeeds(&stack.create(warehouse(json!({ "MasterUserPassword": "Example-pass-1" }))).await);
    succeeds(&stack.patch(json!({ "AutomatedSnapshotRetentionPeriod": 3 })).await);
    stack
        .simulator
        .tamper("sales", &Tampering::Set("/AutomatedSnapshotRetentionPeriod".into(), 9.into()));
    stack.drift().await;

    let update = stack.request(
        RequestType::Update,
        Some("sales"),
        &updated(),
        Some(&stack.properties.clone()),
    );
    let now = stack.world.now();
    let stray = |name, request_type, id| {
        StackResource::new("other", name, REDSHIFT).request(
            request_type,
            name,
            now,
            id,
            (&json!({}), None),
        )
    };
    let nightly = json!({ "Key": "nightly", "Type": REDSHIFT, "Version": 1, "Properties": warehouse(json!({ "ClusterIdentifier": "nightly" })) });
    let payloads = [
        update,
        stray("Invalid", RequestType::Create, None),
        stray("Unknown", RequestType::Delete, Some("unknown")),
        event("Longhaul Apply", "apply", now, &nightly),
        event("Longhaul Action", "pause", now, &json!({ "Key": "nightly", "Action": "Pause" })),
    ];
    is_down.store(true, Ordering::Relaxed);
    stack.simulator.inject(Fault { times: 99, ..Fault::once(Mishap::Throttle, "CreateCluster") });
    stack.simulator.inject(Fault::once(Mishap::Takes(Duration::from_mins(4)), "ResizeCluster"));
    for payload in payloads {
        stack.world.engine.intake(payload).await.unwrap();
    }
    stack.world.run_for(Duration::from_mins(2)).await.unwrap();
    stack.simulator.take_faults();
    stack
}

/// An update has succeeded, and the cloud will throttle the first call of its rollback.
async fn before_rollback() -> (Fixture, Value) {
    let mut stack = fixture(REDSHIFT).await;
    redeploy(&mut stack);
    succeeds(&stack.create(warehouse(json!({}))).await);
    let patch = json!({ "NumberOfNodes": 4, "PreferredMaintenanceWindow": "tue:01:00-tue:01:30", "Tags": { "team": "data" } });
    succeeds(&stack.patch(patch).await);
    stack.simulator.inject(Fault { times: 99, ..Fault::once(Mishap::Throttle, "DeleteTags") });
    let undone = stack.properties.clone();
    let request =
        stack.request(RequestType::Update, Some("sales"), &warehouse(json!({})), Some(&undone));
    (stack, request)
}

async fn mid_rollback() -> Fixture {
    let began = VirtualClock::default().now();
    let (stack, request) = before_rollback().await;
    let (stacks, stack_id) = (&stack.world.stacks, &stack.resource.stack_id);
    stacks.enter(stack_id, began + Duration::from_secs(1), "UPDATE_IN_PROGRESS");
    stacks.enter(stack_id, stack.world.now(), "UPDATE_ROLLBACK_IN_PROGRESS");
    stack.world.engine.intake(request).await.unwrap();
    stack.world.run_for(Duration::from_mins(1)).await.unwrap();
    stack.simulator.take_faults();
    stack
}

fn dump(world: &World) -> Value {
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let item = |Item { key, version, body, due_at, expires_at }| json!({ "partition": key.partition, "sort": key.sort, "version": version, "due_at": due_at, "expires_at": expires_at, "body": parse(&body) });

    world.clock.advance_to(world.now() + Duration::from_mins(15));
    let messages = std::iter::from_fn(|| world.queues.receive())
        .map(|queued| json!({ "worker": queued.worker, "body": parse(&queued.body) }));
    json!({ "items": world.table.items().into_iter().map(item).collect::<Value>(), "messages": messages.collect::<Value>() })
}

async fn restore(world: &World, dump: &Value) {
    fn field<T: serde::de::DeserializeOwned>(value: &Value) -> T {
        T::deserialize(value).unwrap()
    }
    for item in dump["items"].as_array().unwrap() {
        let key = Key { partition: field(&item["partition"]), sort: field(&item["sort"]) };
        let (due_at, expires_at) = (field(&item["due_at"]), field(&item["expires_at"]));
        let item = Item {
            key,
            version: field(&item["version"]),
            body: item["body"].to_string(),
            due_at,
            expires_at,
        };
        world.table.commit(vec![Write::Put(item)]).await.unwrap();
    }
    for message in dump["messages"].as_array().unwrap() {
        world.queues.push(
            Queued { worker: field(&message["worker"]), body: message["body"].to_string() },
            Duration::ZERO,
        );
    }
}

/// The names of the engine's own fields, which are in snake case, unlike properties and outputs.
fn field_names(value: &Value, names: &mut BTreeSet<String>) {
    for (name, inner) in value.as_object().into_iter().flatten() {
        if name.starts_with(|first: char| first.is_lowercase() || first == '$') {
            names.insert(name.clone());
            field_names(inner, names);
        }
    }
    value.as_array().into_iter().flatten().for_each(|item| field_names(item, names));
}

/// Each format's file of this moment, after checking that the newest has what this version stores.
fn recordings(moment: &str, world: &World) -> Vec<Value> {
    let file = |format| {
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("formats/{format}-{moment}.json"))
    };
    let current = dump(world);
    let format = current["messages"][0]["body"]["format"].as_u64().unwrap();
    if std::env::var_os("LONGHAUL_WRITE_FORMAT").is_some() && !file(format).exists() {
        std::fs::write(file(format), format!("{current:#}\n")).unwrap();
    }
    let read = |format| serde_json::from_slice(&std::fs::read(file(format)).unwrap()).unwrap();
    let recordings: Vec<Value> = (1..=format).map(read).collect();
    let [mut written, mut recorded] = [BTreeSet::new(), BTreeSet::new()];
    field_names(&current, &mut written);
    field_names(recordings.last().unwrap(), &mut recorded);
    assert_eq!(
        written, recorded,
        "a stored type has changed: add an upgrade in the engine's store/format.rs"
    );
    recordings
}

#[tokio::test]
async fn a_rollback_stored_in_any_format_is_finished_by_this_version() {
    let settings = |stack: &Fixture| {
        let facts = stack.holding().unwrap().facts;
        json!([facts["NumberOfNodes"], facts["PreferredMaintenanceWindow"], facts["Tags"]["team"]])
    };
    let original = settings(&created(json!({})).await);
    for recording in recordings("rollback", &mid_rollback().await.world) {
        let mut stack = mid_rollback().await;
        assert_ne!(settings(&stack), original);
        redeploy(&mut stack);
        restore(&stack.world, &recording).await;
        stack.settle().await;

        let responses = stack.world.recorder.take_responses();
        let response: StackResponse = serde_json::from_str(&responses[0].1).unwrap();
        succeeds(&response);
        assert_eq!((settings(&stack), response.reason.as_str()), (original.clone(), ""));
        stack.properties = warehouse(json!({}));
        succeeds(&stack.patch(json!({ "NumberOfNodes": 3 })).await);
        succeeds(&stack.delete().await);
        assert_eq!(stack.holding(), None);
    }
}

#[tokio::test]
async fn an_update_stored_in_any_format_is_finished_and_can_be_rolled_back() {
    for recording in recordings("update", &mid_update().await.world) {
        let mut stack = mid_update().await;
        redeploy(&mut stack);
        restore(&stack.world, &recording).await;
        stack.settle().await;

        let responses = stack.world.recorder.take_responses().into_iter();
        let verdicts =
            responses.map(|(_, body)| serde_json::from_str::<StackResponse>(&body).unwrap());
        let verdicts: BTreeSet<_> =
            verdicts.map(|one| format!("{} {:?}", one.logical_resource_id, one.status)).collect();
        assert_eq!(
            Vec::from_iter(verdicts),
            ["Invalid Failed", "Subject Success", "Unknown Success"]
        );
        let facts = |id| stack.simulator.holding(id).unwrap().facts;
        assert_eq!(
            (&facts("sales")["NumberOfNodes"], &facts("sales")["MasterUserPassword"]),
            (&json!(4), &json!("Example-pass-2"))
        );
        assert_eq!(facts("nightly")["ClusterStatus"], "paused");
        assert_eq!(stack.world.inventory().history(&stack.mark()).await.unwrap().len(), 3);

        stack.world.clock.advance_to(stack.world.now() + Duration::from_secs(1));
        succeeds(&stack.roll_back(updated()).await);
        let facts = stack.holding().unwrap().facts;
        let undone =
            json!([facts["NumberOfNodes"], facts["MasterUserPassword"], facts["Tags"]["team"]]);
        assert_eq!(undone, json!([2, "Example-pass-1", null]));
    }
}

#[tokio::test]
async fn marks_and_physical_ids_never_change() {
    let owners = [
        StackResource::new("shop", "Subject", REDSHIFT).owner(),
        Owner::Events { key: "nightly".into() },
    ];
    let mut names = json!({ "stack mark": owners[0].mark("a"), "event mark": owners[1].mark("a") });
    let kinds = longhaul_catalog::kinds(&Access::Loopback("http://127.0.0.1:9".parse().unwrap()));
    for subject in Samples::all().unwrap() {
        let id = fixture(&subject.resource_type)
            .await
            .create(subject.plain())
            .await
            .physical_resource_id;
        assert_eq!(kinds.get(&subject.resource_type).unwrap().parse_id(&id).as_ref(), Some(&id));
        names[&subject.resource_type] = id.into();
    }
    names["placeholder"] =
        fixture(REDSHIFT).await.create(json!({})).await.physical_resource_id.into();
    assert_eq!(
        names,
        serde_json::from_str::<Value>(include_str!("../../formats/names.json")).unwrap(),
        "{names:#}"
    );
}
