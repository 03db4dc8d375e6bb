//! What an update from one template to another would do, without asking any cloud.

mod changes;
mod render;
mod side;

use std::path::PathBuf;

use changes::{ResourcePlan, Step};
use longhaul_engine::Kinds;
use serde_json::json;

use crate::failure::{Failure, Outcome};
use crate::mask::Mask;
use crate::output::{self, count};
use crate::source::{Parameters, Purpose, Source};
use crate::validate::require_valid;

const NOT_KNOWN_OFFLINE: &str = "This plan supposes that each resource is as the old template says. It \
    cannot see drift, a pause, a secret's value behind its reference, or what the cloud will accept.";

#[derive(clap::Args)]
pub struct Args {
    /// The template that is deployed
    old: PathBuf,
    /// The template to update to
    new: PathBuf,
    #[command(flatten)]
    parameters: Parameters,
}

pub fn run(args: Args, kinds: &Kinds, json: bool) -> Outcome {
    let sources = args.parameters.load(&[args.old, args.new], kinds, Purpose::Plan)?;
    require_valid(&sources, json)?;
    let templates: Vec<_> = sources.iter().filter_map(Source::template).collect();
    let [old, new] = templates[..] else {
        return Err(Failure::new("plan compares two templates, and not event files"));
    };
    let mask: Mask = sources.iter().map(|source| &source.mask).collect();

    let plans: Vec<ResourcePlan> = changes::between(old, new, kinds, &mask);
    if json {
        output::json(&json!({"resources": plans, "caveat": NOT_KNOWN_OFFLINE}))?;
    } else {
        output::result(format!("{}\n{NOT_KNOWN_OFFLINE}", render::plans(&plans)))?;
    }
    match plans.iter().filter(|plan| plan.step == Step::Refuse).count() {
        0 => Ok(()),
        refused => Err(Failure::new(format!(
            "the update would be refused for {}",
            count(refused, "resource")
        ))),
    }
}
