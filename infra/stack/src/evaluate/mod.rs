//! Intrinsic functions and conditions.

mod conditions;
mod functions;
mod references;

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use crate::document::digest;
use crate::limits::{Budget, MAX_DEPTH};
use crate::stack::Resources;
use crate::transform::{Transforms, is_macro};
use crate::{Content, Environment, Flaw, Node, Position, placeholder};

const MOST_FLAWS: usize = 100;
/// Short tags add a level each, and conditions nest further by naming each other.
const DEEPEST_EVALUATION: usize = 4 * MAX_DEPTH;
const STORED_PARAMETER: &str = "{{resolve:ssm:";

/// The names that a template defines.
pub(crate) struct Scope {
    pub root: Node,
    pub parameters: IndexMap<String, Node>,
    pub environment: Environment,
    pub transforms: Transforms,
}

/// A `Fn::GetAtt`, or its equivalent in a `Fn::Sub`.
#[derive(Clone, Debug)]
pub struct AttributeUse {
    pub at: Position,
    pub logical_id: String,
    pub attribute: String,
}

/// Goes on after a flaw, with a placeholder for the flawed value, so that one pass finds them all.
pub(crate) struct Evaluator<'a> {
    pub flaws: Vec<Flaw>,
    pub dependencies: BTreeSet<String>,
    pub attribute_uses: Vec<AttributeUse>,
    /// Resources whose placeholders stand for a successor's values.
    pub replaced: &'a [String],
    pub scope: &'a Scope,
    /// `None` before deployment, when every resource's values are placeholders.
    deployed: Option<&'a Resources>,
    /// `None` while a condition is being decided.
    conditions: HashMap<String, Option<Node>>,
    in_condition: bool,
    /// In a part that a condition leaves out, where only undefined names are flaws.
    dormant: bool,
    gave_up: bool,
    depth: usize,
    budget: Budget,
}

type Evaluated = Result<Node, Flaw>;

impl Scope {
    pub fn section(&self, name: &str) -> impl Iterator<Item = (&str, &Node)> {
        self.root.get(name).into_iter().flat_map(Node::entries)
    }

    pub fn resource(&self, logical_id: &str) -> Option<&Node> {
        self.root.get("Resources")?.map()?.get(logical_id)
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a Scope, deployed: Option<&'a Resources>) -> Self {
        Self {
            flaws: Vec::new(),
            dependencies: BTreeSet::new(),
            attribute_uses: Vec::new(),
            replaced: &[],
            scope,
            deployed,
            conditions: HashMap::new(),
            in_condition: false,
            dormant: false,
            gave_up: false,
            depth: 0,
            budget: Budget::default(),
        }
    }

    pub fn evaluate(&mut self, written: &Node) -> Node {
        self.depth += 1;
        let evaluated = self.node(written);
        self.depth -= 1;
        match evaluated {
            Ok(node) => Node { at: written.at, ..node },
            Err(flaw) => {
                self.report(flaw);
                Node::placeholder(written.at, "flawed")
            }
        }
    }

    /// A resource's `Properties`; null if it has none.
    pub fn properties(&mut self, logical_id: &str) -> Node {
        let declaration = self.scope.resource(logical_id);
        match declaration.and_then(|declaration| declaration.get("Properties")) {
            Some(written) => self.evaluate(written),
            None => Node::new(declaration.unwrap_or(&self.scope.root).at, Content::Null),
        }
    }

    /// The outputs whose conditions hold.
    pub fn outputs(&mut self) -> Vec<(String, Node)> {
        let mut outputs = Vec::new();
        for (name, output) in self.scope.section("Outputs") {
            let Some(written) = output.get("Value") else { continue };
            let value = self.if_enabled(output, |evaluator| {
                if let Some(export) = output.get("Export") {
                    evaluator.evaluate(export);
                }
                evaluator.evaluate(written)
            });
            outputs.extend(value.map(|value| (name.to_owned(), value)));
        }
        outputs
    }

    pub fn report(&mut self, flaw: Flaw) {
        if !self.dormant {
            self.report_always(flaw);
        }
    }

    fn report_always(&mut self, flaw: Flaw) {
        if !self.gave_up {
            self.flaws.push(flaw);
            self.gave_up = self.flaws.len() >= MOST_FLAWS;
        }
    }

    fn node(&mut self, written: &Node) -> Evaluated {
        let at = written.at;
        self.spend(at, (1, written.text().map_or(0, str::len)))?;
        if self.depth > DEEPEST_EVALUATION {
            return Err(self.give_up(at, &format!("the limit of {DEEPEST_EVALUATION} levels")));
        }
        let node = match &written.content {
            Content::Null | Content::Text(_) => written.clone(),
            Content::List(items) => {
                let mut items: Vec<Node> = items.iter().map(|item| self.evaluate(item)).collect();
                let left_out: Vec<Node> = items.extract_if(.., |item| item.is_null()).collect();
                derived(at, Content::List(items), &left_out)
            }
            Content::Map(entries) => match entries.first() {
                Some((name, argument)) if entries.len() == 1 && self.is_function(name) => {
                    self.call(name, argument)?
                }
                _ => self.map(at, entries)?,
            },
        };
        // Text inside a function may be only part of a reference, which is resolved once whole.
        Ok(resolve_stored_parameters(node))
    }

    fn map(&mut self, at: Position, written: &IndexMap<String, Node>) -> Evaluated {
        let mut entries = IndexMap::with_capacity(written.len());
        let mut unexpanded = Vec::new();
        for (key, value) in written {
            self.spend(at, (0, key.len()))?;
            if is_macro(key) {
                unexpanded.push(self.call(key, value)?);
            } else if key.starts_with("Fn::") {
                let rule = "a function must be the only key of its map; check the indentation";
                self.report(Flaw::new(value.at, rule));
            } else {
                entries.insert(key.clone(), self.evaluate(value));
            }
        }
        Ok(derived(at, Content::Map(Box::new(entries)), &unexpanded))
    }

    fn is_function(&self, key: &str) -> bool {
        key == "Ref" || key.starts_with("Fn::") || (self.in_condition && key == "Condition")
    }

    fn copy(&mut self, at: Position, node: &Node) -> Evaluated {
        self.spend(at, node.size())?;
        Ok(node.clone())
    }

    fn spend(&mut self, at: Position, (values, bytes): (usize, usize)) -> Result<(), Flaw> {
        match self.budget.spend(values, bytes) {
            Ok(()) if !self.gave_up => Ok(()),
            Ok(()) => Err(Flaw::new(at, "there are too many errors to go on")),
            Err(limit) => Err(self.give_up(at, &limit)),
        }
    }

    fn give_up(&mut self, at: Position, limit: &str) -> Flaw {
        let flaw = Flaw::new(at, format!("the evaluated template passes {limit}"));
        self.report_always(flaw.clone());
        self.gave_up = true;
        flaw
    }
}

/// CloudFormation resolves these itself. References to secrets reach a custom resource unresolved.
fn resolve_stored_parameters(mut node: Node) -> Node {
    let Some(text) = node.text().filter(|text| text.contains(STORED_PARAMETER)) else {
        return node;
    };
    let mut pieces = text.split(STORED_PARAMETER);
    let mut resolved = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((name, rest)) = piece.split_once("}}") else { return node };
        resolved.extend([&placeholder::word(name), rest]);
    }
    node.content = Content::Text(resolved);
    node.unknown = true;
    node
}

/// A value that is as unknown and as secret as those it was made from.
fn derived<'n>(
    at: Position,
    content: Content,
    sources: impl IntoIterator<Item = &'n Node>,
) -> Node {
    let mut node = Node::new(at, content);
    for source in sources.into_iter().flat_map(Node::walk) {
        node.unknown |= source.unknown;
        node.secret |= source.secret;
        node.basis = node.basis.wrapping_add(source.basis);
    }
    node
}

/// A placeholder that says less than the values it was chosen from.
fn resting_on<'n>(node: Node, sources: impl IntoIterator<Item = &'n Node>) -> Node {
    let basis = digest(sources.into_iter().map(Node::fingerprint).collect::<Vec<_>>());
    Node { unknown: true, has_known_form: false, basis, ..node }
}

fn arguments<'n, const N: usize>(argument: &'n Node, usage: &str) -> Result<&'n [Node; N], Flaw> {
    let items = argument.list().and_then(|items| items.try_into().ok());
    items.ok_or_else(|| Flaw::new(argument.at, usage))
}

fn text<'n>(node: &'n Node, usage: &str) -> Result<&'n str, Flaw> {
    let unknown = node.unknown.then_some("");
    node.text().or(unknown).ok_or_else(|| Flaw::new(node.at, usage))
}
