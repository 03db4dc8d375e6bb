variable "project" {
  description = "The Google Cloud project whose resources Longhaul manages."
  type        = string
}

variable "aws_account_id" {
  description = "The AWS account that Longhaul is deployed in."
  type        = string

  validation {
    condition     = can(regex("^[0-9]{12}$", var.aws_account_id))
    error_message = "An AWS account id has 12 digits."
  }
}

variable "aws_region" {
  description = "The AWS region that Longhaul is deployed in."
  type        = string
}

variable "stack_name" {
  description = "The name of Longhaul's own stack."
  type        = string
  default     = "longhaul"
}

variable "pool_id" {
  description = "Names the identity pool and the roles. Each deployment needs its own."
  type        = string
  default     = "longhaul"
}

variable "kinds" {
  description = "What Longhaul may manage: any of compute, dataproc and gke_aws."
  type        = set(string)
  default     = ["compute", "dataproc"]

  validation {
    condition     = length(var.kinds) > 0 && length(setsubtract(var.kinds, ["compute", "dataproc", "gke_aws"])) == 0
    error_message = "Choose at least one of compute, dataproc and gke_aws."
  }
}

variable "service_account_id" {
  description = "Creates a service account of this name for all the functions to act as. Dataproc on GKE and IdentityConfig need one."
  type        = string
  default     = null
}

variable "vm_service_accounts" {
  description = "The email addresses of the service accounts that clusters and instances may run as."
  type        = set(string)
  default     = []
}
