//! The calls that keep a cluster busy for a while.

use serde_json::{Value, json};

use super::cluster::{Cluster, Phase, REGION, merge};
use super::rules::{self, forbid};
use super::sizes;
use super::wire::{Answer, ApiError, Parameters};
use crate::json::{entries, items};
use crate::service::Context;

const SIZE: [&str; 3] = ["ClusterType", "NodeType", "NumberOfNodes"];
/// Changes that cannot share a request with any other, and what each puts the cluster through.
const SOLITARY: [(&[&str], Phase); 5] = [
    (&["PubliclyAccessible", "ElasticIp"], ("modifying", 90)),
    (&["EnhancedVpcRouting"], ("modifying", 240)),
    (&["Encrypted", "KmsKeyId"], ("resizing", 900)),
    (&["AvailabilityZone"], ("recovering", 600)),
    (&["MultiAZ"], ("modifying", 900)),
];
const AT_ONCE: [&str; 6] = [
    "AllowVersionUpgrade",
    "AutomatedSnapshotRetentionPeriod",
    "ClusterParameterGroupName",
    "ClusterVersion",
    "ManualSnapshotRetentionPeriod",
    "PreferredMaintenanceWindow",
];
/// The cluster stays `available` while most of these are applied.
const SOON: [&str; 9] = [
    "AvailabilityZoneRelocation",
    "ClusterSecurityGroups",
    "HsmClientCertificateIdentifier",
    "HsmConfigurationIdentifier",
    "ManageMasterPassword",
    "MasterPasswordSecretKmsKeyId",
    "MasterUserPassword",
    "Port",
    "VpcSecurityGroupIds",
];
const ELASTIC_RESIZE: [Phase; 3] =
    [("available, prep-for-resize", 60), ("resizing", 200), ("available, resize-cleanup", 40)];

impl Cluster {
    pub fn modify(&mut self, sent: &Parameters, context: &mut Context<'_>) -> Result<(), ApiError> {
        self.require_changeable()?;
        if sent.has("NewClusterIdentifier") {
            return Err(ApiError::new("UnsupportedOperation", "Renaming is not simulated."));
        }
        let envelope = ["Action", "Version", "ClusterIdentifier"];
        let names = entries(&sent.0).map(|(name, _)| name.as_str());
        let asked: Vec<&str> = names.filter(|name| !envelope.contains(name)).collect();
        for family in SOLITARY.iter().map(|(family, _)| *family).chain([SIZE.as_slice()]) {
            let inside = asked.iter().filter(|name| family.contains(name)).count();
            let message =
                format!("{} can't be changed along with other settings.", family.join(", "));
            forbid(inside > 0 && inside < asked.len(), &message)?;
        }
        if SIZE.iter().any(|name| sent.has(name)) {
            let counted =
                sent.has("NumberOfNodes") || sent.text("ClusterType") == Some("single-node");
            forbid(
                !sent.has("NodeType") || !counted,
                "Specify both the node type and the number of nodes.",
            )?;
            return self.resize(sent, true, context);
        }
        self.check_modification(sent, &asked)?;
        match SOLITARY.iter().find(|(family, _)| family.iter().any(|name| sent.has(name))) {
            Some((family, phase)) => {
                self.start_solitary(with_implied_key(sent.pick(family)), *phase, context)
            }
            None => self.change_settings(sent, context),
        }
        Ok(())
    }

    fn check_modification(&self, sent: &Parameters, asked: &[&str]) -> Result<(), ApiError> {
        let mut after = self.facts.clone();
        merge(&mut after, &with_implied_key(sent.pick(asked)));
        let is_new = asked.iter().chain(&["KmsKeyId"]).any(|name| after[name] != self.facts[name])
            || sent.has("MasterUserPassword")
            || (sent.has("MaintenanceTrackName")
                && self.facts["PendingMaintenanceTrackName"].is_string());
        forbid(!is_new, "No modifications were requested")?;
        forbid(
            sent.has("AvailabilityZone") && self.facts["AvailabilityZoneRelocation"] != true,
            "Turn on relocation before changing the Availability Zone.",
        )?;
        forbid(
            sent.0["ManageMasterPassword"] == false && !sent.has("MasterUserPassword"),
            "Provide MasterUserPassword to stop Amazon Redshift managing the password.",
        )?;
        forbid(
            (sent.has("Encrypted") || sent.has("KmsKeyId"))
                && self.facts["ClusterSnapshotCopyStatus"].is_object(),
            "Disable cross-region snapshot copy before changing encryption.",
        )?;
        forbid(
            after["MultiAZ"] == true
                && after["ElasticIp"].is_string()
                && (sent.has("MultiAZ") || sent.has("ElasticIp")),
            "An existing cluster can't combine Multi-AZ with an elastic IP.",
        )?;
        rules::check_settings(sent, &after)
    }

    fn start_solitary(&mut self, mut changes: Value, phase: Phase, context: &mut Context<'_>) {
        if changes["PubliclyAccessible"] == false {
            changes["ElasticIp"] = Value::Null;
        }
        self.start(&[("available", 5), phase], changes, context);
    }

    fn change_settings(&mut self, sent: &Parameters, context: &mut Context<'_>) {
        merge(&mut self.facts, &sent.pick(&AT_ONCE));
        if sent.has("ClusterParameterGroupName") {
            self.facts["ParameterApplyStatus"] = "pending-reboot".into();
        }
        // A new track waits for a maintenance window, and none is simulated.
        if let Some(track) = sent.text("MaintenanceTrackName").map(str::to_lowercase) {
            let differs = track != self.text("MaintenanceTrackName");
            self.facts["PendingMaintenanceTrackName"] = differs.then_some(track).into();
        }
        let mut changes = sent.pick(&SOON);
        if sent.has("MasterUserPassword") || sent.is_true("ManageMasterPassword") {
            changes["ManageMasterPassword"] = sent.is_true("ManageMasterPassword").into();
            changes["MasterUserPassword"] = sent.0["MasterUserPassword"].clone();
        }
        if sent.0["ManageMasterPassword"] == false
            || sent.text("MasterPasswordSecretKmsKeyId") == Some("alias/aws/secretsmanager")
        {
            changes["MasterPasswordSecretKmsKeyId"] = Value::Null;
        }
        if sent.has("Port") {
            self.start(&[("available", 5), ("rebooting", 120)], changes, context);
        } else if sent.has("HsmConfigurationIdentifier") {
            self.start(&[("updating-hsm", 120)], changes, context);
        } else if changes != json!({}) {
            self.start(&[("available", 30)], changes, context);
        }
    }

    pub fn resize(
        &mut self,
        sent: &Parameters,
        classic: bool,
        context: &mut Context<'_>,
    ) -> Result<(), ApiError> {
        self.require_changeable()?;
        let node_type = sent.text("NodeType").unwrap_or(self.text("NodeType"));
        let count = match (sent.0["NumberOfNodes"].as_i64(), sent.text("ClusterType")) {
            (Some(count), _) => count,
            (None, Some("single-node")) => 1,
            (None, _) => self.facts["NumberOfNodes"].as_i64().unwrap_or(1),
        };
        sizes::check(node_type, count, sent.text("ClusterType"))?;
        let goes_back = sizes::has_managed_storage(&self.facts) && node_type.starts_with("dc");
        forbid(goes_back, "RA3 and RG clusters can't be resized to a legacy node type.")?;
        let unchanged = self.facts["NodeType"] == node_type && self.facts["NumberOfNodes"] == count;
        forbid(unchanged, "No modifications were requested")?;
        if !classic && !sizes::elastic_counts(&self.facts, node_type).contains(&count) {
            let message = format!("Elastic resize to {count} {node_type} nodes is not supported.");
            return Err(ApiError::new("UnsupportedOperation", message));
        }
        let mut changes = json!({ "NodeType": node_type, "NumberOfNodes": count });
        if self.status() == "storage-full" {
            changes["ClusterStatus"] = "available".into();
        }
        if classic {
            changes["OriginalNumberOfNodes"] = count.into();
        }
        self.start(if classic { &[("resizing", 1800)] } else { &ELASTIC_RESIZE }, changes, context);
        Ok(())
    }

    pub fn elastic_options(&self, sent: &Parameters) -> Answer {
        rules::require(
            sent.text("ActionType") == Some("resize-cluster"),
            "Only resize-cluster is simulated.",
        )?;
        let filter = items(&sent.0["Filter"]).iter().find(|filter| filter["Name"] == "NodeType");
        let node_type = filter.and_then(|filter| filter["Value.item.1"].as_str());
        let node_type = node_type.unwrap_or(self.text("NodeType"));
        let counts = sizes::elastic_counts(&self.facts, node_type).into_iter();
        let options: Value =
            counts.map(|count| json!({ "NodeType": node_type, "NumberOfNodes": count })).collect();
        Ok(json!({ "NodeConfigurationOptionList": { "NodeConfigurationOption": options } }))
    }

    pub fn modify_roles(
        &mut self,
        sent: &Parameters,
        context: &mut Context<'_>,
    ) -> Result<(), ApiError> {
        self.require_changeable()?;
        let (added, removed) = (items(&sent.0["AddIamRoles"]), items(&sent.0["RemoveIamRoles"]));
        rules::check_roles(added.iter().chain(removed))?;
        let kept = items(&self.facts["IamRoles"])
            .iter()
            .filter(|role| !removed.contains(role) && !added.contains(role));
        let roles: Vec<&Value> = kept.chain(added).collect();
        let default = match &sent.0["DefaultIamRoleArn"] {
            Value::Null => {
                Some(&self.facts["DefaultIamRoleArn"]).filter(|role| roles.contains(role))
            }
            role => Some(role).filter(|role| *role != ""),
        };
        let changes = json!({ "IamRoles": roles, "DefaultIamRoleArn": default });
        rules::check_default_role(&changes)?;
        self.start(&[("modifying", 30)], changes, context);
        Ok(())
    }

    pub fn modify_revision(
        &mut self,
        sent: &Parameters,
        context: &mut Context<'_>,
    ) -> Result<(), ApiError> {
        let changes = json!({ "ClusterRevisionNumber": sent.required("RevisionTarget")? });
        self.pass_through("available", ("modifying", 600), changes, context)
    }

    pub fn pause(&mut self, has_backup: bool, context: &mut Context<'_>) -> Result<(), ApiError> {
        if self.facts["AutomatedSnapshotRetentionPeriod"] == 0
            || self.facts["HsmConfigurationIdentifier"].is_string()
            || self.facts["MultiAZ"] == true
        {
            return Err(ApiError::invalid_state(
                "A cluster with an HSM, Multi-AZ or no automated snapshots can't be paused.",
            ));
        }
        self.require_status("available")?;
        if !has_backup {
            return Err(ApiError::invalid_state(format!(
                "You can't pause cluster {} because no recently available backup was found.",
                self.id
            )));
        }
        self.pass_through(
            "available",
            ("pausing", 180),
            json!({ "ClusterStatus": "paused" }),
            context,
        )
    }

    pub fn resume(&mut self, context: &mut Context<'_>) -> Result<(), ApiError> {
        self.pass_through(
            "paused",
            ("resuming", 240),
            json!({ "ClusterStatus": "available" }),
            context,
        )
    }

    pub fn reboot(&mut self, context: &mut Context<'_>) -> Result<(), ApiError> {
        self.pass_through(
            "available",
            ("rebooting", 90),
            json!({ "ParameterApplyStatus": "in-sync" }),
            context,
        )
    }

    pub fn fail_over(&mut self, context: &mut Context<'_>) -> Result<(), ApiError> {
        if self.facts["MultiAZ"] != true {
            return Err(ApiError::new("UnsupportedOperation", "The cluster is not Multi-AZ."));
        }
        let letter = if self.text("AvailabilityZone").ends_with('b') { 'a' } else { 'b' };
        let changes = json!({ "AvailabilityZone": format!("{REGION}{letter}") });
        self.pass_through("available", ("modifying", 180), changes, context)
    }

    pub fn rotate_key(&mut self, context: &mut Context<'_>) -> Result<(), ApiError> {
        if self.facts["Encrypted"] != true {
            return Err(ApiError::new("UnsupportedOperation", "The cluster is not encrypted."));
        }
        self.pass_through("available", ("rotating-keys", 120), json!({}), context)
    }

    fn pass_through(
        &mut self,
        from: &str,
        phase: Phase,
        changes: Value,
        context: &mut Context<'_>,
    ) -> Result<(), ApiError> {
        self.require_status(from)?;
        self.start(&[phase], changes, context);
        Ok(())
    }
}

/// Asking for encryption without naming a key means the default one.
fn with_implied_key(mut changes: Value) -> Value {
    if changes["Encrypted"].is_boolean() && changes["KmsKeyId"].is_null() {
        changes["KmsKeyId"] = Value::Null;
    }
    changes
}
