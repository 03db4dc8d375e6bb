use std::fs;
use std::path::PathBuf;

use tokio::process::Command;

use crate::{Result, root, run, sam};

/// The binaries. Each is deployed as the function `STACK-NAME`.
pub const FUNCTIONS: [&str; 6] = ["intake", "create", "update", "delete", "poll", "sweep"];

/// What `sam build` made of the template.
#[derive(Clone, Debug)]
pub struct Build {
    pub folder: PathBuf,
}

impl Build {
    /// A debug build with plain cargo, so that it shares the tests' compiled dependencies.
    pub async fn make() -> Result<Self> {
        let folder = root().join(".aws-sam/debug");
        let mut sam = sam(None)?;
        sam.env("SAM_BUILD_MODE", "debug").env("CARGO_LAMBDA_COMPILER", "cargo");
        run(sam.args(["build", "--build-dir"]).arg(&folder)).await?;
        let build = Self { folder };
        build.zip().await?;
        Ok(build)
    }

    pub fn template(&self) -> PathBuf {
        self.folder.join("template.yaml")
    }

    /// `function` is one of [`FUNCTIONS`].
    pub fn binary(&self, function: &str) -> PathBuf {
        self.folder.join(logical_id(function)).join("bootstrap")
    }

    /// Otherwise every `sam deploy` would compress them again: 800 MB, for a debug build.
    async fn zip(&self) -> Result {
        let mut template = fs::read_to_string(self.template())?;
        for function in FUNCTIONS {
            let name = logical_id(function);
            run(Command::new("strip").arg(self.binary(function))).await?;
            let mut zip = Command::new("python3");
            zip.args(["-m", "zipfile", "--create"]).arg(self.folder.join(format!("{name}.zip")));
            run(zip.arg(self.binary(function))).await?;
            template =
                template.replace(&format!("CodeUri: {name}"), &format!("CodeUri: {name}.zip"));
        }
        Ok(fs::write(self.template(), template)?)
    }
}

fn logical_id(function: &str) -> String {
    let (initial, rest) = function.split_at(1);
    format!("{}{rest}Function", initial.to_uppercase())
}
