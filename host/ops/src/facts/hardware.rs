//! Processors, memory and network addresses.

use std::net::IpAddr;

use plan_core::powershell::Call;

use crate::catalogue::Fact;
use crate::model::{Host, Stop};
use crate::windows::facts::{number, system};

fields! {
    /// How many processors a program on the host may use, as `nproc` counts them.
    pub struct Cpus {}
}

impl Fact for Cpus {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        if host.is_windows() {
            return number(&system(host)?.cpus);
        }
        let text = host.output("nproc || getconf _NPROCESSORS_ONLN")?.succeeded("nproc")?;
        text.trim().parse().map_err(|_| Stop::error("`nproc` did not print a number"))
    }
}

fields! {
    /// The total of usable memory in MiB, from `/proc/meminfo`.
    pub struct Memory {}
}

impl Fact for Memory {
    type Output = i64;

    fn read(&self, host: &mut Host<'_>) -> Result<i64, Stop> {
        if host.is_windows() {
            return Ok(number(&host.call(Call::new("Send-Memory"), "measuring the memory")?)? >> 20);
        }
        let text = host.output("cat /proc/meminfo")?.succeeded("reading /proc/meminfo")?;
        let total = text.lines().find_map(|line| line.strip_prefix("MemTotal:"));
        let kib = total.and_then(|total| total.split_whitespace().next()?.parse::<i64>().ok());
        kib.map(|kib| kib / 1024).ok_or_else(|| Stop::error("/proc/meminfo has no `MemTotal`"))
    }
}

fields! {
    /// The host's IP addresses, in the order that `ip address` lists them.
    pub struct Addresses {}
}

fields! {
    /// An address of a network interface.
    pub struct Address {
        /// Such as `eth0`.
        interface: String,
        /// 4 or 6.
        version: i64,
        /// Without the prefix length.
        address: String,
        /// The length of the network's prefix, in bits.
        prefix: i64,
        /// `global`, `link` or `host`. Loopback has `host`.
        scope: String,
    }
}

impl Fact for Addresses {
    type Output = Vec<Address>;

    fn read(&self, host: &mut Host<'_>) -> Result<Vec<Address>, Stop> {
        if host.is_windows() {
            let text = host.call(Call::new("Send-Addresses"), "listing the addresses")?;
            return Ok(text.lines().filter_map(windows_address).collect());
        }
        let output = host.output("PATH=$PATH:/usr/sbin:/sbin ip -o address show")?;
        Ok(output.succeeded("ip")?.lines().filter_map(address).collect())
    }
}

/// Of a line like `10.0.0.2 24 Ethernet 2`.
fn windows_address(line: &str) -> Option<Address> {
    let mut words = line.splitn(3, ' ');
    let (address, prefix): (IpAddr, i64) =
        (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let scope = match address {
        _ if address.is_loopback() => "host",
        IpAddr::V4(address) if address.is_link_local() => "link",
        IpAddr::V6(address) if address.is_unicast_link_local() => "link",
        _ => "global",
    };
    Some(Address {
        interface: words.next()?.to_owned(),
        version: if address.is_ipv4() { 4 } else { 6 },
        address: address.to_string(),
        prefix,
        scope: scope.to_owned(),
    })
}

/// Of a line like `2: eth0    inet 10.0.0.2/24 brd 10.0.0.255 scope global eth0`.
fn address(line: &str) -> Option<Address> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [_, interface, family @ ("inet" | "inet6"), local, ref rest @ ..] = words[..] else {
        return None;
    };
    let after = |key: &str| rest.windows(2).find(|pair| pair[0] == key).map(|pair| pair[1]);
    // On a point-to-point link, the prefix stands with the peer's address.
    let (_, prefix) = after("peer").unwrap_or(local).split_once('/')?;
    Some(Address {
        interface: interface.to_owned(),
        version: if family == "inet" { 4 } else { 6 },
        address: local.split('/').next()?.to_owned(),
        prefix: prefix.parse().ok()?,
        scope: after("scope")?.trim_end_matches('\\').to_owned(),
    })
}
