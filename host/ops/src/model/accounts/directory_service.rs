//! macOS keeps its accounts in Directory Services. Its `/etc/passwd` has only the system's own.

use plan_core::shell::quote;

use crate::model::Table;

/// Lists the entry with this name or id, or else all entries.
pub fn script(table: Table, key: Option<&str>) -> String {
    let id = if table == Table::Users { "uid" } else { "gid" };
    let filter = key.map(|key| {
        let attribute = if key.parse::<u32>().is_ok() { id } else { "name" };
        format!(" -a {attribute} {}", quote(key))
    });
    format!("dscacheutil -q {table}{}", filter.unwrap_or_default())
}

/// Turns paragraphs of `key: value` into the lines of `/etc/passwd` or `/etc/group`.
pub fn lines(table: Table, text: &str) -> String {
    let keys: &[&str] = match table {
        Table::Users => &["name", "password", "uid", "gid", "gecos", "dir", "shell"],
        Table::Groups => &["name", "password", "gid", "users"],
    };
    let line = |entry: &str| {
        let field = |key: &&str| {
            let value = entry.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
            let value = value.unwrap_or_default().trim();
            if *key == "users" { value.replace(' ', ",") } else { value.replace(':', " ") }
        };
        keys.iter().map(field).collect::<Vec<String>>().join(":") + "\n"
    };
    text.split("\n\n").map(line).collect()
}
