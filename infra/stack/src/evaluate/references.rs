use super::{AttributeUse, Evaluated, Evaluator, text};
use crate::{Content, Flaw, Node, Position, placeholder};

impl<'a> Evaluator<'a> {
    pub fn depend_on(&mut self, name: &Node) {
        let Some(logical_id) = name.text() else {
            return self.report_always(Flaw::new(name.at, "DependsOn takes only logical ids"));
        };
        // CloudFormation ignores a `DependsOn` whose target a condition leaves out.
        if self.declaration(name.at, logical_id, "a resource of this template").is_some() {
            self.dependencies.insert(logical_id.to_owned());
        }
    }

    pub(super) fn reference(&mut self, at: Position, name: &str) -> Evaluated {
        let scope = self.scope;
        if let Some(value) = scope.parameters.get(name) {
            return self.copy(at, value);
        }
        match (name, scope.environment.pseudo_parameter(name)) {
            (_, Some(value)) => Ok(Node::from_text(at, value)),
            ("AWS::NoValue", _) => Ok(Node::new(at, Content::Null)),
            ("AWS::NotificationARNs", _) => {
                Ok(Node { unknown: true, ..Node::new(at, Content::List(Vec::new())) })
            }
            _ => self.resource_value(at, name, None),
        }
    }

    pub(super) fn get_attribute(&mut self, argument: &Node) -> Evaluated {
        const USAGE: &str = "Fn::GetAtt takes a logical id and an attribute's name";
        let evaluated = self.evaluate(argument);
        let parts = evaluated.one_or_many().iter().map(|part| text(part, USAGE));
        let dotted = parts.collect::<Result<Vec<_>, _>>()?.join(".");
        match dotted.split_once('.') {
            _ if evaluated.walk().any(|part| part.unknown) => {
                Ok(Node::placeholder(argument.at, placeholder::word(&dotted)))
            }
            Some((name, attribute)) => self.resource_value(argument.at, name, Some(attribute)),
            None => Err(Flaw::new(argument.at, USAGE)),
        }
    }

    pub(super) fn resource_value(
        &mut self,
        at: Position,
        logical_id: &str,
        attribute: Option<&str>,
    ) -> Evaluated {
        let Some(declaration) =
            self.declaration(at, logical_id, "a parameter or resource of this template")
        else {
            return Ok(Node::placeholder(at, placeholder::word(logical_id)));
        };
        if self.in_condition {
            return Err(Flaw::new(at, "a condition cannot refer to a resource"));
        }
        self.attribute_uses.extend(attribute.map(|attribute| AttributeUse {
            at,
            logical_id: logical_id.to_owned(),
            attribute: attribute.to_owned(),
        }));
        if !self.is_enabled(declaration) {
            return Err(Flaw::new(at, format!("{logical_id} is left out by its condition")));
        }
        if !self.dormant {
            self.dependencies.insert(logical_id.to_owned());
        }
        let deployed = self.deployed.and_then(|resources| resources.get(logical_id));
        let answer = deployed.and_then(|resource| Some((resource, resource.data.as_ref()?)));
        let environment = &self.scope.environment;
        let type_name = declaration.get("Type").and_then(Node::text).unwrap_or_default();
        let basis = self.replaced.iter().any(|id| id == logical_id).into();
        let has_known_form = placeholder::has_known_form(type_name, attribute);
        let stand_in = |text| Node { basis, has_known_form, ..Node::placeholder(at, text) };
        Ok(match (answer, attribute) {
            (Some((resource, _)), None) => Node::from_text(at, &resource.physical_id),
            (Some((resource, data)), Some(attribute)) => {
                let missing =
                    || Flaw::new(at, format!("{logical_id} gave no attribute {attribute}"));
                let value = data.get(attribute).ok_or_else(missing)?;
                Node { secret: resource.no_echo, ..Node::from_text(at, value) }
            }
            (None, None) => stand_in(placeholder::reference(environment, type_name, logical_id)),
            (None, Some(attribute)) => {
                stand_in(placeholder::attribute(environment, type_name, logical_id, attribute))
            }
        })
    }

    fn declaration(&mut self, at: Position, logical_id: &str, what: &str) -> Option<&'a Node> {
        let scope = self.scope;
        let declaration = scope.resource(logical_id);
        if declaration.is_none()
            && !self.gave_up
            && !scope.transforms.may_add_resource(&scope.root, logical_id)
        {
            let names = scope.section("Resources").chain(scope.section("Parameters"));
            self.report_always(Flaw::unknown(at, logical_id, what, names.map(|(name, _)| name)));
        }
        declaration
    }
}
