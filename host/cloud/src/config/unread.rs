//! The credentials in a cloud file that no command was given.

use std::path::Path;

use plan_core::Value;
use plan_inventory::Unread;

use super::files::NAMES;

const PASSWORDS: [&str; 9] = [
    "cipassword",
    "key",
    "password",
    "session_token",
    "ssh_gateway_password",
    "ssh_password",
    "sudo_password",
    "token",
    "win_password",
];
const KEYS: [&str; 5] =
    ["key_filename", "private_key", "ssh_gateway_key", "ssh_gateway_private_key", "ssh_key_file"];

/// Under the inventory's names for them, or `None` for another kind of file.
/// It goes by lines, since a map is Jinja, and a mistake must not expose a file.
pub fn credentials_in(path: &Path, text: &str) -> Option<Unread> {
    let is_named = |path: &Path| NAMES.iter().any(|name| path.ends_with(name));
    let is_in_folder = path.parent().is_some_and(|it| is_named(it) && it.extension().is_some());
    let is_map = path.extension().is_some_and(|it| it == "map") && !text.starts_with('{');
    let setting = |piece: &str| {
        let (key, value) = piece.split_once(':')?;
        let key = key.trim_matches([' ', '-', '"', '\'']);
        let name = PASSWORDS.contains(&key).then_some("ssh_password");
        let name = name.or(KEYS.contains(&key).then_some("ssh_key"))?;
        Some((name.to_owned(), Value::from(value.split(" #").next()?.trim())))
    };
    (is_named(path) || is_in_folder || is_map)
        .then(|| Unread(text.split(['\n', '{', '}', ',']).filter_map(setting).collect()))
}
