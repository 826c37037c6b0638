//! Hosts, groups, data and selection. `docs/inventories.md` is the manual.
//!
//! The readers in `read` feed a [`Builder`]. Loading stops there: a host's variables are stacked
//! (`precedence`), read from disk (`vars_files`) and resolved (`resolve`) only when asked for.

mod address;
mod builder;
mod connection;
mod keys;
mod limits;
mod misspelt;
mod model;
mod origins;
mod place;
mod precedence;
mod python;
mod read;
mod resolve;
mod select;
mod unread;
mod vars;
mod vars_files;
mod words;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use plan_core::{Diagnostic, Map};

pub use crate::read::blanks::blame as blame_no_break_space;
pub use builder::Builder;
pub use connection::{Connection, PasswordSecrets, Privilege, Route, Ssh};
pub use keys::passwords as password_keys;
pub use model::HostId;
pub use origins::{Origin, Overridden, Scope};
pub use place::Place;
pub use python::{PythonReader, sets_password};
pub use read::{expand_home, is_vault, yaml};
pub use unread::Unread;
pub use vars::truth;

use model::{Model, OrderedSet};
use precedence::{HostFiles, Stack};
use resolve::{Audience, Resolver};

/// Tags a value that cannot be had, such as one in a vault. Inside is text that says why and where.
pub const UNAVAILABLE: &str = "unavailable";

/// A text file that a person wrote, however it was saved: with a byte-order mark, as UTF-16, with CRLF.
pub fn read_text(path: &std::path::Path) -> Result<String, Diagnostic> {
    read::decode::file(path, &Place::file(path))
}

#[derive(Clone, Default)]
pub struct LoadOptions {
    /// Each `--data KEY=VALUE`. These beat everything else.
    pub data: Vec<String>,
    /// The deploy's folder, whose `group_vars/` and `host_vars/` beat the inventory's.
    pub project: Option<PathBuf>,
}

/// Cheap to clone. Its methods panic on a [`HostId`] from a larger inventory.
#[derive(Clone)]
pub struct Inventory {
    model: Arc<Model>,
}

impl Inventory {
    /// Each source is a file, a folder, `-` for standard input, or a host list. Later ones win.
    pub fn load(sources: &[String], options: &LoadOptions) -> Result<Inventory, Diagnostic> {
        let mut builder = Builder::default();
        sources.iter().try_for_each(|source| builder.read(source))?;
        builder.finish(options)
    }

    pub fn warnings(&self) -> &[Diagnostic] {
        &self.model.warnings
    }

    /// In inventory order. An empty pattern, inventory or result is an error.
    pub fn select(
        &self,
        limit: Option<&str>,
        exclude: &[String],
    ) -> Result<Vec<HostId>, Diagnostic> {
        select::select(&self.model, limit, exclude)
    }

    pub fn hosts(&self) -> impl Iterator<Item = HostId> + use<> {
        self.model.host_ids()
    }

    pub fn find(&self, name: &str) -> Option<HostId> {
        self.model.find(name)
    }

    pub fn name(&self, id: HostId) -> &str {
        self.model.host_name(id)
    }

    /// Sorted, with ancestors, and without `all` and `ungrouped`.
    pub fn groups(&self, id: HostId) -> Vec<&str> {
        let mut names = self.model.group_names(id);
        names.retain(|name| *name != "ungrouped");
        names
    }

    /// Every group, `all` and `ungrouped` first.
    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.model.groups.keys().map(String::as_str)
    }

    /// The hosts of a group and of its descendants, in inventory order.
    pub fn group(&self, name: &str) -> Option<Vec<HostId>> {
        let mut hosts = self.model.members(self.model.groups.get_index_of(name)?).to_vec();
        hosts.sort_unstable();
        Some(hosts)
    }

    /// What a guest may see: the merged variables, with references resolved and no passwords.
    /// [`UNAVAILABLE`] values may stand at any depth.
    pub fn data(&self, id: HostId) -> Result<Arc<Map>, Diagnostic> {
        let cached = &self.model.hosts[id.0].data;
        if let Some(data) = cached.get() {
            return Ok(data.clone());
        }
        let data = Resolver::new(&self.model, Audience::Guest, HostFiles::Read).data(id)?;
        Ok(cached.get_or_init(|| Arc::new(data)).clone())
    }

    /// Where each key was set, in the order of [`Inventory::data`], with the password keys too.
    pub fn origins(&self, id: HostId) -> Result<Vec<Origin>, Diagnostic> {
        Ok(origins::trace(&self.model, &Stack::of(&self.model, id, HostFiles::Read)?))
    }

    /// Fails where the host cannot be worked on as it is written. [`Inventory::connection`] does too.
    pub fn check(&self, id: HostId) -> Result<(), Diagnostic> {
        Stack::of(&self.model, id, HostFiles::Read)?.check()
    }

    /// On these hosts' files in `group_vars/` and `host_vars/`.
    pub fn file_warnings(&self, hosts: &[HostId]) -> Vec<Diagnostic> {
        let stacks = hosts.iter().flat_map(|&id| Stack::of(&self.model, id, HostFiles::Read));
        Vec::from_iter(stacks.flat_map(|stack| stack.warnings).collect::<OrderedSet<_>>())
    }

    /// The host's files that Ansible Vault encrypts as a whole. They may set any key that it lacks.
    pub fn encrypted_files(&self, id: HostId) -> Result<Vec<PathBuf>, Diagnostic> {
        Ok(Stack::of(&self.model, id, HostFiles::Read)?.encrypted)
    }

    pub fn connection(&self, id: HostId) -> Result<Connection, Diagnostic> {
        connection::connection(&self.model, id)
    }

    /// Every SSH key file that is named for any host. A file in `host_vars/` counts once it has
    /// been read, so ask for the selected hosts' data or connections first.
    pub fn key_files(&self) -> Vec<PathBuf> {
        connection::key_files(&self.model)
    }

    /// The inventory's own files, and its `group_vars/` and `host_vars/` folders. They may hold
    /// the passwords that [`Inventory::data`] leaves out.
    pub fn source_paths(&self) -> Vec<PathBuf> {
        let roots = self.model.inventory_roots.iter().chain(&self.model.project_root);
        let folders = roots.flat_map(|root| [&root.groups.path, &root.hosts.path]);
        let paths = self.model.files.iter().chain(folders.filter(|folder| folder.is_dir()));
        paths.map(|path| read::canonical(path)).collect()
    }
}

impl fmt::Debug for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inventory").field("hosts", &self.model.hosts.keys()).finish_non_exhaustive()
    }
}
