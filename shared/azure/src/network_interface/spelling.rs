//! One spelling for the properties, whether a template or Azure gave them.

use std::net::IpAddr;

use serde_json::{Map, Value};

use super::spec::{AZURE_DNS, CONFIGURATIONS, SECURITY_GROUPS};

/// Makes each IP configuration's defaults explicit, with what it shares with the others.
pub(super) fn complete(properties: &mut Value) {
    respell(properties);
    let configurations = items(properties, CONFIGURATIONS);
    let is_sole = configurations.len() == 1;
    for configuration in configurations.iter_mut().filter_map(Value::as_object_mut) {
        configuration.entry("Primary").or_insert(is_sole.into());
        configuration.entry("PrivateIpAddressVersion").or_insert("IPv4".into());
    }
    share(configurations, "SubnetId", |_| true);
    // Azure lets an IPv6 configuration stay outside the groups, and an adopted one may be so.
    share(configurations, SECURITY_GROUPS, |one| {
        one.get("PrivateIpAddressVersion").is_none_or(|version| version != "IPv6")
    });
}

pub(super) fn respell(properties: &mut Value) {
    for name in ["Location", "EdgeZone"] {
        if let Some(Value::String(place)) = properties.get_mut(name) {
            *place = place.replace(' ', "").to_lowercase();
        }
    }
    items(properties, "DnsServers").iter_mut().for_each(respell_address);
    let configurations = items(properties, CONFIGURATIONS).iter_mut();
    configurations.filter_map(|one| one.get_mut("PrivateIpAddress")).for_each(respell_address);
}

/// Gives the first mention of a field to each of the chosen configurations that has none.
pub(super) fn share(
    configurations: &mut [Value],
    field: &str,
    is_chosen: fn(&Map<String, Value>) -> bool,
) {
    let Some(first) = configurations.iter().find_map(|one| one.get(field)).cloned() else { return };
    let all = configurations.iter_mut().filter_map(Value::as_object_mut);
    for configuration in all.filter(|one| is_chosen(one)) {
        configuration.entry(field).or_insert_with(|| first.clone());
    }
}

pub(super) fn items<'a>(properties: &'a mut Value, name: &str) -> &'a mut [Value] {
    properties.get_mut(name).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}

/// Azure ignores case in names, ids and tag keys, beyond ASCII too.
pub(super) fn same_text(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Whether both are set, to the same address or id.
pub(super) fn shared(one: &Option<String>, other: &Option<String>) -> bool {
    one.as_ref().zip(other.as_ref()).is_some_and(|(one, other)| same_text(one, other))
}

fn respell_address(value: &mut Value) {
    let text = value.as_str().unwrap_or_default().trim();
    if text.eq_ignore_ascii_case(AZURE_DNS) {
        *value = AZURE_DNS.into();
    } else if let Ok(address) = text.parse::<IpAddr>() {
        *value = address.to_string().into();
    }
}
