//! An operator's commands. Each gets one verdict, like an event, and none overtakes a stack's request.

mod cancel;
mod reconcile;
mod release;

use jiff::Timestamp;
use longhaul_protocol::Outputs;

use super::Turn;
use super::verdict::Verdict;
use crate::journal::{Happening, Subject};
use crate::record::{Code, Goal, Lane, Operation, Reply, Retired};
use crate::timing::COMMAND_LIFETIME;
use crate::{Action, Instruction, OperationId, Verb};

pub(crate) struct CommandIntake {
    pub operation: OperationId,
    pub event_id: String,
    pub asked_by: String,
    pub time: Timestamp,
    pub instruction: Instruction,
    pub physical_id: String,
    /// The operation that the resource came by, which tells it from a later one of the same id.
    pub origin: OperationId,
}

impl Turn<'_> {
    pub fn receive_command(&mut self, command: &CommandIntake, was_answered: bool) {
        let subject = self.about_command(command);
        if was_answered || self.record.is_working_on(&command.operation) {
            return self.note(subject, Happening::Ignored { why: "a repeated command".into() });
        }
        let request = command.instruction.name();
        self.note(subject.clone(), Happening::Received { request: request.clone() });
        let (reply, now) = (Reply::Event { event_id: command.event_id.clone() }, self.now);
        let work = |goal| Operation {
            asked_by: command.asked_by.clone(),
            ..Operation::new(command.operation.clone(), &request, goal, Some(reply), now)
        };
        match self.goal_of(command) {
            Ok(goal) => drop(self.with_lane(&command.physical_id, |turn, lane| {
                let operation = work(goal);
                if command.instruction == Instruction::Release {
                    turn.begin_release(lane, operation);
                } else {
                    turn.assign(lane, operation);
                }
            })),
            Err(verdict) => self.answer(subject, &mut work(Goal::Settle), verdict, Outputs::new()),
        }
    }

    /// The work for the resource's lane, or the verdict if there is none to do.
    fn goal_of(&mut self, command: &CommandIntake) -> Result<Goal, Verdict> {
        if self.now > command.time + COMMAND_LIFETIME {
            let reason = "this command arrived over an hour after it was sent, so nothing was done";
            return Err(Verdict::new(Code::TimedOut, reason));
        }
        match &command.instruction {
            Instruction::Cancel(id) => {
                Err(self.cancel(&OperationId(id.clone()), &command.asked_by))
            }
            Instruction::Act(action) => self.goal_to_act_in_order(command, *action),
            Instruction::Reconcile => self.goal_to_reconcile(self.lane_named(command)?),
            Instruction::Release => self.goal_to_release(self.lane_named(command)?),
            Instruction::CheckDrift => {
                self.unless_at_rest(self.lane_named(command)?).map(|()| Goal::Inspect)
            }
        }
    }

    fn goal_to_act_in_order(
        &mut self,
        command: &CommandIntake,
        action: Action,
    ) -> Result<Goal, Verdict> {
        if self.record.newest.action.is_some_and(|newest| command.time < newest) {
            return Err(Verdict::superseded());
        }
        let goal = self.goal_to_act(self.lane_named(command)?, action)?;
        self.record.newest.action = Some(command.time);
        Ok(goal)
    }

    fn lane_named(&self, command: &CommandIntake) -> Result<&Lane, Verdict> {
        let id = &command.physical_id;
        let reason = match (self.record.lane(id), self.record.retired(id)) {
            (Some(lane), _) if lane.origin.operation == command.origin => return Ok(lane),
            (Some(_), _) => format!("{id} is now a later resource than the one that was meant"),
            (None, Some(Retired { moved_to: Some(owner), .. })) => {
                format!("{id} has moved to {owner}")
            }
            (None, _) => format!("Longhaul no longer manages {id}"),
        };
        Err(Verdict::new(Code::Lost, reason))
    }

    fn about_command(&self, command: &CommandIntake) -> Subject {
        let (record, id) = (&self.record, &command.physical_id);
        let waiting = record.inbox.iter().map(|one| &one.request).find(|one| one.named_id() == *id);
        let resource_type = (record.lane(id).map(|lane| &lane.resource_type))
            .or(waiting.map(|request| &request.resource_type));
        Subject {
            resource_type: resource_type.cloned().unwrap_or_default(),
            physical_id: id.clone(),
            ..record.about(&command.operation)
        }
    }

    /// Refuses unless the owner counts on the resource, and nothing but a drift check is under way.
    fn unless_at_rest(&self, lane: &Lane) -> Result<(), Verdict> {
        self.unless_busy(lane, |other| other.goal != Goal::Inspect)?;
        let reason = format!("{} is waiting to be cleaned up", lane.id);
        if lane.is_held() { Ok(()) } else { Err(Verdict::new(Code::Conflict, reason)) }
    }

    /// Refuses while the stack waits for an answer, about this resource or its successor.
    fn unless_stack_waits(&self) -> Result<(), Verdict> {
        let record = &self.record;
        let running = record.operations().filter(|one| one.answer_by().is_some());
        let unconfirmed = record.inbox.iter().map(|one| one.request.name());
        running.map(|one| one.request.as_str()).chain(unconfirmed).next().map_or(
            Ok(()),
            |request| {
                let reason = format!(
                    "{} is waiting for its {request}; let that end, or cancel it",
                    record.owner
                );
                Err(Verdict::new(Code::Conflict, reason))
            },
        )
    }

    pub(super) fn unless_busy(
        &self,
        lane: &Lane,
        is_in_the_way: impl Fn(&Operation) -> bool,
    ) -> Result<(), Verdict> {
        lane.work.operations().find(|other| is_in_the_way(other)).map_or(Ok(()), |other| {
            let reason =
                format!("{} is busy with {} for {}", lane.id, other.request, self.record.owner);
            Err(Verdict::new(Code::Conflict, reason))
        })
    }
}

impl Lane {
    /// Refuses once the running removal has made the call that ends it.
    fn unless_going(&self) -> Result<(), Verdict> {
        let is_going =
            self.call.as_ref().is_some_and(|call| matches!(call.verb, Verb::Delete | Verb::Unmark));
        let is_removing =
            matches!(self.work.running(), Some(Operation { goal: Goal::Remove(_), .. }));
        let reason =
            format!("the call that removes {} has been sent, and cannot be taken back", self.id);
        if is_going && is_removing { Err(Verdict::new(Code::Refused, reason)) } else { Ok(()) }
    }
}
