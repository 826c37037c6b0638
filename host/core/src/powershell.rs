//! What is sent to PowerShell. Every word of users' text that reaches it passes through here.
//!
//! `plan`'s own work travels as data, not as source: the name of a function that the shell already
//! has, and arguments in base64. Nothing is parsed as PowerShell, so no quote or code page can change
//! a meaning, and Windows' logging of script blocks never sees a file's content.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The language of a host's shell. PowerShell stands for Windows, with its paths and line endings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Posix,
    PowerShell,
}

/// One line of a script. `transport/src/prelude.ps1` reads it.
#[must_use]
pub struct Call(String);

impl Call {
    pub fn new(function: &'static str) -> Call {
        Call(function.to_owned())
    }

    /// Arrives as a string.
    pub fn text(self, text: impl AsRef<[u8]>) -> Call {
        self.argument(" t", text.as_ref())
    }

    pub fn texts(self, texts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Call {
        texts.into_iter().fold(self, Call::text)
    }

    /// Arrives as a byte array.
    pub fn bytes(self, bytes: &[u8]) -> Call {
        self.argument(" b", bytes)
    }

    fn argument(mut self, kind: &str, bytes: &[u8]) -> Call {
        self.0.push_str(kind);
        STANDARD.encode_string(bytes, &mut self.0);
        self
    }

    pub fn line(self) -> String {
        self.0 + "\n"
    }
}

/// An expression for exactly this text, to stand in a command. PowerShell also takes four curly
/// characters for `'`, so only ASCII goes between quotes.
pub fn quote(text: &str) -> String {
    match text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        true => format!("'{}'", text.replace('\'', "''")),
        false => format!(
            "([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('{}')))",
            STANDARD.encode(text)
        ),
    }
}

/// The value of `-EncodedCommand`, which no shell on the way finds anything to expand in.
pub fn encoded_command(source: &str) -> String {
    STANDARD.encode(source.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>())
}
