//! Resource policies, such as a schedule that starts and stops the instance.

use google_cloud_compute_v1::model::{
    Instance, InstancesAddResourcePoliciesRequest, InstancesRemoveResourcePoliciesRequest,
};
use longhaul_engine::Applied;

use super::api::{Addressee, send};
use super::spec::Spec;
use crate::names::same_resource;

pub(super) fn wanted(to: &Addressee<'_>, spec: &Spec) -> Vec<String> {
    let path = |name: &String| to.regional(&to.place.project, "resourcePolicies", name);
    spec.resource_policies.iter().map(path).collect()
}

/// Makes the next call towards the wanted list. An instance can have one policy of each sort, so
/// the old ones go first.
pub(super) async fn change(to: &Addressee<'_>, spec: &Spec, live: &Instance) -> Applied {
    let wanted = wanted(to, spec);
    let unwanted = missing_from(&wanted, &live.resource_policies);
    if !unwanted.is_empty() {
        let body = InstancesRemoveResourcePoliciesRequest::new().set_resource_policies(unwanted);
        let remove = to.instances.remove_resource_policies().set_instance(&to.place.name);
        return send!(to, remove.set_body(body));
    }
    let new = missing_from(&live.resource_policies, &wanted);
    let body = InstancesAddResourcePoliciesRequest::new().set_resource_policies(new);
    send!(to, to.instances.add_resource_policies().set_instance(&to.place.name).set_body(body))
}

fn missing_from<'a>(list: &[String], policies: &'a [String]) -> Vec<&'a String> {
    policies.iter().filter(|policy| !list.iter().any(|one| same_resource(one, policy))).collect()
}
