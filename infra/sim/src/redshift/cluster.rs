//! One cluster, and the work in progress on it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::secret::Rotation;
use super::wire::ApiError;
use crate::Mishap;
use crate::json::entries;
use crate::service::Context;

pub(super) const REGION: &str = "us-east-1";
pub(super) const ACCOUNT: &str = "123456789012";
pub(super) const DELETED: &str = "deleted";

pub(super) struct Cluster {
    pub id: String,
    pub serial: String,
    pub created_at: Timestamp,
    /// Under the names of the parameters that set them. `ClusterStatus` is the status at rest.
    pub facts: Value,
    pub work: Option<Work>,
    pub rotation: Rotation,
}

pub(super) struct Work {
    /// Each status that the cluster passes through, and when it leaves it.
    phases: Vec<(&'static str, Timestamp)>,
    /// The facts that change when the work ends.
    pub changes: Value,
    fails: bool,
}

/// A status, and the seconds that a cluster typically spends in it.
pub(super) type Phase = (&'static str, u64);

impl Cluster {
    pub fn advance(&mut self, now: Timestamp) {
        self.advance_rotation(now);
        self.advance_work(now);
    }

    /// Ends the work that is over by `now`.
    pub fn advance_work(&mut self, now: Timestamp) {
        let Some(work) = &mut self.work else { return };
        work.phases.retain(|(_, until)| now < *until);
        if let Some(work) = self.work.take_if(|work| work.phases.is_empty() && !work.fails) {
            merge(&mut self.facts, &work.changes);
        }
        self.work.take_if(|work| work.phases.is_empty());
    }

    /// Starts work, and says when it will end. Work that fails leaves the facts as they were.
    pub fn start(
        &mut self,
        phases: &[Phase],
        changes: Value,
        context: &mut Context<'_>,
    ) -> Timestamp {
        let typical: u64 = phases.iter().map(|(_, seconds)| seconds).sum();
        let end = context.finish_after(typical);
        let mut spent = 0;
        let phases = phases.iter().map(|(status, seconds)| {
            spent += seconds;
            let share = spent as f64 / typical as f64;
            (*status, context.now + end.duration_since(context.now).mul_f64(share))
        });
        let fails = context.mishap == Some(Mishap::FailsLater);
        self.work = Some(Work { phases: phases.collect(), changes, fails });
        end
    }

    pub fn status(&self) -> &str {
        let phase = self.work.as_ref().and_then(|work| work.phases.first());
        phase.map_or_else(|| self.text("ClusterStatus"), |(status, _)| status)
    }

    pub fn text(&self, fact: &str) -> &str {
        self.facts[fact].as_str().unwrap_or_default()
    }

    pub fn pending(&self, fact: &str) -> &Value {
        self.work.as_ref().map_or(&Value::Null, |work| &work.changes[fact])
    }

    pub fn arn(&self) -> String {
        format!("arn:aws:redshift:{REGION}:{ACCOUNT}:cluster:{}", self.id)
    }

    pub fn namespace_arn(&self) -> String {
        format!("arn:aws:redshift:{REGION}:{ACCOUNT}:namespace:{}", self.serial)
    }

    pub fn require_status(&self, wanted: &str) -> Result<(), ApiError> {
        self.require(self.status() == wanted)
    }

    /// A broken cluster can still be changed, to mend it.
    pub fn require_changeable(&self) -> Result<(), ApiError> {
        self.require(self.status() != "paused")
    }

    fn require(&self, status_allows: bool) -> Result<(), ApiError> {
        match (&self.work, status_allows) {
            (None, true) => Ok(()),
            (None, false) => Err(ApiError::invalid_state(format!(
                "The cluster {} is {}, which does not allow this operation.",
                self.id,
                self.status()
            ))),
            (Some(_), _) => Err(ApiError::invalid_state(
                "There is an operation running on the Cluster. Please try again later.",
            )),
        }
    }
}

/// What a new cluster has unless it is told otherwise.
pub(super) fn default_facts() -> Value {
    json!({
        "AllowVersionUpgrade": true,
        "AutomatedSnapshotRetentionPeriod": 1,
        "AvailabilityZone": format!("{REGION}a"),
        "AvailabilityZoneRelocation": false,
        "ClusterParameterGroupName": "default.redshift-2.0",
        "ClusterRevisionNumber": "100000",
        "ClusterSubnetGroupName": "default",
        "ClusterVersion": "1.0",
        "DBName": "dev",
        "Encrypted": true,
        "EnhancedVpcRouting": false,
        "MaintenanceTrackName": "current",
        "ManageMasterPassword": false,
        "ManualSnapshotRetentionPeriod": -1,
        "MultiAZ": false,
        "NumberOfNodes": 1,
        "ParameterApplyStatus": "in-sync",
        "Port": 5439,
        "PreferredMaintenanceWindow": "wed:07:30-wed:08:00",
        "PubliclyAccessible": false,
        "Tags": {},
        "VpcSecurityGroupIds": ["sg-0default"],
    })
}

/// Overwrites facts, in the letter case that Redshift keeps them in.
pub(super) fn merge(facts: &mut Value, changes: &Value) {
    const LOWERCASED: [&str; 4] = [
        "ClusterParameterGroupName",
        "ClusterSubnetGroupName",
        "MaintenanceTrackName",
        "PreferredMaintenanceWindow",
    ];
    for (name, value) in entries(changes) {
        facts[name] = match value.as_str() {
            Some(text) if LOWERCASED.contains(&name.as_str()) => text.to_lowercase().into(),
            _ => value.clone(),
        };
    }
}
