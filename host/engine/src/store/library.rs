//! Reads what steps name in the project into the store, once for all hosts.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use plan_core::{Diagnostic, Digest};
use plan_ops::{Excludes, Templates};
use plan_sandbox::{Budget, Project, Refusal};

use super::{Blob, Store, archive, digest_file, lock, tree};
use crate::Package;

const LARGEST_TEMPLATE: u64 = 16 << 20;

#[derive(PartialEq, Eq, Hash)]
enum Key {
    File(String),
    Tree(String, Vec<String>),
    Archive(String, u32),
}

type Memo = Arc<OnceLock<Result<Digest, Diagnostic>>>;

pub struct Library {
    pub project: Arc<Project>,
    pub store: Arc<Store>,
    pub templates: Templates,
    read: Mutex<HashMap<Key, Memo>>,
    is_private: Mutex<HashMap<String, bool>>,
}

impl Library {
    pub fn new(project: Arc<Project>) -> Library {
        Library::over(project, Arc::default())
    }

    /// A module's own files, kept in the same store.
    pub fn beside(&self, package: &Package) -> Library {
        lock(&self.store.folders).push(package.folder.clone());
        Library::over(package.project.clone(), self.store.clone())
    }

    fn over(project: Arc<Project>, store: Arc<Store>) -> Library {
        let templates = project.clone();
        let templates = Templates::new(move |name| template(&templates, name));
        Library { project, store, templates, read: Mutex::default(), is_private: Mutex::default() }
    }

    pub fn file(&self, name: &str) -> Result<Digest, Diagnostic> {
        self.once(Key::File(name.to_owned()), || {
            let real = self.project.resolve_file(Path::new(name));
            real.and_then(|real| self.add_file(real))
                .map_err(|refusal| refusal.explain(Path::new(name)))
        })
    }

    pub fn tree(&self, name: &str, excludes: &Excludes) -> Result<Digest, Diagnostic> {
        let key = Key::Tree(name.to_owned(), excludes.patterns().to_vec());
        self.once(key, || {
            Ok(self
                .store
                .keep(tree::read(self, Path::new(name), excludes, &Budget::unlimited())?.encode()))
        })
    }

    pub fn archive(&self, name: &str, strip_components: u32) -> Result<Digest, Diagnostic> {
        self.once(Key::Archive(name.to_owned(), strip_components), || {
            let real = self
                .project
                .resolve_file(Path::new(name))
                .map_err(|refusal| refusal.explain(Path::new(name)))?;
            let manifest =
                archive::read(&real, strip_components as usize, &self.store, &Budget::unlimited())
                    .map_err(|error| Diagnostic::new(format!("cannot unpack `{name}`: {error}")))?;
            Ok(self.store.keep(manifest.encode()))
        })
    }

    pub fn note_if_private(&self, name: &str, content: Digest, subject: &str) {
        let look = || {
            let real = self.project.resolve_file(Path::new(name)).ok();
            let found = real.and_then(|real| real.metadata().ok());
            found.is_some_and(|found| found.permissions().mode() & 0o004 == 0)
        };
        if *lock(&self.is_private).entry(name.to_owned()).or_insert_with(look) {
            lock(&self.store.private).insert((content, subject.to_owned()));
        }
    }

    pub(super) fn add_file(&self, path: PathBuf) -> Result<Digest, Refusal> {
        let (digest, length) = digest_file(&path)?;
        self.store.insert(digest, Blob::File { path, length });
        Ok(digest)
    }

    fn once(
        &self,
        key: Key,
        read: impl FnOnce() -> Result<Digest, Diagnostic>,
    ) -> Result<Digest, Diagnostic> {
        let memo = lock(&self.read).entry(key).or_default().clone();
        memo.get_or_init(read).clone()
    }
}

fn template(project: &Project, name: &str) -> Result<Option<String>, Diagnostic> {
    match project.read(Path::new(name), LARGEST_TEMPLATE) {
        Ok(bytes) => String::from_utf8(bytes)
            .map(Some)
            .map_err(|_| Diagnostic::new(format!("`{name}` is not UTF-8 text"))),
        Err(Refusal::Io(error)) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(refusal) => Err(refusal.explain(Path::new(name))),
    }
}
