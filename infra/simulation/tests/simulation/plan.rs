//! `plan` against the engine, over edits drawn from each kind's schema.

use std::collections::BTreeSet;

use fastrand::Rng;
use longhaul_embedded::{Fixture, merged};
use longhaul_engine::journal::Happening;
use longhaul_engine::{Path, Plan, Unset};
use longhaul_protocol::cloudformation::Status;
use longhaul_sim::project_number;
use longhaul_simulation::{Sampler, Samples};
use serde_json::{Value, json};

use crate::simulation::{chosen_samples, number};
use crate::{fixture, succeeds};

/// For each kind, unless `LONGHAUL_SIM_LIVES` says otherwise.
const LIVES: u64 = 12;
const EDITS_IN_A_LIFE: u64 = 12;
const MOST_PERCENT_UNKNOWABLE: u64 = 25;

/// One resource, going through its edits.
struct Life {
    stack: Fixture,
    sampler: Sampler,
    random: Rng,
    /// What `plan` has called kept, and no later edit has given again.
    kept: BTreeSet<Path>,
    unknowable: u64,
    faults: Vec<String>,
}

impl Life {
    async fn live(samples: &Samples, seed: u64) -> Self {
        let mut stack = fixture(&samples.resource_type).await;
        let sampler = Sampler::new(stack.kind.clone(), samples.clone());
        succeeds(&stack.create(samples.plain()).await);
        let random = Rng::with_seed(seed);
        let mut life =
            Self { stack, sampler, random, kept: BTreeSet::new(), unknowable: 0, faults: vec![] };
        let focus = life.sampler.focus(&mut life.random);
        for turn in 1..=EDITS_IN_A_LIFE {
            let new = life.draw(&focus);
            life.update(new).await;
            if turn % 4 == 0 {
                life.compare_with_a_new_resource().await;
            }
        }
        life
    }

    fn draw(&mut self, focus: &[Path]) -> Value {
        let (sampler, random) = (&self.sampler, &mut self.random);
        let edited = sampler.edited(&self.stack.properties, focus, random);
        let edited = match random.u8(..12) {
            0 => sampler.with_fixed_field_edited(&edited, random),
            1 => sampler.respelt(&edited, random),
            _ => edited,
        };
        let policy =
            json!({ "AllowReplacement": random.bool(), "DeletionProtection": random.u8(..8) == 0 });
        merged(&edited, &policy)
    }

    async fn update(&mut self, new: Value) {
        let stack = &mut self.stack;
        let read = |properties: &Value| stack.kind.read(properties.as_object().unwrap()).unwrap();
        let plan = stack.kind.plan(&read(&stack.properties), &read(&new));
        let (old_id, old) = (stack.id.clone(), stack.properties.clone());
        stack.world.recorder.take_entries();
        let answer = stack.update(new.clone()).await;
        let happened = (answer.status, calls(stack));
        if answer.status == Status::Failed {
            succeeds(&stack.roll_back(new.clone()).await);
        } else if stack.id == old_id {
            self.kept.extend(plan.kept.iter().cloned());
            self.kept.retain(|path| path.get(&new).is_none());
        } else {
            self.kept.clear();
        }
        let predicted = prediction(&plan);
        if !plan.unknowable.is_empty() {
            self.unknowable += 1;
        } else if happened != predicted {
            let (edit, reason) = (edit(&self.sampler, &old, &new), answer.reason);
            self.faults.push(format!("{edit}: {happened:?}, not {predicted:?}. {reason}"));
        }
    }

    async fn compare_with_a_new_resource(&mut self) {
        let properties = &self.stack.properties;
        let mut fresh = fixture(&self.sampler.samples.resource_type).await;
        // Some things are allowed only to a resource that exists.
        if fresh.create(properties.clone()).await.status == Status::Failed {
            return;
        }
        let shown =
            async |stack: &Fixture| stack.kind.describe(&stack.id).await.unwrap().unwrap().live;
        let (updated, created) = (shown(&self.stack).await, shown(&fresh).await);
        for path in self.sampler.in_place_paths().filter(|path| !self.kept.contains(path)) {
            let [updated, created] = [&updated, &created].map(|shown| self.value(path, shown));
            if updated != created {
                self.faults
                    .push(format!("{path} is {updated} after edits, and {created} when new"));
            }
        }
    }

    /// With a default for what the cloud leaves out, and without the addresses and spellings that it chooses.
    fn value(&self, path: &Path, shown: &Value) -> Value {
        let default = match self.stack.kind.field(path).map(|(field, _)| &field.unset) {
            Some(Unset::Default(default)) if !default.is_boolean() => default,
            _ => &Value::Null,
        };
        plain(path.get(shown).unwrap_or(default))
    }
}

fn plain(value: &Value) -> Value {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(plain).collect(),
        Value::Object(block) => {
            block.iter().map(|(name, inner)| (name.clone(), plain(inner))).collect()
        }
        Value::String(text) if text.parse::<std::net::IpAddr>().is_ok() => "an address".into(),
        Value::String(text) => text.replace(&project_number("my-project"), "my-project").into(),
        Value::Array(_) | Value::Bool(false) => Value::Null,
        _ => value.clone(),
    }
}

fn prediction(plan: &Plan) -> (Status, Vec<String>) {
    let mut calls: Vec<_> = plan.calls.iter().map(|planned| planned.call.name.to_owned()).collect();
    calls.dedup();
    match (plan.refusals.is_empty(), plan.replacing.is_empty()) {
        (false, _) => (Status::Failed, Vec::new()),
        (true, false) => (Status::Success, vec!["Create".to_owned()]),
        (true, true) => (Status::Success, calls),
    }
}

/// One planned call can take several requests, with a stop and a start around them. A create takes
/// whatever more it needs.
fn calls(stack: &Fixture) -> Vec<String> {
    let entries = stack.world.recorder.take_entries().into_iter();
    let calls = entries.filter_map(|entry| match entry.happening {
        Happening::Called { call, .. } if call != "Pause" && call != "Resume" => Some(call),
        _ => None,
    });
    let mut calls: Vec<_> = calls.collect();
    calls.dedup();
    if calls.first().is_some_and(|first| first == "Create") {
        calls.truncate(1);
    }
    calls
}

fn edit(sampler: &Sampler, old: &Value, new: &Value) -> String {
    let paths = &sampler.kind.leaves(old) | &sampler.kind.leaves(new);
    let changes = paths.iter().filter(|path| path.get(old) != path.get(new));
    let describe =
        |path: &Path| format!("{path} {} to {}", json!(path.get(old)), json!(path.get(new)));
    changes.map(describe).collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn plan_predicts_each_edit_and_only_kept_values_depend_on_earlier_ones() {
    let (mut edits, mut unknowable, mut faults) = (0, 0, Vec::new());
    for samples in chosen_samples() {
        for seed in 0..number("LONGHAUL_SIM_LIVES", LIVES) {
            let life = Life::live(&samples, seed).await;
            edits += EDITS_IN_A_LIFE;
            unknowable += life.unknowable;
            let name = &samples.resource_type;
            faults.extend(life.faults.first().map(|fault| format!("{name}, life {seed}: {fault}")));
        }
    }
    println!("plan marked {unknowable} of {edits} edits as unknowable");
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    assert!(100 * unknowable <= MOST_PERCENT_UNKNOWABLE * edits);
}
