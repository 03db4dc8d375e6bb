use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use longhaul_e2e::{Deployment, Result, eventually};
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::support::{AGES, create_request, deploy, existing, slow_creates};

const OPERATIONS: usize = 500;
const REJECTED: u32 = 10;
const LOST_REPLIES: u32 = 10;
const QUEUES: [&str; 4] = ["create", "update", "delete", "poll"];

#[derive(Default)]
struct Harm {
    kills: Cell<usize>,
    dropped: Cell<usize>,
}

#[tokio::test]
#[ignore = "needs the tools that infra/test installs"]
async fn five_hundred_operations_are_answered_while_functions_die_and_messages_vanish() -> Result {
    let deployment = deploy(&[]).await?;
    for (mishap, times) in [(Mishap::Reject, REJECTED), (Mishap::LostReply, LOST_REPLIES)] {
        deployment.simulator.inject(Fault { times, ..Fault::once(mishap, "CreateCluster") });
    }
    slow_creates(&deployment, u32::MAX);
    let name = |number| format!("cluster-{number:03}");
    let requests: Vec<_> = (0..OPERATIONS).map(|n| create_request(&deployment, &name(n))).collect();

    let harm = Harm::default();
    tokio::select! {
        result = harm.go_on(&deployment) => result?,
        result = start_all_then_finish_half(&deployment, &requests) => result?,
    }
    // A message that a killed function held comes back, and must not end up a dead letter.
    eventually("the queues to drain", async || {
        let mut depth = 0;
        for queue in QUEUES {
            depth += deployment.queue_depth(queue).await?;
        }
        Ok((depth == 0 && verdicts(&deployment).len() == OPERATIONS).then_some(()))
    })
    .await?;

    let verdicts = verdicts(&deployment);
    assert!(verdicts.values().all(|distinct| distinct.len() == 1), "a verdict changed");
    let (succeeded, failed): (Vec<_>, Vec<_>) = (deployment.inbox.responses().into_iter())
        .partition(|response| response["Status"] == "SUCCESS");
    let ids = |responses: &[Value]| -> BTreeSet<String> {
        responses
            .iter()
            .flat_map(|one| one["PhysicalResourceId"].as_str())
            .map(Into::into)
            .collect()
    };
    assert_eq!(ids(&succeeded), existing(&deployment).into_iter().collect(), "a leak or a loss");
    // A function may be killed between a rejection and its record, and then the call is repeated.
    assert!((1..=REJECTED as usize).contains(&ids(&failed).len()), "{failed:?}");
    assert_eq!(deployment.queue_depth("dead-letters").await?, 0);

    let (kills, dropped) = (harm.kills.get(), harm.dropped.get());
    let revived = deployment.journal("revived").await?.len();
    println!("{} succeeded, {} failed", ids(&succeeded).len(), ids(&failed).len());
    println!("{kills} functions killed, {dropped} messages dropped, {revived} operations revived");
    assert!(kills > 0 && dropped > 0 && revived > 0);
    Ok(())
}

async fn start_all_then_finish_half(deployment: &Deployment, requests: &[Value]) -> Result {
    // As Lambda does with an asynchronous invocation that fails.
    let deliver = async |request| {
        eventually("intake", async || Ok(deployment.invoke("intake", request).await.ok())).await
    };
    stream::iter(requests).map(deliver).buffer_unordered(4).try_collect::<Vec<_>>().await?;
    let started = || existing(deployment).len() >= OPERATIONS - REJECTED as usize;
    eventually("every create call", async || Ok(started().then_some(()))).await?;
    let early = verdicts(deployment);
    assert!(early.len() <= (REJECTED + LOST_REPLIES) as usize, "not all run at once: {early:?}");
    deployment.skip(AGES);
    let half = async || Ok((verdicts(deployment).len() > OPERATIONS / 2).then_some(()));
    eventually("half of the verdicts", half).await
}

/// The distinct responses to each request.
fn verdicts(deployment: &Deployment) -> BTreeMap<String, BTreeSet<String>> {
    let mut verdicts = BTreeMap::<_, BTreeSet<_>>::new();
    for response in deployment.inbox.received() {
        verdicts.entry(response.target).or_default().insert(response.body);
    }
    verdicts
}

impl Harm {
    /// Ends only with an error.
    async fn go_on(&self, deployment: &Deployment) -> Result {
        for round in 1.. {
            tokio::time::sleep(Duration::from_secs(2)).await;
            let killed = deployment.ministack.kill_a_function(round * 7).await?;
            self.kills.update(|kills| kills + usize::from(killed));
            // Each loss costs a lease and a sweep, so they must stop for the operations to end.
            if round <= 20 {
                let queue = if round % 2 == 0 { "create" } else { "poll" };
                let dropped = deployment.take_messages(queue).await?.len();
                self.dropped.update(|before| before + dropped);
            }
            if round == 5 {
                let purge = json!({"QueueUrl": deployment.queue_url("poll")});
                let depth = deployment.queue_depth("poll").await?;
                deployment.aws().call("sqs", "PurgeQueue", purge).await?;
                self.dropped.update(|before| before + depth as usize);
            }
        }
        Ok(())
    }
}
