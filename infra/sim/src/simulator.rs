use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;

use crate::service::{Context, Refusal, Request, Response, Route, Service, respond};
use crate::{Fault, Holding, Mishap, Tampering};

const STALEST_READ: Duration = Duration::from_secs(20);

/// All the simulated clouds. Clones share them.
#[derive(Clone)]
pub struct Simulator {
    state: Arc<Mutex<State>>,
}

/// How long work takes, against the real clouds' typical times.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub scale: f64,
    /// Each duration varies by up to this fraction, which is below 1.
    pub spread: f64,
}

/// A request that a service received.
#[derive(Clone, Debug)]
pub struct Call {
    pub at: Timestamp,
    pub operation: String,
    pub changing: bool,
    pub uri: String,
    pub body: String,
    pub status: u16,
}

type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

struct State {
    clock: Clock,
    services: Vec<Box<dyn Service>>,
    pace: Pace,
    random: fastrand::Rng,
    faults: Vec<Fault>,
    calls: Vec<Call>,
    last_reads: HashMap<(String, Bytes), (Timestamp, Response)>,
}

impl Pace {
    pub const REAL: Self = Self { scale: 1.0, spread: 0.1 };
}

impl Simulator {
    pub fn new(clock: impl Fn() -> Timestamp + Send + Sync + 'static, pace: Pace) -> Self {
        Self { state: Arc::new(Mutex::new(State::new(Arc::new(clock), pace, 0))) }
    }

    /// Empties every cloud and reseeds it, keeping connections open.
    pub fn reset(&self, pace: Pace, seed: u64) {
        let mut state = self.state();
        *state = State::new(state.clock.clone(), pace, seed);
    }

    /// Runs work that sets the scene. Its calls go by `clock`, take no time, meet no fault, and are
    /// not among [`take_calls`](Self::take_calls).
    pub async fn off_the_record<T>(
        &self,
        clock: impl Fn() -> Timestamp + Send + Sync + 'static,
        work: impl Future<Output = T>,
    ) -> T {
        let mut aside = State::new(Arc::new(clock), Pace { scale: 0.0, spread: 0.0 }, 0);
        self.state().swap_all_but_clouds(&mut aside);
        let result = work.await;
        self.state().swap_all_but_clouds(&mut aside);
        result
    }

    pub fn inject(&self, fault: Fault) {
        self.state().faults.push(fault);
    }

    /// Removes and returns the faults that have not been used up.
    pub fn take_faults(&self) -> Vec<Fault> {
        std::mem::take(&mut self.state().faults)
            .into_iter()
            .filter(|fault| fault.times > 0)
            .collect()
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state().calls)
    }

    pub fn holdings(&self) -> Vec<Holding> {
        let now = self.now();
        self.state().services.iter_mut().flat_map(|service| service.holdings(now)).collect()
    }

    /// The resource that has this id now.
    pub fn holding(&self, id: &str) -> Option<Holding> {
        let by_number = |holding: &Holding| {
            let (project, rest) = holding.id.strip_prefix("projects/")?.split_once('/')?;
            Some(format!("projects/{}/{rest}", crate::project_number(project)))
        };
        self.holdings().into_iter().filter(|holding| holding.exists).find(|holding| {
            holding.id.eq_ignore_ascii_case(id) || by_number(holding).is_some_and(|one| one == id)
        })
    }

    /// False if there is no such resource.
    pub fn tamper(&self, id: &str, tampering: &Tampering) -> bool {
        let now = self.now();
        self.state().services.iter_mut().any(|service| service.tamper(id, tampering, now))
    }

    /// Answers one request, for a server other than [`Server`](crate::Server).
    pub fn handle(&self, request: &Request) -> Response {
        let now = self.now();
        let mut state = self.state();
        let routed = state
            .services
            .iter()
            .enumerate()
            .find_map(|(index, service)| Some((index, service.route(request)?)));
        let Some((service, route)) = routed else {
            return respond(
                404,
                "text/plain",
                format!("nothing simulates {} {}", request.method(), request.uri()),
            );
        };
        let response = state.answer(service, &route, request, now);
        state.calls.push(Call {
            at: now,
            operation: route.operation,
            changing: route.changing,
            uri: request.uri().to_string(),
            body: String::from_utf8_lossy(request.body()).into_owned(),
            status: response.status().as_u16(),
        });
        response
    }

    fn now(&self) -> Timestamp {
        (self.state().clock)()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn new(clock: Clock, pace: Pace, seed: u64) -> Self {
        Self {
            clock,
            services: crate::services(),
            pace,
            random: fastrand::Rng::with_seed(seed),
            faults: Vec::new(),
            calls: Vec::new(),
            last_reads: HashMap::new(),
        }
    }

    fn swap_all_but_clouds(&mut self, other: &mut Self) {
        std::mem::swap(self, other);
        std::mem::swap(&mut self.services, &mut other.services);
        std::mem::swap(&mut self.random, &mut other.random);
    }

    fn answer(
        &mut self,
        service: usize,
        route: &Route,
        request: &Request,
        now: Timestamp,
    ) -> Response {
        let fault = self.faults.iter_mut().find(|fault| fault.times > 0 && fault.befalls(route));
        let mishap = fault.map(|fault| {
            fault.times -= 1;
            fault.mishap
        });
        let service = &mut self.services[service];
        let question = (request.uri().to_string(), request.body().clone());
        match (mishap, self.last_reads.get(&question)) {
            (Some(Mishap::Throttle), _) => return service.refuse(Refusal::Throttled),
            (Some(Mishap::ServerError), _) => return service.refuse(Refusal::ServerError),
            (Some(Mishap::Reject), _) => return service.refuse(Refusal::BadRequest),
            (Some(Mishap::Deny), _) => return service.refuse(Refusal::Forbidden),
            (Some(Mishap::StaleRead), Some((at, answer)))
                if !route.changing && now < *at + STALEST_READ =>
            {
                return answer.clone();
            }
            _ => {}
        }
        let response = service.handle(
            route,
            request,
            &mut Context { now, random: &mut self.random, pace: self.pace, mishap },
        );
        if !route.changing {
            self.last_reads.insert(question, (now, response.clone()));
        }
        if mishap == Some(Mishap::LostReply) {
            service.refuse(Refusal::ServerError)
        } else {
            response
        }
    }
}
