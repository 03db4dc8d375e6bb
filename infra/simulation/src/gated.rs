//! The ports and clouds as the engine gets them: behind the gate, and in the oracle's sight.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use longhaul_embedded::{MemoryQueues, Queued};
use longhaul_engine::journal::Entry;
use longhaul_engine::ports::{
    Bus, Item, Journal, Key, MAX_DELAY, PortError, Ports, Purpose, Queues, Responder, Sealed,
    Secrets, Stacks, Table, Vault, Write,
};
use longhaul_engine::{
    Applied, Cloud, CloudError, Failure, Handle, Live, Observation, OperationId, Order, Verb,
    Worker,
};
use longhaul_protocol::cloudformation::{StackHistory, StackLayout};
use longhaul_protocol::eventbridge::OutboundEvent;
use longhaul_protocol::properties::SecretReference;
use longhaul_sim::{Fault, Mishap};
use secrecy::{ExposeSecret, SecretString};

use crate::gate::{Gate, LONGEST_STALL, LONGEST_STALL_IN_A_CALL};
use crate::oracle::{Check, Injected, Refused};

const STALEST_STACK_SECONDS: u64 = 10;

pub(crate) struct Gated<T> {
    pub gate: Arc<Gate>,
    pub inner: T,
}

pub(crate) fn ports(gate: &Arc<Gate>, inner: Ports, queues: Arc<MemoryQueues>) -> Ports {
    let gated = Arc::new(Gated { gate: gate.clone(), inner: inner.clone() });
    Ports {
        table: gated.clone(),
        queues: Arc::new(Gated { gate: gate.clone(), inner: queues }),
        vault: gated.clone(),
        secrets: gated.clone(),
        stacks: gated.clone(),
        responder: gated.clone(),
        bus: gated.clone(),
        journal: gated,
        ..inner
    }
}

#[async_trait]
impl Table for Gated<Ports> {
    async fn get(&self, key: &Key) -> Result<Option<Item>, PortError> {
        self.gate.call("table get", self.inner.table.get(key)).await
    }

    async fn commit(&self, writes: Vec<Write>) -> Result<(), PortError> {
        for write in &writes {
            if let Write::Put(item) | Write::PutNext(item) = write {
                self.gate.state().oracle.search_for_secrets("the table", &item.body);
            }
        }
        self.gate.call("table commit", self.inner.table.commit(writes)).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<String>, PortError> {
        self.gate.call("table due", self.inner.table.due(now, limit)).await
    }

    async fn query(&self, partition: &str, sort_prefix: &str) -> Result<Vec<Item>, PortError> {
        self.inner.table.query(partition, sort_prefix).await
    }

    async fn scan(&self, sort: &str) -> Result<Vec<Item>, PortError> {
        self.inner.table.scan(sort).await
    }
}

#[async_trait]
impl Queues for Gated<Arc<MemoryQueues>> {
    async fn send(&self, worker: Worker, body: String, delay: Duration) -> Result<(), PortError> {
        let send = async {
            let state = &mut *self.gate.state();
            state.oracle.sent(&body);
            state
                .oracle
                .require(Check::Protocol, delay <= MAX_DELAY, || format!("a delay of {delay:?}"));
            let copies = if state.happens(state.rates.lost_message) {
                state.oracle.fault(self.gate.now(), Injected::LostMessage, &body);
                0
            } else {
                1 + usize::from(state.happens(state.rates.repeated_message))
            };
            let mut lateness = state.rates.backlog.mul_f64(state.random.f64());
            for _ in 0..copies {
                self.inner.push(Queued { worker, body: body.clone() }, delay + lateness);
                lateness += Duration::from_secs([0, 0, 1, 5, 120][state.random.usize(..5)]);
            }
            Ok(())
        };
        self.gate.call("queue send", send).await
    }
}

#[async_trait]
impl Vault for Gated<Ports> {
    async fn seal(
        &self,
        operation: &OperationId,
        purpose: Purpose,
        text: &SecretString,
    ) -> Result<Sealed, PortError> {
        self.gate.call("vault seal", self.inner.vault.seal(operation, purpose, text)).await
    }

    async fn open(
        &self,
        operation: &OperationId,
        purpose: Purpose,
        sealed: &Sealed,
    ) -> Result<SecretString, PortError> {
        self.gate.call("vault open", self.inner.vault.open(operation, purpose, sealed)).await
    }
}

#[async_trait]
impl Secrets for Gated<Ports> {
    async fn fetch(&self, reference: &SecretReference) -> Result<SecretString, PortError> {
        self.gate.call("secret fetch", self.inner.secrets.fetch(reference)).await
    }
}

#[async_trait]
impl Stacks for Gated<Ports> {
    async fn history(&self, stack_id: &str) -> Result<Option<StackHistory>, PortError> {
        let read = async { Ok(self.read_stack(stack_id).map(|(history, _)| history)) };
        self.gate.call("stack history", read).await
    }

    async fn layout(&self, stack_id: &str) -> Result<StackLayout, PortError> {
        let read = async { Ok(self.read_stack(stack_id).unwrap_or_default().1) };
        self.gate.call("stack layout", read).await
    }
}

impl Gated<Ports> {
    /// A stale read never goes back to before the stack's first state.
    fn read_stack(&self, stack_id: &str) -> Option<(StackHistory, StackLayout)> {
        let (now, state) = (self.gate.now(), &mut *self.gate.state());
        let is_stale = state.happens(state.rates.stale_stack);
        let lag = if is_stale { state.random.u64(1..=STALEST_STACK_SECONDS) } else { 0 };
        let states = state.stacks.get(stack_id)?;
        let shown = states.iter().rposition(|(at, ..)| *at + Duration::from_secs(lag) <= now);
        let (_, history, layout) = states.get(shown.unwrap_or(0))?.clone();
        if shown.unwrap_or(0) + 1 < states.len() {
            state.oracle.fault(now, Injected::StackMisread, "a stale read");
        }
        Some((history, layout))
    }
}

#[async_trait]
impl Responder for Gated<Ports> {
    async fn put(&self, url: &SecretString, body: String) -> Result<(), PortError> {
        let put = async {
            let gate = &self.gate;
            gate.state().oracle.responded(gate.now(), url.expose_secret(), &body, &gate.simulator);
            Ok(())
        };
        self.gate.call("response put", put).await
    }
}

#[async_trait]
impl Bus for Gated<Ports> {
    async fn publish(&self, event: &OutboundEvent) -> Result<(), PortError> {
        let publish = async {
            self.gate.state().oracle.published(self.gate.now(), event);
            Ok(())
        };
        self.gate.call("event publish", publish).await
    }
}

impl Journal for Gated<Ports> {
    fn note(&self, entry: Entry) {
        self.gate.state().oracle.logged(&entry);
    }
}

#[async_trait]
impl Cloud for Gated<Arc<dyn Cloud>> {
    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError> {
        self.gate.pass("cloud read", LONGEST_STALL).await;
        let (observation, _) = self.in_cloud(false, self.inner.observe(id, handle)).await;
        self.gate.pass("cloud read", LONGEST_STALL).await;
        observation
    }

    async fn apply(&self, order: &Order) -> Applied {
        let began_at = self.gate.now();
        self.gate.state().oracle.call_began(began_at, order);
        self.gate.state().about_to_change = Some(order.id.clone());
        self.gate.pass("cloud call", LONGEST_STALL_IN_A_CALL).await;
        self.gate.state().about_to_change = None;
        let simulator = &self.gate.simulator;
        let before = simulator.holding(&order.id);
        let (applied, struck) = self.in_cloud(true, self.inner.apply(order)).await;
        let was_taken =
            simulator.take_calls().iter().any(|call| call.changing && call.status < 300);
        let touched = match order.verb {
            Verb::Create if before.is_none() => simulator.holding(&order.id),
            _ => before.filter(|before| {
                was_taken || simulator.holding(&order.id).as_ref() != Some(before)
            }),
        };
        let refused = match (struck, &applied) {
            (Some(Mishap::Reject), _) => Some(Refused::AtOnce),
            (Some(Mishap::FailsLater), Ok(_)) => Some(Refused::Later),
            (None, Err(CloudError { failure: Failure::NotNow { patience: Some(_) }, .. }))
            | (_, Err(CloudError { failure: Failure::Rejected, .. })) => Some(Refused::ByRule),
            _ => None,
        };
        self.gate.state().oracle.call_ended(self.gate.now(), order, refused, touched.as_ref());
        self.gate.pass("cloud call", LONGEST_STALL).await;
        applied
    }
}

impl Gated<Arc<dyn Cloud>> {
    /// Also gives the fault that struck the call.
    async fn in_cloud<T>(
        &self,
        changing: bool,
        call: impl Future<Output = T>,
    ) -> (T, Option<Mishap>) {
        let simulator = &self.gate.simulator;
        simulator.take_calls();
        let mishap = {
            let state = &mut *self.gate.state();
            state.cloud_calls += 1;
            state
                .ordained
                .take_if(|_| changing)
                .or_else(|| state.rates.cloud_mishap(&mut state.random, changing))
        };
        if let Some(mishap) = mishap {
            simulator.inject(Fault { mishap, operation: None, times: 1 });
        }
        let result = call.await;
        let state = &mut *self.gate.state();
        state.cloud_calls -= 1;
        let struck = mishap.filter(|_| simulator.take_faults().is_empty());
        if let Some(mishap) = struck {
            state.oracle.cloud_fault(self.gate.now(), mishap);
        }
        (result, struck)
    }
}
