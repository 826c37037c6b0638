//! Finds every private key that the inventory names, so that guests can be kept from them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plan_core::Value;
use plan_data::{Place, scalars};
use rustc_hash::FxHashSet;

use super::settings::locate;
use crate::model::Model;
use crate::precedence::HostFiles;
use crate::resolve::{Audience, Resolver};
use crate::syntax::words::{self, Comments};
use crate::vars::{Setting, Vars};
use crate::vars_files::VarsFile;
use crate::{keys, paths};

/// Overridden settings count too: a key is a secret whether or not it is in use.
pub fn key_files(model: &Arc<Model>) -> Vec<PathBuf> {
    let mut found = KeyFiles::default();
    let mut has_references = false;
    for (key, setting) in known_blocks(model).flat_map(key_settings) {
        has_references |= scalars::as_template(&setting.value).is_some();
        found.add(key, &setting.value, &setting.place);
    }
    for host in model.host_ids().filter(|_| has_references) {
        let resolver = Resolver::new(model, Audience::Controller, HostFiles::ReadSoFar);
        let Ok(view) = resolver.view(host) else { continue };
        for (key, setting) in view.stack.layers.iter().flat_map(|(_, vars)| key_settings(vars)) {
            found.add(key, &resolver.expand(&view, key, setting), &setting.place);
        }
    }
    found.paths.into_iter().collect()
}

fn known_blocks(model: &Model) -> impl Iterator<Item = &Vars> {
    let files = model.roots.iter().flat_map(|root| {
        let groups = model.groups.keys().flat_map(|name| root.groups.files(name).unwrap_or(&[]));
        groups.chain(model.hosts.keys().flat_map(|name| root.hosts.files_read_so_far(name)))
    });
    let files = files.filter_map(|file| match file {
        VarsFile::Plain(vars, _) => Some(vars),
        VarsFile::Encrypted(..) => None,
    });
    let groups = model.groups.values().flat_map(|group| &group.vars);
    let hosts = model.hosts.values().flat_map(|host| &host.vars);
    groups.chain(hosts).chain(files).chain([&model.command_line]).map(|vars| &**vars)
}

fn key_settings(vars: &Vars) -> impl Iterator<Item = (&'static str, &Setting)> {
    keys::KEY.iter().chain(keys::SSH_ARGUMENTS).filter_map(|key| Some((*key, vars.get(*key)?)))
}

#[derive(Default)]
struct KeyFiles {
    paths: BTreeSet<PathBuf>,
    /// Many hosts name one key, and locating it costs system calls.
    seen: FxHashSet<(&'static str, String, Option<PathBuf>)>,
}

impl KeyFiles {
    fn add(&mut self, key: &'static str, value: &Value, place: &Place) {
        let Some(text) = scalars::as_typed(value).filter(|text| !text.is_empty()) else { return };
        if !self.seen.insert((key, text.clone(), place.path().map(Path::to_owned))) {
            return;
        }
        if keys::KEY.contains(&key) {
            self.paths.insert(locate(&text, place));
        } else {
            self.add_identities(&text);
        }
    }

    /// Finds `-i FILE` and `IdentityFile=FILE`, also inside a `ProxyCommand`.
    fn add_identities(&mut self, arguments: &str) {
        let words = words::split(arguments, Comments::None).unwrap_or_default().words;
        let mut previous = "";
        for word in &words {
            let (option, value) = word.split_once(['=', ' ']).unwrap_or((word, ""));
            let value = value.trim_start_matches(['=', ' ']);
            let file = match option.trim_start_matches("-o").to_ascii_lowercase().as_str() {
                _ if previous == "-i" => Some(word.as_str()),
                "identityfile" => Some(value.trim_matches('"')),
                "proxycommand" if value.len() < 4096 => {
                    self.add_identities(value);
                    None
                }
                _ => word.strip_prefix("-i"),
            };
            // These go to `ssh` as they are, so they are relative to the working folder.
            self.paths.extend(file.and_then(|f| std::path::absolute(paths::expand_home(f)).ok()));
            previous = word;
        }
    }
}
