use plan_core::{Diagnostic, Map};
use plan_data::templates::Newline;
use plan_data::templates::Whitespace;

use super::shared::place::{Upload, check_validate, complete_dest};
use crate::catalogue::{Operation, Text};
use crate::model::{Host, Stop, WriteOptions};
use crate::schema::{GivenMode, Name, ProjectFile};
use crate::{HostPath, Sources};

fields! {
    /// Gives a file its whole content, from a Jinja template.
    ///
    /// The template sees `vars`, and `host.name`, `host.groups`, `host.data` and `inventory`.
    /// An undefined variable is an error. The step's id follows what is rendered, not the variables.
    pub struct Template {
        /// A template in the project. It may include others, by their path in the project.
        src: ProjectFile => Nothing,
        /// The file on the host.
        dest: HostPath => Write,
        /// The template's variables.
        vars: Map = Map::new() => Nothing,
        /// The owner, by name or id.
        user: Option<Name> = None => User,
        /// The group, by name or id.
        group: Option<Name> = None => Group,
        /// Such as "644" or "u=rw,go=r". True, or "preserve", is the mode of `src`.
        mode: Option<GivenMode> = None => Mode,
        /// Create the directories above it.
        create_remote_dir: bool = true => Nothing,
        /// A command that must accept the new file, `%s`, before it takes the old one's place.
        validate: Option<String> = None => Command,
        /// Keep the old file beside the new one, with the time as a suffix.
        backup: bool = false => Nothing,
        /// Drop the line ending that follows a `{% %}` tag.
        trim_blocks: bool = false => Nothing,
        /// Drop the blanks between the start of a line and a `{% %}` tag.
        lstrip_blocks: bool = false => Nothing,
        /// What the template's own lines end in: LF or CRLF, as text. By default they stay as written.
        newline_sequence: Option<String> = None => Nothing,
        /// If others may not read `src` and there is no `mode`, a new file gets mode 600.
        keep_private: bool = true => Nothing,
    }
}

impl Operation for Template {
    fn prepare(&mut self, sources: &dyn Sources) -> Result<(), Diagnostic> {
        complete_dest(&mut self.dest, None)?;
        GivenMode::settle(&mut self.mode, Some(&self.src), sources)?;
        let whitespace = Whitespace {
            trim_blocks: std::mem::take(&mut self.trim_blocks),
            lstrip_blocks: std::mem::take(&mut self.lstrip_blocks),
            newline: Newline::parse(self.newline_sequence.take())?,
        };
        self.src = self.src.render(std::mem::take(&mut self.vars), whitespace, sources)?;
        // It has had its effect, and is no part of the id.
        self.keep_private = true;
        check_validate(&self.validate)
    }

    fn subject(&self) -> String {
        self.dest.to_string()
    }

    fn withheld(&self) -> Option<&'static str> {
        self.src.holds_secrets().then_some("src")
    }

    fn text(&self) -> Option<Text<'_>> {
        Some(Text::new(&self.dest, &["src"]))
    }

    fn secret_file(&self) -> Option<&HostPath> {
        self.src.holds_secrets().then_some(&self.dest)
    }

    fn plan(&self, host: &mut Host<'_>) -> Result<(), Stop> {
        let Template { dest, user, group, mode, create_remote_dir, .. } = self;
        let options =
            WriteOptions { validate: self.validate.as_deref(), backup: self.backup, edit: &[] };
        let body = host.body_of(&self.src)?;
        Upload { dest, user, group, mode, create_remote_dir: *create_remote_dir, options }
            .plan(host, body)
    }
}
