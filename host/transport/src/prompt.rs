//! What sudo, su and ssh may ask. Who answers is up to the caller.

use std::pin::Pin;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// The password for `sudo` or `su`.
    Privilege(&'static str),
    /// The host's own SSH password.
    Password,
    /// For a private key. It holds ssh's prompt, which names the key.
    Passphrase(String),
    /// A jump host's password, with ssh's prompt.
    JumpPassword(String),
    /// Anything else that ssh asks, such as a one-time code. The answer is good only once.
    Code(String),
    /// Yes or no, as for an unknown host key.
    Confirm(String),
}

pub type Answering<'a> = Pin<Box<dyn Future<Output = Option<String>> + Send + 'a>>;

pub trait Prompts: Send + Sync {
    /// Called only once the question has really been asked. `None` if there is no answer to be had.
    fn answer(&self, question: Question) -> Answering<'_>;

    /// Whether ssh should try ways of logging in that ask something.
    fn can_answer_ssh(&self) -> bool;
}

pub struct NoPrompts;

impl Prompts for NoPrompts {
    fn answer(&self, _: Question) -> Answering<'_> {
        Box::pin(async { None })
    }

    fn can_answer_ssh(&self) -> bool {
        false
    }
}
