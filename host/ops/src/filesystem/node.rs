//! One entry of a host's filesystem.

use std::fmt;
use std::sync::Arc;

use plan_core::Digest;

use super::{Bytes, Found, Owner};
use crate::HostPath;
use crate::archive::Member;

use crate::schema::Mode;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub kind: Kind,
    pub mode: Mode,
    pub user: Owner,
    pub group: Owner,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    File(Body),
    Directory,
    Link(HostPath),
    /// A device, a pipe or a socket.
    Special,
}

/// Where a file's bytes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    /// On the host at the same path, as the run found them.
    OnHost {
        size: u64,
    },
    Bytes(Bytes, Digest),
    Blob(Digest),
    /// In an archive on the host.
    Member(Arc<Member>),
    /// The host will fetch them.
    Download {
        command: String,
        checksum: Option<Checksum>,
    },
}

impl Body {
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Body {
        let bytes: Arc<[u8]> = bytes.into();
        let digest = Digest::of(&bytes);
        Body::Bytes(bytes.into(), digest)
    }

    /// The digest, where no host need be asked for it.
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Body::Bytes(_, digest) | Body::Blob(digest) => Some(*digest),
            Body::Member(member) => Some(member.digest),
            Body::Download { checksum: Some(Checksum { tool: "sha256sum", hex }), .. } => {
                Digest::from_hex(hex)
            }
            Body::OnHost { .. } | Body::Download { .. } => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub tool: &'static str,
    /// In lower case.
    pub hex: String,
}

impl Checksum {
    /// As .NET names it, such as `SHA256`.
    pub fn algorithm(&self) -> String {
        self.tool.trim_end_matches("sum").to_uppercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FileType {
    File,
    Directory,
    Link,
    Special,
}

impl fmt::Display for FileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["file", "directory", "link", "special file"][*self as usize])
    }
}

impl Kind {
    pub fn file_type(&self) -> FileType {
        match self {
            Kind::File(_) => FileType::File,
            Kind::Directory => FileType::Directory,
            Kind::Link(_) => FileType::Link,
            Kind::Special => FileType::Special,
        }
    }
}

impl From<&Found> for Node {
    fn from(found: &Found) -> Node {
        let kind = match found.raw_mode & 0o170_000 {
            0o100_000 => Kind::File(Body::OnHost { size: found.size }),
            0o040_000 => Kind::Directory,
            0o120_000 => Kind::Link(found.target.clone()),
            _ => Kind::Special,
        };
        Node {
            kind,
            mode: Mode(found.raw_mode & 0o7777),
            user: found.user.clone(),
            group: found.group.clone(),
        }
    }
}

impl Node {
    /// Others may not read the file, or may not enter the directory.
    pub fn keeps_others_out(&self) -> bool {
        match self.kind {
            Kind::Link(_) => false,
            Kind::Directory => self.mode.0 & 0o001 == 0,
            _ => self.mode.0 & 0o004 == 0,
        }
    }
}
