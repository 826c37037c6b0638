//! Where AWS credentials come from. The signer is given no network, so it can ask no metadata service.

use plan_core::Diagnostic;
use reqsign_aws_v4::{
    Credential, EnvCredentialProvider, ProcessCredentialProvider, ProfileCredentialProvider,
    SharedConfig,
};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, OsEnv, ProvideCredential,
};
use ring::{digest, hmac};

use super::Access;
use crate::Reveal;

pub fn context() -> Context {
    Context::new()
        .with_env(OsEnv)
        .with_crypto(Local)
        .with_file_read(Local)
        .with_command_execute(Local)
}

/// The provider's own keys; else the environment's, unless it names a profile; else a profile's.
pub async fn find(access: &Access, reveal: &Reveal) -> Result<Credential, Diagnostic> {
    if let (Some(id), Some(key)) = (&access.id, &access.key) {
        let read = |name: &str, credential: &crate::Credential| {
            let text = reveal(credential)?;
            check(name, &text).map(|()| text).map_err(|error| error.at(&credential.place))
        };
        let token = access.session_token.as_ref();
        return Ok(Credential {
            access_key_id: read("id", id)?,
            secret_access_key: read("key", key)?,
            session_token: token.map(|token| read("session_token", token)).transpose()?,
            expires_in: None,
        });
    }
    let context = context();
    let from_environment = match access.aws_profile {
        Some(_) => None,
        None => EnvCredentialProvider::new().provide_credential(&context).await.map_err(unread)?,
    };
    let found = match from_environment {
        Some(found) => found,
        None => of_profile(access.aws_profile.clone(), &context).await?,
    };
    check("aws_access_key_id", &found.access_key_id)?;
    check("aws_session_token", found.session_token.as_deref().unwrap_or_default())?;
    Ok(found)
}

async fn of_profile(name: Option<String>, context: &Context) -> Result<Credential, Diagnostic> {
    let named = name.or_else(|| context.env_var("AWS_PROFILE"));
    let name = named.as_deref().unwrap_or("default");
    let file = |variable, usual: &str| context.env_var(variable).unwrap_or_else(|| usual.into());
    let files = format!(
        "{} and {}",
        file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        file("AWS_CONFIG_FILE", "~/.aws/config")
    );
    let profile = SharedConfig::new().with_profile(name).load(context).await.map_err(unread)?;
    // Its keys without its role would lead to another account.
    if let Some(role) = profile.get("role_arn") {
        let source = profile.get("source_profile").filter(|source| *source != name);
        let source = source.unwrap_or("PROFILE_WITH_KEYS");
        let message = format!("plan does not follow the `role_arn` of the AWS profile `{name}`");
        return Err(Diagnostic::new(message)
            .note(format!("it read {files}"))
            .hint(format!("give the provider `aws_profile: {source}` and `role_arn: {role}`")));
    }
    let keys = ProfileCredentialProvider::new().with_profile(name);
    let mut found = keys.provide_credential(context).await.map_err(unread)?;
    if found.is_none() {
        let process = ProcessCredentialProvider::new().with_profile(name);
        found = process.provide_credential(context).await.map_err(unread)?;
    }
    found.ok_or_else(|| match &named {
        Some(_) => Diagnostic::new(format!(
            "{files} have no AWS profile `{name}` with keys or a `credential_process`"
        )),
        None => Diagnostic::new("there are no AWS credentials").hint(
            "set `id` and `key`, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `aws_profile`",
        ),
    })
}

fn check(name: &str, text: &str) -> Result<(), Diagnostic> {
    match text.bytes().all(|byte| byte.is_ascii_graphic()) {
        true => Ok(()),
        false => Err(Diagnostic::new(format!("`{name}` must be ASCII, with no spaces"))),
    }
}

fn unread(error: Error) -> Diagnostic {
    Diagnostic::new(format!("cannot read AWS's credentials: {error}"))
}

#[derive(Debug)]
struct Local;

impl FileRead for Local {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        let text = plan_inventory::read_text(path.as_ref());
        text.map(String::into_bytes).map_err(|error| Error::unexpected(error.message))
    }
}

/// For a profile's `credential_process`.
impl CommandExecute for Local {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        args: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let output =
            tokio::process::Command::new(program).args(args).kill_on_drop(true).output().await;
        let std::process::Output { status, stdout, stderr } =
            output.map_err(|error| Error::unexpected(format!("cannot run {program}: {error}")))?;
        Ok(CommandOutput { status: status.code().unwrap_or(-1), stdout, stderr })
    }
}

impl CryptoProvider for Local {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn sized<const N: usize>(digest: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    digest.as_ref().try_into().map_err(|_| Error::unexpected("a digest has the wrong length"))
}
