//! UTF-16, in which Windows PowerShell and many of Windows' tools save text.

use plan_core::Diagnostic;

#[derive(Clone, Copy)]
pub struct Utf16 {
    big_endian: bool,
}

impl Utf16 {
    /// The text of a file that starts with UTF-16's byte order mark.
    pub fn decode(bytes: &[u8]) -> Result<Option<(Utf16, String)>, Diagnostic> {
        let (big_endian, rest) = match bytes {
            [0xfe, 0xff, rest @ ..] => (true, rest),
            [0xff, 0xfe, rest @ ..] => (false, rest),
            _ => return Ok(None),
        };
        let (pairs, odd) = rest.as_chunks::<2>();
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let text =
            char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
        match text {
            Ok(text) if odd.is_empty() && !text.contains('\0') => {
                Ok(Some((Utf16 { big_endian }, text)))
            }
            _ => Err(Diagnostic::new("it starts like UTF-16, but is not text in that encoding")),
        }
    }

    pub fn encode(self, text: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let text = str::from_utf8(text)
            .map_err(|_| Diagnostic::new("it is UTF-16, and the new content is not text"))?;
        let pair = if self.big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        Ok(std::iter::once(0xfeff).chain(text.encode_utf16()).flat_map(pair).collect())
    }
}
