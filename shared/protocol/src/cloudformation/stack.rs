//! What CloudFormation says of a stack when it is asked.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// A stack's status, as far as it decides which requests the stack sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackStatus {
    Creating,
    Updating,
    /// Deleting what an update has removed or replaced.
    CleaningUp,
    Deleting,
    RollingBackCreate,
    RollingBackUpdate,
    /// Deleting what an update that was rolled back had created.
    CleaningUpRollback,
    /// At rest half way, until a person goes on or rolls back.
    Failed,
    /// At rest in the state that a later rollback would return to.
    Stable,
}

/// A stack's latest statuses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackHistory {
    /// Each with when it began, oldest first, ending with the current one. While the stack rolls
    /// back they reach back to its last stable status, or else to its creation.
    pub statuses: Vec<(Timestamp, StackStatus)>,
    /// For a nested stack, the stack at the top.
    pub root_id: Option<String>,
    /// The latest create or update stops where it fails.
    pub rollback_disabled: bool,
    pub tags: BTreeMap<String, String>,
}

/// What a stack holds, and what the template that it is deploying asks for. Both by logical id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackLayout {
    pub deployed: BTreeMap<String, DeployedResource>,
    /// Each one's `MovedFrom`. A resource whose condition is false is left out.
    pub declared: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeployedResource {
    pub resource_type: String,
    pub physical_id: String,
}

impl StackStatus {
    /// From CloudFormation's word, such as `UPDATE_IN_PROGRESS`.
    pub fn of(word: &str) -> Self {
        match word {
            "CREATE_IN_PROGRESS" => Self::Creating,
            "UPDATE_IN_PROGRESS" | "IMPORT_IN_PROGRESS" => Self::Updating,
            "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS" => Self::CleaningUp,
            "DELETE_IN_PROGRESS" => Self::Deleting,
            "ROLLBACK_IN_PROGRESS" => Self::RollingBackCreate,
            "UPDATE_ROLLBACK_IN_PROGRESS" | "IMPORT_ROLLBACK_IN_PROGRESS" => {
                Self::RollingBackUpdate
            }
            "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS" => Self::CleaningUpRollback,
            _ if word.ends_with("_FAILED") => Self::Failed,
            _ => Self::Stable,
        }
    }

    pub fn is_rollback(self) -> bool {
        matches!(self, Self::RollingBackCreate | Self::RollingBackUpdate | Self::CleaningUpRollback)
    }
}
