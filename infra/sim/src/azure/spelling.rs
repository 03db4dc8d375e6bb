//! Azure does not give an interface back as it was written.

use std::collections::HashMap;

use serde_json::Value;

use super::document::{configurations, is_v6};
use crate::json::text;

const CONFIGURATIONS: &str = "/properties/ipConfigurations";
const SECURITY_GROUP: &str = "/properties/networkSecurityGroup/id";

/// What the resources that interfaces refer to are really called: what they were first called.
#[derive(Default)]
pub(super) struct Names(HashMap<String, String>);

impl Names {
    /// Takes out of a newly written interface what came only from how a reply had put it.
    pub fn normalise(&mut self, interface: &mut Value, previous: &Value) {
        let mut first_spelling = |id: &mut String| {
            *id = self.0.entry(id.to_lowercase()).or_insert_with(|| id.clone()).clone();
        };
        each_reference(&mut previous.clone(), &mut first_spelling);
        each_reference(interface, &mut first_spelling);
        each_list(interface, |ids| ids.sort_by_key(|one| text(&one["id"]).to_lowercase()));
        let place = |one: &Value| {
            let is_it = |old: &Value| text(&old["name"]).eq_ignore_ascii_case(text(&one["name"]));
            configurations(previous).iter().position(is_it).unwrap_or(usize::MAX)
        };
        configurations_mut(interface).sort_by_key(place);
    }
}

/// The interface as a reply shows it: with other resources' groups in capitals, sets in another
/// order, the primary configuration first, and less about an IPv6 configuration.
pub(super) fn respelt(interface: &Value) -> Value {
    let mut shown = interface.clone();
    each_reference(&mut shown, &mut |id| {
        let capitals = |(index, segment): (usize, &str)| match index {
            4 => segment.to_ascii_uppercase(),
            _ => segment.to_owned(),
        };
        *id = id.split('/').enumerate().map(capitals).collect::<Vec<_>>().join("/");
    });
    each_list(&mut shown, <[Value]>::reverse);
    let all = configurations_mut(&mut shown);
    all.sort_by_key(|one| one["properties"]["primary"] != true);
    for configuration in all.iter_mut().filter(|one| is_v6(one)) {
        if let Value::Object(properties) = &mut configuration["properties"] {
            properties.retain(|name, _| name != "subnet" && name != "primary");
        }
    }
    shown
}

fn each_reference(interface: &mut Value, change: &mut impl FnMut(&mut String)) {
    if let Some(Value::String(id)) = interface.pointer_mut(SECURITY_GROUP) {
        change(id);
    }
    for member in members(interface) {
        let references = match member {
            Value::Array(items) => items.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        for reference in references {
            if let Some(Value::String(id)) = reference.get_mut("id") {
                change(id);
            }
        }
    }
}

fn each_list(interface: &mut Value, change: impl Fn(&mut [Value])) {
    members(interface).filter_map(Value::as_array_mut).for_each(|list| change(list));
}

/// The properties of every IP configuration.
fn members(interface: &mut Value) -> impl Iterator<Item = &mut Value> {
    let all = configurations_mut(interface).iter_mut();
    all.filter_map(|one| one.get_mut("properties")?.as_object_mut())
        .flat_map(|map| map.values_mut())
}

fn configurations_mut(interface: &mut Value) -> &mut [Value] {
    let list = interface.pointer_mut(CONFIGURATIONS).and_then(Value::as_array_mut);
    list.map_or(&mut [], Vec::as_mut_slice)
}
