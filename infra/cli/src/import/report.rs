//! What was imported, what was not, and what to do next.

use std::collections::{BTreeMap, HashMap};

use longhaul_engine::Problem;
use longhaul_stack::limits::{MAX_FILE_MIB, MAX_PARAMETERS, MAX_RESOURCES};
use serde::Serialize;
use serde_json::Value;

use crate::output::{count, printable, progress};

const NAMES_SHOWN: usize = 5;

#[derive(Default, Serialize)]
pub(super) struct Report {
    template: Value,
    /// Each logical id, with its address in the state.
    imported: BTreeMap<String, Option<String>>,
    /// Addresses, by the reason.
    skipped: BTreeMap<String, Vec<String>>,
    /// Addresses, by the attribute and the reason.
    left_out: BTreeMap<String, Vec<String>>,
    warnings: Vec<String>,
    /// To run once the stack is deployed.
    commands: Vec<String>,
}

impl Report {
    pub fn skip(&mut self, address: &str, why: impl Into<String>) {
        self.skipped.entry(why.into()).or_default().push(address.to_owned());
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn import(&mut self, logical_id: &str, address: Option<&str>, left_out: Vec<Problem>) {
        self.imported.insert(logical_id.to_owned(), address.map(str::to_owned));
        address.into_iter().for_each(|address| self.forget(address));
        for problem in left_out {
            let names = self.left_out.entry(problem.to_string()).or_default();
            names.push(address.unwrap_or(logical_id).to_owned());
            names.dedup();
        }
    }

    pub fn forget(&mut self, address: &str) {
        self.commands.push(format!("terraform state rm '{}'", address.replace('\'', r"'\''")));
    }

    pub fn check_counts(&mut self, resources: usize, parameters: usize) {
        self.check(resources, MAX_RESOURCES, "resources");
        self.check(parameters, MAX_PARAMETERS, "parameters");
    }

    pub fn check_size(&mut self, bytes: usize) {
        self.check(bytes, MAX_FILE_MIB << 20, "bytes");
    }

    pub fn addresses(&self) -> HashMap<&str, &str> {
        self.imported
            .iter()
            .filter_map(|(id, address)| Some((id.as_str(), address.as_deref()?)))
            .collect()
    }

    pub fn with_template(self, template: Value) -> Self {
        Self { template, ..self }
    }

    pub fn print(&self) {
        let say = |line: String| progress(printable(&line));
        for (why, addresses) in &self.skipped {
            say(format!("Skipped {}: {why}", listed(addresses)));
        }
        for (what, addresses) in &self.left_out {
            say(format!("Left out of {}: {what}", listed(addresses)));
        }
        self.warnings.iter().for_each(|warning| say(format!("Warning: {warning}")));
        if !self.imported.is_empty() {
            say(format!("The template adopts {}.", count(self.imported.len(), "resource")));
        }
        if !self.commands.is_empty() {
            progress("Once it is deployed, delete them from the Terraform configuration and run:");
            self.commands.iter().for_each(|command| say(format!("  {command}")));
        }
    }

    fn check(&mut self, amount: usize, limit: usize, unit: &str) {
        if amount > limit {
            self.warn(format!("CloudFormation takes {limit} {unit} in a template, not {amount}; import parts with --only"));
        }
    }
}

fn listed(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
