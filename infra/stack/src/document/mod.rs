//! A JSON or YAML file as a tree that remembers where each part was written.

mod parse;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::Position;

/// A value as written, or as evaluated.
#[derive(Clone, Debug)]
pub struct Node {
    /// For a value in a map, where its key is.
    pub at: Position,
    pub content: Content,
    /// It rests on something that only a deployment knows, and holds a placeholder.
    pub unknown: bool,
    /// Its placeholder has the form that the real value is sure to have, such as a name or an ARN.
    pub has_known_form: bool,
    /// It was made from a `NoEcho` value.
    pub secret: bool,
    /// A digest of what else its real value rests on, such as the branch that was not taken.
    pub(crate) basis: u64,
}

#[derive(Clone, Debug)]
pub enum Content {
    Null,
    /// Numbers and booleans too: CloudFormation hands every scalar over as a string.
    Text(String),
    List(Vec<Node>),
    Map(Box<IndexMap<String, Node>>),
}

impl Node {
    pub fn new(at: Position, content: Content) -> Self {
        Self { at, content, unknown: false, has_known_form: false, secret: false, basis: 0 }
    }

    pub(crate) fn from_text(at: Position, text: impl Into<String>) -> Self {
        Self::new(at, Content::Text(text.into()))
    }

    pub(crate) fn placeholder(at: Position, text: impl Into<String>) -> Self {
        Self { unknown: true, ..Self::from_text(at, text) }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn list(&self) -> Option<&[Node]> {
        match &self.content {
            Content::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn map(&self) -> Option<&IndexMap<String, Node>> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    /// A map's value under this key, unless it was left empty.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.map()?.get(key).filter(|value| !value.is_null())
    }

    /// A map's entries; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.map().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    /// A list's items; anything else is its own only item.
    pub fn one_or_many(&self) -> &[Node] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// This node and everything inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children());
            Some(node)
        })
    }

    /// For a document that was itself text in another: all of it is said to be where that text is.
    pub fn placed_at(self, at: Position) -> Self {
        let content = match self.content {
            Content::List(items) => {
                Content::List(items.into_iter().map(|item| item.placed_at(at)).collect())
            }
            Content::Map(entries) => Content::Map(Box::new(
                entries.into_iter().map(|(key, value)| (key, value.placed_at(at))).collect(),
            )),
            scalar @ (Content::Null | Content::Text(_)) => scalar,
        };
        Self { at, content, ..self }
    }

    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Text(text) => text.as_str().into(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(_) => self.to_json_map().into(),
        }
    }

    /// A map's entries, without the empty ones.
    pub fn to_json_map(&self) -> Map<String, Value> {
        (self.entries().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| (key.to_owned(), value.to_json()))
            .collect()
    }

    /// The same for two values only if a deployment would make them the same.
    pub fn fingerprint(&self) -> u64 {
        let items: Option<Vec<u64>> =
            self.list().map(|items| items.iter().map(Self::fingerprint).collect());
        let entries = self.entries().filter(|(_, value)| value.unknown || !value.is_null());
        let entries = entries.map(|(key, value)| digest((key, value.fingerprint())));
        digest((self.basis, self.text(), items, entries.fold(0, u64::wrapping_add)))
    }

    /// How many values, and how many bytes of text, a copy takes.
    pub(crate) fn size(&self) -> (usize, usize) {
        self.walk().fold((0, 0), |(values, bytes), node| {
            let keys: usize = node.entries().map(|(key, _)| key.len()).sum();
            (values + 1, bytes + keys + node.text().map_or(0, str::len))
        })
    }

    fn height(&self) -> usize {
        self.children().map(|child| child.height() + 1).max().unwrap_or(0)
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.list().into_iter().flatten().chain(self.entries().map(|(_, value)| value))
    }
}

pub(crate) fn digest(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}
