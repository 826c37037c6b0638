//! The variables that one task sees, in Ansible's order of precedence.

use std::cell::RefCell;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, Value};

use super::store::{self, Layer, PlayVariables};
use super::{OWN_NAME, Variables, facts, hosts, raw};
use crate::project::{self, SETTINGS};
use crate::stop::{Result, Stop};
use crate::template::trouble;

/// The kinds that belong to a part of the playbook.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    RoleDefaults,
    RoleVars,
    /// Of a block or a task.
    Task,
    /// Of a role or an include.
    Parameters,
    /// A loop's item, and what Ansible itself sets.
    Own,
}

#[derive(Clone, Debug)]
pub struct Scope {
    innermost: Option<Arc<Frame>>,
    pub host: Arc<str>,
    /// Whether it has the play's variables, as `hostvars` does not.
    sees_play: bool,
    /// The folders in which files are looked for.
    pub search_path: Arc<[String]>,
}

#[derive(Debug)]
struct Frame {
    outer: Option<Arc<Frame>>,
    rank: Rank,
    variables: Variables,
}

const DEEPEST_REFERENCE: usize = 50;

impl Scope {
    /// The name by which a lookup finds the scope of its template.
    pub const ITSELF: &str = "\0scope";

    pub fn of_play(folder: &str) -> Scope {
        Scope {
            innermost: None,
            host: OWN_NAME.clone(),
            sees_play: true,
            search_path: [folder.to_owned()].into(),
        }
    }

    pub(super) fn of_host(host: &str) -> Scope {
        Scope {
            host: host.into(),
            sees_play: false,
            ..Scope::of_play(project::parent(&SETTINGS.playbook))
        }
    }

    pub fn with(&self, rank: Rank, variables: &Variables) -> Scope {
        let frame = || {
            Arc::new(Frame { outer: self.innermost.clone(), rank, variables: variables.clone() })
        };
        Scope {
            innermost: if variables.is_empty() { self.innermost.clone() } else { Some(frame()) },
            ..self.clone()
        }
    }

    pub fn with_own<K: Into<String>>(
        &self,
        entries: impl IntoIterator<Item = (K, Value)>,
    ) -> Scope {
        self.with(Rank::Own, &super::variables(entries))
    }

    fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.innermost.as_deref(), |frame| frame.outer.as_deref())
    }

    /// As it is written. Facts are left out unless `gathers`, since reading them takes a round trip.
    fn written(&self, name: &str, gathers: bool) -> Result<Option<Value>> {
        let ranked = |rank| {
            self.frames()
                .filter(|it| it.rank == rank)
                .find_map(|it| it.variables.get(name).cloned())
        };
        let of_play = |part: fn(&PlayVariables) -> &Vec<Variables>| {
            store::with_play(|play| {
                part(play)
                    .iter()
                    .rev()
                    .filter(|_| self.sees_play)
                    .find_map(|it| it.get(name).cloned())
            })
        };
        let of_inventory = || hosts::inventory_of(&self.host).get(name).cloned();
        let is_extra = SETTINGS.extra_vars.iter().any(|it| it == name);
        if let found @ Some(_) = ranked(Rank::Own)
            .or_else(|| hosts::magic(self, name))
            .or_else(|| is_extra.then(of_inventory)?)
            .or_else(|| ranked(Rank::Parameters))
        {
            return Ok(found);
        }
        // With `run_once`, a task sees the first host's inventory, and what this host has set.
        for layer in [Layer::Set, Layer::Included]
            .into_iter()
            .filter(|_| self.sees_play || self.host == *OWN_NAME)
        {
            if let found @ Some(_) = store::get(layer, name)? {
                return Ok(found);
            }
        }
        if let found @ Some(_) = ranked(Rank::Task)
            .or_else(|| ranked(Rank::RoleVars))
            .or_else(|| of_play(|it| &it.role_vars))
            .or_else(|| of_play(|it| &it.own))
        {
            return Ok(found);
        }
        if gathers && let found @ Some(_) = facts::variable(&self.host, name)? {
            return Ok(found);
        }
        Ok(of_inventory()
            .or_else(|| ranked(Rank::RoleDefaults))
            .or_else(|| of_play(|it| &it.role_defaults))
            .or_else(|| (gathers && name == "ansible_connection").then(|| "ssh".into())))
    }

    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        self.written(name, true)?.map(|value| self.bind(name, &value)).transpose()
    }

    /// One that says how to connect, such as `ansible_become`.
    pub fn setting(&self, name: &str) -> Result<Option<Value>> {
        match self.written(name, false) {
            // A task that planning could not read is not expected to set one.
            Err(Stop::Unknown) => Ok(None),
            found => found?.map(|value| raw::resolve(&value, self)).transpose(),
        }
    }

    fn bind(&self, name: &str, value: &Value) -> Result<Value> {
        thread_local!(static OPEN: RefCell<Vec<(Arc<str>, String)>> = RefCell::default());
        if raw::source(value).is_none_or(|_| value.as_str().is_some()) {
            return raw::bind(value, self);
        }
        let key = (self.host.clone(), name.to_owned());
        if OPEN.with_borrow(|open| open.contains(&key) || open.len() > DEEPEST_REFERENCE) {
            return Err(Stop::failed(format!("the variable `{name}` refers to itself")));
        }
        OPEN.with_borrow_mut(|open| open.push(key));
        let bound = raw::bind(value, self);
        OPEN.with_borrow_mut(Vec::pop);
        bound
    }

    pub fn names(&self) -> Vec<String> {
        let of_play =
            store::with_play(|play| [&play.role_defaults[..], &play.own, &play.role_vars].concat());
        let of_frames = self.frames().map(|it| it.variables.clone());
        let maps = of_play
            .into_iter()
            .filter(|_| self.sees_play)
            .chain([hosts::inventory_of(&self.host)])
            .chain(of_frames);
        let mut names = indexmap::IndexSet::<String>::from_iter(
            maps.flat_map(|it| Vec::from_iter(it.keys().cloned())),
        );
        names.extend(
            [Layer::Included, Layer::Set]
                .into_iter()
                .filter(|_| self.host == *OWN_NAME)
                .flat_map(store::names),
        );
        names.extend(
            ["inventory_hostname", "inventory_hostname_short", "group_names"].map(str::to_owned),
        );
        names.into_iter().collect()
    }

    /// Where a task's file is. `folder` is `files`, `templates` or `vars`.
    pub fn search(&self, folder: &str, name: &str) -> Option<String> {
        let name = &crate::template::expand_home(name);
        let places = |base: &String| {
            [project::join(&project::join(base, folder), name), project::join(base, name)]
        };
        self.search_path.iter().flat_map(places).find(|path| project::exists(path))
    }

    pub fn find(&self, folder: &str, name: &str) -> Result<String> {
        self.search(folder, name).ok_or_else(|| {
            let path = project::join(&self.search_path[0], &crate::template::expand_home(name));
            match project::read(&path) {
                Err(refusal @ Stop::Invalid(_)) => refusal,
                _ => {
                    let places = self
                        .search_path
                        .iter()
                        .map(|base| project::shown(&project::join(base, folder)).to_owned());
                    Stop::failed(format!(
                        "there is no `{name}` in or beside {}",
                        Vec::from_iter(places).join(", ")
                    ))
                }
            }
        })
    }
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        if name == Scope::ITSELF {
            return Some(Value::from_dyn_object(self.clone()));
        }
        match self.get(name).transpose() {
            None if !self.sees_play && self.host != *OWN_NAME => {
                Some(trouble::value_of(Err(hosts::lacks(&self.host, name)?)))
            }
            None => {
                trouble::miss_variable(name, self);
                None
            }
            Some(found) => Some(trouble::value_of(found)),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.names().into_iter().map(Value::from).collect())
    }
}
