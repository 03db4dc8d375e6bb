//! The reference model: what each request of a stack must lead to, by the design's rules.

pub(crate) mod fields;
mod likeness;
mod policy;
mod predict;
mod wanted;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use fields::{Expected, Fields};
use jiff::Timestamp;
use longhaul_embedded::World;
use longhaul_engine::Owner;
use longhaul_protocol::cloudformation::{RequestType, StackHistory, StackLayout, StackStatus};
pub(crate) use policy::{Policy, Safeguards};
pub(crate) use wanted::Wanted;

pub(crate) const UNCONSENTED_RENAME: &str = "a renamed logical id without consent";

#[derive(Default)]
pub(crate) struct Model {
    /// Every resource that a SUCCESS has named, oldest first.
    pub resources: Vec<Resource>,
    /// The marks of owners whose last Delete never came or was refused, so that something which no
    /// SUCCESS told them of may stay.
    pub undeleted: BTreeSet<String>,
    /// The marks of owners that have asked to adopt or to move something.
    pub takers: BTreeSet<String>,
    /// The mark and id of each resource that an operator has released.
    pub released: BTreeSet<(String, String)>,
    pub stack: StackView,
    /// Each Create's mark and the id that it named, since the stack was last stable.
    names_asked: Vec<(String, String)>,
}

/// What CloudFormation shows of the stack that is being deployed.
pub(crate) struct StackView {
    pub id: String,
    pub status: StackStatus,
    /// How often it has come to rest in a failed status.
    pub failures: usize,
    pub layout: StackLayout,
}

pub(crate) struct Resource {
    pub id: String,
    /// Differs between two resources that had the same id.
    pub serial: String,
    pub standing: Standing,
    /// The marks of the logical ids that hold its id. There are two during a move.
    pub holders: BTreeSet<String>,
    /// The mark of the logical id that it is being moved to.
    pub moving_to: Option<String>,
    /// Every owner's that it has had. After a move was undone it may still bear the other.
    pub marks: BTreeSet<String>,
    /// A move was rolled back without the resource being handed back.
    pub is_astray: bool,
    pub adopted: bool,
    pub policy: Policy,
    /// Whether its owner has consented to its deletion.
    pub may_be_deleted: bool,
    /// The stack's failures when it was asked for, until the stack is stable again.
    pub is_new_at: Option<usize>,
    pub fields: Fields,
    /// What a rollback returns it to.
    pub stable: Option<Fields>,
    /// What it must hold once the work that an early SUCCESS left has ended, and since when.
    pub owed: Option<(Vec<Expected>, Timestamp)>,
    pub loss: Option<(Loss, Timestamp)>,
    /// The last verdict on it was a SUCCESS, after which a stack goes on to delete other things.
    pub was_answered_well: bool,
}

/// What must be true of a resource when all is over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// It is tracked.
    Held,
    /// Its stack has let go of it without a Delete, or with one that protection refused. It is tracked.
    Left,
    /// It has no mark, and is not tracked.
    Released,
    /// An operator has released it, and the cloud would not take its mark off. It is not tracked.
    ReleasedWithMark,
    /// Nobody wants it. It is deleted, or released if its policy says so.
    Unwanted,
}

/// What a person did to a resource behind Longhaul's back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    Deleted,
    Unmarked,
}

pub(crate) struct Request {
    pub verb: RequestType,
    pub logical_id: String,
    pub mark: String,
    pub physical_id: Option<String>,
    pub wanted: Arc<Wanted>,
}

/// What a request means. A number is a place in [`Model::resources`].
#[derive(Clone, Debug)]
pub(crate) enum Prediction {
    /// FAILED, and nothing changes but the policy of the resource that it names.
    Refusal { why: &'static str, of: Option<(usize, Policy)> },
    /// SUCCESS with a resource that is new to this owner. A predecessor stays as it is.
    Creation { predecessor: Option<(usize, Policy)>, name: Name },
    /// SUCCESS with the same resource, as asked, under this owner's mark.
    Change { of: (usize, Policy) },
    /// SUCCESS with the resource as it was when the stack was last stable, under this mark.
    Undo { of: usize, mark: String },
    /// SUCCESS with the resource deleted or released, unless protection refuses.
    Removal { of: usize, must_refuse: bool, may_refuse: bool },
    /// One of two Deletes, since its stack is deleted half way through a move. Either does the work.
    SharedRemoval { of: usize, may_refuse: bool },
    /// SUCCESS, and the resource stays with the other logical id that holds it.
    Handover { of: usize },
    /// SUCCESS, and whatever a Create that did not succeed has made is gone.
    Withdrawal { may_refuse: bool },
    /// An operator has released the resource, so only an Update that asks for a change fails.
    Untouched { succeeds: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Name {
    Free,
    Adopted(usize),
    /// What has it is on its way out, so timing decides.
    Contested,
}

impl Default for StackView {
    fn default() -> Self {
        let layout = StackLayout::default();
        Self { id: String::new(), status: StackStatus::Stable, failures: 0, layout }
    }
}

impl StackView {
    pub fn mark_of(&self, logical_id: &str) -> String {
        let owner = Owner::Stack { stack_id: self.id.clone(), logical_id: logical_id.to_owned() };
        owner.mark(World::DEPLOYMENT).to_string()
    }
}

impl Resource {
    /// Unless its owner is listening, nobody wants what a request has made.
    pub fn new(id: String, serial: String, wanted: Arc<Wanted>) -> Self {
        let safeguards = wanted.safeguards(false);
        Self {
            id,
            serial,
            standing: Standing::Unwanted,
            holders: BTreeSet::new(),
            moving_to: None,
            marks: BTreeSet::new(),
            is_astray: false,
            adopted: false,
            policy: Policy::exactly(safeguards),
            may_be_deleted: !safeguards.retains,
            is_new_at: None,
            fields: Fields::new(wanted, Default::default()),
            stable: None,
            owed: None,
            loss: None,
            was_answered_well: false,
        }
    }

    /// These are its properties now, whatever was asked before.
    pub fn hold(&mut self, wanted: &Wanted) {
        self.policy = Policy::exactly(wanted.safeguards(self.adopted));
        (self.standing, self.may_be_deleted) = (Standing::Held, false);
    }
}

impl Model {
    pub fn stack_shows(&mut self, id: &str, history: &StackHistory, layout: &StackLayout) {
        let statuses = || history.statuses.iter().map(|(_, status)| *status);
        self.stack = StackView {
            id: id.to_owned(),
            status: statuses().next_back().unwrap_or(StackStatus::Stable),
            failures: statuses().filter(|status| *status == StackStatus::Failed).count(),
            layout: layout.clone(),
        };
        if self.stack.status == StackStatus::Stable {
            self.names_asked.clear();
            let deployed: Vec<_> = (layout.deployed.iter())
                .map(|(logical_id, one)| (self.stack.mark_of(logical_id), &one.physical_id))
                .collect();
            for resource in &mut self.resources {
                (resource.stable, resource.is_new_at) = (None, None);
                let id = &resource.id;
                resource.holders.retain(|mark| deployed.contains(&(mark.clone(), id)));
            }
        }
    }

    /// CloudFormation's own policy has kept a Delete from being sent.
    pub fn delete_was_skipped(&mut self, logical_id: &str, physical_id: &str) {
        let mark = self.stack.mark_of(logical_id);
        let moved = self.resources.iter_mut().filter(|one| one.moving_to.as_ref() == Some(&mark));
        moved.for_each(|one| one.is_astray = true);
        if let Some(resource) = self.held_by(&mark, physical_id).map(|of| &mut self.resources[of]) {
            resource.holders.remove(&mark);
            if resource.holders.is_empty() {
                resource.standing = Standing::Left;
            }
        }
        self.undeleted.insert(mark);
    }

    /// No failed Delete of an event's is tried again, so whatever the key has may stay.
    pub fn give_up_on_key(&mut self, key: &str) {
        self.undeleted
            .insert(Owner::Events { key: key.into() }.mark(World::DEPLOYMENT).to_string());
    }

    pub fn held_by(&self, mark: &str, id: &str) -> Option<usize> {
        self.resources.iter().rposition(|one| one.id == id && one.holders.contains(mark))
    }

    pub fn with_serial(&self, serial: &str) -> Option<usize> {
        self.resources.iter().position(|one| one.serial == serial)
    }
}
