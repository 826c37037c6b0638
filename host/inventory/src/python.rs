//! What pyinfra's inventories need. They are programs, so the caller runs them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Map};

use crate::builder::literal_vars;
use crate::model::Model;
use crate::{Builder, Inventory, Place, keys, vars};

/// Runs a Python inventory, given its path and its text, and adds what it defines.
pub type PythonReader<'a> = dyn FnMut(&mut Builder, &Path, &str) -> Result<(), Diagnostic> + 'a;

/// Ansible runs a script with `--list`, and pyinfra's inventories may have a `#!` line too.
pub(crate) fn is_inventory(extension: Option<&str>, text: &str) -> bool {
    extension == Some("py") && !(text.starts_with("#!") && text.contains("--list"))
}

/// Whether Python source sets a password key, as a variable, a keyword or a key of a dict.
pub fn sets_password(source: &str) -> bool {
    keys::passwords().flat_map(|key| source.match_indices(key)).any(|(start, key)| {
        let is_inside_word = source[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let rest = source[start + key.len()..].trim_start_matches(['"', '\'', ']', ' ']);
        !is_inside_word && rest.starts_with([':', '=']) && !rest.starts_with("==")
    })
}

/// These panic once the inventory has been cloned.
impl Inventory {
    /// It beats what the inventory itself gives the group. A group that does not exist gets nothing.
    pub fn add_group_data(&mut self, settings: impl IntoIterator<Item = (String, Map, Place)>) {
        let model = self.unshared();
        for (group, data, place) in settings {
            if let Some(group) = model.groups.get_mut(&group) {
                group.vars.push(Arc::new(literal_vars(data, &place)));
            }
        }
        model.hosts.values_mut().for_each(|host| host.data = OnceLock::new());
    }

    /// Counts a file or a folder among the [`Inventory::source_paths`].
    pub fn add_source_path(&mut self, path: PathBuf) {
        self.unshared().files.push(path);
    }

    /// Whether a password of the inventory is written anywhere in `text`.
    pub fn has_password_in(&self, text: &str) -> bool {
        let groups = self.model.groups.values().flat_map(|group| &group.vars);
        let blocks = groups.chain(self.model.hosts.values().flat_map(|host| &host.vars));
        let settings = blocks.flat_map(|block| block.iter());
        let passwords = settings.filter(|(key, _)| keys::is_password(key));
        passwords
            .filter_map(|(_, setting)| vars::as_typed(&setting.value))
            .any(|password| !password.is_empty() && text.contains(&password))
    }

    fn unshared(&mut self) -> &mut Model {
        Arc::get_mut(&mut self.model).expect("an inventory is completed before it is shared")
    }
}

#[test]
fn a_password_key_counts_only_where_it_is_set() {
    for source in ["ssh_password = 'a'", "{'_sudo_password': x}", "d[\"ssh_password\"] = x"] {
        assert!(sets_password(source), "{source}");
    }
    for source in ["my_ssh_password = 1", "data.get('ssh_password')", "ssh_password == x"] {
        assert!(!sets_password(source), "{source}");
    }
}
