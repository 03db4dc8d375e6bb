//! What Redshift says about a cluster, and the same as properties.

use aws_sdk_redshift::operation::describe_logging_status::DescribeLoggingStatusOutput;
use aws_sdk_redshift::types::{Cluster, LogDestinationType};
use longhaul_engine::{CloudError, Mark};
use longhaul_protocol::without_nulls;
use serde_json::Value;

use crate::rules::is_reserved_tag;
use crate::spec::{ClusterType, LogDestination, Logging, Spec};

/// Stands where a key's ARN would, for the default key.
const DEFAULT_KEY: &str = "AWS_OWNED_KMS_KEY";
pub(crate) const DEFAULT_SECRET_KEY: &str = "alias/aws/secretsmanager";

/// The logging status and the policy are read only once the cluster has settled.
pub struct Live {
    pub(crate) cluster: Cluster,
    pub(crate) logging: Option<DescribeLoggingStatusOutput>,
    pub(crate) policy: Option<String>,
    /// The properties behind those two whose read failed, and why.
    pub(crate) unread: Vec<(&'static str, CloudError)>,
}

impl Live {
    pub(crate) fn mark(&self) -> Option<String> {
        self.tags().find(|(key, _)| *key == Mark::KEY).map(|(_, mark)| mark.to_owned())
    }

    /// Redshift gives no ARN for the cluster, but its namespace is in the same account.
    pub(crate) fn arn(&self) -> Option<String> {
        let (account, _) = self.cluster.cluster_namespace_arn()?.split_once(":namespace:")?;
        Some(format!("{account}:cluster:{}", self.cluster.cluster_identifier()?))
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.cluster.cluster_status() == Some("paused")
    }

    pub(crate) fn deferral(&self) -> Option<&str> {
        self.cluster.deferred_maintenance_windows().first()?.defer_maintenance_identifier()
    }

    pub(crate) fn properties(&self) -> Value {
        without_nulls(&self.spec())
    }

    pub(crate) fn spec(&self) -> Spec {
        let cluster = self.cluster.clone();
        let pending = cluster.pending_modified_values.as_ref();
        let (copy, hsm) =
            (cluster.cluster_snapshot_copy_status.as_ref(), cluster.hsm_status.as_ref());
        let managed = cluster.master_password_secret_arn.is_some();
        let public = cluster.publicly_accessible == Some(true);
        let tags = self.tags().filter(|(key, _)| *key != Mark::KEY && !is_reserved_tag(key));
        Spec {
            cluster_identifier: cluster.cluster_identifier,
            node_type: cluster.node_type.unwrap_or_default(),
            // Not from the list of nodes, which is empty while the cluster is paused.
            cluster_type: cluster.number_of_nodes.map(ClusterType::of),
            number_of_nodes: cluster.number_of_nodes,
            db_name: cluster.db_name.or_else(|| Some("dev".to_owned())),
            master_username: cluster.master_username,
            manage_master_password: Some(managed),
            master_password_secret_kms_key_id: cluster
                .master_password_secret_kms_key_id
                .filter(|key| managed && !is_default_key(key)),
            cluster_subnet_group_name: cluster.cluster_subnet_group_name,
            vpc_security_group_ids: names(cluster.vpc_security_groups, |group| {
                group.vpc_security_group_id
            }),
            cluster_security_groups: names(cluster.cluster_security_groups, |group| {
                group.cluster_security_group_name
            }),
            port: cluster.endpoint.and_then(|endpoint| endpoint.port),
            publicly_accessible: cluster.publicly_accessible,
            elastic_ip: cluster
                .elastic_ip_status
                .and_then(|status| status.elastic_ip)
                .filter(|_| public),
            enhanced_vpc_routing: cluster.enhanced_vpc_routing,
            availability_zone: cluster.availability_zone,
            availability_zone_relocation: cluster
                .availability_zone_relocation_status
                .map(is_enabled),
            multi_az: cluster.multi_az.map(is_enabled),
            encrypted: cluster.encrypted,
            kms_key_id: cluster.kms_key_id.filter(|key| !is_default_key(key)),
            hsm_client_certificate_identifier: hsm
                .and_then(|hsm| hsm.hsm_client_certificate_identifier.clone()),
            hsm_configuration_identifier: hsm
                .and_then(|hsm| hsm.hsm_configuration_identifier.clone()),
            iam_roles: names(cluster.iam_roles, |role| {
                role.iam_role_arn.filter(|arn| !is_service_linked(arn))
            }),
            default_iam_role_arn: cluster.default_iam_role_arn.filter(|role| !role.is_empty()),
            namespace_resource_policy: self
                .policy
                .as_deref()
                .and_then(|text| serde_json::from_str(text).ok()),
            logging_properties: self.logging.clone().and_then(logging),
            cluster_parameter_group_name: (cluster.cluster_parameter_groups.into_iter().flatten())
                .find_map(|group| group.parameter_group_name),
            // These two count as set once they are pending, until the next maintenance window.
            cluster_version: pending
                .and_then(|pending| pending.cluster_version.clone())
                .or(cluster.cluster_version),
            maintenance_track_name: (pending
                .and_then(|pending| pending.maintenance_track_name.clone()))
            .or(cluster.maintenance_track_name),
            allow_version_upgrade: cluster.allow_version_upgrade,
            preferred_maintenance_window: cluster.preferred_maintenance_window,
            automated_snapshot_retention_period: cluster.automated_snapshot_retention_period,
            manual_snapshot_retention_period: cluster.manual_snapshot_retention_period,
            destination_region: copy.and_then(|copy| copy.destination_region.clone()),
            snapshot_copy_retention_period: copy
                .and_then(|copy| copy.retention_period?.try_into().ok()),
            snapshot_copy_manual_retention_period: copy
                .map(|copy| copy.manual_snapshot_retention_period.unwrap_or(-1)),
            snapshot_copy_grant_name: copy.and_then(|copy| copy.snapshot_copy_grant_name.clone()),
            tags: Some(tags.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()),
            ..Spec::default()
        }
    }

    fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.cluster
            .tags()
            .iter()
            .filter_map(|tag| Some((tag.key()?, tag.value().unwrap_or_default())))
    }
}

pub(crate) fn is_default_key(key: &str) -> bool {
    key == DEFAULT_KEY || key.ends_with(DEFAULT_SECRET_KEY)
}

/// Redshift lists its own role on a cluster unasked, and refuses any call that names it.
pub(crate) fn is_service_linked(role: &str) -> bool {
    role.contains(":role/aws-service-role/redshift.amazonaws.com/")
}

/// `None` also for a destination that the properties cannot express.
fn logging(status: DescribeLoggingStatusOutput) -> Option<Logging> {
    let to_s3 = match status.log_destination_type {
        None | Some(LogDestinationType::S3) => true,
        Some(LogDestinationType::Cloudwatch) => false,
        Some(_) => return None,
    };
    (status.logging_enabled == Some(true)).then(|| Logging {
        log_destination_type: Some(if to_s3 {
            LogDestination::S3
        } else {
            LogDestination::CloudWatch
        }),
        bucket_name: status.bucket_name.filter(|_| to_s3),
        s3_key_prefix: status.s3_key_prefix.filter(|prefix| to_s3 && !prefix.is_empty()),
        log_exports: names(status.log_exports, Some),
    })
}

fn names<T>(members: Option<Vec<T>>, name: fn(T) -> Option<String>) -> Option<Vec<String>> {
    let names: Vec<_> = members?.into_iter().filter_map(name).collect();
    (!names.is_empty()).then_some(names)
}

fn is_enabled(status: String) -> bool {
    status.eq_ignore_ascii_case("enabled")
}
