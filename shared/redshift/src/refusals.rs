//! The changes that are refused before any call.

use longhaul_engine::{Problem, Review};

use crate::RedshiftCluster;
use crate::changes::SIZE;
use crate::conflicts::NEEDS_WHOLE_HSM;
use crate::resize::{Method, NEEDS_CONSENT, method};
use crate::rules::{broken, port_range};
use crate::spec::has_managed_storage;

const COPYING: [&str; 4] = [
    "DestinationRegion",
    "SnapshotCopyGrantName",
    "SnapshotCopyRetentionPeriod",
    "SnapshotCopyManualRetentionPeriod",
];
const HSM: [&str; 2] = ["HsmClientCertificateIdentifier", "HsmConfigurationIdentifier"];

pub(crate) fn of_update(review: &Review<'_, RedshiftCluster>) -> Vec<Problem> {
    let Review { current, wanted, .. } = review;
    let resizes = review.touches("NodeType") || review.touches("NumberOfNodes");
    let may_relocate = wanted.availability_zone_relocation == Some(true)
        || current["AvailabilityZoneRelocation"] == true;
    let (port_is_outside, port, allowed_ports) = port_range(wanted);
    let gains_address = review.touches("ElasticIp") && wanted.elastic_ip.is_some();
    let copies = wanted.destination_region.is_some();
    let keeps_copying = copies && current["DestinationRegion"].is_string();
    let while_copying = "cannot change while snapshots are copied to another region \
        (remove DestinationRegion, and put it back in a later update)";
    // A rollback gives up only on what is blamed, so these blame every property of the call.
    let all_of = |names: &[&'static str], is_refused: bool, why| {
        broken(names.iter().map(|name| (is_refused && review.touches(name), *name, why)))
    };
    let older_nodes = all_of(
        &SIZE,
        wanted.has_local_storage() && current["NodeType"].as_str().is_some_and(has_managed_storage),
        "cannot change: Redshift does not resize RA3 or RG nodes to an older type",
    );
    if !older_nodes.is_empty() {
        return older_nodes;
    }
    // The copying is blamed and not the key, which a rollback must be able to put back.
    let mut refusals = all_of(
        &COPYING,
        copies && !keeps_copying && (review.touches("Encrypted") || review.touches("KmsKeyId")),
        "cannot be set while encryption changes (start the copying in a later update)",
    );
    refusals.extend(broken([
        (review.touches("Encrypted") && keeps_copying, "Encrypted", while_copying),
        (review.touches("KmsKeyId") && keeps_copying, "KmsKeyId", while_copying),
        (
            resizes
                && wanted.classic != Some(true)
                && method(current, wanted, review.live) == Some(Method::Classic),
            "NumberOfNodes",
            NEEDS_CONSENT,
        ),
        (
            HSM.iter().any(|name| review.touches(name) && current[name].is_null())
                && wanted.has_half_an_hsm(),
            "HsmConfigurationIdentifier",
            NEEDS_WHOLE_HSM,
        ),
        (review.touches("Port") && port_is_outside, port, allowed_ports),
        (
            review.touches("AvailabilityZone")
                && current["AvailabilityZone"].is_string()
                && !may_relocate,
            "AvailabilityZone",
            "can change only if AvailabilityZoneRelocation is true",
        ),
        (
            review.touches("ElasticIp")
                && wanted.elastic_ip.is_none()
                && wanted.publicly_accessible == Some(true),
            "ElasticIp",
            "can be removed only by setting PubliclyAccessible to false",
        ),
        (
            gains_address && current["AvailabilityZoneRelocation"] == true,
            "ElasticIp",
            "cannot be attached while relocation is on, as it often is by default \
             (set AvailabilityZoneRelocation to false in an earlier update)",
        ),
        (
            gains_address && current["MultiAZ"] == true,
            "ElasticIp",
            "cannot be attached to a Multi-AZ cluster",
        ),
        (
            review.touches("MultiAZ")
                && wanted.multi_az == Some(true)
                && wanted.elastic_ip.is_some(),
            "MultiAZ",
            "cannot be turned on for a cluster with an ElasticIp",
        ),
        (
            review.touches("ManageMasterPassword")
                && wanted.manage_master_password == Some(false)
                && wanted.master_user_password.is_none(),
            "MasterUserPassword",
            "is required to take the password back from Redshift",
        ),
    ]));
    refusals
}
