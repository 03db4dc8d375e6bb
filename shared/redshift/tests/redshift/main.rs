//! The kind on the real engine and SDK, against the simulator.

mod actions;
mod creating;
mod deleting;
mod drift;
mod properties;
mod resizing;
mod restoring;
mod rotation;
mod simulator;
mod support;
mod updating;
