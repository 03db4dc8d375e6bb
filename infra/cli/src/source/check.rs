//! What Longhaul would refuse in a file that CloudFormation or EventBridge accepts.

use longhaul_engine::{Kind, Kinds, Problem, Wait};
use longhaul_protocol::cloudformation::{RequestType, StackRequest};
use longhaul_protocol::eventbridge::Command;
use longhaul_protocol::properties::{SecretReference, Shape};
use longhaul_stack::{Flaw, Node, Template, placeholder};

use super::events::{BusEvent, Event, field, scheduled};
use super::placeholders::{Filled, fill_placeholders};
use super::{MAX_ERRORS, Purpose};
use crate::SERVICE_TOKEN_EXPORT;
use crate::mask::Mask;

/// A custom type this close to one of Longhaul's is a slip, and not somebody else's type.
const MOST_SLIPS_IN_A_TYPE: usize = 2;

#[derive(PartialEq)]
enum Sender {
    Stack,
    Bus,
}

pub struct Checker<'a> {
    kinds: &'a Kinds,
    purpose: Purpose,
    pub problems: Vec<Flaw>,
    pub mask: Mask,
}

impl<'a> Checker<'a> {
    pub fn new(kinds: &'a Kinds, purpose: Purpose) -> Self {
        Self { kinds, purpose, problems: Vec::new(), mask: Mask::default() }
    }

    pub fn template(&mut self, template: &Template) {
        template.parameters().values().for_each(|value| self.mask.add_no_echo(value));
        let usual_token = placeholder::word(SERVICE_TOKEN_EXPORT);
        let tokens: Vec<_> = (template.resources.values())
            .filter(|resource| self.kinds.get(&resource.resource_type).is_some())
            .filter_map(|resource| resource.properties.get("ServiceToken")?.text())
            .chain([usual_token.as_str()])
            .collect();
        for (logical_id, resource) in &template.resources {
            self.mask.add_no_echo(&resource.properties);
            if let Some(kind) = self.kinds.get(&resource.resource_type) {
                self.properties(kind, logical_id, &resource.properties, Sender::Stack);
                continue;
            }
            if Wait::is_type(&resource.resource_type) {
                self.wait(logical_id, &resource.properties);
                continue;
            }
            match scheduled(resource) {
                Some(Ok(event)) => self.bus_event(&event),
                Some(Err(flaw)) => self.problems.push(flaw),
                None => {}
            }
            let token = resource.properties.get("ServiceToken").and_then(Node::text);
            let shares_token = token.is_some_and(|token| tokens.contains(&token));
            let is_slip = |known| {
                strsim::damerau_levenshtein(known, &resource.resource_type) <= MOST_SLIPS_IN_A_TYPE
            };
            if shares_token || (resource.resource_type.len() < 64 && self.type_names().any(is_slip))
            {
                let at = template.declared_type(logical_id).map_or(resource.at, |node| node.at);
                let flaw = Flaw::unknown(
                    at,
                    &resource.resource_type,
                    "a Longhaul type",
                    self.type_names(),
                );
                self.problems.push(flaw);
            }
        }
    }

    pub fn attributes(&mut self, template: &Template) {
        for used in &template.attribute_uses {
            if self.problems.len() > MAX_ERRORS {
                return;
            }
            let Some(kind) = self.kind_behind(template, &used.logical_id) else { continue };
            let profile = kind.profile();
            let attributes = kind.attributes().map(|(name, _)| name);
            if !attributes.clone().any(|name| name == used.attribute) {
                let what = format!("an attribute of {}", profile.type_name);
                self.problems.push(Flaw::unknown(used.at, &used.attribute, &what, attributes));
            }
        }
    }

    /// The kind whose attributes a logical id has. A wait has those of the resource that it names.
    fn kind_behind(&self, template: &Template, logical_id: &str) -> Option<&'a Kind> {
        let type_name = template.declared_type(logical_id)?.text()?;
        if !Wait::is_type(type_name) {
            return self.kinds.get(type_name);
        }
        let named = template.resources.get(logical_id)?.dependencies.iter();
        let mut kinds = named.filter_map(|id| self.kinds.get(template.declared_type(id)?.text()?));
        kinds.next().filter(|_| kinds.next().is_none())
    }

    fn wait(&mut self, name: &str, properties: &Node) {
        let mut given = properties.to_json_map();
        given.retain(|name, _| !matches!(name.as_str(), "ServiceToken" | "ServiceTimeout"));
        let problems = Wait::read(&given).err().filter(|_| !properties.unknown);
        for problem in problems.into_iter().flat_map(|problems| problems.0) {
            let written = problem.path.segments().next().and_then(|key| properties.get(&key));
            self.problems
                .push(Flaw::new(written.unwrap_or(properties).at, format!("{name}.{problem}")));
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event {
            Event::Bus(event) => self.bus_event(event),
            Event::Request(request) => self.request(request),
        }
    }

    fn request(&mut self, written: &Node) {
        let place = |name: &str| written.get(name).unwrap_or(written);
        let request = match StackRequest::parse(written.to_json_map()) {
            Ok(request) => request,
            Err(error) => return self.problems.push(Flaw::new(written.at, error.to_string())),
        };
        match (self.kinds.find(&request.resource_type), written.get("ResourceProperties")) {
            // A Delete succeeds whatever its properties are.
            _ if request.request_type == RequestType::Delete => {}
            (_, Some(properties)) if Wait::is_type(&request.resource_type) => {
                self.wait(&request.logical_id, properties)
            }
            (Err(problem), _) => {
                self.problems.push(Flaw::new(place("ResourceType").at, problem.to_string()))
            }
            (Ok(_), None) => {
                self.problems.push(Flaw::new(written.at, "the request needs ResourceProperties"))
            }
            (Ok(kind), Some(properties)) => {
                self.properties(kind, &request.logical_id, properties, Sender::Stack)
            }
        }
    }

    fn bus_event(&mut self, event: &BusEvent) {
        let place = |name: &str| field(&event.detail, name).unwrap_or(&event.detail);
        match event.inbound().command() {
            Err(problems) => self.problems.extend(problems.0.iter().map(|problem| {
                let name = problem.path.segments().next().unwrap_or_default();
                Flaw::new(
                    if name == "detail-type" { event.at } else { place(&name).at },
                    problem.to_string(),
                )
            })),
            Ok(Command::Apply(apply)) => match self.kinds.find(&apply.resource_type) {
                Ok(kind) => self.properties(kind, &apply.key, place("Properties"), Sender::Bus),
                Err(problem) => {
                    self.problems.push(Flaw::new(place("Type").at, problem.to_string()))
                }
            },
            Ok(Command::Act(act)) if act.key.is_some() == act.physical_resource_id.is_some() => {
                let rule = "an action needs either Key or PhysicalResourceId";
                self.problems.push(Flaw::new(event.detail.at, rule));
            }
            Ok(Command::Act(_) | Command::Delete(_)) => {}
        }
    }

    fn properties(&mut self, kind: &Kind, name: &str, properties: &Node, sender: Sender) {
        if self.problems.len() > MAX_ERRORS {
            return;
        }
        let filled = fill_placeholders(kind, properties);
        let literals = (sender == Sender::Bus).then(|| filled.given(kind).problems_as_event());
        let Filled { places, mut problems, problems_if_new, .. } = filled;
        problems.extend(literals.into_iter().flatten());
        if self.purpose == Purpose::Validate {
            problems.extend(problems_if_new);
        }
        for Problem { path, message, .. } in problems {
            let at = places.nearest(&path).map_or(properties.at, |place| place.node.at);
            let dot = if path == Default::default() { "" } else { "." };
            self.problems.push(Flaw::new(at, format!("{name}{dot}{path}: {message}")));
        }
        let secrets = places.0.iter().filter(|place| matches!(place.shape, Some(Shape::Secret)));
        let literals = secrets
            .filter_map(|place| place.node.text())
            .filter(|text| SecretReference::parse(text).is_none());
        literals.for_each(|literal| self.mask.add(literal));
    }

    fn type_names(&self) -> impl Iterator<Item = &'static str> {
        self.kinds.0.iter().map(|kind| kind.profile().type_name).chain([Wait::TYPE])
    }
}
