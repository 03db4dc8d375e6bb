//! Event files: EventBridge's envelopes, `PutEvents` entries or CloudFormation's requests, alone or
//! in a list.

use jiff::Timestamp;
use longhaul_protocol::eventbridge::InboundEvent;
use longhaul_protocol::properties::same_name;
use longhaul_stack::{Flaw, Node, Position, Resource};
use serde::de::IgnoredAny;
use serde_json::Value;

const MAX_EVENTS: usize = 1000;

pub enum Event {
    Bus(BusEvent),
    /// A custom resource request, as `sam local invoke` takes it.
    Request(Node),
}

pub struct BusEvent {
    /// Where its `detail-type` is.
    pub at: Position,
    pub detail: Node,
    detail_type: String,
    id: Option<String>,
    time: Option<Timestamp>,
}

/// The file's events, if it is an event file.
pub fn read(root: &Node, flaws: &mut Vec<Flaw>) -> Option<Vec<Event>> {
    let entries = field(root, "Entries").unwrap_or(root).one_or_many();
    let is_event = |entry| {
        ["DetailType", "Detail", "RequestType"].iter().any(|name| field(entry, name).is_some())
    };
    if !entries.iter().any(is_event) {
        return None;
    }
    if let Some(excess) = entries.get(MAX_EVENTS) {
        flaws.push(Flaw::new(
            excess.at,
            format!("the file passes the limit of {MAX_EVENTS} events"),
        ));
        return Some(Vec::new());
    }
    let read = entries.iter().map(|entry| match entry.get("RequestType") {
        Some(_) => Ok(Event::Request(entry.clone())),
        None => BusEvent::read(entry, field(entry, "DetailType"), field(entry, "Detail"))
            .map(Event::Bus),
    });
    Some(read.filter_map(|event| event.map_err(|flaw| flaws.push(flaw)).ok()).collect())
}

/// The event that an `AWS::Scheduler::Schedule` sends to Longhaul, if all of it is known offline.
pub fn scheduled(resource: &Resource) -> Option<Result<BusEvent, Flaw>> {
    let target = resource.properties.get("Target")?;
    let detail_type = target.get("EventBridgeParameters")?.get("DetailType")?;
    let input = target.get("Input").filter(|input| !input.unknown)?;
    (detail_type.text()?.starts_with("Longhaul "))
        .then(|| BusEvent::read(target, Some(detail_type), Some(input)))
}

/// EventBridge takes only JSON there, where the reader of files would also take YAML.
fn embedded_json(text: &str) -> Result<Node, String> {
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|error| format!("the JSON is not valid: {error}"))?;
    Node::parse(text).map_err(|flaw| flaw.message)
}

/// A map's value under a name in any case, with or without hyphens and underscores.
pub fn field<'a>(map: &'a Node, name: &str) -> Option<&'a Node> {
    let found = map.entries().find(|(key, _)| same_name(&key.replace('-', ""), name));
    found.map(|(_, value)| value).filter(|value| !value.is_null())
}

impl Event {
    /// An Action or a Delete from the bus has none.
    pub fn resource_type(&self) -> Option<&str> {
        match self {
            Self::Bus(event) => field(&event.detail, "Type")?.text(),
            Self::Request(request) => request.get("ResourceType")?.text(),
        }
    }
}

impl BusEvent {
    /// What the bus would deliver. It supplies an id and a time where the file has none.
    pub fn payload(&self, id: &str, now: Timestamp) -> Value {
        let (id, time) = (self.id.as_deref().unwrap_or(id), self.time.unwrap_or(now));
        longhaul_embedded::event(&self.detail_type, id, time, &self.detail.to_json())
    }

    pub fn inbound(&self) -> InboundEvent {
        InboundEvent {
            id: String::new(),
            time: Timestamp::UNIX_EPOCH,
            source: String::new(),
            sender: None,
            detail_type: self.detail_type.clone(),
            detail: self.detail.to_json_map(),
        }
    }

    fn read(entry: &Node, detail_type: Option<&Node>, detail: Option<&Node>) -> Result<Self, Flaw> {
        let lacks = |what| Flaw::new(entry.at, format!("an event needs a {what}"));
        let detail_type = detail_type.ok_or_else(|| lacks("detail-type"))?;
        let detail = detail.ok_or_else(|| lacks("detail"))?;
        let detail = match detail.text() {
            Some(text) => embedded_json(text)
                .map_err(|why| Flaw::new(detail.at, format!("inside the detail, {why}")))?
                .placed_at(detail.at),
            None => detail.clone(),
        };
        if detail.map().is_none() {
            return Err(Flaw::new(detail.at, "an event's detail must be a map"));
        }
        let time = field(entry, "Time").map(|time| {
            let parsed = time.text().and_then(|text| text.parse().ok());
            parsed.ok_or_else(|| Flaw::new(time.at, "time must be like 2030-01-31T22:00:00Z"))
        });
        Ok(Self {
            at: detail_type.at,
            detail_type: detail_type.text().unwrap_or_default().to_owned(),
            detail,
            id: field(entry, "Id").and_then(Node::text).map(str::to_owned),
            time: time.transpose()?,
        })
    }
}
