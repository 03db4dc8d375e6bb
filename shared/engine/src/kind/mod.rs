//! What a kind of resource must say, and what the engine derives from that.

mod comparison;
mod confidential;
mod erased;
mod field;
mod inventory;
mod moving;
mod observation;
mod plan;
mod policy;
mod precautions;
mod properties;
mod registry;
mod resource;
mod spelling;
mod stack_tags;
mod uses;

pub use comparison::Difference;
pub(crate) use comparison::{Comparison, Overwritten, Past, Scope};
pub use erased::{Cloud, Live, Order, Verb};
pub use field::{Call, Effect, Field, Group, Unset};
pub use inventory::Inventory;
pub use moving::replacing_move;
pub use observation::{CloudError, Failure, Observation, Power, Seen, State};
pub use plan::{Plan, PlannedCall};
pub use policy::{OnDeadline, OnDelete, Policy};
pub(crate) use precautions::{ON_DELETE, PROTECTION, Precautions};
pub use properties::{Given, Properties};
pub use registry::{Kind, Kinds};
pub use resource::{Applied, BeforeDelete, Delta, Handle, Profile, Resource, Review, Target};
pub(crate) use stack_tags::Inherited;
