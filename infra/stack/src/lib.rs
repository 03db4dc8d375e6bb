//! Reading CloudFormation templates, and driving a stack as CloudFormation does.
//!
//! [`Node::parse`] reads a file, [`Template::read`] evaluates it, and a [`Stack`] deploys it
//! through a [`Provider`]. What only a real deployment knows becomes a placeholder that is marked
//! [`Node::unknown`].

mod document;
mod environment;
mod evaluate;
mod flaw;
pub mod limits;
mod order;
pub mod placeholder;
mod stack;
mod template;
mod transform;

pub use document::{Content, Node};
pub use environment::Environment;
pub use evaluate::AttributeUse;
pub use flaw::{Flaw, Position};
pub use stack::{Deployed, Ending, Options, Provider, Reply, Stack, StackEvent};
pub use template::{Inputs, Policy, Resource, Template};
