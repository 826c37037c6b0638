//! Hosts named on the command line: `@local`, `a,b`, `user@host:2222,`.

use std::net::IpAddr;

use plan_core::{Diagnostic, Result, Value};
use plan_data::Place;
use rustc_hash::FxHashMap;

use crate::address::Address;
use crate::builder::{Builder, PortClaim};
use crate::model::UNGROUPED;
use crate::vars::{Setting, Vars};

/// Whether a source that names no file is surely hosts, and not a mistyped path.
pub fn is_host_list(source: &str) -> bool {
    if source.contains(',') || source.starts_with('@') {
        return true;
    }
    let Ok(Destination { user, address, .. }) = Destination::parse(source) else { return false };
    !source.contains(['/', '\\'])
        && !has_inventory_extension(address.host)
        && (user.is_some()
            || address.port.is_some()
            || address.host == "localhost"
            || address.host.parse::<IpAddr>().is_ok())
}

fn has_inventory_extension(name: &str) -> bool {
    super::extension(name.as_ref())
        .is_some_and(|extension| ["yml", "yaml", "json", "ini"].contains(&extension.as_str()))
}

pub fn read(builder: &mut Builder, list: &str) -> Result<()> {
    let place = Place::named("-i");
    let typed = list.split(',').map(str::trim).filter(|it| !it.is_empty());
    let destinations: Result<Vec<Destination>> = typed.map(Destination::parse).collect();
    let destinations = destinations.map_err(|error| error.at(&place))?;

    // The one way in which each host is spelt, or `None` where there are several.
    let mut spellings = FxHashMap::<&str, Option<&str>>::default();
    for it in &destinations {
        let spelling = spellings.entry(it.address.host).or_insert(Some(it.typed));
        spelling.take_if(|typed| *typed != it.typed);
    }

    for Destination { typed, user, address } in &destinations {
        if has_inventory_extension(address.host) {
            let error = place.diagnostic(format!("`{typed}` looks like a file, not a host"));
            return Err(error.hint("give each inventory file its own `-i`"));
        }
        for hostname in builder.expand(address, &place)? {
            // Two ports or users at one address are two hosts, so they need two names.
            let shared = spellings[address.host].is_none();
            let name =
                if shared { full_name(*user, &hostname, address.port) } else { hostname.clone() };
            let settings = [
                ("ansible_host", (name != hostname).then_some(Value::Text(hostname))),
                ("ansible_port", address.port.map(|port| Value::Int(port.into()))),
                ("ansible_user", user.map(Value::from)),
            ];
            let set =
                |(key, value): (&str, Option<_>)| Some((key.into(), Setting::new(value?, &place)));
            let vars: Vars = settings.into_iter().filter_map(set).collect();
            let host = builder.host(&name, UNGROUPED, &place)?;
            if let Some(port) = address.port.map(|port| port.to_string()) {
                let claim =
                    PortClaim { port, group: UNGROUPED, in_name: true, place: place.clone() };
                builder.claim_port(host, claim)?;
            }
            builder.host_vars(host, vars.into());
        }
    }
    Ok(())
}

fn full_name(user: Option<&str>, hostname: &str, port: Option<u16>) -> String {
    let user = user.map(|user| format!("{user}@")).unwrap_or_default();
    match port {
        Some(port) if hostname.contains(':') => format!("{user}[{hostname}]:{port}"),
        Some(port) => format!("{user}{hostname}:{port}"),
        None => user + hostname,
    }
}

/// `user@host:port`, as `ssh` takes it.
struct Destination<'a> {
    typed: &'a str,
    user: Option<&'a str>,
    address: Address<'a>,
}

impl<'a> Destination<'a> {
    fn parse(typed: &'a str) -> Result<Destination<'a>> {
        let (user, host) = match typed.rsplit_once('@') {
            Some((user, _)) if user.contains(':') => {
                let error = Diagnostic::new("a host list cannot hold a password");
                return Err(error.hint("set `ssh_password` in an inventory file"));
            }
            Some((user, host)) if !typed.starts_with('@') => (Some(user), host),
            _ => (None, typed),
        };
        Ok(Destination { typed, user, address: Address::parse(host)? })
    }
}
