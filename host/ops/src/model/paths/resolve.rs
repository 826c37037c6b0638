//! Finds what a path names, link by link as the kernel would, so that two spellings of one file
//! are one file in the model.

use plan_core::Diagnostic;

use super::Paths;
use crate::HostPath;
use crate::filesystem::{Found, Owner};
use crate::model::host::unanswered;
use crate::model::{FileType, Kind, Node, Stop, below};
use crate::probe::{Answer, Probe};
use crate::schema::Mode;

const MOST_LINKS: u32 = 40;

/// Whether a link at the end of a path is followed. Links on the way always are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    Yes,
    No,
}

/// What will be needed of a file, so that it is asked for in the same round trip.
#[derive(Clone, Copy)]
pub enum Prefetch {
    Nothing,
    Digest,
    Contents,
}

#[derive(Clone, Debug)]
pub struct Place {
    /// Absolute, with no link on the way.
    pub path: HostPath,
    pub node: Option<Node>,
    /// The folders above it that do not exist, outermost first.
    pub missing: Vec<HostPath>,
    /// Something above it that is not a folder.
    pub blocked: Option<HostPath>,
}

impl Place {
    /// Nothing is there, and the folder above it exists by now.
    pub fn free(path: HostPath) -> Place {
        Place { path, node: None, missing: Vec::new(), blocked: None }
    }

    pub fn kind(&self) -> Option<&Kind> {
        self.node.as_ref().map(|node| &node.kind)
    }

    pub fn emptied(&self) -> Place {
        Place { node: None, ..self.clone() }
    }

    /// The error for finding something other than `wanted` here.
    pub fn is_not(&self, wanted: FileType) -> Diagnostic {
        Diagnostic::new(match self.kind() {
            Some(kind) => format!("{} is a {}, not a {wanted}", self.path, kind.file_type()),
            None => format!("{} does not exist", self.path),
        })
    }
}

struct Walk {
    want: Prefetch,
    links: u32,
    /// The path is about to be changed.
    writing: bool,
}

impl<'a> Paths<'_, 'a> {
    pub fn locate(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Prefetch,
    ) -> Result<Place, Stop> {
        self.resolve(path, follow, Walk { want, links: 0, writing: false })
    }

    /// As [`Paths::locate`], for the path that the step is there to change.
    pub fn subject(
        &mut self,
        path: &HostPath,
        follow: Follow,
        want: Prefetch,
    ) -> Result<Place, Stop> {
        // Asked ahead, so that a change does not cost another round trip.
        let _ = self.host.files().mounts();
        let place = self.resolve(path, follow, Walk { want, links: 0, writing: true })?;
        self.host.trace.subjects.push(place.path.clone());
        Ok(place)
    }

    /// Follows a link that the step is about to write through.
    pub fn follow(&mut self, path: &HostPath) -> Result<Place, Stop> {
        self.resolve(path, Follow::Yes, Walk { want: Prefetch::Nothing, links: 0, writing: true })
    }

    /// The step is about everything below its subject too.
    pub fn covers_tree(&mut self) {
        self.host.trace.is_tree = true;
    }

    /// A path in a folder that is already resolved, and exists by now. No link is followed.
    pub fn child(&mut self, path: HostPath) -> Result<Place, Stop> {
        let node = self.lookup(&path, true)?;
        let path = self.spelled(path);
        Ok(Place { path, node, missing: Vec::new(), blocked: None })
    }

    /// Asks ahead for what [`Paths::child`] will need.
    pub fn prefetch(&mut self, path: &HostPath, want: Prefetch) {
        let _ = self.host.ask(Probe::Stat(path.clone()));
        let _ = match want {
            Prefetch::Nothing => return,
            Prefetch::Digest => self.host.ask(Probe::Digest(path.clone())),
            Prefetch::Contents => self.host.ask(Probe::Contents(path.clone())),
        };
    }

    pub fn absolute(&mut self, path: &HostPath) -> Result<HostPath, Stop> {
        self.host.backend().absolute(path, self.host.options.chdir.as_ref(), self.host.identity())
    }

    /// As the first step to touch it wrote it, so that one file has one name in the plan.
    pub(crate) fn spelled(&self, path: HostPath) -> HostPath {
        let known = path.is_windows().then(|| self.host.model.paths.get_key_value(&path)).flatten();
        known.map_or(path, |(known, _)| known.clone())
    }

    fn resolve(&mut self, path: &HostPath, follow: Follow, mut walk: Walk) -> Result<Place, Stop> {
        let path = self.absolute(path)?;
        let place = self.walk(&HostPath::new("/"), &path, follow, &mut walk)?;
        self.host.trace.located.push(place.path.clone());
        Ok(place)
    }

    fn walk(
        &mut self,
        folder: &HostPath,
        path: &HostPath,
        follow: Follow,
        walk: &mut Walk,
    ) -> Result<Place, Stop> {
        let resolved = self.host.backend().rewritten(folder, path)?;
        let path = resolved.as_ref().unwrap_or(path);
        let start =
            if path.bytes().starts_with(b"/") { HostPath::new("/") } else { folder.clone() };
        let names: Vec<&[u8]> = path.components().collect();
        let node = self.lookup_ahead(&start, &names, walk.want)?;
        let mut place = Place { path: start, node, missing: Vec::new(), blocked: None };
        for (index, &name) in names.iter().enumerate() {
            let (rest, folder) = (&names[index + 1..], place.path.clone());
            match place.kind() {
                Some(Kind::Directory) => {}
                _ if name == b".." => return Err(place.is_not(FileType::Directory).into()),
                kind => {
                    match kind {
                        Some(_) => place.blocked = Some(folder.clone()),
                        None => place.missing.push(folder.clone()),
                    }
                    (place.path, place.node) = (folder.join(name), None);
                    self.note_doubt(&place.path, rest.is_empty());
                    continue;
                }
            }
            place.path =
                if name == b".." { folder.parent() } else { self.spelled(folder.join(name)) };
            place.node = self.lookup_ahead(&place.path, rest, walk.want)?;
            if let Some(Kind::Link(target)) =
                place.kind().filter(|_| follow == Follow::Yes || !rest.is_empty())
            {
                walk.links += 1;
                if walk.links > MOST_LINKS {
                    return Err(Stop::error(format!("{} leads into a loop of links", place.path)));
                }
                let destination = self.walk(&folder, target, Follow::Yes, walk)?;
                if walk.writing {
                    self.refuse_planted_link(&place, &destination)?;
                }
                place = destination;
            }
        }
        Ok(place)
    }

    /// Where the answer is missing, asks for the rest of the path too, as if it held no link.
    fn lookup_ahead(
        &mut self,
        path: &HostPath,
        rest: &[&[u8]],
        want: Prefetch,
    ) -> Result<Option<Node>, Stop> {
        let found = self.lookup(path, rest.is_empty());
        if matches!(found, Err(Stop::Unanswered)) && !self.host.context.answers.is_offline() {
            let mut ahead = path.clone();
            for &name in rest {
                ahead = if name == b".." { ahead.parent() } else { ahead.join(name) };
                self.prefetch(&ahead, Prefetch::Nothing);
            }
            self.prefetch(&ahead, want);
        }
        found
    }

    fn note_doubt(&mut self, path: &HostPath, is_last: bool) {
        if let Some(doubt) = self.host.model.doubts.get(path).filter(|doubt| is_last || doubt.deep)
        {
            self.host.trace.doubt.get_or_insert_with(|| doubt.step.clone());
        }
    }

    fn lookup(&mut self, path: &HostPath, is_last: bool) -> Result<Option<Node>, Stop> {
        if path.is_root() && self.host.backend().features().drives {
            let owner = Owner { id: Some(0), name: "".into() };
            return Ok(Some(Node {
                kind: Kind::Directory,
                mode: Mode(0),
                user: owner.clone(),
                group: owner,
            }));
        }
        self.note_doubt(path, is_last);
        if let Some(node) = self.host.files().changed_by_any_name(path) {
            self.host.trace.reads.push(path.clone());
            return Ok(Some(node));
        }
        let slot = self.host.model.paths.get(path);
        if slot.is_some() || self.host.model.hides(path) {
            self.host.trace.reads.push(path.clone());
            return Ok(slot.and_then(|slot| slot.node.clone()));
        }
        Ok(self.found(path)?.map(Node::from))
    }

    /// What the host itself answered, whatever the steps will do.
    pub fn found(&mut self, path: &HostPath) -> Result<Option<&'a Found>, Stop> {
        match self.host.ask(Probe::Stat(path.clone()))? {
            Answer::Found(found) => Ok(Some(found)),
            Answer::Absent => Ok(None),
            other => Err(unanswered(&path.to_string(), other)),
        }
    }

    /// Whether no step so far has touched the path.
    pub fn is_untouched(&self, path: &HostPath) -> bool {
        !self.host.model.paths.contains_key(path) && !self.host.model.hides(path)
    }

    /// Whether an earlier step made the directory, so that the host has nothing in it.
    pub fn is_new_directory(&self, folder: &HostPath) -> bool {
        self.host.model.paths.get(folder).is_some_and(|slot| slot.replaced)
            || self.host.model.hides(folder)
    }

    /// A user who owns a link could otherwise aim root's write at any file, `/etc/shadow` say.
    fn refuse_planted_link(&mut self, link: &Place, destination: &Place) -> Result<(), Stop> {
        let Some(owner) = link.node.as_ref().map(|node| &node.user) else { return Ok(()) };
        if owner.id == Some(0) || !self.host.identity()?.is_root() || !self.is_untouched(&link.path)
        {
            return Ok(());
        }
        let nearest = match &destination.node {
            Some(node) => Some(node.clone()),
            None => self.lookup(
                &destination.missing.first().unwrap_or(&destination.path).parent(),
                false,
            )?,
        };
        if nearest.is_some_and(|node| node.user == *owner) {
            return Ok(());
        }
        let message = format!(
            "{} is a link that `{owner}` owns, but {} is not theirs",
            link.path, destination.path
        );
        Err(Diagnostic::new(message)
            .hint("root does not write through such a link: name the real path")
            .into())
    }

    /// What a folder holds, sorted.
    pub fn children(&mut self, folder: &HostPath) -> Result<Vec<HostPath>, Stop> {
        let (mut paths, _) = self.listing(folder, Probe::Children)?;
        paths.retain(|path| path.parent() == *folder);
        Ok(paths)
    }

    /// What a folder holds at any depth, sorted, and whether that is all of it.
    pub fn descendants(&mut self, folder: &HostPath) -> Result<(Vec<HostPath>, bool), Stop> {
        self.listing(folder, Probe::Descendants)
    }

    fn listing(
        &mut self,
        folder: &HostPath,
        probe: fn(HostPath) -> Probe,
    ) -> Result<(Vec<HostPath>, bool), Stop> {
        self.host.trace.listed.push(folder.clone());
        if let Some((_, doubt)) = below(&self.host.model.doubts, folder).next() {
            self.host.trace.doubt.get_or_insert_with(|| doubt.step.clone());
        }
        let is_new = self.is_new_directory(folder);
        let (mut paths, complete) =
            match (!is_new).then(|| self.host.ask(probe(folder.clone()))).transpose()? {
                None => (Vec::new(), true),
                Some(Answer::Paths { paths, complete }) => (paths.to_vec(), *complete),
                Some(other) => return Err(unanswered(&folder.to_string(), other)),
            };
        paths.retain(|path| self.is_untouched(path));
        paths.extend(
            below(&self.host.model.paths, folder)
                .filter(|(_, slot)| slot.node.is_some())
                .map(|(path, _)| path.clone()),
        );
        paths.sort();
        Ok((paths, complete))
    }
}
