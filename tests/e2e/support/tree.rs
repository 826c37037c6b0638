use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Each path below `root`, with its mode, owner, and content or target.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, String> {
    let (mut entries, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let mode =
                format!("{:o} {}:{}", metadata.mode() & 0o7777, metadata.uid(), metadata.gid());
            let description = if metadata.is_symlink() {
                format!("link {:?}", fs::read_link(&path).unwrap())
            } else if metadata.is_dir() {
                folders.push(path.clone());
                format!("directory {mode}")
            } else {
                format!("file {mode} {}", fs::read(&path).unwrap().escape_ascii())
            };
            entries.insert(path.strip_prefix(root).unwrap().to_owned(), description);
        }
    }
    entries
}
