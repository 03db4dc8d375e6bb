use std::net::Ipv4Addr;

use google_cloud_gkemulticloud_v1::model::aws_volume_template::VolumeType;
use longhaul_engine::{Path, Problem};
use serde_json::Value;

use super::spec::{Authorization, Spec, Volume};
use crate::labels;

const LONGEST_DESCRIPTION: usize = 255;
const LONGEST_TAG_KEY: usize = 127;
const LONGEST_TAG_VALUE: usize = 255;

pub fn complete(properties: &mut Value) {
    if let Some(Value::String(project)) = properties.pointer_mut("/Fleet/Project")
        && !project.starts_with("projects/")
    {
        project.insert_str(0, "projects/");
    }
}

pub fn problems(spec: &Spec) -> Vec<Problem> {
    let mut problems = labels::reserved_keys("Annotations", spec.annotations.as_ref());
    if spec.description.as_ref().is_some_and(|text| text.len() > LONGEST_DESCRIPTION) {
        let message = format!("must be at most {LONGEST_DESCRIPTION} bytes");
        problems.push(Problem::new("Description", message));
    }
    let Authorization { admin_users, admin_groups } = &spec.authorization;
    if admin_users.iter().all(Vec::is_empty) && admin_groups.iter().all(Vec::is_empty) {
        problems.push(Problem::new("Authorization", "must have AdminUsers or AdminGroups"));
    }
    let (control_plane, networking) = (&spec.control_plane, &spec.networking);
    for (key, value) in control_plane.tags.iter().flatten() {
        if key.chars().count() > LONGEST_TAG_KEY || value.chars().count() > LONGEST_TAG_VALUE {
            let message = format!(
                "must have a key of at most {LONGEST_TAG_KEY} characters and a value of at most {LONGEST_TAG_VALUE}"
            );
            problems.push(Problem::new(Path::from("ControlPlane.Tags").join(key), message));
        }
    }
    for (name, volume) in
        [("RootVolume", &control_plane.root_volume), ("MainVolume", &control_plane.main_volume)]
    {
        let path = Path::from("ControlPlane").join(name);
        let settings = volume.iter().flat_map(settings_needing_gp3);
        problems.extend(settings.map(|name| {
            Problem::new(path.join(name), "needs VolumeType GP3")
                .resting_on([path.join("VolumeType")])
        }));
    }
    for (path, ranges) in [
        ("Networking.PodAddressCidrBlocks", &networking.pod_address_cidr_blocks),
        ("Networking.ServiceAddressCidrBlocks", &networking.service_address_cidr_blocks),
    ] {
        if !ranges.iter().all(|range| ipv4_range(range).is_some()) {
            problems.push(Problem::new(path, "must hold an IPv4 range, such as 10.2.0.0/16"));
        }
    }
    let [pods, services] =
        [&networking.pod_address_cidr_blocks, &networking.service_address_cidr_blocks]
            .map(|ranges| ipv4_range(ranges.first()?));
    if pods.zip(services).is_some_and(|(pods, services)| overlap(pods, services)) {
        let message = "must not overlap PodAddressCidrBlocks";
        problems.push(
            Problem::new("Networking.ServiceAddressCidrBlocks", message)
                .resting_on(["Networking.PodAddressCidrBlocks"]),
        );
    }
    problems
}

fn settings_needing_gp3(volume: &Volume) -> impl Iterator<Item = &'static str> {
    let is_gp3 = volume.volume_type.as_ref().is_some_and(|kind| *kind == VolumeType::Gp3);
    let settings = [("Iops", volume.iops), ("Throughput", volume.throughput)].into_iter();
    settings.filter(move |(_, value)| value.is_some() && !is_gp3).map(|(name, _)| name)
}

/// Its address, and the length of its prefix.
fn ipv4_range(text: &str) -> Option<(u32, u32)> {
    let (address, length) = text.split_once('/')?;
    let length = length.parse().ok().filter(|length| *length <= Ipv4Addr::BITS)?;
    Some((address.parse::<Ipv4Addr>().ok()?.to_bits(), length))
}

fn overlap((one, length): (u32, u32), (other, other_length): (u32, u32)) -> bool {
    (one ^ other).leading_zeros() >= length.min(other_length)
}
