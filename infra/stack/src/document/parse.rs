use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, Tag};
use indexmap::IndexMap;
use serde::de::IgnoredAny;

use super::{Content, Node};
use crate::limits::{Budget, MAX_DEPTH, MAX_FILE_MIB};
use crate::{Flaw, Position};

const MALFORMED: &str = "this is not valid JSON or YAML";

impl Node {
    /// Reads JSON or YAML. Short tags become their long forms, and aliases and merges are expanded.
    pub fn parse(text: &str) -> Result<Self, Flaw> {
        Self::parse_with_warnings(text).map(|(root, _)| root)
    }

    /// Also gives each repeat of a key, which replaces the earlier value as in CloudFormation.
    pub fn parse_with_warnings(text: &str) -> Result<(Self, Vec<Flaw>), Flaw> {
        if text.len() > MAX_FILE_MIB << 20 {
            let message = format!("the file passes the limit of {MAX_FILE_MIB} MiB");
            return Err(Flaw::new(Position::START, message));
        }
        // The parser scans a whole bracketed collection before it yields any of it.
        let separators = text.bytes().filter(|byte| b",:[{".contains(byte)).count();
        (Budget::default().spend(separators, 0))
            .map_err(|limit| Flaw::new(Position::START, format!("the file passes {limit}")))?;
        let escaped = escape_for_yaml(text);
        let mut builder = Builder {
            parser: Parser::new_from_str(&escaped),
            anchors: HashMap::new(),
            budget: Budget::default(),
            warnings: Vec::new(),
        };
        let root = builder.only_document().map_err(|flaw| with_hint(flaw, text))?;
        Ok((root, builder.warnings))
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    budget: Budget,
    warnings: Vec<Flaw>,
}

impl<'a> Builder<'a> {
    fn only_document(&mut self) -> Result<Node, Flaw> {
        let mut found = None;
        loop {
            let node = match self.next()? {
                (Event::StreamEnd { .. }, _) => {
                    return found.ok_or_else(|| Flaw::new(Position::START, "the file is empty"));
                }
                (
                    Event::StreamStart { .. }
                    | Event::DocumentStart { .. }
                    | Event::DocumentEnd { .. },
                    _,
                ) => continue,
                (event, at) => self.node(event, at, 0)?,
            };
            let at = node.at;
            if !node.is_null() && found.replace(node).is_some() {
                return Err(Flaw::new(at, "a second document starts here; a file holds one"));
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Position), Flaw> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, position(&span.start))),
            Some(Err(error)) => Err(syntax_flaw(&error)),
            None => Err(Flaw::new(Position::START, "the file ends too early")),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node, Flaw> {
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        self.spend(at, (1, 0))?;
        let (content, anchor, tag) = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, at, depth),
            Event::Scalar {
                value, style: ScalarStyle::Plain { .. }, anchor_id, tag: None, ..
            } => (plain(value), anchor_id, None),
            Event::Scalar { value, anchor_id, tag, .. } => {
                (Content::Text(value.into()), anchor_id, tag)
            }
            Event::SequenceStart { anchor_id, tag, .. } => (self.list(depth)?, anchor_id, tag),
            Event::MappingStart { anchor_id, tag, .. } => (self.map(depth)?, anchor_id, tag),
            _ => return Err(Flaw::new(at, "a value is missing here")),
        };
        let node = long_form(Node::new(at, content), tag.as_deref());
        if anchor != 0 {
            self.spend(at, node.size())?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, at: Position, depth: usize) -> Result<Node, Flaw> {
        let Some(node) = self.anchors.get(&anchor).cloned() else {
            return Err(Flaw::new(at, "an alias cannot be used inside its own anchor"));
        };
        if depth + node.height() > MAX_DEPTH {
            return Err(too_deep(at));
        }
        self.spend(at, node.size())?;
        Ok(Node { at, ..node })
    }

    fn list(&mut self, depth: usize) -> Result<Content, Flaw> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(Content::List(items)),
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Content, Flaw> {
        let mut entries: IndexMap<String, Node> = IndexMap::new();
        let mut merged = Vec::new();
        loop {
            let (key, style, at) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (Event::Scalar { value, style, .. }, at) => (value, style, at),
                (_, at) => {
                    let hint = "a key must be text; a value that starts with {{ needs quotes";
                    return Err(Flaw::new(at, hint));
                }
            };
            let (event, value_at) = self.next()?;
            let value = Node { at, ..self.node(event, value_at, depth + 1)? };
            if key == "<<" && matches!(style, ScalarStyle::Plain { .. }) {
                merged.push(value);
            } else if let Some(first) = entries.insert(key.into(), value) {
                let message = format!("this key replaces the one on line {}", first.at.line);
                self.warnings.push(Flaw::new(at, message));
            }
        }
        for source in merged.iter().flat_map(Node::one_or_many) {
            let map = source.map().ok_or_else(|| Flaw::new(source.at, "<< can only merge maps"))?;
            self.spend(source.at, source.size())?;
            for (key, value) in map {
                entries.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        Ok(Content::Map(Box::new(entries)))
    }

    fn spend(&mut self, at: Position, (values, bytes): (usize, usize)) -> Result<(), Flaw> {
        self.budget.spend(values, bytes).map_err(|limit| {
            Flaw::new(at, format!("the file, with its aliases expanded, passes {limit}"))
        })
    }
}

/// CloudFormation reads YAML 1.1, in which `yes` and `off` are booleans.
fn plain(text: Cow<'_, str>) -> Content {
    Content::Text(match &*text {
        "" | "~" | "null" | "Null" | "NULL" => return Content::Null,
        "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => "true".into(),
        "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => "false".into(),
        _ => text.into(),
    })
}

fn long_form(node: Node, tag: Option<&Tag>) -> Node {
    let Some(tag) = tag.filter(|tag| tag.handle() == "!") else { return node };
    let name = match tag.suffix() {
        name @ ("Ref" | "Condition") => name.to_owned(),
        function => format!("Fn::{function}"),
    };
    Node::new(node.at, Content::Map(Box::new(IndexMap::from([(name, node)]))))
}

/// JSON is YAML, except that it may hold a few unprintable characters without an escape.
fn escape_for_yaml(text: &str) -> Cow<'_, str> {
    let is_unprintable = |letter| matches!(letter, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_unprintable) || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return text.into();
    }
    let written = |letter: char| match is_unprintable(letter) {
        true => format!("\\u{:04x}", u32::from(letter)),
        false => letter.into(),
    };
    text.chars().map(written).collect()
}

fn position(marker: &Marker) -> Position {
    Position { line: marker.line().max(1), column: marker.col() + 1 }
}

fn syntax_flaw(error: &ScanError) -> Flaw {
    let at = position(error.marker());
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => too_deep(at),
        _ => Flaw::new(at, format!("{MALFORMED}: {}", error.info())),
    }
}

/// Names two causes of a syntax error that are hard to see, or that the parser reports lines later.
fn with_hint(flaw: Flaw, text: &str) -> Flaw {
    let lines =
        text.lines().take(flaw.at.line).zip(1..).filter(|_| flaw.message.starts_with(MALFORMED));
    let hints = lines.filter_map(|(text, line)| {
        let hint = match text.trim_start_matches([' ', '\t']) {
            text if text.starts_with("// ") => "// does not start a comment in JSON or YAML",
            text if text.starts_with('\u{a0}') || text.contains(":\u{a0}") => {
                "a non-breaking space stands where an ordinary one is needed"
            }
            _ => return None,
        };
        Some(format!("{} (line {line}: {hint})", flaw.message))
    });
    hints.last().map_or(flaw.clone(), |message| Flaw::new(flaw.at, message))
}

fn too_deep(at: Position) -> Flaw {
    Flaw::new(at, format!("the file passes the limit of {MAX_DEPTH} levels of nesting"))
}
