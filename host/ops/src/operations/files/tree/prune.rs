//! Removing from a folder on the host what its manifest does not have.

use crate::model::{Host, Kind, Stop, Together, Wanted};
use crate::{Excludes, HostPath, Manifest, ManifestKind};

/// `gather` is given each outcome, and decides whether to go on.
pub fn strays(
    host: &mut Host<'_>,
    root: &HostPath,
    manifest: &Manifest,
    excludes: &Excludes,
    mut gather: impl FnMut(Result<(), Stop>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let wanted: Wanted = manifest.entries.iter().map(|entry| root.join(&entry.path)).collect();
    let inner =
        manifest.entries.iter().filter(|it| matches!(it.kind, ManifestKind::Directory { .. }));
    for folder in std::iter::once(root.clone()).chain(inner.map(|entry| root.join(&entry.path))) {
        let children = host.paths().children(&folder);
        for child in children.as_deref().unwrap_or_default() {
            gather(wanted.has(host, child).and_then(|is_wanted| match is_wanted {
                true => Ok(()),
                false => remove_stray(host, child.clone(), root, excludes),
            }))?;
        }
        gather(children.map(drop))?;
    }
    Ok(())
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
    let place = host.paths().child(path)?;
    if place.kind() == Some(&Kind::Directory) && !excludes.patterns().is_empty() {
        if is_excluded(&place.path, true) {
            return Ok(());
        }
        let (inside, complete) = host.paths().descendants(&place.path)?;
        let kept = inside.into_iter().filter(|path| is_excluded(path, true)).map(|path| {
            Ok(is_excluded(&path, false)
                || host.paths().child(path)?.kind() == Some(&Kind::Directory))
        });
        if kept.together()?.contains(&true) || !complete {
            let children = host.paths().children(&place.path)?.into_iter();
            let removals = children.map(|child| remove_stray(host, child, root, excludes));
            return removals.together().map(drop);
        }
    }
    host.files().remove(&place, false)
}
