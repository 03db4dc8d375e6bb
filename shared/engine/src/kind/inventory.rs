//! What `import` must say about a live resource beyond its properties.

use longhaul_protocol::properties::Path;
use serde_json::Value;

/// The cloud's whole description of a resource, and which parts of it an import does not lose.
/// Everything else that is set counts as left out, so a field that the kind has never heard of is
/// reported too.
///
/// A pattern is names joined by dots, with `*` for any one name or position. It covers everything
/// within the place that it names.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub reply: Value,
    /// Patterns of what the properties carry.
    pub imported: &'static [&'static str],
    /// Patterns of what only the cloud sets.
    pub output_only: &'static [&'static str],
    /// Patterns, each with a value that the cloud gives to a resource that asked for none.
    pub defaults: &'static [(&'static str, &'static str)],
    /// The service that made the resource and goes on managing it, such as "the private endpoint X".
    pub managed_by: Option<String>,
}

impl Inventory {
    /// The places in the reply that are set and that the properties do not carry.
    pub fn left_out(&self) -> Vec<Path> {
        self.left_out_within(&Path::default(), &self.reply)
    }

    fn left_out_within(&self, path: &Path, value: &Value) -> Vec<Path> {
        let depth = path.segments().count();
        let leads_here = |pattern: &str| {
            let mut pairs = pattern.split('.').zip(path.segments());
            pairs.all(|(wanted, segment)| wanted == "*" || wanted == segment)
        };
        let covers = |pattern: &str| leads_here(pattern) && pattern.split('.').count() <= depth;
        let is_default = |(pattern, default): &(&str, &str)| {
            covers(pattern) && value.as_str().map_or(value.to_string(), str::to_owned) == *default
        };
        let mut kept = self.imported.iter().chain(self.output_only);
        if kept.clone().any(|pattern| covers(pattern)) || self.defaults.iter().any(is_default) {
            return Vec::new();
        }
        let children: Vec<(Path, &Value)> = match value {
            Value::Object(block) => block.iter().map(|(key, one)| (path.join(key), one)).collect(),
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, one)| (path.join(index), one)).collect()
            }
            _ if is_zero(value) => return Vec::new(),
            _ => return vec![path.clone()],
        };
        let within: Vec<_> =
            children.iter().flat_map(|(path, child)| self.left_out_within(path, child)).collect();
        // A block of which nothing is kept is named once, as a whole.
        if within.is_empty() || depth == 0 || kept.any(|pattern| leads_here(pattern)) {
            within
        } else {
            vec![path.clone()]
        }
    }
}

fn is_zero(scalar: &Value) -> bool {
    scalar.is_null() || scalar == false || scalar == "" || scalar.as_f64() == Some(0.0)
}
