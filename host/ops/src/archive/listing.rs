//! From an archive's members to the tree that they make.

use std::collections::BTreeMap;
use std::io;

use plan_core::Digest;

use super::{Header, LONGEST_PATH, Shape, refuse};
use crate::{Manifest, ManifestEntry, ManifestKind};

const MOST_MEMBERS: usize = 1_000_000;
/// Roughly what a member takes in memory, apart from its path.
const MEMBER_BYTES: u64 = 100;

pub struct Listing<'a> {
    strip: usize,
    /// Is told of the memory that each member takes, and may refuse it.
    spend: &'a dyn Fn(u64) -> io::Result<()>,
    /// By the names that hard links use, which stripping may leave nothing of.
    stripped: BTreeMap<Vec<u8>, ManifestKind>,
    members: BTreeMap<Vec<u8>, ManifestKind>,
}

impl<'a> Listing<'a> {
    pub fn new(strip: u32, spend: &'a dyn Fn(u64) -> io::Result<()>) -> Listing<'a> {
        Listing {
            strip: strip as usize,
            spend,
            stripped: BTreeMap::new(),
            members: BTreeMap::new(),
        }
    }

    /// `content` is called for a file. Gives the member's path, unless stripping leaves none.
    pub fn add(
        &mut self,
        Header { name, shape }: &Header,
        content: impl FnOnce() -> io::Result<Digest>,
    ) -> io::Result<Option<Vec<u8>>> {
        if name.len() as u64 > LONGEST_PATH {
            return refuse(&name[..80], "has a longer path than any host allows");
        }
        let kind = match shape {
            Shape::Directory { mode } => ManifestKind::directory(*mode),
            Shape::File { mode } => ManifestKind::file(*mode, content()?),
            Shape::Link { target } => {
                if !(1..LONGEST_PATH).contains(&(target.len() as u64)) || target.contains(&0) {
                    return refuse(name, "is a link without a proper target");
                }
                (self.spend)(target.len() as u64)?;
                ManifestKind::Link { target: target.clone() }
            }
            Shape::HardLink { target } => {
                let first = match self.relative(target)? {
                    Some(path) => self.members.get(&path),
                    None => self.stripped.get(target),
                };
                match first {
                    Some(kind @ (ManifestKind::File { .. } | ManifestKind::Link { .. })) => {
                        kind.clone()
                    }
                    _ => return refuse(name, "is a hard link to no file of the archive"),
                }
            }
        };
        let path = self.relative(name)?;
        match &path {
            Some(path) => self.insert(path.clone(), kind)?,
            None => {
                (self.spend)(name.len() as u64 + MEMBER_BYTES)?;
                self.stripped.insert(name.clone(), kind);
            }
        }
        Ok(path)
    }

    /// `None` where nothing is left after stripping. As for tar, a leading `./` counts as a name.
    fn relative(&self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let parts: Vec<&[u8]> =
            name.split(|&byte| byte == b'/').filter(|part| !part.is_empty()).collect();
        if parts.contains(&&b".."[..]) || name.contains(&0) {
            return refuse(name, "would land outside the destination");
        }
        let parts: Vec<&[u8]> =
            parts.into_iter().skip(self.strip).filter(|part| *part != b".").collect();
        Ok((!parts.is_empty()).then(|| parts.join(&b'/')))
    }

    fn insert(&mut self, path: Vec<u8>, kind: ManifestKind) -> io::Result<()> {
        (self.spend)(path.len() as u64 + MEMBER_BYTES)?;
        self.members.insert(path, kind);
        if self.members.len() + self.stripped.len() > MOST_MEMBERS {
            return Err(io::Error::other(format!("it has more than {MOST_MEMBERS} members")));
        }
        Ok(())
    }

    /// Adds the folders that are only implied, and refuses a member that lies behind a link.
    pub fn finish(mut self) -> io::Result<Manifest> {
        for path in self.members.keys().cloned().collect::<Vec<Vec<u8>>>() {
            for slash in (0..path.len()).rev().filter(|&index| path[index] == b'/') {
                match self.members.get(&path[..slash]) {
                    None => self.insert(path[..slash].to_vec(), ManifestKind::Implied)?,
                    // Those above it are added in its own turn, or have been.
                    Some(ManifestKind::Directory { .. } | ManifestKind::Implied) => break,
                    Some(_) => return refuse(&path, "lies below something that is not a folder"),
                }
            }
        }
        let entries = self.members.into_iter().map(|(path, kind)| ManifestEntry { path, kind });
        Ok(Manifest { entries: entries.collect() })
    }
}
