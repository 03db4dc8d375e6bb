/// Why a state cannot be read or migrated. No message quotes a value that could be a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the state ends early, at line {line}: it is empty or was cut short")]
    Truncated { line: usize },
    #[error("this is not a Terraform state: {what} at line {line}, column {column}")]
    Malformed { what: &'static str, line: usize, column: usize },
    #[error("this is not a Terraform state: {0}. `terraform state pull` prints one")]
    Foreign(&'static str),
    #[error("state format {0} is too old: refresh it with Terraform 0.11, which writes format 3")]
    TooOld(u64),
    #[error("state format {0} is too new: formats 3 and 4 can be read")]
    TooNew(u64),
    #[error("{address}: {}: {}", fault.key.escape_debug(), fault.message)]
    Resource { address: String, fault: Fault },
}

/// Something wrong with one key of one resource.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: String,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }

    pub(crate) fn of(self, address: &str) -> Error {
        Error::Resource { address: address.to_owned(), fault: self }
    }
}

// The parser's own messages quote the offending value, so only its place is kept.
impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        if error.is_eof() {
            return Self::Truncated { line };
        }
        let what = if error.is_data() { "a missing or unexpected field" } else { "invalid JSON" };
        Self::Malformed { what, line, column }
    }
}
