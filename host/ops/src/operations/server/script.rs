use plan_core::Diagnostic;

use super::shared::{guards::Guards, script};
use crate::Sources;
use crate::model::{Host, Operation, Stop};
use crate::schema::ProjectFile;

fields! {
    /// Runs a script of the project on the host, from a private temporary folder.
    ///
    /// Its `#!` line names the interpreter, which is otherwise `sh`. On Windows it is PowerShell. It may have up to 4 MiB.
    /// Without a guard it runs every time. Guards are as for `server.shell`.
    pub struct Script {
        /// A script in the project.
        #[needs(Code)] src: ProjectFile,
        /// Its arguments.
        #[needs(Nothing)] args: Vec<String> = Vec::new(),
        ..guards: Guards,
        /// What the plan calls it. By default, `src`.
        #[needs(Nothing)] title: Option<String> = None,
    }
}

impl Operation for Script {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        self.title.get_or_insert(self.src.name()?.to_owned());
        self.src = ProjectFile::File(sources.file(self.src.name()?)?);
        Ok(())
    }

    fn subject(&self) -> String {
        self.title.clone().unwrap_or_default()
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        script::run(host, &self.src, &self.args, &self.guards)
    }
}
