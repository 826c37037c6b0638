//! A path on a host. It is bytes, since a file name need not be text.

use std::fmt;
use std::sync::Arc;

use plan_core::{Value, shell, text};

use crate::schema::{Arg, Content, Mismatch, Type};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostPath(Arc<[u8]>);

impl HostPath {
    pub fn new(bytes: impl AsRef<[u8]>) -> HostPath {
        HostPath(bytes.as_ref().into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        *self.0 == *b"/"
    }

    pub fn join(&self, name: impl AsRef<[u8]>) -> HostPath {
        let separator: &[u8] = if self.0.ends_with(b"/") { b"" } else { b"/" };
        HostPath([&self.0[..], separator, name.as_ref()].concat().into())
    }

    /// Of an absolute path. The root is its own parent.
    pub fn parent(&self) -> HostPath {
        let slash = self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        HostPath::new(&self.0[..slash.max(1).min(self.0.len())])
    }

    /// Itself and each folder above it, but for the root.
    pub fn ancestors(&self) -> impl Iterator<Item = HostPath> + use<> {
        std::iter::successors(Some(self.clone()), |path| Some(path.parent()))
            .take_while(|path| !path.is_root())
    }

    /// Without empty names and `.`.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|name| !name.is_empty() && *name != b".")
    }

    /// What follows `folder/`, if this lies below it.
    pub fn below(&self, folder: &HostPath) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(&folder.0[..])?;
        if folder.is_root() { Some(rest) } else { rest.strip_prefix(b"/") }
            .filter(|rest| !rest.is_empty())
    }

    pub fn quoted(&self) -> String {
        shell::quote(&self.0)
    }
}

impl AsRef<[u8]> for HostPath {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::from_bytes(&self.0))
    }
}

impl fmt::Debug for HostPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

impl Arg for HostPath {
    const TYPE: Type = Type::Path;

    fn read(value: Value) -> Result<HostPath, Mismatch> {
        if !matches!(value, Value::Text(_) | Value::Bytes(_)) {
            return Err(Mismatch::expected("a path", &value));
        }
        let path = HostPath::new(Content::read(value)?.0);
        if path.0.is_empty() {
            Err(Mismatch::new("must not be empty"))
        } else if path.0.contains(&0) {
            Err(Mismatch::new("must not hold a NUL character"))
        } else if matches!(path.bytes(), [b'~', next, ..] if *next != b'/') {
            Err(Mismatch::new("must not start with `~NAME`: only `~/` stands for a home")
                .hint("write the folder out, or `./~NAME` if that is its name"))
        } else if path.0.len() > 4000 || path.components().any(|name| name.len() > 255) {
            Err(Mismatch::new("is too long: a path has at most 4000 bytes, and a name in it 255"))
        } else {
            Ok(path)
        }
    }

    fn write(self) -> Value {
        Value::text_or_bytes(self.0.to_vec())
    }
}
