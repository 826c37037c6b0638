//! Windows hosts. Scripts are calls of functions that each shell is sent once.

mod actions;
mod probes;
mod script;
pub mod support;
mod system;

use bstr::ByteSlice;
use plan_core::{Diagnostic, Map, Privilege, powershell};

use super::command::Command;
use super::interface::{Backend, Features, GuardInputs, Inline, Role, ScriptCall, StatusOf, Use};
use super::utf16::Utf16;
use crate::action::Action;
use crate::filesystem::Identity;
use crate::probe::{Answer, Output, Probe, Stop};
use crate::schema::windows_path;
use crate::{HostPath, RunOptions};

pub const LIBRARY: &str = concat!(
    include_str!("read.ps1"),
    include_str!("write.ps1"),
    include_str!("command.ps1"),
    include_str!("facts.ps1")
);

pub struct PowerShell;

impl Backend for PowerShell {
    fn features(&self) -> &'static Features {
        &Features {
            permissions: false,
            inodes: false,
            mount_table: false,
            drives: true,
            typed_links: true,
            case_sensitive: false,
            line_ending: b"\r\n",
        }
    }

    fn check_support(
        &self,
        name: &str,
        usage: Use,
        args: &dyn Fn() -> Map,
        who: &Privilege,
    ) -> Result<(), Diagnostic> {
        support::check(name, usage, &args(), who)
    }

    fn own_script(&self, probe: &Probe) -> Option<String> {
        probes::own_script(probe)
    }

    fn shared_script(&self, like: &Probe, paths: &[HostPath]) -> String {
        probes::shared_script(like, paths)
    }

    fn parse(&self, probes: &[Probe], output: &Output) -> Vec<Option<Answer>> {
        probes::parse(probes, output).into_iter().map(Some).collect()
    }

    fn tree_signature_script(&self, folder: &HostPath) -> String {
        powershell::Call::new("Send-TreeSignature").text(folder.for_powershell()).line()
    }

    fn commands(&self, action: &Action, unique: &str, small: Inline<'_>) -> Vec<Command> {
        actions::commands(action, unique, small)
    }

    fn supervised(
        &self,
        options: &RunOptions,
        role: Role,
        text: &str,
        stdin: Option<&[u8]>,
    ) -> String {
        script::supervised(options, role, text, stdin, None)
    }

    fn command_line(&self, words: &[String]) -> String {
        words.iter().fold("&".to_owned(), |line, word| line + " " + &powershell::quote(word))
    }

    fn project_script(&self, script: &[u8], args: &[String]) -> Result<ScriptCall, Diagnostic> {
        script::project_script(script, args)
    }

    fn fetch(&self, url: &str) -> String {
        script::fetch(url)
    }

    /// Paths often hold spaces and backslashes.
    fn guard_inputs(&self, guard: &str) -> GuardInputs {
        let words = guard.split(['\'', '"']).chain(guard.split_whitespace()).map(str::to_owned);
        GuardInputs { words: words.collect(), is_open_ended: true, looks_for_program: false }
    }

    fn lacks_program(&self, _: &str, output: &Output, _: StatusOf<'_>) -> Result<bool, Stop> {
        Ok(output.stderr.contains_str("is not recognized as"))
    }

    /// A relative path starts at `chdir`, and that at the user's profile.
    fn absolute(
        &self,
        path: &HostPath,
        chdir: Option<&HostPath>,
        who: Result<&Identity, Stop>,
    ) -> Result<HostPath, Stop> {
        if path.is_windows() || path.has_drive() {
            return Ok(windows_path::resolve(None, path)?);
        }
        let home = &who?.home;
        let from = |base: &HostPath, path: &HostPath| match windows_path::in_home(path) {
            Some(rest) => windows_path::resolve(Some(home), &rest),
            None => windows_path::resolve(Some(base), path),
        };
        let base = chdir.map(|folder| from(home, folder)).transpose()?;
        Ok(from(base.as_ref().unwrap_or(home), path)?)
    }

    fn rewritten(
        &self,
        folder: &HostPath,
        path: &HostPath,
    ) -> Result<Option<HostPath>, Diagnostic> {
        windows_path::resolve(Some(folder), path).map(Some)
    }

    fn check_name(&self, path: &HostPath) -> Result<(), Diagnostic> {
        windows_path::check_name(path)
    }

    fn link_target(&self, target: &HostPath) -> HostPath {
        HostPath::new(target.bytes().replace("/", "\\"))
    }

    fn decode(&self, bytes: &[u8]) -> Result<Option<(Utf16, String)>, Diagnostic> {
        Utf16::decode(bytes)
    }
}
