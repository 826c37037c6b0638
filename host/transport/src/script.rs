//! What is sent to a shell, and what comes back.

use std::io::{Read, Write};
use std::time::Duration;

use plan_core::Diagnostic;

/// Shell text that `plan` wrote. It runs in a subshell, with no input unless it has an upload.
/// For PowerShell it is lines of [`plan_core::powershell::Call`], which run until one fails.
#[derive(Default)]
pub struct Script {
    pub text: String,
    /// The script must check what arrived: a cut connection looks like the end of the input.
    pub upload: Option<Upload>,
    /// It calls [`plan_core::shell::supervised`]. No upload may follow it in the same request.
    pub supervised: bool,
    /// A supervised command is killed after this long. For any other script the connection is closed.
    pub timeout: Option<Duration>,
    pub stdout: Sink,
    pub watchers: Vec<Box<dyn Watcher>>,
}

/// It is told of a script's start and output as they happen, and is dropped when the script ends.
pub trait Watcher: Send {
    fn began(&mut self) {}

    fn printed(&mut self, _is_stderr: bool, _bytes: &[u8]) {}
}

impl Script {
    pub fn new(text: impl Into<String>) -> Script {
        Script { text: text.into(), ..Script::default() }
    }

    /// Keeps stdout whole, up to `limit` bytes.
    pub fn keep(self, limit: usize) -> Script {
        Script { stdout: Sink::Keep(limit), ..self }
    }
}

pub struct Upload {
    pub reader: Box<dyn Read + Send>,
    pub length: u64,
}

#[derive(Default)]
pub enum Sink {
    /// The last part only, which is enough to explain a failure.
    #[default]
    Tail,
    /// All of it. Past the limit the script is stopped.
    Keep(usize),
    Writer(Box<dyn Write + Send>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Every script runs.
    Independent,
    /// Nothing runs after a script that fails.
    Chained,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    TimedOut,
    /// It printed more than [`Sink::Keep`] allows.
    Flooded,
    /// The user asked for it to be stopped.
    Aborted,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: Status,
    pub stdout: Vec<u8>,
    /// The last part only.
    pub stderr: Vec<u8>,
}

impl Reply {
    pub fn succeeded(&self) -> bool {
        self.status == Status::Exited(0)
    }
}

/// The shell is gone. The script after the finished ones may have run, in whole or in part.
#[derive(Debug)]
pub struct Broken {
    pub finished: Vec<Reply>,
    pub error: Box<Diagnostic>,
}

impl From<Diagnostic> for Broken {
    fn from(error: Diagnostic) -> Broken {
        Broken { finished: Vec::new(), error: Box::new(error) }
    }
}

impl From<Broken> for Diagnostic {
    fn from(broken: Broken) -> Diagnostic {
        *broken.error
    }
}
