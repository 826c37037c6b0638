mod on_host;
mod patchwork;
mod tar;
mod zip;

use plan_core::{Diagnostic, Digest};

use super::tree::{Source, Tree};
use crate::model::{Body, Follow, Host, Operation, Prefetch, Stop};
use crate::schema::{GivenMode, Name, ProjectFile};
use crate::{Excludes, HostPath, Manifest, ManifestEntry, ManifestKind, Sources};

fields! {
    /// Unpacks a tar or zip archive into a directory, and leaves what else is there.
    ///
    /// It is planned file by file, and touches only what the archive holds. An archive of the project
    /// needs no tools on the host. One on the host is read there, and does not travel.
    /// Tar may be compressed with gzip, bzip2, xz or zstd.
    ///
    /// Nothing is unpacked from an archive that is damaged. A file becomes setuid or setgid root only
    /// if `user` or `group` says so. See [Folders and archives](trees.md).
    pub struct Unarchive {
        /// An archive of the project, or with `remote_src` a path on the host.
        #[needs(Nothing)] src: ProjectFile,
        /// The directory to unpack into. It is created if it is missing.
        #[needs(Write)] dest: HostPath,
        /// `src` is on the host.
        #[needs(Code)] remote_src: bool = false,
        /// Do nothing if this path exists.
        #[needs(Read)] creates: Option<HostPath> = None,
        /// Drop this many leading names from each path.
        strip_components: u32 = 0,
        /// The owner of what is unpacked, and of `dest` only if the step creates it.
        #[needs(User)] user: Option<Name> = None,
        /// The group, likewise.
        #[needs(Group)] group: Option<Name> = None,
        /// Has no effect, since the step leaves `dest` as it is.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
        /// The mode of every file. A symbolic one, such as "go-w", changes that of the member.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// The mode of every directory that the archive has, likewise.
        #[needs(Mode)] dir_mode: Option<GivenMode> = None,
        /// Globs, as in a `.gitignore`, for what is not unpacked. They see paths after `strip_components`.
        #[needs(Nothing)] exclude: Vec<String> = Vec::new(),
        /// Paths in the archive, likewise after `strip_components`. Only these and what they hold are unpacked.
        #[needs(Nothing)] include: Vec<String> = Vec::new(),
    }
}

impl Operation for Unarchive {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        GivenMode::settle(&mut self.mode, None, sources)?;
        GivenMode::settle(&mut self.dir_mode, None, sources)?;
        Excludes::new(&self.exclude)?;
        let name = self.src.name()?;
        if !self.remote_src {
            let strip = std::mem::take(&mut self.strip_components);
            self.src = ProjectFile::Tree(sources.archive(name, strip)?);
        } else if name.is_empty() {
            return Err(Diagnostic::new("`src` must not be empty"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if let Some(path) = &self.creates
            && host.paths().locate(path, Follow::Yes, Prefetch::Nothing)?.node.is_some()
        {
            return Ok(());
        }
        if self.remote_src {
            return on_host::plan(self, host);
        }
        let manifest = host.blobs().manifest(self.src.digest()?)?;
        let chosen = self.chosen(&manifest)?;
        self.tree(chosen.as_ref().unwrap_or(&manifest), &|_, digest| Body::Blob(digest)).plan(host)
    }
}

impl Unarchive {
    /// What `exclude` and `include` leave, if either is given.
    fn chosen(&self, all: &Manifest) -> Result<Option<Manifest>, Diagnostic> {
        if self.exclude.is_empty() && self.include.is_empty() {
            return Ok(None);
        }
        let is_in = |inner: &[u8], outer: &[u8]| {
            inner.strip_prefix(outer).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        };
        let included =
            Vec::from_iter(self.include.iter().map(|it| it.trim_matches('/').as_bytes()));
        if let Some(name) =
            included.iter().find(|name| all.entries.iter().all(|it| it.path != **name))
        {
            return Err(Diagnostic::new(format!(
                "the archive has no {}",
                String::from_utf8_lossy(name)
            )));
        }
        let (excludes, mut left_out) = (Excludes::new(&self.exclude)?, Vec::<Vec<u8>>::new());
        let mut is_chosen = |ManifestEntry { path, kind }: &ManifestEntry| {
            let is_folder = matches!(kind, ManifestKind::Directory { .. } | ManifestKind::Implied);
            if excludes.matches(path, is_folder) {
                left_out.extend(is_folder.then(|| path.clone()));
                return false;
            }
            !left_out.iter().any(|folder| is_in(path, folder))
                && (included.is_empty()
                    || included.iter().any(|it| is_in(path, it) || is_in(it, path)))
        };
        Ok(Some(Manifest {
            entries: all.entries.iter().filter(|it| is_chosen(it)).cloned().collect(),
        }))
    }

    fn tree<'a>(
        &'a self,
        manifest: &'a Manifest,
        body: &'a dyn Fn(&[u8], Digest) -> Body,
    ) -> Tree<'a> {
        let Unarchive { dest, user, group, mode, dir_mode, .. } = self;
        let source = Source::Archive { body };
        Tree { manifest, source, dest, user, group, mode, dir_mode }
    }
}
