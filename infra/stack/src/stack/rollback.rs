//! Returning a stack to its last stable state.

use longhaul_protocol::cloudformation::RequestType;

use super::{Deployed, Ending, Provider, Resources, Stack};
use crate::Policy;
use crate::order::Order;

impl<P: Provider> Stack<P> {
    /// As a person does, at any later time: `RollbackStack` for a halted stack, and
    /// `ContinueUpdateRollback` for one whose rollback failed.
    pub async fn roll_back(&mut self) -> Ending {
        self.roll_back_because("").await
    }

    /// What was updated in place is updated back. What was made or replaced is only deleted.
    pub(super) async fn roll_back_because(&mut self, reason: &str) -> Ending {
        self.pause().await;
        let Some((stable, declared)) = self.stable.clone() else {
            return self.roll_back_create(reason).await;
        };
        self.earlier.push(std::mem::take(&mut self.resources));
        self.resources =
            stable.iter().map(|(id, one)| (id.clone(), self.latest(id, one).clone())).collect();
        self.declared = declared;
        self.enter("UPDATE_ROLLBACK_IN_PROGRESS", reason);
        if !self.update_back(&stable).await {
            return self.end("UPDATE_ROLLBACK_FAILED", Ending::Stuck);
        }
        for (id, made) in self.earlier.iter_mut().flatten() {
            let is_successor = stable.contains_key(id);
            made.policy = if is_successor { Policy::Delete } else { made.policy.in_rollback() };
        }
        self.clean_up("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS").await;
        self.end_stable("UPDATE_ROLLBACK_COMPLETE", Ending::RolledBack)
    }

    async fn roll_back_create(&mut self, reason: &str) -> Ending {
        self.enter("ROLLBACK_IN_PROGRESS", reason);
        for (_, made) in self.earlier.iter_mut().chain([&mut self.resources]).flatten() {
            made.policy = made.policy.in_rollback();
        }
        if self.remove_all().await {
            self.end("ROLLBACK_COMPLETE", Ending::RolledBack)
        } else {
            self.end("ROLLBACK_FAILED", Ending::Stuck)
        }
    }

    /// The state in which the attempts since left a resource of the stable stack.
    fn latest<'a>(&'a self, id: &str, stable: &'a Deployed) -> &'a Deployed {
        let mut states = self.earlier.iter().rev().filter_map(|resources| resources.get(id));
        states.find(|state| state.physical_id == stable.physical_id).unwrap_or(stable)
    }

    /// Whether every Update succeeded.
    async fn update_back(&mut self, stable: &Resources) -> bool {
        let mut order = Order::forwards(stable.iter().map(|(id, one)| (id, &one.dependencies)));
        let mut all_succeeded = true;
        loop {
            while let Some(id) = order.next_ready() {
                let Some((wanted, held)) = stable.get(&id).zip(self.resources.get_mut(&id)) else {
                    continue;
                };
                if held.is_as(wanted) {
                    *held = wanted.clone();
                    order.finish(&id);
                } else {
                    self.exchange.send(RequestType::Update, &id, wanted.clone(), Some(held)).await;
                }
            }
            let Some(settled) = self.exchange.next().await else { return all_succeeded };
            all_succeeded &= settled.succeeded;
            if settled.succeeded {
                order.finish(&settled.logical_id);
                self.resources.insert(settled.logical_id, settled.resource);
                self.publish();
            }
        }
    }
}
