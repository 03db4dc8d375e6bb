//! Plays Lambda and SQS: runs one invocation at a time, sets stalled ones aside, retries failed ones.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use longhaul_embedded::{Queued, World};
use longhaul_engine::Error;
use serde_json::Value;

use crate::gate::{Gate, Halt};
use crate::oracle::Check;

/// Lambda's delays before its second and third try at an asynchronous invocation.
const ASYNC_RETRIES: [Duration; 2] = [Duration::from_mins(1), Duration::from_mins(2)];
const VISIBILITY_TIMEOUT: Duration = Duration::from_mins(3);
/// Room for three 15-hour changes in one history.
const MOST_INVOCATIONS: usize = 10_000;
/// Anything due later than this, with no work left, is a drift check.
const QUIET: Duration = Duration::from_mins(20);
const LONGEST_AFTERMATH: Duration = Duration::from_hours(200);

pub(crate) struct Scheduler<'a> {
    pub world: &'a World,
    pub gate: &'a Gate,
    waiting: BTreeMap<(Timestamp, usize), Invocation<'a>>,
    invocations: usize,
}

#[derive(Clone)]
enum Trigger {
    Intake { payload: Value, retries: usize },
    Message(Queued),
    Hint(String),
    Sweep,
}

struct Invocation<'a> {
    number: usize,
    trigger: Trigger,
    run: LocalBoxFuture<'a, Result<(), Error>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(world: &'a World, gate: &'a Gate) -> Self {
        Self { world, gate, waiting: BTreeMap::new(), invocations: 0 }
    }

    /// Invokes intake after this delay.
    pub fn deliver(&mut self, payload: Value, delay: Duration) {
        self.set_aside(Trigger::Intake { payload, retries: 0 }, delay);
    }

    /// Runs until the condition holds, or else to the given time.
    pub async fn run_until(&mut self, end: Timestamp, is_over: impl Fn(&Gate) -> bool) {
        while !is_over(self.gate) {
            if !self.tick(end).await {
                return self.world.clock.advance_to(end);
            }
        }
    }

    pub async fn run_for(&mut self, duration: Duration) {
        self.run_until(self.gate.now() + duration, |_| false).await;
    }

    /// Runs until nothing is queued, stalled or soon due.
    pub async fn settle(&mut self) {
        let end = self.gate.now() + LONGEST_AFTERMATH;
        loop {
            let is_busy = !self.waiting.is_empty() || self.world.queues.next_visible_at().is_some();
            if !self.tick(if is_busy { end } else { end.min(self.gate.now() + QUIET) }).await {
                return self
                    .gate
                    .state()
                    .oracle
                    .require(Check::ChainsEnd, !is_busy, || "work never ended".into());
            }
        }
    }

    async fn tick(&mut self, until: Timestamp) -> bool {
        let resume_at = self.waiting.keys().next().map(|(at, _)| *at);
        let times = [resume_at, self.world.queues.next_visible_at(), self.world.next_sweep()];
        let Some(next) = times.into_iter().flatten().min().filter(|next| *next <= until) else {
            return false;
        };
        if self.invocations > MOST_INVOCATIONS {
            self.gate
                .state()
                .oracle
                .require(Check::ChainsEnd, false, || "too many invocations".into());
            return false;
        }
        self.world.clock.advance_to(next);
        let invocation = match self.waiting.first_entry().filter(|first| first.key().0 <= next) {
            Some(first) => first.remove(),
            None => {
                let trigger = self.world.queues.receive().map_or(Trigger::Sweep, Trigger::Message);
                if matches!(trigger, Trigger::Sweep) {
                    self.world.mark_swept();
                }
                self.invocation(trigger)
            }
        };
        self.run(invocation).await;
        true
    }

    async fn run(&mut self, mut invocation: Invocation<'a>) {
        {
            let mut state = self.gate.state();
            state.is_spared = matches!(invocation.trigger, Trigger::Intake { retries, .. } if retries == ASYNC_RETRIES.len());
            let (message, url) = match &invocation.trigger {
                Trigger::Message(message) => (Some(message.body.as_str()), None),
                Trigger::Intake { payload, .. } => (None, payload["ResponseURL"].as_str()),
                Trigger::Hint(_) | Trigger::Sweep => (None, None),
            };
            state.oracle.running(invocation.number, message, url);
        }
        let ended = poll_fn(|context| match invocation.run.poll_unpin(context) {
            Poll::Ready(result) => Poll::Ready(Ok(result)),
            Poll::Pending => {
                self.gate.state().take_halt().map_or(Poll::Pending, |halt| Poll::Ready(Err(halt)))
            }
        });
        let ended = ended.await;
        // A hint is the quickest way for a second worker to meet a call that is still in flight.
        let interrupted = self.gate.state().about_to_change.take();
        if let Some(id) = interrupted {
            self.set_aside(Trigger::Hint(id), Duration::from_secs(1));
        }
        match ended {
            Ok(Ok(())) => {}
            Ok(Err(error)) => {
                self.gate.state().oracle.search_for_secrets("an error", &error.to_string());
                self.retry(invocation.trigger);
            }
            Err(Halt::Crash) => self.retry(invocation.trigger),
            Err(Halt::Stall(stall)) => {
                drop(self.waiting.insert((self.gate.now() + stall, invocation.number), invocation))
            }
        }
        self.gate.state().is_spared = false;
    }

    fn retry(&mut self, trigger: Trigger) {
        match trigger {
            Trigger::Intake { payload, retries } => {
                if let Some(delay) = ASYNC_RETRIES.get(retries) {
                    self.set_aside(Trigger::Intake { payload, retries: retries + 1 }, *delay);
                }
            }
            Trigger::Message(message) => self.world.queues.push(message, VISIBILITY_TIMEOUT),
            Trigger::Hint(_) | Trigger::Sweep => {}
        }
    }

    fn set_aside(&mut self, trigger: Trigger, delay: Duration) {
        let invocation = self.invocation(trigger);
        self.waiting.insert((self.gate.now() + delay, invocation.number), invocation);
    }

    fn invocation(&mut self, trigger: Trigger) -> Invocation<'a> {
        let engine = &self.world.engine;
        let run = match trigger.clone() {
            Trigger::Intake { payload, .. } => engine.intake(payload).boxed_local(),
            Trigger::Message(message) => {
                async move { engine.step(message.worker, &message.body).await }.boxed_local()
            }
            Trigger::Hint(id) => async move { engine.wake(&id).await }.boxed_local(),
            Trigger::Sweep => engine.sweep().map(|result| result.map(drop)).boxed_local(),
        };
        self.invocations += 1;
        Invocation { number: self.invocations, trigger, run }
    }
}
