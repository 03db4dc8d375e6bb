//! What the acceptance run does to each kind, starting from its starter template.

use longhaul_engine::{Kind, Path};
use longhaul_stack::Node;
use serde_json::{Value, json};

use crate::failure::{Failure, Outcome};
use crate::starters;

/// The resource that fails on purpose, so that CloudFormation rolls an update back.
pub const SABOTEUR: &str = "FailsOnPurpose";

pub struct Trial {
    type_name: &'static str,
    pub makes: &'static str,
    /// At its largest, by rough US list prices.
    pub dollars_an_hour: f64,
    /// What must exist already.
    pub needs: &'static str,
    /// The parameters whose defaults are only examples.
    pub required: &'static [&'static str],
    /// Set from the start.
    settings: &'static [(&'static str, &'static str)],
    /// Changes that are made in place, together with a label.
    update: &'static [(&'static str, &'static str)],
    labels: &'static str,
    /// Its delete takes a Redshift snapshot, which the run looks for and deletes.
    pub leaves_snapshots: bool,
}

pub struct Step {
    pub name: &'static str,
    pub template: Value,
    /// The status in which the stack must end.
    pub expected: &'static str,
    /// It makes or reverts the trial's update, and so changes the size of what has one.
    pub resizes: bool,
}

const TRIALS: [Trial; 5] = [
    Trial {
        type_name: "Custom::RedshiftCluster",
        makes: "2 ra3.xlplus nodes, resized to 4",
        dollars_an_hour: 4.35,
        needs: "a default VPC, or a Redshift subnet group as the parameter SubnetGroup",
        required: &[],
        settings: &[],
        update: &[("NumberOfNodes", "4"), ("AutomatedSnapshotRetentionPeriod", "2")],
        labels: "Tags",
        leaves_snapshots: true,
    },
    Trial {
        type_name: "Custom::DataprocCluster",
        makes: "3 n2-standard-4 machines, scaled to 4",
        dollars_an_hour: 1.1,
        needs: "the service account dataproc-vm, and the subnetwork default in us-central1",
        required: &["Project"],
        settings: &[],
        update: &[("ClusterConfig.WorkerConfig.NumInstances", "3")],
        labels: "Labels",
        leaves_snapshots: false,
    },
    Trial {
        type_name: "Custom::GkeAwsCluster",
        makes: "a control plane of 3 EC2 instances",
        dollars_an_hour: 0.5,
        needs: "the role gke-multicloud-api, the instance profile gke-control-plane, a VPC and a key",
        required: &[
            "Project",
            "ProjectNumber",
            "Administrator",
            "Version",
            "Vpc",
            "Subnets",
            "KeyArn",
        ],
        settings: &[],
        update: &[("Description", "Made by an acceptance run")],
        labels: "Annotations",
        leaves_snapshots: false,
    },
    Trial {
        type_name: "Custom::ComputeInstance",
        makes: "an e2-small with a public address, restarted as an e2-medium",
        dollars_an_hour: 0.05,
        needs: "the network default, in the deployment's GoogleProject",
        required: &[],
        settings: &[("MetadataStartupScript", "true")],
        update: &[("MachineType", "e2-medium")],
        labels: "Labels",
        leaves_snapshots: false,
    },
    Trial {
        type_name: "Custom::AzureNetworkInterface",
        makes: "a network interface at 10.1.1.10",
        dollars_an_hour: 0.0,
        needs: "the subnet hub/front and the security group gateway, in westeurope",
        required: &["SubscriptionId", "ResourceGroup"],
        settings: &[],
        update: &[("IpForwardingEnabled", "false")],
        labels: "Tags",
        leaves_snapshots: false,
    },
];

impl Trial {
    pub fn of(kind: &Kind) -> Outcome<(&'static Self, Value)> {
        let type_name = kind.profile().type_name;
        let trial = TRIALS.iter().find(|trial| trial.type_name == type_name);
        let starter = starters::template(kind).and_then(|text| Node::parse(text).ok());
        (trial.zip(starter.map(|node| node.to_json())))
            .ok_or_else(|| Failure::new(format!("{type_name} has no acceptance run")))
    }

    /// `deployment` is the name of Longhaul's own stack.
    pub fn steps(&self, starter: &Value, deployment: &str) -> [Step; 4] {
        let token = json!({"Fn::ImportValue": format!("{deployment}-ServiceToken")});
        let label = format!("{}.acceptance", self.labels);
        let resources = starter["Resources"].as_object().into_iter().flatten();
        let subject = resources.map(|(name, _)| name.as_str()).next().unwrap_or_default();
        let with = |changes: &[(&str, &str)]| {
            let mut template = starter.clone();
            let properties = &mut template["Resources"][subject]["Properties"];
            properties["ServiceToken"] = token.clone();
            for &(path, value) in self.settings.iter().chain(changes) {
                Path::from(path).set(properties, value.into());
            }
            template
        };
        let created = with(&[]);
        let updated = with(&[self.update, &[(&label, "kept")]].concat());
        let mut doomed = with(&[(&label, "undone")]);
        doomed["Resources"][SABOTEUR] = json!({
            "Type": self.type_name,
            "DependsOn": subject,
            "Properties": {"ServiceToken": token, "NoSuchProperty": "true"},
        });
        [
            ("create", created.clone(), "CREATE_COMPLETE", false),
            ("update", updated, "UPDATE_COMPLETE", true),
            ("revert", created, "UPDATE_COMPLETE", true),
            ("roll back", doomed, "UPDATE_ROLLBACK_COMPLETE", false),
        ]
        .map(|(name, template, expected, resizes)| Step {
            name,
            template,
            expected,
            resizes,
        })
    }
}

pub fn declares(starter: &Value, parameter: &str) -> bool {
    starter["Parameters"].get(parameter).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_has_a_trial_that_asks_only_for_its_starter_s_parameters() {
        for kind in &crate::offline_kinds().unwrap().0 {
            let (trial, starter) = Trial::of(kind).unwrap();
            assert_eq!(starter["Resources"].as_object().unwrap().len(), 1);
            for name in trial.required {
                assert!(declares(&starter, name), "{name}");
            }
        }
    }
}
