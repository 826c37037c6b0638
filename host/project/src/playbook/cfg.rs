//! `ansible.cfg`, as far as it says where things are and how to log in.

use std::path::{Path, PathBuf};

use configparser::ini::Ini;
use plan_core::{Diagnostic, Map, Result};
use plan_data::scalars;
use plan_inventory::{expand_home, read_text};

const FILE: &str = "ansible.cfg";

pub struct Cfg {
    pub inventory: Vec<PathBuf>,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    pub password_files: Vec<PathBuf>,
    pub ansible_managed: String,
    pub becomes: bool,
    /// Variables for every host.
    pub connection: Map,
}

/// Ansible is run from the folder that has `ansible.cfg` or `roles`, which may be above the playbook's.
pub fn project_folder(playbook: &Path) -> Option<PathBuf> {
    let here = std::env::current_dir()
        .ok()
        .filter(|here| plan_build::is_playbook(playbook) && playbook.starts_with(here))?;
    let is_home = std::env::home_dir().is_some_and(|home| home.starts_with(&here));
    (!is_home && [FILE, "roles"].iter().any(|it| here.join(it).exists())).then_some(here)
}

impl Cfg {
    pub fn find() -> Result<Cfg> {
        use std::os::unix::fs::PermissionsExt;
        // As in Ansible, one that anybody could have put here does not count.
        let is_shared =
            Path::new(".").metadata().is_ok_and(|it| it.permissions().mode() & 0o002 != 0);
        let named = std::env::var("ANSIBLE_CONFIG")
            .ok()
            .map(|it| expand_home(&it))
            .map(|it| if it.is_dir() { it.join(FILE) } else { it });
        let usual = [
            (!is_shared).then(|| FILE.into()),
            Some(expand_home("~/.ansible.cfg")),
            Some("/etc/ansible/ansible.cfg".into()),
        ];
        let (file, mut ini) = (
            named
                .into_iter()
                .chain(usual.into_iter().flatten())
                .find_map(|it| it.canonicalize().ok()),
            Ini::new(),
        );
        ini.set_inline_comment_symbols(Some(&[';']));
        ini.set_multiline(true);
        if let Some(file) = &file {
            ini.read(read_text(file)?).map_err(|why| {
                Diagnostic::new(format!("this is not a valid INI file: {why}")).at(file.display())
            })?;
        }
        let here = std::env::current_dir().unwrap_or_default();
        let folder = file.as_deref().and_then(Path::parent).unwrap_or(&here);
        // A variable of the environment beats the file. Each comes with the folder that its paths start from.
        let find = |section: &str, key: &str| match std::env::var(format!(
            "ANSIBLE_{}",
            key.to_uppercase()
        )) {
            Ok(value) => Some((value, here.as_path())),
            Err(_) => ini.get(section, key).filter(|it| !it.is_empty()).map(|it| (it, folder)),
        };
        let get = |key: &str| find("defaults", key).map(|it| it.0);
        let paths = |keys: &[&str], separator: char, usual: &str| {
            let (value, base) = keys
                .iter()
                .find_map(|key| find("defaults", key))
                .unwrap_or((usual.to_owned(), folder));
            let paths = value
                .split(separator)
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(|it| base.join(expand_home(it.rsplit('@').next().unwrap_or(it))));
            Vec::from_iter(paths.map(|it| it.canonicalize().unwrap_or(it)))
        };
        if get("hash_behaviour").is_some_and(|it| it != "replace") {
            let error = Diagnostic::new("plan does not support `hash_behaviour = merge`")
                .hint("merge maps with the filter `combine`");
            return Err(file.iter().fold(error, |error, file| error.at(file.display())));
        }
        let escalation = |key| find("privilege_escalation", key).map(|it| it.0);
        let connection = [
            ("ansible_user", get("remote_user")),
            ("ansible_port", get("remote_port")),
            (
                "ansible_ssh_private_key_file",
                paths(&["private_key_file"], '\0', "").pop().map(|it| it.display().to_string()),
            ),
            ("ansible_become_method", escalation("become_method")),
        ];
        Ok(Cfg {
            inventory: paths(&["inventory"], ',', "/etc/ansible/hosts")
                .into_iter()
                .filter(|it| it.exists() || get("inventory").is_some())
                .collect(),
            roles_path: paths(
                &["roles_path"],
                ':',
                "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles",
            ),
            collections_path: paths(
                &["collections_path", "collections_paths"],
                ':',
                "~/.ansible/collections:/usr/share/ansible/collections",
            ),
            password_files: [
                paths(&["vault_password_file"], '\0', ""),
                paths(&["vault_identity_list"], ',', ""),
            ]
            .concat(),
            ansible_managed: get("ansible_managed").unwrap_or("Ansible managed".to_owned()),
            becomes: escalation("become").is_some_and(|it| scalars::truth(&it) == Some(true)),
            connection: connection
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?.into())))
                .collect(),
        })
    }
}
