//! A state file. It borrows the file's text and prints it back with only the migrated parts
//! replaced, so that other resources and unknown fields cannot be harmed.

mod format3;
mod format4;
mod object;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use object::{Object, Standing};

use crate::Error;

pub struct State<'a> {
    /// Every instance of every resource and data source, in the file's order.
    pub objects: Vec<Object<'a>>,
    text: &'a str,
    serial: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Header<'a> {
    version: Option<&'a RawValue>,
    #[serde(borrow)]
    serial: Option<&'a RawValue>,
}

/// Text to put in place of a part of the file.
type Edit<'a> = (&'a RawValue, String);

impl<'a> State<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let Header { version, serial } = serde_json::from_str(text)?;
        let objects = match version.and_then(|version| version.get().parse().ok()) {
            None => return Err(Error::Foreign("it has no format version")),
            Some(3) => format3::objects(text)?,
            Some(4) => format4::objects(text)?,
            Some(old @ ..3) => return Err(Error::TooOld(old)),
            Some(new) => return Err(Error::TooNew(new)),
        };
        // Addresses are printed in messages, comments and commands.
        let is_odd = |address: &str| address.starts_with('-') || address.contains(char::is_control);
        if objects.iter().any(|object| is_odd(&object.address)) {
            return Err(Error::Foreign("a resource has a name that Terraform does not allow"));
        }
        Ok(Self { objects, text, serial })
    }

    /// The state in the format that it came in. If anything was migrated the serial is one higher,
    /// without which `terraform state push` refuses it.
    pub fn to_json(&self) -> String {
        let mut edits: Vec<Edit<'_>> = self.objects.iter().flat_map(Object::edits).collect();
        if let Some(serial) = self.serial.filter(|_| !edits.is_empty())
            && let Ok(number) = serial.get().parse::<u64>()
        {
            edits.push((serial, number.saturating_add(1).to_string()));
        }
        let offset = |part: &RawValue| part.get().as_ptr().addr() - self.text.as_ptr().addr();
        edits.sort_by_key(|(part, _)| offset(part));

        let mut json = String::with_capacity(self.text.len());
        let mut copied = 0;
        for (part, replacement) in edits {
            let before = &self.text[copied..offset(part)];
            let line = before.rsplit_once('\n').map_or("", |(_, line)| line);
            let margin = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
            json.push_str(before);
            json.push_str(&replacement.replace('\n', &format!("\n{margin}")));
            copied = offset(part) + part.get().len();
        }
        json.push_str(self.text[copied..].trim_end());
        json.push('\n');
        // In JSON, a bare carriage return can only be white space.
        json.retain(|letter| letter != '\r');
        json
    }
}

/// Keeps an explicit null, which has a place in the text.
fn present<'a, D: serde::Deserializer<'a>>(field: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}
