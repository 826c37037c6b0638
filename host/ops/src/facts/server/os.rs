//! What `uname` says.

use crate::catalogue::Fact;
use crate::model::{Host, Stop};
use crate::operations::server::current_hostname;
use crate::windows;

fields! {
    /// The operating system as `uname -s` names it, such as `Linux`, or `Windows`, where commands run in PowerShell.
    pub struct Os {}
}

fields! {
    /// The architecture as `uname -m` names it, such as `x86_64` or `aarch64`.
    pub struct Arch {}
}

fields! {
    /// The release of the running kernel, as `uname -r` gives it, or Windows' version, such as `10.0.20348`.
    pub struct KernelVersion {}
}

fields! {
    /// The name that the host has for itself.
    pub struct Hostname {}
}

/// One probe serves all three, since a deploy pays a round trip for each new one.
fn uname(host: &mut Host<'_>, line: usize) -> Result<String, Stop> {
    if host.is_windows() {
        let system = windows::facts::system(host)?;
        return Ok(["Windows", &system.arch, &system.version][line].to_owned());
    }
    let text = host.output("uname", "uname -s && uname -m && uname -r")?.succeeded("uname")?;
    Ok(text.lines().nth(line).unwrap_or_default().to_owned())
}

impl Fact for Os {
    type Output = String;

    fn read(&self, host: &mut Host<'_>) -> Result<String, Stop> {
        uname(host, 0)
    }
}

impl Fact for Arch {
    type Output = String;

    fn read(&self, host: &mut Host<'_>) -> Result<String, Stop> {
        uname(host, 1)
    }
}

impl Fact for KernelVersion {
    type Output = String;

    fn read(&self, host: &mut Host<'_>) -> Result<String, Stop> {
        uname(host, 2)
    }
}

impl Fact for Hostname {
    type Output = String;

    fn read(&self, host: &mut Host<'_>) -> Result<String, Stop> {
        current_hostname(host)
    }
}
