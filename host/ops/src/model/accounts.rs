//! Users and groups, as far as files need them.

use std::fmt;
use std::sync::Arc;

use plan_core::Value;
use plan_core::shell::quote;

use super::{Host, Stop};
use crate::schema::{Mode, Name};

/// A user or a group.
#[derive(Clone, Debug)]
pub struct Owner {
    /// `None` for one that an earlier step will create.
    pub id: Option<u32>,
    pub name: Arc<str>,
}

impl Owner {
    /// How `chown` is told.
    pub(crate) fn word(&self) -> String {
        self.id.map_or_else(|| self.name.to_string(), |id| id.to_string())
    }
}

impl PartialEq for Owner {
    fn eq(&self, other: &Owner) -> bool {
        self.id == other.id && (self.id.is_some() || self.name == other.name)
    }
}

impl Eq for Owner {}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// What a step asks of a path. What it leaves out stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub user: Option<Owner>,
    pub group: Option<Owner>,
    pub mode: Option<Mode>,
}

impl Attributes {
    pub fn with_mode(&self, mode: Option<Mode>) -> Attributes {
        Attributes { mode, ..self.clone() }
    }
}

impl Host<'_> {
    pub fn attributes(
        &mut self,
        user: &Option<Name>,
        group: &Option<Name>,
        mode: Option<Mode>,
    ) -> Result<Attributes, Stop> {
        let user = user.as_ref().map(|name| self.user(name)).transpose();
        let group = group.as_ref().map(|name| self.group(name)).transpose();
        Ok(Attributes { user: user?, group: group?, mode })
    }

    pub fn user(&mut self, name: &Name) -> Result<Owner, Stop> {
        self.account("user", name, format!("id -u {}", quote(name)))
    }

    /// BusyBox has no `getent`.
    pub fn group(&mut self, name: &Name) -> Result<Owner, Stop> {
        let script = format!(
            "{{ getent group {0} || cat /etc/group; }} | while IFS=: read -r name _ id _; do [ \"$name\" != {0} ] || echo \"$id\"; done",
            quote(name)
        );
        self.account("group", name, script)
    }

    /// A step that adds or removes an account assumes `user:NAME` or `group:NAME`: null if it is
    /// gone, or else a map that has its `id` where that is known.
    fn account(&mut self, noun: &str, name: &Name, script: String) -> Result<Owner, Stop> {
        let owner = |id: Option<u32>| Owner { id, name: name.0.as_str().into() };
        if let Ok(id) = name.0.parse() {
            return Ok(owner(Some(id)));
        }
        let found = match self.assumed(&format!("{noun}:{name}")) {
            Some(Value::Map(account)) => Some(owner(match account.get("id") {
                Some(Value::Int(id)) => u32::try_from(*id).ok(),
                _ => None,
            })),
            Some(_) => None,
            None => {
                let output = self.settled_output(script)?.text();
                output.lines().next().and_then(|id| id.parse().ok()).map(|id| owner(Some(id)))
            }
        };
        found.ok_or_else(|| Stop::error(format!("there is no {noun} `{name}`")))
    }
}
