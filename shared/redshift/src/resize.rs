//! A resize is elastic wherever Redshift allows that, and classic only by consent.

use aws_sdk_redshift::Client;
use aws_sdk_redshift::types::{
    ActionType, NodeConfigurationOptionsFilter, NodeConfigurationOptionsFilterName, OperatorType,
};
use longhaul_engine::{Applied, CloudError, Failure};
use serde_json::Value;

use crate::errors::{accepted, classify};
use crate::live::Live;
use crate::spec::{ClusterType, Spec};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    Elastic,
    Classic,
}

/// The quickest way from the current size to the wanted one, if that is known without asking.
pub(crate) fn method(current: &Value, wanted: &Spec, live: Option<&Live>) -> Option<Method> {
    if current["NumberOfNodes"] == 1 || wanted.number_of_nodes == Some(1) {
        return Some(Method::Classic);
    }
    let cluster = &live.filter(|_| current["NodeType"] == *wanted.node_type)?.cluster;
    let options: Vec<i32> =
        serde_json::from_str(cluster.elastic_resize_number_of_node_options()?).ok()?;
    Some(if options.contains(&wanted.number_of_nodes?) { Method::Elastic } else { Method::Classic })
}

pub(crate) async fn resize(client: &Client, id: &str, spec: &Spec, live: &Live) -> Applied {
    let nodes = spec.number_of_nodes.or(live.cluster.number_of_nodes).unwrap_or(1);
    let known = method(&live.properties(), spec, Some(live));
    let consents = spec.classic == Some(true);
    let classic = match known {
        _ if !consents => false,
        Some(method) => method == Method::Classic,
        None => !offers_elastic(client, id, &spec.node_type, nodes).await?,
    };
    let request = (client.resize_cluster().cluster_identifier(id))
        .cluster_type(ClusterType::of(nodes).as_str())
        .node_type(&spec.node_type)
        .number_of_nodes(nodes)
        .classic(classic);
    accepted(request.send().await).map_err(|mut error| {
        if error.failure == Failure::Rejected && known.is_none() && !consents {
            error.message +=
                " (If this size needs a classic resize, set Classic to true to consent.)";
        }
        error
    })
}

// One node type has fewer sizes than the 500 that fit on a page.
async fn offers_elastic(
    client: &Client,
    id: &str,
    node_type: &str,
    nodes: i32,
) -> Result<bool, CloudError> {
    let filter = NodeConfigurationOptionsFilter::builder()
        .name(NodeConfigurationOptionsFilterName::NodeType)
        .operator(OperatorType::Eq)
        .values(node_type);
    let request = (client.describe_node_configuration_options().cluster_identifier(id))
        .action_type(ActionType::ResizeCluster)
        .filters(filter.build());
    let offered = request.send().await.map_err(|error| classify(error).before_any_change())?;
    Ok(offered
        .node_configuration_option_list()
        .iter()
        .any(|option| option.number_of_nodes == Some(nodes)))
}
