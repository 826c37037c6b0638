//! Finds out whether a role has a password, without sending it in any statement.

use catalog::password::{Password, is_pending};
use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Secret, Value, compose};

use crate::listing::HIDDEN;
use crate::role::Role;
use crate::server::Server;

const SCRAM: &str = "scram-sha-256";
const MD5: &str = "postgres-md5";

/// Gives the hash to store, if the role's must change.
pub fn converge(
    check: &mut Check,
    server: &Server,
    args: &Value,
    role: &mut Role,
    is_new: bool,
) -> Result<Option<Secret>, Refusal> {
    if !is_new && !args["update_password"].to::<bool>() {
        return Ok(None);
    }
    if let Some(hash) = args["password_hash"].to::<Option<String>>() {
        let is_hash = ["md5", "SCRAM-SHA-256$"].iter().any(|start| hash.starts_with(start))
            && hash.bytes().all(|it| it.is_ascii_alphanumeric() || b"-$:+/=".contains(&it));
        if !is_hash || args["password"] != Value::Null {
            return Err("`password_hash` starts with `md5` or `SCRAM-SHA-256$`, and cannot go with `password`".into());
        }
        if role.password == hash {
            return Ok(None);
        }
        explain(check, server, role, is_new)?;
        role.password = hash.clone();
        return Ok(Some(compose![hash]));
    }
    let Some(password) = Password::of(check, &args["password"])? else { return Ok(None) };
    let scheme: Option<String> = args["password_scheme"].to();
    let scheme = scheme.map(|it| if it == "md5" { MD5 } else { SCRAM });
    let is_current = match role.password.as_str() {
        "" => false,
        HIDDEN => logs_in(check, server, role, &password)?,
        stored if is_pending(stored) => stored == password.pending,
        stored => {
            let stored_as = if stored.starts_with("md5") { MD5 } else { SCRAM };
            scheme.is_none_or(|it| it == stored_as)
                && check.matches(&password.secret, stored_as, &role.name, stored)
        }
    };
    if is_current {
        return Ok(None);
    }
    explain(check, server, role, is_new)?;
    role.password = password.pending.clone();
    Ok(Some(match scheme {
        Some(MD5) => password.secret.hashed(MD5, &role.name),
        _ => password.hashed(SCRAM, &role.name),
    }))
}

fn explain(check: &mut Check, server: &Server, role: &Role, is_new: bool) -> Result<(), Refusal> {
    if role.name == server.admin && server.login.may_use_password() {
        let problem = "so a new password would lock it out";
        return Err(Refusal::new(format!("plan logs in as {:?}, {problem}", role.name))
            .hint("change it through the server's socket, or as another admin"));
    }
    check.change(Change::new(if is_new { "set" } else { "update" }).what("password"));
    Ok(())
}

/// A managed server shows nobody its hashes, so the password is tried.
fn logs_in(
    check: &mut Check,
    server: &Server,
    role: &Role,
    password: &Password,
) -> Result<bool, Refusal> {
    let attempt = server.login.attempt_as(&role.name);
    let with_password = attempt.clone().env("PGPASSWORD", &password.secret);
    if role.has("login") {
        check.probe_ahead(with_password.clone());
        // A login proves nothing where the server asks for no password.
        if check.probe(attempt.env("PGPASSWORD", "")).stderr.contains("no password supplied") {
            return Ok(check.probe(with_password).status == 0);
        }
    }
    Err(Refusal::new(format!(
        "the password of {:?} cannot be checked: {:?} may not read its hash, and the role does not \
         log in with a password from here",
        role.name, server.admin
    ))
    .hint("connect as a superuser, or set `update_password` to false"))
}
