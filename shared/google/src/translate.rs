//! Between a spec and the API's message, driven by the spec's schema so that the two directions
//! cannot disagree.
//!
//! A property's name in the API is its own in camel case. `#[schemars(extend(..))]` can say otherwise:
//!
//! | Keyword | Meaning |
//! |---|---|
//! | `x-api` | The API's name for it, or `false` if it is not part of the message. |
//! | `x-api-unit` | The API has it as text with this suffix. |

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::OnceLock;

use longhaul_engine::CloudError;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const HIGHEST_ENUM_NUMBER: i32 = 99;

/// Translates between the spec `S` and the message `M`.
pub(crate) struct Translator<S, M> {
    schema: Value,
    places: OnceLock<Vec<String>>,
    patterns: OnceLock<Vec<&'static str>>,
    between: PhantomData<fn(S) -> M>,
}

/// The name of one value of the client's enum `E`, so that the choices follow the client.
#[derive(Debug, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Choice<E> {
    name: String,
    #[serde(skip)]
    of: PhantomData<fn() -> E>,
}

impl<S: JsonSchema + Serialize, M: Serialize + DeserializeOwned> Translator<S, M> {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<S>().to_value();
        Self { schema, places: OnceLock::new(), patterns: OnceLock::new(), between: PhantomData }
    }

    pub fn message(&self, spec: &S) -> Result<M, CloudError> {
        serde_json::from_value(outward(&self.schema, &json!(spec))).map_err(|error| {
            CloudError::rejected(format!(
                "Google's client cannot express these properties: {error}"
            ))
        })
    }

    /// What the spec has no property for is left out.
    pub fn properties(&self, message: &M) -> Value {
        let mut message = json!(message);
        // The clients' maps have no order.
        message.sort_all_objects();
        inward(&self.schema, &message).unwrap_or_else(|| json!({}))
    }

    /// The places in a message that properties carry, as an inventory's patterns.
    pub fn carried(&'static self) -> &'static [&'static str] {
        let places = self.places.get_or_init(|| places(&self.schema));
        self.patterns.get_or_init(|| places.iter().map(String::as_str).collect())
    }

    /// A dotted property's path in an update mask.
    pub fn mask_path(&self, property: &str) -> String {
        let mut schema = &self.schema;
        let names = property.split('.').filter_map(|name| {
            schema = &schema["properties"][name];
            api_name(name, schema)
        });
        names.collect::<Vec<_>>().join(".")
    }
}

impl<E: PartialEq + for<'a> From<&'a str>> PartialEq<E> for Choice<E> {
    fn eq(&self, value: &E) -> bool {
        E::from(&self.name) == *value
    }
}

impl<E: From<i32> + Display> JsonSchema for Choice<E> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<E>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        // Zero means unspecified, and a number that the client does not know prints as itself.
        let values = (1..=HIGHEST_ENUM_NUMBER).map(|number| (number, E::from(number).to_string()));
        let (numbers, names): (Vec<i32>, Vec<String>) =
            values.filter(|(number, name)| *name != number.to_string()).unzip();
        json_schema!({ "type": "string", "enum": names, "x-api-numbers": numbers })
    }
}

fn outward(schema: &Value, value: &Value) -> Value {
    match (value, schema["x-api-unit"].as_str()) {
        (Value::Number(number), Some(unit)) => format!("{number}{unit}").into(),
        (Value::Array(items), _) => {
            items.iter().map(|item| outward(&schema["items"], item)).collect()
        }
        (Value::Object(block), _) if schema["properties"].is_object() => {
            let set = block.iter().filter(|(_, value)| !value.is_null());
            set.filter_map(|(name, value)| {
                let schema = &schema["properties"][name];
                Some((api_name(name, schema)?, outward(schema, value)))
            })
            .collect()
        }
        _ => value.clone(),
    }
}

fn inward(schema: &Value, value: &Value) -> Option<Value> {
    if let Some(properties) = schema["properties"].as_object() {
        let block: Map<String, Value> = (properties.iter())
            .filter_map(|(name, schema)| {
                Some((name.clone(), inward(schema, value.get(api_name(name, schema)?)?)?))
            })
            .collect();
        return (!block.is_empty()).then(|| block.into());
    }
    let is_integer = schema["type"] == "integer" || schema["type"][0] == "integer";
    match (value, schema["x-api-numbers"].as_array()) {
        (Value::Array(items), _) => {
            Some(items.iter().filter_map(|item| inward(&schema["items"], item)).collect())
        }
        (Value::Number(_), Some(numbers)) => {
            Some(schema["enum"][numbers.iter().position(|number| number == value)?].clone())
        }
        // JSON carries 64-bit integers as text.
        (Value::String(text), _) if is_integer => {
            let unit = schema["x-api-unit"].as_str().unwrap_or_default();
            text.strip_suffix(unit)?.parse::<i64>().ok().map(Value::from)
        }
        _ => Some(value.clone()),
    }
}

/// Empty for a value that is carried as a whole.
fn places(schema: &Value) -> Vec<String> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let named = properties.filter_map(|(name, inner)| Some((api_name(name, inner)?, inner)));
    let items = schema.get("items").map(|item| ("*".to_owned(), item));
    let each = named.chain(items).flat_map(|(name, inner)| match &places(inner)[..] {
        [] => vec![name],
        within => within.iter().map(|place| format!("{name}.{place}")).collect(),
    });
    each.collect()
}

fn api_name(property: &str, schema: &Value) -> Option<String> {
    match &schema["x-api"] {
        Value::String(name) => Some(name.clone()),
        Value::Bool(false) => None,
        _ => property.split_at_checked(1).map(|(first, rest)| first.to_lowercase() + rest),
    }
}
