//! `mysql.database`.

use catalog::key;
use plan_sdk::resource::{Change, Check, Refusal};
use plan_sdk::{Function, Value};

use crate::listing;
use crate::server::Server;
use crate::sql::{self, identifier, literal};

pub fn resource() -> Function {
    Function::resource("database", converge)
        .doc("Makes a database.\n\nIt is never made anew. Another character set or collation is only the default of new tables.")
        .required("database", "text", "Its name.")
        .optional("present", "boolean", true, "False drops it, with all its data. Grants on it stay.")
        .optional("charset", "text", (), "Such as `utf8mb4`.")
        .optional("collation", "text", (), "Such as `utf8mb4_bin`.")
        .optional("alter", "boolean", true, "False gives `charset` and `collation` only to a new database.")
}

const OWN_DATABASES: [&str; 4] = ["information_schema", "mysql", "performance_schema", "sys"];

/// A character set and a collation.
type Defaults = [String; 2];

fn converge(check: &mut Check, args: &Value) -> Result<(), Refusal> {
    let name = sql::name(args, "database")?.unwrap_or_default();
    let charset = sql::word(args, "charset")?.map(without_alias);
    let collation = sql::word(args, "collation")?.map(without_alias);
    if OWN_DATABASES.contains(&&*name.to_lowercase()) {
        return Err(format!("the database {name:?} is the server's own").into());
    }
    let server = Server::connect(check, args)?;
    let name = server.stored_name(name);
    let (row, database) = (key("database", &[&name]), identifier(&name));
    let found: Option<Defaults> = server.catalog.row(check, &row)?;
    if !args["present"].to::<bool>() {
        if found.is_some() {
            check.change(Change::new("remove").what("database and all its data"));
            server.run(check, vec![format!("DROP DATABASE {database}").into()]);
            server.catalog.clear(check, &row);
            server.catalog.clear(check, &key("emptied", &[&name]));
        }
        return Ok(());
    }
    let is_met = |wanted: &Option<String>, found: &String| {
        !args["alter"].to::<bool>() || wanted.as_ref().is_none_or(|it| it == found)
    };
    if found.as_ref().is_some_and(|it| is_met(&charset, &it[0]) && is_met(&collation, &it[1])) {
        return Ok(());
    }

    let wanted = defaults(check, &server, charset.as_deref(), collation.as_deref())?;
    if found.is_none() {
        check.change(Change::new("create").what("database"));
    }
    for (at, (what, given)) in
        [("charset", &charset), ("collation", &collation)].into_iter().enumerate()
    {
        match (&found, given) {
            (Some(old), _) if old[at] != wanted[at] => {
                check.change(Change::set(what, &old[at], &wanted[at]))
            }
            (None, Some(given)) => check.change(Change::new("set").what(what).to(given)),
            _ => {}
        }
    }
    let verb = if found.is_some() { "ALTER" } else { "CREATE" };
    let options = format!("CHARACTER SET {} COLLATE {}", literal(&wanted[0]), literal(&wanted[1]));
    server.run(check, vec![format!("{verb} DATABASE {database} {options}").into()]);
    server.catalog.leave(check, &row, [wanted]);
    Ok(())
}

/// Fills in what is not given, as the server would.
fn defaults(
    check: &mut Check,
    server: &Server,
    charset: Option<&str>,
    collation: Option<&str>,
) -> Result<Defaults, Refusal> {
    let catalog = server.other_catalog("collations", &listing::collations());
    let (kind, name) = match (charset, collation) {
        (_, Some(collation)) => ("collation", collation),
        (Some(charset), None) => ("charset", charset),
        (None, None) => return catalog.certain_row(check, "usual"),
    };
    let rows: Vec<Defaults> = catalog.rows(check, &key(kind, &[name]))?;
    match (&rows[..], charset) {
        ([], _) => Err(format!("the server has no {kind} {name:?}").into()),
        ([first, ..], _) if rows.iter().any(|it| it != first) => {
            let hint = format!("write it in full, as in {}_{name}", charset.unwrap_or("utf8mb4"));
            Err(Refusal::new(format!("several character sets have the collation {name}"))
                .hint(hint))
        }
        ([[own, _], ..], Some(charset)) if own != charset => {
            Err(format!("the collation {name} is for {own}, not for {charset}").into())
        }
        ([first, ..], _) => Ok(first.clone()),
    }
}

/// The server takes `utf8`, and then says `utf8mb3`.
fn without_alias(name: String) -> String {
    match name.strip_prefix("utf8") {
        Some(rest) if rest.is_empty() || rest.starts_with('_') => format!("utf8mb3{rest}"),
        _ => name,
    }
}
