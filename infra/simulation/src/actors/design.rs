//! The templates that the histories deploy.

use longhaul_stack::{Content, Inputs, Node, Position, Template};
use serde_json::{Value, json};

use crate::Samples;

/// A resource that fails to create as soon as the one under test has succeeded.
pub(super) const SIBLING_TYPE: &str = "Custom::Sibling";
pub(super) const KEY_TYPE: &str = "AWS::KMS::Key";

/// One resource under test, and what stands around it.
#[derive(Clone, Debug, Default)]
pub(super) struct Design {
    pub logical_id: String,
    pub properties: Value,
    pub retains_on_delete: bool,
    pub retains_on_replace: bool,
    /// The stack has its own key. It gets one with the first property that names it.
    pub has_key: bool,
    /// Another logical id has the same properties.
    pub has_twin: bool,
}

impl Design {
    pub fn new(properties: Value) -> Self {
        Self { logical_id: "Main".into(), properties, ..Self::default() }
    }

    pub fn with(&self, properties: Value) -> Self {
        Self { properties, ..self.clone() }
    }

    pub fn template(&mut self, samples: &Samples, has_sibling: bool) -> Template {
        let key = samples.stack_key.as_ref();
        self.has_key |= key.is_some_and(|key| self.properties.to_string().contains(key));
        let policy = |retains| if retains { "Retain" } else { "Delete" };
        let mut resource = json!({
            "Type": samples.resource_type,
            "Properties": self.properties,
            "DeletionPolicy": policy(self.retains_on_delete),
            "UpdateReplacePolicy": policy(self.retains_on_replace),
        });
        resource["Properties"]["ServiceToken"] = "token".into();
        let mut resources = json!({});
        if self.has_key {
            resources["Key"] = json!({ "Type": KEY_TYPE });
            resource["DependsOn"] = "Key".into();
        }
        if self.has_twin {
            resources["Twin"] = resource.clone();
        }
        resources[&self.logical_id] = resource;
        if has_sibling {
            resources["Sibling"] = json!({
                "Type": SIBLING_TYPE,
                "Properties": { "ServiceToken": "token" },
                "DependsOn": self.logical_id,
            });
        }
        Template::read(node(json!({ "Resources": resources })), &Inputs::default()).0
    }
}

/// As a template's reader would have it, without the cost of text.
pub(super) fn node(value: Value) -> Node {
    let content = match value {
        Value::Null => Content::Null,
        Value::String(text) => Content::Text(text),
        Value::Bool(_) | Value::Number(_) => Content::Text(value.to_string()),
        Value::Array(items) => Content::List(items.into_iter().map(node).collect()),
        Value::Object(block) => Content::Map(Box::new(
            block.into_iter().map(|(key, inner)| (key, node(inner))).collect(),
        )),
    };
    Node::new(Position::START, content)
}
