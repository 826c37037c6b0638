//! Where AWS credentials come from. The signer is given no network, so it can ask no metadata service.

use plan_core::Diagnostic;
use reqsign_aws_v4::{
    Credential, EnvCredentialProvider, ProcessCredentialProvider, ProfileCredentialProvider,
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
        return Ok(Credential {
            access_key_id: reveal(id)?,
            secret_access_key: reveal(key)?,
            session_token: access.session_token.as_ref().map(reveal).transpose()?,
            expires_in: None,
        });
    }
    let context = context();
    let (mut files, mut process) =
        (ProfileCredentialProvider::new(), ProcessCredentialProvider::new());
    let mut found = Ok(None);
    match &access.aws_profile {
        Some(name) => (files, process) = (files.with_profile(name), process.with_profile(name)),
        None => found = EnvCredentialProvider::new().provide_credential(&context).await,
    }
    if matches!(found, Ok(None)) {
        found = files.provide_credential(&context).await;
    }
    if matches!(found, Ok(None)) {
        found = process.provide_credential(&context).await;
    }
    found
        .map_err(|error| Diagnostic::new(format!("cannot read AWS's credentials: {error}")))?
        .ok_or_else(|| {
            Diagnostic::new("there are no AWS credentials").hint(
                "set `id` and `key`, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `aws_profile`",
            )
        })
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
