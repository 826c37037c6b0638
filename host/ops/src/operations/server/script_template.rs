use plan_core::{Diagnostic, Map};
use plan_data::templates::Newline;
use plan_data::templates::Whitespace;

use super::shared::script::ScriptRun;
use crate::catalogue::Operation;
use crate::model::{Host, Stop};
use crate::schema::ProjectFile;
use crate::{HostPath, Sources};

fields! {
    /// Renders a Jinja template as `files.template` does, and runs it as `server.script` does.
    ///
    /// Variables are not quoted for the shell, so pass text that you do not control in `args`.
    pub struct ScriptTemplate {
        /// A template in the project.
        src: ProjectFile => Code,
        /// The template's variables.
        vars: Map = Map::new() => Nothing,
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
        /// What the template's own lines end in: LF or CRLF, as text. By default they stay as written.
        newline_sequence: Option<String> = None => Nothing,
    }
}

impl Operation for ScriptTemplate {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        if self.title.is_none() {
            self.title = Some(self.src.name()?.to_owned());
        }
        let newline = Newline::parse(self.newline_sequence.take())?;
        let whitespace = Whitespace { newline, ..Whitespace::default() };
        self.src = self.src.render(std::mem::take(&mut self.vars), whitespace, sources)?;
        Ok(())
    }

    fn subject(&self) -> String {
        self.title.clone().unwrap_or_default()
    }

    fn withheld(&self) -> Option<&'static str> {
        self.src.holds_secrets().then_some("src")
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let ScriptTemplate { src, args, creates, unless, only_if, .. } = self;
        ScriptRun { src, args, creates, unless, only_if }.plan(host)
    }
}
