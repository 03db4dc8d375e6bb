//! Reads a request as it is sent. From then on it may take effect, whether or not it is answered.

use longhaul_protocol::cloudformation::{RequestType, StackStatus};
use longhaul_sim::Holding;

use super::fields::{as_given, collides, is_write_only, kind_must_refuse};
use super::{Loss, Model, Name, Policy, Prediction, Request, Standing, UNCONSENTED_RENAME};
use crate::Sampler;

const PROTECTION: &str = "DeletionProtection";

impl Model {
    /// `namesake` is what has the name that the properties give, if anything does.
    pub fn predict(
        &mut self,
        sampler: &Sampler,
        request: &Request,
        namesake: Option<&Holding>,
    ) -> Prediction {
        if request.wanted.is_on("Adopt") || request.wanted.moved_from.is_some() {
            self.takers.insert(request.mark.clone());
        }
        if let (RequestType::Create, Some(id)) = (request.verb, &request.wanted.id) {
            self.names_asked.push((request.mark.clone(), id.clone()));
        }
        let id = request.physical_id.clone().unwrap_or_default();
        if self.released.contains(&(request.mark.clone(), id)) {
            let succeeds = request.verb == RequestType::Delete || self.stack.status.is_rollback();
            return Prediction::Untouched { succeeds };
        }
        let named = request.physical_id.as_ref().and_then(|id| self.held_by(&request.mark, id));
        match (request.verb, named) {
            (RequestType::Create, _) => self.create(sampler, request, namesake),
            (RequestType::Update, None) => refusal("an unknown resource", None),
            (RequestType::Update, Some(of)) if self.stack.status.is_rollback() => {
                self.doom_successors(of, &request.mark);
                self.undo(of, request.mark.clone())
            }
            (RequestType::Update, Some(of)) => self.update(sampler, request, of, namesake),
            (RequestType::Delete, _) => self.delete(request, named),
        }
    }

    fn create(
        &mut self,
        sampler: &Sampler,
        request: &Request,
        namesake: Option<&Holding>,
    ) -> Prediction {
        let (wanted, layout) = (&request.wanted, &self.stack.layout);
        let mut dropped = layout.deployed.iter().filter(|(logical_id, deployed)| {
            deployed.resource_type == sampler.samples.resource_type
                && !layout.declared.contains_key(*logical_id)
        });
        if let Some(source) = &wanted.moved_from {
            let source = dropped.find(|(logical_id, _)| *logical_id == source);
            let of = source.and_then(|(logical_id, deployed)| {
                self.held_by(&self.stack.mark_of(logical_id), &deployed.physical_id)
            });
            let Some(of) = of else { return refusal("a MovedFrom that names nothing", None) };
            self.resources[of].moving_to = Some(request.mark.clone());
            self.resources[of].marks.insert(request.mark.clone());
            return self.update(sampler, request, of, namesake);
        }
        let loses_data = sampler.kind.profile().holds_data && dropped.next().is_some();
        if !wanted.is_valid {
            refusal("invalid properties", None)
        } else if loses_data && !wanted.is_on("AllowReplacement") {
            refusal(UNCONSENTED_RENAME, None)
        } else if wanted.is_on("Adopt") && namesake.is_none() {
            refusal("nothing to adopt", None)
        } else {
            self.creation(sampler, request, None, namesake)
        }
    }

    fn update(
        &mut self,
        sampler: &Sampler,
        request: &Request,
        index: usize,
        namesake: Option<&Holding>,
    ) -> Prediction {
        let (resource, wanted) = (&mut self.resources[index], &*request.wanted);
        let (before, of) = (resource.policy, (index, resource.policy));
        resource.policy = before.or_perhaps(wanted.safeguards(resource.adopted));
        resource.stable.get_or_insert_with(|| resource.fields.clone());
        resource.owed = None;
        if !wanted.is_valid {
            return refusal("invalid properties", Some(of));
        }
        let changed = resource.fields.changed(sampler, wanted);
        if resource.loss.is_some() && !changed.is_empty() {
            return refusal("a resource that a person deleted or unmarked", Some(of));
        }
        let fields = &mut resource.fields;
        if fields.needs_replacement(sampler, wanted) {
            let keeps_id =
                wanted.id.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(&resource.id));
            // Protection that this very request asks for holds back only the predecessor's delete.
            let is_protected = before.least.protects
                && (fields.accepted.is_on(PROTECTION) || !wanted.is_on(PROTECTION));
            let collides = collides(sampler, &fields.held, &wanted.values);
            return match obstacle_to_replacement(
                sampler,
                request,
                is_protected,
                keeps_id || collides,
            ) {
                Some(why) => refusal(why, Some(of)),
                None => self.creation(sampler, request, Some(of), namesake),
            };
        }
        let is_refused = fields.unsettled.is_empty()
            && fields.unrestored.is_empty()
            && !fields.is_acted_on
            && kind_must_refuse(sampler, &wanted.values, &changed, &fields.held);
        if is_refused {
            return refusal("a change that the kind does not make", Some(of));
        }
        fields.begin_update(changed);
        Prediction::Change { of }
    }

    fn creation(
        &self,
        sampler: &Sampler,
        request: &Request,
        predecessor: Option<(usize, Policy)>,
        namesake: Option<&Holding>,
    ) -> Prediction {
        let wanted = &request.wanted;
        let known = namesake.and_then(|holding| self.with_serial(&holding.serial));
        let name = match known.filter(|of| self.resources[*of].standing != Standing::Unwanted) {
            Some(of) if self.can_adopt(sampler, request, of, namesake) => Name::Adopted(of),
            Some(_) => return refusal("a name that is taken", predecessor),
            None if !wanted.can_be_created => return refusal("invalid properties", predecessor),
            None if namesake.is_some() => Name::Contested,
            None => Name::Free,
        };
        Prediction::Creation { predecessor, name }
    }

    fn can_adopt(
        &self,
        sampler: &Sampler,
        request: &Request,
        of: usize,
        namesake: Option<&Holding>,
    ) -> bool {
        let (resource, wanted) = (&self.resources[of], &request.wanted);
        let mark = namesake.and_then(|holding| holding.mark.as_ref());
        let matches = as_given(sampler, wanted).iter().all(|one| {
            is_write_only(sampler, &one.path) || one.is_met(sampler, &resource.fields.held)
        });
        wanted.is_on("Adopt")
            && wanted.values["OnDelete"] != "Delete"
            && resource.holders.iter().all(|holder| *holder == request.mark)
            && mark.is_none_or(|mark| *mark == request.mark)
            && matches
    }

    /// Whether another logical id of the stack has asked for the same name.
    pub fn has_rival(&self, request: &Request) -> bool {
        let mut rivals = self.names_asked.iter().filter(|(mark, _)| *mark != request.mark);
        rivals.any(|(_, id)| request.wanted.id.as_ref() == Some(id))
    }

    /// Their own Deletes are on the way, so Longhaul need not wait for those.
    fn doom_successors(&mut self, of: usize, mark: &str) {
        let stack = &self.stack;
        for one in self.resources[of + 1..].iter_mut().filter(|one| one.holders.contains(mark)) {
            let is_automatic = stack.status.is_rollback() && one.is_new_at == Some(stack.failures);
            let is_protected = one.policy.must_refuse_delete() && !is_automatic;
            one.may_be_deleted |= !is_protected && !one.policy.least.retains;
        }
    }

    fn undo(&mut self, of: usize, mark: String) -> Prediction {
        let resource = &mut self.resources[of];
        let stable = resource.stable.get_or_insert_with(|| resource.fields.clone());
        resource.policy = resource.policy.or_perhaps(stable.accepted.safeguards(resource.adopted));
        resource.owed = None;
        self.takers.insert(mark.clone());
        Prediction::Undo { of, mark }
    }

    fn delete(&mut self, request: &Request, named: Option<usize>) -> Prediction {
        let status = self.stack.status;
        let moving =
            self.resources.iter().rposition(|one| one.moving_to.as_ref() == Some(&request.mark));
        let Some(of) = named.or(moving) else {
            let is_automatic = status.is_rollback() && self.stack.failures == 0;
            let may_refuse = request.wanted.is_on(PROTECTION) && !is_automatic;
            return Prediction::Withdrawal { may_refuse };
        };
        let resource = &self.resources[of];
        let other = resource.holders.iter().find(|mark| **mark != request.mark).cloned();
        match other.filter(|_| status != StackStatus::Deleting) {
            Some(mark) if moving == Some(of) => self.undo(of, mark),
            Some(_) => Prediction::Handover { of },
            None => self.removal(request, of),
        }
    }

    fn removal(&mut self, request: &Request, of: usize) -> Prediction {
        if self.stack.status == StackStatus::Deleting || self.stack.status.is_rollback() {
            self.doom_successors(of, &request.mark);
        }
        let stack = &self.stack;
        if stack.status == StackStatus::CleaningUpRollback {
            // This Delete is all that the predecessor hears of the rollback.
            let predecessors = self.resources[..of].iter_mut();
            for one in predecessors.filter(|one| one.holders.contains(&request.mark)) {
                let accepted = &one.stable.as_ref().unwrap_or(&one.fields).accepted;
                one.policy = one.policy.or_perhaps(accepted.safeguards(one.adopted));
            }
        }
        let resource = &mut self.resources[of];
        if stack.status.is_rollback() {
            // A rollback takes back what failed updates had tightened.
            resource.policy =
                resource.policy.or_perhaps(resource.fields.accepted.safeguards(resource.adopted));
        }
        // A Delete carries the properties that were last sent, even if that request never arrived.
        resource.policy = resource.policy.tightened(request.wanted.safeguards(resource.adopted));
        let policy = resource.policy;
        let is_automatic = stack.status.is_rollback() && resource.is_new_at == Some(stack.failures);
        let is_protected = policy.must_refuse_delete() && !is_automatic && !resource.may_be_deleted;
        let may_be_protected = policy.may_refuse_delete() && !is_automatic;
        let (must_refuse, may_refuse) = match resource.loss {
            Some((Loss::Unmarked, _)) => (!policy.most.retains, !policy.least.retains),
            Some((Loss::Deleted, _)) => (false, may_be_protected),
            None => (is_protected, may_be_protected),
        };
        resource.may_be_deleted |= !is_protected && !policy.least.retains;
        resource.owed = None;
        if stack.status != StackStatus::Deleting {
            resource.standing = if must_refuse { Standing::Left } else { Standing::Unwanted };
        }
        if resource.moving_to.is_some() {
            return Prediction::SharedRemoval { of, may_refuse };
        }
        Prediction::Removal { of, must_refuse, may_refuse }
    }
}

fn obstacle_to_replacement(
    sampler: &Sampler,
    request: &Request,
    is_protected: bool,
    collides: bool,
) -> Option<&'static str> {
    let lacks_consent =
        sampler.kind.profile().holds_data && !request.wanted.is_on("AllowReplacement");
    let obstacles = [
        (request.verb == RequestType::Create, "a move that would replace"),
        (is_protected, "a replacement of what is protected"),
        (lacks_consent, "a replacement without consent"),
        (collides, "a replacement with the same name or address"),
    ];
    obstacles.into_iter().find_map(|(applies, why)| applies.then_some(why))
}

fn refusal(why: &'static str, of: Option<(usize, Policy)>) -> Prediction {
    Prediction::Refusal { why, of }
}
