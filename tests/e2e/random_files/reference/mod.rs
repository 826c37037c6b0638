//! What each file operation means, written against the real filesystem and nothing of `plan`'s.

mod edits;
mod state;
mod trees;

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::state::{State, paths_below};
use super::action::{Action, Given, Step};

const SETID: u32 = 0o6000;

pub struct Tree {
    pub root: PathBuf,
    mounts: RefCell<Vec<PathBuf>>,
}

impl Tree {
    pub fn new(root: PathBuf) -> Tree {
        fs::create_dir_all(&root).unwrap();
        Tree { root, mounts: RefCell::default() }
    }

    /// `None` if the step fails. One that is about a whole tree may then have done a part.
    pub fn apply(&self, step: &Step) -> Option<()> {
        let follow = !matches!(
            step.action,
            Action::Link { .. }
                | Action::Absent { .. }
                | Action::File { force: true, .. }
                | Action::Directory { force: true, .. }
        );
        let path = &resolve(&self.root, as_path(&step.path), follow, &mut 0)?;
        let found = kind(path);
        let make_room = |wanted: &str, force: bool, owner: Given| {
            if found.is_some_and(|found| found != wanted) {
                force.then(|| self.remove(path, path))??;
            }
            make_parents(path, owner)
        };
        match &step.action {
            Action::File { given, force } => {
                make_room("file", *force, *given)?;
                fs::File::options().create(true).append(true).open(path).unwrap();
                set(path, *given);
            }
            Action::Directory { given, force, recursive } => {
                make_room("directory", *force, Given::default())?;
                fs::create_dir_all(path).unwrap();
                set(path, *given);
                if *recursive {
                    self.set_below(path, *given);
                }
            }
            Action::Link { target, force } => {
                make_room("link", *force, Given::default())?;
                link(path, target);
            }
            Action::Absent { kind, force } => {
                let fits = found.is_none_or(|it| it == *kind || (it, *kind) == ("link", "file"));
                (fits || *force).then(|| self.remove(path, path))??;
            }
            Action::Put { content, given } => {
                make_room("file", false, *given)?;
                self.write(path, content, step);
                set(path, *given);
            }
            Action::Line { present: false, .. } | Action::Block { present: false, .. }
                if found.is_none() => {}
            Action::Replace { .. } if found.is_none() => return None,
            Action::Line { .. } | Action::Replace { .. } | Action::Block { .. } => {
                let old = if found.is_some() { fs::read(path).ok()? } else { Vec::new() };
                path.parent()?
                    .is_dir()
                    .then(|| self.write(path, &edits::edit(&old, &step.action), step))?;
            }
            Action::Sync { source, group, .. } | Action::Unarchive { source, group, .. } => {
                make_room("directory", false, Given::default())?;
                fs::create_dir_all(path).unwrap();
                if found.is_none() || matches!(step.action, Action::Sync { .. }) {
                    set(path, Given { group: *group, ..Given::default() });
                }
                self.lay(source, path, *group, step)?;
            }
        }
        Some(())
    }

    /// New content parts a file from its other names, unless the step or a mount forbids that.
    fn write(&self, path: &Path, content: &[u8], step: &Step) {
        let Ok(old) = path.metadata() else { return fs::write(path, content).unwrap() };
        if fs::read(path).unwrap() == content {
            return;
        }
        if old.nlink() > 1 && !step.update_hard_links && !self.is_mount(path) {
            let acl = state::acl(path, false);
            fs::remove_file(path).unwrap();
            fs::write(path, "").unwrap();
            lchown(path, Some(old.uid()), Some(old.gid())).unwrap();
            state::put_acl(path, acl.as_deref(), false);
        }
        fs::write(path, content).unwrap();
        chmod(path, old.mode());
    }

    fn is_mount(&self, path: &Path) -> bool {
        self.mounts.borrow().iter().any(|mount| mount == path)
    }

    /// Whether a step about `top` would have to enter a mount to get at `path`.
    fn is_in_mount(&self, path: &Path, top: &Path) -> bool {
        path.ancestors().take_while(|above| *above != top).any(|above| self.is_mount(above))
    }

    fn remove(&self, path: &Path, top: &Path) -> Option<()> {
        let holds_mount = self.mounts.borrow().iter().any(|mount| mount.starts_with(path));
        match kind(path) {
            None => Some(()),
            _ if holds_mount || self.is_in_mount(path, top) => None,
            Some("directory") => fs::remove_dir_all(path).ok(),
            Some(_) => fs::remove_file(path).ok(),
        }
    }

    fn set_below(&self, folder: &Path, given: Given) {
        let inside = paths_below(folder).into_iter().filter(|it| !self.is_in_mount(it, folder));
        for path in inside {
            let before = path.symlink_metadata().unwrap();
            set(&path, given);
            if before.is_file() && given.mode.is_some() {
                chmod(&path, mode_of(&path) & (!unasked_bits(&path, given.group) | before.mode()));
            }
        }
    }
}

/// The bits that would make a file run as root without the step's word, when it gives no user.
fn unasked_bits(path: &Path, group: Option<u32>) -> u32 {
    let file = path.metadata().unwrap();
    u32::from(file.uid() == 0) * 0o4000 + u32::from(file.gid() == 0 && group.is_none()) * 0o2000
}

fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

fn resolve(folder: &Path, name: &Path, follow: bool, links: &mut u32) -> Option<PathBuf> {
    let (mut path, count) = (folder.to_owned(), name.iter().count());
    for (number, part) in (1..).zip(name) {
        let parent = path.clone();
        path.push(part);
        if kind(&path) == Some("link") && (follow || number < count) {
            *links += 1;
            let target = fs::read_link(&path).ok().filter(|_| *links <= 40)?;
            path = resolve(&parent, &target, true, links)?;
        }
    }
    Some(path)
}

fn kind(path: &Path) -> Option<&'static str> {
    let metadata = path.symlink_metadata().ok()?;
    Some(if metadata.is_symlink() {
        "link"
    } else if metadata.is_dir() {
        "directory"
    } else {
        "file"
    })
}

/// The nearest gets the owner, if it is new.
fn make_parents(path: &Path, owner: Given) -> Option<()> {
    let folder = path.parent()?;
    if !folder.is_dir() {
        fs::create_dir_all(folder).ok()?;
        set(folder, Given { mode: None, ..owner });
    }
    Some(())
}

/// One that gets another target keeps its owner.
fn link(path: &Path, target: &[u8]) {
    let old = path.symlink_metadata().ok();
    old.iter().for_each(|_| fs::remove_file(path).unwrap());
    symlink(as_path(target), path).unwrap();
    old.iter().for_each(|old| lchown(path, Some(old.uid()), Some(old.gid())).unwrap());
}

fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o7777
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o7777)).unwrap();
}

/// A file loses setuid and setgid with its owner. The real `chmod` reads a symbolic mode.
fn set(path: &Path, Given { user, group, mode }: Given) {
    let old = path.symlink_metadata().unwrap();
    if user.is_some_and(|user| user != old.uid()) || group.is_some_and(|group| group != old.gid()) {
        lchown(path, user, group).unwrap();
        if old.is_file() {
            chmod(path, old.mode() & !SETID);
        }
    }
    match mode.filter(|_| !old.is_symlink()).map(|mode| (mode, u32::from_str_radix(mode, 8))) {
        None => {}
        Some((_, Ok(bits))) => chmod(path, bits),
        Some((mode, _)) => {
            assert!(Command::new("chmod").arg(mode).arg(path).status().unwrap().success())
        }
    }
}
