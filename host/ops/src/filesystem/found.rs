//! What a host says of one path.

use super::{Kind, Node, Owner};
use crate::HostPath;

#[derive(Debug)]
pub struct Found {
    /// Type and permission bits, as in `st_mode`.
    pub raw_mode: u32,
    pub user: Owner,
    pub group: Owner,
    pub size: u64,
    pub hard_links: u64,
    pub modified: i64,
    /// Inode, size and ctime: changes with the content, and tells nothing about it.
    pub stamp: String,
    /// What `signature_script` prints. Unlike `stamp`, it survives the removal of another hard link.
    pub signature: String,
    pub writable: bool,
    pub target: HostPath,
    pub default_acl: DefaultAcl,
}

impl Found {
    /// A folder has several links too, but only one name.
    pub(crate) fn is_hard_linked(&self) -> bool {
        self.hard_links > 1 && matches!(Node::from(self).kind, Kind::File(_))
    }

    /// The same for every name of a hard-linked file. On Windows, other files may share it.
    pub(crate) fn inode(&self) -> Option<HostPath> {
        self.is_hard_linked()
            .then(|| HostPath::new(format!("inode:{} {}", self.stamp, self.signature)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultAcl {
    #[default]
    None,
    /// The most permission bits that something new gets.
    Allows(u32),
    /// The folder has an ACL of some kind, and the host has no `getfacl`.
    Unread,
}
