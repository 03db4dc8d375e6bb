use longhaul_embedded::Fixture;
use longhaul_engine::{Inventory, Kind, Plan, Resource};
use longhaul_google::{Google, Identity};
use longhaul_protocol::cloudformation::{StackResponse, Status};
use longhaul_sim::{Call, Pace, Tampering, project_number};
use serde_json::Value;

pub const QUICK: Pace = Pace { scale: 0.02, spread: 0.0 };

pub async fn fixture<R: Resource>(kind: fn(Google) -> R) -> Fixture {
    let google =
        |url: &str| Google::new(Identity::Dummy, Some(url)).with_project(Some("acme".into()));
    Fixture::at_pace(QUICK, |url| Kind::new(kind(google(url)))).await
}

/// A fixture with the resource made, and the calls that made it forgotten.
pub async fn created<R: Resource>(kind: fn(Google) -> R, properties: Value) -> Fixture {
    let mut fixture = fixture(kind).await;
    succeeds(fixture.create(properties).await);
    fixture.changes();
    fixture
}

#[track_caller]
pub fn succeeds(response: StackResponse) -> StackResponse {
    assert_eq!(response.status, Status::Success, "{}", response.reason);
    response
}

#[track_caller]
pub fn fails(response: StackResponse, saying: &str) {
    assert_eq!(response.status, Status::Failed);
    assert!(response.reason.contains(saying), "{}", response.reason);
}

#[track_caller]
pub fn only_change(fixture: &Fixture) -> Call {
    let mut changes = fixture.changes();
    assert_eq!(changes.len(), 1, "{changes:#?}");
    changes.remove(0)
}

pub fn body(call: &Call) -> Value {
    serde_json::from_str(&call.body).unwrap()
}

pub fn parameter(call: &Call, name: &str) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(call.uri.split_once('?')?.1.as_bytes());
    parameters.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub fn mask(call: &Call) -> String {
    parameter(call, "updateMask").unwrap()
}

pub fn fact(fixture: &Fixture, pointer: &str) -> Value {
    fixture.holding().unwrap().facts.pointer(pointer).cloned().unwrap_or_default()
}

pub fn tamper(fixture: &Fixture, pointer: &str, value: impl Into<Value>) {
    assert!(fixture.simulator.tamper(&fixture.id, &Tampering::Set(pointer.into(), value.into())));
}

pub async fn drifted(fixture: &mut Fixture) -> Vec<String> {
    fixture.drift().await.iter().map(|difference| difference.path.to_string()).collect()
}

/// Why these properties are refused, with no cloud involved.
#[track_caller]
pub fn refusal(fixture: &Fixture, properties: &Value) -> String {
    fixture.kind.read(properties.as_object().unwrap()).expect_err("a refusal").to_string()
}

/// The cloud's immutable id for a resource, read with the project's number in its physical id.
pub async fn identity_by_number(fixture: &Fixture, project: &str) -> Option<String> {
    let id = fixture.id.replacen(project, &project_number(project), 1);
    fixture.kind.describe(&id).await.unwrap()?.identity
}

pub fn plan(fixture: &Fixture, old: &Value, new: &Value) -> Plan {
    let [old, new] = [old, new].map(|it| fixture.kind.read(it.as_object().unwrap()).unwrap());
    fixture.kind.plan(&old, &new)
}

pub async fn inventory(fixture: &Fixture) -> Inventory {
    fixture.kind.describe_fully(&fixture.id).await.unwrap().unwrap().live.1
}
