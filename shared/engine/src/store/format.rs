//! The version on everything that is stored or queued, and the way up from older ones.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::StoreError;

/// Rewrites the thing named (`record`, `receipt`, `claim`, `durations` or `message`) from one
/// format to the next.
type Upgrade = fn(what: &str, stored: &mut Value);

/// The first takes format 1 to 2, and so on. To change a stored type, add one here.
const UPGRADES: &[Upgrade] = &[super::format_1::upgrade];

pub(crate) fn stamp(value: &impl Serialize) -> Value {
    let mut stored = json!(value);
    stored["format"] = (UPGRADES.len() + 1).into();
    stored
}

pub(crate) fn parse<T: DeserializeOwned>(what: &'static str, text: &str) -> Result<T, StoreError> {
    open(what, json(what, text)?)
}

pub(super) fn json(what: &'static str, text: &str) -> Result<Value, StoreError> {
    serde_json::from_str(text)
        .map_err(|error| StoreError::Unreadable { what, cause: error.to_string() })
}

pub(super) fn open<T: DeserializeOwned>(
    what: &'static str,
    stored: Value,
) -> Result<T, StoreError> {
    serde_json::from_value(upgrade(what, stored, UPGRADES)?)
        .map_err(|error| StoreError::Unreadable { what, cause: error.to_string() })
}

fn upgrade(
    what: &'static str,
    mut stored: Value,
    upgrades: &[Upgrade],
) -> Result<Value, StoreError> {
    let format = stored["format"].as_u64().filter(|format| *format > 0);
    let format = format
        .ok_or_else(|| StoreError::Unreadable { what, cause: "it has no format version".into() })?;
    let remaining = usize::try_from(format - 1).ok().and_then(|done| upgrades.get(done..));
    for upgrade in remaining.ok_or(StoreError::TooNew { what, format })? {
        upgrade(what, &mut stored);
    }
    Ok(stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO_STEPS: &[Upgrade] = &[
        |_, stored| stored["trail"] = "a".into(),
        |_, stored| stored["trail"] = format!("{}b", stored["trail"].as_str().unwrap()).into(),
    ];

    #[test]
    fn each_format_takes_only_the_upgrades_after_it() {
        for (format, trail) in [(1, "ab"), (2, "-b"), (3, "-")] {
            let upgraded =
                upgrade("record", json!({ "format": format, "trail": "-" }), TWO_STEPS).unwrap();
            assert_eq!(upgraded["trail"], trail);
        }
    }

    #[test]
    fn a_newer_format_is_refused() {
        let error = upgrade("record", json!({ "format": 4 }), TWO_STEPS).unwrap_err();
        assert!(matches!(error, StoreError::TooNew { format: 4, .. }));
    }
}
