//! A resize is elastic wherever Redshift allows that, and classic only by consent.

use aws_sdk_redshift::Client;
use aws_sdk_redshift::types::{
    ActionType, NodeConfigurationOptionsFilter, NodeConfigurationOptionsFilterName, OperatorType,
};
use longhaul_engine::{Applied, CloudError, Failure, Target};
use serde_json::Value;

use crate::errors::{accepted, classify};
use crate::live::Live;
use crate::snapshots;
use crate::spec::{ClusterType, Spec};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    Elastic,
    Classic,
}

pub(crate) const NEEDS_CONSENT: &str = "needs a classic resize, during which the cluster may be \
    read-only for hours (set Classic to true to consent)";

/// The quickest way from the current size to the wanted one, if the cluster's description tells.
pub(crate) fn method(current: &Value, wanted: &Spec, live: Option<&Live>) -> Option<Method> {
    let cluster = &live.filter(|_| current["NodeType"] == *wanted.node_type)?.cluster;
    let options: Vec<i32> =
        serde_json::from_str(cluster.elastic_resize_number_of_node_options()?).ok()?;
    Some(if options.contains(&wanted.number_of_nodes?) { Method::Elastic } else { Method::Classic })
}

pub(crate) async fn resize(
    client: &Client,
    target: &Target<'_>,
    spec: &Spec,
    live: &Live,
) -> Applied {
    let (id, cluster) = (target.id, &live.cluster);
    let nodes = spec.number_of_nodes.or(cluster.number_of_nodes).unwrap_or(1);
    let consents = spec.classic == Some(true);
    let involves_single_node = nodes == 1 || cluster.number_of_nodes == Some(1);
    let classic = match method(&live.properties(), spec, Some(live)) {
        Some(method) => Some(method == Method::Classic),
        None if consents || involves_single_node => {
            Some(!offers_elastic(client, id, &spec.node_type, nodes).await?)
        }
        // The offers are only Redshift's recommendations, so the call itself decides.
        None => None,
    };
    if classic == Some(true) && !consents {
        return Err(CloudError::rejected(format!("this size {NEEDS_CONSENT}")));
    }
    // A broken cluster may allow no snapshot, and the resize may be what mends it.
    let can_stay_writable =
        spec.has_managed_storage() && nodes > 1 && cluster.cluster_status() == Some("available");
    if classic == Some(true)
        && can_stay_writable
        && let Some(snapshot) = snapshots::ready_for_resize(client, target, live).await?
    {
        return Ok(Some(snapshot));
    }
    let request = (client.resize_cluster().cluster_identifier(id))
        .cluster_type(ClusterType::of(nodes).as_str())
        .node_type(&spec.node_type)
        .number_of_nodes(nodes)
        .classic(classic == Some(true));
    accepted(request.send().await).map_err(|mut error| {
        if error.failure == Failure::Rejected && classic.is_none() {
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
