use url::Url;

use crate::is_loopback;

/// Where responses may go. Without this, anyone who can invoke intake could aim a PUT anywhere.
#[derive(Clone, Debug)]
pub struct ResponseHosts {
    pub region: String,
    /// The partition's domain, as `AWS::URLSuffix` gives it.
    pub url_suffix: String,
    pub allow_loopback: bool,
}

impl ResponseHosts {
    pub fn allows(&self, url: &str) -> bool {
        let Ok(url) = Url::parse(url) else { return false };
        if !url.username().is_empty()
            || url.password().is_some()
            || !matches!(url.scheme(), "http" | "https")
        {
            return false;
        }
        let is_cloudformation = url.scheme() == "https"
            && url.port().is_none()
            && url.domain().is_some_and(|host| self.is_bucket(host));
        is_cloudformation || (self.allow_loopback && is_loopback(&url))
    }

    // Only this region's bucket: anyone can register a bucket with the same prefix.
    fn is_bucket(&self, host: &str) -> bool {
        let Self { region, url_suffix, .. } = self;
        let bucket = format!("cloudformation-custom-resource-response-{}", region.replace('-', ""));
        [
            "s3".to_owned(),
            format!("s3-{region}"),
            format!("s3.{region}"),
            format!("s3.dualstack.{region}"),
        ]
        .iter()
        .any(|service| host == format!("{bucket}.{service}.{url_suffix}"))
    }
}
