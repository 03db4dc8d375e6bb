use std::path::PathBuf;

use longhaul_engine::Kinds;
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::output::{self, count};
use crate::source::{Content, Parameters, Purpose, Source};

#[derive(clap::Args)]
pub struct Args {
    /// Templates and event files, in JSON or YAML
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    parameters: Parameters,
}

pub fn run(args: &Args, kinds: &Kinds, json: bool) -> Outcome {
    let sources = args.parameters.load(&args.files, kinds, Purpose::Validate)?;
    if !json {
        for source in sources.iter().filter(|source| source.errors.is_empty()) {
            output::result(format!("{}: valid ({})", source.name, summary(source, kinds)))?;
        }
    }
    require_valid(&sources, json)?;
    if json { output::json(&json!({"valid": true, "errors": []})) } else { Ok(()) }
}

/// Shows every error, and fails if there is one.
pub fn require_valid(sources: &[Source], json: bool) -> Outcome {
    let errors: Vec<_> = sources.iter().flat_map(|source| &source.errors).collect();
    if json && !errors.is_empty() {
        output::json(&json!({"valid": false, "errors": errors}))?;
    } else {
        sources.iter().for_each(Source::show_errors);
    }
    fail_on_errors(sources)
}

pub fn fail_on_errors(sources: &[Source]) -> Outcome {
    match sources.iter().map(|source| source.errors.len()).sum() {
        0 => Ok(()),
        errors => Err(Failure::new(format!("found {}", count(errors, "error")))),
    }
}

fn summary(source: &Source, kinds: &Kinds) -> String {
    if let Content::Events(events) = &source.content {
        return count(events.len(), "event");
    }
    let resources = source.template().into_iter().flat_map(|template| template.resources.values());
    let (own, other): (Vec<_>, Vec<_>) = resources.partition(|resource| {
        kinds.get(&resource.resource_type).is_some()
            || longhaul_engine::Wait::is_type(&resource.resource_type)
    });
    let own = count(own.len(), "Longhaul resource");
    if other.is_empty() { own } else { format!("{own}, {} of other types", other.len()) }
}
