//! Lists a folder of the project. A link is listed as a link, and never followed.

use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use plan_core::Diagnostic;
use plan_ops::{Excludes, Manifest, ManifestEntry, ManifestKind};
use plan_sandbox::{Budget, Refusal};
use rayon::prelude::*;

use super::Library;

pub fn read(
    library: &Library,
    name: &Path,
    excludes: &Excludes,
    budget: &Budget,
) -> Result<Manifest, Diagnostic> {
    let root = library.project.resolve(name).map_err(|refusal| refusal.explain(name))?;
    if !root.is_dir() {
        return Err(Diagnostic::new(format!("`{}` is not a folder", name.display())));
    }
    let (mut manifest, mut folders) = (Manifest::default(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let listing = fs::read_dir(root.join(&folder))
            .and_then(Iterator::collect::<Result<Vec<fs::DirEntry>, _>>);
        let mut listing =
            listing.map_err(|error| Refusal::Io(error).explain(&name.join(&folder)))?;
        listing.sort_by_key(fs::DirEntry::file_name);
        let mut included = Vec::new();
        for entry in listing {
            budget.spend(0).map_err(|error| Refusal::Io(error).explain(name))?;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !excludes.matches(folder.join(entry.file_name()).as_os_str().as_bytes(), is_folder) {
                included.push(entry);
            }
        }
        let kinds: Vec<Result<ManifestKind, Refusal>> =
            included.par_iter().map(|entry| describe(library, entry)).collect();
        for (entry, kind) in included.iter().zip(kinds) {
            let relative = folder.join(entry.file_name());
            let kind = kind.map_err(|refusal| {
                let error = refusal.explain(&name.join(&relative));
                let hint =
                    error.hint.as_ref().map_or_else(String::new, |hint| format!(", or, {hint}"));
                error.hint(format!("leave it out with `exclude`{hint}"))
            })?;
            if matches!(kind, ManifestKind::Directory { .. }) {
                folders.push(relative.clone());
            }
            let path = relative.into_os_string().into_vec();
            manifest.entries.push(ManifestEntry { path, kind });
        }
    }
    Ok(manifest)
}

fn describe(library: &Library, entry: &fs::DirEntry) -> Result<ManifestKind, Refusal> {
    let (path, metadata) = (entry.path(), entry.metadata()?);
    if metadata.is_symlink() {
        return Ok(ManifestKind::Link { target: fs::read_link(path)?.into_os_string().into_vec() });
    }
    match library.project.admit_entry(&path, &metadata) {
        Err(Refusal::Withheld) => return Ok(ManifestKind::Withheld),
        admitted => admitted?,
    }
    let mode = metadata.permissions().mode();
    match (metadata.is_dir(), metadata.is_file()) {
        (true, _) => Ok(ManifestKind::directory(mode)),
        (_, true) => Ok(ManifestKind::file(mode, library.add_file(path)?)),
        _ => Err(Refusal::NotAFile),
    }
}
