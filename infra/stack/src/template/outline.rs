//! The checks on a template's structure that need no evaluation.

use super::resource::is_custom;
use crate::limits::{MAX_OUTPUTS, MAX_PARAMETERS, MAX_RESOURCES};
use crate::transform::{Transforms, has_macro, is_expanded, is_macro};
use crate::{Flaw, Node};

const SECTIONS: [&str; 12] = [
    "AWSTemplateFormatVersion",
    "Conditions",
    "Description",
    "Globals",
    "Hooks",
    "Mappings",
    "Metadata",
    "Outputs",
    "Parameters",
    "Resources",
    "Rules",
    "Transform",
];
const RESOURCE_KEYS: [&str; 13] = [
    "Condition",
    "Connectors",
    "CreationPolicy",
    "DeletionPolicy",
    "DependsOn",
    "Description",
    "IgnoreGlobals",
    "Metadata",
    "Properties",
    "Type",
    "UpdatePolicy",
    "UpdateReplacePolicy",
    "Version",
];
const PARAMETER_KEYS: [&str; 11] = [
    "AllowedPattern",
    "AllowedValues",
    "ConstraintDescription",
    "Default",
    "Description",
    "MaxLength",
    "MaxValue",
    "MinLength",
    "MinValue",
    "NoEcho",
    "Type",
];
const OUTPUT_KEYS: [&str; 4] = ["Condition", "Description", "Export", "Value"];
/// The sections of declarations: the most that each may have, and the keys of one.
const DECLARATIONS: [(&str, usize, &[&str], &str); 3] = [
    ("Resources", MAX_RESOURCES, &RESOURCE_KEYS, "a key of a resource"),
    ("Parameters", MAX_PARAMETERS, &PARAMETER_KEYS, "a key of a parameter"),
    ("Outputs", MAX_OUTPUTS, &OUTPUT_KEYS, "a key of an output"),
];
pub(crate) const LONGEST_LOGICAL_ID: usize = 255;

/// An error is a flaw that makes the rest not worth reading.
pub(super) fn check(root: &Node, transforms: &Transforms) -> Result<Vec<Flaw>, Flaw> {
    let entries = |section| root.get(section).into_iter().flat_map(Node::entries);
    if let Some((_, made)) = entries("Resources")
        .find(|(name, body)| is_macro(name) && may_make_custom_resources(name, body))
    {
        let message = "what Fn::ForEach or Fn::Transform makes here is not expanded; give the \
            result of `aws cloudformation get-template --template-stage Processed`";
        return Err(Flaw::new(made.at, message));
    }
    let mut flaws = section_flaws(root, transforms);
    for (section, most, keys, what) in DECLARATIONS {
        if let Some(full) = root.get(section).filter(|_| entries(section).count() > most) {
            let message = format!("{section} passes the limit of {most} entries");
            return Err(Flaw::new(full.at, message));
        }
        for (name, declaration) in entries(section).filter(|(name, _)| !is_macro(name)) {
            let fault = fault(root, section, name, declaration);
            flaws.extend(fault.map(|fault| Flaw::new(declaration.at, fault)));
            // What a transform does not know, it may use or drop.
            if !transforms.rewrite && !is_expanded(declaration) {
                flaws.extend(unknown_keys(declaration, keys, what));
            }
        }
    }
    Ok(flaws)
}

/// To leave those out could hide Longhaul's own from a check or a plan.
fn may_make_custom_resources(key: &str, body: &Node) -> bool {
    key == "Fn::Transform"
        || body.walk().any(|node| is_custom(node) || node.get("Fn::Transform").is_some())
}

fn section_flaws(root: &Node, transforms: &Transforms) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if !transforms.add_sections {
        flaws.extend(unknown_keys(root, &SECTIONS, "a section of a template"));
    }
    for name in ["Parameters", "Mappings", "Conditions", "Outputs"] {
        let section = root.get(name).filter(|section| section.map().is_none());
        flaws.extend(section.map(|section| Flaw::new(section.at, format!("{name} must be a map"))));
    }
    let resources = root.get("Resources");
    if resources.is_none_or(|resources| resources.entries().next().is_none()) {
        let at = resources.unwrap_or(root).at;
        flaws.push(Flaw::new(at, "a template needs a Resources map with at least one resource"));
    }
    flaws
}

fn fault(root: &Node, section: &str, name: &str, declaration: &Node) -> Option<&'static str> {
    let is_logical_id = (1..=LONGEST_LOGICAL_ID).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_parameter = root.get("Parameters").is_some_and(|all| all.get(name).is_some());
    match section {
        _ if !is_logical_id => Some("a logical id must be 1 to 255 ASCII letters and digits"),
        _ if has_macro(declaration) => None,
        "Resources" if declaration.get("Type").and_then(Node::text).is_none() => {
            Some("a resource needs a Type")
        }
        "Resources" if is_parameter => Some("a parameter already has this name"),
        "Outputs" if declaration.get("Value").is_none() => Some("an output needs a Value"),
        _ => None,
    }
}

fn unknown_keys(map: &Node, known: &[&str], what: &str) -> impl Iterator<Item = Flaw> {
    (map.entries().filter(|(key, _)| !known.contains(key) && !is_macro(key)).take(known.len()))
        .map(|(key, value)| Flaw::unknown(value.at, key, what, known.iter().copied()))
}
