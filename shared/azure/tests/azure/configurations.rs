//! The list of IP configurations: what its items share, and putting it back as it was.

use longhaul_sim::{Fault, Mishap};

use crate::*;

const SECOND: &str = "/properties/ipConfigurations/1/properties";

fn group(name: &str) -> String {
    network(&format!("applicationSecurityGroups/{name}"))
}

fn pair(main: Value, extra: Value) -> Value {
    let main = configuration("main", merged(&json!({ "Primary": true }), &main));
    json!({ "IpConfiguration": [main, configuration("extra", extra)] })
}

fn six() -> Value {
    json!({ "PrivateIpAddressVersion": "IPv6" })
}

#[tokio::test]
async fn a_new_configuration_joins_the_groups_that_something_else_put_its_siblings_in() {
    let mut fixture = created(json!({})).await;
    let groups = json!([{ "id": group("web") }]);
    tamper(&fixture, &format!("{FIRST}/applicationSecurityGroups"), groups.clone());
    succeeds(fixture.patch(pair(json!({}), json!({}))).await);
    assert_eq!(fact(&fixture, &format!("{SECOND}/applicationSecurityGroups")), groups);
}

#[tokio::test]
async fn groups_that_one_configuration_gives_are_set_changed_and_removed_in_all() {
    for extra in [json!({}), six()] {
        let within =
            |ids: Value| pair(json!({ "ApplicationSecurityGroupIds": ids }), extra.clone());
        let groups = |fixture: &Fixture| {
            [FIRST, SECOND]
                .map(|one| fact(fixture, &format!("{one}/applicationSecurityGroups/0/id")))
        };
        let mut fixture = created(within(json!([group("a")]))).await;
        assert_eq!(groups(&fixture), [group("a"), group("a")]);
        succeeds(fixture.patch(within(json!([group("b")]))).await);
        assert_eq!(groups(&fixture), [group("b"), group("b")]);
        succeeds(fixture.patch(within(Value::Null)).await);
        assert_eq!(groups(&fixture), [Value::Null, Value::Null]);
    }
}

#[tokio::test]
async fn an_ipv6_configuration_that_comes_back_with_no_subnet_is_not_drift_and_keeps_its_address() {
    let mut fixture = created(pair(json!({}), six())).await;
    assert_eq!(fixture.drift().await, []);
    let address = fact(&fixture, &format!("{SECOND}/privateIPAddress"));
    succeeds(fixture.patch(json!({ "IpForwardingEnabled": true })).await);
    let sent: Value = fixture.changes()[0].body.parse().unwrap();
    let sent = sent.pointer(SECOND).unwrap();
    assert_eq!((&sent["privateIPAddress"], &sent["subnet"]), (&address, &Value::Null));
}

#[tokio::test]
async fn the_primary_configuration_goes_in_a_second_call_once_another_has_its_role() {
    let mut fixture = created(pair(json!({}), json!({}))).await;
    succeeds(
        fixture.patch(json!({ "IpConfiguration": [configuration("extra", json!({}))] })).await,
    );
    assert_eq!(fixture.changes().iter().map(|call| call.status).collect::<Vec<_>>(), [200, 200]);
    assert_eq!(fact(&fixture, "/properties/ipConfigurations/0/name"), "extra");
}

#[tokio::test]
async fn an_import_is_told_of_settings_with_no_property_and_of_a_manager() {
    let fixture =
        created(pair(json!({ "ApplicationSecurityGroupIds": [group("a")] }), six())).await;
    let inventory =
        async || fixture.kind.describe_fully(&fixture.id).await.unwrap().unwrap().live.1;
    assert_eq!((inventory().await.left_out(), inventory().await.managed_by), (vec![], None));

    tamper(&fixture, "/properties/nicType", "Elastic".into());
    tamper(&fixture, "/properties/privateEndpoint", json!({ "id": "/vault" }));
    tamper(&fixture, &format!("{FIRST}/unheardOf"), json!([{ "size": 1 }, { "size": 2 }]));
    let inventory = inventory().await;
    let mut left_out: Vec<_> = inventory.left_out().iter().map(ToString::to_string).collect();
    left_out.sort();
    let unheard_of = "properties.ipConfigurations.0.properties.unheardOf";
    assert_eq!(left_out, [unheard_of, "properties.nicType", "properties.privateEndpoint"]);
    assert_eq!(inventory.managed_by.unwrap(), "the private endpoint /vault");
}

async fn shown(fixture: &Fixture) -> Value {
    fixture.kind.describe(&fixture.id).await.unwrap().unwrap().live["IpConfiguration"].clone()
}

#[tokio::test]
async fn a_rollback_puts_back_what_an_update_overwrote_in_the_list() {
    for moves_primary in [false, true] {
        let mut fixture = created(json!({})).await;
        let theirs = json!([{ "id": pool("theirs") }]);
        tamper(&fixture, &format!("{FIRST}/loadBalancerBackendAddressPools"), theirs);
        let before = shown(&fixture).await;
        let main = json!({
            "Primary": !moves_primary,
            "LoadBalancerBackendAddressPoolsIds": [pool("ours")],
            "PublicIpAddressId": network("publicIPAddresses/door"),
            "ApplicationSecurityGroupIds": [group("web")],
        });
        let failing = interface(pair(main, json!({ "Primary": moves_primary })));
        fixture.simulator.inject(Fault::once(Mishap::FailsLater, PUT));
        fails(fixture.update(failing.clone()).await, "InternalExecutionError");
        assert_ne!(shown(&fixture).await, before);
        succeeds(fixture.roll_back(failing).await);
        assert_eq!(shown(&fixture).await, before);
    }
}

#[tokio::test]
async fn a_dynamic_address_is_released_only_after_the_rest_of_an_update_has_worked() {
    let mut fixture = created(json!({})).await;
    let address = fact(&fixture, &format!("{FIRST}/privateIPAddress"));
    fixture.simulator.inject(Fault::once(Mishap::Reject, PATCH));
    let patch = merged(&sole(fixed("10.1.1.10")), &json!({ "Tags": { "a": "b" } }));
    fails(fixture.patch(patch).await, "InvalidRequestFormat");
    assert_eq!(fact(&fixture, &format!("{FIRST}/privateIPAddress")), address);
}
