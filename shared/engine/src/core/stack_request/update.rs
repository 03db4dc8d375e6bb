//! An Update, forward or as a rollback.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Choice, Confirmation, Direction};
use crate::core::Turn;
use crate::core::verdict::Verdict;
use crate::record::{Code, Converge, Lane, Mode, Removal, SealedRequest};
use crate::{Kind, Path};

impl Turn<'_> {
    pub(super) fn choose_update(
        &mut self,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        id: &str,
    ) -> Choice {
        self.record.newest.request = Some(request.sent_at());
        self.record.newest.update_status = confirmation.status_began;
        self.quote(id);
        if let Some(released) = self.record.released(id) {
            return Choice::Answer(released.verdict_on_update(confirmation.direction));
        }
        // The stack holds it under this logical id, so a move that took it away was rolled back.
        let was_moved = self.record.retired(id).is_some_and(|retired| retired.moved_to.is_some());
        if was_moved && self.partner_lane(id).is_some_and(Lane::is_held) {
            self.take_from_partner(id, request.cause());
        }
        if self.record.retired(id).is_some() {
            return Choice::Answer(Verdict::new(Code::Lost, format!("{id} has been deleted")));
        }
        if self.record.lane(id).is_none() && request.properties.fresh_id.is_ok() {
            self.recover_lane(request, id, &request.old_properties);
        }
        let id = self.lane_meant(id, confirmation.direction);
        if request.properties.fresh_id.is_ok() {
            self.discard_successors(&id, request.cause(), |successor| {
                // Nobody will ask for it again, so a failure must be retried.
                confirmation.direction.removal_of(successor).max(Some(Removal::CleanUp))
            });
        }
        let kind = self.kinds.get(&request.resource_type);
        let lane = self.record.lanes.iter_mut().find(|lane| lane.is(&id) && lane.was_established());
        let goal = lane.zip(kind).map(|(lane, kind)| {
            if !lane.is_being_made() {
                lane.origin.predecessor = None;
            }
            match confirmation.direction {
                Direction::Rollback { since, .. } => {
                    let mut goal = request.properties.goal(Mode::Rollback, confirmation.at);
                    goal.changed_literals = request.changed_literals.clone();
                    goal.wanted =
                        goal.wanted.inheriting(lane.configuration.inherited_before(since)).into();
                    lane.begin_rollback(kind, &mut goal, since);
                    goal
                }
                Direction::Forward | Direction::CleanUp => {
                    let literals = request.changed_literals.content.clone();
                    lane.begin_update(kind, request, confirmation, literals)
                }
            }
        });
        let late_move =
            request.properties.readable.policy().late_move(&request.old_properties.policy());
        match (&request.properties.fresh_id, goal, late_move) {
            (Err(problems), ..) => Choice::Answer(Verdict::new(Code::Invalid, problems)),
            (_, None, _) => {
                let reason = format!("{id} is not a resource that Longhaul has created");
                Choice::Answer(Verdict::new(Code::Lost, reason))
            }
            (_, Some(goal), Some(problem)) if goal.mode == Mode::Update => {
                Choice::Answer(Verdict::new(Code::Refused, problem))
            }
            // Its mark has to be stamped again.
            (_, Some(goal), _) if was_moved => Choice::Assign(id, goal.into()),
            (_, Some(goal), _) => Choice::Update(id, goal.into()),
        }
    }

    /// Should a rollback name the successor that its update made, the predecessor is the answer.
    fn lane_meant(&self, id: &str, direction: Direction) -> String {
        let Direction::Rollback { since, .. } = direction else { return id.to_owned() };
        let successor = self.record.lane(id).filter(|lane| lane.origin.at >= since);
        let predecessor =
            successor.and_then(|lane| self.record.lane(lane.origin.predecessor.as_ref()?));
        predecessor.filter(|lane| lane.is_held()).map_or(id, |lane| &lane.id).to_owned()
    }
}

impl Lane {
    /// Notes all that a rollback would have to undo, even if the request turns out to be refused.
    pub(super) fn begin_update(
        &mut self,
        kind: &Kind,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
        changed_literals: BTreeSet<Path>,
    ) -> Converge {
        self.note_call_in_flight(kind);
        let (configuration, properties) = (&mut self.configuration, &request.properties);
        let scope = kind.changes(&configuration.accepted, &properties.readable, &changed_literals);
        // Whatever is wrong with a resource, its owner must be able to lift its protection.
        let is_policy_only =
            scope.paths().next().is_some() && scope.paths().all(|path| kind.is_policy(path));
        if !is_policy_only {
            configuration.reopen_unrestored();
        }
        let update = (&request.operation, confirmation.at);
        configuration.begin_update(update, scope.paths().cloned().collect(), confirmation.may_halt);
        if let Some(checkpoint) = configuration.checkpoints.last_mut() {
            checkpoint.dropped_uses =
                kind.dropped_uses(&configuration.accepted, &properties.readable);
        }
        configuration.unset_secrets.content.extend(changed_literals.iter().cloned());
        self.take_precautions(properties);
        Converge {
            changed_literals: changed_literals.into(),
            ..properties.goal(Mode::Update, confirmation.at)
        }
    }

    pub(super) fn begin_rollback(&mut self, kind: &Kind, goal: &mut Converge, since: Timestamp) {
        self.note_call_in_flight(kind);
        goal.settled = self.configuration.begin_rollback(since).into();
        // The old policy may be the safer one, and the rollback may yet fail.
        self.configuration.precautions.extend(kind.precautions(&goal.wanted, &[]));
    }

    fn note_call_in_flight(&mut self, kind: &Kind) {
        if let Some(call) = &self.call {
            self.configuration.note_call(kind, &call.operation, &call.differences);
        }
    }
}
