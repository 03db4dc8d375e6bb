use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Reads a field at a time, so that properties which are too deep for the parser still leave a
/// request that can be answered. They become one unknown property, whose name says why.
pub(crate) fn read(payload: &str) -> Value {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(payload).unwrap_or_default();
    let value = |text: &RawValue| {
        serde_json::from_str(text.get())
            .unwrap_or_else(|error| json!({ format!("(unreadable: {error})"): true }))
    };
    fields.into_iter().map(|(name, text)| (name, value(text))).collect()
}
