use jiff::Timestamp;
use longhaul_protocol::Outputs;
use longhaul_protocol::cloudformation::{StackResponse, Status};
use serde::{Deserialize, Serialize};

use crate::{OperationId, Owner};

/// What a verdict means, for programs. Its reason is for people, and may be reworded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// The cloud is as the request asked.
    Done,
    /// SUCCESS at the deadline, while the work goes on.
    Continuing,
    /// SUCCESS for a rollback that could not undo everything.
    Drifted,
    /// SUCCESS for a release that could not take the ownership mark off the resource.
    MarkLeft,
    /// The properties are wrong.
    Invalid,
    /// The change is impossible, or needs a consent that is missing.
    Refused,
    Protected,
    /// The deployment's parameters do not allow it.
    NotAllowed,
    /// The name or the resource is someone else's, or busy with other work.
    Conflict,
    /// The resource is gone, or no longer bears the mark.
    Lost,
    CloudError,
    TimedOut,
    Superseded,
    /// An operator stopped it.
    Cancelled,
    /// CloudFormation did not confirm that the stack sent it.
    Unconfirmed,
    /// Longhaul could not record the request.
    Unrecorded,
    /// It is not finished, and the stack would next delete something that the data depends on.
    DataAtRisk,
    /// A failure that was stored before verdicts had codes.
    Unclassified,
}

/// A request's verdict, kept to answer a repeat and to show a resource's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub operation: OperationId,
    /// `Create`, `Update`, `Delete`, `Apply` or an action.
    pub request: String,
    /// CloudFormation's request id, or the event's id.
    pub request_id: String,
    pub resource_type: String,
    pub physical_id: String,
    pub status: Status,
    pub code: Code,
    /// It is not the verdict, but how the work ended that went on after it.
    #[serde(default)]
    pub is_ending: bool,
    pub reason: String,
    pub outputs: Outputs,
    pub calls: Vec<String>,
    /// The fields that those calls changed.
    #[serde(default)]
    pub fields: Vec<String>,
    /// `stack`, an event's source, or the operator. Empty for Longhaul's own work.
    #[serde(default)]
    pub asked_by: String,
    pub received_at: Timestamp,
    pub answered_at: Timestamp,
}

impl Code {
    pub fn status(self) -> Status {
        match self {
            Self::Done | Self::Continuing | Self::Drifted | Self::MarkLeft => Status::Success,
            _ => Status::Failed,
        }
    }
}

impl Receipt {
    pub(crate) const LONGEST_REASON: usize = 3000;

    pub(crate) fn response_body(&self, owner: &Owner) -> Option<String> {
        let Owner::Stack { stack_id, logical_id } = owner else { return None };
        let response = StackResponse {
            status: self.status,
            reason: self.reason.clone(),
            physical_resource_id: self.physical_id.clone(),
            stack_id: stack_id.clone(),
            request_id: self.request_id.clone(),
            logical_resource_id: logical_id.clone(),
            data: self.outputs.clone(),
        };
        Some(response.into_body())
    }
}
