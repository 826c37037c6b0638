//! Loads a run's hosts, from files, from Python and from clouds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plan_core::{Diagnostic, Map, Result};
use plan_data::Place;
use plan_inventory::{Builder, HostId, Inventory, LoadOptions};

use crate::cloud::{self, Created};
use crate::frontend::Frontend;
use crate::playbook::flags::AnsibleFlags;
use crate::python::inventory::Reader;

#[derive(Clone, Default)]
pub struct Hosts {
    /// Files, folders, host lists and `@cloud/PROVIDER`. Later ones win.
    pub sources: Vec<String>,
    pub limit: Option<String>,
    pub exclude: Vec<String>,
    /// Each is `KEY=VALUE`.
    pub data: Vec<String>,
    pub cloud_folder: Option<PathBuf>,
    pub created: Created,
    pub ansible: AnsibleFlags,
    pub for_playbook: bool,
    /// Any variable beats these.
    pub defaults: Map,
    /// Set if a play is for `localhost`: whether that may be added.
    pub localhost: Option<bool>,
}

/// Has the `localhost` that no inventory has.
pub(crate) const IMPLICIT_GROUP: &str = "plan_implicit";

impl Hosts {
    /// `project` is the deploy's folder.
    pub fn select(
        &self,
        project: Option<&Path>,
        frontend: Frontend,
    ) -> Result<(Inventory, Vec<HostId>)> {
        if self.sources.is_empty() && self.created.is_empty() && self.localhost.is_none() {
            return Err(Diagnostic::new("no inventory was given")
                .hint("name one with `-i`: a file, host names with commas, or @local. Or set `inventory` under [defaults] in plan.toml"));
        }
        let inventory = self.load(project, frontend)?;
        let warn = |warning: &Diagnostic| frontend.notifier.warn(warning);
        inventory.warnings().iter().for_each(warn);
        let mut selection = inventory.select(self.limit.as_deref(), &self.exclude)?;
        let is_target = |name: &str| self.created.targets.iter().any(|target| target == name);
        selection.retain(|&id| self.created.is_empty() || is_target(inventory.name(id)));
        inventory.file_warnings(&selection).iter().for_each(warn);
        Ok((inventory, selection))
    }

    /// The names that `--exclude` matches.
    pub(crate) fn excluded(&self, inventory: &Inventory) -> Result<BTreeSet<String>> {
        if self.exclude.is_empty() {
            return Ok(BTreeSet::new());
        }
        let kept = inventory.select(None, &self.exclude)?;
        let excluded = inventory.hosts().filter(|id| kept.binary_search(id).is_err());
        Ok(excluded.map(|id| inventory.name(id).to_owned()).collect())
    }

    pub(crate) fn load(&self, project: Option<&Path>, frontend: Frontend) -> Result<Inventory> {
        let (mut builder, mut python) = (Builder::default(), Reader::new(frontend.notifier));
        for source in &self.sources {
            match source.strip_prefix(cloud::PREFIX) {
                Some(provider) => {
                    let cloud = cloud::open(self.cloud_folder.as_deref(), project, frontend)?;
                    cloud::add_machines(&mut builder, &cloud, provider)?
                }
                None => python.read(&mut builder, source)?,
            }
        }
        // Last, so that no older entry of the same name can send the deploy elsewhere.
        self.created.hosts.iter().try_for_each(|host| host.add_to(&mut builder))?;
        match self.localhost.filter(|_| !builder.has_host("localhost")) {
            Some(true) => builder.add_host(
                "localhost",
                IMPLICIT_GROUP,
                Map::new().with("ansible_connection", "local"),
                &Place::named("hosts: localhost"),
            )?,
            Some(false) => {
                return Err(Diagnostic::new("a play is for the machine that `plan` runs on, and the playbook may not reach it")
                    .hint("to allow that, set `local = true` under [project] in plan.toml"));
            }
            None => {}
        }
        let vault = self.ansible.vault(project.unwrap_or(Path::new(".")), frontend);
        let options = LoadOptions {
            data: self.data.clone(),
            project: project.map(Path::to_owned),
            extra: self.ansible.variables(&vault, frontend)?,
            defaults: self.defaults.clone(),
            vault: (self.for_playbook || self.ansible.has_vault_password()).then_some(vault),
            keeps_templates: self.for_playbook,
        };
        python.finish(builder, &options)
    }

    /// Those that `-e` and `--data` set, once the inventory has been loaded.
    pub(crate) fn command_line_names(&self) -> Vec<String> {
        let typed = self.data.iter().filter_map(|it| Some(it.split_once('=')?.0.trim().to_owned()));
        typed.chain(self.ansible.given().into_iter().map(|(name, _)| name)).collect()
    }

    /// For a run that connects to nothing.
    pub fn refuse_clouds(&self) -> Result<()> {
        match self.sources.iter().find(|source| source.starts_with(cloud::PREFIX)) {
            Some(source) => Err(Diagnostic::new(format!(
                "this run connects to nothing, so it cannot read `{source}`"
            ))),
            None => Ok(()),
        }
    }
}
