//! What makes a spec valid, beyond its schema.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::IpAddr;

use longhaul_engine::{Mark, Path, Problem};

use super::id::{InterfaceId, NAME_RULE, is_id_in, is_name};
use super::spec::{
    ANY_SUBSCRIPTION, AZURE_DNS, Allocation, CONFIGURATIONS, IpConfiguration, OFF, SECURITY_GROUPS,
    Spec,
};

const NOT_IN_TAG_KEYS: [char; 7] = ['<', '>', '%', '&', '\\', '?', '/'];

struct Findings(Vec<Problem>);

pub(super) fn validate(spec: &Spec) -> Vec<Problem> {
    let id = InterfaceId {
        subscription: spec.subscription_id.as_deref().unwrap_or(ANY_SUBSCRIPTION),
        group: &spec.resource_group_name,
        name: spec.name.as_deref().unwrap_or("generated"),
    };
    let mut findings = Findings(id.problems());
    let security_group = spec.network_security_group_id.as_slice();
    findings.ids(security_group, "NetworkSecurityGroupId".into(), "networkSecurityGroups");
    findings.configurations(&spec.ip_configuration);
    findings.dns_servers(spec.dns_servers.as_deref().unwrap_or_default());
    spec.tags.iter().for_each(|tags| findings.tags(tags));

    let is_on = |setting: &Option<String>| setting.as_ref().is_some_and(|value| value != OFF);
    let (mode, sku) = (is_on(&spec.auxiliary_mode), is_on(&spec.auxiliary_sku));
    findings.relate(
        sku || !mode,
        "AuxiliarySku",
        "is required with AuxiliaryMode",
        ["AuxiliaryMode"],
    );
    findings.relate(
        mode || !sku,
        "AuxiliaryMode",
        "is required with AuxiliarySku",
        ["AuxiliarySku"],
    );
    findings.0
}

impl Findings {
    fn configurations(&mut self, all: &[IpConfiguration]) {
        let place = |index: usize, field: &str| Path::from(CONFIGURATIONS).join(index).join(field);
        let primaries = all.iter().filter(|one| one.is_primary()).count();
        let flags = (0..all.len()).map(|index| place(index, "Primary"));
        let rule = "must have Primary: true in exactly one item";
        self.relate(primaries == 1, CONFIGURATIONS, rule, flags);

        // An IPv6 configuration may be in no group while the others are in some.
        let groups = |one: &IpConfiguration| {
            let ids = one.application_security_group_ids.as_ref()?.iter();
            let ids: BTreeSet<_> = ids.map(|id| id.to_lowercase()).collect();
            Some(ids).filter(|ids| !(one.is_v6() && ids.is_empty()))
        };
        let subnet = |one: &IpConfiguration| Some(one.subnet_id.as_ref()?.to_lowercase());
        self.same_in_each(all.iter().map(subnet), |index| place(index, "SubnetId"));
        self.same_in_each(all.iter().map(groups), |index| place(index, SECURITY_GROUPS));

        let (mut names, mut addresses) = (HashSet::new(), HashSet::new());
        for (index, one) in all.iter().enumerate() {
            let at = |field: &str| place(index, field);
            self.require(is_name(&one.name), at("Name"), NAME_RULE);
            self.require(names.insert(one.name.to_lowercase()), at("Name"), "is used twice");
            if let Some(address) = &one.private_ip_address {
                self.require(addresses.insert(address), at("PrivateIpAddress"), "is used twice");
            }
            if one.is_primary() {
                self.require(one.subnet_id.is_some(), at("SubnetId"), "is required");
                let rule = "must be IPv4 in the primary IP configuration";
                self.relate(!one.is_v6(), at("PrivateIpAddressVersion"), rule, [at("Primary")]);
            }
            if let Some((rule, other)) = address_problem(one) {
                self.relate(false, at("PrivateIpAddress"), rule, other.map(at));
            }
            self.references(one, at);
        }
    }

    fn same_in_each<T: PartialEq>(
        &mut self,
        values: impl Iterator<Item = Option<T>>,
        place: impl Fn(usize) -> Path,
    ) {
        let mut given = values.enumerate().filter_map(|(index, value)| Some((index, value?)));
        let Some((first, common)) = given.next() else { return };
        for (index, value) in given {
            let rule = "must be the same in every IP configuration";
            self.relate(value == common, place(index), rule, [place(first)]);
        }
    }

    fn references(&mut self, one: &IpConfiguration, at: impl Fn(&str) -> Path) {
        let gateway = one.gateway_load_balancer_frontend_ip_configuration_id.as_slice();
        let list = |ids| Option::as_deref(ids).unwrap_or_default();
        let pools = list(&one.load_balancer_backend_address_pools_ids);
        let rules = list(&one.load_balancer_inbound_nat_rules_ids);
        let gateway_pools = list(&one.application_gateway_backend_address_pools_ids);
        let groups = list(&one.application_security_group_ids);
        for (ids, field, collection) in [
            (one.subnet_id.as_slice(), "SubnetId", "subnets"),
            (one.public_ip_address_id.as_slice(), "PublicIpAddressId", "publicIPAddresses"),
            (gateway, "GatewayLoadBalancerFrontendIpConfigurationId", "frontendIPConfigurations"),
            (pools, "LoadBalancerBackendAddressPoolsIds", "backendAddressPools"),
            (rules, "LoadBalancerInboundNatRulesIds", "inboundNatRules"),
            (gateway_pools, "ApplicationGatewayBackendAddressPoolsIds", "backendAddressPools"),
            (groups, SECURITY_GROUPS, "applicationSecurityGroups"),
        ] {
            self.ids(ids, at(field), collection);
        }
    }

    fn ids(&mut self, ids: &[String], path: Path, collection: &str) {
        let rule = format!("must be a whole resource id: /subscriptions/.../{collection}/NAME");
        self.require(ids.iter().all(|id| is_id_in(collection, id)), path, &rule);
    }

    fn dns_servers(&mut self, servers: &[String]) {
        for (index, server) in servers.iter().enumerate() {
            let path = Path::from("DnsServers").join(index);
            if server == AZURE_DNS {
                self.require(servers.len() == 1, path, "AzureProvidedDNS must be the only server");
            } else {
                let rule = "must be an IP address, or AzureProvidedDNS";
                self.require(server.parse::<IpAddr>().is_ok(), path, rule);
            }
        }
    }

    fn tags(&mut self, tags: &BTreeMap<String, String>) {
        let mut keys = HashSet::new();
        for (key, value) in tags {
            let is_forbidden =
                |letter: char| NOT_IN_TAG_KEYS.contains(&letter) || letter.is_control();
            for (holds, rule) in [
                (!key.eq_ignore_ascii_case(Mark::KEY), "is Longhaul's own tag"),
                (keys.insert(key.to_lowercase()), "is given twice: Azure ignores a key's case"),
                (!key.contains(is_forbidden), r"a key must not contain < > % & \ ? or /"),
                (key.chars().count() <= 512, "a key must be at most 512 characters"),
                (value.chars().count() <= 256, "must be at most 256 characters"),
            ] {
                self.require(holds, Path::from("Tags").join(key), rule);
            }
        }
    }

    fn require(&mut self, holds: bool, path: impl Into<Path>, rule: &str) {
        self.relate(holds, path, rule, None::<Path>);
    }

    /// For a rule that rests on other properties too.
    fn relate(
        &mut self,
        holds: bool,
        path: impl Into<Path>,
        rule: &str,
        others: impl IntoIterator<Item = impl Into<Path>>,
    ) {
        if !holds {
            self.0.push(Problem::new(path, rule).resting_on(others));
        }
    }
}

/// The rule that the address breaks, and the other field that the rule rests on.
fn address_problem(one: &IpConfiguration) -> Option<(&'static str, Option<&'static str>)> {
    let is_static = one.private_ip_address_allocation == Allocation::Static;
    let allocation = Some("PrivateIpAddressAllocation");
    match one.private_ip_address.as_deref().map(str::parse::<IpAddr>) {
        None => is_static.then_some(("is required with Static allocation", allocation)),
        Some(_) if !is_static => {
            Some(("needs Static allocation: with Dynamic, Azure picks it", allocation))
        }
        Some(Err(_)) => Some(("must be an IP address", None)),
        Some(Ok(address)) => (address.is_ipv6() != one.is_v6()).then_some((
            "must be of the family in PrivateIpAddressVersion, IPv4 by default",
            Some("PrivateIpAddressVersion"),
        )),
    }
}
