//! Free text, such as a script, may hold a secret. It is stored, and never shown.

use serde_json::Value;

use super::{Difference, Kind};

const HIDDEN: &str = "(hidden)";
/// Anything shorter is no secret, and would be found in every message.
const SHORTEST_HIDDEN: usize = 4;

impl Kind {
    /// The difference as it may appear in an event or a reason.
    pub(crate) fn without_confidential(&self, difference: Difference) -> Difference {
        let is_confidential = (self.fields())
            .any(|(field, _)| field.confidential && field.path.overlaps(&difference.path));
        if !is_confidential && !difference.unreadable {
            return Difference { earlier: Vec::new(), ..difference };
        }
        let hide = |value: Option<Value>| value.map(|_| HIDDEN.into());
        let (wanted, actual) = (hide(difference.wanted), hide(difference.actual));
        Difference { wanted, actual, earlier: Vec::new(), ..difference }
    }

    /// Some clouds quote the value that they refuse, whole or by the line.
    pub(crate) fn hide_confidential(&self, message: &mut String, properties: &Value) {
        let fields = self.fields().filter(|(field, _)| field.confidential);
        let mut values: Vec<_> =
            fields.filter_map(|(field, _)| field.path.get(properties)).collect();
        let mut lines = Vec::new();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => lines.extend(text.lines().map(str::trim)),
                Value::Array(items) => values.extend(items),
                Value::Object(entries) => values.extend(entries.values()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        for line in lines.into_iter().filter(|line| line.len() >= SHORTEST_HIDDEN) {
            let quoted = Value::from(line).to_string();
            *message = message.replace(line, HIDDEN).replace(&quoted[1..quoted.len() - 1], HIDDEN);
        }
    }
}
