//! Google's APIs, and the conventions that they share.

mod compute;
mod control_plane;
mod dataproc;
mod error;
mod gke_aws;
mod machine_types;
mod mask;
mod operations;
mod projects;
mod tokens;
mod wire;

use self::control_plane::ControlPlane;
pub use self::projects::project_number;
use crate::service::Service;

pub(crate) fn services() -> Vec<Box<dyn Service>> {
    vec![
        Box::new(tokens::Tokens),
        Box::new(ControlPlane::<dataproc::Dataproc>::new()),
        Box::new(ControlPlane::<gke_aws::GkeAws>::new()),
        Box::<compute::Compute>::default(),
    ]
}
