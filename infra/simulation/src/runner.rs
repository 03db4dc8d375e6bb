use std::io;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use longhaul_catalog::Access;
use longhaul_embedded::{MemoryQueues, VirtualClock, World};
use longhaul_engine::status::Resource;
use longhaul_engine::{Kind, Kinds};
use longhaul_sim::{Pace, Server};

use crate::actors::{Deployer, Stage};
use crate::faults::FaultRates;
use crate::gate::{Gate, State};
use crate::gated::{self, Gated};
use crate::oracle::{Check, Oracle, Tally};
use crate::samples::put_secrets;
use crate::scheduler::Scheduler;
use crate::{Sampler, Samples};

pub(crate) const DRIFT_INTERVAL: Duration = Duration::from_hours(6);
/// Quick enough that a change takes a few polls, slow enough that requests overlap it.
const PACE: Pace = Pace { scale: 0.03, spread: 0.6 };
/// Room for a clean-up that was refused to be tried again.
const UNTIL_RETRIED: Duration = Duration::from_mins(70);

/// Runs histories of one kind, one after another, on one simulator and one client.
pub struct Runner {
    sampler: Arc<Sampler>,
    gated_kind: Kind,
    gate: Arc<Gate>,
    _server: Server,
}

#[derive(Clone, Copy, Debug)]
pub enum Script {
    /// A history and its faults, both drawn from this seed.
    Seeded(u64),
    /// A plain life from create to delete, with one crash at this gate, or with none.
    CrashAt(Option<usize>),
}

pub struct Outcome {
    pub violations: Vec<(Check, String)>,
    pub timeline: Vec<String>,
    pub tally: Tally,
    pub gates_passed: usize,
}

impl Runner {
    pub async fn start(samples: Samples) -> io::Result<Self> {
        let clock = VirtualClock::default();
        let simulator = clock.simulator(PACE);
        let server = Server::start(simulator.clone()).await?;
        let url = server.url().parse().map_err(io::Error::other)?;
        let kinds = longhaul_catalog::kinds(&Access::Loopback(url));
        let kind = kinds.find(&samples.resource_type).map_err(io::Error::other)?;
        let sampler = Arc::new(Sampler::new(kind.clone(), samples));
        let oracle = Oracle::new(sampler.clone(), None);
        let state = State::new(Rng::with_seed(0), FaultRates::default(), oracle);
        let gate = Arc::new(Gate::new(clock, simulator, state));
        let gated_kind = kind.intercepted(|inner| Arc::new(Gated { gate: gate.clone(), inner }));
        Ok(Self { sampler, gated_kind, gate, _server: server })
    }

    /// The same script always takes the same course, so a timeline is made only when asked for.
    pub async fn run(&self, script: Script, with_timeline: bool) -> Outcome {
        let gate = &self.gate;
        let mut random = Rng::with_seed(if let Script::Seeded(seed) = script { seed } else { 0 });
        let rates = match script {
            Script::Seeded(_) => FaultRates::draw(&mut random),
            Script::CrashAt(crash_at) => {
                FaultRates { crash_at, backlog: Duration::from_secs(40), ..FaultRates::default() }
            }
        };
        let timeline = with_timeline.then(|| vec![format!("{rates:?}")]);
        gate.clock.restart();
        gate.simulator.reset(PACE, random.u64(..));
        *gate.state() =
            State::new(random.fork(), rates, Oracle::new(self.sampler.clone(), timeline));

        let world = self.world();
        let scheduler = Scheduler::new(&world, gate);
        let (sampler, focus) = (self.sampler.clone(), self.sampler.focus(&mut random));
        let mut stage = Stage { scheduler, sampler, random, focus, events_sent: 0 };
        match script {
            Script::CrashAt(_) => Deployer::new(&mut stage, "shop").plain_life().await,
            Script::Seeded(seed) if seed % 37 == 36 => stage.wait_history().await,
            Script::Seeded(_) if stage.random.u8(..5) == 0 => stage.event_history().await,
            Script::Seeded(_) => Deployer::history(&mut stage).await,
        }
        self.conclude(&mut stage.scheduler).await
    }

    fn world(&self) -> World {
        let (gate, kinds) = (&self.gate, Kinds(vec![self.gated_kind.clone()]));
        let queues = Arc::new(MemoryQueues::new(gate.clock.clone()));
        let mut world = World::with(kinds, gate.clock.clone(), Some(DRIFT_INTERVAL), |ports| {
            gated::ports(gate, ports, queues.clone())
        });
        world.queues = queues;
        put_secrets(&world.secrets);
        world
    }

    async fn conclude(&self, scheduler: &mut Scheduler<'_>) -> Outcome {
        let (world, gate) = (scheduler.world, &self.gate);
        let look = async || {
            (gate.simulator.holdings(), world.inventory().resources().await.unwrap_or_default())
        };
        let ids = |tracked: &[Resource]| -> Vec<String> {
            tracked.iter().map(|one| one.physical_id.clone()).collect()
        };
        scheduler.settle().await;
        let (mut holdings, mut tracked) = look().await;
        if !gate.state().oracle.leaks(&holdings, &ids(&tracked)).is_empty() {
            gate.state().rates.refusal = 0.0;
            scheduler.run_for(UNTIL_RETRIED).await;
            scheduler.settle().await;
            (holdings, tracked) = look().await;
        }
        let state = &mut *gate.state();
        let oracle = &mut state.oracle;
        oracle.check_all_answered();
        oracle.check_cancellations();
        oracle.check_what_is_left(&holdings, &ids(&tracked));
        oracle.require(Check::ChainsEnd, tracked.iter().all(|one| one.running.is_none()), || {
            "an operation is still running".into()
        });
        let is_erased = world.table.items().iter().all(|item| !item.body.contains("sealed-"));
        oracle.require(Check::NoSecrets, is_erased, || {
            "something sealed has outlived its operation".into()
        });
        Outcome {
            violations: std::mem::take(&mut oracle.violations),
            timeline: oracle.timeline.take().unwrap_or_default(),
            tally: std::mem::take(&mut oracle.tally),
            gates_passed: state.gates_passed,
        }
    }
}
