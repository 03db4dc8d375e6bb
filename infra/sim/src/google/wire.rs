//! Google's JSON over HTTP.

use serde_json::{Map, Value};

use super::error::{ApiError, Code};
use crate::service::{Request, Response, respond};

pub(super) type Reply = Result<Value, ApiError>;

/// Enum fields by their JSON name, each with its values' numbers and names.
pub(super) type Enums = [(&'static str, &'static [(u64, &'static str)])];

pub(super) fn segments(request: &Request) -> Vec<&str> {
    request.uri().path().split('/').skip(1).collect()
}

/// Google's Rust clients send unset parameters as empty ones.
pub(super) fn query(request: &Request, name: &str) -> Option<String> {
    form_field(request.uri().query()?.as_bytes(), name)
}

pub(super) fn form_field(form: &[u8], name: &str) -> Option<String> {
    let (_, value) = url::form_urlencoded::parse(form).find(|(key, _)| key == name)?;
    Some(value.into_owned()).filter(|value| !value.is_empty())
}

/// The body, with enums as names however they were sent.
pub(super) fn body(request: &Request, enums: &Enums) -> Reply {
    let object: Map<String, Value> = serde_json::from_slice(request.body())
        .map_err(|error| Code::InvalidArgument.because(format!("Invalid JSON payload: {error}")))?;
    let mut body = object.into();
    spell_enums(&mut body, enums, false);
    Ok(body)
}

pub(super) fn authenticate(request: &Request) -> Result<(), ApiError> {
    let header = request.headers().get(http::header::AUTHORIZATION);
    match header.and_then(|header| header.as_bytes().strip_prefix(b"Bearer ")) {
        Some([_, ..]) => Ok(()),
        _ => Err(Code::Unauthenticated.because("The request has no access token.")),
    }
}

/// Sends enums as numbers if the request asks for that.
pub(super) fn answer(request: &Request, enums: &Enums, reply: Reply) -> Response {
    match reply {
        Ok(mut body) => {
            if query(request, "$alt").is_some_and(|alt| alt.ends_with("enum-encoding=int")) {
                spell_enums(&mut body, enums, true);
            }
            json_response(200, &body)
        }
        Err(error) => error.response(),
    }
}

pub(super) fn json_response(status: u16, body: &Value) -> Response {
    respond(status, "application/json", body.to_string())
}

/// Sets the field at a JSON pointer, making the messages on the way. Null removes it.
pub(super) fn put(root: &mut Value, pointer: &str, value: Value) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return *root = value };
    if !value.is_null()
        && !root.pointer(parent).is_some_and(|parent| parent.is_object() || parent.is_array())
    {
        put(root, parent, Map::new().into());
    }
    let key = key.replace("~1", "/");
    match root.pointer_mut(parent) {
        Some(Value::Object(fields)) if value.is_null() => drop(fields.shift_remove(&key)),
        Some(Value::Object(fields)) => drop(fields.insert(key, value)),
        _ => {
            if let Some(item) = root.pointer_mut(pointer) {
                *item = value;
            }
        }
    }
}

/// Sets a field that the request left out.
pub(super) fn fill(root: &mut Value, pointer: &str, default: impl Into<Value>) {
    if root.pointer(pointer).is_none_or(|value| value.is_null() || value == "") {
        put(root, pointer, default.into());
    }
}

/// The field at a JSON pointer, or null.
pub(super) fn at<'a>(root: &'a Value, pointer: &str) -> &'a Value {
    root.pointer(pointer).unwrap_or(&Value::Null)
}

fn spell_enums(message: &mut Value, enums: &Enums, as_numbers: bool) {
    match message {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| spell_enums(item, enums, as_numbers))
        }
        Value::Object(fields) => {
            for (field, value) in fields {
                match enums.iter().find(|(name, _)| name == field) {
                    Some((_, values)) => spell(value, values, as_numbers),
                    None if USER_MAPS.contains(&field.as_str()) => {}
                    None => spell_enums(value, enums, as_numbers),
                }
            }
        }
        _ => {}
    }
}

const USER_MAPS: [&str; 5] = ["labels", "annotations", "tags", "metadata", "properties"];

fn spell(value: &mut Value, values: &[(u64, &str)], as_number: bool) {
    if let Value::Array(items) = value {
        return items.iter_mut().for_each(|item| spell(item, values, as_number));
    }
    if let Some((number, name)) =
        values.iter().find(|(number, name)| *value == *number || *value == *name)
    {
        *value = if as_number { (*number).into() } else { (*name).into() };
    }
}
