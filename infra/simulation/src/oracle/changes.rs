//! The verdicts of Creates and Updates, and of their rollbacks.

use std::collections::BTreeSet;

use longhaul_engine::{Path, Unset, Verb};
use longhaul_protocol::cloudformation::RequestType;
use serde_json::Value;

use super::verdicts::Heard;
use super::{Check, Excuse, Look, Oracle};
use crate::model::fields::{
    POWER, as_given, as_if_new, holds_up_data, is_power_property, is_write_only, kind_refuses,
    leaders, unset,
};
use crate::model::{Expected, Fields, Name, Policy, UNCONSENTED_RENAME};

impl Oracle {
    pub(super) fn judge_refusal(
        &mut self,
        heard: &Heard<'_>,
        why: &'static str,
        of: Option<(usize, Policy)>,
    ) {
        if heard.succeeded {
            let excuse = of.and_then(|(of, _)| self.excuse_for_race(&self.asked[heard.number], of));
            let is_unseen =
                why == UNCONSENTED_RENAME && self.was_stack_misread(heard.signed_at, heard.at);
            let excuse = excuse.or(is_unseen.then_some(Excuse::RenameUnseen));
            self.deviation(heard.number, Check::RightVerdict, excuse, || {
                format!("SUCCESS for {why}")
            });
            self.hold_what_was_named(heard, false);
            return;
        }
        self.tally.predict(why);
        if let Some(of) = of {
            self.leave_as_it_is(heard, of);
        }
    }

    pub(super) fn judge_creation(
        &mut self,
        heard: &Heard<'_>,
        predecessor: Option<(usize, Policy)>,
        name: Name,
    ) {
        if let Some(predecessor) = predecessor {
            self.leave_as_it_is(heard, predecessor);
        }
        if !heard.succeeded {
            let rival = self.model.has_rival(&heard.request).then_some("two owners for one name");
            let excuses = [
                (name == Name::Contested, Excuse::ContestedName),
                (
                    predecessor.is_some_and(|(_, policy)| policy.most.protects),
                    Excuse::PolicyInDoubt,
                ),
            ];
            let excuse =
                excuses.into_iter().find_map(|(applies, excuse)| applies.then_some(excuse));
            return self.judge_failure(heard, self.hindrance(heard).or(rival), excuse);
        }
        let serial =
            heard.look.as_ref().map(|look| look.holding.serial.as_str()).unwrap_or_default();
        let is_made_now = self.calls.creators.get(serial).is_some_and(|(mark, at)| {
            *mark == heard.request.mark && (*at >= heard.signed_at || name == Name::Contested)
        });
        let is_right = match name {
            Name::Adopted(of) => self.model.resources[of].serial == serial,
            Name::Free => is_made_now,
            Name::Contested => is_made_now || heard.request.wanted.is_on("Adopt"),
        };
        if !is_right {
            let why = || format!("{} is not what this request made or adopted", heard.physical_id);
            self.deviation(heard.number, Check::Identity, None, why);
        }
        self.tally.predict(match (is_made_now, predecessor) {
            (false, _) => "SUCCESS: adopted",
            (true, None) => "SUCCESS: created",
            (true, Some(_)) => "SUCCESS: replaced",
        });
        let expected = if is_made_now { as_if_new } else { as_given };
        self.check_fields(heard, Check::Contents, &expected(&self.sampler, &heard.request.wanted));
        if let Some(of) = self.hold_what_was_named(heard, !is_made_now) {
            self.check_identity(heard, of, Some(&heard.request.mark));
        }
    }

    pub(super) fn judge_change(&mut self, heard: &Heard<'_>, (of, before): (usize, Policy)) {
        let (sampler, request) = (self.sampler.clone(), &heard.request);
        let (wanted, fields) = (&request.wanted, &self.model.resources[of].fields);
        let shown = heard.look.as_ref().map(|look| look.shown.clone()).unwrap_or_default();
        if self.model.resources[of].loss.is_some() {
            if heard.succeeded && heard.physical_id != self.model.resources[of].id {
                return self.judge_refusal(
                    heard,
                    "a replacement of what is lost",
                    Some((of, before)),
                );
            }
            return self.judge_policy_of_lost(heard, (of, before));
        }
        if !heard.succeeded {
            let in_play = fields.unsettled.union(&fields.unrestored).cloned().collect();
            let is_astray =
                self.model.resources[of].is_astray && request.verb == RequestType::Create;
            let astray = is_astray.then_some("a move of what an earlier move has not handed back");
            let cause = self.hindrance(heard).or(astray).or_else(|| {
                kind_refuses(&sampler, &wanted.values, &in_play, &shown)
                    .then_some("a change that the kind does not make")
            });
            self.judge_failure(heard, cause, None);
            return self.leave_as_it_is(heard, (of, before));
        }
        let expected = fields.after_update(&sampler, wanted);
        let is_early = wanted.goes_on_at_deadline() && self.lack_of_time(heard).is_some();
        if heard.physical_id != self.model.resources[of].id {
            let why = || format!("a change in place was answered with {}", heard.physical_id);
            self.deviation(heard.number, Check::Identity, None, why);
        }
        let is_move = request.verb == RequestType::Create;
        self.check_identity(
            heard,
            of,
            Some(request.mark.as_str()).filter(|_| is_move && !is_early),
        );
        self.tally.predict(match (is_early, request.verb) {
            (true, _) => "SUCCESS: still in progress at the deadline",
            (false, RequestType::Create) => "SUCCESS: moved",
            (false, _) => "SUCCESS: changed in place",
        });
        if !is_early {
            self.check_fields(heard, Check::Contents, &expected);
        }
        let resource = &mut self.model.resources[of];
        if is_early {
            resource.fields.accept_unfinished(&sampler, wanted.clone());
            resource.owed = Some((expected, heard.signed_at));
        } else {
            resource.fields.accepted = wanted.clone();
            resource.fields.settle(shown, []);
        }
        resource.hold(wanted);
        resource.was_answered_well = true;
        resource.holders.insert(request.mark.clone());
        resource.moving_to.take_if(|mark| *mark != request.mark);
    }

    /// An update of the policy alone needs no look. It fails if other work makes it take one.
    fn judge_policy_of_lost(&mut self, heard: &Heard<'_>, (of, before): (usize, Policy)) {
        self.tally.predict("only the policy of a resource that a person deleted or unmarked");
        if !heard.succeeded {
            return self.leave_as_it_is(heard, (of, before));
        }
        let resource = &mut self.model.resources[of];
        resource.fields.accepted = heard.request.wanted.clone();
        resource.holders.insert(heard.request.mark.clone());
        resource.hold(&heard.request.wanted);
    }

    pub(super) fn judge_undo(&mut self, heard: &Heard<'_>, of: usize, mark: &str) {
        let sampler = self.sampler.clone();
        let resource = &mut self.model.resources[of];
        resource.was_answered_well = heard.succeeded;
        let mut stable = resource.stable.clone().unwrap_or_else(|| resource.fields.clone());
        stable.is_acted_on |= resource.fields.is_acted_on;
        if heard.request.verb == RequestType::Update {
            // They differ if an earlier move was rolled back without a Delete.
            stable.unrestored.extend(stable.changed(&sampler, &heard.request.wanted));
            stable.accepted = heard.request.wanted.clone();
        }
        let mut in_play = resource.fields.changed(&sampler, &stable.accepted);
        in_play.extend(resource.fields.unsettled.iter().cloned());
        let is_astray = resource.is_astray;
        let expected = stable.as_it_was(&sampler);
        let (is_lost, is_move) = (resource.loss.is_some(), heard.request.mark != mark);
        let shown = heard.look.as_ref().map(|look| look.shown.clone()).unwrap_or_default();
        let wrong = if is_lost { Vec::new() } else { self.unmet(&expected, &shown) };
        in_play.extend(stable.unrestored.iter().cloned());
        if !heard.succeeded {
            let is_data = |path: &Path| holds_up_data(&sampler, path);
            let is_stuck_on_data = wrong.iter().any(|one| {
                is_data(&one.path) && self.is_beyond_undoing(heard, one, &stable, &wrong)
            });
            let is_at_stake = in_play.iter().any(is_data);
            let cause = self.hindrance(heard).filter(|_| is_at_stake || is_move);
            let cause = cause.or(is_stuck_on_data.then_some("FAILED: data still depends on a key"));
            return self.judge_failure(heard, cause, None);
        }
        if heard.request.physical_id.as_ref() != Some(&heard.physical_id) {
            self.deviation(heard.number, Check::Identity, None, || {
                "a rollback changed the id".into()
            });
        }
        let is_early = self.lack_of_time(heard).is_some();
        stable.unrestored.append(&mut stable.unsettled);
        let mut unsettled = BTreeSet::new();
        if is_early {
            self.tally.predict("SUCCESS: still rolling back at the deadline");
            stable.unrestored.extend(in_play);
            unsettled.insert(POWER.into());
        } else if !is_lost {
            let is_marked = is_move && !is_astray && self.refusal(heard).is_none();
            self.check_identity(heard, of, is_marked.then_some(mark));
            self.check_undone(heard, &stable, &wrong);
            stable.unrestored.extend(wrong.into_iter().map(|one| one.path));
        }
        stable.settle(shown, unsettled);
        let resource = &mut self.model.resources[of];
        resource.hold(&stable.accepted);
        resource.fields = stable;
        (resource.moving_to, resource.is_astray) = (None, is_move && (is_early || is_astray));
        resource.holders.retain(|holder| holder == mark);
    }

    /// Work that went on after an early SUCCESS has ended, or a person has changed the resource.
    pub fn judge_at_rest(&mut self, of: usize, look: Look) {
        let resource = &mut self.model.resources[of];
        let (id, owed) = (resource.id.clone(), resource.owed.take());
        let mut unsettled = resource.fields.unsettled.clone();
        if !std::mem::take(&mut resource.fields.is_acted_on) {
            unsettled.insert(POWER.into());
        }
        if let Some((expected, since)) =
            owed.filter(|(_, since)| self.refusals_since(*since).next().is_none())
        {
            for wrong in self.unmet(&expected, &look.shown) {
                self.require(Check::Contents, false, || {
                    format!(
                        "the work on {id} since {since} has ended: {}",
                        wrong.describe(&look.shown)
                    )
                });
            }
            unsettled.clear();
        }
        self.model.resources[of].fields.settle(look.shown, unsettled);
    }

    fn check_undone(&mut self, heard: &Heard<'_>, stable: &Fields, wrong: &[Expected]) {
        let shown = heard.look.as_ref().map_or(&Value::Null, |look| &look.shown);
        for one in wrong {
            if !self.is_beyond_undoing(heard, one, stable, wrong) {
                let excuse = self.excuse_for_field(one);
                self.deviation(heard.number, Check::Undone, excuse, || one.describe(shown));
            } else if !is_write_only(&self.sampler, &one.path) && !self.is_power(&one.path) {
                self.drift_due.extend(heard.look.as_ref().map(|look| look.holding.id.clone()));
            }
        }
        self.tally.predict(match wrong {
            [] => "SUCCESS: rolled back",
            _ => "SUCCESS: rolled back, but for what cannot be undone",
        });
    }

    fn is_beyond_undoing(
        &self,
        heard: &Heard<'_>,
        one: &Expected,
        stable: &Fields,
        wrong: &[Expected],
    ) -> bool {
        let (sampler, path) = (&*self.sampler, &one.path);
        let was_refused = self.refusals_since(heard.signed_at).any(|call| {
            matches!(call.verb, Verb::Act(_))
                || call.verb == Verb::Remark && self.is_power(path)
                || call.fields.iter().any(|field| field.overlaps(path))
        });
        let is_led =
            leaders(sampler, path).any(|leader| wrong.iter().any(|other| other.path == leader));
        let is_unknown =
            is_write_only(sampler, path) && path.get(&stable.accepted.values).is_none();
        let cannot_be_cleared = one.was_absent() && unset(sampler, path) == Unset::Keep;
        was_refused || is_led || is_unknown || cannot_be_cleared || {
            let paths: BTreeSet<_> = wrong
                .iter()
                .map(|one| one.path.clone())
                .filter(|path| *path != POWER.into() && !is_write_only(sampler, path))
                .collect();
            let mut earlier = stable.accepted.values.clone();
            // A rollback also puts back what a person had set, and the kind judges that too.
            let is_by_hand = |path: &&Path| sampler.samples.outside.contains_key(&path.to_string());
            for path in sampler.in_place_paths().filter(is_by_hand).chain(&paths) {
                path.set(&mut earlier, path.get(&stable.held).cloned().unwrap_or_default());
            }
            heard
                .look
                .as_ref()
                .is_some_and(|look| kind_refuses(sampler, &earlier, &paths, &look.shown))
        }
    }

    fn is_power(&self, path: &Path) -> bool {
        *path == POWER.into() || is_power_property(&self.sampler, path)
    }

    /// The stack now holds the resource that the SUCCESS named.
    fn hold_what_was_named(&mut self, heard: &Heard<'_>, adopted: bool) -> Option<usize> {
        let Look { holding, shown, .. } = heard.look.as_ref()?;
        let of = self.model.with_serial(&holding.serial)?;
        let (resource, request) = (&mut self.model.resources[of], &heard.request);
        if resource.holders.insert(request.mark.clone()) {
            (resource.adopted, resource.is_new_at) = (adopted, Some(self.model.stack.failures));
        }
        resource.marks.insert(request.mark.clone());
        resource.id.clone_from(&heard.physical_id);
        resource.fields = Fields::new(request.wanted.clone(), shown.clone());
        resource.was_answered_well = true;
        resource.hold(&request.wanted);
        Some(of)
    }
}
