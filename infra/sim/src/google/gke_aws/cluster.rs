//! What a cluster's message must hold, and what Google adds to it.

use serde_json::{Value, json};

use crate::google::error::ApiError;
use crate::google::projects::numbered;
use crate::google::wire::{at, fill, put};
use crate::json::{items, text};
use crate::service::{Context, uuid};

pub(super) const UPDATABLE: [&str; 27] = [
    "annotations",
    "authorization.adminGroups",
    "authorization.adminUsers",
    "binaryAuthorization.evaluationMode",
    "controlPlane.awsServicesAuthentication.roleArn",
    "controlPlane.awsServicesAuthentication.roleSessionName",
    "controlPlane.configEncryption.kmsKeyArn",
    "controlPlane.iamInstanceProfile",
    "controlPlane.instancePlacement.tenancy",
    "controlPlane.instanceType",
    "controlPlane.proxyConfig",
    "controlPlane.proxyConfig.secretArn",
    "controlPlane.proxyConfig.secretVersion",
    "controlPlane.rootVolume.iops",
    "controlPlane.rootVolume.kmsKeyArn",
    "controlPlane.rootVolume.sizeGib",
    "controlPlane.rootVolume.throughput",
    "controlPlane.rootVolume.volumeType",
    "controlPlane.securityGroupIds",
    "controlPlane.sshConfig",
    "controlPlane.sshConfig.ec2KeyPair",
    "controlPlane.tags",
    "controlPlane.version",
    "description",
    "loggingConfig.componentConfig.enableComponents",
    "monitoringConfig.managedPrometheusConfig.enabled",
    "networking.perNodePoolSgRulesDisabled",
];
const REQUIRED: [&str; 8] = [
    "/awsRegion",
    "/controlPlane/awsServicesAuthentication/roleArn",
    "/controlPlane/configEncryption/kmsKeyArn",
    "/controlPlane/databaseEncryption/kmsKeyArn",
    "/controlPlane/iamInstanceProfile",
    "/controlPlane/version",
    "/fleet/project",
    "/networking/vpcId",
];
/// Lists that need an item, and the most that each may have.
const LISTS: [(&str, usize); 3] = [
    ("/controlPlane/subnetIds", 3),
    ("/networking/podAddressCidrBlocks", 1),
    ("/networking/serviceAddressCidrBlocks", 1),
];
const VOLUMES: [(&str, u32); 2] =
    [("/controlPlane/rootVolume", 32), ("/controlPlane/mainVolume", 8)];
const MOST_ADMINS: usize = 10;
const OLDEST_MINOR_VERSION: u32 = 28;

pub(super) fn check_new(name: &str, cluster: &Value) -> Result<(), ApiError> {
    if name.ends_with('/') {
        return Err(ApiError::bad_field("aws_cluster_id", "is required"));
    }
    check(cluster)?;
    if !text(at(cluster, "/fleet/project")).starts_with("projects/") {
        return Err(violation("/fleet/project", "must have the form projects/NUMBER"));
    }
    if minor_version(cluster) < OLDEST_MINOR_VERSION {
        return Err(violation("/controlPlane/version", "has reached its end of life"));
    }
    Ok(())
}

pub(super) fn check_update(before: &Value, after: &Value) -> Result<(), ApiError> {
    if !matches!(minor_version(after).checked_sub(minor_version(before)), Some(0 | 1)) {
        return Err(violation(
            "/controlPlane/version",
            "can only go up, one minor version at a time",
        ));
    }
    check(after)
}

pub(super) fn add_identity(cluster: &mut Value, name: &str, context: &mut Context<'_>) {
    let uid = uuid(context.random);
    let fleet = numbered(text(at(cluster, "/fleet/project")));
    let short_name = name.rsplit('/').next().unwrap_or_default();
    let membership = format!("{fleet}/locations/global/memberships/{short_name}");
    cluster["name"] = name.into();
    cluster["createTime"] = json!(context.now);
    cluster["endpoint"] =
        format!("gke-{}-cp.elb.{}.amazonaws.com", &uid[..8], text(&cluster["awsRegion"])).into();
    cluster["clusterCaCertificate"] =
        format!("-----BEGIN CERTIFICATE-----\n{uid}\n-----END CERTIFICATE-----\n").into();
    cluster["workloadIdentityConfig"] = json!({
        "issuerUri": format!("https://gkemulticloud.googleapis.com/v1/{name}"),
        "workloadPool": format!("{}.svc.id.goog", fleet.trim_start_matches("projects/")),
        "identityProvider": format!("https://gkehub.googleapis.com/{membership}"),
    });
    cluster["fleet"] = json!({ "project": fleet, "membership": membership });
    cluster["uid"] = uid.into();
}

pub(super) fn fill_defaults(cluster: &mut Value) {
    fill(cluster, "/controlPlane/instanceType", "m5.large");
    fill(cluster, "/controlPlane/instancePlacement/tenancy", "DEFAULT");
    fill(
        cluster,
        "/controlPlane/awsServicesAuthentication/roleSessionName",
        "multicloud-service-agent",
    );
    fill(cluster, "/binaryAuthorization/evaluationMode", "DISABLED");
    fill(cluster, "/loggingConfig/componentConfig/enableComponents", json!(["SYSTEM_COMPONENTS"]));
    for (volume, size) in VOLUMES {
        fill(cluster, &format!("{volume}/sizeGib"), size);
        fill(cluster, &format!("{volume}/volumeType"), "GP2");
        if at(cluster, volume)["volumeType"] == "GP3" {
            fill(cluster, &format!("{volume}/iops"), 3000);
            fill(cluster, &format!("{volume}/throughput"), 125);
        }
    }
    if at(cluster, "/controlPlane/sshConfig/ec2KeyPair").is_null() {
        put(cluster, "/controlPlane/sshConfig", Value::Null);
    }
}

fn check(cluster: &Value) -> Result<(), ApiError> {
    let proxy = ["/controlPlane/proxyConfig/secretArn", "/controlPlane/proxyConfig/secretVersion"];
    let proxy = proxy.iter().filter(|_| at(cluster, "/controlPlane/proxyConfig").is_object());
    if let Some(missing) =
        REQUIRED.iter().chain(proxy).find(|field| text(at(cluster, field)).is_empty())
    {
        return Err(violation(missing, "is required"));
    }
    for (list, most) in LISTS {
        if !(1..=most).contains(&items(at(cluster, list)).len()) {
            return Err(violation(list, &format!("must have from 1 to {most} items")));
        }
    }
    let admins =
        ["adminUsers", "adminGroups"].map(|list| items(&cluster["authorization"][list]).len());
    if !(1..=MOST_ADMINS).contains(&admins[0].max(admins[1])) {
        return Err(violation(
            "/authorization",
            "needs an administrator, and at most 10 of each sort",
        ));
    }
    for (pointer, _) in VOLUMES {
        let volume = at(cluster, pointer);
        if volume["volumeType"] != "GP3"
            && ["iops", "throughput"].iter().any(|key| volume[key].as_u64() > Some(0))
        {
            return Err(violation(pointer, "can have IOPS and throughput only as GP3"));
        }
    }
    let control_plane = &cluster["controlPlane"];
    if text(&control_plane["instanceType"]).starts_with("t2.")
        && matches!(text(&control_plane["instancePlacement"]["tenancy"]), "DEDICATED" | "HOST")
    {
        return Err(violation("/controlPlane/instancePlacement", "this tenancy is not available"));
    }
    Ok(())
}

fn minor_version(cluster: &Value) -> u32 {
    let minor = text(at(cluster, "/controlPlane/version")).split('.').nth(1);
    minor.and_then(|minor| minor.parse().ok()).unwrap_or(0)
}

/// Google names the field in snake case.
fn violation(pointer: &str, description: &str) -> ApiError {
    let mut field = "aws_cluster".to_owned();
    for letter in pointer.replace('/', ".").chars() {
        field.extend(letter.is_ascii_uppercase().then_some('_'));
        field.push(letter.to_ascii_lowercase());
    }
    ApiError::bad_field(&field, description)
}
