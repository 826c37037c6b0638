//! What a playbook needs around it: `ansible.cfg`, its hosts, its roles and its vaults.
//!
//! `guest-sdk/ansible` runs it, and has the other side of the bundle in `project.rs`.

mod cfg;
mod cipher;
pub mod flags;
mod plays;
mod vault;

use std::path::{Path, PathBuf};

use plan_build::Guest;
use plan_core::{Diagnostic, Notifier, Result};
use plan_engine::StepFilter;
use plan_inventory::{HostId, Inventory};
use plan_sandbox::Bundle;

use self::cfg::Cfg;
pub use self::cfg::project_folder;
use self::plays::Plays;
pub use self::vault::Vault;
use crate::config::Config;
use crate::inventory::Hosts;

/// A folder with one of these is a role.
const ROLE_PARTS: [&str; 4] = ["defaults", "meta", "tasks", "vars"];

pub struct Playbook {
    path: PathBuf,
    cfg: Cfg,
    plays: Plays,
}

impl Playbook {
    /// `None` for any other deploy.
    pub fn open(path: &Path) -> Result<Option<Playbook>> {
        let Some(path) = plan_build::is_playbook(path)
            .then(|| path.canonicalize())
            .transpose()
            .map_err(|error| Diagnostic::cannot("open", path, error))?
        else {
            return Ok(None);
        };
        Ok(Some(Playbook { cfg: Cfg::find()?, plays: Plays::of(&path)?, path }))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// With what `ansible.cfg` and the plays say of them.
    pub fn hosts(&self, hosts: &Hosts, config: &Config) -> Hosts {
        let mut hosts = Hosts { for_playbook: true, ..hosts.clone() };
        if hosts.sources.is_empty() && hosts.created.is_empty() {
            hosts.sources = self.cfg.inventory.iter().map(|it| it.display().to_string()).collect();
        }
        hosts.defaults = self.cfg.connection.clone();
        self.plays
            .remote_user()
            .into_iter()
            .for_each(|user| hosts.defaults.insert("ansible_user", user));
        hosts.localhost = self.plays.names_localhost().then_some(config.project.local);
        hosts.ansible.add_configured(&self.cfg.password_files);
        hosts
    }

    /// No other host is logged in to. Gives false if only the interpreter can tell which they are.
    pub fn keep_own_hosts(
        &self,
        hosts: &Hosts,
        inventory: &Inventory,
        selection: &mut Vec<HostId>,
    ) -> Result<bool> {
        let extra = Some(hosts.ansible.given()).filter(|_| hosts.data.is_empty());
        let Some(patterns) = &self.plays.patterns(extra.as_ref()) else { return Ok(false) };
        let mut own = Vec::new();
        for (pattern, place) in patterns {
            own.extend(inventory.matching(pattern).map_err(|error| error.at(place))?);
        }
        own.sort_unstable();
        selection.retain(|id| own.binary_search(id).is_ok());
        let names = Vec::from_iter(patterns.iter().map(|it| it.0.as_str())).join(", ");
        match (patterns.first(), selection.is_empty()) {
            (Some((_, place)), true) => Err(Diagnostic::new(format!(
                "no selected host is in any play, which are for {names}"
            ))
            .at(place)),
            _ => Ok(true),
        }
    }

    /// The roles and collections that are installed outside the project.
    ///
    /// `ansible.cfg` may come from a stranger, so a path in it opens nothing else.
    pub fn installed(&self, root: &Path) -> Vec<PathBuf> {
        let outside = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().filter(|it| !it.starts_with(root)).cloned())
        };
        let folders = outside(&self.cfg.roles_path)
            .into_iter()
            .flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        let is_role = |path: &PathBuf| {
            ROLE_PARTS.iter().any(|part| {
                ["main.yml", "main.yaml", "main"].iter().any(|it| path.join(part).join(it).exists())
            })
        };
        let collections = outside(&self.cfg.collections_path)
            .into_iter()
            .map(|it| it.join("ansible_collections"));
        folders
            .map(|it| it.path())
            .filter(is_role)
            .chain(collections.filter(|it| it.is_dir()))
            .collect()
    }

    pub fn guest(&self, run: &Run<'_>, notifier: Notifier) -> Result<Guest> {
        let Run { config, hosts, inventory, selection, filter, sudo } = run;
        let source = hosts
            .sources
            .first()
            .and_then(|it| plan_inventory::expand_home(it).canonicalize().ok());
        let settings = serde_json::json!({
            "playbook": self.path.to_string_lossy(),
            "root": config.root.to_string_lossy(),
            "roles_path": Vec::from_iter(self.cfg.roles_path.iter().map(|it| it.to_string_lossy())),
            "collections_path": Vec::from_iter(self.cfg.collections_path.iter().map(|it| it.to_string_lossy())),
            "inventory_file": source.map(|it| if it.is_dir() { it.join("hosts") } else { it }.display().to_string()),
            "ansible_managed": self.cfg.ansible_managed,
            "extra_vars": hosts.command_line_names(),
            "tags": filter.tags,
            "skip_tags": filter.skip_tags,
            "start_at": filter.start_at,
            "limit": hosts.limit,
            "becomes": *sudo || self.cfg.becomes,
            "allows_local": config.project.local,
            "has_implicit_localhost": inventory.group(crate::inventory::IMPLICIT_GROUP).is_some(),
            "secret_key": hosts.ansible.secret_key()?,
        });
        let lines = |names: &mut dyn Iterator<Item = &str>| {
            names.flat_map(|name| [name, "\n"]).collect::<String>()
        };
        let mut bundle = Bundle::default();
        bundle.insert("playbook", settings.to_string());
        bundle.insert(
            "groups",
            lines(
                &mut inventory.group_names().filter(|it| *it != crate::inventory::IMPLICIT_GROUP),
            ),
        );
        bundle.insert("selected", lines(&mut selection.iter().map(|&id| inventory.name(id))));
        Ok(Guest { wasm: plan_build::standard::playbook_interpreter(notifier)?, bundle })
    }
}

pub struct Run<'a> {
    pub config: &'a Config,
    pub hosts: &'a Hosts,
    pub inventory: &'a Inventory,
    pub selection: &'a [HostId],
    pub filter: &'a StepFilter,
    pub sudo: bool,
}
