//! Where `files.get` writes: one private folder for each host, and nowhere else.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use plan_ops::HostPath;
use plan_ops::probe::Answer;
use tempfile::NamedTempFile;

use crate::store::digest_file;

pub struct Downloads {
    root: PathBuf,
    host: String,
}

/// A host's name as one harmless file name.
pub fn file_name(host: &str) -> String {
    let host = host.replace('%', "%25").replace('/', "%2F");
    host.strip_prefix('.').map_or(host.clone(), |rest| format!("%2E{rest}"))
}

impl Downloads {
    pub fn new(root: &Path, host: &str) -> Downloads {
        Downloads { root: root.to_owned(), host: file_name(host) }
    }

    /// A link in the folder, as a checkout could bring, is never followed.
    pub fn path(&self, name: &HostPath) -> io::Result<PathBuf> {
        let mut path = self.root.clone();
        for part in [self.host.as_bytes()].into_iter().chain(name.components()) {
            path.push(OsStr::from_bytes(part));
            if part == b".." || path.is_symlink() {
                let problem = format!("{} leads out of the downloads folder", path.display());
                return Err(io::Error::other(problem));
            }
        }
        Ok(path)
    }

    pub fn digest(&self, name: &HostPath) -> Answer {
        let digest = self.path(name).and_then(|path| match fs::metadata(&path)?.is_file() {
            true => digest_file(&path),
            false => Err(io::Error::other(format!("{} is not a regular file", path.display()))),
        });
        match digest {
            Ok((digest, _)) => Answer::Digest(digest),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Answer::Absent,
            Err(error) => Answer::Failed(error.to_string()),
        }
    }

    /// A private file to fill, and the path to give it once it is whole.
    pub fn begin(&self, name: &HostPath) -> io::Result<(NamedTempFile, PathBuf)> {
        let path = self.path(name)?;
        let folder = path.parent().unwrap_or(&self.root);
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        Ok((NamedTempFile::new_in(folder)?, path))
    }
}
