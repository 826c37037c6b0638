//! A project's secrets by name. Each is fetched on first use, and once.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use plan_core::{Diagnostic, Result, text};

use crate::{Contents, Keys, Name, Secret, SecretFile, Source, command};

/// Has the secrets whose names say where they are, and which `plan.toml` does not list.
pub trait Provider: Send + Sync {
    fn has(&self, name: &str) -> bool;

    fn get(&self, name: &str) -> Result<Secret>;
}

#[derive(Default)]
pub struct Secrets {
    provider: Option<Arc<dyn Provider>>,
    root: PathBuf,
    sources: BTreeMap<Name, Source>,
    keys: Keys,
    /// Held while fetching, so that there is one prompt at a time.
    fetched: Mutex<Fetched>,
}

/// Failures are kept too, or each host would ask for the passphrase again.
#[derive(Default)]
struct Fetched {
    values: HashMap<String, Result<Secret>>,
    files: HashMap<PathBuf, Result<Option<Contents>>>,
}

impl Secrets {
    /// Nothing is read or run yet. Files and commands start from `root`.
    pub fn new(root: &Path, sources: BTreeMap<Name, Source>, keys: Keys) -> Secrets {
        Secrets { root: root.to_owned(), sources, keys, ..Secrets::default() }
    }

    pub fn with_provider(self, provider: Arc<dyn Provider>) -> Secrets {
        Secrets { provider: Some(provider), ..self }
    }

    fn provider_of(&self, name: &str) -> Option<&dyn Provider> {
        self.provider.as_deref().filter(|it| it.has(name))
    }

    /// Whether a name is defined, without fetching it.
    pub fn check(&self, name: &str) -> Result<()> {
        self.provider_of(name).map_or_else(|| self.source(name).map(drop), |_| Ok(()))
    }

    pub fn source(&self, name: &str) -> Result<&Source> {
        self.sources.get(name).ok_or_else(|| {
            let shown = text::shorten(name, 80);
            let hint = match text::closest(name, self.sources.keys().map(Name::as_str)) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => {
                    format!("run `plan secret set {shown}`, or name its source under [secrets]")
                }
            };
            Diagnostic::new(format!("plan.toml defines no secret `{shown}`")).hint(hint)
        })
    }

    /// It blocks, perhaps on a prompt: async code calls it through `spawn_blocking`.
    pub fn get(&self, name: &str) -> Result<Secret> {
        if let Some(provider) = self.provider_of(name) {
            return provider.get(name);
        }
        let source = self.source(name)?;
        let mut fetched = self.fetched.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = fetched.values.get(name) {
            return known.clone();
        }
        let value = self
            .fetch(name, source, &mut fetched)
            .map_err(|error| error.context(format!("cannot get the secret `{name}`")));
        fetched.values.insert(name.to_owned(), value.clone());
        value
    }

    pub fn names(&self) -> Vec<String> {
        self.sources
            .keys()
            .map(|name| std::borrow::Borrow::<str>::borrow(name).to_owned())
            .collect()
    }

    /// The environment variables that hold values.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.sources.values().filter_map(|source| match source {
            Source::Env(variable) => Some(variable),
            _ => None,
        })
    }

    /// What a guest must not read: the encrypted files, and the keys to them.
    pub fn paths(&self) -> Vec<PathBuf> {
        let files = self.sources.values().filter_map(|source| match source {
            Source::File(path) => Some(self.root.join(path)),
            _ => None,
        });
        files.chain(self.keys.paths().iter().cloned()).collect()
    }

    fn fetch(&self, name: &str, from: &Source, known: &mut Fetched) -> Result<Secret> {
        match from {
            Source::Env(variable) => match std::env::var_os(variable) {
                Some(value) => Secret::new(value.into_vec()),
                None => Err(Diagnostic::new(format!("the variable {variable} is not set"))),
            },
            Source::Command { words, timeout } => {
                let run = || command::run(words, &self.root, *timeout);
                let mut value = None;
                if let Some(terminal) = &self.keys.terminal {
                    terminal.lend(&mut || value = Some(run()));
                }
                value.unwrap_or_else(run)
            }
            Source::File(path) => {
                let read = || SecretFile(self.root.join(path)).read(&self.keys);
                let contents = known.files.entry(path.clone()).or_insert_with(read);
                let contents = contents.as_ref().map_err(Diagnostic::clone)?.as_ref();
                let problem =
                    if contents.is_some() { "does not hold it" } else { "does not exist" };
                contents.and_then(|contents| contents.get(name)).cloned().ok_or_else(|| {
                    Diagnostic::new(format!("{} {problem}", path.display()))
                        .hint(format!("run `plan secret set {name}`"))
                })
            }
        }
    }
}
