//! Puts the resources into a template, with a parameter in place of each secret.

use longhaul_engine::{Path, Problem};
use longhaul_stack::limits::MAX_PARAMETER_BYTES;
use serde_json::{Map, Value, json};

use super::names::pascal_case;
use super::references::{self, Replacements};
use super::secrets::Secrets;
use super::{Adoption, Report};
use crate::SERVICE_TOKEN_EXPORT;
use crate::failure::{Failure, Outcome};

struct Writer<'a> {
    logical_id: &'a str,
    own_secrets: &'a [String],
    all_secrets: &'a Secrets,
    replacements: &'a Replacements,
    parameters: &'a mut Map<String, Value>,
    left_out: Vec<Problem>,
}

pub(super) fn assemble(
    adoptions: Vec<Adoption<'_>>,
    all_secrets: &Secrets,
    report: &mut Report,
) -> Outcome<Value> {
    let (mut parameters, mut resources) = (Map::new(), Map::new());
    let replacements = references::find(&adoptions);
    for (Adoption { kind, logical_id, converted, origin, secrets, .. }, replacements) in
        adoptions.into_iter().zip(&replacements)
    {
        let address = origin.map(|object| object.address.as_str());
        if resources.contains_key(&logical_id) {
            return Err(Failure::new(format!(
                "{} is in the state twice",
                address.unwrap_or_default()
            )));
        }
        let mut properties = Map::new();
        properties
            .insert("ServiceToken".into(), json!({ "Fn::ImportValue": SERVICE_TOKEN_EXPORT }));
        properties.insert("Adopt".into(), true.into());
        let mut writer = Writer {
            logical_id: &logical_id,
            own_secrets: &secrets,
            all_secrets,
            replacements,
            parameters: &mut parameters,
            left_out: converted.left_out,
        };
        if let Some(Value::Object(written)) = writer.write(converted.values, &Path::default()) {
            properties.extend(written);
        }
        report.import(&logical_id, address, writer.left_out);
        let resource =
            [("Type", kind.profile().type_name.into()), ("Properties", Value::Object(properties))];
        resources.insert(logical_id, Value::from_iter(resource));
    }
    report.check_counts(resources.len(), parameters.len());
    let mut template = json!({ "AWSTemplateFormatVersion": "2010-09-09" });
    if !parameters.is_empty() {
        template["Parameters"] = parameters.into();
    }
    template["Resources"] = resources.into();
    Ok(template)
}

impl Writer<'_> {
    fn write(&mut self, value: Value, path: &Path) -> Option<Value> {
        Some(match value {
            Value::String(text) if self.is_secret(&text) => self.parameter(&text, path)?,
            Value::String(text) => {
                self.replacements.get(&text).cloned().unwrap_or(Value::String(text))
            }
            Value::Array(items) => (items.into_iter().enumerate())
                .filter_map(|(index, item)| self.write(item, &path.join(index)))
                .collect(),
            Value::Object(entries) => {
                let looks_like_a_function = entries.keys().any(|key| is_special(key));
                let written = entries.into_iter().filter_map(|(key, value)| {
                    let value = self.write(value, &path.join(&key))?;
                    Some((key, value))
                });
                if looks_like_a_function {
                    written.map(|(key, value)| json!({ "Key": key, "Value": value })).collect()
                } else {
                    written.collect()
                }
            }
            scalar => scalar,
        })
    }

    fn is_secret(&self, text: &str) -> bool {
        // A kind may have shortened a link.
        let mut starts = self.own_secrets.iter().filter_map(|secret| secret.strip_suffix(text));
        let is_own =
            !text.is_empty() && starts.any(|start| start.is_empty() || start.ends_with('/'));
        is_own || self.all_secrets.are_in(text)
    }

    fn parameter(&mut self, text: &str, path: &Path) -> Option<Value> {
        if text.len() > MAX_PARAMETER_BYTES {
            let why = "holds a secret, and is too long for a parameter";
            self.left_out.push(Problem::new(path.clone(), why));
            return None;
        }
        let mut name = format!("{}{}", self.logical_id, pascal_case(&path.to_string()));
        while self.parameters.contains_key(&name) {
            name.push('X');
        }
        let description =
            format!("A secret of {}, which was not copied from the state", self.logical_id);
        self.parameters.insert(
            name.clone(),
            json!({ "Type": "String", "NoEcho": true, "Description": description }),
        );
        Some(json!({ "Ref": name }))
    }
}

/// Keys of a user's map that CloudFormation or YAML would act on.
fn is_special(key: &str) -> bool {
    matches!(key, "Ref" | "Condition" | "<<") || key.starts_with("Fn::")
}
