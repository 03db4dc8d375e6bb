//! One reader for every kind's properties, driven by the JSON schema of its spec.
//!
//! Besides `required`, `enum`, `pattern` and the length and range keywords, a spec can use
//! `#[schemars(extend(..))]` with:
//!
//! | Keyword | On | Meaning |
//! |---|---|---|
//! | `x-aliases` | a field | Other names for it. Case and underscores never need an alias. |
//! | `x-not-empty` | a field | An empty string is an error, not "unset". |
//! | `x-placeholder` | text, or a list of it | What stands in offline for a value that only a deployment knows: one form, or several to pick from. `NAME` in it becomes a word, and `NUMBER` one from 100 to 255, that follows from the value's source. |
//! | `x-rule` | a field | What its `pattern` asks for, in words that follow "must". |
//! | `x-refused` | a struct | Names that are not accepted, each with the reason. An output's starts with "is an output". |

pub mod limits;
mod path;
mod problem;
mod reader;
mod schema;
mod secret;

pub use path::Path;
pub use problem::{Problem, Problems};
pub use reader::Reading;
pub use schema::{Block, Property, Refusal, Schema, Shape, same_name};
pub use secret::{SEALED, Secret, SecretReference, holds_dynamic_reference};
