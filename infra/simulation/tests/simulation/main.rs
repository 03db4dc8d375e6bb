#![cfg(test)]

mod commands;
mod events;
mod formats;
mod identity;
mod patience;
mod plan;
mod secrets;
mod simulation;
mod waits;

use longhaul_catalog::Access;
use longhaul_embedded::Fixture;
use longhaul_engine::Kind;
use longhaul_protocol::cloudformation::{StackResponse, Status};
use longhaul_sim::Pace;
use serde_json::{Value, json};

/// A third of a history's time would otherwise go to the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const REDSHIFT: &str = "Custom::RedshiftCluster";
const QUICK: Pace = Pace { scale: 0.02, spread: 0.0 };

fn kind(resource_type: &str, url: &str) -> Kind {
    let kinds = longhaul_catalog::kinds(&Access::Loopback(url.parse().unwrap()));
    kinds.get(resource_type).unwrap().clone()
}

async fn fixture(resource_type: &str) -> Fixture {
    let fixture = Fixture::at_pace(QUICK, |url| kind(resource_type, url)).await;
    longhaul_simulation::put_secrets(&fixture.world.secrets);
    fixture
}

fn warehouse(patch: Value) -> Value {
    let base = json!({ "ClusterIdentifier": "sales", "NodeType": "ra3.4xlarge", "NumberOfNodes": 2, "MasterUsername": "admin" });
    longhaul_embedded::merged(&base, &patch)
}

/// A warehouse that has been created, with nothing in the list of calls.
async fn created(patch: Value) -> Fixture {
    let mut stack = fixture(REDSHIFT).await;
    succeeds(&stack.create(warehouse(patch)).await);
    stack.changes();
    stack
}

#[track_caller]
fn succeeds(response: &StackResponse) {
    assert_eq!(response.status, Status::Success, "{}", response.reason);
}

#[track_caller]
fn fails(response: &StackResponse, saying: &str) {
    assert_eq!(response.status, Status::Failed, "it should have failed with {saying:?}");
    assert!(response.reason.contains(saying), "{:?} lacks {saying:?}", response.reason);
}
