use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_engine::ports::{Clock, Ports};
use longhaul_engine::status::Inventory;
use longhaul_engine::timing::GIVE_UP_AFTER;
use longhaul_engine::{Allowances, Engine, Kinds, Settings};
use longhaul_protocol::cloudformation::{MAX_SERVICE_TIMEOUT, ResponseHosts, StackResponse};
use serde_json::Value;

use crate::{
    MemoryQueues, MemorySecrets, MemoryStacks, MemoryTable, MemoryVault, Recorder, VirtualClock,
};

pub const REGION: &str = "us-east-1";
pub const ACCOUNT: &str = "123456789012";
const SWEEP_SECONDS: i64 = 60;

/// A whole deployment in one process. Time jumps to whatever is due next.
pub struct World {
    pub engine: Engine,
    pub clock: VirtualClock,
    pub table: Arc<MemoryTable>,
    pub queues: Arc<MemoryQueues>,
    pub secrets: Arc<MemorySecrets>,
    pub stacks: Arc<MemoryStacks>,
    pub recorder: Arc<Recorder>,
    swept_at: std::sync::Mutex<Timestamp>,
}

#[derive(Debug, thiserror::Error)]
pub enum WorldError {
    #[error(transparent)]
    Engine(#[from] longhaul_engine::Error),
    #[error("no response came within the hour")]
    NoResponse,
    #[error("the response is malformed: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl World {
    /// With drift checks off.
    pub fn new(kinds: Kinds, clock: VirtualClock) -> Self {
        Self::with(kinds, clock, None, |ports| ports)
    }

    /// `wrap` may put something between the engine and its ports.
    pub fn with(
        kinds: Kinds,
        clock: VirtualClock,
        drift_interval: Option<Duration>,
        wrap: impl FnOnce(Ports) -> Ports,
    ) -> Self {
        let (table, secrets, recorder) = (
            Arc::<MemoryTable>::default(),
            Arc::<MemorySecrets>::default(),
            Arc::<Recorder>::default(),
        );
        let queues = Arc::new(MemoryQueues::new(clock.clone()));
        let stacks = Arc::<MemoryStacks>::default();
        let ports = wrap(Ports {
            clock: Arc::new(clock.clone()),
            table: table.clone(),
            queues: queues.clone(),
            vault: Arc::new(MemoryVault::default()),
            secrets: secrets.clone(),
            stacks: stacks.clone(),
            responder: recorder.clone(),
            bus: recorder.clone(),
            journal: recorder.clone(),
        });
        let response_hosts = ResponseHosts {
            region: REGION.to_owned(),
            url_suffix: "amazonaws.com".to_owned(),
            allow_loopback: true,
        };
        let settings = Settings {
            deployment: Self::DEPLOYMENT.to_owned(),
            response_hosts,
            drift_interval,
            allowances: Allowances::everything(),
        };
        let swept_at = clock.now().into();
        Self {
            engine: Engine::new(kinds, ports, settings),
            clock,
            table,
            queues,
            secrets,
            stacks,
            recorder,
            swept_at,
        }
    }

    pub const DEPLOYMENT: &str = "embedded";

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn inventory(&self) -> Inventory {
        Inventory::new(self.table.clone())
    }

    /// Sends a CloudFormation request, and runs until it is answered.
    pub async fn request(&self, request: Value) -> Result<StackResponse, WorldError> {
        let url = request["ResponseURL"].as_str().unwrap_or_default().to_owned();
        let give_up_at = self.now() + MAX_SERVICE_TIMEOUT;
        self.engine.intake(request).await?;
        loop {
            if let Some(body) = self.recorder.take_response_to(&url) {
                return Ok(serde_json::from_str(&body)?);
            }
            if !self.tick(give_up_at).await? {
                return Err(WorldError::NoResponse);
            }
        }
    }

    /// Runs until no message is left, which is when all work has ended.
    pub async fn settle(&self) -> Result<(), WorldError> {
        let give_up_at = self.now() + 3 * GIVE_UP_AFTER;
        while self.queues.next_visible_at().is_some() && self.tick(give_up_at).await? {}
        Ok(())
    }

    pub async fn run_for(&self, duration: Duration) -> Result<(), WorldError> {
        let end = self.now() + duration;
        while self.tick(end).await? {}
        self.clock.advance_to(end);
        Ok(())
    }

    /// Moves time to the next message or sweep and runs it. False if there is none by `until`.
    pub async fn tick(&self, until: Timestamp) -> Result<bool, WorldError> {
        let sweep_at = self.next_sweep();
        let Some(next) = self
            .queues
            .next_visible_at()
            .into_iter()
            .chain(sweep_at)
            .min()
            .filter(|next| *next <= until)
        else {
            return Ok(false);
        };
        self.clock.advance_to(next);
        match self.queues.receive() {
            Some(message) => self.engine.step(message.worker, &message.body).await?,
            None => {
                self.mark_swept();
                self.engine.sweep().await?;
            }
        }
        Ok(true)
    }

    /// Sweep runs on the minute. Runs that would find nothing are skipped.
    pub fn next_sweep(&self) -> Option<Timestamp> {
        let after_last = crate::lock(&self.swept_at).as_second() + 1;
        let earliest =
            self.table.next_due()?.as_second().max(self.now().as_second()).max(after_last);
        Timestamp::from_second(earliest + (-earliest).rem_euclid(SWEEP_SECONDS)).ok()
    }

    pub fn mark_swept(&self) {
        *crate::lock(&self.swept_at) = self.now();
    }
}
