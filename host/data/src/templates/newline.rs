//! Line ends. Jinja2 gives a template's own lines one kind, and MiniJinja keeps what was written.

use plan_core::Diagnostic;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Newline {
    Lf,
    CrLf,
}

impl Newline {
    /// From the argument `newline_sequence`.
    pub fn parse(sequence: Option<String>) -> Result<Option<Newline>, Diagnostic> {
        match sequence.as_deref() {
            None => Ok(None),
            Some("\n") => Ok(Some(Newline::Lf)),
            Some("\r\n") => Ok(Some(Newline::CrLf)),
            Some(_) => Err(Diagnostic::new(r#"`newline_sequence` must be "\n" or "\r\n""#)),
        }
    }

    pub fn apply(newline: Option<Newline>, source: String) -> String {
        let unix = || source.replace("\r\n", "\n").replace('\r', "\n");
        match newline {
            None => source,
            Some(Newline::Lf) => unix(),
            Some(Newline::CrLf) => unix().replace('\n', "\r\n"),
        }
    }
}
