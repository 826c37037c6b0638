//! Content that may refer to secrets. Records hold the references; values go in as a step is checked.

use std::borrow::Cow;

use base64::Engine;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use plan_core::{Diagnostic, Result, SECRET, Value, shell, text};

const CONCAT: &str = "concat";
const ENCODED: &str = "encoded";
/// Each can multiply the size.
const MOST_ENCODINGS: usize = 4;
const LARGEST_REVEALED: usize = 64 << 20;

pub trait SecretValues {
    fn secret(&self, name: &str) -> Result<&[u8]>;
}

/// No two literal parts are adjacent, and none is empty, so equal content has one form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Composed(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Part {
    Literal(Vec<u8>),
    Secret(String),
    /// It refers to a secret, so it cannot be encoded yet.
    Encoded(Encoding, Composed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Shell,
    Json,
    Url,
    Base64,
}

impl Encoding {
    pub const ALL: [Encoding; 4] =
        [Encoding::Shell, Encoding::Json, Encoding::Url, Encoding::Base64];

    fn name(self) -> &'static str {
        ["shell", "json", "url", "base64"][self as usize]
    }

    pub fn apply(self, bytes: &[u8]) -> Result<String> {
        const RESERVED: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        match self {
            Encoding::Shell if bytes.contains(&0) => {
                Err(Diagnostic::new("a NUL character cannot be quoted for a shell"))
            }
            Encoding::Shell => Ok(shell::quote(bytes)),
            Encoding::Json => str::from_utf8(bytes)
                .map(|text| serde_json::Value::from(text).to_string())
                .map_err(|_| Diagnostic::new("only UTF-8 text can be quoted as JSON")),
            Encoding::Url => Ok(percent_encode(bytes, RESERVED).to_string()),
            Encoding::Base64 => Ok(base64::engine::general_purpose::STANDARD.encode(bytes)),
        }
    }
}

impl Composed {
    /// The tag of a part that is encoded once its value is known.
    pub const ENCODED: &str = ENCODED;

    pub fn push_literal(&mut self, bytes: &[u8]) {
        match self.0.last_mut() {
            Some(Part::Literal(last)) => last.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => self.0.push(Part::Literal(bytes.to_vec())),
        }
    }

    pub fn append(&mut self, other: Composed) {
        for part in other.0 {
            match part {
                Part::Literal(bytes) => self.push_literal(&bytes),
                reference => self.0.push(reference),
            }
        }
    }

    pub fn encoded(self, encoding: Encoding) -> Result<Composed> {
        match self.plain() {
            Some(bytes) => Ok(encoding.apply(bytes)?.into_bytes().into()),
            None if self.encodings() < MOST_ENCODINGS => {
                Ok(Composed(vec![Part::Encoded(encoding, self)]))
            }
            None => Err(Diagnostic::new(format!(
                "a secret can go through at most {MOST_ENCODINGS} encodings"
            ))),
        }
    }

    fn encodings(&self) -> usize {
        let depth = |part: &Part| match part {
            Part::Encoded(_, inner) => inner.encodings() + 1,
            _ => 0,
        };
        self.0.iter().map(depth).max().unwrap_or(0)
    }

    /// Its bytes, if it refers to no secret.
    pub fn plain(&self) -> Option<&[u8]> {
        match &self.0[..] {
            [] => Some(&[]),
            [Part::Literal(bytes)] => Some(bytes),
            _ => None,
        }
    }

    pub fn holds_secrets(&self) -> bool {
        self.plain().is_none()
    }

    /// How many bytes it takes in memory.
    pub fn size(&self) -> usize {
        let size = |part: &Part| match part {
            Part::Literal(bytes) => bytes.len(),
            Part::Secret(name) => name.len(),
            Part::Encoded(_, inner) => inner.size(),
        };
        self.0.iter().map(|part| size_of::<Part>() + size(part)).sum()
    }

    /// What can be checked and shown before any value is known: `*` stands for each secret.
    pub fn outline(&self) -> Vec<u8> {
        let parts = self.0.iter().map(|part| match part {
            Part::Literal(bytes) => &bytes[..],
            _ => b"*",
        });
        parts.collect::<Vec<&[u8]>>().concat()
    }

    /// With its secrets' values in place. No reason, warning or error may quote the result.
    pub fn reveal(&self, secrets: &impl SecretValues) -> Result<Cow<'_, [u8]>> {
        match self.plain() {
            Some(bytes) => Ok(Cow::Borrowed(bytes)),
            None => Ok(self.pieces(secrets)?.into_iter().flat_map(|(piece, _)| piece).collect()),
        }
    }

    /// As [`Composed::reveal`], part by part, each with whether it comes from a secret.
    pub fn pieces(&self, secrets: &impl SecretValues) -> Result<Vec<(Vec<u8>, bool)>> {
        let mut size = 0;
        let piece = |part: &Part| {
            let bytes = match part {
                Part::Literal(bytes) => return Ok((bytes.clone(), false)),
                Part::Secret(name) => secrets.secret(name)?.to_vec(),
                Part::Encoded(encoding, inner) => encoding.apply(&inner.reveal(secrets)?)?.into(),
            };
            size += bytes.len();
            if size > LARGEST_REVEALED {
                let limit = text::size(LARGEST_REVEALED as u64);
                return Err(Diagnostic::new(format!("its secrets come to more than {limit}")));
            }
            Ok((bytes, true))
        };
        self.0.iter().map(piece).collect()
    }

    /// Whether a tagged value is meant as one, valid or not.
    pub fn has_tag(tag: &str) -> bool {
        [SECRET, CONCAT, ENCODED].contains(&tag)
    }

    fn read_tagged(tag: &str, inner: Value) -> Result<Composed> {
        let malformed = || Diagnostic::new(format!("has a `{tag}` value that is not well formed"));
        match (tag, inner) {
            (SECRET, Value::Text(name)) => Ok(Composed(vec![Part::Secret(name)])),
            (CONCAT, Value::List(parts)) => {
                parts.into_iter().try_fold(Composed::default(), |mut whole, part| {
                    whole.append(Composed::from_value(part)?);
                    Ok(whole)
                })
            }
            (ENCODED, Value::List(pair)) => {
                let [name, inner] = <[Value; 2]>::try_from(pair).map_err(|_| malformed())?;
                let is_named = |encoding: &Encoding| name.as_text() == Some(encoding.name());
                let encoding = Encoding::ALL.into_iter().find(is_named).ok_or_else(|| {
                    Diagnostic::new(format!("names no encoding with {}", name.describe()))
                        .hint("choose from shell, json, url, base64")
                })?;
                let encoded = Composed::from_value(inner)?.encoded(encoding);
                encoded.map_err(|error| Diagnostic::new(format!("is not valid: {}", error.message)))
            }
            _ => Err(malformed()),
        }
    }

    /// An error says what is wrong with the value, without naming it.
    pub fn from_value(value: Value) -> Result<Composed> {
        match value {
            Value::Text(text) => Ok(text.into_bytes().into()),
            Value::Bytes(bytes) => Ok(bytes.into()),
            Value::Tagged(tag, inner) if Composed::has_tag(&tag) => {
                Composed::read_tagged(&tag, *inner)
            }
            other => {
                Err(Diagnostic::new(format!("must be text or bytes, not {}", other.describe())))
            }
        }
    }

    pub fn into_value(mut self) -> Value {
        let write = |part: Part| match part {
            Part::Literal(bytes) => Value::text_or_bytes(bytes),
            Part::Secret(name) => Value::tagged(SECRET, name),
            Part::Encoded(encoding, inner) => Value::tagged(
                ENCODED,
                Value::List(vec![encoding.name().into(), inner.into_value()]),
            ),
        };
        match self.0.len() {
            0 | 1 => self.0.pop().map_or_else(|| "".into(), write),
            _ => Value::tagged(CONCAT, Value::from_iter(self.0.into_iter().map(write))),
        }
    }
}

impl From<Vec<u8>> for Composed {
    fn from(bytes: Vec<u8>) -> Composed {
        Composed(if bytes.is_empty() { Vec::new() } else { vec![Part::Literal(bytes)] })
    }
}
