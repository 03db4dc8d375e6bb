//! What a set of properties asks of the deployment's allowances.

use std::collections::BTreeSet;

use longhaul_protocol::properties::SecretReference;

use super::{Kind, Properties};
use crate::allowances::SECRET_SUFFIX;
use crate::{Allowance, Use};

impl Kind {
    /// All that creating a resource with these properties would use.
    pub(crate) fn uses(&self, properties: &Properties) -> Vec<Use> {
        let secrets = properties.secrets.iter().filter_map(|path| {
            let id = SecretReference::parse(path.get(&properties.values)?.as_str()?)?.secret_id;
            let arn = if id.starts_with("arn:") {
                id
            } else {
                Use::local_arn("secretsmanager", None, &format!("secret:{id}{SECRET_SUFFIX}"))
            };
            Some(Use::new(Allowance::SecretArns, path.clone(), arn))
        });
        self.rules.uses(&properties.values).into_iter().chain(secrets).collect()
    }

    /// What the old properties use and the new ones do not.
    pub(crate) fn dropped_uses(&self, old: &Properties, new: &Properties) -> BTreeSet<String> {
        let values = |properties| self.uses(properties).into_iter().map(|one| one.value);
        &values(old).collect::<BTreeSet<_>>() - &values(new).collect()
    }
}

impl Use {
    pub(crate) fn adoption(id: &str) -> Self {
        Self::new(Allowance::AdoptableIds, "Adopt", id)
    }
}
