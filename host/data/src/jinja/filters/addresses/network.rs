//! An IP address with the length of its network's prefix.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Not reached from the internet, by IANA's registries of special addresses.
const NOT_GLOBAL: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "240.0.0.0/4",
    "::/127",
    "::ffff:0:0/96",
    "64:ff9b:1::/48",
    "100::/64",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "fc00::/7",
    "fe80::/10",
];

#[derive(Clone, Copy)]
pub struct Network {
    pub address: u128,
    pub prefix: u32,
    /// 32 or 128.
    pub bits: u32,
}

impl Network {
    /// An address or its number, and perhaps `/` and a prefix or a mask. A small number is of
    /// version 4 unless `version` is 6.
    pub fn parse(text: &str, version: Option<i64>) -> Option<Network> {
        let (address, mask) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
        let (address, bits) = match address.parse::<IpAddr>() {
            Ok(IpAddr::V4(address)) => (address.to_bits().into(), 32),
            Ok(IpAddr::V6(address)) => (address.to_bits(), 128),
            Err(_) => {
                let number: u128 = address.parse().ok().filter(|_| !address.starts_with('+'))?;
                (number, if number >> 32 == 0 && version != Some(6) { 32 } else { 128 })
            }
        };
        let single = Network { address, prefix: bits, bits };
        let Some(mask) = mask else { return Some(single) };
        let prefix = mask.parse().ok().or_else(|| {
            let mask = mask.parse::<IpAddr>().ok()?;
            let with = |prefix| Network { prefix, ..single };
            (0..=bits)
                .find(|it| single.ip(with(*it).netmask()) == mask)
                .or_else(|| (0..=bits).find(|it| single.ip(with(*it).hostmask()) == mask))
        });
        Some(Network { prefix: prefix.filter(|it| *it <= bits)?, ..single })
    }

    pub fn version(self) -> i64 {
        if self.bits == 32 { 4 } else { 6 }
    }

    /// Also the number of addresses, less one.
    pub fn hostmask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits + self.prefix).unwrap_or(0)
    }

    pub fn netmask(self) -> u128 {
        u128::MAX >> (128 - self.bits) ^ self.hostmask()
    }

    pub fn first(self) -> u128 {
        self.address & self.netmask()
    }

    pub fn last(self) -> u128 {
        self.address | self.hostmask()
    }

    /// The address of this version that has that number.
    pub fn ip(self, number: u128) -> IpAddr {
        if self.bits == 32 {
            Ipv4Addr::from_bits(number as u32).into()
        } else {
            Ipv6Addr::from_bits(number).into()
        }
    }

    pub fn at(self, address: u128) -> Network {
        Network { address, ..self }
    }

    pub fn contains(self, other: Network) -> bool {
        self.bits == other.bits && self.first() <= other.first() && other.last() <= self.last()
    }

    /// Whether the address is in one of these networks.
    pub fn is_in(self, networks: &[&str]) -> bool {
        let single = Network { prefix: self.bits, ..self };
        networks.iter().filter_map(|it| Network::parse(it, None)).any(|it| it.contains(single))
    }

    pub fn is_global(self) -> bool {
        !self.is_in(NOT_GLOBAL)
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.ip(self.address), self.prefix)
    }
}
