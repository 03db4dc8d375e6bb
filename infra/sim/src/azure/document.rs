//! Turns the body of a PUT into the stored interface, by the network provider's rules.

use std::collections::{BTreeSet, HashSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use super::reply::Error;
use crate::json::{items, text};

const ENVELOPE: &str = "id name type etag kind location extendedLocation tags properties";
const WRITABLE: &str = "ipConfigurations networkSecurityGroup dnsSettings enableIPForwarding \
    enableAcceleratedNetworking disableTcpStateTracking auxiliaryMode auxiliarySku nicType \
    workloadType migrationPhase privateLinkService";
const READ_ONLY: &str = "provisioningState resourceGuid macAddress primary virtualMachine \
    privateEndpoint hostedWorkloads tapConfigurations dscpConfiguration vnetEncryptionSupported \
    allowPort25Out";
const DNS: &str =
    "dnsServers internalDnsNameLabel appliedDnsServers internalFqdn internalDomainNameSuffix";
const CONFIGURATION: &str = "provisioningState primary subnet privateIPAddress publicIPAddress \
    privateIPAllocationMethod privateIPAddressVersion gatewayLoadBalancer virtualNetworkTaps \
    loadBalancerBackendAddressPools loadBalancerInboundNatRules applicationSecurityGroups \
    applicationGatewayBackendAddressPools";
const DOMAIN_SUFFIX: &str = "simulated.ax.internal.cloudapp.net";
// Subnets' ranges are unknown here, so dynamic addresses come from where static ones seldom do.
const FIRST_V4: Ipv4Addr = Ipv4Addr::new(10, 255, 0, 4);
const FIRST_V6: Ipv6Addr = Ipv6Addr::new(0xfdff, 0, 0, 0, 0, 0, 0, 4);

/// A PUT replaces everything writable: what `body` omits goes back to its default.
/// `previous` is null for a new interface, and `neighbours` are all other interfaces.
pub(super) fn build(
    id: &str,
    body: &Value,
    previous: &Value,
    neighbours: &[&Value],
) -> Result<Value, Error> {
    let given = &body["properties"];
    only(body, &[ENVELOPE])?;
    only(given, &[WRITABLE, READ_ONLY])?;
    let id = previous["id"].as_str().unwrap_or(id);

    let mut properties = json!({
        "enableAcceleratedNetworking": false,
        "enableIPForwarding": false,
        "disableTcpStateTracking": false,
        "auxiliaryMode": "None",
        "auxiliarySku": "None",
        "nicType": "Standard",
        "vnetEncryptionSupported": false,
        "allowPort25Out": true,
        "hostedWorkloads": [],
        "tapConfigurations": [],
    });
    copy(given, WRITABLE, &mut properties);
    copy(&previous["properties"], READ_ONLY, &mut properties);
    check_references(&properties, "networkSecurityGroup")?;
    properties["dnsSettings"] = dns_settings(&given["dnsSettings"], &properties)?;
    properties["ipConfigurations"] = ip_configurations(id, body, previous, neighbours)?;

    let mut interface = json!({
        "name": id.rsplit('/').next(),
        "id": id,
        "type": "Microsoft.Network/networkInterfaces",
        "kind": "Regular",
        "location": location(body, previous)?,
        "properties": properties,
    });
    check_tags(&body["tags"])?;
    copy(body, "tags extendedLocation", &mut interface);
    Ok(interface)
}

pub(super) fn check_tags(tags: &Value) -> Result<(), Error> {
    let mut names = HashSet::new();
    for (name, value) in tags.as_object().into_iter().flatten() {
        if name.contains(['<', '>', '%', '&', '\\', '?', '/']) {
            return Err(Error::invalid("InvalidTagNameCharacters", format!("Tag name {name}.")));
        }
        if value.as_str().is_none_or(|text| text.chars().count() > 256) {
            return Err(Error::invalid("InvalidTagValueLength", format!("Value of tag {name}.")));
        }
        if !names.insert(name.to_lowercase()) || names.len() > 50 {
            return Err(Error::invalid("InvalidTag", "Tags are repeated, or more than 50."));
        }
    }
    Ok(())
}

pub(super) fn configurations(interface: &Value) -> &[Value] {
    items(&interface["properties"]["ipConfigurations"])
}

pub(super) fn subnet(configuration: &Value) -> &str {
    text(&configuration["properties"]["subnet"]["id"])
}

pub(super) fn only(object: &Value, known: &[&str]) -> Result<(), Error> {
    let is_known = |name: &str| known.iter().flat_map(|names| names.split(' ')).any(|n| n == name);
    match object.as_object().into_iter().flatten().find(|(name, _)| !is_known(name)) {
        Some((name, _)) => {
            Err(Error::invalid("InvalidRequestContent", format!("No member {name}.")))
        }
        None => Ok(()),
    }
}

fn location(body: &Value, previous: &Value) -> Result<String, Error> {
    let location = text(&body["location"]).replace(' ', "").to_lowercase();
    if location.is_empty() {
        return Err(Error::invalid("LocationRequired", "The location property is required."));
    }
    let stays = previous["location"] == location.as_str()
        && previous["extendedLocation"] == body["extendedLocation"];
    if previous.is_null() || stays {
        Ok(location)
    } else {
        Err(Error::new(409, "InvalidResourceLocation", "The resource exists in another location."))
    }
}

fn dns_settings(given: &Value, properties: &Value) -> Result<Value, Error> {
    only(given, &[DNS])?;
    let servers = items(&given["dnsServers"]);
    if servers != ["AzureProvidedDNS"] && servers.iter().any(|server| address(server).is_none()) {
        return Err(Error::invalid("InvalidIPAddressFormat", "A DNS server is not an address."));
    }
    let applied = if properties["virtualMachine"].is_null() { &[] } else { servers };
    let mut settings = json!({
        "dnsServers": servers,
        "appliedDnsServers": applied,
        "internalDomainNameSuffix": DOMAIN_SUFFIX,
    });
    if let Some(label) = given["internalDnsNameLabel"].as_str().filter(|label| !label.is_empty()) {
        settings["internalDnsNameLabel"] = label.into();
        settings["internalFqdn"] = format!("{label}.{DOMAIN_SUFFIX}").into();
    }
    Ok(settings)
}

fn ip_configurations(
    id: &str,
    body: &Value,
    previous: &Value,
    neighbours: &[&Value],
) -> Result<Value, Error> {
    let mut given = configurations(body).to_vec();
    let common = given.iter().map(subnet).find(|id| !id.is_empty()).map(|id| json!({ "id": id }));
    for configuration in given.iter_mut().filter(|one| is_v6(one) && subnet(one).is_empty()) {
        configuration["properties"]["subnet"] = common.clone().unwrap_or_default();
    }
    check_together(&given, configurations(previous))?;
    let mut built: Vec<Value> =
        given.iter().map(|one| with_defaults(id, one, given.len())).collect::<Result<_, _>>()?;
    let others: Vec<&Value> = neighbours.iter().flat_map(|other| configurations(other)).collect();

    // Addresses that are asked for or already held come first, so that new ones avoid them.
    for configuration in built.iter_mut().filter(|one| !is_static(one)) {
        let held = named(configurations(previous), &configuration["name"]).filter(|old| {
            subnet(old).eq_ignore_ascii_case(subnet(configuration))
                && is_v6(old) == is_v6(configuration)
        });
        configuration["properties"]["privateIPAddress"] =
            held.map_or(Value::Null, |old| old["properties"]["privateIPAddress"].clone());
    }
    for index in 0..built.len() {
        let mut rivals = others.clone();
        rivals.extend(built[..index].iter().chain(&built[index + 1..]));
        let address = claim(&built[index], &rivals)?;
        built[index]["properties"]["privateIPAddress"] = address.to_string().into();
    }
    Ok(built.into())
}

fn check_together(given: &[Value], previous: &[Value]) -> Result<(), Error> {
    let is_primary = |one: &&Value| one["properties"]["primary"] == true;
    let names: HashSet<_> = given.iter().map(|one| text(&one["name"]).to_lowercase()).collect();
    let groups = |one: &Value| -> BTreeSet<_> {
        let references = items(&one["properties"]["applicationSecurityGroups"]).iter();
        references.map(|reference| text(&reference["id"]).to_lowercase()).collect()
    };
    let bound = given.iter().filter(|one| !(is_v6(one) && groups(one).is_empty()));
    let (code, message) = if given.is_empty() {
        ("NicMustHaveAtLeastOneIpConfiguration", "There is no IP configuration.")
    } else if names.len() < given.len() || names.contains("") {
        ("DuplicateResourceName", "Each IP configuration needs a name of its own.")
    } else if given.len() > 1 && given.iter().filter(is_primary).count() != 1 {
        ("AtleastOneIpConfigurationMustBeMarkedPrimary", "One IP configuration must be primary.")
    } else if given.iter().any(|one| !subnet(one).eq_ignore_ascii_case(subnet(&given[0]))) {
        ("IpConfigurationsOnSameNicCannotUseDifferentSubnets", "There are two subnets.")
    } else if given.iter().any(|one| is_v6(one) && (given.len() == 1 || is_primary(&one))) {
        ("InvalidRequestFormat", "The primary IP configuration must have an IPv4 address.")
    } else if bound.map(groups).collect::<HashSet<_>>().len() > 1 {
        (
            "AllIpConfigurationsOnANicMustBelongToTheSameApplicationSecurityGroups",
            "The IP configurations are in different groups.",
        )
    } else if previous.iter().filter(is_primary).any(|old| named(given, &old["name"]).is_none()) {
        ("IpConfigDeleteNotSupported", "The primary IP configuration cannot be deleted or renamed.")
    } else {
        return Ok(());
    };
    Err(Error::invalid(code, message))
}

fn with_defaults(id: &str, given: &Value, siblings: usize) -> Result<Value, Error> {
    only(given, &["id name type etag properties"])?;
    only(&given["properties"], &[CONFIGURATION])?;
    let mut properties = json!({
        "privateIPAllocationMethod": "Dynamic",
        "privateIPAddressVersion": "IPv4",
        "primary": false,
    });
    copy(&given["properties"], CONFIGURATION, &mut properties);
    properties["provisioningState"] = "Succeeded".into();
    if siblings == 1 {
        properties["primary"] = true.into();
    }
    if !["Dynamic", "Static"].contains(&text(&properties["privateIPAllocationMethod"])) {
        return Err(Error::invalid("InvalidRequestFormat", "Unknown allocation method."));
    }
    if properties["subnet"].is_null() {
        return Err(Error::invalid("SubnetIsRequired", "An IP configuration has no subnet."));
    }
    check_references(
        &properties,
        "subnet publicIPAddress gatewayLoadBalancer loadBalancerBackendAddressPools \
        loadBalancerInboundNatRules applicationGatewayBackendAddressPools applicationSecurityGroups",
    )?;
    let name = text(&given["name"]);
    let id = format!("{id}/ipConfigurations/{name}");
    Ok(json!({ "name": name, "id": id, "properties": properties }))
}

/// The private address that this configuration gets, unless a rival has what it asks for.
fn claim(configuration: &Value, rivals: &[&Value]) -> Result<IpAddr, Error> {
    let id = text(&configuration["id"]);
    let public = |one: &Value| text(&one["properties"]["publicIPAddress"]["id"]).to_lowercase();
    let wanted = public(configuration);
    if let Some(rival) = rivals.iter().find(|rival| !wanted.is_empty() && public(rival) == wanted) {
        let message = format!("{id} refers to a public address that {} has.", text(&rival["id"]));
        return Err(Error::invalid("PublicIPAddressInUse", message));
    }

    let private = |one: &Value| address(&one["properties"]["privateIPAddress"]);
    let holder = |address: IpAddr| {
        rivals.iter().find(|rival| {
            private(rival) == Some(address)
                && subnet(rival).eq_ignore_ascii_case(subnet(configuration))
        })
    };
    match private(configuration).filter(|address| address.is_ipv6() == is_v6(configuration)) {
        Some(address) => holder(address).map_or(Ok(address), |rival| {
            let message = format!("{id} uses {address}, as does {}.", text(&rival["id"]));
            Err(Error::invalid("PrivateIPAddressInUse", message))
        }),
        None if is_static(configuration) => {
            Err(Error::invalid("PrivateIPAddressMissing", format!("{id} needs an address.")))
        }
        None => (0..u16::MAX)
            .map(|offset| match is_v6(configuration) {
                true => Ipv6Addr::from_bits(FIRST_V6.to_bits() + u128::from(offset)).into(),
                false => Ipv4Addr::from_bits(FIRST_V4.to_bits() + u32::from(offset)).into(),
            })
            .find(|address| holder(*address).is_none())
            .ok_or_else(|| Error::invalid("SubnetIsFull", "The subnet has no free address.")),
    }
}

fn check_references(properties: &Value, names: &str) -> Result<(), Error> {
    for name in names.split(' ').filter(|name| !properties[name].is_null()) {
        let value = &properties[name];
        let references = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let is_id = |one: &Value| text(&one["id"]).to_lowercase().starts_with("/subscriptions/");
        if !references.iter().all(is_id) {
            return Err(Error::invalid(
                "LinkedInvalidPropertyId",
                format!("Invalid id in {name}."),
            ));
        }
    }
    Ok(())
}

/// Azure stores neither nulls nor empty lists.
fn copy(from: &Value, names: &str, to: &mut Value) {
    for name in names.split(' ').filter(|name| !from[name].is_null() && from[name] != json!([])) {
        to[name] = from[name].clone();
    }
}

fn named<'a>(configurations: &'a [Value], name: &Value) -> Option<&'a Value> {
    configurations.iter().find(|one| text(&one["name"]).eq_ignore_ascii_case(text(name)))
}

fn is_static(configuration: &Value) -> bool {
    configuration["properties"]["privateIPAllocationMethod"] == "Static"
}

pub(super) fn is_v6(configuration: &Value) -> bool {
    configuration["properties"]["privateIPAddressVersion"] == "IPv6"
}

fn address(value: &Value) -> Option<IpAddr> {
    text(value).parse().ok()
}
