//! Processors, memory and addresses.

use crate::backend::Address;
use crate::model::{Fact, Host, Stop};

fields! {
    /// How many processors a program on the host may use, as `nproc` counts them, or on macOS and the BSDs `sysctl`.
    pub struct Cpus {}
}

impl Fact for Cpus {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        host.backend().cpus(host)
    }
}

fields! {
    /// The total of usable memory in MiB, from `/proc/meminfo`, or on macOS and the BSDs from `sysctl`.
    pub struct Memory {}
}

impl Fact for Memory {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        host.backend().memory(host)
    }
}

fields! {
    /// The host's IP addresses, in the order that `ip address` lists them, or on macOS and the BSDs `ifconfig`.
    pub struct Addresses {}
}

impl Fact for Addresses {
    type Output = Vec<Address>;

    fn read(&self, host: &mut Host<'_>) -> Result<Vec<Address>, Stop> {
        host.backend().addresses(host)
    }
}
