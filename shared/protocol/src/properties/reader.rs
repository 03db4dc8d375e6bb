use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_lite::Regex;
use serde_json::{Map, Number, Value};

use super::schema::fold;
use super::{
    Block, Path, Problem, Problems, Schema, SecretReference, Shape, holds_dynamic_reference,
    limits, same_name,
};

const LONGEST_NAME_WORTH_A_SUGGESTION: usize = 80;
const CLOSE_ENOUGH: f64 = 0.82;
const UNRESOLVED: &str = "must not hold a dynamic reference, which would reach the cloud as it is \
    written: only a secret property takes one";

/// Properties under their proper names, with native scalars. Literal secrets are still in them.
pub struct Reading {
    pub values: Value,
    pub secrets: Vec<Path>,
}

impl Schema {
    pub fn read(&self, properties: &Map<String, Value>) -> Result<Reading, Problems> {
        let (reading, problems) = self.read_leniently(properties);
        Problems::none_or_all(problems).map(|()| reading)
    }

    /// Whatever could be read, and what was wrong with the rest.
    pub fn read_leniently(&self, properties: &Map<String, Value>) -> (Reading, Vec<Problem>) {
        self.read_with(Reader::default(), properties)
    }

    /// Reads a message that only carries a resource's properties. Their references are the kind's to judge.
    pub(crate) fn read_envelope(&self, detail: &Map<String, Value>) -> Result<Value, Problems> {
        let (reading, problems) =
            self.read_with(Reader { is_envelope: true, ..Reader::default() }, detail);
        Problems::none_or_all(problems).map(|()| reading.values)
    }

    fn read_with(
        &self,
        mut reader: Reader,
        properties: &Map<String, Value>,
    ) -> (Reading, Vec<Problem>) {
        let read = limits::check(properties).and_then(|()| {
            let values = reader.block(&self.root, properties, &Path::default());
            limits::check(&values).map(|()| values)
        });
        match read {
            Ok(values) => (
                Reading { values: Value::Object(values), secrets: reader.secrets },
                reader.problems,
            ),
            Err(problem) => {
                (Reading { values: Value::Object(Map::new()), secrets: Vec::new() }, vec![problem])
            }
        }
    }
}

#[derive(Default)]
struct Reader {
    problems: Vec<Problem>,
    secrets: Vec<Path>,
    is_envelope: bool,
}

/// A value, unset, or what is wrong with it.
type Read = Result<Option<Value>, String>;

impl Reader {
    fn block(
        &mut self,
        block: &Block,
        given: &Map<String, Value>,
        path: &Path,
    ) -> Map<String, Value> {
        let mut spelt: BTreeMap<&str, (&str, &Value)> = BTreeMap::new();
        for (spelling, value) in given {
            let Some(property) = block.property(spelling) else {
                self.report(path.join(spelling), unknown_name(block, spelling));
                continue;
            };
            if let Some((first, _)) = spelt.insert(&property.name, (spelling, value)) {
                let first = Path::default().join(first);
                self.report(
                    path.join(spelling),
                    format!("is the same property as {first}; keep one"),
                );
            }
        }
        let mut values = Map::new();
        for property in &block.properties {
            let path = path.join(&property.name);
            let read = match spelt.get(property.name.as_str()) {
                Some((_, value)) if *value == "" && property.not_empty => {
                    Err("must not be empty".to_owned())
                }
                Some((_, value)) if property.may_be_reference && holds_dynamic_reference(value) => {
                    self.secret(value, &path).map(Some)
                }
                Some((_, value)) => self.value(&property.shape, value, &path),
                None => Ok(None),
            };
            match read {
                Ok(Some(value)) => drop(values.insert(property.name.clone(), value)),
                Ok(None) if property.required => self.report(path, "is required".to_owned()),
                Ok(None) => {}
                Err(message) => self.report(path, message),
            }
        }
        values
    }

    fn value(&mut self, shape: &Shape, given: &Value, path: &Path) -> Read {
        if given.is_null() || given == "" {
            return Ok(None);
        }
        let value = match shape {
            Shape::Text { .. } | Shape::Any
                if !self.is_envelope && holds_dynamic_reference(given) =>
            {
                return Err(UNRESOLVED.into());
            }
            Shape::Text { min, max, pattern, rule } => {
                let text = scalar_text(given)?;
                check_count(text.chars().count(), *min, *max, "characters")?;
                check_pattern(&text, pattern.as_deref(), rule.as_deref())?;
                text.into()
            }
            Shape::Secret => self.secret(given, path)?,
            Shape::Choice(choices) => choice(choices, given)?,
            Shape::Integer { min, max } => integer(given, *min, *max)?,
            Shape::Number => number(given).ok_or("must be a number")?.into(),
            Shape::Boolean => boolean(given)?,
            Shape::List { item, min, max } => return self.list(item, given, path, (*min, *max)),
            Shape::Map { value, max } => self.map(value, given, path, *max)?,
            Shape::Block(block) => {
                match given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
                    [] => return Ok(None),
                    [Value::Object(given)] => self.block(block, given, path).into(),
                    _ => return Err("must be one block of properties".into()),
                }
            }
            Shape::Any => given.clone(),
        };
        Ok(Some(value))
    }

    fn secret(&mut self, given: &Value, path: &Path) -> Result<Value, String> {
        let text = scalar_text(given)?;
        // Anything else would silently become the secret itself.
        if holds_dynamic_reference(given) && SecretReference::parse(&text).is_none() {
            return Err(
                "must be a literal, or one whole {{resolve:secretsmanager:ID:SecretString:KEY}}"
                    .into(),
            );
        }
        self.secrets.push(path.clone());
        Ok(text.into())
    }

    fn list(
        &mut self,
        item: &Shape,
        given: &Value,
        path: &Path,
        (min, max): (Option<u64>, Option<u64>),
    ) -> Read {
        let given = match (given, item) {
            (Value::Array(items), _) => items.as_slice(),
            (Value::Object(_), Shape::Block(_)) => std::slice::from_ref(given),
            _ => return Err("must be a list".into()),
        };
        let mut items = Vec::new();
        for value in given {
            let path = path.join(items.len());
            match self.value(item, value, &path) {
                Ok(value) => items.extend(value),
                Err(message) => {
                    self.report(path, message);
                    items.push(Value::Null);
                }
            }
        }
        // An empty CommaDelimitedList parameter arrives as one empty string.
        if items.is_empty() && !given.is_empty() {
            return Ok(None);
        }
        check_count(items.len(), min, max, "items")?;
        Ok(Some(items.into()))
    }

    fn map(
        &mut self,
        shape: &Shape,
        given: &Value,
        path: &Path,
        max: Option<u64>,
    ) -> Result<Value, String> {
        let pairs: Option<Vec<(String, &Value)>> = match given {
            Value::Object(map) => {
                Some(map.iter().map(|(key, value)| (key.clone(), value)).collect())
            }
            Value::Array(items) => items.iter().map(key_and_value).collect(),
            _ => None,
        };
        let pairs = pairs.ok_or("must be a map, or a list of Key and Value pairs")?;
        check_count(pairs.len(), None, max, "entries")?;
        let mut map = Map::new();
        for (key, value) in pairs {
            let path = path.join(&key);
            let read = match shape {
                _ if key.is_empty() => Err("a key must not be empty".to_owned()),
                _ if holds_dynamic_reference(&key.as_str().into()) => Err(UNRESOLVED.to_owned()),
                _ if map.contains_key(&key) => Err("is given twice".to_owned()),
                Shape::Text { .. } if value == "" => Ok(Some(value.clone())),
                _ => self.value(shape, value, &path),
            };
            match read {
                Ok(value) => map.extend(value.map(|value| (key, value))),
                Err(message) => self.report(path, message),
            }
        }
        Ok(map.into())
    }

    fn report(&mut self, path: Path, message: String) {
        self.problems.push(Problem::new(path, message));
    }
}

fn unknown_name(block: &Block, spelling: &str) -> String {
    if let Some(refusal) = block.refusal(spelling) {
        return refusal.reason.clone();
    }
    let folded: String = fold(spelling).take(LONGEST_NAME_WORTH_A_SUGGESTION).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&folded, &fold(name).collect::<String>());
    let closest = (block.properties.iter())
        .flat_map(|property| property.spellings().map(|name| (likeness(name), &property.name)))
        .filter(|(likeness, _)| *likeness >= CLOSE_ENOUGH)
        .max_by(|left, right| left.0.total_cmp(&right.0));
    let holder = || {
        block.properties.iter().find(|outer| matches!(&outer.shape, Shape::Block(inner) if inner.property(spelling).is_some()))
    };
    match (holder(), closest) {
        (Some(outer), _) => format!("is not a property here; it belongs inside {}", outer.name),
        (None, Some((_, name))) => format!("is not a property here; did you mean {name}?"),
        (None, None) => "is not a property here".to_owned(),
    }
}

fn key_and_value(item: &Value) -> Option<(String, &Value)> {
    static EMPTY: Value = Value::String(String::new());
    let pair = item.as_object()?;
    let part = |name: &str| {
        pair.iter().find(|(spelling, _)| same_name(spelling, name)).map(|(_, value)| value)
    };
    let (key, value) = (part("Key")?, part("Value"));
    (pair.len() == 1 + usize::from(value.is_some()))
        .then_some((scalar_text(key).ok()?, value.unwrap_or(&EMPTY)))
}

fn scalar_text(given: &Value) -> Result<String, String> {
    match given {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(_) | Value::Number(_) => Ok(given.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => Err("must be text".into()),
    }
}

fn choice(choices: &[String], given: &Value) -> Result<Value, String> {
    let text = scalar_text(given).unwrap_or_default();
    let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(text.trim()));
    found
        .map(|choice| choice.as_str().into())
        .ok_or_else(|| format!("must be one of {}", choices.join(", ")))
}

fn number(given: &Value) -> Option<Number> {
    let text = scalar_text(given).ok()?;
    let text = text.trim();
    text.parse::<i64>().map(Number::from).ok().or_else(|| Number::from_f64(text.parse().ok()?))
}

fn integer(given: &Value, min: i64, max: i64) -> Result<Value, String> {
    // Printing drops a fraction of zero, so 2.0 is read as 2.
    let whole = number(given)
        .and_then(|number| number.as_i64().or_else(|| number.as_f64()?.to_string().parse().ok()));
    match whole {
        None => Err("must be a whole number".into()),
        Some(whole) if whole < min => Err(format!("must be at least {min}")),
        Some(whole) if whole > max => Err(format!("must be at most {max}")),
        Some(whole) => Ok(whole.into()),
    }
}

fn boolean(given: &Value) -> Result<Value, String> {
    let parsed = scalar_text(given)
        .ok()
        .and_then(|text| text.trim().to_ascii_lowercase().parse::<bool>().ok());
    parsed.map(Value::Bool).ok_or_else(|| "must be true or false".into())
}

fn check_count(count: usize, min: Option<u64>, max: Option<u64>, unit: &str) -> Result<(), String> {
    match (min, max) {
        (Some(min), _) if (count as u64) < min => {
            Err(format!("has too few {unit}: the least is {min}"))
        }
        (_, Some(max)) if count as u64 > max => {
            Err(format!("has too many {unit}: the most is {max}"))
        }
        _ => Ok(()),
    }
}

/// Patterns come only from schemas, so there are few, and each is compiled once.
fn is_match(pattern: &str, text: &str) -> bool {
    thread_local!(static COMPILED: RefCell<BTreeMap<String, Option<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
        regex.as_ref().is_some_and(|regex| regex.is_match(text))
    })
}

fn check_pattern(text: &str, pattern: Option<&str>, rule: Option<&str>) -> Result<(), String> {
    match pattern {
        Some(pattern) if !is_match(pattern, text) => {
            Err(rule.map_or_else(|| format!("must match {pattern}"), |rule| format!("must {rule}")))
        }
        _ => Ok(()),
    }
}
