mod on_host;
mod survey;
mod tool;

use plan_core::Diagnostic;

use super::shared::tree::Tree;
use crate::catalogue::Operation;
use crate::model::{Follow, Host, Stop, Want};
use crate::schema::{Name, ProjectFile};
use crate::{HostPath, Sources};

fields! {
    /// Unpacks a tar or zip archive into a directory, and leaves what else is there.
    ///
    /// An archive of the project is read here, and planned file by file like a sync; the host needs
    /// no tools for it. One on the host is unpacked there with tar or unzip, when the content of the
    /// files in `dest` differs from the archive's; owners, link targets and ordinary permissions are
    /// not compared. BusyBox's unzip cannot unpack a link over an old one, and says so.
    /// Tar may be compressed with gzip, bzip2, xz or zstd.
    ///
    /// Nothing is unpacked from an archive that is damaged. A file becomes setuid or setgid root only
    /// if `user` or `group` says so. See [Folders and archives](trees.md).
    pub struct Unarchive {
        /// An archive of the project, or with `remote_src` a path on the host.
        src: ProjectFile => Nothing,
        /// The directory to unpack into. It is created if it is missing.
        dest: HostPath => Write,
        /// `src` is on the host.
        remote_src: bool = false => Code,
        /// Do nothing if this path exists.
        creates: Option<HostPath> = None => Read,
        /// Drop this many leading names from each path. Not for a zip on the host.
        strip_components: u32 = 0 => Nothing,
        /// The owner of what is unpacked. With `remote_src`, of everything in `dest`.
        user: Option<Name> = None => User,
        /// The group, likewise.
        group: Option<Name> = None => Group,
        /// The path of a [system folder](trees.md#system-folders), to let the step hand it over.
        confirm: Option<HostPath> = None => Nothing,
    }
}

impl Operation for Unarchive {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        let name = self.src.name()?;
        if !self.remote_src {
            self.src = ProjectFile::Tree(
                sources.archive(name, std::mem::take(&mut self.strip_components))?,
            );
        } else if name.is_empty() {
            return Err(Diagnostic::new("`src` must not be empty"));
        } else if is_zip(name) && self.strip_components > 0 {
            return Err(Diagnostic::new("`strip_components` does not work for a zip on the host"));
        }
        Ok(())
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        if let Some(path) = &self.creates
            && host.locate(path, Follow::Yes, Want::Nothing)?.node.is_some()
        {
            return Ok(());
        }
        if self.remote_src {
            return on_host::plan(self, host);
        }
        let Unarchive { dest, user, group, .. } = self;
        Tree {
            manifest: self.src.digest()?,
            dest,
            confirm: &self.confirm,
            user,
            group,
            mode: None,
            dir_mode: None,
            delete_except: None,
        }
        .plan(host)
    }
}

fn is_zip(name: &str) -> bool {
    name.to_lowercase().ends_with(".zip")
}
