//! A project's folder, and its `plan.toml`.

mod defaults;
mod grants;
mod limits;
mod modules;
mod toml_file;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Result};
use plan_engine::Site;
use plan_sandbox::Limits;
use plan_secrets::{FileSettings, Keys, Name, Secrets, Source};
use serde::Deserialize;

use self::defaults::DefaultsTable;
pub use self::defaults::{Defaults, parse_batch};
pub use self::grants::{Grants, show_grants, write_grants};
pub use self::limits::{LimitSettings, parse_duration};
pub use self::modules::ModuleSettings;
use self::modules::ModuleTables;
pub(crate) use self::toml_file::{TomlFile, with_endings_of};
use crate::frontend::Frontend;
use crate::playbook;
use crate::python::surroundings::folder_as_in_pyinfra;

pub const FILE: &str = "plan.toml";
pub const READ_ONLY_COMMANDS: &str = "read_only_commands";
pub const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(rename = "format")]
    _format: u32,
    pub project: ProjectSettings,
    pub inventory: Grants,
    limits: LimitSettings,
    #[serde(rename = "modules")]
    module_tables: ModuleTables,
    #[serde(skip)]
    pub modules: Vec<ModuleSettings>,
    #[serde(rename = "defaults")]
    defaults_table: DefaultsTable,
    #[serde(skip)]
    pub defaults: Defaults,
    pub secrets: BTreeMap<Name, Source>,
    pub secret_files: BTreeMap<PathBuf, FileSettings>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    name: Option<String>,
    pub allow: Vec<PathBuf>,
    env: Vec<String>,
    commands: Vec<String>,
    inspect: bool,
    /// A playbook's commands that change nothing on a host, and so may run there while planning.
    pub(crate) read_only_commands: Vec<String>,
    /// Whether `on` may name the machine that `plan` runs on.
    pub local: bool,
    downloads: Option<PathBuf>,
}

impl ProjectSettings {
    pub(crate) fn grants(&self) -> Grants {
        let (allow, env, commands) = (self.allow.clone(), self.env.clone(), self.commands.clone());
        Grants { allow, env, commands, inspect: self.inspect }
    }
}

impl Config {
    /// Of the nearest folder with a `plan.toml`, or else the defaults in the deploy's own folder.
    /// For pyinfra and Ansible that may be the working folder.
    pub fn find(deploy: &Path) -> Result<Config> {
        let deploy = plan_build::python::function::named(deploy).map_or(deploy, |_| Path::new("."));
        let missing = |error| Diagnostic::cannot("open", deploy, error);
        let real = deploy.canonicalize().map_err(missing)?;
        let own = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
        match own.ancestors().find(|folder| folder.join(FILE).is_file()) {
            Some(root) => {
                refuse_a_strangers(&root.join(FILE), own).and_then(|()| Config::read(root))
            }
            None => {
                let root = playbook::project_folder(&real)
                    .or_else(|| folder_as_in_pyinfra(&real))
                    .unwrap_or_else(|| own.to_owned());
                Ok(Config { root, ..Config::default() })
            }
        }
    }

    fn read(root: &Path) -> Result<Config> {
        let file = TomlFile::open(&root.join(FILE))?;
        let mut config: Config = file.parse(FORMAT)?;
        for path in config.project.allow.iter_mut().chain(&mut config.inventory.allow) {
            *path = plan_inventory::expand_home(&path.to_string_lossy());
        }
        config.modules = modules::read(std::mem::take(&mut config.module_tables), &file)?;
        config.defaults = Defaults::read(std::mem::take(&mut config.defaults_table), &file, root)?;
        Ok(Config { root: root.to_owned(), ..config })
    }

    /// Nothing is fetched before it is asked for.
    pub fn open_secrets(&self, frontend: Frontend) -> Secrets {
        Secrets::new(&self.root, self.secrets.clone(), Keys::find((frontend.terminal)()))
    }

    /// The encrypted files, and the keys to them.
    pub fn secret_paths(&self) -> Vec<PathBuf> {
        let files = self.secret_files.keys().map(|path| self.root.join(path));
        files.chain(self.unasked_secrets().paths()).chain(self.defaults.inventories()).collect()
    }

    /// To tell where they come from.
    pub(crate) fn unasked_secrets(&self) -> Secrets {
        Secrets::new(&self.root, self.secrets.clone(), Keys::find(None))
    }

    /// The text of `plan.toml`, or of a new one, to edit.
    pub(crate) fn text(&self) -> Result<String> {
        match self.root.join(FILE) {
            path if path.exists() => plan_inventory::read_text(&path),
            _ => Ok(format!("format = {FORMAT}\n")),
        }
    }

    pub fn is_written(&self) -> bool {
        self.root.join(FILE).is_file()
    }

    /// What no guest may read, whatever the inventory.
    pub fn hidden(&self) -> Vec<PathBuf> {
        [self.secret_paths(), vec![self.site().downloads]].concat()
    }

    pub fn site(&self) -> Site {
        let folder = self.root.file_name().unwrap_or_default().to_string_lossy();
        let name = self.project.name.clone().unwrap_or_else(|| folder.into_owned());
        let downloads = self.project.downloads.as_deref().unwrap_or(Path::new("downloads"));
        let source =
            plan_engine::Source { is_named: self.project.name.is_some(), ..Default::default() };
        Site {
            name,
            root: self.root.clone(),
            downloads: self.root.join(downloads),
            source,
            ignores_journal: false,
        }
    }

    /// A flag beats the file, which beats the default.
    pub fn limits(&self, flags: &LimitSettings) -> Limits {
        flags.over(self.limits.over(Limits::default()))
    }
}

/// It can name hosts and commands, and anyone may leave one in a shared folder above, such as `/tmp`.
fn refuse_a_strangers(file: &Path, start: &Path) -> Result<()> {
    let owner = |path: &Path| path.symlink_metadata().map(|metadata| metadata.uid()).ok();
    if [Some(0), Some(rustix::process::geteuid().as_raw()), owner(start)].contains(&owner(file)) {
        return Ok(());
    }
    let message =
        format!("this file belongs neither to you nor to the owner of {}", start.display());
    let hint = "change its owner, or give your project a plan.toml of its own";
    Err(Diagnostic::new(message).at(file.display()).hint(hint))
}
