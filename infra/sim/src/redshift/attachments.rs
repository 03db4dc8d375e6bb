//! What is attached to a cluster and changes at once: tags, logging, snapshot copy, deferred
//! maintenance and the namespace's policy.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::cluster::{Cluster, REGION, merge};
use super::respelling;
use super::rules::{self, forbid, require, within};
use super::wire::{Answer, ApiError, Parameters};
use crate::json::{entries, items};

const LOG_TYPES: [&str; 3] = ["connectionlog", "useractivitylog", "userlog"];
const DEFERRAL_ID: &str = "dfm-0simulated";
const LONGEST_DEFERRAL_DAYS: i64 = 60;

impl Cluster {
    pub fn create_tags(&mut self, sent: &Parameters) -> Answer {
        if matches!(self.status(), "creating" | "deleting" | "final-snapshot") {
            return Err(ApiError::invalid_state(
                "The cluster can't be tagged in its current state.",
            ));
        }
        require(sent.0["Tags"].is_object(), "The parameter Tags must be provided.")?;
        let tags = entries(&self.facts["Tags"]).chain(entries(&sent.0["Tags"]));
        let tags: Value = tags.map(|(key, value)| (key, value.clone())).collect();
        rules::check_tags(&tags)?;
        self.facts["Tags"] = tags;
        Ok(Value::Null)
    }

    pub fn delete_tags(&mut self, sent: &Parameters) -> Answer {
        let keys = items(&sent.0["TagKeys"]);
        require(!keys.is_empty(), "The parameter TagKeys must be provided.")?;
        if let Some(tags) = self.facts["Tags"].as_object_mut() {
            tags.retain(|key, _| !keys.iter().any(|removed| removed == key));
        }
        Ok(Value::Null)
    }

    pub fn logging_status(&self) -> Value {
        let logging = &self.facts["Logging"];
        json!({
            "LoggingEnabled": logging.is_object(),
            "BucketName": logging["BucketName"],
            "S3KeyPrefix": logging["S3KeyPrefix"].as_str().map(respelling::key_prefix),
            "LogDestinationType": logging["LogDestinationType"],
            "LogExports": { "member": respelling::reversed(&logging["LogExports"]) },
        })
    }

    pub fn enable_logging(&mut self, sent: &Parameters) -> Answer {
        self.require_changeable()?;
        let exports = items(&sent.0["LogExports"]);
        require(
            exports.iter().all(|export| LOG_TYPES.iter().any(|known| export == known)),
            "Unknown log type.",
        )?;
        match sent.text("LogDestinationType") {
            None | Some("s3") => drop(sent.required("BucketName")?),
            Some("cloudwatch") => {
                forbid(sent.has("BucketName"), "CloudWatch logging takes no bucket.")?
            }
            Some(_) => return Err(ApiError::invalid_value("Unknown log destination type.")),
        }
        self.facts["Logging"] =
            sent.pick(&["BucketName", "S3KeyPrefix", "LogDestinationType", "LogExports"]);
        Ok(self.logging_status())
    }

    pub fn disable_logging(&mut self) -> Answer {
        self.require_changeable()?;
        self.facts["Logging"] = Value::Null;
        Ok(self.logging_status())
    }

    pub fn enable_snapshot_copy(&mut self, sent: &Parameters) -> Result<(), ApiError> {
        self.require_copying(false, "SnapshotCopyAlreadyEnabledFault")?;
        require(
            sent.required("DestinationRegion")? != REGION,
            "The destination must be another region.",
        )?;
        let mut copy = json!({ "RetentionPeriod": 7, "ManualSnapshotRetentionPeriod": -1 });
        let names = [
            "DestinationRegion",
            "RetentionPeriod",
            "ManualSnapshotRetentionPeriod",
            "SnapshotCopyGrantName",
        ];
        merge(&mut copy, &sent.pick(&names));
        self.set_snapshot_copy(copy)
    }

    pub fn modify_snapshot_copy(&mut self, sent: &Parameters) -> Result<(), ApiError> {
        self.require_copying(true, "SnapshotCopyDisabledFault")?;
        require(sent.has("RetentionPeriod"), "The parameter RetentionPeriod must be provided.")?;
        let period = if sent.is_true("Manual") {
            "ManualSnapshotRetentionPeriod"
        } else {
            "RetentionPeriod"
        };
        let mut copy = self.facts["ClusterSnapshotCopyStatus"].clone();
        copy[period] = sent.0["RetentionPeriod"].clone();
        self.set_snapshot_copy(copy)
    }

    pub fn disable_snapshot_copy(&mut self) -> Result<(), ApiError> {
        self.require_copying(true, "SnapshotCopyAlreadyDisabledFault")?;
        self.facts["ClusterSnapshotCopyStatus"] = Value::Null;
        Ok(())
    }

    fn require_copying(&self, wanted: bool, code: &'static str) -> Result<(), ApiError> {
        self.require_changeable()?;
        if self.facts["ClusterSnapshotCopyStatus"].is_object() == wanted {
            return Ok(());
        }
        Err(ApiError::new(
            code,
            format!("Snapshot copy is {}.", if wanted { "disabled" } else { "enabled" }),
        ))
    }

    fn set_snapshot_copy(&mut self, copy: Value) -> Result<(), ApiError> {
        rules::check_retention(within(&copy["RetentionPeriod"], 1, 35))?;
        rules::check_manual_retention(&copy["ManualSnapshotRetentionPeriod"])?;
        self.facts["ClusterSnapshotCopyStatus"] = copy;
        Ok(())
    }

    pub fn defer_maintenance(&mut self, sent: &Parameters, now: Timestamp) -> Result<(), ApiError> {
        self.require_changeable()?;
        let existing = &self.facts["DeferredMaintenanceWindow"]["DeferMaintenanceIdentifier"];
        require(
            sent.0["DeferMaintenanceIdentifier"] == *existing,
            "DeferMaintenanceIdentifier must name the cluster's deferment, if it has one.",
        )?;
        if sent.0["DeferMaintenance"] == false {
            require(existing.is_string(), "The cluster has no deferment to remove.")?;
            self.facts["DeferredMaintenanceWindow"] = Value::Null;
            return Ok(());
        }
        let time = |name: &str| sent.text(name).and_then(|text| text.parse::<Timestamp>().ok());
        let start = time("DeferMaintenanceStartTime").unwrap_or(now);
        let length =
            match (time("DeferMaintenanceEndTime"), sent.0["DeferMaintenanceDuration"].as_i64()) {
                (Some(end), None) => end.duration_since(start),
                (None, Some(days)) => SignedDuration::from_hours(days * 24),
                _ => {
                    return Err(ApiError::invalid_combination(
                        "Specify either an end time or a duration.",
                    ));
                }
            };
        let fits = length.is_positive() && length.as_hours() <= LONGEST_DEFERRAL_DAYS * 24;
        require(fits, "A deferment must end after it starts, and last at most 60 days.")?;
        self.facts["DeferredMaintenanceWindow"] = json!({
            "DeferMaintenanceIdentifier": DEFERRAL_ID,
            "DeferMaintenanceStartTime": start,
            "DeferMaintenanceEndTime": start.checked_add(length).ok(),
        });
        Ok(())
    }

    pub fn policy(&self) -> Answer {
        let Some(policy) = self.facts["ResourcePolicy"].as_str() else {
            return Err(ApiError::new("ResourceNotFoundFault", "The resource has no policy.")
                .with_status(404));
        };
        let policy = respelling::policy("", &serde_json::from_str(policy).unwrap_or_default());
        let policy = policy.to_string();
        Ok(json!({ "ResourcePolicy": { "ResourceArn": self.namespace_arn(), "Policy": policy } }))
    }

    pub fn put_policy(&mut self, sent: &Parameters) -> Answer {
        let policy = sent.required("Policy")?;
        if !serde_json::from_str::<Value>(policy).is_ok_and(|policy| !policy["Statement"].is_null())
        {
            return Err(ApiError::new("InvalidPolicyFault", "The resource policy isn't valid."));
        }
        self.facts["ResourcePolicy"] = policy.into();
        self.policy()
    }

    pub fn delete_policy(&mut self) -> Answer {
        self.policy()?;
        self.facts["ResourcePolicy"] = Value::Null;
        Ok(Value::Null)
    }
}
