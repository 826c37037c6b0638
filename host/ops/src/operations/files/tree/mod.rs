//! Making a folder on the host match a manifest.

mod prune;

use bstr::ByteSlice;
use plan_core::{Diagnostic, Digest, Note, text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Aim, Attributes, Body, FileType, Follow, Harm, Host, Kind, Place, Prefetch, Stop, WriteOptions,
};
use crate::schema::{GivenMode, Mode, Name};
use crate::{Excludes, HostPath, Manifest, ManifestEntry, ManifestKind};

pub struct Tree<'a> {
    pub manifest: &'a Manifest,
    pub source: Source<'a>,
    pub dest: &'a HostPath,
    pub user: &'a Option<Name>,
    pub group: &'a Option<Name>,
    /// A symbolic one changes the mode that the source has.
    pub mode: &'a Option<GivenMode>,
    pub dir_mode: &'a Option<GivenMode>,
}

pub enum Source<'a> {
    /// `dest` itself stands for it.
    Folder {
        confirm: &'a Option<HostPath>,
        /// Remove what the manifest does not have, but for what this matches.
        delete_except: Option<Excludes>,
    },
    /// It is laid into `dest`, which stays as it is, and so do links to folders.
    Archive {
        /// The content of the member with this path and digest.
        body: &'a dyn Fn(&[u8], Digest) -> Body,
    },
}

/// What one pass over the entries has to remember.
#[derive(Default)]
struct Progress<'a> {
    /// The member that each path on the host was given.
    taken: FxHashMap<HostPath, (&'a [u8], &'a ManifestKind)>,
    /// Read-only folders that the step fills, and the modes that they then get.
    to_close: Vec<(HostPath, Mode)>,
}

impl<'a> Tree<'a> {
    pub fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let manifest = self.manifest;
        let withheld = manifest.entries.iter().filter(|it| it.kind == ManifestKind::Withheld);
        let withheld: Vec<String> = withheld.map(|entry| text::from_bytes(&entry.path)).collect();
        if !withheld.is_empty() {
            let names = text::list(&withheld, usize::MAX);
            // The row says it too, but a host that has all the rest has no row.
            let warning = Diagnostic::new(format!("not sent, to keep passwords private: {names}"));
            let hint = "list them in `exclude`, or under `allow` in plan.toml to send them";
            host.warn(warning.hint(hint));
            host.reason(Note::Withheld { paths: withheld });
        }
        self.match_manifest(host)
    }

    fn delete_except(&self) -> Option<&Excludes> {
        match &self.source {
            Source::Folder { delete_except, .. } => delete_except.as_ref(),
            Source::Archive { .. } => None,
        }
    }

    /// Makes sure of `dest`. Gives it, and the owner of what goes into it.
    pub fn ensure_root(&self, host: &mut Host<'_>) -> Result<(Place, Attributes), Stop> {
        host.paths().covers_tree();
        let root = host.paths().subject(self.dest, Follow::Yes, Prefetch::Nothing);
        let mut owner = host.accounts().attributes(self.user, self.group, None);
        if let Source::Folder { confirm, delete_except } = &self.source {
            let aim = Aim { path: self.dest, follow: Follow::Yes, confirm };
            if delete_except.is_some() {
                host.files().guard_system_folder(aim, Harm::Prune)?;
            } else if let Ok(root) = &root {
                if root.node.is_some() {
                    owner = owner
                        .and_then(|it| host.files().with_folder_mode(root, &it, self.dir_mode));
                }
                let names_owner = self.user.is_some() || self.group.is_some();
                host.files().guard_attributes(aim, root, &owner, names_owner)?;
            }
        }
        let (root, owner) = (root?, owner?.with_mode(None));
        if root.kind().is_some_and(|kind| *kind != Kind::Directory) {
            return Err(root.is_not(FileType::Directory).into());
        }
        if !host.backend().features().case_sensitive {
            check_names(host, &root.path, self.manifest)?;
        }
        host.files().ensure_parents(&root, &Attributes::default(), true)?;
        if root.node.is_none() || matches!(self.source, Source::Folder { .. }) {
            let attributes = host.files().with_folder_mode(&root, &owner, self.dir_mode)?;
            host.files().ensure_directory(&root, &attributes)?;
        }
        Ok((root, owner))
    }

    fn match_manifest(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let (manifest, (root, owner)) = (self.manifest, self.ensure_root(host)?);
        let mut progress = Progress::default();
        // Going on after a missing answer gathers what the whole tree needs, for one round trip.
        let mut is_missing_answers = false;
        let mut gather = |result: Result<(), Stop>| match result {
            Err(Stop::Unanswered) => {
                is_missing_answers = true;
                Ok(())
            }
            Err(_) if is_missing_answers => Ok(()),
            other => other,
        };
        // Where each folder really is, since an archive's may be a link on the host.
        let mut real: FxHashMap<&[u8], HostPath> = FxHashMap::default();
        for entry in &manifest.entries {
            let (folder, name) = entry.path.rsplit_once_str("/").unwrap_or((b"", &entry.path));
            let path = real.get(folder).unwrap_or(&root.path).join(name);
            if matches!(entry.kind, ManifestKind::File { .. }) && host.paths().is_untouched(&path) {
                host.paths().prefetch(&path, Prefetch::Digest);
            }
            let ensured = self.ensure(host, path.clone(), entry, &owner, &root.path, &mut progress);
            if matches!(entry.kind, ManifestKind::Directory { .. } | ManifestKind::Implied) {
                real.insert(&entry.path, ensured.as_ref().map_or(path, HostPath::clone));
            }
            gather(ensured.map(drop))?;
        }
        if let Some(excludes) = self.delete_except() {
            prune::strays(host, &root.path, manifest, excludes, &mut gather)?;
        }
        if is_missing_answers {
            return Err(Stop::Unanswered);
        }
        for (path, mode) in progress.to_close.into_iter().rev() {
            let folder = host.paths().child(path)?;
            host.files()
                .ensure_attributes(&folder, &Attributes::default().with_mode(Some(mode)))?;
        }
        Ok(())
    }

    /// Gives the path that it settled on.
    fn ensure(
        &self,
        host: &mut Host<'_>,
        path: HostPath,
        entry: &'a ManifestEntry,
        owner: &Attributes,
        root: &HostPath,
        progress: &mut Progress<'a>,
    ) -> Result<HostPath, Stop> {
        let mut kind = &entry.kind;
        if matches!(kind, ManifestKind::Withheld) {
            return Ok(path);
        }
        let mut place = host.paths().child(path)?;
        if matches!(self.source, Source::Archive { .. }) {
            if leads_on(host, &place, kind)? {
                (place, kind) = (host.paths().follow(&place.path)?, &ManifestKind::Implied);
            }
            progress.take(&place.path, entry, kind)?;
        }
        match (place.kind(), kind) {
            (None, _)
            | (Some(Kind::Directory), ManifestKind::Directory { .. } | ManifestKind::Implied)
            | (Some(Kind::File(_)), ManifestKind::File { .. })
            | (Some(Kind::Link(_)), ManifestKind::Link { .. }) => {}
            (_, ManifestKind::Implied) => return Err(place.is_not(FileType::Directory).into()),
            _ => place = self.make_room(host, place, root)?,
        }
        match kind {
            ManifestKind::Withheld => Ok(()),
            ManifestKind::Implied if place.node.is_some() => Ok(()),
            // A tree that is laid over `/` has its own `tmp` and `root` only to put files in them.
            ManifestKind::Directory { .. }
                if place.node.is_some() && place.path.is_system_folder() =>
            {
                Ok(())
            }
            ManifestKind::Implied => host.files().ensure_directory(&place, owner),
            ManifestKind::Directory { mode } => {
                self.ensure_folder(host, &place, Mode(*mode), owner, progress)
            }
            ManifestKind::Link { target } => {
                host.files().ensure_link(&place, &HostPath::new(target), owner)
            }
            ManifestKind::File { mode, digest } => {
                let body = match &self.source {
                    Source::Folder { .. } => Body::Blob(*digest),
                    Source::Archive { body } => body(&entry.path, *digest),
                };
                self.ensure_file(host, &place, Mode(*mode), body, owner)
            }
        }?;
        Ok(place.path)
    }

    fn ensure_folder(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        own_mode: Mode,
        owner: &Attributes,
        progress: &mut Progress<'_>,
    ) -> Result<(), Stop> {
        let mut mode = host.files().folder_mode(place, own_mode)?;
        if let Some(given) = self.dir_mode {
            mode = given.applied_to(mode, true, host.files().umask_for(given)?);
        }
        // Only root can fill a folder that is read-only.
        if mode.0 & 0o700 != 0o700
            && place.node.as_ref().is_none_or(|node| node.mode != mode)
            && host.backend().features().permissions
            && !host.identity()?.is_root()
        {
            progress.to_close.push((place.path.clone(), mode));
            mode = place.node.as_ref().map_or(Mode(mode.0 | 0o700), |node| node.mode);
        }
        host.files().ensure_directory(place, &owner.with_mode(Some(mode)))
    }

    fn ensure_file(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        own_mode: Mode,
        body: Body,
        owner: &Attributes,
    ) -> Result<(), Stop> {
        let (mut wanted, mut asked_for) = (own_mode, 0);
        if let Some(given) = self.mode {
            wanted = given.applied_to(own_mode, false, host.files().umask_for(given)?);
            asked_for = wanted.0 & given.setid_bits();
        }
        let mut mode = wanted;
        if Mode(wanted.0 & !asked_for).is_setid() {
            let keeps_content = match place.kind() {
                Some(Kind::File(old)) => host.paths().digest(&place.path, old)? == body.digest(),
                _ => false,
            };
            mode = Mode(
                host.files().mode_without_root(place, wanted, owner, keeps_content)?.0 | asked_for,
            );
            if !keeps_content || place.node.as_ref().is_some_and(|node| node.mode != mode) {
                host.files().name_bits_left_off(&place.path, wanted, mode);
            }
        }
        host.files().ensure_file(place, body, &owner.with_mode(Some(mode)), WriteOptions::default())
    }

    fn make_room(&self, host: &mut Host<'_>, place: Place, root: &HostPath) -> Result<Place, Stop> {
        // Such as the link `/lib`, without which no program starts.
        if place.path.is_system_folder() {
            let problem =
                format!("refusing to replace {}, one of the system's own folders", place.path);
            let hint = "put the files under the path that it leads to, or leave it out";
            return Err(host.refuse(Diagnostic::new(problem).hint(hint)));
        }
        if place.kind() == Some(&Kind::Directory) {
            let is_kept = |path: &HostPath| {
                self.delete_except().is_none_or(|excludes| {
                    excludes.matches(path.below(root).unwrap_or_default(), true)
                })
            };
            if let Some(kept) = host.paths().descendants(&place.path)?.0.into_iter().find(is_kept) {
                let error = Diagnostic::new(format!(
                    "{} is a directory where the source has none, and holds {kept}",
                    place.path
                ));
                return Err(error.hint("remove it in an earlier step").into());
            }
        }
        host.files().remove(&place, false)?;
        Ok(place.emptied())
    }
}

/// Whether an archive's folder is a link on the host, to be unpacked through. Any other link gives
/// way to a folder that the archive lists.
fn leads_on(host: &mut Host<'_>, place: &Place, kind: &ManifestKind) -> Result<bool, Stop> {
    let (Some(Kind::Link(_)), ManifestKind::Implied | ManifestKind::Directory { .. }) =
        (place.kind(), kind)
    else {
        return Ok(false);
    };
    let end = host.paths().locate(&place.path, Follow::Yes, Prefetch::Nothing)?;
    let is_folder = end.kind() == Some(&Kind::Directory);
    if !is_folder && *kind == ManifestKind::Implied {
        return Err(end.is_not(FileType::Directory).into());
    }
    Ok(is_folder)
}

impl<'a> Progress<'a> {
    /// Two members that a link brings together would be written over each other on every run.
    fn take(
        &mut self,
        path: &HostPath,
        entry: &'a ManifestEntry,
        kind: &'a ManifestKind,
    ) -> Result<(), Diagnostic> {
        let (first, taken) = self.taken.entry(path.clone()).or_insert((&entry.path, kind));
        match (*taken, kind) {
            (ManifestKind::Directory { .. }, ManifestKind::Implied) => {}
            (ManifestKind::Implied, ManifestKind::Directory { .. }) => *taken = kind,
            (one, other) if one == other => {}
            _ => {
                let (first, second) = (text::from_bytes(first), text::from_bytes(&entry.path));
                return Err(Diagnostic::new(format!(
                    "the members `{first}` and `{second}` differ, and a link on the host makes both {path}"
                )));
            }
        }
        Ok(())
    }
}

/// Two names that differ only in case would be written over each other on every run.
fn check_names(host: &Host<'_>, root: &HostPath, manifest: &Manifest) -> Result<(), Diagnostic> {
    let mut seen = FxHashSet::default();
    for path in manifest.entries.iter().map(|entry| root.join(&entry.path)) {
        host.backend().check_name(&path)?;
        if let Some(other) = seen.replace(path.clone()) {
            return Err(Diagnostic::new(format!(
                "the source has both {other} and {path}, which are one name on Windows"
            )));
        }
    }
    Ok(())
}
