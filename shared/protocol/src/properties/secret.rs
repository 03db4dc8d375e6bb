use std::borrow::Cow;

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// Stands for a literal secret wherever properties are stored or shown.
pub const SEALED: &str = "(sealed)";
const DYNAMIC_REFERENCE: &str = "{{resolve:";
const ARN_PARTS: usize = 7;

/// A property that is never stored in plain or shown.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

/// A `{{resolve:secretsmanager:...}}` reference, which CloudFormation hands over unresolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretReference {
    pub secret_id: String,
    pub json_key: Option<String>,
    pub version_stage: Option<String>,
    pub version_id: Option<String>,
}

/// Whether a `{{resolve:` stands anywhere in this value, also in a key.
pub fn holds_dynamic_reference(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(DYNAMIC_REFERENCE),
        Value::Array(items) => items.iter().any(holds_dynamic_reference),
        Value::Object(entries) => (entries.iter())
            .any(|(key, value)| key.contains(DYNAMIC_REFERENCE) || holds_dynamic_reference(value)),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Secret {
    /// The secret itself, in a call that sets it and while a literal is validated.
    /// `None` while it is still a reference or sealed.
    pub fn revealed(&self) -> Option<&str> {
        Some(self.0.expose_secret())
            .filter(|text| *text != SEALED && !text.starts_with(DYNAMIC_REFERENCE))
    }
}

impl SecretReference {
    pub fn parse(text: &str) -> Option<Self> {
        let inner = text.strip_prefix("{{resolve:secretsmanager:")?.strip_suffix("}}")?;
        let parts: Vec<&str> = inner.split(':').collect();
        let (id, rest) =
            parts.split_at_checked(if inner.starts_with("arn:") { ARN_PARTS } else { 1 })?;
        let part = |index: usize| {
            rest.get(index).filter(|part| !part.is_empty()).map(|part| (*part).to_owned())
        };
        let well_formed = !inner.contains(['{', '}'])
            && id.iter().all(|part| !part.is_empty())
            && rest.len() <= 4
            && part(0).is_none_or(|field| field == "SecretString");
        well_formed.then(|| Self {
            secret_id: id.join(":"),
            json_key: part(1),
            version_stage: part(2),
            version_id: part(3),
        })
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(text.into()))
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(SEALED)
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "x-secret": true })
    }
}
