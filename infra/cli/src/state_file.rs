//! What `migrate` and `import` share: a Terraform state, brought up to date.

use std::io::{IsTerminal, stderr};

use indicatif::ProgressBar;
use longhaul_catalog::Access;
use longhaul_google::Lookup;
use longhaul_tfstate::{Defaults, Object, State};

use crate::cloud_url::CloudUrl;
use crate::failure::{Failure, Outcome};
use crate::output;

pub const LIMIT_IN_MIB: usize = 512;
/// Without a terminal, progress is a line for each so many instances.
const INSTANCES_TO_A_LINE: usize = 500;

#[derive(clap::Args)]
pub struct Options {
    /// The Google project of resources whose state names none
    #[arg(long)]
    pub project: Option<String>,
    /// The zone of instances whose state names none
    #[arg(long)]
    pub zone: Option<String>,
    /// Send every cloud call to this loopback address, with dummy credentials
    #[arg(long, value_name = "URL")]
    pub cloud_url: Option<CloudUrl>,
}

impl Options {
    /// Without AWS credentials, which no state needs.
    pub fn access(&self) -> Access {
        let user = || Access::User { aws: aws_config::SdkConfig::builder().build() };
        self.cloud_url.as_ref().map_or_else(user, CloudUrl::access)
    }
}

pub fn parse(text: &str) -> Outcome<State<'_>> {
    State::parse(text).map_err(Failure::new)
}

pub async fn migrate(objects: &mut [Object<'_>], options: &Options) -> Outcome {
    let google = longhaul_catalog::google(&options.access());
    let defaults = Defaults { project: options.project.clone(), zone: options.zone.clone() };
    let (bar, is_terminal) = (ProgressBar::no_length(), stderr().is_terminal());
    let progress = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if !is_terminal && done.is_multiple_of(INSTANCES_TO_A_LINE) {
            output::progress(format_args!("Migrating instances: {done} of {total}"));
        }
    };
    let migrated =
        longhaul_tfstate::migrate(objects, &Lookup::new(google), &defaults, progress).await;
    bar.finish_and_clear();
    migrated.map_err(Failure::new)
}
