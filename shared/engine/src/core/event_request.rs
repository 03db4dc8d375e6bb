//! Decides which resource an EventBridge request is about, and what to do to it.

use jiff::Timestamp;
use longhaul_protocol::eventbridge::Action;

use super::decision::protected;
use super::lanes::is_removing;
use super::verdict::Verdict;
use super::{Asked, Turn};
use crate::journal::Happening;
use crate::record::{Goal, Lane, Operation, Reply};
use crate::{Given, OperationId, Owner, Properties};

pub(crate) struct EventIntake {
    pub operation: OperationId,
    pub event_id: String,
    pub time: Timestamp,
    pub version: Option<u64>,
    pub ask: EventAsk,
}

pub(crate) enum EventAsk {
    Apply { resource_type: String, asked: Asked },
    Delete,
    Act { action: Action, physical_id: Option<String> },
}

impl Turn<'_> {
    pub fn receive_event(&mut self, intake: &EventIntake, was_answered: bool) {
        let mut subject = self.record.about(&intake.operation);
        if was_answered || self.record.is_working_on(&intake.operation) {
            return self.note(subject, Happening::Ignored { why: "a repeated event".into() });
        }
        if self.is_outdated(intake) {
            return self.note(
                subject,
                Happening::Ignored { why: "an event older than the last accepted one".into() },
            );
        }
        let (request, chosen) = match &intake.ask {
            EventAsk::Apply { resource_type, asked } => {
                subject.resource_type = resource_type.clone();
                ("Apply".to_owned(), self.choose_apply(&intake.operation, resource_type, asked))
            }
            EventAsk::Delete => ("Delete".to_owned(), self.choose_removal(&intake.operation)),
            EventAsk::Act { action, physical_id } => {
                (format!("{action:?}"), self.choose_action(*action, physical_id.as_ref()))
            }
        };
        let is_accepted = chosen.as_ref().err().is_none_or(|verdict| verdict.reason.is_empty());
        match intake.ask {
            EventAsk::Act { .. } if is_accepted => self.record.newest_action = Some(intake.time),
            _ if is_accepted => {
                self.record.newest_request = self.record.newest_request.max(Some(intake.time));
                self.record.newest_version = self.record.newest_version.max(intake.version);
            }
            _ => {}
        }
        if let Ok((lane, _)) = &chosen {
            subject = self.record.subject(lane, &intake.operation);
        }
        self.note(subject.clone(), Happening::Received { request: request.clone() });
        let reply = Some(Reply::Event { event_id: intake.event_id.clone() });
        let mut operation =
            Operation::new(intake.operation.clone(), &request, Goal::Settle, reply, self.now);
        match chosen {
            Ok((lane, goal)) => self.assign(lane, Operation { goal, ..operation }),
            Err(verdict) => self.answer(subject, &mut operation, verdict),
        }
    }

    /// An action never outdates an Apply or Delete: overtaking one must not lose it.
    fn is_outdated(&self, intake: &EventIntake) -> bool {
        let record = &self.record;
        let newest = match (&intake.ask, &record.owner, intake.version.zip(record.newest_version)) {
            (EventAsk::Act { .. }, Owner::Stack { .. }, _) => record.newest_action,
            (EventAsk::Act { .. }, Owner::Events { .. }, _) => {
                record.newest_action.max(record.newest_request)
            }
            (_, _, Some((version, newest))) if version != newest => return version < newest,
            _ => record.newest_request,
        };
        newest.is_some_and(|newest| intake.time < newest)
    }

    fn choose_apply(
        &mut self,
        by: &OperationId,
        resource_type: &str,
        asked: &Asked,
    ) -> Result<(Lane, Goal), Verdict> {
        let current = self.record.current.as_ref().and_then(|id| self.record.lane(id));
        if let Some(lane) =
            current.filter(|lane| lane.resource_type != resource_type && !is_removing(lane))
        {
            return Err(Verdict::failure(format!(
                "this key is a {}; delete that first",
                lane.resource_type
            )));
        }
        let kept = current.filter(|lane| self.can_become(lane, resource_type, asked));
        if let Some(refusal) = asked
            .properties
            .policy()
            .adoption_refusal()
            .filter(|_| !kept.is_some_and(Lane::is_established))
        {
            return Err(Verdict::failure(refusal));
        }
        let abandoned =
            current.filter(|lane| kept.is_none() && !is_removing(lane)).map(|lane| lane.id.clone());
        let id = kept.map_or(&asked.fresh_id, |lane| &lane.id).clone();
        if let Some(lane) = abandoned.and_then(|id| self.take_lane(&id)) {
            self.discard(lane, by);
        }
        self.discard_successors(&id, by, false);
        self.record.current = Some(id.clone());
        let lane = self.lane_for(resource_type, &id, by, &asked.properties);
        Ok((lane, Goal::Converge(Box::new(asked.goal(true)))))
    }

    /// An established resource is replaced only by consent. One that is not there yet, or is on
    /// its way out, is simply not used.
    fn can_become(&self, lane: &Lane, resource_type: &str, asked: &Asked) -> bool {
        let Some(kind) =
            self.kinds.get(resource_type).filter(|_| lane.resource_type == resource_type)
        else {
            return false;
        };
        let given = |properties: &Properties| Given {
            properties: properties.clone(),
            literals: Default::default(),
        };
        let is_leaving = is_removing(lane) && (lane.change.is_some() || !lane.is_established());
        (lane.is_established() && !is_leaving)
            || kind.plan(&given(&lane.accepted), &given(&asked.properties)).replacing.is_empty()
    }

    fn choose_removal(&mut self, by: &OperationId) -> Result<(Lane, Goal), Verdict> {
        let current = self
            .record
            .current
            .clone()
            .or_else(|| self.lane_ids(|_| true).pop())
            .ok_or_else(Verdict::success)?;
        let is_busy = self.record.lanes.len() > 1
            || self.record.lanes.iter().any(|lane| lane.running.is_some());
        if let Some(lane) = self.record.lane(&current).filter(|lane| lane.is_protected() && is_busy)
        {
            return Err(Verdict::failure(protected(lane)));
        }
        // Besides a successor under way, there may be a predecessor whose delete failed.
        for id in self.lane_ids(|lane| !lane.is(&current) && !is_removing(lane)) {
            if let Some(other) = self.take_lane(&id) {
                let removal = self.clean_up(&other, by, !other.is_established());
                self.assign(other, removal);
            }
        }
        self.take_lane(&current)
            .map(|lane| (lane, Goal::Remove { undoing: false }))
            .ok_or_else(Verdict::success)
    }

    fn choose_action(
        &mut self,
        action: Action,
        physical_id: Option<&String>,
    ) -> Result<(Lane, Goal), Verdict> {
        let missing = || Verdict::failure("Longhaul has no such resource");
        let lane = physical_id
            .or(self.record.current.as_ref())
            .and_then(|id| self.record.lane(id))
            .ok_or_else(missing)?;
        if !self
            .kinds
            .get(&lane.resource_type)
            .is_some_and(|kind| kind.profile().actions.contains(&action))
        {
            return Err(Verdict::failure(format!(
                "{} has no {action:?} action",
                lane.resource_type
            )));
        }
        let is_in_the_way = |other: &&Operation| match other.goal {
            Goal::Remove { .. } => true,
            Goal::Converge(_) => {
                self.record.owner.stack_name().is_some() || lane.pending.as_ref() == Some(other)
            }
            Goal::Act { .. } | Goal::Settle | Goal::Inspect => false,
        };
        if let Some(other) = lane.operations().find(is_in_the_way) {
            return Err(Verdict::failure(format!(
                "{} is busy with {} for {}",
                lane.id, other.request, self.record.owner
            )));
        }
        let lane = self.take_lane(&lane.id.clone()).ok_or_else(missing)?;
        Ok((lane, Goal::Act { action, done: false }))
    }
}
