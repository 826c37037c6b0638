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
    let (text, path) = (
        session.answers.record(host, &Secrecy { sealed, is_secret: &is_secret }),
        path(folder, host),
    );
    // By its keys, so that a damaged recording can be made again.
    let is_recording =
        |old: &str| ["\"format\"", "\"host\"", "\"answers\""].iter().all(|key| old.contains(key));
    if fs::read(&path)
        .is_ok_and(|old| !old.is_empty() && !is_recording(&String::from_utf8_lossy(&old)))
    {
        let problem = format!("cannot write {}: it exists, and is not a recording", path.display());
        return Err(Diagnostic::new(problem).hint("give `--record` a folder of its own"));
    }
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", path.display())))
}
