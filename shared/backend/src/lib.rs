//! The engine's ports on DynamoDB, SQS, KMS, Secrets Manager, EventBridge, CloudFormation and HTTP.

mod aws;
mod bus;
mod journal;
mod queues;
mod responder;
mod secrets;
mod settings;
mod stacks;
mod table;
mod vault;

pub use aws::Https;
pub use queues::QueueUrls;
pub use settings::Backend;
pub use table::DynamoTable;
