//! What every AWS client shares: one configuration, one connection pool and one reading of errors.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use aws_config::environment::{
    EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider,
};
use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, ConfigLoader, SdkConfig};
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use longhaul_engine::ports::PortError;
use longhaul_protocol::explain;

/// The second attempt is for a pooled connection that closed while the function was frozen.
/// Backing off is the queues' job.
pub(crate) const ATTEMPTS: u32 = 2;
pub(crate) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);

/// Parts of the error codes that come with a 4xx status, yet say nothing about the request itself.
const PASSING_CODES: [&str; 7] = [
    "Throttl",
    "LimitExceeded",
    "ThroughputExceeded",
    "InProgress",
    "Expired",
    "RequestTimeout",
    "InvalidSignature",
];

/// One HTTPS connection pool, which loads the root certificates on its first request.
#[derive(Clone)]
pub struct Https(Arc<LazyLock<SharedHttpConnector>>);

/// A service's client, made when it is first called.
pub(crate) struct LazyClient<C> {
    config: SdkConfig,
    make: fn(&SdkConfig) -> C,
    client: OnceLock<C>,
}

impl Default for Https {
    fn default() -> Self {
        Self(Arc::new(LazyLock::new(|| {
            let tls = Provider::Rustls(CryptoMode::AwsLc);
            SharedHttpConnector::new(Connector::builder().tls_provider(tls).build())
        })))
    }
}

impl Https {
    /// Takes the region and credentials from the variables that Lambda sets, and looks no further.
    pub fn aws_config(&self) -> ConfigLoader {
        let https = self.clone();
        let retries = RetryConfig::standard()
            .with_max_attempts(ATTEMPTS)
            .with_initial_backoff(Duration::from_millis(25))
            .with_max_backoff(Duration::from_millis(100));
        let timeouts = TimeoutConfig::builder()
            .operation_attempt_timeout(ATTEMPT_TIMEOUT)
            .operation_timeout(ATTEMPT_TIMEOUT * ATTEMPTS);
        aws_config::defaults(BehaviorVersion::latest())
            .region(EnvironmentVariableRegionProvider::new())
            .credentials_provider(EnvironmentVariableCredentialsProvider::new())
            .identity_cache(IdentityCache::no_cache())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .http_client(http_client_fn(move |_, _| https.connector().clone()))
            .retry_config(retries)
            .timeout_config(timeouts.build())
    }

    pub(crate) fn connector(&self) -> &SharedHttpConnector {
        &self.0
    }
}

impl<C> LazyClient<C> {
    pub fn new(config: &SdkConfig, make: fn(&SdkConfig) -> C) -> Self {
        Self { config: config.clone(), make, client: OnceLock::new() }
    }

    pub fn get(&self) -> &C {
        self.client.get_or_init(|| (self.make)(&self.config))
    }
}

/// Never uses an error's `Debug`, which holds the raw reply, and so perhaps a secret.
pub(crate) fn failure<E: ProvideErrorMetadata>(
    call: &str,
    error: &SdkError<E, HttpResponse>,
) -> PortError {
    match error {
        SdkError::ServiceError(reply) => {
            let status = reply.raw().status();
            let code = reply.err().code().unwrap_or("an unreadable reply");
            let message = reply.err().message().unwrap_or_default();
            let text = format!("{call} got {code} (HTTP {status}). {message}");
            let passing = PASSING_CODES.iter().any(|part| code.contains(part));
            by_status(status.as_u16(), passing, text)
        }
        SdkError::DispatchFailure(dispatch) => {
            let cause = dispatch.as_connector_error().map(|error| explain(error));
            PortError::Unavailable(format!("{call} failed: {}", cause.unwrap_or_default()))
        }
        SdkError::ConstructionFailure(_) => PortError::Refused(format!("{call}: {error}")),
        _ => PortError::Unavailable(format!("{call}: {error}")),
    }
}

pub(crate) fn by_status(status: u16, passing: bool, text: String) -> PortError {
    match status {
        408 | 429 => PortError::Unavailable(text),
        300..500 if !passing => PortError::Refused(text),
        _ => PortError::Unavailable(text),
    }
}
