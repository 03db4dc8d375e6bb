//! How long each error is given to pass.

use axum::Router;
use axum::http::{Method, StatusCode};
use tokio::net::TcpListener;

use crate::*;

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
