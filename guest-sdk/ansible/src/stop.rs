//! Why a piece of a playbook has no value yet, or none at all.

use std::fmt;
use std::sync::Arc;

use crate::run::Condition;

pub type Result<T, E = Stop> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Stop {
    /// The task fails, as it would in Ansible. `rescue` and `ignore_errors` apply.
    Failed(Box<Problem>),
    /// As `Failed`, but `default` and `is defined` catch it.
    Undefined(Box<Problem>),
    /// Ansible would do this, and `plan` cannot. All of these are listed together.
    Unsupported(Box<Problem>),
    /// The playbook itself is wrong, so nothing rescues it.
    Invalid(Box<Problem>),
    /// Only the apply can tell.
    Unknown,
    /// It turns on how steps end. The caller tries it both ways.
    Undecided(Condition),
}

#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub message: String,
    pub hint: Option<String>,
    /// The includes that led here, and then the place itself.
    pub path: Vec<Place>,
    /// Whether `path` has its task yet.
    pub has_task: bool,
    /// Whether the task's result is in its `register`.
    pub is_registered: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Absolute.
    pub file: Arc<str>,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::project::shown(&self.file), self.line)
    }
}

fn problem(message: impl Into<String>) -> Box<Problem> {
    Box::new(Problem { message: message.into(), ..Problem::default() })
}

impl Stop {
    pub fn failed(message: impl Into<String>) -> Stop {
        Stop::Failed(problem(message))
    }

    pub fn undefined(message: impl Into<String>) -> Stop {
        Stop::Undefined(problem(message))
    }

    /// `what` is a noun, such as "the argument `seuser` of `user`".
    pub fn unsupported(what: impl Into<String>) -> Stop {
        Stop::Unsupported(problem(what))
    }

    pub fn invalid(message: impl Into<String>) -> Stop {
        Stop::Invalid(problem(message))
    }

    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Stop::Failed(it) | Stop::Undefined(it) | Stop::Unsupported(it) | Stop::Invalid(it) => {
                Some(it)
            }
            Stop::Unknown | Stop::Undecided(_) => None,
        }
    }

    pub fn is_rescuable(&self) -> bool {
        matches!(self, Stop::Failed(_) | Stop::Undefined(_))
    }

    pub fn changed(mut self, change: impl FnOnce(&mut Problem)) -> Stop {
        if let Stop::Failed(it) | Stop::Undefined(it) | Stop::Unsupported(it) | Stop::Invalid(it) =
            &mut self
        {
            change(it);
        }
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> Stop {
        self.changed(|it| it.hint = Some(hint.into()))
    }

    /// The innermost place stays.
    pub fn at(self, place: &Place) -> Stop {
        self.changed(|it| {
            if it.path.is_empty() {
                it.path.push(place.clone());
            }
        })
    }

    /// `path` ends with the task. A place inside the task itself takes over from the task's.
    pub fn in_task(self, path: &[Place]) -> Stop {
        self.changed(|it| {
            if std::mem::replace(&mut it.has_task, true) {
                return;
            }
            let is_inside =
                |(task, own): (&Place, &Place)| task.file == own.file && task.line <= own.line;
            let shared = usize::from(path.last().zip(it.path.first()).is_some_and(is_inside));
            it.path.splice(..0, path[..path.len() - shared].iter().cloned());
        })
    }
}
