//! Users and groups, as far as files need them.

use std::fmt;

use plan_core::shell::quote;

use super::Accounts;
use super::directory_service;
use crate::model::{GROUPS, MACOS, Owner, Stop, USERS};
use crate::schema::{Mode, Name};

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

impl Accounts<'_, '_> {
    pub fn attributes(
        &mut self,
        user: &Option<Name>,
        group: &Option<Name>,
        mode: Option<Mode>,
    ) -> Result<Attributes, Stop> {
        let (user, group) = together!(
            user.as_ref().map(|name| self.user(name)).transpose(),
            group.as_ref().map(|name| self.group(name)).transpose()
        )?;
        Ok(Attributes { user, group, mode })
    }

    pub fn user(&mut self, name: &Name) -> Result<Owner, Stop> {
        self.owner(Table::Users, name)
    }

    pub fn group(&mut self, name: &Name) -> Result<Owner, Stop> {
        self.owner(Table::Groups, name)
    }

    fn owner(&mut self, table: Table, name: &Name) -> Result<Owner, Stop> {
        if let Ok(id) = name.0.parse() {
            return Ok(Owner { id: Some(id), name: name.0.as_str().into() });
        }
        self.find_owner(table, &name.0)?.ok_or_else(|| table.lacks(&name.0))
    }

    pub fn find_owner(&mut self, table: Table, name: &str) -> Result<Option<Owner>, Stop> {
        let expected = match table {
            Table::Users => USERS.get(self.host, name).map(|user| user.map(|user| user.owner())),
            Table::Groups => GROUPS.get(self.host, name),
        };
        let owner = |row: Row| Owner { id: Some(row.id), name: name.into() };
        expected.map_or_else(|| Ok(self.row(table, name)?.map(owner)), Ok)
    }

    /// The host's own entry, whatever earlier steps do.
    pub fn row(&mut self, table: Table, name: &str) -> Result<Option<Row>, Stop> {
        Ok(self.look_up(table, name)?.into_iter().find(|row| row.name == name))
    }

    /// Entries among which is the one with this name or id, if there is one. BusyBox has no `getent`.
    pub(crate) fn look_up(&mut self, table: Table, key: &str) -> Result<Vec<Row>, Stop> {
        let (file, word) = (table.file(), quote(key));
        let script = format!(
            "if command -v getent >/dev/null; then getent {file} {word} || [ $? = 2 ]; else cat /etc/{file}; fi"
        );
        self.rows(table, script, Some(key))
    }

    /// What the host's own file lists, without any directory service. On macOS, all that it knows.
    pub fn local_rows(&mut self, table: Table) -> Result<Vec<Row>, Stop> {
        self.rows(table, format!("cat /etc/{}", table.file()), None)
    }

    fn rows(&mut self, table: Table, script: String, key: Option<&str>) -> Result<Vec<Row>, Stop> {
        let (name, reading) =
            (format!("{table}s {}", key.unwrap_or_default()), format!("reading the {table}s"));
        let output = self.host.settled_output(name.trim_end(), script);
        let text = if self.host.kernel()? == MACOS {
            let output = self
                .host
                .settled_output(format!("macos.{name}"), directory_service::script(table, key))?;
            directory_service::lines(table, &output.succeeded(&reading)?)
        } else {
            output?.succeeded(&reading)?
        };
        Ok(text.lines().filter_map(Row::parse).collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Users,
    Groups,
}

impl Table {
    fn file(self) -> &'static str {
        match self {
            Table::Users => "passwd",
            Table::Groups => "group",
        }
    }

    pub fn lacks(self, name: &str) -> Stop {
        Stop::error(format!("there is no {self} `{name}`"))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Table::Users => "user",
            Table::Groups => "group",
        })
    }
}

/// A line of `/etc/passwd` or `/etc/group`.
pub struct Row {
    pub name: String,
    pub id: u32,
    rest: Vec<String>,
}

impl Row {
    fn parse(line: &str) -> Option<Row> {
        let mut fields = line.split(':');
        let name = fields.next().filter(|name| !name.starts_with('#'))?.to_owned();
        let id = fields.nth(1)?.parse().ok()?;
        Some(Row { name, id, rest: fields.map(str::to_owned).collect() })
    }

    /// Counts from the field after the id.
    pub(crate) fn field(&self, index: usize) -> &str {
        self.rest.get(index).map_or("", String::as_str)
    }

    /// Of a group.
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.field(0).split(',').filter(|name| !name.is_empty())
    }
}
