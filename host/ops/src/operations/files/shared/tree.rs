//! Making a folder on the host match a manifest.

use bstr::ByteSlice;
use plan_core::{Diagnostic, Digest, text};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Aim, Attributes, Body, Follow, Harm, Host, Kind, Place, Stop, Want, WriteOptions,
};
use crate::schema::{Mode, Name};
use crate::{Excludes, HostPath, Manifest, ManifestKind, windows};

pub struct Tree<'a> {
    pub manifest: Digest,
    pub dest: &'a HostPath,
    pub confirm: &'a Option<HostPath>,
    pub user: &'a Option<Name>,
    pub group: &'a Option<Name>,
    pub mode: Option<Mode>,
    pub dir_mode: Option<Mode>,
    /// Remove what the manifest does not have, but for what this matches.
    pub delete_except: Option<Excludes>,
}

impl Tree<'_> {
    pub fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let manifest = host.blobs().manifest(self.manifest)?;
        let withheld =
            manifest.entries.iter().filter(|it| matches!(it.kind, ManifestKind::Withheld));
        let withheld: Vec<String> = withheld.map(|entry| text::from_bytes(&entry.path)).collect();
        if withheld.is_empty() {
            return self.match_manifest(host, &manifest);
        }
        let names = text::list(&withheld, usize::MAX);
        // The row says it too, but a host that has all the rest has no row.
        let warning = Diagnostic::new(format!("not sent, to keep passwords private: {names}"));
        host.warn(
            warning.hint("list them in `exclude`, or under `allow` in plan.toml to send them"),
        );
        host.reason(format!("withhold {names}"));
        self.match_manifest(host, &manifest)
    }

    fn match_manifest(&self, host: &mut Host<'_>, manifest: &Manifest) -> Result<(), Stop> {
        host.covers_tree();
        let root = host.subject(self.dest, Follow::Yes, Want::Nothing);
        let owner = host.attributes(self.user, self.group, self.dir_mode);
        let aim = Aim { path: self.dest, follow: Follow::Yes, confirm: self.confirm };
        if self.delete_except.is_some() {
            host.guard_system_folder(aim, Harm::Prune)?;
        } else if let Ok(root) = &root {
            host.guard_attributes(aim, root, &owner, self.user.is_some() || self.group.is_some())?;
        }
        let (root, owner) = (root?, owner?.with_mode(None));
        if root.kind().is_some_and(|kind| *kind != Kind::Directory) {
            return Err(root.is_not("directory").into());
        }
        if host.is_windows() {
            check_for_windows(&root.path, manifest)?;
        }
        host.ensure_parents(&root, &Attributes::default(), true)?;
        host.ensure_directory(&root, &owner.with_mode(self.dir_mode))?;
        // Going on after a missing answer gathers what the whole tree needs, for one round trip.
        let mut is_missing_answers = false;
        let mut gather = |result: Result<(), Stop>| match result {
            Err(Stop::Need) => {
                is_missing_answers = true;
                Ok(())
            }
            Err(_) if is_missing_answers => Ok(()),
            other => other,
        };
        // Where each folder really is, since one that is only implied may be a link on the host.
        let mut real: FxHashMap<&[u8], HostPath> = FxHashMap::default();
        for entry in &manifest.entries {
            let (folder, name) = entry.path.rsplit_once_str("/").unwrap_or((b"", &entry.path));
            let path = real.get(folder).unwrap_or(&root.path).join(name);
            if matches!(entry.kind, ManifestKind::File { .. }) && host.is_untouched(&path) {
                host.prefetch(&path, Want::Digest);
            }
            let ensured = self.ensure(host, path.clone(), &entry.kind, &owner, &root.path);
            if matches!(entry.kind, ManifestKind::Directory { .. } | ManifestKind::Implied) {
                real.insert(&entry.path, ensured.as_ref().map_or(path, HostPath::clone));
            }
            gather(ensured.map(drop))?;
        }
        if let Some(excludes) = &self.delete_except {
            let wanted: FxHashSet<HostPath> =
                manifest.entries.iter().map(|entry| root.path.join(&entry.path)).collect();
            for folder in folders(&root.path, manifest) {
                let children = host.children(&folder);
                for child in children.as_deref().unwrap_or_default() {
                    if !wanted.contains(child) {
                        gather(remove_stray(host, child.clone(), &root.path, excludes))?;
                    }
                }
                gather(children.map(drop))?;
            }
        }
        if is_missing_answers { Err(Stop::Need) } else { Ok(()) }
    }

    /// Gives the path that it settled on.
    fn ensure(
        &self,
        host: &mut Host<'_>,
        path: HostPath,
        kind: &ManifestKind,
        owner: &Attributes,
        root: &HostPath,
    ) -> Result<HostPath, Stop> {
        if matches!(kind, ManifestKind::Withheld) {
            return Ok(path);
        }
        let mut place = host.child(path)?;
        match (place.kind(), kind) {
            (None, _)
            | (Some(Kind::Directory), ManifestKind::Directory { .. } | ManifestKind::Implied)
            | (Some(Kind::File(_)), ManifestKind::File { .. })
            | (Some(Kind::Link(_)), ManifestKind::Link { .. }) => {}
            (_, ManifestKind::Implied) => {
                place = host.follow(&place.path)?;
                if place.kind() != Some(&Kind::Directory) {
                    return Err(place.is_not("directory").into());
                }
            }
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
            ManifestKind::Implied => host.ensure_directory(&place, owner),
            ManifestKind::Directory { mode } => {
                host.ensure_directory(&place, &owner.with_mode(self.dir_mode.or(Some(Mode(*mode)))))
            }
            ManifestKind::Link { target } => {
                host.ensure_link(&place, &HostPath::new(target), owner)
            }
            ManifestKind::File { mode, digest } => {
                self.ensure_file(host, &place, Mode(*mode), *digest, owner)
            }
        }?;
        Ok(place.path)
    }

    fn ensure_file(
        &self,
        host: &mut Host<'_>,
        place: &Place,
        own_mode: Mode,
        digest: Digest,
        owner: &Attributes,
    ) -> Result<(), Stop> {
        let mut mode = self.mode.unwrap_or(own_mode);
        if self.mode.is_none() && own_mode.is_setid() {
            let keeps_content = match place.kind() {
                Some(Kind::File(old)) => host.digest(&place.path, old)? == Some(digest),
                _ => false,
            };
            mode = host.mode_without_root(place, own_mode, owner, keeps_content)?;
            if !keeps_content || place.node.as_ref().is_some_and(|node| node.mode != mode) {
                host.name_bits_left_off(&place.path, own_mode, mode);
            }
        }
        let attributes = owner.with_mode(Some(mode));
        host.ensure_file(place, Body::Blob(digest), &attributes, WriteOptions::default())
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
                self.delete_except.as_ref().is_none_or(|excludes| {
                    excludes.matches(path.below(root).unwrap_or_default(), true)
                })
            };
            if let Some(kept) = host.descendants(&place.path)?.0.into_iter().find(is_kept) {
                let error = Diagnostic::new(format!(
                    "{} is a directory where the source has none, and holds {kept}",
                    place.path
                ));
                return Err(error.hint("remove it in an earlier step").into());
            }
        }
        host.remove(&place, false)?;
        Ok(place.emptied())
    }
}

/// Two names that differ only in case would be written over each other on every run.
fn check_for_windows(root: &HostPath, manifest: &Manifest) -> Result<(), Diagnostic> {
    let mut seen = FxHashSet::default();
    for path in manifest.entries.iter().map(|entry| root.join(&entry.path)) {
        windows::path::check_name(&path)?;
        if let Some(other) = seen.replace(path.clone()) {
            return Err(Diagnostic::new(format!(
                "the source has both {other} and {path}, which are one name on Windows"
            )));
        }
    }
    Ok(())
}

fn folders(root: &HostPath, manifest: &Manifest) -> Vec<HostPath> {
    let inner = manifest
        .entries
        .iter()
        .filter(|entry| matches!(entry.kind, ManifestKind::Directory { .. }));
    std::iter::once(root.clone()).chain(inner.map(|entry| root.join(&entry.path))).collect()
}

/// A stray folder that holds something excluded stays, with only that in it.
fn remove_stray(
    host: &mut Host<'_>,
    path: HostPath,
    root: &HostPath,
    excludes: &Excludes,
) -> Result<(), Stop> {
    let is_excluded = |path: &HostPath, is_folder: bool| {
        excludes.matches(path.below(root).unwrap_or_default(), is_folder)
    };
    if is_excluded(&path, false) {
        return Ok(());
    }
    let place = host.child(path)?;
    if place.kind() == Some(&Kind::Directory) && !excludes.patterns().is_empty() {
        if is_excluded(&place.path, true) {
            return Ok(());
        }
        let (inside, complete) = host.descendants(&place.path)?;
        let suspects: Vec<HostPath> =
            inside.into_iter().filter(|path| is_excluded(path, true)).collect();
        let kept = suspects.into_iter().map(|path| {
            Ok(is_excluded(&path, false) || host.child(path)?.kind() == Some(&Kind::Directory))
        });
        let kept: Vec<bool> =
            kept.collect::<Vec<Result<bool, Stop>>>().into_iter().collect::<Result<_, _>>()?;
        if !complete || kept.contains(&true) {
            let children = host.children(&place.path)?.into_iter();
            let results: Vec<Result<(), Stop>> =
                children.map(|child| remove_stray(host, child, root, excludes)).collect();
            return results.into_iter().collect();
        }
    }
    host.remove(&place, false)
}
