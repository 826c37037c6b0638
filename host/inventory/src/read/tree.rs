//! Reads groups from a YAML or JSON tree: Ansible's file form, or an inventory script's output.

use plan_core::Result;
use plan_data::Place;
use plan_data::yaml::{self, Kind, Node, Pair};

use super::slips;
use crate::builder::Builder;
use crate::model::GroupId;
use crate::vars::{self, Vars};

pub fn read(builder: &mut Builder, text: &str, source: &Place) -> Result<()> {
    let mut warnings = Vec::new();
    let document = yaml::parse(text, source, crate::is_password, &mut warnings)?;
    warnings.into_iter().for_each(|warning| builder.warn(warning));
    let Some(document) = document else { return Ok(()) };
    let groups = document.entries().ok_or_else(|| {
        let error = document.place.diagnostic("an inventory must be a map of groups");
        error.hint("start with `all:`, put `hosts:` under it, and each `name:` under that")
    })?;
    if let Some(plugin) = document.get("plugin").filter(|n| !n.is_null() && n.text().is_some()) {
        let error = plugin.place.diagnostic("plan does not run Ansible's inventory plugins");
        return Err(error.hint(format!("pipe `ansible-inventory -i {source} --list` into `-i -`")));
    }
    document.refuse_losses()?;
    let meta = document.get("_meta");
    if let Some(meta) = meta {
        meta.refuse_losses()?;
        slips::misspelt_hostvars(meta)?;
    }
    let from_script = meta.is_some() || text.trim_start().starts_with('{');
    let mut reader = Reader { builder, from_script };
    for entry in groups.iter().filter(|entry| entry.key != "_meta") {
        reader.group(&entry.key, &entry.place, Some(&entry.node))?;
    }
    meta.and_then(|meta| meta.get("hostvars")).map_or(Ok(()), |node| reader.hostvars(node))
}

struct Reader<'a> {
    builder: &'a mut Builder,
    /// A script lists finished names, in which `[` and `:` mean nothing.
    from_script: bool,
}

/// One item under `hosts` or `children`.
struct Member<'a> {
    name: &'a str,
    place: &'a Place,
    body: Option<&'a Node>,
}

impl Reader<'_> {
    fn group(&mut self, name: &str, at: &Place, body: Option<&Node>) -> Result<GroupId> {
        let group = self.builder.group(name, at)?;
        let Some(body) = body else { return Ok(group) };
        if self.from_script && matches!(body.kind, Kind::List(_)) {
            return self.hosts(group, body).map(|()| group);
        }
        let sections = body.entries().ok_or_else(|| {
            at.diagnostic(format!("the group `{name}` must be a map"))
                .hint("put its hosts under `hosts:`, groups under `children:`, data under `vars:`")
        })?;
        // A map that is only there to be merged holds variables, of which the last wins.
        if slips::SECTIONS.iter().any(|section| body.get(section).is_some()) {
            body.refuse_losses()?;
        }
        slips::hosts_among_vars(body)?;
        for entry @ Pair { key, node, .. } in sections {
            match key.as_str() {
                "hosts" => self.hosts(group, node)?,
                "vars" => self.builder.group_vars(group, vars::from_yaml(node, "`vars`")?)?,
                "children" => {
                    for Member { name, place, body } in members(node, "children")? {
                        let child = self.group(name, place, body)?;
                        self.builder.link(group, child, place);
                    }
                }
                _ => slips::stray_key(name, body, entry)?,
            }
        }
        Ok(group)
    }

    fn hosts(&mut self, group: GroupId, node: &Node) -> Result<()> {
        slips::section_among_hosts(node)?;
        for Member { name, place, body } in members(node, "hosts")? {
            if self.from_script && body.is_none() {
                self.builder.host(name, group, place)?;
                continue;
            }
            let vars =
                body.map_or_else(|| Ok(Vars::default()), |b| vars::from_yaml(b, "a host's data"))?;
            self.builder.host_entry(name, group, vars, place)?;
        }
        Ok(())
    }

    fn hostvars(&mut self, node: &Node) -> Result<()> {
        node.refuse_losses()?;
        let wrong = || node.place.diagnostic("`_meta.hostvars` must be a map of hosts");
        for Pair { key, node, .. } in node.entries().ok_or_else(wrong)? {
            if let Some(host) = self.builder.model().find(key) {
                self.builder.host_vars(host, vars::from_yaml(node, "a host's data")?.into());
            }
        }
        Ok(())
    }
}

fn members<'a>(node: &'a Node, section: &str) -> Result<Vec<Member<'a>>> {
    let bare = |node: &'a Node| match node.text().filter(|_| !node.is_null()) {
        Some(name) => Ok(Member { name, place: &node.place, body: None }),
        None => Err(node.place.diagnostic(format!("a list of `{section}` may hold only names"))),
    };
    node.refuse_losses()?;
    match (node.entries(), &node.kind) {
        (Some(entries), _) => Ok(entries
            .iter()
            .map(|Pair { key, place, node, .. }| Member { name: key, place, body: Some(node) })
            .collect()),
        (_, Kind::List(items)) => items.iter().map(|item| bare(item)).collect(),
        // `web1` and `web2` on two lines, without their colons, are one piece of text to YAML.
        _ if node.text().is_some_and(|text| text.contains([' ', ','])) => Err(node
            .place
            .diagnostic(format!("`{section}` must be a map of names"))
            .hint("put each name on its own line, with a `:` after it")),
        _ => Ok(vec![bare(node)?]),
    }
}
