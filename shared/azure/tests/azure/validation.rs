use crate::*;

#[tokio::test]
async fn each_bad_input_is_refused_at_its_own_place_before_any_call() {
    let pair = |second: Value| {
        let both = [configuration("main", json!({ "Primary": true })), configuration("b", second)];
        json!({ "IpConfiguration": both })
    };
    let neither = [configuration("a", json!({})), configuration("b", json!({}))];
    let grouped = |name: &str, primary: bool| {
        let groups = [network(&format!("applicationSecurityGroups/{name}"))];
        configuration(name, json!({ "Primary": primary, "ApplicationSecurityGroupIds": groups }))
    };
    let address = "IpConfiguration.0.PrivateIpAddress";
    let cases = [
        (json!({ "IpConfiguration": neither }), "IpConfiguration", "exactly one"),
        (pair(json!({ "Primary": true })), "IpConfiguration", "exactly one"),
        (json!({ "IpConfiguration": [] }), "IpConfiguration", "too few"),
        (pair(json!({ "Name": "MAIN" })), "IpConfiguration.1.Name", "twice"),
        (pair(json!({ "SubnetId": subnet() + "2" })), "IpConfiguration.1.SubnetId", "the same"),
        (sole(json!({ "SubnetId": null })), "IpConfiguration.0.SubnetId", "required"),
        (sole(json!({ "SubnetId": "front" })), "IpConfiguration.0.SubnetId", "whole resource id"),
        (sole(json!({ "PrivateIpAddressAllocation": "static" })), address, "required"),
        (sole(json!({ "PrivateIpAddress": "10.1.1.10" })), address, "needs Static"),
        (sole(fixed("10.1.1")), address, "an IP address"),
        (sole(fixed("fd00::5")), address, "family"),
        (
            sole(json!({ "PrivateIpAddressVersion": "IPv6" })),
            "IpConfiguration.0.PrivateIpAddressVersion",
            "must be IPv4",
        ),
        (
            json!({ "IpConfiguration": [grouped("a", true), grouped("b", false)] }),
            "IpConfiguration.1.ApplicationSecurityGroupIds",
            "the same",
        ),
        (json!({ "Tags": { "a": "see {{resolve:ssm-secure:b}}" } }), "Tags.a", "dynamic reference"),
        (json!({ "DnsServers": ["azureprovideddns", "10.0.0.4"] }), "DnsServers.0", "only server"),
        (json!({ "DnsServers": ["dns.example"] }), "DnsServers.0", "an IP address"),
        (json!({ "NetworkSecurityGroupId": subnet() }), "NetworkSecurityGroupId", "whole"),
        (json!({ "AuxiliaryMode": "Floating" }), "AuxiliarySku", "required"),
        (json!({ "AuxiliarySku": "A3" }), "AuxiliarySku", "one of"),
        (json!({ "Tags": { "Longhaul-Owner": "me" } }), "Tags.Longhaul-Owner", "own tag"),
        (json!({ "Tags": { "A": "1", "a": "2" } }), "Tags.a", "twice"),
        (json!({ "Tags": { "a/b": "1" } }), "Tags.a/b", "must not contain"),
        (json!({ "Name": "a/b?c" }), "Name", "letters"),
        (json!({ "ResourceGroupName": ".." }), "ResourceGroupName", "period"),
        (json!({ "SubscriptionId": "production" }), "SubscriptionId", "GUID"),
        (json!({ "mac_address": "00" }), "mac_address", "is an output"),
        (json!({ "virtual_machine_id": "a" }), "virtual_machine_id", "is an output"),
        (json!({ "applied_dns_servers": ["10.0.0.4"] }), "applied_dns_servers", "is an output"),
        (json!({ "internal_fqdn": "a" }), "internal_fqdn", "is an output"),
    ];
    let mut fixture = empty().await;
    for (patch, place, words) in cases {
        let properties = interface(patch);
        let problems = fixture.kind.read(properties.as_object().unwrap()).unwrap_err().0;
        let [problem] = &problems[..] else { panic!("{place}: {problems:?}") };
        assert_eq!(problem.path.to_string(), place);
        fails(fixture.create(properties).await, words);
    }
    assert_eq!(fixture.simulator.take_calls().len(), 0);
}

#[tokio::test]
async fn only_an_interfaces_id_is_taken_for_one() {
    let kind = empty().await.kind;
    let id = network("networkInterfaces/gateway");
    assert_eq!(kind.parse_id(&id.to_lowercase()), Some(id.clone()));
    for other in [format!("{id}/x"), format!("{id}?x=1"), network("publicIPAddresses/gateway")] {
        assert_eq!(kind.parse_id(&other), None, "{other}");
    }
}

#[tokio::test]
async fn terraforms_state_gives_up_its_subscription_and_not_its_dynamic_addresses() {
    let address = |allocation: &str| json!({ "private_ip_address_allocation": allocation, "private_ip_address": "10.1.1.4" });
    let mut state = json!({
        "id": network("networkInterfaces/gateway"),
        "ip_configuration": [address("Dynamic"), address("Static")],
    });
    empty().await.kind.adjust_terraform(state.as_object_mut().unwrap());
    assert_eq!(state["subscription_id"], SUBSCRIPTION);
    assert_eq!(
        state["ip_configuration"],
        json!([{ "private_ip_address_allocation": "Dynamic" }, address("Static")])
    );
}
