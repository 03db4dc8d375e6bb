//! Finds where in a file each of a resource's properties was written, however it was spelt.

use std::collections::BTreeSet;

use longhaul_protocol::properties::{Block, Path, Shape, holds_dynamic_reference, same_name};
use longhaul_stack::Node;

pub struct Place<'a> {
    /// As the reader reports it.
    pub path: Path,
    /// In the properties as they were written.
    pub written: Path,
    pub node: &'a Node,
    /// `None` for a name that the reader refuses.
    pub shape: Option<&'a Shape>,
    /// The forms of a placeholder that its property asks for.
    pub placeholders: &'a [String],
    /// It, or something around it, is known only at deployment.
    pub unknown: bool,
}

/// Outer places come before those inside them.
pub struct Places<'a>(pub Vec<Place<'a>>);

impl<'a> Places<'a> {
    pub fn of(root: &'a Block, properties: &'a Node) -> Self {
        let (path, written) = (Path::default(), Path::default());
        let whole = Place {
            path,
            written,
            node: properties,
            shape: None,
            placeholders: &[],
            unknown: properties.unknown,
        };
        let mut places = Self(Vec::new());
        let children = whole.fields(root, properties, &whole.written);
        places.0.push(whole);
        children.into_iter().for_each(|child| places.add(child));
        places
    }

    /// The place of this path, or if it was not written, of the block that lacks it.
    pub fn nearest(&self, path: &Path) -> Option<&Place<'a>> {
        self.0.iter().filter(|place| path.is_within(&place.path)).max_by_key(|place| &place.path)
    }

    /// Whether any part of the value at this path is known only at deployment.
    pub fn holds_unknown(&self, path: &Path) -> bool {
        self.unknown().any(|place| place.path.overlaps(path))
    }

    pub fn unknown(&self) -> impl Iterator<Item = &Place<'a>> {
        self.0.iter().filter(|place| place.unknown)
    }

    pub fn replaceable(&self) -> impl Iterator<Item = &Place<'a>> {
        self.0.iter().filter(|place| place.is_replaceable())
    }

    fn add(&mut self, place: Place<'a>) {
        let children = place.children();
        self.0.push(place);
        children.into_iter().for_each(|child| self.add(child));
    }
}

impl<'a> Place<'a> {
    /// Whether any value could turn up here. A dynamic reference stays one, whatever is put into it.
    pub fn is_replaceable(&self) -> bool {
        let is_one_value = self.node.text().is_some() || matches!(self.shape, Some(Shape::Any));
        self.unknown && !(is_one_value && holds_dynamic_reference(&self.node.to_json()))
    }

    fn children(&self) -> Vec<Self> {
        let node = self.node;
        match (self.shape, node.list()) {
            (Some(Shape::Block(block)), Some([only])) => {
                self.fields(block, only, &self.written.join(0))
            }
            (Some(Shape::Block(block)), _) => self.fields(block, node, &self.written),
            (Some(Shape::List { item, .. }), Some(items)) => (items.iter().enumerate())
                .filter(|(_, node)| !node.is_null() && node.text() != Some(""))
                .enumerate()
                .map(|(read, (index, node))| {
                    self.child(read, self.written.join(index), node, Some(item))
                })
                .collect(),
            (Some(Shape::List { item, .. }), None) if node.map().is_some() => {
                vec![self.child(0, self.written.clone(), node, Some(item))]
            }
            (Some(Shape::Map { value, .. }), Some(pairs)) => (pairs.iter().enumerate())
                .filter_map(|(index, pair)| {
                    let part =
                        |name| pair.entries().find(|(spelling, _)| same_name(spelling, name));
                    let ((_, key), (spelling, node)) = (part("Key")?, part("Value")?);
                    let written = self.written.join(index).join(spelling);
                    Some(self.child(key.text()?, written, node, Some(value)))
                })
                .collect(),
            (Some(Shape::Map { value, .. }), None) => (node.entries())
                .map(|(key, node)| self.child(key, self.written.join(key), node, Some(value)))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn fields(&self, block: &'a Block, map: &'a Node, written: &Path) -> Vec<Self> {
        let mut seen = BTreeSet::new();
        (map.entries())
            .map(|(spelling, node)| {
                let property =
                    block.property(spelling).filter(|property| seen.insert(&property.name));
                let name = property.map_or(spelling, |property| &property.name);
                let shape = property.map(|property| &property.shape);
                Self {
                    placeholders: property.map_or(&[], |property| &property.placeholders),
                    ..self.child(name, written.join(spelling), node, shape)
                }
            })
            .collect()
    }

    fn child(
        &self,
        segment: impl std::fmt::Display,
        written: Path,
        node: &'a Node,
        shape: Option<&'a Shape>,
    ) -> Self {
        let unknown = shape.is_some() && (self.unknown || node.unknown);
        Self { path: self.path.join(segment), written, node, shape, unknown, ..*self }
    }
}
