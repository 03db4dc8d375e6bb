use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A network interface in an Azure virtual network.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "Timeouts": "is not used: CloudFormation's ServiceTimeout sets the deadline",
}))]
pub struct Spec {
    /// The interface's name within its resource group. Generated if unset.
    pub name: Option<String>,
    /// The subscription's id. Defaults to the deployment's `AzureSubscriptionId`.
    #[schemars(extend("x-not-empty" = true))]
    pub subscription_id: Option<String>,
    /// The existing resource group that holds the interface.
    pub resource_group_name: String,
    /// The region of the virtual network, as `westeurope` or `West Europe`.
    pub location: String,
    /// The edge zone within the region, if any.
    pub edge_zone: Option<String>,
    /// The interface's addresses, told apart by name. Their order does not matter.
    #[schemars(length(min = 1, max = 256), extend("x-aliases" = ["IpConfigurations"]))]
    pub ip_configuration: Vec<IpConfiguration>,
    /// The resource id of the security group that filters the interface's traffic.
    #[schemars(extend("x-placeholder" = placeholder_id("networkSecurityGroups/NAME")))]
    pub network_security_group_id: Option<String>,
    /// Name servers in order of preference, or `AzureProvidedDNS` alone. Unset uses the network's.
    #[schemars(length(max = 20))]
    pub dns_servers: Option<Vec<String>>,
    /// The name by which machines in the same virtual network find this interface.
    pub internal_dns_name_label: Option<String>,
    /// Whether traffic bypasses the host's virtual switch. The machine's size must support it.
    #[schemars(extend("x-aliases" = ["EnableAcceleratedNetworking"]))]
    pub accelerated_networking_enabled: Option<bool>,
    /// Whether the interface may send and receive traffic for addresses that are not its own.
    #[schemars(extend("x-aliases" = ["EnableIpForwarding"]))]
    pub ip_forwarding_enabled: Option<bool>,
    /// The high-performance mode for network appliances. Needs `AuxiliarySku`.
    #[schemars(extend("enum" = ["AcceleratedConnections", "Floating", "MaxConnections", "None"]))]
    pub auxiliary_mode: Option<String>,
    /// The capacity of the high-performance mode. Needs `AuxiliaryMode`.
    #[schemars(extend("enum" = ["A1", "A2", "A4", "A8", "None"]))]
    pub auxiliary_sku: Option<String>,
    /// Tags. Azure allows 50, and Longhaul's mark is one of them.
    #[schemars(extend("maxProperties" = 49))]
    pub tags: Option<BTreeMap<String, String>>,
}

/// One private address, and what is attached to it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct IpConfiguration {
    /// Its name within the interface. The primary configuration cannot be renamed.
    pub name: String,
    /// The resource id of the subnet, which all of an interface's configurations share, so one may give it for all.
    #[schemars(extend("x-placeholder" = placeholder_id("virtualNetworks/network/subnets/NAME")))]
    pub subnet_id: Option<String>,
    /// Whether this is the primary configuration. Exactly one is; a sole one need not say so.
    pub primary: Option<bool>,
    /// `Static` for the address given, or `Dynamic` for one that Azure picks.
    pub private_ip_address_allocation: Allocation,
    /// The address, for `Static` allocation only.
    pub private_ip_address: Option<String>,
    /// The address family. Defaults to `IPv4`, which the primary configuration must have.
    pub private_ip_address_version: Option<Version>,
    /// The resource id of a public address to attach.
    #[schemars(extend("x-placeholder" = placeholder_id("publicIPAddresses/NAME")))]
    pub public_ip_address_id: Option<String>,
    /// The resource id of the gateway load balancer frontend that traffic passes through.
    #[schemars(extend("x-placeholder" = placeholder_id("loadBalancers/gateway/frontendIPConfigurations/NAME")))]
    pub gateway_load_balancer_frontend_ip_configuration_id: Option<String>,
    /// The resource ids of all the load balancer backend pools to be in.
    #[schemars(extend("x-aliases" = ["LoadBalancerBackendAddressPoolIds"]))]
    #[schemars(extend("x-placeholder" = placeholder_id("loadBalancers/balancer/backendAddressPools/NAME")))]
    pub load_balancer_backend_address_pools_ids: Option<Vec<String>>,
    /// The resource ids of all the inbound NAT rules that lead here.
    #[schemars(extend("x-aliases" = ["LoadBalancerInboundNatRuleIds"]))]
    #[schemars(extend("x-placeholder" = placeholder_id("loadBalancers/balancer/inboundNatRules/NAME")))]
    pub load_balancer_inbound_nat_rules_ids: Option<Vec<String>>,
    /// The resource ids of all the application gateway backend pools to be in.
    #[schemars(extend("x-aliases" = ["ApplicationGatewayBackendAddressPoolIds"]))]
    #[schemars(extend("x-placeholder" = placeholder_id("applicationGateways/gateway/backendAddressPools/NAME")))]
    pub application_gateway_backend_address_pools_ids: Option<Vec<String>>,
    /// The resource ids of all the application security groups to be in. An interface's configurations share them, so one may give them for all.
    #[schemars(extend("x-placeholder" = placeholder_id("applicationSecurityGroups/NAME")))]
    pub application_security_group_ids: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Allocation {
    #[default]
    #[serde(alias = "dynamic")]
    Dynamic,
    #[serde(alias = "static")]
    Static,
    /// Only ever read from Azure, and written back as it was.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Version {
    #[default]
    IPv4,
    IPv6,
    /// Only ever read from Azure, and written back as it was.
    #[serde(untagged)]
    #[schemars(skip)]
    Other(String),
}

pub(super) const ANY_SUBSCRIPTION: &str = "00000000-0000-0000-0000-000000000000";
pub(super) const CONFIGURATIONS: &str = "IpConfiguration";
pub(super) const SECURITY_GROUPS: &str = "ApplicationSecurityGroupIds";
/// How Azure spells an auxiliary mode or SKU that is off.
pub(super) const OFF: &str = "None";
pub(super) const AZURE_DNS: &str = "AzureProvidedDNS";

impl IpConfiguration {
    pub(super) fn is_primary(&self) -> bool {
        self.primary == Some(true)
    }

    pub(super) fn is_v6(&self) -> bool {
        self.private_ip_address_version == Some(Version::IPv6)
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

fn placeholder_id(resource: &str) -> String {
    format!(
        "/subscriptions/{ANY_SUBSCRIPTION}/resourceGroups/network/providers/Microsoft.Network/{resource}"
    )
}
