//! A registry's credentials, from Docker's `config.json` or its credential helpers.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use plan_core::Diagnostic;

pub struct Credentials {
    pub auth: RegistryAuth,
    /// Why there are none. A public module needs none, so it is told only if access is refused.
    pub fault: Option<String>,
}

impl Credentials {
    pub fn find(registry: &str) -> Result<Credentials, Diagnostic> {
        use CredentialRetrievalError::{ConfigReadError, HelperFailure, NoCredentialConfigured};
        let none = |fault| Ok(Credentials { auth: RegistryAuth::Anonymous, fault });
        let basic = |user, password| {
            Ok(Credentials { auth: RegistryAuth::Basic(user, password), fault: None })
        };
        let Some(path) = config_path() else { return none(None) };
        let unreadable = |cause: String| none(Some(format!("{}: {cause}", path.display())));
        let config = match fs::read_to_string(&path) {
            Ok(config) => config,
            Err(error) if error.kind() == ErrorKind::NotFound => return none(None),
            Err(error) => return unreadable(error.to_string()),
        };
        let config = config.trim_start_matches('\u{feff}');
        match docker_credential::get_credential_from_reader(config.as_bytes(), registry) {
            Ok(DockerCredential::UsernamePassword(user, password)) => basic(user, password),
            // Azure, which hands these out, takes one as the password of this user.
            Ok(DockerCredential::IdentityToken(token)) => {
                basic("00000000-0000-0000-0000-000000000000".to_owned(), token)
            }
            Err(NoCredentialConfigured) => none(None),
            Err(ConfigReadError) => match serde_json::from_str::<serde_json::Value>(config) {
                Ok(_) => {
                    unreadable("`auths`, `credsStore` or `credHelpers` has the wrong type".into())
                }
                Err(error) => unreadable(error.to_string()),
            },
            // A helper also fails for a registry that it knows nothing of.
            Err(HelperFailure { helper, .. }) => {
                none(Some(format!("the credential helper `{helper}` gave none")))
            }
            Err(error) => Err(Diagnostic::new(format!(
                "cannot read Docker's credentials for {registry}: {error}"
            ))
            .at(path.display())
            .hint(
                "check `credsStore` and `credHelpers`, or point DOCKER_CONFIG at another folder",
            )),
        }
    }
}

fn config_path() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let docker = folder("DOCKER_CONFIG").or_else(|| Some(folder("HOME")?.join(".docker")))?;
    Some(docker.join("config.json"))
}
