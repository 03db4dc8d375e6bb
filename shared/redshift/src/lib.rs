//! `Custom::RedshiftCluster`: a provisioned Amazon Redshift cluster.
//!
//! `spec`, `implied` and `rules` say what can be asked for, and `changes` how each property
//! changes. `observe`, `live` and `outputs` read a cluster; the rest make the calls.

mod actions;
mod changes;
mod client;
mod conflicts;
mod errors;
mod implied;
mod import;
mod lifecycle;
mod live;
mod modify;
mod observe;
mod outputs;
mod policy;
mod refusals;
mod resize;
mod resource;
mod rotation;
mod rules;
mod snapshots;
mod spec;
mod tags;
mod uses;

pub use resource::RedshiftCluster;
