use plan_core::Diagnostic;

use super::shared::script::ScriptRun;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::schema::ProjectFile;
use crate::{HostPath, Sources};

fields! {
    /// Runs a script of the project on the host, from a private temporary folder.
    ///
    /// Its `#!` line names the interpreter, which is otherwise `sh`. On Windows it is PowerShell. It may have up to 4 MiB.
    /// Without a guard it runs every time. Guards are as for `server.shell`.
    pub struct Script {
        /// A script in the project.
        src: ProjectFile => Code,
        /// Its arguments.
        args: Vec<String> = Vec::new() => Nothing,
        /// Do nothing if this path exists.
        creates: Option<HostPath> = None => Read,
        /// Do nothing if this command exits with 0.
        unless: Option<String> = None => Command,
        /// Do nothing unless this command exits with 0.
        only_if: Option<String> = None => Command,
        /// What the plan calls it. By default, `src`.
        title: Option<String> = None => Nothing,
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
        let Script { src, args, creates, unless, only_if, .. } = self;
        ScriptRun { src, args, creates, unless, only_if }.plan(host)
    }
}
