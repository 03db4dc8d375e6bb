//! Refuses a request that asks for more than the deployment allows, before it has any effect.
//!
//! Only what is new counts, so closing a list never strands a resource. Where only the cloud can
//! tell whether a resource will be created or adopted, `decision::create` asks again.

use std::collections::BTreeSet;

use longhaul_protocol::cloudformation::RequestType;
use longhaul_protocol::properties::Problems;

use super::Turn;
use super::stack_request::{Confirmation, Direction};
use super::verdict::Verdict;
use crate::journal::{Happening, Subject};
use crate::record::{Code, Lane, RequestedProperties, SealedRequest};
use crate::{Allowance, Allowances, Given, Kind, Properties, Use};

impl Allowances {
    pub(super) fn refusal(&self, uses: &[Use]) -> Option<Verdict> {
        let problems = uses.iter().filter_map(|wanted| self.objection(wanted)).collect();
        let problems = Problems::none_or_all(problems).err()?;
        Some(Verdict::new(Code::NotAllowed, problems))
    }
}

impl Turn<'_> {
    pub(super) fn request_refusal(
        &mut self,
        subject: Subject,
        request: &SealedRequest,
        confirmation: &Confirmation<'_>,
    ) -> Option<Verdict> {
        let kind = self.kinds.get(&request.resource_type)?;
        let (wanted, fresh_id) = valid(&request.properties)?;
        let lane = |id: &str| self.record.lane(id).or_else(|| self.partner_lane(id));
        let uses = match (request.request_type, confirmation.direction, wanted.policy().moved_from)
        {
            (RequestType::Delete, ..) => return None,
            (RequestType::Create, _, None) => self.uses_to_obtain(kind, wanted, fresh_id),
            // If there is nothing to move, the request fails for that.
            (RequestType::Create, _, Some(from)) => {
                let moved = lane(&confirmation.layout?.deployed.get(&from)?.physical_id)?;
                self.uses_in_place(kind, wanted, kind.uses(&moved.configuration.accepted))
            }
            (RequestType::Update, Direction::Rollback { .. }, _) => {
                self.uses_to_undo(kind, wanted, lane(request.physical_id.as_ref()?)?)
            }
            (RequestType::Update, ..) => match lane(request.physical_id.as_ref()?) {
                Some(lane) => self.uses_to_update(kind, (wanted, fresh_id), lane),
                // The table has lost it, and the request's word for what it had does not count.
                None => self.uses_in_place(kind, wanted, Vec::new()),
            },
        };
        self.judge(subject, uses)
    }

    pub(super) fn apply_refusal(
        &mut self,
        subject: Subject,
        resource_type: &str,
        properties: &RequestedProperties,
    ) -> Option<Verdict> {
        let kind = self.kinds.get(resource_type)?;
        let (wanted, fresh_id) = valid(properties)?;
        let current = self.record.current.as_ref().and_then(|id| self.record.lane(id));
        let is_kept =
            |lane: &&Lane| lane.was_established() && self.can_become(lane, resource_type, wanted);
        let uses = match current.filter(is_kept) {
            Some(lane) => self.uses_to_update(kind, (wanted, fresh_id), lane),
            None => self.uses_to_obtain(kind, wanted, fresh_id),
        };
        self.judge(subject, uses)
    }

    fn judge(&mut self, subject: Subject, uses: Vec<Use>) -> Option<Verdict> {
        let refusal = self.allowances.refusal(&uses);
        if refusal.is_none() && !uses.is_empty() {
            self.note(subject, Happening::Allowed { uses });
        }
        refusal
    }

    fn uses_to_obtain(&self, kind: &Kind, wanted: &Properties, id: &str) -> Vec<Use> {
        let mut uses = kind.uses(wanted);
        if wanted.policy().adopt {
            // A stranger is adopted only if it has the keys and roles already. Its password is set.
            if self.record.lane(id).is_none() {
                uses.retain(|one| one.parameter == Allowance::SecretArns);
            }
            uses.insert(0, Use::adoption(id));
        }
        uses
    }

    fn uses_to_update(
        &self,
        kind: &Kind,
        (wanted, fresh_id): (&Properties, &str),
        lane: &Lane,
    ) -> Vec<Use> {
        let accepted = &lane.configuration.accepted;
        let given = |properties: &Properties| Given {
            properties: properties.clone(),
            literals: Default::default(),
        };
        let plan = kind.plan(&given(accepted), &given(wanted));
        let replaces = plan.replacing.iter().any(|one| !plan.unknowable.contains(&one.path));
        if replaces && !lane.is(fresh_id) {
            let adoption = wanted.policy().adopt.then(|| Use::adoption(fresh_id));
            return adoption.into_iter().chain(kind.uses(wanted)).collect();
        }
        self.uses_in_place(kind, wanted, kind.uses(accepted))
    }

    /// Nothing, unless the rollback is to properties that the resource never had.
    fn uses_to_undo(&self, kind: &Kind, wanted: &Properties, lane: &Lane) -> Vec<Use> {
        let configurations =
            || self.record.lanes.iter().chain([lane]).map(|one| &one.configuration);
        let held = configurations().flat_map(|one| kind.uses(&one.accepted)).collect();
        let checkpoints = configurations().flat_map(|one| &one.checkpoints);
        let dropped: BTreeSet<_> = checkpoints.flat_map(|one| &one.dropped_uses).collect();
        let mut uses = self.uses_in_place(kind, wanted, held);
        uses.retain(|one| !dropped.contains(&one.value));
        uses
    }

    /// Only a new resource is restored from a snapshot.
    fn uses_in_place(&self, kind: &Kind, wanted: &Properties, held: Vec<Use>) -> Vec<Use> {
        let name = |one: &Use| (one.parameter, self.allowances.spelt_out(&one.value));
        let held: BTreeSet<_> = held.iter().map(name).collect();
        let is_new =
            |one: &Use| one.parameter != Allowance::SnapshotArns && !held.contains(&name(one));
        kind.uses(wanted).into_iter().filter(is_new).collect()
    }
}

/// Invalid properties are refused for that, and use nothing.
fn valid(properties: &RequestedProperties) -> Option<(&Properties, &str)> {
    Some((&properties.readable, properties.fresh_id.as_ref().ok()?))
}
