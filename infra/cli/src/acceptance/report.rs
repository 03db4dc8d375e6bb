//! The result of a run, which holds nothing that a cloud or the user wrote, so that it can be shared.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::Serialize;

use crate::failure::{Failure, Outcome};
use crate::output;

/// What a step found out, if it was there to find something out.
pub type Tried = Result<Option<&'static str>, StepFailure>;

pub struct StepFailure {
    summary: &'static str,
    /// May name accounts, projects and resources.
    detail: String,
}

#[derive(Serialize)]
pub struct Verdict {
    r#type: &'static str,
    step: &'static str,
    seconds: u64,
    pub error: Option<String>,
    finding: Option<&'static str>,
}

impl StepFailure {
    pub fn new(summary: &'static str, detail: impl Display) -> Self {
        Self { summary, detail: detail.to_string() }
    }

    /// The summary, and of the detail only its statuses, calls and error codes.
    fn shareable(&self) -> String {
        let clauses = self.detail.split([';', '(', ')']).flat_map(|part| part.split(": "));
        let mut codes: Vec<_> = clauses.filter_map(|clause| code(clause.trim())).collect();
        codes.dedup();
        if codes.is_empty() {
            return self.summary.to_owned();
        }
        format!("{} ({})", self.summary, codes.join(", "))
    }
}

/// The call in `Resize of NodeType failed`, or a clause that is a status or an error code.
fn code(clause: &str) -> Option<&str> {
    let call = clause.strip_suffix(" failed").and_then(|call| call.split(' ').next());
    let word = call.unwrap_or(clause);
    let is_identifier = word.starts_with(|first: char| first.is_ascii_uppercase())
        && word.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
    is_identifier.then_some(word)
}

impl Display for StepFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.summary, output::printable(&self.detail))
    }
}

impl From<Failure> for StepFailure {
    fn from(failure: Failure) -> Self {
        Self::new("a call of this command's own failed", failure)
    }
}

impl Verdict {
    pub fn new(r#type: &'static str, step: &'static str, took: Duration, tried: &Tried) -> Self {
        let error = tried.as_ref().err().map(StepFailure::shareable);
        let finding = tried.as_ref().ok().copied().flatten();
        Self { r#type, step, seconds: took.as_secs(), error, finding }
    }

    fn row(&self) -> [String; 4] {
        let outcome = match (&self.error, self.finding) {
            (Some(error), _) => format!("failed: {error}"),
            (None, Some(finding)) => format!("passed: {finding}"),
            (None, None) => "passed".to_owned(),
        };
        let time = output::duration(Duration::from_secs(self.seconds));
        [self.r#type.to_owned(), self.step.to_owned(), time, outcome]
    }
}

pub fn print(verdicts: &[Verdict], json: bool) -> Outcome {
    output::progress("\nThis report names no account, project or resource, and is safe to share.");
    if json {
        return output::json(&verdicts);
    }
    let table = output::table("", &verdicts.iter().map(Verdict::row).collect::<Vec<_>>());
    output::result(format!("Acceptance run of longhaul {}\n{table}", env!("CARGO_PKG_VERSION")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_failure_keeps_its_codes_and_loses_every_name() {
        let detail = "UPDATE_ROLLBACK_COMPLETE: Received response status [FAILED]. Message returned: \
            Resize of NumberOfNodes failed: AccessDenied: User: arn:aws:iam::111122223333:role/Acme \
            may not use the project acme (RequestId: 7f1c); reading acme-sales failed: 'AcmeCorp'";
        assert_eq!(
            StepFailure::new("the stack failed", detail).shareable(),
            "the stack failed (UPDATE_ROLLBACK_COMPLETE, Resize, AccessDenied, User, RequestId)"
        );
    }
}
