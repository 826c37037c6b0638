//! A loaded inventory, and what it can be asked.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Map, Result, Value};
use plan_data::Place;

use crate::connection::{self, Connection};
use crate::model::{HostId, Model, OrderedSet};
use crate::origins::{self, Origin};
use crate::precedence::{HostFiles, Stack};
use crate::resolve::{self, Audience, Resolver};
use crate::vars::literal_vars;
use crate::{paths, select};

/// Cheap to clone. Its methods panic on a [`HostId`] from a larger inventory.
#[derive(Clone)]
pub struct Inventory {
    pub(crate) model: Arc<Model>,
}

impl Inventory {
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.model.warnings
    }

    /// In inventory order. An empty pattern, inventory or result is an error.
    pub fn select(&self, limit: Option<&str>, exclude: &[String]) -> Result<Vec<HostId>> {
        select::select(&self.model, limit, exclude)
    }

    /// As a play's `hosts` takes a pattern: one that matches nothing is no error.
    pub fn matching(&self, pattern: &str) -> Result<Vec<HostId>> {
        select::matching(&self.model, pattern)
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
    /// [`UNAVAILABLE`](plan_data::scalars::UNAVAILABLE) values may stand at any depth.
    pub fn data(&self, id: HostId) -> Result<Arc<Map>> {
        let cached = &self.model.hosts[id.0].data;
        if let Some(data) = cached.get() {
            return Ok(data.clone());
        }
        let data = match &self.model.snapshot {
            Some(snapshot) => snapshot.data_of(id.0)?,
            None => Resolver::new(&self.model, Audience::Guest, HostFiles::Read).data(id)?,
        };
        Ok(cached.get_or_init(|| Arc::new(data)).clone())
    }

    /// What one `group`, one `host` or the `command-line` sets, as a guest may see it.
    /// `recipes` gives a host's [`Inventory::recipes`], and `objects` the keys that have one anywhere.
    pub fn layer(&self, kind: &str, name: &str) -> Result<Map> {
        match kind {
            "recipes" => return self.find(name).map_or(Ok(Map::new()), |id| self.recipes(id)),
            "objects" => return Ok(self.keys_of_objects()),
            _ => {}
        }
        let layers = self.layers()?.get(&format!("{kind} {name}"));
        Ok(layers.and_then(Value::as_map).cloned().unwrap_or_default())
    }

    /// How Python makes again those of the host's values that are not plain data.
    pub fn recipes(&self, id: HostId) -> Result<Map> {
        match &self.model.snapshot {
            Some(snapshot) => Ok(snapshot.recipes_of(id.0)),
            None => Resolver::new(&self.model, Audience::Guest, HostFiles::Read).recipes(id),
        }
    }

    fn keys_of_objects(&self) -> Map {
        let groups = self.model.groups.values().flat_map(|group| &group.vars);
        let blocks = groups.chain(self.model.hosts.values().flat_map(|host| &host.vars));
        let settings = blocks.flat_map(|block| block.iter()).filter(|(_, it)| it.recipe.is_some());
        let saved = self.model.snapshot.iter().flat_map(|snapshot| &snapshot.data);
        let saved = saved.filter_map(|(key, _)| key.strip_prefix(crate::objects::MARK));
        let keys: OrderedSet<&str> = settings.map(|(key, _)| key.as_str()).chain(saved).collect();
        keys.into_iter().map(|key| (key, Value::Null)).collect()
    }

    fn layers(&self) -> Result<&Map> {
        let read = || match &self.model.snapshot {
            Some(snapshot) => snapshot.layers.clone().ok_or_else(|| {
                Diagnostic::new("the saved plan holds only each host's merged data")
                    .hint("read a group's data outside of callbacks, and plan again")
            }),
            None => resolve::layers(&self.model),
        };
        self.model.layers.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// For a [`Snapshot`](crate::Snapshot), where a deploy has asked for one, or is likely to.
    pub fn layers_to_save(&self) -> Option<&Map> {
        (self.model.has_written_order || self.model.layers.get().is_some())
            .then(|| self.layers().ok())?
    }

    /// Where each key was set, in the order of [`Inventory::data`], with the password keys too.
    pub fn origins(&self, id: HostId) -> Result<Vec<Origin>> {
        Ok(origins::trace(&self.model, &Stack::of(&self.model, id, HostFiles::Read)?))
    }

    /// Fails where the host cannot be worked on as it is written. [`Inventory::connection`] does too.
    pub fn check(&self, id: HostId) -> Result<()> {
        match &self.model.snapshot {
            Some(_) => self.connection(id).map(drop),
            None => Stack::of(&self.model, id, HostFiles::Read)?.check(),
        }
    }

    /// On these hosts' files in `group_vars/` and `host_vars/`.
    pub fn file_warnings(&self, hosts: &[HostId]) -> Vec<Diagnostic> {
        let stacks = hosts.iter().flat_map(|&id| Stack::of(&self.model, id, HostFiles::Read));
        Vec::from_iter(stacks.flat_map(|stack| stack.warnings).collect::<OrderedSet<_>>())
    }

    /// The host's files that Ansible Vault encrypts as a whole. They may set any key that it lacks.
    pub fn encrypted_files(&self, id: HostId) -> Result<Vec<PathBuf>> {
        match &self.model.snapshot {
            Some(snapshot) => Ok(snapshot.hosts[id.0].encrypted_files.clone()),
            None => Ok(Stack::of(&self.model, id, HostFiles::Read)?.encrypted),
        }
    }

    pub fn connection(&self, id: HostId) -> Result<Connection> {
        match &self.model.snapshot {
            Some(snapshot) => snapshot.hosts[id.0].connection.clone(),
            None => connection::connection(&self.model, id),
        }
    }

    /// Every SSH key file that is named for any host. A file in `host_vars/` counts once it has
    /// been read, so ask for the selected hosts' data or connections first.
    pub fn key_files(&self) -> Vec<PathBuf> {
        connection::key_files(&self.model)
    }

    /// The inventory's own files, and its `group_vars/` and `host_vars/` folders. They may hold
    /// the passwords that [`Inventory::data`] leaves out.
    pub fn source_paths(&self) -> Vec<PathBuf> {
        let folders =
            self.model.roots.iter().flat_map(|root| [&root.groups.path, &root.hosts.path]);
        let paths = self.model.files.iter().chain(folders.filter(|folder| folder.is_dir()));
        paths.map(|path| paths::canonical(path)).collect()
    }
}

/// These panic once the inventory has been cloned.
impl Inventory {
    /// It beats what the inventory itself gives the group. A group that does not exist gets nothing.
    pub fn add_group_data(&mut self, settings: impl IntoIterator<Item = (String, Map, Place)>) {
        let model = self.unshared();
        for (group, data, place) in settings {
            if let Some(group) = model.groups.get_mut(&group) {
                group.vars.push(Arc::new(literal_vars(data, &place)));
            }
        }
        model.hosts.values_mut().for_each(|host| host.data = OnceLock::new());
        model.layers = OnceLock::new();
    }

    /// Counts a file or a folder among the [`Inventory::source_paths`].
    pub fn add_source_path(&mut self, path: PathBuf) {
        self.unshared().files.push(path);
    }

    /// Makes [`Inventory::ordered_groups`] follow the priorities of groups.
    pub fn keep_written_order(&mut self) {
        self.unshared().has_written_order = true;
    }

    /// [`Inventory::groups`] as a deploy sees them: for pyinfra's inventories, as written.
    pub fn ordered_groups(&self, id: HostId) -> Vec<&str> {
        if let Some(snapshot) = &self.model.snapshot {
            return snapshot.groups_of(id.0);
        }
        let mut names = self.groups(id);
        if self.model.has_written_order {
            names.sort_by_key(|name| self.model.groups[*name].priority);
        }
        names
    }

    fn unshared(&mut self) -> &mut Model {
        Arc::get_mut(&mut self.model).expect("an inventory is completed before it is shared")
    }
}

impl fmt::Debug for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inventory").field("hosts", &self.model.hosts.keys()).finish_non_exhaustive()
    }
}
