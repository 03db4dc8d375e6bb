//! Keeps the polling schedules. They only save time and reads, so a failure here is passed over.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

use super::Engine;
use crate::core::Sample;
use crate::identity::scatter;
use crate::pacing::{Brake, Schedule};
use crate::{CloudError, Failure, Verb};

const KEEP_IN_MEMORY: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(super) struct Schedules(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    /// By type and call, with when each was read.
    learnt: HashMap<(String, String), (Timestamp, Schedule)>,
    /// By type. They are not stored: under throttling every busy function soon meets it for itself.
    brakes: HashMap<String, Brake>,
}

impl Engine {
    pub(super) async fn schedule(
        &self,
        resource_type: &str,
        id: &str,
        verb: Option<&Verb>,
    ) -> Schedule {
        let schedule = match verb {
            Some(verb) => self.learnt((resource_type.to_owned(), verb.name())).await,
            None => Schedule::default(),
        };
        let now = self.now();
        match self.schedules.memory().brakes.get(resource_type) {
            Some(brake) => schedule.held_by(*brake, now, scatter(&[id, &now.to_string()])),
            None => schedule,
        }
    }

    /// One throttled call slows the looks at every resource of its type.
    pub(super) fn brake_if_throttled<T>(&self, resource_type: &str, reply: &Result<T, CloudError>) {
        if reply.as_ref().is_err_and(|error| error.failure == Failure::Throttled) {
            let brakes = &mut self.schedules.memory().brakes;
            brakes.entry(resource_type.to_owned()).or_default().press(self.now());
        }
    }

    pub(super) async fn learn(&self, Sample { resource_type, call, began, took }: &Sample) {
        let Ok(before) = self.store.durations(resource_type, call).await else { return };
        let mut durations = before.value.clone().unwrap_or_default();
        durations.add(*began, *took);
        if before.value.as_ref() != Some(&durations)
            && self.store.save_durations((resource_type, call), &before, &durations).await.is_ok()
        {
            self.schedules.memory().learnt.remove(&(resource_type.clone(), call.clone()));
        }
    }

    async fn learnt(&self, key: (String, String)) -> Schedule {
        let now = self.now();
        let known = self.schedules.memory().learnt.get(&key).cloned();
        if let Some((_, schedule)) = known.filter(|(at, _)| now < *at + KEEP_IN_MEMORY) {
            return schedule;
        }
        let Ok(durations) = self.store.durations(&key.0, &key.1).await else {
            return Schedule::default();
        };
        let schedule = durations.value.as_ref().map(Schedule::learn).unwrap_or_default();
        self.schedules.memory().learnt.insert(key, (now, schedule.clone()));
        schedule
    }
}

impl Schedules {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
