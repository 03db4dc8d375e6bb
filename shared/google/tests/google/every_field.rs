//! No property is silently ignored. Each one, in samples that between them set them all, is given
//! another value: the create request must change, and so must what an update does.

use std::collections::BTreeSet;

use longhaul_embedded::{Fixture, fields_without_a_rule};
use longhaul_engine::{Effect, Path, Resource};
use longhaul_google::Google;
use longhaul_protocol::properties::{Block, Shape};
use longhaul_sim::{Fault, Mishap};
use serde_json::{Value, json};

use crate::support::{body, created, drifted, fails, fixture, mask, only_change, succeeds};

const ENGINE_S_OWN: [&str; 8] = [
    "Adopt",
    "OnDelete",
    "DeletionProtection",
    "AllowReplacement",
    "OnDeadline",
    "MovedFrom",
    "ServiceToken",
    "ServiceTimeout",
];

/// One value in a sample, and another that it could have.
struct Variation {
    path: Path,
    other: Value,
}

/// `others` gives values for the properties, by whole path or last name, where adding a letter would not do.
pub async fn check<R: Resource>(kind: fn(Google) -> R, samples: &[Value], others: &Value) {
    let mut refusing = fixture(kind).await;
    refusing.simulator.inject(Fault { mishap: Mishap::Reject, operation: None, times: u32::MAX });
    assert_eq!(fields_without_a_rule(&refusing.kind), [""; 0]);
    let root = Shape::Block(refusing.kind.schema().root.clone());
    let mut untried = BTreeSet::new();
    list_properties(&root, Path::default(), &mut untried);
    for sample in samples {
        let mut live = created(kind, sample.clone()).await;
        assert_eq!(drifted(&mut live).await, [""; 0]);
        let request = create_request(&mut refusing, sample).await;
        for Variation { path, other } in variations(&root, sample, &Path::default(), others) {
            let mut varied = sample.clone();
            path.set(&mut varied, other);
            if live.kind.read(varied.as_object().unwrap()).is_err() {
                continue;
            }
            untried.remove(&without_indices(&path));
            let (_, effect) = live.kind.field(&path).unwrap();
            let reaches_create = create_request(&mut refusing, &varied).await != request;
            assert_eq!(reaches_create, !matches!(effect, Effect::Local), "{path}");
            check_update(&mut live, &path, varied).await;
        }
    }
    assert_eq!(untried, BTreeSet::new(), "no sample can vary these");
}

async fn check_update(live: &mut Fixture, path: &Path, varied: Value) {
    let original = live.properties.clone();
    let response = live.update(varied).await;
    match live.kind.field(path).unwrap().1 {
        Effect::Replace => {
            assert!(response.reason.contains("replaces"), "{path}: {}", response.reason);
            return assert_eq!(live.change_names(), [""; 0], "{path}");
        }
        Effect::Refuse(why) => return fails(response, why),
        Effect::Local => assert_eq!(live.change_names(), [""; 0], "{path}"),
        Effect::Modify(_) => assert!(!mask(&only_change(live)).is_empty(), "{path}"),
    }
    // Success means that the cloud came to show the new value.
    succeeds(response);
    succeeds(live.update(original).await);
    live.changes();
}

/// Without the mark and the request id, which differ anyway.
async fn create_request(refusing: &mut Fixture, properties: &Value) -> (String, Value) {
    refusing.resource.logical_id.push('x');
    fails(refusing.create(properties.clone()).await, "The request was refused");
    let call = only_change(refusing);
    let mut body = body(&call);
    for marks in ["labels", "annotations"] {
        body[marks]["longhaul-owner"].take();
    }
    (call.uri.split("requestId").next().unwrap().to_owned(), body)
}

fn variations(shape: &Shape, value: &Value, path: &Path, others: &Value) -> Vec<Variation> {
    let other = match (shape, value) {
        (_, Value::Null) => return Vec::new(),
        (Shape::Block(Block { properties, .. }), _) => {
            let properties = properties.iter();
            return properties
                .flat_map(|it| {
                    variations(&it.shape, &value[&it.name], &path.join(&it.name), others)
                })
                .collect();
        }
        (Shape::List { item, .. }, _) => return variations(item, &value[0], &path.join(0), others),
        (Shape::Map { value: shape, .. }, Value::Object(map)) => {
            let (key, value) = map.iter().next().unwrap();
            return variations(shape, value, &path.join(key), others);
        }
        _ if let Some(other) = others.get(without_indices(path)) => other.clone(),
        _ if let Some(other) = others.get(without_indices(path).rsplit('.').next().unwrap()) => {
            other.clone()
        }
        (Shape::Choice(choices), _) => match choices.iter().find(|choice| value != *choice) {
            Some(other) => json!(other),
            None => return Vec::new(),
        },
        (_, Value::Bool(flag)) => json!(!flag),
        (_, Value::Number(number)) => json!(number.as_i64().unwrap() + 1),
        _ => json!(format!("{}x", value.as_str().unwrap())),
    };
    vec![Variation { path: path.clone(), other }]
}

fn list_properties(shape: &Shape, path: Path, found: &mut BTreeSet<String>) {
    match shape {
        Shape::Block(block) => {
            for property in block.properties.iter().filter(|it| !ENGINE_S_OWN.contains(&&*it.name))
            {
                list_properties(&property.shape, path.join(&property.name), found);
            }
        }
        Shape::List { item, .. } => list_properties(item, path, found),
        // With one choice, there is no other value to try.
        Shape::Choice(choices) if choices.len() == 1 => {}
        _ => drop(found.insert(path.to_string())),
    }
}

/// Drops list indices, and the keys of maps, which the samples keep in lowercase.
fn without_indices(path: &Path) -> String {
    let names = path.segments().filter(|segment| segment.starts_with(char::is_uppercase));
    names.collect::<Vec<_>>().join(".")
}
