//! Changes to paths. Each compares first, and where something differs it gives the reason, asks for
//! the action and updates the model, so that what is shown and what is done cannot part.

use plan_core::{Change, Diagnostic, Note, Verb};

use super::Files;
use crate::HostPath;
use crate::action::{Action, Expect, Making, Ownership, Settings, Write};
use crate::filesystem::DefaultAcl;
use crate::model::overlay::Slot;
use crate::model::trace::Touch;
use crate::model::{
    Attributes, Before, Body, FileType, Fingerprint, Follow, Kind, Node, Place, Prefetch, Stop,
};

#[derive(Clone, Copy, Default)]
pub struct WriteOptions<'a> {
    /// A command, with `%s` for the new file.
    pub validate: Option<&'a str>,
    pub backup: bool,
    /// For an edit, which builds on the old content: what it does. It must quote none of that.
    pub edit: &'a [Change],
}

impl Files<'_, '_> {
    /// Makes the folders above `place`. The nearest gets the owner in `attributes`.
    pub fn ensure_parents(
        &mut self,
        place: &Place,
        attributes: &Attributes,
        create: bool,
    ) -> Result<(), Stop> {
        if let Some(blocked) = &place.blocked {
            return Err(Stop::error(format!(
                "{} cannot exist, because {blocked} is not a directory",
                place.path
            )));
        }
        let Some(nearest) = place.missing.last() else { return Ok(()) };
        // The step counts on a folder that no step makes, so a pending package may well bring it.
        self.host.wait_for_commands();
        if !create {
            return Err(Stop::error(format!("the directory {nearest} does not exist")));
        }
        for path in &place.missing {
            let folder = Place::free(path.clone());
            let attributes =
                if path == nearest { attributes.with_mode(None) } else { Attributes::default() };
            self.ensure_directory(&folder, &attributes)?;
        }
        Ok(())
    }

    /// `place` is a directory, or is free and has its parent.
    pub fn ensure_directory(&mut self, place: &Place, attributes: &Attributes) -> Result<(), Stop> {
        if place.node.is_some() {
            return self.ensure_attributes(place, attributes);
        }
        let (node, ownership) = self.new_node(place, Kind::Directory, attributes)?;
        self.host.reason(self.about(&place.path, Verb::Create));
        let is_exposed = self.host.paths().is_exposed(&place.path)?;
        let making = self.making(place, &node, attributes.mode)?;
        let mode = matches!(making, Making::Closed | Making::Usually).then_some(node.mode);
        let settings = Settings { ownership, mode, is_exposed };
        self.host.act(Action::MakeDirectory { path: place.path.clone(), making, settings });
        self.set(place, Some(node), String::new());
        Ok(())
    }

    /// `place` is a regular file, or is free and has its parent.
    pub fn ensure_file(
        &mut self,
        place: &Place,
        body: Body,
        attributes: &Attributes,
        options: WriteOptions<'_>,
    ) -> Result<(), Stop> {
        let old = match place.kind() {
            Some(Kind::File(old)) => Some((old, self.host.paths().digest(&place.path, old)?)),
            Some(_) => return Err(place.is_not(FileType::File).into()),
            None => None,
        };
        self.host.trace.authored.push(place.path.clone());
        if old.is_some_and(|(_, digest)| digest.is_some() && digest == body.digest()) {
            return self.ensure_attributes(place, attributes);
        }
        let is_edit = !options.edit.is_empty();
        let body = if is_edit { self.host.paths().as_edit(place, body, None) } else { body };
        let attributes = &self.close_new_file(place, attributes);
        let (staying, kind) = (self.in_place(place, attributes)?, Kind::File(body.clone()));
        let in_place = staying.is_some();
        let (node, ownership) = match place.node.as_ref().filter(|_| in_place) {
            Some(before) => self.changed_node(&place.path, before, kind, attributes)?,
            None => self.new_node(place, kind, attributes)?,
        };
        // Through a descriptor, BusyBox's `chown` would make the half that it is not given root's.
        let is_half = ownership.user.is_some() != ownership.group.is_some();
        let ownership = match is_half && self.host.identity()?.is_root() {
            true => Ownership { user: Some(node.user.clone()), group: Some(node.group.clone()) },
            false => ownership,
        };
        self.require_setgid_to_stay(&place.path, &node)?;
        let is_under_acl = self.default_acl(&place.path)? != DefaultAcl::None;
        let keeps_own_mode = self.leaves_mode_to_host(place, attributes.mode)?;
        let private =
            self.is_sealed(&place.path) || self.was_private(&place.path) || node.keeps_others_out();
        self.note_diff(&place.path, old.map(|(old, _)| old), &body, private)?;
        let is_new_secret = place.node.is_none() && self.is_sealed(&place.path);
        let (mut expect, mut content) = (Expect::Absent, String::new());
        match place.node.as_ref().zip(old) {
            None if is_new_secret && !self.host.backend().features().permissions => {
                self.host.reason(self.about(&place.path, Verb::Create));
                self.host.reason(Note::ClosedForSecret { path: self.unless_subject(&place.path) });
            }
            None => self.host.reason(self.about(&place.path, Verb::Create)),
            Some((before, (_, digest))) => {
                let whole = (!is_edit).then(|| Verb::Update.the("content"));
                for change in options.edit.iter().cloned().chain(whole) {
                    self.explain_change(&place.path, change);
                }
                self.explain_attributes(&place.path, before, &node);
                self.explain_write(&place.path, staying);
                if options.backup {
                    self.require_writable(&place.path)?;
                    self.host.keeps_backup_of(&place.path);
                }
                self.host.trace.discarded.extend((!is_edit).then(|| place.path.clone()));
                expect = Expect::File { digest, node: before.clone() };
                content = match digest {
                    Some(digest) if !private => digest.to_string(),
                    _ => self.stamp(&place.path)?,
                };
            }
        }
        self.name_special_file(&place.path, &node);
        let validate = options.validate.map(str::to_owned);
        let is_exposed = self.host.paths().is_exposed(&place.path)?;
        let (path, mode, backup, options) =
            (place.path.clone(), node.mode, options.backup, self.host.options.run_options());
        self.host.act(Action::Write(Box::new(Write {
            path,
            body,
            ownership,
            mode,
            expect,
            validate,
            backup,
            options,
            in_place,
            is_exposed,
            is_under_acl,
            is_mode_asked: attributes.mode.is_some(),
            keeps_own_mode,
            is_new_secret,
        })));
        match in_place {
            true => self.set_in_place(place, node, content),
            false => self.set(place, Some(node), content),
        }
        Ok(())
    }

    /// Gives the file at `place` the `new` bytes that one edit of it makes.
    pub fn edit_file(&mut self, place: &Place, new: Vec<u8>, edit: Change) -> Result<(), Stop> {
        let options = WriteOptions { edit: &[edit], ..WriteOptions::default() };
        self.ensure_file(place, Body::bytes(new), &Attributes::default(), options)
    }

    /// Creates a file without standing for its content, so a later step may fill it.
    pub fn create_empty(&mut self, place: &Place, attributes: &Attributes) -> Result<(), Stop> {
        self.ensure_file(place, Body::bytes([]), attributes, WriteOptions::default())?;
        self.host.trace.authored.pop();
        self.host.trace.diffs.pop_if(|diff| diff.path == place.path.to_string());
        Ok(())
    }

    /// `place` is a link, or is free and has its parent.
    pub fn ensure_link(
        &mut self,
        place: &Place,
        target: &HostPath,
        attributes: &Attributes,
    ) -> Result<(), Stop> {
        let target = &self.host.backend().link_target(target);
        let expect = match place.kind() {
            Some(Kind::Link(old)) if old == target => {
                return self.ensure_attributes(place, attributes);
            }
            Some(Kind::Link(old)) => {
                self.explain_change(&place.path, Change::set("target", old, target));
                self.host.trace.discarded.push(place.path.clone());
                Expect::Link(old.clone())
            }
            Some(_) => return Err(place.is_not(FileType::Link).into()),
            None => {
                self.host.reason(self.about(&place.path, Verb::Create));
                Expect::Absent
            }
        };
        let (node, ownership) = self.new_node(place, Kind::Link(target.clone()), attributes)?;
        let to_directory =
            self.host.backend().features().typed_links && self.leads_to_directory(place, target)?;
        self.host.act(Action::Link {
            to_directory,
            path: place.path.clone(),
            target: target.clone(),
            ownership,
            expect,
        });
        self.set(place, Some(node), String::new());
        Ok(())
    }

    /// Whether a link at `place` must be one to a directory. Windows has a kind for each.
    fn leads_to_directory(&mut self, place: &Place, target: &HostPath) -> Result<bool, Stop> {
        let target =
            self.host.backend().rewritten(&place.path.parent(), target)?.unwrap_or(target.clone());
        match self.host.paths().locate(&target, Follow::Yes, Prefetch::Nothing)?.kind() {
            Some(kind) => Ok(*kind == Kind::Directory),
            None => Err(Diagnostic::new(format!("{target} does not exist"))
                .hint("on Windows a link's target must be there first")
                .into()),
        }
    }

    pub fn ensure_attributes(
        &mut self,
        place: &Place,
        attributes: &Attributes,
    ) -> Result<(), Stop> {
        let Some(before) = &place.node else { return Err(place.is_not(FileType::File).into()) };
        let (after, ownership) =
            self.changed_node(&place.path, before, before.kind.clone(), attributes)?;
        if after == *before {
            return Ok(());
        }
        self.require_mutable(place)?;
        self.require_setgid_to_stay(&place.path, &after)?;
        self.explain_attributes(&place.path, before, &after);
        self.explain_shared_attributes(&place.path);
        self.name_special_file(&place.path, &after);
        // chown clears setuid and setgid.
        let sets_mode = after.mode != before.mode || after.mode.is_setid();
        let is_exposed = self.host.paths().is_exposed(&place.path)?;
        let settings = Settings { ownership, mode: sets_mode.then_some(after.mode), is_exposed };
        match self.host.trace.actions.last_mut() {
            Some(Action::SetAttributes { paths, settings: last }) if *last == settings => {
                paths.push(place.path.clone());
            }
            _ => self.host.act(Action::SetAttributes { paths: vec![place.path.clone()], settings }),
        }
        self.set_in_place(place, after, String::new());
        Ok(())
    }

    /// States that a command of this step will leave `node` at `place`.
    pub fn predict(&mut self, place: &Place, node: Option<Node>) {
        if node.is_none() && place.kind() == Some(&Kind::Directory) {
            self.note_full_folder(&place.path);
        }
        match node {
            Some(node) if place.kind() == Some(&node.kind) => {
                self.set_in_place(place, node, String::new())
            }
            node => self.set(place, node, String::new()),
        }
    }

    /// States that a command of this step will change `place`, and all below it, in unknown ways.
    pub fn predict_unknown(&mut self, place: &Place) {
        self.host.trace.unknowns.push(place.path.clone());
    }

    /// As [`Files::predict_unknown`], where the step's commands change nothing else, and `place` is
    /// anything but a folder with something in it. An undo can then take that back.
    pub fn predict_filled(&mut self, place: &Place) {
        self.predict_unknown(place);
        self.host.leaves_nothing_else();
        self.host.reversal().filled.push((place.path.clone(), place.node.clone()));
    }

    /// `content` is what stands for the old content in the check for drift.
    pub(crate) fn set(&mut self, place: &Place, node: Option<Node>, content: String) {
        let path = &place.path;
        let untouched = self.host.paths().is_untouched(path);
        if untouched || !content.is_empty() {
            self.host
                .trace
                .preconditions
                .push((path.clone(), Fingerprint { state: place.node.as_ref().into(), content }));
        }
        let stays_directory = [place.node.as_ref(), node.as_ref()]
            .iter()
            .all(|node| node.is_some_and(|node| node.kind == Kind::Directory));
        let replaced =
            !stays_directory || self.host.model.paths.get(path).is_some_and(|slot| slot.replaced);
        let name_of = self.inode(path);
        let old = self.host.model.paths.insert(path.clone(), Slot { node: node.clone(), replaced });
        self.host.trace.undo.push((path.clone(), old));
        self.host.trace.touches.push(Touch {
            path: path.clone(),
            before: Before::Known(place.node.clone()),
            after: node,
            inode: None,
            name_of,
        });
    }

    fn stamp(&mut self, path: &HostPath) -> Result<String, Stop> {
        let is_original = self.host.model.paths.get(path).is_none_or(|slot| {
            matches!(slot.node, Some(Node { kind: Kind::File(Body::OnHost { .. }), .. }))
        });
        let found = if is_original && !self.host.model.hides(path) {
            self.host.paths().found(path)?
        } else {
            None
        };
        Ok(found.map(|found| found.stamp.clone()).unwrap_or_default())
    }

    /// A reason leaves out the path where that is the step's own.
    pub(crate) fn unless_subject(&self, path: &HostPath) -> Option<String> {
        let trace = &self.host.trace;
        (trace.names_paths || trace.subjects.last() != Some(path)).then(|| path.to_string())
    }

    pub(crate) fn about(&self, path: &HostPath, verb: Verb) -> Change {
        Change::from(verb).named(self.unless_subject(path))
    }

    pub(crate) fn explain_change(&mut self, path: &HostPath, change: Change) {
        self.host.reason(change.within(self.unless_subject(path)));
    }

    fn explain_attributes(&mut self, path: &HostPath, before: &Node, after: &Node) {
        for (noun, before, after) in
            [("user", &before.user, &after.user), ("group", &before.group, &after.group)]
        {
            if before != after {
                self.explain_change(path, Change::set(noun, before, after));
            }
        }
        if before.mode != after.mode {
            self.explain_change(path, Change::set("mode", before.mode, after.mode));
        }
    }
}
