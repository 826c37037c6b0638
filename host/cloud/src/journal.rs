//! What `plan` is about to make, and what it made: one file for each name in an account.
//!
//! An entry reaches the disk before the call that it describes is sent. Whoever holds its lock is
//! the only one to act on that name, and the kernel frees the lock however `plan` ends.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use plan_core::{Diagnostic, Digest, Result};
use serde::{Deserialize, Serialize};

use crate::{Mark, Patience};

const FORMAT: u32 = 1;
const LOCK_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JournalEntry {
    format: u32,
    pub account: String,
    pub region: Option<String>,
    pub name: String,
    #[serde(flatten)]
    pub mark: Mark,
    pub map: Option<PathBuf>,
    /// When the last call to make it was sent, in seconds since 1970. None where none can have worked.
    pub sent: Option<u64>,
    /// A digest of that call.
    pub request: Option<String>,
    /// On Proxmox, the id that was asked for: it may have gone to someone else.
    pub id: Option<String>,
    /// Its spot request stays when the instance goes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub persistent_spot: bool,
}

impl JournalEntry {
    pub fn new(account: &str, region: Option<&str>, name: &str, mark: Mark) -> Self {
        let (account, name, region) = (account.into(), name.into(), region.map(Into::into));
        Self { format: FORMAT, account, region, name, mark, ..Self::default() }
    }

    pub fn was_sent_within(&self, time: Duration) -> bool {
        self.sent.is_some_and(|sent| now().abs_diff(sent) < time.as_secs())
    }
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub fn nonce() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::new(format!("cannot get random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}

/// Safe as a file's name, whatever the parts hold.
pub fn digest(parts: &[&str]) -> String {
    hex::encode(&Digest::of(parts.join("\0").as_bytes()).0[..16])
}

pub struct Journal {
    pub folder: PathBuf,
}

impl Journal {
    pub fn entries(&self) -> Result<Vec<JournalEntry>> {
        let unreadable = |error| Diagnostic::cannot("read", &self.folder, error);
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.map_err(unreadable)?,
        };
        let mut entries = Vec::new();
        for file in files {
            let path = file.map_err(unreadable)?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                entries.extend(read(&path)?);
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    pub fn entry(&self, account: &str, name: &str) -> Result<Option<JournalEntry>> {
        read(&self.path(account, name))
    }

    pub fn path(&self, account: &str, name: &str) -> PathBuf {
        self.folder.join(digest(&[account, name]) + ".json")
    }

    /// Waits for any other run that is working on this name, and says so.
    pub async fn lock(&self, account: &str, name: &str, say: &dyn Fn(&str)) -> Result<Lock> {
        let path = self.path(account, name);
        let lock_path = path.with_extension("lock");
        let failed = |error| Diagnostic::cannot("lock", &lock_path, error);
        let file =
            make_folder(&self.folder).and_then(|()| File::create(&lock_path)).map_err(failed)?;
        let (patience, mut notice) =
            (Patience::new(LOCK_TIMEOUT), Some("waiting for another `plan`"));
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { path, _file: file }),
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                Err(TryLockError::WouldBlock) => notice.take().into_iter().for_each(say),
            }
            if !patience.pause().await {
                return Err(Diagnostic::new("another `plan` has been working on it for an hour"));
            }
        }
    }
}

pub struct Lock {
    pub path: PathBuf,
    _file: File,
}

impl Lock {
    pub fn read(&self) -> Result<Option<JournalEntry>> {
        read(&self.path)
    }

    pub fn write(&self, entry: &JournalEntry) -> Result<()> {
        let json = serde_json::to_vec_pretty(entry);
        write(&self.path, &json.map_err(|error| Diagnostic::cannot("write", &self.path, error))?)
    }

    pub fn forget(&self) -> Result<()> {
        remove(&self.path)
    }

    /// For when it is certain that no machine is left of the entry's calls.
    pub fn abandon(&self, entry: &mut JournalEntry) -> Result<()> {
        (entry.sent, entry.id, entry.mark.unfinished) = (None, None, true);
        self.forget()
    }
}

fn read(path: &Path) -> Result<Option<JournalEntry>> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(|error| Diagnostic::cannot("read", path, error))?,
    };
    let damaged = |error| {
        Diagnostic::new(format!("this entry of the journal is damaged: {error}"))
            .at(path.display())
            .hint("see at the provider whether a machine is still being made, then delete the file")
    };
    match serde_json::from_slice::<Version>(&bytes).map_err(damaged)?.format {
        FORMAT => serde_json::from_slice(&bytes).map(Some).map_err(damaged),
        other => Err(Diagnostic::new(format!(
            "this entry of the journal has format {other}, and this `plan` reads format {FORMAT}"
        ))
        .at(path.display())),
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// All or nothing, and on the disk when it returns.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        make_folder(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(|error| Diagnostic::cannot("write", path, error))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::cannot("remove", path, error))
        }
        _ => Ok(()),
    }
}

#[test]
fn an_entry_of_format_1_is_found_and_read_whole() {
    let stored = serde_json::json!({
        "format": 1, "account": "123", "region": "eu-west-1", "name": "web", "nonce": "00ff",
        "provider": "aws", "profile": "small", "unfinished": true, "map": "/site.map",
        "sent": 1_700_000_000, "request": "ab", "id": "101",
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dec94292324979b4d4edaa53f2406aad.json");
    fs::write(path, stored.to_string()).unwrap();
    let entry = Journal { folder: folder.path().into() }.entry("123", "web").unwrap().unwrap();
    let read = serde_json::to_value(entry).unwrap();
    for (key, value) in stored.as_object().unwrap() {
        assert_eq!(&read[key], value, "{key}");
    }
}
