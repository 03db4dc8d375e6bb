//! The endpoints, and how each contestant is started against them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::serve::Listener;
use bytes::Bytes;
use http::Request;
use http::request::Parts;
use jiff::Timestamp;
use longhaul_e2e::{Result, root};
use longhaul_embedded::StackResource;
use longhaul_protocol::cloudformation::RequestType;
use longhaul_sim::{Pace, Simulator};
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::task::JoinSet;

use super::aws::{Account, Aws};
use super::tls::Authority;
use crate::{REDSHIFT, cluster};

const AT_ONCE: Pace = Pace { scale: 0.0, spread: 0.0 };
/// Each has a port of its own, and so costs a TLS handshake, as its own host would.
const SERVICES: [&str; 13] = [
    "CLOUDFORMATION",
    "DYNAMODB",
    "EVENTBRIDGE",
    "KMS",
    "LAMBDA",
    "REDSHIFT",
    "SFN",
    "SQS",
    "STS",
    "GOOGLE",
    "AZURE",
    "RESPONSES",
    "OTHERS",
];
const SETTINGS: [(&str, &str); 14] = [
    ("LONGHAUL_DEPLOYMENT", "longhaul"),
    ("LONGHAUL_IDENTITY", "123456789012/us-east-1/longhaul"),
    ("LONGHAUL_TABLE", "longhaul"),
    ("LONGHAUL_EVENT_QUEUE_ARN", "arn:aws:sqs:us-east-1:123456789012:longhaul-events"),
    ("LONGHAUL_KEY", "alias/longhaul"),
    ("LONGHAUL_BUS", "longhaul"),
    ("LONGHAUL_URL_SUFFIX", "amazonaws.com"),
    ("LONGHAUL_ALLOW_LOOPBACK", "true"),
    ("LONGHAUL_DRIFT_INTERVAL_MINUTES", "360"),
    ("LONGHAUL_GOOGLE_PROJECT", "example-project"),
    (
        "LONGHAUL_GOOGLE_PROVIDER",
        "projects/1234/locations/global/workloadIdentityPools/longhaul/providers/aws",
    ),
    ("LONGHAUL_AZURE_TENANT_ID", "11111111-1111-1111-1111-111111111111"),
    ("LONGHAUL_AZURE_SUBSCRIPTION_ID", "00000000-0000-0000-0000-000000000000"),
    ("LONGHAUL_AZURE_CLIENT_ID", "33333333-3333-3333-3333-333333333333"),
];
const CDK_TARGETS: [&str; 3] =
    ["USER_ON_EVENT_FUNCTION_ARN", "USER_IS_COMPLETE_FUNCTION_ARN", "WAITER_STATE_MACHINE_ARN"];

pub struct Rig {
    pub aws: Arc<Aws>,
    functions: PathBuf,
    authority: Authority,
    ports: BTreeMap<&'static str, u16>,
    folder: TempDir,
    _servers: JoinSet<io::Result<()>>,
}

impl Rig {
    pub async fn start(functions: PathBuf) -> Result<Self> {
        let folder = TempDir::with_prefix("longhaul-bench-")?;
        let authority = Authority::make(folder.path()).await?;
        let aws = Arc::new(Aws::new(Simulator::new(Timestamp::now, AT_ONCE)));
        let (mut ports, mut servers) = (BTreeMap::new(), JoinSet::new());
        for service in SERVICES {
            let (listener, aws) = (authority.listen().await?, aws.clone());
            ports.insert(service, listener.local_addr()?.port());
            let answer = async move |parts: Parts, body: Bytes| {
                aws.answer(service, Request::from_parts(parts, body)).await
            };
            servers.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        }
        Ok(Self { aws, functions, authority, ports, folder, _servers: servers })
    }

    /// Empties the account and the clouds, where work then ends at once.
    pub fn reset(&self) {
        self.aws.simulator.reset(AT_ONCE, 0);
        *self.aws.account() = Account::default();
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// With dummy credentials and every endpoint on loopback. The proxy refuses any other host.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = longhaul_e2e::command(program, &self.url("OTHERS"));
        command.envs(SERVICES.map(|name| (format!("AWS_ENDPOINT_URL_{name}"), self.url(name))));
        for name in ["GOOGLE", "AZURE"] {
            command.env(format!("LONGHAUL_{name}_ENDPOINT"), self.url(name));
        }
        for queue in ["create", "update", "delete", "poll"] {
            let name = format!("LONGHAUL_{}_QUEUE", queue.to_uppercase());
            command.env(name, format!("{}/123456789012/{queue}", self.url("SQS")));
        }
        command.envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, self.url("OTHERS"))));
        command.envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1")));
        command.envs(["SSL_CERT_FILE", "AWS_CA_BUNDLE"].map(|name| (name, &self.authority.bundle)));
        command.env_remove("SSL_CERT_DIR").env_remove("REQUESTS_CA_BUNDLE").envs(SETTINGS);
        command.env("AWS_SESSION_TOKEN", "dummy").env("GCE_METADATA_HOST", self.url("OTHERS"));
        command
    }

    pub fn longhaul(&self, function: &str) -> Command {
        let path = self.functions.join(function);
        self.command(if path.is_dir() { path.join("bootstrap") } else { path })
    }

    /// Node has its root certificates built in.
    pub fn node(&self, handler: &str) -> Command {
        let mut node = self.command("node");
        node.args(["runtime.js", handler]).current_dir(peers()).env_remove("NODE_OPTIONS");
        node.env("NODE_EXTRA_CA_CERTS", &self.authority.root).env_remove("SSL_CERT_FILE");
        node.env("RESPONSE_PORT", self.ports["RESPONSES"].to_string());
        node.envs(CDK_TARGETS.map(|name| (name, "bench")));
        node
    }

    pub fn python(&self, handler: &str) -> Command {
        let mut python = self.command(peers().join("venv/bin/python"));
        python.args(["-m", "awslambdaric", handler]).current_dir(peers());
        python
    }

    pub fn create_cluster(&self, name: &str) -> Value {
        let resource = StackResource::new(name, "Warehouse", REDSHIFT);
        self.request(&resource, RequestType::Create, None, (&cluster(name), None))
    }

    pub fn request(
        &self,
        resource: &StackResource,
        verb: RequestType,
        id: Option<&str>,
        properties: (&Value, Option<&Value>),
    ) -> Value {
        let name = format!("{verb:?}");
        let status = match verb {
            RequestType::Create => "CREATE_IN_PROGRESS",
            RequestType::Update => "UPDATE_IN_PROGRESS",
            RequestType::Delete => "DELETE_IN_PROGRESS",
        };
        self.aws.account().stack = (resource.stack_id.clone(), status, Timestamp::now());
        let mut request = resource.request(verb, &name, Timestamp::now(), id, properties);
        request["ResponseURL"] = format!("{}/{name}", self.url("RESPONSES")).into();
        request
    }

    /// The function that is next to be invoked, and its payload.
    pub fn delivery(&self) -> Result<(String, Value)> {
        let mut account = self.aws.account();
        let next = account.deliveries.pop_front();
        Ok(next.ok_or_else(|| format!("work has stopped: {:?}", account.responses))?)
    }

    /// The physical id, once CloudFormation has been answered.
    pub fn success(&self) -> Result<Option<String>> {
        match self.aws.account().responses.pop() {
            Some(response) if response["Status"] != "SUCCESS" => Err(response.to_string().into()),
            response => Ok(response.and_then(|it| Some(it["PhysicalResourceId"].as_str()?.into()))),
        }
    }

    fn url(&self, service: &str) -> String {
        format!("https://127.0.0.1:{}", self.ports[service])
    }
}

/// Where `run` installs them.
pub fn peers() -> PathBuf {
    root().join(".tools/peers")
}
