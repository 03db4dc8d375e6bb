#![cfg(test)]

mod adoption;
mod generated;
mod init;
mod placeholders;
mod plan;
mod rehearse;
mod saved;
mod shipped;
mod terraform;
mod validate;
mod waits;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder to run the command in.
struct Folder(TempDir);

#[derive(Debug, PartialEq)]
struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    /// With dummy credentials, and no way to any service.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_longhaul"));
        command.args(arguments).current_dir(self.0.path()).env_clear().envs([
            ("AWS_ACCESS_KEY_ID", "dummy"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:0"),
            ("GCE_METADATA_HOST", "127.0.0.1:0"),
        ]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.out, self.err);
        self
    }

    /// Asserts that standard output has these, in this order.
    #[track_caller]
    fn shows(self, pieces: &[&str]) -> Self {
        let mut rest = self.out.as_str();
        for piece in pieces {
            rest = rest
                .split_once(piece)
                .unwrap_or_else(|| panic!("no {piece:?} in order in\n{}", self.out))
                .1;
        }
        self
    }

    #[track_caller]
    fn complains(self, piece: &str) -> Self {
        assert!(self.err.contains(piece), "no {piece:?} in\n{}", self.err);
        self
    }

    #[track_caller]
    fn hides(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "{text:?} in\n{}{}",
            self.out,
            self.err
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Every file in a folder and below it, in order.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
        .into_iter()
        .flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] })
        .collect()
}

/// Such as `RedshiftCluster`.
fn kind_names() -> Vec<String> {
    let listed = Folder::new().run(&["schema", "--json"]).exits(0).json();
    let name = |kind: &Value| kind["type"].as_str().unwrap().replace("Custom::", "");
    listed.as_array().unwrap().iter().map(name).collect()
}

/// A template whose last resource is a small cluster. The extra lines start on line 8.
fn cluster(lines: &[&str]) -> String {
    let usual = ["NodeType: ra3.xlplus", "NumberOfNodes: 2", "MasterUsername: steward"];
    let is_given =
        |line: &&str| lines.iter().any(|given| given.split(':').next() == line.split(':').next());
    let usual = usual.map(|line| if is_given(&line) { "#" } else { line });
    let properties: String =
        usual.iter().chain(lines).map(|line| format!("\n      {line}")).collect();
    format!(
        "Resources:\n  Warehouse:\n    Type: Custom::RedshiftCluster\n    Properties:{properties}\n      ServiceToken: token\n"
    )
}
