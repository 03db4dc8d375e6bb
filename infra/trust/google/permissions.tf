# Every function may read. Poll may do nothing else.
locals {
  compute_attachments = [
    "compute.addresses.use",
    "compute.addresses.useInternal",
    "compute.disks.get",
    "compute.disks.setLabels",
    "compute.disks.use",
    "compute.disks.useReadOnly",
    "compute.instances.setDeletionProtection",
    "compute.instances.setLabels",
    "compute.instances.setMetadata",
    "compute.instances.setServiceAccount",
    "compute.instances.setTags",
    "compute.networks.use",
    "compute.networks.useExternalIp",
    "compute.resourcePolicies.use",
    "compute.subnetworks.use",
    "compute.subnetworks.useExternalIp",
  ]

  permissions = {
    compute = {
      read = ["compute.images.get", "compute.instances.get", "compute.zoneOperations.get"]
      create = concat(local.compute_attachments, [
        "compute.disks.create",
        "compute.images.getFromFamily",
        "compute.images.useReadOnly",
        "compute.instances.create",
      ])
      update = concat(local.compute_attachments, [
        "compute.disks.resize",
        "compute.disks.update",
        "compute.instances.addAccessConfig",
        "compute.instances.addResourcePolicies",
        "compute.instances.attachDisk",
        "compute.instances.deleteAccessConfig",
        "compute.instances.detachDisk",
        "compute.instances.removeResourcePolicies",
        "compute.instances.reset",
        "compute.instances.resume",
        "compute.instances.setDiskAutoDelete",
        "compute.instances.setMachineResources",
        "compute.instances.setMachineType",
        "compute.instances.setMinCpuPlatform",
        "compute.instances.setScheduling",
        "compute.instances.start",
        "compute.instances.startWithEncryptionKey",
        "compute.instances.stop",
        "compute.instances.update",
        "compute.instances.updateAccessConfig",
        "compute.instances.updateDisplayDevice",
        "compute.instances.updateShieldedInstanceConfig",
      ])
      delete = ["compute.disks.delete", "compute.instances.delete"]
    }

    dataproc = {
      read   = ["dataproc.clusters.get", "dataproc.operations.get"]
      create = ["dataproc.autoscalingPolicies.use", "dataproc.clusters.create"]
      update = [
        "dataproc.autoscalingPolicies.use",
        "dataproc.clusters.start",
        "dataproc.clusters.stop",
        "dataproc.clusters.update",
      ]
      delete = ["dataproc.clusters.delete"]
    }

    gke_aws = {
      # Calls are billed to the cluster's project, which takes serviceusage.services.use.
      read   = ["gkemulticloud.awsClusters.get", "gkemulticloud.operations.get", "serviceusage.services.use"]
      create = ["gkemulticloud.awsClusters.create"]
      update = ["gkemulticloud.awsClusters.update"]
      delete = ["gkemulticloud.awsClusters.delete"]
    }
  }
}
