//! Labels and annotations: the user's, other writers' and the mark share one map.

use std::collections::{BTreeMap, HashMap};

use longhaul_engine::{Mark, Path, Problem};

/// Google adds labels under this prefix, and keeps adding new ones.
const GOOGLE_S_PREFIX: &str = "goog-";
const LONGEST: usize = 63;

/// A map as users write it in properties.
pub type Labels = BTreeMap<String, String>;
/// A map as Google's clients hold it.
pub type Live = HashMap<String, String>;

pub fn mark(live: &Live) -> Option<String> {
    live.get(Mark::KEY).cloned()
}

/// The entries that count as properties.
pub fn visible(live: &Live) -> Labels {
    let entries = live.iter().filter(|(key, _)| !is_reserved(key));
    entries.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// For an import: older Terraform providers kept Google's own labels among the user's.
pub fn drop_reserved(block: &mut serde_json::Value) {
    if let Some(serde_json::Value::Object(labels)) = block.get_mut("Labels") {
        labels.retain(|key, _| !is_reserved(key));
    }
}

/// The map for a create call.
pub fn marked(wanted: Option<&Labels>, mark: &Mark) -> Live {
    with_mark(&Live::from_iter(wanted.cloned().unwrap_or_default()), mark, true)
}

/// The live map with the mark stamped or removed.
pub fn with_mark(live: &Live, mark: &Mark, present: bool) -> Live {
    merged(live, [(Mark::KEY.to_owned(), present.then_some(mark.as_str()))])
}

/// The live map with these entries set or removed, since Google replaces the map as a whole.
pub fn merged<'a>(
    live: &Live,
    changes: impl IntoIterator<Item = (String, Option<&'a str>)>,
) -> Live {
    let mut labels = live.clone();
    for (key, value) in changes {
        match value {
            Some(value) => labels.insert(key, value.to_owned()),
            None => labels.remove(&key),
        };
    }
    labels
}

/// Keys that are not the user's to set.
pub fn reserved_keys(property: &str, wanted: Option<&Labels>) -> Vec<Problem> {
    let keys = wanted.into_iter().flat_map(Labels::keys).filter(|key| is_reserved(key));
    keys.map(|key| {
        Problem::new(Path::from(property).join(key), "is reserved for Longhaul or Google")
    })
    .collect()
}

/// Reserved keys, and entries that break Google's rules for labels.
pub fn problems(property: &str, wanted: Option<&Labels>) -> Vec<Problem> {
    let malformed = wanted.into_iter().flatten().filter_map(|(key, value)| {
        let message = if !key.starts_with(char::is_alphabetic) || !is_label_text(key) {
            "must have a key of up to 63 lowercase letters, digits, _ and -, starting with a letter"
        } else if !is_label_text(value) {
            "must be up to 63 lowercase letters, digits, _ and -"
        } else {
            return None;
        };
        Some(Problem::new(Path::from(property).join(key), message))
    });
    reserved_keys(property, wanted).into_iter().chain(malformed).collect()
}

fn is_reserved(key: &str) -> bool {
    key == Mark::KEY || key.starts_with(GOOGLE_S_PREFIX)
}

fn is_label_text(text: &str) -> bool {
    let allowed = |letter: char| {
        (letter.is_alphanumeric() && !letter.is_uppercase()) || matches!(letter, '_' | '-')
    };
    text.chars().count() <= LONGEST && text.chars().all(allowed)
}
