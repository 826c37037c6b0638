//! The `ipaddr` family. What is no address gives false, and a query that does not apply gives null.

mod network;

use minijinja::Value;

use self::network::Network;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::secrets::known_text;
use crate::jinja::values::is_list;

pub const FILTERS: &[Definition] = &[
    ("ipaddr", "query version", |call| filter(call, call.integer("version")?)),
    ("ipv4", "query", |call| filter(call, Some(4))),
    ("ipv6", "query", |call| filter(call, Some(6))),
    ("ipwrap", "", |call| {
        if is_list(call.input) {
            call.items()?.iter().map(|it| wrap(call, it)).collect()
        } else {
            wrap(call, call.input)
        }
    }),
];

const LINK_LOCAL: &[&str] = &["169.254.0.0/16", "fe80::/10"];
const LOOPBACK: &[&str] = &["127.0.0.0/8", "::1"];
const MULTICAST: &[&str] = &["224.0.0.0/4", "ff00::/8"];

fn wrap(call: &Call, value: &Value) -> Outcome {
    let text = known_text(call.state, value)?;
    Ok(match Network::parse(&text, None).filter(|it| it.version() == 6) {
        Some(net) if text.contains('/') => {
            format!("[{}]/{}", net.ip(net.address), net.prefix).into()
        }
        Some(net) => format!("[{}]", net.ip(net.address)).into(),
        None => value.clone(),
    })
}

fn filter(call: &Call, version: Option<i64>) -> Outcome {
    let query = call.word_or("query", "")?;
    let one = |value: &Value| {
        let text = known_text(call.state, value)?;
        let net = Network::parse(&text, version)
            .filter(|it| value.is_true() && version.is_none_or(|v| v == it.version()));
        net.map_or(Ok(false.into()), |net| answer(call, net, &text, &query))
    };
    if !is_list(call.input) {
        return one(call.input);
    }
    call.items()?.iter().map(one).filter(|it| it.as_ref().map_or(true, Value::is_true)).collect()
}

fn answer(call: &Call, net: Network, typed: &str, query: &str) -> Outcome {
    let (is_single, has_prefix) = (net.hostmask() == 0, typed.contains('/'));
    let ip = |number| Value::from(net.ip(number).to_string());
    let with_prefix = |number| Value::from(net.at(number).to_string());
    let normal = if has_prefix { with_prefix(net.address) } else { ip(net.address) };
    let as_given = if typed.contains(['.', ':']) { typed.into() } else { with_prefix(net.address) };
    let only_if = |holds: bool, value: Value| if holds { value } else { ().into() };
    // A network of two has no addresses of its own to leave out.
    let reserved = u128::from(net.hostmask() > 1);
    let (first_usable, last_usable) = (net.first() + reserved, net.last() - reserved);
    let is_usable = |number| (first_usable..=last_usable).contains(&number);
    let is_host = net.address != net.first() || reserved == 0;
    Ok(match query {
        "" => normal,
        "address" | "ip" => only_if(is_host || net.version() == 6, ip(net.address)),
        "address/prefix" | "gateway" | "gw" | "host/prefix" | "hostnet" | "router" => {
            if is_usable(net.address) { with_prefix(net.address) } else { false.into() }
        }
        "bool" => true.into(),
        "broadcast" => only_if(reserved > 0, ip(net.last())),
        "cidr" => with_prefix(net.address),
        "first_usable" | "last_usable" | "range_usable" | "size_usable" if !has_prefix => {
            return Err(call.error(&format!("needs a network for `{query}`")));
        }
        "first_usable" => only_if(!is_single, ip(first_usable)),
        "host" => only_if(is_host, with_prefix(net.address)),
        "hostmask" | "wildcard" => ip(net.hostmask()),
        "int" if has_prefix => format!("{}/{}", net.address, net.prefix).into(),
        "int" => whole(net.address),
        "last_usable" => only_if(!is_single, ip(last_usable)),
        "link-local" => only_if(net.is_in(LINK_LOCAL), as_given),
        "lo" | "loopback" => only_if(net.is_in(LOOPBACK), as_given),
        "multicast" => only_if(net.is_in(MULTICAST), as_given),
        "net" => only_if(!is_single && net.address == net.first(), with_prefix(net.first())),
        "netmask" => ip(net.netmask()),
        "network" | "network_id" => ip(net.first()),
        "network/prefix" | "subnet" => with_prefix(net.first()),
        "prefix" => net.prefix.into(),
        "private" => only_if(!net.is_global(), as_given),
        "public" => only_if(net.is_global() && !net.is_in(MULTICAST), as_given),
        "range_usable" => {
            only_if(!is_single, format!("{}-{}", ip(first_usable), ip(last_usable)).into())
        }
        "revdns" => reverse_name(net).into(),
        "size" => whole(net.hostmask().saturating_add(1)),
        "size_usable" => whole(if is_single { 0 } else { last_usable - first_usable + 1 }),
        "type" => {
            if is_single || net.address != net.first() { "address" } else { "network" }.into()
        }
        "unicast" => only_if(!net.is_in(MULTICAST), as_given),
        "version" => net.version().into(),
        _ => match (query.parse::<i128>(), Network::parse(query, None)) {
            (Ok(_), _) if is_single => normal,
            (Ok(index), _) => nth(net, index).map_or(false.into(), with_prefix),
            (_, Some(outer)) => only_if(outer.contains(net), as_given),
            _ => return Err(call.error(&format!("has no query `{query}`"))),
        },
    })
}

fn whole(number: u128) -> Value {
    u64::try_from(number).map_or(number.into(), Value::from)
}

/// A negative index counts from the end.
fn nth(net: Network, index: i128) -> Option<u128> {
    let distance = if index < 0 { !index } else { index }.unsigned_abs();
    (distance <= net.hostmask())
        .then(|| if index < 0 { net.last() - distance } else { net.first() + distance })
}

fn reverse_name(net: Network) -> String {
    if net.version() == 4 {
        (0..4).map(|at| format!("{}.", net.address >> (8 * at) & 255)).collect::<String>()
            + "in-addr.arpa."
    } else {
        (0..32).map(|at| format!("{:x}.", net.address >> (4 * at) & 15)).collect::<String>()
            + "ip6.arpa."
    }
}
