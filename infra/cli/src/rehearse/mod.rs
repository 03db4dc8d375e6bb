//! The real engine and cloud clients, run on virtual time against a simulator.

mod adoption;
mod must_allow;
mod render;
mod stage;
mod timeline;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use console::style;
use longhaul_embedded::{VirtualClock, World};
use longhaul_engine::{Kinds, Outputs};
use longhaul_sim::{Fault, Pace, Server, Simulator};
use longhaul_stack::{Ending, Environment, Options, Stack, Template};
use serde::Serialize;
use serde_json::json;
use stage::Stage;
use timeline::Line;

use crate::cloud_url::CloudUrl;
use crate::failure::{Failure, Outcome};
use crate::mask::{MASKED, Mask};
use crate::output::{self, duration, printable};
use crate::source::{Content, Event, Parameters, Purpose, Source};
use crate::validate::{fail_on_errors, require_valid};

#[derive(clap::Args)]
pub struct Args {
    /// Templates: create from the first, update to each next, then delete. Event files: deliver in order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    parameters: Parameters,
    /// Make a cloud call go wrong, such as reject:ResizeCluster, throttle::5 or takes=2h:CreateCluster
    #[arg(long = "fault", value_name = "MISHAP[:CALL[:TIMES]]")]
    faults: Vec<Fault>,
    /// Leave a failed create or update as it is, and deploy the next template on top of it
    #[arg(long)]
    disable_rollback: bool,
    /// Send every cloud call to this loopback address, and not to the built-in simulator
    #[arg(long, value_name = "URL", conflicts_with = "faults")]
    cloud_url: Option<CloudUrl>,
}

/// One stack operation, or one event.
#[derive(Serialize)]
struct Step {
    action: Action,
    file: Option<String>,
    succeeded: bool,
    timeline: Vec<Line>,
    outputs: BTreeMap<String, String>,
    /// By logical id or key.
    attributes: BTreeMap<String, Outputs>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Create,
    Update,
    Delete,
    Event,
}

struct Rehearsal {
    stack: Stack<Stage>,
    options: Options,
    steps: Vec<Step>,
    json: bool,
}

pub async fn run(args: Args, json: bool) -> Outcome {
    let clock = VirtualClock::default();
    let (url, simulator, _server) = match args.cloud_url {
        Some(url) => (url, None, None),
        None => {
            let simulator = clock.simulator(Pace::REAL);
            args.faults.into_iter().for_each(|fault| simulator.inject(fault));
            let server = (Server::start(simulator.clone()).await).map_err(|error| {
                Failure::new(format!("the simulator cannot listen on loopback: {error}"))
            })?;
            (server.url().parse().map_err(Failure::new)?, Some(simulator), Some(server))
        }
    };
    let kinds = longhaul_catalog::kinds(&url.access());
    // A fresh simulator gives the same rehearsal every time. A lasting one remembers request ids.
    let serial = if simulator.is_some() { 0 } else { fastrand::u32(..) };
    let sources = args.parameters.load(&args.files, &kinds, Purpose::Rehearse { serial })?;
    if !sources.iter().all(|source| source.is_deliverable) {
        return require_valid(&sources, json);
    }
    // Longhaul will refuse these, and the rehearsal shows what a stack does then.
    sources.iter().for_each(Source::show_errors);
    let notices = notices(&sources, &kinds);
    if !json {
        let clouds = if simulator.is_some() { "simulated clouds" } else { "the given address" };
        output::progress(format!(
            "Rehearsing on virtual time against {clouds}. Nothing real is touched."
        ));
        notices.iter().try_for_each(|notice| {
            output::result(format!("{} {notice}", style("Notice:").yellow()))
        })?;
    }

    let mask = sources.iter().map(|source| &source.mask).collect();
    let stage =
        Stage::new(World::new(kinds.clone(), clock), kinds, simulator.clone(), mask, serial);
    let mut rehearsal = Rehearsal {
        stack: Stack::new(stage, Environment { serial, ..Environment::default() }),
        options: Options { disable_rollback: args.disable_rollback, ..Options::default() },
        steps: Vec::new(),
        json,
    };
    rehearsal.play(&sources).await?;
    for fault in simulator.iter().flat_map(Simulator::take_faults) {
        let call = printable(fault.operation.as_deref().unwrap_or("any call"));
        output::progress(format!(
            "warning: the fault on {call} was not used up; the timeline names the calls made"
        ));
    }
    rehearsal.conclude(&notices, fail_on_errors(&sources)).await
}

/// What every user of the kinds in these files must know.
fn notices(sources: &[Source], kinds: &Kinds) -> Vec<&'static str> {
    let used: Vec<_> = (kinds.0.iter().map(|kind| kind.profile()))
        .filter(|profile| sources.iter().any(|source| source.uses(profile.type_name)))
        .collect();
    if used.is_empty() && sources.iter().all(|source| source.template().is_some()) {
        return vec![
            "No resource here has one of Longhaul's types, so all are placeholders and nothing is tested.",
        ];
    }
    used.iter().filter_map(|profile| profile.notice).collect()
}

impl Rehearsal {
    async fn play(&mut self, sources: &[Source]) -> Outcome {
        let mut exists = false;
        for source in sources {
            match &source.content {
                Content::Events(events) => {
                    for event in events {
                        self.deliver(source, event).await?;
                    }
                }
                Content::Template(template) => match self.deploy(source, template, exists).await? {
                    Ending::RolledBack if !exists => return Ok(()),
                    // CloudFormation takes no further update.
                    Ending::Stuck => return Ok(()),
                    Ending::Complete | Ending::RolledBack | Ending::Halted => exists = true,
                },
                Content::Unreadable => {}
            }
        }
        if exists {
            let ending = self.stack.delete().await;
            self.finish_stack_step(Action::Delete, None, ending, true).await?;
        }
        Ok(())
    }

    async fn deploy(
        &mut self,
        source: &Source,
        template: &Template,
        exists: bool,
    ) -> Outcome<Ending> {
        let (action, ending) = if exists {
            (Action::Update, self.stack.update(template, self.options).await)
        } else {
            (Action::Create, self.stack.create(template, self.options).await)
        };
        // A stack that succeeded is free to go on while Longhaul is still working.
        self.finish_stack_step(action, Some(source), ending, ending != Ending::Complete).await?;
        Ok(ending)
    }

    async fn finish_stack_step(
        &mut self,
        action: Action,
        source: Option<&Source>,
        ending: Ending,
        wait: bool,
    ) -> Outcome {
        if wait {
            self.stack.provider().finish_work().await;
        }
        let mask = self.stack.provider().mask.clone();
        let outputs = self.stack.outputs().iter().map(|(name, node)| {
            let value = if node.secret {
                MASKED.to_owned()
            } else {
                mask.show(&output::value(Some(&node.to_json())))
            };
            (printable(name), value)
        });
        let attributes = (self.stack.resources().iter()).filter_map(|(id, resource)| {
            Some((id.clone(), masked(resource.data.as_ref()?, &mask)))
        });
        let step = Step {
            action,
            file: source.map(|source| source.name.clone()),
            succeeded: ending == Ending::Complete,
            outputs: outputs.collect(),
            attributes: attributes.collect(),
            timeline: self.stack.provider().timeline.take(),
        };
        self.show(step)
    }

    async fn deliver(&mut self, source: &Source, event: &Event) -> Outcome {
        let stage = self.stack.provider();
        let attributes = masked(&stage.deliver(event).await, &stage.mask);
        let timeline = stage.timeline.take();
        let name = timeline.last().map(|line| line.name.clone()).unwrap_or_default();
        self.show(Step {
            action: Action::Event,
            file: Some(source.name.clone()),
            succeeded: timeline.iter().all(|line| line.what.failure().is_none()),
            outputs: BTreeMap::new(),
            attributes: event.resource_type().map(|_| (name, attributes)).into_iter().collect(),
            timeline,
        })
    }

    fn show(&mut self, step: Step) -> Outcome {
        if !self.json {
            output::result(format!("\n{}", render::step(&step)))?;
        }
        self.steps.push(step);
        Ok(())
    }

    async fn conclude(mut self, notices: &[&str], checked: Outcome) -> Outcome {
        let seconds = self.stack.provider().seconds();
        // A delete that fails in an update's clean-up fails no stack, but it leaves a resource behind.
        let mut lines = self.steps.iter().flat_map(|step| &step.timeline);
        let failure = lines.find_map(|line| {
            let named = format!("{}: {}", line.name, line.what.failure()?);
            Some(named.trim_start_matches(": ").to_owned())
        });
        let failure = failure.or(self.stack.provider().left_behind().await);
        let outcome = failure.map_or(checked, |failure| Err(Failure::new(failure)));
        let must_allow = &self.stack.provider().must_allow;
        if self.json {
            let report = json!({
                "succeeded": outcome.is_ok(),
                "seconds": seconds,
                "notices": notices,
                "steps": self.steps,
                "must_allow": must_allow,
            });
            output::json(&report)?;
        } else {
            must_allow.text().map_or(Ok(()), output::result)?;
            let verdict =
                if outcome.is_ok() { style("succeeded").green() } else { style("failed").red() };
            let time = duration(Duration::from_secs(seconds));
            output::result(format!(
                "\nThe rehearsal {} after {time} of virtual time.",
                verdict.bold()
            ))?;
        }
        outcome
    }
}

fn masked(attributes: &Outputs, mask: &Mask) -> Outputs {
    attributes.iter().map(|(name, value)| (printable(name), mask.show(value))).collect()
}
