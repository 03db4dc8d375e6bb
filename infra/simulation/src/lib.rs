//! Seeded histories and faults that test the five promises, on the real driver and kinds.
//!
//! An actor deploys a stack or sends events. The scheduler runs the functions one invocation at a
//! time, and a gate before and after every call crashes, stalls or fails them. The model predicts,
//! from the requests alone, each verdict and what the cloud must then hold. The oracle compares.
//! Neither reads the engine's records or the text of a reason.

mod actors;
mod faults;
mod gate;
mod gated;
mod model;
mod oracle;
mod runner;
mod samples;
mod scheduler;

pub use oracle::{Check, Tally};
pub use runner::{Outcome, Runner, Script};
pub use samples::{Sampler, Samples, put_secrets};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
