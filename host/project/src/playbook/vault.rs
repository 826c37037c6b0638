//! The secrets that Ansible Vault encrypts, by the names of `plan_data::yaml::vault`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};

use minijinja::value::{Kwargs, Value as Jinja};
use plan_core::sync::lock;
use plan_core::{Diagnostic, Map, Result, Value};
use plan_data::Place;
use plan_data::jinja::{self, Dialect};
use plan_data::yaml::{self, Reading, vault};
use plan_inventory::{is_vault, read_text};
use plan_secrets::{Provider, Secret, Terminal};

use super::cipher::Encrypted;

#[derive(Clone, PartialEq)]
pub enum PasswordSource {
    /// One that is executable is run.
    File(PathBuf),
    /// `ansible.cfg` names it, and may come from a stranger. So it is never run.
    ConfiguredFile(PathBuf),
    /// With the vault's label.
    Prompt(String),
}

pub struct Vault {
    /// Relative names start here.
    root: PathBuf,
    sources: Vec<PasswordSource>,
    terminal: fn() -> Option<Arc<dyn Terminal>>,
    passwords: OnceLock<Result<Vec<Secret>>>,
    /// By the encrypted text, since opening one takes a while on purpose.
    opened: Mutex<HashMap<String, Result<Arc<[u8]>>>>,
    secrets: Mutex<HashMap<String, Result<Secret>>>,
}

impl PasswordSource {
    fn read(&self, terminal: Option<Arc<dyn Terminal>>) -> Result<Secret> {
        let is_program =
            |path: &Path| rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
        let bytes = match self {
            PasswordSource::Prompt(label) => {
                let prompt = if label.is_empty() {
                    "Vault password".to_owned()
                } else {
                    format!("Vault password ({label})")
                };
                let typed = terminal.and_then(|it| it.passphrase(&prompt));
                typed
                    .ok_or_else(|| {
                        Diagnostic::new(
                            "there is no terminal on which to ask for the vault's password",
                        )
                    })?
                    .into_bytes()
            }
            PasswordSource::ConfiguredFile(path) if is_program(path) => {
                let error = Diagnostic::new(format!(
                    "ansible.cfg names the program {} for the vault's password",
                    path.display()
                ));
                return Err(error.hint("to have it run, give it with `--vault-password-file`"));
            }
            PasswordSource::File(path) if is_program(path) => {
                let run = Command::new(Path::new(".").join(path))
                    .stdin(Stdio::inherit())
                    .stderr(Stdio::inherit())
                    .output();
                let output = run.map_err(|error| Diagnostic::cannot("run", path, error))?;
                if !output.status.success() {
                    return Err(Diagnostic::new(format!(
                        "{} has failed: {}",
                        path.display(),
                        output.status
                    )));
                }
                output.stdout
            }
            PasswordSource::File(path) | PasswordSource::ConfiguredFile(path) => {
                std::fs::read(path).map_err(|error| Diagnostic::cannot("read", path, error))?
            }
        };
        Secret::new(bytes.trim_ascii().to_vec())
            .map_err(|_| Diagnostic::new("the vault's password is empty"))
    }
}

impl Vault {
    pub(super) fn new(
        root: &Path,
        sources: Vec<PasswordSource>,
        terminal: fn() -> Option<Arc<dyn Terminal>>,
    ) -> Vault {
        Vault {
            root: root.to_owned(),
            sources,
            terminal,
            passwords: OnceLock::new(),
            opened: Mutex::default(),
            secrets: Mutex::default(),
        }
    }

    /// What no guest may read.
    pub fn password_files(&self) -> Vec<PathBuf> {
        let path = |source: &PasswordSource| match source {
            PasswordSource::File(path) | PasswordSource::ConfiguredFile(path) => Some(path.clone()),
            PasswordSource::Prompt(_) => None,
        };
        self.sources.iter().filter_map(path).collect()
    }

    fn decrypt(&self, text: &str, file: &str) -> Result<Arc<[u8]>> {
        let open = || {
            let encrypted = Encrypted::parse(text).map_err(|error| error.at(file))?;
            let read = || self.sources.iter().map(|it| it.read((self.terminal)())).collect();
            let passwords = self.passwords.get_or_init(read).as_ref().map_err(Clone::clone)?;
            passwords.iter().find_map(|it| encrypted.open(it.bytes())).map(Arc::from).ok_or_else(
                || match passwords.len() {
                    0 => Diagnostic::new(format!("{file} needs a password of Ansible Vault"))
                        .hint("give it with `--ask-vault-pass` or `--vault-password-file`"),
                    _ => Diagnostic::new(format!(
                        "no password that was given opens the vault in {file}"
                    )),
                },
            )
        };
        lock(&self.opened).entry(text.to_owned()).or_insert_with(open).clone()
    }

    /// Decrypted, if all of it is encrypted.
    fn document(&self, file: &str) -> Result<Option<std::rc::Rc<yaml::Node>>> {
        let mut text = read_text(&self.root.join(file))?;
        let is_encrypted = is_vault(&text);
        if is_encrypted {
            text = String::from_utf8_lossy(&self.decrypt(&text, file)?).into_owned();
        }
        let parsed = yaml::parse(&text, &Place::named(file), |_| false, &mut Vec::new());
        // The parser's words could quote it.
        parsed.map_err(|error| {
            if is_encrypted {
                Diagnostic {
                    place: error.place,
                    ..Diagnostic::new("what this vault holds is not valid YAML")
                }
            } else {
                error
            }
        })
    }

    /// Those of a file that is encrypted as a whole, each text as a reference to a secret.
    pub fn variables_of(&self, file: &str) -> Result<Map> {
        match self.document(file)?.map(|it| it.vault_variables(file, "")) {
            Some(Value::Map(variables)) => Ok(variables),
            None => Ok(Map::new()),
            Some(_) => {
                Err(Diagnostic::new("a file of variables must be a map of `name: value`").at(file))
            }
        }
    }

    fn stored(&self, file: &str, part: &str) -> Result<Vec<u8>> {
        if part.is_empty() {
            return Ok(self.decrypt(&read_text(&self.root.join(file))?, file)?.to_vec());
        }
        let (document, is_path) = (self.document(file)?, part.starts_with('/'));
        // Or a playbook could have any file's values put on a host.
        let is_secret = !is_path || is_vault(&read_text(&self.root.join(file))?);
        match document
            .as_ref()
            .and_then(|it| it.find_vault_part(part))
            .map(|it| &it.kind)
            .filter(|_| is_secret)
        {
            Some(yaml::Kind::Scalar { typed, reading })
                if *reading == Reading::Vault || !is_path =>
            {
                Ok(self.decrypt(typed, file)?.to_vec())
            }
            Some(yaml::Kind::Scalar { typed, .. }) => Ok(typed.clone().into_bytes()),
            _ => {
                Err(Diagnostic::new(format!("{file} no longer has this value")).hint("plan again"))
            }
        }
    }

    fn fetch(&self, name: &str) -> Result<Secret> {
        let mut parts = name.trim_start_matches(vault::PREFIX).split('\t');
        let (file, part) = parts.next().and_then(|it| it.split_once('#')).unwrap_or_default();
        parts.try_fold(self.stored(file, part)?, derive).and_then(Secret::new)
    }
}

/// `call` is JSON: a filter, its arguments, those with names, and the host that it may depend on.
fn derive(value: Vec<u8>, call: &str) -> Result<Vec<u8>> {
    const FUEL: u64 = 100_000;
    let call = serde_json::from_str::<(
        String,
        Vec<Jinja>,
        indexmap::IndexMap<String, Jinja>,
        Option<String>,
    )>(call)
    .ok();
    let (filter, arguments, named, host) = call
        .filter(|it| vault::DERIVING.contains(&it.0.as_str()))
        .ok_or_else(|| Diagnostic::new("no such filter is applied to a secret"))?;
    let value = Jinja::from(String::from_utf8_lossy(&value));
    let variables = minijinja::context! { value, arguments, named => Jinja::from(Kwargs::from_iter(named)), inventory_hostname => host };
    let source = format!("{{{{ value | {filter}(*arguments, **named) }}}}");
    // The filter's own words could quote the value.
    let text = jinja::environment(Dialect::Ansible, FUEL).render_str(&source, variables);
    text.map(String::into_bytes)
        .map_err(|_| Diagnostic::new(format!("the filter `{filter}` fails on this secret")))
}

impl Provider for Vault {
    fn has(&self, name: &str) -> bool {
        name.starts_with(vault::PREFIX)
    }

    fn get(&self, name: &str) -> Result<Secret> {
        lock(&self.secrets).entry(name.to_owned()).or_insert_with(|| self.fetch(name)).clone()
    }
}

impl plan_inventory::Vault for Vault {
    fn variables(&self, file: &Path) -> Result<Map> {
        let file = file.canonicalize().map_err(|error| Diagnostic::cannot("read", file, error))?;
        self.variables_of(&file.strip_prefix(&self.root).unwrap_or(&file).to_string_lossy())
    }

    fn reveal(&self, name: &str) -> Result<String> {
        self.get(name)?.text().map(str::to_owned)
    }
}
