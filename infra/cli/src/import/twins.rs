//! A state can hold one cloud resource at several addresses, and a stack can adopt it only once.

use std::collections::HashMap;

use longhaul_tfstate::Object;
use serde_json::{Map, Value};

use super::Report;

/// By type and id, the first address that was seen, and its ARN if it has one.
#[derive(Default)]
pub(super) struct Twins(HashMap<(String, String), (String, Option<Value>)>);

impl Twins {
    /// The error says why this object cannot join those that were admitted.
    pub fn admit(
        &mut self,
        object: &Object<'_>,
        attributes: &Map<String, Value>,
        physical_id: Option<&str>,
        report: &mut Report,
    ) -> Result<(), String> {
        let Some(id) = physical_id.or_else(|| attributes.get("id")?.as_str()) else {
            return Ok(());
        };
        // None of the clouds has two resources whose ids differ only in case.
        let key = (object.resource_type.clone(), id.to_lowercase());
        let arn = attributes.get("arn");
        match self.0.get(&key) {
            None => {
                self.0.insert(key, (object.address.clone(), arn.cloned()));
                Ok(())
            }
            Some((first, first_arn)) if first_arn.as_ref() == arn => {
                // If it stayed in the state, Terraform could destroy what the stack has adopted.
                report.forget(&object.address);
                Err(format!("it is the same resource as {first}"))
            }
            Some((first, _)) => Err(format!(
                "it has the name of {first} but another ARN; import it apart with --only"
            )),
        }
    }
}
