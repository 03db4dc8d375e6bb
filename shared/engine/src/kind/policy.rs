use longhaul_protocol::properties::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

/// The properties that every kind has.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "PascalCase")]
pub struct Policy {
    /// Take over the existing resource of this name, which must match the properties and have no other owner.
    pub adopt: bool,
    /// What a delete does. `Retain` only removes the ownership mark. The default is `Delete`, or `Retain` if adopted.
    #[schemars(extend("x-not-empty" = true))]
    pub on_delete: Option<OnDelete>,
    /// Refuse to delete or replace the resource.
    #[schemars(extend("x-not-empty" = true))]
    pub deletion_protection: bool,
    /// Consent to replacing a resource that holds data with a new one.
    pub allow_replacement: bool,
    /// With `Continue`, a create, update or delete that is still making progress at the deadline answers SUCCESS. Its end is an event, and a `Custom::LonghaulWait` can wait for it. The default is `Fail`.
    #[schemars(extend("x-not-empty" = true))]
    pub on_deadline: OnDeadline,
    /// The logical id that this resource had before a rename, in the same stack. It takes that one's resource over. Remove it before you create another stack from the template.
    #[schemars(regex(pattern = "^[A-Za-z0-9]{1,255}$"), extend("x-rule" = "be a logical id"))]
    pub moved_from: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum OnDelete {
    Delete,
    Retain,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum OnDeadline {
    #[default]
    Fail,
    Continue,
}

impl Policy {
    pub(super) const NAMES: [&str; 6] =
        ["Adopt", "OnDelete", "DeletionProtection", "AllowReplacement", "OnDeadline", "MovedFrom"];

    pub(crate) fn retains(&self, adopted: bool) -> bool {
        self.on_delete.map_or(adopted, |on_delete| on_delete == OnDelete::Retain)
    }

    /// Why these properties cannot be the ones that adopt a resource.
    pub fn adoption_refusal(&self) -> Option<Problem> {
        (self.adopt && self.on_delete == Some(OnDelete::Delete)).then(|| {
            let why = "cannot be Delete while adopting, or a rollback would destroy what it adopted; set it in a later update";
            Problem::new("OnDelete", why)
        })
    }
}
