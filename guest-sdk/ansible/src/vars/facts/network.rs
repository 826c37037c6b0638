//! Facts of interfaces, addresses and name servers.

use std::net::Ipv4Addr;

use minijinja::Value;

use super::{Facts, Group, Sections, facts};
use crate::vars::{self, map};

/// Looking up a route sends nothing.
pub static NETWORK: Group = Group {
    names: "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses dns",
    script: r#"PATH=$PATH:/sbin:/usr/sbin
s links; ip -o link
s addresses; ip -o address
s route4; ip -4 route get 8.8.8.8
s route6; ip -6 route get 2404:6800:400a:800::1012
s resolver; cat /etc/resolv.conf
"#,
    read,
    changes: true,
};

/// Each interface is a fact, and any other name should cost no round trip.
pub fn may_be_interface(name: &str) -> bool {
    let is_usual = ["en", "eth", "wl", "br", "bond", "docker", "tun", "wg", "tailscale", "vlan"]
        .iter()
        .any(|it| name.starts_with(it));
    name == "lo" || is_usual && name != "env" || name.ends_with(|c: char| c.is_ascii_digit())
}

fn after<'a>(line: &'a str, word: &str) -> Option<&'a str> {
    line.split_whitespace().skip_while(|it| *it != word).nth(1)
}

fn name_of(line: &str) -> &str {
    line.split_whitespace().nth(1).and_then(|it| it.split(['@', ':']).next()).unwrap_or_default()
}

fn address(line: &str, family: &str) -> Option<Vec<(&'static str, Value)>> {
    let written = after(line, family)?;
    let (address, prefix) = written.split_once('/').unwrap_or((written, "32"));
    let Ok(number) = address.parse::<Ipv4Addr>() else {
        return Some(vec![
            ("address", address.into()),
            ("prefix", prefix.into()),
            ("scope", after(line, "scope").into()),
        ]);
    };
    let mask = Ipv4Addr::from(
        u32::MAX.checked_shl(32u32.saturating_sub(prefix.parse().ok()?)).unwrap_or(0),
    );
    Some(vec![
        ("address", address.into()),
        ("broadcast", after(line, "brd").unwrap_or_default().into()),
        ("netmask", mask.to_string().into()),
        ("network", (number & mask).to_string().into()),
        ("prefix", prefix.into()),
    ])
}

fn link(line: &str) -> Vec<(&'static str, Value)> {
    let mtu = after(line, "mtu").and_then(|it| it.parse::<i64>().ok());
    let kind = if line.contains("link/loopback") { "loopback" } else { "ether" };
    let hardware = after(line, "link/ether").map(|it| ("macaddress", it.into()));
    [("mtu", mtu.into()), ("type", kind.into())].into_iter().chain(hardware).collect()
}

fn read(found: &Sections) -> Facts {
    let (links, addresses) = (|| found.get("links").lines(), || found.get("addresses").lines());
    let default = |section, family| {
        let route = found.get(section);
        let (device, source) = (after(route, "dev")?, after(route, "src")?);
        let mut fields = addresses()
            .filter_map(|it| address(it, family))
            .find(|it| it[0].1.as_str() == Some(source))?;
        fields.extend(links().filter(|it| name_of(it) == device).flat_map(link));
        fields.extend([("interface", device.into()), ("alias", device.into())]);
        fields.extend(after(route, "via").map(|it| ("gateway", it.into())));
        Some(fields)
    };
    let all = |family| {
        addresses()
            .filter(|it| name_of(it) != "lo")
            .filter_map(|it| Some(address(it, family)?.remove(0).1))
            .collect()
    };
    let setting = |key| {
        Value::from_iter(
            found
                .get("resolver")
                .lines()
                .filter_map(|it| it.strip_prefix(key))
                .flat_map(str::split_whitespace),
        )
    };
    let resolver = [("nameservers", setting("nameserver")), ("search", setting("search"))];
    let mut facts = facts([
        ("interfaces", links().map(name_of).collect()),
        ("default_ipv4", map(default("route4", "inet").unwrap_or_default())),
        ("default_ipv6", map(default("route6", "inet6").unwrap_or_default())),
        ("all_ipv4_addresses", all("inet")),
        ("all_ipv6_addresses", all("inet6")),
        ("dns", map(resolver.into_iter().filter(|(_, it)| vars::items(it).next().is_some()))),
    ]);
    for line in links() {
        let own = |family| {
            Vec::from_iter(
                addresses()
                    .filter(|it| name_of(it) == name_of(line))
                    .filter_map(|it| address(it, family))
                    .map(map),
            )
        };
        let (mut fields, mut old, new) = (link(line), own("inet").into_iter(), own("inet6"));
        fields.extend([
            ("device", name_of(line).into()),
            ("active", (after(line, "state") != Some("DOWN")).into()),
        ]);
        fields.extend(old.next().map(|it| ("ipv4", it)));
        fields.extend(
            [("ipv4_secondaries", Vec::from_iter(old)), ("ipv6", new)]
                .into_iter()
                .filter(|it| !it.1.is_empty())
                .map(|(name, it)| (name, it.into())),
        );
        facts.push((name_of(line).replace('-', "_"), map(fields)));
    }
    facts
}
