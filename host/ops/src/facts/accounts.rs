//! Users and groups.

use std::collections::BTreeMap;

use crate::HostPath;
use crate::model::{Fact, GROUPS, Host, Stop, Table, USERS};
use crate::schema::Name;

fields! {
    /// A user's home directory. A user who does not exist is an error.
    pub struct Home {
        /// By default, the user that the fact is read as.
        #[needs(Nothing)] user: Option<Name> = None,
    }
}

impl Fact for Home {
    type Output = HostPath;

    fn read(&self, host: &mut Host<'_>) -> Result<HostPath, Stop> {
        match &self.user {
            Some(user) => host.accounts().account(&user.0)?.home_path(),
            None => Ok(host.identity()?.home.clone()),
        }
    }
}

fields! {
    /// The users of `/etc/passwd`, by name. Those of a directory service are left out, but macOS lists all that it knows.
    pub struct Users {}
}

fields! {
    /// A user.
    pub struct UserInfo {
        /// The user's id.
        uid: i64,
        /// The primary group's id.
        gid: i64,
        /// The primary group's name, or its id where it has no local name.
        group: String,
        /// The local groups that list it as a member, sorted.
        groups: Vec<String>,
        /// The GECOS field.
        comment: String,
        /// The home directory.
        home: String,
        /// The login shell.
        shell: String,
    }
}

impl Fact for Users {
    type Output = BTreeMap<String, UserInfo>;

    fn read(&self, host: &mut Host<'_>) -> Result<Self::Output, Stop> {
        USERS.watch(host, "");
        // Of two lines for one name, the system uses the first.
        let users = host.accounts().local_accounts()?.into_iter().rev().map(|account| {
            let info = UserInfo {
                uid: account.id.unwrap_or_default().into(),
                gid: account.gid.unwrap_or_default().into(),
                group: account.group,
                groups: account.groups,
                comment: account.comment,
                home: account.home,
                shell: account.shell,
            };
            (account.name, info)
        });
        Ok(users.collect())
    }
}

fields! {
    /// The groups of `/etc/group`, by name. Those of a directory service are left out, but macOS lists all that it knows.
    pub struct Groups {}
}

fields! {
    /// A group.
    pub struct GroupInfo {
        /// The group's id.
        gid: i64,
        /// The users that it lists. Those whose primary group it is need not be among them.
        members: Vec<String>,
    }
}

impl Fact for Groups {
    type Output = BTreeMap<String, GroupInfo>;

    fn read(&self, host: &mut Host<'_>) -> Result<Self::Output, Stop> {
        // A step on a user may change a group's members.
        USERS.watch(host, "");
        GROUPS.watch(host, "");
        let groups = host.accounts().local_rows(Table::Groups)?.into_iter().rev().map(|row| {
            let members = row.members().map(str::to_owned).collect();
            (row.name, GroupInfo { gid: row.id.into(), members })
        });
        Ok(groups.collect())
    }
}
