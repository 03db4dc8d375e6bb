//! What Longhaul reads and writes at its edges: CloudFormation's requests and responses,
//! EventBridge's events, and resource properties.

pub mod cloudformation;
mod errors;
pub mod eventbridge;
mod json;
mod loopback;
pub mod properties;
mod text;

pub use errors::{causes, explain};
pub use json::without_nulls;
pub use loopback::is_loopback;
pub use text::shorten;

/// A resource's attributes under flat, dotted names, because `Fn::GetAtt` does not walk objects.
pub type Outputs = std::collections::BTreeMap<String, String>;
