//! Deleting a stack, and cleaning up after an update or its rollback.

use std::collections::BTreeMap;
use std::time::Duration;

use longhaul_protocol::cloudformation::RequestType;

use super::{Deployed, Ending, Provider, Resources, Stack};
use crate::Policy;
use crate::order::Order;

const CLEAN_UP_TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tries {
    /// A resource that fails stays in the stack, with those that it depends on.
    Once,
    /// A resource that keeps failing is dropped from the stack, and left to run.
    UntilAbandoned,
}

impl<P: Provider> Stack<P> {
    /// May be repeated after it has failed.
    pub async fn delete(&mut self) -> Ending {
        self.pause().await;
        self.enter("DELETE_IN_PROGRESS", "");
        self.outputs.clear();
        if self.remove_all().await {
            self.end("DELETE_COMPLETE", Ending::Complete)
        } else {
            self.end("DELETE_FAILED", Ending::Stuck)
        }
    }

    /// Whether nothing is left. What an update had replaced may depend on what it kept, so goes first.
    pub(super) async fn remove_all(&mut self) -> bool {
        while let Some(obsolete) = self.newest_obsolete() {
            if !self.remove(obsolete, Tries::Once).await {
                return false;
            }
        }
        self.remove(self.resources.clone(), Tries::Once).await
    }

    /// Removes what the stack has held since it was stable, and no longer needs.
    pub(super) async fn clean_up(&mut self, status: &'static str) {
        if self.newest_obsolete().is_some() {
            self.pause().await;
            self.enter(status, "");
        }
        while let Some(obsolete) = self.newest_obsolete() {
            self.remove(obsolete, Tries::UntilAbandoned).await;
        }
    }

    /// Deletes dependents first. Returns whether the stack is rid of them all.
    pub(super) async fn remove(&mut self, doomed: Resources, tries: Tries) -> bool {
        let mut order = Order::backwards(doomed.iter().map(|(id, one)| (id, &one.dependencies)));
        let mut failures = BTreeMap::<String, u32>::new();
        let mut is_rid_of_all = true;
        loop {
            while let Some(id) = order.next_ready() {
                let Some(resource) = doomed.get(&id) else { continue };
                if resource.policy == Policy::Delete {
                    self.exchange.send(RequestType::Delete, &id, resource.clone(), None).await;
                } else {
                    self.exchange.report(&id, resource, "DELETE_SKIPPED", "its policy retains it");
                    self.forget(&id, resource);
                    order.finish(&id);
                }
            }
            let Some(settled) = self.exchange.next().await else { return is_rid_of_all };
            let Some((id, resource)) = doomed.get_key_value(&settled.logical_id) else { continue };
            let failed = failures.entry(id.clone()).or_default();
            *failed += u32::from(!settled.succeeded);
            if settled.succeeded || *failed == CLEAN_UP_TRIES {
                self.forget(id, resource);
                order.finish(id);
            } else if tries == Tries::UntilAbandoned {
                self.exchange.pause(BETWEEN_TRIES).await;
                self.exchange.send(RequestType::Delete, id, resource.clone(), None).await;
            } else {
                is_rid_of_all = false;
            }
        }
    }

    /// Of the latest attempt that has any: those that the stack lacks now, or holds under another
    /// physical id.
    fn newest_obsolete(&self) -> Option<Resources> {
        let is_obsolete = |(id, old): &(&String, &Deployed)| {
            self.resources.get(*id).is_none_or(|kept| kept.physical_id != old.physical_id)
        };
        let obsolete_in = |held: &Resources| -> Resources {
            held.iter().filter(is_obsolete).map(|(id, old)| (id.clone(), old.clone())).collect()
        };
        self.earlier.iter().rev().map(obsolete_in).find(|obsolete| !obsolete.is_empty())
    }

    fn forget(&mut self, logical_id: &str, gone: &Deployed) {
        for held in self.earlier.iter_mut().chain([&mut self.resources]) {
            held.retain(|id, one| id != logical_id || one.physical_id != gone.physical_id);
        }
        self.publish();
    }
}
