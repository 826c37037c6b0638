//! A command that the user typed, outside any deploy.

use std::time::Duration;

use plan_core::{Dialect, powershell, shell};

use super::Command;
use crate::RunOptions;
use crate::options::Role;

impl Command {
    /// The script for it. One word is shell text, and several are a program and its arguments.
    pub fn ad_hoc(dialect: Dialect, words: &[String], timeout: Option<Duration>) -> String {
        let line = match (words, dialect) {
            ([line], _) => line.clone(),
            (_, Dialect::Posix) => shell::quote_all(words),
            (_, Dialect::PowerShell) => words
                .iter()
                .fold("&".to_owned(), |line, word| line + " " + &powershell::quote(word)),
        };
        let options = RunOptions { timeout, ..RunOptions::default() };
        match dialect {
            Dialect::Posix => options.script(&line, None),
            Dialect::PowerShell => options.call(Role::Command, &line, None, None),
        }
    }
}
