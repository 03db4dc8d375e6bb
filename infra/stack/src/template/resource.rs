use std::collections::BTreeSet;

use longhaul_protocol::cloudformation::MAX_SERVICE_TIMEOUT;

use crate::evaluate::Evaluator;
use crate::transform::is_expanded;
use crate::{Flaw, Node, Position};

/// A resource whose condition may hold.
#[derive(Clone, Debug)]
pub struct Resource {
    pub at: Position,
    pub resource_type: String,
    /// Evaluated, with placeholders for every other resource's values.
    pub properties: Node,
    /// From `DependsOn`, and from references.
    pub dependencies: BTreeSet<String>,
    /// The fingerprint of its `Condition`, if only a deployment can decide that.
    pub undecided: Option<u64>,
    pub deletion_policy: Policy,
    pub update_replace_policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Delete,
    Retain,
    RetainExceptOnCreate,
}

impl Policy {
    /// What applies when the operation that created the resource is rolled back.
    pub(crate) fn in_rollback(self) -> Self {
        if self == Self::Retain { Self::Retain } else { Self::Delete }
    }
}

impl Resource {
    pub(super) fn read(
        logical_id: &str,
        declaration: &Node,
        evaluator: &mut Evaluator<'_>,
    ) -> Self {
        let resource_type = declaration.get("Type").and_then(Node::text).unwrap_or_default();
        let scope = evaluator.scope;
        let custom = is_custom(declaration);
        let properties = evaluator.properties(logical_id);
        if properties.map().is_none() && !properties.is_null() && !properties.unknown {
            evaluator.report(Flaw::new(properties.at, "Properties must be a map"));
        } else if let Some(flaw) = service_flaw(&properties).filter(|_| custom) {
            evaluator.report(flaw);
        }
        let written = declaration.get("Properties").filter(|_| custom && !scope.transforms.rewrite);
        for empty in written.into_iter().flat_map(Node::walk).filter(|node| node.is_null()) {
            let rule = "CloudFormation refuses an empty or null value; remove it, or give !Ref AWS::NoValue";
            evaluator.report(Flaw::new(empty.at, rule));
        }
        if is_expanded(declaration) {
            // Its references are shared among its parts, so an API and its function may name each
            // other. Only its order after custom resources shows in a rehearsal.
            evaluator.dependencies.retain(|id| scope.resource(id).is_some_and(is_custom));
        }
        for name in declaration.get("DependsOn").into_iter().flat_map(Node::one_or_many) {
            evaluator.depend_on(name);
        }
        Self {
            at: declaration.at,
            resource_type: resource_type.to_owned(),
            properties,
            undecided: evaluator.undecided(declaration),
            deletion_policy: policy(declaration, "DeletionPolicy", custom, evaluator),
            update_replace_policy: policy(declaration, "UpdateReplacePolicy", custom, evaluator),
            dependencies: std::mem::take(&mut evaluator.dependencies),
        }
    }
}

pub(super) fn is_custom(declaration: &Node) -> bool {
    (declaration.get("Type").and_then(Node::text)).is_some_and(|name| {
        name.starts_with("Custom::") || name == "AWS::CloudFormation::CustomResource"
    })
}

fn service_flaw(properties: &Node) -> Option<Flaw> {
    if properties.get("ServiceToken").is_none() && !properties.unknown {
        return Some(Flaw::new(properties.at, "a custom resource needs a ServiceToken property"));
    }
    let timeout = properties.get("ServiceTimeout").filter(|timeout| !timeout.unknown)?;
    let most = MAX_SERVICE_TIMEOUT.as_secs();
    let seconds = timeout.text().and_then(|text| text.trim().parse().ok());
    (!seconds.is_some_and(|seconds| (1..=most).contains(&seconds)))
        .then(|| Flaw::new(timeout.at, format!("ServiceTimeout must be 1 to {most} seconds")))
}

fn policy(declaration: &Node, key: &str, is_custom: bool, evaluator: &mut Evaluator<'_>) -> Policy {
    let Some(written) = declaration.get(key) else { return Policy::Delete };
    let value = evaluator.evaluate(written);
    let fault = match value.text() {
        // Of the policies that it might be, this is the one to be warned of.
        _ if value.unknown || value.is_null() => return Policy::Delete,
        Some("Retain") => return Policy::Retain,
        Some("RetainExceptOnCreate") if key == "DeletionPolicy" => {
            return Policy::RetainExceptOnCreate;
        }
        Some("Snapshot") if is_custom => format!(
            "{key}: Snapshot is not allowed on a custom resource; remove it. Longhaul takes a \
             final snapshot of a Redshift cluster by default, unless SkipFinalSnapshot is true"
        ),
        Some("Delete" | "Snapshot") => return Policy::Delete,
        _ => format!("{key} must be Delete or Retain"),
    };
    evaluator.report(Flaw::new(written.at, fault));
    Policy::Delete
}
