use std::collections::HashMap;
use std::time::Duration;

use google_cloud_auth::credentials::Credentials;
use google_cloud_gax::client_builder::{self, ClientBuilder};
use google_cloud_gax::retry_policy::NeverRetry;
use longhaul_engine::{CloudError, Problem};
use longhaul_protocol::{explain, is_loopback};
use tokio::sync::Mutex;
use url::Url;

use crate::error;
use crate::identity::{Identity, Tokens};

const CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// The way to Google Cloud. Making one does no I/O, and clones share a token.
#[derive(Clone)]
pub struct Google {
    tokens: Tokens,
    project: Option<String>,
    endpoint: Option<String>,
}

/// One API's clients, each made when its host is first called.
pub struct Clients<C>(Mutex<HashMap<String, C>>);

impl Google {
    /// `endpoint` stands in for every Google host, the token services' too. Unless it is a loopback
    /// address, every call is refused.
    pub fn new(identity: Identity, endpoint: Option<&str>) -> Self {
        let endpoint = endpoint.map(|url| url.trim_end_matches('/').to_owned());
        Self { tokens: Tokens::new(identity, endpoint.clone()), project: None, endpoint }
    }

    /// Sets the project of resources that name none.
    pub fn with_project(self, project: Option<String>) -> Self {
        Self { project, ..self }
    }

    /// The given project, or else the default one.
    pub fn project<'a>(&'a self, given: Option<&'a str>) -> Result<&'a str, Problem> {
        given.or(self.project.as_deref()).ok_or_else(|| {
            Problem::new("Project", "is required, because the deployment has no GoogleProject")
        })
    }

    /// The client for `host`, such as `client(&clients, host, Instances::builder, |b| b.build())`.
    pub async fn client<C: Clone, F, Built: Future<Output = client_builder::Result<C>>>(
        &self,
        clients: &Clients<C>,
        host: &str,
        builder: fn() -> ClientBuilder<F, Credentials>,
        build: fn(ClientBuilder<F, Credentials>) -> Built,
    ) -> Result<C, CloudError> {
        let is_local = |url| Url::parse(url).is_ok_and(|url| is_loopback(&url));
        if !self.endpoint.as_deref().is_none_or(is_local) {
            return Err(CloudError::rejected("a stand-in for Google must have a loopback address"));
        }
        let endpoint = self.endpoint.clone().unwrap_or_else(|| format!("https://{host}"));
        let mut clients = clients.0.lock().await;
        if let Some(client) = clients.get(&endpoint) {
            return Ok(client.clone());
        }
        // Backing off is the queue's job: by default these clients retry in process for a minute.
        let builder = builder()
            .with_endpoint(&endpoint)
            .with_credentials(self.tokens.clone())
            .with_retry_policy(NeverRetry)
            .with_attempt_timeout(CALL_TIMEOUT);
        let client = build(builder).await.map_err(|error| {
            CloudError::not_now(format!("cannot make a client for {host}: {}", explain(&error)))
        })?;
        clients.insert(endpoint, client.clone());
        Ok(client)
    }

    /// Awaits a client's `send()`, and sorts its error.
    pub async fn call<T>(
        &self,
        call: impl Future<Output = google_cloud_gax::Result<T>>,
    ) -> Result<T, CloudError> {
        // The clients' futures are large, and would otherwise all be inlined into the engine's.
        match Box::pin(call).await {
            Ok(reply) => Ok(reply),
            Err(error) => {
                if error.http_status_code() == Some(401) {
                    self.tokens.forget().await;
                }
                Err(error::classify(&error))
            }
        }
    }

    /// As [`Self::call`], for a read whose subject may not exist.
    pub async fn find<T>(
        &self,
        read: impl Future<Output = google_cloud_gax::Result<T>>,
    ) -> Result<Option<T>, CloudError> {
        let read = Box::pin(read);
        self.call(async {
            match read.await {
                Err(error) if error::is_not_found(&error) => Ok(None),
                other => other.map(Some),
            }
        })
        .await
    }
}

impl<C> Default for Clients<C> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}
