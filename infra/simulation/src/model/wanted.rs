//! A request's properties, as the model understands them.

use longhaul_engine::{Given, Path};
use longhaul_protocol::properties::SecretReference;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::Safeguards;
use crate::Sampler;
use crate::samples::secret_value;

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    /// Typed and plainly spelt, with each secret in the clear.
    pub values: Value,
    pub is_valid: bool,
    /// Whether a new resource can have them.
    pub can_be_created: bool,
    /// The physical id, if they name the resource.
    pub id: Option<String>,
    pub moved_from: Option<String>,
    backs_up: bool,
}

impl Wanted {
    pub fn read(sampler: &Sampler, properties: &Value) -> Self {
        let own = sampler.plainly_spelt(properties);
        let (given, problems) =
            sampler.kind.read_leniently(own.as_object().unwrap_or(&Default::default()));
        let id = sampler.name(&own).and_then(|_| sampler.kind.physical_id(&given, "").ok());
        // With Adopt left on, a replacement may still have to create.
        let mut as_new = given.clone();
        Path::from("Adopt").set(&mut as_new.properties.values, false.into());
        let can_be_created = sampler.kind.create_problems(&as_new).is_empty();
        let values = revealed(given);
        Self {
            is_valid: problems.is_empty(),
            can_be_created,
            id,
            moved_from: properties["MovedFrom"].as_str().map(str::to_owned),
            backs_up: sampler
                .samples
                .backup_unless
                .as_ref()
                .is_some_and(|skip| values[skip] != true),
            values,
        }
    }

    pub fn is_on(&self, flag: &str) -> bool {
        self.values[flag] == true
    }

    pub fn goes_on_at_deadline(&self) -> bool {
        self.values["OnDeadline"] == "Continue"
    }

    pub fn safeguards(&self, adopted: bool) -> Safeguards {
        Safeguards {
            protects: self.is_on("DeletionProtection"),
            retains: self.values["OnDelete"].as_str().map_or(adopted, |word| word == "Retain"),
            backs_up: self.backs_up,
        }
    }
}

fn revealed(given: Given) -> Value {
    let mut values = given.properties.values;
    for path in &given.properties.secrets {
        let reference = path.get(&values).and_then(Value::as_str).and_then(SecretReference::parse);
        let literal = given.literals.get(path).map(|literal| literal.expose_secret().to_owned());
        let secret = literal.or_else(|| Some(secret_value(&reference?.secret_id)));
        path.set(&mut values, secret.into());
    }
    values
}
