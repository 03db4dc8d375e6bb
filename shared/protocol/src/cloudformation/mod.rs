//! The custom resource protocol.

mod request;
mod response;
mod response_url;
mod stack;

pub use request::{MAX_SERVICE_TIMEOUT, RequestType, StackRequest, UnanswerableRequest};
pub use response::{MAX_PHYSICAL_ID_BYTES, MAX_RESPONSE_BYTES, StackResponse, Status};
pub use response_url::ResponseHosts;
pub use stack::{DeployedResource, StackHistory, StackLayout, StackStatus};
