use std::collections::BTreeMap;
use std::sync::Mutex;

use async_trait::async_trait;
use jiff::Timestamp;
use longhaul_engine::ports::{PortError, Stacks};
use longhaul_protocol::cloudformation::{StackHistory, StackLayout, StackStatus};

use crate::lock;

/// Shows the engine whatever the one who plays CloudFormation has put here.
#[derive(Default)]
pub struct MemoryStacks(Mutex<BTreeMap<String, (StackHistory, StackLayout)>>);

impl MemoryStacks {
    /// The stack enters a status, such as `UPDATE_IN_PROGRESS`. It exists from its first.
    pub fn enter(&self, stack_id: &str, at: Timestamp, status: &str) {
        self.edit(stack_id, |history, _| history.statuses.push((at, StackStatus::of(status))));
    }

    pub fn put(&self, stack_id: &str, history: StackHistory, layout: StackLayout) {
        lock(&self.0).insert(stack_id.to_owned(), (history, layout));
    }

    pub fn remove(&self, stack_id: &str) {
        lock(&self.0).remove(stack_id);
    }

    pub fn edit(&self, stack_id: &str, edit: impl FnOnce(&mut StackHistory, &mut StackLayout)) {
        let mut stacks = lock(&self.0);
        let (history, layout) = stacks.entry(stack_id.to_owned()).or_default();
        edit(history, layout);
    }
}

#[async_trait]
impl Stacks for MemoryStacks {
    async fn history(&self, stack_id: &str) -> Result<Option<StackHistory>, PortError> {
        Ok(lock(&self.0).get(stack_id).map(|(history, _)| history.clone()))
    }

    async fn layout(&self, stack_id: &str) -> Result<StackLayout, PortError> {
        let layout = lock(&self.0).get(stack_id).map(|(_, layout)| layout.clone());
        layout.ok_or_else(|| PortError::Refused(format!("there is no stack {stack_id}")))
    }
}
