//! A user's `grants`: its privileges on every level at once.

use std::collections::BTreeMap;

use catalog::privileges;
use plan_sdk::resource::{Check, Refusal};
use plan_sdk::{Content, Value};

use crate::account::Account;
use crate::grant;
use crate::held::Held;
use crate::server::Server;
use crate::sql::{self, identifier};

/// A database and a table, where `*` is all of them.
type Level = [String; 2];

fn level(text: &str) -> Result<Level, Refusal> {
    let parts = text
        .rsplit_once('.')
        .map(|(database, table)| [database, table].map(|it| it.trim_matches('`').to_owned()));
    let level = parts.filter(|[database, table]| database != "*" || table == "*");
    let level = level
        .ok_or_else(|| format!("{text:?} is not a level like `*.*`, `shop.*` or `shop.orders`"))?;
    level
        .iter()
        .try_for_each(|name| sql::check_name("name in a level", name, sql::LONGEST_NAME))?;
    Ok(level)
}

/// Gives the statements.
pub fn converge(
    check: &mut Check,
    server: &Server,
    args: &Value,
    user: &Account,
) -> Result<Vec<Content>, Refusal> {
    let (mode, levels_key) = (args["grants_mode"].to::<String>(), user.key("level", &[]));
    let mut given: BTreeMap<Level, Vec<String>> = BTreeMap::new();
    for (text, names) in args["grants"].to::<BTreeMap<String, Vec<String>>>() {
        given.entry(level(&text)?.map(|name| server.stored_name(name))).or_default().extend(names);
    }
    let mut known: Vec<Level> = user.rows(check, server, &levels_key)?;
    if mode == "exact" {
        for level in known.iter().cloned().chain([["*", "*"].map(String::from)]) {
            given.entry(level).or_default();
        }
    }
    let mut statements = Vec::new();
    for ([database, table], mut names) in given {
        let (key, target) = match (database.as_str(), table.as_str()) {
            ("*", _) => (user.key("global", &[]), "*.*".to_owned()),
            (_, "*") => (user.key("schema", &[&database]), format!("{}.*", identifier(&database))),
            _ => (
                user.key("table", &[&database, &table]),
                format!("{}.{}", identifier(&database), identifier(&table)),
            ),
        };
        let held = Held::from_rows(user.rows(check, server, &key)?);
        let is_option = |name: &String| ["GRANT", "GRANT OPTION"].contains(&&*name.to_uppercase());
        let grant_option = names.iter().any(is_option);
        names.retain(|name| !is_option(name) && !name.eq_ignore_ascii_case("USAGE"));
        let privileges = match database.as_str() {
            "*" => held.parse_global(check, server, &names)?,
            _ => privileges::parse(&names, &grant::known(server, table != "*"), &target)?,
        };
        let wanted = match mode.as_str() {
            "exact" => Held { privileges, grant_option },
            "add" => Held {
                privileges: &privileges | &held.privileges,
                grant_option: grant_option || held.grant_option,
            },
            _ => held.without(&Held { privileges, grant_option }),
        };
        if !held.without(&wanted).is_empty() {
            user.check_not_admin(server, "privileges")?;
        }
        statements.extend(held.change_to(
            check,
            server,
            &wanted,
            user,
            &key,
            [&format!("{database}.{table}"), &target],
        ));
        known.push([database, table]);
    }
    server.catalog.leave(check, &levels_key, known);
    Ok(statements)
}
