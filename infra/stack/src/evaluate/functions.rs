use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{Evaluated, Evaluator, arguments, derived, resting_on, text};
use crate::flaw::closest;
use crate::transform::is_macro;
use crate::{Content, Flaw, Node, Position, placeholder};

/// For suggestions. All but `Ref` take the prefix `Fn::`.
const FUNCTIONS: [&str; 18] = [
    "Ref",
    "And",
    "Base64",
    "Cidr",
    "Equals",
    "FindInMap",
    "GetAZs",
    "GetAtt",
    "If",
    "ImportValue",
    "Join",
    "Length",
    "Not",
    "Or",
    "Select",
    "Split",
    "Sub",
    "ToJsonString",
];

impl Evaluator<'_> {
    pub(super) fn call(&mut self, function: &str, argument: &Node) -> Evaluated {
        let at = argument.at;
        match function {
            "Condition" => Ok(self.condition(argument)),
            "Fn::If" => self.choose(argument),
            "Fn::Equals" | "Fn::Not" | "Fn::And" | "Fn::Or" | "Fn::Contains" => {
                self.logic(function, argument)
            }
            "Fn::GetAtt" => self.get_attribute(argument),
            "Fn::Sub" => self.substitute(argument),
            _ if is_macro(function) => {
                self.spend(at, argument.size())?;
                Ok(resting_on(Node::from_text(at, "transformed"), [argument]))
            }
            _ => {
                let argument = self.evaluate(argument);
                self.apply(function, &argument)
            }
        }
    }

    /// The functions whose whole argument is evaluated first.
    fn apply(&mut self, function: &str, argument: &Node) -> Evaluated {
        let at = argument.at;
        let made = |text: String| derived(at, Content::Text(text), [argument]);
        let node = match function {
            "Ref" => return self.reference(at, text(argument, "Ref takes a name")?),
            "Fn::Join" => return self.join(argument),
            "Fn::Split" => return self.split(argument),
            "Fn::FindInMap" => return self.find_in_map(argument),
            "Fn::Select" => select(argument)?,
            "Fn::Base64" => made(BASE64_STANDARD.encode(text(argument, "Fn::Base64 takes text")?)),
            "Fn::Length" => made(argument.one_or_many().len().to_string()),
            "Fn::ToJsonString" => made(argument.to_json().to_string()),
            "Fn::ImportValue" | "Fn::GetStackOutput" => {
                let name = argument.text().map_or(argument.to_json().to_string(), str::to_owned);
                Node {
                    basis: made(String::new()).basis,
                    ..Node::placeholder(at, placeholder::word(&name))
                }
            }
            "Fn::GetAZs" => {
                let given = argument.text().filter(|region| !region.is_empty());
                let region = given.unwrap_or(&self.scope.environment.region);
                unknown_list(at, ["a", "b", "c"].map(|zone| format!("{region}{zone}")))
            }
            "Fn::Cidr" => {
                let blocks = [0, 1, 2].map(|index| format!("10.0.{index}.0/24"));
                resting_on(unknown_list(at, blocks), [argument])
            }
            _ => return Err(Flaw::new(at, not_a_function(function))),
        };
        self.spend(at, node.size())?;
        Ok(node)
    }

    fn join(&mut self, argument: &Node) -> Evaluated {
        const USAGE: &str = "Fn::Join takes a delimiter and a list of text";
        let [delimiter, items] = arguments(argument, USAGE)?;
        let delimiter = text(delimiter, USAGE)?;
        let texts = list(items, USAGE)?.iter().map(|item| text(item, USAGE));
        let texts = texts.collect::<Result<Vec<_>, _>>()?;
        self.spend(argument.at, (0, texts.iter().map(|text| text.len() + delimiter.len()).sum()))?;
        Ok(derived(argument.at, Content::Text(texts.join(delimiter)), [argument]))
    }

    fn split(&mut self, argument: &Node) -> Evaluated {
        const USAGE: &str = "Fn::Split takes a delimiter and text";
        let [delimiter, source] = arguments(argument, USAGE)?;
        let (delimiter, whole) = (text(delimiter, USAGE)?, text(source, USAGE)?);
        let mut items = Vec::new();
        for piece in whole.split(delimiter) {
            self.spend(argument.at, (1, piece.len()))?;
            items.push(Node { content: Content::Text(piece.to_owned()), ..*source });
        }
        Ok(derived(argument.at, Content::List(items), [argument]))
    }

    fn find_in_map(&mut self, argument: &Node) -> Evaluated {
        const USAGE: &str = "Fn::FindInMap takes a mapping's name and two keys";
        let (keys, options) = (argument.list().and_then(|items| items.split_at_checked(3)))
            .ok_or_else(|| Flaw::new(argument.at, USAGE))?;
        let names = keys.iter().map(|key| text(key, USAGE)).collect::<Result<Vec<_>, _>>()?;
        let scope = self.scope;
        let default = options.first().and_then(|options| options.map()?.get("DefaultValue"));
        let mut found = Vec::from_iter(scope.root.get("Mappings"));
        let mut is_unsure = false;
        for (key, name) in keys.iter().zip(&names) {
            let named: Vec<&Node> = found.iter().filter_map(|map| map.get(name)).collect();
            // A mapping need not cover the region or account that a rehearsal imagines.
            let is_imagined =
                named.is_empty() && default.is_none() && scope.environment.shows_in(name);
            found = if key.unknown || is_imagined {
                is_unsure = true;
                found.into_iter().flat_map(Node::entries).map(|(_, value)| value).collect()
            } else {
                named
            };
            self.spend(argument.at, (found.len(), 0))?;
        }
        let first = found.first().copied().or(default);
        if first.is_none() && !scope.transforms.add_names {
            let shown = keys.iter().zip(names).map(|(key, name)| match key {
                Node { secret: true, .. } | Node { unknown: true, .. } => "*",
                _ => name,
            });
            let path = shown.collect::<Vec<_>>().join(".");
            return Err(Flaw::new(argument.at, format!("Mappings has no {path}")));
        }
        if let Some(only) = first.filter(|_| !is_unsure) {
            return self.copy(argument.at, only);
        }
        found.iter().try_for_each(|value| self.spend(argument.at, value.size()))?;
        let word = Node::from_text(argument.at, placeholder::word(&names.concat()));
        Ok(resting_on(word, found.into_iter().chain([argument])))
    }

    fn substitute(&mut self, argument: &Node) -> Evaluated {
        const USAGE: &str = "Fn::Sub takes text, or a list of text and a map of variables";
        let at = argument.at;
        let (pattern, variables) = match argument.one_or_many() {
            [pattern] => (pattern, Node::new(at, Content::Null)),
            [pattern, variables] => (pattern, self.evaluate(variables)),
            _ => return Err(Flaw::new(at, USAGE)),
        };
        // Evaluating literal text would resolve a Parameter Store name before it is complete.
        let pattern =
            if pattern.text().is_some() { pattern.clone() } else { self.evaluate(pattern) };
        self.spend(at, pattern.size())?;
        let mut pieces = text(&pattern, USAGE)?.split("${");
        let mut result = pieces.next().unwrap_or_default().to_owned();
        let mut values = Vec::new();
        for piece in pieces {
            let Some((name, rest)) = piece.split_once('}').filter(|_| !piece.starts_with('!'))
            else {
                result.extend(["${", piece.strip_prefix('!').unwrap_or(piece)]);
                continue;
            };
            let name = name.trim();
            let value = match (variables.get(name), name.split_once('.')) {
                (Some(value), _) => self.copy(at, value)?,
                (None, Some((id, attribute))) => self.resource_value(at, id, Some(attribute))?,
                (None, None) => self.reference(at, name)?,
            };
            let filling = if value.is_null() {
                ""
            } else {
                text(&value, "Fn::Sub cannot insert a list or map")?
            };
            self.spend(at, (1, filling.len()))?;
            result.extend([filling, rest]);
            values.push(value);
        }
        Ok(derived(at, Content::Text(result), values.iter().chain([&pattern])))
    }
}

fn select(argument: &Node) -> Evaluated {
    const USAGE: &str = "Fn::Select takes an index and a list";
    let [index, items] = arguments(argument, USAGE)?;
    let place = text(index, USAGE)?.trim().parse::<usize>().ok();
    match place.and_then(|place| list(items, USAGE).ok()?.get(place)) {
        Some(item) if index.unknown || items.unknown => Ok(resting_on(item.clone(), [argument])),
        Some(item) => Ok(item.clone()),
        None if index.unknown || items.unknown => {
            let word = placeholder::word(&argument.to_json().to_string());
            Ok(resting_on(Node::from_text(argument.at, word), [argument]))
        }
        None if place.is_none() || items.list().is_none() => Err(Flaw::new(argument.at, USAGE)),
        None => Err(Flaw::new(argument.at, "Fn::Select's index is outside its list")),
    }
}

/// The name is not repeated: YAML takes a password that starts with `!` for a function.
fn not_a_function(name: &str) -> String {
    let hint = match closest(name.trim_start_matches("Fn::"), FUNCTIONS) {
        Some("Ref") => "did you mean Ref?".to_owned(),
        Some(meant) => format!("did you mean Fn::{meant}?"),
        None => "text that starts with ! needs quotes".to_owned(),
    };
    format!("this is not an intrinsic function; {hint}")
}

/// A placeholder may stand for a list.
fn list<'n>(node: &'n Node, usage: &str) -> Result<&'n [Node], Flaw> {
    let unknown = node.unknown.then_some(std::slice::from_ref(node));
    node.list().or(unknown).ok_or_else(|| Flaw::new(node.at, usage))
}

fn unknown_list(at: Position, texts: [String; 3]) -> Node {
    let items = texts.map(|text| Node::placeholder(at, text));
    Node { unknown: true, ..Node::new(at, Content::List(items.into())) }
}
