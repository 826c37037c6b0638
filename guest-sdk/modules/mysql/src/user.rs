//! `mysql.user`.

use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Content, Function, Value, compose};

use crate::account::{self, Account, Attributes};
use crate::authentication;
use crate::server::Server;

pub fn resource() -> Function {
    let function = Function::resource("user", converge)
        .doc("Makes a user, with its password, global privileges and roles.\n\nGlobal privileges that the step does not list are revoked. A step that would lock out or demote the user that `plan` connects as is refused.")
        .required("user", "text", "Its name. With `present` false it may be empty, for the anonymous user.")
        .optional("host", "text", "localhost", "Where it connects from. `%` is anywhere.")
        .optional("password", "content", (), "Usually a secret. Only its hash is sent to the server. A new user needs this or `socket_login`.")
        .optional("password_plugin", "one of mysql_native_password, caching_sha2_password", (), "How the password is stored. Without it either counts, and a new user gets the first on MariaDB and the second on MySQL.")
        .optional("update_password", "boolean", true, "False sets the password only when the user is made.")
        .optional("socket_login", "boolean", false, "Whether the host's account of the same name gets in without a password.")
        .optional("locked", "boolean", (), "Whether its logins are refused.")
        .optional("require_tls", "boolean", (), "Whether it must connect over TLS.")
        .optional("connection_limit", "integer", (), "How many connections it may have, or 0 for any number.")
        .optional("default_role", "text", (), "The one of `roles` that is active at login. Empty for none.");
    account::with_common_arguments(function)
        .optional("grants", "map of list of text", (), "Privileges by level, in place of `global_privileges`. A level is `*.*`, `DATABASE.*`, in which `_` and `%` are wildcards, or `DATABASE.TABLE`. `GRANT` is the grant option.")
        .optional("grants_mode", "one of exact, add, revoke", "exact", "Whether `grants` are all that it has, are added to that, or are taken from it.")
        .optional("password_hash", "text", (), "A hash for `mysql_native_password`, in place of `password`.")
        .optional("every_host", "boolean", false, "Act on each account that has this name. `host` is then only for a new one.")
        .optional("allow_no_password", "boolean", false, "Let a new user have neither a password nor `socket_login`.")
        .optional("allow_lockout", "boolean", false, "Change the password even of the user that `plan` connects as. The step is then not checked afterwards.")
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let (name, host) = (args["user"].to::<String>(), args["host"].to::<String>());
    let is_anonymous = name.is_empty() && !args["present"].to::<bool>();
    if !is_anonymous {
        catalog::check_printable("user", &name)?;
    }
    if args["connection_limit"]
        .to::<Option<i64>>()
        .is_some_and(|it| !(0..=i32::MAX.into()).contains(&it))
    {
        return Err("`connection_limit` is a count, or 0 for none".into());
    }
    let default_role: Option<String> = args["default_role"].to();
    let roles = args["roles"].to::<Option<Vec<String>>>().unwrap_or_default();
    if default_role.as_ref().is_some_and(|it| !it.is_empty() && !roles.contains(it)) {
        return Err("`default_role` must be one of `roles`".into());
    }

    let server = Server::connect(check, args)?;
    let user = if is_anonymous {
        Account::new(&name, &host)
    } else {
        Account::user(&server, &name, &host)?
    };
    let mut users = Vec::new();
    if args["every_host"].to() {
        let hosts: Vec<[String; 1]> =
            server.catalog.rows(check, &catalog::key("host", &[&name]))?;
        users.extend(hosts.iter().map(|[host]| Account::new(&name, host)));
    }
    users.extend(users.is_empty().then_some(user));
    users.iter().try_for_each(|user| converge_one(check, &server, args, user))
}

fn converge_one(
    check: &mut Check,
    server: &Server,
    args: &Value,
    user: &Account,
) -> Result<(), Refusal> {
    let (name, found) = (&user.name, user.find(check, server)?);
    if !args["present"].to::<bool>() {
        return found.map_or(Ok(()), |_| user.remove(check, server, "user"));
    }
    let is_new = found.is_none();
    if is_new {
        check
            .change(Change::new("create").what("account").names([format!("{name}@{}", user.host)]));
        check.undo(plan_sdk::map! { "present" => false });
    }
    let identified = authentication::converge(check, server, args, user, is_new)?;
    let mut attributes = found.unwrap_or(["0"; 4].map(String::from));
    let options = converge_attributes(check, server, args, user, &mut attributes)?;
    server.catalog.leave(check, &user.key("account", &[]), [attributes]);

    let mut statements: Vec<Content> = Vec::new();
    if is_new || identified.is_some() || !options.is_empty() {
        let start = format!("{} USER {}", if is_new { "CREATE" } else { "ALTER" }, user.sql());
        statements.push(compose![start, identified.unwrap_or("".into()), options].into());
    }
    statements.extend(user.converge_powers(check, server, args)?);
    if let Some(role) = args["default_role"].to::<Option<String>>() {
        statements.extend(converge_default_role(check, server, user, role)?);
    }
    server.run(check, statements);
    Ok(())
}

/// Gives the end of the statement.
fn converge_attributes(
    check: &mut Check,
    server: &Server,
    args: &Value,
    user: &Account,
    [_, locked, require_tls, connection_limit]: &mut Attributes,
) -> Result<String, Refusal> {
    let mut switch = |argument: &str, found: &mut String, [on, off]: [&'static str; 2]| {
        let Some(wanted) = args[argument].to::<Option<bool>>().filter(|it| *it != (found == "1"))
        else {
            return Ok::<_, Refusal>("");
        };
        if wanted {
            user.check_not_admin(server, &format!("its login through `{argument}`"))?;
        }
        check.change(Change::set(argument, !wanted, wanted));
        *found = u8::from(wanted).to_string();
        Ok(if wanted { on } else { off })
    };
    let tls = switch("require_tls", require_tls, [" REQUIRE SSL", " REQUIRE NONE"])?;
    let lock = switch("locked", locked, [" ACCOUNT LOCK", " ACCOUNT UNLOCK"])?;
    let wanted = args["connection_limit"].to::<Option<i64>>().map(|it| it.to_string());
    let mut limit = String::new();
    if let Some(wanted) = wanted.filter(|it| it != connection_limit) {
        check.change(Change::set("connection_limit", &connection_limit, &wanted));
        limit = format!(" WITH MAX_USER_CONNECTIONS {wanted}");
        *connection_limit = wanted;
    }
    Ok(format!("{tls}{limit}{lock}"))
}

fn converge_default_role(
    check: &mut Check,
    server: &Server,
    user: &Account,
    wanted: String,
) -> Result<Option<Content>, Refusal> {
    let key = user.key("default_role", &[]);
    let found = user.rows::<1>(check, server, &key)?.concat().join(", ");
    if found == wanted {
        return Ok(None);
    }
    if !found.is_empty() {
        user.check_not_admin(server, "its default role")?;
    }
    let shown = |name: &str| if name.is_empty() { "none".to_owned() } else { name.to_owned() };
    check.change(Change::set("default_role", shown(&found), shown(&wanted)));
    let role =
        if wanted.is_empty() { "NONE".into() } else { Account::role(server, &wanted)?.sql() };
    server.catalog.leave(check, &key, [[wanted]]);
    let preposition = if server.is_mariadb { "FOR" } else { "TO" };
    Ok(Some(format!("SET DEFAULT ROLE {role} {preposition} {}", user.sql()).into()))
}
