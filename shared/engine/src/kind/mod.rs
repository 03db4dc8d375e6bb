//! What a kind of resource must say, and what the engine derives from that.

mod comparison;
mod erased;
mod field;
mod inventory;
mod observation;
mod plan;
mod policy;
mod properties;
mod registry;
mod resource;
mod restoration;

pub use comparison::Difference;
pub(crate) use comparison::{Comparison, Past, Scope};
pub use erased::{Cloud, Live, Order, Verb};
pub use field::{Call, Effect, Field, Group, Unset};
pub use inventory::Inventory;
pub use observation::{CloudError, Failure, Observation, Power, Seen, State};
pub use plan::{Plan, PlannedCall};
pub use policy::{OnDeadline, OnDelete, Policy};
pub use properties::{Given, Properties};
pub use registry::{Kind, Kinds};
pub use resource::{Applied, BeforeDelete, Delta, Handle, Profile, Resource, Review, Target};
