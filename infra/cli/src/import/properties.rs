//! From Terraform's attributes to a kind's properties, by the kind's schema.

use longhaul_engine::{Kind, Path, Problem};
use longhaul_protocol::properties::{Block, Property, Shape, holds_dynamic_reference};
use serde_json::{Map, Value};

/// The providers' own bookkeeping.
const NEVER_INPUTS: [&str; 5] =
    ["id", "timeouts", "tags_all", "terraform_labels", "effective_labels"];

pub(super) struct Converted {
    /// Secrets are still in them.
    pub values: Value,
    pub physical_id: Option<String>,
    /// What is set, and yet not among the values.
    pub left_out: Vec<Problem>,
}

/// The error says why these attributes make no valid resource.
pub(super) fn convert(kind: &Kind, attributes: Map<String, Value>) -> Result<Converted, String> {
    let mut left_out = Vec::new();
    let inputs = block(&kind.schema().root, attributes, &Path::default(), &mut left_out);
    let (reading, unreadable) = kind.schema().read_leniently(&inputs);
    let mut values = reading.values;
    kind.tidy_import(&mut values);
    drop_empty_blocks(&kind.schema().root, &mut values);

    let name = kind.profile().name_property;
    let given = values.as_object().map(|values| kind.read(values));
    let given = match given {
        Some(Ok(given)) if values.get(name).is_some() => given,
        Some(Err(problems)) => {
            let cause = unreadable.first().or(problems.0.first()).map(ToString::to_string);
            return Err(format!(
                "its properties would not be valid ({})",
                cause.unwrap_or_default()
            ));
        }
        _ => return Err(format!("it has no {name}")),
    };
    left_out.extend(unreadable);
    Ok(Converted { physical_id: kind.physical_id(&given, "").ok(), values, left_out })
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn block(
    schema: &Block,
    attributes: Map<String, Value>,
    path: &Path,
    left_out: &mut Vec<Problem>,
) -> Map<String, Value> {
    let mut inputs = Map::new();
    for (name, value) in attributes {
        if let Some(property) = schema.property(&name) {
            let value = if is_meant_to_be_empty(property, &value) {
                Some(value)
            } else {
                input(&property.shape, value, &path.join(&name), left_out)
            };
            if let Some(value) = value {
                inputs.entry(&property.name).or_insert(value);
            }
            continue;
        }
        let refusal = schema.refusal(&name);
        let reason = refusal.map_or("is not a property of this type", |refusal| &refusal.reason);
        if !(is_zero(&value)
            || refusal.is_some_and(|refusal| refusal.is_output)
            || NEVER_INPUTS.contains(&name.as_str()))
        {
            left_out.push(Problem::new(path.join(name), reason));
        }
    }
    inputs
}

/// Most empty lists only say that nothing was set. One that is required says "none".
fn is_meant_to_be_empty(property: &Property, value: &Value) -> bool {
    property.required
        && matches!(property.shape, Shape::List { .. })
        && value.as_array().is_some_and(Vec::is_empty)
}

fn input(shape: &Shape, value: Value, path: &Path, left_out: &mut Vec<Problem>) -> Option<Value> {
    match (shape, value) {
        // A block that is present can mean something even with nothing in it.
        (Shape::Block(inner), Value::Object(attributes)) => {
            Some(block(inner, attributes, path, left_out).into())
        }
        (_, value) if is_empty(&value) => None,
        (Shape::Block(_), Value::Array(items)) => list(shape, items, path, left_out),
        (Shape::List { item, .. }, Value::Array(items)) => list(item, items, path, left_out),
        (Shape::Map { .. }, Value::Object(mut entries)) => {
            entries.retain(|key, value| stays_text(value, &path.join(key), left_out));
            Some(entries.into())
        }
        // The providers store 0 for a number that was not set.
        (Shape::Integer { min: 1.., .. }, value) if is_zero(&value) => None,
        (Shape::Secret, value) => Some(value),
        (_, value) => stays_text(&value, path, left_out).then_some(value),
    }
}

fn list(
    item: &Shape,
    items: Vec<Value>,
    path: &Path,
    left_out: &mut Vec<Problem>,
) -> Option<Value> {
    let items: Vec<_> =
        items.into_iter().filter_map(|value| input(item, value, path, left_out)).collect();
    (!items.is_empty()).then(|| items.into())
}

/// Outside lists, where properties are compared one by one, these say nothing.
fn drop_empty_blocks(schema: &Block, values: &mut Value) {
    let Value::Object(values) = values else { return };
    values.retain(|name, value| {
        let Some(property) = schema.property(name) else { return true };
        if let Shape::Block(inner) = &property.shape {
            drop_empty_blocks(inner, value);
        }
        property.required || !is_empty(value)
    });
}

/// CloudFormation expands a dynamic reference wherever it stands, and has no way to quote one.
fn stays_text(value: &Value, path: &Path, left_out: &mut Vec<Problem>) -> bool {
    let is_expanded = holds_dynamic_reference(value);
    if is_expanded {
        left_out.push(Problem::new(path.clone(), "holds text that CloudFormation would resolve"));
    }
    !is_expanded
}

/// Flat state has its numbers and flags as text.
fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => matches!(text.as_str(), "" | "0" | "false"),
        Value::Array(items) => items.iter().all(is_zero),
        Value::Object(entries) => entries.values().all(is_zero),
    }
}
