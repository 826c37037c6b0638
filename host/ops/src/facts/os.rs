//! What `uname` says.

use crate::model::{Fact, Host, Stop};
use crate::operations::server::hostname::current_hostname;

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

fn uname(host: &mut Host<'_>, part: usize) -> Result<String, Stop> {
    Ok(std::mem::take(&mut host.backend().uname(host)?[part]))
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
