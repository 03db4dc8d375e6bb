//! Compares policy documents by what they mean, since AWS hands one back in its own spelling.

use serde_json::Value;

/// What a document without a version has.
const OLDEST_VERSION: &str = "2008-10-17";

pub(crate) fn same(wanted: &Value, actual: &Value) -> bool {
    plain("", wanted) == plain("", actual)
}

/// One spelling of the value of the element `name`.
fn plain(name: &str, value: &Value) -> Value {
    match value {
        // Every list is a set, and a list of one is that one.
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| plain(name, item)).collect();
            items.sort_by_cached_key(Value::to_string);
            items.dedup();
            if items.len() == 1 { items.remove(0) } else { items.into() }
        }
        Value::Object(members) => {
            let says_something = |(name, value): &(&String, &Value)| {
                !matches!(
                    (name.as_str(), value.as_str()),
                    ("Sid", Some("")) | ("Version", Some(OLDEST_VERSION))
                )
            };
            let members = members.iter().filter(says_something);
            let mut object: Value = members.map(|(name, one)| (name, plain(name, one))).collect();
            object.sort_all_objects();
            object
        }
        // CloudFormation turns every scalar into text.
        Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        Value::String(principal) if name == "AWS" => account(principal).unwrap_or(principal).into(),
        Value::Null | Value::String(_) => value.clone(),
    }
}

/// An account's id comes back as the ARN of its root.
fn account(principal: &str) -> Option<&str> {
    Some(principal.strip_suffix(":root")?.split_once(":iam::")?.1)
}
