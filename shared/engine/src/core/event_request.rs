//! Decides which resource an EventBridge request is about, and what to do to it.

use jiff::Timestamp;
use longhaul_protocol::Outputs;
use longhaul_protocol::eventbridge::Action;

use super::Turn;
use super::verdict::Verdict;
use crate::journal::{Happening, Subject};
use crate::record::{
    Code, Goal, Lane, Mode, Operation, Removal, Reply, RequestedProperties, Standing,
};
use crate::{Given, OperationId, Owner, Properties};

pub(crate) struct EventIntake {
    pub operation: OperationId,
    pub event_id: String,
    pub source: String,
    pub time: Timestamp,
    pub version: Option<u64>,
    pub ask: EventAsk,
}

pub(crate) enum EventAsk {
    Apply { resource_type: String, properties: RequestedProperties },
    Delete,
    Act { action: Action, physical_id: Option<String> },
}

/// What to do about an event.
enum Choice {
    Answer(Verdict),
    /// Give it a lane of its own, for this id.
    Create(String, Goal),
    Assign(String, Goal),
}

impl Turn<'_> {
    pub fn receive_event(&mut self, intake: &EventIntake, was_answered: bool) {
        let mut subject = self.about_event(intake);
        if was_answered || self.record.is_working_on(&intake.operation) {
            return self.note(subject, Happening::Ignored { why: "a repeated event".into() });
        }
        let is_invalid = matches!(&intake.ask, EventAsk::Apply { properties, .. } if properties.fresh_id.is_err());
        let is_outdated = self.is_outdated(intake);
        if is_outdated && !is_invalid {
            let why = "an event older than the last accepted one".into();
            return self.note(subject, Happening::Ignored { why });
        }
        let (request, choice) = match &intake.ask {
            EventAsk::Apply { resource_type, properties } => {
                let refusal = self.apply_refusal(subject.clone(), resource_type, properties);
                if !is_outdated && refusal.is_none() {
                    self.protect_current(resource_type, properties);
                }
                let choice = match refusal {
                    Some(verdict) => Choice::Answer(verdict),
                    None => self.choose_apply(&intake.operation, resource_type, properties),
                };
                ("Apply".to_owned(), choice)
            }
            EventAsk::Delete => ("Delete".to_owned(), self.choose_removal(&intake.operation)),
            EventAsk::Act { action, physical_id } => {
                (format!("{action:?}"), self.choose_action(*action, physical_id.as_ref()))
            }
        };
        match &choice {
            Choice::Answer(verdict) if verdict.code != Code::Done => {}
            Choice::Answer(_) => self.remember_newest(intake),
            Choice::Create(id, _) | Choice::Assign(id, _) => {
                self.remember_newest(intake);
                subject.physical_id = id.clone();
            }
        }
        self.note(subject.clone(), Happening::Received { request: request.clone() });
        let (reply, now) = (Reply::Event { event_id: intake.event_id.clone() }, self.now);
        let work = |goal| Operation {
            asked_by: intake.source.clone(),
            ..Operation::new(intake.operation.clone(), &request, goal, Some(reply), now)
        };
        match choice {
            Choice::Answer(verdict) => {
                self.answer(subject, &mut work(Goal::Settle), verdict, Outputs::new())
            }
            Choice::Create(id, goal) => {
                self.create_anew(&subject.resource_type, work(goal));
                self.record.current = Some(id);
            }
            Choice::Assign(id, goal) => {
                self.with_lane(&id, |turn, lane| turn.assign(lane, work(goal)));
            }
        }
    }

    /// The resource that the event means, as far as that is known before it is taken up.
    fn about_event(&self, intake: &EventIntake) -> Subject {
        let record = &self.record;
        let named = match &intake.ask {
            EventAsk::Apply { .. } => None,
            EventAsk::Delete => {
                record.lanes.last().map(|lane| &lane.id).filter(|_| record.current.is_none())
            }
            EventAsk::Act { physical_id, .. } => physical_id.as_ref(),
        };
        let lane = named.or(record.current.as_ref()).and_then(|id| record.lane(id));
        let known = lane.map(|lane| (lane.resource_type.clone(), lane.id.clone()));
        let (resource_type, physical_id) = match &intake.ask {
            EventAsk::Apply { resource_type, properties } => {
                let fresh_id = properties.fresh_id.clone().unwrap_or_default();
                let known = known.filter(|(its_type, _)| its_type == resource_type);
                known.unwrap_or((resource_type.clone(), fresh_id))
            }
            EventAsk::Delete | EventAsk::Act { .. } => known.unwrap_or_default(),
        };
        Subject { resource_type, physical_id, ..record.about(&intake.operation) }
    }

    fn remember_newest(&mut self, intake: &EventIntake) {
        let (newest, time) = (&mut self.record.newest, Some(intake.time));
        match (&intake.ask, intake.version) {
            (EventAsk::Act { .. }, _) => return newest.action = time,
            (_, None) => newest.unversioned = newest.unversioned.max(time),
            (_, version) => newest.version = newest.version.max(version),
        }
        newest.request = newest.request.max(time);
    }

    /// Versions order two events that both have one, and time orders the rest. An action never
    /// outdates an Apply or Delete: overtaking one must not lose it.
    fn is_outdated(&self, intake: &EventIntake) -> bool {
        let newest = &self.record.newest;
        let time = match (&intake.ask, &self.record.owner, intake.version.zip(newest.version)) {
            (EventAsk::Act { .. }, Owner::Stack { .. }, _) => newest.action,
            (EventAsk::Act { .. }, Owner::Events { .. }, _) => newest.action.max(newest.request),
            (_, _, Some((version, last))) if version < last => return true,
            (_, _, Some((version, last))) if version > last => newest.unversioned,
            _ => newest.request,
        };
        time.is_some_and(|time| intake.time < time)
    }

    fn protect_current(&mut self, resource_type: &str, properties: &RequestedProperties) {
        let current = self.record.current.clone().unwrap_or_default();
        let mut lanes = self.record.lanes.iter_mut();
        if let Some(lane) =
            lanes.find(|lane| lane.is(&current) && lane.resource_type == resource_type)
        {
            lane.take_precautions(properties);
        }
    }

    fn choose_apply(
        &mut self,
        by: &OperationId,
        resource_type: &str,
        properties: &RequestedProperties,
    ) -> Choice {
        if let Err(problems) = &properties.fresh_id {
            return Choice::Answer(Verdict::new(Code::Invalid, problems));
        }
        let current = self.record.current.as_ref().and_then(|id| self.record.lane(id));
        let is_other_type =
            |lane: &&Lane| lane.resource_type != resource_type && lane.removal().is_none();
        if let Some(lane) = current.filter(is_other_type) {
            let reason = format!("this key is a {}; delete that first", lane.resource_type);
            return Choice::Answer(Verdict::new(Code::Conflict, reason));
        }
        let goal = properties.goal(Mode::Apply, self.now);
        let kept = current.filter(|lane| self.can_become(lane, resource_type, &goal.wanted));
        let refusal = goal.wanted.policy().adoption_refusal();
        if let Some(problem) = refusal.filter(|_| !kept.is_some_and(Lane::was_established)) {
            return Choice::Answer(Verdict::new(Code::Refused, problem));
        }
        if let Some(id) = kept.map(|lane| lane.id.clone()) {
            self.discard_successors(&id, ("Apply", by), |_| None);
            return Choice::Assign(id, goal.into());
        }
        if let Some(verdict) = self.retained_in_the_way(&goal) {
            return Choice::Answer(verdict);
        }
        if let Some(id) =
            current.filter(|lane| lane.removal().is_none()).map(|lane| lane.id.clone())
        {
            self.with_lane(&id, |turn, lane| {
                turn.dismiss(lane, "Apply", by);
                turn.discard(lane, by, Removal::CleanUp);
            });
        }
        Choice::Create(goal.fresh_id.clone(), goal.into())
    }

    /// An established resource is replaced only by consent. One that is not there yet, or is on
    /// its way out, is simply not used.
    pub(super) fn can_become(&self, lane: &Lane, resource_type: &str, wanted: &Properties) -> bool {
        let Some(kind) =
            self.kinds.get(resource_type).filter(|_| lane.resource_type == resource_type)
        else {
            return false;
        };
        let given = |properties: &Properties| Given {
            properties: properties.clone(),
            literals: Default::default(),
        };
        let is_compatible =
            || kind.plan(&given(&lane.configuration.accepted), &given(wanted)).replacing.is_empty();
        match (lane.standing, lane.work.running().map(|running| &running.goal)) {
            (Standing::Unwanted(_) | Standing::Gone, _) => false,
            (Standing::Established, Some(Goal::Remove(removal))) => {
                *removal == Removal::Requested && (lane.call.is_none() || is_compatible())
            }
            (Standing::Established, _) => true,
            (Standing::Tentative | Standing::Promised, _) => is_compatible(),
        }
    }

    fn choose_removal(&mut self, by: &OperationId) -> Choice {
        let last = self.record.lanes.last().map(|lane| lane.id.clone());
        let Some(lane) = self.record.current.clone().or(last).and_then(|id| self.record.lane(&id))
        else {
            return Choice::Answer(Verdict::done());
        };
        let (id, removal) = (lane.id.clone(), lane.strongest(Removal::Requested));
        let is_busy = self.record.lanes.len() > 1 || lane.work.running().is_some();
        if is_busy && lane.is_protected_from(removal) {
            return Choice::Answer(Verdict::protected(&id));
        }
        // Besides a successor under way, there may be a predecessor whose delete failed.
        self.with_lanes(
            |other| !other.is(&id) && other.removal().is_none(),
            |turn, other| {
                turn.dismiss(other, "Delete", by);
                turn.discard(other, by, Removal::CleanUp);
            },
        );
        Choice::Assign(id, Goal::Remove(removal))
    }

    fn choose_action(&self, action: Action, physical_id: Option<&String>) -> Choice {
        let lane = physical_id.or(self.record.current.as_ref()).and_then(|id| self.record.lane(id));
        let Some(lane) = lane else {
            return Choice::Answer(Verdict::new(Code::Lost, "Longhaul has no such resource"));
        };
        self.goal_to_act(lane, action)
            .map_or_else(Choice::Answer, |goal| Choice::Assign(lane.id.clone(), goal))
    }

    pub(super) fn goal_to_act(&self, lane: &Lane, action: Action) -> Result<Goal, Verdict> {
        let kind = self.kinds.get(&lane.resource_type);
        if !kind.is_some_and(|kind| kind.profile().actions.contains(&action)) {
            let reason = format!("{} has no {action:?} action", lane.resource_type);
            return Err(Verdict::new(Code::Invalid, reason));
        }
        self.unless_busy(lane, |other| match other.goal {
            Goal::Remove(_) => true,
            Goal::Converge(_) => {
                self.record.owner.stack_name().is_some() || lane.work.pending() == Some(other)
            }
            Goal::Act { .. } | Goal::Settle | Goal::Inspect => false,
        })?;
        Ok(Goal::Act { action, done: false })
    }
}
