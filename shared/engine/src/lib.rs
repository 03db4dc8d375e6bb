//! The operation state machine, the [`Resource`] trait that each kind implements, and the ports.
//!
//! `core` is pure: it turns a record, an observation and the time into the next record. `driver`
//! does the I/O around it, and is the same in Lambda, in a rehearsal and in the simulation tests.

mod allowances;
mod core;
mod driver;
mod identity;
pub mod journal;
mod kind;
mod message;
pub mod pacing;
pub mod ports;
mod record;
pub mod status;
mod store;
pub mod timing;
mod wait;

pub use allowances::{Allowance, Allowances, Use};
pub use driver::{Engine, Error, Settings};
pub use identity::{Mark, OperationId, Owner};
pub use kind::*;
pub use longhaul_protocol::eventbridge::{Action, Instruction, OperatorCommand};
pub use longhaul_protocol::properties::{Path, Problem, Problems, Secret};
pub use longhaul_protocol::{Outputs, is_loopback};
pub use message::Worker;
pub use record::{Code, Receipt};
pub use store::StoreError;
pub use wait::{OPERATION_ID, Wait};
