//! Where AWS credentials come from, and their renewal.
//!
//! AWS's default chain ends at a metadata service, so this one is put together by hand. Only
//! `instance_role` is given a connector that can reach such an address.

mod connector;
mod origin;
mod profiles;

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use plan_core::{Diagnostic, Result, text};
use reqwest::Url;
use tokio::sync::Mutex;

pub use origin::{Keys, Origin};
pub use profiles::variable;

use crate::Reveal;
use connector::Connector;
use profiles::{INSTANCE_ROLE, Profiles};

/// How long before their end credentials are renewed, unless that is over half of their life.
const MARGIN: Duration = Duration::from_secs(300);

/// One provider's, for all its regions: a `credential_process` may ask the user something.
pub struct Keyring {
    source: Source,
    /// With the time to renew them at.
    held: Mutex<Option<(Credentials, Option<SystemTime>)>>,
}

struct Source {
    provider: SharedCredentialsProvider,
    /// Completes "cannot get credentials from …".
    name: String,
    hint: Option<String>,
}

impl Source {
    fn new(provider: impl ProvideCredentials + 'static, name: impl Into<String>) -> Source {
        Source { provider: SharedCredentialsProvider::new(provider), name: name.into(), hint: None }
    }
}

impl Keyring {
    /// Roles are assumed at `sts`, which serves `region`.
    pub async fn open(
        origin: &Origin,
        (sts, region): (&Url, &str),
        retries: u32,
        reveal: &Reveal,
    ) -> Result<Keyring> {
        let connector = Connector::Public { sts: sts.clone(), trust: origin.trust.clone() };
        let region = Region::new(region.to_owned());
        let retry = RetryConfig::standard().with_max_attempts(retries + 1);
        let config = ProviderConfig::without_region()
            .with_region(Some(region.clone()))
            .with_retry_config(retry.clone())
            .with_http_client(connector.clone());
        let mut source = match &origin.keys {
            Keys::Own { id, key, session_token } => {
                let read = |name: &str, credential: &crate::Credential| {
                    let text = reveal(credential)?;
                    check(name, &text).map(|()| text).map_err(|error| error.at(&credential.place))
                };
                let token = session_token.as_ref().map(|token| read("session_token", token));
                let (id, key, token) = (read("id", id)?, read("key", key)?, token.transpose()?);
                Source::new(Credentials::new(id, key, token, None, "plan"), "the provider")
            }
            Keys::InstanceRole => instance_role(),
            Keys::Shared => shared(origin, config, sts).await?,
        };
        if let Some(arn) = &origin.role_arn {
            let config = aws_config::defaults(BehaviorVersion::latest())
                .region(region)
                .credentials_provider(source.provider)
                .profile_files(profiles::no_files())
                .endpoint_url(sts.as_str())
                .retry_config(retry)
                .http_client(connector);
            let role = AssumeRoleProvider::builder(arn).session_name("plan");
            let role = role.configure(&config.load().await).build().await;
            let name = format!("the role {arn}, through {}", source.name);
            source = Source { hint: source.hint, ..Source::new(role, name) };
        }
        Ok(Keyring { source, held: Mutex::default() })
    }

    pub async fn current(&self) -> Result<Credentials> {
        let mut held = self.held.lock().await;
        let is_ahead = |time: Option<SystemTime>| time.is_none_or(|time| SystemTime::now() < time);
        if let Some((credentials, _)) = held.as_ref().filter(|(_, renewal)| is_ahead(*renewal)) {
            return Ok(credentials.clone());
        }
        let lasting = held.take().map(|(old, _)| old).filter(|old| is_ahead(old.expiry()));
        let credentials = self.fetch().await.or_else(|error| lasting.ok_or(error))?;
        let renewal = credentials.expiry().map(|end| {
            end - MARGIN.min(end.duration_since(SystemTime::now()).unwrap_or_default() / 2)
        });
        *held = Some((credentials.clone(), renewal));
        Ok(credentials)
    }

    /// AWS says that they have expired, whatever this machine's clock does.
    pub async fn discard(&self, expired: &Credentials) {
        self.held.lock().await.take_if(|(held, _)| held == expired);
    }

    async fn fetch(&self) -> Result<Credentials> {
        let Source { provider, name, hint } = &self.source;
        let found = provider.provide_credentials().await.map_err(|error| Diagnostic {
            hint: hint.clone(),
            ..Diagnostic::new(format!("cannot get credentials from {name}: {}", causes(&error)))
        })?;
        check("aws_access_key_id", found.access_key_id())?;
        check("aws_session_token", found.session_token().unwrap_or_default())?;
        Ok(found)
    }
}

fn instance_role() -> Source {
    let config = ProviderConfig::without_region().with_http_client(Connector::Metadata);
    let provider = ImdsCredentialsProvider::builder().configure(&config).build();
    let hint = format!("`{INSTANCE_ROLE}` works only on an EC2 instance that has a role");
    Source { hint: Some(hint), ..Source::new(provider, "this instance's own role") }
}

/// In the order of AWS's command line: a profile that is asked for sets the environment aside.
async fn shared(origin: &Origin, config: ProviderConfig, sts: &Url) -> Result<Source> {
    let environment = EnvironmentVariableCredentialsProvider::new();
    if origin.aws_profile.is_none() && environment.provide_credentials().await.is_ok() {
        return Ok(Source::new(environment, "the environment"));
    }
    let profiles = origin.profiles()?;
    if origin.aws_profile.is_none()
        && variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some()
        && profiles.get("role_arn").is_none()
    {
        let connector = Connector::Fixed { url: sts.clone(), trust: origin.trust.clone() };
        let config = config.with_http_client(connector);
        let provider = WebIdentityTokenCredentialsProvider::builder().configure(&config).build();
        return Ok(Source::new(provider, "AWS_WEB_IDENTITY_TOKEN_FILE"));
    }
    profiles.check()?;
    let name = format!("the AWS profile `{}`", profiles.name());
    if profiles.plain_keys().is_some() {
        // Some tools keep writing temporary keys to the file, so it is read again when they expire.
        let named = origin.aws_profile.clone();
        let read = move || {
            let keys = Profiles::read(named.as_deref()).ok().and_then(|it| it.plain_keys());
            let gone = || CredentialsError::not_loaded("its keys are gone");
            std::future::ready(keys.ok_or_else(gone))
        };
        return Ok(Source::new(provide_credentials_fn(read), name));
    }
    let mut provider = ProfileFileCredentialsProvider::builder()
        .configure(&config)
        .profile_name(profiles.name())
        .profile_files(profiles.files_with_sts(sts));
    for service in ["Ec2InstanceMetadata", "EcsContainer"] {
        let refusal = move || async move {
            Err(CredentialsError::invalid_configuration(format!(
                "its `credential_source` is {service}, and a profile cannot make plan ask a \
                 metadata service"
            )))
        };
        provider = provider.with_custom_provider(service, provide_credentials_fn(refusal));
    }
    Ok(Source { hint: profiles.remedy(), ..Source::new(provider.build(), name) })
}

fn check(name: &str, text: &str) -> Result<()> {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(()),
        false => Err(Diagnostic::new(format!("`{name}` must be ASCII, with no spaces"))),
    }
}

/// The last two, since the library's outer layers say only that something failed.
fn causes(error: &CredentialsError) -> String {
    let all = std::iter::successors(error.source(), |&cause| cause.source());
    let mut said: Vec<String> = all
        .filter(|cause| !cause.is::<CredentialsError>())
        .map(|cause| cause.to_string().trim().to_owned())
        .collect();
    said.dedup_by(|inner, outer| outer.contains(inner.as_str()));
    match said.is_empty() {
        true => error.to_string(),
        false => text::shorten(&said[said.len().saturating_sub(2)..].join(": "), 1000).to_string(),
    }
}
