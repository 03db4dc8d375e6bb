//! Starting the pinned tools, in an environment that can reach no real account.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

use jiff::Timestamp;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::{Result, eventually};

pub const REGION: &str = "us-east-1";
/// Both halves of ministack's root credentials.
pub(crate) const ROOT_KEY: &str = "test";

/// Below those that Linux gives to port 0, one of which another test's server could be given.
const CHILD_PORTS: Range<u16> = 20_000..32_000;
const CLOUD_PREFIXES: [&str; 5] = ["AWS_", "GOOGLE_", "AZURE_", "LONGHAUL_", "SAM_"];

/// The checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
}

pub(crate) fn installed(path: &str) -> Result<PathBuf> {
    let path = root().join(".tools").join(path);
    if !path.exists() {
        return Err(format!("{} is missing: run infra/e2e/install-tools", path.display()).into());
    }
    Ok(path)
}

/// A command with dummy credentials and AWS at `endpoint`. Its process ends when it is dropped.
pub fn command(program: impl AsRef<OsStr>, endpoint: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if CLOUD_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.kill_on_drop(true).stdin(Stdio::null()).envs([
        ("AWS_ACCESS_KEY_ID", ROOT_KEY),
        ("AWS_SECRET_ACCESS_KEY", ROOT_KEY),
        ("AWS_REGION", REGION),
        ("AWS_DEFAULT_REGION", REGION),
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        // Given a Docker engine, ministack would use it, and remove containers that it takes for its own.
        ("DOCKER_HOST", "unix:///dev/null/none"),
    ]);
    command
}

/// `sam` in infra/, as a user runs it. With no endpoint, a call to AWS fails.
pub fn sam(endpoint: Option<&str>) -> Result<Command> {
    let bin = installed("sam/bin")?;
    let paths = env::var_os("PATH").unwrap_or_default();
    let paths = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&paths)))?;
    // A recent check keeps sam from asking the internet for a newer version.
    let settings = installed("sam")?.join("settings");
    fs::create_dir_all(&settings)?;
    let metadata = tempfile::NamedTempFile::new_in(&settings)?;
    fs::write(&metadata, json!({"lastVersionCheck": Timestamp::now().as_second()}).to_string())?;
    metadata.persist(settings.join("metadata.json"))?;

    let mut sam = command(bin.join("sam"), endpoint.unwrap_or("http://127.0.0.1:0"));
    sam.current_dir(root().join("infra")).env("PATH", paths).env("__SAM_CLI_APP_DIR", settings);
    sam.env("SAM_CLI_TELEMETRY", "0").env("SAM_CLI_POLL_DELAY", "1");
    Ok(sam)
}

/// Its standard output, or all that it printed if it fails.
pub async fn run(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.output().await.map_err(|error| format!("{program}: {error}"))?;
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if !output.status.success() {
        return Err(format!("{program} ended with {}\n{out}\n{errors}", output.status).into());
    }
    Ok(out.into_owned())
}

/// `wanted` if it is free, or for 0, a port that will still be free when a child comes to bind it.
pub(crate) fn free_port(wanted: u16) -> Result<u16> {
    static TRIED: AtomicUsize = AtomicUsize::new(0);
    let probe = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(|_| port);
    if wanted != 0 {
        return Ok(probe(wanted).map_err(|error| format!("port {wanted}: {error}"))?);
    }
    let turn = || process::id() as usize * 100 + TRIED.fetch_add(1, Ordering::Relaxed);
    let next = |_| CHILD_PORTS.start + (turn() % CHILD_PORTS.len()) as u16;
    let free = CHILD_PORTS.map(next).find_map(|port| probe(port).ok());
    Ok(free.ok_or("no port is free")?)
}

/// Starts a server that writes to `log`, and waits until it listens.
pub(crate) async fn serve(command: &mut Command, port: u16, log: &Path) -> Result<Child> {
    let file = fs::File::create(log)?;
    let mut child = command.stdout(file.try_clone()?).stderr(file).spawn()?;
    let listening = async || match child.try_wait()? {
        Some(status) => Err(format!("ended with {status}\n{}", fs::read_to_string(log)?).into()),
        None => Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.ok()),
    };
    eventually(&format!("a server on port {port}"), listening).await?;
    Ok(child)
}
