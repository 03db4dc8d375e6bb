use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use google_cloud_auth::credentials::{
    self, CacheableResource, Credentials, CredentialsProvider, EntityTag, external_account,
    service_account,
};
use google_cloud_gax::error::CredentialsError;
use http::header::AUTHORIZATION;
use http::{Extensions, HeaderMap, HeaderValue};
use longhaul_engine::ports::{PortError, Secrets};
use longhaul_engine::{CloudError, Failure};
use longhaul_protocol::explain;
use longhaul_protocol::properties::SecretReference;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::Mutex;

/// Tokens last an hour.
const REUSE_FOR: Duration = Duration::from_mins(45);
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(8);
const HOW_TO_CONNECT: &str = "this deployment is not connected to Google Cloud: apply \
    infra/trust/google, then set the GoogleWorkloadIdentityProvider parameter (see docs/google.md)";
const HOW_TO_LOG_IN: &str = "cannot sign in to Google: run `gcloud auth application-default login`";

/// Who Longhaul is to Google.
#[derive(Clone)]
pub enum Identity {
    /// Every call is refused, with directions.
    Unconfigured,
    /// The AWS role whose credentials are in the environment, by workload identity federation.
    Federated {
        /// `projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER`.
        provider: String,
        /// The account to act as. Without one, the role itself must hold the permissions.
        service_account: Option<String>,
    },
    /// A service account key in Secrets Manager.
    StoredKey { secret_id: String, secrets: Arc<dyn Secrets> },
    /// The user's Application Default Credentials.
    User,
    /// For a simulator.
    Dummy,
}

/// Signs in on demand and keeps the token. The library's own cache does not suit a function that is
/// frozen between invocations: it refreshes on a background timer, and keeps a refusal for ever.
#[derive(Clone)]
pub(crate) struct Tokens {
    identity: Identity,
    endpoint: Option<String>,
    current: Arc<Mutex<Option<(SystemTime, HeaderMap)>>>,
}

impl Tokens {
    pub fn new(identity: Identity, endpoint: Option<String>) -> Self {
        Self { identity, endpoint, current: Arc::default() }
    }

    pub async fn forget(&self) {
        *self.current.lock().await = None;
    }

    async fn current(&self) -> Result<HeaderMap, CloudError> {
        let mut current = self.current.lock().await;
        if let Some((since, headers)) = &*current
            && since.elapsed().is_ok_and(|age| age < REUSE_FOR)
        {
            return Ok(headers.clone());
        }
        let headers = self.sign_in().await?;
        *current = Some((SystemTime::now(), headers.clone()));
        Ok(headers)
    }

    async fn sign_in(&self) -> Result<HeaderMap, CloudError> {
        let credentials = match &self.identity {
            Identity::Unconfigured => return Err(CloudError::rejected(HOW_TO_CONNECT)),
            Identity::Dummy => {
                let bearer = HeaderValue::from_static("Bearer dummy");
                return Ok(HeaderMap::from_iter([(AUTHORIZATION, bearer)]));
            }
            Identity::Federated { provider, service_account } => {
                let config = self.federation(provider, service_account.as_deref());
                external_account::Builder::new(config).build().map_err(|error| unusable(&error))?
            }
            Identity::StoredKey { secret_id, secrets } => stored_key(secret_id, &**secrets).await?,
            Identity::User => {
                credentials::Builder::default().build().map_err(|error| unusable(&error))?
            }
        };
        match credentials.headers(Extensions::new()).await {
            Ok(CacheableResource::New { data, .. }) => Ok(data),
            Ok(CacheableResource::NotModified) => Err(CloudError::not_now("Google gave no token")),
            Err(error) if matches!(self.identity, Identity::User) => {
                Err(CloudError::rejected(format!("{HOW_TO_LOG_IN} ({})", explain(&error))))
            }
            Err(error) if error.is_transient() => {
                Err(CloudError { failure: Failure::NotNow { patience: None }, ..unusable(&error) })
            }
            Err(error) => Err(unusable(&error)),
        }
    }

    /// With no URL in its credential source, the library reads only the environment.
    fn federation(&self, provider: &str, service_account: Option<&str>) -> Value {
        let origin = |service: &str| {
            self.endpoint.clone().unwrap_or_else(|| format!("https://{service}.googleapis.com"))
        };
        let impersonation = service_account.map(|account| {
            let origin = origin("iamcredentials");
            format!("{origin}/v1/projects/-/serviceAccounts/{account}:generateAccessToken")
        });
        json!({
            "audience": format!("//iam.googleapis.com/{provider}"),
            "subject_token_type": "urn:ietf:params:aws:token-type:aws4_request",
            "token_url": format!("{}/v1/token", origin("sts")),
            "service_account_impersonation_url": impersonation,
            "credential_source": { "environment_id": "aws1" },
        })
    }
}

impl CredentialsProvider for Tokens {
    async fn headers(
        &self,
        _: Extensions,
    ) -> Result<CacheableResource<HeaderMap>, CredentialsError> {
        tokio::time::timeout(SIGN_IN_TIMEOUT, self.current())
            .await
            .unwrap_or_else(|_| Err(CloudError::not_now("signing in to Google timed out")))
            .map(|data| CacheableResource::New { entity_tag: EntityTag::new(), data })
            .map_err(|error| CredentialsError::from_source(false, error))
    }
}

impl fmt::Debug for Tokens {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tokens").finish_non_exhaustive()
    }
}

async fn stored_key(secret_id: &str, secrets: &dyn Secrets) -> Result<Credentials, CloudError> {
    let reference = SecretReference {
        secret_id: secret_id.to_owned(),
        json_key: None,
        version_stage: None,
        version_id: None,
    };
    let secret = secrets.fetch(&reference).await.map_err(|error| {
        let message = format!("cannot read the Google key {secret_id}: {error}");
        match error {
            PortError::Refused(_) => CloudError::rejected(message),
            PortError::Conflict | PortError::Unavailable(_) => CloudError::not_now(message),
        }
    })?;
    // The parsers' own messages can quote the secret.
    serde_json::from_str(secret.expose_secret().trim_start_matches('\u{feff}'))
        .ok()
        .and_then(|key| service_account::Builder::new(key).build().ok())
        .ok_or_else(|| {
            CloudError::rejected(format!("{secret_id} must hold a service account's JSON key"))
        })
}

fn unusable(error: &(dyn std::error::Error + 'static)) -> CloudError {
    CloudError::rejected(format!("cannot sign in to Google: {}", explain(error)))
}
