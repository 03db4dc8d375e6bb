use std::env;
use std::time::{Duration, SystemTime};

use lambda_runtime::{Error, LambdaEvent, Runtime, service_fn};
use longhaul_backend::{Backend, Https};
use longhaul_catalog::Access;
use longhaul_engine::journal::{Entry, Happening, Subject};
use longhaul_engine::ports::Ports;
use longhaul_engine::{Allowance, Allowances, Engine, Settings};
use longhaul_protocol::cloudformation::ResponseHosts;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::timeout;

/// Kept back from the function's timeout, to say what did not finish.
const TIME_TO_REPORT: Duration = Duration::from_millis(500);

/// What lasts from one invocation to the next.
pub(crate) struct Function {
    pub engine: Engine,
    pub ports: Ports,
    pub response_hosts: ResponseHosts,
    pub event_queue_arn: String,
}

pub struct Invocation<'a> {
    pub(crate) function: &'a Function,
    /// As the caller gave it, with any alias.
    pub(crate) invoked_arn: &'a str,
    deadline: SystemTime,
}

/// Handles Lambda's invocations, on this one thread.
pub fn serve(
    handle: impl AsyncFn(&Invocation<'_>, &RawValue) -> Result<Value, Error>,
) -> Result<(), Error> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let function = &Function::from_environment().await?;
        let handler = service_fn(async |event: LambdaEvent<Box<RawValue>>| {
            let deadline = event.context.deadline() - TIME_TO_REPORT;
            let invoked_arn = &event.context.invoked_function_arn;
            handle(&Invocation { function, invoked_arn, deadline }, &event.payload).await
        });
        Runtime::new(handler).run().await
    })
}

impl Function {
    async fn from_environment() -> Result<Self, Error> {
        let https = Https::default();
        let config = https.aws_config().load().await;
        let ports = Backend::from_variables(variable)?.ports(&config, https);
        let response_hosts = ResponseHosts {
            region: variable("AWS_REGION")?,
            url_suffix: variable("LONGHAUL_URL_SUFFIX")?,
            allow_loopback: variable("LONGHAUL_ALLOW_LOOPBACK")? == "true",
        };
        let minutes: u32 = (variable("LONGHAUL_DRIFT_INTERVAL_MINUTES")?.parse())
            .map_err(|_| "LONGHAUL_DRIFT_INTERVAL_MINUTES must be a whole number")?;
        let event_queue_arn = variable("LONGHAUL_EVENT_QUEUE_ARN")?;
        let settings = Settings {
            deployment: variable("LONGHAUL_IDENTITY")?,
            response_hosts: response_hosts.clone(),
            drift_interval: (minutes > 0).then(|| Duration::from_mins(minutes.into())),
            allowances: allowances(event_queue_arn.clone()),
        };
        let access = Access::Deployment { aws: config, secrets: ports.secrets.clone() };
        let kinds = longhaul_catalog::kinds(&access);
        let engine = Engine::new(kinds, ports.clone(), settings);
        Ok(Self { engine, ports, response_hosts, event_queue_arn })
    }
}

impl Invocation<'_> {
    /// Logs the work's error. Cutting it short is as safe as the timeout that would follow.
    pub(crate) async fn attempt<T>(
        &self,
        work: impl Future<Output = Result<T, impl Into<Error>>>,
    ) -> Result<T, Error> {
        let left = self.deadline.duration_since(SystemTime::now()).unwrap_or_default();
        match timeout(left, work).await {
            Ok(outcome) => outcome.map_err(|error| self.report(error.into())),
            Err(_) => Err(self.report("the function ran out of time".into())),
        }
    }

    pub(crate) fn report(&self, error: Error) -> Error {
        let Ports { clock, journal, .. } = &self.function.ports;
        let happening = Happening::Trouble { error: error.to_string() };
        journal.note(Entry { at: clock.now(), subject: Subject::default(), happening });
        error
    }
}

/// A list that is not set allows nothing.
fn allowances(home: String) -> Allowances {
    let mut allowances = Allowances { home, ..Allowances::default() };
    for (parameter, name) in [
        (Allowance::EventSenders, "LONGHAUL_EVENT_SENDERS"),
        (Allowance::AdoptableIds, "LONGHAUL_ADOPTABLE_IDS"),
        (Allowance::SnapshotArns, "LONGHAUL_SNAPSHOT_ARNS"),
        (Allowance::SecretArns, "LONGHAUL_SECRET_ARNS"),
        (Allowance::KmsKeyArns, "LONGHAUL_KMS_KEY_ARNS"),
        (Allowance::RedshiftRoleArns, "LONGHAUL_REDSHIFT_ROLE_ARNS"),
    ] {
        allowances.set(parameter, &variable(name).unwrap_or_default());
    }
    allowances
}

fn variable(name: &str) -> Result<String, String> {
    env::var(name).map_err(|error| format!("{name}: {error}"))
}
