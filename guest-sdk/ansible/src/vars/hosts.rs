//! The inventory, and the variables that Ansible makes of it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, Value};

use super::{Scope, Variables, facts, raw};
use crate::project::{self, SETTINGS};
use crate::stop::Stop;
use crate::{engine, run, template};

pub static OWN_NAME: LazyLock<Arc<str>> = LazyLock::new(|| plan_sdk::host::name().into());
static GROUPS: LazyLock<Vec<String>> = LazyLock::new(|| project::names_of("groups"));
static HOSTS: LazyLock<indexmap::IndexSet<String>> =
    LazyLock::new(|| engine::hosts_in("all").into_iter().collect());

/// With what `-e` sets.
pub fn inventory_of(host: &str) -> Variables {
    thread_local!(static READ: RefCell<HashMap<String, Variables>> = RefCell::default());
    READ.with_borrow_mut(|read| match read.get(host) {
        Some(known) => known.clone(),
        None => read
            .entry(host.to_owned())
            .or_insert(raw::variables(engine::inventory_data(host)))
            .clone(),
    })
}

/// Whether a play's `hosts` has this host.
pub fn matches(pattern: &str) -> bool {
    // Asking lists every host, and each host of a fleet would ask.
    let is_word = pattern.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    match pattern {
        "all" => !(SETTINGS.has_implicit_localhost && &**OWN_NAME == "localhost"),
        _ if is_word => {
            pattern == &**OWN_NAME
                || engine::groups_of(&OWN_NAME).iter().any(|it| it == pattern)
                || pattern == "ungrouped" && engine::groups_of(&OWN_NAME).is_empty()
        }
        _ => engine::hosts_matching(pattern).iter().any(|it| it == &**OWN_NAME),
    }
}

/// Those of a pattern that `--limit` leaves.
pub fn hosts_of_play(pattern: &str) -> Rc<[String]> {
    thread_local!(static FOUND: RefCell<HashMap<String, Rc<[String]>>> = RefCell::default());
    static SELECTED: LazyLock<HashSet<String>> =
        LazyLock::new(|| project::names_of("selected").into_iter().collect());
    let find =
        || engine::hosts_matching(pattern).into_iter().filter(|it| SELECTED.contains(it)).collect();
    FOUND.with_borrow_mut(|found| found.entry(pattern.to_owned()).or_insert_with(find).clone())
}

#[derive(Debug)]
struct Groups;

impl Object for Groups {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str().filter(|name| GROUPS.iter().any(|it| it == name))?;
        Some(engine::hosts_matching(name).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(GROUPS.iter().map(Value::from).collect())
    }
}

#[derive(Debug)]
struct HostVars;

impl Object for HostVars {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str().filter(|name| *name == &**OWN_NAME || HOSTS.contains(*name))?;
        Some(Value::from_object(Scope::of_host(name)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(HOSTS.iter().map(Value::from).collect())
    }
}

/// Why another host has no such variable. `None` if Ansible would find none either.
pub(super) fn lacks(host: &str, name: &str) -> Option<Stop> {
    run::is_set_by_a_task(name).then(|| {
        Stop::unsupported(format!("`{name}` of another host ({host}), since a task sets it"))
            .hint("read it where it is needed, with `delegate_to`")
    })
}

pub(super) fn magic(scope: &Scope, name: &str) -> Option<Value> {
    let (host, play_hosts) =
        (&*scope.host, || Value::from(hosts_of_play(&run::pattern_of_play()).to_vec()));
    let inventory_file = || SETTINGS.inventory_file.as_deref();
    Some(match name {
        "omit" => template::omit(),
        "inventory_hostname" => host.into(),
        "inventory_hostname_short" if host.parse::<std::net::IpAddr>().is_ok() => host.into(),
        "inventory_hostname_short" => host.split('.').next().into(),
        "group_names" => Some(engine::groups_of(host))
            .filter(|it| !it.is_empty())
            .unwrap_or(vec!["ungrouped".to_owned()])
            .into(),
        "groups" => Value::from_object(Groups),
        "hostvars" => Value::from_object(HostVars),
        "vars" => Value::from_object(scope.clone()),
        "ansible_facts" => facts::of(&scope.host),
        "ansible_play_hosts" | "ansible_play_hosts_all" | "ansible_play_batch" | "play_hosts" => {
            play_hosts()
        }
        "ansible_search_path" => scope.search_path.iter().map(Value::from).collect(),
        "inventory_file" => inventory_file()?.into(),
        "inventory_dir" => project::parent(inventory_file()?).into(),
        "ansible_check_mode" | "ansible_diff_mode" => false.into(),
        "ansible_verbosity" => 0.into(),
        "ansible_limit" => SETTINGS.limit.as_ref()?.into(),
        "ansible_run_tags" if SETTINGS.tags.is_empty() => vec!["all"].into(),
        "ansible_run_tags" => SETTINGS.tags.clone().into(),
        "ansible_skip_tags" => SETTINGS.skip_tags.clone().into(),
        "ansible_version" => super::map([
            ("full", "2.19.0".into()),
            ("major", 2.into()),
            ("minor", 19.into()),
            ("revision", 0.into()),
            ("string", "2.19.0".into()),
        ]),
        "ansible_host" if !inventory_of(host).contains_key(name) => host.into(),
        _ => return None,
    })
}
