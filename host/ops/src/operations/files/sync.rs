use plan_core::Diagnostic;

use super::tree::{Source, Tree};
use crate::model::{Host, Operation, Stop};
use crate::schema::{GivenMode, Name, ProjectFile};
use crate::{Excludes, HostPath, Sources};

fields! {
    /// Makes a directory on the host hold what a folder of the project holds.
    ///
    /// Files, links and empty folders arrive as they are, with their modes unless one is given.
    /// A file becomes setuid or setgid root only if `user`, `group` or `mode` says so. The row names
    /// what is withheld, such as another inventory's passwords. See [Folders and archives](trees.md).
    pub struct SyncTree {
        /// A folder of the project.
        #[needs(Nothing)] src: ProjectFile,
        /// The directory on the host.
        #[needs(Write)] dest: HostPath,
        /// The owner of everything, by name or id.
        #[needs(User)] user: Option<Name> = None,
        /// The group of everything, by name or id.
        #[needs(Group)] group: Option<Name> = None,
        /// The mode of every file. A symbolic one, such as "go-w", changes that of its source.
        #[needs(Mode)] mode: Option<GivenMode> = None,
        /// The mode of every directory, `dest` included, likewise.
        #[needs(Mode)] dir_mode: Option<GivenMode> = None,
        /// Remove from the host what `src` does not have.
        delete: bool = false,
        /// Globs, as in a `.gitignore`, for what is neither sent nor removed.
        #[needs(Nothing)] exclude: Vec<String> = Vec::new(),
        /// The path of a [system folder](trees.md#system-folders), to let the step delete in it or hand it over.
        #[needs(Nothing)] confirm: Option<HostPath> = None,
    }
}

impl Operation for SyncTree {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        if self.src.name()?.is_empty() {
            return Err(Diagnostic::new("`src` must not be empty").hint("the whole project is `.`"));
        }
        // A sync keeps its source's modes anyway.
        for mode in [&mut self.mode, &mut self.dir_mode] {
            mode.take_if(|mode| *mode == GivenMode::OfSource);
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
        let delete_except = self
            .delete
            .then(|| Excludes::build(&self.exclude, !host.backend().features().case_sensitive))
            .transpose()?;
        let manifest = host.blobs().manifest(self.src.digest()?)?;
        let source = Source::Folder { confirm: &self.confirm, delete_except };
        Tree { manifest: &manifest, source, dest, user, group, mode, dir_mode }.plan(host)
    }
}
