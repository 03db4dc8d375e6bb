//! Templates and event files, read and checked offline.

mod candidates;
mod check;
mod diagnostic;
mod events;
mod placeholders;
mod places;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use candidates::PLACEHOLDER_PASSWORD;
use check::Checker;
pub use diagnostic::Diagnostic;
pub use events::Event;
use longhaul_engine::Kinds;
use longhaul_stack::limits::MAX_FILE_MIB;
use longhaul_stack::{Environment, Flaw, Inputs, Node, Position, Template};
pub use placeholders::{Filled, fill_placeholders};

use crate::failure::{Failure, Outcome};
use crate::input::decode;
use crate::mask::Mask;
use crate::output::{printable, progress};

/// For each file.
const MAX_ERRORS: usize = 100;

#[derive(clap::Args)]
pub struct Parameters {
    /// A value for a template's parameter; repeat it for each
    #[arg(short, long = "parameter", value_name = "KEY=VALUE")]
    parameters: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Every resource is held to the rules for a new one.
    Validate,
    Plan,
    /// A parameter without a value is an error, where otherwise it is unknown.
    Rehearse {
        serial: u32,
    },
}

pub struct Source {
    pub name: String,
    pub content: Content,
    pub errors: Vec<Diagnostic>,
    /// CloudFormation or EventBridge would take the file, even if Longhaul then refuses part of it.
    pub is_deliverable: bool,
    pub mask: Mask,
}

pub enum Content {
    Template(Box<Template>),
    Events(Vec<Event>),
    Unreadable,
}

impl Parameters {
    pub fn values(&self) -> Outcome<BTreeMap<String, String>> {
        // Not a value parser, because clap's error would repeat what may be a password.
        let pairs = self.parameters.iter().map(|pair| {
            let (key, value) = pair.split_once('=')?;
            Some((key.to_owned(), value.to_owned()))
        });
        (pairs.collect::<Option<_>>())
            .ok_or_else(|| Failure::Usage("--parameter takes KEY=VALUE".into()))
    }

    pub fn load(&self, files: &[PathBuf], kinds: &Kinds, purpose: Purpose) -> Outcome<Vec<Source>> {
        let parameters = self.values()?;
        // The AWS CLI takes several after one option. Naming the "file" could show a password.
        if files.iter().any(|file| file.to_string_lossy().contains('=') && !file.exists()) {
            return Err(Failure::Usage("each KEY=VALUE needs its own --parameter".into()));
        }
        let (require_parameters, serial) = match purpose {
            Purpose::Rehearse { serial } => (true, serial),
            Purpose::Validate | Purpose::Plan => (false, 0),
        };
        let environment = Environment { serial, ..Environment::default() };
        let inputs = Inputs { environment, parameters, require_parameters };
        let sources: Vec<Source> = files
            .iter()
            .map(|file| Source::load(file, &inputs, Checker::new(kinds, purpose)))
            .collect();

        let templates = sources.iter().filter_map(Source::template);
        let declared: Vec<&str> = templates
            .flat_map(|template| template.parameters().keys())
            .map(String::as_str)
            .collect();
        let all_read = sources.iter().all(|source| !matches!(source.content, Content::Unreadable));
        match inputs.parameters.keys().find(|key| all_read && !declared.contains(&key.as_str())) {
            Some(key) => {
                let what = "a parameter of any template given";
                Err(Failure::new(Flaw::unknown(Position::START, key, what, declared).message))
            }
            None => Ok(sources),
        }
    }
}

impl Source {
    pub fn template(&self) -> Option<&Template> {
        match &self.content {
            Content::Template(template) => Some(template),
            Content::Events(_) | Content::Unreadable => None,
        }
    }

    pub fn uses(&self, type_name: &str) -> bool {
        let is_it = |name: &str| name.eq_ignore_ascii_case(type_name);
        match &self.content {
            Content::Template(template) => {
                template.resources.values().any(|resource| is_it(&resource.resource_type))
            }
            Content::Events(events) => events.iter().filter_map(Event::resource_type).any(is_it),
            Content::Unreadable => false,
        }
    }

    pub fn show_errors(&self) {
        self.errors.iter().for_each(progress);
    }

    fn load(path: &Path, inputs: &Inputs, mut checker: Checker<'_>) -> Self {
        let name = printable(&path.display().to_string());
        let text = decode(path, MAX_FILE_MIB).map_err(|why| Flaw::new(Position::START, why));
        let parsed = text.as_deref().map_err(Flaw::clone).and_then(Node::parse_with_warnings);
        let (content, mut flaws) = match parsed {
            Ok((root, warnings)) => {
                for Flaw { at, message } in warnings.iter().take(MAX_ERRORS) {
                    progress(format_args!("{name}:{}:{}: warning: {message}", at.line, at.column));
                }
                read(root, inputs, &mut checker)
            }
            Err(flaw) => (Content::Unreadable, vec![flaw]),
        };
        let is_deliverable = flaws.is_empty();
        let Checker { problems, mask, .. } = checker;
        flaws.extend(problems);
        flaws.sort();
        flaws.dedup();
        flaws.truncate(MAX_ERRORS + 1);
        if let Some(last) = flaws.get_mut(MAX_ERRORS) {
            last.message = format!("there are more errors than these {MAX_ERRORS}");
        }
        let lines: Vec<&str> =
            text.iter().filter(|_| !flaws.is_empty()).flat_map(|text| text.lines()).collect();
        let errors = flaws.iter().map(|Flaw { at, message }| {
            Diagnostic::new(&name, *at, mask.show(message), lines.get(at.line - 1).copied())
        });
        Self { errors: errors.collect(), name, content, is_deliverable, mask }
    }
}

fn read(root: Node, inputs: &Inputs, checker: &mut Checker<'_>) -> (Content, Vec<Flaw>) {
    let mut flaws = Vec::new();
    if let Some(events) = events::read(&root, &mut flaws) {
        events.iter().for_each(|event| checker.event(event));
        return (Content::Events(events), flaws);
    }
    if events::field(&root, "Resources").is_none() {
        let message =
            "this is neither a template, with Resources, nor an event, with a detail-type";
        return (Content::Unreadable, vec![Flaw::new(root.at, message)]);
    }
    let (template, flaws) = Template::read(root, inputs);
    checker.template(&template);
    checker.attributes(&template);
    (Content::Template(Box::new(template)), flaws)
}
