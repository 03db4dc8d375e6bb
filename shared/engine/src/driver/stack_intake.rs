//! Takes a CloudFormation request: seals it, asks CloudFormation about its stack, and records it.

use std::time::Duration;

use futures::future::{OptionFuture, join, try_join};
use longhaul_protocol::cloudformation::{RequestType, StackHistory, StackRequest, StackStatus};
use secrecy::ExposeSecret;

use super::intake::read_properties;
use super::wait::read_wait;
use super::{Engine, Error};
use crate::core::{StackRead, StackView};
use crate::ports::{PortError, Purpose};
use crate::record::{Code, Receipt, Record, RequestedProperties, SealedRequest};
use crate::store::{StoreError, Stored};
use crate::timing::DEADLINE_MARGIN;
use crate::{Given, OperationId, Owner, Wait};

/// Lambda tries three times, and the last comes three minutes after the first.
const EARLY_TRY_WITHIN: Duration = Duration::from_secs(150);
const RESPONSE_ATTEMPTS: usize = 3;

type HistoryRead = Result<Option<StackHistory>, PortError>;

impl Engine {
    pub(super) async fn take_request(&self, request: StackRequest) -> Result<(), Error> {
        if !self.settings.response_hosts.allows(request.response_url.expose_secret()) {
            return Err(Error::ForeignResponseUrl);
        }
        let (stack_id, logical_id) = (request.stack_id.clone(), request.logical_id.clone());
        let owner = Owner::Stack { stack_id, logical_id };
        let mark = owner.mark(&self.settings.deployment);
        let operation = OperationId::new(&mark, &request.request_id);
        let kind = self.kinds.find(&request.resource_type);
        let (given, properties) = if Wait::is_type(&request.resource_type) {
            read_wait(&request)
        } else {
            read_properties(kind, &request.properties, (&owner, &operation), |_| Vec::new())
        };
        // A failed Create's id is deleted next. If it is on record after all, that must reach it.
        let id_if_unrecorded = (request.physical_id.clone()).or(properties.fresh_id.clone().ok());

        let sealing = self.persistently(async || {
            self.seal_request(&request, &operation, &given, properties.clone())
                .await
                .map_err(Error::Seal)
        });
        let (sealed, history) = join(sealing, self.ports.stacks.history(&request.stack_id)).await;
        let recorded = match sealed {
            Ok(sealed) => self.record_request(&owner, &sealed, &history).await,
            Err(error) => Err(error),
        };
        let Err(error) = recorded else { return Ok(()) };
        // If it is on record after all, its verdict comes from there, and there must not be two.
        let may_pass = matches!(
            error,
            Error::Seal(PortError::Unavailable(_))
                | Error::Store(StoreError::Table(PortError::Unavailable(_) | PortError::Conflict))
        );
        if may_pass && self.can_wait(&request)
            || matches!(self.is_on_record(&mark, &operation).await, Ok(true))
        {
            return Err(error);
        }
        let is_move =
            given.properties.policy().moved_from.is_some() && request.physical_id.is_none();
        let reason = format!("Longhaul could not record the request: {error}");
        let asked = (request.request_type.as_str(), request.request_id.as_str());
        let receipt = Receipt {
            physical_id: match id_if_unrecorded.filter(|_| !is_move) {
                Some(id) => id,
                // Like an id that CloudFormation invents, it means the Create that was never quoted.
                None if is_move => format!("unrecorded-move:{operation}"),
                None => operation.placeholder(),
            },
            resource_type: request.resource_type.clone(),
            ..self.refusal(operation, asked, Code::Unrecorded, &reason)
        };
        self.answer_unrecorded(&request, &owner, &receipt).await
    }

    /// Looks at a record's deadlines and outbox, and at this request if it waits in the inbox.
    pub(super) async fn ask_again(
        &self,
        stored: Stored,
        operation: &OperationId,
    ) -> Result<(), Error> {
        let mut inbox = stored.record.inbox.iter();
        let waiting =
            inbox.find(|one| one.request.operation == *operation && one.ask_at <= self.now());
        let (Some(waiting), Owner::Stack { stack_id, .. }) =
            (waiting.cloned(), &stored.record.owner)
        else {
            return self.transact(stored, |turn| turn.hasten_notices(operation)).await;
        };
        let is_confirmed = waiting.hold.is_some();
        let history =
            if is_confirmed { Ok(None) } else { self.ports.stacks.history(stack_id).await };
        let reconsider = async |stored: &Stored| {
            let read = self.read_stack(&stored.record, &waiting.request, &history).await;
            let take = |turn: &mut crate::core::Turn<'_>| {
                (turn.reconsider(operation, waiting.tries, &read), Vec::new())
            };
            self.attempt(stored, Some(&waiting.request), take).await
        };
        self.despite_conflicts(stored, reconsider).await.map(drop)
    }

    async fn record_request(
        &self,
        owner: &Owner,
        request: &SealedRequest,
        history: &HistoryRead,
    ) -> Result<(), Error> {
        let write = async |stored: &Stored, receipt: Option<&Receipt>| {
            let is_repeat = receipt.is_some() || stored.record.is_working_on(&request.operation);
            let read = if is_repeat {
                Err("other work has this request's id".to_owned())
            } else {
                self.read_stack(&stored.record, request, history).await
            };
            let attempt = self.attempt(stored, Some(request), |turn| {
                (turn.receive(request, receipt, &read), Vec::new())
            });
            attempt.await.map(drop)
        };
        self.record(owner, &request.operation, write).await
    }

    /// Adds to a stack's history whatever else it takes to understand this request.
    async fn read_stack(
        &self,
        record: &Record,
        request: &SealedRequest,
        history: &HistoryRead,
    ) -> StackRead {
        let (Some(history), Owner::Stack { stack_id, .. }) =
            (history.clone().map_err(|error| error.to_string())?, &record.owner)
        else {
            // Only an emulator is sent samples, which no stack is behind.
            let is_emulator = self.settings.response_hosts.allow_loopback;
            let doubt = "this account and region have no stack with that id";
            return if is_emulator { Ok(None) } else { Err(doubt.to_owned()) };
        };
        let is_deleting =
            history.statuses.last().is_some_and(|(_, status)| *status == StackStatus::Deleting);
        let root = history
            .root_id
            .as_ref()
            .filter(|_| is_deleting)
            .map(|id| self.ports.stacks.history(id));
        let holds_data =
            self.kinds.get(&request.resource_type).is_some_and(|kind| kind.profile().holds_data);
        let layout = (record.needs_layout(request, holds_data, &history))
            .then(|| self.ports.stacks.layout(stack_id));
        let (root, layout) = join(OptionFuture::from(root), OptionFuture::from(layout)).await;
        let root = root.transpose().map_err(|error| error.to_string())?.flatten();
        let layout = layout.transpose().map_err(|error| error.to_string())?;
        Ok(Some(StackView { history, root, layout }))
    }

    async fn seal_request(
        &self,
        request: &StackRequest,
        operation: &OperationId,
        given: &Given,
        mut properties: RequestedProperties,
    ) -> Result<SealedRequest, PortError> {
        let received_at = self.now();
        let may_send_secrets =
            properties.fresh_id.is_ok() && request.request_type != RequestType::Delete;
        let literals = async {
            if may_send_secrets { self.seal_literals(operation, given).await } else { Ok(None) }
        };
        let url = self.ports.vault.seal(operation, Purpose::ResponseUrl, &request.response_url);
        let (url, literals) = try_join(url, literals).await?;
        properties.literals = literals.map(Into::into);
        // Either set of properties may be invalid, and a secret that changes must still be noticed.
        let kind = self.kinds.get(&request.resource_type);
        let old = kind.filter(|_| request.request_type == RequestType::Update);
        let old =
            old.map(|kind| kind.read_leniently(&request.old_properties).0).unwrap_or_default();
        Ok(SealedRequest {
            operation: operation.clone(),
            request_type: request.request_type,
            request_id: request.request_id.clone(),
            resource_type: kind
                .map_or(request.resource_type.as_str(), |kind| kind.profile().type_name)
                .to_owned(),
            physical_id: request.physical_id.clone(),
            url: url.into(),
            signed_at: request.signed_at(),
            received_at,
            timeout: request.timeout,
            properties,
            changed_literals: given.changed_literals(&old).into(),
            old_properties: old.properties.into(),
        })
    }

    /// Whether a retry by Lambda is still to come and would be in good time.
    fn can_wait(&self, request: &StackRequest) -> bool {
        request.timeout >= 4 * DEADLINE_MARGIN
            && (request.signed_at())
                .is_some_and(|signed_at| self.now() < signed_at + EARLY_TRY_WITHIN)
    }

    async fn answer_unrecorded(
        &self,
        request: &StackRequest,
        owner: &Owner,
        receipt: &Receipt,
    ) -> Result<(), Error> {
        let body = receipt.response_body(owner).unwrap_or_default();
        let mut attempts = 1;
        while let Err(error) = self.ports.responder.put(&request.response_url, body.clone()).await {
            if attempts == RESPONSE_ATTEMPTS {
                return Err(Error::Delivery(error));
            }
            attempts += 1;
        }
        self.note_delivery(receipt, owner.name());
        Ok(())
    }
}
