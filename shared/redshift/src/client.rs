//! The SDK's clients, made on first use.

use std::sync::OnceLock;
use std::time::Duration;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_redshift::config::retry::RetryConfig;
use aws_sdk_redshift::config::timeout::TimeoutConfig;
use aws_sdk_redshift::config::{Credentials, SharedCredentialsProvider};

const CALL_TIMEOUT: Duration = Duration::from_secs(8);

pub(crate) struct Clients {
    config: SdkConfig,
    redshift: OnceLock<aws_sdk_redshift::Client>,
    /// A stand-in for Redshift also holds the secrets that Redshift would keep.
    stand_in: Option<String>,
}

impl Clients {
    // Redshift has no request tokens, so a retry by the SDK could reboot a cluster twice, or turn a
    // call that got through into an error that says nothing happened.
    pub fn new(shared: &SdkConfig) -> Self {
        let timeouts = TimeoutConfig::builder()
            .operation_timeout(CALL_TIMEOUT)
            .operation_attempt_timeout(CALL_TIMEOUT);
        let config = shared.to_builder().retry_config(RetryConfig::disabled());
        Self {
            config: config.timeout_config(timeouts.build()).build(),
            redshift: OnceLock::new(),
            stand_in: std::env::var("AWS_ENDPOINT_URL_REDSHIFT").ok(),
        }
    }

    pub fn simulated(url: &str) -> Self {
        let credentials = Credentials::new("dummy", "dummy", None, None, "simulator");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::from_static("us-east-1"))
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .http_client(aws_smithy_http_client::Builder::new().build_http())
            .endpoint_url(url);
        Self { stand_in: None, ..Self::new(&config.build()) }
    }

    pub fn redshift(&self) -> &aws_sdk_redshift::Client {
        self.redshift.get_or_init(|| aws_sdk_redshift::Client::new(&self.config))
    }

    pub fn secrets(&self) -> aws_sdk_secretsmanager::Client {
        let mut config = aws_sdk_secretsmanager::config::Builder::from(&self.config);
        if let Some(stand_in) = &self.stand_in {
            config = config.endpoint_url(stand_in);
        }
        aws_sdk_secretsmanager::Client::from_conf(config.build())
    }
}
