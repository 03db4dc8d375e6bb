//! Network interfaces, of which only the external address changes in place.

use std::net::Ipv6Addr;

use google_cloud_compute_v1::model::{
    AccessConfig, AliasIpRange, Instance, NetworkInterface, access_config, network_interface,
};
use longhaul_engine::{Applied, Effect, Field, Group, Path, Problem};
use serde_json::Value;

use super::api::{Addressee, path, send, spelt};
use super::live::{self, agrees, items};
use super::spec::{self, Spec};
use crate::names::may_be_one_project;

const FIXED: [&str; 7] = [
    "Network",
    "Subnetwork",
    "SubnetworkProject",
    "NetworkIp",
    "NicType",
    "StackType",
    "QueueCount",
];
const NEEDS_A_NEW_INSTANCE: &str =
    "cannot change in place; also change Name, to replace the instance";

enum Step {
    Add,
    Delete,
    SetReverseName,
}

/// For the reference. The list is compared as one value, so it is `refusals` that enforces this.
pub(super) fn fixed_fields<C>() -> Group<C> {
    let field = |name| Field::from(format!("NetworkInterface.{name}").as_str());
    Group::new(
        Effect::Refuse(NEEDS_A_NEW_INSTANCE),
        FIXED.into_iter().chain(["AliasIpRange", "Ipv6AccessConfig"]).map(field),
    )
}

pub(super) fn is_as_wanted(wanted: &Value, actual: &Value) -> bool {
    let mut pairs = items(wanted).iter().zip(items(actual));
    refusals(wanted, actual, true).is_empty()
        && pairs.all(|(one, other)| next_step(one, other).is_none())
}

/// Whether the change gives up an external address, which is gone for good unless it is reserved.
pub(super) fn releases_an_address(wanted: &Value, actual: &Value) -> bool {
    let mut pairs = items(wanted).iter().zip(items(actual));
    pairs.any(|(one, other)| matches!(next_step(one, other), Some(Step::Delete)))
}

/// Unless `current` is live, a field that it lacks may well have the wanted value.
pub(super) fn refusals(wanted: &Value, current: &Value, is_live: bool) -> Vec<Problem> {
    let (wanted, current, list) = (items(wanted), items(current), Path::from("NetworkInterface"));
    if wanted.len() != current.len() {
        return vec![Problem::new(
            list,
            format!("the number of interfaces {NEEDS_A_NEW_INSTANCE}"),
        )];
    }
    let mut refusals = Vec::new();
    for (index, (wanted, current)) in wanted.iter().zip(current).enumerate() {
        let moved = FIXED.into_iter().filter(|field| {
            (is_live || !current[field].is_null()) && !keeps(wanted, current, field)
        });
        let aliases = (!same_ranges(&wanted["AliasIpRange"], &current["AliasIpRange"]))
            .then_some("AliasIpRange");
        let ipv6 = !same_ipv6(&wanted["Ipv6AccessConfig"], &current["Ipv6AccessConfig"], is_live);
        refusals.extend(
            moved
                .chain(aliases)
                .chain(ipv6.then_some("Ipv6AccessConfig"))
                .map(|field| Problem::new(list.join(index).join(field), NEEDS_A_NEW_INSTANCE)),
        );
    }
    refusals
}

/// Makes the next call towards the wanted external addresses.
pub(super) async fn change(
    to: &Addressee<'_>,
    spec: &Spec,
    wanted: &Value,
    live: &Instance,
) -> Applied {
    let instance = &to.place.name;
    for ((wanted, given), interface) in
        items(wanted).iter().zip(&spec.network_interface).zip(&live.network_interfaces)
    {
        let Some(step) = next_step(wanted, &live::interface(interface)) else { continue };
        let nic = interface.name.clone().unwrap_or_default();
        let new = given.access_config.as_ref().map(access_config).unwrap_or_default();
        let old = interface.access_configs.first().cloned().unwrap_or_default();
        return match step {
            Step::Add => {
                send!(
                    to,
                    to.instances
                        .add_access_config()
                        .set_instance(instance)
                        .set_network_interface(nic)
                        .set_body(new)
                )
            }
            Step::Delete => {
                let delete = to
                    .instances
                    .delete_access_config()
                    .set_instance(instance)
                    .set_network_interface(nic);
                send!(to, delete.set_access_config(old.name.unwrap_or_default()))
            }
            Step::SetReverseName => {
                let body = old
                    .set_set_public_ptr(new.public_ptr_domain_name.is_some())
                    .set_public_ptr_domain_name(new.public_ptr_domain_name.unwrap_or_default());
                send!(
                    to,
                    to.instances
                        .update_access_config()
                        .set_instance(instance)
                        .set_network_interface(nic)
                        .set_body(body)
                )
            }
        };
    }
    Ok(None)
}

pub(super) fn interface(to: &Addressee<'_>, given: &spec::NetworkInterface) -> NetworkInterface {
    let project = &to.place.project;
    let subnetwork = |name: &String| {
        let host_project = given.subnetwork_project.as_ref().unwrap_or(project);
        to.regional(host_project, "subnetworks", name)
    };
    let alias = |range: &spec::AliasIpRange| {
        let alias = AliasIpRange::new().set_ip_cidr_range(&range.ip_cidr_range);
        alias.set_or_clear_subnetwork_range_name(range.subnetwork_range_name.as_ref())
    };
    NetworkInterface::new()
        .set_or_clear_network(
            given.network.as_ref().map(|name| path(project, "global/networks", name)),
        )
        .set_or_clear_subnetwork(given.subnetwork.as_ref().map(subnetwork))
        .set_or_clear_network_ip(given.network_ip.as_ref())
        .set_access_configs(given.access_config.iter().map(access_config))
        .set_ipv_6_access_configs(given.ipv6_access_config.iter().map(ipv6_access_config))
        .set_alias_ip_ranges(given.alias_ip_range.iter().map(alias))
        .set_or_clear_nic_type(given.nic_type.map(spelt::<network_interface::NicType>))
        .set_or_clear_stack_type(given.stack_type.map(spelt::<network_interface::StackType>))
        .set_or_clear_queue_count(given.queue_count)
}

pub(super) fn collision(predecessor: &Instance, successor: &Spec) -> Option<Problem> {
    let held = predecessor.network_interfaces.iter().flat_map(|interface| {
        let external = interface.access_configs.iter().map(|config| &config.nat_ip);
        let ipv6 = interface.ipv_6_access_configs.iter().map(|config| &config.external_ipv_6);
        let aliases = interface.alias_ip_ranges.iter().map(|range| &range.ip_cidr_range);
        external.chain(ipv6).chain(aliases).chain([&interface.network_ip]).flatten()
    });
    let held: Vec<&String> = held.collect();
    successor.network_interface.iter().enumerate().find_map(|(index, interface)| {
        let external = interface.access_config.iter().flat_map(|config| &config.nat_ip);
        let aliases = interface.alias_ip_range.iter().map(|range| &range.ip_cidr_range);
        let ipv6 = interface.ipv6_access_config.iter().flat_map(|config| &config.external_ipv6);
        let taken = external.chain(ipv6).chain(aliases).chain(&interface.network_ip).find(|address| held.contains(address))?;
        let why = format!("{taken} is held by the instance that this replaces, which goes last; use another address");
        Some(Problem::new(Path::from("NetworkInterface").join(index), why))
    })
}

fn access_config(given: &spec::AccessConfig) -> AccessConfig {
    AccessConfig::new()
        .set_type(access_config::Type::OneToOneNat)
        .set_or_clear_nat_ip(given.nat_ip.as_ref())
        .set_or_clear_network_tier(given.network_tier.map(spelt::<access_config::NetworkTier>))
        .set_or_clear_set_public_ptr(given.public_ptr_domain_name.as_ref().map(|_| true))
        .set_or_clear_public_ptr_domain_name(given.public_ptr_domain_name.as_ref())
}

fn ipv6_access_config(given: &spec::Ipv6AccessConfig) -> AccessConfig {
    AccessConfig::new()
        .set_type(access_config::Type::DirectIpv6)
        .set_or_clear_name(given.name.as_ref())
        .set_or_clear_external_ipv_6(given.external_ipv6.as_ref())
        .set_or_clear_external_ipv_6_prefix_length(given.external_ipv6_prefix_length)
        .set_or_clear_network_tier(given.network_tier.map(spelt::<access_config::NetworkTier>))
        .set_or_clear_public_ptr_domain_name(given.public_ptr_domain_name.as_ref())
}

fn keeps(wanted: &Value, current: &Value, field: &str) -> bool {
    match (field, wanted[field].as_str(), current[field].as_str()) {
        ("SubnetworkProject", Some(one), Some(other)) => may_be_one_project(one, other),
        _ => agrees(wanted, current, field),
    }
}

/// The subnetwork decides whether there is a range, so one that is not asked for is no difference.
fn same_ipv6(wanted: &Value, current: &Value, is_live: bool) -> bool {
    let address = |config: &Value| config["ExternalIpv6"].as_str()?.parse::<Ipv6Addr>().ok();
    let mut fields = wanted.as_object().into_iter().flat_map(|fields| fields.keys());
    fields.all(|field| match field.as_str() {
        _ if wanted[field].is_null() || !is_live && current[field].is_null() => true,
        "ExternalIpv6" => address(wanted) == address(current),
        "PublicPtrDomainName" => reverse_name(wanted) == reverse_name(current),
        _ => wanted[field] == current[field],
    }) && (wanted.is_null() || current.is_object() || !is_live)
}

fn reverse_name(config: &Value) -> String {
    let name = config["PublicPtrDomainName"].as_str().unwrap_or_default();
    name.trim_end_matches('.').to_ascii_lowercase()
}

fn next_step(wanted: &Value, actual: &Value) -> Option<Step> {
    let (wanted, actual) = (&wanted["AccessConfig"], &actual["AccessConfig"]);
    match (wanted.is_object(), actual.is_object()) {
        (false, false) => None,
        (true, false) => Some(Step::Add),
        (true, true)
            if agrees(wanted, actual, "NatIp") && agrees(wanted, actual, "NetworkTier") =>
        {
            (reverse_name(wanted) != reverse_name(actual)).then_some(Step::SetReverseName)
        }
        (_, true) => Some(Step::Delete),
    }
}

fn same_ranges(wanted: &Value, actual: &Value) -> bool {
    let fits = |wanted: &Value, actual: &Value| {
        let [one, other] =
            [wanted, actual].map(|range| range["IpCidrRange"].as_str().unwrap_or_default());
        let same_range = (one.starts_with('/') && other.ends_with(one))
            || one.trim_end_matches("/32") == other.trim_end_matches("/32");
        same_range && agrees(wanted, actual, "SubnetworkRangeName")
    };
    let (wanted, actual) = (items(wanted), items(actual));
    wanted.len() == actual.len()
        && wanted.iter().all(|one| actual.iter().any(|other| fits(one, other)))
}
