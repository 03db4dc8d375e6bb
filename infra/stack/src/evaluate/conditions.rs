use super::{Evaluated, Evaluator, arguments, derived, resting_on, text};
use crate::transform::is_macro;
use crate::{Content, Flaw, Node};

impl Evaluator<'_> {
    /// Reads a resource or output, and gives the result if its `Condition` may hold.
    pub fn if_enabled<T>(
        &mut self,
        declaration: &Node,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let enabled = self.is_enabled(declaration);
        self.dormant = !enabled;
        let result = read(self);
        self.dormant = false;
        enabled.then_some(result)
    }

    /// The fingerprint of a declaration's `Condition`, if only a deployment can decide it.
    pub fn undecided(&mut self, declaration: &Node) -> Option<u64> {
        let decision = self.condition(declaration.get("Condition")?);
        decision.unknown.then(|| decision.fingerprint())
    }

    /// CloudFormation checks a condition even if nothing uses it.
    pub fn decide_all(&mut self) {
        for (name, written) in self.scope.section("Conditions") {
            if !self.conditions.contains_key(name) && !is_macro(name) && !self.gave_up {
                self.decide(name, written);
            }
        }
    }

    pub(super) fn is_enabled(&mut self, declaration: &Node) -> bool {
        declaration.get("Condition").is_none_or(|name| {
            let decision = self.condition(name);
            decision.unknown || holds(&decision)
        })
    }

    pub(super) fn condition(&mut self, name: &Node) -> Node {
        let at = name.at;
        let Some(key) = name.text() else {
            self.report_always(Flaw::new(at, "a condition's name is needed here"));
            return Node::placeholder(at, "false");
        };
        let scope = self.scope;
        let written = scope.root.get("Conditions").and_then(|section| section.get(key));
        let flaw = match (self.conditions.get(key), written) {
            (Some(Some(decision)), _) => return decision.clone(),
            (None, Some(written)) => return self.decide(key, written),
            (Some(None), _) => Flaw::new(at, format!("condition {key} depends on itself")),
            (None, None) if scope.transforms.add_names => {
                return resting_on(Node::from_text(at, "false"), [name]);
            }
            (None, None) => {
                let known = scope.section("Conditions").map(|(name, _)| name);
                Flaw::unknown(at, key, "a condition of this template", known)
            }
        };
        self.report_always(flaw);
        Node::placeholder(at, "false")
    }

    pub(super) fn choose(&mut self, argument: &Node) -> Evaluated {
        let [name, if_true, if_false] =
            arguments(argument, "Fn::If takes a condition's name and two values")?;
        let decision = self.condition(name);
        let (taken, left) =
            if holds(&decision) { (if_true, if_false) } else { (if_false, if_true) };
        let was_dormant = std::mem::replace(&mut self.dormant, true);
        let left = self.deployed.is_none().then(|| self.evaluate(left));
        self.dormant = was_dormant;
        let value = self.evaluate(taken);
        Ok(if decision.unknown {
            resting_on(value.clone(), left.iter().chain([&decision, &value]))
        } else {
            value
        })
    }

    pub(super) fn logic(&mut self, function: &str, argument: &Node) -> Evaluated {
        let written = argument.list().unwrap_or_default();
        let operands: Vec<Node> = written.iter().map(|operand| self.evaluate(operand)).collect();
        let result = match (function, operands.as_slice()) {
            ("Fn::Equals", [left, right]) => left.to_json() == right.to_json(),
            ("Fn::Not", [operand]) => !holds(operand),
            ("Fn::And", [_, ..]) => operands.iter().all(holds),
            ("Fn::Or", [_, ..]) => operands.iter().any(holds),
            ("Fn::Contains", [list, item]) => {
                let item = text(item, "Fn::Contains takes a list and a text")?;
                list.one_or_many().iter().any(|member| member.text() == Some(item))
            }
            _ => {
                let message = format!("{function} is given the wrong number of values");
                return Err(Flaw::new(argument.at, message));
            }
        };
        let result = derived(argument.at, Content::Text(result.to_string()), &operands);
        let name = Node::from_text(argument.at, function);
        Ok(if result.unknown { resting_on(result, operands.iter().chain([&name])) } else { result })
    }

    fn decide(&mut self, name: &str, written: &Node) -> Node {
        self.conditions.insert(name.to_owned(), None);
        let outer = (self.in_condition, self.dormant);
        (self.in_condition, self.dormant) = (true, false);
        let value = self.evaluate(written);
        if !value.unknown && !matches!(value.text(), Some("true" | "false")) {
            self.report(Flaw::new(written.at, format!("condition {name} must be true or false")));
        }
        (self.in_condition, self.dormant) = outer;
        let decision = derived(written.at, Content::Text(holds(&value).to_string()), [&value]);
        self.conditions.insert(name.to_owned(), Some(decision.clone()));
        decision
    }
}

fn holds(decision: &Node) -> bool {
    decision.text() == Some("true")
}
