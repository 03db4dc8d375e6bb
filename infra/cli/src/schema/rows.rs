use longhaul_engine::{Effect, Field, Kind, Path, Unset};
use longhaul_protocol::properties::{Block, Property, Shape};
use serde_json::Value;

use crate::output;

/// A property at any depth.
pub struct Row<'a> {
    /// Without list indices: everything in a list changes as the list does.
    pub path: Path,
    pub depth: usize,
    pub property: &'a Property,
    /// `None` for a block whose fields each have their own.
    pub effect: Option<Effect<usize>>,
    /// Empty if it cannot be removed, calls nothing, or is not compared as a value of its own.
    pub if_removed: String,
}

impl Row<'_> {
    pub fn type_name(&self) -> String {
        let required = if self.property.required { ", required" } else { "" };
        format!("{}{required}", type_name(&self.property.shape))
    }
}

/// Each block is followed by its fields.
pub fn of(kind: &Kind) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    add(kind, &kind.schema().root, &Path::default(), false, &mut rows);
    rows
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::Text { .. } => "text".into(),
        Shape::Secret => "secret".into(),
        Shape::Choice(_) => "choice".into(),
        Shape::Integer { .. } => "integer".into(),
        Shape::Number => "number".into(),
        Shape::Boolean => "boolean".into(),
        Shape::List { item, .. } => format!("list of {}", type_name(item)),
        Shape::Map { value, .. } => format!("map of {}", type_name(value)),
        Shape::Block(_) => "block".into(),
        Shape::Any => "JSON".into(),
    }
}

/// `is_part` is true inside a list, or a block that is compared as one value.
fn add<'a>(kind: &Kind, block: &'a Block, parent: &Path, is_part: bool, rows: &mut Vec<Row<'a>>) {
    for property in &block.properties {
        let path = parent.join(&property.name);
        let is_block = matches!(property.shape, Shape::Block(_));
        let rule = kind.field(&path);
        let is_one_value = !is_block || rule.is_some_and(|(field, _)| field.whole);
        let is_removable = is_one_value && !is_part && !property.required;
        let if_removed = match (rule, &property.shape) {
            // What becomes of a secret is up to its kind.
            (None | Some((_, Effect::Local)), _) | (_, Shape::Secret) => None,
            (Some((field, _)), _) => is_removable.then(|| if_removed(kind, &path, field)),
        };
        rows.push(Row {
            path: path.clone(),
            depth: parent.segments().count(),
            property,
            effect: rule.filter(|_| !is_block).map(|(_, effect)| effect),
            if_removed: if_removed.unwrap_or_default(),
        });
        if let Some(inner) = property.shape.inner_block() {
            add(kind, inner, &path, is_part || is_one_value, rows);
        }
    }
}

fn if_removed(kind: &Kind, path: &Path, field: &Field) -> String {
    // The kind fills some properties in, so that they are never unset for the engine.
    let mut without = Value::Null;
    path.set(&mut without, Value::Null);
    let filled = without.as_object().map(|without| kind.read_leniently(without).0.properties);
    match &field.unset {
        _ if filled.is_some_and(|filled| path.get(&filled.values).is_some()) => {
            "set to its default".into()
        }
        Unset::Keep => "kept".into(),
        Unset::Clear => "cleared".into(),
        Unset::Default(value) => format!("set to {}", output::value(Some(value))),
    }
}
