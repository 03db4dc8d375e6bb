//! Reads what a wait is waiting for.

use longhaul_protocol::cloudformation::StackRequest;

use super::Engine;
use crate::core::Awaited;
use crate::record::{RequestedProperties, SealedRequest};
use crate::store::StoreError;
use crate::{Given, OperationId, Properties, Wait};

impl Engine {
    /// `None` for any other request, and if the table fails, which the next look makes up for.
    pub(super) async fn awaited(&self, request: &SealedRequest) -> Option<Awaited> {
        self.read_awaited(request.wait()?).await.ok()
    }

    async fn read_awaited(&self, wait: Wait) -> Result<Awaited, StoreError> {
        let Some(claim) = self.store.claim(&wait.resource).await?.value else {
            return Ok(Awaited::default());
        };
        let (mark, operation) = (&claim.owner, OperationId(wait.operation_id));
        let record = self.store.load(mark).await?.map(|stored| stored.record);
        let is_running = record.as_ref().is_some_and(|record| record.is_working_on(&operation));
        let verdict = self.store.receipt(mark, &operation).await?;
        let ending = if is_running { None } else { self.store.ending(mark, &operation).await? };
        Ok(Awaited { record, verdict, ending })
    }
}

pub(super) fn read_wait(request: &StackRequest) -> (Given, RequestedProperties) {
    let (values, fresh_id) = match Wait::read(&request.properties) {
        Ok((values, wait)) => (values, Ok(wait.resource)),
        Err(problems) => (Default::default(), Err(problems.to_string())),
    };
    let readable = Properties { values, ..Properties::default() }.into();
    (
        Given::default(),
        RequestedProperties { readable, literals: None, precautions: Default::default(), fresh_id },
    )
}
