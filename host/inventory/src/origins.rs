//! Where each of a host's values came from.

use std::fmt;

use indexmap::IndexMap;

use crate::model::Model;
use crate::precedence::{Owner, Stack};

/// The history of one key. It holds no value, so passwords are listed too.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub key: String,
    /// Such as `group_vars/web.yml:3:1`, or `--data`.
    pub place: String,
    pub scope: Scope,
    /// The settings that lost, the strongest first.
    pub overrode: Vec<Overridden>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Overridden {
    pub place: String,
    pub scope: Scope,
}

/// Whom a value was set for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Group(String),
    Host,
    CommandLine,
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Group(name) => write!(f, "group {name}"),
            Scope::Host => f.write_str("host"),
            Scope::CommandLine => f.write_str("command line"),
        }
    }
}

pub(crate) fn trace(model: &Model, stack: &Stack) -> Vec<Origin> {
    let mut histories = IndexMap::<&str, Vec<Overridden>>::new();
    for (owner, vars) in &stack.layers {
        let scope = match *owner {
            Owner::Group(group) => Scope::Group(model.group_name(group).to_owned()),
            Owner::Host => Scope::Host,
            Owner::CommandLine => Scope::CommandLine,
        };
        for (key, setting) in vars.iter() {
            let set = Overridden { place: setting.place.to_string(), scope: scope.clone() };
            histories.entry(key).or_default().push(set);
        }
    }
    let origin = |(key, mut overrode): (&str, Vec<Overridden>)| {
        let Overridden { place, scope } = overrode.pop()?;
        overrode.reverse();
        Some(Origin { key: key.to_owned(), place, scope, overrode })
    };
    histories.into_iter().filter_map(origin).collect()
}
