//! A shell script that owns something, and cleans it up when its stdin closes.
//!
//! The kernel closes the pipe however the test process ends, so a killed test is cleaned up by
//! the same code as a dropped value.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// Only there so that a broken start is reported: a loaded machine must never reach it.
const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Supervisor {
    child: Child,
    log: PathBuf,
}

impl Supervisor {
    pub(crate) fn spawn(command: &mut Command, log: &Path) -> Supervisor {
        let file = File::options().create(true).append(true).open(log).expect("create the log");
        let child = command
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(file.try_clone().expect("share the log"))
            .stderr(file)
            // Ctrl-C goes to the test's whole group, and the supervisor has to outlive it.
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Supervisor { child, log: log.to_owned() }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Polls until `ready` gives a value. Panics with the log if the script ends first.
    pub(crate) fn wait_for<T>(&self, what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            if let Some(value) = ready() {
                return value;
            }
            let running = self.is_running();
            let waited = started.elapsed();
            assert!(running && waited < PATIENCE, "gave up waiting for {what}:\n{}", self.log());
            thread::sleep(
                (waited / 10).clamp(Duration::from_millis(1), Duration::from_millis(200)),
            );
        }
    }

    /// Does not reap the script, so that its pid stays ours.
    fn is_running(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // `wait` closes stdin first.
        let _ = self.child.wait();
    }
}
