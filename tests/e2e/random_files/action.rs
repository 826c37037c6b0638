//! The steps that a case is made of.

use std::path::PathBuf;
use std::rc::Rc;

use super::source::Source;
use crate::support::*;

#[derive(Clone, Copy, Default)]
pub struct Given {
    pub user: Option<u32>,
    pub group: Option<u32>,
    pub mode: Option<&'static str>,
}

#[derive(Clone)]
pub enum Action {
    File {
        given: Given,
        force: bool,
    },
    Directory {
        given: Given,
        force: bool,
        recursive: bool,
    },
    Link {
        target: Vec<u8>,
        force: bool,
    },
    Absent {
        kind: &'static str,
        force: bool,
    },
    Put {
        content: &'static [u8],
        given: Given,
    },
    Line {
        line: &'static str,
        present: bool,
    },
    Replace {
        find: &'static str,
        with: &'static str,
    },
    /// Each of the two blocks has its own marker and content.
    Block {
        name: char,
        present: bool,
    },
    Sync {
        source: Rc<Source>,
        group: Option<u32>,
        delete: bool,
    },
    /// An absolute path is that of an archive on the host.
    Unarchive {
        source: Rc<Source>,
        archive: PathBuf,
        group: Option<u32>,
    },
}

#[derive(Clone)]
pub struct Step {
    pub path: Vec<u8>,
    pub action: Action,
    pub update_hard_links: bool,
}

pub fn block_content(name: char) -> &'static str {
    if name == 'A' { "one" } else { "four" }
}

impl Step {
    /// As the scripted guest takes it, with its path inside `folder`.
    pub fn to_json(&self, folder: &str) -> Value {
        let forced = |kind: &str, force: &bool| json!({ "op": format!("files.{kind}"), "force": force, "force_backup": false });
        let given = |it: &Given| json!({ "user": it.user, "group": it.group, "mode": it.mode });
        let parts = match &self.action {
            Action::File { given: it, force } => vec![forced("file", force), given(it)],
            Action::Directory { given: it, force, recursive } => {
                vec![forced("directory", force), given(it), json!({ "recursive": recursive })]
            }
            Action::Link { target, force } => {
                vec![forced("link", force), json!({ "target": readable(target) })]
            }
            Action::Absent { kind, force } => {
                vec![forced(kind, force), json!({ "present": false })]
            }
            Action::Put { content, given: it } => {
                vec![json!({ "op": "files.put", "content": readable(content) }), given(it)]
            }
            Action::Line { line, present } => {
                vec![json!({ "op": "files.line", "line": line, "present": present })]
            }
            Action::Replace { find, with } => {
                vec![json!({ "op": "files.replace", "find": find, "replace": with })]
            }
            Action::Block { name, present } => vec![json!({
                "op": "files.block", "marker": format!("# {{mark}} {name}"),
                "content": block_content(*name), "present": present,
            })],
            Action::Sync { source, group, delete } => {
                vec![
                    json!({ "op": "files.sync", "src": source.name, "group": group, "delete": delete }),
                ]
            }
            Action::Unarchive { source, archive, group } => vec![json!({
                "op": "files.unarchive", "src": archive, "remote_src": archive.is_absolute(),
                "group": group, "strip_components": source.strip,
            })],
        };
        let has_dest = matches!(
            self.action,
            Action::Put { .. } | Action::Sync { .. } | Action::Unarchive { .. }
        );
        let mut step = json!({
            if has_dest { "dest" } else { "path" }: readable(&[folder.as_bytes(), b"/", &self.path].concat()),
            "_update_hard_links": self.update_hard_links,
        });
        let fields = step.as_object_mut().unwrap();
        fields.extend(parts.iter().flat_map(|part| part.as_object().unwrap().clone()));
        fields.retain(|name, value| {
            !value.is_null() && (name != "_update_hard_links" || *value == true)
        });
        step
    }
}

fn readable(text: &[u8]) -> Value {
    str::from_utf8(text).map_or_else(|_| bytes(text), Value::from)
}
