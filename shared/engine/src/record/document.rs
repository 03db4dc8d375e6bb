use std::ops::Deref;

use serde::{Deserialize, Serialize};

pub(crate) const DOCUMENT_KEY: &str = "$document";

/// A part of a record that can be large and seldom changes. The store keeps it in an item of its
/// own, so that a record stays under DynamoDB's size limit and a poll writes little.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Document<T> {
    #[serde(rename = "$document")]
    pub content: T,
}

impl<T> From<T> for Document<T> {
    fn from(content: T) -> Self {
        Self { content }
    }
}

impl<T> Deref for Document<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

impl<T: Default + PartialEq> Document<T> {
    pub fn is_blank(&self) -> bool {
        self.content == T::default()
    }
}
