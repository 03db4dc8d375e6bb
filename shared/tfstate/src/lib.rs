//! Reads Terraform and OpenTofu state, and migrates old Compute Engine instances in it.

mod error;
mod flat;
mod instance;
mod shorthand;
mod state;

pub use error::{Error, Fault};
pub use instance::{
    AttachedDisk, Compute, Defaults, DiskPage, INSTANCE_SCHEMA_VERSION, INSTANCE_TYPE, Image, Zone,
    migrate,
};
pub use shorthand::{ImageName, canonical_scope, key_sha256};
pub use state::{Object, Standing, State};
