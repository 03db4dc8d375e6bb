use std::collections::{BTreeMap, BTreeSet};

use longhaul_protocol::properties::{Path, Problem, Reading, SEALED, SecretReference};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Policy;

/// Properties that are safe to store and show: each secret is a reference or a placeholder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Properties {
    pub values: Value,
    pub secrets: Vec<Path>,
    /// The values among them that came from the stack's tags.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inherited: BTreeMap<Path, Value>,
}

/// Properties as a request gave them.
#[derive(Clone, Debug, Default)]
pub struct Given {
    pub properties: Properties,
    pub literals: BTreeMap<Path, SecretString>,
}

impl Properties {
    /// The secrets that were given as themselves, and not as references.
    pub(crate) fn literals(&self) -> BTreeSet<Path> {
        let is_literal = |path: &&Path| path.get(&self.values).is_some_and(|value| value == SEALED);
        self.secrets.iter().filter(is_literal).cloned().collect()
    }

    /// A policy that cannot be read protects.
    pub fn policy(&self) -> Policy {
        Policy::deserialize(&self.values)
            .unwrap_or_else(|_| Policy { deletion_protection: true, ..Policy::default() })
    }
}

impl Given {
    /// An event is stored and forwarded in the clear, so a literal in one is already spilt.
    pub fn problems_as_event(&self) -> Vec<Problem> {
        let why = "must be a {{resolve:secretsmanager:...}} reference in an event, never the secret itself";
        let literals = self.literals.keys().map(|path| Problem::new(path.clone(), why));
        literals.chain(self.properties.policy().move_by_event()).collect()
    }

    /// The secrets that both have, with different literals.
    pub(crate) fn changed_literals(&self, old: &Self) -> BTreeSet<Path> {
        let differs = |(path, new): &(&Path, &SecretString)| {
            old.literals.get(*path).is_some_and(|old| old.expose_secret() != new.expose_secret())
        };
        self.literals.iter().filter(differs).map(|(path, _)| path.clone()).collect()
    }
}

impl From<Reading> for Given {
    fn from(Reading { mut values, secrets }: Reading) -> Self {
        let mut literals = BTreeMap::new();
        for path in &secrets {
            let text = path.get(&values).and_then(Value::as_str).unwrap_or_default();
            if SecretReference::parse(text).is_none() {
                literals.insert(path.clone(), text.into());
                path.set(&mut values, SEALED.into());
            }
        }
        Self { properties: Properties { values, secrets, inherited: BTreeMap::new() }, literals }
    }
}
