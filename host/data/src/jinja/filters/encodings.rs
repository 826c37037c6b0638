//! Base64, and quoting for shells, URLs and HTML. A secret is encoded once its value is known.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use minijinja::value::ValueKind;
use minijinja::{Error, Value, filters};

use crate::Encoding;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::invalid;
use crate::jinja::secrets::{encoded_later, known_text};
use crate::jinja::values::{is_list, is_map};

pub const FILTERS: &[Definition] = &[
    ("b64decode", "encoding urlsafe", from_base64),
    ("b64encode", "encoding urlsafe", to_base64),
    ("quote", "", quote),
    ("urlencode", "", |call| {
        encoded_later(call.input, Encoding::Url)
            .unwrap_or_else(|| filters::urlencode(call.input).map(Value::from))
    }),
];
/// These spell the same meaning otherwise, so templates keep the spelling that hosts already have.
pub const AS_IN_ANSIBLE: &[Definition] =
    &[("escape e", "", escape), ("quote", "", quote_if_needed), ("urlencode", "", urlencode)];

enum Charset {
    Utf8,
    Utf16Le,
    /// One byte for each character up to this one.
    Single(char),
}

fn charset(call: &Call) -> Result<Charset, Error> {
    match &*call.word_or("encoding", "utf8")?.to_lowercase().replace(['-', '_'], "") {
        "utf8" => Ok(Charset::Utf8),
        "utf16le" => Ok(Charset::Utf16Le),
        "ascii" => Ok(Charset::Single('\x7f')),
        "latin1" | "iso88591" => Ok(Charset::Single('\u{ff}')),
        _ => Err(call.error("has the encodings `utf-8`, `utf-16-le`, `latin-1` and `ascii`")),
    }
}

/// The input as bytes.
pub fn encode(call: &Call) -> Result<Vec<u8>, Error> {
    if call.input.kind() == ValueKind::Bytes {
        return Ok(call.input.as_bytes().unwrap_or_default().to_vec());
    }
    let text = call.text()?;
    match charset(call)? {
        Charset::Utf8 => Ok(text.into_bytes()),
        Charset::Utf16Le => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        Charset::Single(last) if text.chars().all(|c| c <= last) => {
            Ok(text.chars().map(|c| c as u8).collect())
        }
        Charset::Single(_) => Err(call.error("got text that this encoding cannot hold")),
    }
}

pub fn decode(call: &Call, bytes: &[u8]) -> Outcome {
    let text = match (charset(call)?, bytes.as_chunks()) {
        // Ansible carries such bytes along too.
        (Charset::Utf8, _) => {
            return Ok(
                str::from_utf8(bytes).map_or_else(|_| Value::from_bytes(bytes.into()), Value::from)
            );
        }
        (Charset::Utf16Le, (pairs, [])) => {
            char::decode_utf16(pairs.iter().map(|it| u16::from_le_bytes(*it)))
                .map(Result::ok)
                .collect()
        }
        (Charset::Utf16Le, _) => None,
        (Charset::Single(last), _) => bytes
            .iter()
            .map(|it| Some(char::from(*it)).filter(|c| *c <= last))
            .collect::<Option<String>>(),
    };
    text.map(Value::from).ok_or_else(|| call.error("got bytes that are not in this encoding"))
}

fn apply(encoding: Encoding, bytes: &[u8]) -> Result<String, Error> {
    encoding.apply(bytes).map_err(|error| invalid(error.message))
}

fn to_base64(call: &Call) -> Outcome {
    let is_for_urls = call.flag("urlsafe", false);
    let is_usual = !is_for_urls && matches!(charset(call)?, Charset::Utf8);
    if let Some(secret) = encoded_later(call.input, Encoding::Base64).filter(|_| is_usual) {
        return secret;
    }
    let text = apply(Encoding::Base64, &encode(call)?)?;
    Ok(if is_for_urls { text.replace('+', "-").replace('/', "_") } else { text }.into())
}

fn from_base64(call: &Call) -> Outcome {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let mut text = call.text()?;
    if call.flag("urlsafe", false) {
        text = text.replace('-', "+").replace('_', "/");
    }
    text.retain(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    decode(call, &LENIENT.decode(text).map_err(|_| call.error("got text that is not Base64"))?)
}

fn quote(call: &Call) -> Outcome {
    encoded_later(call.input, Encoding::Shell).unwrap_or_else(|| {
        let bytes = if call.input.is_none() { Vec::new() } else { encode(call)? };
        apply(Encoding::Shell, &bytes).map(Value::from)
    })
}

fn quote_if_needed(call: &Call) -> Outcome {
    let quoted = quote(call)?;
    if quoted.as_str().is_none() || call.input.is_none() || call.input.kind() == ValueKind::Bytes {
        return Ok(quoted);
    }
    let text = call.text()?;
    let is_word = !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    Ok(if is_word { text } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)) }.into())
}

fn urlencode(call: &Call) -> Outcome {
    if let Some(secret) = encoded_later(call.input, Encoding::Url) {
        return secret;
    }
    let encoded = |value: &Value| apply(Encoding::Url, known_text(call.state, value)?.as_bytes());
    let field = |pair: &[Value]| match pair {
        [key, value] => Ok(format!("{}={}", encoded(key)?, encoded(value)?).replace("%20", "+")),
        _ => Err(call.error("needs pairs of a key and a value")),
    };
    let fields: Result<Vec<String>, Error> = match call.input {
        map if is_map(map) => {
            call.pairs_of(map)?.into_iter().map(|(key, value)| field(&[key, value])).collect()
        }
        list if is_list(list) => {
            call.items()?.iter().map(|pair| field(&call.items_of(pair)?)).collect()
        }
        other => return Ok(encoded(other)?.replace("%2F", "/").into()),
    };
    Ok(fields?.join("&").into())
}

fn escape(call: &Call) -> Outcome {
    const ENTITIES: [(char, &str); 5] =
        [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    if call.input.is_safe() {
        return Ok(call.input.clone());
    }
    Ok(Value::from_safe_string(
        ENTITIES.iter().fold(call.text()?, |text, (c, entity)| text.replace(*c, entity)),
    ))
}
