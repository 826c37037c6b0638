//! Stacks up every block of variables that applies to a host, in Ansible's order.

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use plan_core::Diagnostic;
use rustc_hash::FxBuildHasher;

use crate::HostId;
use crate::model::{ALL, GroupId, Model};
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
}

impl Stack {
    pub fn of(model: &Model, host: HostId, host_files: HostFiles) -> Result<Stack, Diagnostic> {
        let mut stack = Stack::default();
        let lineage = model.lineage(host);
        let roots = || model.inventory_roots.iter().chain(&model.project_root);

        for &group in &lineage {
            stack.push_all(Owner::Group(group), &model.groups[group].vars);
        }
        for root in roots() {
            stack.push_files(Owner::Group(ALL), root.groups.files("all")?);
        }
        for root in roots() {
            for &group in lineage.iter().filter(|&&group| group != ALL) {
                stack.push_files(Owner::Group(group), root.groups.files(model.group_name(group))?);
            }
        }
        stack.push_all(Owner::Host, &model.hosts[host.0].vars);
        for root in roots() {
            let files = match host_files {
                HostFiles::Read => root.hosts.files(model.host_name(host))?,
                HostFiles::ReadSoFar => root.hosts.files_read_so_far(model.host_name(host)),
            };
            stack.push_files(Owner::Host, files);
        }
        stack.layers.push((Owner::CommandLine, model.command_line.clone()));
        Ok(stack)
    }

    fn push_all(&mut self, owner: Owner, blocks: &[Arc<Vars>]) {
        self.layers.extend(blocks.iter().map(|vars| (owner, vars.clone())));
    }

    fn push_files(&mut self, owner: Owner, files: &[VarsFile]) {
        for file in files {
            match file {
                VarsFile::Plain(vars) => self.layers.push((owner, vars.clone())),
                VarsFile::Encrypted(path) => self.encrypted.push(path.clone()),
            }
        }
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
