//! Ansible Vault, for a run that has been given its passwords.

use std::path::Path;

use plan_core::{Map, Result};

pub trait Vault: Send + Sync {
    /// Those of a file that is encrypted as a whole, each text as a reference to a secret.
    fn variables(&self, file: &Path) -> Result<Map>;

    /// A secret's value, for a password of a connection.
    fn reveal(&self, name: &str) -> Result<String>;
}
