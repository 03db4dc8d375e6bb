//! How long each error is given to pass, and what mends an interface that one left Failed.

use axum::Router;
use axum::http::{Method, StatusCode};
use longhaul_sim::{Fault, Mishap};
use tokio::net::TcpListener;

use crate::*;

const STATE: &str = "/properties/provisioningState";

/// The minutes until a create fails, when Azure has no interface and gives every PUT this answer.
async fn minutes_to_fail(status: u16, code: &'static str) -> i64 {
    let answer = async move |method: Method| {
        let (status, code) =
            if method == Method::PUT { (status, code) } else { (404, "ResourceNotFound") };
        (StatusCode::from_u16(status).unwrap(), json!({ "error": { "code": code } }).to_string())
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    let mut fixture = Fixture::start(|_| kind_as(Identity::Dummy, &url)).await;
    let start = fixture.world.now();
    fails(fixture.create(interface(json!({}))).await, code);
    fixture.world.now().duration_since(start).as_mins()
}

#[tokio::test]
async fn a_refusal_that_will_last_fails_at_once_whatever_its_status() {
    for (status, code) in [
        (404, "ResourceGroupNotFound"),
        (409, "ScopeLocked"),
        (409, "MissingSubscriptionRegistration"),
        (412, "RequestDisallowedByPolicy"),
    ] {
        assert_eq!(minutes_to_fail(status, code).await, 0, "{code}");
    }
}

#[tokio::test]
async fn a_reference_that_is_not_found_gets_a_few_minutes_to_appear() {
    for code in ["NotFound", "ResourceNotFound"] {
        assert!((1..5).contains(&minutes_to_fail(404, code).await), "{code}");
    }
}

#[tokio::test]
async fn a_conflict_that_should_pass_is_given_up_on_long_before_the_deadline() {
    assert!((5..15).contains(&minutes_to_fail(409, "AnotherOperationInProgress").await));
}

#[tokio::test]
async fn a_failed_interface_is_drift_until_an_update_writes_it_again() {
    let mut fixture = created(json!({})).await;
    tamper(&fixture, STATE, "Failed".into());
    assert_eq!(fixture.drift().await.len(), 1);
    succeeds(fixture.patch(json!({ "Tags": { "a": "b" } })).await);
    assert_eq!(fact(&fixture, STATE), "Succeeded");
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn a_rollback_mends_an_interface_whose_failed_write_left_nothing_to_undo() {
    let mut fixture = created(json!({})).await;
    let failing = interface(json!({ "IpForwardingEnabled": true }));
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, PUT));
    fails(fixture.update(failing.clone()).await, "InternalExecutionError");
    tamper(&fixture, "/properties/enableIPForwarding", false.into());
    succeeds(fixture.roll_back(failing).await);
    assert_eq!(fact(&fixture, STATE), "Succeeded");
}
