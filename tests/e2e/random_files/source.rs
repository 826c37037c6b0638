//! The project's folders, and archives of them made by the real `tar` and `zip`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use super::draw::{Draw, NAMES, PLAIN_NAMES, Reach};
use super::reference::{Tree, paths_below};
use crate::file_trees::shell;
use crate::support::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Directory(u32),
    /// A folder that an archive does not list.
    Implied,
    File(u32, Vec<u8>),
    Link(Vec<u8>),
}

#[derive(Debug)]
pub struct Source {
    /// In the project.
    pub name: String,
    pub strip: u32,
    pub entries: BTreeMap<Vec<u8>, Entry>,
}

#[derive(Default)]
pub struct Sources {
    pub folders: Vec<Rc<Source>>,
    pub archives: Vec<Rc<Source>>,
}

/// Each with the names to strip, and what packs the folder `$tree` as `$out`.
const FORMATS: [(&str, u32, &str); 4] = [
    ("zip", 0, "cd $tree; zip -qry ../$out ."),
    ("tgz", 0, "tar -C $tree --sort=name -czf $out ."),
    ("pax", 1, "tar --format=pax --sort=name -cf $out $tree"),
    ("files", 0, "cd $tree; find . ! -type d -print0 | tar --null -T - -cf ../$out"),
];

impl Sources {
    pub fn draw(world: &World, seed: u64, reach: Reach) -> Sources {
        let mut sources = Sources::default();
        let mut draw = Draw::new(!seed, Reach { has_mounts: false, has_acls: false, ..reach });
        for (format, strip, pack) in FORMATS {
            let (name, archive) = (format!("tree-{format}"), format!("archive.{format}"));
            draw.start_over(if format == "pax" { &NAMES } else { &PLAIN_NAMES });
            let tree = Tree::new(world.project(&name));
            let mut entries = BTreeMap::new();
            while !entries.values().any(|entry| matches!(entry, Entry::File(..))) {
                draw.fill(&tree);
                entries = read(&tree.root);
            }
            shell(&world.project(""), &format!("tree={name} out={archive}; {pack}"));
            let members =
                if format == "files" { without_folders(&entries) } else { entries.clone() };
            sources.archives.push(Rc::new(Source { name: archive, strip, entries: members }));
            sources.folders.push(Rc::new(Source { name, strip: 0, entries }));
        }
        sources
    }
}

fn read(root: &Path) -> BTreeMap<Vec<u8>, Entry> {
    let entry = |path: &Path| {
        let metadata = path.symlink_metadata().unwrap();
        match metadata.mode() & 0o7777 {
            _ if metadata.is_symlink() => {
                Entry::Link(fs::read_link(path).unwrap().into_os_string().into_vec())
            }
            mode if metadata.is_dir() => Entry::Directory(mode),
            mode => Entry::File(mode, fs::read(path).unwrap()),
        }
    };
    let name =
        |path: &Path| path.strip_prefix(root).unwrap().as_os_str().as_encoded_bytes().to_vec();
    paths_below(root).iter().map(|path| (name(path), entry(path))).collect()
}

fn without_folders(entries: &BTreeMap<Vec<u8>, Entry>) -> BTreeMap<Vec<u8>, Entry> {
    let mut members = entries.clone();
    members.retain(|_, entry| !matches!(entry, Entry::Directory(_)));
    for path in members.clone().into_keys() {
        let slashes = (0..path.len()).filter(|&at| path[at] == b'/');
        members.extend(slashes.map(|at| (path[..at].to_vec(), Entry::Implied)));
    }
    members
}
