use futures::StreamExt;

use super::{Engine, Error};
use crate::Mark;

/// What one run can get through within the function's timeout. The rest is still due a minute later.
const RECORDS_PER_SWEEP: usize = 2000;
const RECORDS_AT_ONCE: usize = 32;

impl Engine {
    /// Enforces deadlines, revives stalled operations and starts drift checks, on the records that
    /// are due and no others. Returns how many were.
    pub async fn sweep(&self) -> Result<usize, Error> {
        let marks = self.store.due(self.now(), RECORDS_PER_SWEEP).await?;
        let due = marks.len();
        let tended = futures::stream::iter(marks)
            .map(|mark| self.sweep_record(mark))
            .buffer_unordered(RECORDS_AT_ONCE);
        let errors: Vec<_> =
            tended.collect::<Vec<_>>().await.into_iter().filter_map(Result::err).collect();
        let failed = errors.len();
        errors
            .into_iter()
            .next()
            .map_or(Ok(due), |first| Err(Error::Sweep { failed, due, first: Box::new(first) }))
    }

    async fn sweep_record(&self, mark: Mark) -> Result<(), Error> {
        let Some(stored) = self.store.load(&mark).await? else { return Ok(()) };
        self.transact(stored, |turn| turn.run_timers()).await
    }
}
