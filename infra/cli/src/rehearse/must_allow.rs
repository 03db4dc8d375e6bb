//! A rehearsal allows everything, and notes what a deployment would have had to allow.

use std::collections::{BTreeMap, BTreeSet};

use console::style;
use longhaul_engine::{Allowance, Use};
use serde::Serialize;

use crate::mask::Mask;
use crate::output::table;

/// The values that each of the deployment's parameters must cover.
#[derive(Default, Serialize)]
pub struct MustAllow(BTreeMap<Allowance, BTreeSet<String>>);

impl MustAllow {
    pub fn add(&mut self, uses: &[Use], mask: &Mask) {
        for Use { parameter, value, .. } in uses {
            self.0.entry(*parameter).or_default().insert(mask.show(value));
        }
    }

    pub fn add_event(&mut self) {
        self.0.entry(Allowance::EventSenders).or_default().insert("(the sender's role)".into());
    }

    /// Nothing if a deployment with no parameters will do.
    pub fn text(&self) -> Option<String> {
        let rows = self.0.iter().flat_map(|(parameter, values)| {
            values.iter().map(|value| [parameter.name().to_owned(), value.clone()])
        });
        let rows: Vec<_> = rows.collect();
        let title = style("The deployment's parameters must allow").bold();
        (!rows.is_empty()).then(|| format!("\n{title}\n{}", table("  ", &rows)))
    }
}
