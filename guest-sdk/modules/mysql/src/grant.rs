//! `mysql.grant`.

use catalog::{key, privileges};
use plan_sdk::resource::{Check, Refusal};
use plan_sdk::{Function, Value};

use crate::account::Account;
use crate::held::Held;
use crate::listing;
use crate::server::Server;
use crate::sql::{self, identifier};

pub fn resource() -> Function {
    Function::resource("grant", converge)
        .doc("Sets the privileges of a user or a role on a database or a table.\n\nOthers that it has there are revoked. Those on `*.*` are set by `mysql.user` and `mysql.role`.")
        .required("user", "text", "The user or the role.")
        .required("database", "text", "The database. It is a name, in which `_` and `%` match only themselves.")
        .required("privileges", "list of text", "Such as `SELECT`, or `ALL`.")
        .optional("table", "text", (), "Without it, the privileges are on the whole database.")
        .optional("host", "text", (), "The user's host. Without it, `localhost`, unless `user` is a role.")
        .optional("present", "boolean", true, "False revokes these privileges, and leaves the others.")
        .optional("grant_option", "boolean", false, "Whether it may pass them on.")
}

const ON_TABLES: &str =
    "SELECT,INSERT,UPDATE,DELETE,CREATE,DROP,REFERENCES,INDEX,ALTER,CREATE VIEW,SHOW VIEW,TRIGGER";
const ON_DATABASES: &str =
    "CREATE TEMPORARY TABLES,LOCK TABLES,EXECUTE,CREATE ROUTINE,ALTER ROUTINE,EVENT";

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (database, table) =
        (sql::name(args, "database")?.unwrap_or_default(), sql::name(args, "table")?);
    if database == "*" || table.as_deref() == Some("*") {
        return Err(Refusal::new("`*` would be taken as a name")
            .hint("leave `table` out for a whole database, and use `global_privileges` for *.*"));
    }
    let server = Server::connect(check, args)?;
    let (database, table) = (server.stored_name(database), table.map(|it| server.stored_name(it)));
    let target = if table.is_some() { "a table" } else { "a database" };
    let given: Vec<String> = args["privileges"].to();
    let listed = Held {
        privileges: privileges::parse(&given, &known(&server, table.is_some()), target)?,
        grant_option: args["grant_option"].to(),
    };
    let present: bool = args["present"].to();
    let Some(account) = grantee(check, &server, args, present)? else { return Ok(()) };

    let mut statements = Vec::new();
    for level in levels(&server, &account, &database, table.as_deref())? {
        let held = Held::from_rows(account.rows(check, &server, &level.key)?);
        let mut wanted = match (present, level.is_exact) {
            (true, true) => listed.clone(),
            (true, false) => Held::default(),
            (false, _) => held.without(&listed),
        };
        wanted.grant_option &= present || !wanted.privileges.is_empty();
        if !held.without(&wanted).is_empty() {
            account.check_not_admin(&server, "privileges")?;
        }
        if let Some(table) = table.as_ref().filter(|_| !wanted.without(&held).is_empty()) {
            check_table(check, &server, &database, table)?;
        }
        let target = [&*level.shown, &level.sql];
        statements.extend(held.change_to(check, &server, &wanted, &account, &level.key, target));
    }
    server.run(check, statements);
    Ok(())
}

pub fn known(server: &Server, is_table: bool) -> Vec<&'static str> {
    let mut known = Vec::from_iter(ON_TABLES.split(','));
    known.extend(server.is_mariadb.then_some("DELETE HISTORY"));
    if !is_table {
        known.extend(ON_DATABASES.split(','));
        known.extend(
            (server.is_mariadb && server.version >= (11, 3)).then_some("SHOW CREATE ROUTINE"),
        );
    }
    known
}

/// `None` if it is gone, and need not be there.
fn grantee(
    check: &mut Check,
    server: &Server,
    args: &Value,
    is_needed: bool,
) -> Result<Option<Account>, Refusal> {
    let (name, host) = (args["user"].to::<String>(), args["host"].to::<Option<String>>());
    let user = Account::user(server, &name, host.as_deref().unwrap_or("localhost"))?;
    let role = Account::role(server, &name)?;
    let is_role =
        host.is_none() && role.find(check, server)?.is_some_and(|[is_role, ..]| is_role == "1");
    match (user.find(check, server)?.is_some(), is_role) {
        (true, true) => Err(Refusal::new(format!("{name:?} is both a user and a role"))
            .hint("give `host` for the user, or rename the role")),
        (true, false) => Ok(Some(user)),
        (false, true) => Ok(Some(role)),
        (false, false) if is_needed => Err(Refusal::new(format!("there is no user {user}"))
            .hint("make it in an earlier step, with `mysql.user` or `mysql.role`")),
        (false, false) => Ok(None),
    }
}

/// A place where the server keeps privileges.
struct Level {
    key: String,
    shown: String,
    sql: String,
    /// Otherwise it also matches other databases.
    is_exact: bool,
}

fn levels(
    server: &Server,
    account: &Account,
    database: &str,
    table: Option<&str>,
) -> Result<Vec<Level>, Refusal> {
    if let Some(table) = table {
        return Ok(vec![Level {
            key: account.key("table", &[database, table]),
            shown: format!("the table {table} in {database}"),
            sql: format!("{}.{}", identifier(database), identifier(table)),
            is_exact: true,
        }]);
    }
    let level = |pattern: &str, what: &str, is_exact: bool| Level {
        key: account.key("schema", &[pattern]),
        shown: format!("{what} {database}"),
        sql: format!("{}.*", identifier(pattern)),
        is_exact,
    };
    let exact =
        if server.grants_take_patterns { sql::exact_pattern(database) } else { database.into() };
    sql::check_name("escaped database", &exact, sql::LONGEST_NAME)?;
    let mut levels = vec![level(&exact, "the database", true)];
    // A grant by hand seldom escapes `_`, and would go on giving what this step takes away.
    if exact != database && !database.contains(['%', '\\']) {
        levels.push(level(database, "the pattern", false));
    }
    Ok(levels)
}

fn check_table(
    check: &mut Check,
    server: &Server,
    database: &str,
    table: &str,
) -> Result<(), Refusal> {
    let tables = server.other_catalog(&key("tables", &[database]), &listing::tables(database));
    let is_emptied = server.catalog.is_pending(check, &key("emptied", &[database]));
    if is_emptied || tables.row::<0>(check, &key("table", &[table]))?.is_none() {
        return Err(format!("the database {database:?} has no table {table:?}").into());
    }
    Ok(())
}
