//! Collects hosts, groups and variables from any front end, and checks that they fit together.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Map, Result, Value, text};
use plan_data::{Place, scalars};
use rustc_hash::FxHashMap;

use crate::address::Address;
use crate::inventory::Inventory;
use crate::model::{ALL, Group, GroupId, Host, HostId, Model, OrderedSet, UNGROUPED};
use crate::vars::{Setting, Vars, literal_vars};
use crate::vars_files::VarsRoot;
use crate::vault::Vault;
use crate::{command_line, keys, limits, paths};

#[derive(Clone, Default)]
pub struct LoadOptions {
    /// Each `--data KEY=VALUE`. These beat everything else.
    pub data: Vec<String>,
    /// The deploy's folder, whose `group_vars/` and `host_vars/` beat the inventory's.
    pub project: Option<PathBuf>,
    /// From `-e`. These beat `--data`.
    pub extra: Map,
    /// Anything else beats these.
    pub defaults: Map,
    pub vault: Option<Arc<dyn Vault>>,
    /// A playbook evaluates references itself, since they may name its own variables.
    pub keeps_templates: bool,
}

/// Makes an [`Inventory`] from sources, from calls, or from both. What comes later wins.
pub struct Builder {
    model: Model,
    /// Folders that may hold `group_vars/` and `host_vars/`.
    roots: Vec<PathBuf>,
    range_names: u64,
    ports: FxHashMap<HostId, PortClaim>,
}

/// The last port that a host's own entry gave it.
pub(crate) struct PortClaim {
    pub port: String,
    pub group: GroupId,
    pub in_name: bool,
    pub place: Place,
}

impl Default for Builder {
    fn default() -> Builder {
        let mut model = Model::default();
        model.groups.extend(["all", "ungrouped"].map(|name| (name.to_owned(), Group::default())));
        let mut builder =
            Builder { model, roots: Vec::new(), range_names: 0, ports: FxHashMap::default() };
        builder.link(ALL, UNGROUPED, &Place::named(""));
        builder
    }
}

impl Builder {
    /// Puts a host in a group, making either if it is new. The name and data are taken literally.
    pub fn add_host(&mut self, name: &str, group: &str, data: Map, place: &Place) -> Result<()> {
        let group = self.group(group, place)?;
        let host = self.host(name, group, place)?;
        self.host_vars(host, Arc::new(literal_vars(data, place)));
        Ok(())
    }

    /// Gives a group data, making it if it is new. The data is taken literally.
    pub fn add_group(&mut self, name: &str, data: Map, place: &Place) -> Result<()> {
        let group = self.group(name, place)?;
        self.group_vars(group, literal_vars(data, place))
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        self.model.warnings.push(warning);
    }

    pub fn finish(mut self, options: &LoadOptions) -> Result<Inventory> {
        self.adopt_orphans();
        self.measure_depths()?;
        let mut model = self.model;
        let settings = |data: &Map, origin| {
            let setting = |(key, value)| (key, Setting::new(value, &Place::named(origin)));
            Vars::from_iter(data.clone().into_iter().map(setting))
        };
        let mut typed = command_line::data(&options.data)?;
        typed.extend(settings(&options.extra, "-e"));
        model.command_line = Arc::new(typed);
        if !options.defaults.is_empty() {
            model.groups[ALL].vars.insert(0, Arc::new(settings(&options.defaults, "ansible.cfg")));
        }
        (model.vault, model.keeps_templates) = (options.vault.clone(), options.keeps_templates);
        model.project = options.project.as_deref().map(paths::canonical);

        // A folder counts once, at its strongest position.
        let mut seen: OrderedSet<PathBuf> = model.project.iter().cloned().collect();
        self.roots.reverse();
        self.roots.retain(|root| seen.insert(paths::canonical(root)));
        let roots = self.roots.iter().rev().chain(&options.project);
        model.roots = roots.map(|root| VarsRoot::new(root)).collect();
        Ok(Inventory { model: Arc::new(model) })
    }

    pub fn has_host(&self, name: &str) -> bool {
        self.model.find(name).is_some()
    }

    pub(crate) fn add_root(&mut self, folder: PathBuf) {
        self.roots.push(folder);
    }

    /// Names a file that hosts were read from, which guests then cannot read.
    pub fn add_file(&mut self, file: PathBuf) {
        self.model.files.push(file);
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn group(&mut self, name: &str, place: &Place) -> Result<GroupId> {
        if let Some(group) = self.model.groups.get_index_of(name) {
            return Ok(group);
        }
        check_name("group", name, place)?;
        Ok(self.model.groups.insert_full(name.to_owned(), Group::default()).0)
    }

    pub(crate) fn link(&mut self, parent: GroupId, child: GroupId, place: &Place) {
        if self.model.groups[parent].children.insert(child, place.clone()).is_none() {
            self.model.groups[child].parents.push(parent);
        }
    }

    pub(crate) fn group_vars(&mut self, group: GroupId, mut vars: Vars) -> Result<()> {
        let group = &mut self.model.groups[group];
        if let Some(Setting { value, place, .. }) = vars.shift_remove("ansible_group_priority") {
            let priority = scalars::as_typed(&value).and_then(|text| text.parse().ok());
            let wrong = || place.diagnostic("`ansible_group_priority` must be an integer");
            group.priority = Some(priority.ok_or_else(wrong)?);
        }
        if !vars.is_empty() {
            group.vars.push(Arc::new(vars));
        }
        Ok(())
    }

    pub(crate) fn host(&mut self, name: &str, group: GroupId, place: &Place) -> Result<HostId> {
        check_name("host", name, place)?;
        let entry = self.model.hosts.entry(name.to_owned());
        let id = HostId(entry.index());
        let host = entry.or_insert_with(|| Host {
            place: place.clone(),
            groups: Vec::new(),
            vars: Vec::new(),
            data: OnceLock::new(),
        });
        if self.model.groups[group].hosts.insert(id) {
            host.groups.push(group);
        }
        Ok(id)
    }

    pub(crate) fn host_vars(&mut self, host: HostId, vars: Arc<Vars>) {
        if !vars.is_empty() {
            self.model.hosts[host.0].vars.push(vars);
        }
    }

    /// Adds the hosts of an entry such as `web[01:20]:2222`.
    pub(crate) fn host_entry(
        &mut self,
        entry: &str,
        group: GroupId,
        mut vars: Vars,
        place: &Place,
    ) -> Result<()> {
        let address = Address::parse(entry).map_err(|error| error.at(place))?;
        if let Some(port) = address.port
            && !keys::PORT.iter().any(|key| vars.contains_key(*key))
        {
            let setting = Setting::new(Value::Int(port.into()), place);
            vars.shift_insert(0, "ansible_port".to_owned(), setting);
        }
        let port = keys::PORT.iter().find_map(|key| scalars::as_typed(&vars.get(*key)?.value));
        let vars = Arc::new(vars);
        for name in self.expand(&address, place)? {
            let host = self.host(&name, group, place)?;
            if let Some(port) = port.clone() {
                let in_name = address.port.is_some();
                self.claim_port(host, PortClaim { port, group, in_name, place: place.clone() })?;
            }
            self.refuse_second_address(host, &vars)?;
            self.host_vars(host, vars.clone());
        }
        Ok(())
    }

    pub(crate) fn expand(&mut self, address: &Address, at: &Place) -> Result<Vec<String>> {
        address.names(&mut self.range_names).map_err(|error| error.at(at))
    }

    /// Two ports for one name nearly always mean two machines, of which one would be left out.
    /// A later file, or a later line of the same group, may still override a variable.
    pub(crate) fn claim_port(&mut self, host: HostId, claim: PortClaim) -> Result<()> {
        if let Some(earlier) = self.ports.get(&host)
            && earlier.port != claim.port
            && (earlier.in_name && claim.in_name
                || earlier.group != claim.group && earlier.place.same_source(&claim.place))
        {
            let name = self.model.host_name(host);
            let message = format!("the host `{name}` is listed with two ports");
            let note = format!("the other port is at {}", earlier.place);
            let hint = format!("give each its own name, with `ansible_host` set to {name}");
            return Err(claim.place.diagnostic(message).note(note).hint(hint));
        }
        self.ports.insert(host, claim);
        Ok(())
    }

    /// As with ports, one of two machines would be left out. A later file may still override it.
    fn refuse_second_address(&self, host: HostId, vars: &Vars) -> Result<()> {
        fn address(vars: &Vars) -> Option<&Setting> {
            keys::HOSTNAME.iter().find_map(|key| vars.get(*key))
        }
        if let Some(later) = address(vars)
            && let Some(earlier) =
                self.model.hosts[host.0].vars.iter().rev().find_map(|v| address(v))
            && earlier.value != later.value
            && earlier.place.same_source(&later.place)
        {
            let name = self.model.host_name(host);
            let message = format!("the host `{name}` is listed with two addresses");
            let note = format!("the other address is at {}", earlier.place);
            return Err(later.place.diagnostic(message).note(note).hint("give each its own name"));
        }
        Ok(())
    }

    /// Puts groups without a parent under `all`, and exactly the groupless hosts in `ungrouped`.
    fn adopt_orphans(&mut self) {
        let nowhere = Place::named("");
        for group in UNGROUPED..self.model.groups.len() {
            if self.model.groups[group].parents.is_empty() {
                self.link(ALL, group, &nowhere);
            }
        }
        let Model { hosts, groups, .. } = &mut self.model;
        for (index, host) in hosts.values_mut().enumerate() {
            if host.groups.iter().any(|&group| group > UNGROUPED) {
                host.groups.retain(|&group| group != UNGROUPED);
            } else if groups[UNGROUPED].hosts.insert(HostId(index)) {
                host.groups.push(UNGROUPED);
            }
        }
        groups[UNGROUPED].hosts.retain(|host| hosts[host.0].groups.contains(&UNGROUPED));
    }

    /// Visits each group after all its parents. Those never reached are in or under a cycle.
    fn measure_depths(&mut self) -> Result<()> {
        let groups = &mut self.model.groups;
        let mut waiting: Vec<usize> = groups.values().map(|group| group.parents.len()).collect();
        let mut ready = if waiting[ALL] == 0 { vec![ALL] } else { Vec::new() };
        while let Some(parent) = ready.pop() {
            for index in 0..groups[parent].children.len() {
                let child = groups[parent].children.keys()[index];
                groups[child].depth = groups[child].depth.max(groups[parent].depth + 1);
                waiting[child] -= 1;
                if waiting[child] == 0 {
                    ready.push(child);
                }
            }
        }
        match waiting.iter().position(|&parents| parents > 0) {
            Some(stuck) => Err(self.cycle_above(stuck, &waiting)),
            None => Ok(()),
        }
    }

    fn cycle_above(&self, mut group: GroupId, waiting: &[usize]) -> Diagnostic {
        let groups = &self.model.groups;
        let mut path = OrderedSet::default();
        while path.insert(group) {
            let stuck_parent = groups[group].parents.iter().find(|&&parent| waiting[parent] > 0);
            group = stuck_parent.copied().unwrap_or(group);
        }
        let cycle: Vec<GroupId> = path.into_iter().skip_while(|&step| step != group).collect();
        let names: Vec<&str> = cycle.iter().map(|&step| self.model.group_name(step)).collect();
        let mut error = Diagnostic::new(format!("the group `{}` contains itself", names[0]));
        if let Some(place) = groups[cycle[1 % cycle.len()]].children.get(&group) {
            error = error.at(place);
        }
        error.note(format!("the circle is made of {}", text::list(&names, 10)))
    }
}

fn check_name(kind: &str, name: &str, place: &Place) -> Result<()> {
    let fault = if name.trim().is_empty() {
        "is empty".to_owned()
    } else if name.len() > limits::NAME_BYTES {
        format!("is longer than {} bytes", limits::NAME_BYTES)
    } else if let Some(c) = name.chars().find(|&c| text::is_unsafe(c) || c == '\u{feff}') {
        format!("holds the control character U+{:04X}", c as u32)
    } else {
        return Ok(());
    };
    Err(place.diagnostic(format!("a {kind} name {fault}")))
}
