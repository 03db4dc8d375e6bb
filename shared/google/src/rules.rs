//! Offline rules, written as tables.

use longhaul_engine::{Path, Problem};

/// Whether it is broken, the field, the message, and the other properties whose values it rests on.
pub type Rule<'a> = (bool, &'a str, &'a str, &'a [&'a str]);

/// The rules' fields are below `path`. What they rest on is named from the top.
pub fn broken(path: &Path, rules: &[Rule<'_>]) -> Vec<Problem> {
    let below =
        |field: &str| field.split_terminator('.').fold(path.clone(), |path, name| path.join(name));
    let broken = rules.iter().filter(|(is_broken, ..)| *is_broken);
    let problem = |&(_, field, message, others): &Rule<'_>| {
        Problem::new(below(field), message).resting_on(others.iter().copied())
    };
    broken.map(problem).collect()
}
