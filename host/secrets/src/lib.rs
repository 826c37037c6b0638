//! Where secret values come from: a variable, a command, or an age-encrypted file.
//!
//! No error of this crate quotes a value, or a line that could hold one.

mod command;
mod contents;
mod file;
mod keys;
mod lookup;
mod settings;
mod value;

pub use contents::Contents;
pub use file::{SecretFile, replace};
pub use keys::{Keys, Recipient};
pub use lookup::{Provider, Secrets};
pub use settings::{FileSettings, Name, Source};
pub use value::Secret;

/// The person who runs `plan`.
pub trait Terminal: Send + Sync {
    /// `None` where nobody answers.
    fn passphrase(&self, prompt: &str) -> Option<String>;

    /// Draws nothing while `work` runs, which may ask a question of its own.
    fn lend(&self, work: &mut dyn FnMut());
}
