//! Swaps placeholders for values that a kind accepts, so that they cause no false errors.

use longhaul_engine::{Given, Kind, Path, Problem};
use longhaul_protocol::properties::{Shape, limits};
use longhaul_stack::Node;
use serde_json::{Map, Value};

use super::candidates;
use super::places::{Place, Places};
use crate::starters;

/// Each costs several readings of all the properties.
const MOST_SEARCHES: usize = 24;

/// A resource's properties, ready for the engine.
pub struct Filled<'a> {
    pub properties: Map<String, Value>,
    pub places: Places<'a>,
    /// Those that no real value in place of a placeholder would cure.
    pub problems: Vec<Problem>,
    /// More of those, under the rules that bind only a new resource.
    pub problems_if_new: Vec<Problem>,
}

pub fn fill_placeholders<'a>(kind: &'a Kind, evaluated: &'a Node) -> Filled<'a> {
    let written = evaluated.to_json_map();
    let within_limits = limits::check(&written);
    let mut search = Search { kind, properties: written.into() };
    let (places, problems) = match within_limits {
        Ok(()) => {
            let places = Places::of(&kind.schema().root, evaluated);
            let problems = search.fill(&places);
            (places, problems)
        }
        Err(problem) => (Places(Vec::new()), vec![problem]),
    };
    let lasting = if problems.is_empty() { Vec::new() } else { read(kind, &search.properties).1 };
    let (problems, problems_if_new) =
        problems.into_iter().partition(|problem| lasting.contains(problem));
    let properties = search.properties.as_object_mut().map(std::mem::take).unwrap_or_default();
    Filled { properties, places, problems, problems_if_new }
}

impl Filled<'_> {
    /// As the engine reads them.
    pub fn given(&self, kind: &Kind) -> Given {
        read(kind, &self.properties.clone().into()).0
    }
}

struct Search<'a> {
    kind: &'a Kind,
    properties: Value,
}

impl Search<'_> {
    /// Returns the problems that are real.
    fn fill(&mut self, places: &Places<'_>) -> Vec<Problem> {
        let mut open: Vec<&Place<'_>> =
            places.replaceable().filter(|place| place.node.text().is_some()).collect();
        let vague = open.iter().filter(|place| !place.node.has_known_form);
        vague.for_each(|place| self.start_from_likely_value(place));
        let mut problems = self.problems();
        let (mut certain, mut of_our_making) = (Vec::new(), Vec::new());
        // No deployment will turn a role's name into its ARN.
        open.retain(|place| {
            let of_form = |one: &&Problem| one.path == place.path && one.rests_on.is_empty();
            let misfit = problems.iter().find(of_form).filter(|_| place.node.has_known_form);
            certain.extend(misfit.cloned());
            misfit.is_none()
        });
        open.sort_by_key(|place| !problems.iter().any(|problem| involves(problem, place)));
        for place in open.into_iter().take(MOST_SEARCHES) {
            let Some(shape) = place.shape.filter(|_| !problems.is_empty()) else { break };
            // One that no problem involves may still be a flag or a choice that turns a rule off.
            let is_involved = problems.iter().any(|problem| involves(problem, place));
            let texts = if is_involved { self.texts(place, places) } else { Vec::new() };
            problems = self.keep_best(place, candidates::of_shape(shape, &texts), problems);
            let Some(uncured) = problems.iter().find(|problem| is_about(problem, place)) else {
                continue;
            };
            if !uncured.rests_on.is_empty() && !rests_on_placeholder(uncured, places) {
                // It conflicts with known values, whatever it turns out to be.
                certain.push(uncured.clone());
            } else {
                // It needs a form that no candidate has.
                place.written.set(&mut self.properties, Value::Null);
                let before = std::mem::replace(&mut problems, self.problems());
                of_our_making.extend(problems.iter().filter(|new| !before.contains(new)).cloned());
            }
        }
        let may_be_false = |problem: &Problem| {
            of_our_making.contains(problem)
                || places.nearest(&problem.path).is_some_and(Place::is_replaceable)
                || rests_on_placeholder(problem, places)
        };
        problems.retain(|problem| certain.contains(problem) || !may_be_false(problem));
        problems
    }

    /// A value may pass the reader and still not be a node type or a size that the cloud has.
    fn start_from_likely_value(&mut self, place: &Place<'_>) {
        let value = match place.shape {
            Some(Shape::Secret) => candidates::declared(place).pop().map(Value::from),
            Some(shape) if matches!(shape, Shape::Choice(_)) || !place.placeholders.is_empty() => {
                candidates::of_shape(shape, &candidates::declared(place)).into_iter().next()
            }
            Some(Shape::Text { .. } | Shape::List { .. } | Shape::Map { .. }) => None,
            _ => starters::sample(self.kind, &place.path).cloned(),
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
    fn keep_best(
        &mut self,
        place: &Place<'_>,
        candidates: Vec<Value>,
        problems: Vec<Problem>,
    ) -> Vec<Problem> {
        let cost = |problems: &[Problem]| {
            let own = problems.iter().filter(|problem| is_about(problem, place));
            let of_form = own.clone().filter(|problem| problem.rests_on.is_empty());
            (of_form.count(), own.count(), problems.len())
        };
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

    /// Texts of its own, then those from the resource's other ids.
    fn texts(&self, open: &Place<'_>, places: &Places<'_>) -> Vec<String> {
        let plain = places
            .0
            .iter()
            .filter(|place| matches!(place.shape, Some(Shape::Text { .. })) && !place.node.secret);
        let others = plain.filter_map(|place| place.written.get(&self.properties)?.as_str());
        let ids: Vec<_> = others.filter(|text| text.contains('/')).take(MOST_SEARCHES).collect();
        [candidates::declared(open), candidates::usual(open), candidates::from_ids(&ids)].concat()
    }
}

fn read(kind: &Kind, properties: &Value) -> (Given, Vec<Problem>) {
    let mut own = properties.as_object().cloned().unwrap_or_default();
    own.retain(|name, _| !matches!(name.as_str(), "ServiceToken" | "ServiceTimeout"));
    kind.read_leniently(&own)
}

/// A rule may blame a whole list for one of its items.
fn is_about(problem: &Problem, place: &Place<'_>) -> bool {
    let position = place.path.segments().next_back().filter(|last| last.parse::<usize>().is_ok());
    problem.path.is_within(&place.path)
        || position.is_some_and(|position| problem.path.join(position) == place.path)
}

fn involves(problem: &Problem, place: &Place<'_>) -> bool {
    is_about(problem, place) || problem.rests_on.iter().any(|path| path.overlaps(&place.path))
}

fn rests_on_placeholder(problem: &Problem, places: &Places<'_>) -> bool {
    let holds_one = |path: &Path| places.replaceable().any(|place| place.path.overlaps(path));
    problem.rests_on.iter().any(holds_one)
}
