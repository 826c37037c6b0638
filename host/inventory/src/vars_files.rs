//! `group_vars/` and `host_vars/`. A file is read once, when its host or group is first needed.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use plan_core::{Diagnostic, Result};
use plan_data::{Place, blanks, yaml};
use rustc_hash::FxHashMap;

use crate::paths;
use crate::syntax::decode;
use crate::vars::{self, Vars};

/// A folder that may hold `group_vars/` and `host_vars/`.
pub struct VarsRoot {
    pub groups: VarsFolder,
    pub hosts: VarsFolder,
}

impl VarsRoot {
    pub fn new(folder: &Path) -> VarsRoot {
        let under = |name| VarsFolder::new(folder.join(name));
        VarsRoot { groups: under("group_vars"), hosts: under("host_vars") }
    }
}

pub enum VarsFile {
    /// With the warnings on it.
    Plain(Arc<Vars>, Vec<Diagnostic>),
    /// Encrypted as a whole, so without a password not even the names in it are known.
    Encrypted(PathBuf, Lazy<Arc<Vars>>),
}

type Lazy<T> = OnceLock<Result<T>>;

pub struct VarsFolder {
    pub path: PathBuf,
    /// One listing answers for every host, where probing would cost system calls for each.
    listing: Lazy<FxHashMap<String, Listed>>,
}

/// The file or folder that belongs to one name.
struct Listed {
    /// Only the lowest counts: the bare name, then each extension in turn.
    rank: usize,
    /// Its path, and what is under it for names such as `server01/incus01`.
    below: VarsFolder,
    files: Lazy<Vec<VarsFile>>,
}

impl VarsFolder {
    fn new(path: PathBuf) -> VarsFolder {
        VarsFolder { path, listing: OnceLock::new() }
    }

    pub fn files(&self, name: &str) -> Result<&[VarsFile]> {
        let Some(listed) = self.find(name)? else { return Ok(&[]) };
        let files = listed.files.get_or_init(|| {
            let paths = paths::files(&listed.below.path, paths::is_vars)?;
            paths.into_iter().map(read_file).collect()
        });
        files.as_deref().map_err(Clone::clone)
    }

    /// Like `files`, but without reading any.
    pub fn files_read_so_far(&self, name: &str) -> &[VarsFile] {
        let read = self.find(name).ok().flatten().and_then(|listed| listed.files.get());
        read.and_then(|files| files.as_deref().ok()).unwrap_or_default()
    }

    /// Only listed names are followed, so `..` and `/` in a name cannot lead elsewhere.
    fn find(&self, name: &str) -> Result<Option<&Listed>> {
        let listing = self.listing.get_or_init(|| self.list()).as_ref().map_err(Clone::clone)?;
        match name.split_once('/') {
            Some((first, rest)) => listing.get(first).map_or(Ok(None), |l| l.below.find(rest)),
            None => Ok(listing.get(name)),
        }
    }

    fn list(&self) -> Result<FxHashMap<String, Listed>> {
        let mut names = paths::names(&self.path).or_else(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(Vec::new()),
            _ => Err(decode::unreadable(&error, &Place::file(&self.path))),
        })?;
        names.sort_unstable();
        let mut listing = FxHashMap::<String, Listed>::default();
        for name in &names {
            let by_stem = name.rsplit_once('.').and_then(|(stem, extension)| {
                let mut known = paths::VARS_EXTENSIONS.iter();
                Some((stem, 1 + known.position(|known| known.eq_ignore_ascii_case(extension))?))
            });
            for (owner, rank) in by_stem.into_iter().chain([(name.as_str(), 0)]) {
                if listing.get(owner).is_none_or(|listed| rank <= listed.rank) {
                    let below = VarsFolder::new(self.path.join(name));
                    listing.insert(owner.to_owned(), Listed { rank, below, files: Lazy::new() });
                }
            }
        }
        Ok(listing)
    }
}

fn read_file(path: PathBuf) -> Result<VarsFile> {
    let (text, place) = (decode::read_text(&path)?, Place::file(&path));
    if decode::is_vault(&text) {
        return Ok(VarsFile::Encrypted(path, Lazy::new()));
    }
    let blame = |error| blanks::blame(error, &text);
    let mut warnings = Vec::new();
    let document = yaml::parse(&text, &place, crate::is_password, &mut warnings).map_err(blame)?;
    let vars = document.map(|it| vars::from_yaml(&it, "a file of variables")).transpose();
    Ok(VarsFile::Plain(Arc::new(vars.map_err(blame)?.unwrap_or_default()), warnings))
}
