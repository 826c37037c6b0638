//! Who a file belongs to, and who is asking.

use std::fmt;
use std::sync::Arc;

use crate::HostPath;

/// A user or a group.
#[derive(Clone, Debug)]
pub struct Owner {
    /// `None` for one that an earlier step will create.
    pub id: Option<u32>,
    pub name: Arc<str>,
}

impl Owner {
    /// How `chown` is told.
    pub(crate) fn word(&self) -> String {
        self.id.map_or_else(|| self.name.to_string(), |id| id.to_string())
    }
}

impl PartialEq for Owner {
    fn eq(&self, other: &Owner) -> bool {
        self.id == other.id && (self.id.is_some() || self.name == other.name)
    }
}

impl Eq for Owner {}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Debug)]
pub struct Identity {
    pub user: Owner,
    pub group: Owner,
    pub groups: Vec<Owner>,
    pub umask: u32,
    pub folder: HostPath,
    pub home: HostPath,
    /// On macOS and the BSDs, something new always gets the group of its folder.
    pub is_bsd: bool,
}

impl Identity {
    pub fn is_root(&self) -> bool {
        self.user.id == Some(0)
    }
}
