//! One poll that finds its cluster still busy, in a process that has made many.

use std::mem::take;
use std::time::{Duration, Instant};

use longhaul_e2e::Result;
use longhaul_sim::{Fault, Mishap};
use serde::Serialize;
use serde_json::Value;
use tokio::process::Command;

use super::Rig;
use super::function::Function;
use crate::median;

/// The first is not counted, so that Node has compiled its hot code.
const TURNS: usize = 6;
const POLLS_PER_TURN: usize = 200;

#[derive(Serialize)]
pub struct Warm {
    pub longhaul: Poll,
    same_calls_on_node: Poll,
    same_calls_on_python: Poll,
    /// The framework's function and the user's together.
    pub cdk: Poll,
    pub crhelper: Poll,
}

#[derive(Clone, Serialize)]
pub struct Poll {
    pub wall_ms: f64,
    cpu_ms: f64,
    calls: Vec<String>,
}

struct Poller {
    function: Function,
    turns: Vec<Poll>,
}

pub async fn measure(rig: &Rig) -> Result<Warm> {
    rig.reset();
    let slow = Mishap::Takes(Duration::from_hours(1));
    rig.aws.simulator.inject(Fault { times: 3, ..Fault::once(slow, "CreateCluster") });
    let begin = async |command, payload| -> Result<Value> {
        Function::start(command).await?.invoke(&payload).await?;
        Ok(rig.delivery()?.1)
    };
    let queued = begin(rig.longhaul("intake"), rig.create_cluster("longhaul")).await?;
    let queued = begin(rig.longhaul("create"), queued).await?;
    *rig.aws.callee.lock().await = Some(Function::start(rig.node("provider.onEvent")).await?);
    let executing = begin(rig.node("framework.onEvent"), rig.create_cluster("cdk")).await?;
    *rig.aws.callee.lock().await = Some(Function::start(rig.node("provider.isComplete")).await?);
    let scheduled = begin(rig.python("provider.handler"), rig.create_cluster("crhelper")).await?;

    let mut payloads = [queued, executing, scheduled];
    let mut pollers = [
        (Poller::start(rig.longhaul("poll")).await?, 0),
        (Poller::start(rig.node("same-calls.handler")).await?, 0),
        (Poller::start(rig.python("same_calls.handler")).await?, 0),
        (Poller::start(rig.node("framework.isComplete")).await?, 1),
        (Poller::start(rig.python("provider.handler")).await?, 2),
    ];
    for _ in 0..TURNS {
        for (poller, operation) in &mut pollers {
            poller.take_turn(rig, &mut payloads[*operation]).await?;
        }
    }
    rig.aws.callee.lock().await.take();
    let [longhaul, same_calls_on_node, same_calls_on_python, cdk, crhelper] =
        pollers.map(|(poller, _)| poller.medians());
    if [&same_calls_on_node, &same_calls_on_python].iter().any(|peer| peer.calls != longhaul.calls)
    {
        return Err(
            format!("the peers no longer make Longhaul's calls: {:?}", longhaul.calls).into()
        );
    }
    Ok(Warm { longhaul, same_calls_on_node, same_calls_on_python, cdk, crhelper })
}

impl Warm {
    pub fn cpu_ratio(&self) -> f64 {
        self.same_calls_on_node.cpu_ms.min(self.same_calls_on_python.cpu_ms) / self.longhaul.cpu_ms
    }
}

impl Poller {
    async fn start(command: Command) -> Result<Self> {
        Ok(Self { function: Function::start(command).await?, turns: Vec::new() })
    }

    async fn take_turn(&mut self, rig: &Rig, payload: &mut Value) -> Result {
        let cpu_before = self.cpu_ms(rig).await?;
        let (mut walls, mut calls) = (Vec::new(), None::<Vec<String>>);
        for _ in 0..POLLS_PER_TURN {
            let started = Instant::now();
            // CDK's framework fails in order to be retried, so the calls say whether a poll worked.
            let answer = self.function.answer(payload.to_string()).await?;
            walls.push(started.elapsed().as_secs_f64() * 1e3);
            let reads =
                rig.aws.simulator.take_calls().into_iter().filter(|call| call.status == 200);
            let mut made: Vec<_> = reads.map(|call| call.operation).collect();
            if rig.success()?.is_some() || !made.iter().any(|call| call == "DescribeClusters") {
                return Err(format!("a poll did not find its cluster busy: {answer:?}").into());
            }
            made.extend(take(&mut rig.aws.account().calls));
            // Now and then a poll also writes, which is in its CPU time but is not its usual calls.
            calls = calls.filter(|usual| usual.len() <= made.len()).or(Some(made));
            if let Ok((_, next)) = rig.delivery() {
                *payload = next;
            }
        }
        let cpu_ms = (self.cpu_ms(rig).await? - cpu_before) / POLLS_PER_TURN as f64;
        self.turns.push(Poll { wall_ms: median(walls), cpu_ms, calls: calls.unwrap_or_default() });
        Ok(())
    }

    /// The callee is idle except when CDK's framework invokes it.
    async fn cpu_ms(&self, rig: &Rig) -> Result<f64> {
        let callee = rig.aws.callee.lock().await.as_ref().map_or(Ok(0.0), Function::cpu_ms)?;
        Ok(self.function.cpu_ms()? + callee)
    }

    fn medians(self) -> Poll {
        let counted = || self.turns.iter().skip(1);
        Poll {
            wall_ms: median(counted().map(|turn| turn.wall_ms)),
            cpu_ms: median(counted().map(|turn| turn.cpu_ms)),
            calls: counted().next_back().map(|turn| turn.calls.clone()).unwrap_or_default(),
        }
    }
}
