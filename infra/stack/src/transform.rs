//! What CloudFormation may add to a template before it evaluates it. None of that is run here.

use std::collections::HashSet;

use crate::Node;
use crate::template::LONGEST_LOGICAL_ID;

const SAM: &str = "AWS::Serverless-2016-10-31";
const LANGUAGE_EXTENSIONS: &str = "AWS::LanguageExtensions";

pub(crate) struct Transforms {
    sam: bool,
    /// Dead-letter queues that SAM makes under a name of the user's choice.
    queues: HashSet<String>,
    /// The template is given to a macro that may rewrite any of it.
    pub rewrite: bool,
    /// A transform may read sections that CloudFormation does not have.
    pub add_sections: bool,
    /// Any name may turn out to be declared.
    pub add_names: bool,
}

impl Transforms {
    pub fn of(root: &Node) -> Self {
        let named = root.get("Transform").map_or(&[][..], Node::one_or_many);
        let count = |name| named.iter().filter(|one| one.text() == Some(name)).count();
        let rewrite = named.len() > count(SAM) + count(LANGUAGE_EXTENSIONS) || has_macro(root);
        let sections = ["Parameters", "Mappings", "Conditions"].map(|name| root.get(name));
        let queues = root.walk().filter_map(|node| node.get("QueueLogicalId")?.text());
        Self {
            sam: count(SAM) > 0,
            queues: queues.map(str::to_owned).collect(),
            rewrite,
            add_sections: rewrite || count(LANGUAGE_EXTENSIONS) > 0,
            add_names: rewrite
                || root.get("Resources").is_some_and(has_macro)
                || sections.into_iter().flatten().flat_map(Node::walk).any(has_macro),
        }
    }

    /// Added resources are named after the one they come from; SAM's shared ones have a prefix.
    pub fn may_add_resource(&self, root: &Node, logical_id: &str) -> bool {
        let is_source = |name| {
            (root.get("Resources").and_then(|all| all.get(name)))
                .is_some_and(|source| is_expanded(source) || source.get("Connectors").is_some())
        };
        let mut starts = logical_id.char_indices().take(LONGEST_LOGICAL_ID + 1);
        self.add_names
            || (self.sam && logical_id.starts_with("Serverless"))
            || self.queues.contains(logical_id)
            || starts.any(|(end, _)| is_source(&logical_id[..end]))
    }
}

/// A key that stands for entries which only a transform can make.
pub(crate) fn is_macro(key: &str) -> bool {
    key == "Fn::Transform" || key.starts_with("Fn::ForEach::")
}

/// A SAM resource or a module, which becomes several resources.
pub(crate) fn is_expanded(declaration: &Node) -> bool {
    (declaration.get("Type").and_then(Node::text))
        .is_some_and(|name| name.starts_with("AWS::Serverless::") || name.ends_with("::MODULE"))
}

pub(crate) fn has_macro(map: &Node) -> bool {
    map.entries().any(|(key, _)| is_macro(key))
}
