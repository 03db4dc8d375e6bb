//! A password or key may have been copied to another place in the state, such as a startup script.

use std::collections::{BTreeSet, HashMap};

use longhaul_engine::Kind;
use longhaul_protocol::properties::{Block, Shape};
use longhaul_tfstate::Object;
use serde_json::{Map, Value};

/// Anything shorter could turn up by chance, and no cloud takes it as a password.
const SHORTEST: usize = 8;

/// Every resource's secrets. Looking them up by their start keeps a search linear in the text.
pub(super) struct Secrets(HashMap<[u8; SHORTEST], BTreeSet<String>>);

/// What the state marks as sensitive, and what the kind, if there is one, knows to be secret.
pub(super) fn of(
    object: &Object<'_>,
    attributes: &Map<String, Value>,
    kind: Option<&Kind>,
) -> Vec<String> {
    let mut secrets = object.sensitive_texts(attributes);
    secrets.extend(kind.into_iter().flat_map(|kind| in_block(&kind.schema().root, attributes)));
    secrets
}

impl Secrets {
    pub fn new(secrets: impl Iterator<Item = String>) -> Self {
        let mut by_start = HashMap::<_, BTreeSet<_>>::new();
        for secret in secrets {
            if let Some(&start) = secret.as_bytes().first_chunk() {
                by_start.entry(start).or_default().insert(secret);
            }
        }
        Self(by_start)
    }

    pub fn are_in(&self, text: &str) -> bool {
        text.char_indices().map(|(at, _)| &text[at..]).any(|rest| {
            let likely = rest.as_bytes().first_chunk().and_then(|start| self.0.get(start));
            likely.into_iter().flatten().any(|secret| rest.starts_with(secret))
        })
    }
}

fn in_block(block: &Block, attributes: &Map<String, Value>) -> Vec<String> {
    let known = attributes.iter().filter_map(|(name, value)| Some((block.property(name)?, value)));
    known.flat_map(|(property, value)| in_value(&property.shape, value)).collect()
}

fn in_value(shape: &Shape, value: &Value) -> Vec<String> {
    match (shape, value) {
        (Shape::Secret, Value::String(text)) => vec![text.clone()],
        (Shape::List { item, .. }, _) => in_value(item, value),
        (Shape::Block(block), Value::Object(attributes)) => in_block(block, attributes),
        (_, Value::Array(items)) => items.iter().flat_map(|item| in_value(shape, item)).collect(),
        _ => Vec::new(),
    }
}
