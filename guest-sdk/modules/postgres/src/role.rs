//! `postgres.role`.

use std::collections::{BTreeMap, BTreeSet};

use catalog::key;
use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Content, Function, Secret, Value};

use crate::password;
use crate::server::Server;
use crate::sql::{self, identifier, literal};

pub fn resource() -> Function {
    Function::resource("role", converge)
        .doc("Makes a role, with its attributes, password and memberships.\n\nAn attribute that gives power is taken away unless the step asks for it. A step that would lock out or demote the role that `plan` connects as is refused.")
        .required("role", "text", "Its name.")
        .optional("present", "boolean", true, "False drops it. What it owns is never dropped with it.")
        .optional("login", "boolean", false, "Whether it may log in.")
        .optional("password", "content", (), "Usually a secret. Only its hash is sent to the server.")
        .optional("password_scheme", "one of scram-sha-256, md5", (), "How the password is stored. Without it either counts, and a new one is SCRAM.")
        .optional("update_password", "boolean", true, "False sets the password only when the role is made.")
        .optional("superuser", "boolean", false, "Whether it may do anything.")
        .optional("createdb", "boolean", false, "Whether it may make databases.")
        .optional("createrole", "boolean", false, "Whether it may make roles.")
        .optional("replication", "boolean", false, "Whether it may stream the server's changes.")
        .optional("bypassrls", "boolean", false, "Whether row security passes it by.")
        .optional("inherit", "boolean", (), "Whether it has the privileges of its roles without `SET ROLE`.")
        .optional("connection_limit", "integer", (), "How many connections it may have, or -1 for any number.")
        .optional("valid_until", "text", (), "When its password ends, in UTC: `2030-01-31`, `2030-01-31 12:00:00` or `infinity`.")
        .optional("member_of", "list of text", (), "All the roles that it is a member of.")
        .optional("attributes", "list of text", (), "In place of the switches above: words such as `CREATEDB` and `NOLOGIN`. Others stay as they are, and a new role may log in.")
        .optional("password_hash", "text", (), "A hash as the server stores it, in place of `password`.")
}

/// Each is an argument, and in upper case a keyword.
const ATTRIBUTES: [&str; 7] =
    ["login", "superuser", "createdb", "createrole", "replication", "bypassrls", "inherit"];

pub struct Role {
    pub name: String,
    pub id: String,
    attributes: BTreeSet<String>,
    connection_limit: String,
    valid_until: String,
    pub password: String,
}

impl Role {
    pub fn find(check: &mut Check, server: &Server, name: &str) -> Result<Option<Role>, Refusal> {
        let row = server.catalog.row(check, &key("role", &[name]))?;
        Ok(row.map(|[id, attributes, connection_limit, valid_until, password]| Role {
            name: name.to_owned(),
            id,
            attributes: attributes.split_whitespace().map(str::to_lowercase).collect(),
            connection_limit,
            valid_until,
            password,
        }))
    }

    pub fn existing(check: &mut Check, server: &Server, name: &str) -> Result<Role, Refusal> {
        Role::find(check, server, name)?.ok_or_else(|| {
            Refusal::new(format!("there is no role {name:?}"))
                .hint("make it in an earlier step, with `postgres.role`")
        })
    }

    /// As `CREATE ROLE` makes it.
    fn new(name: &str) -> Role {
        Role {
            name: name.to_owned(),
            id: format!("new {name}"),
            attributes: ["inherit".to_owned()].into(),
            connection_limit: "-1".to_owned(),
            valid_until: "infinity".to_owned(),
            password: String::new(),
        }
    }

    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.contains(attribute)
    }

    fn leave(self, check: &mut Check, server: &Server) {
        let attributes = Vec::from_iter(self.attributes).join(" ");
        let row = [self.id, attributes, self.connection_limit, self.valid_until, self.password];
        server.catalog.leave(check, &key("role", &[&self.name]), [row]);
    }
}

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let name = sql::name(args, "role")?;
    if name.starts_with("pg_") || name.eq_ignore_ascii_case("public") || name == "none" {
        return Err(format!("PostgreSQL reserves the name {name:?}").into());
    }
    let connection_limit = sql::connection_limit(args)?;
    let valid_until = args["valid_until"].to::<Option<String>>().map(timestamp).transpose()?;
    let member_of: Option<Vec<String>> = args["member_of"].to();
    member_of.iter().flatten().try_for_each(|it| sql::check_name("role", it))?;

    let server = Server::connect(check, args)?;
    let found = Role::find(check, &server, &name)?;
    if !args["present"].to::<bool>() {
        return found.map_or(Ok(()), |role| drop_role(check, &server, &role));
    }
    let is_new = found.is_none();
    let mut role = found.unwrap_or_else(|| Role::new(&name));
    let attributes = &wanted_attributes(args, is_new)?;
    check_admin_keeps_attributes(&server, &role, attributes)?;
    if is_new {
        check.change(Change::new("create").what("role"));
        check.undo(plan_sdk::map! { "present" => false });
    }
    let new_password = password::converge(check, &server, args, &mut role, is_new)?;

    let mut options = String::new();
    for attribute in ATTRIBUTES {
        let Some(wanted) = attributes[attribute].to::<Option<bool>>() else { continue };
        if wanted != role.has(attribute) {
            check.change(Change::set(attribute, !wanted, wanted));
            options += &format!(" {}{}", if wanted { "" } else { "NO" }, attribute.to_uppercase());
            role.attributes.retain(|it| it != attribute);
            role.attributes.extend(wanted.then(|| attribute.to_owned()));
        }
    }
    if let Some(limit) = connection_limit.filter(|it| *it != role.connection_limit) {
        if limit == "0" && name == server.admin && !role.has("superuser") {
            return Err(admin_refusal(&role, "all its connections"));
        }
        check.change(Change::set("connection_limit", &role.connection_limit, &limit));
        options += &format!(" CONNECTION LIMIT {limit}");
        role.connection_limit = limit;
    }
    if let Some(end) = valid_until.filter(|it| *it != role.valid_until) {
        if end != "infinity" && name == server.admin && server.login.may_use_password() {
            return Err(admin_refusal(&role, &format!("its password at {end}")));
        }
        check.change(Change::set("valid_until", &role.valid_until, &end));
        let zone = if end == "infinity" { "" } else { "+00" };
        options += &format!(" VALID UNTIL {}", literal(&format!("{end}{zone}")));
        role.valid_until = end;
    }
    let memberships = match member_of {
        Some(wanted) => converge_memberships(check, &server, &role, &wanted)?,
        None => String::new(),
    };

    let mut script: Vec<Content> = Vec::new();
    if is_new || !options.is_empty() || new_password.is_some() {
        let verb = if is_new { "CREATE" } else { "ALTER" };
        script.push(format!("{verb} ROLE {}{options}", identifier(&name)).into());
        if let Some(hash) = new_password {
            script.extend([" PASSWORD '".into(), hash.into(), "'".into()]);
        }
        script.push(";\n".into());
    } else if memberships.is_empty() {
        return Ok(());
    }
    script.insert(0, "BEGIN;\n".into());
    script.push(format!("{memberships}COMMIT;\n").into());
    check.run(server.change(&server.login.database, Secret::compose(script)));
    role.leave(check, &server);
    Ok(())
}

/// A map with a boolean for each of [`ATTRIBUTES`] that the step decides.
fn wanted_attributes(args: &Value, is_new: bool) -> Result<Value, Refusal> {
    let Some(words) = args["attributes"].to::<Option<Vec<String>>>() else {
        return Ok(args.clone());
    };
    let mut wanted = BTreeMap::from_iter(is_new.then(|| ("login".to_owned(), true.into())));
    for word in words.iter().map(|it| it.to_lowercase()) {
        let name = word.strip_prefix("no").unwrap_or(&word);
        if !ATTRIBUTES.contains(&name) {
            return Err(format!("{:?} is not an attribute of a role", word.to_uppercase()).into());
        }
        wanted.insert(name.to_owned(), (name == word).into());
    }
    Ok(Value::Map(wanted.into_iter().collect()))
}

/// Gives the statements.
fn converge_memberships(
    check: &mut Check,
    server: &Server,
    role: &Role,
    wanted: &[String],
) -> Result<String, Refusal> {
    let (key, member) = (key("membership", &[&role.id]), identifier(&role.name));
    let (mut kept, mut script) = (Vec::new(), String::new());
    let (mut left, mut joined) = (BTreeSet::new(), BTreeSet::new());
    for [group, id, grantor] in server.catalog.rows(check, &key)? {
        if Role::find(check, server, &group)?.is_none_or(|it| it.id != id) {
            continue; // An earlier step drops that role.
        }
        if wanted.contains(&group) {
            kept.push([group, id, grantor]);
            continue;
        }
        if role.name == server.admin && !role.has("superuser") {
            return Err(admin_refusal(role, &format!("its membership of {group:?}")));
        }
        script += &format!("REVOKE {} FROM {member}", identifier(&group));
        if !grantor.is_empty() {
            script += &format!(" GRANTED BY {}", identifier(&grantor));
        }
        script += ";\n";
        left.insert(group);
    }
    for group in wanted {
        if !kept.iter().any(|[name, ..]| name == group) {
            kept.push([group.clone(), Role::existing(check, server, group)?.id, String::new()]);
            script += &format!("GRANT {} TO {member};\n", identifier(group));
            joined.insert(group.clone());
        }
    }
    for (verb, groups) in [("leave", left), ("join", joined)] {
        if !groups.is_empty() {
            check.change(Change::new(verb).names(groups));
        }
    }
    server.catalog.leave(check, &key, kept);
    Ok(script)
}

fn drop_role(check: &mut Check, server: &Server, role: &Role) -> Result<(), Refusal> {
    if is_protected(server, role) {
        return Err(format!("{:?} is the server's admin, so it is not dropped", role.name).into());
    }
    let places: Vec<[String; 1]> = server.catalog.rows(check, &key("dependents", &[&role.id]))?;
    if !places.is_empty() && !server.has_pending_release(check) {
        let places = places.concat().join(", ");
        let problem = format!("the role {:?} still owns something or has privileges", role.name);
        return Err(Refusal::new(format!("{problem}, in: {places}"))
            .hint("give those to another owner, or revoke them, in an earlier step"));
    }
    check.change(Change::new("remove").what("role"));
    server.transact(
        check,
        &server.login.database,
        &[format!("DROP ROLE {}", identifier(&role.name))],
    );
    server.catalog.clear(check, &key("role", &[&role.name]));
    Ok(())
}

fn is_protected(server: &Server, role: &Role) -> bool {
    role.name == server.admin || role.name == server.first_superuser
}

fn check_admin_keeps_attributes(server: &Server, role: &Role, args: &Value) -> Result<(), Refusal> {
    // A superuser can do without the others.
    let needed = if role.has("superuser") { &ATTRIBUTES[..2] } else { &ATTRIBUTES[..] };
    let is_lost = |it: &&str| role.has(it) && args[*it] == Value::Bool(false);
    let lost: Vec<&str> = needed.iter().copied().filter(is_lost).collect();
    if lost.is_empty() || !is_protected(server, role) {
        return Ok(());
    }
    let lost = format!("`{}`", lost.join("` and `"));
    Err(admin_refusal(role, &lost).hint(format!("set {lost} to true")))
}

fn admin_refusal(role: &Role, loss: &str) -> Refusal {
    Refusal::new(format!("{:?} is the server's admin, and would lose {loss}", role.name))
}

fn days_in(year: u32, month: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// As the server prints it.
fn timestamp(given: String) -> Result<String, Refusal> {
    let shape: String =
        given.chars().map(|it| if it.is_ascii_digit() { '0' } else { it }).collect();
    let full = match shape.as_str() {
        "infinity" => return Ok(given),
        "0000-00-00" => format!("{given} 00:00:00"),
        "0000-00-00 00:00:00" => given.clone(),
        _ => String::new(),
    };
    let numbers: Vec<u32> = full.split(['-', ' ', ':']).flat_map(str::parse).collect();
    match numbers[..] {
        [year @ 1..=9999, month @ 1..=12, day @ 1..=31, 0..24, 0..60, 0..60]
            if day <= days_in(year, month) =>
        {
            Ok(full)
        }
        _ => Err(Refusal::new(format!("`valid_until` cannot be {given:?}"))
            .hint("write 2030-01-31, 2030-01-31 12:00:00 or infinity")),
    }
}

#[test]
fn a_time_is_written_as_the_server_prints_it() {
    assert_eq!(timestamp("2030-01-31".into()).unwrap(), "2030-01-31 00:00:00");
    assert_eq!(timestamp("infinity".into()).unwrap(), "infinity");
    for wrong in ["tomorrow", "2030-13-01", "2030-01-31 24:00:00", "2030-01-31 12:00:00+02"] {
        assert!(timestamp(wrong.into()).is_err(), "{wrong}");
    }
}
