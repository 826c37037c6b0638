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
    }
}

impl Operation for SyncTree {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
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
            user,
            group,
            mode: *mode,
            dir_mode: *dir_mode,
            delete_except,
        }
        .plan(host)
    }
}
