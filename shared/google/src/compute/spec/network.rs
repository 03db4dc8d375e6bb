use schemars::JsonSchema;
use serde::Deserialize;

use super::{NetworkTier, NicType, OUTPUT, StackType, UNSUPPORTED};
use crate::names::{PROJECT, PROJECT_RULE};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = {
    "IgmpQuery": UNSUPPORTED, "InternalIpv6PrefixLength": UNSUPPORTED,
    "Ipv6Address": UNSUPPORTED, "NetworkAttachment": UNSUPPORTED, "Vlan": UNSUPPORTED,
    "Name": OUTPUT, "Ipv6AccessType": OUTPUT, "ParentNicName": OUTPUT,
}))]
pub struct NetworkInterface {
    /// The VPC network, by name or link. Give this, Subnetwork or both.
    pub network: Option<String>,
    /// The subnetwork, by its name in the zone's region or by link.
    pub subnetwork: Option<String>,
    /// The project of a Subnetwork that is given by name, for a Shared VPC.
    #[schemars(pattern(PROJECT), extend("x-rule" = PROJECT_RULE))]
    pub subnetwork_project: Option<String>,
    /// The internal IPv4 address. One is chosen if it is left out.
    #[schemars(extend("x-aliases" = ["Address"]))]
    pub network_ip: Option<String>,
    /// Gives the interface an external address. An empty block asks for an ephemeral one.
    pub access_config: Option<AccessConfig>,
    /// Its external IPv6 range, on a subnetwork that has such ranges.
    pub ipv6_access_config: Option<Ipv6AccessConfig>,
    /// Further ranges that are routed to the interface.
    #[serde(default)]
    pub alias_ip_range: Vec<AliasIpRange>,
    /// The virtual network card, such as `GVNIC` or `VIRTIO_NET`.
    pub nic_type: Option<NicType>,
    /// The IP versions that it speaks.
    pub stack_type: Option<StackType>,
    /// The number of receive and of transmit queues.
    #[schemars(range(min = 1))]
    pub queue_count: Option<i32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = { "AssignedNatIp": OUTPUT }))]
pub struct AccessConfig {
    /// A static external address that you have reserved.
    pub nat_ip: Option<String>,
    /// The network service tier of the address.
    pub network_tier: Option<NetworkTier>,
    /// The name for the address's reverse DNS record.
    pub public_ptr_domain_name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct Ipv6AccessConfig {
    /// The first address of a static range that you have reserved.
    #[schemars(extend("x-placeholder" = "2001:db8:NUMBER::"))]
    pub external_ipv6: Option<String>,
    /// The length of that range's prefix, which is 96.
    #[schemars(range(min = 1, max = 128))]
    pub external_ipv6_prefix_length: Option<i32>,
    /// A name for this configuration.
    pub name: Option<String>,
    /// The network service tier of the range.
    pub network_tier: Option<NetworkTier>,
    /// The name for the range's reverse DNS record.
    pub public_ptr_domain_name: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub struct AliasIpRange {
    /// A range, an address, or only a length such as `/24`.
    #[schemars(extend("x-placeholder" = "10.NUMBER.0.0/24"))]
    pub ip_cidr_range: String,
    /// The subnetwork's secondary range to take it from.
    pub subnetwork_range_name: Option<String>,
}
