use jiff::Timestamp;
use longhaul_protocol::cloudformation::{StackHistory, StackLayout};
use serde_json::{Map, Value};

use crate::Node;

/// Whatever is behind the service token, and the clock that it runs on.
pub trait Provider {
    /// Resources of other types succeed at once and give placeholder values.
    fn serves(&self, resource_type: &str) -> bool;

    /// The properties to send. This is the provider's chance to choose placeholders that it accepts.
    fn properties(&mut self, _resource_type: &str, evaluated: &Node) -> Map<String, Value> {
        evaluated.to_json_map()
    }

    fn now(&self) -> Timestamp;

    /// Takes a request as CloudFormation sends it, except that the provider adds the `ResponseURL`.
    fn send(&mut self, request: Map<String, Value>) -> impl Future<Output = ()>;

    /// The next response to any request, or `None` once `deadline` has come without one.
    fn receive(&mut self, deadline: Timestamp) -> impl Future<Output = Option<Reply>>;

    fn report(&mut self, event: StackEvent);

    /// What CloudFormation's API says of the stack from now on. It comes before the requests that
    /// it explains.
    fn publish(&mut self, stack_id: &str, history: StackHistory, layout: StackLayout);
}

/// What was PUT to a request's URL.
#[derive(Clone, Debug)]
pub struct Reply {
    pub request_id: String,
    pub body: String,
}

/// A line of CloudFormation's event list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackEvent {
    /// Its logical id is then the stack's name.
    pub is_of_stack: bool,
    pub logical_id: String,
    pub resource_type: String,
    pub physical_id: String,
    /// Such as `CREATE_IN_PROGRESS`.
    pub status: String,
    pub reason: String,
}
