use std::fmt;

use super::Path;

/// Something wrong with one property. The message never quotes the value, which may be a secret
/// typed in the wrong place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: Path,
    pub message: String,
    /// For a rule between properties, the others that it rests on. Offline, a problem is not
    /// reported while one of those is known only at deployment.
    pub rests_on: Vec<Path>,
}

/// Everything wrong with a resource's properties, so that one failed deployment shows it all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl Problem {
    pub fn new(path: impl Into<Path>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into(), rests_on: Vec::new() }
    }

    pub fn resting_on(self, others: impl IntoIterator<Item = impl Into<Path>>) -> Self {
        Self { rests_on: others.into_iter().map(Into::into).collect(), ..self }
    }
}

impl Problems {
    pub fn none_or_all(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self(problems)) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path != Path::default() {
            write!(formatter, "{}: ", self.path)?;
        }
        formatter.write_str(&self.message)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.iter().map(Problem::to_string).collect::<Vec<_>>().join("; "))
    }
}

impl std::error::Error for Problem {}
impl std::error::Error for Problems {}
