//! A private folder for plain text, in memory where that can be had. It takes an editor's swap files too.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use plan_core::{Diagnostic, Notifier};

pub struct Scratch {
    pub path: PathBuf,
    /// Runs `scratch.sh`.
    keeper: Child,
}

impl Scratch {
    pub fn new(notifier: Notifier) -> io::Result<Scratch> {
        let make = |parent: PathBuf| {
            let private = fs::Permissions::from_mode(0o700);
            tempfile::Builder::new().prefix("plan-").permissions(private).tempdir_in(parent)
        };
        let in_memory = env::var_os("XDG_RUNTIME_DIR").into_iter().chain(["/dev/shm".into()]);
        let mut in_memory = in_memory.map(PathBuf::from).filter(|parent| parent.is_absolute());
        let (folder, place) = match in_memory.find_map(|parent| make(parent).ok()) {
            Some(folder) => (folder, "memory"),
            None => (make(env::temp_dir())?, "disk"),
        };
        let mut keeper = Command::new("sh")
            .args(["-c", include_str!("scratch.sh"), "sh", place])
            .arg(folder.path())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut place = String::new();
        BufReader::new(keeper.stdout.take().expect("it was piped")).read_line(&mut place)?;
        if place != "memory\n" {
            let warning = Diagnostic::new("the plain text is on disk while it is edited")
                .hint("set XDG_RUNTIME_DIR to a folder in memory");
            notifier.warn(&warning);
        }
        Ok(Scratch { path: folder.keep(), keeper })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.keeper.wait();
    }
}
