//! An EC2 provider's credentials, region and endpoints.

use std::sync::Arc;

use plan_core::{Diagnostic, Result};
use reqwest::Url;
use tokio::sync::OnceCell;

use super::credentials::{Keyring, Keys, Origin, variable};
use crate::http;
use crate::settings::{Settings, is_word};

/// Where nothing names a region.
pub const FALLBACK_REGION: &str = "us-east-1";

pub struct Access {
    pub(super) origin: Origin,
    pub(super) keyring: OnceCell<Arc<Keyring>>,
    endpoint: Option<Url>,
    sts_endpoint: Option<Url>,
}

pub struct Region {
    pub name: String,
    /// An AWS profile names it, and the same credentials may have machines in `FALLBACK_REGION`.
    pub replaces_fallback: bool,
}

impl Access {
    pub fn read(settings: &mut Settings) -> Access {
        Access {
            origin: Origin::read(settings),
            keyring: OnceCell::new(),
            endpoint: http::endpoint(settings, "endpoint"),
            sts_endpoint: http::endpoint(settings, "sts_endpoint"),
        }
    }

    pub fn region(&self, settings: &mut Settings) -> Region {
        let mut variables = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().filter_map(variable);
        if let Some(name) = settings.word("location").or(variables.find(|it| is_word(it))) {
            return Region { name, replaces_fallback: false };
        }
        let found = self.origin.profiles().and_then(|profiles| match profiles.region() {
            Some(name) if !is_word(&name) => Err(Diagnostic::new(format!(
                "the `region` of the AWS profile `{}` is no region's name",
                profiles.name()
            ))),
            name => Ok(name),
        });
        let found = found.map_err(|error| settings.errors.push(error)).unwrap_or_default();
        let name = found.unwrap_or_else(|| FALLBACK_REGION.to_owned());
        let has_other_accounts = ["cn-", "us-gov-", "us-iso", "eu-iso", "eusc-"]
            .iter()
            .any(|partition| name.starts_with(partition));
        Region { replaces_fallback: name != FALLBACK_REGION && !has_other_accounts, name }
    }

    /// EC2's and STS's.
    pub(super) fn endpoints(&self, region: &str) -> Result<(Url, Url)> {
        // A stand-in serves both at one address. Amazon's own endpoints do not.
        let is_amazon = |url: &&Url| {
            let host = url.host_str().unwrap_or_default();
            [".amazonaws.com", ".amazonaws.com.cn", ".api.aws"]
                .iter()
                .any(|end| host.ends_with(end))
        };
        let shared = self.endpoint.as_ref().filter(|url| !is_amazon(url));
        let or_usual = |given: Option<&Url>, service| match given {
            Some(url) => Ok(url.clone()),
            None => self.usual_endpoint(service, region),
        };
        let sts = self.sts_endpoint.as_ref().or(shared);
        Ok((or_usual(self.endpoint.as_ref(), "ec2")?, or_usual(sts, "sts")?))
    }

    fn usual_endpoint(&self, service: &str, region: &str) -> Result<Url> {
        let parse = |what: &str, text: &str| {
            http::parse_endpoint(text)
                .ok_or_else(|| Diagnostic::new(format!("{what} must be {}", http::ENDPOINT)))
        };
        for name in [&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL"] {
            if let Some(text) = variable(name) {
                return parse(name, &text);
            }
        }
        if matches!(self.origin.keys, Keys::Shared)
            && let Some(text) = self.origin.profiles()?.endpoint(service)
        {
            return parse("the AWS profile's `endpoint_url`", &text);
        }
        let china = if region.starts_with("cn-") { ".cn" } else { "" };
        parse("the region's endpoint", &format!("{service}.{region}.amazonaws.com{china}"))
    }
}
