//! The format of Terraform 0.7 to 0.11.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::object::{Stored, Version};
use super::{Object, Standing, present};
use crate::Error;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    modules: Option<Vec<Module<'a>>>,
    backend: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Module<'a> {
    path: Vec<String>,
    /// By `[data.]TYPE.NAME[.INDEX]`.
    #[serde(borrow)]
    resources: Option<BTreeMap<String, Resource<'a>>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    r#type: String,
    #[serde(borrow)]
    primary: Option<Instance<'a>>,
    deposed: Option<Vec<Instance<'a>>>,
    depends_on: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    #[serde(default)]
    id: String,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    meta: Option<&'a RawValue>,
    #[serde(default)]
    tainted: bool,
}

pub(super) fn objects(text: &str) -> Result<Vec<Object<'_>>, Error> {
    let File { modules, backend } = serde_json::from_str(text)?;
    let mut objects = Vec::new();
    for module in modules.ok_or(Error::Foreign("it has no modules"))? {
        let below_root = module.path.iter().skip(1);
        let prefix: String = below_root.map(|name| format!("module.{name}.")).collect();
        for (key, resource) in module.resources.into_iter().flatten() {
            let address = match key.rsplit_once('.') {
                Some((name, index)) if name != resource.r#type && index.parse::<u64>().is_ok() => {
                    format!("{prefix}{name}[{index}]")
                }
                _ => format!("{prefix}{key}"),
            };
            let primary = resource.primary.map(|instance| match instance.tainted {
                _ if key.starts_with("data.") => (instance, Standing::DataSource),
                true => (instance, Standing::Tainted),
                false => (instance, Standing::Current),
            });
            let deposed = resource.deposed.into_iter().flatten();
            let all = primary.into_iter().chain(deposed.map(|old| (old, Standing::Deposed)));
            objects.extend(
                all.map(|(Instance { id, attributes, meta, .. }, standing)| Object {
                    address: address.clone(),
                    resource_type: resource.r#type.clone(),
                    standing,
                    name: key
                        .trim_start_matches("data.")
                        .split('.')
                        .nth(1)
                        .unwrap_or_default()
                        .into(),
                    dependencies: resource.depends_on.clone().unwrap_or_default(),
                    sensitive: None,
                    stored: attributes
                        .map_or(Stored::Nothing, |attributes| Stored::Flat { attributes, id }),
                    version: Version::InMeta(meta),
                    migrated: None,
                }),
            );
        }
    }
    // `terraform init` writes such a file, under the same name as a state.
    if objects.is_empty() && backend.is_some() {
        return Err(Error::Foreign("it only says where the state is kept"));
    }
    Ok(objects)
}
