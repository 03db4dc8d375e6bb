//! An instance as stored, which is its JSON with the write-only fields still in it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::Ipv6Addr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::{Value, json};

use super::error::{Error, require};
use super::{Place, features, link};
use crate::google::wire::{at, fill, put};
use crate::json::{items, text};

/// What each fingerprint covers, and where it is shown.
const FINGERPRINTS: [(&str, &str); 4] = [
    ("/labels", "/labelFingerprint"),
    ("/metadata/items", "/metadata/fingerprint"),
    ("/tags/items", "/tags/fingerprint"),
    ("", "/fingerprint"),
];

const EPHEMERAL: &str = "198.18.";
const FIRST_ID: u64 = 1 << 62;

/// Makes ids and addresses that differ from all recent ones.
#[derive(Default)]
pub(super) struct Numbers(u32);

impl Numbers {
    fn take(&mut self) -> u32 {
        self.0 += 1;
        self.0
    }

    fn two_octets(&mut self) -> String {
        let [.., high, low] = self.take().to_be_bytes();
        format!("{high}.{low}")
    }
}

/// Checks an insert's body and adds what the server would, apart from the disks.
pub(super) fn completed(
    mut instance: Value,
    place: &Place,
    numbers: &mut Numbers,
) -> Result<Value, Error> {
    let name = text(&instance["name"]).to_owned();
    require(
        is_name(&name),
        "resource.name must be 1 to 63 lowercase letters, digits and hyphens.",
    )?;
    instance["machineType"] = features::machine_type(&instance["machineType"], place)?.into();
    instance["guestAccelerators"] = accelerators(&instance, &instance, place)?;
    instance["resourcePolicies"] = features::policies(&instance, place)?.into();
    instance["scheduling"] = scheduling(instance["scheduling"].take(), &instance)?;
    features::complete_confidentiality(&mut instance)?;
    check_labels(&instance["labels"])?;
    let accounts = items(&instance["serviceAccounts"]).iter().map(service_account);
    instance["serviceAccounts"] = accounts.collect::<Result<_, _>>()?;

    let interfaces = items(&instance["networkInterfaces"]);
    require(!interfaces.is_empty(), "At least one network interface is required.")?;
    let interfaces = interfaces.iter().enumerate().map(|(index, given)| {
        let mut interface = interface(given.clone(), place, numbers)?;
        interface["name"] = format!("nic{index}").into();
        Ok(interface)
    });
    instance["networkInterfaces"] = interfaces.collect::<Result<_, Error>>()?;

    let server_set = [
        ("/kind", "compute#instance".into()),
        ("/id", (FIRST_ID + u64::from(numbers.take())).to_string()),
        ("/zone", link(&place.path())),
        ("/selfLink", link(&place.instance(&name))),
        ("/cpuPlatform", "Intel Cascade Lake".into()),
        ("/status", "PROVISIONING".into()),
    ];
    for (pointer, value) in server_set {
        put(&mut instance, pointer, value.into());
    }
    fill(&mut instance, "/canIpForward", false);
    fill(&mut instance, "/deletionProtection", false);
    fill(&mut instance, "/shieldedInstanceConfig/enableSecureBoot", false);
    fill(&mut instance, "/shieldedInstanceConfig/enableVtpm", true);
    fill(&mut instance, "/shieldedInstanceConfig/enableIntegrityMonitoring", true);
    Ok(instance)
}

/// What a read returns.
pub(super) fn shown(stored: &Value) -> Value {
    let mut instance = stored.clone();
    for (covered, place) in FINGERPRINTS {
        put(&mut instance, place, fingerprint(stored, covered).into());
    }
    for disk in instance["disks"].as_array_mut().into_iter().flatten() {
        // Though they are input only, a Hyperdisk's parameters come back in part.
        let is_hyperdisk = text(at(disk, "/initializeParams/diskType")).contains("/hyperdisk-");
        let parameters = is_hyperdisk.then(|| json!({ "provisionedIops": "3000" }));
        put(disk, "/initializeParams", parameters.into());
        for secret in ["/diskEncryptionKey/rawKey", "/diskEncryptionKey/rsaEncryptedKey"] {
            put(disk, secret, Value::Null);
        }
    }
    for list in ["/tags/items", "/serviceAccounts/0/scopes"] {
        if let Some(Value::Array(items)) = instance.pointer_mut(list) {
            items.sort_by(|one, other| text(one).cmp(text(other)));
        }
    }
    // A stopped instance gives back its ephemeral addresses.
    for interface in instance["networkInterfaces"].as_array_mut().into_iter().flatten() {
        for config in
            interface.get_mut("accessConfigs").and_then(Value::as_array_mut).into_iter().flatten()
        {
            if stored["status"] == "TERMINATED" && text(&config["natIP"]).starts_with(EPHEMERAL) {
                put(config, "/natIP", Value::Null);
            }
        }
    }
    if let Some(fields) = instance.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
    }
    instance
}

pub(super) fn fingerprint(instance: &Value, covered: &str) -> String {
    let mut hasher = DefaultHasher::new();
    at(instance, covered).to_string().hash(&mut hasher);
    URL_SAFE.encode(hasher.finish().to_be_bytes())
}

pub(super) fn accelerators(given: &Value, instance: &Value, place: &Place) -> Result<Value, Error> {
    if let Some(bundled) = features::bundled_gpus(text(&instance["machineType"]), place) {
        return Ok(bundled);
    }
    let linked = items(&given["guestAccelerators"]).iter().map(|accelerator| {
        let link = place.link_to("acceleratorTypes", &accelerator["acceleratorType"])?;
        Ok(json!({ "acceleratorType": link, "acceleratorCount": accelerator["acceleratorCount"] }))
    });
    linked.collect()
}

pub(super) fn scheduling(mut scheduling: Value, instance: &Value) -> Result<Value, Error> {
    let spot = scheduling["provisioningModel"] == "SPOT";
    let preemptible = spot || scheduling["preemptible"] == true;
    put(&mut scheduling, "/preemptible", preemptible.into());
    fill(&mut scheduling, "/automaticRestart", !preemptible);
    fill(&mut scheduling, "/onHostMaintenance", if preemptible { "TERMINATE" } else { "MIGRATE" });
    fill(&mut scheduling, "/provisioningModel", "STANDARD");
    if spot {
        fill(&mut scheduling, "/instanceTerminationAction", "STOP");
    }
    let (has_action, has_limit) = (
        scheduling["instanceTerminationAction"].is_string(),
        scheduling["maxRunDuration"].is_object(),
    );
    require(
        preemptible || has_action == has_limit,
        "A standard instance has a termination action if it has a time limit, and only then.",
    )?;
    let migrates = scheduling["onHostMaintenance"] == "MIGRATE";
    require(
        !(preemptible && (migrates || scheduling["automaticRestart"] == true)),
        "A preemptible instance can neither migrate nor restart automatically.",
    )?;
    require(
        !migrates || items(&instance["guestAccelerators"]).is_empty(),
        "Instances with guest accelerators do not support live migration.",
    )?;
    Ok(scheduling)
}

pub(super) fn service_account(given: &Value) -> Result<Value, Error> {
    let is_url = |scope: &Value| text(scope).starts_with("https://");
    require(items(&given["scopes"]).iter().all(is_url), "A scope must be a URL.")?;
    let email = match text(&given["email"]) {
        "default" => "123456789-compute@developer.gserviceaccount.com",
        email => email,
    };
    require(email.contains('@'), "A service account needs an email address.")?;
    Ok(json!({ "email": email, "scopes": items(&given["scopes"]) }))
}

pub(super) fn check_labels(labels: &Value) -> Result<(), Error> {
    let fits = |text: &str| {
        let allowed = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        text.chars().count() <= 63
            && text.chars().all(|letter| allowed(letter) && !letter.is_uppercase())
    };
    let mut entries = labels.as_object().into_iter().flatten();
    require(entries.all(|(key, value)| fits(key) && fits(text(value))), "A label is not valid.")
}

pub(super) fn access_config(
    mut config: Value,
    place: &Place,
    numbers: &mut Numbers,
) -> Result<Value, Error> {
    if place.project.starts_with("private") {
        let why = "Constraint constraints/compute.vmExternalIpAccess violated for this project.";
        return Err(Error::new(412, "conditionNotMet", why));
    }
    require(
        !text(&config["natIP"]).starts_with(EPHEMERAL),
        "That external address is not reserved.",
    )?;
    fill(&mut config, "/name", "external-nat");
    fill(&mut config, "/type", "ONE_TO_ONE_NAT");
    fill(&mut config, "/networkTier", "PREMIUM");
    fill(&mut config, "/natIP", format!("{EPHEMERAL}{}", numbers.two_octets()));
    Ok(with_absolute_name(config))
}

pub(super) fn with_absolute_name(mut config: Value) -> Value {
    if let Some(Value::String(name)) = config.get_mut("publicPtrDomainName") {
        *name = format!("{}.", name.trim_end_matches('.'));
    }
    config
}

/// Every subnetwork here has external IPv6 ranges, so an interface gets one without asking.
fn ipv6_access_config(mut config: Value, numbers: &mut Numbers) -> Result<Value, Error> {
    fill(&mut config, "/name", "external-ipv6");
    fill(&mut config, "/type", "DIRECT_IPV6");
    fill(&mut config, "/networkTier", "PREMIUM");
    fill(&mut config, "/externalIpv6", format!("2001:db8:{:x}::", numbers.take() % 0x1_0000));
    fill(&mut config, "/externalIpv6PrefixLength", 96);
    let address = text(&config["externalIpv6"]).parse::<Ipv6Addr>();
    let groups = address.map_err(|_| Error::invalid("That is not an IPv6 address."))?.segments();
    config["externalIpv6"] = groups.map(|group| format!("{group:x}")).join(":").into();
    Ok(with_absolute_name(config))
}

fn interface(mut interface: Value, place: &Place, numbers: &mut Numbers) -> Result<Value, Error> {
    let project = &place.project;
    let region = place.zone.rsplit_once('-').map_or("", |(region, _)| region);
    fill(&mut interface, "/network", format!("projects/{project}/global/networks/default"));
    let network = text(&interface["network"]).rsplit('/').next().unwrap_or_default().to_owned();
    fill(
        &mut interface,
        "/subnetwork",
        format!("projects/{project}/regions/{region}/subnetworks/{network}"),
    );
    for field in ["network", "subnetwork"] {
        interface[field] = place.expand(text(&interface[field]))?.into();
    }
    let in_region = text(&interface["subnetwork"]).contains(&format!("/regions/{region}/"));
    require(in_region, "The subnetwork must be in the instance's region.")?;
    let octets = numbers.two_octets();
    fill(&mut interface, "/networkIP", format!("10.250.{octets}"));
    fill(&mut interface, "/stackType", "IPV4_ONLY");
    for range in
        interface.get_mut("aliasIpRanges").and_then(Value::as_array_mut).into_iter().flatten()
    {
        if let Some(length) = text(&range["ipCidrRange"]).strip_prefix('/') {
            put(range, "/ipCidrRange", format!("100.{octets}.0/{length}").into());
        } else if !text(&range["ipCidrRange"]).contains('/') {
            put(range, "/ipCidrRange", format!("{}/32", text(&range["ipCidrRange"])).into());
        }
    }
    let configs = items(&interface["accessConfigs"]);
    require(configs.len() <= 1, "An interface has one access config at most.")?;
    interface["accessConfigs"] = configs
        .iter()
        .map(|config| access_config(config.clone(), place, numbers))
        .collect::<Result<_, _>>()?;
    let ipv6 = at(&interface, "/ipv6AccessConfigs/0").clone();
    if interface["stackType"] == "IPV4_ONLY" {
        require(ipv6.is_null(), "An IPv4 interface takes no IPv6 access config.")?;
    } else {
        interface["ipv6AccessConfigs"] = json!([ipv6_access_config(ipv6, numbers)?]);
    }
    Ok(interface)
}

/// Its addresses, each internal one with its network.
pub(super) fn addresses(instance: &Value) -> impl Iterator<Item = (&str, &str)> {
    items(&instance["networkInterfaces"]).iter().flat_map(|interface| {
        let external =
            items(&interface["accessConfigs"]).iter().map(|config| (text(&config["natIP"]), ""));
        external.chain([(text(&interface["networkIP"]), text(&interface["network"]))])
    })
}

fn is_name(name: &str) -> bool {
    let allowed =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    name.len() <= 63
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(allowed)
}
