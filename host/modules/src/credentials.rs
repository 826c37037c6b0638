//! A registry's credentials, from Docker's `config.json` or its credential helpers.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use plan_core::{Diagnostic, Result};

pub struct Credentials {
    pub auth: RegistryAuth,
    /// Why there are none. A public module needs none, so it is told only if access is refused.
    pub fault: Option<String>,
}

const HUB_NAMES: [&str; 3] = ["docker.io", "index.docker.io", "registry-1.docker.io"];
/// What `docker login` keeps a login to Docker Hub under. Other tools use the bare name.
const HUB_INDEX: &str = "https://index.docker.io/v1/";

impl Credentials {
    pub fn find(registry: &str) -> Result<Credentials> {
        if HUB_NAMES.contains(&registry) {
            let found = Credentials::stored_under(HUB_INDEX)?;
            if found.auth != RegistryAuth::Anonymous {
                return Ok(found);
            }
        }
        Credentials::stored_under(registry)
    }

    fn stored_under(registry: &str) -> Result<Credentials> {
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
            Err(error) => {
                let message = format!("cannot read Docker's credentials for {registry}: {error}");
                let hint = "check `credsStore` and `credHelpers`, or point DOCKER_CONFIG at another folder";
                Err(Diagnostic::new(message).at(path.display()).hint(hint))
            }
        }
    }
}

fn config_path() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let docker = folder("DOCKER_CONFIG").or_else(|| Some(folder("HOME")?.join(".docker")))?;
    Some(docker.join("config.json"))
}

/// It runs itself again, since the helper is found through the environment.
#[test]
fn a_helper_is_asked_for_docker_hub_by_its_index() {
    use std::os::unix::fs::PermissionsExt;
    const HELPER: &str = r#"#!/bin/sh
read -r asked
[ "$asked" = "$STORED" ] && echo '{"Username": "me", "Secret": "token"}'
"#;
    if let Ok(registry) = env::var("WANTED") {
        let auth = Credentials::find(&registry).unwrap().auth;
        return println!("signed in: {}", auth == RegistryAuth::Basic("me".into(), "token".into()));
    }
    let folder = tempfile::tempdir().unwrap();
    let helper = folder.path().join("docker-credential-test");
    fs::write(&helper, HELPER).unwrap();
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    let store = format!(r#"{{"auths": {{"{HUB_INDEX}": {{}}}}, "credsStore": "test"}}"#);
    let own = format!(r#"{{"credHelpers": {{"{HUB_INDEX}": "test"}}}}"#);
    for (config, stored, wanted, is_found) in [
        (&store, HUB_INDEX, "docker.io", true),
        (&own, HUB_INDEX, "index.docker.io", true),
        (&store, "docker.io", "docker.io", true),
        (&store, HUB_INDEX, "registry.example", false),
    ] {
        fs::write(folder.path().join("config.json"), config).unwrap();
        let output = std::process::Command::new(env::current_exe().unwrap())
            .args(["docker_hub_by_its_index", "--nocapture"])
            .envs([("DOCKER_CONFIG", folder.path()), ("PATH", folder.path())])
            .envs([("STORED", stored), ("WANTED", wanted)])
            .output();
        let said = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(said.contains(&format!("signed in: {is_found}")), "{stored} {wanted}: {said}");
    }
}
