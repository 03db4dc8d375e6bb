//! What happened in a run, by name, so that it can show what it covered and what it let pass.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Of stacks and of events.
    pub requests: u64,
    /// What the histories drew, and the faults that were injected.
    pub covered: BTreeMap<&'static str, u64>,
    /// The verdicts that were judged, by what predicted them.
    pub predicted: BTreeMap<&'static str, u64>,
    /// A request counts once, under its first excuse.
    pub excused: BTreeMap<&'static str, u64>,
}

impl Tally {
    pub(crate) fn cover(&mut self, what: &'static str) {
        *self.covered.entry(what).or_default() += 1;
    }

    pub(crate) fn predict(&mut self, what: &'static str) {
        *self.predicted.entry(what).or_default() += 1;
    }

    pub(crate) fn excuse(&mut self, what: &'static str) {
        *self.excused.entry(what).or_default() += 1;
    }

    pub fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        for (sums, counts) in [
            (&mut self.covered, &other.covered),
            (&mut self.predicted, &other.predicted),
            (&mut self.excused, &other.excused),
        ] {
            counts.iter().for_each(|(what, count)| *sums.entry(what).or_default() += count);
        }
    }

    pub fn percent_excused(&self) -> f64 {
        100.0 * self.excused.values().sum::<u64>() as f64 / self.requests.max(1) as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            ("Covered", &self.covered),
            ("Predicted", &self.predicted),
            ("Excused", &self.excused),
        ];
        for (title, counts) in lists {
            writeln!(formatter, "{title}:")?;
            counts
                .iter()
                .try_for_each(|(what, count)| writeln!(formatter, "{count:>10}  {what}"))?;
        }
        write!(
            formatter,
            "{:.3}% of {} requests were excused",
            self.percent_excused(),
            self.requests
        )
    }
}
