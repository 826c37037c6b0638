//! JSON, written as Python writes it.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value, filters};

use super::text::repeat;
use crate::jinja::call::{Call, Definition, Outcome};
use crate::jinja::secrets::{encoded_later, with_secrets_placed};
use crate::jinja::values::{is_list, is_map};
use crate::jinja::{bounded, print, too_deep};
use crate::{Encoding, NESTING};

pub const FILTERS: &[Definition] = &[
    ("from_json", "", |call| parse(call, &call.text()?)),
    (
        "to_json to_nice_json",
        "indent sort_keys ensure_ascii separators vault_to_text preprocess_unsafe",
        write,
    ),
    ("tojson", "indent", compact),
];
pub const QUERY: Definition = ("json_query", "expr", query);

fn parse(call: &Call, text: &str) -> Outcome {
    serde_json::from_str(text).map_err(|error| call.error(&format!("got invalid JSON: {error}")))
}

fn query(call: &Call) -> Outcome {
    let failed = |error: jmespath::JmespathError| call.error(&format!("failed: {}", error.reason));
    let query = call.required_word("expr")?;
    // The library's parser recurses without a limit.
    if query.matches(['(', '[', '{', '!', '&', '|', '.', '*', '=', '<', '>']).count() > 2 * NESTING
    {
        return Err(call.error("got a query that is too long"));
    }
    let found = jmespath::compile(&query).map_err(failed)?.search(call.known(call.input)?);
    Ok(Value::from_serialize(&*found.map_err(failed)?))
}

fn compact(call: &Call) -> Outcome {
    encoded_later(call.input, Encoding::Json).unwrap_or_else(|| {
        let json = filters::tojson(
            call.input,
            call.get("indent"),
            Kwargs::from_iter(None::<(&str, Value)>),
        )?;
        with_secrets_placed(call.input, json.to_string()).map(Value::from_safe_string)
    })
}

fn write(call: &Call) -> Outcome {
    let is_nice = call.name == "to_nice_json";
    let indent = match call.given("indent").or(is_nice.then(|| 4.into())).filter(|it| !it.is_none())
    {
        Some(text) if text.as_str().is_some() => Some(text.to_string()),
        Some(_) => Some(repeat(" ", call.size("indent", 4)?)?),
        None => None,
    };
    let separators =
        call.get("separators").filter(|_| !is_nice).map(|it| call.items_of(&it)).transpose()?;
    let (comma, colon) = match separators.as_deref() {
        Some([comma, colon]) => (comma.to_string(), colon.to_string()),
        Some(_) => return Err(call.error("needs two separators")),
        None => (if is_nice || indent.is_some() { "," } else { ", " }.to_owned(), ": ".to_owned()),
    };
    let (sorts, is_ascii) = (call.flag("sort_keys", is_nice), call.flag("ensure_ascii", true));
    let mut json = String::new();
    Style { indent, comma, colon, sorts, is_ascii }.write(&mut json, call, call.input, 0)?;
    with_secrets_placed(call.input, json).map(Value::from)
}

struct Style {
    indent: Option<String>,
    comma: String,
    colon: String,
    sorts: bool,
    is_ascii: bool,
}

impl Style {
    fn write(
        &self,
        json: &mut String,
        call: &Call,
        value: &Value,
        depth: usize,
    ) -> Result<(), Error> {
        let (brackets, mut members): (_, Vec<_>) = match value {
            _ if depth > NESTING => return Err(too_deep()),
            map if is_map(map) => {
                ("{}", call.pairs_of(map)?.into_iter().map(|(key, it)| (Some(key), it)).collect())
            }
            list if is_list(list) => ("[]", list.try_iter()?.map(|item| (None, item)).collect()),
            _ => {
                let (text, is_text) = scalar(call, value)?;
                if is_text {
                    self.quote(json, &text)
                } else {
                    json.push_str(&text)
                }
                return Ok(());
            }
        };
        if self.sorts {
            members.sort_by_cached_key(|(key, _)| key.as_ref().map(Value::to_string));
        }
        json.push_str(&brackets[..1]);
        for (index, (key, item)) in members.iter().enumerate() {
            json.push_str(if index == 0 { "" } else { &self.comma });
            self.start_line(json, depth + 1)?;
            if let Some(key) = key {
                self.quote(json, &scalar(call, key)?.0);
                json.push_str(&self.colon);
            }
            self.write(json, call, item, depth + 1)?;
        }
        if !members.is_empty() {
            self.start_line(json, depth)?;
        }
        json.push_str(&brackets[1..]);
        Ok(())
    }

    fn start_line(&self, json: &mut String, depth: usize) -> Result<(), Error> {
        if let Some(indent) = &self.indent {
            json.extend(["\n", &repeat(indent, depth)?]);
        }
        bounded(json.len()).map(drop)
    }

    fn quote(&self, json: &mut String, text: &str) {
        for c in serde_json::Value::from(text).to_string().chars() {
            if c > '~' && self.is_ascii {
                json.extend(
                    c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                );
            } else {
                json.push(c);
            }
        }
    }
}

/// Its text, and whether that needs quotes.
fn scalar(call: &Call, value: &Value) -> Result<(String, bool), Error> {
    let text = print::string(call.state, value)?;
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(ErrorKind::UndefinedError.into()),
        ValueKind::None => ("null".to_owned(), false),
        ValueKind::Bool => (text.to_lowercase(), false),
        ValueKind::Number => (text.replace("inf", "Infinity").replace("nan", "NaN"), false),
        _ => (text, true),
    })
}
