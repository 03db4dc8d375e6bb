use std::time::Duration;

use google_cloud_gkemulticloud_v1::model::aws_volume_template::VolumeType;
use longhaul_engine::{Call, Delta, Effect, Field, Group, Problem, Review};
use serde_json::{Value, json};

use super::{API, GkeAwsCluster};
use crate::names::{is_project_number, last_segment, same_resource};

const VERSION: &str = "ControlPlane.Version";
const VOLUME_TYPE: &str = "ControlPlane.RootVolume.VolumeType";
const GP3_ONLY: [&str; 2] = ["ControlPlane.RootVolume.Iops", "ControlPlane.RootVolume.Throughput"];
const GP3_IOPS: u64 = 3000;
const GP3_THROUGHPUT: u64 = 125;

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
        Field::from("ControlPlane.DatabaseEncryption").holding_up_data(),
    ];
    let fixed = fixed.into_iter().chain(volume("MainVolume", 8));
    vec![
        Call::new((), "UpdateAwsCluster", Duration::from_mins(10)).changes(updatable()),
        Group::new(Effect::Local, [Field::from("ForceDelete").defaults_to(false).safest(false)]),
        Group::new(Effect::Replace, fixed),
    ]
}

/// The paths that differ, as the API wants them named.
pub fn mask(delta: &Delta<'_, GkeAwsCluster>) -> Vec<String> {
    let mut paths: Vec<String> = updatable().iter().map(|field| field.path.to_string()).collect();
    paths.retain(|path| {
        delta.touches(path) || leaves_gp3(delta) && GP3_ONLY.contains(&path.as_str())
    });
    paths.iter().map(|path| API.mask_path(path)).collect()
}

/// The root volume's speeds must then be cleared in the same call.
pub fn leaves_gp3(delta: &Delta<'_, GkeAwsCluster>) -> bool {
    let volume = delta.spec.control_plane.root_volume.as_ref();
    let wanted = volume.and_then(|volume| volume.volume_type.as_ref());
    delta.touches(VOLUME_TYPE) && wanted.is_some_and(|kind| *kind != VolumeType::Gp3)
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

/// A field for each path that an update mask may hold. Those whose default depends on the version
/// keep their value when removed.
fn updatable() -> Vec<Field> {
    let cleared = |path| Field::from(path).cleared_when_unset();
    let mut fields = vec![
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
        Field::from(VERSION).irreversible_when(|wanted, actual| wanted != actual),
        // Google needs the role even to delete the cluster.
        Field::from("ControlPlane.AwsServicesAuthentication.RoleArn").holding_up_data(),
        Field::from("ControlPlane.AwsServicesAuthentication.RoleSessionName")
            .defaults_to("multicloud-service-agent"),
        Field::from("ControlPlane.ConfigEncryption.KmsKeyArn").holding_up_data(),
        // A profile's name is the end of its ARN.
        Field::from("ControlPlane.IamInstanceProfile")
            .text_compared_by(same_resource)
            .holding_up_data(),
        "ControlPlane.InstanceType".into(),
        Field::from("ControlPlane.InstancePlacement.Tenancy").defaults_to("DEFAULT"),
        // Neither half of a proxy may be empty.
        cleared("ControlPlane.ProxyConfig").whole().holding_up_data(),
        cleared("ControlPlane.SecurityGroupIds").unordered(),
        cleared("ControlPlane.SshConfig.Ec2KeyPair"),
        cleared("ControlPlane.Tags"),
    ];
    fields.extend(volume("RootVolume", 32));
    fields
}

/// A `GP2` volume shows no speeds, which satisfies their defaults.
fn volume(name: &str, size_in_gib: u32) -> [Field; 5] {
    fn is_as_fast<const DEFAULT: u64>(wanted: &Value, actual: &Value) -> bool {
        wanted.as_u64().unwrap_or(DEFAULT) == actual.as_u64().unwrap_or(DEFAULT)
    }
    let field = |part: &str| Field::from(format!("ControlPlane.{name}.{part}").as_str());
    [
        field("SizeGib").defaults_to(size_in_gib),
        field("VolumeType").defaults_to("GP2"),
        field("Iops").defaults_to(GP3_IOPS).compared_by(is_as_fast::<GP3_IOPS>),
        field("Throughput").defaults_to(GP3_THROUGHPUT).compared_by(is_as_fast::<GP3_THROUGHPUT>),
        field("KmsKeyArn").cleared_when_unset().holding_up_data(),
    ]
}

/// Google answers with a project's number. Looking up an id would take another API and permission.
fn is_project_id(wanted: &str, _: &str) -> bool {
    !is_project_number(last_segment(wanted))
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
