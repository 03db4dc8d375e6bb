use longhaul_protocol::eventbridge::{Action, Command, InboundEvent};
use serde_json::{Value, json};

fn event(detail_type: &str, detail: Value) -> InboundEvent {
    let envelope = json!({ "id": "1", "time": "2027-01-04T09:00:00Z", "detail-type": detail_type, "detail": detail });
    serde_json::from_value(envelope).unwrap()
}

#[test]
fn a_detail_is_read_as_leniently_as_properties() {
    let detail =
        json!({ "key": "k", "TYPE": "T", "version": "7", "properties": { "any_Name": 1 } });
    let Ok(Command::Apply(apply)) = event("Longhaul Apply", detail).command() else { panic!() };
    assert_eq!((apply.key.as_str(), apply.version), ("k", Some(7)));
    assert_eq!(Value::from(apply.properties), json!({ "any_Name": 1 }));

    let Ok(Command::Act(act)) =
        event("Longhaul Action", json!({ "Key": "k", "Action": "rotatekey" })).command()
    else {
        panic!()
    };
    assert_eq!(act.action, Action::RotateKey);
}

#[test]
fn an_apply_may_refer_to_a_secret() {
    let properties = json!({ "Password": "{{resolve:secretsmanager:login}}" });
    let detail = json!({ "Key": "k", "Type": "T", "Properties": properties });
    let Ok(Command::Apply(apply)) = event("Longhaul Apply", detail).command() else { panic!() };
    assert_eq!(Value::from(apply.properties), properties);
}

#[test]
fn an_invalid_event_still_gives_its_key() {
    let invalid = event("Longhaul Action", json!({ "Key": "k", "Action": "Explode" }));
    assert!(
        invalid.command().err().unwrap().to_string().starts_with("Action: must be one of Pause")
    );
    assert_eq!(invalid.key().as_deref(), Some("k"));
}
