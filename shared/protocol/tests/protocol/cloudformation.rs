use std::time::Duration;

use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::{
    MAX_RESPONSE_BYTES, ResponseHosts, StackRequest, StackResponse, Status,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::reader::seeded;

fn request(extra: Value) -> Result<StackRequest, String> {
    let mut payload = json!({
        "RequestType": "Create", "RequestId": "r", "StackId": "s", "LogicalResourceId": "L",
        "ResponseURL": "https://example.com/a%3Ab?X-Amz-Date=20270104T090000Z",
    });
    payload.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    StackRequest::parse(payload.as_object().unwrap().clone()).map_err(|error| error.to_string())
}

fn response(reason: &str, data: Outputs) -> StackResponse {
    StackResponse {
        status: Status::Failed,
        reason: reason.to_owned(),
        physical_resource_id: "i".repeat(1024),
        stack_id: "s".into(),
        request_id: "r".into(),
        logical_resource_id: "L".into(),
        data,
    }
}

#[test]
fn the_timeout_is_read_from_either_place_and_is_no_property() {
    let timeout = |extra| request(extra).unwrap().timeout.as_secs();
    assert_eq!(timeout(json!({})), 3600);
    assert_eq!(timeout(json!({ "ServiceTimeout": "30" })), 30);
    assert_eq!(timeout(json!({ "ResourceProperties": { "ServiceTimeout": 45 } })), 45);
    assert_eq!(timeout(json!({ "ServiceTimeout": "99999" })), 3600);

    let properties = json!({ "ResourceProperties": { "ServiceToken": "arn", "ServiceTimeout": "9", "Port": "1" } });
    let request = request(properties).unwrap();
    assert_eq!(
        (Value::from(request.properties), request.timeout),
        (json!({ "Port": "1" }), Duration::from_secs(9))
    );
}

#[test]
fn the_clock_starts_when_the_url_was_signed() {
    assert_eq!(
        request(json!({})).unwrap().signed_at().unwrap().to_string(),
        "2027-01-04T09:00:00Z"
    );
    assert_eq!(request(json!({ "ResponseURL": "http://127.0.0.1/a" })).unwrap().signed_at(), None);
}

#[test]
fn a_request_that_cannot_be_answered_names_the_field() {
    assert!(
        request(json!({ "RequestType": "Delete" })).err().unwrap().contains("PhysicalResourceId")
    );
    assert!(request(json!({ "RequestType": "Read" })).err().unwrap().contains("RequestType"));
    assert!(request(json!({ "StackId": 7 })).err().unwrap().contains("StackId"));
}

#[test]
fn a_response_without_a_reason_has_no_null() {
    assert!(!response("", Outputs::new()).into_body().contains("Reason"));
}

#[test]
fn the_longest_attribute_makes_way_and_is_named() {
    let data =
        Outputs::from([("Address".into(), "a".into()), ("Certificate".into(), "c".repeat(4000))]);
    let fitted: StackResponse = serde_json::from_str(&response("", data).into_body()).unwrap();
    assert_eq!(fitted.data.keys().collect::<Vec<_>>(), ["Address"]);
    assert!(fitted.reason.starts_with("Certificate was left out"));
}

#[test]
fn only_this_regions_bucket_gets_responses() {
    let hosts = ResponseHosts {
        region: "eu-west-1".into(),
        url_suffix: "amazonaws.com".into(),
        allow_loopback: false,
    };
    let bucket = "cloudformation-custom-resource-response-euwest1";
    for service in ["s3", "s3-eu-west-1", "s3.eu-west-1"] {
        assert!(
            hosts.allows(&format!("https://{bucket}.{service}.amazonaws.com/a?b")),
            "{service}"
        );
    }
    for url in [
        format!("http://{bucket}.s3.amazonaws.com/"),
        format!("https://{bucket}x.s3.amazonaws.com/"),
        format!("https://{bucket}.s3.amazonaws.com.example.com/"),
        format!("https://{bucket}.s3.amazonaws.com@example.com/"),
        format!("https://{bucket}.s3.amazonaws.com:8443/"),
        "http://127.0.0.1:4566/".to_owned(),
        "not a url".to_owned(),
    ] {
        assert!(!hosts.allows(&url), "{url}");
    }
    let local = ResponseHosts { allow_loopback: true, ..hosts };
    assert!(local.allows("http://127.0.0.1:4566/") && !local.allows("http://192.0.2.1/"));
}

#[test]
fn responses_go_to_the_partitions_own_domain_and_no_other() {
    let (region, url_suffix) = ("eusc-de-east-1".into(), "amazonaws.eu".into());
    let hosts = ResponseHosts { region, url_suffix, allow_loopback: false };
    let bucket = "https://cloudformation-custom-resource-response-euscdeeast1.s3.eusc-de-east-1";
    assert!(hosts.allows(&format!("{bucket}.amazonaws.eu/a")));
    assert!(!hosts.allows(&format!("{bucket}.amazonaws.com/a")));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_reason_is_shortened_to_fit_and_the_id_is_not(piece in ".{1,20}", times in 0..1000usize) {
        let whole = response(&piece.repeat(times), Outputs::from([("Port".into(), "5439".into())]));
        let body = whole.clone().into_body();
        let fitted: StackResponse = serde_json::from_str(&body).unwrap();
        prop_assert!(body.len() <= MAX_RESPONSE_BYTES);
        prop_assert!(whole.reason.starts_with(fitted.reason.trim_end_matches('.')));
        prop_assert_eq!((fitted.physical_resource_id, fitted.data), (whole.physical_resource_id, whole.data));
    }
}
