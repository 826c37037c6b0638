//! `files.sync` and `files.unarchive`, as docs/trees.md describes them.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::*;
use crate::random_files::source::{Entry, Source};

impl Tree {
    pub(super) fn lay(
        &self,
        source: &Source,
        dest: &Path,
        group: Option<u32>,
        step: &Step,
    ) -> Option<()> {
        let is_archive = matches!(step.action, Action::Unarchive { .. });
        let delete = matches!(step.action, Action::Sync { delete: true, .. });
        let mut folders: BTreeMap<&[u8], PathBuf> = [(&b""[..], dest.to_owned())].into();
        let mut taken: BTreeMap<PathBuf, &Entry> = BTreeMap::new();
        for (name, mut entry) in &source.entries {
            let (folder, last) = name.rsplit_once_str("/").unwrap_or((b"", name));
            let mut path = folders[folder].join(as_path(last));
            if is_archive && is_folder(entry) && path.is_symlink() {
                let end = resolve(&folders[folder], as_path(last), true, &mut 0)?;
                if end.is_dir() {
                    (path, entry) = (end, &Entry::Implied);
                }
            }
            match (*taken.entry(path.clone()).or_insert(entry), entry) {
                (Entry::Implied, Entry::Directory(_)) => drop(taken.insert(path.clone(), entry)),
                (Entry::Directory(_), Entry::Implied) => {}
                (first, _) => (first == entry).then_some(())?,
            }
            self.make_room(&path, entry, dest, delete)?;
            self.place(&path, entry, group, step);
            folders.insert(name, path);
        }
        for path in paths_below(dest).iter().filter(|path| delete && !taken.contains_key(*path)) {
            self.remove(path, dest)?;
        }
        Some(())
    }

    fn make_room(&self, path: &Path, entry: &Entry, dest: &Path, delete: bool) -> Option<()> {
        match (kind(path), entry) {
            (None, _)
            | (Some("directory"), Entry::Directory(_) | Entry::Implied)
            | (Some("file"), Entry::File(..))
            | (Some("link"), Entry::Link(_)) => Some(()),
            (_, Entry::Implied) => None,
            (Some("directory"), _) if !delete && !paths_below(path).is_empty() => None,
            _ => self.remove(path, if path.starts_with(dest) { dest } else { path }),
        }
    }

    fn place(&self, path: &Path, entry: &Entry, group: Option<u32>, step: &Step) {
        let (old, owner) = (path.symlink_metadata().ok(), Given { group, ..Given::default() });
        match entry {
            Entry::Implied if old.is_some() => {}
            Entry::Implied | Entry::Directory(_) => {
                fs::create_dir_all(path).unwrap();
                set(path, owner);
                if let Entry::Directory(mode) = entry {
                    chmod(path, mode | mode_of(path) & mode_of(path.parent().unwrap()) & 0o2000);
                }
            }
            Entry::Link(target) => {
                link(path, target);
                set(path, owner);
            }
            Entry::File(mode, content) => {
                let stays = old.filter(|_| fs::read(path).unwrap() == *content);
                self.write(path, content, step);
                set(path, owner);
                chmod(path, mode & (!unasked_bits(path, group) | stays.map_or(0, |it| it.mode())));
            }
        }
    }
}

fn is_folder(entry: &Entry) -> bool {
    matches!(entry, Entry::Directory(_) | Entry::Implied)
}
