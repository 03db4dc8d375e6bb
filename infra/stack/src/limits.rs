//! Bounds on what a template may make this crate do.

// CloudFormation's own.
pub const MAX_FILE_MIB: usize = 1;
pub const MAX_RESOURCES: usize = 500;
pub const MAX_PARAMETERS: usize = 200;
pub const MAX_OUTPUTS: usize = 200;
pub const MAX_PARAMETER_BYTES: usize = 4096;

pub const MAX_DEPTH: usize = 64;
/// Both apply once to a file with its aliases expanded, and once to what its functions make.
pub const MAX_VALUES: usize = 250_000;
pub const MAX_TEXT_MIB: usize = 8;

/// What has been used of the limits on values and text.
#[derive(Default)]
pub(crate) struct Budget {
    values: usize,
    bytes: usize,
}

impl Budget {
    /// The error names the limit that has been passed.
    pub fn spend(&mut self, values: usize, bytes: usize) -> Result<(), String> {
        self.values = self.values.saturating_add(values);
        self.bytes = self.bytes.saturating_add(bytes);
        if self.values > MAX_VALUES {
            return Err(format!("the limit of {MAX_VALUES} values"));
        }
        if self.bytes > MAX_TEXT_MIB << 20 {
            return Err(format!("the limit of {MAX_TEXT_MIB} MiB of text"));
        }
        Ok(())
    }
}
