//! What a resource is meant to be like, what calls have done to it since, and how to undo them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use longhaul_protocol::properties::Path;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Document;
use crate::{Difference, Inherited, Kind, OperationId, Overwritten, Past, Precautions, Properties};

/// How many updates in a row can stop half way, with rollback disabled, and still be undone exactly.
const CHECKPOINTS_KEPT: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Configuration {
    /// The properties of the last operation that succeeded, or that created it.
    pub accepted: Document<Properties>,
    /// The safer parts of the policies of the requests since.
    pub precautions: Precautions,
    /// Fields that a call may have changed since, and for a list, every item that was asked for.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub touched: Document<BTreeMap<Path, Value>>,
    /// Secrets whose new value was asked for, but perhaps never set.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub unset_secrets: Document<BTreeSet<Path>>,
    /// One for each forward update that a rollback could still undo, oldest first.
    pub checkpoints: Vec<Checkpoint>,
    /// What a rollback has yet to put back.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub put_back: Document<BTreeMap<Path, Overwritten>>,
    /// What a rollback has given up on. It is drift until it is mended.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub unrestored: Document<Vec<Difference>>,
}

/// The state before one forward update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub operation: OperationId,
    pub at: Timestamp,
    /// Its stack may stop half way, so that one rollback undoes this update and the next.
    pub may_halt: bool,
    pub precautions: Precautions,
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub inherited: Document<Inherited>,
    /// Each field that the update was to change, with `None` until a call overwrites it.
    #[serde(default, skip_serializing_if = "Document::is_blank")]
    pub fields: Document<BTreeMap<Path, Option<Overwritten>>>,
    /// The keys, roles and secrets that it stops using, which its rollback may use again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub dropped_uses: BTreeSet<String>,
}

impl Configuration {
    pub fn of(properties: &Properties) -> Self {
        Self { accepted: properties.clone().into(), ..Self::default() }
    }

    /// The properties that a delete goes by.
    pub fn in_force(&self) -> Properties {
        let mut properties = self.accepted.content.clone();
        for (path, value) in &self.precautions {
            path.set(&mut properties.values, value.clone());
        }
        properties
    }

    pub fn past(&self) -> Past<'_> {
        Past { accepted: &self.accepted.values, touched: &self.touched }
    }

    /// Begins a forward update of these fields.
    pub fn begin_update(
        &mut self,
        (operation, at): (&OperationId, Timestamp),
        changed: BTreeSet<Path>,
        may_halt: bool,
    ) {
        let mut fields: BTreeMap<_, _> = changed.iter().map(|path| (path.clone(), None)).collect();
        // What earlier operations left half done goes back to where they were taking it.
        let unfinished = self.touched.keys().chain(self.unset_secrets.iter());
        fields.extend(unfinished.map(|path| (path.clone(), Some(Overwritten::AsDeclared))));
        fields
            .extend(self.put_back.iter().map(|(path, value)| (path.clone(), Some(value.clone()))));
        self.put_back.content.retain(|path, _| !changed.contains(path));

        let keeps_earlier = self.checkpoints.last().is_some_and(|last| last.may_halt);
        let kept = if keeps_earlier { CHECKPOINTS_KEPT - 1 } else { 0 };
        self.checkpoints.drain(..self.checkpoints.len().saturating_sub(kept));
        let (operation, precautions) = (operation.clone(), self.precautions.clone());
        self.checkpoints.push(Checkpoint {
            operation,
            at,
            may_halt,
            precautions,
            inherited: self.accepted.inherited.clone().into(),
            fields: fields.into(),
            dropped_uses: BTreeSet::new(),
        });
    }

    /// Notes a call that may take effect, or may have.
    pub fn note_call(&mut self, kind: &Kind, operation: &OperationId, differences: &[Difference]) {
        let mut checkpoint = self.checkpoints.iter_mut().find(|one| one.operation == *operation);
        for difference in differences {
            let path = &difference.path;
            if let Some(checkpoint) = &mut checkpoint {
                let first = checkpoint.fields.content.entry(path.clone()).or_default();
                first.get_or_insert_with(|| kind.overwritten(difference, &self.accepted.values));
            }
            // Only a list's items are needed later, to tell them from those that others added.
            let asked = self.touched.content.entry(path.clone()).or_default();
            if let Some(Value::Array(items)) = &difference.wanted {
                let mut all = asked.as_array().cloned().unwrap_or_default();
                all.retain(|earlier| !items.contains(earlier));
                *asked = all.into_iter().chain(items.iter().cloned()).collect();
            }
        }
    }

    pub fn was_updated_since(&self, since: Timestamp) -> bool {
        self.checkpoints.iter().any(|checkpoint| checkpoint.at >= since)
    }

    /// What the resource had from its stack before the updates since then.
    pub fn inherited_before(&self, since: Timestamp) -> &Inherited {
        let first = self.checkpoints.iter().find(|checkpoint| checkpoint.at >= since);
        first.map_or(&self.accepted.inherited, |checkpoint| &checkpoint.inherited)
    }

    /// Takes back the precautions of the updates since then.
    pub fn withdraw_precautions(&mut self, since: Timestamp) {
        if let Some(first) = self.checkpoints.iter().find(|checkpoint| checkpoint.at >= since) {
            self.precautions = first.precautions.clone();
        }
    }

    /// Begins to undo the updates since then. Returns the fields that they did not have to change.
    pub fn begin_rollback(&mut self, since: Timestamp) -> BTreeSet<Path> {
        self.withdraw_precautions(since);
        let mut oldest: BTreeMap<&Path, Option<&Overwritten>> = BTreeMap::new();
        for checkpoint in self.checkpoints.iter().filter(|checkpoint| checkpoint.at >= since) {
            for (path, overwritten) in checkpoint.fields.iter() {
                let first = oldest.entry(path).or_default();
                *first = first.or(overwritten.as_ref());
            }
        }
        let overwritten =
            oldest.iter().filter_map(|(path, one)| Some(((*path).clone(), (*one)?.clone())));
        self.put_back.content.extend(overwritten);
        self.unrestored.content.retain(|difference| !self.put_back.contains_key(&difference.path));
        // A secret inside a list is sent again with the list.
        let is_intact = |path: &&Path| !self.put_back.keys().any(|other| path.is_within(other));
        oldest.into_keys().filter(is_intact).cloned().collect()
    }

    /// From here on these are the resource's properties, and its policy.
    pub fn accept(&mut self, properties: &Document<Properties>) {
        self.accepted = properties.clone();
        self.precautions.clear();
    }

    /// The cloud has all of the accepted properties that it is going to get.
    pub fn settle(&mut self) {
        self.touched = Document::default();
        self.unset_secrets = Document::default();
        self.put_back = Document::default();
    }

    /// Makes what a rollback left wrong the next update's to mend.
    pub fn reopen_unrestored(&mut self) {
        for difference in std::mem::take(&mut self.unrestored.content) {
            // The items that Longhaul put in a list must not pass for someone else's.
            let own = difference.earlier.iter().filter_map(Value::as_array).flatten().cloned();
            let own = Some(own.collect::<Vec<_>>()).filter(|items| !items.is_empty());
            self.touched.content.entry(difference.path).or_insert(own.into());
        }
    }

    pub fn give_up_on(&mut self, differences: Vec<Difference>) {
        let unrestored = &mut self.unrestored.content;
        unrestored.retain(|known| differences.iter().all(|new| new.path != known.path));
        unrestored.extend(differences);
    }
}
