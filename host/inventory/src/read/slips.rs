//! Slips in an inventory's tree that are valid YAML, and that would lose hosts or their data.

use plan_core::{Result, text};
use plan_data::yaml::{Kind, Node, Pair};

use crate::keys;

pub const SECTIONS: [&str; 3] = ["hosts", "children", "vars"];
/// People describe a group with these, and lose nothing by it.
const REMARKS: [&str; 2] = ["description", "comment"];

/// A key of the group `name` that is none of its sections.
pub fn stray_key(name: &str, body: &Node, entry: &Pair) -> Result<()> {
    let Pair { key, place, node, .. } = entry;
    let is_single = matches!(node.kind, Kind::Scalar { .. });
    let section = text::closest(key, SECTIONS).or((key == "child").then_some("children"));
    // A map that is only there to be merged into others is no mistake.
    let is_for_merging = node.anchored || body.anchored && (is_single || section.is_none());
    if is_for_merging || is_single && REMARKS.contains(&key.as_str()) {
        return Ok(());
    }
    let is_group = SECTIONS.iter().any(|section| node.get(section).is_some());
    // In `{password:secret}` all of it is a key.
    let shown = key.split([':', '=']).next().unwrap_or_default();
    let error = place.diagnostic(format!("the group `{name}` cannot have the key `{shown}`"));
    Err(error.hint(match section {
        _ if SECTIONS.contains(&name) => {
            format!("`{name}:` is read as a group here: it belongs directly under its group's name")
        }
        Some(section) => format!("did you mean `{section}`?"),
        None if is_group => "put a group under `children:`".to_owned(),
        None if is_single && !node.is_null() => "put a variable under `vars:`".to_owned(),
        None => "put hosts under `hosts:`, groups under `children:`, data under `vars:`".to_owned(),
    }))
}

/// A section of a group that is indented as one of its hosts, or as a host's variable.
pub fn section_among_hosts(hosts: &Node) -> Result<()> {
    for Pair { key, place, node, .. } in hosts.entries().unwrap_or_default() {
        if key == "vars" || (key == "var" || SECTIONS.contains(&key.as_str())) && !node.is_null() {
            let error = place.diagnostic(format!("`{key}:` is indented as a host"));
            let hint = format!("did you mean the group's `{key}`? Line it up with `hosts:`");
            return Err(error.hint(hint));
        }
        if let Some(vars) = node.entry("vars").filter(|vars| says_how_to_connect(&vars.node)) {
            let error =
                vars.place.diagnostic(format!("`vars:` is indented as data of the host `{key}`"));
            return Err(error.hint("put a host's variables directly under its name"));
        }
        let inner = node.entries().unwrap_or_default();
        if let [only] = inner
            && only.key == "hosts"
            && are_hosts(&only.node)
        {
            let error = place.diagnostic(format!("the group `{key}` is indented as a host"));
            return Err(error.hint("put a group under `children:`"));
        }
        let has_address = |entry: &&Pair| {
            ["ansible_host", "ssh_hostname"].iter().any(|address| entry.node.get(address).is_some())
        };
        if let Some(Pair { key: lost, place, .. }) = inner.iter().find(has_address) {
            let error =
                place.diagnostic(format!("the host `{lost}` is indented as data of `{key}`"));
            return Err(error.hint(format!("line it up with `{key}:`")));
        }
    }
    Ok(())
}

/// `hosts:` indented as a variable. In a group that has members, or with other values, it is data.
pub fn hosts_among_vars(group: &Node) -> Result<()> {
    let has_members = group.get("hosts").or(group.get("children")).is_some();
    let hosts = group.get("vars").and_then(|vars| vars.entry("hosts"));
    hosts.filter(|hosts| !has_members && are_hosts(&hosts.node)).map_or(Ok(()), |hosts| {
        let error = hosts.place.diagnostic("`hosts:` is indented as a variable");
        Err(error.hint("did you mean the group's `hosts`? Line it up with `vars:`"))
    })
}

fn are_hosts(node: &Node) -> bool {
    let is_host = |host: &Pair| host.node.is_null() || says_how_to_connect(&host.node);
    node.entries().is_some_and(|all| !all.is_empty() && all.iter().all(is_host))
}

fn says_how_to_connect(node: &Node) -> bool {
    node.entries().unwrap_or_default().iter().any(|entry| keys::is_known(&entry.key))
}

/// `_meta` holds much that is only Ansible's business, so only a near miss counts.
pub fn misspelt_hostvars(meta: &Node) -> Result<()> {
    let is_near = |entry: &&Pair| {
        entry.key != "hostvars" && text::closest(&entry.key, ["hostvars"]).is_some()
    };
    meta.entries().unwrap_or_default().iter().find(is_near).map_or(Ok(()), |entry| {
        let error = entry.place.diagnostic(format!("`_meta` cannot have the key `{}`", entry.key));
        Err(error.hint("did you mean `hostvars`?"))
    })
}
