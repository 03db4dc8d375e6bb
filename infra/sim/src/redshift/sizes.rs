//! Which sizes a cluster can have, and which it can reach by an elastic resize.

use serde_json::Value;

use super::wire::ApiError;

struct NodeType {
    fewest: i64,
    most: i64,
    /// By what factors an elastic resize can shrink and grow the original size.
    shrinks: i64,
    grows: i64,
}

// New node types appear often, so one that is not listed is taken to exist.
fn node_type(name: &str) -> NodeType {
    let (fewest, most, shrinks, grows) = match name {
        "dc2.large" => (1, 32, 2, 2),
        "dc2.8xlarge" => (2, 128, 2, 2),
        "ra3.large" => (1, 16, 2, 2),
        "ra3.xlplus" => (1, 32, 4, 2),
        "ra3.4xlarge" => (2, 64, 4, 4),
        "ra3.16xlarge" | "rg.4xlarge" | "rg.12xlarge" => (2, 128, 4, 4),
        _ => (1, 128, 2, 2),
    };
    NodeType { fewest, most, shrinks, grows }
}

pub(super) fn has_managed_storage(facts: &Value) -> bool {
    facts["NodeType"]
        .as_str()
        .is_some_and(|name| name.starts_with("ra3.") || name.starts_with("rg."))
}

pub(super) fn check(name: &str, count: i64, cluster_type: Option<&str>) -> Result<(), ApiError> {
    let NodeType { fewest, most, .. } = node_type(name);
    match cluster_type {
        Some("single-node") if count != 1 => {
            Err(ApiError::invalid_combination("A single-node cluster must have 1 node."))
        }
        Some("multi-node") if count < 2 => Err(ApiError::invalid_value(
            "Number of nodes for cluster type multi-node must be greater than or equal to 2.",
        )),
        Some(other) if other != "single-node" && other != "multi-node" => {
            Err(ApiError::invalid_value("Invalid cluster type."))
        }
        _ if count < fewest => {
            Err(ApiError::invalid_value(format!("Node type {name} needs at least {fewest} nodes.")))
        }
        _ if count > most => Err(ApiError::new(
            "NumberOfNodesPerClusterLimitExceeded",
            format!("Node type {name} allows at most {most} nodes."),
        )),
        _ => Ok(()),
    }
}

/// The numbers of `target` nodes within reach. The range is set by the size at which the cluster
/// was created or last had a classic resize, and a single node with local storage has none.
pub(super) fn elastic_counts(facts: &Value, target: &str) -> Vec<i64> {
    let original = facts["OriginalNumberOfNodes"].as_i64().unwrap_or(1);
    let NodeType { most, shrinks, grows, .. } = node_type(target);
    let reachable = |count: &i64| {
        let is_current = facts["NodeType"] == target && facts["NumberOfNodes"] == *count;
        let is_whole_step = [*count * 2, *count].contains(&original) || *count == original * 2;
        let in_range = count * shrinks >= original && *count <= original * grows;
        (original > 1 || has_managed_storage(facts))
            && in_range
            && !is_current
            && (target != "dc2.large" || is_whole_step)
    };
    (2..=most).filter(reachable).collect()
}
