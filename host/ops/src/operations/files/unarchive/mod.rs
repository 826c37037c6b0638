mod on_host;
mod patchwork;
mod tar;
mod zip;

use plan_core::{Diagnostic, Digest};

use super::tree::{Source, Tree};
use crate::model::{Body, Follow, Host, Operation, Prefetch, Stop};
use crate::schema::{Name, ProjectFile};
use crate::{HostPath, Manifest, Sources};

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
    }
}

impl Operation for Unarchive {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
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
        self.tree(&manifest, &|_, digest| Body::Blob(digest)).plan(host)
    }
}

impl Unarchive {
    fn tree<'a>(
        &'a self,
        manifest: &'a Manifest,
        body: &'a dyn Fn(&[u8], Digest) -> Body,
    ) -> Tree<'a> {
        let Unarchive { dest, user, group, .. } = self;
        let source = Source::Archive { body };
        Tree { manifest, source, dest, user, group, mode: &None, dir_mode: &None }
    }
}
