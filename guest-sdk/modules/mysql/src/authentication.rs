//! The ways in which a user can log in. MariaDB allows several.

use catalog::password::{Password, is_pending};
use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Content, Secret, Value, compose};

use crate::account::Account;
use crate::server::Server;

const NATIVE: &str = "mysql_native_password";
const SHA2: &str = "caching_sha2_password";

/// A plugin, and what it has stored.
type Method = [String; 2];

/// Gives the `IDENTIFIED` clause, if the user's must change.
pub fn converge(
    check: &mut Check,
    server: &Server,
    args: &Value,
    user: &Account,
    is_new: bool,
) -> Result<Option<Content>, Refusal> {
    let (by_socket, hash) = (args["socket_login"].to::<bool>(), given_hash(args)?);
    let has_password = args["password"] != Value::Null || hash.is_some();
    let asked = hash.as_ref().map(|_| NATIVE.to_owned()).or(args["password_plugin"].to());
    if is_new && !by_socket && !has_password {
        if args["allow_no_password"].to() {
            return Ok(None);
        }
        return Err(Refusal::new(format!("anyone could log in as the new user {user}"))
            .hint("give it a `password`, or set `socket_login`"));
    }
    if server.is_mariadb && asked.as_deref() == Some(SHA2) {
        return Err(format!("{SHA2} is only for MySQL").into());
    }
    if !server.is_mariadb && by_socket && has_password {
        return Err("MySQL takes a `password` or `socket_login`, not both".into());
    }
    let keeps_password = has_password && !args["update_password"].to::<bool>();
    if !is_new && (keeps_password || !by_socket && !has_password) {
        return Ok(None);
    }
    let password = Password::of(check, &args["password"])?;
    let socket = if server.is_mariadb { "unix_socket" } else { "auth_socket" };
    if by_socket && !server.is_mariadb {
        crate::plugin::check_active(check, server, socket)?;
    }

    let key = user.key("method", &[]);
    let found = usable(user.rows(check, server, &key)?);
    let stored = found.iter().find(|[plugin, _]| [NATIVE, SHA2].contains(&plugin.as_str()));
    let usual = if server.is_mariadb { NATIVE } else { SHA2 };
    let plugin = asked.as_deref().or(stored.map(|it| &*it[0])).unwrap_or(usual);
    let mut wanted = Vec::from_iter(by_socket.then(|| [socket.to_owned(), String::new()]));
    wanted.extend(password.iter().map(|it| [plugin.to_owned(), it.pending.clone()]));
    wanted.extend(hash.iter().map(|hash| [NATIVE.to_owned(), hash.clone()]));

    let (old, new) = (plugins(&found), plugins(&wanted));
    let is_current = match (&password, stored) {
        (None, _) => hash.as_ref().is_none_or(|hash| stored.is_some_and(|it| it[1] == *hash)),
        (Some(password), Some([_, stored])) if is_pending(stored) => *stored == password.pending,
        (Some(password), Some([plugin, stored])) => {
            !stored.is_empty() && check.matches(&password.secret, scheme(plugin), "", stored)
        }
        (Some(_), None) => false,
    };
    if is_current && old == new {
        return Ok(None);
    }
    // Only the socket is sure to let plan in afterwards.
    if args["allow_lockout"].to() && *user == server.admin {
        check.repeats();
    } else if !(by_socket && found.iter().any(|[plugin, _]| plugin == socket)) {
        let hint = "keep `socket_login` if it has that, or connect as another user";
        user.check_not_admin(server, "the way that it logs in").map_err(|it| it.hint(hint))?;
    }
    if old != new {
        let change = Change::new("set").what("authentication").to(new);
        check.change(if old.is_empty() { change } else { change.from(old) });
    }
    if !is_current {
        check.change(Change::new(if is_new { "set" } else { "update" }).what("password"));
    }
    server.catalog.leave(check, &key, wanted);
    let by_password = password.map(|it| clause(plugin, it.hashed(scheme(plugin), &user.sql())));
    let methods = match by_password.or(hash.map(|hash| clause(NATIVE, compose![hash]))) {
        Some(clause) if by_socket => compose![socket, " OR ", clause],
        Some(clause) => clause,
        None => compose![socket],
    };
    Ok(Some(compose![" IDENTIFIED WITH ", methods].into()))
}

fn given_hash(args: &Value) -> Result<Option<String>, Refusal> {
    let Some(hash) = args["password_hash"].to::<Option<String>>() else { return Ok(None) };
    let is_hash = hash
        .strip_prefix('*')
        .is_some_and(|it| it.len() == 40 && it.bytes().all(|it| it.is_ascii_hexdigit()));
    if !is_hash || args["password"] != Value::Null {
        return Err(
            "`password_hash` is `*` and 40 hex digits, and cannot go with `password`".into()
        );
    }
    Ok(Some(hash.to_uppercase()))
}

/// MariaDB's installer gives root the hash `invalid`, which no password has.
fn usable(mut methods: Vec<Method>) -> Vec<Method> {
    methods.retain(|[_, stored]| stored != "invalid");
    for [plugin, _] in methods.iter_mut().filter(|[plugin, _]| plugin.is_empty()) {
        *plugin = NATIVE.to_owned();
    }
    methods
}

fn plugins(methods: &[Method]) -> String {
    let mut names = Vec::from_iter(methods.iter().map(|[plugin, _]| plugin.as_str()));
    names.sort();
    names.join(" or ")
}

fn scheme(plugin: &str) -> &'static str {
    if plugin == SHA2 { "mysql-sha2" } else { "mysql-native" }
}

fn clause(plugin: &str, hash: Secret) -> Secret {
    match plugin {
        SHA2 => compose![SHA2, " AS 0x", hash],
        _ => compose![NATIVE, " AS '", hash, "'"],
    }
}
