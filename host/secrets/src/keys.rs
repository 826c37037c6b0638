//! Public keys to encrypt to, and the user's private keys.

#![allow(deprecated, reason = "age prefers post-quantum keys, but SSH keys are what users have")]

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use age::secrecy::SecretString;
use age::ssh::ParseRecipientKeyError::{RsaModulusTooLarge, RsaModulusTooSmall};
use plan_core::{Diagnostic, Result};
use zeroize::Zeroizing;

use crate::Terminal;

const VARIABLE: &str = "PLAN_IDENTITY";
const LARGEST_KEY_FILE: u64 = 1 << 20;

/// An SSH or age public key. It prints as it was written, with its comment.
#[derive(Clone)]
pub struct Recipient {
    written: String,
    pub(crate) key: Arc<dyn age::Recipient + Send + Sync>,
}

impl FromStr for Recipient {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Recipient, &'static str> {
        let written = written.trim();
        let first_word = written.split_whitespace().next().unwrap_or_default();
        let key: Arc<dyn age::Recipient + Send + Sync> =
            match (first_word.parse(), first_word.parse(), written.parse()) {
                (Ok(key), ..) => Arc::<age::pq::Recipient>::new(key),
                (_, Ok(key), _) => Arc::<age::x25519::Recipient>::new(key),
                (.., Ok(key)) => Arc::<age::ssh::Recipient>::new(key),
                (.., Err(RsaModulusTooSmall)) => {
                    return Err("is an RSA key of fewer than 2048 bits");
                }
                (.., Err(RsaModulusTooLarge)) => {
                    return Err("is an RSA key that is too large for age");
                }
                _ => return Err("is not an ssh-ed25519, ssh-rsa or age1 public key"),
            };
        Ok(Recipient { written: written.to_owned(), key })
    }
}

/// Comments aside.
impl PartialEq for Recipient {
    fn eq(&self, other: &Recipient) -> bool {
        let words = if self.written.starts_with("ssh-") { 2 } else { 1 };
        self.written.split_whitespace().take(words).eq(other.written.split_whitespace().take(words))
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// Where the user's private keys are. None is read before a file must be opened.
#[derive(Clone, Default)]
pub struct Keys {
    paths: Vec<PathBuf>,
    pub(crate) terminal: Option<Arc<dyn Terminal>>,
}

pub(crate) enum PrivateKey {
    Age(age::x25519::Identity),
    PostQuantum(Box<age::pq::Identity>),
    Ssh(age::ssh::Identity),
}

impl Keys {
    /// Those that `PLAN_IDENTITY` lists, or else the usual ones in `~/.ssh`.
    pub fn find(terminal: Option<Arc<dyn Terminal>>) -> Keys {
        let paths = match std::env::var_os(VARIABLE).filter(|paths| !paths.is_empty()) {
            Some(paths) => std::env::split_paths(&paths).collect(),
            None => std::env::home_dir()
                .iter()
                .flat_map(|home| [".ssh/id_ed25519", ".ssh/id_rsa"].map(|name| home.join(name)))
                .filter(|path| path.exists())
                .collect(),
        };
        Keys { paths, terminal }
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The public half of the first key.
    pub fn own_recipient(&self) -> Result<Recipient> {
        let path = self.paths.first().ok_or_else(|| self.none_fits("you have no private key"))?;
        let public = read(path)?.iter().find_map(PrivateKey::public);
        public.and_then(|key| key.parse().ok()).ok_or_else(|| unusable(path))
    }

    /// The public halves of those that can be read.
    pub fn recipients(&self) -> Vec<Recipient> {
        let keys = self.paths.iter().flat_map(|path| read(path).unwrap_or_default());
        keys.filter_map(|key| key.public()?.parse().ok()).collect()
    }

    pub(crate) fn none_fits(&self, problem: &str) -> Diagnostic {
        let tried = self.paths.iter().map(|path| format!("tried: {}", path.display()));
        tried
            .fold(Diagnostic::new(problem), Diagnostic::note)
            .hint(format!("set {VARIABLE} to the file of an SSH or age private key"))
    }

    pub(crate) fn unlock(&self, path: &Path, key: PrivateKey) -> Result<Box<dyn age::Identity>> {
        let locked = match key {
            PrivateKey::Age(key) => return Ok(Box::new(key)),
            PrivateKey::PostQuantum(key) => return Ok(key),
            PrivateKey::Ssh(age::ssh::Identity::Encrypted(locked)) => locked,
            PrivateKey::Ssh(key) => return Ok(Box::new(key)),
        };
        let name = path.display();
        let prompt = format!("Passphrase for {name}: ");
        let typed = self.terminal.as_ref().and_then(|terminal| terminal.passphrase(&prompt));
        let typed = typed.ok_or_else(|| {
            Diagnostic::new(format!("{name} has a passphrase, and there is no terminal to ask on"))
                .hint(format!("ssh-agent cannot decrypt: set {VARIABLE} to a key without one"))
        })?;
        match locked.decrypt(SecretString::from(typed)) {
            Ok(key) => Ok(Box::new(age::ssh::Identity::from(key))),
            Err(_) => Err(Diagnostic::new(format!("that is not the passphrase of {name}"))),
        }
    }
}

impl PrivateKey {
    fn public(&self) -> Option<String> {
        match self {
            PrivateKey::Age(key) => Some(key.to_public().to_string()),
            PrivateKey::PostQuantum(key) => Some(key.to_public().to_string()),
            PrivateKey::Ssh(key) => {
                age::ssh::Recipient::try_from(key.clone()).ok().map(|key| key.to_string())
            }
        }
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self, PrivateKey::Ssh(age::ssh::Identity::Encrypted(_)))
    }
}

/// An SSH private key, or age's list of keys and comments.
pub(crate) fn read(path: &Path) -> Result<Vec<PrivateKey>> {
    let mut text = Zeroizing::new(String::new());
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_KEY_FILE).read_to_string(&mut text))
        .map_err(|error| Diagnostic::cannot("read", path, error))?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let lines: Vec<&str> =
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    if lines.first().is_some_and(|line| line.starts_with("-----BEGIN")) {
        let key = Zeroizing::new(lines.join("\n") + "\n");
        return match age::ssh::Identity::from_buffer(key.as_bytes(), None) {
            Ok(age::ssh::Identity::Unsupported(_)) | Err(_) => Err(unusable(path)),
            Ok(key) => Ok(vec![PrivateKey::Ssh(key)]),
        };
    }
    let keys = lines.iter().map(|line| match line.parse() {
        Ok(key) => Some(PrivateKey::Age(key)),
        Err(_) => line.parse().ok().map(Box::new).map(PrivateKey::PostQuantum),
    });
    keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty()).ok_or_else(|| unusable(path))
}

fn unusable(path: &Path) -> Diagnostic {
    Diagnostic::new(format!("{} is not an ed25519, RSA or age private key", path.display()))
}
