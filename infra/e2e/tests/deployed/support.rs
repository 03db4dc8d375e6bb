use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use longhaul_e2e::{Build, Deployment, OPENED, Options, Result, eventually, root};
use longhaul_sim::{Fault, Mishap};
use longhaul_stack::Node;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

/// Longer than any test, so that only [`Deployment::skip`] ends the work.
pub const AGES: Duration = Duration::from_hours(2);

pub async fn build() -> Result<&'static Build> {
    static BUILD: OnceCell<Build> = OnceCell::const_new();
    BUILD.get_or_try_init(Build::make).await
}

pub async fn deploy(parameters: &[(&str, &str)]) -> Result<Deployment> {
    let parameters = &[&OPENED, parameters].concat();
    Deployment::start(build().await?, Options { parameters, ..Options::default() }).await
}

/// The command, which `cargo test --workspace` builds in the folder above this test.
pub fn longhaul_program() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("no target folder")?.join("longhaul"))
}

/// A file of the checkout.
pub fn read(path: &str) -> Result<String> {
    Ok(fs::read_to_string(root().join(path)).map_err(|error| format!("{path}: {error}"))?)
}

/// A template under infra/. Every scalar becomes text.
pub fn load(file: &str) -> Result<Value> {
    let text = read(&format!("infra/{file}"))?;
    Ok(Node::parse(&text).map_err(|flaw| format!("{flaw:?}"))?.to_json())
}

/// A request to create a cluster, for a stack of its own, that is answered to the inbox.
pub fn create_request(deployment: &Deployment, cluster: &str) -> Value {
    json!({
        "RequestType": "Create",
        "RequestId": format!("create-{cluster}"),
        "StackId": format!("arn:aws:cloudformation:us-east-1:000000000000:stack/{cluster}/1"),
        "LogicalResourceId": "Warehouse",
        "ResourceType": "Custom::RedshiftCluster",
        "ResponseURL": format!("{}/{cluster}?X-Amz-Signature=presigned-secret", deployment.inbox.url),
        "ResourceProperties": {
            "ClusterIdentifier": cluster,
            "NodeType": "ra3.xlplus",
            "NumberOfNodes": "2",
            "MasterUsername": "steward",
        },
    })
}

pub fn slow_creates(deployment: &Deployment, times: u32) {
    let fault = Fault::once(Mishap::Takes(AGES), "CreateCluster");
    deployment.simulator.inject(Fault { times, ..fault });
}

/// The calls that asked for a change, since the calls were last taken.
pub fn changes(deployment: &Deployment) -> Vec<String> {
    let calls = deployment.simulator.take_calls().into_iter();
    calls.filter(|call| call.changing).map(|call| call.operation).collect()
}

/// The ids of what exists in the clouds, sorted.
pub fn existing(deployment: &Deployment) -> Vec<String> {
    let holdings = deployment.simulator.holdings().into_iter();
    let mut ids: Vec<_> = holdings.filter(|one| one.exists).map(|one| one.id).collect();
    ids.sort();
    ids
}

/// Null if the resource does not exist.
pub fn fact(deployment: &Deployment, id: &str, name: &str) -> Value {
    deployment.simulator.holding(id).map(|holding| holding.facts[name].clone()).unwrap_or_default()
}

/// The events that Longhaul publishes, as a subscriber gets them.
pub struct Outcomes<'a> {
    deployment: &'a Deployment,
    unread: Vec<Value>,
}

impl<'a> Outcomes<'a> {
    pub async fn subscribe(deployment: &'a Deployment) -> Result<Self> {
        let template = include_str!("stacks/subscriber.yaml");
        assert_eq!(deployment.stack("subscriber").create(template, &[]).await?, "CREATE_COMPLETE");
        Ok(Self { deployment, unread: Vec::new() })
    }

    /// Waits for the oldest event of this type that has not been read, and returns its detail.
    pub async fn next(&mut self, detail_type: &str) -> Result<Value> {
        eventually(detail_type, async || {
            for body in self.deployment.take_messages("outcomes").await? {
                self.unread.push(serde_json::from_str(&body)?);
            }
            if let Some(at) = self.position(detail_type) {
                return Ok(Some(self.unread.remove(at)["detail"].take()));
            }
            match self.position("Longhaul Operation Failed") {
                Some(at) => Err(format!("an operation failed: {}", self.unread[at]).into()),
                None => Ok(None),
            }
        })
        .await
    }

    pub async fn success(&mut self) -> Result<Value> {
        self.next("Longhaul Operation Succeeded").await
    }

    fn position(&self, detail_type: &str) -> Option<usize> {
        self.unread.iter().position(|event| event["detail-type"] == detail_type)
    }
}
