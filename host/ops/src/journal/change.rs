//! One path before and after a step.

use std::collections::BTreeSet;
use std::sync::Arc;

use plan_core::{Digest, Note};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::HostPath;
use crate::action::{Action, Expect};
use crate::model::{Before, Body, Kind, Node, Owner, Reversal};
use crate::simulate::Prediction;

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub is: Shape,
    pub mode: u32,
    /// Each is an id, unless it was yet to be given, and a name.
    pub user: (Option<u32>, Arc<str>),
    pub group: (Option<u32>, Arc<str>),
    /// Of a file, where it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    File,
    Directory,
    Link(HostPath),
    Special,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum After {
    Absent,
    /// A command filled it. Its [signature](signature_script) is noted before the next command.
    Filled,
    /// A file with no digest has the content that it had.
    #[serde(untagged)]
    Present(Entry),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathChange {
    pub path: HostPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Entry>,
    pub after: After,
    /// A file's content is lost by it, or what a folder holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub discards: bool,
    /// The run's folder of that number has a copy of it, if there was room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
    /// The file's other hard links change with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The same in each change of a run to a name of one hard-linked file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_of: Option<String>,
    /// Of a file that is discarded as the host has it now.
    #[serde(skip)]
    pub size: Option<u64>,
}

impl Entry {
    pub(super) fn of(node: &Node) -> Entry {
        let (is, digest) = match &node.kind {
            Kind::File(body) => (Shape::File, body.digest()),
            Kind::Directory => (Shape::Directory, None),
            Kind::Link(target) => (Shape::Link(target.clone()), None),
            Kind::Special => (Shape::Special, None),
        };
        let [user, group] = [&node.user, &node.group].map(|it| (it.id, it.name.clone()));
        Entry { is, mode: node.mode.0, user, group, sha256: digest.as_ref().map(Digest::to_string) }
    }

    /// In all but a file's content.
    pub(super) fn is_like(&self, other: &Entry) -> bool {
        let is_same = |own: &(Option<u32>, Arc<str>), other: &(Option<u32>, Arc<str>)| {
            own.0.zip(other.0).map_or(own.1 == other.1, |(own, other)| own == other)
        };
        self.is == other.is
            && (self.mode == other.mode || matches!(self.is, Shape::Link(_)))
            && is_same(&self.user, &other.user)
            && is_same(&self.group, &other.group)
    }

    pub(super) fn owners(&self) -> [Owner; 2] {
        [&self.user, &self.group].map(|(id, name)| Owner { id: *id, name: name.clone() })
    }
}

pub(super) fn is_folder(entry: Option<&Entry>) -> bool {
    entry.is_some_and(|entry| entry.is == Shape::Directory)
}

impl After {
    pub(super) fn entry(&self) -> Option<&Entry> {
        if let After::Present(entry) = self { Some(entry) } else { None }
    }
}

impl PathChange {
    /// In the step's order. A folder stands for all that goes with it.
    pub(super) fn all_of(prediction: &Prediction) -> Vec<PathChange> {
        let (trace, nothing) = (&*prediction.trace, Reversal::default());
        let Reversal { full_folders, sealed, filled, .. } =
            trace.reversal.as_deref().unwrap_or(&nothing);
        let [full, sealed] = [full_folders, sealed].map(BTreeSet::from_iter);
        let digests: FxHashMap<&HostPath, Digest> =
            trace.actions.iter().rev().filter_map(old_digest).collect();
        let change = |path: &HostPath, old: Option<&Node>, new: Option<&Kind>, after: After| {
            let mut before = old.map(Entry::of);
            if let Some(before) =
                before.as_mut().filter(|it| it.is == Shape::File && it.sha256.is_none())
            {
                before.sha256 = digests.get(path).map(Digest::to_string);
            }
            let (discards, size) = match old.map(|node| &node.kind) {
                same if same == new => (false, None),
                Some(Kind::File(Body::OnHost { size })) => (true, Some(*size)),
                Some(Kind::File(_)) => (true, None),
                Some(Kind::Directory) => (full.contains(path), None),
                _ => (false, None),
            };
            let (path, secret) = (path.clone(), sealed.contains(path));
            PathChange {
                path,
                before,
                after,
                discards,
                copy: None,
                secret,
                shared: false,
                name_of: None,
                size,
            }
        };
        let touched = trace.touches.iter().filter_map(|touch| {
            let Before::Known(old) = &touch.before else { return None };
            let goes_along = touch.after.is_none()
                && touch.path.ancestors().skip(1).any(|it| full.contains(&it));
            let new = touch.after.as_ref().map(|node| &node.kind);
            let after = match &touch.after {
                _ if goes_along || *old == touch.after => return None,
                None => After::Absent,
                Some(Node { kind: Kind::File(body @ Body::Download { .. }), .. })
                    if body.digest().is_none() && new != old.as_ref().map(|node| &node.kind) =>
                {
                    After::Filled
                }
                Some(node) => After::Present(Entry::of(node)),
            };
            Some(PathChange {
                shared: touch.inode.is_some(),
                name_of: touch.name_of.as_ref().map(HostPath::to_string),
                ..change(&touch.path, old.as_ref(), new, after)
            })
        });
        let filled =
            filled.iter().map(|(path, old)| change(path, old.as_ref(), None, After::Filled));
        touched.chain(filled).collect()
    }

    /// Whether the host has what it discards, so that the journal can keep that first.
    pub fn needs_copy(&self) -> bool {
        self.discards && (self.size.is_some() || is_folder(self.before.as_ref()))
    }

    /// Others may read the file, before and after.
    pub fn is_open_file(&self) -> bool {
        let is_open =
            |it: Option<&Entry>| it.is_some_and(|it| it.is == Shape::File && it.mode & 0o004 != 0);
        !self.secret && is_open(self.before.as_ref()) && is_open(self.after.entry())
    }

    /// `run` is the run's folder. With `new`, it is the copy of what the run left there.
    pub(super) fn copy_in(&self, run: &HostPath, new: bool) -> Option<HostPath> {
        let folder = format!("{}{}", self.copy?, if new { ".new" } else { "" });
        Some(run.join(folder).join(self.path.components().next_back()?))
    }
}

/// Names the files that the step discards, and that have more than `most` bytes.
pub fn too_large_to_keep(prediction: &Prediction, most: u64) -> Vec<Note> {
    let lost = prediction.trace.touches.iter().filter(|touch| match &touch.before {
        Before::Known(Some(Node { kind: old @ Kind::File(Body::OnHost { size }), .. })) => {
            *size > most && touch.after.as_ref().is_none_or(|new| new.kind != *old)
        }
        _ => false,
    });
    let named = |path: &HostPath| (prediction.subject() != Some(path)).then(|| path.to_string());
    lost.map(|touch| Note::TooLargeToKeep { path: named(&touch.path) }).collect()
}

fn old_digest(action: &Action) -> Option<(&HostPath, Digest)> {
    let Action::Write(write) = action else { return None };
    let Expect::File { digest, .. } = &write.expect else { return None };
    Some((&write.path, (*digest)?))
}

/// Prints one line, which changes with any edit to the file or below the folder.
pub fn signature_script(path: &HostPath) -> String {
    let path = path.quoted();
    format!(
        "if [ -L {path} ]; then readlink {path} | tool_sum sha256; elif [ -f {path} ]; then tool_sum sha256 < {path}; else tool_tree_signature {path}; fi"
    )
}
