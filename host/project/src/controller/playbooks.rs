//! The questions that only a playbook asks.

use std::io::Read;
use std::path::Path;

use plan_core::{Diagnostic, GrantLine, Notifier, Result, Value};
use plan_sandbox::Project;

use super::Live;
use crate::config;
use crate::playbook::Vault;

/// No saved plan holds their answers.
pub const OF_VAULTS: [&str; 2] = ["is-vault", "vault"];

/// Whether a file is encrypted, or else its variables.
pub fn of_vault(vault: &Vault, project: &Project, kind: &str, name: &str) -> Result<Value> {
    let path =
        project.resolve(Path::new(name)).map_err(|refusal| refusal.explain(Path::new(name)))?;
    if kind == "vault" {
        return vault.variables_of(name).map(Value::Map);
    }
    let mut start = Vec::new();
    let read = std::fs::File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(|error| Diagnostic::cannot("read", name, error))?;
    Ok(plan_inventory::is_vault(&String::from_utf8_lossy(&start)).into())
}

impl Live {
    /// Whether a command may run on a host while planning.
    pub(super) fn is_look(&self, command: &str) -> bool {
        self.read_only_commands.iter().any(|it| it == command)
    }

    /// As [`Live::is_look`]. The plan goes on without, and proposes the grant.
    pub(super) fn may_look(&self, command: &str, notifier: Notifier) -> bool {
        let is_granted = self.is_look(command);
        if !is_granted {
            let (file, entry) = (self.root.join(config::FILE), Some(command.to_owned()));
            notifier.missed(&GrantLine {
                file,
                table: self.table,
                key: config::READ_ONLY_COMMANDS,
                entry,
            });
        }
        is_granted
    }
}
