//! How each field changes, and which changes cannot be made.

use std::time::Duration;

use longhaul_engine::{Call, Difference, Effect, Field, Group, Path, Problem, Review};
use serde::Deserialize;
use serde_json::Value;

use super::NetworkInterface;
use super::spec::{Allocation, CONFIGURATIONS, IpConfiguration, OFF, SECURITY_GROUPS, Spec};
use super::spelling::{items, same_text, share, shared};

pub(super) const REWRITE: &str = "CreateOrUpdate";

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
        Call::new(Change::Rewrite, REWRITE, Duration::from_secs(10)).changes([
            named(CONFIGURATIONS).unordered().keyed_by("Name").irreversible_when(releases_address),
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

/// The live properties with the differences settled, so that all else is written back as it was.
pub(super) fn merge(mut actual: Value, differences: &[Difference]) -> serde_json::Result<Spec> {
    for Difference { path, wanted, .. } in differences {
        let mut wanted = wanted.clone().unwrap_or_default();
        if let Some(list) = wanted.as_array_mut().filter(|_| *path == CONFIGURATIONS.into()) {
            let live = items(&mut actual, CONFIGURATIONS);
            share(list, SECURITY_GROUPS, |_| true);
            list.iter_mut().for_each(|item| keep_unmentioned(item, live));
            if let Some(first_step) = with_primary_moved(list, live) {
                *list = first_step;
            }
        }
        path.set(&mut actual, wanted);
    }
    Spec::deserialize(actual)
}

/// A new list of IP configurations must keep those that no template named. It may drop the primary
/// only in favour of one that is already there.
pub(super) fn refusals(review: &Review<'_, NetworkInterface>) -> Vec<Problem> {
    let Some(list) = review.differences.iter().find(|one| one.path == CONFIGURATIONS.into()) else {
        return Vec::new();
    };
    let (current, wanted) =
        (read(&review.current[CONFIGURATIONS]), &review.wanted.ip_configuration);
    let earlier: Vec<_> = list.earlier.iter().flat_map(read).collect();
    let is_in = |all: &[IpConfiguration], name: &str| all.iter().any(|one| one.is_named(name));
    let can_take_over = |one: &IpConfiguration| {
        !one.is_v6() && wanted.iter().any(|new| new.is_primary() && new.is_named(&one.name))
    };
    let refusal = |old: &IpConfiguration| {
        let name = &old.name;
        let why = if is_in(wanted, name) {
            return None;
        } else if old.is_primary() && !current.iter().any(can_take_over) {
            format!(
                "Azure cannot rename or remove the primary IP configuration, {name}: \
                add its successor in an earlier update, or replace the interface by changing Name"
            )
        } else if is_in(&earlier, name) {
            return None;
        } else {
            format!("something else added {name}; add it to the list, or remove it in Azure")
        };
        Some(Problem::new(CONFIGURATIONS, why))
    };
    current.iter().filter_map(refusal).collect()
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

/// Azure takes back an address that it chose, and will not give the same one again.
fn releases_address(wanted: &Value, actual: &Value) -> bool {
    let wanted = read(wanted);
    let keeps = |old: &IpConfiguration, new: &IpConfiguration| {
        new.is_named(&old.name)
            && new.private_ip_address_allocation == Allocation::Dynamic
            && new.is_v6() == old.is_v6()
            && shared(&new.subnet_id, &old.subnet_id)
    };
    read(actual).iter().any(|old| {
        old.private_ip_address_allocation == Allocation::Dynamic
            && !wanted.iter().any(|new| keeps(old, new))
    })
}

/// Azure will not remove the primary configuration, so a call of its own first moves the role.
fn with_primary_moved(wanted: &[Value], live: &[Value]) -> Option<Vec<Value>> {
    let is_primary = |one: &&Value| one["Primary"] == true;
    let (old, new) = (live.iter().find(is_primary)?, wanted.iter().find(is_primary)?);
    let with_role = |mut one: Value| {
        one["Primary"] = are_namesakes(&one, new).into();
        one
    };
    let is_removed = !wanted.iter().any(|one| are_namesakes(one, old));
    is_removed.then(|| live.iter().cloned().map(with_role).collect())
}

/// A field that is to be cleared is mentioned, as a null.
fn keep_unmentioned(wanted: &mut Value, live: &[Value]) {
    let namesake = live.iter().find(|item| are_namesakes(item, wanted));
    if let (Some(Value::Object(namesake)), Value::Object(wanted)) = (namesake, wanted) {
        for (field, value) in namesake {
            wanted.entry(field).or_insert_with(|| value.clone());
        }
    }
}

fn are_namesakes(one: &Value, other: &Value) -> bool {
    let names = one["Name"].as_str().zip(other["Name"].as_str());
    names.is_some_and(|(one, other)| same_text(one, other))
}

fn same_setting(wanted: &Value, actual: &Value) -> bool {
    same_text(wanted.as_str().unwrap_or(OFF), actual.as_str().unwrap_or(OFF))
}

fn read(list: &Value) -> Vec<IpConfiguration> {
    Vec::deserialize(list).unwrap_or_default()
}
