use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::tools::{free_port, installed, serve};
use crate::{Aws, Result, command};

/// An emulated AWS account, until this is dropped. Its functions end when it does.
pub struct Ministack {
    pub aws: Aws,
    process: Child,
    folder: TempDir,
}

impl Ministack {
    /// Port 0 is any free one. Every function inherits `variables`.
    pub async fn start(port: u16, variables: &[(&str, &str)]) -> Result<Self> {
        let port = free_port(port)?;
        let endpoint = format!("http://127.0.0.1:{port}");
        let folder = TempDir::with_prefix("longhaul-")?;
        let mut ministack = command(installed("ministack/bin/ministack")?, &endpoint);
        ministack.envs(variables.iter().copied()).env("TMPDIR", folder.path()).envs([
            ("AUTH", "true"),
            ("BIND_HOST", "127.0.0.1"),
            ("MINISTACK_HOST", "127.0.0.1"),
            ("GATEWAY_PORT", &port.to_string()),
            ("IOT_MTLS_ENABLED", "0"),
            ("SFTP_ENABLED", "0"),
            ("LOG_LEVEL", "WARNING"),
        ]);
        let process = serve(&mut ministack, port, &folder.path().join("log")).await?;
        Ok(Self { aws: Aws::new(endpoint)?, process, folder })
    }

    /// A place for files that last as long as the account.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The process ids of the running functions, which are this ministack's children.
    pub fn function_processes(&self) -> Result<Vec<u32>> {
        let id = self.process.id().ok_or("ministack has ended")?;
        // Each thread lists its own children, and may end at any time.
        let lists = fs::read_dir(format!("/proc/{id}/task"))?
            .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok());
        Ok(lists.collect::<String>().split_whitespace().flat_map(str::parse).collect())
    }

    /// Ends one running function without warning, as a timeout would. False if there was none.
    pub async fn kill_a_function(&self, choice: usize) -> Result<bool> {
        let ids = self.function_processes()?;
        let Some(index) = choice.checked_rem(ids.len()) else { return Ok(false) };
        let mut kill = Command::new("sh");
        Ok(kill
            .args(["-c", &format!("kill -KILL {}", ids[index])])
            .output()
            .await?
            .status
            .success())
    }
}
