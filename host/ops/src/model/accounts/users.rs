//! Whole user accounts, as the steps so far leave them.

use std::collections::BTreeSet;

use plan_core::{Diagnostic, Privilege};

use super::Accounts;
use super::owners::Row;
use crate::HostPath;
use crate::action::Action;
use crate::model::{Attributes, Host, Owner, Place, Stop, Table, Topic};

/// `None` for one that is removed.
pub const USERS: Topic<Option<Account>> = Topic::new("user");
pub const GROUPS: Topic<Option<Owner>> = Topic::new("group");

/// A user. An id is `None` until the step that creates it has run.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub name: String,
    pub id: Option<u32>,
    /// The primary group's name, or its id where it has no local name.
    pub group: String,
    pub gid: Option<u32>,
    /// The local groups that list it as a member, sorted.
    pub groups: Vec<String>,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

impl Account {
    fn from_row(user: &Row, groups: &[Row]) -> Account {
        let gid = user.field(0).parse().ok();
        let primary = groups.iter().find(|group| Some(group.id) == gid);
        let joined = groups.iter().filter(|group| group.members().any(|name| name == user.name));
        let joined: BTreeSet<String> = joined.map(|group| group.name.clone()).collect();
        Account {
            name: user.name.clone(),
            id: Some(user.id),
            group: primary.map_or(user.field(0), |group| &group.name).to_owned(),
            gid,
            groups: joined.into_iter().collect(),
            comment: user.field(1).to_owned(),
            home: user.field(2).to_owned(),
            shell: user.field(3).to_owned(),
        }
    }

    pub fn owner(&self) -> Owner {
        Owner { id: self.id, name: self.name.as_str().into() }
    }

    pub fn primary_group(&self) -> Owner {
        Owner { id: self.gid, name: self.group.as_str().into() }
    }

    /// Of what belongs to it.
    pub fn attributes(&self) -> Attributes {
        Attributes { user: Some(self.owner()), group: Some(self.primary_group()), mode: None }
    }

    /// Without a `/` at its end, or two in a row.
    pub fn home_path(&self) -> Result<HostPath, Stop> {
        match self.home.starts_with('/') {
            true => Ok(HostPath::new(&self.home)
                .components()
                .fold(HostPath::new("/"), |path, name| path.join(name))),
            false => Err(Stop::error(format!("the user `{}` has no home directory", self.name))),
        }
    }
}

impl<'a> Accounts<'_, 'a> {
    pub fn find_account(&mut self, name: &str) -> Result<Option<Account>, Stop> {
        let (row, groups) =
            together!(self.row(Table::Users, name), self.local_rows(Table::Groups))?;
        Ok(self.overlaid(name, row.map(|row| Account::from_row(&row, &groups))))
    }

    pub fn account(&mut self, name: &str) -> Result<Account, Stop> {
        self.find_account(name)?.ok_or_else(|| Table::Users.lacks(name))
    }

    /// Those of `/etc/passwd`, and those that earlier steps add to it.
    pub fn local_accounts(&mut self) -> Result<Vec<Account>, Stop> {
        let (users, groups) =
            together!(self.local_rows(Table::Users), self.local_rows(Table::Groups))?;
        let mut names = USERS.below(self.host, "");
        names.retain(|(name, _)| users.iter().all(|row| row.name != *name));
        let found = users.iter().map(|row| (&row.name, Some(Account::from_row(row, &groups))));
        let all = found.chain(names.iter().map(|(name, _)| (name, None)));
        Ok(all.filter_map(|(name, found)| self.overlaid(name, found)).collect())
    }

    fn overlaid(&mut self, name: &str, found: Option<Account>) -> Option<Account> {
        let mut account = USERS.get(self.host, name).unwrap_or(found)?;
        // `groupmod` takes a group's users along to its new id, and `groupdel` ends memberships.
        if let Some(Some(group)) = GROUPS.get(self.host, &account.group) {
            account.gid = group.id;
        }
        account.groups.retain(|group| GROUPS.get(self.host, group) != Some(None));
        Some(account)
    }

    /// Who has this id once the earlier steps have run.
    pub fn holder_of(&mut self, table: Table, id: u32) -> Result<Option<String>, Stop> {
        let rows = self.look_up(table, &id.to_string())?;
        let known = |host: &mut Host<'a>, name: &str| match table {
            Table::Users => Some(USERS.peek(host, name)?.known()?.and_then(|user| user.id)),
            Table::Groups => Some(GROUPS.peek(host, name)?.known()?.and_then(|group| group.id)),
        };
        let changed = if table == Table::Users {
            USERS.below(self.host, "")
        } else {
            GROUPS.below(self.host, "")
        };
        let kept =
            rows.into_iter().find(|row| row.id == id && known(self.host, &row.name).is_none());
        if let Some((_, step)) =
            changed.iter().find(|(name, _)| kept.as_ref().is_some_and(|row| row.name == *name))
        {
            // It may or may not free the id.
            self.host.wait_for(step);
        }
        let mut names = changed.into_iter().map(|(name, _)| name);
        Ok(kept
            .map(|row| row.name)
            .or_else(|| names.find(|name| known(self.host, name) == Some(Some(id)))))
    }

    pub fn require_free_id(&mut self, table: Table, id: u32) -> Result<(), Stop> {
        let Some(holder) = self.holder_of(table, id)? else { return Ok(()) };
        Err(Diagnostic::new(format!("the {table} `{holder}` already has the id {id}")).into())
    }

    /// Who logged in, whoever the step runs as.
    pub fn login_user(&mut self) -> Result<Owner, Stop> {
        let own = std::mem::replace(&mut self.host.privilege, Privilege::LOGIN);
        let identity = self.host.identity();
        self.host.privilege = own;
        Ok(identity?.user.clone())
    }

    /// As [`Files::remove`], for a home that processes write in until this very step ends them.
    pub fn remove_in_use(&mut self, home: &Place) -> Result<(), Stop> {
        self.host.files().remove(home, false)?;
        if let Some(Action::Remove { expect, .. }) = self.host.trace.actions.last_mut() {
            *expect = None;
        }
        let own = self.host.trace.preconditions.iter_mut().filter(|(path, _)| *path == home.path);
        own.for_each(|(_, fingerprint)| fingerprint.content.clear());
        Ok(())
    }

    pub fn assume_account(&mut self, account: &Account) {
        USERS.set(self.host, &account.name, Some(account.clone()));
    }

    pub fn assume_group(&mut self, name: &str, id: Option<u32>) {
        GROUPS.set(self.host, name, Some(Owner { id, name: name.into() }));
    }
}
