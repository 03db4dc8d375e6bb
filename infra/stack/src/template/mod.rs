//! A template with its parameters bound and its conditions decided.

mod outline;
mod parameters;
mod resource;

use std::collections::BTreeMap;

use indexmap::IndexMap;
pub(crate) use outline::LONGEST_LOGICAL_ID;
pub use parameters::Inputs;
pub use resource::{Policy, Resource};

use crate::evaluate::{AttributeUse, Evaluator, Scope};
use crate::order::Order;
use crate::transform::{Transforms, is_macro};
use crate::{Flaw, Node};

pub struct Template {
    pub resources: IndexMap<String, Resource>,
    /// Every attribute that is asked of a resource, whether or not conditions let it be.
    pub attribute_uses: Vec<AttributeUse>,
    pub(crate) scope: Scope,
}

impl Template {
    /// Reads as much as it can, so that a caller can add its own flaws to these and show them all.
    /// Only a template without flaws can be deployed.
    pub fn read(root: Node, inputs: &Inputs) -> (Self, Vec<Flaw>) {
        let transforms = Transforms::of(&root);
        let (root, mut flaws) = match outline::check(&root, &transforms) {
            Ok(flaws) => (root, flaws),
            Err(flaw) => (Node::new(root.at, crate::Content::Null), vec![flaw]),
        };
        let parameters = parameters::bind(&root, inputs, &mut flaws);
        let scope = Scope { root, parameters, environment: inputs.environment.clone(), transforms };

        let mut evaluator = Evaluator::new(&scope, None);
        let mut resources = IndexMap::new();
        for (logical_id, declaration) in
            scope.section("Resources").filter(|(name, _)| !is_macro(name))
        {
            let read =
                |evaluator: &mut Evaluator<'_>| Resource::read(logical_id, declaration, evaluator);
            let resource = evaluator.if_enabled(declaration, read);
            resources.extend(resource.map(|resource| (logical_id.to_owned(), resource)));
        }
        evaluator.outputs();
        evaluator.decide_all();
        let Evaluator { flaws: evaluation_flaws, attribute_uses, .. } = evaluator;
        flaws.extend(evaluation_flaws);

        let template = Self { resources, attribute_uses, scope };
        flaws.extend(template.cycle());
        flaws.sort();
        flaws.dedup();
        (template, flaws)
    }

    /// The value of each declared parameter.
    pub fn parameters(&self) -> &IndexMap<String, Node> {
        &self.scope.parameters
    }

    /// The type that a logical id is declared with, even if its condition does not hold.
    pub fn declared_type(&self, logical_id: &str) -> Option<&Node> {
        self.scope.resource(logical_id)?.get("Type")
    }

    /// The logical ids whose condition may hold, each with its `MovedFrom`.
    pub fn declared(&self) -> BTreeMap<String, Option<String>> {
        let moved_from = |one: &Resource| Some(one.properties.get("MovedFrom")?.text()?.to_owned());
        self.resources.iter().map(|(id, resource)| (id.clone(), moved_from(resource))).collect()
    }

    /// The logical ids, each after those that it depends on.
    pub fn creation_order(&self) -> Vec<String> {
        self.order().run()
    }

    /// A resource's properties, in which every value taken from these others is a new one.
    pub fn properties_after_replacing(&self, logical_id: &str, replaced: &[String]) -> Node {
        let mut evaluator = Evaluator::new(&self.scope, None);
        evaluator.replaced = replaced;
        evaluator.properties(logical_id)
    }

    pub(crate) fn order(&self) -> Order {
        Order::forwards(self.resources.iter().map(|(id, resource)| (id, &resource.dependencies)))
    }

    fn cycle(&self) -> Option<Flaw> {
        let stuck = self.order().stuck();
        // What merely waits for a cycle falls away when the order is taken from the other end.
        let members = self.resources.iter().filter(|(id, _)| stuck.contains(id));
        let cycle = Order::backwards(members.map(|(id, one)| (id, &one.dependencies))).stuck();
        let at = self.resources.get(cycle.first()?)?.at;
        Some(Flaw::new(at, format!("circular dependency between resources: {}", cycle.join(", "))))
    }
}
