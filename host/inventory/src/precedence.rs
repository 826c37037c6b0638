//! Stacks up every block of variables that applies to a host, in Ansible's order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use plan_core::{Diagnostic, Result};
use plan_data::{Place, scalars};
use rustc_hash::FxBuildHasher;

use crate::misspelt;
use crate::model::{ALL, GroupId, HostId, Model};
use crate::vars::{Setting, Vars};
use crate::vars_files::VarsFile;

#[derive(Clone, Copy)]
pub enum Owner {
    Group(GroupId),
    Host,
    CommandLine,
}

/// Whether to read files in `host_vars/`, or make do with those already read.
#[derive(Clone, Copy)]
pub enum HostFiles {
    Read,
    ReadSoFar,
}

#[derive(Default)]
pub struct Stack {
    /// The weakest first.
    pub layers: Vec<(Owner, Arc<Vars>)>,
    pub encrypted: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
}

impl Stack {
    pub fn of(model: &Model, host: HostId, host_files: HostFiles) -> Result<Stack> {
        let mut stack = Stack::default();
        let lineage = model.lineage(host);

        for &group in &lineage {
            stack.push_all(Owner::Group(group), &model.groups[group].vars);
        }
        for root in &model.roots {
            stack.push_files(model, Owner::Group(ALL), root.groups.files("all")?)?;
        }
        for root in &model.roots {
            for &group in lineage.iter().filter(|&&group| group != ALL) {
                let files = root.groups.files(model.group_name(group))?;
                stack.push_files(model, Owner::Group(group), files)?;
            }
        }
        stack.push_all(Owner::Host, &model.hosts[host.0].vars);
        for root in &model.roots {
            let files = match host_files {
                HostFiles::Read => root.hosts.files(model.host_name(host))?,
                HostFiles::ReadSoFar => root.hosts.files_read_so_far(model.host_name(host)),
            };
            stack.push_files(model, Owner::Host, files)?;
        }
        stack.layers.push((Owner::CommandLine, model.command_line.clone()));
        Ok(stack)
    }

    fn push_all(&mut self, owner: Owner, blocks: &[Arc<Vars>]) {
        self.layers.extend(blocks.iter().map(|vars| (owner, vars.clone())));
    }

    fn push_files(&mut self, model: &Model, owner: Owner, files: &[VarsFile]) -> Result<()> {
        for file in files {
            match file {
                VarsFile::Plain(vars, warnings) => {
                    self.layers.push((owner, vars.clone()));
                    self.warnings.extend_from_slice(warnings);
                }
                VarsFile::Encrypted(path, opened) if let Some(vault) = &model.vault => {
                    let setting = |(key, value)| (key, Setting::new(value, &Place::file(path)));
                    let open =
                        || Ok(Arc::new(vault.variables(path)?.into_iter().map(setting).collect()));
                    self.layers.push((owner, opened.get_or_init(open).clone()?));
                }
                VarsFile::Encrypted(path, _) => {
                    self.layers.push((owner, Arc::new(self.overridable_by(path))));
                    self.encrypted.push(path.clone());
                }
            }
        }
        Ok(())
    }

    /// An encrypted file may override all that is weaker, so none of that is known any more.
    fn overridable_by(&self, file: &Path) -> Vars {
        let place = Place::file(file);
        let unknown = |key: &str| {
            let why = format!("`{key}` may be set in {place}, which Ansible Vault encrypts");
            (key.to_owned(), Setting::new(scalars::unavailable(why), &place))
        };
        self.merged().into_keys().map(unknown).collect()
    }

    /// For a host that is worked on. Another's data is an error only where it is used.
    pub fn check(&self) -> Result<()> {
        if let Some(file) = self.encrypted.first() {
            return Err(Place::file(file)
                .diagnostic("this file of variables is encrypted with Ansible Vault")
                .hint("give its password with `--ask-vault-pass` or `--vault-password-file`"));
        }
        self.layers.iter().try_for_each(|(_, vars)| misspelt::check(vars))
    }

    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.strongest(&[key]).map(|(_, setting)| setting)
    }

    /// The winner among several names for one setting.
    pub fn strongest(&self, names: &[&str]) -> Option<(&str, &Setting)> {
        self.layers.iter().rev().find_map(|(_, vars)| {
            let found = names.iter().filter_map(|name| vars.get_full(*name));
            found.max_by_key(|(index, ..)| *index).map(|(_, key, setting)| (key.as_str(), setting))
        })
    }

    /// Each variable's winning setting, in the order in which the names first appear.
    pub fn merged(&self) -> IndexMap<&str, &Setting, FxBuildHasher> {
        let settings = self.layers.iter().flat_map(|(_, vars)| vars.iter());
        settings.map(|(key, setting)| (key.as_str(), setting)).collect()
    }
}
