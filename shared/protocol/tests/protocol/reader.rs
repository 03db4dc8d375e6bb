use std::collections::BTreeMap;

use longhaul_protocol::properties::{Path, Schema, Secret, SecretReference, limits};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[schemars(extend("x-refused" = { "Endpoint": "is an output" }))]
#[expect(dead_code, reason = "only its schema and that it deserializes matter")]
struct Spec {
    #[schemars(extend("x-aliases" = ["identifier"], "x-not-empty" = true, "x-rule" = "be lowercase"), regex(pattern = "^[a-z]+$"))]
    cluster_name: String,
    #[schemars(range(max = 35))]
    retention_days: Option<u32>,
    public: Option<bool>,
    volume: Option<Volume>,
    groups: Option<Vec<String>>,
    tags: Option<BTreeMap<String, String>>,
    password: Option<Secret>,
    policy: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
#[expect(dead_code, reason = "only its schema and that it deserializes matter")]
struct Volume {
    volume_type: Option<VolumeType>,
}

#[derive(Deserialize, JsonSchema)]
enum VolumeType {
    /// Documented variants take another form in a schema.
    GP2,
    GP3,
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200) }
}

fn read(properties: &Value) -> Result<Value, Vec<String>> {
    let reading = Schema::of::<Spec>().read(properties.as_object().unwrap());
    reading
        .map(|reading| reading.values)
        .map_err(|problems| problems.0.iter().map(ToString::to_string).collect())
}

fn named(mut properties: Value) -> Value {
    properties["ClusterName"] = "a".into();
    properties
}

#[test]
fn every_way_to_write_properties_reads_the_same() {
    let clean = json!({
        "ClusterName": "a", "RetentionDays": 0, "Public": false, "Volume": { "VolumeType": "GP3" },
        "Tags": { "cost_Centre": "", "équipe": "7" },
    });
    let as_typed = json!({
        "identifier": "a", "retention_days": " 0.0", "PUBLIC": "False", "volume": [{ "volume_type": "gp3" }],
        "tags": [{ "Key": "cost_Centre", "Value": "" }, { "key": "équipe", "value": 7 }],
        "Groups": [""], "Password": "",
    });
    assert_eq!(read(&as_typed), Ok(clean.clone()));
    assert_eq!(read(&clean), Ok(clean));
}

#[test]
fn all_problems_come_at_once_with_their_places() {
    let properties = json!({
        "RetentonDays": 1, "Endpoint": "x", "VolumeType": "GP2", "Public": "yes", "public": true,
        "Volume": { "VolumeType": "io9" }, "Groups": ["a", {}], "Tags": [{ "Key": "k" }, { "Key": "k" }],
    });
    let expected = [
        "RetentonDays: is not a property here; did you mean RetentionDays?",
        "Endpoint: is an output",
        "VolumeType: is not a property here; it belongs inside Volume",
        "public: is the same property as Public; keep one",
        "ClusterName: is required",
        "Volume.VolumeType: must be one of GP3, GP2",
        "Groups.1: must be text",
        "Tags.k: is given twice",
    ];
    assert_eq!(read(&properties).unwrap_err(), expected);
}

#[test]
fn values_keep_to_their_rules() {
    let problem = |properties| read(&properties).unwrap_err().join("; ");
    assert_eq!(problem(json!({ "ClusterName": "" })), "ClusterName: must not be empty");
    assert_eq!(problem(json!({ "ClusterName": "a\nB" })), "ClusterName: must be lowercase");
    assert_eq!(problem(named(json!({ "RetentionDays": -1 }))), "RetentionDays: must be at least 0");
    assert_eq!(
        problem(named(json!({ "RetentionDays": "36" }))),
        "RetentionDays: must be at most 35"
    );
    assert_eq!(
        problem(named(json!({ "RetentionDays": 1.5 }))),
        "RetentionDays: must be a whole number"
    );
}

#[test]
fn a_reference_is_whole_and_only_in_a_secret() {
    let reference = "{{resolve:secretsmanager:arn:aws:secretsmanager:eu-west-1:1:secret:db-AbC:SecretString:password::v1}}";
    assert!(read(&named(json!({ "Password": reference }))).is_ok());
    let parsed = SecretReference::parse(reference).unwrap();
    assert_eq!(parsed.secret_id, "arn:aws:secretsmanager:eu-west-1:1:secret:db-AbC");
    assert_eq!(
        (parsed.json_key.unwrap(), parsed.version_stage, parsed.version_id.unwrap()),
        ("password".into(), None, "v1".into())
    );

    for password in [
        "x{{resolve:secretsmanager:db}}",
        "{{resolve:ssm-secure:db}}",
        "{{resolve:secretsmanager:db:password}}",
    ] {
        assert!(read(&named(json!({ "Password": password }))).is_err(), "{password}");
    }
    let within = format!("export KEY={reference}");
    for patch in [
        json!({ "Groups": [reference] }),
        json!({ "Groups": [within] }),
        json!({ "Tags": { "a": within } }),
        json!({ "Tags": { &within: "" } }),
        json!({ "Policy": { "Statement": [{ "Sid": within }] } }),
    ] {
        let problems = read(&named(patch)).unwrap_err();
        assert!(problems[0].contains("only a secret property"), "{problems:?}");
    }
}

#[test]
fn each_limit_is_named() {
    let deep = (0..limits::MAX_DEPTH).fold(json!(1), |inner, _| json!([inner]));
    let cases = [
        (json!({ "Password": "x".repeat(limits::MAX_BYTES) }), "200 KiB as JSON"),
        (json!({ "Groups": vec!["g"; limits::MAX_VALUES] }), "2000 values"),
        (json!({ "Groups": deep }), "20 levels of nesting"),
    ];
    for (properties, limit) in cases {
        assert_eq!(
            read(&named(properties)).unwrap_err(),
            [format!("the properties pass the limit of {limit}")]
        );
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let name = prop_oneof![
        "(Groups|Tags|Volume|Public|RetentionDays|Password|Key|Value|VolumeType)",
        ".{0,6}"
    ];
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(true|gp2|[0-9]{1,2}|hidden.{0,4})".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((name.clone(), inner), 0..3)
                .prop_map(|entries| entries.into_iter().collect()),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_accepted_fits_the_spec_and_reads_as_itself(
        name in "(Groups|Tags|Volume|Public|RetentionDays|Password)",
        value in any_json(),
    ) {
        match read(&named(json!({ name: value }))) {
            Ok(values) => {
                prop_assert!(Spec::deserialize(&values).is_ok());
                prop_assert_eq!(read(&values), Ok(values));
            }
            Err(problems) => prop_assert!(problems.iter().all(|problem| !problem.contains(char::is_control))),
        }
    }

    #[test]
    fn a_problem_never_quotes_the_value(name in "(ClusterName|Public|Volume|RetentionDays|Unknown)", value in "Hidden.{0,8}") {
        let problems = read(&json!({ name: value })).unwrap_err();
        prop_assert!(problems.iter().all(|problem| !problem.contains("Hidden")));
    }

    #[test]
    fn any_key_survives_in_a_path(key in ".{0,8}") {
        let (path, mut root) = (Path::from("Tags").join(&key), json!({}));
        path.set(&mut root, 1.into());
        prop_assert_eq!((path.get(&root), &root), (Some(&json!(1)), &json!({ "Tags": { &key: 1 } })));
    }
}
