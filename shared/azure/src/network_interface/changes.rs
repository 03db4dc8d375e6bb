//! How each field changes, and which changes cannot be made.

use std::net::IpAddr;
use std::time::Duration;

use longhaul_engine::{Call, Difference, Effect, Field, Group, Path, Problem, Review};
use serde::Deserialize;
use serde_json::Value;

use super::NetworkInterface;
use super::spec::{AZURE_DNS, IpConfiguration, OFF, Spec};

const CONFIGURATIONS: &str = "IpConfiguration";

#[derive(Clone, Copy, Debug)]
pub enum Change {
    /// A PUT of the whole interface.
    Rewrite,
    /// A PATCH, which can touch nothing but tags.
    Retag,
}

pub(super) fn groups() -> Vec<Group<Change>> {
    let named = |name| Field::from(name).text_compared_by(same_text);
    let removable = |name| named(name).cleared_when_unset();
    vec![
        Group::new(
            Effect::Replace,
            ["Name", "SubscriptionId", "ResourceGroupName", "Location"]
                .map(named)
                .into_iter()
                .chain([removable("EdgeZone")]),
        ),
        Call::new(Change::Rewrite, "CreateOrUpdate", Duration::from_secs(10)).changes([
            named(CONFIGURATIONS).unordered().keyed_by("Name"),
            removable("NetworkSecurityGroupId"),
            removable("DnsServers"),
            removable("InternalDnsNameLabel"),
            Field::from("AcceleratedNetworkingEnabled").defaults_to(false),
            Field::from("IpForwardingEnabled").defaults_to(false),
            removable("AuxiliaryMode").compared_by(same_setting),
            removable("AuxiliarySku").compared_by(same_setting),
        ]),
        Call::new(Change::Retag, "UpdateTags", Duration::from_secs(2))
            .changes([Field::from("Tags").cleared_when_unset()]),
    ]
}

/// Spells everything as Azure will, and makes each IP configuration's defaults explicit.
pub(super) fn complete(properties: &mut Value) {
    for name in ["Location", "EdgeZone"] {
        if let Some(Value::String(place)) = properties.get_mut(name) {
            *place = place.replace(' ', "").to_lowercase();
        }
    }
    items(properties, "DnsServers").iter_mut().for_each(respell_address);

    let configurations = items(properties, CONFIGURATIONS);
    let is_sole = configurations.len() == 1;
    let subnet = configurations.iter().find_map(|one| one.get("SubnetId")).cloned();
    for configuration in configurations.iter_mut().filter_map(Value::as_object_mut) {
        if let Some(subnet) = &subnet {
            configuration.entry("SubnetId").or_insert_with(|| subnet.clone());
        }
        configuration.entry("Primary").or_insert(is_sole.into());
        configuration.entry("PrivateIpAddressVersion").or_insert("IPv4".into());
        configuration.get_mut("PrivateIpAddress").into_iter().for_each(respell_address);
    }
}

/// The live properties with the differences settled, so that all else is written back as it was.
pub(super) fn merge(mut actual: Value, differences: &[Difference]) -> serde_json::Result<Spec> {
    for Difference { path, wanted, .. } in differences {
        let mut wanted = wanted.clone().unwrap_or_default();
        if *path == Path::from(CONFIGURATIONS) {
            let live = items(&mut actual, CONFIGURATIONS);
            for item in wanted.as_array_mut().into_iter().flatten() {
                keep_unmentioned(item, live);
            }
        }
        path.set(&mut actual, wanted);
    }
    Spec::deserialize(actual)
}

/// A new list of IP configurations must keep the primary, and those that no template named.
pub(super) fn refusals(review: &Review<'_, NetworkInterface>) -> Vec<Problem> {
    let Some(list) = review.differences.iter().find(|one| one.path == CONFIGURATIONS.into()) else {
        return Vec::new();
    };
    let read = |list: &Value| Vec::<IpConfiguration>::deserialize(list).unwrap_or_default();
    let earlier: Vec<_> = list.earlier.iter().flat_map(read).collect();
    let is_in = |all: &[IpConfiguration], name: &str| all.iter().any(|one| one.is_named(name));
    let refusal = |current: IpConfiguration| {
        let name = &current.name;
        let why = if is_in(&review.wanted.ip_configuration, name) {
            return None;
        } else if current.is_primary() {
            format!(
                "Azure cannot rename or remove the primary IP configuration, {name}: \
                make another one primary in an earlier update, or replace the interface by changing Name"
            )
        } else if is_in(&earlier, name) {
            return None;
        } else {
            format!("something else added {name}; add it to the list, or remove it in Azure")
        };
        Some(Problem::new(CONFIGURATIONS, why))
    };
    read(&review.current[CONFIGURATIONS]).into_iter().filter_map(refusal).collect()
}

/// `held` are the predecessor's configurations, with their dynamic addresses too.
pub(super) fn collision(held: &[IpConfiguration], successor: &Spec) -> Option<Problem> {
    let clash = |new: &IpConfiguration, old: &IpConfiguration| {
        if shared(&new.private_ip_address, &old.private_ip_address)
            && shared(&new.subnet_id, &old.subnet_id)
        {
            return Some("PrivateIpAddress");
        }
        shared(&new.public_ip_address_id, &old.public_ip_address_id).then_some("PublicIpAddressId")
    };
    let why = "the new interface is made while the old one still has this address: \
        give the new one another, or take it off the old one in an earlier update";
    successor.ip_configuration.iter().enumerate().find_map(|(index, new)| {
        let field = held.iter().find_map(|old| clash(new, old))?;
        Some(Problem::new(Path::from(CONFIGURATIONS).join(index).join(field), why))
    })
}

/// Azure ignores case in names, ids and tag keys, beyond ASCII too.
pub(super) fn same_text(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Whether both are set, to the same address or id.
pub(super) fn shared(one: &Option<String>, other: &Option<String>) -> bool {
    one.as_ref().zip(other.as_ref()).is_some_and(|(one, other)| same_text(one, other))
}

/// A field that the properties once had is mentioned, as a null.
fn keep_unmentioned(wanted: &mut Value, live: &[Value]) {
    let name = |item: &Value| item["Name"].as_str().map(str::to_lowercase);
    let namesake = live.iter().find(|item| name(item) == name(wanted));
    if let (Some(Value::Object(namesake)), Value::Object(wanted)) = (namesake, wanted) {
        for (field, value) in namesake {
            wanted.entry(field).or_insert_with(|| value.clone());
        }
    }
}

fn same_setting(wanted: &Value, actual: &Value) -> bool {
    same_text(wanted.as_str().unwrap_or(OFF), actual.as_str().unwrap_or(OFF))
}

fn respell_address(value: &mut Value) {
    let text = value.as_str().unwrap_or_default().trim();
    if text.eq_ignore_ascii_case(AZURE_DNS) {
        *value = AZURE_DNS.into();
    } else if let Ok(address) = text.parse::<IpAddr>() {
        *value = address.to_string().into();
    }
}

fn items<'a>(properties: &'a mut Value, name: &str) -> &'a mut [Value] {
    properties.get_mut(name).and_then(Value::as_array_mut).map_or(&mut [], Vec::as_mut_slice)
}
