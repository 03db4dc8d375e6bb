# Lets one Longhaul deployment's functions into a Google Cloud project, with no stored key.
# Each function's AWS role gets only the permissions of its own verb. See docs/google.md.

terraform {
  required_providers {
    google = {
      source  = "registry.terraform.io/hashicorp/google"
      version = ">= 6.0"
    }
  }
}

locals {
  apis = {
    compute  = ["compute"]
    dataproc = ["dataproc"]
    gke_aws = [
      "anthos",
      "connectgateway",
      "gkeconnect",
      "gkehub",
      "gkemulticloud",
      "kubernetesmetadata",
      "logging",
      "monitoring",
      "opsconfigmonitoring",
    ]
  }

  federation_apis = ["cloudresourcemanager", "iam", "iamcredentials", "sts"]

  aws_roles = { for verb in ["create", "update", "delete", "poll"] : verb => "${var.stack_name}-${var.aws_region}-${verb}" }

  # Acting as a service account is granted account by account, never on the whole project.
  act_as = {
    for pair in setproduct(var.vm_service_accounts, ["create", "update"]) :
    join("/", pair) => { account = pair[0], verb = pair[1] }
  }

  principals = {
    for verb, role in local.aws_roles :
    verb => "principal://iam.googleapis.com/${google_iam_workload_identity_pool.longhaul.name}/subject/${role}"
  }

  # Null unless the functions act as a service account, which then holds all their roles.
  account = one(google_service_account.functions[*].email)
  members = { for verb, principal in local.principals : verb => local.account == null ? principal : "serviceAccount:${local.account}" }
}

resource "google_project_service" "api" {
  for_each = toset(formatlist("%s.googleapis.com", flatten([local.federation_apis, [for kind in var.kinds : local.apis[kind]]])))

  project            = var.project
  service            = each.key
  disable_on_destroy = false
}

resource "google_iam_workload_identity_pool" "longhaul" {
  project                   = var.project
  workload_identity_pool_id = var.pool_id
  description               = "Longhaul's functions in AWS account ${var.aws_account_id}"

  depends_on = [google_project_service.api]
}

resource "google_iam_workload_identity_pool_provider" "aws" {
  project                            = var.project
  workload_identity_pool_id          = google_iam_workload_identity_pool.longhaul.workload_identity_pool_id
  workload_identity_pool_provider_id = "aws-lambda"

  # A subject has at most 127 bytes, which a whole assumed-role ARN can exceed.
  attribute_mapping = {
    "google.subject" = "assertion.arn.extract('assumed-role/{role}/')"
  }
  attribute_condition = join(" || ", [
    for role in values(local.aws_roles) : "assertion.arn.contains(':${var.aws_account_id}:assumed-role/${role}/')"
  ])

  aws {
    account_id = var.aws_account_id
  }
}

resource "google_service_account" "functions" {
  count = var.service_account_id == null ? 0 : 1

  project     = var.project
  account_id  = var.service_account_id
  description = "Longhaul's functions in AWS account ${var.aws_account_id}"

  depends_on = [google_project_service.api]
}

resource "google_service_account_iam_member" "impersonate" {
  for_each = var.service_account_id == null ? {} : local.aws_roles

  service_account_id = google_service_account.functions[0].name
  role               = "roles/iam.workloadIdentityUser"
  member             = local.principals[each.key]
}

resource "google_project_iam_custom_role" "function" {
  for_each = local.aws_roles

  project = var.project
  role_id = replace("${var.pool_id}_${each.key}", "-", "_")
  title   = "Longhaul ${each.key}"
  permissions = flatten([
    for kind in var.kinds : concat(local.permissions[kind].read, lookup(local.permissions[kind], each.key, []))
  ])

  depends_on = [google_project_service.api]
}

resource "google_project_iam_member" "function" {
  for_each = local.aws_roles

  project = var.project
  role    = google_project_iam_custom_role.function[each.key].name
  member  = local.members[each.key]
}

resource "google_service_account_iam_member" "act_as" {
  for_each = local.act_as

  service_account_id = "projects/-/serviceAccounts/${each.value.account}"
  role               = "roles/iam.serviceAccountUser"
  member             = local.members[each.value.verb]
}

output "parameter_overrides" {
  description = "For `sam deploy --parameter-overrides`."
  value = join(" ", concat(
    ["GoogleProject=${var.project}", "GoogleWorkloadIdentityProvider=${google_iam_workload_identity_pool_provider.aws.name}"],
    formatlist("GoogleServiceAccount=%s", google_service_account.functions[*].email),
  ))
}

output "members" {
  description = "Who each function is to Google, for granting roles in other projects."
  value       = local.members
}
