//! What each file operation means, written against the real filesystem and nothing of `plan`'s.
//! An error leaves the tree as it was.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub enum Action {
    File { mode: Option<u32>, force: bool },
    Directory { mode: Option<u32>, force: bool },
    Link { target: Vec<u8>, force: bool },
    Absent { kind: &'static str, force: bool },
    Put { content: Vec<u8>, mode: Option<u32> },
    Line { line: &'static str, present: bool },
    Replace { find: &'static str, with: &'static str },
    Block { content: Option<&'static str> },
    Sync { source: PathBuf, delete: bool },
}

pub fn apply(root: &Path, name: &[u8], action: &Action) -> Option<()> {
    let follow = !matches!(
        action,
        Action::Link { .. }
            | Action::Absent { .. }
            | Action::File { force: true, .. }
            | Action::Directory { force: true, .. }
    );
    let path = resolve(root, Path::new(OsStr::from_bytes(name)), follow, &mut 0)?;
    let found = kind(&path);
    let make_room = |wanted: &str, force: bool| {
        if found.is_some_and(|found| found != wanted) {
            force.then(|| remove(&path))?;
        }
        fs::create_dir_all(path.parent().unwrap()).ok()
    };
    match action {
        Action::File { mode, force } => {
            make_room("file", *force)?;
            fs::File::options().create(true).append(true).open(&path).unwrap();
            chmod(&path, *mode);
        }
        Action::Directory { mode, force } => {
            make_room("directory", *force)?;
            fs::create_dir_all(&path).unwrap();
            chmod(&path, *mode);
        }
        Action::Link { target, force } => {
            make_room("link", *force)?;
            remove(&path);
            symlink(OsStr::from_bytes(target), &path).unwrap();
        }
        Action::Absent { kind, force } => {
            let fits =
                found.is_none_or(|found| found == *kind || (found, *kind) == ("link", "file"));
            (fits || *force).then(|| remove(&path))?;
        }
        Action::Put { content, mode } => {
            make_room("file", false)?;
            fs::write(&path, content).unwrap();
            chmod(&path, *mode);
        }
        Action::Line { present: false, .. } | Action::Block { content: None }
            if found.is_none() => {}
        Action::Replace { .. } if found.is_none() => return None,
        Action::Line { .. } | Action::Replace { .. } | Action::Block { .. } => {
            let old = if found.is_some() { fs::read(&path).ok()? } else { Vec::new() };
            let new = edit(old.iter().map(|&byte| char::from(byte)).collect(), action);
            fs::write(&path, new.chars().map(|c| c as u8).collect::<Vec<u8>>()).ok()?;
        }
        Action::Sync { source, delete } => {
            (*delete || !would_lose_files(source, &path)).then_some(())?;
            make_room("directory", false)?;
            fs::create_dir_all(&path).unwrap();
            sync(source, &path, *delete);
        }
    }
    Some(())
}

fn edit(old: String, action: &Action) -> String {
    let (begin, end) = ("# BEGIN PLAN BLOCK\n", "# END PLAN BLOCK\n");
    let terminated =
        if old.is_empty() || old.ends_with('\n') { old.clone() } else { format!("{old}\n") };
    match *action {
        Action::Line { line, present: true } if old.lines().any(|own| own == line) => old,
        Action::Line { line, present: true } => format!("{terminated}{line}\n"),
        Action::Line { line, .. } => {
            old.split_inclusive('\n').filter(|own| own.trim_end() != line).collect()
        }
        Action::Replace { find, with } => old.replace(find, with),
        Action::Block { content } => {
            let block =
                content.map(|content| format!("{begin}{content}\n{end}")).unwrap_or_default();
            match old.split_once(begin) {
                Some((before, rest)) => {
                    format!("{before}{block}{}", rest.split_once(end).unwrap().1)
                }
                None if block.is_empty() => old,
                None => terminated + &block,
            }
        }
        _ => unreachable!(),
    }
}

fn resolve(folder: &Path, name: &Path, follow: bool, links: &mut u32) -> Option<PathBuf> {
    let (mut path, count) = (folder.to_owned(), name.iter().count());
    for (number, part) in (1..).zip(name) {
        let parent = path.clone();
        path.push(part);
        if kind(&path) == Some("link") && (follow || number < count) {
            *links += 1;
            path = resolve(
                &parent,
                &fs::read_link(&path).ok().filter(|_| *links <= 40)?,
                true,
                links,
            )?;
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

fn remove(path: &Path) {
    match kind(path) {
        Some("directory") => fs::remove_dir_all(path).unwrap(),
        Some(_) => fs::remove_file(path).unwrap(),
        None => {}
    }
}

fn chmod(path: &Path, mode: Option<u32>) {
    if let Some(mode) = mode {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
}

fn names(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().file_name()).collect()
}

fn would_lose_files(source: &Path, dest: &Path) -> bool {
    match (kind(source), kind(dest)) {
        (Some("directory"), Some("directory")) => {
            names(source).iter().any(|name| would_lose_files(&source.join(name), &dest.join(name)))
        }
        (_, Some("directory")) => !names(dest).is_empty(),
        _ => false,
    }
}

pub fn sync(source: &Path, dest: &Path, delete: bool) {
    for name in names(dest).into_iter().filter(|name| delete && kind(&source.join(name)).is_none())
    {
        remove(&dest.join(name));
    }
    for name in names(source) {
        let (from, to) = (source.join(&name), dest.join(&name));
        if kind(&from) != Some("directory") || kind(&to) != Some("directory") {
            remove(&to);
        }
        match kind(&from) {
            Some("link") => symlink(fs::read_link(&from).unwrap(), &to).unwrap(),
            Some("file") => assert!(fs::copy(&from, &to).is_ok()),
            _ => {
                fs::create_dir_all(&to).unwrap();
                chmod(&to, Some(from.metadata().unwrap().permissions().mode() & 0o7777));
                sync(&from, &to, delete);
            }
        }
    }
}
