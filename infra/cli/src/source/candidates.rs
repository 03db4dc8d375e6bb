//! Values to try in a property whose real value only a deployment knows. Where the property allows,
//! they differ for different sources, so that a list has no repeats and a new source is a change.

use longhaul_protocol::properties::Shape;
use serde_json::{Value, json};

use super::places::Place;

pub const PLACEHOLDER_PASSWORD: &str = "Placeholder1";
/// Thirty-two bytes in base64.
const ENCRYPTION_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

/// The texts that the property's spec offers for this place, starting at one that its source picks.
pub fn declared(place: &Place<'_>) -> Vec<String> {
    let number = number(place);
    let three_digits = (100 + number % 156).to_string();
    let mut texts: Vec<_> = place
        .placeholders
        .iter()
        .map(|form| form.replace("NAME", &word(number)).replace("NUMBER", &three_digits))
        .collect();
    let first = (number as usize).checked_rem(texts.len()).unwrap_or_default();
    texts.rotate_left(first);
    texts
}

/// The forms that ids and addresses usually have.
pub fn usual(place: &Place<'_>) -> Vec<String> {
    let number = number(place);
    let (word, [_, _, high, low]) = (word(number), number.to_be_bytes());
    let guid = format!("{number:08x}-0000-4000-8000-000000000000");
    vec![
        place.node.text().unwrap_or_default().to_owned(),
        word.clone(),
        format!("arn:aws:iam::123456789012:role/{word}"),
        format!("arn:aws:kms:us-east-1:123456789012:key/{guid}"),
        format!("sg-{number:08x}"),
        format!("subnet-{number:08x}"),
        format!("{word}@example.com"),
        format!("10.0.{high}.{}", low % 240 + 10),
        format!("fd00::{high:x}:{low:x}"),
        format!("10.{high}.{}.0/20", low & 0xf0),
        format!("{number:012}"),
        guid,
    ]
}

/// A rule may want an id repeated, or a zone that agrees with the zone or region that an id names.
pub fn from_ids(ids: &[&str]) -> Vec<String> {
    let zone = |id: &&str| {
        let after = |collection| id.split('/').skip_while(|part| *part != collection).nth(1);
        let first_of_region = || after("regions").map(|region| format!("{region}-a"));
        after("zones").map(str::to_owned).or_else(first_of_region)
    };
    ids.iter().map(|id| (*id).to_owned()).chain(ids.iter().filter_map(zone)).collect()
}

/// Values of this shape, with these wherever it takes text.
pub fn of_shape(shape: &Shape, texts: &[String]) -> Vec<Value> {
    match shape {
        Shape::Text { .. } => texts.iter().map(|text| text.as_str().into()).collect(),
        Shape::Any => texts.iter().map(|text| text.as_str().into()).chain([json!({})]).collect(),
        Shape::Secret => vec![PLACEHOLDER_PASSWORD.into(), ENCRYPTION_KEY.into()],
        Shape::Choice(choices) => choices.iter().map(|choice| choice.as_str().into()).collect(),
        Shape::Integer { min, max } => {
            [1, 2, 100, 5439].map(|usual: i64| usual.max(*min).min(*max).into()).into()
        }
        Shape::Number => vec![1.into()],
        Shape::Boolean => vec![false.into(), true.into()],
        Shape::List { item, .. } => {
            of_shape(item, texts).into_iter().map(|item| json!([item])).collect()
        }
        Shape::Map { .. } | Shape::Block(_) => vec![json!({})],
    }
}

fn number(place: &Place<'_>) -> u32 {
    crc32fast::hash(&place.node.fingerprint().to_be_bytes())
}

fn word(number: u32) -> String {
    format!("x{number:08x}")
}
