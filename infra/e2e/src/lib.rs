//! Runs the real template and binaries on this machine: ministack stands for AWS, with IAM
//! enforced, and the simulator for the clouds. Everything listens on loopback only.

mod aws;
mod build;
mod deployment;
mod emulator;
mod inbox;
mod ministack;
mod stack;
mod tools;

use std::time::{Duration, Instant};

pub use aws::Aws;
pub use build::{Build, FUNCTIONS};
pub use deployment::{Deployment, OPENED, Options, STACK_NAME};
pub use emulator::Emulator;
pub use inbox::{Inbox, Received};
pub use ministack::Ministack;
pub use stack::Stack;
pub use tools::{REGION, command, root, run, sam};

pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Long enough for several leases and sweeps on a busy machine. It only ends a wait that is lost.
const PATIENCE: Duration = Duration::from_mins(10);

/// Asks twice a second until there is an answer.
pub async fn eventually<T>(
    what: &str,
    mut ask: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(answer) = ask().await? {
            return Ok(answer);
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Err(format!("gave up waiting for {what}").into())
}
