use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_sts::error::ProvideErrorMetadata;
use azure_core::cloud::CloudConfiguration;
use azure_core::credentials::{AccessToken, Secret, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::{
    AsyncRawResponse, ClientMethodOptions, ClientOptions, HttpClient, Request, RetryOptions,
    Transport,
};
use azure_core::time::OffsetDateTime;
use azure_identity::{
    ClientAssertion, ClientAssertionCredential, ClientAssertionCredentialOptions,
    ClientSecretCredential, ClientSecretCredentialOptions, DeveloperToolsCredential,
};
use longhaul_engine::ports::{PortError, Secrets};
use longhaul_engine::{CloudError, Failure};
use longhaul_protocol::causes;
use longhaul_protocol::properties::SecretReference;
use secrecy::ExposeSecret;
use serde::Deserialize;
use url::Url;

const SCOPE: &str = "https://management.azure.com/.default";
const AUDIENCE: &str = "api://AzureADTokenExchange";
const ASSERTION_SECONDS: i32 = 300;
const HOW_TO_CONNECT: &str = "this deployment is not connected to Azure: apply infra/trust/azure, \
    then set the AzureTenantId and AzureClientId parameters (see docs/azure.md)";

/// Who Longhaul is to Azure.
#[derive(Clone)]
pub enum Identity {
    /// Every call is refused, with directions.
    Unconfigured,
    /// An identity that trusts the AWS role in this configuration.
    Federated { application: Application, aws: Box<SdkConfig> },
    /// An application whose client secret is in Secrets Manager.
    StoredSecret { application: Application, secret_id: String, secrets: Arc<dyn Secrets> },
    /// Whoever is signed in to the Azure CLI or the Azure Developer CLI.
    User,
    /// For a simulator.
    Dummy,
}

/// An application or managed identity in Entra ID.
#[derive(Clone, Debug)]
pub struct Application {
    pub tenant_id: String,
    pub client_id: String,
}

/// Carries the token request, to `stand_in` if there is one: the library insists on HTTPS.
#[derive(Debug)]
pub(crate) struct EntraTransport {
    pub http: reqwest::Client,
    pub stand_in: Option<Url>,
}

#[derive(Debug)]
struct Assertion(Secret);

#[derive(Default, Deserialize)]
struct EntraError {
    error_description: String,
}

impl Identity {
    /// Each sign-in starts afresh, so that a rotated secret is picked up.
    pub(crate) async fn sign_in(&self, entra: EntraTransport) -> Result<AccessToken, CloudError> {
        let client_options = ClientOptions {
            retry: RetryOptions::none(),
            transport: Some(Transport::new(Arc::new(entra))),
            cloud: Some(Arc::new(CloudConfiguration::AzurePublic)),
            ..ClientOptions::default()
        };
        let credential: Arc<dyn TokenCredential> = match self {
            Self::Unconfigured => return Err(CloudError::rejected(HOW_TO_CONNECT)),
            Self::Dummy => {
                let expiry = OffsetDateTime::now_utc() + Duration::from_hours(1);
                return Ok(AccessToken::new("dummy", expiry));
            }
            Self::Federated { application, aws } => ClientAssertionCredential::new(
                application.tenant_id.clone(),
                application.client_id.clone(),
                web_identity(aws).await?,
                Some(ClientAssertionCredentialOptions { client_options }),
            )
            .map_err(refused)?,
            Self::StoredSecret { application, secret_id, secrets } => ClientSecretCredential::new(
                &application.tenant_id,
                application.client_id.clone(),
                client_secret(secret_id, &**secrets).await?,
                Some(ClientSecretCredentialOptions { client_options }),
            )
            .map_err(refused)?,
            Self::User => DeveloperToolsCredential::new(None).map_err(refused)?,
        };
        credential.get_token(&[SCOPE], None).await.map_err(|error| self.sort(&error))
    }

    fn sort(&self, error: &azure_core::Error) -> CloudError {
        if matches!(self, Self::User) {
            return refused(format!("run `az login` first ({error})"));
        }
        causes(error)
            .find_map(|cause| cause.downcast_ref::<CloudError>().cloned())
            .unwrap_or_else(|| CloudError::not_now(refused(error).message))
    }
}

#[async_trait]
impl HttpClient for EntraTransport {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        let mut request = request.clone();
        if let Some(stand_in) = &self.stand_in {
            *request.url_mut() = stand_in.join(request.url().path())?;
        }
        let response = self.http.execute_request(&request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        // The library loses the status and reason of a refusal that runs over several lines.
        let body = response.into_body().collect().await?;
        let EntraError { error_description } = serde_json::from_slice(&body).unwrap_or_default();
        let reason = error_description.lines().next().unwrap_or_default();
        let refusal = refused(format!("Entra ID answered {status}: {reason}"));
        let failure = by_status(status.into());
        Err(azure_core::Error::new(ErrorKind::Credential, CloudError { failure, ..refusal }))
    }
}

#[async_trait]
impl ClientAssertion for Assertion {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.0.secret().to_owned())
    }
}

async fn web_identity(aws: &SdkConfig) -> Result<Assertion, CloudError> {
    let request = aws_sdk_sts::Client::new(aws)
        .get_web_identity_token()
        .audience(AUDIENCE)
        .signing_algorithm("RS256")
        .duration_seconds(ASSERTION_SECONDS);
    let issued = request.send().await.map_err(|error| {
        let code = error.code().unwrap_or("no answer");
        let detail = if code.starts_with("OutboundWebIdentityFederationDisabled") {
            "run `aws iam enable-outbound-web-identity-federation` once in this account"
        } else {
            error.message().unwrap_or_default()
        };
        let failure = match error.raw_response() {
            _ if code.starts_with("Throttling") => Failure::Throttled,
            Some(response) => by_status(response.status().as_u16()),
            None => Failure::NotNow { patience: None },
        };
        CloudError { failure, ..refused(format!("sts:GetWebIdentityToken: {code}: {detail}")) }
    })?;
    let token =
        issued.web_identity_token.ok_or_else(|| CloudError::not_now("STS gave no token"))?;
    Ok(Assertion(token.into()))
}

async fn client_secret(secret_id: &str, secrets: &dyn Secrets) -> Result<Secret, CloudError> {
    let secret_id = secret_id.to_owned();
    let whole =
        SecretReference { secret_id, json_key: None, version_stage: None, version_id: None };
    match secrets.fetch(&whole).await {
        // A secret stored from a file ends in a newline.
        Ok(secret) => Ok(secret.expose_secret().trim().to_owned().into()),
        Err(error @ PortError::Refused(_)) => Err(refused(error)),
        Err(error) => Err(CloudError::not_now(refused(error).message)),
    }
}

/// A failed sign-in is never uncertain: the call that needed it was not made.
fn by_status(status: u16) -> Failure {
    match status {
        429 => Failure::Throttled,
        400..=499 if status != 408 => Failure::Rejected,
        _ => Failure::NotNow { patience: None },
    }
}

fn refused(reason: impl Display) -> CloudError {
    CloudError::rejected(format!("cannot sign in to Azure: {reason}"))
}
