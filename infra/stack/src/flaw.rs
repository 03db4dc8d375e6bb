use longhaul_protocol::shorten;

const LONGEST_SHOWN_NAME: usize = 80;
const CLOSE_ENOUGH: f64 = 0.85;
const MOST_NAMES_COMPARED: usize = 600;

/// A place in a file. Both count from 1, and a column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Something wrong with a file. The message quotes names but never values, which may be secrets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("line {}: {message}", at.line)]
pub struct Flaw {
    pub at: Position,
    pub message: String,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

impl Flaw {
    pub fn new(at: Position, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }

    /// "NAME is not WHAT", with the known name that was probably meant.
    pub fn unknown<'a>(
        at: Position,
        name: &str,
        what: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let name = shorten(name, LONGEST_SHOWN_NAME);
        match closest(&name, known) {
            Some(meant) => Self::new(at, format!("{name} is not {what}; did you mean {meant}?")),
            None => Self::new(at, format!("{name} is not {what}")),
        }
    }
}

pub(crate) fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    (known.into_iter().take(MOST_NAMES_COMPARED))
        .filter(|known| known.len().abs_diff(name.len()) <= 8)
        .map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known))
        .filter(|(likeness, _)| *likeness >= CLOSE_ENOUGH)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, known)| known)
}
