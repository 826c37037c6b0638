//! Where something was written.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plan_core::Diagnostic;

/// A file or an argument, and a position in it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Place {
    source: Arc<Source>,
    line: u32,
    column: u32,
}

#[derive(Debug)]
struct Source {
    label: String,
    file: Option<PathBuf>,
}

impl Place {
    pub fn file(path: &Path) -> Place {
        let file = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Place::start(Source { label: path.display().to_string(), file: Some(file) })
    }

    /// Input that is no file, such as `--data`.
    pub fn named(label: &str) -> Place {
        Place::start(Source { label: label.to_owned(), file: None })
    }

    fn start(source: Source) -> Place {
        Place { source: Arc::new(source), line: 0, column: 0 }
    }

    /// A line of the same source, counted from 1.
    pub fn line(&self, line: usize) -> Place {
        self.position(line, 0)
    }

    pub(crate) fn position(&self, line: usize, column: usize) -> Place {
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        Place { source: self.source.clone(), line: narrow(line), column: narrow(column) }
    }

    /// 0 if it has none.
    pub fn line_number(&self) -> u32 {
        self.line
    }

    /// The absolute path of the file.
    pub fn path(&self) -> Option<&Path> {
        self.source.file.as_deref()
    }

    pub fn same_source(&self, other: &Place) -> bool {
        Arc::ptr_eq(&self.source, &other.source)
    }

    pub fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source.label)?;
        [self.line, self.column].iter().filter(|n| **n > 0).try_for_each(|n| write!(f, ":{n}"))
    }
}
