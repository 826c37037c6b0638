//! Network addresses.

use std::net::{IpAddr, Ipv4Addr};

use plan_core::Diagnostic;
use plan_core::powershell::Call;

use crate::catalogue::Fact;
use crate::model::{Host, LINUX, Stop};

fields! {
    /// The host's IP addresses, in the order that `ip address` lists them, or on macOS and the BSDs `ifconfig`.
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
        let output = host.output("addresses", "PATH=$PATH:/usr/sbin:/sbin ip -o address show");
        if host.kernel()? != LINUX {
            let output = host.output("bsd.addresses", "PATH=$PATH:/usr/sbin:/sbin ifconfig -a")?;
            return Ok(bsd_addresses(&output.succeeded("ifconfig")?));
        }
        let output = output?;
        if output.status == 127 {
            let error = Diagnostic::new("`ip` is not installed");
            return Err(error.hint("it is in the package `iproute2`, or `iproute`").into());
        }
        Ok(output.succeeded("ip")?.lines().filter_map(address).collect())
    }
}

/// Of a line like `10.0.0.2 24 Ethernet 2`.
fn windows_address(line: &str) -> Option<Address> {
    let mut words = line.splitn(3, ' ');
    let (address, prefix): (IpAddr, i64) =
        (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some(with_usual_scope(words.next()?, address, prefix))
}

/// Of paragraphs that start like `em0: flags=…`.
fn bsd_addresses(text: &str) -> Vec<Address> {
    let mut interface = "";
    let read = |line| {
        if let Some((name, _)) =
            str::split_once(line, ": ").filter(|_| !line.starts_with([' ', '\t']))
        {
            interface = name;
        }
        bsd_address(interface, line)
    };
    text.lines().filter_map(read).collect()
}

/// Of a line like `inet 10.0.0.2 netmask 0xffffff00` or `inet6 fe80::1%lo0 prefixlen 64`, or NetBSD's `inet 10.0.0.2/24`.
fn bsd_address(interface: &str, line: &str) -> Option<Address> {
    let words: Vec<&str> = line.split_whitespace().filter(|word| *word != "alias").collect();
    let ["inet" | "inet6", local, ref rest @ ..] = words[..] else { return None };
    let after = |key: &str| rest.windows(2).find(|pair| pair[0] == key).map(|pair| pair[1]);
    let mask = after("netmask").and_then(|mask| match mask.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => mask.parse::<Ipv4Addr>().ok().map(u32::from),
    });
    let length = words.iter().find_map(|word| word.split_once('/')).map(|(_, length)| length);
    let prefix = match mask {
        Some(mask) => mask.count_ones().into(),
        None => after("prefixlen").or(length)?.parse().ok()?,
    };
    Some(with_usual_scope(interface, local.split(['%', '/']).next()?.parse().ok()?, prefix))
}

fn with_usual_scope(interface: &str, address: IpAddr, prefix: i64) -> Address {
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

#[cfg(test)]
mod tests {
    #[test]
    fn each_bsd_s_ifconfig_is_read() {
        let text = "lo0: flags=8049<UP> mtu 16384\n\tinet 127.0.0.1 netmask 0xff000000\n\
                    \tinet6 fe80::1%lo0 prefixlen 64 scopeid 0x1\n\
                    tun0: flags=1\n\tstatus: active\n\ttunnel inet 192.0.2.8 --> 192.0.2.9\n\
                    \tinet 10.0.0.2 --> 10.0.0.1 netmask 0xffffffff\n\
                    wm0: flags=1\n\tinet alias 192.0.2.2/24 broadcast 192.0.2.255\n\tinet6 fe80::2%wm0/64 flags 0\n";
        let found: Vec<String> = super::bsd_addresses(text)
            .iter()
            .map(|it| format!("{} {}/{} {}", it.interface, it.address, it.prefix, it.scope))
            .collect();
        let expected = [
            "lo0 127.0.0.1/8 host",
            "lo0 fe80::1/64 link",
            "tun0 10.0.0.2/32 global",
            "wm0 192.0.2.2/24 global",
            "wm0 fe80::2/64 link",
        ];
        assert_eq!(found, expected);
    }
}
