//! Reading all of a tree, and giving it what no step makes: hard links, ACLs and mounts.

use std::collections::BTreeMap;

use rustix::fs::{XattrFlags, lgetxattr, lremovexattr, lsetxattr};

use super::*;

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// Each path's kind, mode, owner, and content or target.
    pub plain: BTreeMap<PathBuf, String>,
    /// ACLs and other names, for the paths that have any.
    pub hidden: BTreeMap<PathBuf, String>,
    /// The part of `hidden` that a later step can depend on, since it shapes what is made there.
    pub default_acls: BTreeMap<PathBuf, String>,
}

/// Sorted, so a folder comes before what it holds.
pub fn paths_below(folder: &Path) -> Vec<PathBuf> {
    let (mut paths, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            folders.extend(entry.file_type().unwrap().is_dir().then(|| entry.path()));
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}

fn acl_name(is_default: bool) -> &'static str {
    if is_default { "system.posix_acl_default" } else { "system.posix_acl_access" }
}

pub(super) fn acl(path: &Path, is_default: bool) -> Option<Vec<u8>> {
    let mut bytes = [0; 128];
    lgetxattr(path, acl_name(is_default), &mut bytes).ok().map(|length| bytes[..length].to_vec())
}

pub(super) fn put_acl(path: &Path, bytes: Option<&[u8]>, is_default: bool) {
    match bytes {
        Some(bytes) => lsetxattr(path, acl_name(is_default), bytes, XattrFlags::empty()).unwrap(),
        None => drop(lremovexattr(path, acl_name(is_default))),
    }
}

impl Tree {
    pub fn state(&self) -> State {
        let (mut plain, mut hidden, mut default_acls, mut inodes) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for path in paths_below(&self.root) {
            let (name, it) =
                (path.strip_prefix(&self.root).unwrap(), path.symlink_metadata().unwrap());
            let content = match kind(&path) {
                Some("link") => format!("link {:?}", fs::read_link(&path).unwrap()),
                Some("file") => format!("file {}", fs::read(&path).unwrap().escape_ascii()),
                _ => "directory".to_owned(),
            };
            plain.insert(
                name.into(),
                format!("{:o} {}:{} {content}", it.mode() & 0o7777, it.uid(), it.gid()),
            );
            let first: &PathBuf = inodes.entry(it.ino()).or_insert_with(|| name.to_owned());
            let acls = [false, true].map(|is_default| acl(&path, is_default).map(hex::encode));
            if first != name || acls != [None, None] {
                hidden.insert(name.into(), format!("is {first:?}, ACLs {acls:?}"));
            }
            let [_, default_acl] = acls;
            default_acls.extend(default_acl.map(|acl| (name.into(), acl)));
        }
        State { plain, hidden, default_acls }
    }

    pub fn mounts(&self) -> Vec<PathBuf> {
        self.mounts.borrow().clone()
    }

    /// Does nothing unless `from` is a file and `to` is free.
    pub fn hard_link(&self, from: &[u8], to: &[u8]) {
        let [from, to] = [from, to].map(|name| resolve(&self.root, as_path(name), false, &mut 0));
        if let Some((from, to)) = from.filter(|from| kind(from) == Some("file")).zip(to) {
            let _ = fs::hard_link(from, to);
        }
    }

    /// An ACL that names a user, with `bits` for the owner, the mask and others.
    pub fn set_acl(&self, path: &Path, bits: u16, is_default: bool) {
        let entries =
            [(1, bits >> 6, 0), (2, 6, 4323), (4, 5, 0), (16, bits >> 3, 0), (32, bits, 0)];
        let mut bytes = 2u32.to_le_bytes().to_vec();
        for (tag, allowed, id) in entries {
            bytes
                .extend([tag, allowed & 7, id, 0].iter().flat_map(|word: &u16| word.to_le_bytes()));
        }
        put_acl(path, Some(&bytes), is_default);
    }

    /// On itself, so that nothing but the table of mounts tells.
    pub fn mount(&self, path: &Path) {
        assert!(
            Command::new("mount")
                .args(["-cn", "--bind"])
                .args([path, path])
                .status()
                .unwrap()
                .success()
        );
        self.mounts.borrow_mut().push(path.to_owned());
    }
}
