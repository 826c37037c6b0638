//! The one shape of every error and warning: what, where, and what to do.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The parts hold raw text. Whoever prints them makes them safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    /// Such as `inventory.yml:3:7` or `src/lib.rs:12`.
    pub place: Option<String>,
    /// Evidence, such as a command and what it printed. Each may span lines.
    pub notes: Vec<String>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), place: None, notes: Vec::new(), hint: None }
    }

    /// Such as "cannot read a.yml: permission denied".
    pub fn cannot(verb: &str, path: impl AsRef<Path>, why: impl fmt::Display) -> Diagnostic {
        Diagnostic::new(format!("cannot {verb} {}: {why}", path.as_ref().display()))
    }

    /// Sets the place, unless a more exact one is already there.
    pub fn at(mut self, place: impl fmt::Display) -> Diagnostic {
        let place = place.to_string();
        if self.place.is_none() && !place.is_empty() {
            self.place = Some(place);
        }
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the candidate nearest to a misspelt word, or lists them all.
    pub fn suggest<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        let candidates: Vec<&str> = candidates.into_iter().collect();
        match crate::text::closest(word, candidates.iter().copied()) {
            Some(nearest) => self.hint(format!("did you mean `{nearest}`?")),
            None if candidates.is_empty() => self,
            None => self.hint(format!("choose from {}", crate::text::list(&candidates, 24))),
        }
    }

    /// Puts what was being done in front of the message.
    pub fn context(mut self, context: impl fmt::Display) -> Diagnostic {
        self.message = format!("{context}: {}", self.message);
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {place}")?;
        }
        for note in &self.notes {
            write!(f, "\n  {note}")?;
        }
        match &self.hint {
            Some(hint) => write!(f, "\n  hint: {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}
