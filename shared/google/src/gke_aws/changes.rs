use std::time::Duration;

use google_cloud_gkemulticloud_v1::model::aws_volume_template::VolumeType;
use longhaul_engine::{Call, Delta, Effect, Field, Group, Problem, Review};
use serde_json::json;

use super::{API, GkeAwsCluster};
use crate::names::last_segment;

const VERSION: &str = "ControlPlane.Version";
const PROXY: &str = "ControlPlane.ProxyConfig";
const VOLUME_TYPE: &str = "ControlPlane.RootVolume.VolumeType";
const GP3_ONLY: [&str; 2] = ["ControlPlane.RootVolume.Iops", "ControlPlane.RootVolume.Throughput"];

/// One call carries every change, because each may roll the whole control plane.
pub fn groups() -> Vec<Group<()>> {
    let fixed = [
        "Name".into(),
        "Project".into(),
        "Location".into(),
        "AwsRegion".into(),
        Field::from("Fleet.Project").resolved_by_cloud(is_project_id),
        "Networking".into(),
        Field::from("ControlPlane.SubnetIds").unordered(),
        "ControlPlane.DatabaseEncryption".into(),
        "ControlPlane.MainVolume".into(),
        Field::from("ControlPlane.MainVolume.KmsKeyArn").cleared_when_unset(),
    ];
    vec![
        Call::new((), "UpdateAwsCluster", Duration::from_mins(10)).changes(updatable()),
        Group::new(Effect::Local, ["ForceDelete"]),
        Group::new(Effect::Replace, fixed),
    ]
}

/// The paths that differ, as the API wants them named.
pub fn mask(delta: &Delta<'_, GkeAwsCluster>) -> Vec<String> {
    let wanted = &delta.spec.control_plane;
    let mut paths: Vec<String> = updatable().iter().map(|field| field.path.to_string()).collect();
    let volume_type = wanted.root_volume.as_ref().and_then(|volume| volume.volume_type.as_ref());
    let leaves_gp3 =
        delta.touches(VOLUME_TYPE) && volume_type.is_some_and(|kind| *kind != VolumeType::Gp3);
    paths.retain(|path| delta.touches(path) || leaves_gp3 && GP3_ONLY.contains(&path.as_str()));
    // Neither half of a proxy may be empty, so it is removed as a whole.
    if wanted.proxy_config.is_none() && delta.touches(PROXY) {
        paths.retain(|path| !path.starts_with(PROXY));
        paths.push(PROXY.to_owned());
    }
    paths.iter().map(|path| API.mask_path(path)).collect()
}

pub fn refused_upgrade(review: &Review<'_, GkeAwsCluster>) -> Option<Problem> {
    let (major, minor) = release(review.current["ControlPlane"]["Version"].as_str()?)?;
    let wanted = release(&review.wanted.control_plane.version)?;
    let next = minor.checked_add(1)?;
    let message = if wanted < (major, minor) {
        format!("cannot go back from {major}.{minor} to an earlier minor version")
    } else if wanted > (major, next) {
        format!("cannot skip a minor version: update to {major}.{next} first")
    } else {
        return None;
    };
    review.touches(VERSION).then(|| Problem::new(VERSION, message))
}

/// A field for each path that an update mask may hold. Those that Google chooses when they are
/// unset keep their value when removed.
fn updatable() -> Vec<Field> {
    let cleared = |path| Field::from(path).cleared_when_unset();
    vec![
        cleared("Annotations"),
        cleared("Description"),
        cleared("Authorization.AdminUsers").unordered(),
        cleared("Authorization.AdminGroups").unordered(),
        Field::from("BinaryAuthorization.EvaluationMode").defaults_to("DISABLED"),
        Field::from("LoggingConfig.ComponentConfig.EnableComponents")
            .unordered()
            .defaults_to(json!(["SYSTEM_COMPONENTS"])),
        "MonitoringConfig.ManagedPrometheusConfig.Enabled".into(),
        cleared("Networking.PerNodePoolSgRulesDisabled"),
        VERSION.into(),
        "ControlPlane.AwsServicesAuthentication.RoleArn".into(),
        "ControlPlane.AwsServicesAuthentication.RoleSessionName".into(),
        "ControlPlane.ConfigEncryption.KmsKeyArn".into(),
        "ControlPlane.IamInstanceProfile".into(),
        "ControlPlane.InstanceType".into(),
        Field::from("ControlPlane.InstancePlacement.Tenancy").defaults_to("DEFAULT"),
        cleared("ControlPlane.ProxyConfig.SecretArn"),
        cleared("ControlPlane.ProxyConfig.SecretVersion"),
        "ControlPlane.RootVolume.SizeGib".into(),
        VOLUME_TYPE.into(),
        GP3_ONLY[0].into(),
        GP3_ONLY[1].into(),
        cleared("ControlPlane.RootVolume.KmsKeyArn"),
        cleared("ControlPlane.SecurityGroupIds").unordered(),
        cleared("ControlPlane.SshConfig.Ec2KeyPair"),
        cleared("ControlPlane.Tags"),
    ]
}

/// Google answers with a project's number. Looking up an id would take another API and permission.
fn is_project_id(wanted: &str, _: &str) -> bool {
    last_segment(wanted).parse::<u64>().is_err()
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
