//! The kind on the real engine and SDK, against the simulator.

mod actions;
mod allowances;
mod broken;
mod creating;
mod deleting;
mod drift;
mod keys;
mod prerequisites;
mod properties;
mod resizing;
mod respelling;
mod restoring;
mod rotation;
mod simulator;
mod support;
mod undoing;
mod updating;
