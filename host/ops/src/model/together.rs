//! Questions that do not depend on each other, and so share one round trip.
//!
//! A missing answer ends a check at the next `?`. These ask everything first, and only then stop.

use super::Stop;

/// Gives a tuple of the answers, or the first that is missing or wrong.
#[macro_export]
macro_rules! together {
    ($($question:expr),+ $(,)?) => { $crate::together!(@ask [] $($question,)+) };
    (@ask [$($answer:ident)*] $question:expr, $($rest:expr,)*) => {{
        let answer: Result<_, $crate::model::Stop> = $question;
        $crate::together!(@ask [$($answer)* answer] $($rest,)*)
    }};
    (@ask [$($answer:ident)+]) => {
        'all: { Ok::<_, $crate::model::Stop>(($(match $answer { Ok(it) => it, Err(stop) => break 'all Err(stop) },)+)) }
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
