//! No event is lost while the table is out.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use longhaul_e2e::{Deployment, Result, STACK_NAME, eventually};
use longhaul_embedded::{VirtualClock, World, event};
use longhaul_engine::ports::{Clock, Item, Key, PortError, Ports, Table, Write};
use longhaul_engine::{Kind, Kinds};
use longhaul_redshift::RedshiftCluster;
use longhaul_sim::{Pace, Server};
use serde_json::{Value, json};

use crate::support::{Outcomes, load};
use crate::template::{MAIN, number};

const OUTAGE: Duration = Duration::from_mins(10);

/// A table that fails every call until a time.
struct Out {
    table: Arc<dyn Table>,
    clock: VirtualClock,
    until: Timestamp,
}

#[tokio::test]
async fn two_hundred_events_outlast_ten_minutes_without_the_table() -> Result {
    let queue = load(MAIN)?["Resources"]["EventQueue"]["Properties"].take();
    let hidden_for = Duration::from_secs(number(&queue["VisibilityTimeout"])?);
    let clock = VirtualClock::default();
    let simulator = clock.simulator(Pace { scale: 0.0, spread: 0.0 });
    let server = Server::start(simulator.clone()).await?;
    let kinds = Kinds(vec![Kind::new(RedshiftCluster::simulated(&server.url()))]);
    let world = World::with(kinds, clock.clone(), None, |ports| {
        let until = clock.now() + OUTAGE;
        Ports { table: Arc::new(Out { table: ports.table.clone(), clock, until }), ..ports }
    });

    let sent = |n: usize| event("Longhaul Apply", &n.to_string(), world.now(), &apply(n));
    let mut queued: Vec<_> = (0..200).map(sent).collect();
    let mut failures = 0;
    for _ in 0..number(&queue["RedrivePolicy"]["maxReceiveCount"])? {
        for event in std::mem::take(&mut queued) {
            if world.engine.intake(event.clone()).await.is_err() {
                queued.push(event);
            }
        }
        failures += queued.len();
        world.run_for(hidden_for).await?;
    }
    world.settle().await?;

    assert!(failures > 3 * 200, "Lambda's own three tries would have been enough");
    assert_eq!(queued.len(), 0, "dead letters");
    let outcomes = world.recorder.take_events();
    let done = outcomes.iter().filter(|outcome| outcome.detail["Code"] == "Done");
    let ids: BTreeSet<_> = done.map(|outcome| outcome.detail["RequestId"].to_string()).collect();
    assert_eq!([outcomes.len(), ids.len(), simulator.holdings().len()], [200; 3]);
    Ok(())
}

/// The same on the real queues, made less patient. One event fails for so long that it is redriven.
pub async fn events_outlast_an_outage(
    deployment: &Deployment,
    outcomes: &mut Outcomes<'_>,
) -> Result {
    const EVENTS: usize = 12;
    let hide_for = async |seconds: &str| {
        let input = json!({"QueueUrl": deployment.queue_url("events"), "Attributes": {"VisibilityTimeout": seconds}});
        deployment.aws().call("sqs", "SetQueueAttributes", input).await
    };
    deployment.set_variable("intake", "LONGHAUL_TABLE", "missing").await?;
    hide_for("1").await?;
    deployment.put_event("Longhaul Apply", &apply(0)).await?;
    let take_dead = async || Ok(deployment.take_messages("dead-events").await?.pop());
    let dead = eventually("a dead event", take_dead).await?;

    hide_for("10").await?;
    let troubles = async || Result::Ok(deployment.journal("trouble").await?.len());
    let before = troubles().await?;
    for number in 1..EVENTS {
        deployment.put_event("Longhaul Apply", &apply(number)).await?;
    }
    let all_failed = async || Ok((troubles().await? >= before + EVENTS - 1).then_some(()));
    eventually("each event to fail", all_failed).await?;

    deployment.set_variable("intake", "LONGHAUL_TABLE", STACK_NAME).await?;
    // ministack has no StartMessageMoveTask, which does this.
    let redrive = json!({"QueueUrl": deployment.queue_url("events"), "MessageBody": dead});
    deployment.aws().call("sqs", "SendMessage", redrive).await?;
    let mut keys = BTreeSet::new();
    while keys.len() < EVENTS {
        keys.insert(outcomes.success().await?["Key"].to_string());
    }
    assert_eq!(deployment.queue_depth("dead-events").await?, 0);
    Ok(())
}

fn apply(number: usize) -> Value {
    let properties =
        json!({"NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward"});
    json!({"Key": format!("key-{number}"), "Type": "Custom::RedshiftCluster", "Properties": properties})
}

type Reply<T> = std::result::Result<T, PortError>;

impl Out {
    fn table(&self) -> Reply<&dyn Table> {
        let is_back = self.clock.now() >= self.until;
        is_back.then_some(&*self.table).ok_or(PortError::Unavailable("the table is out".into()))
    }
}

#[async_trait]
impl Table for Out {
    async fn get(&self, key: &Key) -> Reply<Option<Item>> {
        self.table()?.get(key).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Reply<()> {
        self.table()?.commit(writes).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Reply<Vec<String>> {
        self.table()?.due(now, limit).await
    }

    async fn query(&self, partition: &str, sort_prefix: &str) -> Reply<Vec<Item>> {
        self.table()?.query(partition, sort_prefix).await
    }

    async fn scan(&self, sort: &str) -> Reply<Vec<Item>> {
        self.table()?.scan(sort).await
    }
}
