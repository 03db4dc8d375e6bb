//! Creating, restoring, snapshotting and deleting.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Redshift;
use super::cluster::{Cluster, DELETED, Phase, default_facts, merge};
use super::rules::{self, forbid, require};
use super::secret::Rotation;
use super::sizes;
use super::wire::{Answer, ApiError, Parameters};
use crate::Mishap;
use crate::service::Context;

/// What both CreateCluster and RestoreFromClusterSnapshot take.
const LAUNCH_SETTINGS: [&str; 26] = [
    "AllowVersionUpgrade",
    "AutomatedSnapshotRetentionPeriod",
    "AvailabilityZone",
    "AvailabilityZoneRelocation",
    "ClusterParameterGroupName",
    "ClusterSecurityGroups",
    "ClusterSubnetGroupName",
    "DefaultIamRoleArn",
    "ElasticIp",
    "Encrypted",
    "EnhancedVpcRouting",
    "HsmClientCertificateIdentifier",
    "HsmConfigurationIdentifier",
    "IamRoles",
    "KmsKeyId",
    "MaintenanceTrackName",
    "ManageMasterPassword",
    "ManualSnapshotRetentionPeriod",
    "MasterPasswordSecretKmsKeyId",
    "MultiAZ",
    "NodeType",
    "NumberOfNodes",
    "Port",
    "PreferredMaintenanceWindow",
    "PubliclyAccessible",
    "VpcSecurityGroupIds",
];
/// What a restored cluster takes from the one that was snapshotted.
const INHERITED: [&str; 10] = [
    "AutomatedSnapshotRetentionPeriod",
    "DBName",
    "KmsKeyId",
    "MasterUserPassword",
    "MasterUsername",
    "NodeType",
    "NumberOfNodes",
    "Port",
    "PreferredMaintenanceWindow",
    "Tags",
];
/// How long a new cluster goes without an automated snapshot.
const FIRST_BACKUP_AFTER: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Snapshot {
    id: String,
    cluster_id: String,
    inherited: Value,
    taken_at: Timestamp,
    ready_at: Timestamp,
    fails: bool,
}

impl Snapshot {
    fn status(&self, now: Timestamp) -> &'static str {
        match (now < self.ready_at, self.fails) {
            (true, _) => "creating",
            (false, true) => "failed",
            (false, false) => "available",
        }
    }

    fn description(&self, now: Timestamp) -> Value {
        json!({
            "SnapshotIdentifier": self.id,
            "ClusterIdentifier": self.cluster_id,
            "SnapshotType": "manual",
            "SnapshotCreateTime": self.taken_at,
            "NodeType": self.inherited["NodeType"],
            "NumberOfNodes": self.inherited["NumberOfNodes"],
            "Status": self.status(now),
        })
    }
}

impl Redshift {
    pub(super) fn create(&mut self, sent: &Parameters, context: &mut Context<'_>) -> Answer {
        sent.required("NodeType")?;
        let user = sent.required("MasterUsername")?;
        require(
            user.starts_with(char::is_alphabetic) && !user.eq_ignore_ascii_case("public"),
            "The parameter MasterUsername is not a valid identifier.",
        )?;
        if !sent.is_true("ManageMasterPassword") {
            sent.required("MasterUserPassword")?;
        }
        require(
            sent.0["Encrypted"] != false,
            "Amazon Redshift no longer creates unencrypted clusters.",
        )?;
        let mut facts =
            sent.pick(&["ClusterVersion", "MasterUserPassword", "MasterUsername", "Tags"]);
        // Terraform sends an empty name for the default one.
        if let Some(name) = sent.text("DBName").filter(|name| !name.is_empty()) {
            facts["DBName"] = name.into();
        }
        self.launch(sent, &facts, (300, "incompatible-network"), context)
    }

    pub(super) fn restore(&mut self, sent: &Parameters, context: &mut Context<'_>) -> Answer {
        forbid(
            sent.has("SnapshotIdentifier") == sent.has("SnapshotArn"),
            "Specify either SnapshotIdentifier or SnapshotArn.",
        )?;
        let source =
            sent.required("SnapshotIdentifier").or_else(|_| sent.required("SnapshotArn"))?;
        let name = source.rsplit('/').next().unwrap_or(source);
        // Like a subnet group or a key, a snapshot made outside the simulation is taken to exist.
        let mut facts = match self.snapshot(name) {
            None => {
                json!({ "MasterUsername": "awsuser", "NodeType": "ra3.xlplus", "NumberOfNodes": 2 })
            }
            Some(snapshot) if snapshot.status(context.now) == "available" => {
                snapshot.inherited.clone()
            }
            Some(_) => return Err(unavailable_snapshot()),
        };
        facts["RestoredFrom"] = name.into();
        self.launch(sent, &facts, (600, "incompatible-restore"), context)
    }

    fn launch(
        &mut self,
        sent: &Parameters,
        origin: &Value,
        (seconds, status_on_failure): (u64, &str),
        context: &mut Context<'_>,
    ) -> Answer {
        let id = rules::identifier(sent, "ClusterIdentifier", 63)?;
        if self.find(&id).is_ok() {
            return Err(ApiError::new("ClusterAlreadyExists", "Cluster already exists"));
        }
        let mut facts = default_facts();
        merge(&mut facts, origin);
        merge(&mut facts, &sent.pick(&LAUNCH_SETTINGS));
        // On by default if the subnet group spans zones, as one that was chosen is taken to.
        if sent.has("ClusterSubnetGroupName") && !sent.has("AvailabilityZoneRelocation") {
            let relocates = sizes::has_managed_storage(&facts) && facts["MultiAZ"] != true;
            facts["AvailabilityZoneRelocation"] = relocates.into();
        }
        let count = facts["NumberOfNodes"].as_i64().unwrap_or(1);
        sizes::check(
            facts["NodeType"].as_str().unwrap_or_default(),
            count,
            sent.text("ClusterType"),
        )?;
        rules::check_settings(sent, &facts)?;
        merge(
            &mut facts,
            &json!({ "OriginalNumberOfNodes": count, "ClusterStatus": status_on_failure }),
        );

        let serial =
            format!("{:08x}-0000-4000-8000-{:012x}", context.random.u32(..), self.launched);
        self.launched += 1;
        let (created_at, rotation) = (context.now, Rotation::after(context.now));
        let mut cluster = Cluster { id, serial, created_at, facts, work: None, rotation };
        cluster.start(&[("creating", seconds)], json!({ "ClusterStatus": "available" }), context);
        let answer = json!({ "Cluster": cluster.description() });
        self.clusters.push(cluster);
        Ok(answer)
    }

    pub(super) fn delete(&mut self, sent: &Parameters, context: &mut Context<'_>) -> Answer {
        let skips = sent.is_true("SkipFinalClusterSnapshot");
        forbid(
            skips == sent.has("FinalClusterSnapshotIdentifier"),
            "FinalClusterSnapshotIdentifier is required unless SkipFinalClusterSnapshot is specified, and not allowed with it.",
        )?;
        self.named(sent)?.require_changeable()?;
        let mut changes = json!({ "ClusterStatus": DELETED });
        if skips {
            self.named(sent)?.start(&[("deleting", 120)], changes, context);
        } else {
            changes["FinalSnapshot"] = sent.0["FinalClusterSnapshotIdentifier"].clone();
            let phases = [("final-snapshot", 90), ("deleting", 120)];
            self.start_snapshot(
                sent,
                "FinalClusterSnapshotIdentifier",
                (&phases, changes),
                context,
            )?;
        }
        Ok(json!({ "Cluster": self.named(sent)?.description() }))
    }

    pub(super) fn create_snapshot(
        &mut self,
        sent: &Parameters,
        context: &mut Context<'_>,
    ) -> Answer {
        let changes = json!({ "LatestSnapshot": sent.0["SnapshotIdentifier"] });
        let snapshot = self.start_snapshot(
            sent,
            "SnapshotIdentifier",
            (&[("available", 90)], changes),
            context,
        )?;
        Ok(json!({ "Snapshot": snapshot }))
    }

    fn start_snapshot(
        &mut self,
        sent: &Parameters,
        name_parameter: &str,
        (phases, changes): (&[Phase], Value),
        context: &mut Context<'_>,
    ) -> Answer {
        let id = rules::identifier(sent, name_parameter, 255)?;
        if self.snapshot(&id).is_some() {
            let message = format!("A snapshot with the identifier {id} already exists.");
            return Err(ApiError::new("ClusterSnapshotAlreadyExists", message));
        }
        let cluster = self.named(sent)?;
        cluster.require_status("available").or_else(|_| cluster.require_status("storage-full"))?;
        let snapshot = Snapshot {
            id,
            cluster_id: cluster.id.clone(),
            inherited: Parameters(cluster.facts.clone()).pick(&INHERITED),
            taken_at: context.now,
            ready_at: cluster.start(phases, changes, context),
            fails: context.mishap == Some(Mishap::FailsLater),
        };
        let description = snapshot.description(context.now);
        self.snapshots.push(snapshot);
        Ok(description)
    }

    pub(super) fn describe_snapshots(&self, sent: &Parameters, now: Timestamp) -> Answer {
        let matches =
            |name: &str, id: &str| sent.text(name).is_none_or(|text| text.eq_ignore_ascii_case(id));
        let since = sent.text("StartTime").and_then(|time| time.parse::<Timestamp>().ok());
        let found: Vec<Value> = (self.snapshots.iter())
            .filter(|snapshot| Some(snapshot.taken_at) >= since)
            .filter(|snapshot| matches("SnapshotIdentifier", &snapshot.id))
            .filter(|snapshot| matches("ClusterIdentifier", &snapshot.cluster_id))
            .map(|snapshot| snapshot.description(now))
            .collect();
        if found.is_empty() && sent.has("SnapshotIdentifier") {
            return Err(no_such_snapshot());
        }
        Ok(json!({ "Snapshots": { "Snapshot": found } }))
    }

    pub(super) fn delete_snapshot(&mut self, sent: &Parameters, now: Timestamp) -> Answer {
        let id = sent.required("SnapshotIdentifier")?;
        let snapshot = self.snapshot(id).ok_or_else(no_such_snapshot)?;
        if snapshot.status(now) == "creating" {
            return Err(unavailable_snapshot());
        }
        let answer = json!({ "Snapshot": snapshot.description(now) });
        self.snapshots.retain(|snapshot| !snapshot.id.eq_ignore_ascii_case(id));
        for cluster in &mut self.clusters {
            if cluster.text("FinalSnapshot").eq_ignore_ascii_case(id) {
                cluster.facts["FinalSnapshot"] = Value::Null;
            }
        }
        Ok(answer)
    }

    pub(super) fn has_recent_backup(
        &mut self,
        sent: &Parameters,
        now: Timestamp,
    ) -> Result<bool, ApiError> {
        let cluster = self.named(sent)?;
        let (id, created_at) = (cluster.id.clone(), cluster.created_at);
        let serves = |snapshot: &Snapshot| {
            snapshot.cluster_id == id
                && snapshot.taken_at >= created_at
                && snapshot.status(now) == "available"
        };
        Ok(now >= created_at + FIRST_BACKUP_AFTER || self.snapshots.iter().any(serves))
    }

    fn snapshot(&self, id: &str) -> Option<&Snapshot> {
        self.snapshots.iter().find(|snapshot| snapshot.id.eq_ignore_ascii_case(id))
    }
}

fn no_such_snapshot() -> ApiError {
    ApiError::new("ClusterSnapshotNotFound", "Snapshot not found.").with_status(404)
}

fn unavailable_snapshot() -> ApiError {
    ApiError::new("InvalidClusterSnapshotState", "The snapshot is not available.")
}
