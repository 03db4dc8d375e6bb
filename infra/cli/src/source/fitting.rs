//! Swaps placeholders for values that a kind accepts, so that they cause no false errors.

use longhaul_engine::{Given, Kind, Path, Problem};
use longhaul_protocol::properties::{Shape, limits};
use longhaul_stack::Node;
use serde_json::{Map, Value, json};

use super::places::{Place, Places};
use crate::starters;

/// Each costs several readings of all the properties.
const MOST_SEARCHES: usize = 24;
pub const PLACEHOLDER_PASSWORD: &str = "Placeholder1";
/// Thirty-two bytes in base64.
const ENCRYPTION_KEY: &str = "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

/// A resource's properties, ready for the engine.
pub struct Fitted<'a> {
    pub properties: Map<String, Value>,
    pub places: Places<'a>,
    /// Those that no real value in place of a placeholder would cure.
    pub problems: Vec<Problem>,
    /// More of those, under the rules that bind only a new resource.
    pub problems_if_new: Vec<Problem>,
}

pub fn fit<'a>(kind: &'a Kind, evaluated: &'a Node) -> Fitted<'a> {
    let written = evaluated.to_json_map();
    let within_limits = limits::check(&written);
    let mut trial = Trial { kind, properties: written.into() };
    let (places, problems) = match within_limits {
        Ok(()) => {
            let places = Places::of(&kind.schema().root, evaluated);
            let problems = trial.fit(&places);
            (places, problems)
        }
        Err(problem) => (Places(Vec::new()), vec![problem]),
    };
    let lasting = if problems.is_empty() { Vec::new() } else { read(kind, &trial.properties).1 };
    let (problems, problems_if_new) =
        problems.into_iter().partition(|problem| lasting.contains(problem));
    let properties = trial.properties.as_object_mut().map(std::mem::take).unwrap_or_default();
    Fitted { properties, places, problems, problems_if_new }
}

impl Fitted<'_> {
    /// As the engine reads them.
    pub fn given(&self, kind: &Kind) -> Given {
        read(kind, &self.properties.clone().into()).0
    }
}

struct Trial<'a> {
    kind: &'a Kind,
    properties: Value,
}

impl Trial<'_> {
    /// Returns the problems that are real.
    fn fit(&mut self, places: &Places<'_>) -> Vec<Problem> {
        let open: Vec<&Place<'_>> =
            places.unknown().filter(|place| place.node.text().is_some()).collect();
        open.iter().for_each(|place| self.start_from_known_value(place));
        let mut problems = self.problems();
        let mut certain = Vec::new();
        // A placeholder that no problem points to may still be a switch that turns a rule off.
        let mut open: Vec<_> =
            open.into_iter().map(|place| (is_suspect(place, &problems, places), place)).collect();
        open.sort_by_key(|(is_suspect, _)| !is_suspect);
        for (was_suspect, place) in open.into_iter().take(MOST_SEARCHES) {
            let Some(shape) = place.shape.filter(|_| !problems.is_empty()) else { break };
            let is_suspect = was_suspect || is_suspect(place, &problems, places);
            let texts =
                if is_suspect { self.texts(place, places) } else { vec!["true".to_owned()] };
            problems = self.search(place, candidates(shape, &texts), problems);
            let Some(stubborn) =
                problems.iter().find(|problem| problem.path.is_within(&place.path))
            else {
                continue;
            };
            if is_rule_between_properties(self.kind, stubborn, places) {
                certain.push(stubborn.clone());
            } else {
                // It needs a form that no candidate has.
                place.written.set(&mut self.properties, Value::Null);
                problems = self.problems();
            }
        }
        problems.retain(|problem| certain.contains(problem) || !may_be_false(problem, places));
        problems
    }

    /// A made-up word may pass the reader and still not be a node type or zone that the cloud has.
    fn start_from_known_value(&mut self, place: &Place<'_>) {
        let is_name = place.path == self.kind.profile().name_property.into();
        let value = match place.shape {
            Some(Shape::Choice(choices)) => choices.first().map(|first| first.as_str().into()),
            _ => starters::sample(self.kind, &place.path).filter(|_| !is_name).cloned(),
        };
        value.into_iter().for_each(|value| place.written.set(&mut self.properties, value));
    }

    fn problems(&self) -> Vec<Problem> {
        let (given, mut problems) = read(self.kind, &self.properties);
        let mut if_new = self.kind.create_problems(&given);
        // A property that could not be read looks unset to those rules.
        if_new.retain(|_| problems.is_empty());
        problems.extend(if_new);
        problems
    }

    /// Leaves the candidate with the fewest problems in this place, and returns those problems.
    fn search(
        &mut self,
        place: &Place<'_>,
        candidates: Vec<Value>,
        problems: Vec<Problem>,
    ) -> Vec<Problem> {
        let is_here = |problem: &&Problem| problem.path.is_within(&place.path);
        let cost = |problems: &[Problem]| (problems.iter().filter(is_here).count(), problems.len());
        let current = place.written.get(&self.properties).cloned().unwrap_or_default();
        let mut best = (current, problems);
        for candidate in candidates {
            place.written.set(&mut self.properties, candidate.clone());
            let problems = self.problems();
            if cost(&problems) < cost(&best.1) {
                best = (candidate, problems);
            }
            if best.1.is_empty() {
                break;
            }
        }
        place.written.set(&mut self.properties, best.0);
        best.1
    }

    /// The usual forms of an id, then the resource's other ids, which a rule may want repeated.
    fn texts(&self, open: &Place<'_>, places: &Places<'_>) -> Vec<String> {
        let plain = places
            .0
            .iter()
            .filter(|place| matches!(place.shape, Some(Shape::Text { .. })) && !place.node.secret);
        let others = plain.filter_map(|place| place.written.get(&self.properties)?.as_str());
        let ids = others.filter(|text| text.contains('/')).take(MOST_SEARCHES).map(str::to_owned);
        usual_forms(open.node.text().unwrap_or_default()).into_iter().chain(ids).collect()
    }
}

fn read(kind: &Kind, properties: &Value) -> (Given, Vec<Problem>) {
    let mut own = properties.as_object().cloned().unwrap_or_default();
    own.retain(|name, _| !matches!(name.as_str(), "ServiceToken" | "ServiceTimeout"));
    kind.read_leniently(&own)
}

fn is_suspect(place: &Place<'_>, problems: &[Problem], places: &Places<'_>) -> bool {
    problems.iter().any(|problem| {
        name_at(&problem.path) == name_at(&place.path) || mentions(problem, place, places)
    })
}

fn may_be_false(problem: &Problem, places: &Places<'_>) -> bool {
    places.nearest(&problem.path).is_some_and(|place| place.unknown)
        || places.unknown().any(|place| mentions(problem, place, places))
}

fn is_rule_between_properties(kind: &Kind, problem: &Problem, places: &Places<'_>) -> bool {
    let names_another = |word: &str| {
        kind.schema().root.properties.iter().any(|property| property.name == word)
            && Path::from(word) != problem.path
            && !places.holds_unknown(&word.into())
    };
    words(problem).any(names_another)
}

/// A refused name's message only suggests a property, and does not depend on its value.
fn mentions(problem: &Problem, place: &Place<'_>, places: &Places<'_>) -> bool {
    name_at(&place.path).is_some_and(|name| words(problem).any(|word| word == name))
        && !places.is_misnamed(&problem.path)
}

/// The last name in a path, passing over list indices.
fn name_at(path: &Path) -> Option<String> {
    path.segments().rfind(|segment| segment.parse::<usize>().is_err())
}

fn words(problem: &Problem) -> impl Iterator<Item = &str> {
    problem.message.split(|letter: char| !letter.is_ascii_alphanumeric())
}

fn candidates(shape: &Shape, texts: &[String]) -> Vec<Value> {
    match shape {
        Shape::Text { .. } | Shape::Any => texts.iter().map(|text| text.as_str().into()).collect(),
        Shape::Secret => vec![PLACEHOLDER_PASSWORD.into(), ENCRYPTION_KEY.into()],
        Shape::Choice(choices) => choices.iter().map(|choice| choice.as_str().into()).collect(),
        Shape::Integer { min, max } => {
            [1, 2, 100, 5439].map(|usual: i64| usual.max(*min).min(*max).into()).into()
        }
        Shape::Number => vec![1.into()],
        Shape::Boolean => vec![false.into(), true.into()],
        Shape::List { item, .. } => {
            candidates(item, texts).into_iter().map(|item| json!([item])).collect()
        }
        Shape::Map { .. } | Shape::Block(_) => vec![json!({})],
    }
}

/// Different placeholders give different values, so that a list of them has no repeats.
fn usual_forms(placeholder: &str) -> Vec<String> {
    let number = crc32fast::hash(placeholder.as_bytes());
    let (word, host) = (format!("x{number:08x}"), number % 200 + 10);
    let guid = format!("{number:08x}-0000-4000-8000-000000000000");
    vec![
        placeholder.to_owned(),
        word.clone(),
        format!("arn:aws:iam::123456789012:role/{word}"),
        format!("arn:aws:kms:us-east-1:123456789012:key/{guid}"),
        format!("sg-{number:08x}"),
        format!("subnet-{number:08x}"),
        format!("{word}@example.com"),
        format!("10.0.0.{host}"),
        format!("10.{host}.0.0/16"),
        "123456789012".to_owned(),
        guid,
    ]
}
