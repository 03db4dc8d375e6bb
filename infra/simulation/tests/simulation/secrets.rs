use longhaul_protocol::eventbridge::DetailType;
use serde_json::json;

use crate::{REDSHIFT, created, fails, fixture, succeeds, warehouse};

const REFERENCE: &str = "{{resolve:secretsmanager:warehouse:SecretString:password}}";

#[tokio::test]
async fn a_reference_is_resolved_at_the_moment_of_use() {
    let mut stack = fixture(REDSHIFT).await;
    let properties = warehouse(json!({ "MasterUserPassword": REFERENCE }));
    fails(&stack.create(properties.clone()).await, "MasterUserPassword cannot be read");
    stack.world.secrets.put("warehouse", r#"{"password": "Hidden-pass-1"}"#);
    succeeds(&stack.create(properties).await);
    assert_eq!(stack.holding().unwrap().facts["MasterUserPassword"], "Hidden-pass-1");
    assert!(stack.world.table.items().iter().all(|item| !item.body.contains("Hidden")));
}

#[tokio::test]
async fn only_a_changed_secret_is_sent_again() {
    let mut stack = created(json!({ "MasterUserPassword": "Hidden-pass-1" })).await;
    succeeds(&stack.patch(json!({ "Tags": { "team": "data" } })).await);
    assert_eq!(stack.change_names(), ["CreateTags"]);
    succeeds(&stack.patch(json!({ "MasterUserPassword": "Hidden-pass-2" })).await);
    assert_eq!(stack.holding().unwrap().facts["MasterUserPassword"], "Hidden-pass-2");
}

#[tokio::test]
async fn rolling_back_a_refused_update_sends_no_secret() {
    for mistake in [json!({ "DBName": "other" }), json!({ "Colour": "red" })] {
        let mut stack = created(json!({ "MasterUserPassword": "Hidden-pass-1" })).await;
        let refused = longhaul_embedded::merged(
            &warehouse(mistake),
            &json!({ "MasterUserPassword": "Hidden-pass-2" }),
        );
        fails(&stack.update(refused.clone()).await, "");
        succeeds(&stack.roll_back(refused).await);
        assert_eq!(stack.change_names(), [""; 0]);
    }
}

#[tokio::test]
async fn with_rollback_disabled_the_secret_of_a_refused_update_is_set_by_the_next() {
    for mistake in [json!({ "DBName": "other" }), json!({ "Colour": "red" })] {
        let mut stack = created(json!({ "MasterUserPassword": "Hidden-pass-1" })).await;
        let mended = warehouse(json!({ "MasterUserPassword": "Hidden-pass-2" }));
        let refused = longhaul_embedded::merged(&mended, &mistake);
        fails(&stack.update(refused.clone()).await, "");
        stack.properties = refused;
        succeeds(&stack.update(mended).await);
        assert_eq!(
            stack.holding().unwrap().facts["MasterUserPassword"],
            "Hidden-pass-2",
            "{mistake}"
        );
    }
}

#[tokio::test]
async fn an_event_may_not_hold_a_literal_secret() {
    let mut stack = fixture(REDSHIFT).await;
    let properties = warehouse(json!({ "MasterUserPassword": "Hidden-pass-1" }));
    let outcomes = stack
        .event("Longhaul Apply", &json!({ "Key": "k", "Type": REDSHIFT, "Properties": properties }))
        .await;
    assert_eq!((outcomes.len(), outcomes[0].detail_type), (1, DetailType::OperationFailed));
    let detail = outcomes[0].detail.to_string();
    assert!(detail.contains("MasterUserPassword") && !detail.contains("Hidden"), "{detail}");
    assert!(stack.world.table.items().iter().all(|item| !item.body.contains("Hidden")));
}
