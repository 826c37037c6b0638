//! An EC2 provider's keys, and the region and endpoints that follow from them.

use std::sync::{Arc, OnceLock};

use plan_core::Diagnostic;
use reqwest::Url;
use tokio::sync::OnceCell;

use super::credentials::{Keyring, Profiles, variable};
use crate::Credential;
use crate::config::settings::{Settings, is_word};
use crate::http;
use crate::tls::Trust;

pub const INSTANCE_ROLE: &str = "use-instance-role-credentials";
/// Where nothing names a region.
pub const FALLBACK_REGION: &str = "us-east-1";

#[derive(Debug)]
pub struct Access {
    pub(super) keys: Keys,
    pub(super) aws_profile: Option<String>,
    pub(super) role_arn: Option<String>,
    pub(super) trust: Trust,
    pub(super) keyring: OnceCell<Arc<Keyring>>,
    endpoint: Option<Url>,
    sts_endpoint: Option<Url>,
    /// Read only when something is wanted from them.
    profiles: OnceLock<Result<Profiles, Diagnostic>>,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each provider")]
pub enum Keys {
    Own {
        id: Credential,
        key: Credential,
        session_token: Option<Credential>,
    },
    InstanceRole,
    /// Those that AWS's own tools would find.
    Shared,
}

pub struct Region {
    pub name: String,
    /// An AWS profile names it, and the same credentials may have machines in `FALLBACK_REGION`.
    pub replaces_fallback: bool,
}

impl Access {
    pub fn read(settings: &mut Settings) -> Access {
        let (keys, profile) =
            (settings.strength(&["id", "key"]), settings.strength(&["aws_profile"]));
        if keys == profile {
            let error = Diagnostic::new("`aws_profile` cannot go with `id` and `key`");
            settings.refuse("aws_profile", error.hint("keep one or the other"));
        }
        let mut own = |key| if keys > profile { settings.credential(key) } else { None };
        let (id, key, session_token) =
            (own("id"), own("key"), settings.credential("session_token"));
        let asks = |value: &Credential| !value.is_secret && value.text == INSTANCE_ROLE;
        let keys = match (id, key) {
            (id, key) if id.iter().chain(&key).any(asks) => Keys::InstanceRole,
            (Some(id), Some(key)) => Keys::Own { id, key, session_token },
            (id, key) => {
                settings.missing.extend(id.map(|_| "key").or(key.map(|_| "id")));
                Keys::Shared
            }
        };
        Access {
            aws_profile: settings.text("aws_profile").filter(|_| matches!(keys, Keys::Shared)),
            keys,
            role_arn: settings.text("role_arn"),
            trust: Trust::read(settings),
            keyring: OnceCell::new(),
            endpoint: http::endpoint(settings, "endpoint"),
            sts_endpoint: http::endpoint(settings, "sts_endpoint"),
            profiles: OnceLock::new(),
        }
    }

    pub(super) fn profiles(&self) -> Result<&Profiles, Diagnostic> {
        let read = || Profiles::read(self.aws_profile.as_deref());
        self.profiles.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    pub fn region(&self, settings: &mut Settings) -> Region {
        let mut variables = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().filter_map(variable);
        if let Some(name) = settings.word("location").or(variables.find(|it| is_word(it))) {
            return Region { name, replaces_fallback: false };
        }
        let found = self.profiles().and_then(|profiles| match profiles.region() {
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
    pub(super) fn endpoints(&self, region: &str) -> Result<(Url, Url), Diagnostic> {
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

    fn usual_endpoint(&self, service: &str, region: &str) -> Result<Url, Diagnostic> {
        let parse = |what: &str, text: &str| {
            http::parse_endpoint(text)
                .ok_or_else(|| Diagnostic::new(format!("{what} must be {}", http::ENDPOINT)))
        };
        for name in [&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL"] {
            if let Some(text) = variable(name) {
                return parse(name, &text);
            }
        }
        if matches!(self.keys, Keys::Shared)
            && let Some(text) = self.profiles()?.endpoint(service)
        {
            return parse("the AWS profile's `endpoint_url`", &text);
        }
        let china = if region.starts_with("cn-") { ".cn" } else { "" };
        parse("the region's endpoint", &format!("{service}.{region}.amazonaws.com{china}"))
    }
}
