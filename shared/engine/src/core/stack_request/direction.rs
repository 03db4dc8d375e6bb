//! Which way the stack is going. Only CloudFormation knows, and its reads can be stale.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::{RequestType, StackHistory, StackLayout, StackStatus};

use crate::record::{Lane, Record, SealedRequest};

/// How far the clock that signs a request may be behind the one that dates a status.
const CLOCK_SKEW: Duration = Duration::from_secs(2);

/// What CloudFormation said when it was asked, or why it said nothing. `None` if an emulator has no
/// such stack.
pub(crate) type StackRead = Result<Option<StackView>, String>;

#[derive(Clone, Debug, Default)]
pub(crate) struct StackView {
    pub history: StackHistory,
    /// The root's, for a nested stack that is being deleted.
    pub root: Option<StackHistory>,
    /// Only if [`Record::needs_layout`].
    pub layout: Option<StackLayout>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::core) enum Direction {
    /// A create, an update, or the deletion of the stack.
    Forward,
    /// An update has succeeded, and deletes what it removed or replaced.
    CleanUp,
    Rollback {
        /// When the first of the operations that it undoes began.
        since: Timestamp,
        /// When the operation began whose failure started it, unless a person did.
        automatic_since: Option<Timestamp>,
    },
}

/// A request's place in its stack's life.
#[derive(Clone, Copy, Debug)]
pub(in crate::core) struct Confirmation<'a> {
    pub direction: Direction,
    /// When the status began under which it was sent, if there is a stack.
    pub status_began: Option<Timestamp>,
    /// A time that is within its stack operation.
    pub at: Timestamp,
    pub may_halt: bool,
    pub tags: Option<&'a BTreeMap<String, String>>,
    pub layout: Option<&'a StackLayout>,
}

#[derive(Debug, PartialEq)]
pub(in crate::core) enum Doubt {
    /// Another read may agree with the request.
    MayPass(String),
    /// The stack has moved on since the request was sent.
    Outdated,
}

impl StackView {
    pub(super) fn is_idle(&self) -> bool {
        matches!(self.history.statuses.last(), Some((_, StackStatus::Stable | StackStatus::Failed)))
    }
}

impl Record {
    /// Whether the request's meaning depends on the stack's other resources.
    pub fn needs_layout(
        &self,
        request: &SealedRequest,
        holds_data: bool,
        history: &StackHistory,
    ) -> bool {
        let status = history.statuses.last().map(|(_, status)| *status);
        if request.request_type == RequestType::Create {
            let policy = request.properties.readable.policy();
            let may_be_rename =
                holds_data && !policy.allow_replacement && status != Some(StackStatus::Creating);
            return request.properties.fresh_id.is_ok()
                && (policy.moved_from.is_some() || may_be_rename);
        }
        let id = request.physical_id.as_deref().unwrap_or_default();
        let was_moved = self.lane(id).is_some_and(|lane| lane.origin.handover.is_some())
            || self.retired(id).is_some_and(|retired| retired.moved_to.is_some());
        let has_successor = status
            .is_some_and(|one| one == StackStatus::Deleting || one.is_rollback())
            && self.lanes.iter().any(|lane| lane.origin.predecessor.as_deref() == Some(id));
        request.request_type == RequestType::Delete && (was_moved || has_successor)
    }

    pub(in crate::core) fn confirm<'a>(
        &self,
        request: &SealedRequest,
        read: &'a StackRead,
    ) -> Result<Confirmation<'a>, Doubt> {
        let sent_by = request.sent_by();
        let Some(view) = read.as_ref().map_err(|error| Doubt::MayPass(error.clone()))? else {
            let direction = Direction::Forward;
            return Ok(Confirmation {
                direction,
                status_began: None,
                at: sent_by,
                may_halt: false,
                tags: None,
                layout: None,
            });
        };
        let statuses = &view.history.statuses;
        let begun_by = |time| statuses.partition_point(|(began, _)| *began <= time);
        let mut candidates = begun_by(sent_by).saturating_sub(1)..begun_by(sent_by + CLOCK_SKEW);
        let has_moved_on = candidates.end < statuses.len();
        let agreeing = candidates.find_map(|index| {
            let (began, status) = statuses[index];
            let direction =
                direction(request.request_type, &statuses[..=index], view.root.as_ref())?;
            (!self.contradicts(request, (began, status), direction)).then_some((began, direction))
        });
        let Some((began, direction)) = agreeing else {
            let doubt = "the stack does not show a status that sends this request";
            return Err(if has_moved_on { Doubt::Outdated } else { Doubt::MayPass(doubt.into()) });
        };
        let layout = view.layout.as_ref();
        let is_declared =
            layout.is_none_or(|layout| layout.declared.contains_key(self.owner.name()));
        if request.request_type == RequestType::Create && !is_declared {
            return Err(Doubt::MayPass(
                "the stack's template does not show this logical id".into(),
            ));
        }
        if direction == Direction::CleanUp
            && layout.is_some_and(|one| self.is_still_wanted(request, one))
        {
            return Err(Doubt::MayPass("the stack's template still shows this resource".into()));
        }
        let (at, may_halt) = (sent_by.max(began), view.history.rollback_disabled);
        Ok(Confirmation {
            direction,
            status_began: Some(began),
            at,
            may_halt,
            tags: Some(&view.history.tags),
            layout,
        })
    }

    /// Whether a layout still has what a clean-up deletes, which shows that it is an old one. The
    /// exception is a move that failed, and is deleted in order to be tried again.
    fn is_still_wanted(&self, request: &SealedRequest, layout: &StackLayout) -> bool {
        let (name, id) = (self.owner.name(), request.physical_id.as_deref().unwrap_or_default());
        let has_failed = self.lane(id).is_some_and(|lane| {
            lane.id != id || lane.origin.handover.as_ref().is_some_and(|one| !one.complete)
        });
        // Only a successor explains the clean-up of a logical id that is still declared.
        let deployed = layout.deployed.get(name).map_or("", |one| &one.physical_id);
        !has_failed && layout.declared.contains_key(name) && ["", id].contains(&deployed)
    }

    /// Whether the stack's earlier requests show that this status was over when it sent this one.
    fn contradicts(
        &self,
        request: &SealedRequest,
        (began, status): (Timestamp, StackStatus),
        direction: Direction,
    ) -> bool {
        let lane = request.physical_id.as_ref().and_then(|id| self.lane(id));
        let lane = lane.filter(|lane| lane.was_established() && !lane.is_recovered());
        match request.request_type {
            RequestType::Create => false,
            RequestType::Update => {
                // A status sends one Update for a logical id, and a rollback only undoes.
                let is_spent = self.newest.update_status.is_some_and(|last| began <= last);
                let undoes_nothing = |lane: &Lane, since| {
                    let accepted = &lane.configuration.accepted;
                    accepted.values
                        != request.properties.readable.inheriting(&accepted.inherited).values
                        && !lane.configuration.was_updated_since(since)
                        && lane.origin.at < since
                };
                is_spent
                    || matches!((direction, lane), (Direction::Rollback { since, .. }, Some(lane)) if undoes_nothing(lane, since))
            }
            // Nothing deletes what was made, or moved here, after it began.
            RequestType::Delete => {
                let is_over = self.newest.update_status.is_some_and(|last| began < last);
                // Nothing follows a stack's deletion, whatever time it is given.
                status != StackStatus::Deleting
                    && (is_over || lane.is_some_and(|lane| lane.arrived_at() >= began))
            }
        }
    }
}

impl Lane {
    pub(super) fn arrived_at(&self) -> Timestamp {
        self.origin.handover.as_ref().map_or(self.origin.at, |handover| handover.at)
    }
}

/// What it means for the last of these statuses to send such a request, if it can.
fn direction(
    request: RequestType,
    statuses: &[(Timestamp, StackStatus)],
    root: Option<&StackHistory>,
) -> Option<Direction> {
    use {RequestType as Request, StackStatus as Status};
    match (request, statuses.last()?.1) {
        (Request::Create, Status::Creating | Status::Updating)
        | (Request::Update, Status::Updating) => Some(Direction::Forward),
        (Request::Update, Status::RollingBackUpdate) => Some(rollback(statuses)),
        // A read from before the clean-up still shows the update, and so does an emulator.
        (Request::Delete, Status::Updating | Status::CleaningUp) => Some(Direction::CleanUp),
        (Request::Delete, status) if status.is_rollback() => Some(rollback(statuses)),
        // A nested stack is simply deleted, whatever its root is doing.
        (Request::Delete, Status::Deleting) => Some(
            root.and_then(|root| direction(request, &root.statuses, None))
                .unwrap_or(Direction::Forward),
        ),
        _ => None,
    }
}

fn rollback(statuses: &[(Timestamp, StackStatus)]) -> Direction {
    let stable = statuses.iter().rposition(|(_, status)| *status == StackStatus::Stable);
    let undone = &statuses[stable.map_or(0, |index| index + 1)..];
    let cause = undone.iter().rfind(|(_, status)| !status.is_rollback());
    Direction::Rollback {
        since: undone.first().map_or(Timestamp::MAX, |(began, _)| *began),
        automatic_since: cause
            .filter(|(_, status)| *status != StackStatus::Failed)
            .map(|(at, _)| *at),
    }
}
