//! The Google Cloud kinds, a folder for each, and what they have in common.

mod access;
mod compute;
mod dataproc;
mod error;
mod gke_aws;
mod identity;
mod labels;
mod machine_type;
mod names;
mod operation;
mod outputs;
mod rules;
mod translate;

use access::Clients;
pub use access::Google;
pub use compute::{ComputeInstance, Lookup};
pub use dataproc::DataprocCluster;
pub use gke_aws::GkeAwsCluster;
pub use identity::Identity;
