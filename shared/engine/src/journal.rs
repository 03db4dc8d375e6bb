//! What the engine reports of its work. Nothing here holds a secret.

use std::time::Duration;

use jiff::Timestamp;
use longhaul_protocol::cloudformation::Status;
use serde::Serialize;

use crate::{Code, OperationId, Use, Worker};

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub happening: Happening,
}

/// Each part is empty where it is not known.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Subject {
    pub operation: OperationId,
    pub resource_type: String,
    /// The logical id, or an event's key.
    pub name: String,
    pub physical_id: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Happening {
    /// Intake recorded a request: `Create`, `Update`, `Delete`, `Apply` or an action.
    Received {
        request: String,
    },
    /// CloudFormation has not confirmed a request yet, and will be asked again.
    Unconfirmed {
        doubt: String,
    },
    /// The request asks for these, and the deployment's parameters allow them.
    Allowed {
        uses: Vec<Use>,
    },
    /// A repeated request, an outdated event or a stale message changed nothing.
    Ignored {
        why: String,
    },
    Looked {
        worker: Worker,
        status: String,
    },
    Called {
        worker: Worker,
        call: String,
        fields: Vec<String>,
        error: Option<String>,
    },
    /// The verdict was accepted by CloudFormation, or published for an event.
    Answered {
        request: String,
        status: Status,
        code: Code,
        reason: String,
        took: Duration,
    },
    /// Sweep found the operation overdue and sent its message again.
    Revived,
    /// Work that went on after its verdict ended badly, so a resource may need a person.
    Abandoned {
        reason: String,
    },
    Drift {
        fields: Vec<String>,
    },
    /// Something failed that will be tried again, or that nobody can be told of.
    Trouble {
        error: String,
    },
}
