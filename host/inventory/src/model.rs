//! Hosts and groups, once every source is read.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use plan_core::{Diagnostic, Map};
use plan_data::Place;
use rustc_hash::FxBuildHasher;

use crate::snapshot::Snapshot;
use crate::vars::Vars;
use crate::vars_files::VarsRoot;

/// A host of one inventory. Ids order as the hosts first appear in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostId(pub(crate) usize);

pub type GroupId = usize;
pub const ALL: GroupId = 0;
pub const UNGROUPED: GroupId = 1;

pub type OrderedSet<T> = IndexSet<T, FxBuildHasher>;

#[derive(Default)]
pub struct Model {
    pub hosts: IndexMap<String, Host, FxBuildHasher>,
    pub groups: IndexMap<String, Group, FxBuildHasher>,
    /// The weakest first: those of the inventories, and then the project's.
    pub roots: Vec<VarsRoot>,
    pub project: Option<PathBuf>,
    pub command_line: Arc<Vars>,
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// The priorities of groups give the order that they were written in.
    pub has_written_order: bool,
    pub vault: Option<Arc<dyn crate::Vault>>,
    /// Guests get references as they are written.
    pub keeps_templates: bool,
    /// Made when a guest first asks.
    pub layers: OnceLock<plan_core::Result<plan_core::Map>>,
    /// It answers in place of the variables, of which there are then none.
    pub snapshot: Option<Snapshot>,
}

pub struct Host {
    /// Where it first appears.
    pub place: Place,
    /// The groups that name it, without their ancestors.
    pub groups: Vec<GroupId>,
    /// Shared by all the hosts of a range.
    pub vars: Vec<Arc<Vars>>,
    pub data: OnceLock<Arc<Map>>,
}

#[derive(Default)]
pub struct Group {
    pub hosts: OrderedSet<HostId>,
    /// Each with the place that makes it a child.
    pub children: IndexMap<GroupId, Place, FxBuildHasher>,
    pub parents: Vec<GroupId>,
    pub vars: Vec<Arc<Vars>>,
    pub priority: Option<i64>,
    /// The length of the longest path from `all`.
    pub depth: usize,
    members: OnceLock<Vec<HostId>>,
}

impl Model {
    pub fn host_ids(&self) -> impl Iterator<Item = HostId> + use<> {
        (0..self.hosts.len()).map(HostId)
    }

    pub fn find(&self, name: &str) -> Option<HostId> {
        self.hosts.get_index_of(name).map(HostId)
    }

    pub fn host_name(&self, host: HostId) -> &str {
        self.hosts.get_index(host.0).expect("a host of this inventory").0
    }

    pub fn group_name(&self, group: GroupId) -> &str {
        self.groups.get_index(group).expect("a group of this inventory").0
    }

    /// A host's groups and their ancestors, the weakest first. That is always `all`.
    pub fn lineage(&self, host: HostId) -> Vec<GroupId> {
        let direct = self.hosts[host.0].groups.iter().copied();
        let mut groups = reachable(direct, |group| self.groups[group].parents.iter().copied());
        groups.sort_by_key(|&id| {
            let group = &self.groups[id];
            (group.depth, group.priority.unwrap_or(1), self.group_name(id))
        });
        groups
    }

    /// The sorted names of a host's groups, without `all`.
    pub fn group_names(&self, host: HostId) -> Vec<&str> {
        let groups = self.lineage(host).into_iter().filter(|&group| group != ALL);
        let mut names: Vec<&str> = groups.map(|group| self.group_name(group)).collect();
        names.sort_unstable();
        names
    }

    /// In the order that `web[0]` counts in: a group's own hosts, then its children's, by level.
    pub fn members(&self, group: GroupId) -> &[HostId] {
        self.groups[group].members.get_or_init(|| {
            let family = reachable([group], |group| self.groups[group].children.keys().copied());
            let hosts = family.into_iter().flat_map(|group| &self.groups[group].hosts);
            hosts.copied().collect::<OrderedSet<HostId>>().into_iter().collect()
        })
    }
}

/// Breadth first and without recursion, since groups may nest to any depth.
fn reachable<Next: Iterator<Item = GroupId>>(
    start: impl IntoIterator<Item = GroupId>,
    next: impl Fn(GroupId) -> Next,
) -> Vec<GroupId> {
    let mut found: OrderedSet<GroupId> = start.into_iter().collect();
    let mut visited = 0;
    while let Some(&group) = found.get_index(visited) {
        found.extend(next(group));
        visited += 1;
    }
    found.into_iter().collect()
}
