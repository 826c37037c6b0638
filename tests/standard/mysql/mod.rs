//! MariaDB 10.11 and 11.8. Each host is booted once, since the install takes longer than the checks.

mod accounts;
mod databases;
mod settings;

use crate::database::{DatabaseHost, with};
use crate::support::*;

#[test]
#[ignore = "needs full test hosts"]
fn mariadb_10() {
    let host = installed_on("debian-12");
    every_operation(&host);
    refuses_bad_arguments(&host);
    accounts::have_grants_on_every_level(&host);
}

#[test]
#[ignore = "needs full test hosts"]
fn mariadb_11() {
    let host = installed_on("debian-13");
    every_operation(&host);
    accounts::the_admin_keeps_its_way_in(&host);
    host.assert_round_trips_do_not_grow(|n| user(&format!("u{n}"), json!({ "password": "p" })));
}

fn installed_on(system: &str) -> DatabaseHost {
    let host = DatabaseHost::bare(system, "mariadb -Nr --default-character-set=utf8mb4");
    host.install_with("mariadb-server", user("first", json!({ "socket_login": true })), "mysql");
    host
}

fn every_operation(host: &DatabaseHost) {
    accounts::are_made_mended_and_dropped(host);
    databases::are_made_mended_and_dropped(host);
    databases::awkward_names_stay_names(host);
    settings::and_plugins_last_over_a_restart(host);
}

fn refuses_bad_arguments(host: &DatabaseHost) {
    for (step, words) in [
        (user(&"u".repeat(129), json!({ "password": "p" })), "more than 128"),
        (user("open", json!({})), "anyone could log in"),
        (user("open", json!({ "password": "" })), "password is empty"),
        (user("first", json!({ "global_privileges": ["FLY"] })), "not a privilege"),
        (user("root", json!({})), "would lose global privileges"),
        (user("root", json!({ "present": false })), "would lose its account"),
        (database("mysql", json!({ "present": false })), "the server's own"),
        (
            database("d", json!({ "charset": "latin1", "collation": "utf8mb4_bin" })),
            "not for latin1",
        ),
        (grant("nobody", "d", &["select"], json!({})), "no user"),
        (grant("first", "d", &["select"], json!({ "table": "t" })), "no table"),
        (setting("max_conections", "5"), "no global variable"),
        (setting("max_connections", "1"), "it is from"),
        (setting("foreign_key_checks", "off"), "cannot last over a restart"),
    ] {
        host.refuses(step, words);
    }
}

fn user(name: &str, more: Value) -> Value {
    with(&json!({ "op": "mysql.user", "user": name }), more)
}

fn role(name: &str, more: Value) -> Value {
    with(&json!({ "op": "mysql.role", "role": name }), more)
}

fn database(name: &str, more: Value) -> Value {
    with(&json!({ "op": "mysql.database", "database": name }), more)
}

fn grant(user: &str, database: &str, privileges: &[&str], more: Value) -> Value {
    let step = json!({ "op": "mysql.grant", "user": user, "database": database });
    with(&with(&step, json!({ "privileges": privileges })), more)
}

fn setting(name: &str, value: &str) -> Value {
    json!({ "op": "mysql.setting", "setting": name, "value": value })
}
