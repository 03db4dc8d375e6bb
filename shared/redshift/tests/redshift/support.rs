#![expect(clippy::unwrap_used, reason = "a broken helper should stop its test")]

use std::time::Duration;

use aws_sdk_redshift::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_redshift::{Client, Config};
use longhaul_embedded::{Fixture, merged};
use longhaul_engine::{Action, Kind};
use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::{StackResponse, Status};
use longhaul_protocol::eventbridge::DetailType;
use longhaul_redshift::RedshiftCluster;
use longhaul_sim::{Pace, Tampering};
use serde_json::{Value, json};

pub const PASSWORD: &str = "First-Passw0rd";
const PACE: Pace = Pace { scale: 0.1, spread: 0.0 };
pub const NO_CALLS: [&str; 0] = [];

pub fn kind(url: &str) -> Kind {
    Kind::new(RedshiftCluster::simulated(url))
}

/// A two-node cluster's properties, with this merge patch.
pub fn warehouse(patch: Value) -> Value {
    let base = json!({ "NodeType": "ra3.xlplus", "NumberOfNodes": 2, "MasterUsername": "steward" });
    merged(&base, &patch)
}

pub async fn empty() -> Fixture {
    Fixture::at_pace(PACE, kind).await
}

/// A cluster that exists, with the calls that made it forgotten.
pub async fn running(patch: Value) -> Fixture {
    let mut fixture = empty().await;
    succeeded(fixture.create(warehouse(patch)).await);
    fixture.changes();
    fixture
}

/// A cluster, and a client with which to go behind Longhaul's back.
pub async fn running_with_console() -> (Fixture, Client) {
    let mut config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new("us-east-1"))
        .credentials_provider(Credentials::new("dummy", "dummy", None, None, "test"))
        .http_client(aws_smithy_http_client::Builder::new().build_http());
    let mut fixture = Fixture::at_pace(PACE, |url| {
        config.set_endpoint_url(Some(url.to_owned()));
        kind(url)
    })
    .await;
    succeeded(fixture.create(warehouse(json!({}))).await);
    (fixture, Client::from_conf(config.build()))
}

pub async fn paused(patch: Value) -> Fixture {
    let mut fixture = running(patch).await;
    perform(&mut fixture, Action::Pause).await;
    fixture.changes();
    fixture
}

pub async fn perform(fixture: &mut Fixture, action: Action) {
    let outcome = fixture.act(action).await;
    assert_eq!(outcome.detail_type, DetailType::OperationSucceeded, "{}", outcome.detail);
}

pub async fn wait(fixture: &mut Fixture, hours: u64) {
    fixture.world.run_for(Duration::from_hours(hours)).await.unwrap();
}

#[track_caller]
pub fn succeeded(response: StackResponse) -> Outputs {
    assert_eq!(response.status, Status::Success, "{}", response.reason);
    response.data
}

#[track_caller]
pub fn failed_with(response: StackResponse, words: &str) {
    assert_eq!(response.status, Status::Failed);
    assert!(response.reason.contains(words), "{}", response.reason);
}

pub fn fact(fixture: &Fixture, name: &str) -> Value {
    fixture.holding().unwrap().facts[name].clone()
}

pub fn set_fact(fixture: &Fixture, pointer: &str, value: impl Into<Value>) {
    assert!(fixture.simulator.tamper(&fixture.id, &Tampering::Set(pointer.into(), value.into())));
}

/// The changing requests since the last look, less the version and the cluster's name.
pub fn requests(fixture: &Fixture) -> Vec<Value> {
    let form = |body: &str| {
        let fields = url::form_urlencoded::parse(body.as_bytes());
        fields.filter(|(name, _)| name != "Version" && name != "ClusterIdentifier").collect()
    };
    fixture.changes().iter().map(|call| form(&call.body)).collect()
}

/// The name of the snapshot that a deleted cluster left.
pub fn final_snapshot(fixture: &Fixture) -> Option<String> {
    assert_eq!(fixture.holding(), None);
    let remains =
        fixture.simulator.holdings().into_iter().rfind(|holding| holding.id == fixture.id)?;
    remains.facts["FinalSnapshot"].as_str().map(str::to_owned)
}
