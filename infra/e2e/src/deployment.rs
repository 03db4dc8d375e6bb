use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use longhaul_sim::{Pace, Server, Simulator};
use serde_json::{Value, json};

use crate::{Aws, Build, Inbox, Ministack, Result, Stack, run, sam};

/// As in infra/samconfig.toml. The table and the bus have this name too.
pub const STACK_NAME: &str = "longhaul";

/// Federation for both other clouds, which the simulator checks.
const PARAMETERS: [(&str, &str); 6] = [
    ("AllowLoopbackResponses", "true"),
    ("GoogleProject", "example-project"),
    (
        "GoogleWorkloadIdentityProvider",
        "projects/123456789/locations/global/workloadIdentityPools/longhaul/providers/aws",
    ),
    ("AzureTenantId", "11111111-1111-1111-1111-111111111111"),
    ("AzureSubscriptionId", "22222222-2222-2222-2222-222222222222"),
    ("AzureClientId", "33333333-3333-3333-3333-333333333333"),
];

/// What the samples and most tests need to be allowed.
pub const OPENED: [(&str, &str); 2] = [
    ("EventSenders", "arn:aws:iam::000000000000:role/*"),
    ("SecretArns", "arn:aws:secretsmanager:*:*:secret:warehouse/*"),
];

const SIMULATED_ENDPOINTS: [&str; 3] =
    ["AWS_ENDPOINT_URL_REDSHIFT", "LONGHAUL_GOOGLE_ENDPOINT", "LONGHAUL_AZURE_ENDPOINT"];

/// Longhaul, deployed by `sam deploy` into a ministack of its own.
pub struct Deployment {
    pub ministack: Ministack,
    pub simulator: Simulator,
    pub inbox: Inbox,
    clouds: Server,
    skipped_seconds: Arc<AtomicU64>,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Of the template, beyond those that every deployment here needs.
    pub parameters: &'a [(&'a str, &'a str)],
    pub pace: Pace,
    /// For ministack, the simulator and the inbox. 0 is any free port.
    pub ports: [u16; 3],
}

impl Default for Options<'_> {
    /// A ten-minute create takes three seconds.
    fn default() -> Self {
        Self { parameters: &[], pace: Pace { scale: 0.005, spread: 0.1 }, ports: [0; 3] }
    }
}

impl Deployment {
    pub async fn start(build: &Build, options: Options<'_>) -> Result<Self> {
        let [aws_port, clouds_port, inbox_port] = options.ports;
        let skipped_seconds = Arc::new(AtomicU64::new(0));
        let skipped = skipped_seconds.clone();
        let clock = move || Timestamp::now() + Duration::from_secs(skipped.load(Ordering::Relaxed));
        let simulator = Simulator::new(clock, options.pace);
        let address = (Ipv4Addr::LOCALHOST, clouds_port).into();
        let clouds = Server::start_at(simulator.clone(), address).await?;
        let inbox = Inbox::start(inbox_port).await?;
        let url = clouds.url();
        let variables = SIMULATED_ENDPOINTS.map(|name| (name, url.as_str()));
        let ministack = Ministack::start(aws_port, &variables).await?;
        let deployment = Self { ministack, simulator, inbox, clouds, skipped_seconds };
        deployment.deploy(build, options.parameters).await?;
        Ok(deployment)
    }

    /// Also updates a deployment that exists.
    pub async fn deploy(&self, build: &Build, parameters: &[(&str, &str)]) -> Result {
        let overrides =
            PARAMETERS.iter().chain(parameters).map(|(name, value)| format!("{name}={value}"));
        let mut sam = sam(Some(&self.aws().endpoint))?;
        sam.args(["deploy", "--no-progressbar", "--config-file"])
            .arg(crate::root().join("infra/samconfig.toml"))
            .arg("--template-file")
            .arg(build.template());
        run(sam.arg("--parameter-overrides").args(overrides)).await.map(drop)
    }

    pub fn aws(&self) -> &Aws {
        &self.ministack.aws
    }

    pub fn clouds_url(&self) -> String {
        self.clouds.url()
    }

    /// Moves the clouds' clock on, to end work that a test has made slow.
    pub fn skip(&self, time: Duration) {
        self.skipped_seconds.fetch_add(time.as_secs(), Ordering::Relaxed);
    }

    pub fn stack(&self, name: &str) -> Stack {
        Stack::new(self.aws(), name)
    }

    /// Fails if the function does.
    pub async fn invoke(&self, function: &str, payload: &Value) -> Result<Value> {
        let path = format!("functions/{STACK_NAME}-{function}/invocations");
        self.aws().lambda(Method::POST, &path, Some(payload)).await
    }

    /// The variables that the template gave a function.
    pub async fn variables(&self, function: &str) -> Result<Value> {
        let path = format!("functions/{STACK_NAME}-{function}/configuration");
        Ok(self.aws().lambda(Method::GET, &path, None).await?["Environment"]["Variables"].take())
    }

    /// Gives a function another value, until the next deploy that changes it.
    pub async fn set_variable(&self, function: &str, name: &str, value: &str) -> Result {
        let mut variables = self.variables(function).await?;
        variables[name] = value.into();
        let path = format!("functions/{STACK_NAME}-{function}/configuration");
        let input = json!({"Environment": {"Variables": variables}});
        self.aws().lambda(Method::PUT, &path, Some(&input)).await.map(drop)
    }

    /// While they are off, messages stay in the queues.
    pub async fn switch_workers(&self, on: bool) -> Result {
        let listed = self.aws().lambda(Method::GET, "event-source-mappings/", None).await?;
        for mapping in items(&listed["EventSourceMappings"]) {
            let path = format!("event-source-mappings/{}", text(&mapping["UUID"]));
            self.aws().lambda(Method::PUT, &path, Some(&json!({"Enabled": on}))).await?;
        }
        Ok(())
    }

    pub async fn put_event(&self, detail_type: &str, detail: &Value) -> Result {
        let entry = json!({
            "EventBusName": STACK_NAME,
            "Source": "example",
            "DetailType": detail_type,
            "Detail": detail.to_string(),
        });
        self.aws().call("events", "PutEvents", json!({"Entries": [entry]})).await.map(drop)
    }

    /// `queue` is a worker's name, `dead-letters`, `events` or `dead-events`.
    pub fn queue_url(&self, queue: &str) -> String {
        format!("{}/000000000000/{STACK_NAME}-{queue}", self.aws().endpoint)
    }

    /// Its messages, whether ready, delayed or being handled.
    pub async fn queue_depth(&self, queue: &str) -> Result<u64> {
        let names =
            ["", "Delayed", "NotVisible"].map(|s| format!("ApproximateNumberOfMessages{s}"));
        let input = json!({"QueueUrl": self.queue_url(queue), "AttributeNames": names});
        let reply = self.aws().call("sqs", "GetQueueAttributes", input).await?;
        names.iter().map(|name| Ok(text(&reply["Attributes"][name]).parse::<u64>()?)).sum()
    }

    /// Removes up to ten messages that are ready, and returns their bodies.
    pub async fn take_messages(&self, queue: &str) -> Result<Vec<String>> {
        let url = self.queue_url(queue);
        let input = json!({"QueueUrl": url, "MaxNumberOfMessages": 10});
        let reply = self.aws().call("sqs", "ReceiveMessage", input).await?;
        for message in items(&reply["Messages"]) {
            let input = json!({"QueueUrl": url, "ReceiptHandle": message["ReceiptHandle"]});
            self.aws().call("sqs", "DeleteMessage", input).await?;
        }
        Ok(items(&reply["Messages"]).map(|message| text(&message["Body"]).to_owned()).collect())
    }

    /// The lines that the functions have printed with this word in them, or for "", all lines.
    /// ministack stops at 10,000 without saying so, which is why the search is made there.
    pub async fn log(&self, word: &str) -> Result<Vec<String>> {
        let group = format!("/longhaul/{STACK_NAME}");
        let mut input = json!({"logGroupName": group, "filterPattern": word});
        let mut lines = Vec::new();
        loop {
            let mut page = self.aws().call("logs", "FilterLogEvents", input.clone()).await?;
            lines.extend(items(&page["events"]).map(|event| text(&event["message"]).to_owned()));
            input["nextToken"] = page["nextToken"].take();
            if input["nextToken"].is_null() {
                return Ok(lines);
            }
        }
    }

    /// The journal's entries of one sort, such as `answered`.
    pub async fn journal(&self, event: &str) -> Result<Vec<Value>> {
        let entries =
            self.log(event).await?.into_iter().flat_map(|line| serde_json::from_str(&line));
        Ok(entries.filter(|entry: &Value| entry["event"] == event).collect())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
