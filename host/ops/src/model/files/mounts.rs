//! What is mounted below a folder is not that folder's to remove or change.

use plan_core::{Diagnostic, Note};

use super::Files;
use crate::HostPath;
use crate::action::Action;
use crate::model::host::unanswered;
use crate::model::{Host, Kind, Node, Place, Stop, Together};
use crate::probe::{Answer, Probe};

impl<'a> Files<'_, 'a> {
    /// Sorted. Windows has no such table, and a recording may lack the answer.
    pub(crate) fn mounts(&mut self) -> Result<&'a [HostPath], Stop> {
        match self.host.backend().features().mount_table.then(|| self.host.ask(Probe::Mounts)) {
            None => Ok(&[]),
            Some(Err(_)) if self.host.context.answers.is_offline() => Ok(&[]),
            Some(answer) => match answer? {
                Answer::Paths { paths, .. } => Ok(paths),
                other => Err(unanswered("the table of mounts", other)),
            },
        }
    }

    pub(crate) fn is_mount(&mut self, path: &HostPath) -> Result<bool, Stop> {
        if self.host.backend().features().mount_table {
            return Ok(self.mounts()?.binary_search(path).is_ok());
        }
        let stat = self.host.context.answers.get(&self.host.privilege, &Probe::Stat(path.clone()));
        Ok(matches!(stat, Some(Answer::Found(found))
            if Node::from(found.as_ref()).kind == Kind::Directory && !found.target.bytes().is_empty()))
    }

    pub(crate) fn mounts_below(&mut self, folder: &HostPath) -> Result<&'a [HostPath], Stop> {
        let (mounts, start) = (self.mounts()?, folder.join(""));
        let rest = &mounts[mounts.partition_point(|mount| *mount <= start)..];
        Ok(&rest[..rest.partition_point(|mount| mount.below(folder).is_some())])
    }

    /// For a command that would go through all of `folder`. `verb` is like "change the owner of".
    pub fn refuse_mounts_below(&mut self, folder: &HostPath, verb: &str) -> Result<(), Stop> {
        let Some(mount) = self.mounts_below(folder)?.first() else { return Ok(()) };
        Err(Diagnostic::new(format!("cannot {verb} {folder}: {mount} is a mount point"))
            .hint("unmount it in an earlier step")
            .into())
    }

    /// Refuses to remove a mount, a folder that holds one, or what a step that is about a whole
    /// tree finds inside one.
    pub(crate) fn refuse_to_remove_mounts(&mut self, path: &HostPath) -> Result<(), Stop> {
        let inside = self.mounts_below(path)?.first().cloned();
        let top = self.host.trace.subjects.last().filter(|top| path.below(top).is_some()).cloned();
        let is_reached = |above: &HostPath| {
            above == path || top.as_ref().is_some_and(|top| above.below(top).is_some())
        };
        let above = path
            .ancestors()
            .take_while(is_reached)
            .find(|it| matches!(self.is_mount(it), Ok(true)));
        let Some(mount) = above.or(inside) else {
            return Ok(());
        };
        let which = if mount == *path { "it".to_owned() } else { mount.to_string() };
        let hint = match top {
            Some(_) => "put it in `exclude`, or unmount it in an earlier step",
            None => "unmount it in an earlier step",
        };
        Err(Diagnostic::new(format!("cannot remove {path}: {which} is a mount point"))
            .hint(hint)
            .into())
    }

    /// Calls `change` for all that `folder` holds at any depth, but for mounts, which the row names.
    pub fn change_below(
        &mut self,
        folder: &HostPath,
        mut change: impl FnMut(&mut Host<'_>, &Place) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.host.paths().covers_tree();
        let (mut paths, mut skipped) = (Vec::new(), Vec::new());
        self.list_unmounted(folder, &mut paths, &mut skipped)?;
        let places = paths.into_iter().map(|path| self.host.paths().child(path)).together()?;
        let before = self.host.trace.touches.len();
        for place in places {
            // A file may have gone since it was listed.
            if place.node.is_some() {
                change(self.host, &place)?;
            }
        }
        if self.host.trace.touches.len() > before {
            let count =
                if folder.is_root() { self.mounts()? } else { self.mounts_below(folder)? }.len();
            self.host
                .trace
                .actions
                .insert(0, Action::ExpectMounts { folder: folder.clone(), count });
        }
        if !self.host.trace.actions.is_empty() {
            self.name_skipped_mounts(&skipped);
        }
        Ok(())
    }

    /// It comes first, since a row shows only its first few reasons.
    pub(crate) fn name_skipped_mounts(&mut self, mounts: &[HostPath]) {
        let paths: Vec<String> = mounts.iter().map(ToString::to_string).collect();
        if !paths.is_empty() {
            self.host.trace.reasons.insert(0, Note::MountsLeft { paths }.into());
        }
    }

    /// Reads nothing inside a mount, which may be huge or dead. A folder comes before what it holds.
    fn list_unmounted(
        &mut self,
        folder: &HostPath,
        paths: &mut Vec<HostPath>,
        skipped: &mut Vec<HostPath>,
    ) -> Result<(), Stop> {
        if self.mounts_below(folder)?.is_empty() {
            let (inside, complete) = self.host.paths().descendants(folder)?;
            paths.extend(inside);
            return match complete {
                true => Ok(()),
                false => Err(Stop::error(format!(
                    "{folder} holds too much for `recursive`: its paths come to more than 16 MiB"
                ))),
            };
        }
        let children = self.host.paths().children(folder)?;
        let visit = |path: HostPath| {
            if self.is_mount(&path)? {
                skipped.push(path);
                return Ok(());
            }
            paths.push(path.clone());
            match self.host.paths().child(path.clone())?.kind() {
                Some(Kind::Directory) => self.list_unmounted(&path, paths, skipped),
                _ => Ok(()),
            }
        };
        children.into_iter().map(visit).together().map(drop)
    }
}
