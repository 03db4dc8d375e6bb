//! Which parts of Azure's reply an import keeps.

use longhaul_engine::Inventory;
use longhaul_protocol::without_nulls;

use super::wire::Interface;

const IMPORTED: &[&str] = &[
    "name",
    "location",
    "extendedLocation",
    "tags",
    "properties.auxiliaryMode",
    "properties.auxiliarySku",
    "properties.dnsSettings.dnsServers",
    "properties.dnsSettings.internalDnsNameLabel",
    "properties.enableAcceleratedNetworking",
    "properties.enableIPForwarding",
    "properties.networkSecurityGroup.id",
    "properties.ipConfigurations.*.name",
    "properties.ipConfigurations.*.properties.applicationGatewayBackendAddressPools.*.id",
    "properties.ipConfigurations.*.properties.applicationSecurityGroups.*.id",
    "properties.ipConfigurations.*.properties.gatewayLoadBalancer.id",
    "properties.ipConfigurations.*.properties.loadBalancerBackendAddressPools.*.id",
    "properties.ipConfigurations.*.properties.loadBalancerInboundNatRules.*.id",
    "properties.ipConfigurations.*.properties.primary",
    "properties.ipConfigurations.*.properties.privateIPAddress",
    "properties.ipConfigurations.*.properties.privateIPAddressVersion",
    "properties.ipConfigurations.*.properties.privateIPAllocationMethod",
    "properties.ipConfigurations.*.properties.publicIPAddress.id",
    "properties.ipConfigurations.*.properties.subnet.id",
];
const OUTPUT_ONLY: &[&str] = &[
    "id",
    "etag",
    "kind",
    "type",
    "properties.allowPort25Out",
    "properties.defaultOutboundConnectivityEnabled",
    "properties.dnsSettings.appliedDnsServers",
    "properties.dnsSettings.internalDomainNameSuffix",
    "properties.dnsSettings.internalFqdn",
    "properties.macAddress",
    "properties.primary",
    "properties.provisioningState",
    "properties.resourceGuid",
    "properties.virtualMachine",
    "properties.virtualNetworkTapProvisioningState",
    "properties.vnetEncryptionSupported",
    "properties.ipConfigurations.*.etag",
    "properties.ipConfigurations.*.id",
    "properties.ipConfigurations.*.type",
    "properties.ipConfigurations.*.properties.isInUseWithService",
    "properties.ipConfigurations.*.properties.provisioningState",
];
/// Where an interface names the resource that made it, and what that is.
const MANAGERS: [(&str, &str); 4] = [
    ("/properties/privateEndpoint/id", "private endpoint"),
    ("/properties/privateLinkService/id", "private link service"),
    ("/properties/hostedWorkloads/0", "workload"),
    ("/managedBy", "resource"),
];

pub(super) fn inventory(interface: &Interface) -> Inventory {
    let reply = without_nulls(interface);
    let managed_by = MANAGERS.iter().find_map(|(pointer, what)| {
        let id = reply.pointer(pointer)?.as_str().filter(|id| !id.is_empty())?;
        Some(format!("the {what} {id}"))
    });
    Inventory {
        reply,
        imported: IMPORTED,
        output_only: OUTPUT_ONLY,
        defaults: &[("properties.nicType", "Standard")],
        managed_by,
    }
}
