//! The interface as Resource Manager has it. Each block keeps the members that Longhaul does not
//! know, because a PUT resets whatever it omits.

use std::collections::BTreeMap;

use longhaul_engine::Mark;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::id::InterfaceId;
use super::spec::{Allocation, IpConfiguration, OFF, Spec, Version};
use super::spelling::{same_text, shared};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interface {
    pub(super) id: Option<String>,
    pub(super) etag: Option<String>,
    location: String,
    extended_location: Option<ExtendedLocation>,
    pub(super) tags: Option<BTreeMap<String, String>>,
    properties: Option<Properties>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct ExtendedLocation {
    name: String,
    r#type: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Properties {
    pub provisioning_state: Option<String>,
    pub resource_guid: Option<String>,
    pub mac_address: Option<String>,
    pub virtual_machine: Option<Reference>,
    pub dns_settings: Option<DnsSettings>,
    ip_configurations: Option<Vec<Configuration>>,
    network_security_group: Option<Reference>,
    enable_accelerated_networking: Option<bool>,
    #[serde(rename = "enableIPForwarding")]
    enable_ip_forwarding: Option<bool>,
    auxiliary_mode: Option<String>,
    auxiliary_sku: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct DnsSettings {
    pub applied_dns_servers: Option<Vec<String>>,
    pub internal_fqdn: Option<String>,
    pub internal_domain_name_suffix: Option<String>,
    dns_servers: Option<Vec<String>>,
    internal_dns_name_label: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Configuration {
    name: String,
    properties: Option<Addressing>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Addressing {
    subnet: Option<Reference>,
    primary: Option<bool>,
    #[serde(rename = "privateIPAllocationMethod")]
    allocation: Option<Allocation>,
    #[serde(rename = "privateIPAddress")]
    address: Option<String>,
    #[serde(rename = "privateIPAddressVersion")]
    version: Option<Version>,
    #[serde(rename = "publicIPAddress")]
    public_address: Option<Reference>,
    gateway_load_balancer: Option<Reference>,
    load_balancer_backend_address_pools: Option<Vec<Reference>>,
    load_balancer_inbound_nat_rules: Option<Vec<Reference>>,
    application_gateway_backend_address_pools: Option<Vec<Reference>>,
    application_security_groups: Option<Vec<Reference>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Reference {
    id: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Interface {
    pub(super) fn properties(&self) -> Properties {
        self.properties.clone().unwrap_or_default()
    }

    pub(super) fn mark(&self) -> Option<String> {
        let mut tags = self.tags.iter().flatten();
        tags.find(|(key, _)| same_text(key, Mark::KEY)).map(|(_, mark)| mark.clone())
    }

    /// Sets a tag, or with `None` removes it, however its key was spelt before.
    pub(super) fn set_tag(&mut self, key: &str, value: Option<&str>) {
        let tags = self.tags.get_or_insert_default();
        tags.retain(|other, _| !same_text(other, key));
        tags.extend(value.map(|value| (key.to_owned(), value.to_owned())));
    }

    /// The IP configurations, each with its address whoever chose it.
    pub(super) fn configurations(&self) -> Vec<IpConfiguration> {
        let all = self.properties().ip_configurations.unwrap_or_default();
        let is_sole = all.len() == 1;
        let mut all: Vec<_> = all.into_iter().map(|one| one.read(is_sole)).collect();
        // An IPv6 configuration can come without the subnet that it shares with the others.
        let subnet = all.iter().find_map(|one| one.subnet_id.clone());
        for one in &mut all {
            one.subnet_id = one.subnet_id.take().or_else(|| subnet.clone());
        }
        all
    }

    pub(super) fn read(&self) -> Spec {
        let id = self.id.as_deref().and_then(InterfaceId::parse);
        let properties = self.properties();
        let dns = properties.dns_settings.unwrap_or_default();
        let mut tags = self.tags.clone().unwrap_or_default();
        tags.retain(|key, _| !same_text(key, Mark::KEY));
        let mut ip_configuration = self.configurations();
        for one in &mut ip_configuration {
            one.private_ip_address
                .take_if(|_| one.private_ip_address_allocation != Allocation::Static);
        }
        Spec {
            name: id.as_ref().map(|id| id.name.to_owned()),
            subscription_id: id.as_ref().map(|id| id.subscription.to_owned()),
            resource_group_name: id.map(|id| id.group.to_owned()).unwrap_or_default(),
            location: self.location.clone(),
            edge_zone: self.extended_location.as_ref().map(|zone| zone.name.clone()),
            ip_configuration,
            network_security_group_id: Reference::id(properties.network_security_group),
            dns_servers: dns.dns_servers,
            internal_dns_name_label: dns.internal_dns_name_label.filter(|label| !label.is_empty()),
            accelerated_networking_enabled: properties.enable_accelerated_networking,
            ip_forwarding_enabled: properties.enable_ip_forwarding,
            auxiliary_mode: properties.auxiliary_mode.filter(|mode| !same_text(mode, OFF)),
            auxiliary_sku: properties.auxiliary_sku.filter(|sku| !same_text(sku, OFF)),
            tags: Some(tags),
        }
    }

    /// An interface that has yet to be made, without its mark.
    pub(super) fn new(spec: &Spec) -> Self {
        let zone = |name| ExtendedLocation { name, r#type: "EdgeZone".to_owned() };
        let placed = Self {
            location: spec.location.clone(),
            extended_location: spec.edge_zone.clone().map(zone),
            tags: spec.tags.clone(),
            ..Self::default()
        };
        placed.rewritten(spec)
    }

    /// With every field that a PUT can change, tags apart, as in `spec`.
    pub(super) fn rewritten(&self, spec: &Spec) -> Self {
        let old = self.properties();
        let subnet = self.configurations().into_iter().find_map(|one| one.subnet_id);
        let mut all = spec.ip_configuration.iter();
        let groups = all.find_map(|one| one.application_security_group_ids.as_ref());
        let configuration = |wanted: &IpConfiguration| {
            let mut existing = old.ip_configurations.iter().flatten();
            match existing.find(|one| wanted.is_named(&one.name)) {
                Some(namesake) => namesake.clone().rewritten(wanted, &subnet),
                None => Configuration::new(wanted, groups),
            }
        };
        let properties = Properties {
            ip_configurations: Some(spec.ip_configuration.iter().map(configuration).collect()),
            dns_settings: Some(DnsSettings {
                dns_servers: Some(spec.dns_servers.clone().unwrap_or_default()),
                internal_dns_name_label: spec.internal_dns_name_label.clone(),
                ..old.dns_settings.unwrap_or_default()
            }),
            network_security_group: Reference::to(
                &spec.network_security_group_id,
                old.network_security_group,
            ),
            enable_accelerated_networking: spec.accelerated_networking_enabled,
            enable_ip_forwarding: spec.ip_forwarding_enabled,
            auxiliary_mode: spec.auxiliary_mode.clone(),
            auxiliary_sku: spec.auxiliary_sku.clone(),
            ..old
        };
        Self { properties: Some(properties), ..self.clone() }
    }
}

impl Configuration {
    /// Azure refuses a configuration that is not in the same groups as its siblings.
    fn new(wanted: &IpConfiguration, siblings_groups: Option<&Vec<String>>) -> Self {
        let named = Self { name: wanted.name.clone(), ..Self::default() };
        let groups = wanted.application_security_group_ids.as_ref().or(siblings_groups).cloned();
        let wanted = IpConfiguration { application_security_group_ids: groups, ..wanted.clone() };
        named.rewritten(&wanted, &None)
    }

    fn read(self, is_sole: bool) -> IpConfiguration {
        let addressing = self.properties.unwrap_or_default();
        let ids = |all: Option<Vec<Reference>>| {
            Some(all.into_iter().flatten().filter_map(|one| one.id).collect())
        };
        IpConfiguration {
            name: self.name,
            subnet_id: Reference::id(addressing.subnet),
            primary: Some(is_sole || addressing.primary == Some(true)),
            private_ip_address_allocation: addressing.allocation.unwrap_or_default(),
            private_ip_address: addressing.address,
            private_ip_address_version: Some(addressing.version.unwrap_or_default()),
            public_ip_address_id: Reference::id(addressing.public_address),
            gateway_load_balancer_frontend_ip_configuration_id: Reference::id(
                addressing.gateway_load_balancer,
            ),
            load_balancer_backend_address_pools_ids: ids(
                addressing.load_balancer_backend_address_pools
            ),
            load_balancer_inbound_nat_rules_ids: ids(addressing.load_balancer_inbound_nat_rules),
            application_gateway_backend_address_pools_ids: ids(
                addressing.application_gateway_backend_address_pools
            ),
            application_security_group_ids: ids(addressing.application_security_groups),
        }
    }

    /// `old_subnet` is the one that the interface has been in.
    fn rewritten(self, wanted: &IpConfiguration, old_subnet: &Option<String>) -> Self {
        let old = self.properties.unwrap_or_default();
        let references = |ids: &Option<Vec<String>>| {
            let ids = ids.as_ref().filter(|ids| !ids.is_empty())?;
            Some(ids.iter().map(|id| Reference::new(id)).collect())
        };
        let stays = shared(old_subnet, &wanted.subnet_id)
            && Some(old.version.unwrap_or_default()) == wanted.private_ip_address_version;
        // An address that Azure chose is sent back for as long as it can still apply.
        let address = if wanted.private_ip_address_allocation == Allocation::Static {
            wanted.private_ip_address.clone()
        } else {
            old.address.filter(|_| stays)
        };
        let addressing = Addressing {
            subnet: if stays { old.subnet } else { Reference::to(&wanted.subnet_id, old.subnet) },
            primary: wanted.primary,
            allocation: Some(wanted.private_ip_address_allocation.clone()),
            address,
            version: wanted.private_ip_address_version.clone(),
            public_address: Reference::to(&wanted.public_ip_address_id, old.public_address),
            gateway_load_balancer: Reference::to(
                &wanted.gateway_load_balancer_frontend_ip_configuration_id,
                old.gateway_load_balancer,
            ),
            load_balancer_backend_address_pools: references(
                &wanted.load_balancer_backend_address_pools_ids,
            ),
            load_balancer_inbound_nat_rules: references(
                &wanted.load_balancer_inbound_nat_rules_ids,
            ),
            application_gateway_backend_address_pools: references(
                &wanted.application_gateway_backend_address_pools_ids,
            ),
            application_security_groups: references(&wanted.application_security_group_ids),
            rest: old.rest,
        };
        Self { properties: Some(addressing), ..self }
    }
}

impl Reference {
    pub fn id(reference: Option<Self>) -> Option<String> {
        reference?.id
    }

    fn new(id: &str) -> Self {
        Self { id: Some(id.to_owned()), rest: Map::new() }
    }

    /// Keeps `old` if it is the same, since it can hold settings such as a delete option.
    fn to(id: &Option<String>, old: Option<Self>) -> Option<Self> {
        old.filter(|old| shared(&old.id, id)).or_else(|| id.as_deref().map(Self::new))
    }
}
