use std::collections::BTreeMap;

use indexmap::IndexMap;
use regex_lite::RegexBuilder;

use crate::limits::MAX_PARAMETER_BYTES;
use crate::transform::is_macro;
use crate::{Content, Environment, Flaw, Node, placeholder};

/// Matching costs the pattern's size times the text's, so both are bounded, the text over a whole
/// template. What is beyond them is left for CloudFormation to check.
const LARGEST_PATTERN_BYTES: usize = 32 << 10;
const MOST_MATCHED_BYTES: usize = 8 << 10;
const LEAST_COST_OF_A_MATCH: usize = 32;

/// What a template is evaluated with.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub environment: Environment,
    pub parameters: BTreeMap<String, String>,
    /// A parameter with no value is a flaw, unless its type is one of AWS's. Otherwise it is unknown.
    pub require_parameters: bool,
}

/// The value of each declared parameter.
pub(super) fn bind(root: &Node, inputs: &Inputs, flaws: &mut Vec<Flaw>) -> IndexMap<String, Node> {
    let mut matched = 0;
    (root.get("Parameters").into_iter().flat_map(Node::entries))
        .filter(|(name, _)| !is_macro(name))
        .map(|(name, declaration)| {
            let (value, fault) = bind_one(name, declaration, inputs, &mut matched);
            flaws.extend(
                fault.map(|fault| Flaw::new(declaration.at, format!("parameter {name} {fault}"))),
            );
            (name.to_owned(), value)
        })
        .collect()
}

fn bind_one(
    name: &str,
    declaration: &Node,
    inputs: &Inputs,
    matched: &mut usize,
) -> (Node, Option<String>) {
    let setting = |key| declaration.get(key).and_then(Node::text);
    let declared = setting("Type").unwrap_or_default();
    // The value given for such a parameter is only the name under which Parameter Store holds it.
    let stored = inside(declared, "AWS::SSM::Parameter::Value<");
    let value_type = stored.unwrap_or(declared);
    let item_type =
        inside(value_type, "List<").or((value_type == "CommaDelimitedList").then_some("String"));
    let given = inputs.parameters.get(name).map(String::as_str).or(setting("Default"));
    let known = given.filter(|_| stored.is_none());

    let texts: Vec<String> = match (known, item_type) {
        (Some(text), Some(_)) => text.split(',').map(|item| item.trim().to_owned()).collect(),
        (Some(text), None) => vec![text.to_owned()],
        (None, _) => vec![placeholder::reference(
            &inputs.environment,
            item_type.unwrap_or(value_type),
            given.unwrap_or(name),
        )],
    };
    let fault = match known {
        _ if !declared.contains("AWS::")
            && item_type.is_none()
            && !matches!(declared, "String" | "Number") =>
        {
            Some("needs a Type such as String, Number or CommaDelimitedList".to_owned())
        }
        Some(text) if text.len() > MAX_PARAMETER_BYTES => {
            Some(format!("passes the limit of {MAX_PARAMETER_BYTES} bytes"))
        }
        Some(_) => texts.iter().find_map(|text| {
            broken_constraint(declaration, item_type.unwrap_or(value_type), text, matched)
        }),
        None => (inputs.require_parameters && !declared.contains("AWS::"))
            .then(|| format!("has no default; give it with --parameter {name}=VALUE")),
    };
    let secret = setting("NoEcho").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    let node =
        |content| Node { unknown: known.is_none(), secret, ..Node::new(declaration.at, content) };
    let mut items = texts.into_iter().map(|text| node(Content::Text(text)));
    let value = match item_type {
        Some(_) => node(Content::List(items.collect())),
        None => items.next().unwrap_or_else(|| node(Content::Null)),
    };
    (value, fault)
}

fn inside<'a>(type_name: &'a str, wrapper: &str) -> Option<&'a str> {
    type_name.strip_prefix(wrapper)?.strip_suffix('>')
}

fn broken_constraint(
    declaration: &Node,
    value_type: &str,
    value: &str,
    matched: &mut usize,
) -> Option<String> {
    let setting = |key| declaration.get(key).and_then(Node::text);
    let (measure, least, most) = match (value_type, value.trim().parse::<f64>()) {
        ("Number", Ok(number)) => (number, "MinValue", "MaxValue"),
        ("Number", Err(_)) => return Some("must be a number".into()),
        _ => (value.chars().count() as f64, "MinLength", "MaxLength"),
    };
    let bound = |key| setting(key)?.parse::<f64>().ok();
    let allowed = declaration.get("AllowedValues").and_then(Node::list);
    // CloudFormation's patterns are Java's. One that this engine cannot read is left to it.
    let pattern = setting("AllowedPattern").and_then(|pattern| {
        *matched += value.len().max(LEAST_COST_OF_A_MATCH);
        let pattern = (*matched <= MOST_MATCHED_BYTES).then(|| format!("^(?:{pattern})$"))?;
        RegexBuilder::new(&pattern).size_limit(LARGEST_PATTERN_BYTES).build().ok()
    });
    let checks = [
        (least, bound(least).is_some_and(|least| measure < least)),
        (most, bound(most).is_some_and(|most| measure > most)),
        (
            "AllowedValues",
            allowed.is_some_and(|allowed| allowed.iter().all(|one| one.text() != Some(value))),
        ),
        ("AllowedPattern", pattern.is_some_and(|pattern| !pattern.is_match(value))),
    ];
    let (constraint, _) = checks.into_iter().find(|(_, broken)| *broken)?;
    Some(match setting("ConstraintDescription") {
        Some(description) => format!("breaks its {constraint}: {description}"),
        None => format!("breaks its {constraint}"),
    })
}
