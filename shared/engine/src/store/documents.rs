//! Moves a record's large parts out to items named by their content, and back.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};

use crate::identity::digest;
use crate::record::DOCUMENT_KEY;

const REFERENCE_KEY: &str = "$stored";
/// Below this a reference and a second read would cost more than they save.
const SMALLEST_WORTH_MOVING: usize = 400;
/// Room for the sealed URLs of 10,000 operations, so that their polls cost one read each.
const CACHE_BYTES: usize = 32 << 20;

/// Texts by their digest.
pub(super) type Documents = BTreeMap<String, Arc<str>>;

/// A document never changes, so a warm function need not read it twice.
#[derive(Default)]
pub(super) struct Cache(Mutex<(HashMap<String, Arc<str>>, usize)>);

/// Leaves references in the record, and returns what they stand for.
pub(super) fn extract(record: &mut Value) -> Documents {
    let mut documents = Documents::new();
    for place in places(record) {
        let text = place.to_string();
        if text.len() >= SMALLEST_WORTH_MOVING {
            let name = hex::encode(digest(&[&text]));
            *place = json!({ REFERENCE_KEY: name });
            documents.insert(name, text.into());
        }
    }
    documents
}

/// Each reference in a stored record, and the place to put its document.
pub(super) fn references(record: &mut Value) -> Vec<(String, &mut Value)> {
    let places = places(record).into_iter();
    places
        .filter_map(|place| Some((place.get(REFERENCE_KEY)?.as_str()?.to_owned(), place)))
        .collect()
}

// Users' text appears as a key only inside documents, where this does not look.
fn places(value: &mut Value) -> Vec<&mut Value> {
    if value.get(DOCUMENT_KEY).is_some() || value.get(REFERENCE_KEY).is_some() {
        return vec![value];
    }
    match value {
        Value::Object(fields) => {
            // An absent field reads as null, and each kilobyte of a record is paid for at every write.
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().flat_map(places).collect()
        }
        Value::Array(items) => items.iter_mut().flat_map(places).collect(),
        _ => Vec::new(),
    }
}

impl Cache {
    pub fn get(&self, name: &str) -> Option<Arc<str>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).0.get(name).cloned()
    }

    pub fn keep(&self, name: &str, text: &Arc<str>) {
        let (texts, bytes) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *bytes > CACHE_BYTES {
            texts.clear();
            *bytes = 0;
        }
        if texts.insert(name.to_owned(), text.clone()).is_none() {
            *bytes += text.len();
        }
    }
}
