use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::Outputs;
use longhaul_protocol::eventbridge::Action;
use longhaul_protocol::properties::{Path, Problem};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{CloudError, Difference, Group, Inventory, Observation, Power};
use crate::{Mark, Use};

/// One kind of cloud resource. It says only what is particular to that kind: ownership, ordering,
/// waiting, retries, deadlines, rollback and drift are the engine's.
///
/// Each changing method makes one changing call, never waits, and may be repeated.
pub trait Resource: Send + Sync + 'static {
    /// The properties, as the reader leaves them. Must not deny unknown fields: the properties
    /// common to all kinds are in the same object.
    type Spec: DeserializeOwned + JsonSchema + Send + Sync;
    /// What the cloud says about one resource.
    type Live: Send + Sync + 'static;
    /// Names the calls that change fields in place.
    type Call: Copy + Send + Sync + 'static;

    const PROFILE: Profile;
    /// The power state in which the mark can be changed.
    const MARK_NEEDS: Option<Power> = None;
    /// Reveal secrets in every call of an update or action where they can be had, not only in the
    /// call that sets them.
    const REVEAL_ALWAYS: bool = false;
    /// The name of a call that, made with no differences, can mend a broken resource.
    const REPAIR: Option<&'static str> = None;

    /// How each field changes. Calls are made in this order.
    fn groups() -> Vec<Group<Self::Call>>;

    /// Fills in properties that follow from others, so that two ways to say one thing compare equal.
    fn complete(_properties: &mut Value) {}

    /// The rules that the schema cannot express.
    fn validate(spec: &Self::Spec) -> Vec<Problem>;

    /// The rules that bind only a new resource, which an adopted one may break.
    fn create_problems(_spec: &Self::Spec) -> Vec<Problem> {
        Vec::new()
    }

    /// The snapshots, keys and roles that it names, which the deployment must allow.
    fn uses(_spec: &Self::Spec) -> Vec<Use> {
        Vec::new()
    }

    /// The id of a resource with this spec. `generated_name` is for a spec that gives no name.
    fn physical_id(&self, spec: &Self::Spec, generated_name: &str) -> Result<String, Problem>;

    /// The physical id that `text` stands for, if it is one. Only ids that pass reach a cloud call.
    fn parse_id(&self, text: &str) -> Option<String>;

    /// The live resource as properties. It must hold every readable field, and be accepted as a spec.
    fn actual(live: &Self::Live) -> Value;

    /// Fields that the cloud is at present moving by itself, which therefore are not drift.
    fn floating(_actual: &Value) -> Vec<&'static str> {
        Vec::new()
    }

    /// Fields that take a read of their own, which failed in this look, so that `actual` lacks them.
    /// The error stops only an operation that needs the field, and the field is not drift.
    fn unread(_live: &Self::Live) -> Vec<(&'static str, CloudError)> {
        Vec::new()
    }

    /// Every attribute in the profile, empty where the cloud has no value.
    fn outputs(live: &Self::Live) -> Outputs;

    /// Changes that this kind will not make, or not without a consent that is missing.
    /// Asked before every call of an update, and by `plan`.
    fn refusals(_review: &Review<'_, Self>) -> Vec<Problem> {
        Vec::new()
    }

    /// Why a successor cannot exist beside its predecessor, apart from having the same id.
    fn collision(_predecessor: &Self::Live, _successor: &Self::Spec) -> Option<Problem> {
        None
    }

    /// The power state that the spec itself asks for, which then is not put back after an update.
    fn wanted_power(_spec: &Self::Spec) -> Option<Power> {
        None
    }

    /// Whether this could be the result of a create call that had no way to carry the mark.
    /// If the engine made such a call, it stamps the mark before anything else.
    fn made_unmarked(_spec: &Self::Spec, _live: &Self::Live) -> bool {
        false
    }

    /// Fields that the create call for this spec cannot set, so that a modify must. Any other text
    /// that the cloud then shows differently is taken to be respelt.
    fn unset_by_create(_spec: &Self::Spec) -> &'static [&'static str] {
        &[]
    }

    /// For `import`: adjusts Terraform's attributes before they are read as properties.
    fn from_terraform(_attributes: &mut Map<String, Value>) {}

    /// For `import`: drops the properties that a template should not pin.
    fn tidy_import(_properties: &mut Value) {}

    /// For `import`: all that the cloud said, so that what the properties lack can be named.
    fn inventory(_live: &Self::Live) -> Inventory {
        Inventory::default()
    }

    /// What must happen before the delete call.
    fn before_delete(_spec: &Self::Spec, _live: &Self::Live, _ever_ready: bool) -> BeforeDelete {
        BeforeDelete::Nothing
    }

    /// The name of a call, with no fields, that is made once after this action has taken effect.
    fn after_action(_action: Action, _live: &Self::Live) -> Option<&'static str> {
        None
    }

    /// The least time to leave before the first look at this handle, if the cloud asked for one.
    fn first_look(_handle: &Handle) -> Option<Duration> {
        None
    }

    /// Reads the cloud's operation, if there is a handle, and once that has ended well, the resource.
    fn observe(
        &self,
        id: &str,
        handle: Option<&Handle>,
    ) -> impl Future<Output = Result<Observation<Self::Live>, CloudError>> + Send;

    /// Creates the resource with the mark on it. The engine modifies whatever differs afterwards.
    fn create(
        &self,
        target: &Target<'_>,
        spec: &Self::Spec,
    ) -> impl Future<Output = Applied> + Send;

    /// Brings `differences`, which all belong to `call`, to their wanted values. It may settle only
    /// some of them if the rest need another request.
    fn modify(
        &self,
        target: &Target<'_>,
        call: Self::Call,
        delta: &Delta<'_, Self>,
    ) -> impl Future<Output = Applied> + Send;

    /// Stamps the target's mark, or removes it, and changes nothing else.
    fn set_mark(
        &self,
        target: &Target<'_>,
        live: &Self::Live,
        present: bool,
    ) -> impl Future<Output = Applied> + Send;

    /// Stamps the mark. A kind first checks here any properties that take more reads than `observe` makes.
    fn adopt(
        &self,
        target: &Target<'_>,
        _spec: &Self::Spec,
        live: &Self::Live,
    ) -> impl Future<Output = Applied> + Send {
        self.set_mark(target, live, true)
    }

    /// Starts one of the profile's actions.
    fn act(
        &self,
        _target: &Target<'_>,
        _spec: &Self::Spec,
        _live: &Self::Live,
        action: Action,
    ) -> impl Future<Output = Applied> + Send {
        async move {
            Err(CloudError::rejected(format!(
                "{} has no {action:?} action",
                Self::PROFILE.type_name
            )))
        }
    }

    /// `ever_ready` is false for a resource that never got far enough to hold data.
    fn delete(
        &self,
        target: &Target<'_>,
        spec: &Self::Spec,
        live: &Self::Live,
        ever_ready: bool,
    ) -> impl Future<Output = Applied> + Send;
}

/// The fixed facts about a kind.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    pub type_name: &'static str,
    pub terraform_type: &'static str,
    pub name_property: &'static str,
    /// Generated names are this long at most, of lowercase letters, digits and single hyphens.
    pub longest_generated_name: usize,
    /// Replacing it needs `AllowReplacement`.
    pub holds_data: bool,
    pub actions: &'static [Action],
    /// Each attribute's name and description.
    pub outputs: &'static [(&'static str, &'static str)],
    pub typical_create: Duration,
    pub typical_delete: Duration,
    /// Something that every user of the kind must know, shown in rehearsals and the reference.
    pub notice: Option<&'static str>,
}

/// The resource that a changing call is for.
pub struct Target<'a> {
    pub id: &'a str,
    pub mark: &'a Mark,
    /// A UUID that is the same when a call of unknown outcome is repeated, and new otherwise.
    pub request_id: &'a str,
    pub now: Timestamp,
}

/// What a modify call is to achieve.
pub struct Delta<'a, R: Resource + ?Sized> {
    /// The wanted properties, with the defaults of removed ones and the values that a rollback
    /// puts back. Secrets among the call's fields are revealed.
    pub spec: &'a R::Spec,
    pub live: &'a R::Live,
    pub differences: &'a [Difference],
}

/// An update, for a kind to object to.
pub struct Review<'a, R: Resource + ?Sized> {
    /// The live resource's properties, or offline the old template's.
    pub current: &'a Value,
    pub wanted: &'a R::Spec,
    pub differences: &'a [Difference],
    /// `None` offline.
    pub live: Option<&'a R::Live>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BeforeDelete {
    Nothing,
    Resume,
    /// Set this field to this value first, by its usual call.
    Set(&'static str, Value),
    Refuse(String),
}

/// The cloud's own name for a change in progress.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handle(pub String);

/// The cloud took the call, and perhaps gave a handle to follow.
pub type Applied = Result<Option<Handle>, CloudError>;

impl<R: Resource + ?Sized> Delta<'_, R> {
    /// Whether this field, or anything inside it, differs.
    pub fn touches(&self, field: &str) -> bool {
        touches(self.differences, field)
    }

    /// The keys of a user map that differ, with their wanted values. `None` removes the key.
    pub fn entries(&self, map: &str) -> impl Iterator<Item = (String, Option<&str>)> {
        let map = Path::from(map);
        self.differences
            .iter()
            .filter(move |difference| difference.path.is_within(&map))
            .filter_map(|difference| {
                Some((
                    difference.path.segments().next_back()?,
                    difference.wanted.as_ref().and_then(Value::as_str),
                ))
            })
    }
}

impl<R: Resource + ?Sized> Review<'_, R> {
    /// Whether this field, or anything inside it, differs.
    pub fn touches(&self, field: &str) -> bool {
        touches(self.differences, field)
    }
}

fn touches(differences: &[Difference], field: &str) -> bool {
    let field = Path::from(field);
    differences.iter().any(|difference| difference.path.is_within(&field))
}
