//! What users and roles have in common.

use std::collections::BTreeSet;
use std::fmt;

use catalog::privileges::Privileges;
use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Content, Function, Value};

use crate::held::Held;
use crate::levels;
use crate::server::Server;
use crate::sql::{self, identifier};

pub fn with_common_arguments(function: Function) -> Function {
    function
        .optional("present", "boolean", true, "False drops it, with its privileges.")
        .optional("global_privileges", "list of text", Vec::<String>::new(), "All its privileges on `*.*`, such as `PROCESS`. `ALL` is those of the user that `plan` connects as.")
        .optional("grant_option", "boolean", false, "Whether it may pass those on.")
        .optional("roles", "list of text", (), "All the roles that it has.")
}

#[derive(Clone, PartialEq)]
pub struct Account {
    pub name: String,
    /// Empty for a role of MariaDB.
    pub host: String,
}

/// Whether it is a role, is locked and needs TLS, each `1` if so, and its limit of connections.
pub type Attributes = [String; 4];

impl Account {
    pub fn new(name: &str, host: &str) -> Account {
        Account { name: name.to_owned(), host: host.to_lowercase() }
    }

    pub fn user(server: &Server, name: &str, host: &str) -> Result<Account, Refusal> {
        let longest = match (server.is_mariadb, server.version) {
            (true, version) if version < (10, 6) => (80, 60),
            (true, _) => (128, 255),
            (false, _) => (32, 255),
        };
        sql::check_name("user", name, longest.0)?;
        sql::check_name("host", host, longest.1)?;
        if !host.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_%:/\\".contains(&it)) {
            return Err(format!("{host:?} is not a host, an address or a pattern of them").into());
        }
        Ok(Account::new(name, host))
    }

    pub fn role(server: &Server, name: &str) -> Result<Account, Refusal> {
        Account::user(server, name, "%")?;
        Ok(Account::new(name, if server.is_mariadb { "" } else { "%" }))
    }

    pub fn existing_role(
        check: &mut Check,
        server: &Server,
        name: &str,
    ) -> Result<Account, Refusal> {
        let role = Account::role(server, name)?;
        role.find(check, server)?.map(|_| role).ok_or_else(|| {
            Refusal::new(format!("there is no role {name:?}"))
                .hint("make it in an earlier step, with `mysql.role`")
        })
    }

    pub fn find(&self, check: &mut Check, server: &Server) -> Result<Option<Attributes>, Refusal> {
        server.catalog.row(check, &self.key("account", &[]))
    }

    pub fn sql(&self) -> String {
        match self.host.as_str() {
            "" => identifier(&self.name),
            host => format!("{}@{}", identifier(&self.name), identifier(host)),
        }
    }

    pub fn key(&self, kind: &str, more: &[&str]) -> String {
        catalog::key(kind, &[&[&*format!("'{}'@'{}'", self.name, self.host)], more].concat())
    }

    /// The rows about this account, of which none are left if an earlier step drops it.
    pub fn rows<const N: usize>(
        &self,
        check: &mut Check,
        server: &Server,
        key: &str,
    ) -> Result<Vec<[String; N]>, Refusal> {
        if self.is_dropped(check, server) && !server.catalog.is_pending(check, key) {
            return Ok(Vec::new());
        }
        server.catalog.rows(check, key)
    }

    fn is_dropped(&self, check: &mut Check, server: &Server) -> bool {
        server.catalog.is_pending(check, &self.key("dropped", &[]))
    }

    /// `what` is `user` or `role`.
    pub fn remove(&self, check: &mut Check, server: &Server, what: &str) -> Result<(), Refusal> {
        self.check_not_admin(server, "its account")?;
        let admins: Vec<[String; 1]> =
            server.catalog.rows(check, &server.admin.key("default_role", &[]))?;
        if what == "role" && admins.concat().contains(&self.name) {
            server.admin.check_not_admin(server, "its default role")?;
        }
        check.change(Change::new("remove").what(what));
        server.run(check, vec![format!("DROP {} {}", what.to_uppercase(), self.sql()).into()]);
        for kind in ["account", "dropped"] {
            server.catalog.clear(check, &self.key(kind, &[]));
        }
        Ok(())
    }

    pub fn check_not_admin(&self, server: &Server, loss: &str) -> Result<(), Refusal> {
        if *self == server.admin {
            return Err(format!("plan connects as {self}, which would lose {loss}").into());
        }
        Ok(())
    }

    /// Gives the statements for the arguments of [`with_common_arguments`].
    pub fn converge_powers(
        &self,
        check: &mut Check,
        server: &Server,
        args: &Value,
    ) -> Result<Vec<Content>, Refusal> {
        let mut statements = match args["grants"] {
            Value::Null => self.converge_global_privileges(check, server, args)?,
            _ => levels::converge(check, server, args, self)?,
        };
        if let Some(roles) = args["roles"].to::<Option<Vec<String>>>() {
            statements.extend(self.converge_roles(check, server, &roles)?);
        }
        Ok(statements)
    }

    fn converge_global_privileges(
        &self,
        check: &mut Check,
        server: &Server,
        args: &Value,
    ) -> Result<Vec<Content>, Refusal> {
        let (given, key) = (args["global_privileges"].to::<Vec<String>>(), self.key("global", &[]));
        let held = Held::from_rows(self.rows(check, server, &key)?);
        let mut wanted =
            Held { privileges: Privileges::new(), grant_option: args["grant_option"].to() };
        if !given.is_empty() {
            wanted.privileges = held.parse_global(check, server, &given)?;
        }
        if !held.without(&wanted).is_empty() {
            let hint = "set `global_privileges` to ALL, and `grant_option` to true";
            self.check_not_admin(server, "global privileges").map_err(|it| it.hint(hint))?;
        }
        Ok(held.change_to(check, server, &wanted, self, &key, ["*.*", "*.*"]))
    }

    /// Its roles, as earlier steps leave them.
    fn roles(&self, check: &mut Check, server: &Server) -> Result<Vec<Account>, Refusal> {
        let key = self.key("membership", &[]);
        let (rows, is_settled) =
            (self.rows(check, server, &key)?, server.catalog.is_pending(check, &key));
        let roles = rows.into_iter().map(|[name, host]| Account::new(&name, &host));
        Ok(roles.filter(|role| is_settled || !role.is_dropped(check, server)).collect())
    }

    fn converge_roles(
        &self,
        check: &mut Check,
        server: &Server,
        names: &[String],
    ) -> Result<Vec<Content>, Refusal> {
        let names = BTreeSet::from_iter(names).into_iter();
        let wanted: Vec<Account> =
            names.map(|it| Account::existing_role(check, server, it)).collect::<Result<_, _>>()?;
        let (found, mut statements) = (self.roles(check, server)?, Vec::new());
        let ways = [
            ("leave", "REVOKE", "FROM", &found, &wanted),
            ("join", "GRANT", "TO", &wanted, &found),
        ];
        for (verb, statement, preposition, these, those) in ways {
            let roles = Vec::from_iter(these.iter().filter(|it| !those.contains(it)));
            if roles.is_empty() {
                continue;
            }
            if verb == "leave" {
                self.check_not_admin(server, "a role")?;
            }
            check.change(
                Change::new(verb).names(BTreeSet::from_iter(roles.iter().map(|it| &it.name))),
            );
            let line =
                |role: &Account| format!("{statement} {} {preposition} {}", role.sql(), self.sql());
            statements.extend(roles.into_iter().map(line).map(Content::from));
        }
        let rows = wanted.into_iter().map(|role| [role.name, role.host]);
        server.catalog.leave(check, &self.key("membership", &[]), rows);
        Ok(statements)
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}@{:?}", self.name, self.host)
    }
}
