//! What the name of a machine type says.

use crate::names::{last_segment, same_resource};

const GPU_SERIES: [&str; 6] = ["a2", "a3", "a4", "a4x", "g2", "g4"];

/// Such as `n2`.
pub fn series(machine_type: &str) -> &str {
    match last_segment(machine_type).split('-').next().unwrap_or_default() {
        "custom" => "n1",
        series => series,
    }
}

pub fn brings_gpus(machine_type: &str) -> bool {
    GPU_SERIES.contains(&series(machine_type))
}

pub fn brings_scratch_disks(machine_type: &str) -> bool {
    let name = last_segment(machine_type);
    name.contains("lssd")
        || name.starts_with("a2-ultragpu-")
        || matches!(series(name), "a3" | "a4" | "a4x" | "z3")
}

/// As [`same_resource`], except that a custom machine type is also the predefined one of its size,
/// which is how Compute Engine answers.
pub fn same(one: &str, other: &str) -> bool {
    same_resource(one, other)
        || series(one) == series(other) && size(one).is_some() && size(one) == size(other)
}

/// Its CPUs, as a number or a share such as `small`, and its memory in MB.
pub fn size(machine_type: &str) -> Option<(&str, u64)> {
    let name = last_segment(machine_type).trim_end_matches("-ext");
    match name.split('-').collect::<Vec<_>>()[..] {
        ["custom", cpus, memory] | [_, "custom", cpus, memory] => {
            Some((cpus, memory.parse().ok()?))
        }
        ["e2", "micro"] => Some(("micro", 1024)),
        ["e2", "small"] => Some(("small", 2048)),
        ["e2", "medium"] => Some(("medium", 4096)),
        [series, class, cpus] => {
            Some((cpus, memory_for_each_cpu(series, class)?.checked_mul(cpus.parse().ok()?)?))
        }
        _ => None,
    }
}

/// For the series that have custom types.
fn memory_for_each_cpu(series: &str, class: &str) -> Option<u64> {
    match (series, class) {
        ("n1", "standard") => Some(3840),
        ("n1", "highmem") => Some(6656),
        ("e2" | "n2" | "n2d", "highcpu") => Some(1024),
        ("n4" | "n4a" | "n4d", "highcpu") => Some(2048),
        ("e2" | "n2" | "n2d" | "n4" | "n4a" | "n4d" | "g2", "standard") => Some(4096),
        ("e2" | "n2" | "n2d" | "n4" | "n4a" | "n4d", "highmem") => Some(8192),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_custom_type_is_the_predefined_one_of_its_series_and_size() {
        for (custom, answer) in [
            ("e2-custom-4-4096", "zones/a/machineTypes/e2-highcpu-4"),
            ("n2-custom-16-131072", "n2-highmem-16"),
            ("custom-32-212992-ext", "n1-highmem-32"),
            ("n1-custom-2-4096", "custom-2-4096"),
            ("n2d-custom-2-10240-ext", "n2d-custom-2-10240"),
            ("e2-custom-small-2048", "e2-small"),
        ] {
            assert!(same(custom, answer), "{custom}");
        }
        for (one, other) in [
            ("n2-custom-4-4096", "e2-highcpu-4"),
            ("e2-custom-4-8192", "e2-highcpu-4"),
            ("e2-custom-2-4096", "e2-medium"),
            ("c3-standard-4", "c3-highmem-4"),
        ] {
            assert!(!same(one, other), "{one}");
        }
    }
}
