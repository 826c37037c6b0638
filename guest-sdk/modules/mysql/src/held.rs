//! What an account holds at one level: everywhere, on a database, or on a table.

use catalog::privileges::{self, Privileges};
use plan_sdk::Content;
use plan_sdk::resource::{Check, Refusal};

use crate::account::Account;
use crate::server::Server;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Held {
    pub privileges: Privileges,
    pub grant_option: bool,
}

/// The privilege that is none. It carries the grant option where nothing else does.
const USAGE: &str = "USAGE";

impl Held {
    /// From a privilege and `IS_GRANTABLE` in each.
    pub fn from_rows(rows: Vec<[String; 2]>) -> Held {
        let grant_option = rows.iter().any(|[_, grantable]| grantable == "YES");
        let privileges = rows.into_iter().map(|[name, _]| name).filter(|it| it != USAGE).collect();
        Held { privileges, grant_option }
    }

    /// Each release has other privileges, and the admin can grant only its own.
    pub fn parse_global(
        &self,
        check: &mut Check,
        server: &Server,
        given: &[String],
    ) -> Result<Privileges, Refusal> {
        let admins = Held::from_rows(server.catalog.rows(check, &server.admin.key("global", &[]))?);
        let known = Vec::from_iter(admins.privileges.union(&self.privileges).map(String::as_str));
        // MariaDB has renamed these.
        let renamed = |name: &String| match name.to_uppercase().as_str() {
            "REPLICATION CLIENT" if known.contains(&"BINLOG MONITOR") => {
                "BINLOG MONITOR".to_owned()
            }
            "REPLICA MONITOR" => "SLAVE MONITOR".to_owned(),
            _ => name.clone(),
        };
        privileges::parse(
            &Vec::from_iter(given.iter().map(renamed)),
            &known,
            "*.* that plan can grant",
        )
    }

    pub fn without(&self, other: &Held) -> Held {
        let grant_option = self.grant_option && !other.grant_option;
        Held { privileges: &self.privileges - &other.privileges, grant_option }
    }

    pub fn is_empty(&self) -> bool {
        *self == Held::default()
    }

    /// Adds the lines to the row, and gives the statements. `target` is in words, then in SQL.
    pub fn change_to(
        &self,
        check: &mut Check,
        server: &Server,
        wanted: &Held,
        account: &Account,
        key: &str,
        [shown, target]: [&str; 2],
    ) -> Vec<Content> {
        let (gained, lost, account) = (wanted.without(self), self.without(wanted), account.sql());
        let mut statements = Vec::new();
        if !lost.is_empty() {
            check.change(privileges::change("revoke", &lost.list(), shown));
            statements.push(format!("REVOKE {} ON {target} FROM {account}", lost.list()));
        }
        if !gained.is_empty() {
            check.change(privileges::change("grant", &gained.list(), shown));
            // MySQL keeps the option apart for each of its dynamic privileges.
            let named = if gained.grant_option { &wanted.privileges } else { &gained.privileges };
            let list = if named.is_empty() { USAGE.to_owned() } else { privileges::list(named) };
            let option = if wanted.grant_option { " WITH GRANT OPTION" } else { "" };
            statements.push(format!("GRANT {list} ON {target} TO {account}{option}"));
        }
        let grantable = if wanted.grant_option { "YES" } else { "NO" };
        let names = wanted.privileges.iter().map(String::as_str).chain([USAGE]);
        server.catalog.leave(check, key, names.map(|name| [name, grantable].map(String::from)));
        statements.into_iter().map(Content::from).collect()
    }

    fn list(&self) -> String {
        let names = self.privileges.iter().map(String::as_str);
        Vec::from_iter(names.chain(self.grant_option.then_some("GRANT OPTION"))).join(", ")
    }
}
