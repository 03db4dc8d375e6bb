//! Azure Resource Manager's network interfaces, and the token exchanges that lead to it.
//!
//! Subnets, machines and the other things that an interface refers to are taken to exist. Tests
//! move them by tampering: setting an interface's `/properties/virtualMachine` attaches it, setting
//! that to null starts the reservation, and any `Set` on a subnet's id keeps it busy for a minute.

mod document;
mod entra;
mod interfaces;
mod operation;
mod reply;
mod spelling;
mod sts;

pub(crate) use entra::Entra;
pub(crate) use interfaces::Interfaces;
pub(crate) use sts::WebIdentity;
