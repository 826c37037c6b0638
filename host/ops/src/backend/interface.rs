//! All that differs between a POSIX shell and PowerShell.

use std::net::IpAddr;

use plan_core::{Diagnostic, Digest, Map, Privilege};

use super::command::Command;
use super::utf16::Utf16;
use crate::action::Action;
use crate::filesystem::{Checksum, Identity};
use crate::probe::{Answer, Output, Probe, Stop};
use crate::{Blobs, HostPath, RunOptions};

/// Gives a blob that is small enough to stand in a script.
pub type Inline<'a> = &'a dyn Fn(Digest) -> Option<Vec<u8>>;
/// Runs a command as a guard is run.
pub type StatusOf<'a> = &'a mut dyn FnMut(&str) -> Result<i32, Stop>;

/// What a host's filesystems have. The model leaves out what they lack.
pub struct Features {
    /// Owners and modes.
    pub permissions: bool,
    pub inodes: bool,
    pub mount_table: bool,
    /// Nothing is above them.
    pub drives: bool,
    /// A link is either to a file or to a directory.
    pub typed_links: bool,
    pub case_sensitive: bool,
    /// For lines in a file that has none to go by.
    pub line_ending: &'static [u8],
}

/// A default is for a backend that has nothing to add.
pub trait Backend: System + Sync {
    fn features(&self) -> &'static Features;
    /// Refuses an operation or a fact that cannot work here.
    fn check_support(
        &self,
        _name: &str,
        _: Use,
        _args: &dyn Fn() -> Map,
        _: &Privilege,
    ) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// `None` for a probe of a path that can share a script with others of its kind.
    fn own_script(&self, probe: &Probe) -> Option<String>;
    fn shared_script(&self, like: &Probe, paths: &[HostPath]) -> String;
    /// `None` for a path that [`Backend::second_script`] must ask about again.
    fn parse(&self, probes: &[Probe], output: &Output) -> Vec<Option<Answer>>;
    fn second_script(&self, _: &[HostPath]) -> String {
        String::new()
    }
    /// What it prints changes with any edit below `folder`.
    fn tree_signature_script(&self, folder: &HostPath) -> String;

    /// `unique` is a random word for temporary names.
    fn commands(&self, action: &Action, unique: &str, small: Inline<'_>) -> Vec<Command>;
    /// The commands for all of one step's actions, if it has enough to gain by it. They do not match
    /// the actions one to one, so after a failure the host must be read again.
    fn in_bulk(
        &self,
        _: &[Action],
        _unique: &str,
        _: &dyn Blobs,
        _singly: &dyn Fn(usize) -> Vec<Command>,
    ) -> Option<Vec<Command>> {
        None
    }
    /// Runs `command` so that it can be stopped, and ends with its status.
    fn supervised(
        &self,
        options: &RunOptions,
        role: Role,
        command: &str,
        stdin: Option<&[u8]>,
    ) -> String;
    /// Calls a program with arguments.
    fn command_line(&self, words: &[String]) -> String;
    fn project_script(&self, script: &[u8], args: &[String]) -> Result<ScriptCall, Diagnostic>;
    /// Fetches `url` as the file that is being written.
    fn fetch(&self, url: &str) -> String;

    fn guard_inputs(&self, guard: &str) -> GuardInputs;
    /// Whether a guard's answer comes from a program that is missing.
    fn lacks_program(&self, guard: &str, output: &Output, run: StatusOf<'_>) -> Result<bool, Stop>;

    /// `~` is the home of the user that the step runs as.
    fn absolute(
        &self,
        path: &HostPath,
        chdir: Option<&HostPath>,
        who: Result<&Identity, Stop>,
    ) -> Result<HostPath, Stop>;
    /// `path` as it is to be walked from `folder`, where the system does not walk it as it is written.
    fn rewritten(
        &self,
        _folder: &HostPath,
        _path: &HostPath,
    ) -> Result<Option<HostPath>, Diagnostic> {
        Ok(None)
    }
    /// Refuses a name that no new file may have.
    fn check_name(&self, _: &HostPath) -> Result<(), Diagnostic> {
        Ok(())
    }
    /// As a link stores it.
    fn link_target(&self, target: &HostPath) -> HostPath {
        target.clone()
    }
    /// The text of a file that is in an encoding of the system's own.
    fn decode(&self, _: &[u8]) -> Result<Option<(Utf16, String)>, Diagnostic> {
        Ok(None)
    }
}

/// What every kind of host can tell of itself.
pub trait System {
    /// As `uname` gives them: the system, the architecture, and the kernel's release.
    fn uname(&self, host: &mut dyn Ask<'_>) -> Result<[String; 3], Stop>;
    fn hostname(&self, host: &mut dyn Ask<'_>) -> Result<String, Stop>;
    fn cpus(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop>;
    /// In MiB.
    fn memory(&self, host: &mut dyn Ask<'_>) -> Result<i64, Stop>;
    fn addresses(&self, host: &mut dyn Ask<'_>) -> Result<Vec<Address>, Stop>;
    /// Where a program is, or empty text.
    fn program(&self, host: &mut dyn Ask<'_>, name: &str) -> Result<String, Stop>;
    fn can_fetch(&self, _: &mut dyn Ask<'_>) -> Result<bool, Stop> {
        Ok(true)
    }
    fn has_checksum(
        &self,
        host: &mut dyn Ask<'_>,
        path: &HostPath,
        sum: &Checksum,
    ) -> Result<bool, Stop>;
    /// A command that waits for the port, unless it is as wanted already.
    fn wait_for_port(
        &self,
        host: &mut dyn Ask<'_>,
        wait: &Wait<'_>,
    ) -> Result<Option<String>, Stop>;
}

/// A host that can be asked to run a [`Script`](crate::probe::Script).
pub trait Ask<'a> {
    /// `is_settled` if only a command can change the answer, and never an edit to a file.
    fn script(&mut self, name: &str, text: &str, is_settled: bool) -> Result<&'a Output, Stop>;
    fn is_linux(&mut self) -> Result<bool, Stop>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Operation,
    Fact,
}

/// A guard or a `validate` in PowerShell may answer with a boolean instead of a status.
#[derive(Clone, Copy)]
pub enum Role {
    Command,
    Guard,
    Validate,
}

/// What a guard's answer may depend on.
pub struct GuardInputs {
    /// Any of them may be a path.
    pub words: Vec<String>,
    /// It may read files that it does not name.
    pub is_open_ended: bool,
    pub looks_for_program: bool,
}

pub struct ScriptCall {
    pub command: String,
    /// It comes before the step's own input.
    pub input: Vec<u8>,
    /// The program that it needs, and its argument.
    pub interpreter: Vec<Vec<u8>>,
}

pub struct Wait<'a> {
    pub port: u32,
    pub listening: bool,
    pub seconds: u64,
    /// What to say on giving up, and POSIX shell text that may show why.
    pub failure: &'a str,
    pub evidence: &'a dyn Fn() -> String,
}

fields! {
    /// An address of a network interface.
    pub struct Address {
        /// Such as `eth0`.
        pub interface: String,
        /// 4 or 6.
        pub version: i64,
        /// Without the prefix length.
        pub address: String,
        /// The length of the network's prefix, in bits.
        pub prefix: i64,
        /// `global`, `link` or `host`. Loopback has `host`.
        pub scope: String,
    }
}

pub(super) fn with_usual_scope(interface: &str, address: IpAddr, prefix: i64) -> Address {
    let scope = match address {
        _ if address.is_loopback() => "host",
        IpAddr::V4(address) if address.is_link_local() => "link",
        IpAddr::V6(address) if address.is_unicast_link_local() => "link",
        _ => "global",
    };
    Address {
        interface: interface.to_owned(),
        version: if address.is_ipv4() { 4 } else { 6 },
        address: address.to_string(),
        prefix,
        scope: scope.to_owned(),
    }
}
