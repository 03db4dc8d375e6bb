//! AWS's query protocol: a form in, XML out.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::service::{Response, respond};

const NAMESPACE: &str = "http://redshift.amazonaws.com/doc/2012-12-01/";
const REQUEST_ID: &str = "00000000-0000-4000-8000-000000000000";
const INTEGERS: [&str; 7] = [
    "AutomatedSnapshotRetentionPeriod",
    "DeferMaintenanceDuration",
    "FinalClusterSnapshotRetentionPeriod",
    "ManualSnapshotRetentionPeriod",
    "NumberOfNodes",
    "Port",
    "RetentionPeriod",
];
const BOOLEANS: [&str; 11] = [
    "AllowVersionUpgrade",
    "AvailabilityZoneRelocation",
    "Classic",
    "DeferMaintenance",
    "Encrypted",
    "EnhancedVpcRouting",
    "ManageMasterPassword",
    "Manual",
    "MultiAZ",
    "PubliclyAccessible",
    "SkipFinalClusterSnapshot",
];

/// The contents of an action's result element, or null if it has none.
pub(super) type Answer = Result<Value, ApiError>;

pub(super) struct ApiError {
    status: u16,
    code: &'static str,
    message: String,
}

/// A request's parameters, typed. Lists are arrays, and `Tags` is an object.
pub(super) struct Parameters(pub Value);

impl ApiError {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { status: 400, code, message: message.into() }
    }

    pub fn invalid_value(message: impl Into<String>) -> Self {
        Self::new("InvalidParameterValue", message)
    }

    pub fn invalid_combination(message: impl Into<String>) -> Self {
        Self::new("InvalidParameterCombination", message)
    }

    pub fn invalid_state(message: impl Into<String>) -> Self {
        Self::new("InvalidClusterState", message)
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn response(&self) -> Response {
        let blame = if self.status < 500 { "Sender" } else { "Receiver" };
        let error = json!({ "Type": blame, "Code": self.code, "Message": self.message });
        document(self.status, "ErrorResponse", &json!({ "Error": error, "RequestId": REQUEST_ID }))
    }
}

impl Parameters {
    pub fn parse(body: &[u8]) -> Result<Self, ApiError> {
        let mut parameters = Map::new();
        let mut lists: BTreeMap<String, BTreeMap<u32, Value>> = BTreeMap::new();
        for (key, text) in url::form_urlencoded::parse(body) {
            // XML could not carry it back.
            if text.contains(|letter: char| letter.is_control() && !letter.is_ascii_whitespace()) {
                return Err(malformed(&key));
            }
            let mut parts = key.splitn(4, '.');
            let name = parts.next().unwrap_or_default().to_owned();
            let Some(index) = parts.nth(1) else {
                parameters.insert(name, scalar(&key, &text)?);
                continue;
            };
            let index = index.parse().map_err(|_| malformed(&key))?;
            let item = lists.entry(name).or_default().entry(index).or_default();
            match parts.next() {
                None => *item = text.into(),
                Some(_) if item.is_string() => return Err(malformed(&key)),
                Some(member) => item[member] = text.into(),
            }
        }
        for (name, items) in lists {
            let items = items.into_values();
            let value = if name == "Tags" { items.map(tag).collect() } else { items.collect() };
            parameters.insert(name, value);
        }
        Ok(Self(parameters.into()))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    pub fn required(&self, name: &str) -> Result<&str, ApiError> {
        self.text(name).filter(|text| !text.is_empty()).ok_or_else(|| {
            ApiError::new("MissingParameter", format!("The parameter {name} must be provided."))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.0[name] == true
    }

    /// An object of those among `names` that were sent.
    pub fn pick(&self, names: &[&str]) -> Value {
        let sent = names.iter().filter(|name| self.has(name));
        sent.map(|name| (*name, self.0[name].clone())).collect()
    }
}

pub(super) fn success(action: &str, result: Value) -> Response {
    let body = json!({
        format!("{action}Result"): result,
        "ResponseMetadata": { "RequestId": REQUEST_ID },
    });
    document(200, &format!("{action}Response"), &body)
}

fn scalar(name: &str, text: &str) -> Result<Value, ApiError> {
    if INTEGERS.contains(&name) {
        text.parse::<i32>().map(Value::from).map_err(|_| malformed(name))
    } else if BOOLEANS.contains(&name) {
        text.parse::<bool>().map(Value::from).map_err(|_| malformed(name))
    } else {
        Ok(text.into())
    }
}

fn tag(pair: Value) -> (String, Value) {
    let part = |name: &str| pair[name].as_str().unwrap_or_default().to_owned();
    (part("Key"), part("Value").into())
}

fn malformed(name: &str) -> ApiError {
    ApiError::new("MalformedInput", format!("The parameter {name} is malformed."))
}

fn document(status: u16, root: &str, body: &Value) -> Response {
    respond(status, "text/xml", format!("<{root} xmlns=\"{NAMESPACE}\">{}</{root}>", xml(body)))
}

fn xml(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            members.iter().map(|(name, value)| element(name, value)).collect()
        }
        Value::String(text) => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        scalar => scalar.to_string(),
    }
}

// An array repeats its element, and null leaves it out.
fn element(name: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(|item| element(name, item)).collect(),
        value => format!("<{name}>{}</{name}>", xml(value)),
    }
}
