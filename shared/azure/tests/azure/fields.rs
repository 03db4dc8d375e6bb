//! No input is silently ignored.

use std::collections::BTreeSet;

use longhaul_embedded::fields_without_a_rule;
use longhaul_engine::Effect;
use longhaul_protocol::properties::Shape;

use crate::*;

/// A field, a new value for it, and where Azure then holds what.
type Case = (&'static str, Value, &'static str, Value);

fn same(field: &'static str, value: impl Into<Value>, pointer: &'static str) -> Case {
    let value = value.into();
    (field, value.clone(), pointer, value)
}

fn replacing() -> Vec<Case> {
    let other = "22222222-2222-2222-2222-222222222222";
    let id = network("networkInterfaces/gateway");
    vec![
        same("Name", "other", "/name"),
        ("SubscriptionId", other.into(), "/id", id.replace(SUBSCRIPTION, other).into()),
        ("ResourceGroupName", "café(2)".into(), "/id", id.replace("edge", "café(2)").into()),
        ("Location", "East US 2".into(), "/location", "eastus2".into()),
        same("EdgeZone", "losangeles", "/extendedLocation/name"),
    ]
}

fn in_place() -> Vec<Case> {
    let security_group = network("networkSecurityGroups/strict");
    vec![
        same("NetworkSecurityGroupId", security_group, "/properties/networkSecurityGroup/id"),
        same("DnsServers", ["10.0.0.5", "10.0.0.4"], "/properties/dnsSettings/dnsServers"),
        same("InternalDnsNameLabel", "door", "/properties/dnsSettings/internalDnsNameLabel"),
        same("AcceleratedNetworkingEnabled", true, "/properties/enableAcceleratedNetworking"),
        same("IpForwardingEnabled", true, "/properties/enableIPForwarding"),
        same("AuxiliaryMode", "Floating", "/properties/auxiliaryMode"),
        same("AuxiliarySku", "A8", "/properties/auxiliarySku"),
        ("Tags", json!({ "équipe": "réseau" }), "/tags/équipe", "réseau".into()),
    ]
}

fn attachments() -> Vec<Case> {
    let gateway = network("loadBalancers/inspect/frontendIPConfigurations/in");
    let rule = network("loadBalancers/front/inboundNatRules/ssh");
    let list = |field, id: String, pointer| (field, json!([id]), pointer, json!(id));
    vec![
        same("PublicIpAddressId", network("publicIPAddresses/door"), "/publicIPAddress/id"),
        same("GatewayLoadBalancerFrontendIpConfigurationId", gateway, "/gatewayLoadBalancer/id"),
        list(
            "LoadBalancerBackendAddressPoolsIds",
            pool("a"),
            "/loadBalancerBackendAddressPools/0/id",
        ),
        list("LoadBalancerInboundNatRulesIds", rule, "/loadBalancerInboundNatRules/0/id"),
        list(
            "ApplicationGatewayBackendAddressPoolsIds",
            network("applicationGateways/web/backendAddressPools/a"),
            "/applicationGatewayBackendAddressPools/0/id",
        ),
        list(
            "ApplicationSecurityGroupIds",
            network("applicationSecurityGroups/web"),
            "/applicationSecurityGroups/0/id",
        ),
    ]
}

/// Changes to the second of two IP configurations, with what Azure needs to change along with each.
fn addressing() -> Vec<(Case, Value)> {
    let back = network("virtualNetworks/hub/subnets/back");
    let alone = |case| (case, json!({}));
    vec![
        alone(same("Name", "renamed", "/name")),
        alone(same("PrivateIpAddress", "10.1.1.12", "/properties/privateIPAddress")),
        alone(same("SubnetId", back, "/properties/subnet/id")),
        alone(same("Primary", true, "/properties/primary")),
        (
            same("PrivateIpAddressAllocation", "Dynamic", "/properties/privateIPAllocationMethod"),
            json!({ "PrivateIpAddress": null }),
        ),
        (
            same("PrivateIpAddressVersion", "IPv6", "/properties/privateIPAddressVersion"),
            json!({ "PrivateIpAddress": "fd00::5" }),
        ),
    ]
}

#[tokio::test]
async fn the_cases_here_cover_every_field_that_is_not_local() {
    let kind = empty().await.kind;
    assert_eq!(fields_without_a_rule(&kind), [""; 0]);
    let mut fields = BTreeSet::new();
    for property in &kind.schema().root.properties {
        match (&property.shape, kind.field(&property.name.as_str().into())) {
            (_, Some((_, Effect::Local))) => {}
            (Shape::List { item, .. }, _) if let Shape::Block(block) = &**item => {
                fields.extend(block.properties.iter().map(|inner| (1, inner.name.as_str())));
            }
            _ => drop(fields.insert((0, property.name.as_str()))),
        }
    }
    let outer = replacing().into_iter().chain(in_place()).map(|case| (0, case.0));
    let inner = addressing().into_iter().map(|(case, _)| case).chain(attachments());
    assert_eq!(fields, outer.chain(inner.map(|case| (1, case.0))).collect());
}

#[tokio::test]
async fn each_part_of_the_interfaces_place_replaces_it() {
    for (field, value, pointer, held) in replacing() {
        let named = field != "Location" && field != "EdgeZone";
        let mut fixture = created(if named { json!({}) } else { json!({ "Name": null }) }).await;
        let old = fixture.id.clone();
        succeeds(fixture.patch(json!({ field: value })).await);
        assert_ne!(fixture.id, old, "{field}");
        assert_eq!(fact(&fixture, pointer), held, "{field}");
        succeeds(fixture.delete_id(&old).await);
        assert_eq!(fixture.simulator.holdings().len(), 1, "{field}");
    }
}

#[tokio::test]
async fn each_other_field_changes_in_one_call_and_changes_back() {
    let mut fixture =
        created(json!({ "AuxiliaryMode": "AcceleratedConnections", "AuxiliarySku": "A1" })).await;
    let original = fixture.properties.clone();
    for (field, value, pointer, held) in in_place() {
        let before = fact(&fixture, pointer);
        succeeds(fixture.patch(json!({ field: value })).await);
        assert_eq!(fact(&fixture, pointer), held, "{field}");
        succeeds(fixture.update(original.clone()).await);
        assert_eq!(fact(&fixture, pointer), before, "{field}");
        assert_eq!(fixture.change_names(), [if field == "Tags" { PATCH } else { PUT }; 2]);
    }
    succeeds(fixture.update(interface(json!({}))).await);
    assert_eq!(fact(&fixture, "/properties/auxiliaryMode"), "None");
}

#[tokio::test]
async fn each_attachment_is_made_and_removed_in_place() {
    let mut fixture = created(json!({})).await;
    for (field, value, pointer, held) in attachments() {
        let pointer = format!("{FIRST}{pointer}");
        succeeds(fixture.patch(sole(json!({ field: value }))).await);
        assert_eq!(fact(&fixture, &pointer), held, "{field}");
        succeeds(fixture.patch(sole(json!({ "Name": "MAIN" }))).await);
        assert_eq!(fact(&fixture, &pointer), Value::Null, "{field}");
        assert_eq!(fixture.change_names(), [PUT, PUT]);
    }
}

#[tokio::test]
async fn each_field_of_an_address_changes_in_place() {
    let pair = |second: Value| {
        let first = json!({ "Primary": second["Primary"] != true, "SubnetId": second["SubnetId"] });
        json!({ "IpConfiguration": [configuration("main", first), second] })
    };
    let second = configuration("extra", fixed("10.1.1.11"));
    for ((field, value, pointer, held), along) in addressing() {
        let mut fixture = created(pair(second.clone())).await;
        let changed = merged(&merged(&second, &along), &json!({ field: value }));
        succeeds(fixture.patch(pair(changed)).await);
        assert_eq!(fact(&fixture, &format!("/properties/ipConfigurations/1{pointer}")), held);
        assert_eq!(fixture.change_names(), [PUT], "{field}");
    }
}

#[tokio::test]
async fn an_interface_with_every_field_is_made_in_one_call_and_shows_no_drift() {
    let values = |cases: Vec<Case>| {
        Value::from_iter(cases.into_iter().map(|(field, value, ..)| (field, value)))
    };
    let everything = [values(replacing()), values(in_place()), sole(values(attachments()))];
    let mut fixture = empty().await;
    let properties = everything.iter().fold(json!({}), |all, part| merged(&all, part));
    succeeds(fixture.create(properties).await);
    assert_eq!(fixture.change_names(), [PUT]);
    assert_eq!(fixture.drift().await, []);

    let described = fixture.kind.describe(&fixture.id).await.unwrap().unwrap().live;
    succeeds(fixture.update(described).await);
    assert_eq!(fixture.change_names(), [""; 0]);
}
