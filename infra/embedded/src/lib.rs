//! The real engine on ports that live in memory, on a clock that moves only when told to.

mod clock;
mod coverage;
mod fixture;
mod queues;
mod recorder;
mod request;
mod secrets;
mod stacks;
mod table;
mod world;

pub use clock::VirtualClock;
pub use fixture::{Fixture, fields_without_a_rule, merged};
pub use queues::{MemoryQueues, Queued};
pub use recorder::Recorder;
pub use request::{StackResource, event, response_url};
pub use secrets::{MemorySecrets, MemoryVault};
pub use stacks::MemoryStacks;
pub use table::MemoryTable;
pub use world::{ACCOUNT, REGION, World, WorldError};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
