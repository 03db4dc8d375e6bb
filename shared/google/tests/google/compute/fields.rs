//! No property is silently ignored.

use std::collections::BTreeSet;

use longhaul_embedded::fields_without_a_rule;
use longhaul_protocol::cloudformation::Status;
use longhaul_protocol::properties::Block;
use serde_json::{Value, json};

use super::{KEYS, calls, cloud, created, fact, fails, spec, succeeds};

/// What an update from the smallest instance does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Update {
    InPlace,
    Replaces,
    Refused,
}
use Update::{InPlace, Refused, Replaces};

/// Properties, and text that each of the cloud's facts must then hold.
type Case = (Update, Value, &'static [(&'static str, &'static str)]);

/// These tell Longhaul what to do, and have tests of their own.
const DIRECTIONS: [&str; 7] = [
    "Adopt",
    "OnDelete",
    "AllowReplacement",
    "OnDeadline",
    "MovedFrom",
    "AllowStoppingForUpdate",
    "DiscardLocalSsd",
];

fn instance_cases() -> Vec<Case> {
    let affinity = json!({ "Key": "rack", "Operator": "NOT_IN", "Values": ["r7"] });
    let shielding = json!({ "EnableSecureBoot": true, "EnableVtpm": false, "EnableIntegrityMonitoring": false });
    let spot = json!({ "ProvisioningModel": "SPOT", "InstanceTerminationAction": "DELETE" });
    vec![
        (Replaces, json!({ "Name": "till" }), &[("/name", "till")]),
        (Replaces, json!({ "Project": "depot" }), &[("/selfLink", "/projects/depot/")]),
        (Replaces, json!({ "Zone": "asia-east1-b" }), &[("/zone", "/asia-east1-b")]),
        (Replaces, json!({ "Hostname": "till.shop.test" }), &[("/hostname", "till.shop.test")]),
        (InPlace, json!({ "MachineType": "e2-micro" }), &[("/machineType", "/e2-micro")]),
        (InPlace, json!({ "MinCpuPlatform": "AMD Milan" }), &[("/minCpuPlatform", "AMD Milan")]),
        (InPlace, json!({ "Description": "Kasse für 1" }), &[("/description", "Kasse für 1")]),
        (InPlace, json!({ "CanIpForward": true }), &[("/canIpForward", "true")]),
        (InPlace, json!({ "Labels": { "tier": "gold" } }), &[("/labels/tier", "gold")]),
        (
            InPlace,
            json!({ "Metadata": { "role": "" } }),
            &[("/metadata/items", r#""role","value":"""#)],
        ),
        (
            InPlace,
            json!({ "MetadataStartupScript": "ls" }),
            &[("/metadata/items", r#""startup-script","value":"ls""#)],
        ),
        (InPlace, json!({ "Tags": ["web", "ssh"] }), &[("/tags/items", r#""web","ssh""#)]),
        (InPlace, json!({ "DeletionProtection": true }), &[("/deletionProtection", "true")]),
        (InPlace, json!({ "DesiredStatus": "TERMINATED" }), &[("/status", "TERMINATED")]),
        (
            InPlace,
            json!({ "ServiceAccount": { "Email": "till@shop.test", "Scopes": ["storage-ro"] } }),
            &[
                ("/serviceAccounts/0/email", "till@"),
                ("/serviceAccounts/0/scopes", "devstorage.read_only"),
            ],
        ),
        (
            InPlace,
            json!({ "ServiceAccount": { "Scopes": [] } }),
            &[("/serviceAccounts/0/email", "-compute@")],
        ),
        (
            InPlace,
            json!({ "GuestAccelerator": [{ "Type": "nvidia-l4", "Count": 2 }] }),
            &[
                ("/guestAccelerators/0/acceleratorType", "/nvidia-l4"),
                ("/guestAccelerators/0/acceleratorCount", "2"),
            ],
        ),
        (
            InPlace,
            json!({ "ShieldedInstanceConfig": shielding }),
            &[
                ("/shieldedInstanceConfig/enableSecureBoot", "true"),
                ("/shieldedInstanceConfig/enableVtpm", "false"),
                ("/shieldedInstanceConfig/enableIntegrityMonitoring", "false"),
            ],
        ),
        (
            InPlace,
            json!({ "Scheduling": { "AutomaticRestart": false, "OnHostMaintenance": "TERMINATE" } }),
            &[
                ("/scheduling/automaticRestart", "false"),
                ("/scheduling/onHostMaintenance", "TERMINATE"),
            ],
        ),
        (
            InPlace,
            json!({ "Scheduling": { "MinNodeCpus": 2, "NodeAffinities": [affinity] } }),
            &[
                ("/scheduling/minNodeCpus", "2"),
                ("/scheduling/nodeAffinities/0", r#""rack","operator":"NOT_IN","values":["r7"]"#),
            ],
        ),
        (
            Replaces,
            json!({ "Scheduling": { "Preemptible": true } }),
            &[("/scheduling/preemptible", "true")],
        ),
        (
            Replaces,
            json!({ "Scheduling": spot }),
            &[
                ("/scheduling/provisioningModel", "SPOT"),
                ("/scheduling/instanceTerminationAction", "DELETE"),
            ],
        ),
    ]
}

fn feature_cases() -> Vec<Case> {
    let features = json!({
        "EnableNestedVirtualization": true, "PerformanceMonitoringUnit": "STANDARD",
        "ThreadsPerCore": 1, "TurboMode": "ALL_CORE_MAX", "VisibleCoreCount": 2,
    });
    let limit = json!({
        "MaxRunDuration": { "Seconds": 3600, "Nanos": 5 }, "InstanceTerminationAction": "DELETE",
        "OnInstanceStopAction": { "DiscardLocalSsd": true },
    });
    let named = json!({ "Key": "compute.googleapis.com/reservation-name", "Values": ["night"] });
    vec![
        (
            InPlace,
            json!({ "AdvancedMachineFeatures": features }),
            &[
                ("/advancedMachineFeatures/enableNestedVirtualization", "true"),
                ("/advancedMachineFeatures/performanceMonitoringUnit", "STANDARD"),
                ("/advancedMachineFeatures/threadsPerCore", "1"),
                ("/advancedMachineFeatures/turboMode", "ALL_CORE_MAX"),
                ("/advancedMachineFeatures/visibleCoreCount", "2"),
            ],
        ),
        (
            Replaces,
            json!({ "AdvancedMachineFeatures": { "EnableUefiNetworking": true } }),
            &[("/advancedMachineFeatures/enableUefiNetworking", "true")],
        ),
        (InPlace, json!({ "EnableDisplay": true }), &[("/displayDevice/enableDisplay", "true")]),
        (
            InPlace,
            json!({ "NetworkPerformanceConfig": { "TotalEgressBandwidthTier": "TIER_1" } }),
            &[("/networkPerformanceConfig", "TIER_1")],
        ),
        (
            InPlace,
            json!({ "ResourcePolicies": ["nightly"] }),
            &[("/resourcePolicies/0", "/regions/europe-west4/resourcePolicies/nightly")],
        ),
        (
            InPlace,
            json!({ "ReservationAffinity": { "Type": "NO_RESERVATION" } }),
            &[("/reservationAffinity", "NO_RESERVATION")],
        ),
        (
            Replaces,
            json!({ "ReservationAffinity": { "Type": "SPECIFIC_RESERVATION", "SpecificReservation": named } }),
            &[
                ("/reservationAffinity/key", "reservation-name"),
                ("/reservationAffinity/values", "night"),
            ],
        ),
        (
            Replaces,
            json!({ "ConfidentialInstanceConfig": { "EnableConfidentialCompute": true } }),
            &[("/confidentialInstanceConfig/enableConfidentialCompute", "true")],
        ),
        (
            Replaces,
            json!({ "ConfidentialInstanceConfig": { "ConfidentialInstanceType": "TDX" } }),
            &[("/confidentialInstanceConfig", "TDX")],
        ),
        (
            InPlace,
            json!({ "Scheduling": { "MaxRunDuration": { "Seconds": 600 } } }),
            &[("/scheduling/instanceTerminationAction", "STOP")],
        ),
        (
            InPlace,
            json!({ "Scheduling": limit }),
            &[
                ("/scheduling/maxRunDuration/seconds", "3600"),
                ("/scheduling/maxRunDuration/nanos", "5"),
                ("/scheduling/instanceTerminationAction", "DELETE"),
                ("/scheduling/onInstanceStopAction/discardLocalSsd", "true"),
            ],
        ),
    ]
}

fn disk_cases() -> Vec<Case> {
    let boot = |disk: Value| json!({ "BootDisk": disk });
    let params = |params: Value| boot(json!({ "InitializeParams": params }));
    let attached = |disk: Value| json!({ "AttachedDisk": [disk] });
    let (kms, account) = ("projects/shop/locations/eu/keyRings/r/cryptoKeys/k", "keys@shop.test");
    let wrapped = format!("{}AA==", "A".repeat(340));
    vec![
        (
            InPlace,
            params(json!({ "Labels": { "tier": "gold" } })),
            &[("/disks/0/initializeParams/labels/tier", "gold")],
        ),
        (InPlace, params(json!({ "Size": 40 })), &[("/disks/0/diskSizeGb", "40")]),
        (
            Replaces,
            params(json!({ "Type": "pd-ssd" })),
            &[("/disks/0/initializeParams/diskType", "/pd-ssd")],
        ),
        (
            Replaces,
            params(json!({ "Image": "rhel-9" })),
            &[("/disks/0/initializeParams/sourceImage", "/rhel-9")],
        ),
        (
            Replaces,
            boot(json!({ "Source": "kept", "InitializeParams": null })),
            &[("/disks/0/source", "/kept")],
        ),
        (InPlace, boot(json!({ "AutoDelete": false })), &[("/disks/0/autoDelete", "false")]),
        (Replaces, boot(json!({ "DeviceName": "system" })), &[("/disks/0/deviceName", "system")]),
        (Replaces, boot(json!({ "Interface": "NVME" })), &[("/disks/0/interface", "NVME")]),
        (Replaces, boot(json!({ "Mode": "READ_ONLY" })), &[("/disks/0/mode", "READ_ONLY")]),
        (
            Refused,
            boot(json!({ "DiskEncryptionKeyRaw": KEYS[0] })),
            &[("/disks/0/diskEncryptionKey/rawKey", KEYS[0])],
        ),
        (
            Refused,
            boot(json!({ "DiskEncryptionKeyRsa": wrapped })),
            &[("/disks/0/diskEncryptionKey/rsaEncryptedKey", "AA==")],
        ),
        (
            Replaces,
            boot(json!({ "KmsKeySelfLink": kms, "DiskEncryptionServiceAccount": account })),
            &[
                ("/disks/0/diskEncryptionKey/kmsKeyName", "/cryptoKeys/k"),
                ("/disks/0/diskEncryptionKey/kmsKeyServiceAccount", "keys@"),
            ],
        ),
        (
            InPlace,
            attached(json!({ "Source": "orders", "DeviceName": "data", "Mode": "READ_ONLY" })),
            &[
                ("/disks/1/source", "/orders"),
                ("/disks/1/deviceName", "data"),
                ("/disks/1/mode", "READ_ONLY"),
            ],
        ),
        (
            InPlace,
            attached(json!({ "Source": "a", "DiskEncryptionKeyRaw": KEYS[1] })),
            &[("/disks/1/diskEncryptionKey/rawKey", KEYS[1])],
        ),
        (
            InPlace,
            attached(json!({ "Source": "a", "DiskEncryptionKeyRsa": wrapped })),
            &[("/disks/1/diskEncryptionKey/rsaEncryptedKey", "AA==")],
        ),
        (
            InPlace,
            attached(
                json!({ "Source": "a", "KmsKeySelfLink": kms, "DiskEncryptionServiceAccount": account }),
            ),
            &[
                ("/disks/1/diskEncryptionKey/kmsKeyName", "/cryptoKeys/k"),
                ("/disks/1/diskEncryptionKey/kmsKeyServiceAccount", "keys@"),
            ],
        ),
        (
            Replaces,
            json!({ "ScratchDisk": [{ "Interface": "NVME", "DeviceName": "fast", "Size": 3000 }] }),
            &[
                ("/disks/1/interface", "NVME"),
                ("/disks/1/deviceName", "fast"),
                ("/disks/1/diskSizeGb", "3000"),
            ],
        ),
    ]
}

fn network_cases() -> Vec<Case> {
    let interface = |field: &str, value: Value| {
        let mut interface = json!({ "Network": "default" });
        interface[field] = value;
        json!({ "NetworkInterface": [interface] })
    };
    let external = json!({ "NatIp": "203.0.113.7", "NetworkTier": "STANDARD", "PublicPtrDomainName": "till.shop.test." });
    let aliases = json!([{ "IpCidrRange": "/28", "SubnetworkRangeName": "pods" }]);
    let ipv6 = json!({
        "ExternalIpv6": "2001:db8:7::", "ExternalIpv6PrefixLength": 96, "Name": "door",
        "NetworkTier": "PREMIUM", "PublicPtrDomainName": "till.shop.test",
    });
    vec![
        (
            InPlace,
            interface("AccessConfig", json!({})),
            &[("/networkInterfaces/0/accessConfigs/0/natIP", ".")],
        ),
        (
            InPlace,
            interface("AccessConfig", external),
            &[
                ("/networkInterfaces/0/accessConfigs/0/natIP", "203.0.113.7"),
                ("/networkInterfaces/0/accessConfigs/0/networkTier", "STANDARD"),
                ("/networkInterfaces/0/accessConfigs/0/publicPtrDomainName", "till.shop.test"),
            ],
        ),
        (
            Refused,
            interface("Network", "back".into()),
            &[("/networkInterfaces/0/network", "/back")],
        ),
        (
            Refused,
            interface("NetworkIp", "10.0.0.9".into()),
            &[("/networkInterfaces/0/networkIP", "10.0.0.9")],
        ),
        (
            Refused,
            interface("NicType", "GVNIC".into()),
            &[("/networkInterfaces/0/nicType", "GVNIC")],
        ),
        (
            Refused,
            interface("StackType", "IPV4_IPV6".into()),
            &[("/networkInterfaces/0/stackType", "IPV4_IPV6")],
        ),
        (
            Refused,
            json!({ "NetworkInterface": [{ "Network": "default", "StackType": "IPV4_IPV6", "Ipv6AccessConfig": ipv6 }] }),
            &[
                ("/networkInterfaces/0/ipv6AccessConfigs/0/externalIpv6", "2001:db8:7:"),
                ("/networkInterfaces/0/ipv6AccessConfigs/0/name", "door"),
                ("/networkInterfaces/0/ipv6AccessConfigs/0/publicPtrDomainName", "till.shop.test"),
            ],
        ),
        (Refused, interface("QueueCount", 4.into()), &[("/networkInterfaces/0/queueCount", "4")]),
        (
            Refused,
            interface("AliasIpRange", aliases),
            &[("/networkInterfaces/0/aliasIpRanges/0", r#"/28","subnetworkRangeName":"pods"#)],
        ),
        (
            Refused,
            json!({ "NetworkInterface": [{ "Subnetwork": "apps", "SubnetworkProject": "host" }] }),
            &[(
                "/networkInterfaces/0/subnetwork",
                "/projects/host/regions/europe-west4/subnetworks/apps",
            )],
        ),
    ]
}

fn cases() -> impl Iterator<Item = Case> {
    [instance_cases(), feature_cases(), disk_cases(), network_cases()].into_iter().flatten()
}

fn shows(fixture: &longhaul_embedded::Fixture, (_, patch, facts): &Case) -> Result<(), String> {
    let missing =
        facts.iter().find(|(pointer, text)| !fact(fixture, pointer).to_string().contains(text));
    missing.map_or(Ok(()), |(pointer, _)| {
        Err(format!("{patch}: {pointer} is {}", fact(fixture, pointer)))
    })
}

#[tokio::test]
async fn every_property_has_a_rule_and_a_case() {
    fn declared(block: &Block, prefix: &str) -> Vec<String> {
        let each = block.properties.iter().flat_map(|property| {
            let name = format!("{prefix}{}", property.name);
            if let Some(inner) = property.shape.inner_block() {
                declared(inner, &format!("{name}."))
            } else {
                vec![name]
            }
        });
        each.collect()
    }
    fn given(value: &Value, prefix: &str) -> Vec<String> {
        let items = value.as_array().into_iter().flatten().flat_map(|item| given(item, prefix));
        let entries = value.as_object().into_iter().flatten().flat_map(|(name, inner)| {
            given(inner, &format!("{prefix}{name}.")).into_iter().chain([format!("{prefix}{name}")])
        });
        items.chain(entries).collect()
    }
    let kind = cloud().await.kind;
    assert_eq!(fields_without_a_rule(&kind), [""; 0]);
    let tried: BTreeSet<_> = cases().flat_map(|(_, patch, _)| given(&patch, "")).collect();
    let mut untried = declared(&kind.schema().root, "");
    untried.retain(|name| !tried.contains(name) && !DIRECTIONS.contains(&name.as_str()));
    assert_eq!(untried, [""; 0]);
}

#[tokio::test]
async fn a_create_sets_every_property_in_one_call_and_shows_no_drift() {
    for case in cases() {
        let mut fixture = cloud().await;
        succeeds(fixture.create(spec(case.1.clone())).await);
        shows(&fixture, &case).unwrap();
        let mut calls = calls(&fixture);
        calls.retain(|call| call != "stop");
        assert_eq!(calls, ["insert"], "{}", case.1);
        assert_eq!(fixture.drift().await, [], "{}", case.1);
    }
}

#[tokio::test]
async fn an_update_makes_or_refuses_every_change_and_removing_a_property_undoes_it() {
    let consent = json!({ "AllowReplacement": true, "AllowStoppingForUpdate": true });
    for case in cases() {
        let (expected, patch, _) = &case;
        let mut fixture = created(consent.clone()).await;
        let id = fixture.id.clone();
        let response = fixture.patch(patch.clone()).await;
        let happened = match response.status {
            Status::Failed => Refused,
            Status::Success if fixture.id == id => InPlace,
            Status::Success => Replaces,
        };
        assert_eq!(happened, *expected, "{patch}: {}", response.reason);
        if happened == Refused {
            assert_eq!(calls(&fixture), [""; 0], "{patch}");
            continue;
        }
        shows(&fixture, &case).unwrap();
        let stays = patch["BootDisk"]["InitializeParams"]["Size"].is_number()
            || patch["DesiredStatus"].is_string();
        if happened == InPlace && !stays {
            succeeds(fixture.update(spec(consent.clone())).await);
            assert!(shows(&fixture, &case).is_err(), "{patch} outlived its removal");
        }
    }
}

#[tokio::test]
async fn what_is_unsupported_or_contradictory_is_refused_by_name_before_any_call() {
    let script = json!({ "Metadata": { "startup-script": "a" }, "MetadataStartupScript": "b" });
    for (patch, reason) in [
        (json!({ "key_revocation_action_type": "STOP" }), "action_type: is not supported"),
        (
            json!({ "Scheduling": { "availability_domain": 1 } }),
            "availability_domain: is not supported",
        ),
        (json!({ "SelfLink": "x" }), "SelfLink: is an output"),
        (json!({ "Labels": { "longhaul-owner": "me" } }), "is reserved"),
        (json!({ "BootDisk": { "Source": "kept" } }), "BootDisk.Source: is an existing disk"),
        (json!({ "BootDisk": { "InitializeParams": null } }), "Image: is required"),
        (json!({ "BootDisk": { "InitializeParams": { "Image": "a/../b?" } } }), "must be an image"),
        (json!({ "BootDisk": { "DiskEncryptionKeyRaw": "short" } }), "must be 256 bits"),
        (
            json!({ "AttachedDisk": [{ "Source": "a" }, { "Source": "a" }] }),
            "1.Source: is already in the list",
        ),
        (json!({ "NetworkInterface": [{}] }), "0.Network: is required"),
        (
            json!({ "NetworkInterface": [{ "Network": "default", "NetworkIp": "addresses/db" }] }),
            "0.NetworkIp: must be an IPv4 address",
        ),
        (
            json!({ "NetworkInterface": [{ "Network": "default", "AccessConfig": { "NatIp": "door" } }] }),
            "0.AccessConfig.NatIp: must be an IPv4 address",
        ),
        (
            json!({ "Scheduling": { "Preemptible": true, "AutomaticRestart": true } }),
            "must be false",
        ),
        (script, "keep one"),
    ] {
        let mut fixture = cloud().await;
        fails(fixture.create(spec(patch)).await, reason);
        assert_eq!(calls(&fixture), [""; 0]);
    }
}
