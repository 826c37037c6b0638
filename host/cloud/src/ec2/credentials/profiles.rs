//! AWS's own two files, and the profile in them that a provider uses.

use std::error::Error;

use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{self, Profile, ProfileFileRegionProvider, ProfileSet};
use aws_credential_types::Credentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use futures::FutureExt;
use plan_core::{Diagnostic, Result};
use reqwest::Url;

pub const INSTANCE_ROLE: &str = "use-instance-role-credentials";

const FILES: [(EnvConfigFileKind, &str, &str); 2] = [
    (EnvConfigFileKind::Config, "AWS_CONFIG_FILE", "~/.aws/config"),
    (EnvConfigFileKind::Credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
];
/// Each of these beats a profile's own keys.
const LENDERS: [&str; 3] = ["role_arn", "sso_session", "sso_start_url"];

type Texts = Vec<(EnvConfigFileKind, String)>;

/// Not `Debug`, since it holds keys.
pub struct Profiles {
    texts: Texts,
    set: ProfileSet,
    /// Whether the provider or the environment names the profile.
    is_named: bool,
}

/// Empty is unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Profiles {
    /// The library would pass over a file that it cannot read, and stop at a byte order mark.
    pub fn read(named: Option<&str>) -> Result<Profiles> {
        let from_environment = || variable("AWS_PROFILE").or(variable("AWS_DEFAULT_PROFILE"));
        let named = named.map(str::to_owned).or_else(from_environment);
        let (name, mut texts) = (named.as_deref().unwrap_or("default"), Texts::new());
        for (kind, path) in paths() {
            let path = plan_inventory::expand_home(&path);
            let text =
                if path.exists() { plan_inventory::read_text(&path)? } else { String::new() };
            parse(&[(kind, text.clone())], name).map_err(|error| error.at(path.display()))?;
            texts.push((kind, text));
        }
        Ok(Profiles { set: parse(&texts, name)?, texts, is_named: named.is_some() })
    }

    pub fn name(&self) -> &str {
        self.set.selected_profile()
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.set.get(key).filter(|value| !value.is_empty())
    }

    /// Its own, or else its `source_profile`'s.
    pub fn region(&self) -> Option<String> {
        let provider = ProfileFileRegionProvider::builder().profile_name(self.name());
        let provider = provider.profile_files(files(&self.texts)).build();
        let region = provider.region().now_or_never().expect("the files are in memory");
        region.map(|region| region.to_string()).filter(|region| !region.is_empty())
    }

    /// The service's own `endpoint_url`, or else the profile's.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let own = self.get("services").and_then(|section| {
            let key = PropertiesKey::builder()
                .section_key("services")
                .section_name(section)
                .property_name(service)
                .sub_property_name("endpoint_url");
            self.set.other_sections().get(&key.build().ok()?).cloned()
        });
        own.or(self.get("endpoint_url").map(str::to_owned))
    }

    /// Whether the profile is there, with some way to credentials.
    pub fn check(&self) -> Result<()> {
        let ways = ["aws_access_key_id", "credential_process", "login_session"];
        if LENDERS.iter().chain(&ways).any(|key| self.get(key).is_some()) {
            return Ok(());
        }
        if !self.is_named {
            return Err(Diagnostic::new("there are no AWS credentials").hint(format!(
                "set `id` and `key`, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
                 `aws_profile`; on an EC2 instance, `id: {INSTANCE_ROLE}` uses its role"
            )));
        }
        let ([(_, config), (_, credentials)], name) = (paths(), self.name());
        let message =
            format!("{credentials} and {config} have no AWS profile `{name}` with credentials");
        Err(Diagnostic::new(message).suggest(name, self.set.profiles().filter(|it| *it != name)))
    }

    /// AWS's command line takes these before a `credential_process`, and its library after.
    pub fn plain_keys(&self) -> Option<Credentials> {
        let (id, key) = (self.get("aws_access_key_id")?, self.get("aws_secret_access_key")?);
        let token = self.get("aws_session_token").map(str::to_owned);
        let is_plain = LENDERS.iter().all(|key| self.get(key).is_none());
        is_plain.then(|| Credentials::new(id, key, token, None, "plan"))
    }

    /// The library takes an endpoint only from the environment and the files.
    pub fn files_with_sts(&self, sts: &Url) -> EnvConfigFiles {
        let (name, section) = (self.name(), self.get("services").unwrap_or("plan"));
        let added = format!(
            "\n[profile {name}]\nservices = {section}\n\
             [services {section}]\nsts =\n  endpoint_url = {sts}\n"
        );
        files(&[self.texts.clone(), vec![(EnvConfigFileKind::Config, added)]].concat())
    }

    /// What most likely helps when the profile gives no credentials.
    pub fn remedy(&self) -> Option<String> {
        let source = |profile: &&Profile| self.set.get_profile(profile.get("source_profile")?);
        let chain = std::iter::successors(self.set.get_profile(self.name()), source);
        chain.take(self.set.profiles().count()).find_map(|profile| {
            let (name, has) = (profile.name(), |key| profile.get(key).is_some());
            if has("mfa_serial") || has("login_session") {
                Some(format!(
                    "plan cannot sign in this way: use another profile, with `credential_process \
                     = aws configure export-credentials --profile {}`",
                    self.name()
                ))
            } else if has("sso_session") || has("sso_start_url") {
                Some(format!("if the session has ended, run `aws sso login --profile {name}`"))
            } else if let Some(file) = profile.get("web_identity_token_file") {
                Some(format!("check the token in {file}"))
            } else {
                (profile.get("credential_source") == Some("Ec2InstanceMetadata")).then(|| {
                    format!("give the provider `id: {INSTANCE_ROLE}` and the profile's `role_arn`")
                })
            }
        })
    }
}

fn paths() -> [(EnvConfigFileKind, String); 2] {
    FILES.map(|(kind, name, usual)| (kind, variable(name).unwrap_or_else(|| usual.to_owned())))
}

pub fn no_files() -> EnvConfigFiles {
    files(&[(EnvConfigFileKind::Config, String::new())])
}

fn files(texts: &[(EnvConfigFileKind, String)]) -> EnvConfigFiles {
    let files = EnvConfigFiles::builder();
    texts.iter().fold(files, |files, (kind, text)| files.with_contents(*kind, text)).build()
}

fn parse(texts: &[(EnvConfigFileKind, String)], name: &str) -> Result<ProfileSet> {
    let (disk, environment, files) = (Default::default(), Default::default(), files(texts));
    let parsed = profile::load(&disk, &environment, &files, Some(name.to_owned().into()));
    parsed.now_or_never().expect("the files are in memory").map_err(|error| {
        let why = error.source().unwrap_or(&error).to_string();
        let why = why.split_whitespace().collect::<Vec<_>>().join(" ");
        Diagnostic::new(format!("cannot read AWS's profiles: {why}"))
    })
}
