use std::collections::BTreeSet;
use std::time::Duration;

use indicatif::ProgressBar;
use jiff::Timestamp;
use longhaul_engine::Mark;
use longhaul_engine::status::{Holdings, Inventory, Progress};

use super::owner;
use crate::failure::{Failure, Outcome};
use crate::output::{count, printable, progress};

const LOOK_EVERY: Duration = Duration::from_secs(2);
const SPIN_EVERY: Duration = Duration::from_millis(120);

/// Reports each change in what is running, once.
pub struct Watcher {
    spinner: ProgressBar,
    shown: BTreeSet<String>,
}

impl Watcher {
    pub fn new() -> Self {
        let spinner = ProgressBar::new_spinner();
        spinner.enable_steady_tick(SPIN_EVERY);
        Self { spinner, shown: BTreeSet::new() }
    }

    /// Shows what is new among these, and waits until it is time to look again.
    pub async fn show(&mut self, awaited: &[Holdings]) {
        let lines: BTreeSet<_> = awaited.iter().flat_map(busy_lines).collect();
        for line in lines.difference(&self.shown) {
            self.spinner
                .suspend(|| progress(format!("{}  {line}", Timestamp::now().strftime("%TZ"))));
        }
        self.spinner.set_message(format!("waiting for {}", count(lines.len().max(1), "operation")));
        self.shown = lines;
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}

/// Follows these owners until none has a request to answer or work to do.
pub async fn until_idle(inventory: &Inventory, mut marks: Vec<Mark>) -> Outcome {
    let mut watcher = Watcher::new();
    loop {
        let mut busy = Vec::new();
        for mark in &marks {
            let holdings = inventory.holdings(mark).await.map_err(Failure::new)?;
            busy.extend(holdings.filter(|holdings| busy_lines(holdings).next().is_some()));
        }
        if busy.is_empty() {
            return Ok(());
        }
        watcher.show(&busy).await;
        marks = busy.into_iter().map(|holdings| holdings.mark).collect();
    }
}

fn busy_lines(holdings: &Holdings) -> impl Iterator<Item = String> {
    let running = holdings.resources.iter().filter_map(|resource| {
        Some(format!("{}  {}", activity(resource.running.as_ref()?), printable(&resource.status)))
    });
    let waiting = (holdings.unconfirmed.iter())
        .map(|request| printable(&format!("{} waits: {}", request.request, request.doubt)));
    running.chain(waiting).map(|line| format!("{}  {line}", owner(&holdings.owner)))
}

pub fn activity(running: &Progress) -> String {
    let call = running.call_in_flight.as_ref().filter(|call| **call != running.request);
    let call = call.map(|call| format!(", call {}: {call}", running.calls_done.len() + 1));
    let error = running.error.as_ref().map(|error| format!(", retrying after {error}"));
    printable(&format!(
        "{} in progress{}{}",
        running.request,
        call.unwrap_or_default(),
        error.unwrap_or_default()
    ))
}
