use plan_core::Diagnostic;

use super::shared::tree::Tree;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::schema::{Mode, Name, ProjectFile};
use crate::{Excludes, HostPath, Sources};

fields! {
    /// Makes a directory on the host hold what a folder of the project holds.
    ///
    /// Files, links and empty folders arrive as they are, with their modes unless one is given.
    /// A file becomes setuid or setgid root only if `user`, `group` or `mode` says so. The row names
    /// what is withheld, such as another inventory's passwords. See [Folders and archives](trees.md).
    pub struct SyncTree {
        /// A folder of the project.
        src: ProjectFile => Nothing,
        /// The directory on the host.
        dest: HostPath => Write,
        /// The owner of everything, by name or id.
        user: Option<Name> = None => User,
        /// The group of everything, by name or id.
        group: Option<Name> = None => Group,
        /// The mode of every file.
        mode: Option<Mode> = None => Mode,
        /// The mode of every directory, `dest` included.
        dir_mode: Option<Mode> = None => Mode,
        /// Remove from the host what `src` does not have.
        delete: bool = false => Nothing,
        /// Globs, as in a `.gitignore`, for what is neither sent nor removed.
        exclude: Vec<String> = Vec::new() => Nothing,
        /// The path of a [system folder](trees.md#system-folders), to let the step delete in it or hand it over.
        confirm: Option<HostPath> = None => Nothing,
    }
}

impl Operation for SyncTree {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        if self.src.name()?.is_empty() {
            return Err(Diagnostic::new("`src` must not be empty").hint("the whole project is `.`"));
        }
        self.src =
            ProjectFile::Tree(sources.tree(self.src.name()?, &Excludes::new(&self.exclude)?)?);
        Ok(())
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let SyncTree { dest, user, group, mode, dir_mode, .. } = self;
        let delete_except =
            self.delete.then(|| Excludes::build(&self.exclude, host.is_windows())).transpose()?;
        Tree {
            manifest: self.src.digest()?,
            dest,
            confirm: &self.confirm,
            user,
            group,
            mode: *mode,
            dir_mode: *dir_mode,
            delete_except,
        }
        .plan(host)
    }
}
