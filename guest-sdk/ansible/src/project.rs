//! The controller's files, and what `plan` says of this run. All paths are absolute.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::stop::{Result, Stop};

/// `host/project/src/playbook` writes it.
#[derive(Deserialize)]
pub struct Settings {
    pub playbook: String,
    pub root: String,
    pub roles_path: Vec<String>,
    pub collections_path: Vec<String>,
    pub inventory_file: Option<String>,
    pub ansible_managed: String,
    /// The names of those that `-e` sets. Their values come with the inventory's.
    pub extra_vars: Vec<String>,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub start_at: Option<String>,
    pub limit: Option<String>,
    pub becomes: bool,
    pub allows_local: bool,
    /// No inventory has it, and `plan` has added it for a play that names it.
    pub has_implicit_localhost: bool,
    /// What a host prints cannot hold it, and so cannot name a secret.
    pub secret_key: String,
}

pub static SETTINGS: LazyLock<Settings> =
    LazyLock::new(|| serde_json::from_slice(&carried("playbook")).expect("plan wrote it"));

fn carried(name: &str) -> Vec<u8> {
    plan_sdk::project::read(&format!("bundle:{name}")).expect("plan bundled it").0
}

/// `groups`, or the `selected` hosts.
pub fn names_of(what: &str) -> Vec<String> {
    String::from_utf8_lossy(&carried(what)).lines().map(str::to_owned).collect()
}

pub fn shown(path: &str) -> &str {
    path.strip_prefix(&SETTINGS.root).and_then(|it| it.strip_prefix('/')).unwrap_or(path)
}

/// Without `.`, `..` and a `/` at the end.
pub fn join(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| if folder.is_empty() { "/" } else { folder })
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// Sorted. `None` for what is no folder, or may not be read.
pub fn entries(folder: &str) -> Option<Rc<[String]>> {
    thread_local!(static LISTED: RefCell<HashMap<String, Option<Rc<[String]>>>> = RefCell::default());
    let list = || plan_sdk::project::entries(folder).ok().map(Rc::from);
    LISTED.with_borrow_mut(|listed| listed.entry(folder.to_owned()).or_insert_with(list).clone())
}

pub fn is_folder(path: &str) -> bool {
    entries(path).is_some()
}

pub fn exists(path: &str) -> bool {
    match entries(parent(path)) {
        Some(names) => names.binary_search_by(|it| it.as_str().cmp(file_name(path))).is_ok(),
        // A single file outside the project may be granted.
        None => {
            is_folder(path)
                || !path.starts_with(&SETTINGS.root) && plan_sdk::project::read(path).is_ok()
        }
    }
}

pub fn read(path: &str) -> Result<Vec<u8>> {
    let refused = |why: String| match why.contains("hidden") || why.contains("outside") {
        true => Stop::invalid(why)
            .hint("to let the playbook read it, list it in `allow` under [project] in plan.toml"),
        false => Stop::failed(why),
    };
    plan_sdk::project::read(if path.starts_with(&SETTINGS.root) { shown(path) } else { path })
        .map(|it| it.0)
        .map_err(refused)
}

pub fn read_text(path: &str) -> Result<String> {
    let text = String::from_utf8(read(path)?)
        .map_err(|_| Stop::invalid(format!("{} is not UTF-8 text", shown(path))))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// The first of `folder/NAME.yml`, `.yaml`, `.json` and `folder/NAME` that exists.
pub fn yaml_file(folder: &str, name: &str) -> Option<String> {
    let paths =
        [".yml", ".yaml", ".json", ""].map(|ending| join(folder, &format!("{name}{ending}")));
    paths.into_iter().find(|path| exists(path))
}

/// Every file below `folder`, in order.
pub fn files_below(folder: &str) -> Vec<String> {
    let below = |name: &String| {
        let path = join(folder, name);
        if is_folder(&path) { files_below(&path) } else { vec![path] }
    };
    entries(folder).iter().flat_map(|names| names.iter()).flat_map(below).collect()
}
