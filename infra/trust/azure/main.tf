# Lets a Longhaul deployment manage network interfaces in Azure, with no stored key.
# Apply it with Terraform or OpenTofu, and pass its output to the deployment. See docs/azure.md.

terraform {
  required_providers {
    azurerm = {
      source  = "registry.terraform.io/hashicorp/azurerm"
      version = "~> 4.74"
    }
  }
}

provider "azurerm" {
  subscription_id = var.subscription_id

  features {}
}

locals {
  prefix       = "${var.stack_name}-${var.aws_region}"
  subscription = "/subscriptions/${var.subscription_id}"

  # Azure has one action for creating and updating, so those two functions share an identity.
  identity_of = { create = "write", update = "write", delete = "delete", poll = "read" }

  actions = {
    read   = ["networkInterfaces/read"]
    delete = ["networkInterfaces/read", "networkInterfaces/delete"]
    # A PUT needs `join` on all that the interface refers to, also what others attached to it.
    write = [
      "networkInterfaces/read",
      "networkInterfaces/write",
      "virtualNetworks/subnets/join/action",
      "networkSecurityGroups/join/action",
      "publicIPAddresses/join/action",
      "loadBalancers/backendAddressPools/join/action",
      "loadBalancers/inboundNatRules/join/action",
      "loadBalancers/frontendIPConfigurations/join/action",
      "applicationSecurityGroups/joinIpConfiguration/action",
      "applicationGateways/backendAddressPools/join/action",
      "virtualNetworkTaps/join/action",
    ]
  }

  grants = {
    for pair in setproduct(keys(local.actions), var.resource_groups) :
    join("/", pair) => { identity = pair[0], group = pair[1] }
  }
}

resource "azurerm_user_assigned_identity" "longhaul" {
  for_each            = local.actions
  name                = "${local.prefix}-${each.key}"
  resource_group_name = var.identity_resource_group
  location            = var.location
}

resource "azurerm_federated_identity_credential" "function" {
  for_each                  = local.identity_of
  name                      = each.key
  user_assigned_identity_id = azurerm_user_assigned_identity.longhaul[each.value].id
  issuer                    = var.aws_issuer_url
  subject                   = "arn:aws:iam::${var.aws_account_id}:role/${local.prefix}-${each.key}"
  audience                  = ["api://AzureADTokenExchange"]
}

resource "azurerm_role_definition" "interfaces" {
  for_each = local.actions
  name     = "${local.prefix}-${each.key} in ${var.subscription_id}"
  scope    = local.subscription

  permissions {
    actions = formatlist("Microsoft.Network/%s", each.value)
  }
}

resource "azurerm_role_assignment" "interfaces" {
  for_each           = local.grants
  scope              = "${local.subscription}/resourceGroups/${each.value.group}"
  role_definition_id = azurerm_role_definition.interfaces[each.value.identity].role_definition_resource_id
  principal_id       = azurerm_user_assigned_identity.longhaul[each.value.identity].principal_id
  principal_type     = "ServicePrincipal"
}

# An operation's status, which holds the reason for a failure, lies outside every resource group.
resource "azurerm_role_definition" "operations" {
  name  = "${local.prefix}-operations in ${var.subscription_id}"
  scope = local.subscription

  permissions {
    actions = [
      "Microsoft.Network/locations/operations/read",
      "Microsoft.Network/locations/operationResults/read",
    ]
  }
}

resource "azurerm_role_assignment" "operations" {
  for_each           = local.actions
  scope              = local.subscription
  role_definition_id = azurerm_role_definition.operations.role_definition_resource_id
  principal_id       = azurerm_user_assigned_identity.longhaul[each.key].principal_id
  principal_type     = "ServicePrincipal"
}

output "parameter_overrides" {
  description = "For `sam deploy --parameter-overrides`."
  value = join(" ", [
    "AzureSubscriptionId=${var.subscription_id}",
    "AzureTenantId=${azurerm_user_assigned_identity.longhaul["write"].tenant_id}",
    "AzureClientId=${azurerm_user_assigned_identity.longhaul["write"].client_id}",
    "AzureDeleteClientId=${azurerm_user_assigned_identity.longhaul["delete"].client_id}",
    "AzurePollClientId=${azurerm_user_assigned_identity.longhaul["read"].client_id}",
  ])
}
