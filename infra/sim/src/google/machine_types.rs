//! How Compute Engine answers with a machine type, and what some types come with.

/// For each series, the memory in MB that each CPU of a predefined type has.
const PREDEFINED: [(&str, &[(&str, u64)]); 5] = [
    ("n1", &[("standard", 3840), ("highmem", 6656)]),
    ("e2", &[("highcpu", 1024), ("standard", 4096), ("highmem", 8192)]),
    ("n2", &[("highcpu", 1024), ("standard", 4096), ("highmem", 8192)]),
    ("n2d", &[("highcpu", 1024), ("standard", 4096), ("highmem", 8192)]),
    ("n4", &[("highcpu", 2048), ("standard", 4096), ("highmem", 8192)]),
];
const SHARED_CORE: [(&str, &str); 3] = [("micro", "1024"), ("small", "2048"), ("medium", "4096")];
const GPUS: [(&str, &str); 4] = [
    ("a2-ultragpu-", "nvidia-a100-80gb"),
    ("a2-", "nvidia-tesla-a100"),
    ("a3-", "nvidia-h100-80gb"),
    ("g2-", "nvidia-l4"),
];

/// The link, with a custom type spelt as the predefined one of its size if there is one.
pub(super) fn respelt(link: &str) -> String {
    let (collection, name) = link.split_at(link.rfind('/').map_or(0, |slash| slash + 1));
    let name = name.replace("n1-custom-", "custom-");
    format!("{collection}{}", predefined(&name).unwrap_or(name))
}

/// The model and number of the GPUs that are part of this type.
pub(super) fn gpus(link: &str) -> Option<(&'static str, u64)> {
    let name = link.rsplit('/').next()?;
    let (_, model) = GPUS.iter().find(|(prefix, _)| name.starts_with(prefix))?;
    let count = match name.rsplit('-').next()? {
        "24" => 2,
        "48" => 4,
        "96" => 8,
        size => size.strip_suffix('g').and_then(|count| count.parse().ok()).unwrap_or(1),
    };
    Some((model, count))
}

pub(super) fn has_local_ssd(link: &str) -> bool {
    link.ends_with("lssd") || link.contains("/a2-ultragpu-") || link.contains("/a3-")
}

fn predefined(name: &str) -> Option<String> {
    let (series, size) = name.trim_end_matches("-ext").split_once("custom-")?;
    let series = series.strip_suffix('-').unwrap_or("n1");
    let (cpus, memory) = size.split_once('-')?;
    if series == "e2" && SHARED_CORE.contains(&(cpus, memory)) {
        return Some(format!("e2-{cpus}"));
    }
    let (count, memory) = (cpus.parse::<u64>().ok()?, memory.parse::<u64>().ok()?);
    let (_, classes) = PREDEFINED.iter().find(|(known, _)| *known == series)?;
    let (class, _) = classes.iter().find(|(_, each)| each.checked_mul(count) == Some(memory))?;
    (count.is_power_of_two() || count.is_multiple_of(16))
        .then(|| format!("{series}-{class}-{cpus}"))
}
