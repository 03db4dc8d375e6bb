use longhaul_tfstate::{Standing, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Cloud, state};

const FORMAT_3: &str = r#"{
  "version": 3, "serial": 41, "unheard_of": 123456789012345678901234567890.10,
  "modules": [
    { "path": ["root"], "resources": {
      "data.google_compute_instance.peer": { "type": "google_compute_instance", "primary": { "attributes": {} } },
      "null_resource.x": { "type": "null_resource", "primary": { "attributes": {"z": "\u003c", "a": "1"} } }
    } },
    { "path": ["root", "eu", "web"], "resources": {
      "google_compute_instance.till.3": {
        "type": "google_compute_instance",
        "primary": {
          "id": "till",
          "attributes": { "metadata.0.a": "b" },
          "tainted": true
        },
        "deposed": [{ "id": "old", "attributes": {}, "meta": { "schema_version": "5", "kept": 1 } }]
      }
    } }
  ]
}
"#;

fn refusal(text: &str) -> String {
    Cloud::default().migrate_text(text).unwrap_err()
}

#[test]
fn format_3_is_printed_back_with_only_instances_and_the_serial_changed() {
    let migrated = Cloud::default().migrate_text(FORMAT_3).unwrap();
    let untouched =
        FORMAT_3.lines().filter(|line| !line.contains("metadata") && !line.contains("deposed"));
    for line in untouched {
        assert!(migrated.contains(&line.replace("41", "42")), "{line} is not in {migrated}");
    }
    let state: Value = serde_json::from_str(&migrated).unwrap();
    let resource = &state["modules"][1]["resources"]["google_compute_instance.till.3"];
    assert_eq!(resource["primary"]["attributes"]["metadata.a"], "b");
    assert_eq!(resource["primary"]["meta"], json!({ "schema_version": "6" }));
    assert_eq!(resource["deposed"][0]["meta"], json!({ "schema_version": "6", "kept": 1 }));
    assert_eq!(Cloud::default().migrate_text(&migrated), Ok(migrated));
}

#[test]
fn crlf_changes_nothing() {
    let saved = FORMAT_3.replace('\n', "\r\n");
    assert_eq!(Cloud::default().migrate_text(&saved), Cloud::default().migrate_text(FORMAT_3));
}

#[test]
fn addresses_are_what_terraform_takes() {
    let listed = |text: &str| -> Vec<(String, Standing)> {
        let objects = State::parse(text).unwrap().objects.into_iter();
        objects.map(|object| (object.address, object.standing)).collect()
    };
    let till = "module.eu.module.web.google_compute_instance.till[3]";
    let expected = [
        ("data.google_compute_instance.peer".into(), Standing::DataSource),
        ("null_resource.x".into(), Standing::Current),
        (till.into(), Standing::Tainted),
        (till.into(), Standing::Deposed),
    ];
    assert_eq!(listed(FORMAT_3), expected);

    let instances =
        json!([{ "index_key": "é \"${x}\"\n\u{1b}" }, { "index_key": 0, "deposed": "1" }]);
    let resource = json!({
        "module": "module.m[\"a\"]", "mode": "managed", "type": "t", "name": "n", "instances": instances,
    });
    let expected = [
        (r#"module.m["a"].t.n["é \"$${x}\"\n\U0000001b"]"#.into(), Standing::Current),
        (r#"module.m["a"].t.n[0]"#.into(), Standing::Deposed),
    ];
    assert_eq!(listed(&json!({ "version": 4, "resources": [resource] }).to_string()), expected);
}

#[test]
fn flat_attributes_are_read_as_lists_maps_and_blocks() {
    let text = state(&[(
        6,
        json!({
            "name": "till", "labels.%": "2", "labels.0": "zero", "labels.a.b": "c",
            "old_map.#": "1", "old_map.k": "v", "empty.#": "0",
            "nic.#": "2", "nic.10.ip": "second", "nic.9.ip": "first", "nic.9.tags.#": "1", "nic.9.tags.77": "t",
        }),
    )]);
    let expected = json!({
        "empty": [], "labels": { "0": "zero", "a.b": "c" }, "name": "till", "old_map": { "k": "v" },
        "nic": [{ "ip": "first", "tags": ["t"] }, { "ip": "second" }],
    });
    let attributes = State::parse(&text).unwrap().objects[0].attributes().unwrap();
    assert_eq!(Value::Object(attributes), expected);
}

#[test]
fn a_key_of_any_depth_is_read_without_exhausting_the_stack() {
    let text = state(&[(6, json!({ "a.".repeat(200_000): "deep" }))]);
    assert!(State::parse(&text).unwrap().objects[0].attributes().unwrap().contains_key("a"));
}

#[test]
fn what_is_not_a_readable_state_is_refused_with_the_reason() {
    assert!(refusal(&FORMAT_3[..200]).contains("cut short"));
    assert!(refusal("").contains("empty"));
    assert!(refusal("resource \"x\" {}").contains("invalid JSON at line 1"));
    assert!(refusal(r#"{"format_version": "1.0", "values": {}}"#).contains("terraform state pull"));
    assert!(refusal(r#"{"version": 3, "packages": {}}"#).contains("it has no modules"));
    assert!(refusal(r#"{"version": 4}"#).contains("it has no resources"));
    let pointer = r#"{"version": 3, "backend": {"type": "s3"}, "modules": [{"path": ["root"]}]}"#;
    assert!(refusal(pointer).contains("only says where the state is kept"));
    assert!(refusal(r#"{"version": 1}"#).contains("too old"));
    assert!(refusal(r#"{"version": 5}"#).contains("too new"));
    assert!(refusal(&state(&[(2, json!({ "disk.#": 1 }))])).contains("disk.#: must be text"));
    assert!(!refusal(r#"{"version": 4, "resources": "hunter2"}"#).contains("hunter2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_attributes_are_refused_or_migrated_once_and_for_all(
        version in 0..=6_u64,
        attributes in prop::collection::btree_map(
            r"(id|disk|metadata|service_account|boot_disk)(\.(#|%|0|1|é|scopes|scratch|image)){0,3}",
            r"|0|1|true|[a-z/\r\n]{1,4}",
            0..5,
        ),
    ) {
        if let Ok(migrated) = Cloud::booted().migrate_text(&state(&[(version, json!(attributes))])) {
            prop_assert!(State::parse(&migrated).unwrap().objects[0].attributes().is_ok());
            prop_assert_eq!(Cloud::default().migrate_text(&migrated), Ok(migrated));
        }
    }
}
