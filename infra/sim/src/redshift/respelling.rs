//! What Redshift shows differently from how it was given. The facts keep what was given.

use serde_json::{Value, json};

use super::cluster::ACCOUNT;
use crate::json::{entries, items};

const LOWERCASED: [&str; 5] = [
    "/MasterUsername",
    "/ClusterSnapshotCopyStatus/SnapshotCopyGrantName",
    "/HsmStatus/HsmClientCertificateIdentifier",
    "/HsmStatus/HsmConfigurationIdentifier",
    "/ClusterSecurityGroups",
];

pub(super) fn cluster(shown: &mut Value) {
    for pointer in LOWERCASED {
        shown.pointer_mut(pointer).into_iter().for_each(lowercase);
    }
    if let Value::Array(roles) = &mut shown["IamRoles"]["ClusterIamRole"] {
        let name = "aws-service-role/redshift.amazonaws.com/AWSServiceRoleForRedshift";
        let arn = format!("arn:aws:iam::{ACCOUNT}:role/{name}");
        roles.push(json!({ "IamRoleArn": arn, "ApplyStatus": "in-sync" }));
        roles.reverse();
    }
    if let Value::Array(groups) = &mut shown["VpcSecurityGroups"]["VpcSecurityGroup"] {
        groups.reverse();
    }
}

pub(super) fn key_prefix(given: &str) -> String {
    format!("{}/", given.trim_end_matches('/'))
}

pub(super) fn reversed(list: &Value) -> Vec<&Value> {
    items(list).iter().rev().collect()
}

/// Lists lose their order, a list of one action or principal becomes that one, and an account
/// becomes its root.
pub(super) fn policy(element: &str, given: &Value) -> Value {
    match given {
        Value::Array(all) if all.len() == 1 && element != "Statement" => policy(element, &all[0]),
        Value::Array(_) => reversed(given).into_iter().map(|one| policy(element, one)).collect(),
        Value::Object(_) => entries(given).map(|(name, one)| (name, policy(name, one))).collect(),
        Value::String(id) if element == "AWS" && id.parse::<u64>().is_ok() => {
            format!("arn:aws:iam::{id}:root").into()
        }
        _ => given.clone(),
    }
}

fn lowercase(value: &mut Value) {
    match value {
        Value::String(text) => text.make_ascii_lowercase(),
        Value::Array(all) => all.iter_mut().for_each(lowercase),
        Value::Object(members) => members.values_mut().for_each(lowercase),
        _ => {}
    }
}
