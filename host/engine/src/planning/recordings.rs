//! The folder of recordings, with a file for each host.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use plan_core::Diagnostic;
use plan_ops::HostPath;
use plan_ops::probe::{Answers, Secrecy};

use crate::Session;
use crate::downloads::file_name;

pub enum Recordings {
    /// Keep what the hosts answer.
    Record(PathBuf),
    /// Ask these, and connect to nothing.
    Replay(PathBuf),
}

fn path(folder: &Path, host: &str) -> PathBuf {
    folder.join(format!("{}.json", file_name(host)))
}

pub fn read(folder: &Path, host: &str) -> Result<Answers, Diagnostic> {
    let path = path(folder, host);
    if !path.exists() {
        return Err(Diagnostic::new(format!("{} has no recording of this host", folder.display()))
            .hint("make one with `--record`, or leave the host out with `--limit`"));
    }
    Answers::replay(&plan_inventory::read_text(&path)?).map_err(|error| error.at(path.display()))
}

pub fn write(
    folder: &Path,
    host: &str,
    session: &Session,
    sealed: &BTreeSet<HostPath>,
) -> Result<(), Diagnostic> {
    let is_secret = |bytes: &[u8]| session.mask.bytes(&mut bytes.to_vec());
    let text = session.answers.record(host, &Secrecy { sealed, is_secret: &is_secret });
    let path = path(folder, host);
    // By its keys, so that a damaged recording can be made again.
    let is_recording =
        |old: &str| ["\"format\"", "\"host\"", "\"answers\""].iter().all(|key| old.contains(key));
    let old = fs::read(&path).unwrap_or_default();
    if !old.is_empty() && !is_recording(&String::from_utf8_lossy(&old)) {
        let error = Diagnostic::cannot("write", &path, "it exists, and is not a recording");
        return Err(error.hint("give `--record` a folder of its own"));
    }
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    written.map_err(|error| Diagnostic::cannot("write", &path, error))
}
