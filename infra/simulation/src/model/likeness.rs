//! Whether a cloud shows a value. Written apart from the engine's comparison, which it checks.

use serde_json::Value;

/// Clouds change case, expand names to links, reorder lists, add to blocks and leave out zeroes.
pub(crate) fn shows(wanted: &Value, shown: &Value) -> bool {
    match (wanted, shown) {
        (Value::String(wanted), Value::String(shown)) => {
            let ends_with = |long: &str, short: &str| {
                long.rsplit_once('/').is_some_and(|(_, last)| last.eq_ignore_ascii_case(short))
                    || long.strip_suffix(short).is_some_and(|start| start.ends_with('/'))
            };
            wanted.eq_ignore_ascii_case(shown)
                || ends_with(shown, wanted)
                || ends_with(wanted, shown)
        }
        (Value::Array(wanted), Value::Array(shown)) => {
            wanted.len() == shown.len()
                && wanted.iter().all(|one| shown.iter().any(|other| shows(one, other)))
        }
        (Value::Object(wanted), Value::Object(_)) => {
            wanted.iter().all(|(name, value)| shows(value, &shown[name]))
        }
        _ => wanted == shown || (is_nothing(wanted) && is_nothing(shown)),
    }
}

pub(crate) fn is_same(one: &Value, other: &Value) -> bool {
    shows(one, other) && shows(other, one)
}

fn is_nothing(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty() || text == "None",
        Value::Array(items) => items.is_empty(),
        Value::Object(block) => block.values().all(is_nothing),
    }
}
