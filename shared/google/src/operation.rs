//! Following a `google.longrunning` operation, one look at a time.

use google_cloud_longrunning::model::Operation;
use longhaul_engine::{Handle, Observation};

use crate::error;

pub(crate) fn handle(operation: Operation) -> Option<Handle> {
    Some(operation.name).filter(|name| !name.is_empty()).map(Handle)
}

/// `None` once it has ended well, or Google has forgotten it: then the resource itself tells.
pub(crate) fn progress<L>(operation: Option<Operation>) -> Option<Observation<L>> {
    let operation = operation?;
    if !operation.done {
        let status = "operation running".to_owned();
        return Some(Observation::Working { status, look_again_in: None });
    }
    let status = operation.error()?.as_ref().into();
    Some(Observation::OperationFailed(error::of_operation(&status)))
}
