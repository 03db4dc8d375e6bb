use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use http::header::CONTENT_TYPE;
use longhaul_engine::ports::{PortError, Responder};
use longhaul_protocol::explain;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::Url;

use crate::aws::{ATTEMPT_TIMEOUT, ATTEMPTS, Https, by_status};

/// Answers CloudFormation over the AWS clients' own pool, which follows no redirect.
pub struct HttpResponder(pub Https);

impl HttpResponder {
    async fn attempt(&self, url: &SecretString, body: &str) -> Result<(), PortError> {
        let request = request(url, body)
            .ok_or_else(|| PortError::Refused("the response URL is not a URL".into()))?;
        let unsent = |cause| PortError::Unavailable(format!("the response's PUT failed: {cause}"));
        let reply = timeout(ATTEMPT_TIMEOUT, self.0.connector().call(request)).await;
        let reply = reply.map_err(|error| unsent(explain(&error)))?;
        let status = reply.map_err(|error| unsent(explain(&error)))?.status();
        if status.is_success() {
            return Ok(());
        }
        Err(by_status(status.as_u16(), false, format!("the response's PUT got HTTP {status}")))
    }
}

#[async_trait]
impl Responder for HttpResponder {
    async fn put(&self, url: &SecretString, body: String) -> Result<(), PortError> {
        for _ in 1..ATTEMPTS {
            match self.attempt(url, &body).await {
                Err(PortError::Unavailable(_)) => {}
                outcome => return outcome,
            }
        }
        self.attempt(url, &body).await
    }
}

fn request(url: &SecretString, body: &str) -> Option<HttpRequest> {
    // Read by the parser that approved its host, so that the two cannot disagree.
    let url = Url::parse(url.expose_secret()).ok()?;
    let request = http::Request::put(url.as_str()).header(CONTENT_TYPE, "");
    request.body(SdkBody::from(body)).ok()?.try_into().ok()
}
