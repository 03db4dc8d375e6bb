//! An error that never goes away ends its request early, whatever its class and wherever it shows.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use longhaul_embedded::{Fixture, merged};
use longhaul_engine::timing::DEADLINE_MARGIN;
use longhaul_engine::{Applied, Cloud, CloudError, Failure, Handle, Live, Observation, Order};
use longhaul_protocol::cloudformation::{MAX_SERVICE_TIMEOUT, RequestType, Status};
use longhaul_sim::{Fault, Mishap, Simulator};
use longhaul_simulation::Samples;

use crate::simulation::chosen_samples;
use crate::{QUICK, kind, succeeds};

const MOST_CALLS: usize = 80;
const DOOMED: &str = "an operation that will fail";

#[derive(Clone, Copy, Debug)]
enum Lasting {
    InReply(Failure),
    InOperation(Failure),
    InRead(Failure),
    /// On the wire, so that the kind sorts it.
    Simulated(Mishap),
}

#[derive(Default)]
struct Trouble {
    lasting: Option<(Lasting, Simulator)>,
    calls: usize,
}

struct Failing {
    cloud: Arc<dyn Cloud>,
    trouble: Arc<Mutex<Trouble>>,
}

#[async_trait]
impl Cloud for Failing {
    async fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> Result<Observation<Live>, CloudError> {
        let lasting = self.trouble.lock().unwrap().lasting.clone();
        match lasting {
            Some((Lasting::InRead(failure), _)) => Err(CloudError::new(failure, "no")),
            Some((Lasting::InOperation(failure), _))
                if handle.is_some_and(|one| one.0 == DOOMED) =>
            {
                Ok(Observation::OperationFailed(CloudError::new(failure, "no")))
            }
            _ => self.cloud.observe(id, handle).await,
        }
    }

    async fn apply(&self, order: &Order) -> Applied {
        let lasting = {
            let mut trouble = self.trouble.lock().unwrap();
            trouble.calls += usize::from(trouble.lasting.is_some());
            trouble.lasting.clone()
        };
        match lasting {
            Some((Lasting::InReply(failure), _)) => Err(CloudError::new(failure, "no")),
            Some((Lasting::InOperation(_), _)) => Ok(Some(Handle(DOOMED.into()))),
            Some((Lasting::Simulated(mishap), simulator)) => {
                simulator.inject(Fault { mishap, operation: None, times: u32::MAX });
                let applied = self.cloud.apply(order).await;
                simulator.take_faults();
                applied
            }
            Some((Lasting::InRead(_), _)) | None => self.cloud.apply(order).await,
        }
    }
}

/// What is wrong with how the request ended, if anything.
async fn impatience(samples: &Samples, verb: RequestType, lasting: Lasting) -> Option<String> {
    let trouble = Arc::<Mutex<Trouble>>::default();
    let failing = |cloud| Arc::new(Failing { cloud, trouble: trouble.clone() }) as Arc<dyn Cloud>;
    let name = &samples.resource_type;
    let mut stack = Fixture::at_pace(QUICK, |url| kind(name, url).intercepted(failing)).await;
    longhaul_simulation::put_secrets(&stack.world.secrets);
    if verb != RequestType::Create {
        succeeds(&stack.create(samples.plain()).await);
    }
    trouble.lock().unwrap().lasting = Some((lasting, stack.simulator.clone()));
    let began = stack.world.now();
    let response = match verb {
        RequestType::Create => stack.create(samples.plain()).await,
        RequestType::Update => stack.update(merged(&samples.plain(), &samples.plain_update)).await,
        RequestType::Delete => stack.delete().await,
    };
    let took: Duration = stack.world.now().duration_since(began).unsigned_abs();
    let calls = trouble.lock().unwrap().calls;
    let is_right = response.status == Status::Failed
        && calls <= MOST_CALLS
        && took < MAX_SERVICE_TIMEOUT - DEADLINE_MARGIN;
    let status = response.status;
    (!is_right).then(|| format!("{name} {verb:?} {lasting:?}: {status:?}, {calls} calls, {took:?}"))
}

#[tokio::test]
async fn no_lasting_error_makes_many_calls_or_waits_out_the_deadline() {
    let classes = [
        Failure::Rejected,
        Failure::NotNow { patience: None },
        Failure::Throttled,
        Failure::Uncertain,
    ];
    let places = [Lasting::InReply, Lasting::InOperation, Lasting::InRead];
    let mishaps =
        [Mishap::Reject, Mishap::Deny, Mishap::Throttle, Mishap::ServerError, Mishap::FailsLater];
    let mut errors = Vec::from(mishaps.map(Lasting::Simulated));
    errors.extend(places.into_iter().flat_map(|place| classes.map(place)));
    let mut faults = Vec::new();
    for samples in chosen_samples() {
        for verb in [RequestType::Create, RequestType::Update, RequestType::Delete] {
            for lasting in &errors {
                faults.extend(impatience(&samples, verb, *lasting).await);
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
