//! Amazon Redshift's control plane, for one account in one region.
//!
//! Subnet groups, parameter groups, keys, roles and buckets are all taken to exist.

mod attachments;
mod cluster;
mod describe;
mod lifecycle;
mod modify;
mod respelling;
mod rules;
mod secret;
mod sizes;
mod wire;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::cluster::{Cluster, DELETED};
use self::lifecycle::Snapshot;
use self::wire::{Answer, ApiError, Parameters};
use crate::service::{Context, MARK_KEY, Refusal, Request, Response, Route, Service};
use crate::{Holding, Mishap, Tampering};

const API_VERSION: &str = "2012-12-01";

#[derive(Default)]
pub(crate) struct Redshift {
    /// Includes the deleted ones that left a final snapshot.
    clusters: Vec<Cluster>,
    snapshots: Vec<Snapshot>,
    launched: u64,
}

impl Service for Redshift {
    fn route(&self, request: &Request) -> Option<Route> {
        let field = |name: &str| {
            let mut form = url::form_urlencoded::parse(request.body());
            form.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        if request.uri().path() != "/" || field("Version").as_deref() != Some(API_VERSION) {
            return secret::route(request);
        }
        let operation = field("Action")?;
        let changing = !operation.starts_with("Describe") && !operation.starts_with("Get");
        Some(Route { operation, changing })
    }

    fn handle(&mut self, route: &Route, request: &Request, context: &mut Context<'_>) -> Response {
        self.advance(context.now);
        if secret::route(request).is_some() {
            return self.answer_for_secret(&route.operation, request.body(), context.now);
        }
        Parameters::parse(request.body())
            .and_then(|sent| self.answer(&route.operation, &sent, context))
            .map_or_else(|error| error.response(), |result| wire::success(&route.operation, result))
    }

    fn refuse(&self, refusal: Refusal) -> Response {
        let (status, code, message) = match refusal {
            Refusal::Throttled => (400, "Throttling", "Rate exceeded"),
            Refusal::ServerError => (500, "InternalFailure", "An internal error has occurred."),
            Refusal::BadRequest => {
                (400, "InvalidParameterValue", "The simulator was told to refuse this call.")
            }
            Refusal::Forbidden => {
                (403, "AccessDenied", "The caller is not authorized to perform this action.")
            }
        };
        ApiError::new(code, message).with_status(status).response()
    }

    fn holdings(&mut self, now: Timestamp) -> Vec<Holding> {
        self.advance(now);
        self.clusters.iter().map(holding).collect()
    }

    fn tamper(&mut self, id: &str, tampering: &Tampering, now: Timestamp) -> bool {
        self.advance(now);
        let Ok(cluster) = self.find(id) else { return false };
        match tampering {
            Tampering::Delete => {
                cluster.work = None;
                cluster.facts["ClusterStatus"] = DELETED.into();
            }
            Tampering::SetMark(mark) => {
                set(&mut cluster.facts, &format!("/Tags/{MARK_KEY}"), json!(mark))
            }
            Tampering::Set(pointer, value) => set(&mut cluster.facts, pointer, value.clone()),
        }
        true
    }
}

impl Redshift {
    fn advance(&mut self, now: Timestamp) {
        self.clusters.iter_mut().for_each(|cluster| cluster.advance(now));
        self.clusters.retain(|cluster| {
            cluster.status() != DELETED || cluster.facts["FinalSnapshot"].is_string()
        });
    }

    fn answer(&mut self, action: &str, sent: &Parameters, context: &mut Context<'_>) -> Answer {
        match action {
            "CreateCluster" => self.create(sent, context),
            "RestoreFromClusterSnapshot" => self.restore(sent, context),
            "DeleteCluster" => self.delete(sent, context),
            "DescribeClusters" => self.describe(sent, context),
            "CreateClusterSnapshot" => self.create_snapshot(sent, context),
            "DeleteClusterSnapshot" => self.delete_snapshot(sent, context.now),
            "DescribeClusterSnapshots" => self.describe_snapshots(sent, context.now),
            "DescribeNodeConfigurationOptions" => self.named(sent)?.elastic_options(sent),
            "DescribeLoggingStatus" => Ok(self.named(sent)?.logging_status()),
            "EnableLogging" => self.named(sent)?.enable_logging(sent),
            "DisableLogging" => self.named(sent)?.disable_logging(),
            "CreateTags" => self.at(sent, "ResourceName", Cluster::arn)?.create_tags(sent),
            "DeleteTags" => self.at(sent, "ResourceName", Cluster::arn)?.delete_tags(sent),
            "GetResourcePolicy" => self.at(sent, "ResourceArn", Cluster::namespace_arn)?.policy(),
            "PutResourcePolicy" => {
                self.at(sent, "ResourceArn", Cluster::namespace_arn)?.put_policy(sent)
            }
            "DeleteResourcePolicy" => {
                self.at(sent, "ResourceArn", Cluster::namespace_arn)?.delete_policy()
            }
            _ => self.change(action, sent, context),
        }
    }

    /// The actions that answer with the cluster they changed.
    fn change(&mut self, action: &str, sent: &Parameters, context: &mut Context<'_>) -> Answer {
        match action {
            "ModifyCluster" => self.named(sent)?.modify(sent, context),
            "ResizeCluster" => self.named(sent)?.resize(sent, sent.is_true("Classic"), context),
            "ModifyClusterIamRoles" => self.named(sent)?.modify_roles(sent, context),
            "ModifyClusterDbRevision" => self.named(sent)?.modify_revision(sent, context),
            "ModifyClusterMaintenance" => self.named(sent)?.defer_maintenance(sent, context.now),
            "EnableSnapshotCopy" => self.named(sent)?.enable_snapshot_copy(sent),
            "ModifySnapshotCopyRetentionPeriod" => self.named(sent)?.modify_snapshot_copy(sent),
            "DisableSnapshotCopy" => self.named(sent)?.disable_snapshot_copy(),
            "PauseCluster" => {
                let has_backup = self.has_recent_backup(sent, context.now)?;
                self.named(sent)?.pause(has_backup, context)
            }
            "FailoverPrimaryCompute" => self.named(sent)?.fail_over(context),
            "ResumeCluster" => self.named(sent)?.resume(context),
            "RebootCluster" => self.named(sent)?.reboot(context),
            "RotateEncryptionKey" => self.named(sent)?.rotate_key(context),
            _ => Err(ApiError::new("InvalidAction", format!("{action} is not simulated."))),
        }?;
        Ok(json!({ "Cluster": self.named(sent)?.description() }))
    }

    fn describe(&mut self, sent: &Parameters, context: &Context<'_>) -> Answer {
        let mut found: Vec<Value> = if sent.has("ClusterIdentifier") {
            vec![self.named(sent)?.description()]
        } else {
            self.existing().map(|cluster| cluster.description()).collect()
        };
        if context.mishap == Some(Mishap::UnknownStatus) {
            for cluster in &mut found {
                cluster["ClusterStatus"] = "available, rebalancing".into();
            }
        }
        Ok(json!({ "Clusters": { "Cluster": found } }))
    }

    fn existing(&mut self) -> impl Iterator<Item = &mut Cluster> {
        self.clusters.iter_mut().filter(|cluster| cluster.status() != DELETED)
    }

    fn find(&mut self, id: &str) -> Result<&mut Cluster, ApiError> {
        let missing = || {
            ApiError::new("ClusterNotFound", format!("Cluster {id} not found.")).with_status(404)
        };
        self.existing().find(|cluster| cluster.id.eq_ignore_ascii_case(id)).ok_or_else(missing)
    }

    fn named(&mut self, sent: &Parameters) -> Result<&mut Cluster, ApiError> {
        self.find(sent.required("ClusterIdentifier")?)
    }

    fn at(
        &mut self,
        sent: &Parameters,
        name: &str,
        arn_of: fn(&Cluster) -> String,
    ) -> Result<&mut Cluster, ApiError> {
        let arn = sent.required(name)?;
        let missing =
            || ApiError::new("ResourceNotFoundFault", format!("{arn} not found.")).with_status(404);
        self.existing().find(|cluster| arn_of(cluster) == arn).ok_or_else(missing)
    }
}

fn holding(cluster: &Cluster) -> Holding {
    let mut facts = cluster.facts.clone();
    facts["ClusterStatus"] = cluster.status().into();
    Holding {
        id: cluster.id.clone(),
        serial: cluster.serial.clone(),
        mark: facts["Tags"][MARK_KEY].as_str().map(str::to_owned),
        exists: cluster.status() != DELETED,
        has_final_backup: facts["FinalSnapshot"].is_string(),
        facts,
    }
}

/// Null removes the fact.
fn set(facts: &mut Value, pointer: &str, value: Value) {
    let Some((parent, name)) = pointer.rsplit_once('/') else { return };
    let Some(Value::Object(parent)) = facts.pointer_mut(parent) else { return };
    if value.is_null() {
        parent.shift_remove(name);
    } else {
        parent.insert(name.to_owned(), value);
    }
}
