//! How a check ends early, and how its questions share a round trip all the same.

use plan_core::Diagnostic;

/// Why a check did not reach its end.
#[derive(Debug)]
pub enum Stop {
    /// An answer is missing. It has been asked for, and the check will run again.
    Unanswered,
    /// The step would fail. After a pending opaque step, that makes it conditional instead.
    Error(Box<Diagnostic>),
}

impl Stop {
    pub fn error(message: impl Into<String>) -> Stop {
        Diagnostic::new(message).into()
    }

    pub(crate) fn needs_root(problem: String) -> Stop {
        Diagnostic::new(format!("permission denied: {problem}"))
            .hint("pass `--sudo`, or give this step the option `sudo`")
            .into()
    }
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Error(Box::new(error))
    }
}

/// Asks questions that do not depend on each other, where a `?` after each would cost a round trip.
/// Gives a tuple of the answers, or the first that is missing or wrong.
#[macro_export]
macro_rules! together {
    ($($question:expr),+ $(,)?) => { $crate::together!(@ask [] $($question,)+) };
    (@ask [$($answer:ident)*] $question:expr, $($rest:expr,)*) => {{
        let answer: Result<_, $crate::probe::Stop> = $question;
        $crate::together!(@ask [$($answer)* answer] $($rest,)*)
    }};
    (@ask [$($answer:ident)+]) => {
        'all: { Ok::<_, $crate::probe::Stop>(($(match $answer { Ok(it) => it, Err(stop) => break 'all Err(stop) },)+)) }
    };
}

/// As [`together!`], for any number of questions.
pub trait Together<T>: Iterator<Item = Result<T, Stop>> + Sized {
    fn together(self) -> Result<Vec<T>, Stop> {
        Vec::from_iter(self).into_iter().collect()
    }

    /// Leaves out those that give an error.
    fn readable(self) -> Result<Vec<T>, Stop> {
        self.filter(|answer| !matches!(answer, Err(Stop::Error(_)))).together()
    }
}

impl<T, I: Iterator<Item = Result<T, Stop>>> Together<T> for I {}
