//! The network interface kind on the real engine, against the simulator.
#![expect(clippy::unwrap_used, reason = "a broken helper should stop its test")]

mod configurations;
mod errors;
mod fields;
mod lifecycle;
mod login;
mod replies;
mod updates;
mod validation;

use longhaul_azure::{Azure, Identity, NetworkInterface};
use longhaul_embedded::{Fixture, merged};
use longhaul_engine::Kind;
use longhaul_protocol::cloudformation::{StackResponse, Status};
use longhaul_sim::Tampering;
use serde_json::{Value, json};

const SUBSCRIPTION: &str = "11111111-1111-1111-1111-111111111111";
const PUT: &str = "NetworkInterfaces_CreateOrUpdate";
const PATCH: &str = "NetworkInterfaces_UpdateTags";
const DELETE: &str = "NetworkInterfaces_Delete";
const POLL: &str = "NetworkOperations_Get";
const FIRST: &str = "/properties/ipConfigurations/0/properties";

fn kind_as(identity: Identity, url: &str) -> Kind {
    let azure = Azure::new(identity, Some(url.parse().unwrap()));
    Kind::new(NetworkInterface::new(azure.with_subscription(Some(SUBSCRIPTION.to_owned()))))
}

async fn empty() -> Fixture {
    Fixture::start(|url| kind_as(Identity::Dummy, url)).await
}

/// An interface made from the least properties and this patch, with its calls forgotten.
async fn created(patch: Value) -> Fixture {
    let mut fixture = empty().await;
    succeeds(fixture.create(interface(patch)).await);
    fixture.changes();
    fixture
}

fn interface(patch: Value) -> Value {
    let placed =
        json!({ "Name": "gateway", "ResourceGroupName": "edge", "Location": "westeurope" });
    merged(&merged(&placed, &sole(json!({}))), &patch)
}

fn configuration(name: &str, patch: Value) -> Value {
    let least =
        json!({ "Name": name, "SubnetId": subnet(), "PrivateIpAddressAllocation": "Dynamic" });
    merged(&least, &patch)
}

/// The patch that gives an interface one IP configuration, itself patched.
fn sole(patch: Value) -> Value {
    json!({ "IpConfiguration": [configuration("main", patch)] })
}

fn fixed(address: &str) -> Value {
    json!({ "PrivateIpAddressAllocation": "Static", "PrivateIpAddress": address })
}

fn network(path: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/edge/providers/Microsoft.Network/{path}")
}

fn subnet() -> String {
    network("virtualNetworks/hub/subnets/front")
}

fn pool(name: &str) -> String {
    network(&format!("loadBalancers/front/backendAddressPools/{name}"))
}

fn fact(fixture: &Fixture, pointer: &str) -> Value {
    fixture.holding().unwrap().facts.pointer(pointer).cloned().unwrap_or_default()
}

fn tamper(fixture: &Fixture, pointer: &str, value: Value) {
    assert!(fixture.simulator.tamper(&fixture.id, &Tampering::Set(pointer.to_owned(), value)));
}

#[track_caller]
fn succeeds(response: StackResponse) -> StackResponse {
    assert_eq!(response.status, Status::Success, "{}", response.reason);
    response
}

#[track_caller]
fn fails(response: StackResponse, words: &str) {
    assert_eq!(response.status, Status::Failed);
    assert!(response.reason.contains(words), "{}", response.reason);
}
