use std::collections::HashMap;

use longhaul_engine::{Difference, Effect, Kind, Kinds, OnDelete, Path, Plan, Power};
use longhaul_protocol::cloudformation::{DeployedResource, StackLayout};
use longhaul_stack::{Node, Policy, Resource, Template};
use serde::Serialize;

use super::side::{Side, UNKNOWN};
use crate::manner::Manner;
use crate::mask::Mask;
use crate::output;

const KEPT: &str = "(kept)";

#[derive(Serialize)]
pub struct ResourcePlan {
    pub logical_id: String,
    #[serde(rename = "type")]
    pub resource_type: &'static str,
    #[serde(rename = "action")]
    pub step: Step,
    pub fields: Vec<FieldChange>,
    pub calls: Vec<CallPlan>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Create,
    Adopt,
    Move,
    Update,
    Replace,
    Delete,
    Retain,
    Refuse,
    Keep,
}

#[derive(Serialize)]
pub struct FieldChange {
    pub path: String,
    pub old: String,
    pub new: String,
    pub effect: Manner,
    /// Why it is refused.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

#[derive(Serialize)]
pub struct CallPlan {
    pub name: &'static str,
    pub fields: Vec<String>,
    pub disruptive: bool,
    pub needs: Option<Power>,
    pub typical_seconds: u64,
}

/// Longhaul's resources in the new template's order, then those that it drops.
pub fn between(old: &Template, new: &Template, kinds: &Kinds, mask: &Mask) -> Vec<ResourcePlan> {
    let dropped = old.resources.keys().filter(|id| !new.resources.contains_key(*id));
    let ids: Vec<_> = new.creation_order().into_iter().chain(dropped.clone().cloned()).collect();
    let layout = layout(old, new);
    let (mut plans, mut replaced) = (HashMap::new(), Vec::new());
    // What one resource's plan replaces changes the properties of those that come after it.
    for id in &ids {
        let (before, after) = (old.resources.get(id), new.resources.get(id));
        let kind = before.into_iter().chain(after).find_map(|one| kinds.get(&one.resource_type));
        let Some(kind) = kind else { continue };
        let mut plan = ResourcePlan::new(id, kind);
        let properties = new.properties_after_replacing(id, &replaced);
        match (before, after) {
            (Some(before), Some(after)) => {
                if plan.is_allowed(before, after) {
                    let old = Side::of(kind, &before.properties);
                    plan.update(kind, &old, &Side::of(kind, &properties), mask);
                    plan.warn_of_surroundings(before, after, &replaced);
                }
            }
            (Some(_), None) if layout.declared.values().any(|from| from.as_ref() == Some(id)) => {
                continue;
            }
            (Some(before), None) => plan.remove(before, &Side::of(kind, &before.properties)),
            (None, _) => {
                let new = Side::of(kind, &properties);
                match kind.moved_resource(id, &new.given.properties.policy(), &layout) {
                    Ok(None) => plan.add(&new),
                    Ok(Some(moved)) => {
                        let from = &moved.physical_id;
                        plan.take_over(
                            kind,
                            from,
                            &Side::of(kind, &old.resources[from].properties),
                            &new,
                            mask,
                        );
                    }
                    Err(problem) => plan.refuse(&mask.show(&problem.to_string())),
                }
            }
        }
        replaced.extend((plan.step == Step::Replace).then(|| id.clone()));
        plans.insert(id.clone(), plan);
    }
    let mut plans: Vec<_> =
        new.resources.keys().chain(dropped).filter_map(|id| plans.remove(id)).collect();
    warn_of_renames(&mut plans);
    plans
}

/// The stack as CloudFormation would show it in mid-update, with logical ids for physical ones.
fn layout(old: &Template, new: &Template) -> StackLayout {
    let deployed = old.resources.iter().map(|(id, resource)| {
        let resource_type = resource.resource_type.clone();
        (id.clone(), DeployedResource { resource_type, physical_id: id.clone() })
    });
    StackLayout { deployed: deployed.collect(), declared: new.declared() }
}

impl ResourcePlan {
    fn new(logical_id: &str, kind: &Kind) -> Self {
        Self {
            logical_id: logical_id.to_owned(),
            resource_type: kind.profile().type_name,
            step: Step::Keep,
            fields: Vec::new(),
            calls: Vec::new(),
            warnings: Vec::new(),
        }
    }

    fn add(&mut self, new: &Side<'_>) {
        let policy = new.given.properties.policy();
        self.step = if policy.adopt { Step::Adopt } else { Step::Create };
        for problem in policy.adoption_refusal().iter().chain(&new.filled.problems_if_new) {
            self.refuse(&problem.to_string());
        }
    }

    fn take_over(&mut self, kind: &Kind, from: &str, old: &Side<'_>, new: &Side<'_>, mask: &Mask) {
        self.step = Step::Move;
        self.update(kind, old, new, mask);
        self.warn(&format!("It takes over the resource of {from}, which is not deleted."));
        match self.step {
            Step::Replace => self.refuse("A move cannot also replace the resource; move it first."),
            Step::Refuse => {}
            _ => self.step = Step::Move,
        }
    }

    fn remove(&mut self, resource: &Resource, old: &Side<'_>) {
        let policy = old.given.properties.policy();
        let releases = policy.on_delete.map_or(policy.adopt, |choice| choice == OnDelete::Retain);
        self.step = Step::Retain;
        if resource.deletion_policy != Policy::Delete {
            self.warn("DeletionPolicy keeps it, with its ownership mark still on.");
        } else if !releases && policy.deletion_protection {
            self.warn(
                "DeletionProtection refuses the delete, and CloudFormation then abandons it.",
            );
        } else if !releases {
            self.step = Step::Delete;
        }
    }

    fn refuse(&mut self, why: &str) {
        self.step = Step::Refuse;
        self.warn(why);
    }

    fn warn(&mut self, warning: &str) {
        if !self.warnings.iter().any(|given| given == warning) {
            self.warnings.push(warning.to_owned());
        }
    }

    /// Whether CloudFormation would send the update at all.
    fn is_allowed(&mut self, old: &Resource, new: &Resource) -> bool {
        let [old_token, new_token] = [old, new].map(|one| one.properties.get("ServiceToken"));
        let changes_token = old_token.map(Node::fingerprint) != new_token.map(Node::fingerprint);
        let is_known = [old_token, new_token].iter().all(|one| one.is_some_and(|one| !one.unknown));
        if old.resource_type != new.resource_type {
            self.refuse("CloudFormation does not allow a resource's Type to change.");
        } else if changes_token && is_known {
            self.refuse("CloudFormation does not allow a resource's ServiceToken to change.");
        } else if changes_token {
            self.warn(
                "CloudFormation refuses this unless the new ServiceToken has the old one's value.",
            );
        }
        self.step != Step::Refuse
    }

    fn update(&mut self, kind: &Kind, old: &Side<'_>, new: &Side<'_>, mask: &Mask) {
        let unsure = old.unsure_places(new);
        let unseen: Vec<_> =
            unsure.iter().filter(|path| old.value(path) == new.value(path)).collect();
        let Plan { local, calls, replacing, mut refusals, kept, unknowable } =
            kind.plan(&old.given_without(kind, &unseen), &new.given);
        if self.step == Step::Move {
            refusals.retain(|problem| problem.path != "MovedFrom".into());
        }
        if !unknowable.is_empty() {
            let paths: Vec<_> =
                unknowable.iter().map(|path| mask.show(&path.to_string())).collect();
            self.warn(&format!(
                "If the resource has the new {} already, that is no change.",
                paths.join(", ")
            ));
        }
        let modified = calls.iter().flat_map(|planned| &planned.differences);
        let differences: Vec<&Difference> =
            replacing.iter().chain(modified).chain(&local).collect();
        let mut paths: Vec<&Path> = differences.iter().map(|difference| &difference.path).collect();
        for path in refusals.iter().map(|problem| &problem.path).chain(&unsure) {
            if !paths.iter().any(|listed| listed.overlaps(path)) {
                paths.push(path);
            }
        }
        for &path in &paths {
            let (before, after) = match differences.iter().find(|one| one.path == *path) {
                Some(difference) => (difference.actual.as_ref(), difference.wanted.as_ref()),
                None => (old.value(path), new.value(path)),
            };
            let refusal = refusals.iter().find(|one| one.path.overlaps(path));
            let manner = kind.field(path).map_or(Manner::NoCall, |(_, effect)| effect.into());
            self.fields.push(FieldChange {
                path: mask.show(&path.to_string()),
                old: old.show(path, before, mask),
                new: new.show(path, after, mask),
                effect: if refusal.is_some() { Manner::Refused } else { manner },
                reason: refusal.map(|problem| mask.show(&problem.message)).unwrap_or_default(),
            });
        }
        if self.fields.iter().any(|field| field.old == UNKNOWN || field.new == UNKNOWN) {
            self.warn("A value that is known only at deployment is taken to have changed; the calls may differ.");
        }
        for path in kind.leaves(&old.given.properties.values) {
            if new.value(&path).is_none() && !paths.iter().any(|listed| listed.overlaps(&path)) {
                self.list_removal(kind, &path, kept.contains(&path), old, mask);
            }
        }
        self.step = match self.fields.iter().map(|field| field.effect).max() {
            None => Step::Keep,
            Some(Manner::Refused) => Step::Refuse,
            Some(Manner::Replace) => Step::Replace,
            Some(Manner::NoCall | Manner::InPlace | Manner::Disruptive) => Step::Update,
        };
        let unmakeable = new.filled.problems_if_new.first().filter(|_| self.step == Step::Replace);
        if let Some(problem) = unmakeable {
            self.refuse(&format!("The replacement cannot be made. {problem}"));
        }
        let calls = calls.iter().filter(|_| self.step == Step::Update).map(|planned| CallPlan {
            name: planned.call.name,
            fields: planned
                .differences
                .iter()
                .map(|one| mask.show(&one.path.to_string()))
                .collect(),
            disruptive: planned.call.disruptive,
            needs: planned.call.needs,
            typical_seconds: planned.call.typical.as_secs(),
        });
        self.calls = calls.collect();
    }

    /// A removal that the engine makes no call for, which the author may not expect.
    fn list_removal(&mut self, kind: &Kind, path: &Path, stays: bool, old: &Side<'_>, mask: &Mask) {
        if !stays && !matches!(kind.field(path), Some((_, Effect::Local))) {
            return;
        }
        let is_kept = stays && !old.given.properties.secrets.contains(path);
        self.fields.push(FieldChange {
            path: mask.show(&path.to_string()),
            old: old.show(path, old.value(path), mask),
            new: if is_kept { KEPT.into() } else { output::value(None) },
            effect: Manner::NoCall,
            reason: String::new(),
        });
    }

    /// What bears on an update from outside the resource's properties.
    fn warn_of_surroundings(&mut self, old: &Resource, new: &Resource, replaced: &[String]) {
        if self.step == Step::Replace && new.update_replace_policy == Policy::Retain {
            self.warn("UpdateReplacePolicy keeps the old one, with its ownership mark still on.");
        }
        let says = |name, value| new.properties.get(name).and_then(Node::text) == Some(value);
        if self.step == Step::Replace
            && (says("DeletionProtection", "true") || says("OnDelete", "Retain"))
        {
            self.warn("The safer policy covers the old one too, so it is not deleted.");
        }
        if old.undecided != new.undecided {
            self.warn("Its Condition changes and is taken to hold; if not, it is created or deleted. Give --parameter to see.");
        }
        for id in replaced.iter().filter(|id| new.dependencies.contains(*id)) {
            self.warn(&format!("{id} is replaced, so any value taken from it changes too."));
        }
    }
}

fn warn_of_renames(plans: &mut [ResourcePlan]) {
    let mut created: Vec<(&str, String)> = (plans.iter().filter(|plan| plan.step == Step::Create))
        .map(|plan| (plan.resource_type, plan.logical_id.clone()))
        .collect();
    for plan in plans.iter_mut().filter(|plan| matches!(plan.step, Step::Delete | Step::Retain)) {
        if let Some(index) =
            created.iter().position(|(type_name, _)| *type_name == plan.resource_type)
        {
            let (_, new_id) = created.remove(index);
            plan.warnings.push(format!(
                "If {new_id} is this resource renamed, set MovedFrom: {} on it. Otherwise a rename is a \
                 create and a delete: no data moves, and a fixed name would collide.", plan.logical_id
            ));
        }
    }
}
