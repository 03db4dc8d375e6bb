//! Names that are derived, never drawn at random, so that a repeat arrives at the same ones.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const PLACEHOLDER_PREFIX: &str = "longhaul:never-created:";
const NAME_SUFFIX_BYTES: usize = 5;

/// Whose a resource is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    Stack { stack_id: String, logical_id: String },
    Events { key: String },
}

/// An owner as written on its resources. Every cloud allows it as a tag, label or annotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark(pub(crate) String);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperationId(pub String);

impl Owner {
    /// `deployment` keeps apart two deployments that use the same key. A stack id is unique already.
    pub fn mark(&self, deployment: &str) -> Mark {
        let digest = match self {
            Self::Stack { stack_id, logical_id } => digest(&["stack", stack_id, logical_id]),
            Self::Events { key } => digest(&["events", deployment, key]),
        };
        Mark(format!("v1-{}", hex::encode(digest)))
    }

    /// The logical id, or the key.
    pub fn name(&self) -> &str {
        match self {
            Self::Stack { logical_id, .. } => logical_id,
            Self::Events { key } => key,
        }
    }

    pub fn stack_id(&self) -> Option<&str> {
        if let Self::Stack { stack_id, .. } = self { Some(stack_id) } else { None }
    }

    pub fn stack_name(&self) -> Option<&str> {
        match self {
            Self::Stack { stack_id, .. } => Some(stack_id.split('/').nth(1).unwrap_or(stack_id)),
            Self::Events { .. } => None,
        }
    }

    /// A name for a resource that this request creates, such as `shop-warehouse-3f9c2a71d0`.
    pub(crate) fn generated_name(&self, operation: &OperationId, longest: usize) -> String {
        let suffix = hex::encode(&digest(&["name", &operation.0])[..NAME_SUFFIX_BYTES]);
        let source = format!("{} {}", self.stack_name().unwrap_or_default(), self.name())
            .to_ascii_lowercase();
        let words = source
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-");
        if !stem.starts_with(|letter: char| letter.is_ascii_lowercase()) {
            stem.insert_str(0, "longhaul-");
        }
        stem.truncate(longest.saturating_sub(suffix.len() + 1));
        format!("{}-{suffix}", stem.trim_end_matches('-'))
    }
}

impl Mark {
    pub const KEY: &str = "longhaul-owner";

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl OperationId {
    /// `cause` is a request's id, or whatever else tells this operation from the owner's others.
    pub(crate) fn new(mark: &Mark, cause: &str) -> Self {
        Self(hex::encode(&digest(&["operation", &mark.0, cause])[..10]))
    }

    /// The physical id for a request too broken to name anything.
    pub(crate) fn placeholder(&self) -> String {
        format!("{PLACEHOLDER_PREFIX}{self}")
    }

    pub(crate) fn request_id(&self, call: &str, changes: u32, failures: u32) -> String {
        let bytes =
            digest(&["request", &self.0, call, &changes.to_string(), &failures.to_string()]);
        uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
    }
}

pub(crate) fn is_placeholder(physical_id: &str) -> bool {
    physical_id.starts_with(PLACEHOLDER_PREFIX)
}

pub(crate) fn digest(parts: &[&str]) -> [u8; 16] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let whole = hasher.finalize();
    std::array::from_fn(|index| whole[index])
}

/// A number from 0 to 1 that is fixed for these parts, to spread work out in time.
pub(crate) fn scatter(parts: &[&str]) -> f64 {
    let [high, low, ..] = digest(parts);
    f64::from(u16::from_be_bytes([high, low])) / f64::from(u16::MAX)
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stack_name() {
            Some(stack) => write!(formatter, "{} in stack {stack}", self.name()),
            None => write!(formatter, "event key {:?}", self.name()),
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Display for OperationId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
