use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::shorten;

const LONGEST_SHOWN_SEGMENT: usize = 140;

/// A place in a resource's properties. Stored as a JSON pointer, so that a map key may hold dots.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path(String);

impl Path {
    pub fn join(&self, segment: impl fmt::Display) -> Self {
        Self(format!("{}/{}", self.0, segment.to_string().replace('~', "~0").replace('/', "~1")))
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = String> {
        let mut segments = self.0.split('/');
        segments.next();
        segments.map(|segment| segment.replace("~1", "/").replace("~0", "~"))
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.0
            .strip_prefix(&ancestor.0)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether either is, or lies below, the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_within(other) || other.is_within(self)
    }

    /// The value here. Null counts as unset.
    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        root.pointer(&self.0).filter(|value| !value.is_null())
    }

    /// Puts a value here, making the blocks on the way.
    pub fn set(&self, root: &mut Value, value: Value) {
        let mut place = root;
        for segment in self.segments() {
            if place.is_null() {
                *place = Value::Object(Default::default());
            }
            let next = match place {
                Value::Object(block) => Some(block.entry(segment).or_insert(Value::Null)),
                Value::Array(items) => {
                    segment.parse().ok().and_then(|index: usize| items.get_mut(index))
                }
                _ => None,
            };
            let Some(next) = next else { return };
            place = next;
        }
        *place = value;
    }

    /// Takes the value here out of its block, if there is one.
    pub fn remove(&self, root: &mut Value) {
        let parent = self.0.rsplit_once('/').and_then(|(parent, _)| root.pointer_mut(parent));
        if let (Some(Value::Object(block)), Some(name)) = (parent, self.segments().next_back()) {
            block.shift_remove(&name);
        }
    }
}

/// From names joined by dots, as written in code.
impl From<&str> for Path {
    fn from(dotted: &str) -> Self {
        dotted.split_terminator('.').fold(Self::default(), |path, segment| path.join(segment))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, segment) in self.segments().enumerate() {
            let dot = if index == 0 { "" } else { "." };
            write!(formatter, "{dot}{}", shorten(&segment, LONGEST_SHOWN_SEGMENT).escape_debug())?;
        }
        Ok(())
    }
}
