//! Takes an EventBridge event: finds its owner, and records it.

use longhaul_protocol::eventbridge::{Command, InboundEvent, OperatorCommand};
use longhaul_protocol::properties::{Problem, Problems};
use longhaul_protocol::shorten;
use serde_json::Value;

use super::intake::read_properties;
use super::{Engine, Error};
use crate::core::{CommandIntake, EventAsk, EventIntake, outcome_event};
use crate::record::{Code, Receipt};
use crate::store::Stored;
use crate::{Given, Mark, OperationId, Owner};

impl Engine {
    pub(super) async fn take_event(&self, event: InboundEvent) -> Result<(), Error> {
        match event.operator_command() {
            Some(Ok(command)) => return self.take_command(&event, command).await,
            Some(Err(problems)) => return self.refuse_event(&event, &problems).await,
            None => {}
        }
        if !self.settings.allowances.takes_events() {
            let why = "this deployment takes no requests from the bus; add the sender's role to \
                       Longhaul's parameter EventSenders";
            return self.turn_event_down(&event, Code::NotAllowed, why).await;
        }
        let named = match event.command() {
            Ok(command) => self.owner_of(&command).await?.map(|owner| (owner, command)),
            Err(problems) => Err(problems),
        };
        let (owner, command) = match named {
            Ok(named) => named,
            Err(problems) => return self.refuse_event(&event, &problems).await,
        };
        let event_id = shorten(&event.id, 256);
        let operation = OperationId::new(&owner.mark(&self.settings.deployment), &event_id);
        let (version, ask) = match command {
            Command::Delete(delete) => (delete.version, EventAsk::Delete),
            Command::Act(act) => {
                (None, EventAsk::Act { action: act.action, physical_id: act.physical_resource_id })
            }
            Command::Apply(apply) => {
                let kind = match self.kinds.find(&apply.resource_type) {
                    Ok(kind) => kind,
                    Err(problem) => return self.refuse_event(&event, &problem.into()).await,
                };
                let asker = (&owner, &operation);
                let (_, properties) =
                    read_properties(Ok(kind), &apply.properties, asker, Given::problems_as_event);
                let resource_type = kind.profile().type_name.to_owned();
                (apply.version, EventAsk::Apply { resource_type, properties })
            }
        };
        // A time in the future would outdate every event until then.
        let (time, source) = (event.time.min(self.now()), source_of(&event));
        let intake = EventIntake { operation, event_id, source, time, version, ask };
        let write = async |stored: &Stored, receipt: Option<&Receipt>| {
            let attempt = self.attempt(stored, None, |turn| {
                (turn.receive_event(&intake, receipt.is_some()), Vec::new())
            });
            attempt.await.map(drop)
        };
        self.record(&owner, &intake.operation, write).await
    }

    async fn take_command(
        &self,
        event: &InboundEvent,
        command: OperatorCommand,
    ) -> Result<(), Error> {
        let mark = Mark(shorten(&command.owner, 64));
        let Some(Stored { record, .. }) = self.store.load(&mark).await? else {
            let missing = Problem::new("Owner", "Longhaul has no record of it");
            return self.refuse_event(event, &missing.into()).await;
        };
        let event_id = shorten(&event.id, 256);
        let intake = CommandIntake {
            operation: OperationId::new(&mark, &event_id),
            event_id,
            asked_by: format!(
                "operator {}",
                shorten(event.sender.as_deref().unwrap_or("unknown"), 128)
            ),
            time: event.time.min(self.now()),
            instruction: command.instruction,
            physical_id: shorten(&command.physical_resource_id, 1024),
            origin: OperationId(command.origin),
        };
        let write = async |stored: &Stored, receipt: Option<&Receipt>| {
            let attempt = self.attempt(stored, None, |turn| {
                (turn.receive_command(&intake, receipt.is_some()), Vec::new())
            });
            attempt.await.map(drop)
        };
        self.record(&record.owner, &intake.operation, write).await
    }

    async fn owner_of(&self, command: &Command) -> Result<Result<Owner, Problems>, Error> {
        let key = match command {
            Command::Apply(apply) => &apply.key,
            Command::Delete(delete) => &delete.key,
            Command::Act(act) => match (&act.key, &act.physical_resource_id) {
                (Some(key), None) => key,
                (None, Some(id)) => {
                    let missing =
                        Problem::new("PhysicalResourceId", "Longhaul has no such resource");
                    return Ok(self
                        .holder(id)
                        .await?
                        .map(|stored| stored.record.owner)
                        .ok_or(missing.into()));
                }
                _ => {
                    return Ok(Err(
                        Problem::new("", "give either Key or PhysicalResourceId").into()
                    ));
                }
            },
        };
        Ok(Ok(Owner::Events { key: key.clone() }))
    }

    async fn refuse_event(&self, event: &InboundEvent, problems: &Problems) -> Result<(), Error> {
        self.turn_event_down(event, Code::Invalid, &problems.to_string()).await
    }

    async fn turn_event_down(
        &self,
        event: &InboundEvent,
        code: Code,
        reason: &str,
    ) -> Result<(), Error> {
        let owner = event.key().map(|key| Owner::Events { key });
        let operation = OperationId::new(&Mark(String::new()), &event.id);
        let asked = (event.detail_type.trim_start_matches("Longhaul "), event.id.as_str());
        let named = |name: &str| event.detail.get(name).and_then(Value::as_str).unwrap_or_default();
        let kind = self.kinds.get(named("Type"));
        let receipt = Receipt {
            resource_type: kind.map_or("", |kind| kind.profile().type_name).to_owned(),
            physical_id: shorten(named("PhysicalResourceId"), 1024),
            asked_by: source_of(event),
            ..self.refusal(operation, asked, code, reason)
        };
        let outcome = outcome_event(owner.as_ref(), &receipt);
        self.ports.bus.publish(&outcome).await.map_err(Error::Delivery)?;
        self.note_delivery(&receipt, owner.as_ref().map_or("", Owner::name));
        Ok(())
    }
}

/// Its sender chooses the source, so the prefix keeps it from passing for a stack or an operator.
fn source_of(event: &InboundEvent) -> String {
    format!("event {}", shorten(&event.source, 128)).trim_end().to_owned()
}
