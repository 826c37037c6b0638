//! Reads format 1, which knows a script of `plan`'s own by its text, and so only while that stays the same.

use std::collections::BTreeMap;

use plan_core::Privilege;
use serde::Deserialize;

use super::wire;
use crate::probe::Probe;

#[derive(Deserialize)]
pub struct File {
    host: String,
    windows: bool,
    /// They have only gained fields. An account was a list of its name and its id, which reads the same.
    answers: BTreeMap<String, wire::Answer>,
}

impl From<File> for wire::File {
    fn from(File { host, windows, answers }: File) -> wire::File {
        let shell = if windows { wire::Shell::PowerShell } else { wire::Shell::Posix };
        wire::File { format: 1, host, shell, answers }
    }
}

pub fn key(who: &Privilege, probe: &Probe) -> String {
    wire::key_with(who, probe, |_, text| text)
}
