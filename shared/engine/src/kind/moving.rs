//! The rules for a logical id that is new to its stack, which the engine and `plan` both apply.

use longhaul_protocol::cloudformation::{DeployedResource, StackLayout};
use longhaul_protocol::properties::Problem;

use super::{Kind, Policy};

const MOVED_FROM: &str = "MovedFrom";

impl Kind {
    /// The resource that a new logical id takes over, or `None` if it may have one of its own.
    pub fn moved_resource<'a>(
        &self,
        logical_id: &str,
        policy: &Policy,
        layout: &'a StackLayout,
    ) -> Result<Option<&'a DeployedResource>, Problem> {
        let is_same_type = |resource: &DeployedResource| {
            resource.resource_type.eq_ignore_ascii_case(self.profile().type_name)
        };
        let heir_of = |old: &str| {
            let mut others = layout.declared.iter().filter(|(id, _)| *id != logical_id);
            others.find(|(_, from)| from.as_deref() == Some(old)).map(|(id, _)| id)
        };
        let Some(from) = &policy.moved_from else {
            let mut dropped = layout.deployed.iter().filter(|(id, resource)| {
                is_same_type(resource)
                    && !layout.declared.contains_key(*id)
                    && heir_of(id).is_none()
            });
            let is_guarded = self.profile().holds_data && !policy.allow_replacement;
            return dropped.next().filter(|_| is_guarded).map_or(Ok(None), |(old, _)| {
                let why = format!(
                    "this update drops {old} and adds {logical_id}, which would swap a resource that \
                     holds data for an empty one. If it is a rename, set MovedFrom: {old} on \
                     {logical_id}; if not, set AllowReplacement"
                );
                Err(Problem::new("", why))
            });
        };
        let why = match (layout.deployed.get(from), heir_of(from)) {
            _ if layout.declared.contains_key(from) => {
                format!("{from} is still in the template; remove it in the same update")
            }
            (None, _) => {
                format!("the stack has no resource {from}; remove MovedFrom to create one")
            }
            (Some(old), _) if !is_same_type(old) => {
                format!("{from} is a {}, not a {}", old.resource_type, self.profile().type_name)
            }
            (_, Some(other)) => format!("{other} is moved from {from} too"),
            (Some(old), None) => return Ok(Some(old)),
        };
        Err(Problem::new(MOVED_FROM, why))
    }
}

impl Policy {
    /// Why an update cannot give this `MovedFrom` to a logical id that has a resource already.
    pub(crate) fn late_move(&self, old: &Self) -> Option<Problem> {
        (self.moved_from.is_some() && self.moved_from != old.moved_from).then(|| {
            Problem::new(MOVED_FROM, "counts only on a logical id that is new to the stack")
        })
    }

    pub(crate) fn move_by_event(&self) -> Option<Problem> {
        let why = "moves a resource between a stack's logical ids, and means nothing in an event";
        self.moved_from.as_ref().map(|_| Problem::new(MOVED_FROM, why))
    }
}

/// Why a move cannot also change these fields.
pub fn replacing_move(replacing: &[super::Difference]) -> Vec<Problem> {
    let why = "changing it replaces the resource, which a move cannot do; move it first";
    replacing.iter().map(|difference| Problem::new(difference.path.clone(), why)).collect()
}
