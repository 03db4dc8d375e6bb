//! Every project has a number, which the APIs take in place of its id.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The number of the simulated project with this id.
pub fn project_number(id: &str) -> String {
    (100_000_000_000 + digest(id) % 900_000_000_000).to_string()
}

/// A name under `projects/`, with the project's number in place of its id.
pub(super) fn numbered(name: &str) -> String {
    match name.split('/').nth(1) {
        Some(project) if project.parse::<u64>().is_err() => {
            name.replacen(&format!("/{project}"), &format!("/{}", project_number(project)), 1)
        }
        _ => name.to_owned(),
    }
}

/// The known name that `name` is another spelling of, or else itself.
pub(super) fn as_known<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wanted = numbered(name);
    known.into_iter().find(|one| numbered(one) == wanted).unwrap_or(name).to_owned()
}

pub(super) fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
