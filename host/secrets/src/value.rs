//! A secret's value.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use plan_core::{Diagnostic, Result, text};
use zeroize::Zeroizing;

/// It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Arc<Zeroizing<Vec<u8>>>);

impl Secret {
    pub const LARGEST: usize = 1 << 20;

    /// An empty value is refused: it is what CI systems give for a secret that is not set.
    pub fn new(bytes: Vec<u8>) -> Result<Secret> {
        let bytes = Zeroizing::new(bytes);
        match bytes.len() {
            0 => Err(Diagnostic::new("its value is empty")),
            1..=Secret::LARGEST => Ok(Secret(Arc::new(bytes))),
            _ => Err(Diagnostic::new(format!(
                "its value is larger than {}",
                text::size(Secret::LARGEST as u64)
            ))),
        }
    }

    /// A single line of text loses its line ending. Anything else, such as a key file, stays whole.
    pub fn read(input: impl Read) -> Result<Secret> {
        let mut bytes = Vec::new();
        input
            .take(Secret::LARGEST as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Diagnostic::new(format!("cannot read its value: {error}")))?;
        let line = str::from_utf8(&bytes).ok().and_then(|text| text.strip_suffix('\n'));
        if let Some(line) = line.filter(|line| !line.contains('\n')) {
            bytes.truncate(line.strip_suffix('\r').unwrap_or(line).len());
        }
        Secret::new(bytes)
    }

    /// Letters and digits, which need no quoting anywhere.
    pub fn generate(length: usize) -> Result<Secret> {
        const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
        let (mut value, mut random) = (Vec::with_capacity(length), Zeroizing::new([0; 64]));
        while value.len() < length {
            getrandom::fill(&mut *random).map_err(|error| {
                Diagnostic::new(format!("this machine gave no random numbers: {error}"))
            })?;
            // Draws past the alphabet are dropped, since wrapping them would favour its start.
            let drawn = random.iter().filter_map(|byte| ALPHABET.get(usize::from(byte % 64)));
            value.extend(drawn.take(length - value.len()));
        }
        Secret::new(value)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.0).map_err(|_| Diagnostic::new("the secret is not UTF-8 text"))
    }
}

impl AsRef<[u8]> for Secret {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

#[cfg(test)]
mod tests {
    use super::Secret;

    #[test]
    fn only_a_single_line_of_text_loses_its_ending() {
        let cases: [(&[u8], &[u8]); 5] = [
            (b"a\n", b"a"),
            (b"a\r\n", b"a"),
            (b" a ", b" a "),
            (b"a\nb\n", b"a\nb\n"),
            (b"\xff\n", b"\xff\n"),
        ];
        for (given, kept) in cases {
            assert_eq!(Secret::read(given).unwrap().bytes(), kept);
        }
        assert!(Secret::read(&b"\n"[..]).is_err());
        assert!(Secret::read(std::io::repeat(b'a')).is_err());
    }
}
