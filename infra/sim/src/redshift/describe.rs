//! A cluster as the API shows it.

use serde_json::{Value, json};

use super::cluster::{ACCOUNT, Cluster, REGION, merge};
use super::{respelling, sizes};
use crate::json::{entries, items};

const SHOWN_AS_STORED: [&str; 16] = [
    "AllowVersionUpgrade",
    "AutomatedSnapshotRetentionPeriod",
    "AvailabilityZone",
    "ClusterRevisionNumber",
    "ClusterSnapshotCopyStatus",
    "ClusterSubnetGroupName",
    "ClusterVersion",
    "DBName",
    "DefaultIamRoleArn",
    "Encrypted",
    "EnhancedVpcRouting",
    "MaintenanceTrackName",
    "ManualSnapshotRetentionPeriod",
    "MasterUsername",
    "NodeType",
    "NumberOfNodes",
];

impl Cluster {
    pub fn description(&self) -> Value {
        let mut shown: Value =
            SHOWN_AS_STORED.iter().map(|name| (*name, self.facts[name].clone())).collect();
        for part in [self.lifecycle(), self.network(), self.security(), self.upkeep()] {
            merge(&mut shown, &part);
        }
        respelling::cluster(&mut shown);
        shown
    }

    pub fn tag_list(&self) -> Value {
        let tags =
            entries(&self.facts["Tags"]).map(|(key, value)| json!({ "Key": key, "Value": value }));
        json!({ "Tag": tags.collect::<Value>() })
    }

    fn lifecycle(&self) -> Value {
        let creating = self.status() == "creating";
        let restore = if creating { "restoring" } else { "completed" };
        let elastic: Value = sizes::elastic_counts(&self.facts, self.text("NodeType")).into();
        json!({
            "ClusterIdentifier": self.id,
            "ClusterNamespaceArn": self.namespace_arn(),
            "ClusterStatus": self.status(),
            "ClusterAvailabilityStatus": self.availability(),
            "ClusterCreateTime": (!creating).then_some(self.created_at),
            "ClusterNodes": { "member": self.nodes() },
            "RestoreStatus": self.facts["RestoredFrom"].is_string().then(|| json!({ "Status": restore })),
            "ElasticResizeNumberOfNodeOptions":
                (self.status() == "available" && elastic != json!([])).then(|| elastic.to_string()),
            "PendingModifiedValues": self.pending_values(),
            "Tags": self.tag_list(),
        })
    }

    fn availability(&self) -> &'static str {
        match self.status() {
            "available" if self.pending("LatestSnapshot").is_null() => "Available",
            "paused" => "Paused",
            "rebooting" => "Unavailable",
            "storage-full" => "Available",
            _ if self.work.is_some() => "Modifying",
            _ => "Failed",
        }
    }

    // A paused cluster has no nodes, whatever its size.
    fn nodes(&self) -> Value {
        let roles = match self.facts["NumberOfNodes"].as_i64().unwrap_or(1) {
            _ if matches!(self.status(), "paused" | "creating") => Vec::new(),
            1 => vec!["SHARED".to_owned()],
            count => {
                (0..count).map(|node| format!("COMPUTE-{node}")).chain(["LEADER".into()]).collect()
            }
        };
        let node = |(role, host)| json!({ "NodeRole": role, "PrivateIPAddress": format!("10.0.0.{host}") });
        roles.into_iter().zip(10..).map(node).collect()
    }

    fn pending_values(&self) -> Value {
        let encryption =
            self.pending("Encrypted").as_bool().map(|on| if on { "KMS" } else { "NONE" });
        json!({
            "MasterUserPassword": self.pending("ManageMasterPassword").is_boolean().then_some("****"),
            "NodeType": self.pending("NodeType"),
            "NumberOfNodes": self.pending("NumberOfNodes"),
            "PubliclyAccessible": self.pending("PubliclyAccessible"),
            "EnhancedVpcRouting": self.pending("EnhancedVpcRouting"),
            "EncryptionType": encryption,
            "MaintenanceTrackName": self.facts["PendingMaintenanceTrackName"],
        })
    }

    fn network(&self) -> Value {
        let address = format!("{}.c0simulated0.{REGION}.redshift.amazonaws.com", self.id);
        let reachable = !matches!(self.status(), "creating" | "incompatible-network");
        let relocation = match self.pending("AvailabilityZoneRelocation").as_bool() {
            Some(true) => "pending_enabling",
            Some(false) => "pending_disabling",
            None if self.facts["AvailabilityZoneRelocation"] == true => "enabled",
            None => "disabled",
        };
        let vpc_groups =
            self.members("VpcSecurityGroupIds", ["VpcSecurityGroupId", "Status"], "active");
        let classic_groups =
            self.members("ClusterSecurityGroups", ["ClusterSecurityGroupName", "Status"], "active");
        json!({
            "Endpoint": reachable.then(|| json!({ "Address": address, "Port": self.facts["Port"] })),
            "VpcId": "vpc-0simulated",
            "VpcSecurityGroups": { "VpcSecurityGroup": vpc_groups },
            "ClusterSecurityGroups": { "ClusterSecurityGroup": classic_groups },
            "PubliclyAccessible": self.facts["PubliclyAccessible"],
            "ElasticIpStatus": self.facts["ElasticIp"].as_str().map(|address| json!({ "ElasticIp": address })),
            "AvailabilityZoneRelocationStatus": relocation,
            "MultiAZ": if self.facts["MultiAZ"] == true { "Enabled" } else { "Disabled" },
        })
    }

    fn security(&self) -> Value {
        let secret = self.secret_arn();
        let key = self.key_arn("KmsKeyId").unwrap_or_else(|| "AWS_OWNED_KMS_KEY".to_owned());
        let roles = self.members("IamRoles", ["IamRoleArn", "ApplyStatus"], "in-sync");
        json!({
            "ClusterPublicKey": format!("ssh-rsa AAAAB3NzaC1yc2E{} Amazon-Redshift\n", &self.serial[..8]),
            "KmsKeyId": (self.facts["Encrypted"] == true).then_some(key),
            "MasterPasswordSecretArn": secret,
            "MasterPasswordSecretKmsKeyId": self.key_arn("MasterPasswordSecretKmsKeyId").filter(|_| secret.is_some()),
            "IamRoles": { "ClusterIamRole": roles },
            "HsmStatus": self.facts["HsmConfigurationIdentifier"].as_str().map(|configuration| json!({
                "HsmConfigurationIdentifier": configuration,
                "HsmClientCertificateIdentifier": self.facts["HsmClientCertificateIdentifier"],
                "Status": "active",
            })),
        })
    }

    fn upkeep(&self) -> Value {
        json!({
            "PreferredMaintenanceWindow": self.facts["PreferredMaintenanceWindow"],
            "DeferredMaintenanceWindows": { "DeferredMaintenanceWindow": self.facts["DeferredMaintenanceWindow"] },
            "ClusterParameterGroups": { "ClusterParameterGroup": {
                "ParameterGroupName": self.facts["ClusterParameterGroupName"],
                "ParameterApplyStatus": self.facts["ParameterApplyStatus"],
            }},
            "AquaConfiguration": { "AquaStatus": "disabled", "AquaConfigurationStatus": "auto" },
        })
    }

    // However a key was named, it is shown as an ARN.
    fn key_arn(&self, fact: &str) -> Option<String> {
        let key = self.facts[fact].as_str()?;
        let prefix = format!("arn:aws:kms:{REGION}:{ACCOUNT}:key/");
        Some(if key.starts_with("arn:") { key.to_owned() } else { prefix + key })
    }

    /// A list's members with their statuses, including those on their way in or out.
    fn members(&self, fact: &str, [name, status]: [&str; 2], settled: &str) -> Value {
        let now = items(&self.facts[fact]);
        let next = self.pending(fact).as_array().map_or(now, Vec::as_slice);
        let arriving =
            next.iter().filter(|member| !now.contains(member)).map(|member| (member, "adding"));
        let present = now
            .iter()
            .map(|member| (member, if next.contains(member) { settled } else { "removing" }));
        arriving
            .chain(present)
            .map(|(member, word)| json!({ name: member, status: word }))
            .collect()
    }
}
