//! JSON Schema, draft 7. It knows only each name's usual spelling, where the reader knows them all.

use longhaul_engine::{Kind, Kinds};
use longhaul_protocol::cloudformation::MAX_SERVICE_TIMEOUT;
use longhaul_protocol::properties::{Block, Shape};
use serde_json::{Map, Value, json};

use super::{rows, short_name};
use crate::manner::Manner;

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";

pub fn file_name(kind: &Kind) -> String {
    format!("{}.schema.json", short_name(kind))
}

/// For a resource's `Properties`.
pub fn properties(kind: &Kind) -> Value {
    let mut schema = json!({"$schema": DRAFT, "title": kind.profile().type_name});
    let mut root = block(&kind.schema().root);
    for row in rows::of(kind).iter().filter(|row| row.depth == 0) {
        if let Some(effect) = row.effect {
            root["properties"][&row.property.name]["x-on-change"] = json!(Manner::from(effect));
        }
    }
    let most = MAX_SERVICE_TIMEOUT.as_secs().cast_signed();
    root["properties"]["ServiceToken"] =
        json!({"description": "The Longhaul stack's ServiceToken output."});
    root["properties"]["ServiceTimeout"] = value(&Shape::Integer { min: 1, max: most });
    for (key, part) in root.as_object().into_iter().flatten() {
        schema[key] = part.clone();
    }
    schema["definitions"]["Function"] = json!({
        "type": "object",
        "minProperties": 1,
        "maxProperties": 1,
        "propertyNames": {"pattern": "^(Ref|Fn::.+)$"},
    });
    schema
}

/// For a whole template, with the kinds' schemas in the same folder.
pub fn template(kinds: &Kinds) -> Value {
    let rules = kinds.0.iter().map(|kind| {
        json!({
            "if": {"required": ["Type"], "properties": {"Type": {"const": kind.profile().type_name}}},
            "then": {
                "required": ["Properties"],
                "properties": {"Properties": {"allOf": [{"$ref": file_name(kind)}], "required": ["ServiceToken"]}},
            },
        })
    });
    json!({
        "$schema": DRAFT,
        "title": "A CloudFormation template with Longhaul resources",
        "properties": {"Resources": {"additionalProperties": {"allOf": rules.collect::<Vec<_>>()}}},
    })
}

fn block(block: &Block) -> Value {
    let properties: Map<String, Value> = (block.properties.iter())
        .map(|property| {
            let mut schema = value(&property.shape);
            let forms = schema.get_mut("anyOf").and_then(Value::as_array_mut);
            if let Some(forms) = forms.filter(|_| property.may_be_reference) {
                forms.push(json!({"type": "string", "pattern": r"^\{\{resolve:secretsmanager:"}));
            }
            schema["description"] = property.description.as_str().into();
            (property.name.clone(), schema)
        })
        .collect();
    let required = block.properties.iter().filter(|property| property.required);
    let required: Vec<&str> = required.map(|property| property.name.as_str()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn value(shape: &Shape) -> Value {
    let mut forms = match shape {
        Shape::Text { min, max, pattern, .. } => vec![
            json!({"type": ["string", "number", "boolean"], "minLength": min, "maxLength": max, "pattern": portable(pattern.as_deref())}),
        ],
        Shape::Secret => vec![json!({"type": "string"})],
        Shape::Choice(choices) => vec![json!({"enum": choices})],
        Shape::Integer { min, max } => {
            let bound = |bound: i64| {
                (bound.unsigned_abs() < i32::MAX.unsigned_abs().into()).then_some(bound)
            };
            vec![
                json!({"type": ["integer", "string"], "minimum": bound(*min), "maximum": bound(*max)}),
            ]
        }
        Shape::Number => vec![json!({"type": ["number", "string"]})],
        Shape::Boolean => vec![json!({"type": ["boolean", "string"]})],
        Shape::List { item, min, max } => {
            vec![json!({"type": "array", "items": value(item), "minItems": min, "maxItems": max})]
        }
        Shape::Map { value: entry, max } => vec![
            json!({"type": "object", "additionalProperties": value(entry), "maxProperties": max}),
            json!({"type": "array", "items": {"type": "object"}, "maxItems": max}),
        ],
        Shape::Block(inner) => vec![block(inner), json!({"type": "array", "maxItems": 1})],
        Shape::Any => return json!({}),
    };
    for form in forms.iter_mut().filter_map(Value::as_object_mut) {
        form.retain(|_, keyword| !keyword.is_null());
    }
    forms.push(json!({"$ref": "#/definitions/Function"}));
    json!({"anyOf": forms})
}

/// JSON Schema's patterns are JavaScript's, which has no inline flags.
fn portable(pattern: Option<&str>) -> Option<&str> {
    pattern.filter(|pattern| !pattern.replace("(?:", "").contains("(?"))
}
