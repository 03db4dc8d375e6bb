use longhaul_sim::{Fault, Mishap};

use crate::*;

/// The interface in Azure, without what every write changes.
fn settings(fixture: &Fixture) -> Value {
    merged(&fact(fixture, ""), &json!({ "etag": null }))
}

async fn meddled_with() -> Fixture {
    let fixture = created(json!({ "Tags": { "env": "test" } })).await;
    let public = json!({
        "id": network("publicIPAddresses/theirs"),
        "properties": { "deleteOption": "Detach" },
    });
    for (pointer, value) in [
        ("/tags/theirs".to_owned(), json!("kept")),
        ("/properties/enableAcceleratedNetworking".to_owned(), json!(true)),
        ("/properties/disableTcpStateTracking".to_owned(), json!(true)),
        (
            "/properties/networkSecurityGroup".to_owned(),
            json!({ "id": network("networkSecurityGroups/theirs") }),
        ),
        (format!("{FIRST}/publicIPAddress"), public),
        (format!("{FIRST}/loadBalancerBackendAddressPools"), json!([{ "id": pool("theirs") }])),
        (
            format!("{FIRST}/applicationSecurityGroups"),
            json!([{ "id": network("applicationSecurityGroups/web") }]),
        ),
    ] {
        tamper(&fixture, &pointer, value);
    }
    fixture
}

#[tokio::test]
async fn a_tag_changes_by_patch_and_everything_else_survives() {
    let mut fixture = meddled_with().await;
    let expected = merged(&settings(&fixture), &json!({ "tags": { "env": "prod" } }));
    succeeds(fixture.patch(json!({ "Tags": { "env": "prod" } })).await);
    assert_eq!(settings(&fixture), expected);
    assert_eq!(fixture.change_names(), [PATCH]);
}

#[tokio::test]
async fn what_the_template_never_set_survives_a_rewrite_and_is_not_drift() {
    let mut fixture = meddled_with().await;
    assert_eq!(fixture.drift().await, []);
    let mut expected = settings(&fixture);
    let addressing = expected.pointer_mut(FIRST).unwrap();
    addressing["privateIPAllocationMethod"] = "Static".into();
    addressing["privateIPAddress"] = "10.1.1.10".into();
    succeeds(fixture.patch(sole(fixed("10.1.1.10"))).await);
    assert_eq!(settings(&fixture), expected);
    assert_eq!(fixture.change_names(), [PUT]);
}

#[tokio::test]
async fn a_dynamic_address_is_sent_back_unless_the_subnet_changes() {
    let mut fixture = created(json!({})).await;
    let address = fact(&fixture, &format!("{FIRST}/privateIPAddress")).to_string();
    succeeds(fixture.patch(json!({ "IpForwardingEnabled": true })).await);
    assert!(fixture.changes()[0].body.contains(&address));
    let public = network("publicIPAddresses/door");
    let respelt = json!({ "SubnetId": subnet().to_uppercase(), "PublicIpAddressId": public });
    succeeds(fixture.patch(sole(respelt)).await);
    assert!(fixture.changes()[0].body.contains(&address));
    succeeds(fixture.patch(sole(json!({ "SubnetId": subnet() + "2" }))).await);
    assert!(!fixture.changes()[0].body.contains(&address));
}

#[tokio::test]
async fn a_write_from_a_stale_read_is_stopped_by_the_etag_and_made_again() {
    let patches = [json!({ "IpForwardingEnabled": true }), json!({ "Tags": { "a": "b" } })];
    for patch in patches {
        let mut fixture = created(json!({})).await;
        tamper(&fixture, "/tags/theirs", "kept".into());
        fixture.simulator.inject(Fault::once(Mishap::StaleRead, "NetworkInterfaces_Get"));
        succeeds(fixture.patch(patch).await);
        assert_eq!(
            fixture.changes().iter().map(|call| call.status).collect::<Vec<_>>(),
            [412, 200]
        );
        assert_eq!(fact(&fixture, "/tags/theirs"), "kept");
    }
}

#[tokio::test]
async fn a_new_pool_changes_only_its_own_configuration() {
    let with = |pools: Value| {
        let extra = configuration("extra", json!({ "LoadBalancerBackendAddressPoolsIds": pools }));
        json!({ "IpConfiguration": [configuration("main", json!({ "Primary": true })), extra] })
    };
    let mut fixture = created(with(json!([pool("a")]))).await;
    let mut expected = settings(&fixture);
    expected["properties"]["ipConfigurations"][1]["properties"]["loadBalancerBackendAddressPools"] =
        json!([{ "id": pool("a") }, { "id": pool("b") }]);
    succeeds(fixture.patch(with(json!([pool("a"), pool("b")]))).await);
    assert_eq!(settings(&fixture), expected);
    assert_eq!(fixture.change_names(), [PUT]);
}

#[tokio::test]
async fn a_configuration_with_no_subnet_follows_the_others() {
    let within = |subnet: String| {
        let main = configuration("main", json!({ "Primary": true, "SubnetId": subnet }));
        json!({ "IpConfiguration": [configuration("extra", json!({ "SubnetId": null })), main] })
    };
    let mut fixture = created(within(subnet())).await;
    succeeds(fixture.patch(within(subnet() + "2")).await);
    assert_eq!(fact(&fixture, &format!("{FIRST}/subnet/id")), subnet() + "2");
}

#[tokio::test]
async fn a_configuration_that_something_else_added_is_never_removed() {
    let mut fixture = created(json!({})).await;
    let addressing = json!({ "subnet": { "id": subnet() }, "privateIPAddress": "10.1.1.99" });
    let both = [
        fact(&fixture, "/properties/ipConfigurations/0"),
        json!({ "name": "theirs", "properties": addressing }),
    ];
    tamper(&fixture, "/properties/ipConfigurations", both.into());
    fails(fixture.patch(sole(fixed("10.1.1.10"))).await, "something else added theirs");
    succeeds(fixture.patch(json!({ "IpForwardingEnabled": true })).await);
    assert_eq!(fixture.change_names(), [PUT]);
    assert_eq!(fact(&fixture, "/properties/ipConfigurations/1/name"), "theirs");
}

#[tokio::test]
async fn swapping_two_dns_servers_is_an_update_that_keeps_the_order() {
    let mut fixture = created(json!({ "DnsServers": ["10.0.0.4", "10.0.0.5"] })).await;
    let swapped = json!(["10.0.0.5", "10.0.0.4"]);
    succeeds(fixture.patch(json!({ "DnsServers": swapped })).await);
    assert_eq!(fact(&fixture, "/properties/dnsSettings/dnsServers"), swapped);
}

#[tokio::test]
async fn another_spelling_or_order_changes_nothing() {
    let written = |pools: [String; 2], allocation: &str, address: &str| {
        let main = json!({ "Primary": true, "LoadBalancerBackendAddressPoolsIds": pools });
        let six = json!({
            "PrivateIpAddressAllocation": allocation,
            "PrivateIpAddress": address,
            "PrivateIpAddressVersion": "ipv6",
        });
        [configuration("main", main), configuration("six", six)]
    };
    let before = written([pool("a"), pool("b")], "static", "FD00:0:0::5");
    let mut fixture = created(json!({ "IpConfiguration": before })).await;
    let mut after = written([pool("b").to_uppercase(), pool("a")], "STATIC", "fd00::5");
    after.reverse();
    let id = fixture.id.clone();
    let respelt = json!({
        "Name": "Gateway",
        "ResourceGroupName": "EDGE",
        "Location": "West Europe",
        "SubscriptionId": SUBSCRIPTION,
        "AuxiliaryMode": "none",
        "IpForwardingEnabled": "false",
        "IpConfiguration": after,
    });
    succeeds(fixture.patch(respelt).await);
    assert_eq!((fixture.change_names().len(), &fixture.id), (0, &id));
    assert_eq!(fixture.drift().await, []);
}

#[tokio::test]
async fn a_tag_key_can_change_case_and_a_value_can_be_empty() {
    let mut fixture = created(json!({ "Tags": { "env": "a", "Team": "b" } })).await;
    succeeds(fixture.update(interface(json!({ "Tags": { "Env": "", "team": "b" } }))).await);
    let expected = json!({ "Env": "", "team": "b", "longhaul-owner": fixture.mark().as_str() });
    assert_eq!(fact(&fixture, "/tags"), expected);
}

#[tokio::test]
async fn renaming_the_primary_configuration_is_refused_until_another_is_primary() {
    let mut fixture = created(json!({})).await;
    let renamed = json!({ "IpConfiguration": [configuration("new", json!({}))] });
    fails(fixture.patch(renamed.clone()).await, "cannot rename or remove the primary");
    assert_eq!(fixture.change_names(), [""; 0]);

    let both = [configuration("main", json!({})), configuration("new", json!({ "Primary": true }))];
    succeeds(fixture.patch(json!({ "IpConfiguration": both })).await);
    succeeds(fixture.patch(renamed).await);
    assert_eq!(fact(&fixture, "/properties/ipConfigurations/0/name"), "new");
}

#[tokio::test]
async fn rolling_back_a_failed_update_undoes_what_it_attached() {
    let mut fixture = created(json!({})).await;
    let before = settings(&fixture);
    let failing =
        interface(sole(json!({ "PublicIpAddressId": network("publicIPAddresses/door") })));
    fixture.simulator.inject(Fault::once(Mishap::FailsLater, PUT));
    fails(fixture.update(failing.clone()).await, "InternalExecutionError");
    succeeds(fixture.roll_back(failing).await);
    assert_eq!(settings(&fixture), before);
}

#[tokio::test]
async fn a_change_behind_the_stacks_back_is_drift() {
    let managed = json!({
        "NetworkSecurityGroupId": network("networkSecurityGroups/strict"),
        "DnsServers": ["10.0.0.4"],
        "InternalDnsNameLabel": "door",
    });
    let pooled = sole(json!({ "LoadBalancerBackendAddressPoolsIds": [pool("a")] }));
    let mut fixture = created(merged(&managed, &pooled)).await;
    tamper(&fixture, "/properties/networkSecurityGroup", Value::Null);
    tamper(&fixture, "/properties/dnsSettings", Value::Null);
    tamper(&fixture, &format!("{FIRST}/loadBalancerBackendAddressPools"), Value::Null);
    tamper(&fixture, "/location", "eastus".into());
    let drift = fixture.drift().await;
    assert_eq!(
        drift.iter().map(|difference| difference.path.to_string()).collect::<Vec<_>>(),
        [
            "DnsServers",
            "InternalDnsNameLabel",
            "IpConfiguration",
            "Location",
            "NetworkSecurityGroupId"
        ]
    );
}
