//! What a file would set as an inventory or a file of variables, though no run was given it.
//!
//! This is more lenient than the readers: a mistake elsewhere in a file must not expose it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use plan_core::Value;
use plan_data::yaml::{self, Node, Pair};
use plan_data::{Place, scalars};

use crate::syntax::words::{self, Comments};
use crate::{connection, keys, paths, read};

/// How the name of a variable ends that holds a password.
const SECRET_NAMES: [&str; 8] =
    ["api_key", "pass", "passphrase", "passwd", "password", "secret", "secret_key", "token"];

/// The variables of one file, for all its hosts and groups together.
#[derive(Default)]
pub struct Unread(pub Vec<(String, Value)>);

impl Unread {
    /// Whether the text is worth parsing for a password or a key.
    pub fn may_log_in(text: &str) -> bool {
        (text.contains("pass") || text.contains("_key"))
            && keys::passwords().chain(keys::KEY.iter().copied()).any(|key| text.contains(key))
    }

    /// Empty for any other kind of file.
    pub fn of(path: &Path, text: &str) -> Unread {
        let is_vars = is_vars_file(path);
        let mut found = Unread::default();
        if !is_vars && read::is_ini(text, paths::extension(path).as_deref()) {
            found.add_ini(text);
            return found;
        }
        match yaml::parse(text, &Place::file(path), crate::is_password, &mut Vec::new()) {
            Ok(Some(document)) if is_vars => found.add_vars(&document),
            Ok(Some(document)) => values(&document).for_each(|group| found.add_group(group)),
            Err(_) if is_vars || text.contains("hosts:") && !text.contains("{%") => {
                let pairs = text.lines().filter_map(|line| line.split_once(':'));
                pairs.for_each(|(key, value)| found.add_typed(key, value));
            }
            _ => {}
        }
        found
    }

    /// Whether it gives hosts a password of any kind as data, such as `db_password`.
    pub fn sets_secret_data(path: &Path, text: &str) -> bool {
        let is_inventory = || {
            let is_ini =
                paths::extension(path).as_deref() == Some("ini") || text.contains(":vars]");
            is_ini || text.contains("hosts:")
        };
        let is_secret = |(key, value): &(String, Value)| {
            let is_reference = key == plan_core::SECRET;
            let key = format!("_{}", key.to_ascii_lowercase());
            let is_named_so =
                |end| key.strip_suffix(end).is_some_and(|it| it.ends_with(['_', '-']));
            SECRET_NAMES.into_iter().any(is_named_so) && !is_reference && is_written(value)
        };
        (is_vars_file(path) || is_inventory()) && Unread::of(path, text).0.iter().any(is_secret)
    }

    fn add_typed(&mut self, key: &str, value: &str) {
        self.0.push((key.trim().to_owned(), scalars::text_or_template(value.trim().to_owned())));
    }

    fn add_ini(&mut self, text: &str) {
        let (mut is_vars, is_script) = (false, text.starts_with("#!"));
        for line in
            text.lines().map(str::trim).filter(|it| !is_script && !it.starts_with(['#', ';']))
        {
            if let Some(title) = read::section_title(line) {
                is_vars = title.ends_with(":vars");
            } else if is_vars {
                line.split_once('=')
                    .into_iter()
                    .for_each(|(key, value)| self.add_typed(key, value));
            } else if let Ok(split) = words::split(line, Comments::Allowed)
                && let [host, assignments @ ..] = &split.words[..]
                && !host.contains('=')
                && assignments.first().is_some_and(|word| word.contains('='))
            {
                let pairs = assignments.iter().filter_map(|word| word.split_once('='));
                pairs.for_each(|(key, value)| self.add_typed(key, value));
            }
        }
    }

    fn add_group(&mut self, group: &Node) {
        for entry in group.entries().unwrap_or_default() {
            for node in entry.all_values() {
                match entry.key.as_str() {
                    "vars" => self.add_vars(node),
                    "hosts" | "hostvars" => values(node).for_each(|host| self.add_vars(host)),
                    "children" => values(node).for_each(|child| self.add_group(child)),
                    _ => {}
                }
            }
        }
    }

    /// Nested ones too, as in defaults that are kept to be merged.
    fn add_vars(&mut self, node: &Node) {
        for entry in node.entries().unwrap_or_default() {
            self.0.push((entry.key.clone(), entry.node.value(&entry.key)));
            self.add_vars(&entry.node);
        }
    }

    /// Whether it spells out a password, or one of the variables that a password is made from.
    pub fn holds_password(&self, sources: &BTreeSet<String>) -> bool {
        self.passwords(sources).any(|value| scalars::any_leaf(value, &is_written))
    }

    /// The names, and the quoted texts, in the references of those.
    pub fn references(&self, sources: &BTreeSet<String>) -> Vec<String> {
        let templates = self.passwords(sources).filter_map(scalars::as_template);
        let words = templates.flat_map(|text| {
            let names = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            names.chain(text.split(['\'', '"']).skip(1).step_by(2))
        });
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    fn passwords(&self, sources: &BTreeSet<String>) -> impl Iterator<Item = &Value> {
        let named =
            self.0.iter().filter(|(key, _)| keys::is_password(key) || sources.contains(key));
        let is_reference =
            |it: &Value| it.as_map().is_some_and(|it| it.get(plan_core::SECRET).is_some());
        named.map(|(_, value)| value).filter(move |value| !is_reference(value))
    }

    /// `file` is the one that names them.
    pub fn key_files(&self, file: &Path) -> BTreeSet<PathBuf> {
        let named = self.0.iter().filter(|(key, _)| keys::KEY.contains(&key.as_str()));
        let paths: BTreeSet<&str> = named.filter_map(|(_, value)| value.as_text()).collect();
        let place = Place::file(file);
        let locate = |path: &str| connection::locate(path.trim_matches(['"', '\'']), &place);
        paths.into_iter().map(locate).collect()
    }
}

fn is_vars_file(path: &Path) -> bool {
    path.iter().any(|folder| folder == "group_vars" || folder == "host_vars")
}

fn is_written(leaf: &Value) -> bool {
    scalars::as_unavailable(leaf).is_some()
        || scalars::as_typed(leaf).is_some_and(|it| !it.is_empty())
}

/// Also those that a repeated key has replaced.
fn values(map: &Node) -> impl Iterator<Item = &Node> {
    map.entries().unwrap_or_default().iter().flat_map(Pair::all_values)
}
