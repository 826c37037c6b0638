//! What sudo, su and ssh may ask. Who answers is up to the caller.

use std::pin::Pin;

use plan_core::Diagnostic;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// The login user's password.
    Sudo,
    /// The password of this user.
    Su(String),
    /// The host's own SSH password.
    Password,
    /// For a private key. It holds ssh's prompt, which names the key.
    Passphrase(String),
    /// The password of a jump host, which is given as `user@host`.
    JumpPassword(String),
    /// Anything else that ssh asks, such as a one-time code. The answer is good only once.
    Code(String),
    /// Yes or no, as for an unknown host key.
    Confirm(String),
}

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// To drop it unjudged says that the host never told, as when the connection broke.
pub struct Answer {
    pub text: String,
    on_verdict: Option<Box<dyn FnOnce(bool) + Send + Sync>>,
}

impl Answer {
    /// `on_verdict` learns whether the host accepted it.
    pub fn on_trial(text: String, on_verdict: impl FnOnce(bool) + Send + Sync + 'static) -> Answer {
        Answer { text, on_verdict: Some(Box::new(on_verdict)) }
    }

    pub(crate) fn judge(answer: Option<Answer>, is_accepted: bool) {
        if let Some(on_verdict) = answer.and_then(|answer| answer.on_verdict) {
            on_verdict(is_accepted);
        }
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Answer {
        Answer { text, on_verdict: None }
    }
}

pub trait Prompts: Send + Sync {
    /// Called only once the question has really been asked. `None` if there is no answer to be had.
    fn answer(&self, question: Question) -> Pending<'_, Result<Option<Answer>, Diagnostic>>;

    /// Whether ssh should try ways of logging in that ask something.
    fn can_answer_ssh(&self) -> bool;
}

pub struct NoPrompts;

impl Prompts for NoPrompts {
    fn answer(&self, _: Question) -> Pending<'_, Result<Option<Answer>, Diagnostic>> {
        Box::pin(async { Ok(None) })
    }

    fn can_answer_ssh(&self) -> bool {
        false
    }
}
