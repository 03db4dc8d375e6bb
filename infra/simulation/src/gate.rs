//! Stands before and after every call that a function makes.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard};
use std::task::{Poll, Waker};
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;
use longhaul_embedded::VirtualClock;
use longhaul_engine::ports::{Clock, PortError};
use longhaul_engine::timing::{CALL_WITHIN, LEASE};
use longhaul_protocol::cloudformation::{StackHistory, StackLayout};
use longhaul_sim::{Mishap, Simulator};

use crate::faults::FaultRates;
use crate::lock;
use crate::oracle::{Injected, Oracle};

/// Lambda stops a function at its timeout, so a call that it has begun cannot leave later than this.
pub(crate) const LONGEST_STALL_IN_A_CALL: Duration =
    LEASE.saturating_sub(CALL_WITHIN).saturating_sub(Duration::from_secs(1));
pub(crate) const LONGEST_STALL: Duration = Duration::from_secs(200);
const LONGEST_OUTAGE: u64 = 100;

/// Shared by the scheduler and the gated ports and clouds. It outlives a history.
pub(crate) struct Gate {
    pub clock: VirtualClock,
    pub simulator: Simulator,
    state: Mutex<State>,
}

pub(crate) struct State {
    pub random: Rng,
    pub rates: FaultRates,
    pub oracle: Oracle,
    /// Every state that each stack has shown, with when it began.
    pub stacks: BTreeMap<String, Vec<(Timestamp, StackHistory, StackLayout)>>,
    /// Why the running invocation must stop.
    pub halt: Option<Halt>,
    /// Cloud calls are real I/O, which must end before another invocation runs.
    pub cloud_calls: usize,
    /// The running invocation is Lambda's last try at a request, which is let through.
    pub is_spared: bool,
    /// For the next changing call.
    pub ordained: Option<Mishap>,
    /// The resource that the running invocation is calling the cloud about.
    pub about_to_change: Option<String>,
    pub gates_passed: usize,
    table_down_until: Timestamp,
    halted: Vec<Waker>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Halt {
    Crash,
    Stall(Duration),
}

impl Gate {
    pub fn new(clock: VirtualClock, simulator: Simulator, state: State) -> Self {
        Self { clock, simulator, state: Mutex::new(state) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// The invocation may crash or stall here.
    pub async fn pass(&self, place: &str, longest_stall: Duration) {
        self.state().draw_halt(self.now(), place, longest_stall);
        poll_fn(|context| {
            let mut state = self.state();
            if state.halt.is_none() {
                return Poll::Ready(());
            }
            state.halted.push(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// A port's call, which may also fail before it takes effect, or after.
    pub async fn call<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, PortError>>,
    ) -> Result<T, PortError> {
        self.pass(name, LONGEST_STALL).await;
        self.state().draw_error(self.now(), name, "before")?;
        let result = call.await;
        self.pass(name, LONGEST_STALL).await;
        self.state().draw_error(self.now(), name, "after")?;
        result
    }
}

impl State {
    pub fn new(random: Rng, rates: FaultRates, oracle: Oracle) -> Self {
        Self {
            random,
            rates,
            oracle,
            stacks: BTreeMap::new(),
            halt: None,
            cloud_calls: 0,
            is_spared: false,
            ordained: None,
            about_to_change: None,
            gates_passed: 0,
            table_down_until: Timestamp::UNIX_EPOCH,
            halted: Vec::new(),
        }
    }

    pub fn happens(&mut self, chance: f64) -> bool {
        chance > 0.0 && !self.is_spared && self.random.f64() < chance
    }

    /// Takes the halt once the invocation can be set aside.
    pub fn take_halt(&mut self) -> Option<Halt> {
        let halt = self.halt.take_if(|_| self.cloud_calls == 0)?;
        self.halted.drain(..).for_each(Waker::wake);
        Some(halt)
    }

    fn draw_halt(&mut self, now: Timestamp, place: &str, longest_stall: Duration) {
        if self.halt.is_some() {
            return;
        }
        self.gates_passed += 1;
        if self.rates.crash_at == Some(self.gates_passed - 1) || self.happens(self.rates.crash) {
            self.halt = Some(Halt::Crash);
            self.oracle.fault(now, Injected::Crash, place);
        } else if self.happens(self.rates.stall) {
            // Mostly brief, which lets two workers on one message overlap.
            let stall = if self.random.bool() {
                Duration::from_secs(2)
            } else {
                longest_stall.mul_f64(self.random.f64())
            };
            self.halt = Some(Halt::Stall(stall));
            self.oracle.fault(now, Injected::Stall(stall), place);
        }
    }

    fn draw_error(&mut self, now: Timestamp, name: &str, when: &str) -> Result<(), PortError> {
        let is_table = name.starts_with("table");
        if is_table && self.table_down_until <= now && self.happens(self.rates.table_outage) {
            self.table_down_until = now + Duration::from_secs(self.random.u64(1..LONGEST_OUTAGE));
        }
        if (is_table && now < self.table_down_until && !self.is_spared)
            || self.happens(self.rates.port_error)
        {
            let is_stack = name.starts_with("stack");
            let what = if is_stack { Injected::StackMisread } else { Injected::PortError };
            self.oracle.fault(now, what, &format!("{name}, {when} its effect"));
            return Err(PortError::Unavailable("the service is unavailable".into()));
        }
        Ok(())
    }
}
