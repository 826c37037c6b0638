//! The flags of `ansible-playbook` that give variables and passwords.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Map, Result, SECRET, Value};
use plan_data::yaml::{self, vault};
use plan_data::{Place, scalars, words};
use plan_inventory::{expand_home, is_vault, read_text};
use plan_secrets::Secret;

use super::vault::{PasswordSource, Vault};
use crate::frontend::Frontend;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "As in Ansible")]
pub struct AnsibleFlags {
    /// Set variables, which beat all others: KEY=VALUE, YAML, JSON or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
    /// Read the password of Ansible Vault from this file, or from this program
    #[arg(long, value_name = "FILE", alias = "vault-pass-file")]
    vault_password_file: Vec<PathBuf>,
    /// As --vault-password-file, with a label: dev@FILE or dev@prompt
    #[arg(long, value_name = "ID")]
    vault_id: Vec<String>,
    /// Ask for the password of Ansible Vault
    #[arg(short = 'J', long, alias = "ask-vault-password")]
    ask_vault_pass: bool,
    /// Ask for the password of sudo before the first login
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    #[arg(skip)]
    configured: Vec<PathBuf>,
    /// Shared by its copies, so that each question is asked once.
    #[arg(skip)]
    opened: Arc<Opened>,
}

#[derive(Default)]
struct Opened {
    vault: OnceLock<Arc<Vault>>,
    variables: OnceLock<Result<Map>>,
}

/// A saved plan takes passwords, and no variables.
impl PartialEq for AnsibleFlags {
    fn eq(&self, other: &AnsibleFlags) -> bool {
        self.extra_vars == other.extra_vars
    }
}

impl AnsibleFlags {
    pub(super) fn add_configured(&mut self, password_files: &[PathBuf]) {
        self.configured = password_files.to_vec();
    }

    /// With the passwords that `ansible.cfg` names.
    pub(crate) fn configured(&self) -> Result<AnsibleFlags> {
        Ok(AnsibleFlags { configured: super::cfg::Cfg::find()?.password_files, ..self.clone() })
    }

    fn password_sources(&self) -> Vec<PasswordSource> {
        let of_id = |id: &String| match id.split_once('@').unwrap_or(("", id)) {
            (label, "prompt") => PasswordSource::Prompt(label.to_owned()),
            (_, path) => PasswordSource::File(expand_home(path)),
        };
        let from_environment =
            std::env::var("ANSIBLE_VAULT_PASSWORD_FILE").ok().map(|it| expand_home(&it));
        let files = self
            .vault_password_file
            .iter()
            .cloned()
            .chain(from_environment)
            .map(PasswordSource::File);
        let given = Vec::from_iter(
            files
                .chain(self.vault_id.iter().map(of_id))
                .chain(self.ask_vault_pass.then(|| PasswordSource::Prompt(String::new()))),
        );
        if given.is_empty() {
            self.configured.iter().cloned().map(PasswordSource::ConfiguredFile).collect()
        } else {
            given
        }
    }

    pub(crate) fn has_vault_password(&self) -> bool {
        !self.password_sources().is_empty()
    }

    /// Nothing is asked or read before it is needed. The first `root` holds for the run.
    pub fn vault(&self, root: &Path, frontend: Frontend) -> Arc<Vault> {
        self.opened
            .vault
            .get_or_init(|| Arc::new(Vault::new(root, self.password_sources(), frontend.terminal)))
            .clone()
    }

    /// It marks the secrets in a playbook's text. Without a vault there are none, and plans stay the same byte for byte.
    pub(super) fn secret_key(&self) -> Result<String> {
        const LENGTH: usize = 24;
        match self.has_vault_password() {
            true => Ok(Secret::generate(LENGTH)?
                .text()?
                .bytes()
                .map(|it| char::from(b'0' + it % 10))
                .collect()),
            false => Ok("736563726574206f6620706c616e".to_owned()),
        }
    }

    /// Those that the flags have given, once [`AnsibleFlags::variables`] has read them.
    pub(crate) fn given(&self) -> Map {
        self.opened.variables.get().cloned().and_then(Result::ok).unwrap_or_default()
    }

    pub(crate) fn variables(&self, vault: &Vault, frontend: Frontend) -> Result<Map> {
        let read = || {
            let mut all = Map::new();
            for argument in &self.extra_vars {
                read_variables(argument, vault)?
                    .into_iter()
                    .for_each(|(name, value)| all.insert(name, value));
            }
            if self.ask_become_pass {
                let typed = (frontend.terminal)().and_then(|it| it.passphrase("Password for sudo"));
                let typed = typed.ok_or_else(|| {
                    Diagnostic::new("there is no terminal on which to ask for the password")
                        .at("-K")
                })?;
                all.insert("ansible_become_password", typed);
            }
            Ok(all)
        };
        self.opened.variables.get_or_init(read).clone()
    }
}

fn read_variables(argument: &str, vault: &Vault) -> Result<Map> {
    let (text, place) = match argument.strip_prefix('@').map(expand_home) {
        Some(file) => match read_text(&file)? {
            text if is_vault(&text) => return plan_inventory::Vault::variables(vault, &file),
            text => (text, Place::file(&file)),
        },
        None if argument.trim_start().starts_with('{') => (argument.to_owned(), Place::named("-e")),
        None => {
            let (pairs, rest) = words::parse(argument, false);
            let value = |key: &str, text: String| {
                if plan_inventory::is_password(key) {
                    text.into()
                } else {
                    scalars::text_or_template(text)
                }
            };
            return match rest.is_empty() {
                true => Ok(pairs
                    .into_iter()
                    .fold(Map::new(), |all, (key, text)| all.with(&key, value(&key, text)))),
                false => {
                    Err(Diagnostic::new("`-e` needs KEY=VALUE, a map in braces, or @FILE").at("-e"))
                }
            };
        }
    };
    let secret = |node: &yaml::Node| {
        Value::tagged(
            SECRET,
            vault::name(
                &place.path().unwrap_or(Path::new("")).to_string_lossy(),
                &node.vault_part(),
            ),
        )
    };
    match yaml::parse(&text, &place, plan_inventory::is_password, &mut Vec::new())?
        .map(|it| it.value_with(&secret))
    {
        Some(Value::Map(variables)) => Ok(variables),
        None => Ok(Map::new()),
        Some(_) => Err(place.diagnostic("`-e` needs a map of `name: value`")),
    }
}
