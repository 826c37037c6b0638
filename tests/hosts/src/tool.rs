//! Finding and running the machine's own programs.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// The caller's PATH is not used: it often lacks `sbin`, and may hold shims.
pub(crate) const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) fn find(name: &str) -> PathBuf {
    env::split_paths(SYSTEM_PATH)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("test hosts need `{name}`, which is not in {SYSTEM_PATH}"))
}

pub(crate) fn command(name: &str) -> Command {
    let mut command = Command::new(find(name));
    command.env_clear().env("PATH", SYSTEM_PATH);
    command
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub(crate) fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} ended with {}:\n{stderr}", output.status);
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}
